"""A state: the things that move, and the ground that they move over."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from solvers.scout.bits import DIRECTIONS, DOWN, LEFT, RIGHT, UP, union
from solvers.scout.board import Look, Planes, key_of, paint

ARROWS = {1: UP, 2: DOWN, 3: LEFT, 4: RIGHT}
USE = 5
MAX_SMALL_AREA = 4


class Thing(NamedTuple):
    kind: int
    look: Look
    corner: int
    velocity: int = 0  # its last step, in strides
    beneath: tuple[int, ...] = ()  # colours that are drawn over it

    @property
    def cells(self) -> int:
        return self.look.cells << self.corner

    @property
    def forward(self) -> int:
        """The way it faces, or else the way it was going; or 0."""
        return self.look.facing or (self.velocity if self.velocity in DIRECTIONS else 0)

    @property
    def is_large(self) -> bool:
        """Enough of it shows to know it by, when some does not."""
        return self.look.area > MAX_SMALL_AREA

    @property
    def centre(self) -> int:
        return self.corner + self.look.centre


Found = list[Thing | None]  # where each thing is now; None for one that is lost


class Past(NamedTuple):
    """What a game may remember without showing it."""

    actions: tuple[int, ...] = (0, 0, 0)  # the last first
    uses: int = 0  # presses of key 5
    age: int = 0  # actions since the level began or was reset


@dataclass(eq=False)
class State:
    """The first thing leads: it is the one that the keys steer, and it is drawn on top."""

    ground: Planes
    things: tuple[Thing, ...]
    caption: int
    past: Past

    @cached_property
    def scenery(self) -> Planes:
        """The ground, with all the things but the leader on top."""
        planes = self.ground
        for thing in self.things[:0:-1]:
            planes = paint(planes, thing.look.picture, thing.corner)
        return planes

    @cached_property
    def sketch(self) -> Planes:
        """The same, with the leader."""
        if not self.things:
            return self.ground
        return paint(self.scenery, self.things[0].look.picture, self.things[0].corner)

    @cached_property
    def planes(self) -> Planes:
        """The board as it shows."""
        if not any(thing.beneath for thing in self.things):
            return self.sketch
        planes, inside = self.ground, union(self.ground)
        for thing in reversed(self.things):
            over = tuple([(colour, planes[colour] & thing.cells) for colour in thing.beneath])
            planes = paint(planes, thing.look.picture, thing.corner)
            planes = paint(planes, over) if over else planes
        return tuple([plane & inside for plane in planes])  # a thing may hang over the edge

    def but(self, **changes: Any) -> "State":
        return replace(self, **changes)

    def moved(self, things: tuple[Thing, ...], past: Past) -> "State":
        """Keeps whatever has been worked out that still holds."""
        state = State(self.ground, things, self.caption, past)
        if things == self.things:
            vars(state).update(vars(self), past=past)
        elif things[1:] == self.things[1:]:
            state.scenery = self.scenery
        return state

    last_action = property(lambda self: self.past.actions[0])
    second_last = property(lambda self: self.past.actions[1])
    third_last = property(lambda self: self.past.actions[2])
    mode = property(lambda self: self.past.uses % 2)
    third = property(lambda self: self.past.uses % 3)
    beat = property(lambda self: self.past.age % 2)
    triple_beat = property(lambda self: self.past.age % 3)
    velocities = property(lambda self: tuple([thing.velocity for thing in self.things[1:]]))

    @cached_property
    def key(self) -> int:
        """Blind to what is drawn over large things, so that a plan outlives a slip in the drawing."""
        over = [c for it in self.things for c in it.beneath if not it.is_large and self.ground[c] & it.cells]
        return hash((key_of(self.sketch), *over))

    @cached_property
    def covered(self) -> int:
        return union(thing.cells for thing in self.things)

    @cached_property
    def centres(self) -> dict[int, int]:
        """Of the things of each kind."""
        found: dict[int, int] = defaultdict(int)
        for thing in self.things:
            found[thing.kind] |= 1 << thing.centre
        return found

    @cached_property
    def stock(self) -> int:
        """A hash of the ground and of how much shows of each colour, wherever the leader stands."""
        return hash((self.ground, *[plane.bit_count() for plane in self.scenery]))

    @cached_property
    def palette(self) -> int:
        """The colours that are left, as bits."""
        planes = zip(self.scenery, self.planes)
        return sum([1 << colour for colour, (below, shown) in enumerate(planes) if below or shown])
