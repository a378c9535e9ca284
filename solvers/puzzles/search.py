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
from solvers.puzzles.habits import surprise_bits
from solvers.puzzles.language.canvas import Canvas, ProgramStep, Situation, StepSource, choose_backgrounds
from solvers.puzzles.language.geometry import resizing_steps, trimming_steps, turning_steps
from solvers.puzzles.language.motion import moving_steps
from solvers.puzzles.language.panels import panel_steps
from solvers.puzzles.language.recolouring import cell_rule_steps, colour_map_steps, facing_rule_steps
from solvers.puzzles.language.selection import arranging_steps, cropping_steps, filtering_steps
from solvers.puzzles.language.stamps import stamping_steps
from solvers.puzzles.language.symmetry import symmetry_steps
from solvers.puzzles.tasks import Puzzle

MOST_STEPS = 5
MOST_RIVAL_BITS = 45  # a second attempt this long is less use than the fall-back's first
RIVAL_MARGIN_BITS = 20
EVEN_ODDS_BITS = 32  # programs this long are right on about half of the training set's test inputs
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
        self.start_error = self.share_wrong(self.start)
        self.origins = list(map(Canvas, inputs, self.backgrounds))
        self.queues: dict[StepSource, list[tuple[float, int, SearchState]]] = {
            family.source: [] for family in STEP_FAMILIES
        }
        self.work_by_family = dict.fromkeys(self.queues, 0.0)
        self.tickets = count()
        self.seen: set[bytes] = set()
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
        """Of programs with equal outputs one is kept: the first or, if they fit the pairs, the shortest."""
        bits, error = state.program.bits, self.share_wrong(state)
        if bits > min(MOST_PROGRAM_BITS, self.best_bits + RIVAL_MARGIN_BITS):
            return
        # Once a program has reached the outputs' shape, each further step must bring it closer.
        last_error = self.share_wrong(parent) if parent and parent.program.steps else None
        if last_error is not None and (error is None or error >= 0.9 * last_error):
            return
        outputs = b"".join(bytes(grid.shape) + grid.tobytes() for grid in state.grids)
        digest = blake2b(outputs, digest_size=12).digest()
        if error == 0:
            self.record(digest, state)
        elif digest not in self.seen:
            self.seen.add(digest)
            self.enqueue(state, error)

    def record(self, digest: bytes, state: SearchState) -> None:
        if digest not in self.found or state.program.bits < self.found[digest].program.bits:
            self.found[digest] = state
            tests = zip(self.puzzle.test_inputs, state.grids[len(self.targets) :])
            surprise = max(surprise_bits(self.puzzle, *test) for test in tests)
            self.best_bits = min(self.best_bits, state.program.bits + surprise)

    def enqueue(self, state: SearchState, error: float | None) -> None:
        if len(state.program.steps) == MOST_STEPS or self.stored_cells >= MOST_STORED_CELLS:
            return
        self.stored_cells += sum(grid.size + 500 for grid in state.grids)
        priority = state.program.bits * 0.4 + self.distance(state, error) if state.program.steps else -20
        larger = all(grid.size >= target.size for grid, target in zip(state.grids, self.targets))
        for family in STEP_FAMILIES:
            wait = family.fitting if error is not None else family.larger if larger else family.smaller
            if wait is not None:
                heapq.heappush(self.queues[family.source], (priority + wait, next(self.tickets), state))

    def share_wrong(self, state: SearchState) -> float | None:
        """The mean share of wrong cells in a training output; None unless all have the right shape."""
        pairs = list(zip(state.grids, self.targets))
        if any(grid.shape != target.shape for grid, target in pairs):
            return None
        return float(
            sum(np.count_nonzero(grid != target) / target.size for grid, target in pairs) / len(pairs)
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


def search_answers(puzzle: Puzzle, budget: WorkBudget) -> list[CandidateAnswer]:
    """For each test input, the answer of the shortest program, and those of any short rivals."""
    pairs, found, answers = len(puzzle.train), ProgramSearch(puzzle, budget).run(), []
    for test, before in enumerate(puzzle.test_inputs):
        lengths = [
            state.program.bits + surprise_bits(puzzle, before, state.grids[pairs + test]) for state in found
        ]
        for rank, (bits, state) in enumerate(sorted(zip(lengths, found), key=lambda entry: entry[0])):
            if rank == 0 or bits < MOST_RIVAL_BITS:
                answer = CandidateAnswer(
                    test,
                    state.grids[pairs + test],
                    weight=0.5 ** (bits / 3),
                    program=str(state.program),
                    train_outputs=state.grids[:pairs],
                    confidence=round(1 / (1 + (bits / EVEN_ODDS_BITS) ** 4), 3),
                )
                answers.append(answer)
    return answers
