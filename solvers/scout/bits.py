"""Sets of cells as integers. A place is a bit's index, and to move by a vector is to shift."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from arcprio import CLICK, Action

SIDE = 64
MARGIN = 8  # empty cells round the board, so that a step off one edge does not come in at another
ROW = SIDE + 2 * MARGIN
UP, RIGHT, DOWN, LEFT = DIRECTIONS = (-ROW, 1, ROW, -1)


class Box(NamedTuple):
    corner: int
    height: int
    width: int

    @property
    def centre(self) -> int:
        return self.corner + self.height // 2 * ROW + self.width // 2

    @property
    def cells(self) -> int:
        return ((1 << self.height * ROW) - 1) // ((1 << ROW) - 1) * ((1 << self.width) - 1) << self.corner


def place_of(y: int, x: int) -> int:
    return (y + MARGIN) * ROW + x + MARGIN


def row_column(place: int) -> tuple[int, int]:
    return place // ROW - MARGIN, place % ROW - MARGIN


def click_at(place: int) -> Action:
    return Action(CLICK, *row_column(place)[::-1])


def offset(start: int, end: int) -> tuple[int, int]:
    return end // ROW - start // ROW, end % ROW - start % ROW


def distance(start: int, end: int) -> int:
    return abs(end // ROW - start // ROW) + abs(end % ROW - start % ROW)


def direction(start: int, end: int) -> int:
    dy, dx = offset(start, end)
    return ((dy > 0) - (dy < 0)) * ROW + (dx > 0) - (dx < 0)


def turns_between(start: int, end: int) -> int:
    """Quarter turns clockwise from one direction to another."""
    return (DIRECTIONS.index(end) - DIRECTIONS.index(start)) % 4


def rotate(direction: int, turns: int) -> int:
    return DIRECTIONS[(DIRECTIONS.index(direction) + turns) % 4]


def shift(cells: int, vector: int) -> int:
    return cells << vector if vector >= 0 else cells >> -vector


def union(sets: Iterable[int]) -> int:
    joined = 0
    for cells in sets:
        joined |= cells
    return joined


def spread(cells: int) -> int:
    """The cells and those beside them."""
    return cells | cells << 1 | cells >> 1 | cells << ROW | cells >> ROW


def grow(cells: int) -> int:
    """The cells and those round them, corners too."""
    cells |= cells << 1 | cells >> 1
    return cells | cells << ROW | cells >> ROW


def first(cells: int) -> int:
    return (cells & -cells).bit_length() - 1


def places(cells: int) -> Iterator[int]:
    while cells:
        place = cells.bit_length() - 1
        yield place
        cells ^= 1 << place


def flood(seed: int, within: int) -> int:
    """The parts of `within` that `seed` touches."""
    seed &= within
    while (grown := spread(seed) & within) != seed:
        seed = grown
    return seed


@lru_cache(2048)
def parts(cells: int, gap: int = 0) -> tuple[int, ...]:
    """Connected parts, in reading order. Each step of `gap` joins parts that lie two cells further apart."""
    joined, found = cells, []
    for _ in range(gap):
        joined = grow(joined)
    while joined:
        part = flood(joined & -joined, joined)
        found.append(part & cells)
        joined ^= part
    return tuple(found)


@lru_cache(8192)
def box_of(cells: int) -> Box:
    top = first(cells) // ROW
    columns, height = cells >> top * ROW, (cells.bit_length() - 1) // ROW - top + 1
    for fold in range(height.bit_length()):
        columns |= columns >> (ROW << fold)
    columns &= (1 << ROW) - 1
    return Box(top * ROW + first(columns), height, columns.bit_length() - first(columns))


def shape_of(cells: int) -> int:
    return cells >> box_of(cells).corner


def middle(cells: int) -> int:
    """Where to click on a part."""
    centre = box_of(cells).centre
    return centre if cells >> centre & 1 else first(cells)
