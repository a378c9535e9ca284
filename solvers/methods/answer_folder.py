"""A method's folder of answers: one file per puzzle, in a form that `aggregate` reads."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.decoding import read_user_json
from solvers.base.files import FileFormat, write_atomically
from solvers.base.folder import ResumableFolder
from solvers.methods.candidates import CandidateAnswer
from solvers.methods.pipeline import ATTEMPTS_PER_TEST
from solvers.puzzles.tasks import Puzzle

ANSWER_FORMAT_VERSION = 1
SOLVE_SETTINGS = FileFormat(None, 2, "`solve`")
AnswerDocument = list[dict[str, dict[str, Any]]]


def puzzle_fingerprint(puzzle: Puzzle) -> str:
    grids = [[grid.tolist() for grid in group] for group in (*puzzle.train, puzzle.test_inputs)]
    return hashlib.sha256(json.dumps(grids).encode()).hexdigest()[:16]


def answer_document(
    puzzle: Puzzle, answers: Sequence[CandidateAnswer], facts: dict[str, Any], why_blank: str
) -> AnswerDocument:
    """`facts` about the whole puzzle are repeated in every attempt."""
    shared = {"version": ANSWER_FORMAT_VERSION, "puzzle": puzzle_fingerprint(puzzle), **facts}
    document = []
    for test in range(len(puzzle.test_inputs)):
        ranked = [answer for answer in answers if answer.test_index == test]
        entry: dict[str, dict[str, Any]] = {}
        for rank in range(ATTEMPTS_PER_TEST):
            grid, metadata = None, {"pair_index": test, **shared}
            if rank < len(ranked):
                answer = ranked[rank]
                known = {
                    "verified": answer.verified,
                    "confidence": answer.confidence,
                    "program": answer.program,
                }
                grid = answer.grid.tolist()
                metadata |= {key: value for key, value in known.items() if value is not None}
            elif not rank:
                metadata["why_blank"] = why_blank
            entry[f"attempt_{rank + 1}"] = {"answer": grid, "metadata": metadata}
        document.append(entry)
    return document


def attempts_of(entry: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    return [entry[f"attempt_{rank + 1}"] for rank in range(ATTEMPTS_PER_TEST)]


def least_confidence(document: AnswerDocument) -> float:
    return min(float(entry["attempt_1"]["metadata"].get("confidence", 0)) for entry in document)


def seconds_allowed(document: AnswerDocument) -> float:
    return max(float(document[0]["attempt_1"]["metadata"].get("seconds_allowed", 0)), 1e-3)


class AnswerFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def claimed(self, settings: dict[str, Any], same_server: bool = False) -> AbstractContextManager[None]:
        def allows(name: str, was: Any, now: Any) -> bool:
            return (name == "--max-tokens" and now > was) or (name == "--endpoint" and same_server)

        advice = "choose another --out or --name"
        advice += " (or give --same-server if only the server's address has moved)" * (
            "--endpoint" in settings
        )
        folder = ResumableFolder(self.path, ".settings.json", SOLVE_SETTINGS, "[!.]*.json", advice, allows)
        return folder.claimed(settings)

    def file_of(self, puzzle: Puzzle) -> Path:
        return self.path / f"{puzzle.id}.json"

    def keep(self, puzzle: Puzzle, document: AnswerDocument) -> AnswerDocument:
        """Saves and returns it, unless the clock cut it short of an earlier pass's answers."""
        earlier = self.finished(puzzle) if document[0]["attempt_1"]["metadata"]["cut_short"] else None
        if earlier and least_confidence(earlier) > least_confidence(document):
            return earlier
        write_atomically(self.file_of(puzzle), json.dumps(document, separators=(",", ":")))
        return document

    def finished(self, puzzle: Puzzle) -> AnswerDocument | None:
        """The stored answers, unless they are missing or damaged, or the puzzle has been edited."""
        try:
            document: AnswerDocument = read_user_json(self.file_of(puzzle))
            attempts = [attempt for entry in document for attempt in attempts_of(entry)]
            whole = len(document) == len(puzzle.test_inputs) and all("answer" in each for each in attempts)
            whole &= all(isinstance(attempt["metadata"]["seconds"], float | int) for attempt in attempts)
            whole &= least_confidence(document) <= 1 and seconds_allowed(document) > 0
            same = {attempt["metadata"]["puzzle"] for attempt in attempts} == {puzzle_fingerprint(puzzle)}
        except (ArcprioError, KeyError, TypeError, ValueError):
            return None
        return document if whole and same else None
