"""Reads a change as lanes of cells that each move by one vector: a ring turns, or a bar grows."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from solvers.scout.bits import DIRECTIONS, distance, flood, parts, places, shape_of, shift, union
from solvers.scout.board import commonest, crop
from solvers.scout.edits import Change, Transfer

MAX_SLOTS, MAX_LOOSE_SLOTS = 100, 12  # changed parts: if every colour keeps its area, and if not
MIN_LOOSE_CHANGE = 3  # cells
STEPS = {way * length: length for way in DIRECTIONS for length in range(1, 9)}
Sightings = list[tuple[Change, int]]  # each with how far its event lay from that of the last
Lanes = list[tuple[int, int]]  # each a vector, and the cells that it feeds


def transfer(sightings: Sightings, anchor: int | None, tiled: bool) -> Transfer | None:
    """One that goes with its event must be a permutation; any other may have loose ends."""
    (before, after, *_), _ = sightings[-1]
    changed = union(shift(change.cells, -apart) for change, apart in sightings)
    slots = [1 << place for place in places(changed)] if tiled else list(parts(changed))
    keeps_areas = all(old.bit_count() == new.bit_count() for old, new in zip(before, after))
    if len(slots) > (MAX_SLOTS if keeps_areas else MAX_LOOSE_SLOTS):
        return None
    lengths = STEPS if anchor is None and changed.bit_count() >= MIN_LOOSE_CHANGE else {}
    lengths = lengths | (leaps(sightings, slots) if keeps_areas else {})
    by_length = defaultdict[int, Lanes](list)
    for v, length in sorted(lengths.items(), key=lambda each: each[1]):
        if fit := fit_of(v, sightings, changed) & (-1 if anchor is None else changed & shift(changed, v)):
            by_length[length] += [(v, lane) for lane in lanes_of(v, fit, changed, tiled)]
    ranked = sorted(by_length.values(), key=lambda lanes: merit(lanes, slots, changed), reverse=True)
    moves, sent, fed = choose(ranked, changed)
    if not fed & changed or changed & ~sent & ~fed or (anchor is not None and sent != fed):
        return None
    fronts = filter(None, (shift(sources, v) & ~sent for v, sources in moves.items()))
    room = tuple((commonest(before, front & changed or front), front) for front in fronts)
    return Transfer(tuple((cells, v) for v, cells in moves.items()), crop(after, sent & ~fed), room, anchor)


def choose(ranked: list[Lanes], changed: int) -> tuple[dict[int, int], int, int]:
    """The cells that move by each vector; then all that are sent, and all that are fed, none twice."""
    moves, sent, fed = dict[int, int](), 0, 0
    for lanes in ranked:
        for v, lane in sorted(lanes, key=lambda each: -(each[1] & changed).bit_count()):
            lane &= ~fed & ~shift(sent, v)
            sources = shift(lane, -v)
            if (lane | sources) & changed & ~fed & ~sent or (lane & changed and sources & fed):
                moves[v], sent, fed = moves.get(v, 0) | sources, sent | sources, fed | lane
    return moves, sent, fed


def leaps(sightings: Sightings, slots: list[int]) -> dict[int, int]:
    """Vectors, and their lengths, to each slot from any that always held what came; none if one lacks it."""
    if len(set(map(shape_of, slots))) > 1:
        return {}
    groups = [(spots := union(slot & -slot for slot in slots), spots)]  # sources, and the sinks that they fit
    for (before, after, *_), apart in sightings:
        colours = [(shift(old, -apart), shift(new, -apart)) for old, new in zip(before, after) if new]
        groups = [
            (sources & old, fed) for sources, sinks in groups for old, new in colours if (fed := sinks & new)
        ]
        if not all(sources for sources, _ in groups):
            return {}
    pairs = (pair for sources, sinks in groups for pair in product(places(sources), places(sinks)))
    return {end - start: distance(start, end) for start, end in pairs if start != end}


def fit_of(vector: int, sightings: Sightings, changed: int) -> int:
    """The cells that have always taken what lay one vector back."""
    fit = -1
    for (before, after, *_), apart in reversed(sightings):
        fit &= shift(union([shift(old, vector) & new for old, new in zip(before, after) if old]), -apart)
        if not fit & (changed | shift(changed, vector)):
            return 0
    return fit


def lanes_of(vector: int, fit: int, changed: int, tiled: bool) -> Iterator[int]:
    """The runs of `fit` that pass through a change. In a drawing, a part moves whole or not at all."""
    seeds = changed & (fit | shift(fit, -vector))
    seeds &= -1 if tiled or not seeds else ~flood(changed ^ seeds, changed)
    while seeds:
        lane, seed = 0, flood(seeds & -seeds, seeds)
        longer = (seed | shift(seed, vector)) & fit
        while longer != lane:
            lane, longer = longer, (longer | shift(longer, vector) | shift(longer, -vector)) & fit
        seeds &= ~seed & ~lane
        yield lane


def merit(lanes: Lanes, slots: list[int], changed: int) -> tuple[int, bool]:
    """How much the lanes of one length explain, and whether they fill any part to the brim."""
    fed, sent = union(lane for _, lane in lanes), union(shift(lane, -v) for v, lane in lanes)
    return ((fed | sent) & changed).bit_count(), any(slot & fed == slot for slot in slots)
