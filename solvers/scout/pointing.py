"""The effect model for clicks that bring an object to the pointer, perhaps dragging another part way."""

import math
from collections import Counter
from typing import Any

import numpy as np

from arcprio import CLICK, Action, Array
from solvers.scout.goals import Goals, Relation, relation_between
from solvers.scout.motion import box_gap, find_moves, sprite_of, touching_groups
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.scene import PIXEL_COLUMNS, PIXEL_ROWS, SIDE, Piece, Scene, Transition

PIXEL_PLACES = np.stack([PIXEL_ROWS, PIXEL_COLUMNS], axis=1)


class Pointing(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.reach, self.too_far = 0.0, math.inf
        self.handle_shapes: set[tuple[int, int]] = set()
        self.handle_colours: set[int] = set()

    def begin_level(self, scene: Scene) -> None:
        self.refused = np.zeros(SIDE * SIDE, bool)
        self.clicks: Counter[object] = Counter()
        self.restart(scene)

    def restart(self, scene: Scene) -> None:
        self.handle: Piece | None = None
        self.riders: list[tuple[Piece, float]] = []  # each moves by a share of the handle's displacement
        self.must_look = bool(self.handle_shapes)

    def observe(self, transition: Transition) -> bool:
        action, scene = transition.action, transition.before
        if action.id != CLICK:
            self.restart(scene)
            return False
        pointer = np.array([action.y, action.x])
        moves = find_moves(transition) if transition.has_effect and not transition.died else {}
        movers = [
            (sprite_of(scene, group).outline, shift)
            for shift in moves
            for group in touching_groups(scene, moves[shift])
        ]
        brought = [(p, shift) for p, shift in movers if abs(pointer - p.centre - shift).max() <= 1.5]
        if brought:
            piece, shift = max(brought, key=lambda pair: pair[0].height * pair[0].width)
            self.handle, self.reach = piece.moved(*shift), max(self.reach, math.hypot(*shift))
            self.too_far = self.too_far if self.too_far > self.reach else math.inf
            self.handle_shapes.add((piece.height, piece.width))
            self.riders = [(self.handle, 1.0)]
            for other, step in movers:
                share = float(np.dot(step, shift) / np.dot(shift, shift))
                if (
                    share > 0.15
                    and abs(np.array(shift) * share - step).max() <= 1
                    and other.height * other.width > 4
                ):
                    self.riders += [(other.moved(*step), 1 / round(1 / share))] if share < 0.7 else []
            self.must_look = False
        elif transition.has_effect and not transition.died:
            self.restart(scene)
        else:
            self.must_look = False
            distance = math.dist(pointer, self.handle.centre) if self.handle else 0
            if self.reach < distance and self.reach < 12:
                self.too_far = min(self.too_far, distance)
            else:
                self.refused |= abs(PIXEL_PLACES - pointer).max(1) <= 2
        return False

    def open_ground(self, scene: Scene, size: int) -> Array:
        """Pixels with nothing but the backdrop around them."""
        busy = scene.frame != scene.colour_areas.argmax()
        busy &= ~(scene.is_object & (scene.segments.area <= 2))[scene.segments.labels]
        table = np.pad(busy, ((size + 1, size), (size + 1, size)), constant_values=True).cumsum(0).cumsum(1)
        span = 2 * size + 1
        clear = table[span:, span:] - table[:-span, span:] - table[span:, :-span] + table[:-span, :-span] == 0
        return np.asarray(clear.ravel() & ~self.refused)

    def pairings(self, scene: Scene) -> list[tuple[Relation, Piece, float, Piece]]:
        marks = [mark for mark in scene.marks[:40] + scene.figures if max(mark.height, mark.width) > 2]
        return [
            (relation_between("on", rider, mark), rider, share, mark)
            for rider, share in self.riders
            for mark in marks
            if all(box_gap(mark, other) >= 0 or mark.height > other.height for other, _ in self.riders)
        ]

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        if CLICK not in offered or not self.handle_shapes:
            return None
        if self.must_look:
            ground = self.open_ground(scene, 3).nonzero()[0]
            if not len(ground) or self.reach < 12:
                return None
            pixel = ground[abs(PIXEL_PLACES[ground] - SIDE // 2).sum(1).argmin()]
            return Plan([Action(CLICK, int(pixel % SIDE), int(pixel // SIDE))], 3.0, "finding controls")
        if not self.handle:
            return None
        shifts = PIXEL_PLACES - self.handle.centre
        lengths = np.hypot(*shifts.T)
        near = lengths <= (
            self.reach if self.too_far < math.inf else max(2 * self.reach, 64 * (self.reach > 12))
        )
        ground = self.open_ground(scene, self.handle.height // 2)
        best = None
        for relation, rider, share, mark in self.pairings(scene):
            apart = np.subtract(mark.centre, rider.centre)
            tries = self.clicks[relation, mark]
            if abs(apart).max() <= 1:
                self.clicks[relation, mark] = max(tries, 30)
                continue
            allowed = near & ~self.refused & (lengths > 0) & (ground | (share == 1))
            misses = np.where(allowed, np.hypot(*(shifts * share - apart).T), math.inf)
            pixel = int(misses.argmin())
            progress = 1 - misses[pixel] / math.hypot(*apart)
            gain = self.goals.appeal(relation) * math.sqrt(max(progress, 0)) / (1 + tries / 10) ** 4
            if progress > 0.05 and (not best or gain > best[0]):
                best = gain, pixel, relation, mark
        if not best:
            return None
        gain, pixel, relation, mark = best
        self.clicks[relation, mark] += 1
        return Plan(
            [Action(CLICK, pixel % SIDE, pixel // SIDE)],
            2 * gain,
            self.goals.purpose(relation),
            str(relation),
        )

    def explain_win(self, transition: Transition) -> None:
        if self.handle and transition.action.id == CLICK:
            shift = np.subtract((transition.action.y, transition.action.x), self.handle.centre)
            self.goals.record_win(
                relation
                for relation, rider, share, mark in self.pairings(transition.before)
                if abs(shift * share + rider.centre - mark.centre).max() <= mark.height / 2 + 1
            )

    def objects(self) -> list[list[Any]]:
        return [[*rider.box, "handle" if share == 1 else "rider"] for rider, share in self.riders]
