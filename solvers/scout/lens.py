"""From frames to boards. A frame that was drawn small and enlarged is read cell by cell."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arcprio import CLICK, Action, Array
from solvers.scout.bits import SIDE
from solvers.scout.board import COLOURS, HIDDEN, Planes, array_of

CELL_SIZES = range(32, 1, -1)
RIM = 10  # pixels from the frame's edge, within which a caption may ignore the grid
MAX_DETAIL = 60  # pixels of marks that may come and go over the tiles
REACH = 7  # pixels from a click, of the mark that a game may draw there
MIN_TILE = 3  # pixels across a cell that is a thing in itself, and not a dot in a drawing


class Board(NamedTuple):
    cells: Array
    planes: Planes
    caption: int  # a hash of all that is drawn off the grid


@dataclass(frozen=True)
class Lens:
    size: int = 1
    top: int = 0
    left: int = 0

    @cached_property
    def shape(self) -> tuple[int, int]:
        return (SIDE - self.top) // self.size, (SIDE - self.left) // self.size

    @property
    def tiled(self) -> bool:
        return self.size >= MIN_TILE

    @cached_property
    def cell_of(self) -> Array:
        """Each pixel's cell. Pixels outside the grid share one more."""
        height, width = self.shape
        ys, xs = (np.indices((SIDE, SIDE)) - np.reshape([self.top, self.left], (2, 1, 1))) // self.size
        is_inside = (ys >= 0) & (ys < height) & (xs >= 0) & (xs < width)
        return np.asarray(np.where(is_inside, ys * width + xs, height * width))

    def split(self, frame: Array) -> tuple[Array, Array]:
        """Each cell's commonest colour, and the pixels that differ from their cell's."""
        if self.size == 1:
            return frame, np.zeros(frame.shape, bool)
        count, ballots = self.shape[0] * self.shape[1], self.cell_of * len(COLOURS) + frame
        votes = np.bincount(ballots.ravel(), minlength=(count + 1) * len(COLOURS))
        shown = votes.reshape(count + 1, -1)[:, :HIDDEN]
        colours = np.where(shown.any(1), shown.argmax(1), HIDDEN).astype(np.uint8)
        return colours[:-1].reshape(self.shape), (colours[self.cell_of] != frame) & (frame != HIDDEN)

    def loses(self, strays: Array, is_lenient: bool) -> bool:
        """Away from the rim nothing may be off the grid or, leniently, only small marks."""
        inner = strays[RIM:-RIM, RIM:-RIM]
        if not inner.any() or not is_lenient or self.size <= MIN_TILE:
            return bool(inner.any())
        return inner.sum() > MAX_DETAIL or blocks(inner, min(4, (self.size + 1) // 2)) > 0

    def draw(self, frame: Array, before: Planes, after: Planes) -> Array:
        """`frame`, with the cells that differ between two boards repainted."""
        frame = frame.copy()
        for colour in range(HIDDEN):
            if gained := after[colour] & ~before[colour]:
                frame[np.append(array_of(gained, *self.shape), False)[self.cell_of]] = colour
        return frame

    def to_cells(self, action: Action) -> Action:
        if action.id != CLICK:
            return Action(action.id)
        y, x = (action.y - self.top) // self.size, (action.x - self.left) // self.size
        return Action(CLICK, min(max(x, 0), self.shape[1] - 1), min(max(y, 0), self.shape[0] - 1))

    def to_pixels(self, action: Action) -> Action:
        x, y = (cell * self.size + self.size // 2 for cell in (action.x, action.y))
        return Action(CLICK, self.left + x, self.top + y) if action.id == CLICK else action


def near(click: Action | None) -> Array:
    pixels = np.zeros((SIDE, SIDE), bool)
    if click:
        pixels[tuple(slice(max(0, at - REACH), at + REACH + 1) for at in (click.y, click.x))] = True
    return pixels


def hide_pointer(frame: Array, click: Action | None) -> Array:
    """Many games mark where a click fell. On a board of tiles, thin lines near one can be nothing else."""
    corner = frame[1:, 1:]
    is_square = (corner == frame[:-1, :-1]) & (corner == frame[:-1, 1:]) & (corner == frame[1:, :-1])
    thin = near(click)
    for rows, columns in product((slice(1, None), slice(-1)), repeat=2):
        thin[rows, columns] &= ~is_square
    return np.where(thin, np.uint8(HIDDEN), frame)


def blocks(pixels: Array, side: int) -> int:
    """How many solid squares of that side there are."""
    return int(sliding_window_view(pixels, (side, side)).all((2, 3)).sum())


def fit_lens(frames: list[Array], captions: Array, is_lenient: bool) -> Lens:
    """The coarsest grid that loses nothing away from the rim, and the fewest solid blocks on it.

    `captions` is where earlier levels drew off the grid.
    """
    stack, lines = np.array(frames), np.arange(1, SIDE)
    pairs = [(view[:, 1:], view[:, :-1]) for view in (stack, stack.transpose(0, 2, 1))]
    edges = [(a != b) & (a != HIDDEN) & (b != HIDDEN) for a, b in pairs]
    inner = [np.pad(edge[:, RIM:-RIM, RIM:-RIM].sum((0, 2)), RIM) for edge in edges]
    best, least = Lens(), np.inf
    for size in CELL_SIZES:
        votes = [np.bincount(lines % size, 4 * mid + edge.sum((0, 2))) for mid, edge in zip(inner, edges)]
        lens = Lens(size, *(int(vote.argmax()) for vote in votes))
        on_grid = [within[lines % size == vote.argmax()] for within, vote in zip(inner, votes)]
        if sum(map(np.sum, on_grid)) < (0.6 if is_lenient else 1) * sum(map(np.sum, inner)):
            continue
        strays = [lens.split(frame)[1] for frame in frames]
        if not any(lens.loses(each, is_lenient) for each in strays):
            off_grid = np.any(strays, axis=0) & ~captions
            lost = blocks(off_grid, 3) + int(off_grid.sum()) / 8 * bool(captions.any())
            if lost < 50 and min(map(np.count_nonzero, on_grid)) > 1:
                lost = 0  # the middle of the frame is evidence enough
            if lost < 0.8 * least and (lens.tiled or least == np.inf):
                best, least = lens, lost
    return best
