"""The model of a game: things move, then rules edit the board, and some steps kill."""

from collections.abc import Hashable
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
        if state.things and not self.movement.stride_is_known:
            self.movement.guess_stride(state.things[0].look)
        return state

    def lift(self, state: State, within: int = -1) -> State:
        state = self.tracker.lift(state, within)
        things = tuple(sorted(state.things, key=lambda thing: self.movement.ranks.get(thing.kind, 0)))
        return state if things == state.things else state.but(things=things)

    def unseen(self, state: State) -> Hashable:
        """What the model goes by, and a board does not show."""
        return tuple([getattr(state, name) for name in self.movement.remembered])

    def predict(self, state: State, action: Action) -> Forecast:
        turn = Turn(self.movement, state, action.id)
        turn.foresee()
        events, after = events_of(turn, action, self.tiled), self.settle(state, turn.things, action)
        fired, planes = self.rules.fire(after.planes, events), after.planes
        for _, picture in fired:
            planes = paint(planes, picture)
        after = self.redraw(after, planes, state.caption) if fired else after
        risk = self.dangers.risk(state, events, after)
        return Forecast(after, events, risk, turn.guesses, [rule for rule, _ in fired], turn.things)

    def settle(self, state: State, things: list[Thing], action: Action) -> State:
        """A thing that is covered, or has taken the colours of the ground, becomes ground."""
        ground, kept, covered = state.ground, list[Thing](), 0
        for thing in things:
            is_free = thing.cells & ~covered or thing.kind in self.movement.roamers
            if is_free and (not kept or thing.look in self.tracker.kinds):
                kept.append(thing)
                covered |= thing.cells
            else:
                ground = paint(ground, thing.look.picture, thing.corner)
        past = Past(action.id, state.past.uses + (action.id == USE), state.past.age + 1)
        return State(ground, tuple(kept), state.caption, past, state.detail * (tuple(things) == state.things))

    def redraw(self, state: State, planes: Planes, caption: int, found: int = 0) -> State:
        """The state that shows `planes`. A thing that they alter becomes ground, unless `found` there."""
        changed, intact, shown = difference(state.planes, planes), [], 0
        for thing in state.things:
            cells = thing.cells & ~union(state.planes[colour] for colour in thing.beneath)
            if not cells & changed & ~found:
                over = [colour for colour, _ in crop(planes, thing.cells & changed & ~cells)]
                intact.append(thing._replace(beneath=tuple({*thing.beneath, *over})) if over else thing)
                shown |= cells
        ground = paint(planes, crop(state.ground, shown)) if shown else planes
        edited = State(ground, tuple(intact), caption, state.past)
        if intact and edited.planes != planes:
            edited = edited.but(detail=crop(planes, difference(edited.planes, planes)))
        return self.lift(edited, changed | (state.covered & ~edited.covered))

    def learn(self, state: State, action: Action, forecast: Forecast, board: Board) -> tuple[State, Events]:
        """Returns the state that the board shows, and the events that led to it."""
        after, is_arrow = board.planes, action.id in ARROWS
        if action.id == UNDO:
            return self.redraw(self.settle(state, list(state.things), action), after, board.caption), {}
        state, now = self.track(state, action, forecast, after)
        lesson = Lesson(self.movement, state, action.id)
        lesson.learn(now)
        events, moved = events_of(lesson, action, self.tiled), self.settle(state, lesson.things, action)
        found = union(end.cells for end in now if end and is_arrow)
        unseen = self.guessed & ~moved.covered
        if self.settings.rules:
            cells = difference(moved.planes, after) & ~unseen & ~found
            self.rules.learn(Change(moved.planes, after, cells, unseen, events))
        result = self.redraw(moved, after, board.caption, found)
        self.guessed = result.covered & (self.guessed | ~moved.covered)
        if result.things and not result.things[0].cells & self.guessed and not result.things[0].beneath:
            self.tracker.floors[commonest(result.ground, result.things[0].cells)] += 1
        self.dangers.learn(state, events, result, self.movement.stride, died=False)
        return result, events

    def track(self, state: State, action: Action, forecast: Forecast, after: Planes) -> tuple[State, Found]:
        """Where each thing went. The state gains any that moved for the first time."""
        changed = difference(state.planes, after)
        if action.id not in ARROWS and not any(each & changed and each & ~changed for each in state.planes):
            return state, [None if t.cells & changed else t for t in state.things]  # whole colours changed
        now = Pursuit(self.tracker, state, after, action.id, self.movement.stride).run(forecast.things)
        if action.id in ARROWS and self.settings.things and forecast.state.planes != after:
            known, state = state.covered, self.tracker.adopt(state, after, now, ARROWS[action.id])
            self.guessed |= state.covered & ~known
        return state, now

    def learn_death(self, state: State, forecast: Forecast) -> None:
        if self.settings.dangers:
            self.dangers.learn(state, forecast.events, forecast.state, self.movement.stride, died=True)
