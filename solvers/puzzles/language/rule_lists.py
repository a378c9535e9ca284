"""Learning short lists of if-then rules about cells or objects. The first rule that holds decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.puzzles.budget import WorkBudget

MOST_RULES = 10
MOST_LIST_BITS = 90
MOST_CONDITIONS = 3
ACTIONS_TRIED = 5  # by each of two rankings
BEAM_PER_ACTION = 3
RULE_BITS = 2.0


@dataclass
class ItemFeatures:
    """Named values per item. A kind says which tests make sense: `colour`, `number`, `name` or `set`."""

    values: dict[str, Array] = field(default_factory=dict)
    kinds: dict[str, tuple[str, float]] = field(default_factory=dict)

    def add(self, kind: str, bits: float, features: dict[str, Array]) -> None:
        for name, values in features.items():
            self.values[name] = values.ravel()
            self.kinds[name] = kind, bits


class RuleCondition(NamedTuple):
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


def relate_values(values: Array, relation: str, other: Array | int) -> Array:
    if relation == "has":
        return np.asarray((values >> other) & 1 == 1)
    return np.asarray(values == other if relation == "==" else values >= other)


class LearnedRule(NamedTuple):
    conditions: tuple[RuleCondition, ...]
    action: int
    bits: float

    def holds(self, features: ItemFeatures) -> Array:
        holds = np.ones(len(features.values["colour"]), bool)
        for condition in self.conditions:
            holds &= condition.holds(features)
        return holds

    def describe(self, action: str) -> str:
        return f"if {' and '.join(map(str, self.conditions))}: {action}" if self.conditions else action


def feature_tests(
    name: str, kind: str, values: dict[str, Array], palette: Array
) -> Iterator[tuple[str, Sequence[int | str], Array, float]]:
    """Groups of tests on one feature: the relation, what is compared with, the outcomes, and extra bits."""
    own = values[name]
    if kind in ("colour", "set"):
        relation = "==" if kind == "colour" else "has"
        roles = ["background", "colour", "rarest_ink", "commonest_ink"]
        yield relation, roles[:2], relate_values(own, relation, np.array([values[r] for r in roles[:2]])), 0.5
        yield relation, palette.tolist(), relate_values(own, relation, palette[:, None]), 2
        if kind == "set" or name == "colour":
            yield (
                relation,
                roles[2:],
                relate_values(own, relation, np.array([values[r] for r in roles[2:]])),
                2.5,
            )
    elif own.dtype == bool:
        yield "==", [1], own[None], 0
    else:
        levels = np.unique(own)[: 14 if kind == "number" else 30]
        bits = float(np.log2(len(levels)))
        yield "==", levels.tolist(), own == levels[:, None], bits + 0.3
        if kind == "number" and len(levels) > 3:
            yield ">=", levels[2:].tolist(), own >= levels[2:, None], bits
        if kind == "number" and levels[0] == 0:
            yield ">=", [1], own[None] >= 1, bits / 2


class ConditionTable:
    """Every distinct test, and its outcome on the items of all grids; the training grids come first."""

    def __init__(self, grids: Sequence[ItemFeatures], training: int, subjects: Array | None = None) -> None:
        """Items with the same number in `subjects` are one thing, seen in several facings."""
        kinds = {
            name: kind for name, kind in grids[0].kinds.items() if all(name in grid.kinds for grid in grids)
        }
        self.values = {name: np.concatenate([grid.values[name] for grid in grids]) for name in kinds}
        sizes = [len(grid.values["colour"]) for grid in grids]
        self.starts, self.training, self.known = np.cumsum([0, *sizes[:-1]]), training, sum(sizes[:training])
        subjects = np.arange(sum(sizes)) if subjects is None else subjects
        facings = np.argsort(subjects, kind="stable").reshape(subjects.max() + 1, -1)
        self.facings, self.next_facing = facings.shape[1], np.empty_like(subjects)
        self.next_facing[facings] = np.roll(facings, 1, axis=1)
        palette = np.union1d(self.values["colour"], [10]).astype(np.int16)
        tests: list[tuple[str, str, int | str]] = []
        blocks, costs = [], []
        for name, (kind, bits) in kinds.items():
            for relation, others, outcomes, extra in feature_tests(name, kind, self.values, palette):
                tests += [(name, relation, other) for other in others]
                costs += [bits + extra] * len(others)
                blocks.append(outcomes)
        truth = np.concatenate(blocks)
        # A test that splits only some of the grids is more likely to fit by accident.
        splits = np.logical_or.reduceat(truth, self.starts, 1) & ~np.logical_and.reduceat(
            truth, self.starts, 1
        )
        cost = np.array(costs) + 3 * (1 - splits.mean(1))
        kept = self.cheapest_distinct(truth[:, : self.known], cost)
        self.tests, self.truth, self.bits = [tests[index] for index in kept], truth[kept], cost[kept]
        self.matrix = np.ascontiguousarray(self.truth[:, : self.known].T).astype(np.float32)
        faces = {name: self.depends_on_facing(values) for name, values in self.values.items()}
        self.faces = np.array([faces[test[0]] for test in self.tests])

    def depends_on_facing(self, values: Array) -> bool:
        return self.facings > 1 and bool((values != values[self.next_facing]).mean() > 0.02)

    def in_any_facing(self, items: Array) -> Array:
        for _ in range(self.facings - 1):
            items = items | items[self.next_facing]
        return items

    @staticmethod
    def cheapest_distinct(truth: Array, cost: Array) -> list[int]:
        packed = np.packbits(truth ^ truth[:, :1], axis=1)
        distinct: dict[bytes, int] = {}
        for index in np.argsort(cost, kind="stable").tolist():
            distinct.setdefault(packed[index].tobytes(), index)
        return list(distinct.values())

    def outcome(self, literal: int) -> Array:
        """Literals number the tests, and then their negations."""
        negated, index = divmod(literal, len(self.tests))
        return np.asarray(self.truth[index] != negated)

    def condition(self, literal: int) -> RuleCondition:
        negated, index = divmod(literal, len(self.tests))
        return RuleCondition(*self.tests[index], bool(negated))


class RuleDraft(NamedTuple):
    action: int
    literals: tuple[int, ...]
    bits: float


class RuleLearner:
    """Sequential covering: each rule puts right as much as it can for its length, and spoils nothing.

    `effects` and `applies` are indexed by action and item; `right` covers only the training items.
    """

    def __init__(
        self,
        table: ConditionTable,
        effects: Array,
        applies: Array,
        right: Array,
        bits: Array,
        budget: WorkBudget,
    ) -> None:
        self.table, self.applies, self.right, self.action_bits = table, applies, right, bits
        self.wrong = applies[:, : table.known] & ~right
        self.budget = budget
        self.action_faces = np.array([table.depends_on_facing(effect) for effect in effects])
        self.literal_faces = np.tile(table.faces, 2)
        self.literal_bits = np.concatenate([table.bits, table.bits + 0.3]).astype(np.float32)
        self.allowed_actions, self.allowed_literals = (
            np.ones(len(bits), bool),
            np.ones(2 * len(table.bits), bool),
        )

    def rival_lists(self, wanted: Array) -> Iterator[list[LearnedRule]]:
        """Explanations by long rules, by short ones, and, if one is close, doing without its parts."""
        best: list[LearnedRule] = []
        best_bits = np.inf
        for thrift in (0.5, 1.2):
            rules, share_left = self.learn(wanted, thrift)
            yield rules
            if (bits := sum(rule.bits for rule in rules) + 100 * share_left**0.5) < best_bits:
                best, best_bits = rules, bits
            if share_left > 0.3:
                break
        if best_bits > 80:
            return
        features = np.array([test[0] for test in self.table.tests] * 2)
        for rule in sorted(best, key=lambda rule: -rule.bits)[:2]:
            for condition in rule.conditions:
                self.allowed_literals = features != condition.feature
                yield self.learn(wanted, 0.7)[0]
            self.allowed_literals[:] = True
            self.allowed_actions[rule.action] = False
            yield self.learn(wanted, 0.7)[0]
            self.allowed_actions[:] = True

    def reach(self, draft: RuleDraft) -> Array:
        reach = self.applies[draft.action]
        for literal in draft.literals:
            reach = reach & self.table.outcome(literal)
        return np.asarray(reach)

    def learn(self, wanted: Array, thrift: float) -> tuple[list[LearnedRule], float]:
        """Rules for the `wanted` items, and the share they leave. More `thrift` favours shorter rules."""
        rules: list[LearnedRule] = []
        free, todo = np.ones(self.applies.shape[1], bool), wanted
        while todo.any() and sum(rule.bits for rule in rules) < MOST_LIST_BITS and not self.budget.exhausted:
            drafts = self.sound_drafts(todo, free[: len(todo)], thrift)
            self.budget.charge(len(drafts) * (40 + len(free) / 100))
            judged = [self.judge(draft, todo, free) for draft in drafts]
            if not judged:
                break
            best, gain = max(judged, key=lambda entry: entry[1] / entry[0].bits ** thrift)
            rules.append(LearnedRule(tuple(map(self.table.condition, best.literals)), best.action, best.bits))
            free &= ~self.table.in_any_facing(self.reach(best))
            todo = wanted & free[: len(todo)]
            if gain * (MOST_RULES - len(rules)) < todo.sum():
                break  # at this rate the list will not be finished
        return rules, todo.sum() / max(wanted.sum(), 1)

    def judge(self, draft: RuleDraft, todo: Array, free: Array) -> tuple[RuleDraft, int]:
        """The items put right; and extra bits for a rule that few grids need, as it may be an accident."""
        table = self.table
        fixes = table.in_any_facing(self.reach(draft)) & free
        fixes[: table.known] &= todo
        grids = np.logical_or.reduceat(fixes, table.starts)
        lonely = grids[: table.training].sum() == 1 < table.training
        bits = draft.bits + 6 * lonely + 3 * (1 - grids.mean()) + 3 * (not grids[table.training :].any())
        return draft._replace(bits=float(bits)), int(fixes[: table.known].sum())

    def promising_actions(self, todo: Array, free: Array) -> list[int]:
        gains, harms = np.count_nonzero(self.right & todo, 1), np.count_nonzero(self.wrong & free, 1)
        self.budget.charge(100 + self.right.size / 1000)
        promise = gains * (1 - 0.01 * self.action_bits) * self.allowed_actions
        rankings = [promise, promise * np.sqrt(gains / (gains + harms + 1e-9))]
        if self.action_faces.any():
            rankings.append(rankings[1] * self.action_faces)
        best = [
            action
            for scores in rankings
            for action in np.argsort(-scores, kind="stable")[:ACTIONS_TRIED].tolist()
        ]
        return [action for action in dict.fromkeys(best) if promise[action]]

    def sound_drafts(self, todo: Array, free: Array, thrift: float) -> list[RuleDraft]:
        """A beam search over conjunctions, scoring all tests for the whole beam in one matrix product."""
        beam = [RuleDraft(a, (), RULE_BITS + self.action_bits[a]) for a in self.promising_actions(todo, free)]
        sound = [draft for draft in beam if not (self.wrong[draft.action] & free).any()]
        beam = [draft for draft in beam if draft not in sound]
        best = 0.0
        for depth in range(MOST_CONDITIONS):
            if not beam:
                break
            gains, harms, gain, harm = self.count_outcomes(beam, todo, free)
            bits = np.array([draft.bits for draft in beam], np.float32)[:, None] + self.literal_bits
            promise = gains / bits**thrift * self.allowed_literals
            if (
                self.literal_faces.any()
            ):  # a rule that depends on the facing meets most of its cells only once
                faces = [
                    self.action_faces[d.action] or self.literal_faces[list(d.literals)].any() for d in beam
                ]
                promise *= 1 + np.float32(1.5) * (np.array(faces)[:, None] | self.literal_faces)
            scores = promise * (harms == 0)
            best = max(best, float(scores.max()))
            sound += self.best_extensions(beam, scores, bits, 0.3 * best)
            # FOIL's information gain, for drafts that could still beat the best sound one.
            information = np.log((gains + 1e-3) / (gains + harms + 1)) - np.log(gain / (gain + harm + 1))
            merit = promise * information * ((harms > 0) & (promise > 0.8 * best))
            picks = 1 if depth else BEAM_PER_ACTION
            beam = [draft for _ in range(picks) for draft in self.best_extensions(beam, merit, bits, 0)]
        return sound

    @staticmethod
    def best_extensions(beam: list[RuleDraft], scores: Array, bits: Array, floor: float) -> list[RuleDraft]:
        """Each draft with its best literal added. That score is cleared, so the next call differs."""
        drafts = []
        for row, literal in enumerate(scores.argmax(1).tolist()):
            if scores[row, literal] > floor:
                drafts.append(
                    RuleDraft(beam[row].action, (*beam[row].literals, literal), float(bits[row, literal]))
                )
            scores[row, literal] = 0
        return drafts

    def count_outcomes(
        self, beam: list[RuleDraft], todo: Array, free: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Items put right and items spoiled: by each draft with each literal added, and as it is."""
        reach = np.array([self.reach(draft)[: self.table.known] for draft in beam])
        actions = [draft.action for draft in beam]
        rows = np.concatenate([reach & todo & self.right[actions], reach & free & self.wrong[actions]])
        items, matrix = rows.any(0), self.table.matrix
        if items.mean() < 0.5:
            rows, matrix = rows[:, items], matrix[items]
        weights = rows.astype(np.float32)
        passed, totals = weights @ matrix, weights.sum(1, keepdims=True)
        self.budget.charge(400 + matrix.size * (len(rows) + 12) / 40_000 + passed.size / 60)
        counts = np.concatenate([passed, totals - passed], axis=1)
        return counts[: len(beam)], counts[len(beam) :], totals[: len(beam)], totals[len(beam) :]
