"""Kaggle's submission file: two grids for every test input. Writing one never loses an id or an answer."""

import json
import os
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.decoding import read_user_json
from solvers.base.files import write_atomically
from solvers.base.outputs import OutputKind
from solvers.puzzles.grids import GridKey, grid_from_key, key_from_rows
from solvers.results.attempts import COUNTED_ATTEMPTS

PLACEHOLDER = bytes([2, 0, 0, 0, 0])  # Kaggle's own: two by two, and black
ATTEMPT_KEYS = ("attempt_1", "attempt_2")

Answers = list[list[GridKey]]  # for each test input of a puzzle, the better first


def submission_kind(path: Path | None) -> OutputKind:
    """A method's answers may be in this format too, so only its name or our compact layout marks a file."""
    if path and "submission" in path.name.lower():
        return OutputKind("a submission", r'\s*\{\s*(\}|"[^"]*"\s*:\s*\[\s*\{\s*"attempt_)')
    return OutputKind("a submission", r'\{\s*"[^"]*":\[\{"attempt_1":\[\[')


def two_grids(grids: list[GridKey]) -> list[GridKey]:
    """Kaggle wants two grids for every test input, also where there are fewer answers."""
    return ((grids or [PLACEHOLDER]) * 2)[:COUNTED_ATTEMPTS]


def stored_answers(path: Path) -> dict[str, Answers]:
    """Without placeholders. Nothing if there is no such file."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return {}

    def real_grids(entry: Mapping[str, object]) -> list[GridKey]:
        grids = (key_from_rows(entry.get(name)) for name in ATTEMPT_KEYS)
        return [grid for grid in grids if grid and grid != PLACEHOLDER]

    try:
        return {name: list(map(real_grids, entries)) for name, entries in read_user_json(path).items()}
    except (AttributeError, TypeError):
        raise ArcprioError(f"{path}: exists, and is not a submission; write to another file") from None


class Submission:
    """Starts from what the file holds. New answers come first, and earlier ones fill what is left."""

    def __init__(self, path: Path) -> None:
        self.path, self.earlier = path, stored_answers(path)
        self.texts: dict[str, str] = {}  # by puzzle, so that saving after each one is quick
        for name, answers in self.earlier.items():
            self.answer(name, answers)

    def answer(self, name: str, answers: Sequence[list[GridKey]]) -> None:
        entries = []
        for new, earlier in zip_longest(answers, self.earlier.get(name, []), fillvalue=list[GridKey]()):
            ranked = sorted(
                dict.fromkeys([*new, *earlier]), key=lambda grid: bool(earlier) and grid == PLACEHOLDER
            )
            entries.append(
                {key: grid_from_key(grid).tolist() for key, grid in zip(ATTEMPT_KEYS, two_grids(ranked))}
            )
        self.texts[name] = f"{json.dumps(name)}:{json.dumps(entries, separators=(',', ':'))}"

    def reserve(self, input_counts: Mapping[str, int]) -> None:
        """Gives every puzzle its place."""
        for name, count in input_counts.items():
            self.answer(name, [[]] * count)

    def save(self) -> None:
        write_atomically(self.path, "{" + ",".join(self.texts.values()) + "}\n")
