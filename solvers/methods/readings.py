"""Other ways to read a puzzle's grids, under which its rule may be simpler. Each can be undone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.candidates import INVERSE_TURNS, puzzle_inputs
from solvers.methods.language.canvas import GRID_TURNS, Canvas, choose_backgrounds
from solvers.methods.language.pieces import pieces_of
from solvers.puzzles.tasks import Puzzle

READING_BITS = 4.0
MOST_PARTS = 36
SIDE_TURNS = ("identity", "flip_up_down", "transpose", "antitranspose")
CORNER_TURNS = ("identity", "flip_up_down", "flip_left_right", "rotate_180")


class Lens(NamedTuple):
    """How one input, and its output, become some grids for the search; and how those become an output."""

    split: Callable[[Array], list[Array]]
    join: Callable[[list[Array]], Array]
    background: int


@dataclass(eq=False)
class Reading:
    text: str
    lenses: list[Lens]
    canvases: list[Canvas]  # from the training inputs, then from the test inputs
    targets: list[Array]
    parts: list[int]  # how many canvases each input gave

    @property
    def bits(self) -> float:
        return READING_BITS if self.text else 0

    def restore(self, grids: Sequence[Array]) -> list[Array]:
        rest = iter(grids)
        return [lens.join(list(islice(rest, count))) for lens, count in zip(self.lenses, self.parts)]


def readings_of(puzzle: Puzzle) -> list[Reading]:
    """The puzzle as it stands, then the readings that differ from it and lose nothing of its outputs."""
    inputs, outputs = puzzle_inputs(puzzle), [after.astype(np.int16) for _, after in puzzle.train]
    canvases = list(map(Canvas, inputs, choose_backgrounds(inputs)))
    proposals = [("", [turning_lens(canvas.background) for canvas in canvases])]
    proposals += [*other_backgrounds(canvases), *by_colour_roles(canvases), *upright(canvases, outputs)]
    if all(before.shape == after.shape for before, after in puzzle.train):
        proposals += piece_by_piece(canvases)
    readings: dict[object, Reading] = {}
    for text, lenses in proposals:
        parts = [lens.split(grid) for lens, grid in zip(lenses, inputs)]
        wanted = [lens.split(grid) for lens, grid in zip(lenses, outputs)]
        if all(np.array_equal(lens.join(some), grid) for lens, some, grid in zip(lenses, wanted, outputs)):
            seen = [
                Canvas(grid.copy(), lens.background) for lens, some in zip(lenses, parts) for grid in some
            ]
            targets = [grid.copy() for some in wanted for grid in some]
            key = tuple((canvas.background, canvas.grid.shape, canvas.grid.tobytes()) for canvas in seen)
            readings.setdefault(key, Reading(text, lenses, seen, targets, list(map(len, parts))))
    return list(readings.values())


Proposals = Iterator[tuple[str, list[Lens]]]


def turning_lens(background: int, turn: str = "identity", undone: str = "identity") -> Lens:
    def turned(grid: Array, forth: str, back: str) -> Array:
        return GRID_TURNS[INVERSE_TURNS.get(back, back)](GRID_TURNS[forth](grid))

    return Lens(
        lambda grid: [turned(grid, turn, undone)], lambda grids: turned(grids[0], undone, turn), background
    )


def other_backgrounds(canvases: list[Canvas]) -> Proposals:
    choices = {"each grid's commonest colour": [int(canvas.counts.argmax()) for canvas in canvases]}
    if all(canvas.counts[0] for canvas in canvases):
        choices["colour 0"] = [0] * len(canvases)
    edges = [np.concatenate([c.grid[[0, -1]].ravel(), c.grid[:, [0, -1]].ravel()]) for c in canvases]
    choices["the colour at the edges"] = [int(np.bincount(edge).argmax()) for edge in edges]
    for name, colours in choices.items():
        yield f"with {name} as background", [turning_lens(colour) for colour in colours]


def colour_looks(canvas: Canvas) -> dict[int, Array]:
    """Numbers by which an ink can be recognised in another grid, where it has another colour."""
    layers, objects = pieces_of(canvas, "colours"), pieces_of(canvas, "objects")
    if not layers.count:
        return {}
    count = np.bincount(objects.colour, minlength=10)[layers.colour]
    shape = [layers.size / layers.size.max(), layers.size / layers.traits["area"], layers.traits["on_border"]]
    reach = np.maximum(layers.height / len(canvas.grid), layers.width / canvas.grid.shape[1])
    looks = np.column_stack([np.log(count), np.log(layers.size / count), *shape, reach, layers.holes > 0])
    return dict(zip(layers.colour.tolist(), looks))


def by_colour_roles(canvases: list[Canvas]) -> Proposals:
    """Each grid recoloured like the first, where the two differ in background or in the inks they have."""
    if canvases[0].counts.argmax() == canvases[0].background:
        scarce = [4 * canvas.counts[canvas.background] < canvas.counts.max() for canvas in canvases]
        canvases = [Canvas(c.grid, int(c.counts.argmax())) if odd else c for c, odd in zip(canvases, scarce)]
    model, lenses = canvases[0], []
    model_looks = colour_looks(model)
    constant = set.intersection(*(set(canvas.inks) for canvas in canvases))
    for canvas in canvases:
        roles = {canvas.background: model.background} | {colour: colour for colour in constant}
        unlikeness = [
            (abs(look - model_look).sum() - 0.5 * (colour == role), colour, role)
            for colour, look in colour_looks(canvas).items()
            for role, model_look in model_looks.items()
        ]
        for _, colour, role in sorted(unlikeness):
            if colour not in roles and role not in roles.values():
                roles[colour] = role
        palette = np.arange(10, dtype=np.int16)
        for colour, role in roles.items():
            palette[palette == role], palette[colour] = palette[colour], role
        lenses.append(recolouring_lens(model.background, palette))
    yield "with the colours exchanged for those that play their parts in the first input", lenses


def recolouring_lens(background: int, palette: Array) -> Lens:
    return Lens(lambda grid: [palette[grid]], lambda grids: np.argsort(palette)[grids[0]], background)


def lean_of(mask: Array, base: Array) -> Array:
    """Where the marked cells lie from the base's, as shares of the height and the width."""
    if not (mask.any() and base.any()):
        return np.zeros(2)
    return np.asarray((np.argwhere(mask).mean(0) - np.argwhere(base).mean(0)) / mask.shape)


def grain_of(grid: Array) -> float:
    """From 1, where colours run in columns, to -1, where they run in rows."""
    across, down = int((grid[:, 1:] != grid[:, :-1]).sum()), int((grid[1:] != grid[:-1]).sum())
    return (across - down) / max(across + down, 1)


def turned_lean(lean: Array, turn: str) -> Array:
    down, across = lean
    turned = {"flip_up_down": (-down, across), "flip_left_right": (down, -across), "rotate_180": -lean}
    return np.array((turned | {"transpose": lean[::-1], "antitranspose": -lean[::-1]}).get(turn, lean))


def orientations(canvases: list[Canvas]) -> Iterator[tuple[str, list[str], float]]:
    """Ways to choose a turn for each input, and how clear the least clear choice is."""
    grains = {
        "it is tall": [float(np.log(len(c.grid) / c.grid.shape[1])) for c in canvases],
        "its lines are upright": [grain_of(canvas.grid) for canvas in canvases],
    }
    for name, grain in grains.items():
        yield name, ["identity" if each >= 0 else "transpose" for each in grain], min(map(abs, grain))
    shared = sorted(set.intersection(*(set(canvas.inks) for canvas in canvases)))
    roles: list[int | str] = [*shared[:4], "commonest_ink", "rarest_ink", "background"]
    for role in roles:
        masks = [canvas.grid == canvas.colour(role) for canvas in canvases]
        for others in (False, True):
            leans = [lean_of(m, c.ink & ~m if others else m | ~m) for m, c in zip(masks, canvases)]
            for place, turns, aim in (
                ("below", SIDE_TURNS, [1, 0]),
                ("below and right of", CORNER_TURNS, [1, 1]),
            ):
                chosen = [max(turns, key=lambda turn: turned_lean(lean, turn) @ aim) for lean in leans]
                clear = min(abs(lean).min() if aim[1] else np.ptp(abs(lean)) for lean in leans)
                yield f"{role} is {place} the {'other ink' if others else 'middle'}", chosen, 2 * clear


def upright(canvases: list[Canvas], outputs: list[Array]) -> Proposals:
    """The two orientations under which the pairs' changes agree best in direction."""
    leans, grains = [], []
    for canvas, after in zip(canvases, outputs):
        changed = after != canvas.grid if after.shape == canvas.grid.shape else canvas.ink
        pair = [lean_of(changed, canvas.ink), lean_of(changed & ~canvas.ink, changed & canvas.ink)]
        leans.append([lean / (np.hypot(*lean) + 0.03) for lean in pair])
        grains.append(np.tanh(3 * np.array([grain_of(changed), grain_of(after)])))

    def agreement(turns: Sequence[str]) -> float:
        pairs = [
            [*np.ravel([turned_lean(lean, turn) for lean in some]), *grain * (-1) ** ("transpose" in turn)]
            for some, grain, turn in zip(leans, grains, turns)
        ]
        return float(np.sum(np.mean(pairs, axis=0) ** 2))

    plain, scored = agreement(["identity"] * len(outputs)), {}
    for name, turns, clear in sorted(orientations(canvases), key=lambda way: way[2]):
        if len(set(turns)) > 1 and clear > 0.05 and (gain := agreement(turns) - plain) > -0.05:
            scored[tuple(turns)] = gain + min(clear, 1), name
    for best in sorted(scored, key=lambda turns: scored[turns], reverse=True)[:2]:
        lenses = [turning_lens(canvas.background, turn, best[0]) for canvas, turn in zip(canvases, best)]
        yield f"with each grid turned so that {scored[best][1]}, then back as the first was", lenses


def boxes_lens(canvas: Canvas, boxes: list[tuple[slice, slice]]) -> Lens:
    def join(grids: list[Array]) -> Array:
        whole = canvas.grid.copy()
        for box, grid in zip(boxes, grids):
            if grid.shape == whole[box].shape:
                whole[box] = np.where(grid != canvas.grid[box], grid, whole[box])
        return whole

    return Lens(lambda grid: [grid[box] for box in boxes], join, canvas.background)


def piece_by_piece(canvases: list[Canvas]) -> Proposals:
    for kind in ("panels", "blobs"):
        cuts = [pieces_of(canvas, kind) for canvas in canvases]
        boxes = [
            [cut.box(piece) for piece in np.flatnonzero(~cut.within.any(1) & (cut.size > 2)).tolist()]
            for cut in cuts
        ]
        if all(boxes) and len(canvases) < sum(map(len, boxes)) <= MOST_PARTS:
            yield f"in the box of each of the {kind}, on its own", list(map(boxes_lens, canvases, boxes))
