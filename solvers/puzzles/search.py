"""Induction: a best-first search for short programs that turn every training input into its output."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import count
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.puzzles.budget import WorkBudget
from solvers.puzzles.candidates import CandidateAnswer, puzzle_inputs
from solvers.puzzles.language.canvas import (
    GRID_TURNS,
    Canvas,
    ProgramStep,
    Situation,
    StepSource,
    choose_backgrounds,
)
from solvers.puzzles.language.geometry import resizing_steps, trimming_steps, turning_steps
from solvers.puzzles.language.motion import moving_steps
from solvers.puzzles.language.panels import panel_steps
from solvers.puzzles.language.recolouring import cell_rule_steps, colour_map_steps, facing_rule_steps
from solvers.puzzles.language.selection import arranging_steps, cropping_steps, filtering_steps
from solvers.puzzles.language.stamps import stamping_steps
from solvers.puzzles.language.symmetry import symmetry_steps
from solvers.results.tasks import Puzzle

MOST_STEPS = 5
MOST_RIVAL_BITS = 45  # a second attempt this long is less use than the fall-back's first
HABIT_BITS = 12
EVEN_ODDS_BITS = 32  # programs this long are right on half of the test inputs, on the training set
MOST_PROGRAM_BITS = 85  # longer programs memorise the training pairs
MOST_STORED_CELLS = 60_000_000  # bounds the memory of a long search


class StepFamily(NamedTuple):
    """How long a family waits, in bits, on grids that have the outputs' shape, are larger, or are smaller."""

    source: StepSource
    fitting: float | None
    larger: float | None
    smaller: float | None


STEP_FAMILIES = [
    StepFamily(colour_map_steps, -30, None, None),
    StepFamily(turning_steps, 0, 6, 6),
    StepFamily(trimming_steps, 14, -4, 0),
    StepFamily(resizing_steps, None, -2, -6),
    StepFamily(panel_steps, None, -1, None),
    StepFamily(cropping_steps, None, 4, 8),
    StepFamily(arranging_steps, None, 6, None),
    StepFamily(symmetry_steps, 5, 8, None),
    StepFamily(moving_steps, 5, None, None),
    StepFamily(stamping_steps, 5, 16, None),
    StepFamily(cell_rule_steps, 2, None, None),
    StepFamily(facing_rule_steps, 16, None, None),
    StepFamily(filtering_steps, 12, 7, 14),
]


@dataclass(frozen=True)
class GridProgram:
    steps: tuple[ProgramStep, ...] = ()

    @property
    def bits(self) -> float:
        return sum(step.bits for step in self.steps)

    def __str__(self) -> str:
        return "\n".join(step.text for step in self.steps) or "keep the grid as it is"


@dataclass(frozen=True, eq=False)
class SearchState:
    """What a program makes of the training and then the test inputs, and what its last step was given."""

    program: GridProgram
    grids: Sequence[Array]
    before: Sequence[Array]


class ProgramSearch:
    def __init__(self, puzzle: Puzzle, budget: WorkBudget) -> None:
        inputs = puzzle_inputs(puzzle)
        self.puzzle, self.budget = puzzle, budget
        self.targets = [after.astype(np.int16) for _, after in puzzle.train]
        self.best_bits = math.inf
        self.backgrounds = choose_backgrounds(inputs)
        self.start = SearchState(GridProgram(), inputs, inputs)
        self.start_error = self.share_wrong(inputs) if self.fit_of(inputs) == "fitting" else None
        self.origins = list(map(Canvas, inputs, self.backgrounds))
        self.queues: dict[StepSource, list[tuple[float, int, SearchState]]] = {
            f.source: [] for f in STEP_FAMILIES
        }
        self.work_by_family = dict.fromkeys(self.queues, 0.0)
        self.tickets = count()
        self.shortest: dict[bytes, float] = {}
        self.found: dict[bytes, SearchState] = {}
        self.stored_cells = 0
        self.situation_of = lru_cache(maxsize=4)(self.new_situation)

    def new_situation(self, state: SearchState) -> Situation:
        later = list(map(Canvas, state.grids, self.backgrounds, state.before, self.origins))
        return Situation(later if state.program.steps else self.origins, self.targets, self.budget)

    def run(self) -> list[SearchState]:
        """The programs that fit, shortest first; no two give the same test outputs."""
        self.admit(self.start, None)
        while any(self.queues.values()) and not self.budget.exhausted and not self.satisfied():
            source = min((source for source, queue in self.queues.items() if queue), key=self.urgency)
            state, spent = heapq.heappop(self.queues[source])[2], self.budget.spent
            for child in self.children(state, source):
                self.admit(child, state)
            self.work_by_family[source] += self.budget.spent - spent
        self.situation_of.cache_clear()
        return sorted(self.found.values(), key=lambda state: state.program.bits)

    def urgency(self, source: StepSource) -> float:
        """A family that has had much of the work waits longer, so that none starves the others."""
        return self.queues[source][0][0] + 3 * math.log2(1 + self.work_by_family[source] / 50_000)

    def satisfied(self) -> bool:
        """The shorter the best program, the less work goes into looking for a rival."""
        return self.budget.spent > self.budget.units * (0.04 + (self.best_bits / 60) ** 2)

    def children(self, state: SearchState, source: StepSource) -> Iterator[SearchState]:
        situation = self.situation_of(state)
        for step in source(situation):
            if self.budget.exhausted:
                return
            grids = []
            for canvas in situation.canvases:
                self.budget.charge(25)
                if (grid := step.run(canvas)) is None:
                    break
                grids.append(grid)
            else:
                yield SearchState(GridProgram((*state.program.steps, step)), grids, state.grids)

    def admit(self, state: SearchState, parent: SearchState | None) -> None:
        """Of programs with equal outputs, only the shortest is kept."""
        digest = blake2b(
            b"".join(bytes(grid.shape) + grid.tobytes() for grid in state.grids), digest_size=12
        ).digest()
        bits, fit = state.program.bits, self.fit_of(state.grids)
        if bits > min(MOST_PROGRAM_BITS, self.best_bits + 20) or (
            parent and not self.worthwhile(state, parent)
        ):
            return
        known = self.shortest.get(digest)
        if known is not None and (known <= bits or digest not in self.found):
            return
        self.shortest[digest] = bits
        error = self.share_wrong(state.grids) if fit == "fitting" else None
        if error == 0:
            self.found[digest] = state
            tests = zip(self.puzzle.test_inputs, state.grids[len(self.targets) :])
            self.best_bits = min(
                self.best_bits, bits + max(surprise_bits(self.puzzle, *test) for test in tests)
            )
        elif len(state.program.steps) < MOST_STEPS and self.stored_cells < MOST_STORED_CELLS:
            self.stored_cells += sum(grid.size + 500 for grid in state.grids)
            priority = bits * 0.4 + self.distance(state, error) if state.program.steps else -20
            for family in STEP_FAMILIES:
                if (wait := getattr(family, fit)) is not None:
                    heapq.heappush(self.queues[family.source], (priority + wait, next(self.tickets), state))

    def worthwhile(self, state: SearchState, parent: SearchState) -> bool:
        """Once a program has reached the outputs' shape, each further step must bring it closer."""
        if not parent.program.steps or self.fit_of(parent.grids) != "fitting":
            return True
        return self.fit_of(state.grids) == "fitting" and self.share_wrong(
            state.grids
        ) < 0.9 * self.share_wrong(parent.grids)

    def fit_of(self, grids: Sequence[Array]) -> str:
        if all(grid.shape == target.shape for grid, target in zip(grids, self.targets)):
            return "fitting"
        return (
            "larger"
            if all(grid.size >= target.size for grid, target in zip(grids, self.targets))
            else "smaller"
        )

    def share_wrong(self, grids: Sequence[Array]) -> float:
        return sum(np.count_nonzero(grid != t) / t.size for grid, t in zip(grids, self.targets)) / len(
            self.targets
        )

    def distance(self, state: SearchState, error: float | None) -> float:
        """A guess, in bits, at how far the state is from the outputs."""
        if error is not None:
            return 14 * min(error / self.start_error, 1.5) if self.start_error else 14 * error - 4
        pairs = list(zip(state.grids, self.targets))
        if all(grid.shape == target.shape[::-1] for grid, target in pairs):
            return -4
        ratios = {(t.shape[0] / g.shape[0], t.shape[1] / g.shape[1]) for g, t in pairs}
        margins = {(t.shape[0] - g.shape[0], t.shape[1] - g.shape[1]) for g, t in pairs}
        if len(ratios) == 1 or len(margins) == 1:
            return 8
        return 14 if all(grid.size >= target.size for grid, target in pairs) else 20


def surprise_bits(puzzle: Puzzle, before: Array, after: Array) -> float:
    """Extra bits for a test output that breaks a habit which all the training pairs share."""

    def habits(before: Array, after: Array) -> Array:
        old, new = (np.bincount(grid.ravel(), minlength=10) for grid in (before, after))
        same_shape = before.shape == after.shape
        return np.array(
            [
                not (same_shape and (before == after).all()),
                same_shape,
                (new > 0).sum() > 1,
                (old == new).all(),
                not new[old == 0].any(),
                new[old > 0].all(),
                *(np.array_equal(turn(after), after) for turn in list(GRID_TURNS.values())[1:5]),
                *((old > 0) <= (new == 0)),
            ]
        )

    shared = np.all([habits(*pair) for pair in puzzle.train], axis=0)
    shared[-10:] &= np.all([np.bincount(grid.ravel(), minlength=10) > 0 for grid, _ in puzzle.train], axis=0)
    return HABIT_BITS * min(int((shared & ~habits(before, after)).sum()), 2)


def search_answers(puzzle: Puzzle, budget: WorkBudget) -> list[CandidateAnswer]:
    """Each program's weight halves for every few bits of its length."""
    pairs, answers = len(puzzle.train), []
    for state in ProgramSearch(puzzle, budget).run():
        for test, grid in enumerate(state.grids[pairs:]):
            bits = state.program.bits + surprise_bits(puzzle, puzzle.test_inputs[test], grid)
            confidence = round(1 / (1 + (bits / EVEN_ODDS_BITS) ** 4), 3)
            weight, text = 0.5 ** (bits / 3), str(state.program)
            answers.append(
                CandidateAnswer(test, grid, weight, text, state.grids[:pairs], confidence=confidence)
            )
    answers.sort(key=lambda answer: -answer.weight)
    best = {answer.test_index: answer for answer in reversed(answers)}
    return [
        answer
        for answer in answers
        if answer in best.values() or answer.weight > 0.5 ** (MOST_RIVAL_BITS / 3)
    ]
