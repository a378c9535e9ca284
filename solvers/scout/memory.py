"""Estimates what an untried click or key is worth, from the rewards that similar ones have earned.

Each action is counted at three grains: its colour, its class (colour and shape), and the object itself.
The estimate at each grain is the prior for the next, so evidence about one object outweighs the rest.
"""

from collections.abc import Hashable

import numpy as np

from arcprio import Array

# For each grain, how many observations the coarser estimate counts for. More generalises further.
PRIOR_WEIGHTS = (1.5, 0.5, 0.5)
CARRIED_WEIGHT = 2.0  # observations that a whole earlier level counts for; more is slower to relearn
WINDOW = 12.0  # rewards fade over about this many tries, so a control that stops paying loses its lead
OPTIMISM = 5.0  # the bonus for an object that has not paid yet, where its like have; more tries each once
IDLE_CLICKS = 10  # clicks in a row that change nothing, which halve the next one's gain if keys steer
SPARE_SLOTS = 1024  # allocated ahead


class ClassMemory:
    """Sums and counts of rewards. A colour or a class is named by an integer, and an object by a tuple."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self.slots: dict[Hashable, int] = {}  # each name's index in the arrays
        self.sums = np.zeros(SPARE_SLOTS)
        self.counts = np.zeros(SPARE_SLOTS)
        self.idle_clicks = 0  # since one last changed the board

    def slots_for(self, names: list[Hashable]) -> list[int]:
        slots = [self.slots.setdefault(name, len(self.slots)) for name in names]
        while len(self.slots) > len(self.sums):
            self.sums = np.append(self.sums, np.zeros_like(self.sums))
            self.counts = np.append(self.counts, np.zeros_like(self.counts))
        return slots

    def begin_level(self) -> None:
        """Single objects are forgotten. Colours and classes keep their means, with less weight."""
        kept = {key: slot for key, slot in self.slots.items() if isinstance(key, int) and self.counts[slot]}
        old_slots = list(kept.values())
        counts = np.minimum(self.counts[old_slots], CARRIED_WEIGHT)
        sums = self.sums[old_slots] / self.counts[old_slots] * counts
        self.slots = {name: slot for slot, name in enumerate(kept)}
        self.sums = np.append(sums, np.zeros(SPARE_SLOTS))
        self.counts = np.append(counts, np.zeros(SPARE_SLOTS))
        self.idle_clicks = min(self.idle_clicks, IDLE_CLICKS)

    def learn(self, slots: Array, reward: float) -> None:
        """The count of something that has never paid does not fade, so its estimate keeps falling."""
        if not self.enabled:
            return
        decay = 1 - 1 / WINDOW
        for slot in slots.tolist():
            self.sums[slot] = self.sums[slot] * decay + reward
            if self.sums[slot] > 0:
                self.counts[slot] *= decay
            self.counts[slot] += 1

    def expected(self, slots: Array, prior: Array) -> Array:
        """The gain of each action. `slots` has a row for each grain and a column for each action."""
        sums, counts = self.sums[slots], self.counts[slots]
        estimate = prior
        for grain, weight in enumerate(PRIOR_WEIGHTS):
            estimate = (sums[grain] + weight * estimate) / (counts[grain] + weight)
        has_not_paid = sums[-1] == 0
        return np.where(has_not_paid, estimate + OPTIMISM * estimate**2, estimate)
