"""`Agent` and `Recorder` for those who have no clone of arcprize/ARC-AGI-3-Agents: the same interfaces."""

import json
import os
import time
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from arcengine import FrameData

RECORDING_SUFFIX = ".recording.jsonl"


class Recorder:
    """Appends events to a file in $RECORDINGS_DIR, or else in the current folder."""

    def __init__(self, prefix: str, filename: str | None = None, guid: str | None = None) -> None:
        self.prefix, self.guid = prefix, guid or str(uuid.uuid4())
        name = filename or f"{prefix}.{self.guid}{RECORDING_SUFFIX}"
        self.filename = os.path.join(os.environ.get("RECORDINGS_DIR", ""), name)

    def record(self, data: dict[str, Any]) -> None:
        Path(self.filename).parent.mkdir(parents=True, exist_ok=True)
        with open(self.filename, "a", encoding="utf-8") as file:
            print(json.dumps({"timestamp": datetime.now(timezone.utc).isoformat(), "data": data}), file=file)

    def get(self) -> list[dict[str, Any]]:
        lines = Path(self.filename).read_bytes().splitlines() if os.path.isfile(self.filename) else []
        return [json.loads(line) for line in lines if line.strip()]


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
