"""All that stands between a frame and a board: the counter's mask, the pointer's mark and the grid."""

import zlib
from typing import NamedTuple

import numpy as np

from arcprio import Action, Array
from solvers.counter import CounterMask
from solvers.scout.bits import SIDE
from solvers.scout.board import HIDDEN, Planes, planes_of
from solvers.scout.lens import Board, Lens, fit_lens, hide_pointer, near
from solvers.scout.settings import Settings

MAX_SAMPLES = 8


class View(NamedTuple):
    frame: Array
    for_tiles: Array  # without the pointer's mark


class Perception:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.counter, self.lens = settings, CounterMask(), Lens()
        self.is_marked = False  # did the last frame have marks on its tiles?
        self.click: Action | None = None  # the last
        self.captions = np.zeros((SIDE, SIDE), bool)  # pixels that have been drawn off the grid

    def begin_level(self, frame: Array) -> None:
        self.counter.begin_level(frame)
        self.samples = [self.view(frame)]  # the first frame, and each that called for a finer grid

    def view(self, frame: Array) -> View:
        frame = np.asarray(frame, np.uint8)
        return View(frame, hide_pointer(frame, self.click))

    def finds_counter(self, before: Array, action: Action, after: Array) -> bool:
        ignored = near(self.click) & self.lens.tiled
        return self.settings.counter and self.counter.observe(before, action, after, ignored)

    def focus(self) -> Board:
        """Fits the grid anew, and returns the level's first board."""
        is_lenient = self.lens.tiled and (len(self.samples) > 1 or bool(self.click) or self.is_marked)
        self.lens = Lens()
        if self.settings.tiles and len(self.samples) <= MAX_SAMPLES:
            frames, for_tiles = ([self.counter.apply(frame) for frame in each] for each in zip(*self.samples))
            self.lens = fit_lens(for_tiles, self.captions, is_lenient)
            self.lens = self.lens if self.lens.tiled else fit_lens(frames, self.captions, False)
        self.captions |= self.lens.split(self.samples[0].frame)[1]
        board = self.read(self.samples[0])
        assert board, "a grid loses nothing of the frames that it was fitted to"
        return board

    def masked(self, view: View) -> Array:
        return self.counter.apply(view.for_tiles if self.lens.tiled else view.frame)

    def read(self, view: View) -> Board | None:
        """None if the grid is too coarse for it."""
        frame, lens = self.masked(view), self.lens
        cells, strays = lens.split(frame)
        if lens.loses(strays, is_lenient=True):
            return None
        if self.click and lens.tiled and (cells == HIDDEN).any():
            cells = np.where(cells == HIDDEN, lens.split(self.counter.apply(view.frame))[0], cells)
        self.is_marked = lens.loses(strays, is_lenient=False)
        caption = (frame + 1) * (strays & ~near(self.click))
        return Board(cells, planes_of(cells), zlib.crc32(caption.tobytes()))

    def planes(self, frame: Array) -> Planes:
        """Whatever the grid may lose."""
        return planes_of(self.lens.split(self.masked(self.view(frame)))[0])
