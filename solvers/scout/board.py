"""Boards and pictures: a set of cells for each colour."""

from functools import cached_property
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np

from arcprio import BAR_PAINT, Array
from solvers.scout.bits import MARGIN, ROW, box_of, places, turns_between, union

HIDDEN = BAR_PAINT  # the colour of the counter, and of what lies outside the board
COLOURS = range(HIDDEN + 1)
KEY_MODULUS = 1_073_741_789

Planes = tuple[int, ...]  # the cells of each colour
Picture = tuple[tuple[int, int], ...]  # (colour, cells), for the colours that it has


def planes_of(cells: Array) -> Planes:
    padded = np.full((len(cells) + MARGIN, ROW), -1, np.int8)
    padded[MARGIN:, MARGIN : MARGIN + cells.shape[1]] = cells
    present = np.bincount(cells.ravel(), minlength=len(COLOURS)).tolist()
    packed = (np.packbits(padded == c, bitorder="little").tobytes() if present[c] else b"" for c in COLOURS)
    return tuple(int.from_bytes(each, "little") for each in packed)


def array_of(cells: int, height: int, width: int) -> Array:
    bits = np.frombuffer((cells & (1 << ROW * ROW) - 1).to_bytes(ROW * ROW // 8, "little"), np.uint8)
    rows = np.unpackbits(bits, bitorder="little").reshape(ROW, ROW)
    return rows[MARGIN : MARGIN + height, MARGIN : MARGIN + width].astype(bool)


def key_of(planes: Planes) -> int:
    """Python's own hash of an integer is blind to a shift by 61 bits, so a second modulus joins it."""
    return hash((planes, *[plane % KEY_MODULUS for plane in planes if plane]))


def colour_at(planes: Planes, place: int) -> int:
    bit = 1 << place
    for colour, plane in enumerate(planes):
        if plane & bit:
            return colour
    return HIDDEN


def commonest(planes: Planes, cells: int) -> int:
    return max(COLOURS, key=lambda colour: (planes[colour] & cells).bit_count())


def difference(a: Planes, b: Planes) -> int:
    return union([x ^ y for x, y in zip(a, b) if x is not y])


def crop(planes: Planes, cells: int, corner: int = 0) -> Picture:
    return tuple([(c, cut >> corner) for c, plane in enumerate(planes) if (cut := plane & cells)])


def paint(planes: Planes, picture: Picture, corner: int = 0) -> Planes:
    covered = union([cells for _, cells in picture]) << corner
    painted = [plane ^ cut if plane and (cut := plane & covered) else plane for plane in planes]
    for colour, cells in picture:
        painted[colour] |= cells << corner
    return tuple(painted)


class Look:
    """A picture with its corner at place 0. Equal looks are one object, so they compare quickly."""

    known: ClassVar["WeakValueDictionary[Picture, Look]"] = WeakValueDictionary()

    def __init__(self, picture: Picture) -> None:
        self.picture, self.cells = picture, union(cells for _, cells in picture)
        self.box, self.area = box_of(self.cells), self.cells.bit_count()
        self.centre, self.palette = self.box.centre, tuple(colour for colour, _ in picture)
        self.main_colour = max(picture, key=lambda layer: layer[1].bit_count())[0]

    @classmethod
    def of(cls, planes: Planes, cells: int) -> "Look":
        return cls.drawn(crop(planes, cells, box_of(cells).corner))

    @classmethod
    def drawn(cls, picture: Picture) -> "Look":
        return cls.known.get(picture) or cls.known.setdefault(picture, cls(picture))

    @cached_property
    def facing(self) -> int:
        """The side to which the rarest colour of a square look lies, as an eye does; or 0."""
        if self.box.height != self.box.width:
            return 0
        eye = box_of(min((cells for _, cells in self.picture), key=int.bit_count))
        top, left = divmod(eye.corner, ROW)
        dy, dx = 2 * top + eye.height - self.box.height, 2 * left + eye.width - self.box.width
        is_eye = not dy * dx and eye.height * eye.width * 2 <= self.area
        return int(np.sign(dy) * ROW + np.sign(dx)) if is_eye else 0

    @cached_property
    def turned(self) -> "Look":
        """A quarter turn clockwise."""
        last = self.box.height - 1
        layers = [[1 << p % ROW * ROW + last - p // ROW for p in places(cells)] for _, cells in self.picture]
        return Look.drawn(tuple(zip(self.palette, map(union, layers))))

    def towards(self, direction: int) -> "Look":
        look = self
        for _ in range(turns_between(self.facing, direction) if self.facing else 0):
            look = look.turned
        return look

    def find(self, planes: Planes) -> int:
        """Every corner at which the board shows this look."""
        found = -1
        for colour, cells in self.picture:
            for place in places(cells):
                if not (found := found & planes[colour] >> place):
                    return 0
        return found
