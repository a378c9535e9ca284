"""A state of the game as scout models it: sprites, the ground that they move over, and a little history.

A *sprite* is any figure that has been seen to move. The *avatar* is the sprite that the keys steer best.
The *HUD* is whatever the game draws off the board's grid, such as a row of collected keys.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from solvers.scout.bits import DIRECTIONS, DOWN, LEFT, RIGHT, UP, union
from solvers.scout.board import Look, Planes, key_of, paint

ARROWS = {1: UP, 2: DOWN, 3: LEFT, 4: RIGHT}  # where each key usually points
USE = 5  # the key that usually selects, fires or confirms
MAX_SMALL_AREA = 4  # a larger sprite is recognised when partly hidden; less risks false matches


class Sprite(NamedTuple):
    kind: int  # sprites of one kind move by the same rules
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
        if self.look.facing:
            return self.look.facing
        return self.velocity if self.velocity in DIRECTIONS else 0

    @property
    def is_large(self) -> bool:
        return self.look.area > MAX_SMALL_AREA

    @property
    def centre(self) -> int:
        return self.corner + self.look.centre


Matches = list[Sprite | None]  # where each sprite of a state is after an action; None for one that is lost


class History(NamedTuple):
    """What a game may remember without showing it."""

    last_action: int = 0
    second_last_action: int = 0
    third_last_action: int = 0
    uses: int = 0  # presses of the USE key
    age: int = 0  # actions since the level began or was reset

    def after(self, action: int) -> "History":
        uses = self.uses + 1 if action == USE else self.uses
        return History(action, self.last_action, self.second_last_action, uses, self.age + 1)


@dataclass(eq=False)
class State:
    ground: Planes
    sprites: tuple[Sprite, ...]  # the avatar is first, and is drawn on top
    hud: int  # a hash
    history: History

    @property
    def avatar(self) -> Sprite | None:
        return self.sprites[0] if self.sprites else None

    @cached_property
    def scenery(self) -> Planes:
        """The ground, with every sprite but the avatar on top."""
        planes = self.ground
        for sprite in reversed(self.sprites[1:]):
            planes = paint(planes, sprite.look.picture, sprite.corner)
        return planes

    @cached_property
    def sprites_on_top(self) -> Planes:
        """The scenery, with the avatar on top."""
        if not self.sprites:
            return self.ground
        avatar = self.sprites[0]
        return paint(self.scenery, avatar.look.picture, avatar.corner)

    @cached_property
    def planes(self) -> Planes:
        """The board as the game shows it, where the ground may be drawn over a sprite."""
        if not any(sprite.beneath for sprite in self.sprites):
            return self.sprites_on_top
        planes = self.ground
        for sprite in reversed(self.sprites):
            cover = tuple([(colour, planes[colour] & sprite.cells) for colour in sprite.beneath])
            planes = paint(planes, sprite.look.picture, sprite.corner)
            if cover:
                planes = paint(planes, cover)
        inside = union(self.ground)  # a sprite may hang over the edge
        return tuple([plane & inside for plane in planes])

    def moved(self, sprites: tuple[Sprite, ...], history: History) -> "State":
        """The same ground with the sprites elsewhere. Keeps those cached properties that still hold."""
        state = State(self.ground, sprites, self.hud, history)
        if sprites == self.sprites:
            vars(state).update(vars(self), history=history)
        elif sprites[1:] == self.sprites[1:]:
            state.scenery = self.scenery
        return state

    @cached_property
    def key(self) -> int:
        """A hash of the board. It ignores what covers large sprites, so a plan survives errors in that."""
        covers = [
            colour
            for sprite in self.sprites
            for colour in sprite.beneath
            if not sprite.is_large and self.ground[colour] & sprite.cells
        ]
        return hash((key_of(self.sprites_on_top), *covers))

    @cached_property
    def covered(self) -> int:
        """The cells of all the sprites."""
        return union(sprite.cells for sprite in self.sprites)

    @cached_property
    def centres(self) -> dict[int, int]:
        """For each kind, the set of its sprites' centres."""
        found: dict[int, int] = defaultdict(int)
        for sprite in self.sprites:
            found[sprite.kind] |= 1 << sprite.centre
        return found

    # What follows is read by name, by the tables in kinds.py.

    @cached_property
    def inventory(self) -> int:
        """A hash of the ground and of each colour's area. It changes when something is collected."""
        return hash((self.ground, *[plane.bit_count() for plane in self.scenery]))

    @cached_property
    def palette(self) -> int:
        """The colours that are left on the board, as bits."""
        planes = zip(self.scenery, self.planes)
        return sum([1 << colour for colour, (below, shown) in enumerate(planes) if below or shown])

    last_action = property(lambda self: self.history.last_action)
    second_last_action = property(lambda self: self.history.second_last_action)
    third_last_action = property(lambda self: self.history.third_last_action)
    uses_mod_2 = property(lambda self: self.history.uses % 2)
    uses_mod_3 = property(lambda self: self.history.uses % 3)
    age_mod_2 = property(lambda self: self.history.age % 2)
    age_mod_3 = property(lambda self: self.history.age % 3)
    velocities = property(lambda self: tuple([sprite.velocity for sprite in self.sprites[1:]]))
