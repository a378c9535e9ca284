"""The learned counter mask: finds the bar that drains whatever the action, and reads the budget from it."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from arcprio import BAR_PAINT, Action, Array, GameState, Observation, segment

SIDE = 64
MAX_BAR_THICKNESS = 4
MAX_TICK_LENGTH = 8
MAX_BARS = 6


@dataclass(frozen=True)
class Band:
    """Rows (or columns) `start` to `stop`, in which `full` pixels turn `spent`."""

    vertical: bool
    start: int
    stop: int
    full: int
    spent: int

    def of(self, frame: Array) -> Array:
        return (frame.T if self.vertical else frame)[self.start : self.stop]


class CounterMask:
    def __init__(self) -> None:
        self.bands: list[Band] = []
        self.mask = np.zeros((SIDE, SIDE), bool)

    def begin_level(self, frame: Array) -> None:
        self.first_frame = frame
        self.suspects: dict[Band, list[tuple[int, Action]]] = {}
        self.drains, self.actions = Counter[Band](), 0
        self.mask = np.zeros((SIDE, SIDE), bool)
        self.bands = [band for band in self.bands if (band.of(frame) == band.full).all(0).sum() >= 4]
        for band in self.bands:
            self.cover(band)

    def cover(self, band: Band) -> None:
        """Masks the band from the first full pixel to the last."""
        along = (band.of(self.first_frame) == band.full).all(0).nonzero()[0]
        if len(along):
            band.of(self.mask)[:, along[0] : along[-1] + 1] = True

    def apply(self, frame: Array) -> Array:
        return np.where(self.mask, np.uint8(BAR_PAINT), frame)

    def differ(self, a: Array, b: Array) -> bool:
        return bool(((a != b) & ~self.mask).any())

    def observe(self, before: Array, action: Action, after: Array, ignored: Array | int = 0) -> bool:
        """True if the mask has grown."""
        self.actions += bool(self.bands)
        self.drains.update({it: max(0, self.fill(before, it) - self.fill(after, it)) for it in self.bands})
        changed = (before != after) & ~self.mask & (ignored == 0)
        if not changed.any() or len(self.bands) >= MAX_BARS or (self.drains.total() and self.actions >= 12):
            return False
        found = [band for band, place in ticks_in(before, after, changed) if self.is_bar(band, place, action)]
        for band in found:
            self.bands.append(band)
            self.cover(band)
        return bool(found)

    def is_bar(self, band: Band, place: int, action: Action) -> bool:
        """One tick at the end of a long strip on the frame's edge is proof; elsewhere it takes four."""
        strip = (band.of(self.first_frame) == band.full).all(0).nonzero()[0]
        if band in self.bands or not len(strip):
            return False
        at_end = min(place - strip[0], strip[-1] - place) < MAX_TICK_LENGTH
        near_edge = band.stop <= MAX_BAR_THICKNESS or band.start >= SIDE - MAX_BAR_THICKNESS
        line = band.stop if band.start < SIDE / 2 else band.start - 1
        inner = replace(band, start=line, stop=line + 1)
        stands_out = (inner.of(self.first_frame)[:, strip] != band.full).sum() > len(strip) / 2
        if at_end and len(strip) >= 16 and near_edge and stands_out:
            return True
        ticks = self.suspects[band] = [*self.suspects.get(band, []), (place, action)]
        steps = np.diff([place for place, _ in ticks[-4:]])
        is_short = all(0 < abs(step) <= MAX_TICK_LENGTH for step in steps)
        is_steady = is_short and abs(steps.sum()) == abs(steps).sum()
        is_varied = len({action for _, action in ticks}) > 1
        return bool(is_steady) and (len(steps) >= 2 if near_edge else len(steps) >= 3 and is_varied)

    def fill(self, frame: Array, band: Band | None = None) -> int:
        """By default, of the bar that has drained most."""
        band = band or self.drains.most_common(1)[0][0]
        return int(np.count_nonzero((band.of(frame)[0] != band.spent) & band.of(self.mask)[0]))

    def ran_out(self, before: Array, observation: Observation) -> bool:
        """Did the last action end the game, or cost a life, only because the budget was spent?"""
        if self.actions_left(before) > 1.5:
            return False
        return observation.state == GameState.GAME_OVER or self.fill(observation.frame) > self.fill(before)

    def actions_left(self, frame: Array) -> float:
        drained = max(self.drains.values(), default=0)
        return self.fill(frame) * self.actions / drained if drained >= 3 else math.inf


def ticks_in(before: Array, after: Array, changed: Array) -> list[tuple[Band, int]]:
    """Small solid patches that changed from one colour to another, apart from any other change."""
    patches = segment(changed.view(np.uint8))
    solid = (patches.colour == 1) & (patches.area == patches.height * patches.width)
    ticks = []
    for index in (solid & (patches.area <= MAX_BAR_THICKNESS * MAX_TICK_LENGTH)).nonzero()[0][:12]:
        y, x = int(patches.top[index]), int(patches.left[index])
        height, width = int(patches.height[index]), int(patches.width[index])
        was, now = before[y : y + height, x : x + width], after[y : y + height, x : x + width]
        full, spent = int(was[0, 0]), int(now[0, 0])
        moved_here = (before[changed] == spent).any() and (after[changed] == full).any()
        is_inside = 2 < min(y, x) <= max(y, x) < SIDE - 3
        if (was != full).any() or (now != spent).any() or (moved_here and is_inside):
            continue
        if height <= MAX_BAR_THICKNESS and width <= MAX_TICK_LENGTH:
            ticks.append((Band(False, y, y + height, full, spent), x))
        if width <= MAX_BAR_THICKNESS and height <= MAX_TICK_LENGTH:
            ticks.append((Band(True, x, x + width, full, spent), y))
    return ticks
