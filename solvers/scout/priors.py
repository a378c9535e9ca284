"""Priors across games: how likely a click on an object is to do something, before any is tried."""

import numpy as np

from arcprio import Array, Segments, count_equals, sigmoid
from solvers.scout.bits import SIDE
from solvers.scout.prior_weights import CLICK_PRIOR_WEIGHTS

# Summed over a segment's cells, these hash its shape. Small enough to add exactly as floats.
CELL_CODES = np.random.default_rng(0).integers(1, 2**36, SIDE * SIDE)


def looks_of(s: Segments) -> Array:
    """Each segment's class: its shape and colour."""
    ys, xs = np.indices(s.labels.shape)
    within = (ys - s.top[s.labels]) * SIDE + xs - s.left[s.labels]
    shapes = np.bincount(s.labels.ravel(), CELL_CODES[within.ravel()]).astype(np.int64)
    return np.asarray(shapes * 32 + s.colour)


def click_features(s: Segments, looks: Array, cell_size: int) -> dict[str, Array]:
    """Of each segment, in terms that name no colour and no direction. Sizes are in pixels."""
    (rows, columns), area = s.labels.shape, s.area * cell_size**2
    size, twins = np.log(area), np.log(count_equals(looks))
    long, short = np.maximum(s.height, s.width), np.minimum(s.height, s.width)
    bottom, right = s.top + s.height, s.left + s.width
    ys, xs = s.top + (s.height - 1) // 2, s.left + (s.width - 1) // 2
    beside = s.labels[
        [np.maximum(s.top - 1, 0), np.minimum(bottom, rows - 1), ys, ys],
        [xs, xs, np.maximum(s.left - 1, 0), np.minimum(right, columns - 1)],
    ]
    return {
        "bias": np.ones(len(s)),
        "size": size / 4,
        "size squared": (size / 4) ** 2,
        "elongation": np.log(long / short),
        "share of its box filled": s.area / (s.height * s.width),
        "twins": twins / 2,
        "has no twin": twins == 0,
        "same shape in other colours": np.log(count_equals(looks // 32)) / 2 - twins / 2,
        "area of its colour": np.log(np.bincount(s.colour, area)[s.colour]) / 4,
        "touches the rim": (s.top == 0) | (s.left == 0) | (bottom == rows) | (right == columns),
        "one pixel thin": short * cell_size == 1,
        "size of its neighbours": np.log(area[beside]).mean(0) / 4,
        "enclosed by one neighbour": (beside == beside[0]).all(0),
    }


def click_prior(features: dict[str, Array]) -> Array:
    return sigmoid(np.dot(CLICK_PRIOR_WEIGHTS, list(features.values())))
