"""Scout: learns a model of the game from every action, and plans in it."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from arcprio import CLICK, RESET, Action, Agent, Array, GameState, Observation, needs_reset, offered_actions
from solvers.prio.agent import Prio
from solvers.scout.level import Level
from solvers.scout.model import Forecast
from solvers.scout.perception import Perception, View
from solvers.scout.planner import Planner
from solvers.scout.search import Plan
from solvers.scout.settings import Settings
from solvers.scout.state import State
from solvers.scout.telemetry import belief, rectangles

REPLAYED_STEPS = 30


@dataclass
class Scout(Settings, Agent):
    def __post_init__(self) -> None:
        self.perception, self.level = Perception(self), Level(self)
        self.explorer = Prio(self.rng)
        self.cleared, self.is_blind = -1, False
        self.offered: list[int] = []
        self.outcome: str | None = None  # of the last prediction
        self.lose_track()

    def lose_track(self) -> None:
        self.action: Action | None = None  # the last one, in pixels
        self.forecast: Forecast | None = None
        self.predicted: Array | None = None
        self.expected: State | None = None  # by the plan
        self.plan, self.is_on_course = Plan(), False
        self.may_reset = False  # a reset before any other action on a level restarts the whole game
        self.explorer.lose_track()

    def act(self, observation: Observation) -> Action:
        is_over = needs_reset(observation)
        self.perceive(observation)
        if self.is_blind != self.is_explorers_turn and not is_over:
            self.is_blind, self.plan = not self.is_blind, Plan()
            self.explorer.lose_track()
            self.take_in(Action(RESET), self.perception.view(self.frame))
        if self.is_blind:
            frame = observation.frame * ~self.perception.counter.mask
            self.plan = Plan([], "exploring blindly")
            blind = Observation([frame], observation.available_actions, observation.state, self.cleared)
            if is_over or CLICK in self.offered:
                return self.commit(self.explorer.act(blind))
            # A random walk meets what boards do not show; it goes further if it tends to keep its way.
            again = [key for key in self.offered if Action(key) == self.action]
            return self.commit(Action(int(self.rng.choice(self.offered + 3 * again))))
        if is_over:
            self.plan = Plan([(Action(RESET), None)], "dying")
        elif not (self.plan.steps and self.is_on_course):
            counter = self.perception.counter
            budgets = counter.actions_left(self.frame) + 1, counter.actions_left(counter.first_frame) + 1
            self.plan = self.planner.plan(self.plan, self.level_actions, budgets, self.may_reset)
        action, self.expected = self.plan.steps.pop(0)
        return self.commit(self.perception.lens.to_pixels(action))

    def watch(self, observation: Observation, action: Action) -> Array | None:
        self.perceive(observation)
        self.plan, self.expected = Plan(), None
        self.commit(action)
        return self.predicted

    @property
    def is_explorers_turn(self) -> bool:
        """`prio` plays for half of scout's patience: when that runs out, and at each doubling."""
        turn = 2 * self.level_actions // self.patience
        return self.fallback and turn >= 2 and turn.bit_count() == 1

    def commit(self, action: Action) -> Action:
        level, lens = self.level, self.perception.lens
        self.action, self.may_reset = action, action.id != RESET
        self.level_actions += 1
        if action.id == CLICK:
            self.perception.click = action
        self.forecast = self.predicted = None
        if action.id != RESET and not self.is_blind:
            self.forecast = level.model.predict(level.state, lens.to_cells(action))
            foreseen = self.forecast.state.planes
            is_sure = level.trust.confidence(action, self.forecast) >= self.confidence
            if is_sure and foreseen != level.state.planes:
                self.predicted = lens.draw(self.frame, level.state.planes, foreseen)
        return action

    def perceive(self, observation: Observation) -> None:
        action, frame, counter = self.action, observation.frame, self.perception.counter
        self.outcome, self.is_on_course = None, False
        if observation.state == GameState.NOT_FINISHED:  # a lost game may offer nothing but a reset
            self.offered = offered_actions(observation)
        if observation.levels_completed != self.cleared:
            self.begin_level(observation)
        elif action and action.id != RESET and self.forecast:
            is_wrong = self.predicted is not None and counter.differ(self.predicted, frame)
            self.outcome = "declined" if self.predicted is None else "wrong" if is_wrong else "right"
            self.learn(action, self.forecast, observation)
        elif not self.is_blind:
            self.take_in(Action(RESET), self.perception.view(frame))
            self.level.start = self.level.state if action else self.level.start
        self.frame = frame

    def begin_level(self, observation: Observation) -> None:
        if self.action and self.action.id != RESET:
            if self.is_blind:
                self.take_in(Action(RESET), self.perception.view(self.frame))
            shown = self.perception.planes(observation.frames[-2]) if len(observation.frames) > 1 else None
            self.level.learn_win(self.perception.lens.to_cells(self.action), shown)
        self.cleared, self.level_actions = observation.levels_completed, 0
        self.may_reset = self.is_blind = False
        self.log: deque[tuple[Action, View]] = deque(maxlen=REPLAYED_STEPS)
        self.perception.begin_level(observation.frame)
        self.look_again()
        self.planner = Planner(self.level)

    def look_again(self) -> None:
        """Begins the level afresh, as when its mask or grid has changed, and replays the last steps."""
        board = self.perception.focus()
        self.level.begin(self.cleared, self.perception.lens, board, self.offered)
        steps, self.plan, self.forecast, self.expected = list(self.log), Plan(), None, None
        self.log.clear()
        for index, (action, view) in enumerate(steps):
            self.take_in(Action(RESET) if not index and len(steps) == REPLAYED_STEPS else action, view)

    def learn(self, action: Action, forecast: Forecast, observation: Observation) -> None:
        perception, frame = self.perception, observation.frame
        has_run_out = perception.counter.ran_out(self.frame, observation)
        if observation.state == GameState.GAME_OVER:
            if not has_run_out:
                self.level.learn_death(perception.lens.to_cells(action), forecast)
        elif has_run_out and perception.counter.differ(self.frame, frame):
            self.take_in(Action(RESET), perception.view(frame))
        else:
            if perception.finds_counter(self.frame, action, frame) or self.level.graph.is_full:
                self.look_again()
            self.take_in(action, perception.view(frame))

    def take_in(self, action: Action, view: View) -> None:
        """A reset stands for any jump to a board."""
        while not (board := self.perception.read(view)):
            self.perception.samples.append(view)
            self.look_again()
        self.log.append((action, view))
        level, action = self.level, self.perception.lens.to_cells(action)
        level.offered, before = self.offered, level.state
        if action.id == RESET:
            level.jump_to(board)
        else:
            level.learn(action, self.forecast or level.model.predict(level.state, action), board)
        self.is_on_course = bool(self.expected and self.expected.key == level.state.key)
        if self.plan.purpose and not (self.plan.steps and self.is_on_course):
            (level.upsets if self.plan.steps else level.attempts)[before.key, action] += 1
        if self.plan.goal and self.expected and not self.plan.steps:
            level.goals.review(self.plan.goal, before, self.expected, level.state)

    def telemetry(self) -> dict[str, Any]:
        if not self.action:
            return {}
        believed = belief(self.perception, self.level.state, self.action, self.expected, self.plan)
        found: dict[str, Any] = {"belief": believed, "graph_size": len(self.level.graph.sites)}
        if self.predicted is not None:
            found["predicted"] = rectangles(self.frame, self.predicted)
        return found | ({"outcome": self.outcome} if self.outcome else {})
