"""Boards and pictures, as one bitboard for each colour, and how to compare, cut and paint them."""

from functools import cached_property
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np

from arcprio import BAR_PAINT, Array
from solvers.base.colours import COLOUR_NAMES
from solvers.scout.bits import EVERYWHERE, MARGIN, ROW, box_of, places, sign, turns_between, union

HIDDEN = BAR_PAINT  # the colour of the masked counter, and of what lies outside the board
COLOURS = range(HIDDEN + 1)
KEY_MODULUS = 1_073_741_789  # a prime small enough for Python's fast path of division
ALL_PLACES = (1 << ROW * ROW) - 1
BITBOARD_BYTES = ROW * ROW // 8
MAX_EYE_SHARE = 0.5  # of a sprite's area; more takes plain two-colour sprites to face somewhere

Planes = tuple[int, ...]  # a whole board: the cells of each colour
Picture = tuple[tuple[int, int], ...]  # part of a board: (colour, cells) for each colour that it has


def planes_of(cells: Array) -> Planes:
    """From an array of colours."""
    height, width = cells.shape
    padded = np.full((height + MARGIN, ROW), -1, np.int8)
    padded[MARGIN:, MARGIN : MARGIN + width] = cells
    planes = [0] * len(COLOURS)
    for colour in np.bincount(cells.ravel()).nonzero()[0].tolist():
        packed = np.packbits(padded == colour, bitorder="little")
        planes[colour] = int.from_bytes(packed.tobytes(), "little")
    return tuple(planes)


def array_of(cells: int, height: int, width: int) -> Array:
    """A set of cells as a boolean array."""
    packed = np.frombuffer((cells & ALL_PLACES).to_bytes(BITBOARD_BYTES, "little"), np.uint8)
    rows = np.unpackbits(packed, bitorder="little").reshape(ROW, ROW)
    return rows[MARGIN : MARGIN + height, MARGIN : MARGIN + width].astype(bool)


def key_of(planes: Planes) -> int:
    """Python's own hash of an integer is blind to a shift by 61 bits, so a second modulus joins it."""
    return hash((planes, *[plane % KEY_MODULUS for plane in planes if plane]))


def colour_name(colour: int) -> str:
    return "masked" if colour == HIDDEN else COLOUR_NAMES[colour]


def colour_at(planes: Planes, place: int) -> int:
    bit = 1 << place
    for colour, plane in enumerate(planes):
        if plane & bit:
            return colour
    return HIDDEN


def commonest(planes: Planes, cells: int = EVERYWHERE) -> int:
    """The colour that fills most of the cells."""
    return max(COLOURS, key=lambda colour: (planes[colour] & cells).bit_count())


def difference(a: Planes, b: Planes) -> int:
    """The cells whose colour differs."""
    return union([x ^ y for x, y in zip(a, b) if x is not y])


def crop(planes: Planes, cells: int = EVERYWHERE, corner: int = 0) -> Picture:
    """The picture in some cells, moved so that `corner` becomes place 0."""
    return tuple([(colour, cut >> corner) for colour, plane in enumerate(planes) if (cut := plane & cells)])


def colours_in(planes: Planes, cells: int) -> list[int]:
    return [colour for colour, plane in enumerate(planes) if plane & cells]


def paint(planes: Planes, picture: Picture, corner: int = 0) -> Planes:
    """The board with a picture drawn on it. Untouched planes stay the same objects, for `difference`."""
    covered = union([cells for _, cells in picture]) << corner
    painted = [plane ^ cut if plane and (cut := plane & covered) else plane for plane in planes]
    for colour, cells in picture:
        painted[colour] |= cells << corner
    return tuple(painted)


class Look:
    """A sprite's picture, with its corner at place 0. Equal looks are one object, so they compare quickly."""

    interned: ClassVar["WeakValueDictionary[Picture, Look]"] = WeakValueDictionary()

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.cells = union(cells for _, cells in picture)
        self.box = box_of(self.cells)
        self.area = self.cells.bit_count()
        self.centre = self.box.centre
        self.palette = tuple(colour for colour, _ in picture)
        self.main_colour, _ = max(picture, key=lambda layer: layer[1].bit_count())

    @classmethod
    def of(cls, planes: Planes, cells: int) -> "Look":
        return cls.from_picture(crop(planes, cells, box_of(cells).corner))

    @classmethod
    def from_picture(cls, picture: Picture) -> "Look":
        return cls.interned.get(picture) or cls.interned.setdefault(picture, cls(picture))

    @cached_property
    def facing(self) -> int:
        """The direction in which the rarest colour of a square look lies, as an eye does; or 0."""
        if self.box.height != self.box.width:
            return 0
        eye = box_of(min((cells for _, cells in self.picture), key=int.bit_count))
        top, left = divmod(eye.corner, ROW)
        bottom_gap = self.box.height - top - eye.height
        right_gap = self.box.width - left - eye.width
        is_on_an_axis = top == bottom_gap or left == right_gap
        if not is_on_an_axis or eye.height * eye.width > MAX_EYE_SHARE * self.area:
            return 0
        return sign(top - bottom_gap) * ROW + sign(left - right_gap)

    @cached_property
    def turned(self) -> "Look":
        """A quarter turn clockwise."""
        last_row = self.box.height - 1
        layers = []
        for colour, cells in self.picture:
            coordinates = [divmod(place, ROW) for place in places(cells)]
            layers.append((colour, union(1 << (x * ROW + last_row - y) for y, x in coordinates)))
        return Look.from_picture(tuple(layers))

    def towards(self, direction: int) -> "Look":
        """Turned to face a direction. A look that faces nowhere stays as it is."""
        look = self
        if self.facing:
            for _ in range(turns_between(self.facing, direction)):
                look = look.turned
        return look

    def find(self, planes: Planes) -> int:
        """Every corner at which the board shows this look."""
        corners = EVERYWHERE
        for colour, cells in self.picture:
            for place in places(cells):
                corners &= planes[colour] >> place
                if not corners:
                    return 0
        return corners
