"""What kills: whatever was so at a death, and never at a step that was survived."""

from solvers.scout.events import Events, Name
from solvers.scout.movement import FIRST_KIND
from solvers.scout.state import State

MAX_DEATHS = 60


class Dangers:
    def __init__(self) -> None:
        self.safe: set[Name] = set()
        self.forgive()

    def forgive(self) -> None:
        self.deaths: list[list[list[Name]]] = []  # each death's facts, in tiers from general to particular
        self.risks: dict[Name, float] = {}

    def facts(self, before: State, events: Events) -> list[list[Name]]:
        plain: list[Name] = [name for name in events if name[0] in ("use", "click") and len(name) > 1]
        leader = FIRST_KIND + before.things[0].kind if before.things else None
        for name, event in events.items():
            if name[0] in ("touch", "bump") and (event.is_ours or name[2] == leader):
                plain.append(("meet", *name[1:]))
        here = [n for n in events if n[0] == "cell"] or [(before.key, *n) for n in events if n[0] == "key"]
        return [plain, [(*n, before.palette) for n in plain], [(*n, before.caption) for n in plain], here]

    def learn(self, before: State, events: Events, died: bool) -> None:
        tiers = self.facts(before, events)
        facts = {fact for tier in tiers for fact in tier}
        if died:
            self.deaths = [*self.deaths[-MAX_DEATHS:], tiers]
        else:
            self.safe |= facts
        if died or not facts.isdisjoint(self.risks):
            self.share_blame()

    def share_blame(self) -> None:
        self.risks = {}
        for tiers in self.deaths:
            suspects = next(filter(None, ([f for f in tier if f not in self.safe] for tier in tiers)), [])
            for fact in suspects:
                self.risks[fact] = min(1.0, self.risks.get(fact, 0) + 1 / len(suspects))

    def risk(self, before: State, events: Events) -> float:
        tiers = self.facts(before, events) if self.risks else []
        return min(1.0, sum([self.risks.get(fact, 0) for tier in tiers for fact in tier]))
