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
    stretch_grid,
    tile_grid,
)
from solvers.puzzles.language.geometry import CANVAS_MEASURES, crop_to_ink
from solvers.puzzles.language.panels import ruled_panels
from solvers.puzzles.language.periods import repeating_inks
from solvers.puzzles.language.piece_features import piece_features
from solvers.puzzles.language.pieces import in_square_of, pieces_of, ruled_lines
from solvers.puzzles.language.rule_lists import ItemFeatures
from solvers.puzzles.language.selection import PieceChoice, crop_to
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


def add_piece_features(features: ItemFeatures, canvas: Canvas, kind: str, bits: float) -> None:
    """Each cell inherits the features of its piece, or of the piece whose bounding box it is in."""
    pieces, name = pieces_of(canvas, kind), kind[:-1] if kind != "colours" else "layer"
    if not pieces.count:
        return
    labels, traits = pieces.box_labels, piece_features(canvas, kind)
    inside = labels >= 0
    for trait, values in traits.values.items():
        sort, trait_bits = traits.kinds[trait]
        if trait not in ("background", *INK_ROLES):
            spread = (
                np.where(inside, values[labels], NO_COLOUR) if sort == "colour" else values[labels] * inside
            )
            features.add(sort, bits + trait_bits, {f"{name}_{trait}": spread})
    row, column = np.indices(labels.shape)
    down, across = row - pieces.top[labels], column - pieces.left[labels]
    up, back = pieces.bottom[labels] - row, pieces.right[labels] - column
    places = {
        "depth": np.minimum(np.minimum(down, up), np.minimum(across, back)),
        "box_sides": 1 * (np.minimum(down, up) == 0) + (np.minimum(across, back) == 0),
        "middle_lines": 1 * (down == up) + (across == back),
        "vertical_half": np.sign(down - up),
        "horizontal_half": np.sign(across - back),
        "row": down,
        "rows_below": up,
        "column": across,
        "columns_after": back,
        "row_odd": down % 2,
        "column_odd": across % 2,
    }
    for rank, (place, values) in enumerate(places.items()):
        features.add("number", bits + 3 + 0.3 * rank, {f"{name}_{place}": np.where(inside, values, -2)})
    images = {
        "flip_left_right": (down, back),
        "flip_up_down": (up, across),
        "rotate_180": (up, back),
        "transpose": (across, down),
    }
    for turn, (rows, columns) in images.items():
        fits = inside & (rows < pieces.height[labels]) & (columns < pieces.width[labels])
        image = canvas.grid[(pieces.top[labels] + rows) * fits, (pieces.left[labels] + columns) * fits]
        features.add("colour", bits + 4, {f"{name}_{turn}": np.where(fits, image, NO_COLOUR)})
    richest = int((pieces.traits["colours"] * 1000 + pieces.traits["ink"]).argmax())
    model = canvas.grid[pieces.box(richest)]
    rows, columns = (
        down * len(model) // pieces.height[labels],
        across * model.shape[1] // pieces.width[labels],
    )
    features.add(
        "colour",
        bits + 4,
        {f"richest_{name}": np.where(inside, model[rows * inside, columns * inside], NO_COLOUR)},
    )


def twin_patterns(canvas: Canvas) -> Array:
    """Each blob painted like the most colourful other blob of its shape, turned to suit."""
    blobs, image = pieces_of(canvas, "blobs"), np.full_like(canvas.grid, NO_COLOUR)
    if not 1 < blobs.count <= 30:
        return image
    shapes = blobs.fingerprints["turned_shape"]
    merit = (shapes == shapes[:, None]) * (blobs.traits["colours"] > 1) * blobs.traits["colours"]
    np.fill_diagonal(merit, 0)
    for blob in np.flatnonzero(merit.any(1)).tolist():
        own, model = blobs.cut_out(blob, NO_COLOUR), blobs.cut_out(int(merit[blob].argmax()), NO_COLOUR)
        fits = [
            turn(model)
            for turn in GRID_TURNS.values()
            if np.array_equal(turn(model) == NO_COLOUR, own == NO_COLOUR)
        ]
        if fits:
            image[blobs.box(blob)] = max(fits, key=lambda pattern: (pattern == own).sum())
    return image


def add_history(features: ItemFeatures, canvas: Canvas) -> None:
    """What earlier steps may have cut away or painted over."""
    origin, shape = canvas.origin, canvas.grid.shape
    if origin is None:
        return
    features.add("colour", 2, {"earlier_colour": stretch_grid(canvas.before, shape)})
    features.add("colour", 4, {f"input_{role}": np.full(shape, origin.colour(role)) for role in INK_ROLES})
    features.add("colour", 3, {"input_stretched": stretch_grid(origin.grid, shape)})
    if origin.grid.shape == shape:
        return
    features.add("colour", 3, {"earlier_tiled": tile_grid(canvas.before, shape)})
    for name, part in parts_of_input(origin).items():
        features.add(
            "colour",
            6,
            {f"{name}_stretched": stretch_grid(part, shape), f"{name}_tiled": tile_grid(part, shape)},
        )
    row, column = np.mgrid[: shape[0], : shape[1]]
    for name in ("inks", "ink_cells", "objects"):
        amount = CANVAS_MEASURES[name](origin)
        features.add(
            "number",
            6,
            {
                f"input_{name}": np.full(shape, amount),
                f"among_first_{name}": row * shape[1] + column < amount,
            },
        )
    old_height, old_width = canvas.before.shape
    features.add("name", 4, {"tile_row": row // old_height, "tile_column": column // old_width})
    features.add("name", 4, {"row_in_block": row % max(shape[0] // old_height, 1)})
    features.add("name", 4, {"column_in_block": column % max(shape[1] // old_width, 1)})


@once_per_canvas
def parts_of_input(origin: Canvas) -> dict[str, Array]:
    rare = origin.ink & (origin.grid != origin.colour("commonest_ink"))
    rarer = rare & (origin.grid != origin.colour("second_ink"))
    parts = {
        "figure": crop_to_ink(origin),
        "lesser_inks": origin.grid[rare.any(1)][:, rare.any(0)],
        "least_inks": origin.grid[rarer.any(1)][:, rarer.any(0)],
        "richest_blob": crop_to(origin, PieceChoice("blobs", "most", "colours")),
        "largest_blob": crop_to(origin, PieceChoice("blobs", "most", "size")),
        "smallest_blob": crop_to(origin, PieceChoice("blobs", "least", "size")),
    }
    return {name: part for name, part in parts.items() if part is not None and part.size}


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
