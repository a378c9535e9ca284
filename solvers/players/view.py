"""Frames in words: the board as objects, a change as moves and recolours, the grid, and a picture."""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from arcprio import PALETTE, Array, segment
from solvers.base.colours import COLOUR_NAMES

NO_CHANGE = "no change"
MAX_BOARD_LINES = 50
MAX_PLACES = 16  # listed for one kind of object
MAX_CHANGES = 10  # listed for one action
MAX_STEPS = 40  # displacements tried, and objects looked for
MAX_SHAPE_CELLS = 36  # of a shape that is spelt out
MAX_ANIMATION_STEPS = 24
MAX_UNASKED_ROWS = 20  # of a grid that is shown with every board
PANEL_PIXELS = 5  # along the edges, where bars and panels ignore the lattice
LEAST_LATTICE_FIT = 0.35  # the share of edges on it, beyond chance
PICTURE_SCALE = 8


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


def clipped(text: str, limit: int) -> str:
    """Its beginning and its end."""
    return text if len(text) <= limit else f"{text[: limit // 2 - 7]}\n[...]\n{text[-(limit // 2) :]}"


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


def describe_map(frame: Array) -> str:
    """The board in square cells, if most of its edges lie on such a lattice; or else its grid, if short."""
    edges = [np.r_[0, (np.diff(frame, axis=axis) != 0).sum(1 - axis)] for axis in (0, 1)]
    for counts in edges:
        counts[:PANEL_PIXELS] = counts[1 - PANEL_PIXELS :] = 0
    fits = []
    for size in range(3, 9):
        rows, columns = (np.bincount(np.arange(64) % size, counts) for counts in edges)
        share = (rows.max() + columns.max()) / max(rows.sum() + columns.sum(), 1)
        fits.append((share - 1 / size, size, int(rows.argmax()), int(columns.argmax())))
    excess, size, top, left = max(fits)
    if excess < LEAST_LATTICE_FIT:
        grid = describe_grid(frame)
        return f"Grid:\n{grid}\n" if grid.count("\n") <= MAX_UNASKED_ROWS + 1 else ""
    xs = range(left, 65 - size, size)
    lines = [f"Map, in {size}x{size} cells: the commonest colour, and * if there are others"]
    lines.append("y\\x " + "".join(f"{x:<3}" for x in xs))
    for y in range(top, 65 - size, size):
        cells = [np.bincount(frame[y : y + size, x : x + size].ravel()) for x in xs]
        lines.append(f"{y:<4}" + "".join(f"{c.argmax():x}{'*' * int(c.max() < size**2):<2}" for c in cells))
    return "".join(f"{line.rstrip()}\n" for line in lines)


def describe_board(frame: Array) -> str:
    """One line for each kind of object, the largest first."""
    kinds = defaultdict(list)
    for thing in sorted(things_in(frame), key=lambda thing: -thing.width * thing.height):
        kinds[thing.look].append(thing)
    lines = [
        f"{alike[0].kind}{describe_shape(alike[0])} at "
        + abridged((f"{thing.x},{thing.y}" for thing in alike), MAX_PLACES, " ")
        for alike in kinds.values()
    ]
    return abridged(lines, MAX_BOARD_LINES, "\n", "smaller kinds: see /grid")


def likely_steps(gone: Iterable[Thing], new: Iterable[Thing]) -> list[tuple[int, int]]:
    """The displacements that would explain the most pixels first, and of equals the shortest."""
    arrivals, weight = defaultdict(list), Counter[tuple[int, int]]()
    for thing in new:
        arrivals[thing.look].append(thing)
    for thing in gone:
        if len(arrivals[thing.look]) <= 4 * MAX_PLACES:  # more than that is a texture
            for other in arrivals[thing.look]:
                weight[other.x - thing.x, other.y - thing.y] += thing.area
    return sorted(weight, key=lambda step: (-weight[step], abs(step[0]) + abs(step[1]), step))[:MAX_STEPS]


def describe_change(before: Array, after: Array) -> str:
    """Whole objects that moved, changed colour, turned, came or went; then whatever pixels that leaves."""
    old, now = set(things_in(before)), set(things_in(after))
    gone, new, still = sorted(old - now, key=lambda thing: (-thing.area, thing)), now - old, old & now
    unexplained, parts = before != after, []

    def explain(*things: Thing) -> None:
        for thing in things:
            thing.within(unexplained)[thing.shape] = False
            (new.remove if thing in new else gone.remove)(thing)

    def is_all_changed(thing: Thing) -> bool:
        return bool((thing.within(before) != thing.within(after))[thing.shape].all())

    for dx, dy in likely_steps(gone, new):
        movers = []
        for thing in list(gone):
            arrived = thing.moved(dx, dy)
            while arrived in still:  # a row of twins, each stepping into the next one's place
                arrived = arrived.moved(dx, dy)
            if arrived in new:
                movers.append(thing)
                explain(thing, arrived)
        if movers:
            rest = [f"{thing.kind} to {thing.x + dx},{thing.y + dy}" for thing in movers[1:]]
            others = f", with {abridged(rest, 3, ', ')}" if rest else ""
            parts.append(f"{movers[0]} moved {dx:+},{dy:+} to {movers[0].x + dx},{movers[0].y + dy}{others}")
    for thing in gone[:MAX_STEPS]:
        is_small = thing.area <= MAX_SHAPE_CELLS * 4
        recoloured = [other for other in new if other[1:] == thing[1:]]
        turned = [other for other in new if (other.colour, other.area) == (thing.colour, thing.area)]
        is_open = thing.within(unexplained)[thing.shape].any()  # unlike a floor that others moved over
        if recoloured:
            parts.append(f"{thing} turned {COLOUR_NAMES[recoloured[0].colour]}")
            explain(thing, *recoloured)
        elif len(turned) == 1 and (is_all_changed(thing) or (is_open and is_small)):
            parts.append(f"{thing} is now {turned[0]}{describe_shape(turned[0])}")
            explain(thing, *turned)
        elif is_all_changed(thing):
            parts.append(f"{thing} {'vanished' if is_open else 'was covered'}")
            explain(thing)
    for thing in sorted(filter(is_all_changed, new))[:MAX_STEPS]:
        parts.append(f"{thing}{describe_shape(thing)} appeared")
        explain(thing)
    patches = defaultdict(list)
    for patch in things_in(np.where(unexplained, before.astype(int) * 16 + after, 0)):
        patches[divmod(patch.colour, 16)].append(f"{patch.width}x{patch.height} at {patch.x},{patch.y}")
    for (was, became), places in patches.items():
        if was != became:
            parts.append(f"{COLOUR_NAMES[was]} became {COLOUR_NAMES[became]} in {abridged(places, 4, ', ')}")
    return abridged(parts, MAX_CHANGES, "; ", "more changes") or NO_CHANGE


def describe_animation(frames: Sequence[Array]) -> str:
    """`frames` begins with the board before the action. Of a long one, evenly spaced frames are told."""
    differing = [0, *(n for n in range(1, len(frames)) if (frames[n] != frames[n - 1]).any())]
    told = np.unique(np.linspace(0, len(differing) - 1, MAX_ANIMATION_STEPS + 1).astype(int))
    pairs = pairwise(differing[n] for n in told)
    lines = [f"frame {n}: {describe_change(frames[earlier], frames[n])}" for earlier, n in pairs]
    return "\n".join(lines) or "No frame differs from the one before."


def describe_grid(frame: Array, left: int = 0, top: int = 0, right: int = 63, bottom: int = 63) -> str:
    """A hexadecimal digit to a pixel, under a ruler. Equal rows are given once."""
    xs = range(left, right + 1)
    lines = ["x tens  " + "".join(str(x // 10) for x in xs), "x units " + "".join(str(x % 10) for x in xs)]
    rows = groupby(range(top, bottom + 1), lambda y: "".join(f"{colour:x}" for colour in frame[y, xs]))
    for row, ys in rows:
        first, *others = ys
        lines.append(f"y {first}{f'-{others[-1]}' if others else ''}".ljust(8) + row)
    return "\n".join(lines)


def picture(frame: Array) -> bytes:
    """As a PNG file, enlarged."""
    pixels = frame.repeat(PICTURE_SCALE, 0).repeat(PICTURE_SCALE, 1)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", *pixels.shape[::-1], 8, 3, 0, 0, 0),
        b"PLTE" + PALETTE.tobytes(),
        b"IDAT" + zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).tobytes()),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
