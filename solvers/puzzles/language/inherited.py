"""Features that a cell takes from the piece it belongs to."""

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import (
    GRID_TURNS,
    INK_ROLES,
    NO_COLOUR,
    Canvas,
)
from solvers.puzzles.language.piece_features import piece_features
from solvers.puzzles.language.pieces import Pieces, pieces_of
from solvers.puzzles.language.rule_lists import ItemFeatures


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
    add_box_features(features, canvas, pieces, name, bits)


def add_box_features(features: ItemFeatures, canvas: Canvas, pieces: Pieces, name: str, bits: float) -> None:
    """Where a cell is in its piece's box, and what lies there in a mirror image or in the richest piece."""
    labels = pieces.box_labels
    inside = labels >= 0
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
