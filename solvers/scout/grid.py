"""Decides on what grid a game is drawn, from its frames, and converts between pixels and cells.

Many games draw a small board and enlarge it to 64 by 64 pixels. Reading one colour for each cell makes such
a board quick to search, and lets what is learned carry over to a level drawn at another scale.
A *stray* pixel is one that differs from its cell's colour. Strays near the frame's edge are the HUD.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arcprio import CLICK, Action, Array
from solvers.scout.bits import SIDE
from solvers.scout.board import COLOURS, HIDDEN, Planes, array_of

CELL_SIZES = range(32, 1, -1)  # in pixels, coarsest first
MIN_TILE = 3  # pixels across a cell that is an object in itself, and not a dot in a drawing
RIM = 10  # pixels from the edge in which a HUD may ignore the grid; more leaves less evidence for the grid
POINTER_REACH = 7  # pixels from a click in which a game may mark it; more hides real detail

# A lenient fit allows small marks on tiles. Larger allowances keep a grid that hides more of the board.
MAX_MARK_PIXELS = 60
MAX_MARK_SIDE = 4  # a solid square of strays this wide, or half a cell wide, is no mere mark
MIN_LENIENT_ALIGNMENT = 0.6  # the share of colour edges that must lie on grid lines

# Choosing among grids. A grid's loss is the number of solid squares of strays that it leaves.
INNER_EDGE_WEIGHT = 4  # extra votes on the grid's offset for an edge away from the rim
LOSS_SQUARE_SIDE = 3
STRAYS_PER_LOSS = 8  # once the HUD's place is known, this many strays elsewhere count as one square
NEGLIGIBLE_LOSS = 50  # less is forgiven, if the middle of the frame shows several grid lines each way
FINER_GRID_FACTOR = 0.8  # a finer grid must cut the loss to this share; nearer 1 favours fine grids

LINES = np.arange(1, SIDE)  # between neighbouring rows, or columns


class Board(NamedTuple):
    cells: Array  # the colour of each
    planes: Planes  # the same, as bitboards
    hud: int  # a hash of all that is drawn off the grid


@dataclass(frozen=True)
class Grid:
    """Square cells of `size` pixels, beginning at `top` and `left`. By default each pixel is a cell."""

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
        """The number of each pixel's cell. Pixels outside the grid share one extra number."""
        height, width = self.shape
        rows, columns = np.indices((SIDE, SIDE))
        ys, xs = (rows - self.top) // self.size, (columns - self.left) // self.size
        is_inside = (ys >= 0) & (ys < height) & (xs >= 0) & (xs < width)
        return np.asarray(np.where(is_inside, ys * width + xs, height * width))

    def split(self, frame: Array) -> tuple[Array, Array]:
        """Each cell's commonest colour, and the stray pixels."""
        if self.size == 1:
            return frame, np.zeros(frame.shape, bool)
        height, width = self.shape
        cell_count = height * width + 1
        pairs = self.cell_of * len(COLOURS) + frame
        counts = np.bincount(pairs.ravel(), minlength=cell_count * len(COLOURS))
        shown = counts.reshape(cell_count, -1)[:, :HIDDEN]
        colours = np.where(shown.any(axis=1), shown.argmax(axis=1), HIDDEN).astype(np.uint8)
        strays = (colours[self.cell_of] != frame) & (frame != HIDDEN)
        return colours[:-1].reshape(self.shape), strays

    def loses_detail(self, strays: Array, is_lenient: bool) -> bool:
        """Are there strays away from the rim? A lenient test allows small marks on large tiles."""
        inner = strays[RIM:-RIM, RIM:-RIM]
        if not inner.any():
            return False
        if not is_lenient or self.size <= MIN_TILE:
            return True
        half_cell = (self.size + 1) // 2
        return inner.sum() > MAX_MARK_PIXELS or count_squares(inner, min(MAX_MARK_SIDE, half_cell)) > 0

    def draw(self, frame: Array, before: Planes, after: Planes) -> Array:
        """`frame`, with the cells that differ between two boards repainted."""
        frame = frame.copy()
        for colour in range(HIDDEN):
            if gained := after[colour] & ~before[colour]:
                is_gained = np.append(array_of(gained, *self.shape), False)  # the last is for the outside
                frame[is_gained[self.cell_of]] = colour
        return frame

    def to_cells(self, action: Action) -> Action:
        """A click outside the grid goes to the nearest cell."""
        if action.id != CLICK:
            return Action(action.id)
        height, width = self.shape
        y, x = (action.y - self.top) // self.size, (action.x - self.left) // self.size
        return Action(CLICK, min(max(x, 0), width - 1), min(max(y, 0), height - 1))

    def to_pixels(self, action: Action) -> Action:
        """A click goes to the middle of its cell."""
        if action.id != CLICK:
            return action
        half = self.size // 2
        return Action(CLICK, self.left + action.x * self.size + half, self.top + action.y * self.size + half)


def pixels_near(click: Action | None) -> Array:
    pixels = np.zeros((SIDE, SIDE), bool)
    if click:
        rows = slice(max(0, click.y - POINTER_REACH), click.y + POINTER_REACH + 1)
        columns = slice(max(0, click.x - POINTER_REACH), click.x + POINTER_REACH + 1)
        pixels[rows, columns] = True
    return pixels


def hide_pointer(frame: Array, click: Action | None) -> Array:
    """Hides the mark that many games draw at a click: nearby pixels that are in no plain 2 by 2 square."""
    corner = frame[1:, 1:]
    is_square = (corner == frame[:-1, :-1]) & (corner == frame[:-1, 1:]) & (corner == frame[1:, :-1])
    is_thin = pixels_near(click)
    all_but_first, all_but_last = slice(1, None), slice(-1)
    for rows, columns in product((all_but_first, all_but_last), repeat=2):
        is_thin[rows, columns] &= ~is_square
    return np.where(is_thin, np.uint8(HIDDEN), frame)


def count_squares(pixels: Array, side: int) -> int:
    """How many solid squares of that side there are, overlapping or not."""
    return int(sliding_window_view(pixels, (side, side)).all(axis=(-2, -1)).sum())


class Edges:
    """How many changes of colour lie on each line between two rows, over a stack of frames."""

    def __init__(self, frames: Array) -> None:
        below, above = frames[:, 1:], frames[:, :-1]
        is_edge = (below != above) & (below != HIDDEN) & (above != HIDDEN)
        self.inner = np.pad(is_edge[:, RIM:-RIM, RIM:-RIM].sum(axis=(0, -1)), RIM)
        self.votes = INNER_EDGE_WEIGHT * self.inner + is_edge.sum(axis=(0, -1))

    def align(self, size: int) -> tuple[int, Array]:
        """The best offset for cells of that size, and the count of inner edges on each of its lines."""
        offset = int(np.bincount(LINES % size, self.votes).argmax())
        return offset, self.inner[LINES % size == offset]


def fit_grid(frames: list[Array], known_hud: Array, is_lenient: bool) -> Grid:
    """The coarsest grid that loses no detail away from the rim, and little on it.

    `known_hud` is where earlier levels drew off their grids.
    """
    stack = np.array(frames)
    rows, columns = Edges(stack), Edges(stack.swapaxes(-2, -1))
    least_aligned = rows.inner.sum() + columns.inner.sum()
    if is_lenient:
        least_aligned = MIN_LENIENT_ALIGNMENT * least_aligned
    best, least_loss = Grid(), np.inf
    for size in CELL_SIZES:
        top, on_rows = rows.align(size)
        left, on_columns = columns.align(size)
        if on_rows.sum() + on_columns.sum() < least_aligned:
            continue
        grid = Grid(size, top, left)
        strays = [grid.split(frame)[1] for frame in frames]
        if any(grid.loses_detail(each, is_lenient) for each in strays):
            continue
        off_grid = np.any(strays, axis=0) & ~known_hud
        loss: float = count_squares(off_grid, LOSS_SQUARE_SIDE)
        if known_hud.any():
            loss += int(off_grid.sum()) / STRAYS_PER_LOSS
        shows_lines = np.count_nonzero(on_rows) > 1 and np.count_nonzero(on_columns) > 1
        if loss < NEGLIGIBLE_LOSS and shows_lines:
            loss = 0
        is_first_fit = least_loss == np.inf
        if loss < FINER_GRID_FACTOR * least_loss and (grid.tiled or is_first_fit):
            best, least_loss = grid, loss
    return best
