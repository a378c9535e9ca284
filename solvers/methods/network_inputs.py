"""What the test-time network sees of each output cell."""

from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.budget import WorkBudget
from solvers.methods.candidates import puzzle_inputs
from solvers.methods.language.canvas import (
    GRID_TURNS,
    NO_COLOUR,
    Canvas,
    choose_backgrounds,
    shift_grid,
    stretch_grid,
    tile_grid,
)
from solvers.methods.language.geometry import output_shape_rules, ruled_shape
from solvers.methods.language.inherited import nearest_other_ink
from solvers.methods.language.pieces import pieces_of
from solvers.methods.language.sight import Sight
from solvers.puzzles.tasks import Puzzle

MOST_NETWORK_CELLS = 40_000  # in one view; bounds memory
SECOND_RING = [
    (down, right) for down in range(-2, 3) for right in range(-2, 3) if 2 in (abs(down), abs(right))
]


class EncodedGrid(NamedTuple):
    """One row for each output cell. `choices` holds the ten colours, the cell's own, then others'."""

    inputs: Array
    choices: Array
    shape: tuple[int, ...]
    target: Array  # empty for a test input


def far_sources(canvas: Canvas, sight: Sight) -> list[Array]:
    grid = canvas.grid
    roles = [np.full_like(grid, canvas.colour(role)) for role in ("commonest_ink", "rarest_ink")]
    mirrors = [turn(grid) for turn in list(GRID_TURNS.values())[1:4]]
    resized = [stretch_grid(canvas.before, grid.shape), tile_grid(canvas.before, grid.shape)]
    ring = [shift_grid(grid, down, right, NO_COLOUR) for down, right in SECOND_RING]
    nearest = grid.ravel()[nearest_other_ink(canvas)]
    return [
        source.ravel()
        for source in (*sight.ink, *sight.change[:4], nearest, *roles, *mirrors, *resized, *ring)
    ]


def cell_facts(canvas: Canvas, sight: Sight) -> list[Array]:
    """Yes-or-no facts that a window of colours cannot show."""
    regions = pieces_of(canvas, "regions")
    owner = regions.labels.ravel()
    size, (height, width) = regions.size[owner], canvas.grid.shape
    row, column = np.indices((height, width)).reshape(2, -1)
    on_border = np.bincount(owner, (row % max(height - 1, 1) == 0) | (column % max(width - 1, 1) == 0)) > 0
    return [
        *(size <= limit for limit in (1, 2, 3, 4, 6, 9, 16, 40)),
        on_border[owner],
        (regions.height * regions.width)[owner] == size,
        *(axis % period == rest for axis in (row, column) for period in (2, 3) for rest in range(period)),
        *(
            np.sign(2 * axis + 1 - length) == side
            for axis, length in ((row, height), (column, width))
            for side in (-1, 0, 1)
        ),
        *(sight.to_ink[:4] % 2 == 1),
        *((sight.ink[::2] == sight.ink[1::2]) & (sight.ink[::2] != NO_COLOUR)),
    ]


def encode_grid(canvas: Canvas, target: Array) -> EncodedGrid:
    sight, own = Sight(canvas), canvas.grid.ravel()
    near, far = np.array([own, *sight.seen[..., 0]]), np.array(far_sources(canvas, sight))
    colours = np.arange(NO_COLOUR + 1)[:, None, None]

    def relations(sources: Array) -> list[Array]:
        return [(sources != canvas.background) & (sources != NO_COLOUR), sources == own]

    planes = [*(near == colours), *relations(near), *(far[:4] == colours), *relations(far), far == NO_COLOUR]
    inputs = np.vstack([*planes, *cell_facts(canvas, sight)]).T
    choices = np.vstack([np.arange(NO_COLOUR)[:, None].repeat(len(own), 1), near, far]).T
    return EncodedGrid(
        np.ascontiguousarray(inputs), choices.astype(np.int8), canvas.grid.shape, target.ravel()
    )


def encode_view(puzzle: Puzzle, budget: WorkBudget) -> list[EncodedGrid] | None:
    """Each input, tiled or stretched to the size of its output; None if no rule gives that size."""
    inputs, targets = puzzle_inputs(puzzle), [after for _, after in puzzle.train]
    canvases = list(map(Canvas, inputs, choose_backgrounds(inputs)))
    rules = output_shape_rules(list(zip(canvases, targets)), canvases)
    shapes = [shape for canvas in canvases if rules and (shape := ruled_shape(canvas, *rules[0]))]
    cells = sum(height * width for height, width in shapes)
    if len(shapes) < len(canvases) or cells > MOST_NETWORK_CELLS:
        return None
    budget.charge(700 * len(shapes) + 3 * cells)
    resize = max(
        (stretch_grid, tile_grid),
        key=lambda way: sum((way(a, b.shape) == b).sum() for a, b in zip(inputs, targets)),
    )
    targets += [np.zeros(0, int)] * len(puzzle.test_inputs)
    return [
        encode_grid(Canvas(resize(canvas.grid, shape), canvas.background, canvas.grid), target)
        for canvas, shape, target in zip(canvases, shapes, targets)
    ]
