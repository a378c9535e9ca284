"""Candidate answers, and the augmented views of a puzzle that proposers may work on.

A view is the whole puzzle turned and recoloured. Which colours may be exchanged is decided from the training
pairs: those that the rule seems to name are left alone. An answer to a view is mapped back by `restore`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import COLOURS, GRID_TURNS, choose_backgrounds
from solvers.puzzles.tasks import Puzzle

INVERSE_TURNS = {"rotate_clockwise": "rotate_anticlockwise", "rotate_anticlockwise": "rotate_clockwise"}


SAME_COLOURS = tuple(range(COLOURS))
UPRIGHT_RECOLOURINGS = 3  # more help with rules that depend on direction, and take longer to encode


@dataclass(frozen=True, eq=False)
class CandidateAnswer:
    """One proposed output for one test input. It is `verified` if its program fits every training pair."""

    test_index: int
    grid: Array
    weight: float = 1.0  # its say in a vote
    program: str | None = None
    train_outputs: Sequence[Array | None] = ()  # what the program makes of the training inputs
    verified: bool = False
    confidence: float | None = None
    bits: float | None = None  # the length of a program that the search found
    holdout_error: float = 0  # the share of pairs that it got wrong when fitted without them


@dataclass(frozen=True, eq=False)
class PuzzleView:
    """A puzzle turned and recoloured; `palette[colour]` is the new colour."""

    puzzle: Puzzle
    turn: str = "identity"
    palette: tuple[int, ...] = SAME_COLOURS

    def unturn(self, grid: Array) -> Array:
        return GRID_TURNS[INVERSE_TURNS.get(self.turn, self.turn)](grid)

    def undo(self, grid: Array) -> Array:
        return self.unturn(np.argsort(self.palette)[grid])

    def restore(self, candidate: CandidateAnswer) -> CandidateAnswer:
        """The candidate as an answer to the original puzzle."""
        program = candidate.program
        if program and (self.turn != "identity" or self.palette != SAME_COLOURS):
            program = f"# on the view {self.turn}, with the colours 0 to 9 as {self.palette}\n{program}"
        outputs = [None if grid is None else self.undo(grid) for grid in candidate.train_outputs]
        return replace(candidate, grid=self.undo(candidate.grid), train_outputs=outputs, program=program)


def view_of_puzzle(puzzle: Puzzle, turn: str, palette: Sequence[int]) -> PuzzleView:
    def change(grid: Array) -> Array:
        return np.ascontiguousarray(GRID_TURNS[turn](np.array(palette, np.uint8)[grid]))

    train = tuple((change(before), change(after)) for before, after in puzzle.train)
    return PuzzleView(Puzzle(puzzle.id, train, tuple(map(change, puzzle.test_inputs))), turn, tuple(palette))


def puzzle_inputs(puzzle: Puzzle) -> list[Array]:
    """The training inputs, then the test inputs."""
    return [grid.astype(np.int16) for grid in (*(before for before, _ in puzzle.train), *puzzle.test_inputs)]


def incidental_colours(puzzle: Puzzle) -> list[int]:
    """Colours that the rule probably does not name: not background, not in every pair, never brought in."""
    pairs = [(set(before.ravel().tolist()), set(after.ravel().tolist())) for before, after in puzzle.train]
    named = set.intersection(*(before | after for before, after in pairs))
    named.update(choose_backgrounds(puzzle_inputs(puzzle)), *(after - before for before, after in pairs))
    return sorted(set(range(COLOURS)) - named)


def augmented_views(puzzle: Puzzle, rng: np.random.Generator) -> list[PuzzleView]:
    """The puzzle itself, its seven other turns, and some more upright; all but the first are recoloured."""
    free = incidental_colours(puzzle)
    turns = [turn for turn in GRID_TURNS if turn != "identity"] + ["identity"] * UPRIGHT_RECOLOURINGS
    views = [PuzzleView(puzzle)]
    for turn in turns:
        palette = np.arange(COLOURS)
        palette[free] = rng.permutation(free)
        views.append(view_of_puzzle(puzzle, turn, palette.tolist()))
    return views
