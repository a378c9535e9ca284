"""A state: the things that move, and the ground that they move over."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from solvers.scout.bits import DIRECTIONS, DOWN, LEFT, RIGHT, UP, union
from solvers.scout.board import HIDDEN, Look, Picture, Planes, key_of, paint

ARROWS = {1: UP, 2: DOWN, 3: LEFT, 4: RIGHT}
USE = 5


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
    def centre(self) -> int:
        return self.corner + self.look.box.centre


Found = list[Thing | None]  # where each thing is now; None for one that is lost


class Past(NamedTuple):
    """What a game may remember without showing it."""

    last_action: int = 0
    uses: int = 0  # presses of key 5
    age: int = 0  # actions since the level began or was reset


@dataclass(eq=False)
class State:
    """The first thing leads: it is the one that the keys steer, and it is drawn on top."""

    ground: Planes
    things: tuple[Thing, ...]
    caption: int
    past: Past
    detail: Picture = ()  # what shows on a thing, and is no part of its look

    def __post_init__(self) -> None:
        ground, things, detail = self.ground, self.things, self.detail
        self.planes = self.scenery = ground
        for thing in reversed(things):
            self.scenery, self.planes = self.planes, paint(self.planes, thing.look.picture, thing.corner)
            if thing.beneath:
                over = tuple((colour, self.scenery[colour] & thing.cells) for colour in thing.beneath)
                self.planes = paint(self.planes, over)
                if HIDDEN in thing.beneath:  # it may hang over the edge
                    inside = union(ground)
                    self.planes = tuple([plane & inside for plane in self.planes])
        self.planes = paint(self.planes, detail) if detail else self.planes

    def but(self, **changes: Any) -> "State":
        return replace(self, **changes)

    last_action = property(lambda self: self.past.last_action)
    mode = property(lambda self: self.past.uses % 2)
    third = property(lambda self: self.past.uses % 3)
    beat = property(lambda self: self.past.age % 2)
    velocities = property(lambda self: tuple([thing.velocity for thing in self.things[1:]]))

    @cached_property
    def key(self) -> int:
        return hash((key_of(self.planes), *[thing.corner for thing in self.things if thing.beneath]))

    @cached_property
    def covered(self) -> int:
        return union(thing.cells for thing in self.things)

    @cached_property
    def stock(self) -> int:
        """A hash of the ground and of how much shows of each colour, wherever the leader stands."""
        return hash((self.ground, *[plane.bit_count() for plane in self.scenery]))

    @cached_property
    def palette(self) -> int:
        """The colours that are left, as bits."""
        planes = zip(self.scenery, self.planes)
        return sum([1 << colour for colour, (below, shown) in enumerate(planes) if below or shown])
