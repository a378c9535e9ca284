"""Decides what board a frame shows: masks the action counter, hides a click's mark, and applies the grid."""

import zlib
from typing import NamedTuple

import numpy as np

from arcprio import Action, Array
from solvers.counter import CounterMask
from solvers.scout.bits import SIDE
from solvers.scout.board import HIDDEN, Planes, planes_of
from solvers.scout.grid import Board, Grid, fit_grid, hide_pointer, pixels_near
from solvers.scout.settings import Settings

MAX_SAMPLES = 8  # a level whose grid needs more refits is read pixel by pixel; each refit costs a replay


class View(NamedTuple):
    frame: Array
    without_pointer: Array  # used only on a board of tiles, where thin lines can be nothing else


class Perception:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.counter = CounterMask()
        self.grid = Grid()
        self.has_marked_tiles = False  # in the last frame that was read
        self.last_click: Action | None = None
        self.hud_pixels = np.zeros((SIDE, SIDE), bool)  # where levels have drawn off their grids

    def begin_level(self, frame: Array) -> None:
        self.counter.begin_level(frame)
        self.samples = [self.view(frame)]  # the first frame, and each that called for a finer grid

    def view(self, frame: Array) -> View:
        frame = np.asarray(frame, np.uint8)
        return View(frame, hide_pointer(frame, self.last_click))

    def finds_counter(self, before: Array, action: Action, after: Array) -> bool:
        """True if this step has shown a new bar to mask."""
        if not self.settings.counter:
            return False
        pointer = pixels_near(self.last_click if self.grid.tiled else None)
        return self.counter.observe(before, action, after, ignored=pointer)

    def refit_grid(self) -> Board:
        """Fits the grid to the samples, and returns the level's first board."""
        may_have_marks = len(self.samples) > 1 or self.last_click is not None or self.has_marked_tiles
        is_lenient = self.grid.tiled and may_have_marks
        self.grid = Grid()
        if self.settings.tiles and len(self.samples) <= MAX_SAMPLES:
            frames = [self.counter.apply(view.without_pointer) for view in self.samples]
            self.grid = fit_grid(frames, self.hud_pixels, is_lenient)
            if not self.grid.tiled:
                frames = [self.counter.apply(view.frame) for view in self.samples]
                self.grid = fit_grid(frames, self.hud_pixels, is_lenient=False)
        _, strays = self.grid.split(self.samples[0].frame)
        self.hud_pixels |= strays
        board = self.read(self.samples[0])
        assert board, "a grid loses nothing of the frames that it was fitted to"
        return board

    def masked(self, view: View) -> Array:
        return self.counter.apply(view.without_pointer if self.grid.tiled else view.frame)

    def read(self, view: View) -> Board | None:
        """None if the grid is too coarse for this frame."""
        frame, grid = self.masked(view), self.grid
        cells, strays = grid.split(frame)
        if grid.loses_detail(strays, is_lenient=True):
            return None
        if self.last_click and grid.tiled and (cells == HIDDEN).any():
            # A finely drawn tile may have been hidden whole, along with the pointer.
            with_pointer, _ = grid.split(self.counter.apply(view.frame))
            cells = np.where(cells == HIDDEN, with_pointer, cells)
        self.has_marked_tiles = grid.loses_detail(strays, is_lenient=False)
        is_hud = strays & ~pixels_near(self.last_click)
        hud = np.where(is_hud, frame + 1, np.uint8(0))
        return Board(cells, planes_of(cells), zlib.crc32(hud.tobytes()))

    def planes(self, frame: Array) -> Planes:
        """The frame's board, even if the grid is too coarse for it."""
        cells, _ = self.grid.split(self.masked(self.view(frame)))
        return planes_of(cells)
