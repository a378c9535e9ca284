"""The effect model for clicks that bring an object to the pointer, perhaps dragging another part way."""

import math
from collections import Counter
from typing import Any

import numpy as np

from arcprio import CLICK, Action, Array
from solvers.scout.goals import Goals, Relation, relation_between
from solvers.scout.motion import box_gap, find_moves, sprite_of, touching_groups
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.scene import PIXEL_COLUMNS, PIXEL_ROWS, SIDE, Piece, Scene, Transition, Vector

PIXEL_PLACES = np.stack([PIXEL_ROWS, PIXEL_COLUMNS], axis=1)


Riders = list[tuple[Piece, float]]  # each moves by a share of the handle's displacement
LONG_REACH = 12


class Pointing(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.reach, self.too_far = 0.0, math.inf
        self.handle_size: tuple[int, int] | None = None
        self.trust = 1.0

    def begin_level(self, scene: Scene) -> None:
        self.refused = np.zeros(SIDE * SIDE, bool)
        self.clicks: Counter[object] = Counter()
        self.first_marks = scene.marks[:40] + scene.figures  # later, lines and handles may hide them
        self.picks: Counter[Vector] = Counter()
        self.trust = 1.0
        self.restart(scene)

    def restart(self, scene: Scene) -> None:
        self.handle: Piece | None = None
        self.riders: Riders = []
        self.must_look = self.handle_size is not None

    def observe(self, transition: Transition) -> bool:
        action, scene = transition.action, transition.before
        if action.id != CLICK or transition.died:
            self.handle = None
            self.refused[action.y * SIDE + action.x] = True
            return False
        pointer = np.array([action.y, action.x])
        if not transition.has_effect:
            self.learn_refusal(pointer)
        elif transition.only_recolours:
            self.select(scene, pointer)
        elif not self.learn_move(transition, pointer):
            self.handle, self.must_look = None, False
            self.trust *= 0.8
        return False

    def learn_refusal(self, pointer: Array) -> None:
        self.must_look = False
        self.trust *= 0.85 if self.handle else 1
        distance = math.dist(pointer, self.handle.centre) if self.handle else 0
        if self.reach < min(distance, LONG_REACH):
            self.too_far = min(self.too_far, distance)
        else:
            self.refused |= abs(PIXEL_PLACES - pointer).max(1) <= 2

    def select(self, scene: Scene, pointer: Array) -> None:
        """A click on another handle selects it. Until it moves, it is taken to drag the same riders."""
        for handle in self.handles(scene):
            if abs(pointer - handle.centre).max() <= handle.height / 2:
                self.handle = handle
                self.picks[handle.top, handle.left] += 1
                kept = [
                    (rider, share) for rider, share in self.riders[1:] if wears(scene, handle, rider.colour)
                ]
                self.riders = [(handle, 1.0), *kept]
                self.must_look = len(self.riders) < 2

    def learn_move(self, transition: Transition, pointer: Array) -> bool:
        scene, moves = transition.before, find_moves(transition)
        movers = [
            (sprite_of(scene, group).outline, shift)
            for shift in moves
            for group in touching_groups(scene, moves[shift])
        ]
        movers = [(piece, shift) for piece, shift in movers if min(piece.height, piece.width) > 1]
        brought = [
            (piece, shift)
            for piece, shift in movers
            if abs(pointer - piece.centre - shift).max() <= max(1, piece.height / 2)
        ]
        if not brought:
            return False
        piece, shift = max(brought, key=lambda pair: pair[0].height * pair[0].width)
        self.handle, self.handle_size = piece.moved(*shift), (piece.height, piece.width)
        self.reach = max(self.reach, math.hypot(*shift))
        self.too_far = self.too_far if self.too_far > self.reach else math.inf
        expected = [
            (rider.moved(*(round(by * share) for by in shift)), share) for rider, share in self.riders[1:]
        ]
        self.riders, self.must_look, self.trust = [(self.handle, 1.0)], False, 1.0
        for other, step in movers:
            share = float(np.dot(step, shift) / np.dot(shift, shift))
            if 0.15 < share < 0.7 and abs(np.array(shift) * share - step).max() <= 1:
                self.riders.append((other.moved(*step), 1 / round(1 / share)))
        if len(self.riders) == 1:  # partly hidden, perhaps
            self.riders += [pair for pair in expected if wears(transition.after, pair[0], pair[0].colour)]
        return True

    def handles(self, scene: Scene) -> list[Piece]:
        return [
            mark for mark in scene.marks if (mark.height, mark.width) == self.handle_size and mark.shape > 0
        ]

    def open_ground(self, scene: Scene, margin: int, least_area: int = 0) -> Array:
        """Pixels with nothing around them but the backdrop, thin lines and objects under `least_area`."""
        s = scene.segments
        solid = s.area > np.maximum(least_area, 1.5 * np.maximum(s.height, s.width))
        busy = (solid & (s.colour != scene.colour_areas.argmax()))[s.labels]
        table = np.pad(busy, (margin + 1, margin), constant_values=True).cumsum(0).cumsum(1)
        span = 2 * margin + 1
        clear = table[span:, span:] - table[:-span, span:] - table[span:, :-span] + table[:-span, :-span] == 0
        return np.asarray(clear.ravel())

    def pairings(self, scene: Scene) -> list[tuple[Relation, Piece, float, Piece]]:
        """The likeliest riders and marks to bring together. A handle that drags something is only a means."""
        riders = self.riders[1:] or self.riders
        marks = [
            mark
            for mark in self.first_marks
            if min(mark.height, mark.width) > 2 and wears(scene, mark, mark.colour)
        ]
        marks = [
            mark
            for mark in marks
            if all(box_gap(mark, other) >= 0 or mark.height > other.height for other, _ in self.riders)
        ]
        pairs = [
            (relation_between("on", rider, mark), rider, share, mark)
            for rider, share in riders
            for mark in marks
        ]
        return sorted(pairs, key=lambda pair: -self.promise(pair[0], pair[3]))[:3]

    def promise(self, relation: Relation, mark: Piece) -> float:
        return self.goals.appeal(relation) / (1 + self.clicks[relation, mark] / 12) ** 4

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        if CLICK not in offered or not self.handle_size or self.trust < 0.3:
            return None
        if self.must_look and self.reach >= LONG_REACH:
            ground = (self.open_ground(scene, 3) & ~self.refused).nonzero()[0]
            away = abs(PIXEL_PLACES[ground] - (self.handle.centre if self.handle else SIDE // 2)).sum(1)
            pixels = ground[abs(away - 10).argsort(kind="stable")[:1]]
            return (
                Plan([click_at(pixel) for pixel in pixels], 30, "finding controls") if len(pixels) else None
            )
        pairings = self.pairings(scene) if self.handle else []
        plans = [plan for pairing in pairings if (plan := self.drag(scene, *pairing))]
        if self.reach >= LONG_REACH and (switch := self.switch(scene, pairings)):
            plans.append(switch)
        if pairings:
            self.clicks[pairings[0][0], pairings[0][3]] += 1
        return max(plans, key=lambda plan: plan.worth, default=None)

    def switch(self, scene: Scene, pairings: list[tuple[Relation, Piece, float, Piece]]) -> Plan | None:
        """Selects another handle of the same rider or, once that has arrived, one of another."""
        others = [h for h in self.handles(scene) if all(box_gap(h, other) >= 0 for other, _ in self.riders)]
        gain, goal = 6.0, ""
        if pairings:
            relation, rider, _, mark = pairings[0]
            arrived = math.dist(rider.centre, mark.centre) < 2
            others = [h for h in others if wears(scene, h, rider.colour) != arrived]
            gain, goal = self.promise(relation, mark) * (2 if arrived else 0.3), str(relation)
        if not others:
            return None
        other = min(others, key=lambda h: self.picks[h.top, h.left])
        pixel = int(other.centre[0]) * SIDE + int(other.centre[1])
        return Plan(
            [click_at(pixel)], gain / (1 + self.picks[other.top, other.left]), "finding controls", goal
        )

    def drag(self, scene: Scene, relation: Relation, rider: Piece, share: float, mark: Piece) -> Plan | None:
        """The click that brings the rider nearest to the mark."""
        assert self.handle
        apart = np.subtract(mark.centre, rider.centre)
        if abs(apart).max() <= 1:
            return None
        shifts = PIXEL_PLACES - self.handle.centre
        lengths = np.hypot(*shifts.T)
        reach = (
            self.reach if self.too_far < math.inf else 2 * self.reach if self.reach < LONG_REACH else math.inf
        )
        allowed = (lengths <= reach) & (lengths > 0) & ~self.refused
        if share < 1:
            landing = (shifts * share + rider.centre).round().astype(int).clip(0, SIDE - 1) @ (SIDE, 1)
            allowed &= self.open_ground(scene, self.handle.height // 2) & ~self.refused
            allowed &= self.open_ground(scene, rider.height // 2, 3 * rider.height * rider.width)[landing]
        misses = np.where(allowed, np.hypot(*(shifts * share - apart).T), math.inf)
        pixel = int(misses.argmin())
        progress = 1 - misses[pixel] / math.hypot(*apart)
        if progress < 0.05:
            return None
        gain = 2 * self.promise(relation, mark) * (progress if share < 1 else 1)
        return Plan([click_at(pixel)], gain, self.goals.purpose(relation), str(relation))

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


def wears(scene: Scene, handle: Piece, colour: int) -> bool:
    return bool(
        (scene.frame[handle.top :][: handle.height, handle.left :][:, : handle.width] == colour).any()
    )


def click_at(pixel: int) -> Action:
    return Action(CLICK, int(pixel) % SIDE, int(pixel) // SIDE)
