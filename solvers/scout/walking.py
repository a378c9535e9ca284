"""The effect model for direction keys: walks the body to places where something might happen."""

import zlib
from collections import Counter, defaultdict
from functools import partial
from typing import Any

import numpy as np

from arcprio import Action, Array
from solvers.scout.body import BodyTracker, Stride
from solvers.scout.goals import STRONG_APPEAL, Goals, Relation
from solvers.scout.hazards import Threats, dodge, forecast
from solvers.scout.lures import Lures
from solvers.scout.motion import Sprite, find_moves
from solvers.scout.placements import Prospect, Survey
from solvers.scout.plans import OVERHEAD, EffectModel, Plan
from solvers.scout.routes import Quirks, Ways, expected_steps, find_routes, open_ways, surroundings_hash
from solvers.scout.scene import HIDDEN, Scene, Transition, Vector
from solvers.scout.steering import OPPOSITE_KEYS, STILL
from solvers.scout.terrain import Passage, Terrain, colour_bits, colours_ahead

UNKNOWN_KEY_GAIN = 30
MAX_SURVEYS = 64
MAX_ROVERS = 8


class Walking(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.tracker, self.terrain, self.threats = BodyTracker(), Terrain(), Threats()
        self.vectors = self.tracker.steering.vectors
        self.idle_presses: Counter[int] = Counter()
        self.trust = 1.0  # how often a plain step has gone as foreseen, lately
        self.trail = 0.0  # how often a first visit leaves its mark on the ground
        self.stride: Stride | None = None  # what the last action did to the body

    def begin_level(self, scene: Scene) -> None:
        self.tracker.begin_level(scene)
        self.trust = max(self.trust, 0.7)
        self.idle_presses = Counter({key: min(count, 4) for key, count in self.idle_presses.items()})
        self.pressed_in_vain: set[tuple[bytes, int]] = set()
        self.surveys: dict[tuple[Any, ...], Survey] = {}
        self.rebuffs: Counter[tuple[object, ...]] = Counter()  # bumps, by the colours of body and obstacle
        # These are kept for each body, by its look.
        self.visits: defaultdict[int, Counter[Vector]] = defaultdict(Counter)
        self.visits_here: defaultdict[tuple[int, int], Counter[Vector]] = defaultdict(Counter)
        self.quirks: defaultdict[int, Quirks] = defaultdict(dict)
        self.refusals: Counter[tuple[int, int]] = Counter()  # of a key; far below zero once it has worked

    def restart(self, scene: Scene) -> None:
        self.tracker.restart(scene)

    @property
    def context(self) -> int:
        """Changes whenever anything but the body and its companions does."""
        return zlib.crc32(self.tracker.ground.tobytes())

    def visit(self, body: Sprite, ground: Array) -> None:
        here = self.visits_here[body.look, zlib.crc32(ground.tobytes())]
        self.visits[body.look][body.place] += body.place not in here
        here[body.place] += 1

    def observe(self, transition: Transition) -> bool:
        tracker, key = self.tracker, transition.action.id
        self.stride = None
        if key not in OPPOSITE_KEYS:
            tracker.observe_other(transition)
            return False
        known_body, known_step = tracker.body, self.vectors.get(key)
        moves = {} if transition.died else tracker.prepare_step(transition)
        body, ground, context = tracker.body, tracker.ground, self.context
        if body and transition.died:
            if known_step:
                steps = self.vectors.values()
                self.threats.learn_death(ground, transition.after.frame, body.outline, known_step, steps)
                self.learn_step(body, ground, key, None)
            return False
        stride = self.stride = tracker.follow_step(transition, moves)
        moved = stride.shift not in (None, STILL)
        self.idle_presses[key] = 0 if moved else self.idle_presses[key] + (not body or not known_step)
        if not moved:
            self.pressed_in_vain.add((transition.before.key, key))
        if not body or key not in self.vectors:
            return False
        foreseen = not stride.pushed and self.learn_step(body, ground, key, stride.shift or STILL)
        if tracker.body:
            if moved:
                self.learn_side_effects(body, tracker.body, ground)
            self.visit(tracker.body, tracker.ground)
        same_world = context == self.context and not tracker.companions.rovers
        return foreseen and same_world and body is known_body and known_step == self.vectors[key]

    def learn_step(self, body: Sprite, ground: Array, key: int, shift: Vector | None) -> bool:
        """`shift` is None for a death. True if the body moved as foreseen."""
        step = self.vectors[key]
        self.visit(body.shifted(*step), ground)
        colours = colours_ahead(ground, body, step)
        outcomes = {Passage.FREE: step, Passage.UNTESTED: step, Passage.BLOCKED: STILL, Passage.LETHAL: None}
        passage = self.terrain.predict(colours)
        if shift == STILL:
            blamed = colours & ~self.terrain.passable
            self.rebuffs.update((body.outline.colour, c) for c in range(HIDDEN) if blamed >> c & 1)
        quirks = self.quirks[body.look].get((body.place, key), {})
        around = surroundings_hash(ground, body.outline, body.place, step)
        expected = quirks.pop(around, outcomes[passage])
        if passage == Passage.FREE and shift is not None:
            self.refusals[body.look, key] += 1 if shift == STILL else -1000
            self.trust += 0.1 * ((shift == expected) - self.trust)
        if shift in (step, STILL):
            self.terrain.learn(colours, Passage.FREE if shift == step else Passage.BLOCKED)
        elif shift is None and passage != Passage.FREE:
            self.terrain.learn(colours, Passage.LETHAL)
        if outcomes[self.terrain.predict(colours)] != shift:
            self.quirks[body.look][body.place, key] = quirks | {around: shift}
        return shift == expected and shift != STILL

    def learn_side_effects(self, was: Sprite, now: Sprite, old_ground: Array) -> None:
        changed = self.tracker.ground != old_ground
        self.threats.learn_survival(old_ground, now.outline, self.vectors.values())
        if self.visits[was.look][was.place] <= 1:
            self.trail += 0.3 * (np.count_nonzero(changed[was.visible]) / len(was.ys) - self.trail)
        for colour in np.unique(old_ground[now.visible]).tolist() if np.count_nonzero(changed) > 2 else ():
            if np.count_nonzero(old_ground == colour) < 100:
                self.goals.record_effect(Relation("over", now.outline.colour, colour, False, False))

    def survey(self, body: Sprite) -> Survey:
        echoes = [(echo.sprite, echo.gain) for echo in self.tracker.companions.echoes]
        name = (
            body.look,
            self.context,
            *((e.outline.shape, gain) for e, gain in echoes),
            *self.vectors.items(),
        )
        if name not in self.surveys or self.surveys[name].index(body.place) < 0:
            if len(self.surveys) > MAX_SURVEYS:
                self.surveys.clear()
            self.surveys[name] = Survey(body, echoes, self.tracker.ground, self.vectors)
        return self.surveys[name]

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        body, plans = self.tracker.body, []
        unknown = [key for key in offered if key in OPPOSITE_KEYS and not (body and key in self.vectors)]
        if untried := [key for key in unknown if (scene.key, key) not in self.pressed_in_vain]:
            key = min(untried, key=self.idle_presses.__getitem__)
            gain = UNKNOWN_KEY_GAIN * self.trust / 2.5 ** min(self.idle_presses[key], 20)
            plans.append(Plan([Action(key)], gain, "finding controls"))
        usable = [
            key for key in offered if body and key in self.vectors and self.refusals[body.look, key] < 2
        ]
        if body and usable and (walk := self.best_walk(body, {key: self.vectors[key] for key in usable})):
            plans.append(walk)
        return max(plans, key=lambda plan: plan.worth, default=None)

    def best_walk(self, body: Sprite, vectors: dict[int, Vector], retries: int = 2) -> Plan | None:
        survey = self.survey(body)
        if (start := survey.index(body.place)) < 0:
            return None
        guarded = self.threats.guarded(
            survey.ground, survey.body.outline, survey.lattice, self.vectors.values()
        )
        ends, passages = expected_steps(survey, self.terrain, self.quirks[body.look], vectors, set(guarded))
        routes = find_routes(start, ends, passages)
        ever, here = (
            survey.tally(self.visits[body.look]),
            survey.tally(self.visits_here[body.look, self.context]),
        )
        here[start] = max(here[start], 1)
        gains, reasons = Lures(survey, routes, start, ever, here).weigh(
            partial(self.appeal, survey), self.trail
        )
        worth = gains / (routes.costs + OVERHEAD)
        worth[start] = 0
        if worth[best := int(worth.argmax())] <= 0:
            return None
        steps = routes.steps_to(best)
        if self.tracker.companions.rovers:
            safe = self.safe_steps(survey, start, best, open_ways(ends, passages))
            if not safe and retries and routes.reachable[best]:
                self.visit(survey.body.shifted(*survey.lattice.offsets[best].tolist()), survey.ground)
                return self.best_walk(body, vectors, retries - 1)  # with that place counted as tried
            steps = safe or steps
        goal = survey.prospects[reasons[best]].relation if reasons[best] >= 0 else None
        centres = survey.lattice.offsets[[*(index for index, _ in steps), best]] + survey.body.outline.centre
        gain = float(gains[best]) * self.trust**2
        return Plan(
            [Action(key) for _, key in steps],
            gain,
            self.goals.purpose(goal) if goal else "searching",
            str(goal or ""),
            path=[(int(x), int(y)) for y, x in centres],
            opens=min(gain / 2, 20.0) if goal and gain > STRONG_APPEAL / 2 else 0.0,
        )

    def safe_steps(self, survey: Survey, start: int, goal: int, ways: Ways) -> list[tuple[int, int]] | None:
        bits, rovers = colour_bits(survey.ground), self.tracker.companions.rovers[:MAX_ROVERS]
        tracks = [forecast(rover, step, bits, self.terrain) for rover, step in rovers]
        return dodge(start, goal, ways, survey.body.outline, survey.lattice, tracks)

    def appeal(self, survey: Survey, prospect: Prospect) -> Array:
        """Of each of a prospect's cases. Boxes, scraps of wall and things already bumped into count less."""
        relation = prospect.relation
        appeal: Array = self.goals.appeal(relation) * prospect.share**4
        appeal *= 0.1 if self.terrain.solid >> relation.target & 1 else 1
        if not self.goals.is_proven(relation):
            appeal *= survey.rarity[relation.target] / (1 + self.rebuffs[relation[1:3]])
        return appeal / self.goals.dilution(relation, prospect.rivals)

    def explain_win(self, transition: Transition) -> None:
        body, step = self.tracker.body, self.vectors.get(transition.action.id)
        self.stride = None
        if not body or not self.vectors:
            return
        survey = self.survey(body)
        if step:
            colours = colours_ahead(survey.ground, body, step)
            self.stride = self.tracker.follow_step(transition, find_moves(transition, step))
            if self.stride.pushed:
                return
            self.terrain.learn(colours, Passage.FREE)
        end, ever = survey.index(body.shifted(*(step or STILL)).place), survey.tally(self.visits[body.look])
        self.goals.record_win(p.relation for p in survey.prospects if p.singles_out(end, ever))

    def foresees(self, key: int) -> bool:
        return key in self.vectors and self.trust > 0.6 and self.tracker.body is not None

    def objects(self) -> list[list[Any]]:
        steered = [[*s.outline.box, "echo" if n else "body"] for n, s in enumerate(self.tracker.sprites)]
        return steered + [[*rover.outline.box, "rover"] for rover, _ in self.tracker.companions.rovers]
