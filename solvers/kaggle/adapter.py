"""Our agents in the official toolkit's loop, and in the official agents framework."""

from typing import Any

import numpy as np

from arcprio import CLICK, RESET, Action, Agent, GameState, Observation
from solvers.agents import DEFAULT_AGENT, AgentSpec


def toolkit_action(agent: Agent, frame: Any) -> tuple[Any, dict[str, int]]:
    """The agent's answer to a `FrameData` or `FrameDataRaw`, as the arguments of the toolkit's `step`."""
    from arcengine import GameAction

    action = Action(RESET)  # the one valid action where there is nothing to see
    if len(frame.frame):
        frames = [np.asarray(pixels).astype(np.uint8) & 15 for pixels in frame.frame]
        offered = tuple(int(getattr(number, "value", number)) for number in frame.available_actions)
        observation = Observation(frames, offered, GameState(frame.state.name), frame.levels_completed)
        action = Action(*map(int, agent.act(observation)))
    return GameAction.from_id(action.id), {"x": action.x, "y": action.y} if action.id == CLICK else {}


class FrameworkAdapter:
    """For arcprize/ARC-AGI-3-Agents: `class Mine(FrameworkAdapter, Agent)`, with the framework's Agent."""

    AGENT = AgentSpec(DEFAULT_AGENT)
    SEED = 0
    MAX_ACTIONS = 4000

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.player = self.AGENT.build(self.SEED)
        self.click: dict[str, int] = {}
        self.actions_chosen = 0

    def is_done(self, frames: list[Any], latest_frame: Any) -> bool:
        """The framework alone would allow one action more than MAX_ACTIONS."""
        return latest_frame.state.name == "WIN" or self.actions_chosen >= self.MAX_ACTIONS

    def choose_action(self, frames: list[Any], latest_frame: Any) -> Any:
        action, self.click = toolkit_action(self.player, latest_frame)
        action.set_data(self.click)
        self.actions_chosen += 1
        return action

    def do_action_request(self: Any, action: Any) -> Any:
        """The framework reads x and y off an enum member that all its threads share, so they can mix."""
        del self.frames[:-1]  # it would keep every frame of the game, and reads only the last
        return self._convert_raw_frame_data(self.arc_env.step(action, data=self.click))
