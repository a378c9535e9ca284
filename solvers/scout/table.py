"""A lookup table that learns which features of a situation decide an outcome.

A *context* is a tuple of feature names, such as ("action", "place"). The table counts outcomes under each of
several contexts at once, and predicts with the one that has made the fewest mistakes. For values that it has
not met, a context backs off to itself without its last feature, as an n-gram model does.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Generic, TypeVar

Outcome = TypeVar("Outcome", bound=Hashable)
Features = tuple[str, ...]  # names of a situation's attributes

MISTAKE_COST = 1  # of being wrong about values that were met before
EXCEPTION_COST = 0.3  # of being wrong about new values; less favours narrow contexts, which memorise
COST_DIGITS = 6  # costs are rounded, so that floating-point error breaks no tie
MAX_ROWS = 4000  # for each context; bounds memory, and later values are not learned


class Context(Generic[Outcome]):
    """Some features, with the outcomes seen at each combination of their values."""

    def __init__(self, features: Features, wider: "Context[Outcome] | None") -> None:
        self.features = features
        self.wider = wider  # what it backs off to
        self.value: Callable[[object], Hashable] = attrgetter(*features) if features else lambda _: None
        self.counts: dict[Hashable, Counter[Outcome]] = {}
        self.likeliest: dict[Hashable, Outcome] = {}
        self.cost = 0.0

    def predict(self, situation: object) -> Outcome | None:
        value = self.value(situation)
        if value in self.likeliest:
            return self.likeliest[value]
        return self.wider.predict(situation) if self.wider else None

    def has_met(self, situation: object) -> bool:
        return self.value(situation) in self.counts

    def count(self, situation: object, outcome: Outcome) -> None:
        """Of outcomes that are equally common, the latest is the likeliest."""
        value = self.value(situation)
        if value not in self.counts:
            if len(self.counts) >= MAX_ROWS:
                return
            self.counts[value] = Counter()
        counts = self.counts[value]
        counts[outcome] += 1
        if counts[outcome] >= counts[self.likeliest.get(value, outcome)]:
            self.likeliest[value] = outcome


class Table(Generic[Outcome]):
    def __init__(self, candidates: Sequence[Features]) -> None:
        """Of candidates that predict equally well, the first is used."""
        self.contexts: dict[Features, Context[Outcome]] = {}  # the candidates, and all that they back off to
        self.candidates = [self.context(features) for features in candidates]
        self.best = self.candidates[0]

    def context(self, features: Features) -> Context[Outcome]:
        if features not in self.contexts:
            wider = self.context(features[:-1]) if features else None
            self.contexts[features] = Context(features, wider)
        return self.contexts[features]

    def learn(self, situation: object, outcome: Outcome) -> None:
        for context in self.candidates:
            if context.predict(situation) != outcome:
                context.cost += MISTAKE_COST if context.has_met(situation) else EXCEPTION_COST
        for context in self.contexts.values():
            context.count(situation, outcome)
        self.best = min(self.candidates, key=lambda context: round(context.cost, COST_DIGITS))

    def predict(self, situation: object) -> Outcome | None:
        return self.best.predict(situation)

    def support(self, situation: object) -> float:
        """How many observations back its prediction. One that matches in several features is conclusive."""
        context = self.best
        while context.wider and not context.has_met(situation):
            context = context.wider
        if len(context.features) > 1:
            return math.inf
        counts = context.counts.get(context.value(situation))
        return max(counts.values()) if counts else 0

    def has_met(self, situation: object) -> bool:
        """Has it seen this value of the first feature that it predicts from?"""
        return self.contexts[self.best.features[:1]].has_met(situation)

    @property
    def usual(self) -> Outcome | None:
        """The commonest outcome, whatever the situation."""
        return self.contexts[()].likeliest.get(None)
