"""Games on disk, laid out as the official toolkit saves them, and run in this process by `arcengine`."""

import inspect
import sys
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import CLICK, RESET, Action, ArcprioError, Array, GameState, Observation
from solvers.base.decoding import read_user_json
from solvers.base.user_code import failing_as, run_python_file
from solvers.games.game import Game, GameIsOver

MAX_METADATA_BYTES = 1_000_000
MAX_BASELINE_ACTIONS = 10**9
ENGINE_PYTHON = (3, 12)


@dataclass(frozen=True)
class GameFiles:
    """One version of one game. Its code runs only when the opened game is started."""

    game_id: str
    folder: Path
    class_name: str | None = None
    baselines: list[int] | None = None
    tags: tuple[str, ...] = ()
    downloaded: float = 0.0
    kind = "local"

    def open(self) -> Game:
        return LocalGame(self)

    def files(self) -> list[Path]:
        return [self.folder / "metadata.json", *self.folder.glob("*.py")]

    def locate_source(self) -> tuple[Path, str]:
        """The file and class: by the toolkit's rule (four letters of the id), then by the whole name."""
        stems = self.game_id[:4], self.game_id.split("-")[0]
        names = [self.class_name] if self.class_name else [stem[:1].upper() + stem[1:] for stem in stems]
        files = {path.name: path for path in self.folder.glob("*.py")}
        for name in names:
            for stem in (name.lower(), name, stems[1]):
                if f"{stem}.py" in files and (stem != stems[1] or name == names[-1]):
                    return files[f"{stem}.py"], name
        raise ArcprioError(f"{self.folder}: the game's source, {names[-1].lower()}.py, is missing")


def read_game_files(metadata_path: Path) -> GameFiles:
    metadata = read_user_json(metadata_path, MAX_METADATA_BYTES)
    game_id = metadata.get("game_id") if isinstance(metadata, dict) else None
    if not isinstance(game_id, str) or not game_id.strip():
        raise ArcprioError(f"{metadata_path}: has no game_id")
    class_name, tags = metadata.get("class_name"), metadata.get("tags")
    if class_name and not (isinstance(class_name, str) and class_name.isidentifier()):
        raise ArcprioError(f"{metadata_path}: class_name is not the name of a class")
    return GameFiles(
        game_id.strip(),
        metadata_path.parent.absolute(),
        class_name or None,
        stated_baselines(metadata.get("baseline_actions"), metadata_path),
        tuple(map(str, tags)) if isinstance(tags, list) else (),
        download_time(metadata.get("date_downloaded")),
    )


def stated_baselines(stated: Any, source: object) -> list[int] | None:
    """None where the author gave none, or left zeros as placeholders."""
    if stated is None:
        return None
    if isinstance(stated, list):
        numbers = [int(n) if isinstance(n, str) and n.isdecimal() and len(n) < 10 else n for n in stated]
        if all(type(n) in (int, float) and abs(n) <= MAX_BASELINE_ACTIONS and n == int(n) for n in numbers):
            return [int(n) for n in numbers] if min(numbers, default=0) > 0 else None
    raise ArcprioError(f"{source}: baseline_actions must be a list of whole numbers")


def download_time(stated: object) -> float:
    try:
        moment = datetime.fromisoformat(str(stated).replace("Z", "+00:00"))
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def require_engine() -> Any:
    try:
        import arcengine
    except ImportError as error:
        if sys.version_info < ENGINE_PYTHON:
            raise ArcprioError(
                f"games on disk need arcengine, which needs Python 3.12 or later, and this is "
                f"{sys.version_info[0]}.{sys.version_info[1]}: use a newer Python and `pip install "
                "arcengine`, or play over HTTP with --url, or play practice-walk"
            ) from error
        advice = "games on disk need the extra `local`: run `pip install arcengine`"
        raise ArcprioError(f"{advice} ({error})") from error
    return arcengine


def checked_frame(frame: Any) -> Array:
    """A copy, since a game may go on drawing in the array that it returned."""
    pixels = np.asarray(frame)
    if pixels.shape != (64, 64) or pixels.dtype.kind not in "iu" or (pixels >> 4).any():
        raise ValueError("a frame is not 64x64 whole numbers from 0 to 15")
    return pixels.astype(np.uint8)


class LocalGame(Game):
    def __init__(self, files: GameFiles) -> None:
        self.arcengine = require_engine()
        self.game_id, self.baselines, self.tags = files.game_id, files.baselines, files.tags
        self.source, self.class_name = files.locate_source()
        self.action_ids = [self.arcengine.GameAction.from_id(number) for number in range(8)]
        self.frames: list[Array] = []

    def start(self) -> Observation:
        self.engine = self.build_engine()
        observation = self.step(Action(RESET))
        if self.baselines and len(self.baselines) != self.level_count:
            self.baselines = None
        return observation

    def build_engine(self) -> Any:
        game_class = getattr(run_python_file(self.source), self.class_name, None)
        if not isinstance(game_class, type) or not issubclass(game_class, self.arcengine.ARCBaseGame):
            raise ArcprioError(f"{self.source}: has no subclass of ARCBaseGame named {self.class_name}")
        with failing_as(f"{self.source}: cannot start"):
            # The toolkit and its server pass seed 0, so this is the game that they would play.
            return game_class(**({"seed": 0} if "seed" in inspect.signature(game_class).parameters else {}))

    def step(self, action: Action) -> Observation:
        data = {"x": action.x, "y": action.y} if action.id == CLICK else {}
        with failing_as(f"{self.source}: the game failed"):
            request = self.arcengine.ActionInput(id=self.action_ids[action.id], data=data)
            reply = self.engine.perform_action(request, raw=True)
            frames = [checked_frame(frame) for frame in reply.frame]
            offered = tuple(int(getattr(number, "value", number)) for number in reply.available_actions)
            state, cleared = GameState(reply.state.name), int(reply.levels_completed)
            level_count = int(reply.win_levels)
        if not frames and state in (GameState.GAME_OVER, GameState.WIN):
            raise GameIsOver(f"{self.game_id}: the game is over, and only a reset is valid")
        self.frames, self.level_count = frames or self.frames[-1:], level_count
        if not self.frames:
            raise ArcprioError(f"{self.source}: the game drew no frame")
        return Observation(self.frames, offered, state, cleared)
