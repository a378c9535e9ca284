"""How things move: where each heads, what it does on meeting something, and what follows a step."""

from collections import defaultdict, deque
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from arcprio import Action
from solvers.scout import bits
from solvers.scout.bits import DIRECTIONS, ROW, SIDE, UP, offset, rotate, shift
from solvers.scout.board import HIDDEN, Look
from solvers.scout.kinds import AGAIN, GO, PUSH, STAY, STOP, Kind
from solvers.scout.state import ARROWS, State, Thing

FIRST_KIND = 100  # an obstacle is a colour, or this plus the kind of a thing
UNSEEN = {"velocities", "last_action", "second_last", "third_last", "mode", "third", "beat", "triple_beat"}
Contact = tuple[Thing, int, int, bool]  # with an obstacle, in some cells; and whether the thing got in


class Situation:
    """A thing in the middle of an action. Its attributes are all that a table may go by."""

    def __init__(self, turn: "Turn", thing: Thing, heading: int = 0, steps: int = 0) -> None:
        self.turn, self.thing, self.action = turn, thing, turn.action
        self.heading, self.steps = heading, steps
        self.lands = True  # on the obstacle, and does not only pass over it

    def __getattr__(self, name: str) -> object:
        return getattr(self.turn.state, name)

    look = property(lambda self: self.thing.look)
    upright = property(lambda self: self.thing.look.towards(UP))
    level = property(lambda self: self.turn.movement.level)
    place = property(lambda self: (self.level, self.thing.corner))
    row = property(lambda self: (self.level, self.thing.corner // ROW))
    column = property(lambda self: (self.level, self.thing.corner % ROW))
    is_arrow = property(lambda self: self.action in ARROWS)
    led = property(lambda self: 0 in self.turn.moved)

    @property
    def free(self) -> bool:
        """Is the way ahead open, as far as is known?"""
        heading = self.heading or self.thing.forward
        met = self.turn.meetings(self.thing, heading) if heading else []
        return all((meeting.outcome or self.turn.guess(meeting)) != STAY for meeting in met)

    @property
    def under(self) -> int:
        """The rarest colour beneath it."""
        cells, ground = self.thing.cells, self.turn.state.ground
        beneath = [colour for colour, plane in enumerate(ground) if plane & cells]
        return min(beneath, key=lambda colour: ground[colour].bit_count(), default=HIDDEN)


class Meeting(NamedTuple):
    situation: Situation
    obstacle: int
    cells: int
    other: int | None  # the index of a thing that is met
    outcome: str | None  # if it is known

    def contact(self, got_in: bool) -> Contact:
        return self.situation.thing, self.obstacle, self.cells, got_in


class Movement:
    def __init__(self) -> None:
        self.kinds: dict[int, Kind] = defaultdict(Kind)
        self.steered: set[tuple[int, ...]] = set()  # the palettes of things that have moved by themselves
        self.stride = 1
        self.review(None)

    def begin_level(self, level: int, inside: int) -> None:
        self.level, self.inside, self.lengths = level, inside, deque[int](maxlen=12)

    def review(self, leader: int | None) -> None:
        self.ranks = {number: -kind.steering for number, kind in self.kinds.items()}
        self.roamers = {number for number, kind in self.kinds.items() if kind.roams} - {leader}
        self.remembered = sorted({name for kind in self.kinds.values() for name in kind.consulted & UNSEEN})

    def measure_stride(self, thing: Thing, end: int) -> None:
        """Steps are counted in strides, so that they carry over to a level drawn at another scale."""
        length, box = gcd(*offset(thing.corner, end)), thing.look.box
        if not self.lengths and (length % self.stride or self.stride == 1):
            self.stride = length if thing.look.area > 1 and length <= 2 * max(box.height, box.width) else 1
        self.lengths.append(length)
        if 4 * sum(bool(each % self.stride) for each in self.lengths) > len(self.lengths):
            self.stride = gcd(self.stride, length)


@lru_cache(1024)
def sweep(look: Look, heading: int, stride: int) -> int:
    """The cells that one step passes over, from a corner far enough in for any step."""
    start, steps = look.cells << SIDE * ROW, range(1, stride + 1) if heading in DIRECTIONS else (stride,)
    return bits.union(shift(start, heading * step) for step in steps) & ~start


class Turn:
    """One action's movements, as the tables foresee them."""

    def __init__(self, movement: Movement, state: State, action: Action) -> None:
        self.movement, self.kinds, self.state, self.action = movement, movement.kinds, state, action.id
        self.things = list(state.things)
        self.moved: set[int] = set()
        self.contacts: list[Contact] = []  # not meetings, which would make a cycle for the collector
        self.guesses: list[str] = []

    def foresee(self) -> None:
        for index in range(len(self.things)):
            if index not in self.moved:
                heading = self.heading_of(index)
                self.change_look(index, heading, bool(heading) and not self.travel(index, heading))

    def heading_of(self, index: int) -> int:
        thing = self.things[index]
        kind, situation = self.kinds[thing.kind], Situation(self, thing)
        is_steered = thing.kind == self.things[0].kind and self.action in ARROWS
        if not index and not is_steered and self.action not in kind.stirs.context(("action",)).counts:
            self.guesses.append("key")
            return 0
        if not kind.stirs.predict(situation) and not (is_steered and kind.stirs.support(situation) < 3):
            return 0
        if kind.goes_by_turning and thing.forward and (not is_steered or kind.heading.best.cost > 3):
            return rotate(thing.forward, kind.turning.predict(situation) or 0)
        heading, is_known = kind.heading.predict(situation) or 0, kind.heading.has_met(situation)
        if is_steered:
            heading, is_known = kind.steered_heading(self.action, situation)
        self.guesses += [] if is_known else ["key" if is_steered else "heading"]
        return heading

    def stepped(self, thing: Thing, heading: int) -> Thing:
        corner = max(0, thing.corner + heading * self.movement.stride)
        return Thing(thing.kind, thing.look, corner, heading, thing.beneath)

    def meetings(self, thing: Thing, heading: int) -> list[Meeting]:
        """What a step would meet: things, then the ground, then the edge."""
        swept = shift(sweep(thing.look, heading, self.movement.stride), thing.corner - SIDE * ROW)
        end, contacts, met = self.stepped(thing, heading), self.kinds[thing.kind].contacts, []
        others = [(FIRST_KIND + t.kind, t.cells, i) for i, t in enumerate(self.things) if t is not thing]
        ground = [(colour, plane, None) for colour, plane in enumerate(self.state.ground) if plane & swept]
        for obstacle, cells, index in (*others, *ground, (HIDDEN, -1, None)):
            if cells := cells & swept:
                situation, swept = Situation(self, end, heading), swept ^ cells
                situation.lands = bool(cells & end.cells)
                outcome = contacts[obstacle].predict(situation) if obstacle in contacts else None
                met.append(Meeting(situation, obstacle, cells, index, outcome))
        return met

    def guess(self, meeting: Meeting) -> str:
        """What stops one kind of thing stops another. The rest is hoped to give way."""
        thing, obstacle = meeting.situation.thing, meeting.obstacle
        tables = [kind.contacts[obstacle] for kind in self.kinds.values() if obstacle in kind.contacts]
        if obstacle == HIDDEN or any(table.predict(meeting.situation) == STAY for table in tables):
            return STAY
        if obstacle < FIRST_KIND or thing.kind in self.movement.roamers:
            return GO
        return PUSH if thing.kind == self.things[0].kind else STAY

    def step(self, index: int, heading: int) -> bool:
        thing = self.things[index]
        met = self.meetings(thing, heading)
        outcomes = [meeting.outcome or self.guess(meeting) for meeting in met]
        blockers = [meeting for meeting, outcome in zip(met, outcomes) if outcome == STAY]
        self.guesses += ["contact"] * any(not meeting.outcome for meeting in met)
        self.moved.add(index)
        for meeting, outcome in zip(met, outcomes) if not blockers else ():
            if meeting.other is not None and outcome == PUSH:
                gives_way = meeting.other not in self.moved and self.travel(meeting.other, heading)
                self.change_look(meeting.other, heading)
                blockers += [] if gives_way else [meeting]
        self.contacts += [meeting.contact(not blockers) for meeting in blockers or met]
        self.things[index] = thing if blockers else self.stepped(thing, heading)
        return not blockers

    def travel(self, index: int, heading: int) -> bool:
        start, inside = self.things[index], self.movement.inside
        table = self.kinds[start.kind].sequel
        for steps in range(1, SIDE):
            if not self.step(index, heading):
                break
            thing = self.things[index]
            sequel = table.predict(Situation(self, thing, heading, steps)) or STOP
            if sequel != AGAIN:
                self.things[index] = thing._replace(corner=max(0, thing.corner + sequel)) if sequel else thing
            if sequel != AGAIN or thing.cells & ~inside:
                break
        if self.things[index] is start or self.things[index].cells & ~inside:
            self.things[index] = start
            self.moved.discard(index)
        return self.things[index] is not start

    def change_look(self, index: int, heading: int, is_stopped: bool = False) -> None:
        thing = self.things[index]
        if table := self.kinds[thing.kind].looks.get((thing.look.area, is_stopped)):
            ahead = heading if heading in DIRECTIONS else thing.look.facing or UP
            known = table.best.likeliest.get(table.best.value(Situation(self, thing, heading)))
            known = known or (table.usual if thing.look.facing else None)
            if known and (look := known[0].towards(rotate(ahead, known[1]))) is not thing.look:
                self.things[index] = thing._replace(look=look)
