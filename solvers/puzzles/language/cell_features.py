"""What a rule may ask about a cell. Features of kind `colour` are also what it may paint with."""

from functools import lru_cache

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import (
    COMPASS,
    GRID_TURNS,
    INK_ROLES,
    NO_COLOUR,
    Canvas,
    box_around,
    colour_planes,
    leading_colour,
    once_per_canvas,
)
from solvers.puzzles.language.history import add_history
from solvers.puzzles.language.inherited import add_piece_features, twin_patterns
from solvers.puzzles.language.panels import ruled_panels
from solvers.puzzles.language.periods import repeating_inks
from solvers.puzzles.language.piece_features import piece_features
from solvers.puzzles.language.pieces import in_square_of, pieces_of, ruled_lines
from solvers.puzzles.language.rule_lists import ItemFeatures
from solvers.puzzles.language.sight import Sight, add_sight_features, first_colour_of
from solvers.puzzles.language.symmetry import best_images


def add_colour_roles(features: ItemFeatures, canvas: Canvas) -> None:
    grid = canvas.grid
    features.add("colour", 0.5, {"colour": grid})
    features.add("colour", 2, {"background": np.full_like(grid, canvas.background)})
    features.add("colour", 3, {role: np.full_like(grid, canvas.colour(role)) for role in INK_ROLES})
    spots = {"top_left": (0, 0), "top_right": (0, -1), "bottom_left": (-1, 0), "bottom_right": (-1, -1)}
    spots["middle"] = len(grid) // 2, grid.shape[1] // 2
    features.add(
        "colour", 6, {f"{name}_colour": np.full_like(grid, grid[spot]) for name, spot in spots.items()}
    )
    first, second = canvas.colour("commonest_ink"), canvas.colour("second_ink")
    features.add("colour", 4, {"other_ink": np.where(grid == first, second, first)})
    rank = np.zeros(10, int)
    rank[canvas.inks] = np.arange(1, len(canvas.inks) + 1)
    features.add("number", 4, {"colour_rank": rank[grid]})


def add_positions(features: ItemFeatures, canvas: Canvas) -> None:
    height, width = canvas.grid.shape
    row, column = np.indices((height, width))
    up, back = height - 1 - row, width - 1 - column
    features.add("number", 4, {"from_border": np.minimum(np.minimum(row, up), np.minimum(column, back))})
    features.add("number", 5, {"row": row, "column": column, "rows_below": up, "columns_after": back})
    features.add("number", 4, {"vertical_half": np.sign(row - up), "horizontal_half": np.sign(column - back)})
    features.add(
        "number", 5, {"diagonal_side": np.sign(row - column), "antidiagonal_side": np.sign(row - back)}
    )
    axes = {"row": row, "column": column, "rows_below": up, "columns_after": back, "diagonal": row + column}
    features.add("name", 5, {f"{name}_mod_{n}": axis % n for name, axis in axes.items() for n in (2, 3)})


def add_lines(features: ItemFeatures, canvas: Canvas) -> None:
    grid, planes = canvas.grid, colour_planes(canvas.grid)
    ink = np.arange(10) != canvas.background
    zero = np.zeros_like(grid)
    for name, axis in (("row", 1), ("column", 0)):
        counts = planes.sum(axis, keepdims=True)
        inked = (counts * ink).sum(2)
        features.add("colour", 4, {f"{name}_ink": zero + leading_colour(counts * ink)})
        colours = {
            f"{name}_colour": zero + leading_colour(counts),
            f"{name}_rarest_ink": zero + leading_colour(counts * ink, rarest=True),
            f"{name}_start": zero + grid.take([0], axis),
            f"{name}_end": zero + grid.take([-1], axis),
        }
        features.add("colour", 5, colours)
        numbers = {f"{name}_ink_cells": zero + inked, f"{name}_colours": zero + (counts > 0).sum(2)}
        features.add("number", 5, {**numbers, f"{name}_most_inked": zero + inked == inked.max()})


def add_images(features: ItemFeatures, canvas: Canvas) -> None:
    grid, box = canvas.grid, box_around(canvas.ink)
    for name, turn in list(GRID_TURNS.items())[1:]:
        for label, part in (("grid", np.s_[:, :]), ("figure", box)):
            image = np.full_like(grid, NO_COLOUR)
            if turn(grid[part]).shape == grid[part].shape:
                image[part] = turn(grid[part])
            features.add("colour", 4.5, {f"{label}_{name}": image})
    features.add("colour", 6, {f"best_{name}": image for name, image in best_images(canvas).items()})
    figure = np.zeros(grid.shape, bool)
    figure[box] = True
    features.add(
        "number",
        4,
        {"in_figure_box": figure, "in_2x2": in_square_of(grid, 2), "in_3x3": in_square_of(grid, 3)},
    )


def in_largest_rectangle(canvas: Canvas) -> Array:
    """The largest rectangle of background that is at least 2x2."""
    height, width = canvas.grid.shape
    inked = np.concatenate([np.zeros((1, width), int), canvas.ink.cumsum(0)])
    tops, bottoms = np.triu_indices(height + 1, 2)
    columns = np.arange(width)
    runs = columns - np.maximum.accumulate(np.where(inked[tops] == inked[bottoms], -1, columns), axis=1)
    areas = runs * (runs > 1) * (bottoms - tops)[:, None]
    inside = np.zeros((height, width), bool)
    if areas.any():
        band, right = divmod(int(areas.argmax()), width)
        inside[tops[band] : bottoms[band], right + 1 - runs[band, right] : right + 1] = True
    return inside


@lru_cache(maxsize=16)
def squared_distances(height: int, width: int) -> Array:
    row, column = np.indices((height, width), np.int16).reshape(2, -1)
    return np.asarray((row[:, None] - row) ** 2 + (column[:, None] - column) ** 2)


@once_per_canvas
def nearest_other_ink(canvas: Canvas) -> Array:
    """For each cell, the index of the nearest ink of another colour, or its own index if there is none."""
    flat = canvas.grid.ravel()
    nearest, distances = np.arange(flat.size), squared_distances(*canvas.grid.shape)
    for colour in np.flatnonzero(canvas.counts):
        own, others = np.flatnonzero(flat == colour), np.flatnonzero(canvas.ink.ravel() & (flat != colour))
        if len(others):
            nearest[own] = others[distances[own][:, others].argmin(1)]
    return nearest


def add_nearest(features: ItemFeatures, canvas: Canvas) -> None:
    nearest, flat, width = nearest_other_ink(canvas), canvas.grid.ravel(), canvas.grid.shape[1]
    cells = np.arange(flat.size)
    down, across = nearest // width - cells // width, nearest % width - cells % width
    far, near = np.maximum(abs(down), abs(across)), np.minimum(abs(down), abs(across))
    features.add("colour", 3, {"nearest_ink": np.where(far > 0, flat[nearest], NO_COLOUR)})
    features.add("colour", 5, {"ink_beside_nearest": flat[nearest[nearest]]})
    features.add(
        "number", 3.5, {"nearest_distance": far, "nearest_steps": far + near, "nearest_off_line": near}
    )
    features.add(
        "number", 4.5, {"nearest_down": down, "nearest_across": across, "nearest_diagonal": far == near}
    )
    features.add(
        "number", 4.5, {"nearest_distance_odd": far % 2 == 1, "nearest_steps_odd": (far + near) % 2 == 1}
    )
    objects = pieces_of(canvas, "objects")
    if objects.count:
        owner = objects.labels.ravel()[nearest]
        traits = piece_features(canvas, "objects").values
        length = np.maximum(objects.height, objects.width)[owner]
        features.add("number", 6, {"within_length": far <= length, "within_half_length": 2 * far <= length})
        features.add(
            "number",
            6,
            {f"nearest_{name}": traits[name][owner] for name in ("size", "largest", "smallest", "holes")},
        )


def add_lattice(features: ItemFeatures, canvas: Canvas) -> None:
    """What stands at the same place in the other panels."""
    panels = ruled_panels(canvas)
    if panels is None:
        return
    rows, columns = ruled_lines(canvas)
    planes = colour_planes(panels, canvas.background)
    layers = {
        "ink_in_any_panel": leading_colour(planes.sum((0, 1), keepdims=True)),
        "colour_in_most_panels": leading_colour(colour_planes(panels).sum((0, 1), keepdims=True)),
        "ink_in_panel_row": leading_colour(planes.sum(1, keepdims=True)),
        "ink_in_panel_column": leading_colour(planes.sum(0, keepdims=True)),
        "first_panel": panels[:1, :1],
    }
    between = []
    for axis in (0, 1):
        so_far = planes.cumsum(axis)
        between.append(leading_colour(np.minimum(so_far, so_far.take([-1], axis) - so_far + planes)))
    layers["ink_between_panels"] = first_colour_of(np.array(between))
    padded = np.pad(panels, ((1, 1), (1, 1), (0, 0), (0, 0)), constant_values=NO_COLOUR)
    for direction, (down, across) in COMPASS.items():
        layers[f"panel_{direction}"] = padded[1 + down :, 1 + across :][: len(panels), : panels.shape[1]]
    for name, layer in layers.items():
        image = np.full_like(canvas.grid, NO_COLOUR)
        image[np.ix_(~rows, ~columns)] = (
            np.broadcast_to(layer, panels.shape).swapaxes(1, 2).reshape((~rows).sum(), -1)
        )
        features.add("colour", 4, {name: image})


@once_per_canvas
def cell_features(canvas: Canvas) -> ItemFeatures:
    features = ItemFeatures()
    for add in (
        add_colour_roles,
        add_positions,
        add_lines,
        add_images,
        add_nearest,
        add_lattice,
        add_history,
    ):
        add(features, canvas)
    features.add("colour", 4, {"twin_pattern": twin_patterns(canvas)})
    features.add("colour", 5, repeating_inks(canvas))
    features.add("number", 5, {"in_largest_rectangle": in_largest_rectangle(canvas)})
    add_sight_features(features, canvas, Sight(canvas))
    for kind, bits in (("regions", 1), ("blobs", 1.2), ("objects", 1.4), ("colours", 2.5)):
        add_piece_features(features, canvas, kind, bits)
    if pieces_of(canvas, "panels").count > 1:
        add_piece_features(features, canvas, "panels", 1.5)
    return features
