"""Memory by object class: how often acting on each kind of thing has been worth an action."""

from collections.abc import Hashable

import numpy as np

from arcprio import Array

CARRIED_WEIGHT = 2.0  # what a whole earlier level's evidence counts for on the next
RECENT_WEIGHT = 12.0
CURIOSITY = 5.0
IDLE_CLICKS = 10  # in a row, which halve the gain of the next where there is a thing to steer
# What a guess counts against the evidence at each grain: colour, class, object.
BACK_OFF = (1.5, 0.5, 0.5)


class ClassMemory:
    """Running means of reward at three grains, each backing off to the coarser one."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self.slots: dict[Hashable, int] = {}
        self.sums, self.counts = np.zeros(1024), np.zeros(1024)
        self.idle_clicks = 0  # since one last changed the board

    def slots_for(self, names: list[Hashable]) -> list[int]:
        slots = [self.slots.setdefault(name, len(self.slots)) for name in names]
        while len(self.slots) > len(self.sums):
            self.sums, self.counts = (np.append(a, np.zeros(len(a))) for a in (self.sums, self.counts))
        return slots

    def begin_level(self) -> None:
        """Single objects are forgotten; colours and classes fade."""
        kept = {key: slot for key, slot in self.slots.items() if isinstance(key, int) and self.counts[slot]}
        old, self.idle_clicks = list(kept.values()), min(self.idle_clicks, IDLE_CLICKS)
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
