"""Scout: each decision takes the best offer of the effect models and the frontier."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from arcprio import (
    RESET,
    Action,
    Agent,
    Array,
    GameState,
    Observation,
    needs_reset,
    offered_actions,
    state_key,
)
from solvers.scout.counter import CounterMask
from solvers.scout.frontier import Site, best_trial, new_site
from solvers.scout.goals import STRONG_APPEAL, Goals
from solvers.scout.memory import ClassMemory
from solvers.scout.novelty import FactNovelty
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.priors import click_prior
from solvers.scout.scene import Scene, Transition, scene_from_bytes
from solvers.scout.sliding import Sliding
from solvers.scout.cycling import Cycling
from solvers.scout.pointing import Pointing
from solvers.scout.pushing import Pushing
from solvers.scout.painting import Painting
from solvers.scout.walking import Walking

MAX_SITES = 30_000
PATIENCE = 600  # actions on one level after which no model's foresight is trusted


@dataclass
class Scout(Agent):
    rng: np.random.Generator
    counter: bool = True
    memory: bool = True
    frontier: bool = True
    effects: bool = True
    width: bool = True
    goals: bool = True
    priors: bool = True

    def __post_init__(self) -> None:
        self.counter_mask, self.classes = CounterMask(), ClassMemory(self.memory)
        goals = Goals(self.goals)
        walking = Walking(goals)
        by_click = Sliding(goals), Cycling(goals), Pointing(goals), Painting(goals)
        self.models: list[EffectModel] = [walking, Pushing(goals, walking), *by_click] if self.effects else []
        self.level = -1
        self.scene_of = lru_cache(64)(scene_from_bytes)
        self.lose_track()

    def lose_track(self) -> None:
        self.last_action: Action | None = None
        self.plan: Plan | None = None
        self.planner: EffectModel | None = None
        self.may_reset = False

    def act(self, observation: Observation) -> Action:
        must_reset = needs_reset(observation)
        self.offered = offered_actions(observation)
        if observation.levels_completed != self.level:
            self.finish_level(observation)
            self.level, self.may_reset = observation.levels_completed, False
            self.counter_mask.begin_level(observation.frame)
            self.begin_level(observation.frame)
        elif self.last_action is None or self.last_action.id == RESET:
            self.restart(observation.frame)
        else:
            self.learn(self.last_action, observation)
        self.frame = observation.frame
        if must_reset:
            self.plan, self.planner = Plan([Action(RESET)], 0, "dying"), None
        elif not self.plan or not self.plan.actions:
            self.plan = self.choose_plan()
        self.level_actions += 1
        self.last_action = self.plan.actions.pop(0)
        self.may_reset = self.last_action.id != RESET
        return self.last_action

    def finish_level(self, observation: Observation) -> None:
        if self.last_action and self.last_action.id != RESET:
            board = np.asarray(observation.frames[max(-2, -len(observation.frames))], np.uint8)
            transition = Transition(self.scene, self.last_action, Scene(self.counter_mask.apply(board)))
            for model in self.models:
                model.explain_win(transition)
            if (choice := self.site.choice_of(self.last_action, self.scene)) is not None:
                self.classes.learn(self.site.slots[:, choice], 1.0)

    def begin_level(self, frame: Array) -> None:
        self.level_actions = 0
        self.forget_graph()
        self.look(frame)
        for model in self.models:
            model.begin_level(self.scene)

    def forget_graph(self) -> None:
        self.classes.begin_level()
        self.sites: dict[tuple[bytes | int, ...], Site] = {}
        self.attempts: Counter[tuple[Site, tuple[Action, ...]]] = Counter()
        self.novelty = FactNovelty()
        self.start: Site | None = None
        self.plan = None
        self.look(self.counter_mask.first_frame)
        self.start = self.site

    def look(self, frame: Array) -> float:
        """Moves to the frame's scene and site, and returns how new they are."""
        masked = self.counter_mask.apply(frame)
        self.scene = self.scene_of(masked.tobytes())
        key = state_key(masked, self.counter_mask.mask), *self.offered
        if key in self.sites:
            self.site: Site = self.sites[key]
            return 0.02
        prior = click_prior if self.priors else lambda scene: np.full(len(scene.segments), 0.3)
        self.site = self.sites[key] = new_site(self.scene, self.offered, self.classes, prior, self.rng)
        novel = self.novelty.is_novel(self.scene) or not self.width
        self.site.promise = 1.0 if novel else 0.3
        return 1.0 if novel else 0.2

    def restart(self, frame: Array) -> None:
        self.look(frame)
        if self.last_action:
            self.start = self.site
        for model in self.models:
            model.restart(self.scene)
        self.check_route()

    def learn(self, action: Action, observation: Observation) -> None:
        frame, died = observation.frame, observation.state == GameState.GAME_OVER
        timed_out = self.counter_mask.actions_left(self.frame) <= 1.5
        if not died and self.counter and self.counter_mask.observe(self.frame, action, frame):
            self.begin_level(self.counter_mask.first_frame)
            self.look(self.frame)
            for model in self.models:
                model.restart(self.scene)
        if timed_out and (died or self.counter_mask.fill(frame) > self.counter_mask.fill(self.frame)):
            self.plan = self.last_action = None
            if not died:
                self.restart(frame)
            return
        scene, site = self.scene, self.site
        reward = self.look(frame)
        transition = Transition(scene, action, self.scene, died)
        if (choice := site.choice_of(action, scene)) is not None:
            if site.waiting[choice] == 0:
                if self.site is site or died:
                    # An animation that changes nothing may be a test of the board, which another board could pass.
                    reward = 0.3 * any(
                        self.counter_mask.differ(self.frame, f) for f in observation.frames[1:-1:4]
                    )
                self.classes.learn(site.slots[:, choice], reward * (not died))
                site.mark_tried(choice)
                site.promise = min(site.promise, 1 + 0.7 * (site.promise - 1))
            if died and site.edges.get(choice) is not site:
                self.attempts.clear()  # with a new danger known, old plans may end differently
            site.edges[choice] = site if died else self.site
        for model in self.models:
            if not model.observe(transition) and model is self.planner and self.plan and self.plan.actions:
                self.plan = None
        if (
            self.plan
            and not self.plan.actions
            and self.plan.gain >= STRONG_APPEAL / 2
            and self.plan.goal
            and isinstance(self.planner, Walking)
        ):
            self.site.promise = min(self.plan.gain / 2, 20.0)
        self.check_route()

    def check_route(self) -> None:
        if (
            self.plan
            and self.plan.actions
            and not self.planner
            and self.route[-len(self.plan.actions)] is not self.site
        ):
            self.plan = None

    def choose_plan(self) -> Plan:
        best, self.planner = None, None
        for model in self.models:
            plan = model.propose(self.scene, self.offered)
            if plan and plan.actions[0].id == RESET and not self.may_reset:
                continue
            if plan:
                plan.worth /= 4 ** min(self.attempts[self.site, tuple(plan.actions)], 20)
            if plan and plan.worth > (best.worth if best else 0):
                best, self.planner = plan, model
        left = self.counter_mask.actions_left(self.frame)
        steered = [key for key in self.offered if key < 5 and any(m.foresees((key,)) for m in self.models)]

        doubt = min(1.0, 0.01 + (self.level_actions / PATIENCE) ** 2)

        def gains_at(site: Site) -> Array:
            gains = self.classes.expected(site.slots, site.prior)
            if steered:
                gains[[index for index, key in enumerate(site.keys) if key in steered]] *= doubt
            return gains

        start = self.start if self.may_reset else None
        trial = best_trial(self.site, start, gains_at, best.worth if best else 0, left, self.frontier)
        if trial:
            (best, self.route), self.planner = trial, None
        if best is None or len(self.sites) > MAX_SITES:
            self.forget_graph()
            self.look(self.frame)
            return self.choose_plan()
        if self.planner:
            self.attempts[self.site, tuple(best.actions)] += 1
        return best

    def telemetry(self) -> dict[str, Any]:
        return {}
