"""Finds the budget: one thin bar near the frame's edge that has shrunk steadily since it was full."""

from dataclasses import dataclass, field

import numpy as np

from arcprio import Array
from solvers.base.colours import COLOUR_NAMES
from solvers.players.things import Thing, things_in

MAX_THICKNESS, LEAST_LENGTH = 4, 8
RIM = 8  # pixels, within which a bar lies
LEAST_DROPS = 3  # before a bar counts as shrinking
ROUNDING_PIXELS = 1.0  # a steady bar strays from a straight line by less


def may_be_bar(thing: Thing) -> bool:
    thickness, length = sorted((thing.width, thing.height))
    start = thing.y if thing.width > thing.height else thing.x
    is_at_rim = start + thickness <= RIM or start >= 64 - RIM
    return thickness <= MAX_THICKNESS and length >= LEAST_LENGTH and is_at_rim and bool(thing.shape.all())


@dataclass
class Bar:
    full: Thing
    lengths: list[int] = field(default_factory=list)  # after each action since it last grew

    def length_in(self, frame: Array) -> int:
        """-1 if what is left of it is not one piece at one end, as where something walks over it."""
        is_left = (self.full.within(frame) == self.full.colour).all(
            0 if self.full.width > self.full.height else 1
        )
        length = int(is_left.sum())
        return length if is_left[:length].all() or is_left[len(is_left) - length :].all() else -1

    @property
    def rate(self) -> float:
        """Pixels lost for each action, or 0 unless it has lost them steadily."""
        lengths = np.array(self.lengths)
        drops = np.flatnonzero(np.diff(lengths))
        if lengths.min() < 0 or len(drops) < LEAST_DROPS or np.ptp(np.diff(drops)) > 1:
            return 0.0
        straight = np.linspace(lengths[0], lengths[-1], len(lengths))
        is_steady = np.abs(lengths - straight).max() < ROUNDING_PIXELS
        return float(lengths[0] - lengths[-1]) / (len(lengths) - 1) if is_steady else 0.0


class Budget:
    def begin_level(self, frame: Array) -> None:
        self.bars = [
            Bar(thing, [max(thing.width, thing.height)]) for thing in things_in(frame) if may_be_bar(thing)
        ]

    @property
    def bar(self) -> Bar | None:
        """If two bars drain, either might be the budget, so neither is."""
        draining = [bar for bar in self.bars if bar.rate]
        return draining[0] if len(draining) == 1 else None

    def observe(self, frame: Array, is_restart: bool = False) -> bool:
        """Takes in an action's outcome. True if the budget was all but spent, and has been refilled."""
        budget, has_run_out = self.bar, False
        for bar in self.bars:
            length = bar.length_in(frame)
            if is_restart or length > bar.lengths[-1] >= 0:
                has_run_out |= bar is budget and not is_restart and bar.lengths[-1] <= bar.rate
                bar.lengths = []
            bar.lengths.append(length)
        return has_run_out

    def spent_pixels(self, before: Array, after: Array) -> Array:
        """Those that the budget has just lost."""
        spent = np.zeros(before.shape, bool)
        if bar := self.bar:
            full = bar.full
            full.within(spent)[:] = (full.within(before) == full.colour) & (full.within(after) != full.colour)
        return spent

    def describe(self) -> str:
        if not (bar := self.bar):
            return ""
        full, length = bar.full, bar.lengths[-1]
        return (
            f"The {COLOUR_NAMES[full.colour]} bar within {full.width}x{full.height} at {full.x},{full.y} "
            f"shrinks with your actions, and is {length} px long: "
            f"enough for about {round(length / bar.rate)} more at that rate."
        )
