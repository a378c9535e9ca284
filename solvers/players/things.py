"""A frame as objects, and the words for one: its colour, size, place and shape."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from arcprio import Array, segment
from solvers.base.colours import COLOUR_NAMES

MAX_SHAPE_CELLS = 36  # of a shape that is spelt out
CLIP_NOTE_CHARACTERS = 20


class Thing(NamedTuple):
    """An object: a connected region of one colour."""

    colour: int
    x: int
    y: int
    width: int
    height: int
    cells: bytes  # of its box, row by row

    @property
    def shape(self) -> Array:
        return np.frombuffer(self.cells, bool).reshape(self.height, self.width)

    @property
    def look(self) -> tuple[int, int, bytes]:
        return self.colour, self.width, self.cells

    @property
    def kind(self) -> str:
        return f"{COLOUR_NAMES[self.colour]} {self.width}x{self.height}"

    @property
    def area(self) -> int:
        return self.cells.count(1)

    def moved(self, dx: int, dy: int) -> "Thing":
        return self._replace(x=self.x + dx, y=self.y + dy)

    def within(self, frame: Array) -> Array:
        return frame[self.y : self.y + self.height, self.x : self.x + self.width]

    def __str__(self) -> str:
        return f"{self.kind} at {self.x},{self.y}"


def things_in(frame: Array) -> list[Thing]:
    s = segment(frame)
    boxes = np.stack([s.colour, s.left, s.top, s.width, s.height], 1).tolist()
    return [
        Thing(colour, x, y, width, height, (s.labels[y : y + height, x : x + width] == label).tobytes())
        for label, (colour, x, y, width, height) in enumerate(boxes)
    ]


def abridged(items: Iterable[object], limit: int, separator: str, rest: str = "more") -> str:
    texts = list(map(str, items))
    return separator.join(texts[:limit] + [f"and {len(texts) - limit} {rest}"] * (len(texts) > limit))


def describe_shape(thing: Thing) -> str:
    """Nothing for a rectangle; otherwise its cells, in the largest squares that tile it, if they are few."""
    shape = thing.shape
    if shape.all():
        return ""
    ys, xs = np.nonzero(~shape)
    gap = Thing(0, int(xs.min()), int(ys.min()), int(np.ptp(xs)) + 1, int(np.ptp(ys)) + 1, b"")
    if len(xs) == gap.width * gap.height and shape.size > 9:
        margins = {gap.x, gap.y, thing.width - gap.x - gap.width, thing.height - gap.y - gap.height}
        return " (outline)" if len(margins) == 1 else f" (less {gap.width}x{gap.height} at +{gap.x},+{gap.y})"
    edges = [np.flatnonzero(np.diff(shape, axis=axis).any(1 - axis)) + 1 for axis in (0, 1)]
    scale = int(np.gcd.reduce([*shape.shape, *edges[0], *edges[1]]))
    cells = shape[::scale, ::scale]
    if cells.size > MAX_SHAPE_CELLS * min(scale, 4):
        return f" ({thing.area} px)"
    rows = "/".join("".join(".#"[cell] for cell in row) for row in cells.tolist())
    return f" ({rows})" if scale == 1 else f" ({rows} in {scale}x{scale} cells)"


def box_around(things: Iterable[Thing]) -> tuple[int, int, int, int]:
    """As x, y, width and height."""
    lefts, tops, rights, bottoms = zip(*((it.x, it.y, it.x + it.width, it.y + it.height) for it in things))
    return min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops)


def box_text(things: Iterable[Thing]) -> str:
    x, y, width, height = box_around(things)
    return f"{width}x{height} at {x},{y}"


def clipped(text: str, limit: int) -> str:
    """Its beginning and its end, in whole lines where it has any, and a count of what is between."""
    if len(text) <= limit:
        return text
    half = max(limit // 2 - CLIP_NOTE_CHARACTERS, 1)
    start, end = text[:half], text[-half:]
    start, end = start.rpartition("\n")[0] or start, end.partition("\n")[2] or end
    return f"{start}\n[{len(text) - len(start) - len(end):,} characters left out]\n{end}"
