"""Priors across games: how likely a click on an object is to do something, before any is tried."""

import numpy as np

from arcprio import Array, count_equals, sigmoid
from solvers.scout.prior_weights import CLICK_PRIOR_WEIGHTS
from solvers.scout.scene import SIDE, Scene

CLICK_FEATURE_NAMES = (
    "bias",
    "size",
    "size squared",
    "elongation",
    "share of its box filled",
    "twins",
    "has no twin",
    "same shape in other colours",
    "area of its colour",
    "touches the rim",
    "one pixel thin",
    "size of its neighbours",
    "enclosed by one neighbour",
)


def click_features(scene: Scene) -> Array:
    """One row per segment, in terms that name no colour and no direction."""
    s = scene.segments
    size, twins = np.log(s.area), np.log(count_equals(scene.looks))
    long, short = np.maximum(s.height, s.width), np.minimum(s.height, s.width)
    edge = np.minimum(np.minimum(s.top, SIDE - s.top - s.height), np.minimum(s.left, SIDE - s.left - s.width))
    ys, xs = s.top + (s.height - 1) // 2, s.left + (s.width - 1) // 2
    bottom, right = np.minimum(s.top + s.height, SIDE - 1), np.minimum(s.left + s.width, SIDE - 1)
    beside = s.labels[[np.maximum(s.top - 1, 0), bottom, ys, ys], [xs, xs, np.maximum(s.left - 1, 0), right]]
    columns = [
        np.ones(len(s)),
        size / 4,
        (size / 4) ** 2,
        np.log(long / short),
        s.area / (s.height * s.width),
        twins / 2,
        twins == 0,
        np.log(count_equals(scene.shapes)) / 2 - twins / 2,
        np.log(scene.colour_areas[s.colour]) / 4,
        edge == 0,
        short == 1,
        np.log(s.area[beside]).mean(0) / 4,
        (beside == beside[0]).all(0),
    ]
    return np.array(columns).T


def click_prior(scene: Scene) -> Array:
    return sigmoid(click_features(scene) @ CLICK_PRIOR_WEIGHTS)
