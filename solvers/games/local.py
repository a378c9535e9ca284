"""Games on disk, run in this process by `arcengine`."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import CLICK, RESET, Action, ArcprioError, GameState, Observation
from solvers.agents import describe_exception, run_python_file
from solvers.decoding import read_user_json
from solvers.games.game import Game

MAX_METADATA_BYTES = 1_000_000


@dataclass(frozen=True)
class GameFiles:
    game_id: str
    class_name: str
    source: Path
    baselines: list[int] | None


def read_game_files(metadata_path: Path) -> GameFiles:
    metadata = read_user_json(metadata_path, MAX_METADATA_BYTES)
    game_id = metadata["game_id"]
    name = game_id.split("-")[0]
    class_name = metadata.get("class_name") or name.capitalize()
    return GameFiles(
        game_id, class_name, metadata_path.with_name(f"{name}.py"), metadata.get("baseline_actions")
    )


class LocalGame(Game):
    def __init__(self, files: GameFiles) -> None:
        self.files, self.game_id, self.baselines = files, files.game_id, files.baselines

    def start(self) -> Observation:
        from arcengine import ActionInput, GameAction

        self.action_input = ActionInput
        self.action_ids = [GameAction.from_id(number) for number in range(8)]
        game_class = getattr(run_python_file(self.files.source), self.files.class_name)
        self.engine: Any = game_class(
            **({"seed": 0} if "seed" in inspect.signature(game_class).parameters else {})
        )
        return self.step(Action(RESET))

    def step(self, action: Action) -> Observation:
        data = {"x": action.x, "y": action.y} if action.id == CLICK else {}
        try:
            reply = self.engine.perform_action(
                self.action_input(id=self.action_ids[action.id], data=data), raw=True
            )
        except Exception as error:
            raise ArcprioError(
                f"{self.files.source}: the game failed: {describe_exception(error)}"
            ) from error
        self.level_count = reply.win_levels
        frames = [np.asarray(frame).astype(np.uint8) for frame in reply.frame]
        return Observation(
            frames, tuple(reply.available_actions), GameState(reply.state.name), reply.levels_completed
        )
