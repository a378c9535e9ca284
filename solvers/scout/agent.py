"""Scout's main loop: decides each action from the last frame and all that earlier actions taught.

Each call of `act` reads the frame as a board, learns from how it differs from the prediction, and takes
the next step of the plan. A new plan is made when the old one is finished or a step had a surprising result.
On a level that drags on, a fallback agent that uses no model takes turns with the planner.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

from arcprio import CLICK, RESET, Action, Agent, Array, GameState, Observation, needs_reset, offered_actions
from solvers.prio.agent import Prio
from solvers.scout.knowledge import Knowledge
from solvers.scout.measures import Goal
from solvers.scout.model import Prediction
from solvers.scout.perception import Perception, View
from solvers.scout.planner import Budget, Planner
from solvers.scout.search import Plan, Purpose
from solvers.scout.settings import Settings
from solvers.scout.state import State
from solvers.scout.telemetry import belief, rectangles

REPLAYED_STEPS = 30  # relearned when the grid or the mask changes; more forgets less, and takes longer
REPEAT_BIAS = 3  # extra chances of the last key in a random walk; more walks further, and turns less
PERIODS_PER_PATIENCE = 2  # a turn of the fallback lasts one such period


@dataclass
class Scout(Settings, Agent):
    def __post_init__(self) -> None:
        self.perception = Perception(self)
        self.knowledge = Knowledge(self)
        self.fallback_agent = Prio(self.rng)
        self.is_falling_back = False
        self.levels_completed = -1  # so that the first observation begins a level
        self.offered: list[int] = []
        self.outcome: str | None = None  # of the last prediction: "right", "wrong" or "declined"
        self.lose_track()

    def lose_track(self) -> None:
        self.action: Action | None = None  # the last one, in pixels
        self.prediction: Prediction | None = None
        self.predicted_frame: Array | None = None  # only if the prediction is sure enough to report
        self.expected: State | None = None  # where the plan says that the last action leads
        self.plan = Plan()
        self.is_on_course = False
        self.may_reset = False  # a reset before any other action on a level restarts the whole game
        self.fallback_agent.lose_track()

    # Choosing an action

    def act(self, observation: Observation) -> Action:
        is_over = needs_reset(observation)
        self.perceive(observation)
        if self.is_falling_back != self.is_fallbacks_turn and not is_over:
            self.change_turns()
        if self.is_falling_back:
            self.plan = Plan(purpose=Purpose.FALLBACK)
            return self.commit(self.fallback_action(observation))
        if is_over:
            self.plan = Plan([(Action(RESET), None)], Purpose.GAME_OVER)
        elif not (self.plan.steps and self.is_on_course):
            self.plan = self.planner.plan(self.plan, self.level_actions, self.budget(), self.may_reset)
        action, self.expected = self.plan.steps.pop(0)
        return self.commit(self.perception.grid.to_pixels(action))

    def watch(self, observation: Observation, action: Action) -> Array | None:
        self.perceive(observation)
        self.plan = Plan()
        self.expected = None
        self.commit(action)
        return self.predicted_frame

    def budget(self) -> Budget:
        """One more action can be taken when the counter shows none left."""
        counter = self.perception.counter
        return Budget(
            now=counter.actions_left(self.frame) + 1,
            after_reset=counter.actions_left(counter.first_frame) + 1,
        )

    @property
    def is_fallbacks_turn(self) -> bool:
        """Its turns begin after `patience` actions on a level, then after twice as many, and so on."""
        period = PERIODS_PER_PATIENCE * self.level_actions // self.patience
        is_power_of_two = period.bit_count() == 1
        return self.fallback and period >= PERIODS_PER_PATIENCE and is_power_of_two

    def change_turns(self) -> None:
        self.is_falling_back = not self.is_falling_back
        self.plan = Plan()
        self.fallback_agent.lose_track()
        self.jump_to(self.frame)

    def fallback_action(self, observation: Observation) -> Action:
        """Prio's choice or, with only keys, a random walk, which can meet conditions that no board shows."""
        if needs_reset(observation) or CLICK in self.offered:
            frame = observation.frame * ~self.perception.counter.mask
            masked = Observation(
                [frame], observation.available_actions, observation.state, self.levels_completed
            )
            return self.fallback_agent.act(masked)
        last_key = [key for key in self.offered if Action(key) == self.action]
        return Action(int(self.rng.choice(self.offered + REPEAT_BIAS * last_key)))

    def commit(self, action: Action) -> Action:
        """Notes the action that is about to be taken, and predicts its result."""
        self.action = action
        self.may_reset = action.id != RESET
        self.level_actions += 1
        if action.id == CLICK:
            self.perception.last_click = action
        self.prediction = None
        self.predicted_frame = None
        if action.id == RESET or self.is_falling_back:
            return action

        knowledge, grid = self.knowledge, self.perception.grid
        self.prediction = knowledge.model.predict(knowledge.state, grid.to_cells(action))
        before, after = knowledge.state.planes, self.prediction.state.planes
        is_sure = knowledge.reliability.confidence(action, self.prediction) >= self.confidence
        if is_sure and after != before:
            self.predicted_frame = grid.draw(self.frame, before, after)
        return action

    # Learning from the result

    def perceive(self, observation: Observation) -> None:
        action, frame = self.action, observation.frame
        self.outcome = None
        self.is_on_course = False
        if observation.state == GameState.NOT_FINISHED:  # a lost game may offer nothing but a reset
            self.offered = offered_actions(observation)
        if observation.levels_completed != self.levels_completed:
            self.begin_level(observation)
        elif action and action.id != RESET and self.prediction:
            self.outcome = self.grade_prediction(frame)
            self.learn(action, self.prediction, observation)
        elif not self.is_falling_back:
            self.jump_to(frame)
            if action:  # it was a reset, so this is where resets lead
                self.knowledge.start = self.knowledge.state
        self.frame = frame

    def grade_prediction(self, frame: Array) -> str:
        if self.predicted_frame is None:
            return "declined"
        return "wrong" if self.perception.counter.differ(self.predicted_frame, frame) else "right"

    def begin_level(self, observation: Observation) -> None:
        if self.action and self.action.id != RESET:
            self.learn_win(self.action, observation)
        self.levels_completed = observation.levels_completed
        self.level_actions = 0
        self.may_reset = False
        self.is_falling_back = False
        self.recent_steps: deque[tuple[Action, View]] = deque(maxlen=REPLAYED_STEPS)
        self.perception.begin_level(observation.frame)
        self.reread_level()
        self.planner = Planner(self.knowledge)

    def learn_win(self, action: Action, observation: Observation) -> None:
        """The last frame shows the next level. The frame before it, if any, shows the winning board."""
        if self.is_falling_back:
            self.jump_to(self.frame)
        winning_board = None
        if len(observation.frames) > 1:
            winning_board = self.perception.planes(observation.frames[-2])
        self.knowledge.learn_win(self.perception.grid.to_cells(action), winning_board)

    def reread_level(self) -> None:
        """Fits the grid anew, rebuilds what is known of this level, and learns again from its last steps."""
        board = self.perception.refit_grid()
        self.knowledge.begin_level(self.levels_completed, self.perception.grid, board, self.offered)
        self.plan = Plan()
        self.prediction = None
        self.expected = None
        steps = list(self.recent_steps)
        self.recent_steps.clear()
        if len(steps) == REPLAYED_STEPS:  # the board before the oldest step has been forgotten
            _, oldest_view = steps[0]
            steps[0] = Action(RESET), oldest_view
        for action, view in steps:
            self.record_step(action, view)

    def learn(self, action: Action, prediction: Prediction, observation: Observation) -> None:
        """A life that is lost because the counter ran out says nothing of the last action."""
        perception, frame = self.perception, observation.frame
        has_run_out = perception.counter.ran_out(self.frame, observation)
        if observation.state == GameState.GAME_OVER:
            if not has_run_out:
                self.knowledge.learn_death(perception.grid.to_cells(action), prediction)
        elif has_run_out and perception.counter.differ(self.frame, frame):
            self.jump_to(frame)
        else:
            if perception.finds_counter(self.frame, action, frame) or self.knowledge.graph.is_full:
                self.reread_level()
            self.record_step(action, perception.view(frame))

    def jump_to(self, frame: Array) -> None:
        """Takes the frame as the current board, and learns nothing from how it came about."""
        self.record_step(Action(RESET), self.perception.view(frame))

    def record_step(self, action: Action, view: View) -> None:
        """Learns that the action led to the view. A reset stands for any jump to a board."""
        while not (board := self.perception.read(view)):  # the grid is too coarse for this frame
            self.perception.samples.append(view)
            self.reread_level()
        self.recent_steps.append((action, view))
        knowledge = self.knowledge
        knowledge.offered = self.offered
        before = knowledge.state
        action = self.perception.grid.to_cells(action)
        if action.id == RESET:
            knowledge.jump_to(board)
        else:
            knowledge.learn(action, self.prediction or knowledge.model.predict(before, action), board)
        self.review_plan(before, action)

    def review_plan(self, before: State, action: Action) -> None:
        """Counts the steps at which plans end or break, so that the search does not repeat them for ever."""
        knowledge, plan = self.knowledge, self.plan
        self.is_on_course = bool(self.expected and self.expected.key == knowledge.state.key)
        if plan.purpose is None:
            return
        if not plan.steps:
            knowledge.plans_ended[before.key, action] += 1
            if plan.goal and self.expected:
                knowledge.goals.review(plan.goal, before, self.expected, knowledge.state)
        elif not self.is_on_course:
            knowledge.plans_broken[before.key, action] += 1

    def current_goal(self) -> Goal | None:
        """The goal that the plan advances, or else the one that scout is searching for a way to."""
        if self.is_falling_back:
            return None
        return self.plan.goal or self.plan.aim or self.knowledge.goals.aim()

    def telemetry(self) -> dict[str, Any]:
        if not self.action:
            return {}
        state, goal = self.knowledge.state, self.current_goal()
        report: dict[str, Any] = {
            "belief": belief(self.perception, state, self.action, self.expected, self.plan, goal),
            "graph_size": len(self.knowledge.graph.nodes),
        }
        if self.predicted_frame is not None:
            report["predicted"] = rectangles(self.frame, self.predicted_frame)
        if self.outcome:
            report["outcome"] = self.outcome
        return report
