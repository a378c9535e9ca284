"""Reinforcement learning at test time: the search learns which kinds of step pay on this puzzle."""

from collections.abc import Hashable, Sequence

import numpy as np

LEARNING_RATE = 0.3
DISCOUNT = 0.7  # of a reward, for each step back along the program that earned it
BITS_PER_REWARD = 16.0
FIRST_WEIGHT = 0.05  # optimism: what has not been tried is expected to pay a little

Choice = tuple[Hashable, ...]  # the features of one choice that the search can make


class Guide:
    """A linear estimate of the reward that a choice leads to, fitted to Monte Carlo returns."""

    def __init__(self) -> None:
        self.columns: dict[Hashable, int] = {}
        self.rows: dict[Choice, list[int]] = {}
        self.weights = np.zeros(0)

    def features(self, choice: Choice) -> list[int]:
        if choice not in self.rows:
            self.rows[choice] = [
                self.columns.setdefault(each, len(self.columns)) for each in enumerate(choice)
            ]
            self.weights = np.append(self.weights, [FIRST_WEIGHT] * (len(self.columns) - len(self.weights)))
        return self.rows[choice]

    def bits_ahead(self, choices: Sequence[Choice]) -> list[float]:
        """How far each choice moves up the queue."""
        rows = [self.features(choice) for choice in choices]
        ahead: list[float] = (BITS_PER_REWARD * self.weights[rows].sum(1)).tolist()
        return ahead

    def learn(self, path: Sequence[Choice], reward: float) -> None:
        """The last choice has earned `reward`. Earlier ones had their own, so they can only gain from it."""
        for back, choice in enumerate(reversed(path)):
            row = self.features(choice)
            surprise = reward * DISCOUNT**back - self.weights[row].sum()
            if surprise > 0 or not back:
                self.weights[row] += LEARNING_RATE * surprise / len(row)
