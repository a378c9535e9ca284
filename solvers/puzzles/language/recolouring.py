"""Steps that repaint cells in place, fitted to the training pairs: colour maps and rule lists."""

from collections.abc import Iterator, Sequence

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import (
    NO_COLOUR,
    Canvas,
    ProgramStep,
    Situation,
    once_per_canvas,
    step_calling,
)
from solvers.puzzles.language.cell_features import cell_features
from solvers.puzzles.language.panels import fit_colour_table, look_up_cells
from solvers.puzzles.language.rule_lists import ConditionTable, ItemFeatures, LearnedRule, RuleLearner

MOST_RULE_ITEMS = 24_000  # cells times facings; bounds the memory of the condition table


def map_colours(canvas: Canvas, table: dict[int, int]) -> Array:
    return look_up_cells(canvas.grid, table, canvas.grid)


def colour_map_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.budget.charge(60)
    if table := fit_colour_table([canvas.grid for canvas in situation.canvases], situation.targets):
        changes = {old: new for old, new in table.items() if old != new}
        witnesses = np.sum([canvas.counts > 0 for canvas, _ in situation.pairs], axis=0)
        yield step_calling(map_colours, 2 + sum(3 if witnesses[old] > 1 else 12 for old in changes), changes)


def in_every_facing(grid: Array, facings: int) -> Array:
    return np.concatenate([np.rot90(grid, turns).ravel() for turns in range(facings)])


def facing_cells(canvas: Canvas, facings: int) -> Array:
    return in_every_facing(np.arange(canvas.grid.size).reshape(canvas.grid.shape), facings)


@once_per_canvas
def facing_features(canvas: Canvas, facings: int) -> ItemFeatures:
    """Each cell once for each quarter turn, so that one rule about `up` serves all four sides."""
    if facings == 1:
        return cell_features(canvas)
    views = [
        cell_features(
            Canvas(
                np.rot90(canvas.grid, turns), canvas.background, np.rot90(canvas.before, turns), canvas.origin
            )
        )
        for turns in range(facings)
    ]
    kinds = {name: kind for name, kind in views[0].kinds.items() if all(name in view.kinds for view in views)}
    return ItemFeatures(
        {name: np.concatenate([view.values[name] for view in views]) for name in kinds}, kinds
    )


def paint_by_rules(
    canvas: Canvas, rules: Sequence[LearnedRule], paints: Sequence[int | str], facings: int
) -> Array | None:
    features, cells = facing_features(canvas, facings), facing_cells(canvas, facings)
    grid = canvas.grid.flatten()
    try:
        for rule in reversed(rules):
            paint = paints[rule.action]
            colours = features.values[paint] if isinstance(paint, str) else np.full(len(cells), paint)
            painted = rule.holds(features) & (colours != NO_COLOUR)
            grid[cells[painted]] = colours[painted]
    except KeyError:  # the rule asks about panels or pieces that this canvas lacks
        return None
    return grid.reshape(canvas.grid.shape)


def painting_step(rules: Sequence[LearnedRule], paints: Sequence[int | str], facings: int) -> ProgramStep:
    lines = "".join(f"\n    {rule.describe(f'paint {paints[rule.action]}')}" for rule in rules)
    text = f"for each cell{', facing any way' if facings > 1 else ''}, the first that applies:{lines}"
    bits = sum(rule.bits for rule in rules) + (facings > 1)
    return ProgramStep(text, bits, lambda canvas: paint_by_rules(canvas, rules, paints, facings))


def distinct_paints(colours: Array, bits: Array) -> list[int]:
    distinct: dict[bytes, int] = {}
    for index in np.argsort(bits, kind="stable").tolist():
        distinct.setdefault(colours[index].tobytes(), index)
    return list(distinct.values())


def learn_paintings(situation: Situation, facings: int) -> Iterator[ProgramStep]:
    sizes = [canvas.grid.size for canvas in situation.canvases]
    if sum(sizes) * facings > MOST_RULE_ITEMS:
        return
    situation.charge(6000 * facings, 16 * facings)
    grids = [facing_features(canvas, facings) for canvas in situation.canvases]
    cells = [facing_cells(c, facings) + start for c, start in zip(situation.canvases, np.cumsum([0, *sizes]))]
    table = ConditionTable(grids, len(situation.targets), np.concatenate(cells))
    situation.budget.charge(12000 + table.truth.size / 150)
    wanted = np.concatenate([in_every_facing(target, facings) for target in situation.targets])
    changed = wanted != table.values["colour"][: table.known]
    constants = np.unique(wanted).tolist()
    sources = [name for name in table.values if grids[0].kinds[name][0] == "colour"]
    plain = [np.full_like(table.values["colour"], colour) for colour in constants]
    colours = np.array(plain + [table.values[name] for name in sources], np.int8)
    bits = np.array([3.0] * len(constants) + [grids[0].kinds[name][1] for name in sources])
    kept = distinct_paints(colours[:, : table.known], bits)
    paints, colours = [[*constants, *sources][index] for index in kept], colours[kept]
    learner = RuleLearner(
        table,
        colours,
        colours != NO_COLOUR,
        colours[:, : table.known] == wanted,
        bits[kept],
        situation.budget,
    )
    for rules in learner.rival_lists(changed):
        # The first rules alone may prepare the ground for a second pass that sees what they painted.
        for length in sorted({1, 2, 3, len(rules)}, reverse=True):
            if 0 < length <= len(rules):
                situation.charge(40 * length)
                yield painting_step(rules[:length], paints, facings)


def cell_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    return learn_paintings(situation, 1)


def facing_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    return learn_paintings(situation, 4)
