"""Shares a time limit among a set of puzzles: a quick pass over all, then longer ones over the doubtful."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from solvers.methods.answer_folder import AnswerDocument, least_confidence, seconds_allowed
from solvers.methods.pipeline import SURE_CONFIDENCE
from solvers.puzzles.tasks import Puzzle

QUICK_SHARE = 0.2  # of the time, for the first pass
MOST_QUICK_SECONDS = 10.0
LEAST_GROWTH, MOST_GROWTH = 2, 6  # a pass starts afresh, so it must be worth what it repeats

Turn = tuple[Puzzle, float]  # with its limit in seconds


@dataclass
class Schedule:
    deadline: float
    jobs: int
    most_seconds: float  # for one puzzle
    clock: Callable[[], float] = time.monotonic

    @property
    def left(self) -> float:
        return self.deadline - self.clock()

    def passes(
        self, puzzles: Mapping[str, Puzzle], documents: Mapping[str, AnswerDocument]
    ) -> Iterator[tuple[int, Iterator[Turn]]]:
        """Each pass's size and its turns. The caller keeps `documents` up to date in between."""
        new = [puzzle for name, puzzle in puzzles.items() if name not in documents]
        seconds = min(QUICK_SHARE * self.share(len(puzzles)), MOST_QUICK_SECONDS, self.most_seconds)
        yield len(new), self.turns(new, seconds)
        had = {name: seconds_allowed(document) for name, document in documents.items()}
        while doubtful := [name for name in had if least_confidence(documents[name]) < SURE_CONFIDENCE]:
            least = min(had[name] for name in doubtful)
            seconds = min(max(self.share(len(doubtful)), LEAST_GROWTH * least), MOST_GROWTH * least)
            seconds = min(seconds, self.most_seconds, 0.95 * self.left)
            due = [name for name in doubtful if LEAST_GROWTH * had[name] <= seconds]
            if not due:
                return
            # If time runs out, it has gone to the puzzles on which something was beginning to work.
            due.sort(key=lambda name: -least_confidence(documents[name]))
            had |= dict.fromkeys(due, seconds)
            yield len(due), self.turns([puzzles[name] for name in due], seconds)

    def share(self, count: int) -> float:
        return self.left * min(self.jobs / count, 1)

    def turns(self, puzzles: list[Puzzle], seconds: float) -> Iterator[Turn]:
        return ((puzzle, seconds) for puzzle in puzzles if 0 < seconds <= self.left)
