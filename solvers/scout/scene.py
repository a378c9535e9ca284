"""A frame as objects, and an action's outcome as a pair of such scenes."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arcprio import CLICK, Action, Array, Segments, connect, count_equals, segment

SIDE = 64
HIDDEN = 16  # the colour of masked pixels
MAX_OBJECT_AREA = 400
MAX_MARK_SIDE = 24
MAX_MARKS = 200
PIXEL_ROWS, PIXEL_COLUMNS = np.divmod(np.arange(SIDE * SIDE), SIDE)
# Summed over a segment's pixels, these hash its shape. Small enough to add exactly as floats.
PIXEL_CODES = np.random.default_rng(0).integers(1, 2**36, SIDE * SIDE)

Vector = tuple[int, int]  # rows, columns


class Piece(NamedTuple):
    """A patch of one colour."""

    colour: int
    shape: int
    top: int
    left: int
    height: int
    width: int

    @property
    def centre(self) -> tuple[float, float]:
        return self.top + (self.height - 1) / 2, self.left + (self.width - 1) / 2

    @property
    def box(self) -> list[int]:
        return [self.left, self.top, self.width, self.height]

    def moved(self, dy: int, dx: int) -> "Piece":
        return self._replace(top=self.top + dy, left=self.left + dx)


def piece_of(colour: int, ys: Array, xs: Array) -> Piece:
    top, left = int(ys.min()), int(xs.min())
    shape = int(PIXEL_CODES[(ys - top) % SIDE * SIDE + (xs - left) % SIDE].sum())
    return Piece(colour, shape, top, left, int(ys.max()) - top + 1, int(xs.max()) - left + 1)


def join_diagonals(s: Segments) -> Segments:
    """Slanted lines and chequers are drawn in specks that touch at their corners: each becomes one object."""
    is_speck = s.area <= 3
    if np.count_nonzero(is_speck) < 2:
        return s
    upper, lower = s.labels[:-1], s.labels[1:]
    ys, xs = is_speck[upper].nonzero()
    sides = np.concatenate([np.maximum(xs - 1, 0), np.minimum(xs + 1, upper.shape[1] - 1)])
    a, b = np.tile(upper[ys, xs], 2), lower[np.tile(ys, 2), sides]
    linked = (a != b) & (s.colour[a] == s.colour[b]) & is_speck[b]
    if not linked.any():
        return s
    root = connect(len(s), a[linked], b[linked])
    firsts = (root == np.arange(len(s))).nonzero()[0]
    label = firsts.searchsorted(root)
    top, left, bottom, right = s.top[firsts], s.left[firsts], s.top[firsts], s.left[firsts]
    np.minimum.at(left, label, s.left)
    np.maximum.at(bottom, label, s.top + s.height)
    np.maximum.at(right, label, s.left + s.width)
    area = np.bincount(label, s.area).astype(int)
    return Segments(
        label[s.labels], s.colour[firsts], area, top, left, bottom - top, right - left, s.kind[firsts]
    )


class Scene:
    """A masked frame and its objects."""

    def __init__(self, frame: Array) -> None:
        self.frame = frame
        self.segments = join_diagonals(segment(frame))

    @cached_property
    def key(self) -> bytes:
        return hashlib.blake2b(self.frame.tobytes(), digest_size=16).digest()

    @cached_property
    def shapes(self) -> Array:
        s, labels = self.segments, self.segments.labels.ravel()
        within = np.arange(SIDE * SIDE) - (s.top * SIDE + s.left)[labels]
        return np.bincount(labels, PIXEL_CODES[within]).astype(np.int64)

    @cached_property
    def looks(self) -> Array:
        """An object's class: its shape and colour."""
        return np.asarray(self.shapes * 32 + self.segments.colour)

    @cached_property
    def colour_areas(self) -> Array:
        return np.bincount(self.segments.colour, self.segments.area, HIDDEN + 1)

    @cached_property
    def is_object(self) -> Array:
        s = self.segments
        return np.asarray((s.area <= MAX_OBJECT_AREA) & (s.colour != HIDDEN))

    @cached_property
    def pieces(self) -> list[Piece]:
        s = self.segments
        columns = s.colour, self.shapes, s.top, s.left, s.height, s.width
        return list(map(Piece._make, np.array(columns).T.tolist()))

    def pixels(self, index: int) -> tuple[Array, Array]:
        flat = (self.segments.labels.ravel() == index).nonzero()[0]
        return PIXEL_ROWS[flat], PIXEL_COLUMNS[flat]

    @cached_property
    def marks(self) -> list[Piece]:
        """What could be a target: compact objects, rarest first, and figures drawn in dots."""
        s = self.segments
        compact = self.is_object & (np.maximum(s.height, s.width) <= MAX_MARK_SIDE)
        chosen = compact.nonzero()[0]
        chosen = chosen[count_equals(self.looks)[chosen].argsort(kind="stable")[:MAX_MARKS]]
        return [self.pieces[index] for index in chosen] + self.figures

    @cached_property
    def figures(self) -> list[Piece]:
        """Dotted rings and corner brackets, each as the box around its dots."""
        s = self.segments
        dots = (self.is_object & (s.area <= 6)).nonzero()[0][:MAX_MARKS]
        top, left, side = s.top[dots], s.left[dots], np.maximum(s.height, s.width)[dots]
        apart = np.maximum(abs(top[:, None] - top), abs(left[:, None] - left))
        linked = (apart <= 3 * np.minimum(side[:, None], side)) & (s.colour[dots, None] == s.colour[dots])
        linked &= 3 * s.area[dots, None] >= s.area[dots]
        linked &= linked.T
        root = connect(len(dots), *np.triu(linked, 1).nonzero())
        figures = []
        for first in (np.bincount(root) >= 4).nonzero()[0]:
            members = dots[root == first]
            y, x = int(s.top[members].min()), int(s.left[members].min())
            height = int((s.top + s.height)[members].max()) - y
            width = int((s.left + s.width)[members].max()) - x
            if max(height, width) <= min(MAX_MARK_SIDE, 2 * min(height, width)):
                figures.append(Piece(int(s.colour[members[0]]), -height * SIDE - width, y, x, height, width))
        return figures


def scene_from_bytes(frame: bytes) -> Scene:
    return Scene(np.frombuffer(frame, np.uint8).reshape(SIDE, SIDE))


Control = tuple[int, ...]  # a key, or the look and place of a clicked object


def control_of(scene: Scene, action: Action) -> Control:
    if action.id != CLICK:
        return (action.id,)
    piece = scene.pieces[scene.segments.labels[action.y, action.x]]
    return (CLICK, piece.shape * 32 + piece.colour, piece.top, piece.left)


@dataclass
class Transition:
    before: Scene
    action: Action
    after: Scene  # the winning board, when the level was cleared
    died: bool = False
    moves: dict[Vector | None, dict[Vector, list[int]]] = field(default_factory=dict)  # found so far, by hint

    @cached_property
    def changed(self) -> Array:
        return np.asarray(self.before.frame != self.after.frame)

    @cached_property
    def has_effect(self) -> bool:
        return self.before is not self.after and bool(self.changed.any())

    @property
    def clicked(self) -> int:
        return int(self.before.segments.labels[self.action.y, self.action.x])

    @cached_property
    def control(self) -> Control:
        return control_of(self.before, self.action)

    @cached_property
    def touched_pieces(self) -> tuple[list[Piece], list[Piece]]:
        """The objects that changed, before and after."""
        was, now = ([s.pieces[i] for i in self.touched(s)] for s in (self.before, self.after))
        return was, now

    @cached_property
    def only_recolours(self) -> bool:
        """True if every object that changed kept its shape and place."""
        was, now = self.touched_pieces
        return [piece[1:] for piece in was] == [piece[1:] for piece in now]

    def touched(self, scene: Scene) -> Array:
        """The segments of either scene that hold a changed pixel."""
        return np.bincount(scene.segments.labels[self.changed]).nonzero()[0]
