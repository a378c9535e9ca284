"""Induction: a best-first search for short programs that turn every training input into its output."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from itertools import count, product
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.budget import WorkBudget
from solvers.methods.candidates import CandidateAnswer
from solvers.methods.confidence import BITS_PER_HALVED_WEIGHT, implausible_bits
from solvers.methods.guide import Choice, Guide
from solvers.methods.language.canvas import Canvas, ProgramStep, Situation, StepSource
from solvers.methods.language.copies import copying_steps
from solvers.methods.language.geometry import resizing_steps, trimming_steps, turning_steps
from solvers.methods.language.motion import piece_rule_steps
from solvers.methods.language.panels import panel_steps
from solvers.methods.language.recolouring import (
    cell_rule_steps,
    colour_map_steps,
    facing_rule_steps,
    scoped_rule_steps,
)
from solvers.methods.language.selection import arranging_steps, cropping_steps
from solvers.methods.language.symmetry import symmetry_steps
from solvers.methods.readings import Reading, readings_of
from solvers.puzzles.tasks import Puzzle

MOST_STEPS = 5
RIVAL_MARGIN_BITS = 24
MOST_PROGRAM_BITS = 100  # longer programs memorise the training pairs
MOST_STORED_CELLS = 60_000_000  # bounds the memory of a long search
MOST_PROGRAMS, MOST_NEAR_MISSES, MOST_REREAD = 200, 6, 10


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
    StepFamily(arranging_steps, None, 6, 12),
    StepFamily(symmetry_steps, 2, 8, None),
    StepFamily(piece_rule_steps, 2, None, None),
    StepFamily(cell_rule_steps, 3, None, None),
    StepFamily(facing_rule_steps, 14, None, None),
    StepFamily(scoped_rule_steps, 20, None, None),
    StepFamily(copying_steps, 5, 16, None),
]


class Lane(NamedTuple):
    """A queue of states that wait for one family of steps."""

    reading: Reading
    source: StepSource
    after: StepSource | None  # what made their last step, if a guide is there to ask

    @property
    def choice(self) -> Choice:
        return self.reading, self.source, self.after, (self.after, self.source), (self.reading, self.source)


@dataclass(frozen=True, eq=False)
class SearchState:
    """What a program makes of a reading's canvases, and what its last step was given."""

    reading: Reading
    grids: Sequence[Array]
    before: Sequence[Array]
    error: float | None  # the mean share of wrong cells in a training output, if all have the right shape
    bits: float
    steps: tuple[ProgramStep, ...] = ()
    lanes: tuple[Lane, ...] = ()

    @property
    def text(self) -> str:
        lines = [f"{self.reading.text}:"] if self.reading.text else []
        return "\n".join(lines + [step.text for step in self.steps]) or "keep the grid as it is"


def share_wrong(grids: Sequence[Array], targets: Sequence[Array]) -> float | None:
    pairs = list(zip(grids, targets))
    if any(grid.shape != target.shape for grid, target in pairs):
        return None
    return float(sum(np.count_nonzero(grid != target) / target.size for grid, target in pairs) / len(pairs))


def reread(state: SearchState, reading: Reading) -> SearchState | None:
    """The same program under a reading that changes only the test inputs, where it must fit too."""
    pairs, own = len(state.reading.targets), state.reading.canvases
    alike = [
        a.background == b.background and np.array_equal(a.grid, b.grid) for a, b in zip(own, reading.canvases)
    ]
    if not (reading.text and all(alike[:pairs]) and share_wrong(state.grids, reading.targets) == 0):
        return None
    grids = list(state.grids[:pairs])
    for origin in reading.canvases[pairs:]:
        canvas = origin
        for step in state.steps:
            if (grid := step.run(canvas)) is None:
                return None
            canvas = Canvas(grid, origin.background, canvas.grid, origin)
        grids.append(canvas.grid)
    return replace(state, reading=reading, grids=grids, bits=state.bits + reading.bits)


class ProgramSearch:
    def __init__(self, puzzle: Puzzle, budget: WorkBudget, guide: Guide | None = None) -> None:
        self.puzzle, self.budget, self.guide = puzzle, budget, guide
        self.best_bits = math.inf
        self.queues: dict[Lane, list[tuple[float, int, SearchState]]] = defaultdict(list)
        self.work: Counter[object] = Counter()  # by family and by reading
        self.tickets = count()
        self.seen: set[tuple[Reading, bytes]] = set()
        self.found: dict[str, SearchState] = {}
        self.near_misses: list[tuple[float, int, SearchState]] = []
        self.start_errors: dict[Reading, float] = {}
        self.stored_cells = 0
        self.situation_of = lru_cache(maxsize=3)(self.new_situation)

    def new_situation(self, state: SearchState) -> Situation:
        origins = state.reading.canvases
        later = [
            Canvas(grid, o.background, old, o) for grid, old, o in zip(state.grids, state.before, origins)
        ]
        return Situation(later if state.steps else origins, state.reading.targets, self.budget)

    def run(self) -> list[SearchState]:
        """The programs that fit, shortest first, and then the nearest misses."""
        for reading in readings_of(self.puzzle):
            grids = [canvas.grid for canvas in reading.canvases]
            start = SearchState(reading, grids, grids, share_wrong(grids, reading.targets), reading.bits)
            blank = [np.full_like(target, np.bincount(target.ravel()).argmax()) for target in reading.targets]
            self.start_errors[reading] = start.error or share_wrong(blank, reading.targets) or 1
            self.admit(start, None)
        while self.queues and not self.budget.exhausted and not self.satisfied():
            self.expand(self.most_urgent())
        self.situation_of.cache_clear()
        for state, reading in product(self.fits()[:MOST_REREAD], self.start_errors):
            if not (state.reading.text or self.budget.out_of_time) and (other := reread(state, reading)):
                self.found.setdefault(other.text, other)
        return self.fits() + [state for _, _, state in sorted(self.near_misses, reverse=True)]

    def fits(self) -> list[SearchState]:
        return sorted(self.found.values(), key=lambda state: state.bits)[:MOST_PROGRAMS]

    def most_urgent(self) -> Lane:
        """A family or reading that has had much of the work waits longer, so that none starves the others."""
        lanes = list(self.queues)
        self.budget.charge(2 * len(lanes))
        delay = {key: 3 * math.log2(1 + work / 50_000) for key, work in self.work.items()}
        waits = [
            self.queues[ln][0][0] + delay.get(ln.source, 0) + delay.get(ln.reading, 0) / 2 for ln in lanes
        ]
        ahead = self.guide.bits_ahead([lane.choice for lane in lanes]) if self.guide else 0
        return lanes[int(np.subtract(waits, ahead).argmin())]

    def expand(self, lane: Lane) -> None:
        state, spent = heapq.heappop(self.queues[lane])[2], self.budget.spent
        if not self.queues[lane]:
            del self.queues[lane]
        merits = [self.merit(child) for child in self.children(state, lane) if self.admit(child, state)]
        self.work.update(dict.fromkeys((lane.source, lane.reading), int(self.budget.spent - spent)))
        if self.guide:
            reward = max(max(merits, default=0) - self.merit(state), 0)
            self.guide.learn([each.choice for each in (*state.lanes, lane)], reward)

    def merit(self, state: SearchState) -> float:
        """The verifier's partial reward: the share of the work that is done, less the program's length."""
        if state.error is None:
            return 0
        return max(1 - state.error / self.start_errors[state.reading] - state.bits / MOST_PROGRAM_BITS, 0)

    def satisfied(self) -> bool:
        """The shorter the best program, the less work goes into looking for a rival."""
        return self.budget.spent > self.budget.units * (0.1 + (self.best_bits / 60) ** 2)

    def children(self, state: SearchState, lane: Lane) -> Iterator[SearchState]:
        situation = self.situation_of(state)
        if state.bits + 5 > self.best_bits + RIVAL_MARGIN_BITS:
            return
        for step in lane.source(situation):
            if self.budget.out_of_time:
                return
            grids = []
            for canvas in situation.canvases:
                self.budget.charge(30)
                if (grid := step.run(canvas)) is None:
                    break
                grids.append(grid)
            else:
                error, bits = share_wrong(grids, situation.targets), state.bits + step.bits
                yield SearchState(
                    state.reading, grids, state.grids, error, bits, (*state.steps, step), (*state.lanes, lane)
                )

    def admit(self, state: SearchState, parent: SearchState | None) -> bool:
        """Of unfinished programs with equal training outputs, only the first is kept."""
        if state.bits > min(MOST_PROGRAM_BITS, self.best_bits + RIVAL_MARGIN_BITS):
            return False
        # Once a program has reached the outputs' shape, each further step must bring it closer.
        last_error = parent.error if parent and parent.bits else None
        if last_error is not None and (state.error is None or state.error >= 0.9 * last_error):
            return False
        if state.error == 0:
            self.record(state)
            return True
        outputs = b"".join(bytes(grid.shape) + grid.tobytes() for grid in state.grids)
        if (key := (state.reading, blake2b(outputs, digest_size=12).digest())) in self.seen:
            return False
        if state.error is not None and state.steps:
            miss = state.bits + 100 * math.sqrt(state.error / self.start_errors[state.reading])
            keep = heapq.heappush if len(self.near_misses) < MOST_NEAR_MISSES else heapq.heappushpop
            keep(self.near_misses, (-miss, next(self.tickets), state))
        if len(state.steps) < MOST_STEPS and self.has_room_for(state):
            self.seen.add(key)
            self.enqueue(state)
        return True

    def record(self, state: SearchState) -> None:
        if state.bits < self.best_bits or self.has_room_for(state):
            self.found.setdefault(state.text, state)
        if state.bits < self.best_bits:
            self.budget.charge(1500)
            outputs = state.reading.restore(state.grids)[len(self.puzzle.train) :]
            self.best_bits = min(self.best_bits, state.bits + implausible_bits(self.puzzle, outputs))

    def has_room_for(self, state: SearchState) -> bool:
        self.stored_cells += sum(grid.size + 500 for grid in state.grids)
        return self.stored_cells < MOST_STORED_CELLS

    def enqueue(self, state: SearchState) -> None:
        priority = state.bits * 0.4 + self.distance(state) if state.steps else 5 * state.bits - 20
        larger = all(grid.size >= target.size for grid, target in zip(state.grids, state.reading.targets))
        after = state.lanes[-1].source if state.lanes and self.guide else None
        for family in STEP_FAMILIES:
            wait = family.fitting if state.error is not None else family.larger if larger else family.smaller
            if wait is not None:
                lane = Lane(state.reading, family.source, after)
                heapq.heappush(self.queues[lane], (priority + wait, next(self.tickets), state))

    def distance(self, state: SearchState) -> float:
        """A guess, in bits, at how far the state is from the outputs."""
        pairs = list(zip(state.grids, state.reading.targets))
        if state.error is not None:
            resized = any(c.grid.shape != t.shape for c, (_, t) in zip(state.reading.canvases, pairs))
            return 14 * (
                state.error - 0.3 if resized else min(state.error / self.start_errors[state.reading], 1.5)
            )
        if all(grid.shape == target.shape[::-1] for grid, target in pairs):
            return -4
        ratios = {(t.shape[0] / g.shape[0], t.shape[1] / g.shape[1]) for g, t in pairs}
        margins = {(t.shape[0] - g.shape[0], t.shape[1] - g.shape[1]) for g, t in pairs}
        if len(ratios) == 1 or len(margins) == 1:
            return 8
        return 14 if all(grid.size >= target.size for grid, target in pairs) else 20


def search_answers(puzzle: Puzzle, budget: WorkBudget, guide: Guide | None = None) -> list[CandidateAnswer]:
    """What each program that fits, and each near miss, makes of each test input; the shortest first."""
    pairs, answers = len(puzzle.train), []
    for state in ProgramSearch(puzzle, budget, guide).run():
        grids, weight = state.reading.restore(state.grids), 0.5 ** (state.bits / BITS_PER_HALVED_WEIGHT)
        doubt = max((step.doubt for step in state.steps), default=0)
        answers += [
            CandidateAnswer(test, grid, weight, state.text, grids[:pairs], bits=state.bits, doubt=doubt)
            for test, grid in enumerate(grids[pairs:])
        ]
    return answers
