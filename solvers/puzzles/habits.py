"""What all of a puzzle's training outputs have in common, and so is expected of a test output."""

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import GRID_TURNS
from solvers.puzzles.tasks import Puzzle

HABIT_BITS = 12


def habits_of_pair(before: Array, after: Array) -> dict[str, bool]:
    old, new = (np.bincount(grid.ravel(), minlength=10) for grid in (before, after))
    return {
        "changes something": not np.array_equal(before, after),
        "keeps the shape": before.shape == after.shape,
        "has several colours": bool(np.count_nonzero(new) > 1),
        "keeps the colour counts": np.array_equal(old, new),
        "adds no colour": not new[old == 0].any(),
        "drops no colour": bool(new[old > 0].all()),
        **{
            f"is its own {name}": np.array_equal(turn(after), after)
            for name, turn in list(GRID_TURNS.items())[1:5]
        },
        **{f"removes {colour}": not new[colour] for colour in np.flatnonzero(old)},
    }


def surprise_bits(puzzle: Puzzle, before: Array, after: Array) -> float:
    """Extra bits for a program whose test output breaks one habit, or more."""
    training = [habits_of_pair(*pair) for pair in puzzle.train]
    broken = [name for name, kept in habits_of_pair(before, after).items() if not kept]
    return HABIT_BITS * min(sum(all(habits.get(name) for habits in training) for name in broken), 2)
