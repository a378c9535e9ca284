"""How far, and which way, each direction key moves the body."""

import numpy as np

from solvers.scout.scene import Vector

OPPOSITE_KEYS = {1: 2, 2: 1, 3: 4, 4: 3}
STILL = (0, 0)


class Steering:
    def __init__(self) -> None:
        self.vectors: dict[int, Vector] = {}

    def begin_level(self) -> None:
        """The vectors carry over as guesses: the scale, or the way up, may have changed."""
        self.confirmed: set[int] = set()
        self.odd_shifts: dict[int, Vector] = {}

    def learn(self, key: int, shift: Vector) -> None:
        """A key's first step on a level sets its vector; later it takes the same surprise twice."""
        if self.vectors.get(key) == shift:
            self.odd_shifts.pop(key, None)
        elif key in self.confirmed and self.odd_shifts.get(key) != shift:
            self.odd_shifts[key] = shift
        else:
            length = max(map(abs, shift))
            for other, (dy, dx) in self.vectors.items():
                if other not in self.confirmed:
                    self.vectors[other] = int(np.sign(dy)) * length, int(np.sign(dx)) * length
            self.vectors[key] = shift
            if OPPOSITE_KEYS[key] not in self.confirmed:
                self.vectors[OPPOSITE_KEYS[key]] = -shift[0], -shift[1]
        self.confirmed.add(key)
