"""What else moves when the body steps: echoes that copy it, rovers that do not, and boxes that it pushes."""

from dataclasses import dataclass

import numpy as np

from arcprio import Array
from solvers.scout.motion import MATCH_SHARE, Sprite, box_gap, colours_at
from solvers.scout.scene import HIDDEN, Transition, Vector

MAX_ECHOES = 4

Rover = tuple[Sprite, Vector]  # with its last step


@dataclass(frozen=True)
class Echo:
    """A sprite that copies the body's steps, scaled by `gain` on each axis: a twin or a reflection."""

    sprite: Sprite
    gain: Vector = (1, 1)
    tested: frozenset[int] = frozenset()  # the axes on which the gain has been seen

    def step_for(self, shift: Vector) -> Vector:
        return self.gain[0] * shift[0], self.gain[1] * shift[1]


class Companions:
    def __init__(self) -> None:
        self.echoes: list[Echo] = []
        self.rovers: list[Rover] = []
        self.erratic: set[int] = set()  # colours that move by themselves

    def follow(self, transition: Transition, shift: Vector, explained: Array) -> None:
        """Moves on those that did as expected, and marks their segments of the earlier scene as explained."""
        scene, frame, axis = transition.before, transition.after.frame, int(shift[0] == 0)
        for rover, _ in self.rovers:
            explained[scene.segments.labels[rover.visible]] |= rover.palette[scene.frame[rover.visible]]
        rovers, self.rovers = self.rovers, []
        for rover, (dy, dx) in rovers:
            # Straight on or straight back: that identifies a rover even where two cross.
            step = next((s for s in ((dy, dx), (-dy, -dx)) if rover.match(frame, s) >= MATCH_SHARE), None)
            if step and (len(rovers) > 1 or transition.changed[rover.visible].any()):
                self.rovers.append((rover.shifted(*step), step))
            else:
                explained[scene.segments.labels[rover.visible]] = False
        self.earlier_echoes, self.echoes = self.echoes, []
        for echo in self.earlier_echoes:
            step = echo.step_for(shift)
            if echo.sprite.match(frame, step) >= (MATCH_SHARE if axis in echo.tested else 0.9):
                self.echoes.append(Echo(echo.sprite.shifted(*step), echo.gain, echo.tested | {axis}))
                explained[scene.segments.labels[echo.sprite.visible]] = True

    def adopt(self, sprite: Sprite, step: Vector, shift: Vector) -> None:
        """An unexplained mover is an echo for as long as one gain accounts for its steps."""
        axis, colour = int(shift[0] == 0), sprite.outline.colour
        here = (echo for echo in self.earlier_echoes if box_gap(echo.sprite.outline, sprite.outline) < 0)
        old = next(here, Echo(sprite))
        if step[1 - axis] or step[axis] % shift[axis] or axis in old.tested or colour in self.erratic:
            self.erratic.add(colour)
            self.rovers.append((sprite.shifted(*step), step))
        elif len(self.echoes) < MAX_ECHOES:
            gain = (old.gain[0], step[1] // shift[1]) if axis else (step[0] // shift[0], old.gain[1])
            self.echoes.append(Echo(sprite.shifted(*step), gain, old.tested | {axis}))

    def unmask_rovers(self, shift: Vector) -> None:
        """An echo in the colour of a rover only happened to go the body's way."""
        false = [echo for echo in self.echoes if echo.sprite.outline.colour in self.erratic]
        self.rovers += [(echo.sprite, echo.step_for(shift)) for echo in false]
        self.echoes = [echo for echo in self.echoes if echo not in false]


def pushed_cell(body: Sprite, transition: Transition, shift: Vector, ground: Array) -> Sprite | None:
    """Finds a pushed box by its pixels: it may have changed colour, or have been touching its like."""
    ys, xs = body.ys + shift[0], body.xs + shift[1]
    was = colours_at(transition.before.frame, ys, xs)
    floor = np.bincount(colours_at(ground, body.ys, body.xs)).argmax()
    box = ~body.palette[was] & (was != floor) & (was != HIDDEN)
    if 2 * np.count_nonzero(box) < len(was):
        return None
    beyond = ys[box] + shift[0], xs[box] + shift[1]
    before, after = (colours_at(scene.frame, *beyond) for scene in (transition.before, transition.after))
    if (before != after).mean() < MATCH_SHARE or body.palette[after].any() or (after == floor).any():
        return None
    return Sprite(ys[box], xs[box], was[box])
