"""Predicts where an action takes each sprite, from the tables of its kind (see kinds.py).

A sprite picks a heading and takes a step. Each obstacle in the way lets it pass, blocks it or is pushed.
It then stops, steps again or jumps. Last, its look may change. movement_learning.py fills the tables.
"""

from collections import defaultdict, deque
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from arcprio import Action
from solvers.scout.bits import DIRECTIONS, EVERYWHERE, ROW, SIDE, UP, offset, rotate, shift, union
from solvers.scout.board import HIDDEN, Look, colours_in
from solvers.scout.kinds import AGAIN, BY_ACTION, GO, PUSH, STAY, STOP, Kind
from solvers.scout.state import ARROWS, Sprite, State

FIRST_KIND = 100  # an obstacle is a colour, HIDDEN for the board's edge, or this plus a sprite's kind
AVATAR = 0  # its index among the sprites
# Features that no board shows. Once a table uses one, equal boards that differ in it are different states.
HIDDEN_FEATURES = {
    *("velocities", "last_action", "second_last_action", "third_last_action"),
    *("uses_mod_2", "uses_mod_3", "age_mod_2", "age_mod_3"),
}
# What a prediction had to assume, for want of observations.
UNKNOWN_KEY, UNKNOWN_HEADING, UNKNOWN_CONTACT = "key", "heading", "contact"

RECENT_STEPS = 12  # against which the stride is checked; more is steadier, and slower to correct
MAX_OFF_STRIDE_SHARE = 0.25  # of those steps; beyond it the stride is shortened to fit them
MAX_STRIDE_IN_SIZES = 2  # a first step longer than this many of the sprite's own size is a slide
MIN_SUPPORT_FOR_STANDING = 3  # observations before an arrow is believed to do nothing; more wastes actions
MAX_HEADING_COST = 3  # a steered sprite is predicted by headings, not turns, until they err more than this
SWEEP_CORNER = SIDE * ROW  # far enough in that no step from it leaves the bitboard
CACHED_SWEEPS = 1024  # more trades memory for speed

Contact = tuple[Sprite, int, int, bool]  # a sprite, an obstacle, the cells met, and whether it got in


class Situation:
    """A sprite in the middle of an action. Its attributes, and the state's, are the tables' features."""

    def __init__(self, turn: "Turn", sprite: Sprite, heading: int = 0, steps: int = 0) -> None:
        self.turn = turn
        self.sprite = sprite
        self.action = turn.action
        self.heading = heading
        self.steps = steps  # taken so far in this action
        self.lands = True  # on the obstacle, rather than only passing over it

    def __getattr__(self, name: str) -> object:
        return getattr(self.turn.state, name)

    look = property(lambda self: self.sprite.look)
    upright_look = property(lambda self: self.sprite.look.towards(UP))
    level = property(lambda self: self.turn.movement.level)
    place = property(lambda self: (self.level, self.sprite.corner))
    row = property(lambda self: (self.level, self.sprite.corner // ROW))
    column = property(lambda self: (self.level, self.sprite.corner % ROW))
    is_arrow = property(lambda self: self.action in ARROWS)
    avatar_moved = property(lambda self: AVATAR in self.turn.moved)

    @property
    def is_clear_ahead(self) -> bool:
        heading = self.heading or self.sprite.forward
        if not heading:
            return True
        collisions = self.turn.collisions(self.sprite, heading)
        return all((each.outcome or self.turn.guess(each)) != STAY for each in collisions)

    @property
    def under(self) -> int:
        """The rarest colour of the ground beneath it."""
        ground = self.turn.state.ground
        beneath = colours_in(ground, self.sprite.cells)
        return min(beneath, key=lambda colour: ground[colour].bit_count(), default=HIDDEN)


class Collision(NamedTuple):
    """One obstacle in the way of one step."""

    situation: Situation
    obstacle: int
    cells: int
    other: int | None  # the index of the obstacle, if it is a sprite
    outcome: str | None  # GO, STAY or PUSH, if known

    def contact(self, got_in: bool) -> Contact:
        return self.situation.sprite, self.obstacle, self.cells, got_in


class Movement:
    """All that has been learned of movement. It lasts from level to level."""

    def __init__(self) -> None:
        self.kinds: dict[int, Kind] = defaultdict(Kind)
        self.self_moving: set[tuple[int, ...]] = set()  # palettes of sprites that have moved unpushed
        self.stride = 1  # cells in one step
        self.summarise(None)

    def begin_level(self, level: int, inside: int) -> None:
        self.level = level
        self.inside = inside  # the cells of the board
        self.step_lengths: deque[int] = deque(maxlen=RECENT_STEPS)

    def summarise(self, avatar_kind: int | None) -> None:
        """Works out what follows from the tables, after they have changed."""
        self.ranks = {number: -kind.steering_score for number, kind in self.kinds.items()}
        self.autonomous = {number for number, kind in self.kinds.items() if kind.is_autonomous}
        self.autonomous -= {avatar_kind}
        used = {feature for kind in self.kinds.values() for feature in kind.features_used}
        self.hidden_features = sorted(used & HIDDEN_FEATURES)

    def measure_stride(self, sprite: Sprite, end: int) -> None:
        """Steps are counted in strides, so that they carry over to a level drawn at another scale."""
        length = gcd(*offset(sprite.corner, end))
        is_first_step = not self.step_lengths
        if is_first_step and (length % self.stride or self.stride == 1):
            is_one_step = sprite.look.area > 1 and length <= MAX_STRIDE_IN_SIZES * max(sprite.look.box.size)
            self.stride = length if is_one_step else 1
        self.step_lengths.append(length)
        off_stride = [each for each in self.step_lengths if each % self.stride]
        if len(off_stride) > MAX_OFF_STRIDE_SHARE * len(self.step_lengths):
            self.stride = gcd(self.stride, length)


@lru_cache(CACHED_SWEEPS)
def sweep(look: Look, heading: int, stride: int) -> int:
    """The new cells that one step from SWEEP_CORNER passes over. A jump meets only those where it lands."""
    start = look.cells << SWEEP_CORNER
    nearest = 1 if heading in DIRECTIONS else stride
    return union(shift(start, heading * length) for length in range(nearest, stride + 1)) & ~start


class Turn:
    """The movements that one action causes."""

    def __init__(self, movement: Movement, state: State, action: Action) -> None:
        self.movement = movement
        self.kinds = movement.kinds
        self.state = state
        self.action = action.id
        self.sprites = list(state.sprites)  # updated as they move
        self.moved: set[int] = set()
        self.contacts: list[Contact] = []  # not collisions, which would make a cycle for the collector
        self.unknowns: list[str] = []

    def predict(self) -> None:
        for index in range(len(self.sprites)):
            if index not in self.moved:
                heading = self.heading_of(index)
                is_blocked = heading != 0 and not self.travel(index, heading)
                self.change_look(index, heading, is_blocked)

    def heading_of(self, index: int) -> int:
        """The vector in which a sprite sets out, or 0."""
        sprite = self.sprites[index]
        kind, situation = self.kinds[sprite.kind], Situation(self, sprite)
        is_steered = sprite.kind == self.sprites[AVATAR].kind and self.action in ARROWS
        if index == AVATAR and not is_steered and self.action not in kind.moves.context(BY_ACTION).counts:
            self.unknowns.append(UNKNOWN_KEY)
            return 0
        if not kind.moves.predict(situation):
            may_yet_move = is_steered and kind.moves.support(situation) < MIN_SUPPORT_FOR_STANDING
            if not may_yet_move:
                return 0
        keeps_to_headings = is_steered and kind.heading.best.cost <= MAX_HEADING_COST
        if kind.goes_by_turning and sprite.forward and not keeps_to_headings:
            return rotate(sprite.forward, kind.turning.predict(situation) or 0)
        if is_steered:
            heading, is_known = kind.steered_heading(self.action, situation)
            if not is_known:
                self.unknowns.append(UNKNOWN_KEY)
            return heading
        if not kind.heading.has_met(situation):
            self.unknowns.append(UNKNOWN_HEADING)
        return kind.heading.predict(situation) or 0

    def stepped(self, sprite: Sprite, heading: int) -> Sprite:
        corner = max(0, sprite.corner + heading * self.movement.stride)
        return Sprite(sprite.kind, sprite.look, corner, heading, sprite.beneath)

    def collisions(self, sprite: Sprite, heading: int) -> list[Collision]:
        """What a step would meet: sprites, then the ground, then the edge. Each cell counts once."""
        swept = shift(sweep(sprite.look, heading, self.movement.stride), sprite.corner - SWEEP_CORNER)
        end = self.stepped(sprite, heading)
        tables = self.kinds[sprite.kind].contacts
        others = [
            (FIRST_KIND + other.kind, other.cells, index)
            for index, other in enumerate(self.sprites)
            if other is not sprite
        ]
        ground = [(colour, plane, None) for colour, plane in enumerate(self.state.ground) if plane & swept]
        edge = HIDDEN, EVERYWHERE, None
        found = []
        for obstacle, its_cells, index in (*others, *ground, edge):
            if cells := its_cells & swept:
                swept ^= cells
                situation = Situation(self, end, heading)
                situation.lands = bool(cells & end.cells)
                outcome = tables[obstacle].predict(situation) if obstacle in tables else None
                found.append(Collision(situation, obstacle, cells, index, outcome))
        return found

    def guess(self, collision: Collision) -> str:
        """For an obstacle never met. What blocks one kind blocks another; the rest is hoped to give way."""
        sprite, obstacle = collision.situation.sprite, collision.obstacle
        tables = [kind.contacts[obstacle] for kind in self.kinds.values() if obstacle in kind.contacts]
        if obstacle == HIDDEN or any(table.predict(collision.situation) == STAY for table in tables):
            return STAY
        if obstacle < FIRST_KIND or sprite.kind in self.movement.autonomous:
            return GO
        return PUSH if sprite.kind == self.sprites[AVATAR].kind else STAY

    def step(self, index: int, heading: int) -> bool:
        """Moves a sprite by one stride, with whatever it pushes. False if it is blocked."""
        sprite = self.sprites[index]
        collisions = self.collisions(sprite, heading)
        outcomes = [each.outcome or self.guess(each) for each in collisions]
        if not all(each.outcome for each in collisions):
            self.unknowns.append(UNKNOWN_CONTACT)
        self.moved.add(index)
        blockers = [each for each, outcome in zip(collisions, outcomes) if outcome == STAY]
        if not blockers:
            for each, outcome in zip(collisions, outcomes):
                if outcome == PUSH and each.other is not None and not self.push(each.other, heading):
                    blockers.append(each)
        if blockers:
            self.contacts += [each.contact(got_in=False) for each in blockers]
            self.sprites[index] = sprite
            return False
        self.contacts += [each.contact(got_in=True) for each in collisions]
        self.sprites[index] = self.stepped(sprite, heading)
        return True

    def push(self, index: int, heading: int) -> bool:
        """True if the sprite gives way."""
        gives_way = index not in self.moved and self.travel(index, heading)
        self.change_look(index, heading)
        return gives_way

    def travel(self, index: int, heading: int) -> bool:
        """Steps until the sprite stops. False if it has not moved, or would end outside the board."""
        start, inside = self.sprites[index], self.movement.inside
        table = self.kinds[start.kind].after_step
        for steps in range(1, SIDE):
            if not self.step(index, heading):
                break
            sprite = self.sprites[index]
            next_move = table.predict(Situation(self, sprite, heading, steps)) or STOP
            if next_move == STOP:
                break
            if next_move != AGAIN:  # a jump, as through a portal
                self.sprites[index] = sprite._replace(corner=max(0, sprite.corner + next_move))
                break
            if sprite.cells & ~inside:
                break
        if self.sprites[index] is start or self.sprites[index].cells & ~inside:
            self.sprites[index] = start
            self.moved.discard(index)
            return False
        return True

    def change_look(self, index: int, heading: int, is_blocked: bool = False) -> None:
        sprite = self.sprites[index]
        table = self.kinds[sprite.kind].looks.get((sprite.look.area, is_blocked))
        if not table:
            return
        known = table.best.likeliest.get(table.best.value(Situation(self, sprite, heading)))
        if not known and sprite.look.facing:
            known = table.usual
        if known:
            upright, turns = known
            look = upright.towards(rotate(direction_ahead(sprite, heading), turns))
            if look is not sprite.look:
                self.sprites[index] = sprite._replace(look=look)


def direction_ahead(sprite: Sprite, heading: int) -> int:
    """The direction from which the turns of a sprite's look are counted."""
    if heading in DIRECTIONS:
        return heading
    return sprite.look.facing or UP
