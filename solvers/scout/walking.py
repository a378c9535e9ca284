"""The effect model for direction keys: walks the body to places where something might happen."""

import heapq
import math
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from arcprio import Action, Array
from solvers.scout.body import OPPOSITE_KEYS, STILL, BodyTracker, Stride
from solvers.scout.goals import STRONG_APPEAL, Goals, Relation
from solvers.scout.hazards import Threats, dodge, forecast
from solvers.scout.motion import Sprite, find_moves
from solvers.scout.placements import Lattice, Prospect, find_prospects
from solvers.scout.plans import OVERHEAD, EffectModel, Plan
from solvers.scout.scene import HIDDEN, Scene, Transition, Vector
from solvers.scout.terrain import Passage, Terrain, colour_bits, swept_colours

NO_OFFSET = np.zeros((1, 2), int)
STEP_COSTS = np.array([1.0, 2.5, 2.0, math.inf])  # by Passage


@dataclass
class Survey:
    """One body on one ground, from the place where the body first stood there."""

    body: Sprite
    lattice: Lattice
    prospects: list[Prospect]
    rarity: Array  # of each colour: a scrap of wall is a poor goal
    colours: dict[int, Array]  # for each key, the colours that it runs into from each place

    def index(self, place: Vector) -> int:
        return self.lattice.index((place[0] - self.body.outline.top, place[1] - self.body.outline.left))


@dataclass
class Routes:
    costs: Array
    last_steps: list[tuple[int, int] | None]  # the place and key that lead to each place
    bumps: dict[int, tuple[float, int, int]]  # the same, with a cost, for places believed out of bounds
    untested: set[int]
    ways: dict[int, list[int]] | None = None


class Walking(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.tracker, self.terrain, self.threats = BodyTracker(), Terrain(), Threats()
        self.idle_presses: Counter[int] = Counter()
        self.trust = 1.0
        self.trail = 0.0  # how often a first visit leaves its mark on the ground
        self.stride: Stride | None = None  # what the last action did to the body

    def begin_level(self, scene: Scene) -> None:
        self.tracker.begin_level(scene)
        self.idle_presses = Counter({key: min(count, 4) for key, count in self.idle_presses.items()})
        self.visits: defaultdict[int, Counter[Vector]] = defaultdict(Counter)  # grounds per body and place
        self.visits_here: defaultdict[tuple[int, int], Counter[Vector]] = defaultdict(Counter)
        self.quirks: defaultdict[int, dict[tuple[Vector, int], dict[int, Vector | None]]] = defaultdict(dict)
        self.rebuffs: Counter[tuple[object, ...]] = Counter()  # bumps, by the colours of body and obstacle
        self.surveys: dict[tuple[Any, ...], Survey] = {}
        self.trust = max(self.trust, 0.7)
        self.refusals: Counter[tuple[int, int]] = Counter()  # per body and key, less for good once it moves
        self.pressed_in_vain: set[tuple[int, int]] = set()

    def restart(self, scene: Scene) -> None:
        self.tracker.restart(scene)

    @property
    def context(self) -> int:
        return zlib.crc32(self.tracker.ground.tobytes())

    def visit(self, body: Sprite, place: Vector) -> None:
        here = self.visits_here[identity_of(body), self.context]
        self.visits[identity_of(body)][place] += place not in here
        here[place] += 1

    def surroundings(self, body: Sprite, place: Vector, step: Vector) -> int:
        """A hash of the ground within a step of where the body would land."""
        reach, box = max(map(abs, step)), body.outline
        y, x = place[0] + step[0], place[1] + step[1]
        rows, columns = (
            slice(max(y - reach, 0), y + box.height + reach),
            slice(max(x - reach, 0), x + box.width + reach),
        )
        return zlib.crc32(self.tracker.ground[rows, columns].tobytes())

    def observe(self, transition: Transition) -> bool:
        tracker, key = self.tracker, transition.action.id
        self.stride = None
        if key not in OPPOSITE_KEYS:
            tracker.observe_other(transition)
            return False
        known_body, known_step = tracker.body, tracker.vectors.get(key)
        moves = {} if transition.died else tracker.prepare_step(transition)
        body, ground, context = tracker.body, tracker.ground, self.context
        if body and transition.died:
            if known_step:
                self.threats.learn_death(
                    ground, transition.after.frame, body.outline, known_step, tracker.vectors.values()
                )
            self.learn_step(body, key, None)
            return False
        stride = self.stride = tracker.follow_step(transition, moves)
        moved = stride.shift not in (None, STILL)
        self.idle_presses[key] = 0 if moved else self.idle_presses[key] + (not body or not known_step)
        if not moved:
            self.pressed_in_vain.add((zlib.crc32(transition.before.frame.tobytes()), key))
        if not body or key not in tracker.vectors:
            return False
        ground, tracker.ground = tracker.ground, ground
        expected = not stride.pushed and self.learn_step(body, key, stride.shift or STILL)
        if moved and tracker.body:
            self.threats.learn_survival(tracker.ground, tracker.body.outline, tracker.vectors.values())
            if self.visits[identity_of(body)][place_of(body)] <= 1:
                self.trail += 0.3 * (
                    float((tracker.ground[body.visible] != ground[body.visible]).mean()) - self.trail
                )
            if np.count_nonzero(tracker.ground != ground) > 2:
                self.credit_contacts(tracker.body, tracker.ground)
        tracker.ground = ground
        if tracker.body:
            self.visit(tracker.body, place_of(tracker.body))
        return (
            expected
            and body is known_body
            and known_step == tracker.vectors[key]
            and context == self.context
            and not tracker.rovers
        )

    def credit_contacts(self, body: Sprite, ground: Array) -> None:
        for colour in np.unique(ground[body.visible]).tolist():
            if 0 < np.count_nonzero(ground == colour) < 100:
                self.goals.record_effect(Relation("over", body.outline.colour, colour, False, False))

    def learn_step(self, body: Sprite, key: int, shift: Vector | None) -> bool:
        """`shift` is None for a death. True if the outcome was a plain step, as foreseen."""
        step, place = self.tracker.vectors.get(key), place_of(body)
        if step is None:
            return False
        self.visit(body, (place[0] + step[0], place[1] + step[1]))
        colours = int(swept_colours(colour_bits(self.tracker.ground), body, step, NO_OFFSET)[0])
        outcomes = {Passage.FREE: step, Passage.UNTESTED: step, Passage.BLOCKED: STILL, Passage.LETHAL: None}
        foreseen = self.terrain.predict(colours)
        if shift == STILL:
            blamed = colours & ~self.terrain.passable
            self.rebuffs.update((body.outline.colour, c) for c in range(HIDDEN) if blamed >> c & 1)
        quirks = self.quirks[identity_of(body)].get((place, key), {})
        around = self.surroundings(body, place, step)
        expected = quirks.pop(around, outcomes[foreseen])
        if foreseen == Passage.FREE and shift is not None:
            self.refusals[identity_of(body), key] += 1 if shift == STILL else -1000
            self.trust += 0.1 * ((shift == expected) - self.trust)
        if shift in (step, STILL) or (shift is None and foreseen != Passage.FREE):
            self.terrain.learn(
                colours, {step: Passage.FREE, STILL: Passage.BLOCKED, None: Passage.LETHAL}[shift]
            )
        if outcomes[self.terrain.predict(colours)] != shift:
            self.quirks[identity_of(body)][place, key] = quirks | {around: shift}
        return shift == expected and shift != STILL

    def survey(self, body: Sprite) -> Survey:
        tracker = self.tracker
        gains = tuple((echo.sprite.outline.shape, echo.gain) for echo in tracker.echoes)
        name = identity_of(body), self.context, gains, *tracker.vectors.items()
        if name not in self.surveys or self.surveys[name].index(place_of(body)) < 0:
            lattice = Lattice(body.outline, tracker.vectors.values())
            marks, slack = Scene(tracker.ground).marks, min(1.0, max(lattice.pitch) / 2)
            prospects = find_prospects(body, lattice.offsets, marks, slack)
            for echo in tracker.echoes:
                prospects += find_prospects(echo.sprite, lattice.offsets * echo.gain, marks, slack)
            areas = np.bincount(tracker.ground.ravel(), minlength=HIDDEN + 1)
            rarity = np.minimum(1, max(200, 4 * len(body.ys)) / np.maximum(areas, 1)) ** 2
            bits = colour_bits(tracker.ground)
            colours = {
                key: swept_colours(bits, body, step, lattice.offsets) for key, step in tracker.vectors.items()
            }
            if len(self.surveys) > 64:
                self.surveys.clear()
            self.surveys[name] = Survey(body, lattice, prospects, rarity, colours)
        return self.surveys[name]

    def routes(self, survey: Survey, start: int, keys: list[int]) -> Routes:
        """Dijkstra's algorithm; a step into an untested colour costs extra."""
        vectors, body = self.tracker.vectors, survey.body
        passages = {key: self.terrain.predict_all(survey.colours[key]).tolist() for key in keys}
        ends = {key: survey.lattice.neighbours(vectors[key]).tolist() for key in keys}
        for (place, key), quirks in self.quirks[identity_of(body)].items():
            if key in keys and (index := survey.index(place)) >= 0:
                around = self.surroundings(body, place, vectors[key])
                if around not in quirks:
                    continue
                shift = quirks[around]
                passages[key][index] = {None: Passage.LETHAL, STILL: Passage.BLOCKED}.get(shift, Passage.FREE)
                if shift and shift != STILL:
                    ends[key][index] = survey.index((place[0] + shift[0], place[1] + shift[1]))
        guarded = set(
            self.threats.guarded(self.tracker.ground, body.outline, survey.lattice, vectors.values())
        )
        if guarded:
            ends = {key: [-1 if end in guarded else end for end in ends[key]] for key in keys}
        costs = [math.inf] * len(survey.lattice)
        found = Routes(np.zeros(0), [None] * len(costs), {}, set())
        if self.tracker.rovers:
            found.ways = {
                key: [e if p <= 1 else -1 for e, p in zip(ends[key], passages[key])] for key in keys
            }
        costs[start], queue = 0.0, [(0.0, start)]
        step_costs = STEP_COSTS.tolist()
        while queue:
            cost, index = heapq.heappop(queue)
            for key in keys if cost == costs[index] else ():
                end, passage = ends[key][index], passages[key][index]
                total = cost + step_costs[passage]
                if end < 0 or total >= costs[end]:
                    continue
                if passage == 2:
                    found.bumps.setdefault(end, (total, index, key))
                    continue
                if passage:
                    found.untested.add(end)
                costs[end], found.last_steps[end] = total, (index, key)
                heapq.heappush(queue, (total, end))
        found.costs = np.array(costs)
        found.bumps = {end: bump for end, bump in found.bumps.items() if costs[end] == math.inf}
        return found

    def counts(self, survey: Survey, visits: Counter[Vector]) -> Array:
        counts = np.zeros(len(survey.lattice) + 1)
        for place, count in visits.items():
            counts[survey.index(place)] = count
        return counts[:-1]

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        tracker = self.tracker
        body, keys = tracker.body, [key for key in offered if key in tracker.vectors]
        frame = zlib.crc32(scene.frame.tobytes())
        unknown = [key for key in offered if key in OPPOSITE_KEYS and not (body and key in keys)]
        unknown = [key for key in unknown if (frame, key) not in self.pressed_in_vain]
        trial = None
        if unknown:
            key = min(unknown, key=self.idle_presses.__getitem__)
            trial = Plan(
                [Action(key)], 30 * self.trust / 2.5 ** min(self.idle_presses[key], 20), "finding controls"
            )
        keys = [key for key in keys if body and self.refusals[identity_of(body), key] < 2]
        walk = self.best_walk(body, keys) if body and keys else None
        return max(filter(None, [trial, walk]), key=lambda plan: plan.worth, default=None)

    def best_walk(self, body: Sprite, keys: list[int], retries: int = 2) -> Plan | None:
        survey = self.survey(body)
        start = survey.index(place_of(body))
        if start < 0:
            return None
        routes = self.routes(survey, start, keys)
        costs = routes.costs.copy()
        for end, bump in routes.bumps.items():
            costs[end] = bump[0]
        gains, reasons = self.gains(survey, routes, start)
        worth = gains / (costs + OVERHEAD)
        worth[start] = 0
        best = int(worth.argmax())
        if worth[best] <= 0:
            return None
        steps = [routes.bumps[best][1:]] if best in routes.bumps else []
        while step := routes.last_steps[steps[-1][0] if steps else best]:
            steps.append(step)
        if routes.ways:
            bits = colour_bits(self.tracker.ground)
            tracks = [forecast(rover, step, bits, self.terrain) for rover, step in self.tracker.rovers[:8]]
            safe = dodge(start, best, routes.ways, survey.body.outline, survey.lattice, tracks)
            if not safe and retries and best not in routes.bumps:
                dy, dx = survey.lattice.offsets[best].tolist()
                self.visit(body, place_of(survey.body.shifted(dy, dx)))  # counts as tried, on this ground
                return self.best_walk(body, keys, retries - 1)
            steps = safe[::-1] if safe else steps
        centres = survey.lattice.offsets[[best, *(index for index, _ in steps)]] + survey.body.outline.centre
        path = [(int(x), int(y)) for y, x in centres[::-1]]
        goal = reasons[best]
        purpose = "searching" if goal is None else self.goals.purpose(goal)
        actions = [Action(key) for _, key in reversed(steps)]
        gain = float(gains[best]) * self.trust**2
        opens = min(gain / 2, 20.0) if goal and gain > STRONG_APPEAL / 2 else 0.0
        return Plan(actions, gain, purpose, str(goal or ""), path, opens)

    def gains(self, survey: Survey, routes: Routes, start: int) -> tuple[Array, list[Relation | None]]:
        """What reaching each place promises, and the relation that promises most there."""
        name = identity_of(survey.body)
        ever = self.counts(survey, self.visits[name])
        here = self.counts(survey, self.visits_here[name, self.context])
        here[start] = max(here[start], 1)
        reachable = np.isfinite(routes.costs)
        unvisited = np.count_nonzero(reachable & (ever == 0))
        gains = (0.06 + 2 / (unvisited + 4) + 4 * self.trail**4) * reachable * (here == 0) / (1 + ever) ** 2
        gains[list(routes.untested)] += 0.15 * (here[list(routes.untested)] == 0)
        most, reasons = np.zeros(len(gains)), np.full(len(gains), -1)
        for number, prospect in enumerate(survey.prospects):
            places, cases = prospect.places, prospect.cases
            appeal = self.goals.appeal(prospect.relation) * prospect.share**4
            appeal *= 0.1 if self.terrain.solid >> prospect.relation.target & 1 else 1
            if not self.goals.is_proven(prospect.relation):
                appeal *= survey.rarity[prospect.relation.target] / (1 + self.rebuffs[prospect.relation[1:3]])
            appeal /= self.goals.dilution(prospect.relation, prospect.rivals)
            tries, tries_here = np.zeros((2, len(appeal)))
            np.maximum.at(tries, cases, ever[places])
            np.maximum.at(tries_here, cases, here[places])
            gain = (appeal * (tries_here == 0) / (1 + tries) ** 1.5)[cases]
            if appeal.max() >= STRONG_APPEAL:
                best = places[appeal[cases] == appeal.max()]
                if not reachable[best].any():
                    if (nearest := closest_approach(survey, best, reachable, ever)) is not None:
                        places, gain = np.append(places, nearest), np.append(gain, 0.3 * appeal.max())
                elif start not in best:
                    gain += reachable[places] * (0.1 * appeal / (1 + tries_here + tries) ** 2)[cases]
            gains[places] += gain
            better = gain > most[places]
            most[places[better]], reasons[places[better]] = gain[better], number
        return gains, [
            survey.prospects[number].relation if number >= 0 else None for number in reasons.tolist()
        ]

    def explain_win(self, transition: Transition) -> None:
        body, step = self.tracker.body, self.tracker.vectors.get(transition.action.id)
        self.stride = None
        if not body or not self.tracker.vectors:
            return
        survey = self.survey(body)
        end = survey.index(place_of(body.shifted(*(step or STILL))))
        if step:
            colours = int(swept_colours(colour_bits(self.tracker.ground), body, step, NO_OFFSET)[0])
            self.stride = self.tracker.follow_step(transition, find_moves(transition, step))
            if self.stride.pushed:
                return
            self.terrain.learn(colours, Passage.FREE)
        ever = self.counts(survey, self.visits[identity_of(body)])
        self.goals.record_win(
            prospect.relation for prospect in survey.prospects if prospect.singles_out(end, ever)
        )

    def foresees(self, key: int) -> bool:
        return key in self.tracker.vectors and self.trust > 0.6 and self.tracker.body is not None

    def objects(self) -> list[list[Any]]:
        return [
            [*sprite.outline.box, "echo" if n else "body"] for n, sprite in enumerate(self.tracker.sprites)
        ]


def closest_approach(survey: Survey, targets: Array, reachable: Array, ever: Array) -> int | None:
    """The place nearest to a goal that is out of reach, if the body has never been so near."""
    offsets = survey.lattice.offsets
    distance = np.where(reachable, abs(offsets[:, None] - offsets[targets[:8]]).sum(2).min(1), math.inf)
    nearest = int(distance.argmin())
    return nearest if distance[nearest] < distance[ever > 0].min(initial=math.inf) else None


def identity_of(body: Sprite) -> int:
    return body.outline.shape * 32 + body.outline.colour


def place_of(body: Sprite) -> Vector:
    return body.outline.top, body.outline.left
