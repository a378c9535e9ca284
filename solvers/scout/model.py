"""The model of a game: things move, then rules edit the board, and some steps kill."""

from collections.abc import Hashable
from functools import reduce
from typing import NamedTuple

from arcprio import UNDO, Action
from solvers.scout.bits import union
from solvers.scout.board import HIDDEN, Planes, commonest, crop, difference, paint
from solvers.scout.dangers import Dangers
from solvers.scout.edits import Change
from solvers.scout.events import Events, events_of
from solvers.scout.lens import Board
from solvers.scout.lesson import Lesson
from solvers.scout.movement import Movement, Turn
from solvers.scout.rules import Rule, Rules
from solvers.scout.settings import Settings
from solvers.scout.state import ARROWS, USE, Found, Past, State, Thing
from solvers.scout.tracking import Pursuit, Tracker

MAX_CHANGE = 0.2  # of a drawing; more is another view, from which nothing is learned


class Forecast(NamedTuple):
    state: State
    events: Events
    risk: float
    guesses: list[str]  # the sorts of situation in it that the model has not met
    rules: list[Rule]
    things: list[Thing]  # where each went, in the order that they had before


class Model:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tracker, self.movement, self.rules, self.dangers = Tracker(), Movement(), Rules(), Dangers()

    def begin_level(self, level: int, board: Board, tiled: bool) -> None:
        self.tiled = self.tracker.tiled = tiled
        self.movement.begin_level(level, union(board.planes[:HIDDEN]))
        self.rules.begin_level(tiled)

    def parse(self, board: Board) -> State:
        """The state that a board shows, with no knowledge of how it came about."""
        state = self.lift(State(board.planes, (), board.caption, Past()))
        self.guessed = state.covered  # the cells whose ground has not been seen
        return state

    def lift(self, state: State, within: int = -1) -> State:
        state = self.tracker.lift(state, within)
        things = tuple(sorted(state.things, key=lambda thing: self.movement.ranks.get(thing.kind, 0)))
        return state if things == state.things else state.but(things=things)

    def unseen(self, state: State) -> Hashable:
        """What the model goes by, and a board does not show."""
        return tuple([getattr(state, name) for name in self.movement.remembered])

    def predict(self, state: State, action: Action) -> Forecast:
        turn = Turn(self.movement, state, action)
        turn.foresee()
        events, after = events_of(turn, action, self.tiled), self.settle(state, turn.things, action)
        if edits := self.rules.fire(after, events):
            after = self.redraw(after, reduce(paint, edits.values(), after.planes), state.caption)
        risk = self.dangers.risk(state, events)
        return Forecast(after, events, risk, turn.guesses, list(edits), turn.things)

    def settle(self, state: State, things: list[Thing], action: Action) -> State:
        """A thing that is covered, or has taken the colours of the ground, becomes ground."""
        ground, covered, (actions, uses, age) = state.ground, 0, state.past
        kept: list[Thing] = []
        past = Past((action.id, *actions[:2]), uses + (action.id == USE), age + 1)
        for thing in things:
            is_free = thing.cells & ~covered or thing.look.palette in self.movement.steered
            if is_free and (thing.look in self.tracker.kinds or not kept):
                kept.append(thing)
                covered |= thing.cells
            else:
                ground = paint(ground, thing.look.picture, thing.corner)
        return (state if ground is state.ground else state.but(ground=ground)).moved(tuple(kept), past)

    def redraw(self, state: State, planes: Planes, caption: int, found: int = 0) -> State:
        """The state that shows `planes`. A thing that they alter becomes ground, unless `found` there."""
        changed, intact, shown = difference(state.planes, planes), [], 0
        for thing in state.things:
            cells = thing.cells & ~union(state.planes[colour] for colour in thing.beneath)
            if not cells & changed & ~found:
                over = [colour for colour, _ in crop(planes, thing.cells & changed & ~cells)]
                intact.append(thing._replace(beneath=tuple({*thing.beneath, *over})) if over else thing)
                shown |= cells | thing.cells & union(it.cells for it in state.things if it is not thing)
        ground = paint(planes, crop(state.ground, shown)) if shown else planes
        edited = State(ground, tuple(intact), caption, state.past)
        return self.lift(edited, changed | (state.covered & ~edited.covered))

    def learn(self, state: State, action: Action, forecast: Forecast, board: Board) -> tuple[State, Events]:
        """Returns the state that the board shows, and the events that led to it."""
        after, changed = board.planes, difference(state.planes, board.planes)
        if not self.tiled and changed.bit_count() > MAX_CHANGE * self.movement.inside.bit_count():
            return self.parse(board), {}
        if action.id == UNDO:
            return self.redraw(self.settle(state, list(state.things), action), after, board.caption), {}
        state, now = self.track(state, action, forecast, after)
        lesson = Lesson(self.movement, state, action)
        lesson.learn(now)
        events, moved = events_of(lesson, action, self.tiled), self.settle(state, lesson.things, action)
        found = union(end.cells for end in now if end and action.id in ARROWS)
        if self.settings.rules:
            unseen = self.guessed & ~moved.covered
            cells = difference(moved.planes, after) & ~unseen & ~found
            self.rules.learn(Change(moved.planes, after, cells, unseen, events))
        result = self.redraw(moved, after, board.caption, found)
        self.guessed = result.covered & (self.guessed | ~moved.covered)
        if known := union(leader.cells for leader in result.things[:1] if not leader.beneath) & ~self.guessed:
            self.tracker.floors[commonest(result.ground, known)] += 1
        self.tracker.covers |= {thing.kind: thing.beneath for thing in result.things}
        self.dangers.learn(state, events, died=False)
        return result, events

    def track(self, state: State, action: Action, forecast: Forecast, after: Planes) -> tuple[State, Found]:
        """Where each thing went. The state gains any that moved for the first time."""
        changed, is_arrow = difference(state.planes, after), action.id in ARROWS
        now = Pursuit(self.tracker, state, after, action.id, self.movement.stride).run(forecast.things)
        if not is_arrow and not any(each & changed and each & ~changed for each in state.planes):
            now = [None if was.cells & changed else was for was in state.things]  # recoloured, not moved
        if is_arrow and self.settings.things and forecast.state.planes != after:
            known, state = state.covered, self.tracker.adopt(state, after, now, ARROWS[action.id])
            self.guessed |= state.covered & ~known
        return state, now
