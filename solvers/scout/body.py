"""What the keys steer, and the ground that it stands on."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from arcprio import Array
from solvers.scout.companions import Companions, Echo, pushed_cell
from solvers.scout.motion import (
    MATCH_SHARE,
    Sprite,
    box_gap,
    colours_at,
    find_moves,
    sprite_of,
    touching_groups,
)
from solvers.scout.scene import HIDDEN, SIDE, Scene, Transition, Vector
from solvers.scout.steering import STILL, Steering

UNSEEN = 255


@dataclass(frozen=True)
class Stride:
    """What a direction key did to the body."""

    shift: Vector | None  # None if the body vanished
    pushed: Sprite | None = None


class BodyTracker:
    def __init__(self) -> None:
        self.steering, self.companions = Steering(), Companions()
        self.body: Sprite | None = None
        self.last_steered: Sprite | None = None
        self.steered_colours: set[int] = set()

    def begin_level(self, scene: Scene) -> None:
        self.steering.begin_level()
        self.known: list[tuple[Sprite, list[Echo]]] = []
        self.opening: tuple[Sprite, list[Echo]] | None = None
        self.first_frame = scene.frame
        self.companions.erratic -= self.steered_colours
        if self.last_steered:
            found = self.last_steered.find_in(scene)
            self.opening = (found, []) if found else None
        self.restart(scene)

    def restart(self, scene: Scene) -> None:
        self.beneath = np.full((SIDE, SIDE), UNSEEN, np.uint8)
        self.ground = scene.frame
        self.companions.rovers = []
        self.recognise(scene)

    def recognise(self, scene: Scene) -> None:
        """Finds a body steered before, drawn exactly as it was: a selected one is usually highlighted."""
        candidates = self.known[::-1] + ([self.opening] if self.opening else [])
        found = next((pair for pair in candidates if pair[0].is_drawn_in(scene.frame)), None)
        self.body = found[0] if found else None
        echoes = found[1] if found else []
        self.companions.echoes = [echo for echo in echoes if echo.sprite.match(scene.frame) >= MATCH_SHARE]
        self.lift_off(scene.frame)

    @property
    def sprites(self) -> list[Sprite]:
        return [self.body, *(echo.sprite for echo in self.companions.echoes)] if self.body else []

    def lift_off(self, frame: Array, revealed: Array | None = None) -> None:
        """The ground is the frame with the sprites replaced by what was last seen beneath them."""
        earlier, self.ground = self.ground, frame.copy()
        for rover, _ in self.companions.rovers:
            under = earlier[rover.visible]
            self.ground[rover.visible] = np.where(
                rover.palette[under].any(), self.floor_under(rover, frame), under
            )
        for sprite in self.sprites:
            under = self.beneath[sprite.visible]
            unseen = under == UNSEEN
            if unseen.any():
                guess = frame_around(frame, sprite) if revealed is None else revealed[sprite.visible]
                own = sprite.palette[guess] & (guess == frame[sprite.visible])
                under = np.where(unseen, np.where(own, frame_around(frame, sprite), guess), under)
            self.ground[sprite.visible] = self.beneath[sprite.visible] = under

    def floor_under(self, rover: Sprite, frame: Array) -> Array:
        """A rover is taken to stand on the same floor as the body."""
        under = self.beneath[self.body.visible] if self.body else self.beneath[0, :0]
        return np.asarray(under[0]) if len(under) and under[0] != UNSEEN else frame_around(frame, rover)

    def observe_other(self, transition: Transition) -> None:
        """An action that is no step: it may select, turn or move the body."""
        if not transition.has_effect:
            return
        if self.body and not transition.changed[self.body.visible].any():
            self.companions.echoes = [
                echo for echo in self.companions.echoes if not transition.changed[echo.sprite.visible].any()
            ]
            self.lift_off(transition.after.frame)
            return
        if self.body:
            ys, xs = self.body.visible
            self.known = [
                *self.known[-7:],
                (Sprite(ys, xs, transition.before.frame[ys, xs]), self.companions.echoes),
            ]
        self.recognise(transition.after)

    def find_body(self, transition: Transition, moves: dict[Vector, list[int]]) -> None:
        """Takes for the body the mover that best fits the key, unless the present body moved so."""
        scene, key = transition.before, transition.action.id
        expected = self.steering.vectors.get(key)
        if not moves or (self.body and expected and self.has_moved(self.body, transition, expected)):
            return

        def fitness(shift: Vector, members: list[int]) -> tuple[bool, ...]:
            along_axis = shift[key <= 2] == 0
            steered = any(scene.pieces[index].colour in self.steered_colours for index in members)
            is_body = bool(self.body and np.isin(scene.segments.labels[self.body.visible], members).any())
            same_length = expected is not None and abs(sum(shift)) == abs(sum(expected)) and along_axis
            conventional = sum(shift) * (-1) ** key > 0
            return shift == expected, same_length, along_axis and is_body, steered, along_axis, conventional

        groups = [(shift, group) for shift in moves for group in touching_groups(scene, moves[shift])]
        shift, members = max(groups, key=lambda pair: fitness(*pair))
        fits_key, _, is_body, _, along_axis, _ = fitness(shift, members)
        stayed = self.body is not None and self.body.match(transition.after.frame) >= MATCH_SHARE
        if is_body or (stayed and not fits_key and (expected or not along_axis)):
            return
        if not self.body and key in self.steering.confirmed and not fits_key and not along_axis:
            return
        self.body, self.companions.echoes = sprite_of(scene, members), []
        if self.opening is None and self.body.is_drawn_in(self.first_frame):
            self.opening = self.body, []
        self.lift_off(scene.frame, transition.after.frame)

    def has_moved(self, sprite: Sprite, transition: Transition, shift: Vector) -> bool:
        frame = transition.after.frame
        there = sprite.match(frame, shift)
        return (
            there >= MATCH_SHARE
            and there > sprite.match(frame)
            and bool(transition.changed[sprite.visible].any())
        )

    def prepare_step(self, transition: Transition) -> dict[Vector, list[int]]:
        """Settles which sprite the key steered, and returns all that moved."""
        if not transition.has_effect:
            return {}
        moves = find_moves(transition, self.steering.vectors.get(transition.action.id))
        self.find_body(transition, moves)
        return moves

    def follow_step(self, transition: Transition, moves: dict[Vector, list[int]]) -> Stride:
        body, frame, key = self.body, transition.after.frame, transition.action.id
        if not body or not transition.has_effect:
            self.ground = self.ground if body else frame
            return Stride(STILL if body else None)
        shifts = ([self.steering.vectors[key]] if key in self.steering.vectors else []) + list(moves)
        shifts = [shift for shift in shifts if self.has_moved(body, transition, shift)]
        shift = max(shifts, key=partial(body.match, frame), default=None)
        if shift is None:
            if body.match(frame) < MATCH_SHARE:
                self.recognise(transition.after)
                return Stride(None)
            self.lift_off(frame)
            return Stride(STILL)
        self.steering.learn(key, shift)
        body = self.without_parts_left_behind(body, frame, shift)
        body = self.with_parts_revealed(body, transition, shift)
        self.body, pushed = self.sort_other_movers(body, transition, moves, shift)
        pushed = pushed or pushed_cell(self.body, transition, shift, self.ground)
        self.body = self.body.shifted(*shift)
        self.last_steered = self.body
        self.steered_colours.add(self.body.outline.colour)
        self.beneath = np.where(self.ground == transition.before.frame, self.ground, self.beneath)
        if pushed:
            self.beneath[pushed.visible] = frame_around(transition.before.frame, pushed)
        self.lift_off(frame)
        bare = self.ground == frame
        for sprite in self.sprites:
            bare[sprite.visible] = False
        self.beneath[bare] = UNSEEN
        return Stride(shift, pushed)

    def without_parts_left_behind(self, body: Sprite, frame: Array, shift: Vector) -> Sprite:
        if body.palette.sum() == 1 or body.match(frame, shift) == 1:
            return body
        for colour in body.palette.nonzero()[0]:
            part = body.keep(body.colours == colour)
            if body.palette.sum() > 1 and part.match(frame) == 1 and part.match(frame, shift) < 0.5:
                body = body.keep(body.colours != colour)
        return body

    def with_parts_revealed(self, body: Sprite, transition: Transition, shift: Vector) -> Sprite:
        """Adds pixels within the body's box that moved with it: they were hidden, or apart from the rest."""
        box, before, after = body.outline, transition.before, transition.after.frame
        ys, xs = transition.changed.nonzero()
        near = (abs(ys - box.centre[0]) < box.height / 2 + 1) & (abs(xs - box.centre[1]) < box.width / 2 + 1)
        ys, xs = ys[near], xs[near]
        colours, ends = before.frame[ys, xs], (ys + shift[0], xs + shift[1])
        moved = (colours_at(after, *ends) == colours) & (colours_at(before.frame, *ends) != colours)
        moved &= before.is_object[before.segments.labels[ys, xs]]
        moved &= self.ground[ys, xs] == colours
        moved &= body.palette[colours] | (before.segments.area[before.segments.labels[ys, xs]] <= 2)
        if not moved.any():
            return body
        self.ground[ys[moved], xs[moved]] = self.beneath[ys[moved], xs[moved]] = after[ys[moved], xs[moved]]
        return body.joined(Sprite(ys[moved], xs[moved], colours[moved]))

    def sort_other_movers(
        self, body: Sprite, transition: Transition, moves: dict[Vector, list[int]], shift: Vector
    ) -> tuple[Sprite, Sprite | None]:
        """Each is a newly seen part of the body, something pushed, or a companion. Returns the first two."""
        scene, pushed = transition.before, None
        explained = np.zeros(len(scene.segments), bool)
        explained[scene.segments.labels[body.visible]] = True
        self.companions.follow(transition, shift, explained)
        for step, members in moves.items():
            for group in touching_groups(scene, [index for index in members if not explained[index]]):
                sprite = sprite_of(scene, group)
                gap = box_gap(sprite.outline, body.outline)
                is_fragment = gap < 0 and body.palette[sprite.outline.colour]
                is_trim = gap <= 0 and len(sprite.ys) < len(body.ys) / 2
                is_speck = len(sprite.ys) <= 2 < len(body.ys)
                # A long jump is one twin being covered as another is uncovered.
                is_mirage = max(map(abs, step)) > 2 * max(map(abs, shift))
                if (
                    step == shift
                    and not is_fragment
                    and box_gap(sprite.outline, body.outline.moved(*shift)) < 0
                ):
                    pushed = sprite
                elif step == shift and (is_fragment or is_trim):
                    body, floor = body.joined(sprite), frame_around(scene.frame, sprite)
                    self.ground[sprite.visible] = self.beneath[sprite.visible] = floor
                elif not (is_fragment or is_speck or is_mirage):
                    self.companions.adopt(sprite, step, shift)
        self.companions.unmask_rovers(shift)
        return body, pushed


def frame_around(frame: Array, sprite: Sprite) -> Array:
    """The commonest colour in and around a sprite's box, other than its own."""
    box = sprite.outline
    top, left = max(box.top - 1, 0), max(box.left - 1, 0)
    near = frame[top : box.top + box.height + 1, left : box.left + box.width + 1]
    counts = np.bincount(near.ravel(), minlength=HIDDEN + 1) * ~sprite.palette
    return np.asarray(counts[:HIDDEN].argmax(), np.uint8)
