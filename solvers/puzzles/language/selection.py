"""Steps that choose among pieces, and crop to them, keep them, erase them or lay them out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import (
    Canvas,
    ProgramStep,
    Situation,
    box_around,
    leading_colour,
    step_calling,
)
from solvers.puzzles.language.conditions import Condition, ConditionTable
from solvers.puzzles.language.piece_features import piece_features
from solvers.puzzles.language.pieces import PIECE_KINDS, Pieces, pieces_of
from solvers.puzzles.language.prices import phrase_bits

FITTED_CROPS = 12


class PieceChoice(NamedTuple):
    """The pieces of a kind with the most or least of a trait, or of a colour."""

    kind: str
    extreme: str
    trait: str | int

    def __str__(self) -> str:
        trait = self.trait if isinstance(self.trait, str) else f"colour {self.trait}"
        return f"{self.kind} with {self.extreme} {trait}"

    def among(self, pieces: Pieces) -> list[int]:
        trait = self.trait
        values = (pieces.traits[trait] if isinstance(trait, str) else pieces.histogram[:, trait]).tolist()
        best = (max if self.extreme == "most" else min)(values, default=0)
        return [piece for piece, value in enumerate(values) if value == best]


def chosen_cells(canvas: Canvas, choice: PieceChoice) -> Array:
    pieces = pieces_of(canvas, choice.kind)
    chosen = np.zeros(pieces.count + 1, bool)
    chosen[choice.among(pieces)] = True
    return np.asarray(chosen[pieces.labels])


def crop_to(canvas: Canvas, choice: PieceChoice, margin: int = 0) -> Array | None:
    """Pieces that tie must look the same, or else the crop takes in all of them."""
    pieces = pieces_of(canvas, choice.kind)
    chosen = choice.among(pieces)
    if not chosen:
        return None
    alike = len(chosen) == 1 or len(set(pieces.fingerprints["pattern"][chosen].tolist())) == 1
    box = pieces.box(chosen[0]) if alike else box_around(chosen_cells(canvas, choice))
    rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in box)
    return canvas.grid[rows, columns]


def crop_inside(canvas: Canvas, choice: PieceChoice) -> Array | None:
    return crop_to(canvas, choice, -1)


def crop_around(canvas: Canvas, choice: PieceChoice) -> Array | None:
    return crop_to(canvas, choice, 1)


def keep_only(canvas: Canvas, choice: PieceChoice) -> Array:
    return np.where(chosen_cells(canvas, choice), canvas.grid, canvas.background)


def erase_pieces(canvas: Canvas, choice: PieceChoice) -> Array:
    return np.where(chosen_cells(canvas, choice), canvas.background, canvas.grid)


def distinct_kinds(situation: Situation, kinds: Sequence[str]) -> Iterator[tuple[str, list[Pieces]]]:
    """The kinds that find pieces on every canvas, without those that cut as an earlier one does."""
    seen = []
    for kind in kinds:
        situation.charge(130, 0.15)
        cuts = [pieces_of(canvas, kind) for canvas in situation.canvases]
        if cuts not in seen and all(pieces.count for pieces in cuts):
            seen.append(cuts)
            yield kind, cuts


def distinct_choices(situation: Situation, kinds: Sequence[str]) -> Iterator[tuple[PieceChoice, float]]:
    for kind, cuts in distinct_kinds(situation, kinds):
        situation.charge(550, 0.6)
        seen = set()
        traits: list[str | int] = [*cuts[0].traits, *situation.shared_colours]
        for trait in sorted(traits, key=lambda trait: phrase_bits("crop_to", str(trait)) or 3):
            for extreme in ("most", "least"):
                choice = PieceChoice(kind, extreme, trait)
                chosen = tuple(tuple(choice.among(pieces)) for pieces in cuts)
                if chosen not in seen:
                    seen.add(chosen)
                    yield choice, sum(len(some) > 1 for some in chosen) / len(chosen)


def cropping_steps(situation: Situation) -> Iterator[ProgramStep]:
    for choice, bits in distinct_choices(situation, list(PIECE_KINDS)):
        for crop in (crop_to, crop_inside, crop_around):
            yield step_calling(crop, choice, bits=bits)


def crop_where(canvas: Canvas, kind: str, condition: Condition, others: str) -> Array | None:
    pieces = pieces_of(canvas, kind)
    if not pieces.count:
        return None
    chosen = np.append(condition.holds(piece_features(canvas, pieces)), False)[pieces.labels]
    return np.where(chosen | (others == "kept"), canvas.grid, canvas.background)[box_around(chosen)]


def fitted_crop_steps(situation: Situation) -> Iterator[ProgramStep]:
    """Crops to the pieces that pass a test, for the tests that give every output's size."""
    for kind, cuts in distinct_kinds(situation, list(PIECE_KINDS)):
        spans = [(np.array([c.top, c.left]), np.array([c.bottom, c.right]) + 1) for c in cuts]
        sides = [end[:, None] - start[..., None] for start, end in spans if end.size <= 200]
        if len(sides) < len(cuts) or not all(
            (side == np.reshape(target.shape, (2, 1, 1))).any((1, 2)).all()
            for side, target in zip(sides, situation.targets)
        ):
            continue
        situation.charge(2200)
        features = [piece_features(canvas, cut) for canvas, cut in zip(situation.canvases, cuts)]
        table = ConditionTable(features, len(situation.targets), " trait")
        holds = np.split(np.vstack([table.truth, ~table.truth])[:, None], table.starts[1:], 2)
        fits = np.ones(len(table.bits), bool)
        for some, (start, end), target in zip(holds, spans, situation.targets):
            fits &= ((some * end).max(2) - np.where(some, start, 999).min(2) == target.shape).all(1)
        for literal in sorted(np.flatnonzero(fits).tolist(), key=lambda each: table.bits[each])[
            :FITTED_CROPS
        ]:
            for others, extra in (("kept", 3), ("erased", 4)):
                step = step_calling(crop_where, kind, table.condition(literal), others)
                yield replace(step, bits=float(table.bits[literal]) + phrase_bits("crop_to", kind) + extra)


def filtering_steps(situation: Situation) -> Iterator[ProgramStep]:
    for choice, bits in distinct_choices(situation, ["colours", "blobs", "side_objects"]):
        if choice.trait in ("size", "same_shape", "solid", "colours", "on_border", "containers", *range(10)):
            yield step_calling(erase_pieces, choice, bits=bits)
            yield step_calling(keep_only, choice, bits=bits)


def ordered_pieces(pieces: Pieces, order: str) -> Array:
    """`position` runs along whichever axis the pieces are more spread over."""
    if order == "position":
        return np.argsort(pieces.left if pieces.spread_sideways else pieces.top, kind="stable")
    sign = -1 if order.startswith("-") else 1
    return np.argsort(sign * pieces.traits[order.lstrip("-")], kind="stable")


def line_up(canvas: Canvas, kind: str, order: str, look: str, direction: str) -> Array | None:
    """Each piece as itself, as one cell or as a bar as long as its size, in a row or a column."""
    pieces = pieces_of(canvas, kind)
    if not 1 < pieces.count <= 15:
        return None
    sideways = pieces.spread_sideways if direction == "as_found" else direction == "row"
    parts = []
    for piece in ordered_pieces(pieces, order):
        if look == "whole":
            part = pieces.cut_out(piece, canvas.background)
            parts.append(part.T if sideways else part)
        else:
            parts.append(np.full((1, pieces.size[piece] if look == "bar" else 1), pieces.colour[piece]))
    grid = np.full((sum(map(len, parts)), max(part.shape[1] for part in parts)), canvas.background)
    top = 0
    for part in parts:
        grid[top : top + len(part), : part.shape[1]] = part
        top += len(part)
    return grid.T if sideways else grid


def bands_of(starts: Array, stops: Array) -> Array:
    """Number the pieces by row or by column, starting a new band where a piece's middle clears the last."""
    bands, band, reach = np.zeros(len(starts), int), -1, -1
    for piece in np.argsort(starts + stops, kind="stable"):
        if starts[piece] + stops[piece] > 2 * reach:
            band, reach = band + 1, stops[piece]
        bands[piece] = band
    return bands


def pack_together(canvas: Canvas, kind: str, look: str) -> Array | None:
    """Close the gaps between pieces that stand roughly in rows and columns."""
    pieces = pieces_of(canvas, kind)
    if not 1 < pieces.count <= 100:
        return None
    rows, columns = bands_of(pieces.top, pieces.bottom), bands_of(pieces.left, pieces.right)
    height, width = (pieces.height.max(), pieces.width.max()) if look == "whole" else (1, 1)
    grid = np.full((rows.max() + 1, height, columns.max() + 1, width), canvas.background)
    colours = pieces.colour if look == "cell" else leading_colour(pieces.histogram, rarest=True)
    for piece in range(pieces.count):
        part = pieces.cut_out(piece, canvas.background) if look == "whole" else colours[piece].reshape(1, 1)
        grid[rows[piece], : len(part), columns[piece], : part.shape[1]] = part
    return grid.reshape(len(grid) * height, -1)


def arranging_steps(situation: Situation) -> Iterator[ProgramStep]:
    for kind, cuts in distinct_kinds(situation, ["blobs", "side_objects", "objects", "colours", "panels"]):
        pieces = sum(min(cut.count, 30) for cut in cuts)
        situation.budget.charge(250 * pieces)
        for look in ("whole", "cell", "speck"):
            yield step_calling(pack_together, kind, look)
        for order in ("position", "-size", "size", "-specks", "contents"):
            for look in ("whole", "cell", "bar"):
                for direction in ("row", "column", "as_found"):
                    yield step_calling(line_up, kind, order, look, direction)
