"""What the keys steer, and the ground that it stands on."""

from dataclasses import dataclass

import numpy as np

from arcprio import Array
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

OPPOSITE_KEYS = {1: 2, 2: 1, 3: 4, 4: 3}
UNSEEN = 255
STILL = (0, 0)


@dataclass(frozen=True)
class Echo:
    """A sprite that copies the body's steps, scaled by `gain` on each axis: a twin or a reflection."""

    sprite: Sprite
    gain: Vector = (1, 1)
    tested: tuple[bool, bool] = (False, False)


@dataclass(frozen=True)
class Stride:
    """What a direction key did to the body."""

    shift: Vector | None  # None if the body vanished
    pushed: Sprite | None = None


class BodyTracker:
    def __init__(self) -> None:
        self.vectors: dict[int, Vector] = {}
        self.body: Sprite | None = None
        self.erratic: set[int] = set()  # colours that move by themselves
        self.last_steered: Sprite | None = None
        self.steered_colours: set[int] = set()

    def begin_level(self, scene: Scene) -> None:
        self.confirmed: set[int] = set()
        self.odd_shifts: dict[int, Vector] = {}
        self.known: list[tuple[Sprite, list[Echo]]] = []
        self.opening: tuple[Sprite, list[Echo]] | None = None
        self.first_frame = scene.frame
        self.erratic -= self.steered_colours
        if self.last_steered:
            found = self.last_steered.find_in(scene)
            self.opening = (found, []) if found else None
        self.restart(scene)

    def restart(self, scene: Scene) -> None:
        self.beneath = np.full((SIDE, SIDE), UNSEEN, np.uint8)
        self.ground = scene.frame
        self.rovers: list[tuple[Sprite, Vector]] = []  # what moves by itself, with its last step
        self.recognise(scene)

    def recognise(self, scene: Scene) -> None:
        """Finds a body steered before, drawn exactly as it was: a selected one is usually highlighted."""
        candidates = self.known[::-1] + ([self.opening] if self.opening else [])
        found = next((pair for pair in candidates if pair[0].is_drawn_in(scene.frame)), None)
        self.body = found[0] if found else None
        self.echoes = (
            [echo for echo in found[1] if echo.sprite.match(scene.frame) >= MATCH_SHARE] if found else []
        )
        self.lift_off(scene.frame)

    @property
    def sprites(self) -> list[Sprite]:
        return [self.body, *(echo.sprite for echo in self.echoes)] if self.body else []

    def lift_off(self, frame: Array, revealed: Array | None = None) -> None:
        """The ground is the frame with the sprites replaced by what was last seen beneath them."""
        earlier, self.ground = self.ground, frame.copy()
        for rover, _ in self.rovers:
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
            self.echoes = [echo for echo in self.echoes if not transition.changed[echo.sprite.visible].any()]
            self.lift_off(transition.after.frame)
            return
        if self.body:
            ys, xs = self.body.visible
            self.known = [*self.known[-7:], (Sprite(ys, xs, transition.before.frame[ys, xs]), self.echoes)]
        self.recognise(transition.after)

    def find_body(self, transition: Transition, moves: dict[Vector, list[int]]) -> None:
        """Takes for the body the mover that best fits the key, unless the present body moved so."""
        scene, key = transition.before, transition.action.id
        expected = self.vectors.get(key)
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
        if not self.body and key in self.confirmed and not fits_key and not along_axis:
            return
        self.body, self.echoes = sprite_of(scene, members), []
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
        moves = find_moves(transition, self.vectors.get(transition.action.id))
        self.find_body(transition, moves)
        return moves

    def follow_step(self, transition: Transition, moves: dict[Vector, list[int]]) -> Stride:
        body, frame, key = self.body, transition.after.frame, transition.action.id
        if not body or not transition.has_effect:
            self.ground = self.ground if body else frame
            return Stride(STILL if body else None)
        shifts = ([self.vectors[key]] if key in self.vectors else []) + list(moves)
        shifts = [shift for shift in shifts if self.has_moved(body, transition, shift)]
        shift = max(shifts, key=lambda shift: body.match(frame, shift), default=None)
        if shift is None:
            if body.match(frame) < MATCH_SHARE:
                self.recognise(transition.after)
                return Stride(None)
            self.lift_off(frame)
            return Stride(STILL)
        self.learn_vector(key, shift)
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
        """Each is a newly seen part of the body, something pushed, an echo, or moves by itself."""
        scene, axis = transition.before, int(shift[0] == 0)
        covered = np.zeros(len(scene.segments), bool)
        covered[scene.segments.labels[body.visible]] = True
        echoes, pushed = [], None
        for rover, _ in self.rovers:
            covered[scene.segments.labels[rover.visible]] |= rover.palette[scene.frame[rover.visible]]
        self.rovers, strays = follow_rovers(self.rovers, transition)
        for rover in strays:
            covered[scene.segments.labels[rover.visible]] = False
        tested = (not axis, bool(axis))
        for echo in self.echoes:
            step = echo.gain[0] * shift[0], echo.gain[1] * shift[1]
            if echo.sprite.match(transition.after.frame, step) >= (MATCH_SHARE if echo.tested[axis] else 0.9):
                both = echo.tested[0] or tested[0], echo.tested[1] or tested[1]
                echoes.append(Echo(echo.sprite.shifted(*step), echo.gain, both))
                covered[scene.segments.labels[echo.sprite.visible]] = True
        for step, members in moves.items():
            for group in touching_groups(scene, [index for index in members if not covered[index]]):
                sprite = sprite_of(scene, group)
                colour, gap = sprite.outline.colour, box_gap(sprite.outline, body.outline)
                old = next(
                    (e for e in self.echoes if box_gap(e.sprite.outline, sprite.outline) < 0), Echo(sprite)
                )
                if step == shift and gap < 0 and body.palette[colour]:
                    body = body.joined(sprite)
                    self.ground[sprite.visible] = self.beneath[sprite.visible] = frame_around(
                        scene.frame, sprite
                    )
                elif step == shift and box_gap(sprite.outline, body.outline.moved(*shift)) < 0:
                    pushed = sprite
                elif step == shift and gap <= 0 and len(sprite.ys) < len(body.ys) / 2:
                    body = body.joined(sprite)
                    self.ground[sprite.visible] = self.beneath[sprite.visible] = frame_around(
                        scene.frame, sprite
                    )
                elif max(map(abs, step)) > 2 * max(map(abs, shift)):
                    continue  # one twin was covered as another was uncovered
                elif len(sprite.ys) <= 2 < len(body.ys) or (body.palette[colour] and gap < 0):
                    continue
                elif step[1 - axis] or step[axis] % shift[axis] or old.tested[axis] or colour in self.erratic:
                    self.erratic.add(colour)
                    self.rovers.append((sprite.shifted(*step), step))
                elif len(echoes) < 4:
                    gain = (old.gain[0], step[1] // shift[1]) if axis else (step[0] // shift[0], old.gain[1])
                    echoes.append(
                        Echo(
                            sprite.shifted(*step),
                            gain,
                            (old.tested[0] or tested[0], old.tested[1] or tested[1]),
                        )
                    )
        self.echoes = [echo for echo in echoes if echo.sprite.outline.colour not in self.erratic]
        for echo in echoes:
            if echo not in self.echoes:
                self.rovers.append((echo.sprite, (echo.gain[0] * shift[0], echo.gain[1] * shift[1])))
        return body, pushed

    def learn_vector(self, key: int, shift: Vector) -> None:
        """A key's first step on a level sets its vector; later it takes the same surprise twice."""
        old = self.vectors.get(key)
        if old == shift:
            self.odd_shifts.pop(key, None)
        elif key in self.confirmed and self.odd_shifts.get(key) != shift:
            self.odd_shifts[key] = shift
            return
        else:
            length = max(map(abs, shift))
            for other, (dy, dx) in self.vectors.items():
                if other not in self.confirmed:
                    self.vectors[other] = int(np.sign(dy)) * length, int(np.sign(dx)) * length
            self.vectors[key] = shift
            if OPPOSITE_KEYS[key] not in self.confirmed:
                self.vectors[OPPOSITE_KEYS[key]] = -shift[0], -shift[1]
        self.confirmed.add(key)


def follow_rovers(
    rovers: list[tuple[Sprite, Vector]], transition: Transition
) -> tuple[list[tuple[Sprite, Vector]], list[Sprite]]:
    """Those that went straight on or turned back, which holds even where they cross; then the rest."""
    frame = transition.after.frame
    followed, strays = [], []
    for rover, (dy, dx) in rovers:
        step = next(
            (step for step in ((dy, dx), (-dy, -dx)) if rover.match(frame, step) >= MATCH_SHARE), None
        )
        if step and (len(rovers) > 1 or transition.changed[rover.visible].any()):
            followed.append((rover.shifted(*step), step))
        else:
            strays.append(rover)
    return followed, strays


def pushed_cell(body: Sprite, transition: Transition, shift: Vector, ground: Array) -> Sprite | None:
    """A box that changed colour as it moved, or that was touching its like, is still a pattern that moved on."""
    ys, xs = body.ys + shift[0], body.xs + shift[1]
    was, floor = colours_at(transition.before.frame, ys, xs), colours_at(ground, body.ys, body.xs)
    box = ~body.palette[was] & (was != np.bincount(floor).argmax()) & (was != HIDDEN)
    if 2 * np.count_nonzero(box) < len(was):
        return None
    beyond = ys[box] + shift[0], xs[box] + shift[1]
    before, after = (colours_at(scene.frame, *beyond) for scene in (transition.before, transition.after))
    arrived = (before != after).mean() >= MATCH_SHARE and not body.palette[after].any()
    return (
        Sprite(ys[box], xs[box], was[box])
        if arrived and (after != np.bincount(floor).argmax()).all()
        else None
    )


def frame_around(frame: Array, sprite: Sprite) -> Array:
    """The commonest colour in and around a sprite's box, other than its own."""
    box = sprite.outline
    top, left = max(box.top - 1, 0), max(box.left - 1, 0)
    near = frame[top : box.top + box.height + 1, left : box.left + box.width + 1]
    counts = np.bincount(near.ravel(), minlength=HIDDEN + 1) * ~sprite.palette
    return np.asarray(counts[:HIDDEN].argmax(), np.uint8)
