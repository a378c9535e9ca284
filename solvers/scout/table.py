"""The one learner: an outcome as a function of the least context that the observations allow."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Generic, TypeVar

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
            counts = self.counts.get(value) or self.counts.setdefault(value, Counter())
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
        counts = context.counts.get(context.value(situation))
        return math.inf if len(context.names) > 1 else max(counts.values()) if counts else 0

    def has_met(self, situation: object) -> bool:
        """Has it seen this value of the first attribute that it goes by?"""
        context = self.contexts[self.best.names[:1]]
        return context.value(situation) in context.counts

    @property
    def usual(self) -> Outcome | None:
        return self.contexts[()].likeliest.get(None)
