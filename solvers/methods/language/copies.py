"""Steps that complete fragments into copies of a pattern found on the canvas."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arcprio import Array
from solvers.methods.language.canvas import (
    GRID_TURNS,
    NO_COLOUR,
    Canvas,
    ProgramStep,
    Situation,
    place_grid,
    step_calling,
)
from solvers.methods.language.pieces import pieces_of


def copy_placements(canvas: Canvas, pattern: Array, taken: Array) -> Iterator[tuple[int, int, int]]:
    """(cells matched, top, left) wherever nothing contradicts the pattern and one colour is complete."""
    rows, columns = np.nonzero(pattern != NO_COLOUR)
    colours = pattern[rows, columns]
    sheet = np.pad(np.where(taken, -1, canvas.grid), 2, constant_values=canvas.background)
    if len(pattern) > len(sheet) or pattern.shape[1] > sheet.shape[1]:
        return
    under = sliding_window_view(sheet, pattern.shape)[:, :, rows, columns]
    same = under == colours
    anchored = np.any([same[..., colours == colour].all(2) for colour in set(colours.tolist())], axis=0)
    fits = (same | (under == canvas.background)).all(2) & anchored
    for top, left in np.argwhere(fits).tolist():
        yield int(same[top, left].sum()), top - 2, left - 2


def finish_copies(canvas: Canvas, freedom: str) -> Array | None:
    """Complete fragments into copies of the richest pieces, the best-matched first. No fragment is split."""
    pieces = pieces_of(canvas, "blobs")
    turns = list(GRID_TURNS.values())[: 8 if freedom == "turned" else 1]
    placements = []
    models = np.flatnonzero(
        (pieces.histogram.max(1) < pieces.size) & (pieces.size > 2) & (pieces.size <= 100)
    )
    for piece in sorted(
        models.tolist(), key=lambda each: (-pieces.traits["colours"][each], -pieces.size[each])
    )[:4]:
        model, taken = pieces.cut_out(piece, NO_COLOUR), pieces.labels == piece
        for scale in (1, 2, 3, 4) if freedom == "scaled" else (1,):
            for turn in turns:
                pattern = turn(model).repeat(scale, 0).repeat(scale, 1)
                placements += [(*place, pattern) for place in copy_placements(canvas, pattern, taken)]
    grid, used = canvas.grid.copy(), np.zeros(canvas.grid.shape, bool)
    for _, top, left, pattern in sorted(
        placements, key=lambda place: (-place[0], -(place[3] != NO_COLOUR).sum())
    )[:60]:
        layer = place_grid(pattern, grid.shape, top, left, NO_COLOUR)
        anchors = layer == canvas.grid
        whole = pieces.size[np.unique(pieces.labels[anchors])].sum() == anchors.sum()
        if whole and not (anchors & used).any():
            used |= anchors
            grid = np.where(layer == NO_COLOUR, grid, layer)
    return grid


def copying_steps(situation: Situation) -> Iterator[ProgramStep]:
    cuts = [pieces_of(canvas, "blobs") for canvas in situation.canvases]
    if all(0 < cut.count <= 60 and cut.traits["specks"].any() for cut in cuts):
        situation.charge(3000, 12)
        yield from (step_calling(finish_copies, freedom) for freedom in ("upright", "turned", "scaled"))
