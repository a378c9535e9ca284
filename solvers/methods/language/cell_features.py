"""What a rule may ask about a cell. Features of kind `colour` are also what it may paint with."""

import numpy as np

from solvers.methods.language.canvas import (
    COMPASS,
    INK_ROLES,
    NO_COLOUR,
    Canvas,
    box_around,
    colour_planes,
    leading_colour,
    once_per_canvas,
    shift_grid,
    stretch_grid,
    tile_grid,
)
from solvers.methods.language.conditions import ItemFeatures
from solvers.methods.language.inherited import add_inherited, nearest_other_ink
from solvers.methods.language.panels import ruled_panels
from solvers.methods.language.pieces import in_square_of, pieces_of, ruled_lines
from solvers.methods.language.sight import Sight, add_beams, add_neighbours, add_rays, add_view_upwards
from solvers.methods.language.symmetry import best_images, continue_rows


def add_colour_roles(features: ItemFeatures, canvas: Canvas) -> None:
    grid = canvas.grid
    features.add("colour", {"colour": grid})
    features.add("colour", {"background": np.full_like(grid, canvas.background)})
    features.add("colour", {role: np.full_like(grid, canvas.colour(role)) for role in INK_ROLES})
    corners = {"top_left": (0, 0), "top_right": (0, -1), "bottom_left": (-1, 0), "bottom_right": (-1, -1)}
    spots = corners | {"middle": (len(grid) // 2, grid.shape[1] // 2)}
    features.add("colour", {f"{name}_colour": np.full_like(grid, grid[spot]) for name, spot in spots.items()})


def add_positions(features: ItemFeatures, canvas: Canvas) -> None:
    row, column = np.mgrid[: len(canvas.grid), : canvas.grid.shape[1]]
    up, back = row[::-1], column[:, ::-1]
    features.add("number", {"diagonal_side": np.sign(row - column), "antidiagonal_side": np.sign(row - back)})
    axes = {"row": row, "column": column, "rows_below": up, "columns_after": back, "diagonal": row + column}
    features.add("number", {f"{name}_mod_{n}": axis % n for name, axis in axes.items() for n in (2, 3)})
    features.add("number", {f"in_{side}x{side}": in_square_of(canvas.grid, side) for side in (2, 3)})


def add_lines(features: ItemFeatures, canvas: Canvas) -> None:
    grid, planes = canvas.grid, colour_planes(canvas.grid)
    ink = np.arange(10) != canvas.background
    zero = np.zeros_like(grid)
    for name, axis in (("row", 1), ("column", 0)):
        counts = planes.sum(axis, keepdims=True)
        inked = (counts * ink).sum(2)
        order = (0, 1) if axis else (1, 0)  # columns are continued as rows
        colours = {
            f"{name}_ink": zero + leading_colour(counts * ink),
            f"{name}_continued": continue_rows(grid.transpose(order), canvas.ink.transpose(order)).transpose(
                order
            ),
            f"{name}_colour": zero + leading_colour(counts),
            f"{name}_rarest_ink": zero + leading_colour(counts * ink, rarest=True),
            f"{name}_start": zero + grid.take([0], axis),
            f"{name}_end": zero + grid.take([-1], axis),
        }
        features.add("colour", colours)
        numbers = {f"{name}_ink_cells": zero + inked, f"{name}_colours": zero + (counts > 0).sum(2)}
        features.add("number", {**numbers, f"{name}_most_inked": zero + inked == inked.max()})


def add_legend(features: ItemFeatures, canvas: Canvas) -> None:
    """Two inks that touch in the smallest blob are read as a key: each colour stands for its partner."""
    blobs, grid = pieces_of(canvas, "blobs"), canvas.grid
    size = np.append(blobs.size, 0)[blobs.labels]
    inks = np.where(canvas.ink, grid, grid.ravel()[nearest_other_ink(canvas)].reshape(grid.shape))
    keys = []
    for direction, (down, across) in list(COMPASS.items())[:4]:
        beside = shift_grid(grid, -down, -across, canvas.background)
        paired = canvas.ink & (beside != grid) & (beside != canvas.background)
        key = np.full(10, 10**5 * 16 + NO_COLOUR)
        np.minimum.at(key, grid[paired], size[paired] * 16 + beside[paired])
        features.add("colour", {f"partner_{direction}": key[inks] % 16})
        keys.append(key)
    features.add("colour", {"partner": np.min(keys, axis=0)[inks] % 16})


def add_nearest(features: ItemFeatures, canvas: Canvas) -> None:
    nearest, flat, width = nearest_other_ink(canvas), canvas.grid.ravel(), canvas.grid.shape[1]
    cells = np.arange(flat.size)
    down, across = nearest // width - cells // width, nearest % width - cells % width
    far, near = np.maximum(abs(down), abs(across)), np.minimum(abs(down), abs(across))
    ink = np.where(far > 0, flat[nearest], NO_COLOUR)
    features.add("colour", {"nearest_ink": ink, "ink_beside_nearest": flat[nearest[nearest]]})
    features.add("number", {"nearest_distance": far, "nearest_steps": far + near, "nearest_off_line": near})
    features.add("number", {"nearest_down": down, "nearest_across": across, "nearest_diagonal": far == near})
    features.add("number", {"nearest_distance_odd": far % 2 == 1, "nearest_steps_odd": (far + near) % 2 == 1})


def add_lattice(features: ItemFeatures, canvas: Canvas) -> None:
    """What stands at the same place in the other panels."""
    panels = ruled_panels(canvas)
    if panels is None:
        return
    rows, columns = ruled_lines(canvas)
    planes = colour_planes(panels, canvas.background)
    layers = {
        "ink_in_any_panel": leading_colour(planes.sum((0, 1), keepdims=True)),
        "ink_in_panel_row": leading_colour(planes.sum(1, keepdims=True)),
        "ink_in_panel_column": leading_colour(planes.sum(0, keepdims=True)),
        "first_panel": panels[:1, :1],
    }
    sums = [planes.cumsum(axis) for axis in (0, 1)]
    spans = [
        np.minimum(so_far, so_far.take([-1], axis) - so_far + planes) for axis, so_far in enumerate(sums)
    ]
    layers["ink_between_panels"] = leading_colour(spans[0] + spans[1])
    for name, layer in layers.items():
        image = np.full_like(canvas.grid, NO_COLOUR)
        image[np.ix_(~rows, ~columns)] = (
            np.broadcast_to(layer, panels.shape).swapaxes(1, 2).reshape((~rows).sum(), -1)
        )
        features.add("colour", {name: image})


def add_history(features: ItemFeatures, canvas: Canvas) -> None:
    """What earlier steps may have cut away or painted over."""
    origin, shape = canvas.origin, canvas.grid.shape
    if origin is None:
        return
    features.add("colour", {f"input_{role}": np.full(shape, origin.colour(role)) for role in INK_ROLES})
    parts = {"earlier": canvas.before, "input": origin.grid}
    if origin.grid.shape != shape:
        for name, dropped in (("figure", 0), ("lesser_inks", 1), ("least_inks", 2)):
            parts[name] = origin.grid[box_around(np.isin(origin.grid, origin.inks[dropped:]))]
    for name, part in parts.items():
        if part.size:
            features.add("colour", {f"{name}_stretched": stretch_grid(part, shape)})
            features.add("colour", {f"{name}_tiled": tile_grid(part, shape)})


@once_per_canvas
def cell_features(canvas: Canvas) -> ItemFeatures:
    features = ItemFeatures()
    for add in (
        add_colour_roles,
        add_positions,
        add_lines,
        add_legend,
        add_nearest,
        add_lattice,
        add_history,
    ):
        add(features, canvas)
    features.add("colour", {f"best_{name}": image for name, image in best_images(canvas).items()})
    sight = Sight(canvas)
    for add_seen in (add_neighbours, add_rays, add_beams, add_view_upwards, add_inherited):
        add_seen(features, canvas, sight)
    return features
