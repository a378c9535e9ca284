"""Steps on the grid as a whole: turning, trimming, scaling and tiling."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import (
    COMPASS,
    GRID_TURNS,
    INK_ROLES,
    NO_COLOUR,
    Canvas,
    ProgramStep,
    Situation,
    box_around,
    colour_planes,
    fits_canvas,
    leading_colour,
    place_grid,
    step_calling,
    stretch_grid,
    tile_grid,
)
from solvers.methods.language.pieces import pieces_of, ruled_lines
from solvers.methods.language.prices import stem_of


def turn_grid(canvas: Canvas, turn: str) -> Array:
    return GRID_TURNS[turn](canvas.grid)


def let_cells_fall(canvas: Canvas, direction: str) -> Array:
    down, across = COMPASS[direction]
    axis = 0 if down else 1
    return np.take_along_axis(
        canvas.grid, np.argsort(canvas.ink * (down + across), axis, kind="stable"), axis
    )


def crop_to_ink(canvas: Canvas) -> Array:
    return canvas.grid[box_around(canvas.ink)]


def drop_repeated_lines(canvas: Canvas) -> Array:
    grid = canvas.grid
    for _ in range(2):
        grid = grid[np.concatenate([[True], (grid[1:] != grid[:-1]).any(1)])].T
    return grid


def drop_empty_lines(canvas: Canvas) -> Array:
    return np.asarray(canvas.grid[canvas.ink.any(1)][:, canvas.ink.any(0)])


def drop_ruled_lines(canvas: Canvas) -> Array:
    rows, columns = ruled_lines(canvas)
    return np.asarray(canvas.grid[~rows][:, ~columns])


def shortest_period(grid: Array) -> int:
    return next(period for period in range(1, len(grid) + 1) if (grid[period:] == grid[:-period]).all())


def one_period(canvas: Canvas) -> Array:
    return canvas.grid[: shortest_period(canvas.grid), : shortest_period(canvas.grid.T)]


def turning_steps(situation: Situation) -> Iterator[ProgramStep]:
    oblong = any(len(canvas.grid) != canvas.grid.shape[1] for canvas, _ in situation.pairs)
    for turn in list(GRID_TURNS)[1 : 4 if oblong and situation.shapes_fit else 8]:
        yield step_calling(turn_grid, turn)
    for direction in list(COMPASS)[: 4 * situation.shapes_fit]:
        yield step_calling(let_cells_fall, direction)


def trimming_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.charge(200)
    for function in (crop_to_ink, drop_repeated_lines, drop_empty_lines, drop_ruled_lines, one_period):
        yield step_calling(function)


CANVAS_MEASURES: dict[str, Callable[[Canvas], int]] = {
    "height": lambda canvas: canvas.grid.shape[0],
    "width": lambda canvas: canvas.grid.shape[1],
    "inks": lambda canvas: len(canvas.inks),
    "colours": lambda canvas: int((canvas.counts > 0).sum()),
    "ink_cells": lambda canvas: int(canvas.ink.sum()),
    "empty_cells": lambda canvas: int((~canvas.ink).sum()),
    "commonest_ink_cells": lambda canvas: int(canvas.counts[canvas.inks[:1]].sum()),
    "rarest_ink_cells": lambda canvas: int(canvas.counts[canvas.inks[-1:]].sum()),
    "objects": lambda canvas: pieces_of(canvas, "objects").count,
    "blobs": lambda canvas: pieces_of(canvas, "blobs").count,
}


class SideRule(NamedTuple):
    """The length of an output's side: a factor, times some measures of the canvas, plus a constant."""

    factor: Fraction
    measures: tuple[str, ...] = ()
    extra: int = 0

    def __str__(self) -> str:
        terms = ([str(self.factor)] if self.factor != 1 or not self.measures else []) + list(self.measures)
        return "*".join(terms) + (f"{self.extra:+}" if self.extra else "")

    def length(self, canvas: Canvas) -> int:
        length = self.factor.numerator
        for measure in self.measures:
            length *= CANVAS_MEASURES[measure](canvas)
        return length // self.factor.denominator + self.extra


def side_rules(pairs: list[tuple[Canvas, Array]], axis: int) -> list[SideRule]:
    """The rules that give this side of every training output, the simplest first."""
    own = ("height", "width")[axis]
    first, wanted = pairs[0][0], pairs[0][1].shape[axis]
    side = first.grid.shape[axis]

    def candidates() -> Iterator[SideRule]:
        if Fraction(wanted, side).denominator <= 3 or (wanted * 2 <= side and side % wanted == 0):
            yield SideRule(Fraction(wanted, side), (own,))
        yield SideRule(Fraction(wanted))
        yield SideRule(Fraction(1), (own, own))
        for factor in (Fraction(1), Fraction(2), Fraction(3), Fraction(1, 2)):
            yield SideRule(factor, (own,), wanted - int(side * factor))
        for name, measure in CANVAS_MEASURES.items():
            if value := measure(first):
                yield SideRule(Fraction(1), (own, name))
                if wanted % value == 0:
                    yield SideRule(Fraction(wanted, value), (name,))

    fitting = (rule for rule in candidates() if all(rule.length(c) == t.shape[axis] for c, t in pairs))
    return list(dict.fromkeys(fitting))[:6]


def output_shape_rules(
    pairs: list[tuple[Canvas, Array]], canvases: Sequence[Canvas]
) -> list[tuple[SideRule, SideRule]]:
    """The simplest rules for both sides that differ in what they say of some canvas."""

    def oddness(sides: tuple[SideRule, SideRule]) -> float:
        height, width = (side._replace(measures=tuple(map(stem_of, side.measures))) for side in sides)
        fractions = sum(side.factor.denominator > 3 for side in sides)
        return 2 * (height.measures != width.measures) + (height != width) + 3 * fractions

    rules: dict[object, tuple[SideRule, SideRule]] = {}
    for sides in sorted(product(side_rules(pairs, 0), side_rules(pairs, 1)), key=oddness):
        rules.setdefault(tuple(ruled_shape(canvas, *sides) for canvas in canvases), sides)
    return list(rules.values())[:3]


def shrink_blocks(canvas: Canvas, shape: tuple[int, int], ignored: int) -> Array | None:
    """The commonest colour of each block."""
    if any(new > old for old, new in zip(canvas.grid.shape, shape)):
        return None
    counts = colour_planes(canvas.grid, ignored)
    for axis, (old, new) in enumerate(zip(canvas.grid.shape, shape)):
        counts = np.add.reduceat(counts, np.arange(new) * old // new, axis)
    return np.where(counts.any(2), leading_colour(counts), canvas.background)


def anchor_grid(canvas: Canvas, shape: tuple[int, int], down: float, across: float) -> Array:
    """Crop or pad, holding the grid at a corner or the middle."""
    top, left = (np.subtract(shape, canvas.grid.shape) * (down, across)).astype(int).tolist()
    return place_grid(canvas.grid, shape, top, left, canvas.background)


RESIZINGS: dict[str, Callable[[Canvas, tuple[int, int]], Array | None]] = {
    "tile": lambda canvas, shape: tile_grid(canvas.grid, shape),
    "stretch": lambda canvas, shape: stretch_grid(canvas.grid, shape),
    "mirror_tile": lambda canvas, shape: tile_grid(
        np.pad(canvas.grid, [(0, n) for n in canvas.grid.shape], "symmetric"), shape
    ),
    "continue_period": lambda canvas, shape: tile_grid(one_period(canvas), shape),
    "block_colour": lambda canvas, shape: shrink_blocks(canvas, shape, NO_COLOUR),
    "block_ink": lambda canvas, shape: shrink_blocks(canvas, shape, canvas.background),
    "top_left": lambda canvas, shape: anchor_grid(canvas, shape, 0, 0),
    "top_right": lambda canvas, shape: anchor_grid(canvas, shape, 0, 1),
    "bottom_left": lambda canvas, shape: anchor_grid(canvas, shape, 1, 0),
    "bottom_right": lambda canvas, shape: anchor_grid(canvas, shape, 1, 1),
    "middle": lambda canvas, shape: anchor_grid(canvas, shape, 0.5, 0.5),
}


def ruled_shape(canvas: Canvas, height: SideRule, width: SideRule) -> tuple[int, int] | None:
    shape = height.length(canvas), width.length(canvas)
    return shape if fits_canvas(shape) else None


def resize_grid(canvas: Canvas, how: str, height: SideRule, width: SideRule) -> Array | None:
    """`how` may also be a colour's role, which fills the grid."""
    if not (shape := ruled_shape(canvas, height, width)):
        return None
    return RESIZINGS[how](canvas, shape) if how in RESIZINGS else np.full(shape, canvas.colour(how))


def mosaic_of_turns(canvas: Canvas, layout: list[list[str]]) -> Array | None:
    blocks = [[turn_grid(canvas, turn) for turn in row] for row in layout]
    return np.block(blocks) if len({block.shape for row in blocks for block in row}) == 1 else None


def fit_mosaic(pairs: list[tuple[Canvas, Array]]) -> list[list[str]] | None:
    """For outputs made of input-sized blocks, the turn of the input that is most like each block."""
    ratios = {(t.shape[0] / c.grid.shape[0], t.shape[1] / c.grid.shape[1]) for c, t in pairs}
    down, across = ratios.pop()
    if ratios or down % 1 or across % 1 or down * across > 36:
        return None
    square = all(canvas.grid.shape[0] == canvas.grid.shape[1] for canvas, _ in pairs)
    turns = list(GRID_TURNS)[: 8 if square else 4]
    agreement = np.zeros((len(turns), int(down), int(across)))
    for (canvas, target), (index, turn) in product(pairs, enumerate(turns)):
        blocks = target.reshape(int(down), len(canvas.grid), int(across), -1)
        agreement[index] += (blocks == turn_grid(canvas, turn)[:, None]).sum((1, 3))
    return [[turns[index] for index in row] for row in agreement.argmax(0)]


def resizing_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.charge(400, 0.3)
    if layout := fit_mosaic(situation.pairs):
        yield step_calling(mosaic_of_turns, layout)
    for order, (height, width) in enumerate(output_shape_rules(situation.pairs, situation.canvases)):
        situation.charge(250)
        for how in (*RESIZINGS, *INK_ROLES, "background"):
            yield step_calling(resize_grid, how, height, width, bits=order)
