"""Steps that repaint cells in place, fitted to the training pairs: colour maps and rule lists."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import (
    NO_COLOUR,
    Canvas,
    ProgramStep,
    Situation,
    once_per_canvas,
    step_calling,
)
from solvers.methods.language.cell_features import cell_features
from solvers.methods.language.conditions import (
    EVERY_ITEM,
    Condition,
    ConditionTable,
    ItemFeatures,
    cheapest_distinct,
    describe_rule,
    side_by_side,
)
from solvers.methods.language.panels import fit_colour_table, look_up_cells
from solvers.methods.language.prices import feature_bits
from solvers.methods.language.rule_lists import RuleLearner, list_bits

MOST_RULE_ITEMS = 24_000  # cells times facings; bounds the memory of the condition table
CONSTANT_BITS = 3.0
SCOPE_BITS = 6.0
MOST_LOOKUPS = 4


def map_colours(canvas: Canvas, table: dict[int, int]) -> Array:
    return look_up_cells(canvas.grid, table, canvas.grid)


def colour_map_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.budget.charge(60)
    if table := fit_colour_table([canvas.grid for canvas in situation.canvases], situation.targets):
        changes = {old: new for old, new in table.items() if old != new}
        witnesses = np.sum([canvas.counts > 0 for canvas, _ in situation.pairs], axis=0)
        yield step_calling(map_colours, changes, bits=sum(3 if witnesses[old] > 1 else 12 for old in changes))


class Paint(NamedTuple):
    """A fixed colour, a feature that is a colour, or the colour that a table gives for a feature's value."""

    source: int | str
    table: dict[int, int] | None = None

    def __str__(self) -> str:
        return f"paint by {self.source} {self.table}" if self.table else f"paint {self.source}"

    def colours(self, values: dict[str, Array]) -> Array:
        if isinstance(self.source, int):
            return np.full_like(values["colour"], self.source)
        keys = values[self.source]
        return look_up_cells(keys, self.table, np.full(len(keys), NO_COLOUR)) if self.table else keys


def lookup_paints(table: ConditionTable, target: Array) -> Iterator[tuple[Paint, float]]:
    """Tables from the features whose value tells every changed cell's new colour."""
    changed = np.flatnonzero(target != table.values["colour"][: table.known])
    varied = len(set(target[changed].tolist())) > 1
    codes = np.sort(table.matrix[:, changed].astype(np.int32) * 16 + target[changed], axis=1)
    entries = 1 + np.count_nonzero(np.diff(codes), 1)
    tells = entries == 1 + np.count_nonzero(np.diff(codes >> 4), 1)
    pairs = np.searchsorted(table.starts, changed, "right")
    useful = tells & (entries <= 16) & (varied | (table.kinds == "name"))
    bits = np.where(useful, 2 + table.prices + (CONSTANT_BITS if varied else 1.5) * entries, np.inf)
    for feature in np.argsort(bits, kind="stable")[:MOST_LOOKUPS]:
        if bits[feature] < np.inf:
            lookup = {code >> 4: code & 15 for code in np.unique(codes[feature]).tolist()}
            lonely = sum(np.ptp(pairs[table.matrix[feature, changed] == key]) == 0 for key in lookup)
            yield Paint(table.names[feature], lookup), bits[feature] + 4 * lonely


def in_every_facing(grid: Array, facings: int) -> Array:
    return np.concatenate([np.rot90(grid, turns).ravel() for turns in range(facings)])


@once_per_canvas
def facing_cells(canvas: Canvas, facings: int) -> Array:
    return in_every_facing(np.arange(canvas.grid.size).reshape(canvas.grid.shape), facings)


@once_per_canvas
def facing_features(canvas: Canvas, facings: int) -> ItemFeatures:
    """Each cell once for each quarter turn, so that one rule about `up` serves all four sides."""
    if facings == 1:
        return cell_features(canvas)
    kinds, matrix = side_by_side([cell_features(canvas.turned(turns)) for turns in range(facings)])
    return ItemFeatures(dict(zip(kinds, matrix)), kinds)


def painting_step(
    rules: Sequence[tuple[list[Condition], Paint]], scope: Condition, facings: int, bits: float, doubt: float
) -> ProgramStep:
    def paint_by_rules(canvas: Canvas) -> Array:
        features, cells = facing_features(canvas, facings), facing_cells(canvas, facings)
        grid = canvas.grid.flatten()
        for conditions, paint in reversed(rules):
            colours = paint.colours(features.values)
            painted = colours != NO_COLOUR
            for condition in (scope, *conditions):
                painted &= condition.holds(features)
            grid[cells[painted]] = colours[painted]
        return grid.reshape(canvas.grid.shape)

    lines = "".join(describe_rule(conditions, str(paint)) for conditions, paint in rules)
    cells = "cell" if scope == EVERY_ITEM else f"cell with {scope}"
    text = f"for each {cells}{', facing any way' if facings > 1 else ''}, the first that applies:{lines}"
    return ProgramStep(text, bits + (facings > 1) + SCOPE_BITS * (scope != EVERY_ITEM), paint_by_rules, doubt)


def learn_paintings(
    situation: Situation, facings: int, scope: Condition = EVERY_ITEM
) -> Iterator[ProgramStep]:
    sizes = [canvas.grid.size for canvas in situation.canvases]
    work = facings * (6500 * len(sizes) + 16 * sum(sizes))  # the clock cannot interrupt this part
    if sum(sizes) * facings > MOST_RULE_ITEMS or situation.budget.spent + 2 * work > situation.budget.units:
        return
    situation.budget.charge(work)
    features = [facing_features(c, facings) for c in situation.canvases]
    table = ConditionTable(features, len(situation.targets), "test", scope)
    situation.budget.charge(12000 + table.truth.size / 150)
    cells = [facing_cells(c, facings) + start for c, start in zip(situation.canvases, np.cumsum([0, *sizes]))]
    own_cells = np.concatenate(cells)[table.items]
    target = np.concatenate([in_every_facing(target, facings) for target in situation.targets])
    target = target[table.items[: len(target)]]
    priced = [(Paint(colour), CONSTANT_BITS) for colour in np.unique(target).tolist()]
    sources = [name for name, kind in zip(table.names, table.kinds) if kind == "colour"]
    priced += [
        *((Paint(name), feature_bits("paint", name)) for name in sources),
        *lookup_paints(table, target),
    ]
    colours = np.array([paint.colours(table.values) for paint, _ in priced], np.int8)
    bits = np.array([bits for _, bits in priced])
    kept = cheapest_distinct(colours, bits)
    learner = RuleLearner(table, colours[kept], bits[kept], target, own_cells, situation.budget)
    lists, doubt = learner.rival_lists(np.array([bool(priced[action][0].table) for action in kept]))
    # The first rules alone may prepare the ground for a second pass that sees what they painted.
    beginnings = [rules[:length] for rules in lists[:4] for length in (3, 2, 1)]
    for rules in dict.fromkeys(tuple(rules) for rules in [*lists, *beginnings] if rules):
        situation.charge(30 * len(rules))
        written = [
            (list(map(table.condition, rule.literals)), priced[kept[rule.action]][0]) for rule in rules
        ]
        yield painting_step(written, scope, facings, list_bits(list(rules)), doubt)


def cell_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    return learn_paintings(situation, 1)


def facing_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    return learn_paintings(situation, 4)


def scoped_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    """Where only the background changes, or only ink, rules for just those cells need not each say so."""
    inked = np.concatenate([canvas.ink[canvas.grid != target] for canvas, target in situation.pairs])
    if inked.all() == inked.any() and all(c.inks and c.counts[c.background] for c in situation.canvases):
        for facings in (1,) if situation.canvases[0].origin else (1, 4):
            yield from learn_paintings(
                situation, facings, Condition("colour", "==", "background", bool(inked[0]))
            )
