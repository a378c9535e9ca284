"""The effect model for a key that works only on what the body stands on or faces."""

from collections import Counter

import numpy as np

from arcprio import Action
from solvers.scout.motion import colours_at
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.scene import HIDDEN, MAX_OBJECT_AREA, Scene, Transition, Vector
from solvers.scout.walking import Walking

INTERACT = 5


class Interacting(EffectModel):
    def __init__(self, walking: Walking) -> None:
        self.walking = walking
        self.tries: Counter[int] = Counter()  # by the colour within reach
        self.effects: Counter[int] = Counter()
        self.can_be_idle = False  # a key that always does something is not of this kind
        self.facing: Vector = (0, 0)

    def begin_level(self, scene: Scene) -> None:
        self.spent: Counter[tuple[tuple[int, ...], int]] = Counter()
        self.within_reach: list[tuple[tuple[int, ...], int]] = []
        self.unseen: tuple[list[int], int] | None = (
            None  # a press that the body may have hidden, and its ground
        )

    def restart(self, scene: Scene) -> None:
        self.within_reach, self.unseen = [], None

    def observe(self, transition: Transition) -> bool:
        tracker = self.walking.tracker
        colours = [colour for _, colour in self.within_reach]
        if transition.action.id == INTERACT:
            self.can_be_idle |= not transition.has_effect
            self.tries.update(colours)
            self.spent.update(self.within_reach)
            # A press that transforms or deselects the body is about the body, not about its surroundings.
            self.effects.update(colours * (transition.has_effect and tracker.body is not None))
            self.unseen = None if transition.has_effect else (colours, self.walking.context)
        elif self.unseen:
            self.effects.update(self.unseen[0] * (self.unseen[1] != self.walking.context))
            self.unseen = None
        self.facing = self.walking.vectors.get(transition.action.id, self.facing)
        self.within_reach = []
        for step in ((0, 0), self.facing) if tracker.body and self.can_be_idle else ():
            assert tracker.body
            spot = tracker.body.shifted(*step)
            for colour in np.unique(colours_at(tracker.ground, spot.ys, spot.xs)).tolist():
                if colour != HIDDEN and np.count_nonzero(tracker.ground == colour) <= MAX_OBJECT_AREA:
                    self.within_reach.append(((*spot.place, *step), colour))
        return False

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        gains = [
            (3 + 200 * self.effects[colour])
            / (1 + self.tries[colour])
            / 50 ** min(self.spent[place, colour], 9)
            for place, colour in self.within_reach
        ]
        return (
            Plan([Action(INTERACT)], max(gains), "finding controls")
            if gains and INTERACT in offered
            else None
        )
