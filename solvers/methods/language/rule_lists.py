"""Learning short lists of if-then rules that paint cells. The first rule that holds decides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.budget import WorkBudget
from solvers.methods.language.canvas import NO_COLOUR
from solvers.methods.language.conditions import ConditionTable, cheapest_distinct

MOST_RULES = 10
MOST_LIST_BITS = 90
MOST_CONDITIONS = 3
ACTIONS_TRIED = 5  # by each of two rankings
BEAM_PER_ACTION = 3
RULE_BITS = 2.0
SAMPLED_ITEMS = 60  # for each count; only the best literals are counted exactly
CHECKED_LITERALS = 12
RIVALS_PER_PART = 4
MOST_FOLDS = 3


class Rule(NamedTuple):
    action: int
    literals: tuple[int, ...]
    bits: float


def list_bits(rules: list[Rule]) -> float:
    return sum(rule.bits for rule in rules)


class RuleLearner:
    """Sequential covering: each rule puts right as much as it can for its length, and spoils nothing.

    `paints` is indexed by action and item. Items with the same number in `cells` are one cell, seen in
    several facings. `target` covers only the training items.
    """

    def __init__(
        self,
        table: ConditionTable,
        paints: Array,
        bits: Array,
        target: Array,
        cells: Array,
        budget: WorkBudget,
    ) -> None:
        self.table, self.paints, self.action_bits, self.budget = table, paints, bits, budget
        self.applies, self.right = paints != NO_COLOUR, paints[:, : table.known] == target
        self.wrong = self.applies[:, : table.known] & ~self.right
        self.wanted = target != table.values["colour"][: table.known]
        self.commonest_change = self.wanted & (
            target == np.bincount(target[self.wanted], minlength=1).argmax()
        )
        facings = np.argsort(cells, kind="stable").reshape(len(np.unique(cells)), -1)
        self.facings, self.next_facing = facings.shape[1], np.empty_like(cells)
        self.next_facing[facings] = np.roll(facings, 1, axis=1)
        self.action_faces = self.depend_on_facing(paints)
        self.literal_faces = self.depend_on_facing(table.matrix)[table.features]
        self.allowed_actions, self.allowed_literals = np.ones(len(bits), bool), np.ones(len(table.bits), bool)
        self.shuffle = np.random.default_rng(0).permutation(table.known)
        self.by_item = np.ascontiguousarray(table.truth[:, : table.known].T)

    def depend_on_facing(self, values: Array) -> Array:
        some = np.arange(0, values.shape[1], 1 + values.shape[1] // 500)
        return np.asarray((values[:, some] != values[:, self.next_facing[some]]).mean(1) > 0.02)

    def in_any_facing(self, items: Array) -> Array:
        for _ in range(self.facings - 1):
            items = items | items[self.next_facing]
        return items

    def reach(self, rule: Rule) -> Array:
        reach = self.applies[rule.action]
        for literal in rule.literals:
            reach = reach & self.table.outcome(literal)
        return np.asarray(reach)

    def mistakes(self, rules: list[Rule]) -> Array:
        """The training items that the list leaves or makes wrong."""
        free, wrong = np.ones(self.applies.shape[1], bool), np.zeros(self.applies.shape[1], bool)
        for rule in rules:
            reach = self.reach(rule) & free
            wrong[: self.table.known] |= reach[: self.table.known] & self.wrong[rule.action]
            free &= ~self.in_any_facing(reach)
        return np.asarray(wrong[: self.table.known] | (self.wanted & free[: self.table.known]))

    def rival_lists(self, tables: Array) -> tuple[list[list[Rule]], float]:
        """Lists of long rules, of short ones, and with exceptions first; if one is close, variants of it.

        Also the share of pairs that a list learnt from the other pairs gets wrong. The actions marked in
        `tables` were fitted to every pair, so that list does without them.
        """
        lists, scores = [], []
        for thrift, last in ((0.5, None), (1.2, None), (0.7, self.commonest_change)):
            if last is not None and (last == self.wanted).all():
                break
            lists.append(self.learn(thrift, last=last))
            share_left = self.mistakes(lists[-1]).sum() / max(self.wanted.sum(), 1)
            scores.append(list_bits(lists[-1]) + 100 * share_left**0.5)
            if share_left > 0.3:
                break
        if min(scores) > 70:
            return lists, 1
        best = lists[int(np.argmin(scores))]
        for rule in sorted(best, key=lambda rule: -rule.bits)[:2]:
            if rule.literals:
                dearest = max(rule.literals, key=lambda literal: self.table.bits[literal])
                self.allowed_literals = self.table.features != self.table.features[dearest]
                lists.append(self.learn(0.7))
                self.allowed_literals[:] = True
            self.allowed_actions[rule.action] = False
            lists.append(self.learn(0.7))
            self.allowed_actions[:] = True
        whole = sorted((rules for rules in lists if not self.mistakes(rules).any()), key=list_bits)
        if not whole or list_bits(whole[0]) > 60:
            return lists, 1
        self.allowed_actions = ~tables
        refits, failed = self.leave_one_out()
        whole += [rules for rules in refits if not self.mistakes(rules).any()]
        return [*lists, *whole, *self.substitutes(min(whole, key=list_bits))], failed

    def leave_one_out(self) -> tuple[list[list[Rule]], float]:
        pairs = np.searchsorted(self.table.starts, np.arange(self.table.known), "right") - 1
        folds = [pairs == pair for pair in range(self.table.training)][:MOST_FOLDS]
        if len(folds) < 2:
            return [], 0.5
        refits = [self.learn(0.7, fold) for fold in folds]
        return refits, float(np.mean([self.mistakes(r)[fold].any() for r, fold in zip(refits, folds)]))

    def substitutes(self, rules: list[Rule]) -> Iterator[list[Rule]]:
        """The list with one condition or paint swapped for another that differs only on the test inputs."""
        table, known, free = self.table, self.table.known, np.ones(self.applies.shape[1], bool)
        for place, rule in enumerate(rules):
            reach = self.reach(rule) & free
            needed, barred = reach[:known] & self.wanted, self.wrong[rule.action] & free[:known]
            swaps = []
            for old in rule.literals:
                rest = rule._replace(literals=tuple(set(rule.literals) - {old}))
                scope = self.reach(rest) & free
                inside, outside = self.by_item[needed], self.by_item[barred & scope[:known]]
                self.budget.charge(300 + (inside.size + outside.size) / 2000)
                fits = np.flatnonzero([inside.all(0) & ~outside.any(0), outside.all(0) & ~inside.any(0)])
                fits = fits[np.argsort(table.bits[fits], kind="stable")[:40]]
                effects = table.outcome(fits)[:, known:] & scope[known:]
                for new in fits[cheapest_distinct(effects, table.bits[fits])[:RIVALS_PER_PART]].tolist():
                    bits = rule.bits + max(table.bits[new] - table.bits[old], -2)
                    swaps.append(Rule(rule.action, (*rest.literals, new), float(bits)))
            fits = np.flatnonzero(self.right[:, reach[:known]].all(1))
            effects = self.paints[fits][:, reach]
            for new in fits[cheapest_distinct(effects, self.action_bits[fits])[:RIVALS_PER_PART]].tolist():
                bits = rule.bits + self.action_bits[new] - self.action_bits[rule.action]
                swaps.append(Rule(new, rule.literals, float(bits)))
            yield from ([*rules[:place], swap, *rules[place + 1 :]] for swap in swaps)
            free &= ~self.in_any_facing(reach)

    def learn(self, thrift: float, left_out: Array | None = None, last: Array | None = None) -> list[Rule]:
        """More `thrift` favours shorter rules. Items that are left till `last` may need no condition."""
        rules: list[Rule] = []
        free = np.ones(self.applies.shape[1], bool)
        if left_out is not None:
            free[: self.table.known] = ~left_out
        todo = self.wanted & free[: self.table.known]
        while todo.any() and list_bits(rules) < MOST_LIST_BITS and not self.budget.exhausted:
            aim = todo if last is None or not (todo & ~last).any() else todo & ~last
            drafts = self.sound_drafts(aim, free[: len(todo)], thrift)
            self.budget.charge(len(drafts) * (40 + len(free) / 100))
            judged = [self.judge(draft, aim, free) for draft in drafts]
            if not judged:
                break
            best, gain = max(judged, key=lambda entry: entry[1] / entry[0].bits ** thrift)
            rules.append(best)
            free &= ~self.in_any_facing(self.reach(best))
            todo = todo & free[: len(todo)]
            if gain * (MOST_RULES - len(rules)) < (aim & todo).sum():
                break  # at this rate the list will not be finished
        return rules

    def judge(self, draft: Rule, todo: Array, free: Array) -> tuple[Rule, int]:
        """The items put right; and extra bits for a rule that few grids need, as it may be an accident."""
        table = self.table
        fixes = self.in_any_facing(self.reach(draft)) & free
        fixes[: table.known] &= todo
        grids = np.logical_or.reduceat(fixes, table.starts).tolist()
        lonely = sum(grids[: table.training]) == 1 < table.training
        unused = 3 * (1 - sum(grids) / len(grids)) + 3 * (not any(grids[table.training :]))
        return draft._replace(bits=draft.bits + 6 * lonely + unused), int(
            np.count_nonzero(fixes[: table.known])
        )

    def promising_actions(self, todo: Array, free: Array) -> list[int]:
        gains, harms = np.count_nonzero(self.right & todo, 1), np.count_nonzero(self.wrong & free, 1)
        self.budget.charge(100 + self.right.size / 1000)
        promise = gains * (1 - 0.02 * self.action_bits) * self.allowed_actions
        rankings = [promise, promise * np.sqrt(gains / (gains + harms + 1e-9))]
        if self.action_faces.any():
            rankings.append(rankings[1] * self.action_faces)
        best = np.argsort(-np.array(rankings), kind="stable")[:, :ACTIONS_TRIED].ravel().tolist()
        return [action for action in dict.fromkeys(best) if promise[action] > 0]

    def sound_drafts(self, todo: Array, free: Array, thrift: float) -> list[Rule]:
        """A beam search over conjunctions, scoring all tests for the whole beam in one matrix product."""
        beam = [
            Rule(a, (), RULE_BITS + float(self.action_bits[a])) for a in self.promising_actions(todo, free)
        ]
        sound = [draft for draft in beam if not (self.wrong[draft.action] & free).any()]
        beam = [draft for draft in beam if draft not in sound]
        best = 0.0
        for depth in range(MOST_CONDITIONS):
            if not beam:
                break
            reach, actions = np.array([self.reach(d)[: len(todo)] for d in beam]), [d.action for d in beam]
            fixed, spoiled = reach & todo & self.right[actions], reach & free & self.wrong[actions]
            gains, harms = np.split(self.count_outcomes(np.concatenate([fixed, spoiled])), 2)
            bits = np.array([draft.bits for draft in beam], np.float32)[:, None] + self.table.bits
            promise = gains / bits**thrift * self.allowed_literals
            if self.facings > 1:  # a rule that depends on the facing meets most of its cells only once
                faces = [
                    self.action_faces[d.action] or self.literal_faces[list(d.literals)].any() for d in beam
                ]
                promise *= 1 + np.float32(1.5) * (np.array(faces)[:, None] | self.literal_faces)
            scores = self.harmless_scores(promise * (harms == 0), spoiled)
            best = max(best, float(scores.max()))
            sound += self.best_extensions(beam, scores.copy(), bits, 0.3 * best)
            # FOIL's information gain, for drafts that could still beat the best sound one.
            before = fixed.sum(1) / (fixed.sum(1) + spoiled.sum(1) + 1)
            information = (
                np.log((gains + 1e-3) / (gains + harms + 1)) - np.log(before, dtype=np.float32)[:, None]
            )
            merit = promise * information * ((scores == 0) & (promise > 0.8 * best))
            picks = 1 if depth else BEAM_PER_ACTION
            beam = [draft for _ in range(picks) for draft in self.best_extensions(beam, merit, bits, 0)]
        return sound

    def harmless_scores(self, scores: Array, spoiled: Array) -> Array:
        """Where harm was judged from a sample, only the best literals that really do none keep a score."""
        for row in np.flatnonzero((spoiled.sum(1) > SAMPLED_ITEMS) & scores.any(1)):
            literals = np.flatnonzero(scores[row])
            literals = literals[np.argsort(-scores[row, literals], kind="stable")[:CHECKED_LITERALS]]
            literals = literals[~(self.table.outcome(literals)[:, : self.table.known] & spoiled[row]).any(1)]
            kept, scores[row] = scores[row, literals], 0
            scores[row, literals] = kept
        return scores

    @staticmethod
    def best_extensions(beam: list[Rule], scores: Array, bits: Array, floor: float) -> list[Rule]:
        """Each draft with its best literal added. That score is cleared, so the next call differs."""
        drafts = []
        for row, literal in enumerate(scores.argmax(1).tolist()):
            if scores[row, literal] > floor:
                drafts.append(
                    Rule(beam[row].action, (*beam[row].literals, literal), float(bits[row, literal]))
                )
            scores[row, literal] = 0
        return drafts

    def count_outcomes(self, rows: Array) -> Array:
        """How many of each row's items pass each literal, judged from a sample of them."""
        items = self.shuffle[rows.any(0)[self.shuffle]]
        rows = rows[:, items]
        sample = rows & (rows.cumsum(1, dtype=np.int32) <= SAMPLED_ITEMS)
        used = sample.any(0)
        weights, matrix = sample[:, used].astype(np.float32), self.by_item[items[used]].astype(np.float32)
        passed, totals = weights @ matrix, weights.sum(1, keepdims=True)
        self.budget.charge(
            1000 + matrix.size * (len(rows) + 20) / 30_000 + passed.size / 35 + rows.size / 150
        )
        scale = rows.sum(1, keepdims=True, dtype=np.float32) / np.maximum(totals, 1)
        return np.asarray(np.concatenate([passed, totals - passed], axis=1) * scale)
