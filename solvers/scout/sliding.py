"""The effect model for buttons that shift objects and edges by fixed amounts, until something runs out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arcprio import CLICK, Action, Array
from solvers.scout.goals import STRONG_APPEAL, Goals, Relation, relation_between
from solvers.scout.motion import find_moves
from solvers.scout.plans import EffectModel, Plan, best_first_search
from solvers.scout.scene import Control, Piece, Scene, Transition

MAX_GAUGES = 60
SLIDING_SEARCH_LIMIT = 1500

Readings = tuple[int, ...]
Limit = list[tuple[int, int, int]]


@dataclass
class Gauge:
    """A coordinate of a moving object, or the length of a bar that grows from a fixed end."""

    initial: int
    value: int
    is_length: bool
    low: int
    high: int


@dataclass
class Reservoir:
    """A region that grows and shrinks along one axis."""

    colour: int
    axis: int
    gauge: int
    extent: Array  # every pixel that it has ever covered


@dataclass
class Button:
    action: Action
    shifts: dict[int, int] = field(default_factory=dict)  # by gauge
    failures: list[dict[int, int]] = field(default_factory=list)  # the readings when it did nothing
    surprises: int = 0


@dataclass(frozen=True)
class Aim:
    relation: Relation
    mover: int
    wanted: tuple[tuple[int, float], ...]  # gauge, value


class Sliding(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals

    def begin_level(self, scene: Scene) -> None:
        self.gauges: list[Gauge] = []
        self.reservoirs: list[Reservoir] = []
        self.credit = 20 * SLIDING_SEARCH_LIMIT  # what failed searches may still spend
        self.movers: list[tuple[Piece, int]] = []  # each with its row gauge; the column gauge is next
        self.buttons: dict[Control, Button] = {}
        self.tries: defaultdict[object, float] = defaultdict(float)
        self.searches: dict[object, tuple[list[Action], float]] = {}

    def restart(self, scene: Scene) -> None:
        for gauge in self.gauges:
            gauge.value = gauge.initial

    def add_gauge(self, value: int, is_length: bool = False) -> int:
        self.gauges.append(Gauge(value, value, is_length, value, value))
        return len(self.gauges) - 1

    def current(self, mover: int) -> Piece:
        piece, gauge = self.movers[mover]
        return piece._replace(top=self.gauges[gauge].value, left=self.gauges[gauge + 1].value)

    def observe(self, transition: Transition) -> bool:
        self.credit += SLIDING_SEARCH_LIMIT // 25
        button = self.buttons.get(transition.control)
        if transition.action.id != CLICK or (len(self.gauges) > MAX_GAUGES and not button):
            return False
        if not transition.has_effect or transition.died:
            if button:
                button.failures.append({gauge: self.gauges[gauge].value for gauge in button.shifts})
                self.searches.clear()
            return False
        if transition.only_recolours or transition.changed[transition.action.y, transition.action.x]:
            return False
        if not button and not transition.before.is_object[transition.clicked]:
            return False
        shifts = self.measure(transition)
        if not button and not shifts:
            return False
        button = self.buttons.setdefault(transition.control, button or Button(transition.action))
        # A bar that shrinks to nothing, or an object that touches its like, shows no shift.
        foreseen = bool(shifts) and shifts.items() <= button.shifts.items()
        if not foreseen:
            agrees = all(button.shifts.get(gauge, by) == by for gauge, by in shifts.items())
            button.surprises += not agrees or not shifts
            self.credit += 2 * SLIDING_SEARCH_LIMIT * (not button.shifts)
            button.shifts |= shifts
            self.searches.clear()
        for index, by in button.shifts.items():
            gauge = self.gauges[index]
            gauge.value += by
            gauge.low, gauge.high = min(gauge.low, gauge.value), max(gauge.high, gauge.value)
        return foreseen

    def measure(self, transition: Transition) -> dict[int, int]:
        before, shifts = transition.before, self.measure_reservoirs(transition)
        known = {self.current(mover): gauge for mover, (_, gauge) in enumerate(self.movers)}
        for (dy, dx), members in find_moves(transition).items():
            for piece in (before.pieces[index] for index in members):
                if any(reservoir.colour == piece.colour for reservoir in self.reservoirs):
                    continue
                if piece not in known:
                    known[piece] = self.add_gauge(piece.top)
                    self.add_gauge(piece.left)
                    self.movers.append((piece, known[piece]))
                shifts |= {known[piece] + axis: by for axis, by in enumerate((dy, dx)) if by}
        return shifts

    def measure_reservoirs(self, transition: Transition) -> dict[int, int]:
        shifts = {}
        for was, now, pixels in resized_regions(
            transition, {reservoir.colour for reservoir in self.reservoirs}
        ):
            growth = now.height - was.height, now.width - was.width
            reservoir = next(
                (r for r in self.reservoirs if r.colour == was.colour and r.extent[pixels].any()), None
            )
            if not reservoir:
                axis = min((0, 1), key=lambda axis: abs(growth[axis]) or 99)
                reservoir = Reservoir(was.colour, axis, self.add_gauge(was[4 + axis], is_length=True), pixels)
                self.reservoirs.append(reservoir)
            reservoir.extent |= pixels
            if growth[reservoir.axis]:
                self.gauges[reservoir.gauge].value = was[4 + reservoir.axis]
                shifts[reservoir.gauge] = growth[reservoir.axis]
        return shifts

    def aims(self, scene: Scene) -> list[Aim]:
        """For each mover, each mark that it could be brought onto or level with."""
        driven = {
            gauge for button in self.buttons.values() if button.surprises < 4 for gauge in button.shifts
        }
        pieces = [self.current(mover) for mover in range(len(self.movers))]
        present = set(scene.pieces)
        fluid = {reservoir.colour for reservoir in self.reservoirs}
        marks = [mark for mark in scene.marks[:60] if mark not in pieces and mark.colour not in fluid]
        aims = []
        for mover, (piece, (_, gauge)) in enumerate(zip(pieces, self.movers)):
            axes = [axis for axis in (0, 1) if gauge + axis in driven]
            for mark in marks if axes and piece in present else ():
                apart = [b - a for a, b in zip(piece.centre, mark.centre)]
                kind = "on" if len(axes) == 2 or abs(apart[1 - axes[0]]) <= 1 else "level with"
                wanted = tuple((gauge + axis, self.gauges[gauge + axis].value + apart[axis]) for axis in axes)
                aims.append(Aim(relation_between(kind, piece, mark), mover, wanted))
        return aims

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        if not self.buttons or self.credit < SLIDING_SEARCH_LIMIT:
            return None
        appeals = {aim: self.goals.appeal(aim.relation) for aim in self.aims(scene)}
        ranked = sorted(appeals, key=lambda aim: -appeals[aim] / (1 + self.tries[aim,]))
        if not ranked:
            return None
        joint = {
            aim.mover: aim for aim in reversed(ranked) if appeals[aim] >= appeals[ranked[0]] > STRONG_APPEAL
        }
        hypotheses = (
            [tuple(sorted(joint.values(), key=lambda aim: aim.mover))]
            if joint
            else [(aim,) for aim in ranked[:3]]
        )
        for aims in hypotheses:
            actions, remaining = self.search(aims, offered)
            if not actions:
                for tried in {aims, *((aim,) for aim in aims)}:
                    self.tries[tried] += 0.2 if remaining else 1 / (1 + self.tries[tried])
                continue
            gain = sum(map(appeals.__getitem__, aims)) / (1 + self.tries[aims]) ** (
                3 if remaining or not joint else 1
            )
            relation = aims[0].relation
            return Plan(
                list(actions), gain * (0.05 if remaining else 1), self.goals.purpose(relation), str(relation)
            )
        return None

    def search(self, aims: tuple[Aim, ...], offered: list[int]) -> tuple[list[Action], float]:
        start = tuple(gauge.value for gauge in self.gauges)
        if (aims, start) in self.searches:
            return self.searches[aims, start]
        buttons = [b for b in self.buttons.values() if b.action.id in offered and b.surprises < 4]
        moves = [(button, self.limits(button)) for button in buttons]
        wanted = [
            (gauge, value, min(abs(b.shifts[gauge]) for b in buttons if gauge in b.shifts))
            for aim in aims
            for gauge, value in aim.wanted
            if any(gauge in b.shifts for b in buttons)
        ]

        def successors(readings: Readings) -> Iterator[tuple[Action, Readings]]:
            for button, limits in moves:
                if not is_stopped(readings, limits):
                    following = list(readings)
                    for gauge, by in button.shifts.items():
                        following[gauge] += by
                    yield button.action, tuple(following)

        def distance(readings: Readings) -> float:
            return 2 * sum(int(abs(readings[gauge] - value) / step + 0.5) for gauge, value, step in wanted)

        if len(self.searches) > 500:
            self.searches.clear()
        self.searches[aims, start] = best_first_search(start, successors, distance, SLIDING_SEARCH_LIMIT)
        self.credit -= SLIDING_SEARCH_LIMIT * (self.searches[aims, start][1] > 0)
        return self.searches[aims, start]

    def limits(self, button: Button) -> list[Limit]:
        """Each stops the button when all of its (gauge, direction, reading) are reached."""
        limits = []
        for index, by in button.shifts.items():
            end = (-by - 1 if self.gauges[index].is_length else 0) if by < 0 else 64 - by
            limits.append([(index, by, end)])
        for readings in button.failures[-20:]:
            limit = [(gauge, by, readings[gauge]) for gauge, by in button.shifts.items() if gauge in readings]
            # A gauge that has been further than this was not the one that stopped it.
            unrefuted = [
                (g, by, at)
                for g, by, at in limit
                if at == (self.gauges[g].high if by > 0 else self.gauges[g].low)
            ]
            limits.append(unrefuted or limit)
        return limits

    def explain_win(self, transition: Transition) -> None:
        if button := self.buttons.get(transition.control):
            self.goals.record_win(
                aim.relation
                for aim in self.aims(transition.before)
                if any(gauge in button.shifts for gauge, _ in aim.wanted)
                and all(
                    abs(self.gauges[g].value + button.shifts.get(g, 0) - value) <= 1
                    for g, value in aim.wanted
                )
            )

    def objects(self) -> list[list[Any]]:
        return [[*self.current(mover).box, "slider"] for mover in range(min(len(self.movers), 8))]


def is_stopped(readings: Readings, limits: list[Limit]) -> bool:
    for limit in limits:
        for gauge, direction, reading in limit:
            if (readings[gauge] - reading) * direction < 0:
                break
        else:
            return True
    return False


def resized_regions(transition: Transition, fluid: set[int]) -> list[tuple[Piece, Piece, Array]]:
    """Regions that grew or shrank by whole rows or columns: before, after, and all their pixels."""
    before, after = transition.before, transition.after
    pairs: dict[tuple[int, int], Array] = {}
    for scene, other, order in ((before, after, 1), (after, before, -1)):
        for index in transition.touched(scene)[:24].tolist():
            pixels = scene.segments.labels == index
            kept = other.segments.labels[pixels & ~transition.changed]
            twin = int(np.bincount(kept).argmax()) if len(kept) else -1
            pairs[(index, twin)[::order][0], (index, twin)[::order][1]] = pixels | (
                other.segments.labels == twin
            )
    found = []
    for (old, new), pixels in sorted(pairs.items(), key=lambda item: -1 in item[0]):
        piece = before.pieces[old] if old >= 0 else after.pieces[new]
        was, now = (
            s.pieces[i] if i >= 0 else piece._replace(height=0, width=0)
            for s, i in ((before, old), (after, new))
        )
        if min(old, new) >= 0:
            gained = after.segments.area[new] - before.segments.area[old]
            expected = now.height * now.width - was.height * was.width
            if not expected or not 0.5 <= gained / expected <= 1.5:
                continue
            fluid = fluid | {piece.colour}
        if piece.colour in fluid:
            found.append((was, now, pixels))
    return found
