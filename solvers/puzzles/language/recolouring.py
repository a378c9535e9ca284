"""Steps that repaint cells in place, fitted to the training pairs: colour maps and rule lists."""

from collections.abc import Iterator, Sequence

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import NO_COLOUR, Canvas, ProgramStep, Situation, step_calling
from solvers.puzzles.language.cell_features import cell_features
from solvers.puzzles.language.panels import fit_colour_table, look_up_cells
from solvers.puzzles.language.rule_lists import ConditionTable, LearnedRule, RuleLearner


def map_colours(canvas: Canvas, table: dict[int, int]) -> Array:
    return look_up_cells(canvas.grid, table, canvas.grid)


def colour_map_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.budget.charge(60)
    if table := fit_colour_table([canvas.grid for canvas in situation.canvases], situation.targets):
        changes = {old: new for old, new in table.items() if old != new}
        witnesses = np.sum([canvas.counts > 0 for canvas, _ in situation.pairs], axis=0)
        yield step_calling(map_colours, 2 + sum(3 if witnesses[old] > 1 else 8 for old in changes), changes)


def paint_by_rules(canvas: Canvas, rules: Sequence[LearnedRule], paints: Sequence[int | str]) -> Array | None:
    features = cell_features(canvas)
    grid = canvas.grid.ravel()
    try:
        for rule in reversed(rules):
            paint = paints[rule.action]
            colours = features.values[paint] if isinstance(paint, str) else paint
            grid = np.where(rule.holds(features) & (colours != NO_COLOUR), colours, grid)
    except KeyError:  # the rule asks about panels or pieces that this canvas lacks
        return None
    return grid.reshape(canvas.grid.shape)


def painting_step(rules: Sequence[LearnedRule], paints: Sequence[int | str]) -> ProgramStep:
    lines = "".join(f"\n    {rule.describe(f'paint {paints[rule.action]}')}" for rule in rules)
    bits = sum(rule.bits for rule in rules)
    return ProgramStep(
        f"for each cell, the first that applies:{lines}", bits, lambda c: paint_by_rules(c, rules, paints)
    )


def cell_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.charge(7000, 22)
    grids = [cell_features(canvas) for canvas in situation.canvases]
    table = ConditionTable(grids, len(situation.targets))
    situation.budget.charge(8000 + table.truth.size / 150)
    wanted = np.concatenate([target.ravel() for target in situation.targets])
    changed = wanted != table.values["colour"][: table.known]
    sources = [name for name in table.values if grids[0].kinds[name][0] == "colour"]
    constants = np.unique(wanted).tolist()
    paints: list[int | str] = [*constants, *sources]
    colours = np.array(
        [np.full_like(table.values["colour"], c) for c in constants] + [table.values[s] for s in sources]
    )
    bits = np.array([2.5] * len(constants) + [grids[0].kinds[name][1] for name in sources])
    right = colours[:, : table.known] == wanted
    kept = distinct_paints(colours[:, : table.known], bits)
    paints = [paints[index] for index in kept]
    learner = RuleLearner(table, colours[kept] != NO_COLOUR, right[kept], bits[kept], situation.budget)
    for thrift in (0.5, 1.2):
        rules = learner.learn(changed, thrift)
        # The first rules alone may prepare the ground for a second pass that sees what they painted.
        for length in sorted({1, 2, len(rules)}, reverse=True):
            if 0 < length <= len(rules):
                yield painting_step(rules[:length], paints)
        if not 1 < len(rules) < 8:
            break


def distinct_paints(colours: Array, bits: Array) -> list[int]:
    distinct: dict[bytes, int] = {}
    for index in np.argsort(bits, kind="stable").tolist():
        distinct.setdefault(colours[index].tobytes(), index)
    return list(distinct.values())
