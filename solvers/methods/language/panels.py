"""Steps that split the grid into equal panels and combine them cell by cell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import (
    Canvas,
    ProgramStep,
    Situation,
    colour_planes,
    once_per_canvas,
    place_grid,
    step_calling,
)
from solvers.methods.language.pieces import pieces_of, ruled_lines, spans_between


@once_per_canvas
def ruled_panels(canvas: Canvas) -> Array | None:
    """Panels of one size between ruled lines, indexed by panel row, panel column, row and column."""
    rows, columns = ruled_lines(canvas)
    down, across = spans_between(rows), spans_between(columns)
    if len(down) * len(across) < 2 or any(
        len({s.stop - s.start for s in spans}) > 1 for spans in (down, across)
    ):
        return None
    cells = canvas.grid[~rows][:, ~columns]
    return np.asarray(cells.reshape(len(down), len(cells) // len(down), len(across), -1).swapaxes(1, 2))


def centred(part: Array, shape: Sequence[int], fill: int) -> Array:
    return place_grid(part, shape, (shape[0] - len(part)) // 2, (shape[1] - part.shape[1]) // 2, fill)


class PanelSplit(NamedTuple):
    """Ruled panels, blobs, or equal parts with a gap between; `fold` mirrors every other part."""

    how: str
    down: int = 1
    across: int = 1
    gap: int = 0

    def __str__(self) -> str:
        if self.how in ("ruled", "blobs"):
            return f"{self.how} panels"
        return f"{self.how} {self.down}x{self.across}" + (f" with gap {self.gap}" if self.gap else "")

    def panels(self, canvas: Canvas) -> Array | None:
        if self.how == "ruled":
            ruled = ruled_panels(canvas)
            return None if ruled is None else ruled.reshape(-1, *ruled.shape[2:])
        if self.how == "blobs":
            blobs = pieces_of(canvas, "blobs")
            if not 0 < blobs.count <= 30:
                return None
            shape = int(blobs.height.max()), int(blobs.width.max())
            return np.array(
                [centred(canvas.grid[blobs.box(b)], shape, canvas.background) for b in range(blobs.count)]
            )
        height, spare_rows = divmod(canvas.grid.shape[0] + self.gap, self.down)
        width, spare_columns = divmod(canvas.grid.shape[1] + self.gap, self.across)
        if spare_rows or spare_columns or min(height, width) <= self.gap:
            return None
        parts = []
        for row, column in np.ndindex(self.down, self.across):
            part = canvas.grid[row * height :, column * width :][: height - self.gap, : width - self.gap]
            parts.append(part[:: (-1) ** row, :: (-1) ** column] if self.how == "fold" else part)
        return np.array(parts)


def merge_panels(canvas: Canvas, split: PanelSplit, winner: str | list[int]) -> Array | None:
    """At each cell the colour of most panels, the ink that is rarest in the grid, or the first of a list."""
    panels = split.panels(canvas)
    if panels is None:
        return None
    votes = colour_planes(panels).sum(0)
    order = [*canvas.inks[::-1], canvas.background] if isinstance(winner, str) else winner
    rank = np.zeros(10, int)
    rank[order] = np.arange(len(order), 0, -1)
    return np.asarray((votes if winner == "majority" else (votes > 0) * (1 + rank)).argmax(2))


def panel_keys(canvas: Canvas, split: PanelSplit, key: str) -> Array | None:
    panels = split.panels(canvas)
    if panels is None or len(panels) > 9:
        return None
    ink = panels != canvas.background
    if key == "number_inked":
        return np.asarray(ink.sum(0))
    if key == "all_equal":
        return np.asarray((panels == panels[0]).all(0) * 1)
    return np.asarray(np.tensordot(10 ** np.arange(len(panels))[::-1], ink, 1))


def combine_panels(canvas: Canvas, split: PanelSplit, key: str, table: dict[int, int]) -> Array | None:
    keys = panel_keys(canvas, split, key)
    return None if keys is None else look_up_cells(keys, table, np.full_like(keys, canvas.background))


def look_up_cells(keys: Array, table: dict[int, int], default: Array) -> Array:
    grid = default.copy()
    for key, colour in table.items():
        grid[keys == key] = colour
    return grid


def fit_colour_table(keys: Sequence[Array | None], targets: Sequence[Array]) -> dict[int, int] | None:
    """The colour that each key stands for, if it always stands for the same one."""
    table: dict[int, int] = {}
    for some, target in zip(keys, targets):
        if some is None:
            return None
        for code in np.unique(some.astype(np.int64) * 10 + target).tolist():
            if table.setdefault(code // 10, code % 10) != code % 10:
                return None
    return dict(sorted(table.items()))


def fitting_splits(situation: Situation) -> Iterator[tuple[PanelSplit, list[Array]]]:
    canvas, target = situation.pairs[0]
    splits = [PanelSplit("ruled"), PanelSplit("blobs")]
    for gap in (0, 1):
        down, across = ((old + gap) // (new + gap) for old, new in zip(canvas.grid.shape, target.shape))
        if 1 < down * across <= 9:
            splits += [PanelSplit(how, down, across, gap) for how in ("split", "fold")]
    for split in splits:
        stacks = [
            panels
            for c, t in situation.pairs
            if (panels := split.panels(c)) is not None and panels.shape[1:] == t.shape
        ]
        if len(stacks) == len(situation.targets):
            yield split, stacks


def winning_order(stacks: list[Array], targets: Sequence[Array]) -> list[int]:
    """Colours in order of precedence: next is always the one that wins most often where it is on offer."""
    offered = np.concatenate([colour_planes(stack).any(0).reshape(-1, 10) for stack in stacks])
    won, order = np.concatenate([colour_planes(target).reshape(-1, 10) for target in targets]), []
    while offered.any():
        order.append(int((((won * offered).sum(0) + offered.any(0)) / (offered.sum(0) + 1)).argmax()))
        offered = offered & ~offered[:, order[-1:]]
    return order


def panel_steps(situation: Situation) -> Iterator[ProgramStep]:
    situation.charge(250)
    for split, stacks in fitting_splits(situation):
        situation.charge(600)
        for winner in ("rarest", "majority", winning_order(stacks, situation.targets)):
            yield step_calling(merge_panels, split, winner, bits=4 * isinstance(winner, list))
        for key in ("number_inked", "which_inked", "all_equal"):
            keys = [panel_keys(canvas, split, key) for canvas, _ in situation.pairs]
            if table := fit_colour_table(keys, situation.targets):
                yield step_calling(combine_panels, split, key, table, bits=len(table))
