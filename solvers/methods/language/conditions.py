"""Features of cells or pieces, and the table of every test that a rule may make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.language.prices import feature_bits

MOST_TESTS = 4500  # the cheapest
LEVELS = np.arange(-3, 28)  # the values that a number or a colour is compared with
COLOUR_BITS, ROLE_BITS = 2.0, {"background": 0.5, "colour": 0.5, "rarest_ink": 2.5, "commonest_ink": 2.5}


@dataclass
class ItemFeatures:
    """Named values per item. A kind says which tests make sense: `colour`, `number`, `name` or `set`."""

    values: dict[str, Array] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, features: dict[str, Array]) -> None:
        for name, values in features.items():
            self.values[name], self.kinds[name] = values.ravel(), kind


def relate_values(values: Array, relation: str, other: Array | int) -> Array:
    if relation == "has":
        return np.asarray((values >> other) & 1 == 1)
    return np.asarray(values == other if relation == "==" else values >= other)


class Condition(NamedTuple):
    feature: str
    relation: str
    value: int | str  # a string names another feature
    negated: bool = False

    def __str__(self) -> str:
        opposites = {"==": "!=", ">=": "<", "has": "lacks"}
        return f"{self.feature} {opposites[self.relation] if self.negated else self.relation} {self.value}"

    def holds(self, features: ItemFeatures) -> Array:
        values = features.values[self.feature]
        other = features.values[self.value] if isinstance(self.value, str) else self.value
        return np.asarray(relate_values(values, self.relation, other) != self.negated)


EVERY_ITEM = Condition("colour", ">=", 0)


def side_by_side(grids: Sequence[ItemFeatures]) -> tuple[dict[str, str], Array]:
    """The kinds of the features that all have, and a row for each across all their items."""
    common = set.intersection(*(set(grid.kinds) for grid in grids))
    kinds = {name: kind for name, kind in grids[0].kinds.items() if name in common}
    return kinds, np.hstack([np.array([grid.values[name] for name in kinds], np.int16) for grid in grids])


def describe_rule(conditions: Sequence[Condition], action: str) -> str:
    return "\n    " + (f"if {' and '.join(map(str, conditions))}: {action}" if conditions else action)


def cheapest_distinct(rows: Array, cost: Array) -> list[int]:
    distinct: dict[bytes, int] = {}
    for index in np.argsort(cost, kind="stable").tolist():
        distinct.setdefault(rows[index].tobytes(), index)
    return list(distinct.values())


TestGroup = tuple[
    str, Array, Array | str, Array
]  # a relation, features, their constants or one role, and bits


class ConditionTable:
    """Every distinct test, and its outcome on the items of all grids; the training grids come first.

    Literals number the tests, and then their negations. Only the items within `scope` are in the table.
    """

    def __init__(
        self, grids: Sequence[ItemFeatures], training: int, slot: str, scope: Condition = EVERY_ITEM
    ) -> None:
        kinds, matrix = side_by_side(grids)
        inside = [scope.holds(grid) for grid in grids]
        self.items, sizes = np.concatenate(inside), [int(some.sum()) for some in inside]
        self.names, self.kinds = list(kinds), np.array(list(kinds.values()))
        self.matrix = matrix.compress(self.items, 1)
        self.values = dict(zip(self.names, self.matrix))
        self.prices = np.array([feature_bits(slot, name) for name in self.names])
        self.starts, self.training, self.known = np.cumsum([0, *sizes[:-1]]), training, sum(sizes[:training])
        tests, truth, cost = self.cheapest_tests()
        # A test that splits only some of the grids is more likely to fit by accident.
        parts = np.split(truth, self.starts[1:], 1)
        cost += 3 * np.mean([part.all(1) | ~part.any(1) for part in parts], axis=0)
        kept = cheapest_distinct(np.packbits(truth ^ truth[:, :1], axis=1), cost)
        self.tests, self.truth = tests[kept], truth[kept]
        self.bits = np.concatenate([cost[kept], cost[kept] + 0.3]).astype(np.float32)
        self.features = np.tile(self.tests[:, 0].astype(int), 2)

    def cheapest_tests(self) -> tuple[Array, Array, Array]:
        """Rows of (feature, relation, other), their outcomes and their bits."""
        groups = self.test_groups()
        dearest = np.sort(np.concatenate([bits for *_, bits in groups]))[:MOST_TESTS][-1]
        tests, truth, cost = [], [], []
        for relation, features, others, bits in groups:
            cheap = bits <= dearest
            rows = np.empty((cheap.sum(), 3), object)
            rows[:, 0], rows[:, 1] = features[cheap], relation
            rows[:, 2] = others if isinstance(others, str) else others[cheap]
            against = self.values[others] if isinstance(others, str) else others[cheap, None].astype(np.int16)
            tests.append(rows)
            truth.append(relate_values(self.matrix[features[cheap]], relation, against))
            cost.append(bits[cheap])
        return np.concatenate(tests), np.concatenate(truth), np.concatenate(cost)

    def test_groups(self) -> list[TestGroup]:
        own = self.names.index("colour")
        useful = np.zeros(len(self.names), bool)
        useful[[own, *cheapest_distinct(self.matrix, self.prices)]] = True
        colour, number, name, sets = (
            np.flatnonzero(useful & (self.kinds == kind)) for kind in ("colour", "number", "name", "set")
        )
        groups = []

        def add(relation: str, features: Array, others: Array | str, bits: Array | float) -> None:
            groups.append((relation, features, others, self.prices[features] + bits))

        for role, bits in ROLE_BITS.items():
            add("==", colour if bits < 1 else np.array([own]), role, bits)
            add("has", sets, role, bits)
        rows, levels = np.nonzero(self.levels_of(colour))
        add("==", colour[rows], LEVELS[levels], COLOUR_BITS)
        for value in np.union1d(self.values["colour"], [10]):
            add("has", sets, np.full(len(sets), value), COLOUR_BITS)
        present = self.levels_of(number)
        rows, levels = np.nonzero(present)
        count, rank, value = present.sum(1)[rows], present.cumsum(1)[rows, levels], LEVELS[levels]
        # Zero and one are where a number most often changes its meaning.
        choice = np.log2(count) * np.where((value == 0) | (value == 1), 0.5, 1) * (count > 2)
        equal, above = (rank > 1) | (count > 2), (rank > 1) & (count > 2)
        add("==", number[rows[equal]], value[equal], (choice + 0.3 * (count > 2))[equal])
        add(">=", number[rows[above]], value[above], choice[above])
        for feature in name:
            values = np.unique(self.matrix[feature])[:30]
            add("==", np.full(len(values), feature), values, np.log2(len(values)))
        return groups

    def levels_of(self, features: Array) -> Array:
        """Which of LEVELS each feature takes."""
        places = self.matrix[features].clip(LEVELS[0], LEVELS[-1]).astype(np.int32) - int(LEVELS[0])
        return np.asarray(np.bitwise_or.reduce(1 << places, 1)[:, None] >> np.arange(len(LEVELS)) & 1)

    def outcome(self, literal: int | Array) -> Array:
        negated, test = divmod(literal, len(self.tests))
        return np.asarray(self.truth[test] != np.asarray(negated, bool)[..., None])

    def condition(self, literal: int) -> Condition:
        feature, relation, other = self.tests[literal % len(self.tests)]
        return Condition(self.names[feature], relation, other, bool(literal >= len(self.tests)))
