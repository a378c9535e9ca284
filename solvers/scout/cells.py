"""The coarse grid of a frame that was drawn small and enlarged. Its cells stay apart where colours merge."""

from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.scout.scene import HIDDEN, SIDE, Piece

CELL_SIZES = range(21, 3, -1)
ON_GRID_SHARE = 0.93  # a counter or a caption may ignore the grid


class CellGrid(NamedTuple):
    size: int
    top: int
    left: int

    @property
    def centres(self) -> Array:
        """Each whole cell's middle pixel, as an index into the flat frame."""
        ys, xs = (np.arange(start, SIDE - self.size + 2, self.size) + self.size // 2 for start in self[1:])
        return np.asarray((ys[:, None] * SIDE + xs).ravel())

    def pieces(self, frame: Array) -> list[Piece]:
        centres, half = self.centres, self.size // 2
        return [
            Piece(colour, 1, pixel // SIDE - half, pixel % SIDE - half, self.size, self.size)
            for colour, pixel in zip(frame.ravel()[centres].tolist(), centres.tolist())
        ]


def find_cell_grid(frame: Array) -> CellGrid | None:
    """The coarsest grid whose lines carry nearly all of the edges, away from the frame's rim."""
    inner = frame[3:-3, 3:-3]
    edges = [((view[1:] != view[:-1]) & (view[1:] != HIDDEN)).sum(1) for view in (inner, inner.T)]
    lines = np.arange(4, SIDE - 3)
    for size in CELL_SIZES if all(count.any() for count in edges) else ():
        phases = [np.bincount(lines % size, count) for count in edges]
        if all(phase.max() >= ON_GRID_SHARE * phase.sum() for phase in phases):
            return CellGrid(size, int(phases[0].argmax()), int(phases[1].argmax()))
    return None
