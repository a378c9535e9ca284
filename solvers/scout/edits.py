"""The vocabulary of rules: the ways in which a board can change, and how each is read off a change."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solvers.scout import bits
from solvers.scout.bits import ROW, box_of, flood, grow, parts, shift, union
from solvers.scout.board import Picture, Planes, colour_at, commonest, crop, difference
from solvers.scout.events import Event, Events

MAX_SLOTS = 100
MAX_LANE_PARTS = 12
MIN_LANE_CHANGE = 3  # cells
MAX_LANE_STEP = 8


class Change(NamedTuple):
    """What an action did besides moving things."""

    before: Planes
    after: Planes
    cells: int
    unseen: int  # ground that was only guessed at
    events: Events

    @property
    def keeps_areas(self) -> bool:
        return all(old.bit_count() == new.bit_count() for old, new in zip(self.before, self.after))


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
        return tuple((new, found) for old, new in self.colours if (found := planes[old] & cells))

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
            if not any(shift(cells, vector) & ~planes[colour] for colour, cells in old):
                return tuple((colour, shift(cells, vector)) for colour, cells in new)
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


def permutation(sightings: list[tuple[Change, int]], anchor: int | None, tiled: bool) -> Transfer | None:
    """Each slot is fed by the nearest one that has always held the colour that arrived.

    A sighting is a change, with how far its event lay from the newest one's.
    """
    sightings = [each for each in sightings if each[0].cells and each[0].keeps_areas]
    changed = union(shift(change.cells, -apart) for change, apart in sightings)
    slots = [1 << place for place in bits.places(changed)] if tiled else parts(changed)
    shapes = set(map(bits.shape_of, slots)) if 2 <= len(slots) <= MAX_SLOTS else set()
    if len(shapes) != 1 or (shapes == {1} and not tiled):
        return None
    spots = [bits.first(slot) for slot in slots]
    was = np.array([[colour_at(c.before, max(0, spot + apart)) for spot in spots] for c, apart in sightings])
    now = np.array([[colour_at(c.after, max(0, spot + apart)) for spot in spots] for c, apart in sightings])
    points = np.array([bits.row_column(spot) for spot in spots])
    sources, sinks = (was[:, :, None] == now[:, None, :]).all(0).nonzero()
    choices = np.minimum(np.bincount(sources)[sources], np.bincount(sinks)[sinks]) if len(sinks) else sinks
    moves: dict[int, int] = {}
    sent, fed = set(), set()
    for pair in np.lexsort((((points[sources] - points[sinks]) ** 2).sum(1), choices > 1)):
        source, sink = int(sources[pair]), int(sinks[pair])
        if source not in sent and sink not in fed:
            sent.add(source)
            fed.add(sink)
            vector = spots[sink] - spots[source]
            moves[vector] = moves.get(vector, 0) | slots[source]
    if len(sent) < len(slots):
        return None
    return Transfer(tuple((cells, vector) for vector, cells in moves.items()), anchor=anchor)


def lane_shifts(change: Change) -> Iterator[Transfer]:
    """All that lies in a few lanes moves along them: a bar grows, or water falls with what floats on it."""
    if len(parts(change.cells)) > MAX_LANE_PARTS or change.cells.bit_count() < MIN_LANE_CHANGE:
        return
    before, after, changed = change.before, change.after, difference(change.before, change.after)
    for along in (ROW, 1):
        for length in range(1, MAX_LANE_STEP + 1):
            if lanes := lanes_of(before, after, length * along, along):
                ends = [(shift(lane, -v) & ~lane, lane & ~shift(lane, -v)) for v, lane in lanes.items()]
                fill = tuple((commonest(after, back & changed or back), back) for back, _ in ends)
                room = tuple((commonest(before, front & changed or front), front) for _, front in ends)
                yield Transfer(tuple((shift(lane, -v), v) for v, lane in lanes.items()), fill, room)
                break


def lanes_of(before: Planes, after: Planes, vector: int, along: int) -> dict[int, int]:
    """For a vector and its opposite, the cells that it has filled; nothing unless they explain all."""
    fits = {v: union(shift(old, v) & new for old, new in zip(before, after)) for v in (vector, -vector)}
    lanes, is_shift = dict[int, int](), False
    for part in parts(difference(before, after)):
        v = max(fits, key=lambda v: ((part & fits[v]).bit_count(), (shift(part, v) & fits[v]).bit_count()))
        if part & ~fits[v] & ~shift(fits[v], -v):
            return {}
        lane, is_shift = (part | shift(part, v)) & fits[v], is_shift or not part & ~fits[v]
        while (longer := (lane | lane << along | lane >> along) & fits[v]) != lane:
            lane = longer
        lanes[v] = lanes.get(v, 0) | lane
    return lanes if is_shift else {}
