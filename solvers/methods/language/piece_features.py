"""What a rule may ask about a piece, and the other pieces that it stands in some relation to."""

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import INK_ROLES, NO_COLOUR, Canvas, leading_colour, once_per_canvas
from solvers.methods.language.conditions import ItemFeatures
from solvers.methods.language.pieces import Pieces

MOST_RELATED_PIECES = 120
RANKED_TRAITS = "area specks contents ink colours height width same_shape same_colour same_pattern off_centre"


def colour_set(counts: Array) -> Array:
    return np.asarray((counts > 0) @ (1 << np.arange(10)))


def relatives(pieces: Pieces, eligible: Array) -> dict[str, Array]:
    """For each relation and piece, the nearest `eligible` piece that it has that relation to, or -1."""
    down, across = pieces.top - pieces.bottom[:, None], pieces.left - pieces.right[:, None]
    down, across = np.maximum(np.maximum(down, down.T), 0), np.maximum(np.maximum(across, across.T), 0)
    prints, size, inked = pieces.fingerprints, pieces.size, pieces.colour != pieces.background

    def same(values: Array) -> Array:
        return np.asarray(values == values[:, None])

    def ranks(values: Array) -> Array:
        return np.where(inked, np.argsort(np.lexsort((values, ~inked))), -9)

    place, by_size, last = (
        ranks(pieces.left if pieces.spread_sideways else pieces.top),
        ranks(size),
        inked.sum() - 1,
    )
    relations = {
        "nearest": np.ones_like(down, bool),
        "aligned": np.minimum(down, across) == 0,
        "container": pieces.within,
        "twin": same(prints["shape"]),
        "turned_twin": same(prints["turned_shape"]),
        "same_size": same(size),
        "same_holes": same(pieces.holes),
        "same_colour": same(pieces.colour),
        "larger": size > size[:, None],
        "larger_aligned": (size > size[:, None]) & (np.minimum(down, across) == 0),
        "larger_of_colour": same(pieces.colour) & (size > size[:, None]),
        "next": place == (place[:, None] + 1) % max(last + 1, 1),
        "previous": place == (place[:, None] - 1) % max(last + 1, 1),
    }
    related = np.array(list(relations.values())) & eligible
    # These may name the piece itself.
    ranked = {
        "largest": by_size == last,
        "smallest": by_size == 0,
        "opposite": place == last - place[:, None],
        "opposite_size": by_size == last - by_size[:, None],
        "place_by_size": place == by_size[:, None],
        "place_by_falling_size": place == last - by_size[:, None],
    }
    related = np.concatenate([related, np.broadcast_arrays(*ranked.values())]) & inked
    closest = np.where(related, 1000 * (down + across) + size, 10**6).argmin(2)
    return dict(zip([*relations, *ranked], np.where(related.any(2), closest, -1)))


def distinct_ranks(values: Array, peers: Array) -> tuple[Array, Array]:
    """How many distinct values are above and below each piece's, among pieces with equal `peers`."""
    keys = peers.astype(np.int64) * 10_000 + values
    levels = np.unique(keys)
    place = levels.searchsorted(keys)
    base = keys - values
    return levels.searchsorted(base + 10_000) - 1 - place, place - levels.searchsorted(base)


def piece_ranks(canvas: Canvas, pieces: Pieces) -> dict[str, Array]:
    """Where each piece stands among the others of its sort (ink, or background), by size and on each axis."""
    inked = pieces.colour != pieces.background
    above, below = distinct_ranks(pieces.size, inked)
    ranks = {"largest": above == 0, "smallest": below == 0, "larger_sizes": above, "smaller_sizes": below}
    ranks["largest_of_colour"] = distinct_ranks(pieces.size, pieces.colour)[0] == 0
    for axis, starts in (("down", pieces.top), ("across", pieces.left)):
        after, before = distinct_ranks(starts, inked)
        ranks |= {f"order_{axis}": before, f"reverse_order_{axis}": after}
        ranks |= {f"side_{axis}": np.sign(before - after), f"order_{axis}_odd": before % 2}
    traits = {name: pieces.traits[name] for name in RANKED_TRAITS.split()}
    traits |= {role: (pieces.histogram * (np.arange(10) == canvas.colour(role))).sum(1) for role in INK_ROLES}
    for name, values in traits.items():
        ranks |= {f"most_{name}": values == values.max(), f"least_{name}": values == values.min()}
    return ranks


@once_per_canvas
def piece_features(canvas: Canvas, pieces: Pieces) -> ItemFeatures:
    features = ItemFeatures()
    roles = {role: np.full(pieces.count, canvas.colour(role)) for role in ("background", *INK_ROLES)}
    contacts = pieces.contacts * (np.arange(10) != canvas.background)
    colours = {
        "colour": pieces.colour,
        "ink_colour": leading_colour(pieces.ink_histogram),
        "speck_colour": leading_colour(pieces.ink_histogram, rarest=True),
        "touching_colour": leading_colour(contacts),
        "content_colour": leading_colour(pieces.box_histogram),
    }
    if pieces.count <= MOST_RELATED_PIECES:
        others, palette = pieces.colour != pieces.colour[:, None], np.append(pieces.colour, NO_COLOUR)
        colours |= {f"{name}_colour": palette[other] for name, other in relatives(pieces, others).items()}
    features.add("colour", colours | roles)
    numbers = {name: values for name, values in pieces.traits.items() if name != "off_centre"}
    numbers["square"] = pieces.traits["solid"] & (pieces.height == pieces.width)
    numbers["size_odd"] = pieces.size % 2
    features.add("number", numbers | piece_ranks(canvas, pieces))
    features.add("name", {name: pieces.fingerprints[name] % 9973 for name in ("shape", "turned_shape")})
    features.add("set", {"palette": colour_set(pieces.histogram), "touching": colour_set(pieces.contacts)})
    return features
