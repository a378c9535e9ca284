"""The bar that drains as one acts, read as a budget."""

import numpy as np

from arcprio import Action, Array
from solvers.base.colours import COLOUR_NAMES
from solvers.counter import CounterMask


class BudgetBar:
    def __init__(self) -> None:
        self.counter = CounterMask()

    def begin_level(self, frame: Array) -> None:
        self.counter.begin_level(frame)
        self.first_frame, self.drained, self.actions = frame, 0, 0

    def read(self, before: Array, action: Action, after: Array) -> tuple[str, bool]:
        """In words, once the bar has been found; and whether it has just been refilled from empty."""
        self.counter.observe(before, action, after)
        mask = self.counter.mask
        if not mask.any():
            return "", False
        full = np.bincount(self.first_frame[mask]).argmax()
        was, now = (int((frame[mask] == full).sum()) for frame in (before, after))
        if now > was:
            return f" [{COLOUR_NAMES[full]} bar: refilled from {was} to {now} px]", was == 0
        self.drained, self.actions = self.drained + was - now, self.actions + 1
        left = f", about {now * self.actions // self.drained} actions" if self.drained else ""
        return f" [{COLOUR_NAMES[full]} bar: {now} px{left} left]", False
