"""A frame as a player is shown it: a map, its objects, its pixels, and a picture."""

import struct
import zlib
from collections import defaultdict
from itertools import groupby, pairwise

import numpy as np

from arcprio import PALETTE, Array, connect, segment
from solvers.base.colours import COLOUR_NAMES
from solvers.players.things import Thing, abridged, box_text, describe_shape, things_in

MAX_BOARD_LINES = 50
MAX_PLACES = 16  # listed for one kind of object
FEWEST_IN_A_LINE = 5  # equal objects at equal steps, to be told as a line
MAX_SPECK_PIXELS = 4  # of an object that, with more than MAX_PLACES twins close by, makes a texture
MAX_UNASKED_ROWS = 20  # of a grid that is shown with every board
PANEL_PIXELS = 5  # along the edges, where bars and panels ignore the lattice
LEAST_LATTICE_FIT = 0.35  # the share of edges on it, beyond chance
PICTURE_SCALE = 8


def describe_map(frame: Array) -> str:
    """The board in square cells, if most of its edges lie on such a lattice; or else its grid, if short."""
    segments = segment(frame)
    is_speck = (segments.area <= MAX_SPECK_PIXELS) & (segments.twins > 4 * MAX_PLACES)
    plain = np.where(is_speck[segments.labels], len(COLOUR_NAMES), frame)  # a texture would hide the lattice
    edges = [np.r_[0, (np.diff(plain, axis=axis) != 0).sum(1 - axis)] for axis in (0, 1)]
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
    """A map, where the board has one, and then its objects."""
    frame = np.asarray(frame, np.uint8)
    return f"{describe_map(frame)}Objects:\n{describe_objects(frame)}"


def describe_objects(frame: Array) -> str:
    """One line for each kind of object, the largest first."""
    kinds = defaultdict(list)
    for thing in sorted(things_in(frame), key=lambda thing: -thing.width * thing.height):
        kinds[thing.look].append(thing)
    shown = list(kinds.values())[:MAX_BOARD_LINES]
    lines = [f"{alike[0].kind}{describe_shape(alike[0])} {describe_places(alike)}" for alike in shown]
    if len(kinds) > len(shown):
        lines.append(f"and {len(kinds) - len(shown)} smaller kinds: see /grid")
    return "\n".join(lines)


def describe_places(alike: list[Thing]) -> str:
    """Twins that lie close together may be one line or one texture."""
    patterns, singles = [], []
    for cluster in clusters_of(alike):
        steps = {(b.x - a.x, b.y - a.y) for a, b in pairwise(cluster)}
        first, last = cluster[0], cluster[-1]
        if len(cluster) >= FEWEST_IN_A_LINE and len(steps) == 1:
            ((dx, dy),) = steps
            patterns.append(
                f"{len(cluster)} in a line from {first.x},{first.y} to {last.x},{last.y}, every {dx:+},{dy:+}"
            )
        elif len(cluster) > MAX_PLACES and first.area <= MAX_SPECK_PIXELS:
            patterns.append(f"{len(cluster)} as a texture within {box_text(cluster)}")
        else:
            singles += cluster
    places = (f"{thing.x},{thing.y}" for thing in sorted(singles, key=lambda thing: (thing.y, thing.x)))
    listed = [f"at {abridged(places, MAX_PLACES, ' ')}"] if singles else []
    return "; ".join([*listed, *([abridged(patterns, MAX_PLACES, "; ", "more such")] if patterns else [])])


def clusters_of(alike: list[Thing]) -> list[list[Thing]]:
    """In reading order. Two twins are neighbours if no more than two others would fit between them."""
    xs, ys = np.array([(thing.x, thing.y) for thing in alike], np.int8).T
    reach = 3 * max(alike[0].width, alike[0].height)
    are_near = (abs(xs[:, None] - xs) <= reach) & (abs(ys[:, None] - ys) <= reach)
    root = connect(len(alike), *np.triu(are_near, 1).nonzero())
    return [[alike[index] for index in np.flatnonzero(root == each)] for each in np.unique(root)]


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
