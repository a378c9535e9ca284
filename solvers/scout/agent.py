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
    GraphAgent,
    Heuristic,
    Observation,
    needs_reset,
    offered_actions,
)
from solvers.scout.atlas import Atlas
from solvers.scout.counter import CounterMask
from solvers.scout.cycling import Cycling
from solvers.scout.frontier import Site, SiteMaker
from solvers.scout.goals import Goals
from solvers.scout.interacting import Interacting
from solvers.scout.memory import ClassMemory
from solvers.scout.painting import Painting
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.pointing import Pointing
from solvers.scout.pushing import Pushing
from solvers.scout.scene import Scene, Transition, scene_from_bytes
from solvers.scout.sliding import Sliding
from solvers.scout.walking import Walking

PATIENCE = 600  # actions on one level, after which no model's foresight is trusted
STINT = 300  # from then on, scout and the plain explorer take turns of this length
MAX_LEVEL_MEMORY = 60_000  # actions, after which a level is begun afresh


@dataclass
class Scout(Agent):
    """Each switch turns one mechanism off."""

    rng: np.random.Generator
    counter: bool = True
    memory: bool = True
    frontier: bool = True
    effects: bool = True
    width: bool = True
    goals: bool = True
    priors: bool = True
    fallback: bool = True

    def __post_init__(self) -> None:
        self.counter_mask = CounterMask()
        self.site_maker = SiteMaker(self.rng, ClassMemory(self.memory), self.priors)
        self.models = effect_models(Goals(self.goals)) if self.effects else []
        self.explorer = GraphAgent(self.rng, Heuristic(self.rng))
        self.scene_of = lru_cache(64)(scene_from_bytes)
        self.level = -1
        self.lose_track()

    def lose_track(self) -> None:
        self.last_action: Action | None = None
        self.plan = Plan([], 0, "")
        self.planner: EffectModel | None = None
        self.may_reset = False  # a reset before any other action on a level restarts the whole game
        self.explorer.lose_track()

    def act(self, observation: Observation) -> Action:
        is_over, self.offered = needs_reset(observation), offered_actions(observation)
        self.perceive(observation)
        self.frame = observation.frame
        if self.fallback and self.level_actions >= PATIENCE and self.level_actions // STINT % 2 == 0:
            self.plan, self.planner = self.explore(observation), None
        elif is_over:
            self.plan, self.planner = Plan([Action(RESET)], 0, "dying"), None
        elif not self.plan.actions:
            self.plan = self.choose_plan()
        self.level_actions += 1
        self.last_action = self.plan.actions.pop(0)
        self.may_reset = self.last_action.id != RESET
        return self.last_action

    def explore(self, observation: Observation) -> Plan:
        if self.level_actions % STINT == 0:
            self.explorer.lose_track()
        frame = observation.frame * ~self.counter_mask.mask
        action = self.explorer.act(Observation([frame], self.offered, observation.state, self.level))
        return Plan([action], 0, "exploring blindly")

    def see(self, frame: Array) -> Scene:
        return self.scene_of(self.counter_mask.apply(np.asarray(frame, np.uint8)).tobytes())

    def perceive(self, observation: Observation) -> None:
        action, frame = self.last_action, observation.frame
        if observation.levels_completed != self.level:
            if action and action.id != RESET:
                self.learn_from_win(action, observation.frames[-2:][0])
            self.level, self.level_actions, self.may_reset = observation.levels_completed, 0, False
            self.counter_mask.begin_level(frame)
            self.begin_level(frame)
        elif action is None or action.id == RESET:
            self.jump_to(frame)
            self.atlas.start = self.atlas.here if action else self.atlas.start
        elif self.counter_mask.ran_out(self.frame, observation):
            self.plan.actions.clear()  # the budget ended this life, not the action
            self.jump_to(frame)
        else:
            self.learn(action, observation)
        if self.plan.actions and not self.planner and not self.atlas.is_on_route(len(self.plan.actions)):
            self.plan.actions.clear()

    def begin_level(self, frame: Array) -> None:
        """Forgets the level's graph and what the models know of it; play has come as far as `frame`."""
        first = self.see(self.counter_mask.first_frame)
        self.atlas = Atlas(self.site_maker, first, self.offered, self.width)
        self.attempts: Counter[tuple[Site, tuple[Action, ...]]] = Counter()
        self.plan.actions.clear()
        for model in self.models:
            model.begin_level(first)
        if self.see(frame) is not first:
            self.jump_to(frame)

    def jump_to(self, frame: Array) -> None:
        self.atlas.arrive(self.see(frame), self.offered)
        for model in self.models:
            model.restart(self.atlas.scene)

    def learn_from_win(self, action: Action, winning_board: Array) -> None:
        transition = Transition(self.atlas.scene, action, self.see(winning_board))
        self.atlas.record_win(action)
        for model in self.models:
            model.explain_win(transition)

    def learn(self, action: Action, observation: Observation) -> None:
        died = observation.state == GameState.GAME_OVER
        if self.counter and not died and self.counter_mask.observe(self.frame, action, observation.frame):
            self.begin_level(self.frame)
        transition = Transition(self.atlas.scene, action, self.see(observation.frame), died)
        animated = any(self.counter_mask.differ(self.frame, frame) for frame in observation.frames[1:-1:4])
        if self.atlas.record(transition, self.offered, animated):
            self.attempts.clear()  # with a new danger known, old plans may end differently
        if not self.plan.actions and not died:
            self.atlas.here.promise = max(self.atlas.here.promise, self.plan.opens)
        for model in self.models:
            if not model.observe(transition) and model is self.planner:
                self.plan.actions.clear()

    def choose_plan(self) -> Plan:
        budget = self.counter_mask.actions_left(self.frame)
        best, self.planner = self.best_offer(budget)
        doubt = min(1.0, 0.01 + (self.level_actions / PATIENCE) ** 2)
        foreseen = {key: doubt for key in self.offered if any(model.foresees(key) for model in self.models)}
        if trial := self.atlas.propose(best.worth, foreseen, budget, self.may_reset, self.frontier):
            best, self.planner = trial, None
        if not best.actions or self.atlas.is_full or self.level_actions > MAX_LEVEL_MEMORY:
            self.level_actions %= MAX_LEVEL_MEMORY
            self.begin_level(self.frame)
            return self.choose_plan()
        if self.planner:
            self.attempts[self.atlas.here, tuple(best.actions)] += 1
        return best

    def best_offer(self, budget: float) -> tuple[Plan, EffectModel | None]:
        best, planner = Plan([], 0, ""), None
        for model in self.models:
            plan = model.propose(self.atlas.scene, self.offered)
            if not plan or (plan.actions[0].id == RESET and not self.may_reset):
                continue
            # A model that keeps offering one plan in one state has misunderstood something.
            plan.worth /= 4 ** min(self.attempts[self.atlas.here, tuple(plan.actions)], 20)
            plan.worth /= 10 if len(plan.actions) > budget + 1 else 1
            if plan.worth > best.worth:
                best, planner = plan, model
        return best, planner

    def telemetry(self) -> dict[str, Any]:
        if self.level < 0:
            return {}
        ahead = [self.last_action, *self.plan.actions[:11]] if self.last_action else []
        belief = {
            "mask": self.counter_mask.boxes,
            "objects": [entry for model in self.models for entry in model.objects()],
            "goal": self.plan.goal,
            "mode": self.plan.purpose,
            "plan": [list(action) for action in ahead],
            "path": [list(point) for point in self.plan.path[-len(self.plan.actions) - 2 :]],
        }
        return {"belief": belief, "graph_size": len(self.atlas.sites)}


def effect_models(goals: Goals) -> list[EffectModel]:
    """Walking comes first: the next two read what it has made of the last action."""
    walking = Walking(goals)
    by_key = walking, Pushing(goals, walking), Interacting(walking)
    return [*by_key, Sliding(goals), Cycling(goals), Pointing(goals), Painting(goals)]
