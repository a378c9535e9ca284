"""Features that a cell takes from a piece: the one it is in, the nearest, the largest, and so on."""

from functools import lru_cache

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import INK_ROLES, NO_COLOUR, Canvas, once_per_canvas, place_grid
from solvers.methods.language.conditions import ItemFeatures
from solvers.methods.language.piece_features import piece_features
from solvers.methods.language.pieces import Pieces, pieces_of
from solvers.methods.language.sight import Sight

OWNING_KINDS = {
    "region": "regions",
    "blob": "blobs",
    "object": "objects",
    "layer": "colours",
    "panel": "panels",
}
NOWHERE = -3  # any number about a piece that is not there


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


def add_inherited(features: ItemFeatures, canvas: Canvas, sight: Sight) -> None:
    """An owner names a piece for each cell, or -1. A piece owns its bounding box too."""
    if not canvas.inks:
        return
    cuts = {name: pieces_of(canvas, kind) for name, kind in OWNING_KINDS.items()}
    owners = {name: (cut, cut.box_labels.ravel()) for name, cut in cuts.items() if cut.count}
    objects, layers, everywhere = cuts["object"], cuts["layer"], np.zeros(canvas.grid.size, int)
    labels = np.append(objects.labels, -1)
    owners["nearest"] = objects, labels[nearest_other_ink(canvas)]
    owners["seen_up"] = objects, labels[sight.cell_at(sight.to_ink)[0]]
    for name, (pieces, owner) in owners.items():
        add_traits(features, name, piece_features(canvas, pieces), owner)
    owners["figure"] = Pieces(canvas, canvas.ink - 1), everywhere
    owners["largest"] = objects, everywhere + objects.size.argmax()
    owners["rarest"] = layers, everywhere + layers.size.argmin()
    owners["grid"] = Pieces(canvas, np.zeros_like(canvas.grid)), everywhere
    boxes = np.array([np.array([p.top, p.bottom, p.left, p.right])[:, owner] for p, owner in owners.values()])
    present = np.array([owner >= 0 for _, owner in owners.values()])
    add_box_features(features, canvas, list(owners), boxes.swapaxes(0, 1).astype(np.int16), present)


def add_traits(features: ItemFeatures, name: str, traits: ItemFeatures, owner: Array) -> None:
    kinds = {trait: kind for trait, kind in traits.kinds.items() if trait not in ("background", *INK_ROLES)}
    nothing = [[NO_COLOUR if kind == "colour" else 0] for kind in kinds.values()]
    matrix = np.hstack([np.array([traits.values[trait] for trait in kinds]), nothing]).astype(np.int16)
    names = [f"{name}.{trait}" for trait in kinds]
    features.values.update(zip(names, matrix.take(owner, axis=1)))
    features.kinds.update(zip(names, kinds.values()))


def add_box_features(
    features: ItemFeatures, canvas: Canvas, owners: list[str], boxes: Array, present: Array
) -> None:
    """Where a cell is from its owner's box, and what lies there when the grid is turned about that box."""
    (top, bottom, left, right), shape = boxes, canvas.grid.shape
    row, column = np.indices(shape, np.int16).reshape(2, -1)
    down, up, across, back = row - top, bottom - row, column - left, right - column
    vertical, horizontal = np.minimum(down, up), np.minimum(across, back)
    places = {
        "depth": np.minimum(vertical, horizontal),
        "depth_odd": np.minimum(vertical, horizontal) & 1,
        "box_sides": np.int16(1) * (vertical == 0) + (horizontal == 0),
        "spans": np.int16(1) * (vertical >= 0) + (horizontal >= 0),
        "middle_lines": np.int16(1) * (down == up) + (across == back),
        "on_diagonal": vertical == horizontal,
        "vertical_half": np.sign(down - up),
        "horizontal_half": np.sign(across - back),
        "row": down,
        "rows_below": up,
        "column": across,
        "columns_after": back,
        "row_odd": down & 1,
        "column_odd": across & 1,
    }
    height, width = bottom - top + 1, right - left + 1
    tall, wide = (height - width) // 2, (width - height + 1) // 2
    turns = {
        "flip_left_right": (down, back),
        "flip_up_down": (up, across),
        "rotate_180": (up, back),
        "transpose": (across + tall, down + wide),
        "antitranspose": (back + tall, up + wide),
        "rotate_clockwise": (back + tall, down + wide),
        "rotate_anticlockwise": (across + tall, up + wide),
        "tiled": (down % height, across % width),
        "mirror_tiled": (folded(down, height), folded(across, width)),
    }
    blobs = pieces_of(canvas, "blobs")
    model = blobs.cut_out(int((blobs.traits["colours"] * 2000 + blobs.size).argmax()), NO_COLOUR)
    images = {
        name: read_off(canvas.grid, top + rows, left + columns) for name, (rows, columns) in turns.items()
    }
    images["richest_stretched"] = read_off(
        model, down * len(model) // height, across * model.shape[1] // width
    )
    for name, values in places.items():
        rows = np.where(present, values, np.int16(NOWHERE))
        features.add("number", {f"{owner}.{name}": values for owner, values in zip(owners, rows)})
    features.add(
        "name", {f"{name}.place": at for name, at in zip(owners[:6], (32 * down + across) * present)}
    )
    for name, image in images.items():
        image[~present] = NO_COLOUR
        features.add("colour", {f"{owner}.{name}": values for owner, values in zip(owners, image)})


def read_off(grid: Array, rows: Array, columns: Array) -> Array:
    sheet = place_grid(grid, [side + 1 for side in grid.shape], 0, 0, NO_COLOUR)
    return np.asarray(sheet[rows.clip(-1, len(grid)), columns.clip(-1, grid.shape[1])])


def folded(places: Array, length: Array) -> Array:
    return np.asarray(np.minimum(places % (2 * length), (-1 - places) % (2 * length)))
