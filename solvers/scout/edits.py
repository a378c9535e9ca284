"""The vocabulary of rules: how a board can change, and the recolourings and patches that explain a change."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from solvers.scout.bits import box_of, flood, grow, shift, union
from solvers.scout.board import Picture, Planes, crop
from solvers.scout.events import Event, Events


class Change(NamedTuple):
    """What an action did besides moving things."""

    before: Planes
    after: Planes
    cells: int
    unseen: int  # ground that was only guessed at
    events: Events


@dataclass(frozen=True)
class Recolour:
    """Maps colours in a region: some `cells`, the `whole` board, the event's `own` cells or their `part`."""

    region: str
    colours: tuple[tuple[int, int], ...]
    cells: int = 0
    anchor: int | None = None  # where the event was, if the cells go with it

    def apply(self, planes: Planes, event: Event) -> Picture:
        if self.region == "cells":
            cells = self.cells if self.anchor is None else shift(self.cells, event.anchor - self.anchor)
        elif self.region == "part":
            cells = union(flood(event.cells, planes[old]) for old, _ in self.colours)
        else:
            cells = event.cells if self.region == "own" else -1
        return tuple([(new, found) for old, new in self.colours if (found := planes[old] & cells)])

    def merged(self, newer: "Recolour") -> "Recolour":
        moved = 0 if self.anchor is None or newer.anchor is None else self.anchor - newer.anchor
        colours = tuple((dict(self.colours) | dict(newer.colours)).items())
        return Recolour(self.region, colours, self.cells | shift(newer.cells, moved), self.anchor)


@dataclass(frozen=True)
class Patch:
    """Replaces one picture by another, and perhaps back."""

    old: Picture
    new: Picture
    toggles: bool
    anchor: int | None = None

    def apply(self, planes: Planes, event: Event) -> Picture:
        vector = 0 if self.anchor is None else event.anchor - self.anchor
        for old, new in ((self.old, self.new), (self.new, self.old))[: 1 + self.toggles]:
            for colour, cells in old:
                if (moved := shift(cells, vector)) & planes[colour] != moved:
                    break
            else:
                return tuple([(colour, shift(cells, vector)) for colour, cells in new])
        return ()


@dataclass(frozen=True)
class Transfer:
    """Carries whatever is in some cells to others, if the cells that it overruns hold what they did."""

    moves: tuple[tuple[int, int], ...]  # cells, vector
    fill: Picture = ()  # for the cells that it empties
    room: Picture = ()  # cells that it overruns, and their colours
    anchor: int | None = None

    @cached_property
    def sources(self) -> int:
        return union(cells for cells, _ in self.moves)

    def apply(self, planes: Planes, event: Event) -> Picture:
        vector = 0 if self.anchor is None else event.anchor - self.anchor
        moves = [(shift(cells, vector), step) for cells, step in self.moves] if vector else self.moves
        sources = shift(self.sources, vector)
        if vector and sources & ~union(planes):
            return ()
        if any(3 * (planes[colour] & front).bit_count() < front.bit_count() for colour, front in self.room):
            return ()
        layers = [
            (colour, union([shift(moved, step) for cells, step in moves if (moved := plane & cells)]))
            for colour, plane in enumerate(planes)
            if plane & sources
        ]
        return (*layers, *self.fill)


Edit = Recolour | Patch | Transfer


def recolourings(change: Change, cells: int, anchor: int | None, may_toggle: bool) -> Iterator[Recolour]:
    pairs = [(old, new) for old, was in crop(change.before, cells) for new, _ in crop(change.after, was)]
    colours = dict(pairs)
    if len(colours) == len(pairs):
        back = {new: old for old, new in pairs} | colours
        for mapping in [back, colours] if may_toggle and back != colours else [colours]:
            for region in ("whole",) if anchor is None else ("own", "part"):
                yield Recolour(region, tuple(mapping.items()), anchor=anchor)
            yield Recolour("cells", tuple(mapping.items()), cells, anchor)


def patches(change: Change, cells: int, anchor: int | None, may_toggle: bool) -> Iterator[Patch]:
    """A small patch is first taken with all that its box holds."""
    box = box_of(cells).cells & ~change.unseen
    boxes = [box, grow(box) & ~change.unseen] if box.bit_count() <= 100 else []
    for region in dict.fromkeys([*[each & ~(change.cells ^ cells) for each in boxes], cells]):
        for toggles in (True, False)[not may_toggle :]:
            yield Patch(crop(change.before, region), crop(change.after, region), toggles, anchor)
