"""Steps that draw a pattern in several places: one learnt from the pairs, or found on the canvas."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arcprio import Array
from solvers.puzzles.language.canvas import (
    GRID_TURNS,
    NO_COLOUR,
    Canvas,
    ProgramStep,
    Situation,
    step_calling,
)
from solvers.puzzles.language.pieces import Pieces, pieces_of
from solvers.puzzles.language.selection import distinct_kinds

STAMP_REACH = 7
OWN_COLOUR = 11


def paste_pattern(grid: Array, pattern: Array, top: int, left: int) -> None:
    """Draw in place, clipped to the grid; `NO_COLOUR` is transparent."""
    rows, columns = np.nonzero(pattern != NO_COLOUR)
    inside = (
        (rows + top >= 0)
        & (rows + top < len(grid))
        & (columns + left >= 0)
        & (columns + left < grid.shape[1])
    )
    rows, columns = rows[inside], columns[inside]
    grid[rows + top, columns + left] = pattern[rows, columns]


def stamp_keys(pieces: Pieces, key: str) -> list[int]:
    values = pieces.colour if key == "colour" else pieces.fingerprints[key] % 9973
    return [int(value) for value in values]


def piece_middles(pieces: Pieces) -> list[tuple[int, int]]:
    return list(
        zip(((pieces.top + pieces.bottom) // 2).tolist(), ((pieces.left + pieces.right) // 2).tolist())
    )


def draw_stamps(canvas: Canvas, kind: str, key: str, stamps: dict[int, Array]) -> Array:
    pieces, grid = pieces_of(canvas, kind), canvas.grid.copy()
    for value, colour, (row, column) in zip(stamp_keys(pieces, key), pieces.colour, piece_middles(pieces)):
        if value in stamps:
            pattern = np.where(stamps[value] == OWN_COLOUR, colour, stamps[value])
            paste_pattern(grid, pattern, row - STAMP_REACH, column - STAMP_REACH)
    return grid


def learn_stamps(situation: Situation, cuts: list[Pieces], key: str) -> dict[int, Array]:
    """For each sort of piece seen twice or more, the changes that always surround it in the outputs."""
    views: dict[int, list[tuple[Array, Array, int]]] = {}
    side = 2 * STAMP_REACH + 1
    for pair, (pieces, (canvas, target)) in enumerate(zip(cuts, situation.pairs)):
        numbers = 1 + 1000 * pair + np.arange(target.size).reshape(target.shape)
        after, changed = (
            np.pad(target, STAMP_REACH, constant_values=NO_COLOUR),
            np.pad(numbers * (target != canvas.grid), STAMP_REACH),
        )
        for value, colour, (row, column) in zip(
            stamp_keys(pieces, key), pieces.colour, piece_middles(pieces)
        ):
            window = np.s_[row : row + side, column : column + side]
            views.setdefault(value, []).append((after[window], changed[window], colour))
    stamps, marks = {}, []
    for value, seen in views.items():
        after, changed, colours = map(np.array, zip(*seen))
        hidden, lowest = after == NO_COLOUR, after.min(0)
        stamp = np.where(((after == colours[:, None, None]) | hidden).all(0), OWN_COLOUR, NO_COLOUR)
        stamp = np.where(((after == lowest) | hidden).all(0), lowest, stamp)
        stamp[(changed > 0).sum(0) < np.maximum(2, 0.5 * (~hidden).sum(0))] = NO_COLOUR
        stamps[value] = stamp
        for row, column in np.argwhere(stamp != NO_COLOUR).tolist():
            cells = set(changed[:, row, column].tolist()) - {0}
            marks.append(
                (-len(cells), abs(row - STAMP_REACH) + abs(column - STAMP_REACH), value, row, column, cells)
            )
    explained: set[int] = set()
    for _, _, value, row, column, cells in sorted(marks, key=lambda mark: mark[:2]):
        if len(cells - explained) < 2:  # other marks already account for these changes
            stamps[value][row, column] = NO_COLOUR
        else:
            explained |= cells
    return {value: stamp for value, stamp in stamps.items() if (stamp != NO_COLOUR).any()}


def describe_stamp(stamp: Array) -> str:
    marks = {NO_COLOUR: ".", OWN_COLOUR: "*"}
    reach = int(abs(np.argwhere(stamp != NO_COLOUR) - STAMP_REACH).max())
    middle = slice(STAMP_REACH - reach, STAMP_REACH + reach + 1)
    return "|".join(
        "".join(marks.get(cell, str(cell)) for cell in row) for row in stamp[middle, middle].tolist()
    )


def stamping_step(kind: str, key: str, stamps: dict[int, Array]) -> ProgramStep:
    lines = "".join(f"\n    if {key} == {value}: {describe_stamp(stamp)}" for value, stamp in stamps.items())
    bits = 6 + sum(4 + (stamp != NO_COLOUR).sum() ** 0.8 for stamp in stamps.values())
    return ProgramStep(
        f"centred on each of the {kind}, draw:{lines}",
        float(bits),
        lambda c: draw_stamps(c, kind, key, stamps),
    )


def model_pieces(pieces: Pieces) -> list[int]:
    """The pieces that others may be unfinished copies of: the richest few."""
    order = np.argsort(-(pieces.traits["colours"] * 1000 + pieces.size), kind="stable")[:4]
    return [int(piece) for piece in order if 3 <= pieces.size[piece] <= 100]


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


def finish_copies(canvas: Canvas, kind: str, freedom: str) -> Array | None:
    """Complete fragments into copies of the richest pieces, the best-matched first. No fragment is split."""
    pieces = pieces_of(canvas, kind)
    turns = list(GRID_TURNS.values())[: 8 if freedom == "turned" else 1]
    placements = []
    for piece in model_pieces(pieces) if pieces.count else []:
        if pieces.traits["colours"][piece] < 2:
            continue
        model, taken = pieces.cut_out(piece, NO_COLOUR), pieces.labels == piece
        for scale in (1, 2, 3, 4) if freedom == "scaled" else (1,):
            for turn in turns:
                pattern = turn(model).repeat(scale, 0).repeat(scale, 1)
                placements += [(*place, pattern) for place in copy_placements(canvas, pattern, taken)]
    grid, used = canvas.grid.copy(), np.zeros(canvas.grid.shape, bool)
    for _, top, left, pattern in sorted(
        placements, key=lambda place: (-place[0], -(place[3] != NO_COLOUR).sum())
    )[:60]:
        layer = np.full_like(grid, NO_COLOUR)
        paste_pattern(layer, pattern, top, left)
        anchors = layer == canvas.grid
        whole = pieces.size[np.unique(pieces.labels[anchors])].sum() == anchors.sum()
        if whole and not (anchors & used).any():
            used |= anchors
            grid = np.where(layer == NO_COLOUR, grid, layer)
    return grid


def stamping_steps(situation: Situation) -> Iterator[ProgramStep]:
    for kind, cuts in distinct_kinds(situation, ["blobs", "objects", "clusters"]):
        if max(cut.count for cut in cuts) > 60:
            continue
        situation.charge(1500, 1)
        for key in ("colour", "shape", "pattern") if situation.shapes_fit else ():
            if stamps := learn_stamps(situation, cuts, key):
                yield stamping_step(kind, key, stamps)
        if all(cut.traits["colours"].max() > 1 for cut in cuts):
            situation.charge(3000, 12)
            for freedom in ("upright", "turned", "scaled"):
                yield step_calling(finish_copies, kind, freedom)
