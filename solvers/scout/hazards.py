"""What kills the body from a distance, and how to step round things that move by themselves."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from arcprio import Array
from solvers.scout.motion import Sprite
from solvers.scout.placements import Lattice
from solvers.scout.plans import best_first_search, steps_back_from
from solvers.scout.scene import SIDE, Piece, Vector
from solvers.scout.terrain import Passage, Terrain, swept_colours

HORIZON = 48
DODGING_SEARCH_LIMIT = 2500
QUARTER_TURNS = {(-1, 0): 0, (0, 1): 1, (1, 0): 2, (0, -1): 3}


def window(frame: Array, box: Piece) -> Array | None:
    inside = 0 <= box.top <= SIDE - box.height and 0 <= box.left <= SIDE - box.width
    return frame[box.top : box.top + box.height, box.left : box.left + box.width] if inside else None


def facing(patch: Array, step: Vector) -> bytes:
    """The patch turned so that `step` points up: a threat is the same from every side."""
    return np.rot90(patch, QUARTER_TURNS.get((int(np.sign(step[0])), int(np.sign(step[1]))), 0)).tobytes()


class Threats:
    """Neighbours that struck when the body stepped beside them."""

    def __init__(self) -> None:
        self.patterns: dict[bytes, int] = {}  # each with its main colour

    def neighbours(
        self, ground: Array, landing: Piece, steps: Iterable[Vector]
    ) -> Iterator[tuple[Piece, bytes]]:
        for step in steps:
            box = landing.moved(*step)
            if (patch := window(ground, box)) is not None:
                yield box._replace(colour=int(np.bincount(patch.ravel()).argmax())), facing(patch, step)

    def learn_death(
        self, ground: Array, after: Array, origin: Piece, step: Vector, steps: Iterable[Vector]
    ) -> None:
        for box, pattern in self.neighbours(ground, origin.moved(*step), steps):
            moved = window(ground != after, box)
            if moved is not None and moved.any() and box[2:] != origin[2:] and len(set(pattern)) > 1:
                self.patterns[pattern] = box.colour

    def learn_survival(self, ground: Array, landing: Piece, steps: Iterable[Vector]) -> None:
        for _, pattern in self.neighbours(ground, landing, steps) if self.patterns else ():
            self.patterns.pop(pattern, None)

    def guarded(self, ground: Array, outline: Piece, lattice: Lattice, steps: Iterable[Vector]) -> list[int]:
        places = []
        for colour in set(self.patterns.values()):
            ys, xs = (lattice.offsets + np.array(outline[2:4])).clip(0, SIDE - 2).T
            for dy, dx in lattice.offsets[(ground[ys, xs] == colour) | (ground[ys + 1, xs + 1] == colour)][
                :32
            ].tolist():
                if (patch := window(ground, outline.moved(dy, dx))) is not None:
                    struck = [step for step in steps if facing(patch, step) in self.patterns]
                    places += [lattice.index((dy - step[0], dx - step[1])) for step in struck]
        return [place for place in places if place >= 0]


def forecast(rover: Sprite, step: Vector, bits: Array, terrain: Terrain) -> list[Piece]:
    """Where a rover will be after each action, if it goes straight and turns at what stops the body."""
    line = np.arange(-HORIZON, HORIZON + 1)[:, None] * step
    stopped = {
        way: terrain.predict_all(swept_colours(bits, rover, (way * step[0], way * step[1]), line))
        != Passage.FREE
        for way in (1, -1)
    }
    at, way, boxes = HORIZON, 1, [rover.outline]
    for _ in range(HORIZON - 1):
        way = -way if stopped[way][at] else way
        at += 0 if stopped[way][at] else way
        boxes.append(rover.outline.moved(*line[at].tolist()))
    return boxes


def dodge(
    start: int,
    goal: int,
    ways: dict[int, list[int]],
    outline: Piece,
    lattice: Lattice,
    tracks: list[list[Piece]],
) -> list[tuple[int, int]] | None:
    """The (place, key) steps of a walk that never meets a rover. `ways[key][place]` is -1 where barred."""
    ys, xs = (lattice.offsets + np.array(outline[2:4])).T
    taken = np.zeros((HORIZON, len(lattice)), bool)
    for track in tracks:
        top, left = np.array([(box.top, box.left) for box in track]).T[:, :, None]
        taken |= (
            (ys < top + track[0].height)
            & (ys + outline.height > top)
            & (xs < left + track[0].width)
            & (xs + outline.width > left)
        )
    busy, steps_left = taken.tolist(), steps_to_place(goal, ways)

    def successors(
        careful: bool, state: tuple[int, int]
    ) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        place, time = state
        for key, ends in ways.items() if time + 1 < HORIZON else ():
            end = ends[place]
            head_on = careful and busy[time][end] and busy[time + 1][place]
            if end in steps_left and not busy[time + 1][end] and not head_on:
                yield (place, key), (end, time + 1)

    if start not in steps_left:
        return None
    for careful in (True, False):  # passing through a rover head-on is sometimes allowed
        steps, remaining = best_first_search(
            (start, 0), partial(successors, careful), lambda s: steps_left[s[0]], DODGING_SEARCH_LIMIT
        )
        if not remaining or steps_left[start] - remaining > HORIZON / 2:
            return steps
    return None


def steps_to_place(goal: int, ways: dict[int, list[int]]) -> dict[int, int]:
    return steps_back_from(
        goal, ((place, end) for ends in ways.values() for place, end in enumerate(ends) if end >= 0)
    )
