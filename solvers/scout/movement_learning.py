"""Decides what the movement tables learn from one action, given where each sprite was and now is.

It retraces each sprite's path step by step, as `Turn` would have predicted it, and tells each table on the
way what the answer turned out to be.
"""

from solvers.scout.bits import DIRECTIONS, ROW, SIDE, UP, direction, distance, offset, turns_between
from solvers.scout.board import HIDDEN
from solvers.scout.kinds import AGAIN, CONTACT_CONTEXTS, GO, LOOK_CONTEXTS, PUSH, STAY, STOP
from solvers.scout.movement import AVATAR, Collision, Situation, Turn, direction_ahead
from solvers.scout.state import ARROWS, Matches, Sprite
from solvers.scout.table import Table

# Strides beyond which a move is put down to something met on the way, such as a portal, when the heading
# was only assumed. Less takes a sprite with long moves of its own to have been sent by what it met.
FAR_STRIDES_IF_UNSURE = 3


class ObservedTurn(Turn):
    """The movements that one action really caused."""

    def learn(self, matches: Matches) -> None:
        self.matches = matches
        avatar = self.state.avatar
        if avatar and self.action in ARROWS:
            end = matches[AVATAR]
            if end and end.corner != avatar.corner and end.look.box == avatar.look.box:
                self.movement.measure_stride(avatar, end.corner)
        for index, end in enumerate(matches):
            if end and index not in self.moved:
                self.learn_heading(index, end)
        self.movement.summarise(self.sprites[AVATAR].kind if self.sprites else None)

    def learn_heading(self, index: int, end: Sprite) -> None:
        self.unknowns = []
        sprite, stride = self.sprites[index], self.movement.stride
        expected = self.heading_of(index)
        kind, situation = self.kinds[sprite.kind], Situation(self, sprite)
        dy, dx = offset(sprite.corner, end.corner)
        is_diagonal = dy != 0 and dx != 0
        heading = (dy * ROW + dx) // stride if is_diagonal else direction(sprite.corner, end.corner)
        if not heading and expected and self.learn_block(index, expected):
            self.learn_look(index, end, expected, is_blocked=True)
            return
        if self.was_sent_elsewhere(sprite, end, expected):
            heading = expected
        kind.moves.learn(situation, heading != 0)
        if heading:
            self.movement.self_moving.add(sprite.look.palette)
            kind.heading.learn(situation, heading)
            if sprite.forward and heading in DIRECTIONS:
                kind.turning.learn(situation, turns_between(sprite.forward, heading))
            self.learn_travel(index, end, heading)
        self.learn_look(index, end, heading)

    def was_sent_elsewhere(self, sprite: Sprite, end: Sprite, expected: int) -> bool:
        """Did it set out as expected, and meet something that sent it far away?"""
        strides = FAR_STRIDES_IF_UNSURE if self.unknowns else 1
        is_far = distance(sprite.corner, end.corner) > self.movement.stride * strides
        if expected not in DIRECTIONS or not is_far:
            return False
        return any(self.stands_out(each.obstacle) for each in self.collisions(sprite, expected))

    def stands_out(self, obstacle: int) -> bool:
        """Is it anything but the commonest colour of the ground?"""
        areas = [plane.bit_count() for plane in self.state.ground]
        return obstacle >= HIDDEN or areas[obstacle] < max(areas)

    def learn_contact(self, collision: Collision, outcome: str) -> None:
        tables = self.kinds[collision.situation.sprite.kind].contacts
        if collision.obstacle not in tables:
            tables[collision.obstacle] = Table(CONTACT_CONTEXTS)
        tables[collision.obstacle].learn(collision.situation, outcome)
        self.contacts.append(collision.contact(got_in=outcome != STAY))

    def learn_push(self, index: int | None, heading: int) -> bool:
        """True if the obstacle is a sprite that went on in the same direction."""
        if index is None or index in self.moved:
            return False
        end = self.matches[index]
        if not end or direction(self.sprites[index].corner, end.corner) != heading:
            return False
        self.learn_travel(index, end, heading)
        self.learn_look(index, end, heading)
        return True

    def learn_block(self, index: int, heading: int) -> bool:
        """Blames an obstacle for a step that was not made. False if there is none to blame."""
        sprite = self.sprites[index]
        collisions = self.collisions(sprite, heading)
        for each in collisions:  # a box that is known to give way was itself blocked
            is_pushable = each.outcome == PUSH
            if is_pushable and each.other and each.other > index and self.learn_block(each.other, heading):
                return True
        suspects = self.suspects(sprite, collisions)
        if len(suspects) == 1:
            self.learn_contact(suspects[0], STAY)
        else:
            self.contacts += [each.contact(got_in=False) for each in suspects]
        return bool(suspects)

    def suspects(self, sprite: Sprite, collisions: list[Collision]) -> list[Collision]:
        """Known blockers; or else obstacles never met; or else, for the avatar, any that stand out."""
        if blockers := [each for each in collisions if each.outcome == STAY]:
            return blockers
        conspicuous = [each for each in collisions if self.stands_out(each.obstacle)]
        has_met_anything = bool(self.kinds[sprite.kind].contacts)
        candidates = collisions if has_met_anything else conspicuous
        if unknown := [each for each in candidates if not each.outcome]:
            return unknown
        return conspicuous if sprite.kind == self.sprites[AVATAR].kind else []

    def learn_travel(self, index: int, end: Sprite, heading: int) -> None:
        """A straight path is a run of steps. Any other is one step and then a jump."""
        self.moved.add(index)
        start, stride = self.sprites[index].corner, self.movement.stride
        table = self.kinds[end.kind].after_step
        strides, remainder = divmod(end.corner - start, heading * stride)
        is_straight = not remainder and 0 < strides * stride <= distance(start, end.corner) < SIDE
        for steps in range(1, SIDE):
            for each in self.collisions(self.sprites[index], heading):
                self.learn_contact(each, PUSH if self.learn_push(each.other, heading) else GO)
            sprite = self.sprites[index] = self.stepped(self.sprites[index], heading)
            situation = Situation(self, sprite, heading, steps)
            if sprite.corner == end.corner:
                if all(each.outcome == GO for each in self.collisions(sprite, heading)):
                    table.learn(situation, STOP)  # nothing was in its way, so it stopped by itself
                elif table.predict(situation) == AGAIN:
                    self.learn_block(index, heading)
                return
            if not is_straight:
                table.learn(situation, end.corner - sprite.corner)
                self.sprites[index] = sprite._replace(corner=end.corner)
                return
            table.learn(situation, AGAIN)

    def learn_look(self, index: int, end: Sprite, heading: int, is_blocked: bool = False) -> None:
        """A table of looks is begun only when a look first changes."""
        sprite = self.sprites[index]
        tables, case = self.kinds[sprite.kind].looks, (sprite.look.area, is_blocked)
        if end.look is not sprite.look and case not in tables:
            tables[case] = Table(LOOK_CONTEXTS)
        if case in tables:
            facing = end.look.facing
            turns = turns_between(direction_ahead(sprite, heading), facing) if facing else 0
            tables[case].learn(Situation(self, sprite, heading), (end.look.towards(UP), turns))
        self.sprites[index] = end._replace(velocity=sprite.velocity)
