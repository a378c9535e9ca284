"""Which colours let the body pass, which stop it and which kill it."""

from collections import Counter
from enum import IntEnum

import numpy as np

from arcprio import Array
from solvers.scout.motion import Sprite
from solvers.scout.scene import HIDDEN, SIDE, Vector

OUTSIDE = HIDDEN + 1


class Passage(IntEnum):
    FREE = 0
    UNTESTED = 1
    BLOCKED = 2
    LETHAL = 3


def colour_bits(ground: Array) -> Array:
    """One bit per colour, with a frame's width of margin all round."""
    bits = np.full((3 * SIDE, 3 * SIDE), 1 << OUTSIDE, np.int32)
    bits[SIDE:-SIDE, SIDE:-SIDE] = np.int32(1) << ground.astype(np.int32)
    return bits


def swept_colours(bits: Array, sprite: Sprite, step: Vector, offsets: Array) -> Array:
    """For each offset of the sprite, the set of colours that one more step would run into."""
    width, length = len(bits), max(map(abs, step))
    own = (sprite.ys + SIDE) * width + sprite.xs + SIDE
    along = np.arange(1, length + 1)
    track = along * step[0] // length * width + along * step[1] // length
    swept = np.zeros(bits.size, bool)
    swept[(own[:, None] + track).clip(0, bits.size - 1)] = True
    swept[own.clip(0, bits.size - 1)] = False
    places = (offsets[:, 0] * width + offsets[:, 1])[:, None] + swept.nonzero()[0]
    return np.asarray(np.bitwise_or.reduce(bits.take(places, mode="clip"), axis=1))


def colours_ahead(ground: Array, sprite: Sprite, step: Vector) -> int:
    return int(swept_colours(colour_bits(ground), sprite, step, np.zeros((1, 2), int))[0])


class Terrain:
    """A step is described by the set of colours it runs into. A failure blames those never passed."""

    def __init__(self) -> None:
        self.passable = 0
        self.solid = 0  # the colours of boxes: never walked through by accident
        self.failures: dict[int, Passage] = {1 << OUTSIDE: Passage.BLOCKED}
        self.balance: Counter[int] = Counter()  # failures less successes, for each exact set

    def learn(self, colours: int, outcome: Passage) -> None:
        if outcome == Passage.FREE:
            self.solid &= ~colours
            self.passable |= colours
            self.balance[colours] = max(min(self.balance[colours], 0) - 1, -8)
            self.failures.pop(colours, None)
        elif not colours & self.solid:
            self.balance[colours] += 1
            self.failures[colours] = outcome

    def mark_solid(self, colours: int) -> None:
        self.solid |= colours & ~self.passable

    def predict(self, colours: int) -> Passage:
        if colours & self.solid:
            return Passage.BLOCKED
        if self.balance[colours] >= 2:
            return self.failures[colours]
        untested = colours & ~self.passable
        verdict = Passage.UNTESTED if untested else Passage.FREE
        for failed, outcome in self.failures.items() if untested else ():
            blamed = failed & ~self.passable
            if blamed and not blamed & ~untested:
                verdict = outcome if verdict == Passage.UNTESTED else min(verdict, outcome)
        return verdict

    def predict_all(self, colours: Array) -> Array:
        distinct, index = np.unique(colours, return_inverse=True)
        return np.array([self.predict(each) for each in distinct.tolist()], np.int8)[index]
