"""Bitboards: a set of cells is one integer, with a bit for each cell.

A *place* is the index of a cell's bit. A *vector* is the difference of two places, so moving a set of cells
is one shift. Arguments called `cells` are sets; those called `place`, `corner`, `start` or `end` are places.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from arcprio import CLICK, Action

SIDE = 64  # of a frame, and so of the largest board
MARGIN = 8  # empty cells round the board, so that a step off one edge does not come in at another
ROW = SIDE + 2 * MARGIN  # bits from one row to the next
ONE_ROW = (1 << ROW) - 1
EVERYWHERE = -1  # the set with every bit on
UP, RIGHT, DOWN, LEFT = DIRECTIONS = (-ROW, 1, ROW, -1)  # clockwise
CACHED_PARTS, CACHED_BOXES = 2048, 8192  # more trades memory for speed


class Box(NamedTuple):
    corner: int  # top left
    height: int
    width: int

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def centre(self) -> int:
        return self.corner + self.height // 2 * ROW + self.width // 2

    @property
    def cells(self) -> int:
        left_column = ((1 << self.height * ROW) - 1) // ONE_ROW
        top_row = (1 << self.width) - 1
        return (left_column * top_row) << self.corner


# Places and vectors


def place_of(y: int, x: int) -> int:
    return (y + MARGIN) * ROW + x + MARGIN


def row_column(place: int) -> tuple[int, int]:
    return place // ROW - MARGIN, place % ROW - MARGIN


def click_at(place: int) -> Action:
    y, x = row_column(place)
    return Action(CLICK, x, y)


def offset(start: int, end: int) -> tuple[int, int]:
    """Rows down and columns across."""
    return end // ROW - start // ROW, end % ROW - start % ROW


def distance(start: int, end: int) -> int:
    """The Manhattan distance."""
    return abs(end // ROW - start // ROW) + abs(end % ROW - start % ROW)


def sign(number: int) -> int:
    if number == 0:
        return 0
    return 1 if number > 0 else -1


def direction(start: int, end: int) -> int:
    """The vector of one step, straight or diagonal, towards `end`."""
    dy, dx = offset(start, end)
    return sign(dy) * ROW + sign(dx)


def turns_between(start: int, end: int) -> int:
    """Quarter turns clockwise from one direction to another."""
    return (DIRECTIONS.index(end) - DIRECTIONS.index(start)) % len(DIRECTIONS)


def rotate(direction: int, turns: int) -> int:
    return DIRECTIONS[(DIRECTIONS.index(direction) + turns) % len(DIRECTIONS)]


# Sets of cells


def shift(cells: int, vector: int) -> int:
    return cells << vector if vector >= 0 else cells >> -vector


def union(sets: Iterable[int]) -> int:
    joined = 0
    for cells in sets:
        joined |= cells
    return joined


def contains(cells: int, place: int) -> bool:
    return bool(cells >> place & 1)


def spread(cells: int) -> int:
    """The cells and their four neighbours."""
    return cells | cells << 1 | cells >> 1 | cells << ROW | cells >> ROW


def grow(cells: int) -> int:
    """The cells and their eight neighbours."""
    cells |= cells << 1 | cells >> 1
    return cells | cells << ROW | cells >> ROW


def surroundings(cells: int) -> int:
    """The eight neighbours of the cells, without the cells themselves."""
    return grow(cells) ^ cells


def first_cell(cells: int) -> int:
    """The set that holds only the first cell in reading order."""
    return cells & -cells


def first(cells: int) -> int:
    """The first place in reading order."""
    return (cells & -cells).bit_length() - 1


def places(cells: int) -> Iterator[int]:
    """Each place, from the last in reading order to the first."""
    while cells:
        place = cells.bit_length() - 1
        yield place
        cells ^= 1 << place


def flood(seed: int, within: int) -> int:
    """Flood fill: the connected parts of `within` that `seed` overlaps."""
    seed &= within
    while (grown := spread(seed) & within) != seed:
        seed = grown
    return seed


@lru_cache(CACHED_PARTS)
def parts(cells: int, gap: int = 0) -> tuple[int, ...]:
    """Connected parts, in reading order. Each unit of `gap` joins parts that lie two cells further apart."""
    remaining = cells
    for _ in range(gap):
        remaining = grow(remaining)
    found = []
    while remaining:
        part = flood(first_cell(remaining), remaining)
        found.append(part & cells)
        remaining ^= part
    return tuple(found)


@lru_cache(CACHED_BOXES)
def box_of(cells: int) -> Box:
    """The bounding box. Its columns are found by folding all the rows onto the top one."""
    top = first(cells) // ROW
    height = (cells.bit_length() - 1) // ROW - top + 1
    columns = cells >> top * ROW
    for fold in range(height.bit_length()):
        columns |= columns >> (ROW << fold)
    columns &= ONE_ROW
    left = first(columns)
    return Box(top * ROW + left, height, columns.bit_length() - left)


def shape_of(cells: int) -> int:
    """The cells, moved so that the corner of their box is place 0."""
    return cells >> box_of(cells).corner


def middle(cells: int) -> int:
    """Where to click on a part: its centre, unless that is a hole."""
    centre = box_of(cells).centre
    return centre if contains(cells, centre) else first(cells)
