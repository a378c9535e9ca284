"""The one learner, a table that goes by the least context it can; and the tables of each kind of thing."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, Generic, TypeVar

from solvers.scout.bits import DIRECTIONS
from solvers.scout.board import Look
from solvers.scout.state import ARROWS

GO, STAY, PUSH, KICK = "go", "stay", "push", "kick"  # what a thing does on meeting something
STOP, AGAIN = ("stop", 0), ("again", 0)  # what follows a step; or ("by", vector), or ("onto", colour)
OPPOSITE = {1: 2, 2: 1, 3: 4, 4: 3}

# Each is a list of contexts. Their words are the attributes of a `Situation`.
STIRRING = (
    ", is_arrow, action, beside, beside action, action row, action column, action place, is_arrow led, "
    "is_arrow leader, is_arrow mode, is_arrow third, is_arrow beat, is_arrow look, is_arrow palette, "
    "is_arrow caption, is_arrow place"
)
HEADING = (
    "action, , place, toward, beside, last_action, second_last, third_last, action leader, action look, "
    "action mode, action under, action palette, action caption, action beat, action level, action place"
)
TURNING = ", free, action, place"
CONTACT = ", lands, is_idle, heading, look, palette, mode, beat, caption, stock, place heading"
SEQUEL = (
    "under, steps, under steps, is_idle steps, leader steps, area steps, under heading, "
    "under mode, under place"
)
LOOK = "under, free, heading, action, upright action, upright under, upright place"
Outcome = TypeVar("Outcome", bound=Hashable)
EXCEPTION_COST = 0.3  # of remembering an exception, where being wrong in a known context costs 1
MAX_ROWS = 4000


class Context(Generic[Outcome]):
    """Some attributes of a situation, with the outcomes seen at each of their values."""

    def __init__(self, names: tuple[str, ...], wider: "Context[Outcome] | None") -> None:
        self.names, self.wider = names, wider
        self.value: Callable[[object], Hashable] = attrgetter(*names) if names else lambda _: None
        self.counts: dict[Hashable, Counter[Outcome]] = {}
        self.likeliest: dict[Hashable, Outcome] = {}
        self.cost = 0.0

    def predict(self, situation: object) -> Outcome | None:
        value = self.value(situation)
        if value in self.likeliest:
            return self.likeliest[value]
        return self.wider.predict(situation) if self.wider else None

    def count(self, situation: object, outcome: Outcome) -> None:
        value = self.value(situation)
        if value in self.counts or len(self.counts) < MAX_ROWS:
            counts = self.counts.setdefault(value, Counter())
            counts[outcome] += 1
            if counts[outcome] >= counts[self.likeliest.get(value, outcome)]:
                self.likeliest[value] = outcome


class Table(Generic[Outcome]):
    """Each context, such as "action place", falls back on itself without its last word.

    The table predicts with the one that has cost least so far; of equals, the first.
    """

    def __init__(self, contexts: str) -> None:
        self.contexts: dict[tuple[str, ...], Context[Outcome]] = {}
        self.choices = [self.context(tuple(words.split())) for words in contexts.split(",")]
        self.best = self.choices[0]

    def context(self, names: tuple[str, ...]) -> Context[Outcome]:
        if names not in self.contexts:
            self.contexts[names] = Context(names, self.context(names[:-1]) if names else None)
        return self.contexts[names]

    def learn(self, situation: object, outcome: Outcome) -> None:
        for context in self.choices:
            if context.predict(situation) != outcome:
                context.cost += 1 if context.value(situation) in context.counts else EXCEPTION_COST
        for context in self.contexts.values():
            context.count(situation, outcome)
        self.best = min(self.choices, key=lambda context: round(context.cost, 6))

    def predict(self, situation: object) -> Outcome | None:
        return self.best.predict(situation)

    def support(self, situation: object) -> float:
        """The observations behind its prediction. One of this very situation is as good as many."""
        context = self.best
        while context.wider and context.value(situation) not in context.counts:
            context = context.wider
        counts = context.counts.get(context.value(situation), Counter())
        return math.inf if len(context.names) > 1 else max(counts.values(), default=0)

    def has_met(self, situation: object) -> bool:
        """Has it seen this value of the first attribute that it goes by?"""
        context = self.contexts[self.best.names[:1]]
        return context.value(situation) in context.counts

    @property
    def usual(self) -> Outcome | None:
        return self.contexts[()].likeliest.get(None)


class Kind:
    def __init__(self) -> None:
        self.stirs: Table[bool] = Table(STIRRING)  # whether it sets out at all
        self.heading: Table[int] = Table(HEADING)
        self.turning: Table[int] = Table(TURNING)  # the same, in quarter turns from the way that it faces
        self.sequel: Table[tuple[str, int]] = Table(SEQUEL)
        self.contacts: dict[int, Table[str]] = {}  # by obstacle
        self.looks: dict[tuple[int, bool], Table[tuple[Look, int]]] = {}  # by area, and if it was stopped
        self.suspects: set[frozenset[int]] = set()  # obstacles that have stopped it together

    @property
    def goes_by_turning(self) -> bool:
        return self.turning.usual is not None and self.turning.best.cost < self.heading.best.cost

    @property
    def steering(self) -> float:
        """How many ways the keys send it, and how like arrows."""
        ways = self.heading.context(("action",)).likeliest
        along = sum([1.5 * (abs(ways[key]) == abs(ARROWS[key])) - 0.5 for key in ARROWS if key in ways])
        along += 0.1 * (ways.items() <= ARROWS.items())
        return len(set(ways.values())) * (1 + (self.heading.best.names[:1] == ("action",))) + along

    @property
    def roams(self) -> bool:
        """Does it move, whatever the action?"""
        ways = list(self.heading.context(("action",)).likeliest.values())
        is_steered = self.heading.best.names[:1] == ("action",) and len(set(ways)) == len(ways)
        return bool(ways and self.stirs.usual) and (self.goes_by_turning or not is_steered)

    @property
    def consulted(self) -> set[str]:
        """Every attribute that its tables now go by."""
        tables: list[Table[Any]] = [self.stirs, self.heading, self.sequel, *self.contacts.values()]
        names = {name for table in tables for name in table.best.names}
        return names | ({"velocities"} if self.goes_by_turning else set())

    def steered_heading(self, key: int, situation: object) -> tuple[int, bool]:
        """A heading, and whether it is known. An arrow points along its axis until it twice does not."""
        table, usual, seen = self.heading, ARROWS[key], self.heading.context(("action",)).counts
        ways, opposites = (seen.get(each, Counter()) for each in (key, OPPOSITE[key]))
        if table.has_met(situation) and (heading := table.predict(situation)):
            is_noise = ways[usual] and table.best.names in (("action",), ("action", "place"))
            is_believed = ways[heading] > 1 and not is_noise
            if abs(heading) == abs(usual) or heading not in DIRECTIONS or is_believed:
                return heading, True
        return -usual if (ways[-usual] or opposites[usual]) and not ways[usual] else usual, False
