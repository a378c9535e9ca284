"""Decides how likely a step is to end the game, from the steps that did and those that did not.

Each step is described by facts, such as "the avatar met red". A death is blamed on its most general facts
that were never true of a step survived, and they share the blame equally.
"""

from solvers.scout.events import CELL, CLICKED, CONTACTS, KEY, USED, Events, Name
from solvers.scout.movement import FIRST_KIND
from solvers.scout.state import State

REMEMBERED_DEATHS = 60  # besides the latest; more forgets fewer dangers, and takes longer to reassign blame

Tiers = list[list[Name]]  # a step's facts, in groups from the most general to the most particular


def facts_of(before: State, events: Events) -> Tiers:
    """What was met; the same, given the colours left; the same, given the HUD; and this very step."""
    met: list[Name] = [name for name in events if name[0] in (USED, CLICKED) and len(name) > 1]
    avatar = FIRST_KIND + before.avatar.kind if before.avatar else None
    for name, event in events.items():
        if name[0] in CONTACTS:
            _, kind, obstacle = name
            if event.is_ours or obstacle == avatar:
                met.append(("meet", kind, obstacle))
    this_step = [name for name in events if name[0] == CELL]
    if not this_step:
        this_step = [(before.key, *name) for name in events if name[0] == KEY]
    given_palette = [(*fact, before.palette) for fact in met]
    given_hud = [(*fact, before.hud) for fact in met]
    return [met, given_palette, given_hud, this_step]


class Dangers:
    def __init__(self) -> None:
        self.safe: set[Name] = set()
        self.forget_deaths()

    def forget_deaths(self) -> None:
        self.deaths: list[Tiers] = []
        self.risks: dict[Name, float] = {}

    def learn(self, before: State, events: Events, died: bool) -> None:
        tiers = facts_of(before, events)
        facts = {fact for tier in tiers for fact in tier}
        if died:
            self.deaths = [*self.deaths[-REMEMBERED_DEATHS:], tiers]
        else:
            self.safe |= facts
        if died or not facts.isdisjoint(self.risks):
            self.assign_blame()

    def assign_blame(self) -> None:
        self.risks = {}
        for tiers in self.deaths:
            suspects = self.suspects(tiers)
            for fact in suspects:
                self.risks[fact] = min(1.0, self.risks.get(fact, 0) + 1 / len(suspects))

    def suspects(self, tiers: Tiers) -> list[Name]:
        for tier in tiers:
            if suspects := [fact for fact in tier if fact not in self.safe]:
                return suspects
        return []

    def risk(self, before: State, events: Events) -> float:
        """From 0 to 1."""
        if not self.risks:
            return 0
        return min(1.0, sum([self.risks.get(fact, 0) for tier in facts_of(before, events) for fact in tier]))
