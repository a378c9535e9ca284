"""`agents.agent.Agent` for those who have no clone of arcprize/ARC-AGI-3-Agents: the same interface."""

import time
from typing import Any

from arcengine import FrameData


class Agent:
    """A subclass supplies `choose_action` and `is_done`."""

    MAX_ACTIONS = 80
    action_counter = 0
    timer = 0.0
    is_playback = False
    trace = None

    def __init__(
        self,
        card_id: str,
        game_id: str,
        agent_name: str,
        ROOT_URL: str,
        record: bool,
        arc_env: Any,
        tags: list[str] | None = None,
    ) -> None:
        self.card_id, self.game_id, self.guid = card_id, game_id, ""
        self.agent_name, self.tags = agent_name, tags or []
        self.ROOT_URL, self.headers, self.arc_env = ROOT_URL, dict[str, str](), arc_env
        self.frames = [FrameData()]
        self._cleanup = True

    @property
    def name(self) -> str:
        return f"{self.game_id}.{type(self).__name__.lower()}"

    @property
    def state(self) -> Any:
        return self.frames[-1].state

    @property
    def levels_completed(self) -> Any:
        return self.frames[-1].levels_completed

    @property
    def seconds(self) -> float:
        return round(time.time() - self.timer, 2)

    @property
    def fps(self) -> float:
        return round(self.action_counter / max(self.seconds, 0.1), 2)

    def main(self: Any) -> None:
        """Like the framework's, it allows one action more than MAX_ACTIONS."""
        self.timer = time.time()
        while not self.is_done(self.frames, self.frames[-1]) and self.action_counter <= self.MAX_ACTIONS:
            latest = self._convert_raw_frame_data(self.arc_env.observation_space)
            if outcome := self.take_action(self.choose_action(self.frames, latest)):
                self.append_frame(outcome)
            self.action_counter += 1
        self.cleanup()

    def take_action(self, action: Any) -> Any:
        return self.do_action_request(action)

    def do_action_request(self, action: Any) -> Any:
        raw = self.arc_env.step(action, action.action_data.model_dump(), getattr(action, "reasoning", None))
        return self._convert_raw_frame_data(raw)

    def _convert_raw_frame_data(self, raw: Any) -> Any:
        facts = {name: value for name, value in raw if name not in ("action_input", "frame")}
        return FrameData(frame=[pixels.tolist() for pixels in raw.frame], **facts)

    def append_frame(self, frame: Any) -> None:
        self.frames.append(frame)
        self.guid = frame.guid or self.guid

    def cleanup(self, scorecard: Any = None) -> None:
        self._cleanup = False
