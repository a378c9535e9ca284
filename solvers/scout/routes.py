"""The cheapest walk to every place, and the exceptions to the terrain that it must respect."""

import heapq
import math
import zlib
from dataclasses import dataclass

import numpy as np

from arcprio import Array
from solvers.scout.placements import Survey
from solvers.scout.scene import Piece, Vector
from solvers.scout.steering import STILL
from solvers.scout.terrain import Passage, Terrain

STEP_COSTS = (1.0, 2.5, 2.0, math.inf)  # by Passage

Ways = dict[int, list[int]]  # for each key, one entry per place
# What a key did from one place, against the terrain's word, by a hash of the surroundings. None is death.
Quirks = dict[tuple[Vector, int], dict[int, Vector | None]]


def surroundings_hash(ground: Array, body: Piece, place: Vector, step: Vector) -> int:
    """Covers the ground within a step of where the body would land."""
    reach, y, x = max(map(abs, step)), place[0] + step[0], place[1] + step[1]
    rows = ground[max(y - reach, 0) : y + body.height + reach]
    return zlib.crc32(rows[:, max(x - reach, 0) : x + body.width + reach].tobytes())


def expected_steps(
    survey: Survey, terrain: Terrain, quirks: Quirks, vectors: dict[int, Vector], guarded: set[int]
) -> tuple[Ways, Ways]:
    """Where each key leads from each place (-1 for nowhere), and the kind of passage."""
    ends = {key: survey.lattice.neighbours(step).tolist() for key, step in vectors.items()}
    passages = {key: terrain.predict_all(survey.colours[key]).tolist() for key in vectors}
    for (place, key), outcomes in quirks.items():
        if key not in vectors or (index := survey.index(place)) < 0:
            continue
        around = surroundings_hash(survey.ground, survey.body.outline, place, vectors[key])
        if around in outcomes:
            shift = outcomes[around]
            passages[key][index] = {None: Passage.LETHAL, STILL: Passage.BLOCKED}.get(shift, Passage.FREE)
            if shift and shift != STILL:
                ends[key][index] = survey.index((place[0] + shift[0], place[1] + shift[1]))
    if guarded:
        ends = {key: [-1 if end in guarded else end for end in ends[key]] for key in ends}
    return ends, passages


def open_ways(ends: Ways, passages: Ways) -> Ways:
    return {
        key: [end if passage <= Passage.UNTESTED else -1 for end, passage in zip(ends[key], passages[key])]
        for key in ends
    }


@dataclass
class Routes:
    costs: Array  # of standing on each place, or else of bumping into it
    reachable: Array
    last_steps: list[tuple[int, int] | None]  # the place and key that lead to each place
    untested: list[int]  # places entered through a colour never tried

    def steps_to(self, place: int) -> list[tuple[int, int]]:
        steps: list[tuple[int, int]] = []
        while step := self.last_steps[steps[-1][0] if steps else place]:
            steps.append(step)
        return steps[::-1]


def find_routes(start: int, ends: Ways, passages: Ways) -> Routes:
    """Dijkstra's algorithm. A place that is blocked off can still be bumped into, to see what that does."""
    costs = [math.inf] * len(next(iter(ends.values())))
    last_steps: list[tuple[int, int] | None] = [None] * len(costs)
    bumps: dict[int, tuple[float, tuple[int, int]]] = {}
    costs[start], queue, untested, blocked = 0.0, [(0.0, start)], set(), int(Passage.BLOCKED)
    while queue:
        cost, index = heapq.heappop(queue)
        for key in ends if cost == costs[index] else ():
            end, passage = ends[key][index], passages[key][index]
            total = cost + STEP_COSTS[passage]
            if end < 0 or total >= costs[end]:
                continue
            if passage == blocked:
                bumps.setdefault(end, (total, (index, key)))
                continue
            if passage:
                untested.add(end)
            costs[end], last_steps[end] = total, (index, key)
            heapq.heappush(queue, (total, end))
    reachable = np.isfinite(costs)
    for end, bump in bumps.items():
        if not reachable[end]:
            costs[end], last_steps[end] = bump
    return Routes(np.array(costs), reachable, last_steps, list(untested))
