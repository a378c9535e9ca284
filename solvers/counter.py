"""Decides which pixels are a bar that counts actions, from how they change, and how many actions are left.

Such a bar changes whatever the action, so it would make every frame look like a new state unless it is
masked. A *tick* is a small solid patch that turns from one colour to another. Ticks that advance along a
strip of the first colour show that strip to be a bar.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from arcprio import BAR_PAINT, Action, Array, GameState, Observation, segment

SIDE = 64

# What may be a bar. Looser limits find more bars, and mask more of the real board by mistake.
MAX_BAR_THICKNESS = 4
MAX_TICK_LENGTH = 8
MAX_BARS = 6
MAX_TICKS_PER_STEP = 12  # that are examined
EDGE_MARGIN = 3  # pixels; further in, a tick that looks like a moving object is taken for one
SEARCH_ACTIONS = 12  # after a bar is found and has drained, for which more bars are sought

# The evidence that is needed. Less masks a bar sooner, and may mask an object that moves in a line.
MIN_OBVIOUS_LENGTH = 16  # of a strip on the frame's edge, for which one tick is enough
MIN_CONTRAST_SHARE = 0.5  # of such a strip, that must differ from the line beside it
TICKS_AT_EDGE, TICKS_ELSEWHERE = 3, 4  # for any other strip
MIN_CARRIED_LENGTH = 4  # of a known bar that must be full on a new level, for it to stay masked

MIN_DRAINED = 3  # pixels, before the rate is trusted; less gives a rougher estimate, sooner
LAST_ACTION = 1.5  # with this few left, a lost life is put down to the counter; more excuses real deaths


@dataclass(frozen=True)
class Band:
    """Rows (or columns) `start` to `stop`, in which pixels of the colour `full` turn to `spent`."""

    vertical: bool
    start: int
    stop: int
    full: int
    spent: int

    def of(self, frame: Array) -> Array:
        """A view of the band's pixels, laid horizontally."""
        return (frame.T if self.vertical else frame)[self.start : self.stop]

    def strip(self, frame: Array) -> Array:
        """The places along the band at which it is full through its whole thickness."""
        return np.flatnonzero((self.of(frame) == self.full).all(axis=0))

    @property
    def is_at_edge(self) -> bool:
        return self.stop <= MAX_BAR_THICKNESS or self.start >= SIDE - MAX_BAR_THICKNESS

    @property
    def inner_neighbour(self) -> "Band":
        """The line beside it, towards the middle of the frame."""
        line = self.stop if self.start < SIDE / 2 else self.start - 1
        return replace(self, start=line, stop=line + 1)


class CounterMask:
    def __init__(self) -> None:
        self.bands: list[Band] = []  # those that are known to hold a bar
        self.mask = np.zeros((SIDE, SIDE), bool)

    def begin_level(self, frame: Array) -> None:
        self.first_frame = frame
        self.suspects: dict[Band, list[tuple[int, Action]]] = {}  # the place and action of each tick
        self.drained: Counter[Band] = Counter()  # pixels
        self.actions = 0  # since a bar was known
        self.mask = np.zeros((SIDE, SIDE), bool)
        self.bands = [band for band in self.bands if len(band.strip(frame)) >= MIN_CARRIED_LENGTH]
        for band in self.bands:
            self.cover(band)

    def cover(self, band: Band) -> None:
        """Masks the band from its first full pixel to its last."""
        strip = band.strip(self.first_frame)
        if len(strip):
            band.of(self.mask)[:, strip[0] : strip[-1] + 1] = True

    def apply(self, frame: Array) -> Array:
        return np.where(self.mask, np.uint8(BAR_PAINT), frame)

    def differ(self, a: Array, b: Array) -> bool:
        """Do two frames differ outside the mask?"""
        return bool(((a != b) & ~self.mask).any())

    # Finding bars

    def observe(self, before: Array, action: Action, after: Array, ignored: Array | int = 0) -> bool:
        """Learns from one step, apart from the `ignored` pixels. True if the mask has grown."""
        if self.bands:
            self.actions += 1
        for band in self.bands:
            self.drained[band] += max(0, self.fill(before, band) - self.fill(after, band))
        is_settled = self.drained.total() > 0 and self.actions >= SEARCH_ACTIONS
        if is_settled or len(self.bands) >= MAX_BARS:
            return False
        changed = (before != after) & ~self.mask & (ignored == 0)
        if not changed.any():
            return False
        ticks = ticks_in(before, after, changed)
        found = [band for band, place in ticks if self.proves_bar(band, place, action)]
        for band in found:
            self.bands.append(band)
            self.cover(band)
        return bool(found)

    def proves_bar(self, band: Band, place: int, action: Action) -> bool:
        """Notes a tick. True if the band is now shown to hold a bar."""
        strip = band.strip(self.first_frame)
        if band in self.bands or not len(strip):
            return False
        if self.is_obvious_bar(band, strip, place):
            return True
        ticks = self.suspects.setdefault(band, [])
        ticks.append((place, action))
        steps = np.diff([place for place, _ in ticks[-TICKS_ELSEWHERE:]])
        is_short = all(abs(steps) <= MAX_TICK_LENGTH)
        is_one_way = all(steps > 0) or all(steps < 0)
        if not (is_short and is_one_way):
            return False
        if band.is_at_edge:
            return len(ticks) >= TICKS_AT_EDGE
        actions = {action for _, action in ticks}  # one action alone may be pushing something along
        return len(ticks) >= TICKS_ELSEWHERE and len(actions) > 1

    def is_obvious_bar(self, band: Band, strip: Array, place: int) -> bool:
        """Is the tick at one end of a long strip that stands out along the frame's edge?"""
        is_at_end = min(place - strip[0], strip[-1] - place) < MAX_TICK_LENGTH
        beside = band.inner_neighbour.of(self.first_frame)[:, strip]
        stands_out = (beside != band.full).sum() > MIN_CONTRAST_SHARE * len(strip)
        return bool(is_at_end and len(strip) >= MIN_OBVIOUS_LENGTH and band.is_at_edge and stands_out)

    # Reading the budget

    def fill(self, frame: Array, band: Band | None = None) -> int:
        """The unspent length of a bar; by default, of the one that has drained most."""
        if band is None:
            band = max(self.drained, key=self.drained.__getitem__)
        return int(np.count_nonzero((band.of(frame)[0] != band.spent) & band.of(self.mask)[0]))

    def actions_left(self, frame: Array) -> float:
        """At the rate seen so far; infinite until a bar has been seen to drain."""
        drained = max(self.drained.values(), default=0)
        if drained < MIN_DRAINED:
            return math.inf
        return self.fill(frame) * self.actions / drained

    def ran_out(self, before: Array, observation: Observation) -> bool:
        """Did the last action end the game, or cost a life, only because the budget was spent?"""
        if self.actions_left(before) > LAST_ACTION:
            return False
        return observation.state == GameState.GAME_OVER or self.fill(observation.frame) > self.fill(before)


def ticks_in(before: Array, after: Array, changed: Array) -> list[tuple[Band, int]]:
    """Each tick that is apart from any other change, as a band that it may lie in and its place along it."""
    patches = segment(changed.view(np.uint8))
    is_solid_change = (patches.colour == 1) & (patches.area == patches.height * patches.width)
    is_small = patches.area <= MAX_BAR_THICKNESS * MAX_TICK_LENGTH
    ticks = []
    for index in np.flatnonzero(is_solid_change & is_small)[:MAX_TICKS_PER_STEP]:
        y, x = int(patches.top[index]), int(patches.left[index])
        height, width = int(patches.height[index]), int(patches.width[index])
        was, now = before[y : y + height, x : x + width], after[y : y + height, x : x + width]
        full, spent = int(was[0, 0]), int(now[0, 0])
        if (was != full).any() or (now != spent).any():
            continue
        may_be_a_move = (before[changed] == spent).any() and (after[changed] == full).any()
        is_inside = min(y, x) >= EDGE_MARGIN and max(y, x) < SIDE - EDGE_MARGIN
        if may_be_a_move and is_inside:
            continue
        if height <= MAX_BAR_THICKNESS and width <= MAX_TICK_LENGTH:
            ticks.append((Band(False, y, y + height, full, spent), x))
        if width <= MAX_BAR_THICKNESS and height <= MAX_TICK_LENGTH:
            ticks.append((Band(True, x, x + width, full, spent), y))
    return ticks
