"""What a rule may ask about a piece."""

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import INK_ROLES, NO_COLOUR, Canvas, leading_colour, once_per_canvas
from solvers.puzzles.language.pieces import Pieces, pieces_of
from solvers.puzzles.language.rule_lists import ItemFeatures


def colour_set(counts: Array) -> Array:
    return np.asarray((counts > 0) @ (1 << np.arange(10)))


def colour_of_best(pieces: Pieces, scores: Array) -> Array:
    """For each piece, the colour of the piece of another ink with the highest positive score."""
    scores = scores * ((pieces.colour != pieces.colour[:, None]) & (pieces.colour != pieces.background))
    return np.where(scores.max(1) > 0, pieces.colour[scores.argmax(1)], NO_COLOUR)


def box_gaps(pieces: Pieces) -> tuple[Array, Array]:
    """Rows and columns between the boxes of each two pieces; 0 where they overlap."""
    down, across = pieces.top - pieces.bottom[:, None], pieces.left - pieces.right[:, None]
    return np.maximum(np.maximum(down, down.T), 0), np.maximum(np.maximum(across, across.T), 0)


def related_colours(pieces: Pieces) -> dict[str, Array]:
    if pieces.count > 120:
        return {}
    prints = pieces.fingerprints
    down, across = box_gaps(pieces)
    closeness = 100 - down - across
    holds = (pieces.top <= pieces.top[:, None]) & (pieces.bottom >= pieces.bottom[:, None])
    holds &= (pieces.left <= pieces.left[:, None]) & (pieces.right >= pieces.right[:, None])
    return {
        "nearest_colour": colour_of_best(pieces, closeness),
        "aligned_colour": colour_of_best(pieces, closeness * (np.minimum(down, across) == 0)),
        "container_colour": colour_of_best(pieces, holds * (1000 - pieces.height * pieces.width)),
        "twin_colour": colour_of_best(pieces, prints["shape"] == prints["shape"][:, None]),
        "turned_twin_colour": colour_of_best(
            pieces, prints["turned_shape"] == prints["turned_shape"][:, None]
        ),
        "same_size_colour": colour_of_best(pieces, pieces.size == pieces.size[:, None]),
        "same_holes_colour": colour_of_best(pieces, pieces.holes == pieces.holes[:, None]),
    }


def distinct_ranks(values: Array, peers: Array) -> tuple[Array, Array]:
    """How many distinct values are above and below each piece's, among pieces with equal `peers`."""
    keys = peers.astype(np.int64) * 1000 + values
    levels = np.unique(keys)
    place = levels.searchsorted(keys)
    base = keys - values
    return levels.searchsorted(base + 1000) - 1 - place, place - levels.searchsorted(base)


def piece_places(pieces: Pieces) -> dict[str, Array]:
    """Where each piece stands among the others of its sort (ink, or background), on each axis."""
    places: dict[str, Array] = {}
    inked = pieces.colour != pieces.background
    for axis, starts in (("down", pieces.top), ("across", pieces.left)):
        before, after = distinct_ranks(starts, inked)[::-1]
        places |= {
            f"order_{axis}": before,
            f"reverse_order_{axis}": after,
            f"side_{axis}": np.sign(before - after),
        }
        places |= {f"order_{axis}_odd": before % 2 == 1, f"reverse_order_{axis}_odd": after % 2 == 1}
    return places


@once_per_canvas
def piece_features(canvas: Canvas, kind: str) -> ItemFeatures:
    pieces, features = pieces_of(canvas, kind), ItemFeatures()
    roles = {role: np.full(pieces.count, canvas.colour(role)) for role in ("background", *INK_ROLES)}
    features.add("colour", 1, {"colour": pieces.colour, **roles})
    above, below = distinct_ranks(pieces.size, pieces.colour == canvas.background)
    features.add("number", 2, {"largest": above == 0, "smallest": below == 0})
    features.add(
        "number", 3, {"larger_sizes": above, "smaller_sizes": below, "size_odd": pieces.size % 2 == 1}
    )
    above, below = distinct_ranks(pieces.size, pieces.colour)
    features.add("number", 3, {"largest_of_colour": above == 0, "smallest_of_colour": below == 0})
    for rank, (name, values) in enumerate(pieces.traits.items()):
        if name not in ("top", "left", "touching", "density", "diagonal_symmetry"):
            features.add("number", 2 + 0.12 * rank, {name: values})
        if name in ("area", "specks", "contents", "ink", "height", "width", "same_shape", "top", "left"):
            features.add(
                "number",
                4.5,
                {f"most_{name}": values == values.max(), f"least_{name}": values == values.min()},
            )
    features.add("number", 3, {"square": pieces.traits["solid"] & (pieces.height == pieces.width)})
    features.add("number", 4, piece_places(pieces))
    if canvas.origin and canvas.before.shape == canvas.grid.shape:
        repainted = (canvas.before != canvas.grid)[pieces.rows, pieces.columns]
        features.add("number", 1.5, {"repainted": np.bincount(pieces.owner, repainted) > 0})
    features.add("number", 4, {"thickness": np.minimum(pieces.height, pieces.width)})
    features.add("name", 3, {name: pieces.fingerprints[name] % 9973 for name in ("shape", "turned_shape")})
    contacts = pieces.contacts * (np.arange(10) != canvas.background)
    features.add(
        "set", 2.5, {"palette": colour_set(pieces.histogram), "touching": colour_set(pieces.contacts)}
    )
    colours = {
        "ink_colour": leading_colour(pieces.ink_histogram),
        "speck_colour": leading_colour(pieces.ink_histogram, rarest=True),
        "touching_colour": leading_colour(contacts),
        "rarest_touching_colour": leading_colour(contacts, rarest=True),
        "content_colour": leading_colour(pieces.box_histogram),
    }
    features.add("colour", 3, colours)
    features.add("colour", 4, related_colours(pieces))
    ink_size = np.where(pieces.colour == canvas.background, np.nan, pieces.size)
    if not np.isnan(ink_size).all():
        ends = {"colour_of_largest": np.nanargmax(ink_size), "colour_of_smallest": np.nanargmin(ink_size)}
        features.add(
            "colour", 4, {name: np.full(pieces.count, pieces.colour[end]) for name, end in ends.items()}
        )
    return features
