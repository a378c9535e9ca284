"""Features of a cell that come from the grids before it in the program."""

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import (
    INK_ROLES,
    Canvas,
    once_per_canvas,
    stretch_grid,
    tile_grid,
)
from solvers.puzzles.language.conditions import ItemFeatures
from solvers.puzzles.language.geometry import CANVAS_MEASURES, crop_to_ink


def add_history(features: ItemFeatures, canvas: Canvas) -> None:
    """What earlier steps may have cut away or painted over."""
    origin, shape = canvas.origin, canvas.grid.shape
    if origin is None:
        return
    features.add("colour", {"earlier_colour": stretch_grid(canvas.before, shape)})
    features.add("colour", {f"input_{role}": np.full(shape, origin.colour(role)) for role in INK_ROLES})
    features.add("colour", {"input_stretched": stretch_grid(origin.grid, shape)})
    if origin.grid.shape == shape:
        return
    features.add("colour", {"earlier_tiled": tile_grid(canvas.before, shape)})
    for name, part in parts_of_input(origin).items():
        features.add(
            "colour",
            {f"{name}_stretched": stretch_grid(part, shape), f"{name}_tiled": tile_grid(part, shape)},
        )
    row, column = np.mgrid[: shape[0], : shape[1]]
    for name in ("inks", "ink_cells", "objects"):
        amount = CANVAS_MEASURES[name](origin)
        features.add(
            "number",
            {
                f"input_{name}": np.full(shape, amount),
                f"among_first_{name}": row * shape[1] + column < amount,
            },
        )
    features.add(
        "number", {"tile_row": row // len(canvas.before), "tile_column": column // canvas.before.shape[1]}
    )


@once_per_canvas
def parts_of_input(origin: Canvas) -> dict[str, Array]:
    rare = origin.ink & (origin.grid != origin.colour("commonest_ink"))
    rarer = rare & (origin.grid != origin.colour("second_ink"))
    parts = {
        "figure": crop_to_ink(origin),
        "lesser_inks": origin.grid[rare.any(1)][:, rare.any(0)],
        "least_inks": origin.grid[rarer.any(1)][:, rarer.any(0)],
    }
    return {name: part for name, part in parts.items() if part.size}
