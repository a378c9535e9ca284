"""Reads recordings line by line: ours, the official toolkit's, and those of its older releases."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import CLICK, RESET, UNDO, Action, ArcprioError, Array, GameState
from solvers.base.decoding import BYTE_ORDER_MARKS, parse_user_json
from solvers.runs.recorder import RECORDING_VERSION

MAX_RECORDING_LINE = 32_000_000  # the engine's longest animation, of 1,000 frames, takes 13 million
MAX_RECORDING_LINES = 5_000_000
MAX_RECORDED_LEVELS = 10_000
RECORDED_ACTION_IDS = {"RESET": RESET} | {f"ACTION{number}": number for number in range(1, UNDO + 1)}


@dataclass(frozen=True)
class RecordedStep:
    game_id: str
    action: Action
    frame: Array | None  # the last of the animation
    state: GameState
    levels_completed: int
    level_count: int
    full_reset: bool
    telemetry: dict[str, Any]
    ours: dict[str, Any]  # what only this tool records


def recorded_number(value: object, name: str, highest: int) -> int:
    if type(value) is not int or not 0 <= value <= highest:
        raise ValueError(f"{name} is not a whole number from 0 to {highest}")
    return value


def recorded_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def recorded_action(action_input: object) -> Action:
    stated, place = (recorded_object(action_input).get(key) for key in ("id", "data"))
    if isinstance(stated, str):
        name = stated.upper().removeprefix("GAMEACTION.")
        stated = int(name) if name in map(str, range(UNDO + 1)) else RECORDED_ACTION_IDS.get(name)
    if type(stated) is not int or not RESET <= stated <= UNDO:
        raise ValueError("action_input.id is not 0 to 7, RESET, or ACTION1 to ACTION7")
    x, y = (recorded_object(place).get(axis) for axis in "xy")
    if stated != CLICK:
        return Action(stated)
    return Action(CLICK, x, y) if type(x) is type(y) is int else Action(CLICK, -1, -1)


def recorded_frame(frames: object) -> Array | None:
    if frames is None or frames == []:
        return None
    try:
        rows = frames[-1] if isinstance(frames, list) else []
        if len(rows) == 64 and all(type(row) is list and len(row) == 64 for row in rows):
            frame = np.frombuffer(b"".join(map(bytes, rows)), np.uint8).reshape(64, 64)
            if frame.max() < 16:
                return frame
    except (TypeError, ValueError):
        pass
    raise ValueError("a frame is not 64x64 whole numbers from 0 to 15")


def recorded_step(event: object) -> RecordedStep | None:
    """None for a line that is no action: older recorders end with the scorecard, and add notes."""
    if not isinstance(event, dict) or not isinstance(event.get("data"), dict):
        raise ValueError('not a line of a recording, which is {"timestamp": ..., "data": {...}}')
    data, ours = event["data"], recorded_object(event.get("arcprio"))
    if "action_input" not in data and "frame" not in data:
        return None
    if ours.get("version", RECORDING_VERSION) != RECORDING_VERSION:
        raise ValueError(f"has version {ours['version']!r}, which this release cannot read")
    if not isinstance(data.get("game_id"), str):
        raise ValueError("game_id is missing")
    if data.get("state") not in list(GameState):
        raise ValueError(f"state is not one of {', '.join(GameState)}")
    if "lost_replies" in ours:
        spent = ours.get("level_actions")
        for count in [ours["lost_replies"], ours.get("actions"), *(spent if type(spent) is list else [None])]:
            recorded_number(count, "a count of actions", MAX_RECORDING_LINES)
    cleared, level_count = data.get("levels_completed", data.get("score")), data.get("win_levels")
    return RecordedStep(
        data["game_id"],
        recorded_action(data.get("action_input")),
        recorded_frame(data.get("frame")),
        GameState(data["state"]),
        recorded_number(cleared, "levels_completed", MAX_RECORDED_LEVELS),
        recorded_number(level_count or data.get("win_score") or 0, "win_levels", MAX_RECORDED_LEVELS),
        data.get("full_reset") is True,
        recorded_object(event.get("telemetry")),
        ours,
    )


def is_unfinished_line(line: str) -> bool:
    return line.startswith("{") and (not line.endswith("}") or line.count("{") > line.count("}"))


class Recording:
    """Iterates over the steps. Afterwards `cut_short` says whether the file's end was missing."""

    def __init__(self, path: Path) -> None:
        self.path, self.cut_short = path, False

    def __iter__(self) -> Iterator[RecordedStep]:
        unreadable: ArcprioError | None = None  # forgiven if it turns out to be the last line
        steps = 0
        for number, line in self.lines():
            if unreadable:
                raise unreadable
            source = f"{self.path}, line {number}"
            try:
                event = parse_user_json(line, source)
            except ArcprioError as error:
                if not steps:
                    raise ArcprioError(f"{error}; a recording has one JSON object on each line") from error
                if not is_unfinished_line(line.strip()):
                    raise
                unreadable = error
                continue
            try:
                step = recorded_step(event)
            except ValueError as error:
                raise ArcprioError(f"{source}: {error}") from error
            if step:
                steps += 1
                yield step
        self.cut_short |= unreadable is not None
        if not steps:
            raise ArcprioError(f"{self.path}: holds no recorded action")

    def lines(self) -> Iterator[tuple[int, str]]:
        try:
            with ExitStack() as stack:
                text = self.open_text(stack)
                for number, line in enumerate(iter(lambda: text.readline(MAX_RECORDING_LINE), ""), 1):
                    if len(line) == MAX_RECORDING_LINE or number > MAX_RECORDING_LINES:
                        raise ArcprioError(
                            f"{self.path}, line {number}: past the limit of {MAX_RECORDING_LINES:,} lines of "
                            f"{MAX_RECORDING_LINE:,} characters"
                        )
                    if line.strip("\ufeff\x1a \t\n"):
                        yield number, line.lstrip("\ufeff")
        except EOFError:
            self.cut_short = True  # a gzip stream whose writer was killed
        except (OSError, zlib.error, UnicodeError) as error:
            raise ArcprioError(
                f"{self.path}: cannot read: {getattr(error, 'strerror', 0) or error}"
            ) from error

    def open_text(self, stack: ExitStack) -> io.TextIOWrapper:
        """By the content and not the name, as files get renamed and unpacked."""
        file: Any = stack.enter_context(self.path.open("rb"))
        if file.peek(2).startswith(b"\x1f\x8b"):
            file = stack.enter_context(gzip.GzipFile(fileobj=file))
        start = file.peek(4)
        marks = BYTE_ORDER_MARKS | {b"{\0": "utf-16-le", b"\0{": "utf-16-be"}
        encoding = next((name for mark, name in marks.items() if start.startswith(mark)), "utf-8")
        return stack.enter_context(io.TextIOWrapper(file, encoding, errors="replace"))
