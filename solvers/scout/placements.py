"""The places that a sprite can be steered to, and the relations that hold at each."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from arcprio import Array
from solvers.scout.goals import Relation, relation_between
from solvers.scout.motion import Sprite
from solvers.scout.scene import PIXEL_CODES, SIDE, Piece, Scene, Vector
from solvers.scout.terrain import colour_bits, swept_colours

MAX_PARTS = 6


class Lattice:
    """The offsets from a sprite's place that whole steps lead to, with its centre in the frame."""

    def __init__(self, outline: Piece, steps: Iterable[Vector]) -> None:
        self.pitch = [math.gcd(*lengths) for lengths in zip(*steps)]
        rows, columns = (
            np.arange(-(int(centre) // pitch) * pitch, SIDE - int(centre), pitch)
            if pitch
            else np.zeros(1, int)
            for centre, pitch in zip(np.clip(outline.centre, 0, SIDE - 1), self.pitch)
        )
        self.shape, self.corner = (len(rows), len(columns)), (int(rows[0]), int(columns[0]))
        self.offsets = np.stack([rows.repeat(len(columns)), np.tile(columns, len(rows))], axis=1)

    def __len__(self) -> int:
        return len(self.offsets)

    def index(self, offset: Vector) -> int:
        """-1 for an offset that is not on the lattice."""
        row, dy = divmod(offset[0] - self.corner[0], self.pitch[0] or SIDE * 4)
        column, dx = divmod(offset[1] - self.corner[1], self.pitch[1] or SIDE * 4)
        inside = 0 <= row < self.shape[0] and 0 <= column < self.shape[1] and not dy and not dx
        return row * self.shape[1] + column if inside else -1

    def neighbours(self, step: Vector) -> Array:
        row, column = np.divmod(np.arange(len(self)), self.shape[1])
        row, column = row + step[0] // (self.pitch[0] or 1), column + step[1] // (self.pitch[1] or 1)
        inside = (row >= 0) & (row < self.shape[0]) & (column >= 0) & (column < self.shape[1])
        return np.where(inside, row * self.shape[1] + column, -1)


@dataclass
class Prospect:
    """Where one relation holds. Places that involve the same marks form one `case`."""

    relation: Relation
    places: Array
    cases: Array
    share: Array  # per case: its marks, relative to the most that one place involves

    @property
    def rivals(self) -> int:
        return int(np.count_nonzero(self.share == self.share.max()))

    def singles_out(self, place: int, visits: Array) -> bool:
        """Does the relation hold in full at this place, and with no other marks at any place visited?"""
        full = self.share[self.cases] == 1
        here = self.cases[full & (self.places == place)]
        return bool(
            len(here) and self.rivals <= 4 and not visits[self.places[full & (self.cases != here[0])]].any()
        )


class Survey:
    """One body on one ground, from the place where the body first stood there."""

    def __init__(
        self, body: Sprite, echoes: list[tuple[Sprite, Vector]], ground: Array, vectors: dict[int, Vector]
    ) -> None:
        self.body, self.ground = body, ground.copy()
        self.lattice = Lattice(body.outline, vectors.values())
        scene, offsets, bits = Scene(self.ground), self.lattice.offsets, colour_bits(ground)
        slack = min(1.0, max(self.lattice.pitch) / 2)
        self.prospects = [
            prospect
            for sprite, gain in [(body, (1, 1)), *echoes]
            for prospect in find_prospects(sprite, offsets * gain, scene.marks, slack)
        ]
        self.rarity = np.minimum(1, max(200, 4 * len(body.ys)) / np.maximum(scene.colour_areas, 1)) ** 2
        # For each key, the colours that it runs into from each place.
        self.colours = {key: swept_colours(bits, body, step, offsets) for key, step in vectors.items()}

    def index(self, place: Vector) -> int:
        return self.lattice.index((place[0] - self.body.outline.top, place[1] - self.body.outline.left))

    def tally(self, counts: Mapping[Vector, int]) -> Array:
        tally = np.zeros(len(self.lattice) + 1)  # the last entry takes places off the lattice
        for place, count in counts.items():
            tally[self.index(place)] = count
        return tally[:-1]


def find_prospects(sprite: Sprite, offsets: Array, marks: list[Piece], slack: float) -> list[Prospect]:
    codes: dict[Relation, Array] = {}
    for relation, places, mark in contacts(sprite, offsets, marks, slack):
        if relation not in codes:
            codes[relation] = np.zeros(len(offsets), np.int64)
        # The low byte counts the marks; the rest identifies them.
        codes[relation][places] += int(PIXEL_CODES[mark.top * SIDE + mark.left]) * 256 + 1
    prospects = []
    for relation, code in codes.items():
        places = code.nonzero()[0]
        distinct, cases = np.unique(code[places], return_inverse=True)
        counts = distinct % 256
        # Where several parts of the sprite have a like, meeting only some of them is half an answer.
        alike = (
            sum(part.outline.colour == relation.mover for part in sprite.parts) if relation.same_shape else 1
        )
        prospects.append(Prospect(relation, places, cases, counts / max(counts.max(), min(alike, 2))))
    return prospects


def contacts(
    sprite: Sprite, offsets: Array, marks: list[Piece], slack: float
) -> Iterator[tuple[Relation, Array, Piece]]:
    if not marks:
        return
    _, _, top, left, height, width = np.array(marks).T
    centres = np.stack([top + (height - 1) / 2, left + (width - 1) / 2], axis=1)
    whole, parts = sprite.outline, sprite.parts[:MAX_PARTS]
    pieces = [part.outline for part in parts]
    for piece in dict.fromkeys([whole, *pieces]):
        wanted = centres - piece.centre
        on = (abs(offsets[:, :1] - wanted[:, 0]) <= slack) & (abs(offsets[:, 1:] - wanted[:, 1]) <= slack)
        for index in on.any(0).nonzero()[0]:
            relation = relation_between("on", piece, marks[index])
            # A speck is like any other speck, so a lesser part counts only when it is a real likeness.
            alike = (relation.same_shape or relation.fits) and piece.height * piece.width > 2
            if piece == whole or alike:
                yield relation, on[:, index].nonzero()[0], marks[index]

    covered: Array = np.zeros((whole.height + 1, whole.width + 1), np.int16)  # a summed-area table
    covered[sprite.ys - whole.top + 1, sprite.xs - whole.left + 1] = 1
    covered = covered.cumsum(0).cumsum(1)
    y, x = top - whole.top - offsets[:, :1], left - whole.left - offsets[:, 1:]
    place, index = ((y < whole.height) & (y + height > 0) & (x < whole.width) & (x + width > 0)).nonzero()
    y, x = y[place, index], x[place, index]
    y0, y1 = np.maximum(y, 0), np.minimum(y + height[index], whole.height)
    x0, x1 = np.maximum(x, 0), np.minimum(x + width[index], whole.width)
    over = covered[y1, x1] - covered[y0, x1] - covered[y1, x0] + covered[y0, x0] > 0
    place, index = place[over], index[over]
    for each in np.unique(index):
        yield relation_between("over", whole, marks[each]), place[index == each], marks[each]
