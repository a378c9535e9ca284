"""How likely an action is to repay: by weights fitted on other games, and then by what its like have done."""

from collections.abc import Hashable

import numpy as np

from arcprio import Array, Segments, count_equals, sigmoid
from solvers.scout.bits import SIDE
from solvers.scout.prior_weights import CLICK_PRIOR_WEIGHTS

# Summed over a segment's cells, these hash its shape. Small enough to add exactly as floats.
CELL_CODES = np.random.default_rng(0).integers(1, 2**36, SIDE * SIDE)
CARRIED_WEIGHT = 2.0  # what a whole earlier level's evidence counts for on the next
RECENT_WEIGHT = 12.0
CURIOSITY = 5.0
# How much each guess counts against the evidence one level finer: colour, class, single object.
BACK_OFF = (1.5, 0.5, 0.5)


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


class ClassMemory:
    """Running means of reward at three grains, each backing off to the coarser one."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self.slots: dict[Hashable, int] = {}
        self.sums, self.counts = np.zeros(1024), np.zeros(1024)

    def slots_for(self, names: list[Hashable]) -> list[int]:
        slots = [self.slots.setdefault(name, len(self.slots)) for name in names]
        while len(self.slots) > len(self.sums):
            self.sums, self.counts = (np.append(a, np.zeros(len(a))) for a in (self.sums, self.counts))
        return slots

    def begin_level(self) -> None:
        """Single objects are forgotten; colours and classes fade."""
        kept = {key: slot for key, slot in self.slots.items() if isinstance(key, int) and self.counts[slot]}
        old = list(kept.values())
        counts = np.minimum(self.counts[old], CARRIED_WEIGHT)
        sums = self.sums[old] / self.counts[old] * counts
        self.slots = {name: slot for slot, name in enumerate(kept)}
        self.sums, self.counts = np.append(sums, np.zeros(1024)), np.append(counts, np.zeros(1024))

    def learn(self, slots: Array, reward: float) -> None:
        if self.enabled:
            for slot in slots.tolist():
                # Successes fade, so that a control that has stopped paying loses its lead.
                self.sums[slot] = self.sums[slot] * (1 - 1 / RECENT_WEIGHT) + reward
                self.counts[slot] = self.counts[slot] * (1 - (self.sums[slot] > 0) / RECENT_WEIGHT) + 1

    def expected(self, slots: Array, prior: Array) -> Array:
        """`slots` has a row for each grain and a column for each action."""
        estimate = prior
        for weight, sums, counts in zip(BACK_OFF, self.sums[slots], self.counts[slots]):
            estimate = (sums + weight * estimate) / (counts + weight)
        # A control of a kind that works is worth a first press just to see what it does.
        return np.asarray(estimate + CURIOSITY * estimate**2 * (sums == 0))
