"""All that scout knows of a game. Decides which part learns what from each step, death and win.

It also tells the search where each action leads from a state: as it was seen to, or else as predicted.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from arcprio import CLICK, UNDO, Action
from solvers.scout.board import Planes
from solvers.scout.curiosity import Curiosity, Interaction, Trail, interactions_of
from solvers.scout.events import CLICKS_ON_ONE, clicks_causing
from solvers.scout.goals import Goals
from solvers.scout.graph import GOAL_BONUS, NEW_BOARD_REWARD, PREDICTED_REWARD, Graph
from solvers.scout.grid import Board, Grid
from solvers.scout.memory import ClassMemory
from solvers.scout.model import Model, Prediction
from solvers.scout.movement import UNKNOWN_CONTACT
from solvers.scout.reliability import Reliability
from solvers.scout.settings import Settings
from solvers.scout.state import State

MAX_CACHED_STATES = 20_000  # whose successors are kept between searches; more trades memory for speed
SEEN_DEATH_RISK = 0.9  # below 1, since the death may have had a hidden cause; less retries it sooner


class Successor(NamedTuple):
    action: Action
    state: State | None  # None for a death
    interactions: list[Interaction]
    risk: float
    is_by_rule: bool = False  # a rule predicts an edit
    is_guess: bool = False  # it meets an obstacle never met before
    is_observed: bool = False  # it has really happened


class Knowledge:
    def __init__(self, settings: Settings) -> None:
        """What is made here lasts from level to level."""
        self.settings = settings
        self.model = Model(settings)
        self.reliability = Reliability()
        self.goals = Goals(settings)
        self.curiosity = Curiosity(settings)
        self.memory = ClassMemory(settings.memory)

    def begin_level(self, number: int, grid: Grid, board: Board, offered: list[int]) -> None:
        """What is made here lasts for one level."""
        self.graph = Graph(self.settings, self.memory, grid)
        self.offered = offered
        self.model.begin_level(number, board, grid.tiled)
        self.start = self.model.parse(board)  # where a reset leads
        self.goals.begin_level(self.start)
        self.curiosity.begin_level(self.start)
        self.cached_successors: dict[Hashable, list[Successor]] = {}
        # These two count steps, by the state's key and the action.
        self.plans_ended: Counter[tuple[int, Action]] = Counter()  # as the last step of a plan
        self.plans_broken: Counter[tuple[int, Action]] = Counter()  # by a surprise in the middle of one
        self.roaming_plans = 0  # made only to reach a board never seen
        self.has_news = True  # a surprise, a death or a goal reached, since the last plan was made
        self.horizon = 1.0  # divides costs; it grows as the level drags on, so that far gains count
        self.jump_to(board)

    def jump_to(self, board: Board) -> None:
        """Moves to a board that did not follow from an ordinary step, as after a reset."""
        self.board = board
        self.state = self.model.parse(board)
        self.graph.arrive(self.state, board, self.offered)
        self.actions_waited = 0  # since the board last changed or met a goal
        self.is_at_goal = False
        self.goals.reset_records(self.state)
        self.curiosity.trail = Trail()

    # Learning

    def learn(self, action: Action, prediction: Prediction, board: Board) -> None:
        before, cells_before = self.state, self.board.cells
        state, events = self.model.learn(before, action, prediction, board)
        self.board, self.state = board, state
        has_changed = before.planes != state.planes
        is_surprise = prediction.state.key != state.key
        is_click = action.id == CLICK
        is_new = not self.graph.has_seen(state)

        reward: float | None = self.graph.arrive(state, board, self.offered)
        if not has_changed and state.hud == before.hud:
            reward = 0
        elif is_click and has_changed and not is_surprise:
            reward = reward_for_predicted_click(prediction)
        self.graph.record(before, cells_before, action, state, reward)
        if is_click:
            self.memory.idle_clicks = 0 if has_changed else self.memory.idle_clicks + 1

        self.curiosity.observe_hud(before, state)
        had_effect = is_surprise or (state.inventory != before.inventory and not is_click)
        interactions = interactions_of(events | prediction.events, prediction.unknowns)
        self.curiosity.learn(interactions, before, had_effect)

        self.is_at_goal = self.goals.observe(before, state, is_new)
        if self.is_at_goal:
            self.graph.nodes[state.key].bonus = GOAL_BONUS
            self.actions_waited = 1
        elif has_changed:
            self.actions_waited = 0
        else:
            self.actions_waited += 1

        self.reliability.learn(before, action, prediction, state)
        if is_surprise or self.is_at_goal:
            self.has_news = True
        if is_surprise or prediction.unknowns or prediction.risk:  # the model has changed
            self.cached_successors.clear()
        self.cached_successors.pop(self.identity(before), None)

    def learn_death(self, action: Action, prediction: Prediction) -> None:
        if self.settings.dangers:
            self.model.dangers.learn(self.state, prediction.events, died=True)
        self.graph.record(self.state, self.board.cells, action, None, reward=0.0)
        interactions = interactions_of(prediction.events, prediction.unknowns)
        self.curiosity.learn(interactions, self.state, had_effect=False)
        self.cached_successors.clear()
        self.has_news = True

    def learn_win(self, action: Action, winning_board: Planes | None) -> None:
        """Games differ in how they draw a winning step, so a predicted move of the avatar is believed."""
        before = self.state
        prediction = self.model.predict(before, action)
        state = prediction.state
        if winning_board and winning_board != before.planes:
            avatar_moved = before.avatar and state.avatar and before.avatar.corner != state.avatar.corner
            tracked = state.covered if avatar_moved else 0
            state = self.model.redraw(state, winning_board, hud=0, tracked=tracked)
        self.graph.record(before, self.board.cells, action, state, NEW_BOARD_REWARD)
        if self.settings.goals:
            self.goals.guess(self.model, before)
            self.goals.learn_win(before, state)
            self.curiosity.learn_win(interactions_of(prediction.events, []), self.model.tracker.floor)

    def forget_failures(self) -> None:
        """For a fresh start: a death may have been blamed wrongly, and a goal reached by the wrong way."""
        self.model.dangers.forget_deaths()
        self.goals.times_reached.clear()
        self.cached_successors.clear()
        self.has_news = True

    # What the search asks

    def identity(self, state: State) -> Hashable:
        """States with the same identity have the same successors."""
        return state.key, state.hud, self.model.hidden_state(state)

    def successors(self, state: State, identity: Hashable) -> list[Successor]:
        cache = self.cached_successors
        if identity not in cache:
            if len(cache) > MAX_CACHED_STATES:
                cache.clear()
            predicted = self.predicted_successors(state)
            cache[identity] = list((predicted | self.observed_successors(state, predicted)).values())
        return cache[identity]

    def predicted_successors(self, state: State) -> dict[Action, Successor]:
        """For every key, and for the clicks that some rule speaks of."""
        if not self.settings.effects:
            return {}
        model = self.model
        actions = [Action(key) for key in self.offered if key not in (CLICK, UNDO)]
        if CLICK in self.offered:
            height, width = self.graph.grid.shape
            clicks = clicks_causing(list(model.rules.by_event), state, model.tiled)
            actions += [click for click in clicks if 0 <= click.y < height and 0 <= click.x < width]
        found = {}
        for action in actions:
            prediction = model.predict(state, action)
            found[action] = Successor(
                action,
                prediction.state,
                interactions_of(prediction.events, prediction.unknowns),
                prediction.risk,
                is_by_rule=bool(prediction.rules),
                is_guess=UNKNOWN_CONTACT in prediction.unknowns,
            )
        return found

    def observed_successors(
        self, state: State, predicted: dict[Action, Successor]
    ) -> dict[Action, Successor]:
        """What has happened on this board: under this HUD if possible, or else under the latest."""
        model, node = self.model, self.graph.nodes.get(state.key)
        if not node:
            return {}
        found = {}
        for action, edges in node.edges.items():
            if action.id not in self.offered:
                continue
            source, outcome = edges.get(state.hud) or next(reversed(edges.values()))
            forecast = predicted.get(action)
            if forecast and model.hidden_state(source) != model.hidden_state(state):
                continue  # it only looked like this state
            is_same_hud = source.hud == state.hud
            interactions = forecast.interactions if forecast else []
            if not outcome:
                if is_same_hud:
                    interactions = []  # a death that is sure to recur is no experiment
                found[action] = Successor(action, None, interactions, SEEN_DEATH_RISK, is_observed=True)
                continue
            hud = outcome.hud if is_same_hud else state.hud
            if forecast and forecast.state and forecast.state.key == outcome.key:
                outcome = forecast.state  # the same board, with the right history
            else:
                outcome = model.extract_sprites(outcome)
            if outcome.hud != hud:
                outcome = replace(outcome, hud=hud)
            found[action] = Successor(action, outcome, interactions, risk=0, is_observed=True)
        return found


def reward_for_predicted_click(prediction: Prediction) -> float | None:
    """A known control says nothing of its untried twins. A rule for a whole class says that they are dull."""
    if prediction.rules and all(rule.event[0] in CLICKS_ON_ONE for rule in prediction.rules):
        return None
    return PREDICTED_REWARD
