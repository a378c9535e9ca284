"""The edits that a rule can make to a board, and which recolourings and patches could explain a change.

An edit's `apply` returns the picture to paint, which is empty if the edit does not fit the board.
An edit with an `anchor` moves with its event: the anchor is where the event was when the edit was learned.
An edit without one always acts on the same cells. lanes.py proposes transfers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from solvers.scout.bits import EVERYWHERE, box_of, flood, grow, shift, union
from solvers.scout.board import Picture, Planes, colours_in, crop
from solvers.scout.events import Event, Events

# The regions that a recolouring may act on.
WHOLE_BOARD = "whole board"
EVENT_CELLS = "event's cells"
EVENT_FIGURE = "event's figure"  # all that is joined to the event's cells in one colour
GIVEN_CELLS = "given cells"

MAX_BOXED_PATCH = 100  # cells; a patch up to this size includes its surroundings, so it fires less wrongly
MAX_CELLS_PER_FREE_CELL = 3  # a transfer needs one in this many cells ahead of it free; more lets it overrun


class Change(NamedTuple):
    """What an action did besides moving sprites."""

    before: Planes
    after: Planes
    cells: int  # those that changed
    unseen: int  # ground whose colour before was only a guess
    events: Events


@dataclass(frozen=True)
class Recolour:
    """Maps old colours to new ones within a region."""

    region: str
    colours: tuple[tuple[int, int], ...]  # old, new
    cells: int = 0  # for GIVEN_CELLS
    anchor: int | None = None

    def apply(self, planes: Planes, event: Event) -> Picture:
        if self.region == GIVEN_CELLS:
            cells = self.cells if self.anchor is None else shift(self.cells, event.anchor - self.anchor)
        elif self.region == EVENT_FIGURE:
            cells = union(flood(event.cells, planes[old]) for old, _ in self.colours)
        elif self.region == EVENT_CELLS:
            cells = event.cells
        else:
            cells = EVERYWHERE
        return tuple([(new, found) for old, new in self.colours if (found := planes[old] & cells)])

    def merged(self, newer: "Recolour") -> "Recolour":
        """One recolouring that does the work of both. Where they disagree, the newer wins."""
        vector = 0 if self.anchor is None or newer.anchor is None else self.anchor - newer.anchor
        colours = dict(self.colours) | dict(newer.colours)
        cells = self.cells | shift(newer.cells, vector)
        return Recolour(self.region, tuple(colours.items()), cells, self.anchor)


@dataclass(frozen=True)
class Patch:
    """Replaces one picture by another and, if it toggles, back again."""

    old: Picture
    new: Picture
    toggles: bool
    anchor: int | None = None

    def apply(self, planes: Planes, event: Event) -> Picture:
        vector = 0 if self.anchor is None else event.anchor - self.anchor
        if shows(planes, self.old, vector):
            result = self.new
        elif self.toggles and shows(planes, self.new, vector):
            result = self.old
        else:
            return ()
        return tuple([(colour, shift(cells, vector)) for colour, cells in result])


def shows(planes: Planes, picture: Picture, vector: int) -> bool:
    """Does the board show the picture, moved by a vector?"""
    for colour, cells in picture:
        moved = shift(cells, vector)
        if moved & planes[colour] != moved:
            return False
    return True


@dataclass(frozen=True)
class Transfer:
    """Carries whatever is in some cells to others, as when a ring of tiles turns or a bar grows."""

    moves: tuple[tuple[int, int], ...]  # cells, vector
    fill: Picture = ()  # for the cells that it empties
    room: Picture = ()  # the cells that it overruns, in the colours that they have when free
    anchor: int | None = None

    @cached_property
    def sources(self) -> int:
        return union(cells for cells, _ in self.moves)

    def apply(self, planes: Planes, event: Event) -> Picture:
        moves, sources = self.moves, self.sources
        if self.anchor is not None and (vector := event.anchor - self.anchor):
            moves = tuple([(shift(cells, vector), step) for cells, step in moves])
            sources = shift(sources, vector)
            if sources & ~union(planes):  # partly off the board
                return ()
        for colour, front in self.room:
            if MAX_CELLS_PER_FREE_CELL * (planes[colour] & front).bit_count() < front.bit_count():
                return ()
        layers = [
            (colour, union([shift(carried, step) for cells, step in moves if (carried := plane & cells)]))
            for colour, plane in enumerate(planes)
            if plane & sources
        ]
        return (*layers, *self.fill)


Edit = Recolour | Patch | Transfer


def recolourings(change: Change, cells: int, anchor: int | None, may_toggle: bool) -> Iterator[Recolour]:
    """Those that explain the change in some cells. There are none if one colour became several."""
    pairs = [(old, new) for old, was in crop(change.before, cells) for new in colours_in(change.after, was)]
    one_way = dict(pairs)
    if len(one_way) != len(pairs):
        return
    both_ways = {new: old for old, new in pairs} | one_way
    mappings = [both_ways, one_way] if may_toggle and both_ways != one_way else [one_way]
    regions = [WHOLE_BOARD] if anchor is None else [EVENT_CELLS, EVENT_FIGURE]
    for mapping in mappings:
        colours = tuple(mapping.items())
        for region in regions:
            yield Recolour(region, colours, anchor=anchor)
        yield Recolour(GIVEN_CELLS, colours, cells, anchor)


def patches(change: Change, cells: int, anchor: int | None, may_toggle: bool) -> Iterator[Patch]:
    """Those that explain the change in some cells: with their box, with a border too, and alone."""
    box = box_of(cells).cells & ~change.unseen
    regions = [cells]
    if box.bit_count() <= MAX_BOXED_PATCH:
        other_changes = change.cells ^ cells
        regions = [box & ~other_changes, grow(box) & ~change.unseen & ~other_changes, cells]
    for region in dict.fromkeys(regions):
        old, new = crop(change.before, region), crop(change.after, region)
        if may_toggle:
            yield Patch(old, new, toggles=True, anchor=anchor)
        yield Patch(old, new, toggles=False, anchor=anchor)
