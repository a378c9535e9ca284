"""Play on one level: where scout stands, and who learns what from each step."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from arcprio import CLICK, UNDO, Action
from solvers.scout.board import Planes, difference
from solvers.scout.curiosity import Cue, Curiosity, Trail, cues_of
from solvers.scout.events import clicks_causing
from solvers.scout.goals import Goals
from solvers.scout.graph import FORESEEN, NOVEL, Graph
from solvers.scout.lens import Board, Lens
from solvers.scout.memory import ClassMemory
from solvers.scout.model import Forecast, Model
from solvers.scout.rules import CONTROLS
from solvers.scout.settings import Settings
from solvers.scout.state import State
from solvers.scout.trust import Trust

MAX_CACHED = 20_000
GOAL_PROMISE = 3.0  # of the untried actions in a state that meets a goal


class Successor(NamedTuple):
    action: Action
    state: State | None  # None for a death
    cues: list[Cue]
    risk: float
    is_edit: bool = False  # foreseen by a rule
    is_guess: bool = False
    is_real: bool = False


class Level:
    def __init__(self, settings: Settings) -> None:
        """What is made here lasts from level to level."""
        self.settings, self.model, self.trust = settings, Model(settings), Trust()
        self.goals, self.curiosity = Goals(settings), Curiosity(settings)
        self.memory = ClassMemory(settings.memory)

    def begin(self, number: int, lens: Lens, board: Board, offered: list[int]) -> None:
        self.graph, self.offered = Graph(self.settings, self.memory, lens), offered
        self.model.begin_level(number, board, lens.tiled)
        self.start = self.model.parse(board)
        self.goals.begin_level(self.start)
        self.curiosity.begin_level(self.start)
        self.cache: dict[Hashable, list[Successor]] = {}
        self.attempts: Counter[tuple[int, Action]] = Counter()  # steps that ended a plan
        self.upsets: Counter[tuple[int, Action]] = Counter()  # steps that broke one off
        self.roams, self.has_news = 0, True  # news since the last plan was made
        self.horizon = 1.0  # divides distances: the longer a level lasts, the more a far frontier is worth
        self.jump_to(board)

    def jump_to(self, board: Board) -> None:
        self.board, self.state = board, self.model.parse(board)
        self.graph.arrive(self.state, board, self.offered)
        self.waited, self.is_at_goal = 0, False  # actions since the board changed; has it met a goal?
        self.goals.restart(self.state)
        self.curiosity.trail = Trail()

    def learn(self, action: Action, forecast: Forecast, board: Board) -> None:
        before, cells = self.state, self.board.cells
        state, events = self.model.learn(before, action, forecast, board)
        self.board, self.state = board, state
        changed, is_surprise = difference(before.planes, state.planes), forecast.state.key != state.key
        is_click, is_new = action.id == CLICK, not self.graph.has_seen(state)
        reward = self.graph.arrive(state, board, self.offered)
        if is_click:
            self.memory.idle_clicks = 0 if changed else self.memory.idle_clicks + 1
        if not changed and state.caption == before.caption:
            reward = 0
        # A known control says nothing of its untried twins; a rule for a whole sort says that they are dull.
        is_known = is_click and changed and not is_surprise
        is_control = is_known and forecast.rules and all(rule.event[0] in CONTROLS for rule in forecast.rules)
        gain = None if is_control else FORESEEN if is_known else reward
        self.graph.record(before, cells, action, state, gain)
        self.curiosity.unrest += ((state.caption != before.caption) - self.curiosity.unrest) / 8
        had_effect = is_surprise or (state.stock != before.stock and not is_click)
        self.curiosity.learn(cues_of(events | forecast.events, forecast.guesses), before, had_effect)
        self.is_at_goal = self.goals.observe(before, state, is_new)
        if self.is_at_goal:
            self.graph.sites[state.key].promise = GOAL_PROMISE
        self.waited = 1 if self.is_at_goal else 0 if changed else self.waited + 1
        self.trust.learn(before, action, forecast, state)
        self.has_news |= is_surprise or self.is_at_goal
        if is_surprise or forecast.guesses or forecast.risk:
            self.cache.clear()
        self.cache.pop(self.identity(before), None)

    def learn_death(self, action: Action, forecast: Forecast) -> None:
        if self.settings.dangers:
            self.model.dangers.learn(self.state, forecast.events, died=True)
        self.graph.record(self.state, self.board.cells, action, None, 0.0)
        self.curiosity.learn(cues_of(forecast.events, forecast.guesses), self.state, had_effect=False)
        self.cache.clear()
        self.has_news = True

    def learn_win(self, action: Action, shown: Planes | None) -> None:
        """Games differ in how they draw a winning step, so a foreseen move of the leader is believed."""
        before, (state, events, *_) = self.state, self.model.predict(self.state, action)
        has_led = any(was.corner != now.corner for was, now in zip(before.things[:1], state.things))
        if shown and shown != before.planes:
            state = self.model.redraw(state, shown, 0, state.covered if has_led else 0)
        self.graph.record(before, self.board.cells, action, state, NOVEL)
        if self.settings.goals:
            self.goals.guess(self.model, before)
            self.goals.learn_win(before, state)
            self.curiosity.learn_win(cues_of(events, []), self.model.tracker.floor)

    def think_again(self) -> None:
        """A death may have been blamed wrongly, and a goal reached by the wrong way."""
        self.model.dangers.forgive()
        self.goals.reached.clear()
        self.cache.clear()
        self.has_news = True

    def identity(self, state: State) -> Hashable:
        return state.key, state.caption, self.model.unseen(state)

    def successors(self, state: State, identity: Hashable) -> list[Successor]:
        if identity not in self.cache:
            if len(self.cache) > MAX_CACHED:
                self.cache.clear()
            self.cache[identity] = list(self.recall(state, self.imagine(state)).values())
        return self.cache[identity]

    def imagine(self, state: State) -> dict[Action, Successor]:
        model, (height, width), found = self.model, self.graph.lens.shape, {}
        actions = [Action(key) for key in self.offered if key not in (CLICK, UNDO)]
        if CLICK in self.offered:
            clicks = clicks_causing(list(model.rules.by_event), state, model.tiled)
            actions += [it for it in clicks if 0 <= it.y < height and 0 <= it.x < width]
        for action in actions if self.settings.effects else ():
            outcome, events, risk, guesses, rules, _ = model.predict(state, action)
            cues = cues_of(events, guesses)
            found[action] = Successor(action, outcome, cues, risk, bool(rules), "contact" in guesses)
        return found

    def recall(self, state: State, found: dict[Action, Successor]) -> dict[Action, Successor]:
        """What was seen to happen overrules what the model foresees."""
        model, site = self.model, self.graph.sites.get(state.key)
        for action, edges in site.edges.items() if site else ():
            source, outcome = edges.get(state.caption) or next(reversed(edges.values()))
            foreseen, is_exact = found.get(action), source.caption == state.caption
            if action.id not in self.offered or (foreseen and model.unseen(source) != model.unseen(state)):
                continue
            if outcome:
                caption = outcome.caption if is_exact else state.caption
                agrees = foreseen and foreseen.state and foreseen.state.key == outcome.key
                outcome = foreseen.state if agrees and foreseen and foreseen.state else model.lift(outcome)
                outcome = outcome if outcome.caption == caption else outcome.but(caption=caption)
            cues = foreseen.cues if foreseen and (outcome or not is_exact) else []
            found[action] = Successor(action, outcome, cues, 0 if outcome else 0.9, is_real=True)
        return found
