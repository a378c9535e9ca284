"""The effect model for boxes that the body pushes ahead of it, one step at a time."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from arcprio import RESET, Action, Array
from solvers.scout.goals import Goals, Relation
from solvers.scout.motion import Sprite, colours_at
from solvers.scout.placements import Survey
from solvers.scout.plans import EffectModel, Plan, best_first_search, steps_back_from
from solvers.scout.routes import Ways, open_ways
from solvers.scout.scene import HIDDEN, Scene, Transition, Vector
from solvers.scout.walking import Walking

PUSHING_SEARCH_LIMIT = 20_000
MAX_BOXES = 8
NEVER = 1000

Yard = tuple[int, frozenset[int]]  # the places of the body and of the boxes


class Pushing(EffectModel):
    def __init__(self, goals: Goals, walking: Walking) -> None:
        self.goals, self.walking = goals, walking
        self.box_colours = np.zeros(HIDDEN + 1, bool)
        self.box_colour = 0
        self.pixels: tuple[Array, Array] | None = None  # a box, relative to a body standing in its place
        self.body_size = (0, 0)

    def begin_level(self, scene: Scene) -> None:
        self.floor: dict[Vector, bytes] = {}  # how each place looked with no box on it
        self.tries: Counter[bytes] = Counter()
        self.hopeless: set[tuple[bytes, frozenset[Vector]]] = set()
        self.surprises = 0
        self.aim: Relation | None = None
        self.pushes = 0

    def restart(self, scene: Scene) -> None:
        self.pushes = 0

    def observe(self, transition: Transition) -> bool:
        stride, body = self.walking.stride, self.walking.tracker.body
        if not stride or not stride.shift or not body or stride.shift == (0, 0):
            self.surprises += self.aim is not None and transition.action.id in self.walking.vectors
            self.aim = None
            return False
        if box := stride.pushed:
            self.pushes += 1
            self.box_colour = self.box_colour if self.pixels else box.outline.colour
            self.body_size = body.outline[4:]
            self.pixels = box.ys - body.outline.top, box.xs - body.outline.left
            self.box_colours[box.colours] = True
            self.box_colours[
                colours_at(transition.after.frame, box.ys + stride.shift[0], box.xs + stride.shift[1])
            ] = True
            self.box_colours[[HIDDEN, int(transition.before.colour_areas.argmax())]] = False
            self.walking.terrain.mark_solid(sum(1 << int(colour) for colour in self.box_colours.nonzero()[0]))
        return True

    def read_cells(self, survey: Survey, body: Sprite) -> tuple[list[Vector], Array]:
        """Each place of the lattice, and the ground where a box there would be."""
        box = body.outline
        ys, xs = (
            self.pixels
            if self.pixels and box[4:] == self.body_size
            else (body.ys - box.top, body.xs - box.left)
        )
        places = survey.lattice.offsets + survey.body.place
        cells = colours_at(self.walking.tracker.ground, places[:, :1] + ys, places[:, 1:] + xs)
        return list(map(tuple, places.tolist())), cells.astype(np.uint8)

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        tracker, self.aim = self.walking.tracker, None
        if not self.pixels or not tracker.body or not self.walking.vectors or self.surprises > 8:
            return None
        if not self.walking.terrain.solid >> self.box_colour & 1 or tracker.body.palette[self.box_colour]:
            return None
        survey = self.walking.survey(tracker.body)
        places, cells = self.read_cells(survey, tracker.body)
        boxes = frozenset(self.box_colours[cells].all(1).nonzero()[0].tolist())
        start = survey.index(tracker.body.place)
        if not 0 < len(boxes) <= MAX_BOXES or start < 0:
            return None
        self.floor |= {
            place: cells[n].tobytes() for n, place in enumerate(places) if n not in boxes and n != start
        }
        ways = self.ways_without_boxes(survey, offered)
        standing = {end for ends in ways.values() for end in ends}
        kinds: dict[bytes, list[int]] = {}
        for n, place in enumerate(places):
            if n in standing and place in self.floor:
                kinds.setdefault(self.floor[place], []).append(n)
        commonest = max(kinds, key=lambda kind: len(kinds[kind]), default=b"")
        options = [
            (self.relation_to(kind, commonest), kind) for kind in kinds if len(kinds[kind]) <= MAX_BOXES
        ]
        appeals = {
            kind: self.goals.appeal(relation)
            * (12 if len(kinds[kind]) == len(boxes) else 4)
            / 8 ** self.tries[kind]
            for relation, kind in options
            if kind != commonest and self.tries[kind] < 8
        }
        for relation, kind in sorted(options, key=lambda option: -appeals.get(option[1], 0))[:2]:
            targets, layout = frozenset(kinds[kind]), frozenset(places[n] for n in boxes)
            if kind not in appeals:
                continue
            purpose = self.goals.purpose(relation)
            if (kind, layout) not in self.hopeless:
                keys, remaining = plan_pushes((start, boxes), targets, ways)
                if keys and not remaining:
                    self.aim = relation
                    return Plan([Action(key) for key in keys], appeals[kind], purpose, str(relation))
                self.tries[kind] += not remaining or not self.pushes
                self.hopeless.add((kind, layout))
            if self.pushes:
                return Plan(
                    [Action(RESET)], appeals[kind] / 2 / 8 ** self.tries[kind], purpose, str(relation)
                )
        return None

    def relation_to(self, kind: bytes, floor: bytes) -> Relation:
        colours = [own % HIDDEN for own, plain in zip(kind, floor) if own != plain] or [0]
        colour = max(colours, key=colours.count)
        return Relation("pushed onto", self.box_colour, colour, False, False)

    def ways_without_boxes(self, survey: Survey, offered: list[int]) -> Ways:
        """Where each key leads from each place if no box is in the way; -1 where it is barred."""
        terrain = self.walking.terrain
        vectors = {key: step for key, step in self.walking.vectors.items() if key in offered}
        ends = {key: survey.lattice.neighbours(step).tolist() for key, step in vectors.items()}
        passages = {key: terrain.predict_all(survey.colours[key] & ~terrain.solid).tolist() for key in ends}
        return open_ways(ends, passages)

    def explain_win(self, transition: Transition) -> None:
        aim, stride = self.aim, self.walking.stride
        self.observe(transition)
        if stride and stride.pushed and stride.shift and not aim:
            under = colours_at(transition.before.frame, *stride.pushed.shifted(*stride.shift).visible)
            under = under[under != transition.before.colour_areas.argmax()]
            main = int(np.bincount(under, minlength=1).argmax())
            aim = Relation("pushed onto", self.box_colour, main, False, False)
        if aim:
            self.goals.record_win([aim])


def plan_pushes(start: Yard, targets: frozenset[int], ways: Ways) -> tuple[list[int], float]:
    pushes = [
        (ahead, ends[ahead]) for ends in ways.values() for ahead in ends if ahead >= 0 and ends[ahead] >= 0
    ]
    tables = [steps_back_from(target, pushes) for target in targets]
    layouts: dict[frozenset[int], int] = {}

    def distance(yard: Yard) -> float:
        boxes = yard[1]
        if boxes not in layouts:
            steps = [[table.get(box, NEVER) for box in boxes] for table in tables]
            per_target, per_box = sum(map(min, steps)), sum(map(min, zip(*steps)))
            spare = len(boxes) - len(targets)
            layouts[boxes] = 2 * max(per_target * (spare >= 0), per_box * (spare <= 0))
        return layouts[boxes]

    def successors(yard: Yard) -> Iterator[tuple[int, Yard]]:
        body, boxes = yard
        for key, ends in ways.items():
            ahead = ends[body]
            if ahead >= 0 and ahead not in boxes:
                yield key, (ahead, boxes)
            elif ahead >= 0 and ends[ahead] >= 0 and ends[ahead] not in boxes:
                pushed = ahead, boxes - {ahead} | {ends[ahead]}
                if distance(pushed) < NEVER:
                    yield key, pushed

    if distance(start) >= NEVER:
        return [], NEVER
    return best_first_search(start, successors, distance, PUSHING_SEARCH_LIMIT)
