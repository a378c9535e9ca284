"""Kaggle's submission file: two grids for every test input. Writing one never loses an id or an answer."""

import json
import os
from collections.abc import Mapping, Sequence
from itertools import compress, zip_longest
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.decoding import read_user_json
from solvers.base.files import write_atomically
from solvers.base.outputs import OutputKind
from solvers.puzzles.evidence import EvidenceCase, weigh_evidence
from solvers.puzzles.grids import GridKey, grid_from_key, key_from_rows
from solvers.puzzles.tasks import Puzzle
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
    """Starts from what the file holds. New answers come first, then earlier ones, and placeholders last."""

    def __init__(self, path: Path, puzzles: Mapping[str, Puzzle]) -> None:
        self.path, self.puzzles, self.earlier = path, puzzles, stored_answers(path)
        self.texts: dict[str, str] = {}  # by puzzle, so that saving after each one is quick
        for name, answers in self.earlier.items():
            self.answer(name, answers)

    def answer(self, name: str, answers: Sequence[list[GridKey]]) -> None:
        entries = []
        pairs = zip_longest(answers, self.earlier.get(name, []), fillvalue=list[GridKey]())
        for test, (new, earlier) in enumerate(pairs):
            ranked = list(dict.fromkeys([*new, *earlier]))
            if earlier and len(ranked) > len(earlier):
                # One that is offered again was wanted before, and keeps its place.
                last = self.placeholders(name, test, ranked) - (set(new) & set(earlier))
                ranked.sort(key=last.__contains__)
            entries.append(
                {key: grid_from_key(grid).tolist() for key, grid in zip(ATTEMPT_KEYS, two_grids(ranked))}
            )
        self.texts[name] = f"{json.dumps(name)}:{json.dumps(entries, separators=(',', ':'))}"

    def placeholders(self, name: str, test: int, grids: list[GridKey]) -> set[GridKey]:
        """Such as one colour or the unchanged input, where no training output is like that."""
        puzzle = self.puzzles.get(name)
        if puzzle is None or test >= len(puzzle.test_inputs):
            return {grid for grid in grids if not any(grid[1:])}
        trials = [(puzzle.test_inputs[test], grid_from_key(grid)) for grid in grids]
        _, says_nothing = weigh_evidence([EvidenceCase(puzzle.train, trials)])
        return set(compress(grids, says_nothing))

    def reserve(self, input_counts: Mapping[str, int]) -> None:
        """Gives every puzzle its place."""
        for name, count in input_counts.items():
            self.answer(name, [[]] * count)

    def save(self) -> None:
        write_atomically(self.path, "{" + ",".join(self.texts.values()) + "}\n")
