"""The model of a game: predicts the next state from a state and an action, and learns from the real one.

An action is modelled in three stages. Sprites move (movement.py), the events that this causes trigger
rules that edit the board (rules.py), and some events carry a risk of ending the game (dangers.py).
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from arcprio import UNDO, Action
from solvers.scout.bits import EVERYWHERE, union
from solvers.scout.board import HIDDEN, Planes, colours_in, commonest, crop, difference, paint
from solvers.scout.dangers import Dangers
from solvers.scout.edits import Change
from solvers.scout.events import Events, events_of
from solvers.scout.grid import Board
from solvers.scout.movement import Movement, Turn
from solvers.scout.movement_learning import ObservedTurn
from solvers.scout.rules import Rule, Rules
from solvers.scout.settings import Settings
from solvers.scout.state import ARROWS, History, Matches, Sprite, State
from solvers.scout.tracking import Matcher, Tracker

# Of a board without tiles. A larger change is taken for another view, and nothing is learned from it.
MAX_CHANGED_SHARE = 0.2


class Prediction(NamedTuple):
    state: State
    events: Events
    risk: float  # of ending the game
    unknowns: list[str]  # what it had to assume; see movement.py
    rules: list[Rule]  # those that fired
    sprites: list[Sprite]  # where each went, in the order that they had before


class Model:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tracker = Tracker()
        self.movement = Movement()
        self.rules = Rules()
        self.dangers = Dangers()

    def begin_level(self, level: int, board: Board, tiled: bool) -> None:
        self.tiled = self.tracker.tiled = tiled
        self.movement.begin_level(level, inside=union(board.planes[:HIDDEN]))
        self.rules.begin_level(tiled)

    def parse(self, board: Board) -> State:
        """The state that a board shows, with no knowledge of how it came about."""
        state = self.extract_sprites(State(board.planes, (), board.hud, History()))
        self.unseen_ground = state.covered  # cells that have always been under a sprite
        return state

    def extract_sprites(self, state: State, within: int = EVERYWHERE) -> State:
        """Finds sprites in the ground, and puts the one that the keys steer best first."""
        state = self.tracker.extract_sprites(state, within)
        sprites = tuple(sorted(state.sprites, key=lambda sprite: self.movement.ranks.get(sprite.kind, 0)))
        return state if sprites == state.sprites else replace(state, sprites=sprites)

    def hidden_state(self, state: State) -> Hashable:
        """The values that predictions depend on and the board does not show."""
        return tuple([getattr(state, name) for name in self.movement.hidden_features])

    # Predicting

    def predict(self, state: State, action: Action) -> Prediction:
        turn = Turn(self.movement, state, action)
        turn.predict()
        events = events_of(turn, action, self.tiled)
        after = self.place_sprites(state, turn.sprites, action)
        pictures = self.rules.fire(after, events)
        if pictures:
            after = self.redraw(after, reduce(paint, pictures.values(), after.planes), state.hud)
        risk = self.dangers.risk(state, events)
        return Prediction(after, events, risk, turn.unknowns, list(pictures), turn.sprites)

    def place_sprites(self, state: State, sprites: list[Sprite], action: Action) -> State:
        """The state after sprites have moved. One that is buried, or has an unknown look, becomes ground."""
        ground = state.ground
        kept: list[Sprite] = []
        covered = 0
        for sprite in sprites:
            can_emerge = sprite.cells & ~covered or sprite.look.palette in self.movement.self_moving
            is_avatar = not kept
            if can_emerge and (is_avatar or sprite.look in self.tracker.kinds):
                kept.append(sprite)
                covered |= sprite.cells
            else:
                ground = paint(ground, sprite.look.picture, sprite.corner)
        if ground is not state.ground:
            state = replace(state, ground=ground)
        return state.moved(tuple(kept), state.history.after(action.id))

    def redraw(self, state: State, planes: Planes, hud: int, tracked: int = 0) -> State:
        """The state that shows `planes`. A sprite that they alter becomes ground, unless it is `tracked`."""
        changed = difference(state.planes, planes)
        intact = []
        hiding_ground = 0  # cells whose ground the board does not show, so that it stays as it was
        for sprite in state.sprites:
            visible = sprite.cells & ~union(state.planes[colour] for colour in sprite.beneath)
            if visible & changed & ~tracked:
                continue
            others = union(other.cells for other in state.sprites if other is not sprite)
            hiding_ground |= visible | (sprite.cells & others)
            if new_covers := colours_in(planes, sprite.cells & changed & ~visible):
                sprite = sprite._replace(beneath=tuple({*sprite.beneath, *new_covers}))
            intact.append(sprite)
        ground = paint(planes, crop(state.ground, hiding_ground)) if hiding_ground else planes
        edited = State(ground, tuple(intact), hud, state.history)
        return self.extract_sprites(edited, within=changed | (state.covered & ~edited.covered))

    # Learning

    def learn(
        self, state: State, action: Action, prediction: Prediction, board: Board
    ) -> tuple[State, Events]:
        """Returns the state that the board shows, and the events that led to it."""
        after = board.planes
        changed = difference(state.planes, after)
        if not self.tiled and changed.bit_count() > MAX_CHANGED_SHARE * self.movement.inside.bit_count():
            return self.parse(board), {}
        if action.id == UNDO:
            unmoved = self.place_sprites(state, list(state.sprites), action)
            return self.redraw(unmoved, after, board.hud), {}

        state, matches = self.track(state, action, prediction, after)
        turn = ObservedTurn(self.movement, state, action)
        turn.learn(matches)
        events = events_of(turn, action, self.tiled)
        moved = self.place_sprites(state, turn.sprites, action)

        tracked = union(end.cells for end in matches if end) if action.id in ARROWS else 0
        if self.settings.rules:
            just_revealed = self.unseen_ground & ~moved.covered
            edited = difference(moved.planes, after) & ~just_revealed & ~tracked
            self.rules.learn(Change(moved.planes, after, edited, just_revealed, events))

        result = self.redraw(moved, after, board.hud, tracked)
        self.unseen_ground = result.covered & (self.unseen_ground | ~moved.covered)
        self.learn_layers(result)
        self.dangers.learn(state, events, died=False)
        return result, events

    def learn_layers(self, state: State) -> None:
        """Notes what the avatar stands on, and what is drawn over each kind of sprite."""
        avatar = state.avatar
        if avatar and not avatar.beneath and (known := avatar.cells & ~self.unseen_ground):
            self.tracker.floors[commonest(state.ground, known)] += 1
        self.tracker.covers |= {sprite.kind: sprite.beneath for sprite in state.sprites}

    def track(
        self, state: State, action: Action, prediction: Prediction, after: Planes
    ) -> tuple[State, Matches]:
        """Where each sprite went. The state gains any sprite that an arrow moved for the first time."""
        matcher = Matcher(self.tracker, state, after, action.id, self.movement.stride)
        matches = matcher.run(prediction.sprites)
        changed = matcher.changed
        if action.id not in ARROWS:
            is_recolouring = not any(plane & changed and plane & ~changed for plane in state.planes)
            if is_recolouring:  # whole colours changed, so nothing moved
                matches = [None if sprite.cells & changed else sprite for sprite in state.sprites]
        elif self.settings.things and prediction.state.planes != after:
            covered_before = state.covered
            state = self.tracker.add_new_sprites(state, after, matches, ARROWS[action.id])
            self.unseen_ground |= state.covered & ~covered_before
        return state, matches
