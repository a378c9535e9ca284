"""Teaches the tables of movement what one action did."""

from solvers.scout.bits import DIRECTIONS, ROW, SIDE, UP, direction, distance, offset, turns_between
from solvers.scout.board import HIDDEN
from solvers.scout.kinds import AGAIN, CONTACT, GO, LOOK, PUSH, STAY, STOP
from solvers.scout.movement import Meeting, Situation, Turn
from solvers.scout.state import ARROWS, Found, Thing
from solvers.scout.table import Table


class Lesson(Turn):
    """One action's movements, as they happened."""

    def learn(self, now: Found) -> None:
        self.now = now
        for was, end in zip(self.things[:1], now):
            if end and end.corner != was.corner and self.action in ARROWS and end.look.box == was.look.box:
                self.movement.measure_stride(was, end.corner)
        for index, end in enumerate(now):
            if end and index not in self.moved:
                self.learn_heading(index, end)
        self.movement.review(self.things[0].kind if self.things else None)

    def learn_heading(self, index: int, end: Thing) -> None:
        self.guesses = []
        thing, expected, stride = self.things[index], self.heading_of(index), self.movement.stride
        situation, kind = Situation(self, thing), self.kinds[thing.kind]
        dy, dx = offset(thing.corner, end.corner)
        heading = (dy * ROW + dx) // stride if dy * dx else direction(thing.corner, end.corner)
        if not heading and expected and self.learn_stop(index, expected):
            self.learn_look(index, end, expected, is_stopped=True)
            return
        is_far = expected in DIRECTIONS and abs(dy) + abs(dx) > stride * (3 if self.guesses else 1)
        if is_far and any(self.is_landmark(meeting.obstacle) for meeting in self.meetings(thing, expected)):
            heading = expected  # it set out as usual, and what it met sent it elsewhere
        kind.stirs.learn(situation, bool(heading))
        if heading:
            self.movement.steered.add(thing.look.palette)
            kind.heading.learn(situation, heading)
            if thing.forward and heading in DIRECTIONS:
                kind.turning.learn(situation, turns_between(thing.forward, heading))
            self.learn_travel(index, end, heading)
        self.learn_look(index, end, heading)

    def is_landmark(self, obstacle: int) -> bool:
        areas = [plane.bit_count() for plane in self.state.ground]
        return obstacle >= HIDDEN or areas[obstacle] < max(areas)

    def teach(self, meeting: Meeting, outcome: str) -> None:
        contacts = self.kinds[meeting.situation.thing.kind].contacts
        if meeting.obstacle not in contacts:
            contacts[meeting.obstacle] = Table(CONTACT)
        contacts[meeting.obstacle].learn(meeting.situation, outcome)
        self.contacts.append(meeting.contact(outcome in (GO, PUSH)))

    def learn_push(self, index: int | None, heading: int) -> bool:
        """True if that thing went on in the same direction."""
        if index is None or index in self.moved or not (end := self.now[index]):
            return False
        if is_pushed := direction(self.things[index].corner, end.corner) == heading:
            self.learn_travel(index, end, heading)
            self.learn_look(index, end, heading)
        return is_pushed

    def learn_stop(self, index: int, heading: int) -> bool:
        """Blames an obstacle for a step that was not made. False if there is none to blame."""
        thing = self.things[index]
        kind, met = self.kinds[thing.kind], self.meetings(thing, heading)
        pushed = [it.other for it in met if it.outcome == PUSH and it.other and it.other > index]
        if any(self.learn_stop(other, heading) for other in pushed):
            return True
        landmarks = [meeting for meeting in met if self.is_landmark(meeting.obstacle)]
        blamed = [meeting for meeting in met if meeting.outcome == STAY]
        blamed = blamed or [each for each in (met if kind.contacts else landmarks) if not each.outcome]
        blamed = blamed or (landmarks if thing.kind == self.things[0].kind else [])
        if len(blamed) == 1:
            self.teach(blamed[0], STAY)
        elif blamed:
            self.contacts += [meeting.contact(False) for meeting in blamed]
        return bool(blamed)

    def learn_travel(self, index: int, end: Thing, heading: int) -> None:
        self.moved.add(index)
        start, stride, table = self.things[index].corner, self.movement.stride, self.kinds[end.kind].sequel
        count, rest = divmod(end.corner - start, heading * stride)
        is_straight = not rest and 0 < count * stride <= distance(start, end.corner) < SIDE
        for steps in range(1, SIDE):
            for meeting in self.meetings(self.things[index], heading):
                self.teach(meeting, PUSH if self.learn_push(meeting.other, heading) else GO)
            thing = self.things[index] = self.stepped(self.things[index], heading)
            situation, rest = Situation(self, thing, heading, steps), end.corner - thing.corner
            if not rest:
                if all(meeting.outcome == GO for meeting in self.meetings(thing, heading)):
                    table.learn(situation, STOP)
                elif table.predict(situation) == AGAIN:
                    self.learn_stop(index, heading)
                return
            table.learn(situation, AGAIN if is_straight else rest)
            if not is_straight:
                self.things[index] = thing._replace(corner=end.corner)
                return

    def learn_look(self, index: int, end: Thing, heading: int, is_stopped: bool = False) -> None:
        thing = self.things[index]
        looks, case = self.kinds[thing.kind].looks, (thing.look.area, is_stopped)
        if end.look is not thing.look or case in looks:
            table = looks[case] = looks.get(case) or Table(LOOK)
            ahead = heading if heading in DIRECTIONS else thing.look.facing or UP
            turns = turns_between(ahead, end.look.facing) if end.look.facing else 0
            table.learn(Situation(self, thing, heading), (end.look.towards(UP), turns))
        self.things[index] = end._replace(velocity=thing.velocity)
