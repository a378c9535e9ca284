"""Steps that choose among pieces, and crop to them or lay them out."""

from collections.abc import Iterator, Sequence

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import (
    Canvas,
    ProgramStep,
    Situation,
    box_around,
    leading_colour,
    step_calling,
)
from solvers.methods.language.conditions import Condition, ConditionTable
from solvers.methods.language.piece_features import piece_features
from solvers.methods.language.pieces import PIECE_KINDS, Pieces, pieces_of

FITTING_CROPS, OTHER_CROPS = 30, 8  # how many are tried that give the outputs' sizes, and that need not
MOST_CHOSEN_FROM = 200
CROP_MARGINS = {"box": 0, "alone": 0, "inside": -1, "around": 1}


def distinct_kinds(situation: Situation, kinds: Sequence[str]) -> Iterator[tuple[str, list[Pieces]]]:
    """The kinds that find pieces on every canvas, without those that cut as an earlier one does."""
    seen = []
    for kind in kinds:
        situation.charge(130, 0.15)
        cuts = [pieces_of(canvas, kind) for canvas in situation.canvases]
        if cuts not in seen and all(pieces.count for pieces in cuts):
            seen.append(cuts)
            yield kind, cuts


def cropped_pieces(pieces: Pieces, chosen: Array) -> Array:
    """Along the last axis: where the chosen pieces all look the same, only the first of them."""
    prints, first = pieces.fingerprints["pattern"], chosen.argmax(-1)[..., None]
    varied = (chosen & (prints != prints[first])).any(-1, keepdims=True)
    return np.asarray(chosen & (varied | (np.arange(pieces.count) == first)))


def crop_to(canvas: Canvas, kind: str, condition: Condition, look: str) -> Array:
    pieces = pieces_of(canvas, kind)
    chosen = pieces.count and cropped_pieces(pieces, condition.holds(piece_features(canvas, pieces)))
    cells, margin = np.append(chosen, 0)[pieces.labels] > 0, CROP_MARGINS[look]
    rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in box_around(cells))
    return np.where(cells | (look != "alone"), canvas.grid, canvas.background)[rows, columns]


def cropping_steps(situation: Situation) -> Iterator[ProgramStep]:
    for kind, cuts in distinct_kinds(situation, list(PIECE_KINDS)):
        if max(cut.count for cut in cuts) > MOST_CHOSEN_FROM:
            continue
        situation.charge(1500)
        features = [piece_features(canvas, cut) for canvas, cut in zip(situation.canvases, cuts)]
        table = ConditionTable(features, len(situation.targets), "crop_to")
        literals, boxes = np.argsort(table.bits, kind="stable"), []
        for cut, chosen in zip(cuts, np.split(table.outcome(literals), table.starts[1:], 1)):
            ends = np.array([[cut.bottom + 1, cut.right + 1], [-cut.top, -cut.left]])[:, :, None]
            boxes.append(np.where(cropped_pieces(cut, chosen), ends, -999).max(3).sum(0).T)
        sizes = np.array(boxes)  # by canvas, literal and axis
        spare = np.array([target.shape for target in situation.targets])[:, None] - sizes[: table.training]
        found = (sizes > 0).all((0, 2))
        for look, margin in CROP_MARGINS.items():
            fitting = literals[found & (spare == 2 * margin).all((0, 2))][:FITTING_CROPS]
            others = literals[found][: OTHER_CROPS if look == "box" else 2]
            for literal in dict.fromkeys([*fitting.tolist(), *others.tolist()]):
                situation.charge(50)
                bits = float(table.bits[literal] - table.prices[table.features[literal]])
                yield step_calling(crop_to, kind, table.condition(literal), look, bits=bits)


def ordered_pieces(pieces: Pieces, order: str) -> Array:
    """`position` runs along whichever axis the pieces are more spread over."""
    if order == "position":
        return np.argsort(pieces.left if pieces.spread_sideways else pieces.top, kind="stable")
    sign = -1 if order.startswith("-") else 1
    return np.argsort(sign * pieces.traits[order.lstrip("-")], kind="stable")


def line_up(canvas: Canvas, kind: str, order: str, look: str, direction: str) -> Array | None:
    """Each piece as itself, a cell or a bar as long as its size, in a row or a column; or as a ring."""
    pieces = pieces_of(canvas, kind)
    if not 1 < pieces.count <= 15:
        return None
    if look == "ring":
        depth = np.minimum(steps := np.arange(2 * pieces.count - 1), steps[::-1])
        return np.asarray(pieces.colour[ordered_pieces(pieces, order)][np.minimum.outer(depth, depth)])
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
        for order in ("position", "-size", "size", "-specks"):
            yield step_calling(line_up, kind, order, "ring", "as_found")
            for look in ("whole", "cell", "bar"):
                for direction in ("row", "column", "as_found"):
                    yield step_calling(line_up, kind, order, look, direction)
