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
from solvers.puzzles.language.canvas import Canvas, ProgramStep, Situation, StepSource, choose_backgrounds
from solvers.puzzles.language.geometry import resizing_steps, trimming_steps, turning_steps
from solvers.puzzles.language.motion import moving_steps
from solvers.puzzles.language.panels import panel_steps
from solvers.puzzles.language.recolouring import cell_rule_steps, colour_map_steps, facing_rule_steps
from solvers.puzzles.language.selection import arranging_steps, cropping_steps, filtering_steps
from solvers.puzzles.language.stamps import stamping_steps
from solvers.puzzles.language.symmetry import symmetry_steps

MOST_STEPS = 5
MOST_PROGRAM_BITS = 100  # longer programs memorise the training pairs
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

    def run(self, grid: Array, background: int) -> Array | None:
        canvas = origin = Canvas(grid, background)
        for step in self.steps:
            if (result := step.run(canvas)) is None:
                return None
            canvas = Canvas(result, background, canvas.grid, origin)
        return canvas.grid


@dataclass(frozen=True, eq=False)
class SearchState:
    """What a program makes of the training inputs and then the test inputs, and what its last step was given."""

    program: GridProgram
    grids: Sequence[Array]
    before: Sequence[Array]


class ProgramSearch:
    def __init__(self, inputs: Sequence[Array], targets: Sequence[Array], budget: WorkBudget) -> None:
        """`inputs` are the training inputs followed by the test inputs; `targets` are the training outputs."""
        self.targets, self.budget = targets, budget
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
        best = min((state.program.bits for state in self.found.values()), default=np.inf)
        return self.budget.spent > self.budget.units * (best / 80) ** 2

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
        if bits > MOST_PROGRAM_BITS or (parent and not self.worthwhile(state, parent)):
            return
        known = self.shortest.get(digest)
        if known is not None and (known <= bits or digest not in self.found):
            return
        self.shortest[digest] = bits
        error = self.share_wrong(state.grids) if fit == "fitting" else None
        if error == 0:
            self.found[digest] = state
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
