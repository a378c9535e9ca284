"""What kills: whatever was so at a death, and never at a step that was survived."""

from collections.abc import Hashable
from functools import lru_cache

from solvers.scout.bits import DIRECTIONS, ROW, SIDE, shift, union
from solvers.scout.events import Events
from solvers.scout.movement import FIRST_KIND
from solvers.scout.state import State

Fact = tuple[Hashable, ...]
MAX_DEATHS = 60


@lru_cache(64)
def compass(reach: int) -> int:
    return union(1 << SIDE * ROW + direction * reach for direction in DIRECTIONS)


def is_near(state: State, colour: int, reach: int) -> bool:
    """Is there that colour, so far from the leader in a straight line?"""
    return bool(
        state.things and state.scenery[colour] & shift(compass(reach), state.things[0].centre - SIDE * ROW)
    )


class Dangers:
    def __init__(self) -> None:
        self.safe: set[Fact] = set()
        self.deaths: list[list[list[Fact]]] = []  # each death's facts, in tiers from general to particular
        self.risks: dict[Fact, float] = {}
        self.sights: list[tuple[int, int, float]] = []

    def facts(self, before: State, events: Events) -> list[list[Fact]]:
        plain: list[Fact] = [name for name in events if name[0] in ("use", "click") and len(name) > 1]
        leader = FIRST_KIND + before.things[0].kind if before.things else None
        for name, event in events.items():
            if name[0] in ("touch", "bump") and (event.is_ours or name[2] == leader):
                plain.append(("meet", *name[1:]))
        return [
            plain,
            [(*name, before.palette) for name in plain],
            [(*name, before.caption) for name in plain],
            [name for name in events if name[0] == "cell"]
            or [(before.key, *name) for name in events if name[0] == "key"],
        ]

    def learn(self, before: State, events: Events, after: State, stride: int, died: bool) -> None:
        tiers = self.facts(before, events)
        colours = [colour for colour, plane in enumerate(after.scenery) if plane]
        reaches = range(max(1, stride - 2), stride + 3) if stride > 1 else (1,)
        tiers.insert(
            1, [("near", c, reach) for c in colours for reach in reaches if is_near(after, c, reach)]
        )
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
            suspects = next(
                filter(None, ([fact for fact in tier if fact not in self.safe] for tier in tiers)), []
            )
            for fact in suspects:
                self.risks[fact] = min(1.0, self.risks.get(fact, 0) + 1 / len(suspects))
        self.sights = [(fact[1], fact[2], risk) for fact, risk in self.risks.items() if fact[0] == "near"]  # type: ignore[misc]

    def risk(self, before: State, events: Events, after: State) -> float:
        if not self.risks:
            return 0.0
        risk = sum([self.risks.get(fact, 0) for tier in self.facts(before, events) for fact in tier])
        return min(
            1.0, risk + sum([each for colour, reach, each in self.sights if is_near(after, colour, reach)])
        )
