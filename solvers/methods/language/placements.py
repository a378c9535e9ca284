"""Where a piece might be put: a heading and a distance, or a place taken from another piece."""

from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import COMPASS, LONGEST_SIDE, Canvas, once_per_canvas
from solvers.methods.language.piece_features import relatives
from solvers.methods.language.pieces import Pieces

HEADINGS = np.indices((3, 3)).reshape(2, -1).T - 1
ANCHORS = ("nearest", "aligned", "twin", "same_colour", "largest", "larger_aligned", "larger_of_colour")
PLACE_GIVERS = ("next", "previous", "opposite", "place_by_size", "place_by_falling_size")


class Placements(NamedTuple):
    """By placement and piece; `shifts` and `flips` then by axis. Copy n lies at n times the shift.

    A placement that names an anchor which a piece lacks has no copies of that piece.
    """

    names: list[str]
    shifts: Array
    flips: Array
    copies: Array


def free_steps(pieces: Pieces, obstacles: Array) -> Array:
    """How far each piece can slide along each of HEADINGS; `obstacles` has -1 or the piece's own label."""
    reach = max(obstacles.shape)
    sheet = np.pad(obstacles, reach, constant_values=pieces.count)
    strides = (HEADINGS @ [sheet.shape[1], 1])[:, None] * np.arange(1, reach + 1)
    met = sheet.ravel()[
        ((pieces.rows + reach) * sheet.shape[1] + pieces.columns + reach)[:, None, None] + strides
    ]
    steps = ((met >= 0) & (met != pieces.owner[:, None, None])).argmax(2)
    return np.asarray(np.minimum.reduceat(steps[pieces.order], pieces.starts))


def heading_along(offsets: Array) -> Array:
    """The nearest of the eight directions."""
    return np.asarray(np.sign(offsets) * (2 * abs(offsets) > abs(offsets).max(-1, keepdims=True)), int)


def centres_of(pieces: Pieces, weights: Array) -> Array:
    """Twice the mean place of each piece's weighted cells; that of its box where they weigh nothing."""
    total = np.bincount(pieces.owner, weights)[:, None]
    sums = np.column_stack(
        [np.bincount(pieces.owner, 2 * weights * axis) for axis in (pieces.rows, pieces.columns)]
    )
    boxes = np.column_stack([pieces.top + pieces.bottom, pieces.left + pieces.right])
    return np.where(total > 0, sums / np.maximum(total, 1), boxes).round(6)


def anchor_boxes(canvas: Canvas, pieces: Pieces, colours: tuple[int, ...]) -> dict[str, Array]:
    """The first and last corner of what each piece might move with respect to; -1 where there is none."""
    first, last = np.column_stack([pieces.top, pieces.left]), np.column_stack([pieces.bottom, pieces.right])
    own = np.arange(pieces.count)
    related = relatives(pieces, own != own[:, None])
    chosen = {name: related[name] for name in (*ANCHORS, *PLACE_GIVERS)}
    for colour in colours:
        others = (pieces.colour == colour) & (pieces.colour != colour)[:, None]
        chosen[f"colour {colour}"] = relatives(pieces, others)["nearest"]
    corners = np.pad([first, last], ((0, 0), (0, 1), (0, 0)), constant_values=-1)
    boxes = {name: corners[:, other] for name, other in chosen.items()}
    return boxes | {"grid": np.array([0 * first, 0 * last + canvas.grid.shape - 1])}


@once_per_canvas
def placements_of(canvas: Canvas, pieces: Pieces, colours: tuple[int, ...]) -> Placements:
    """`colours` are those whose nearest piece may be an anchor."""
    first, last = np.column_stack([pieces.top, pieces.left]), np.column_stack([pieces.bottom, pieces.right])
    extent, middle, still = last - first + 1, first + last, 0 * first
    parts: list[tuple[list[str], Array, Array, Array]] = []

    def add(names: list[str], shift: Array, flip: Array | bool = False, copies: Array | int = 1) -> None:
        shape = len(names), pieces.count, 2
        shift, flip = np.broadcast_to(shift, shape), np.broadcast_to(flip, shape)
        parts.append((names, shift, flip, np.broadcast_to(copies, shape[:2])))

    anchors = anchor_boxes(canvas, pieces, colours)
    start, end = np.array(list(anchors.values())).swapaxes(0, 1)
    gaps = np.maximum(start - last, 0) - np.maximum(first - end, 0)
    towards = np.where(gaps.any(2, keepdims=True), np.sign(gaps), heading_along(start + end - middle))
    found = start[..., 0] >= 0
    towards *= found[..., None]
    aligned = {"centred_on": (start + end - middle) // 2, "beside": gaps - np.sign(gaps), "onto": gaps}
    for axis, (near, far) in enumerate((("top", "bottom"), ("left", "right"))):
        only = np.arange(2) == axis
        aligned |= {f"level_{near}": (start - first) * only, f"level_{far}": (end - last) * only}
    for how, shift in aligned.items():
        add([f"{how} {name}" for name in anchors], shift, False, found)
    for how, axes in {"across": towards != 0, "up_down": [True, False], "left_right": [False, True]}.items():
        add(
            [f"mirrored_{how} {name}" for name in anchors],
            (start + end - middle) * axes,
            np.array(axes),
            found,
        )
    add([f"opposite_side {name}" for name in anchors], (start + end - middle) * (towards != 0), False, found)
    add(
        ["flip_up_down", "flip_left_right", "rotate_180"],
        still,
        np.array([[[1, 0]], [[0, 1]], [[1, 1]]], bool),
    )
    add(["away"], still + LONGEST_SIDE)

    specks = pieces.grid[pieces.rows, pieces.columns] != pieces.colour[pieces.owner]
    aims = {name: aim for name, aim in zip(anchors, towards) if name not in PLACE_GIVERS}
    aims["speck"] = heading_along(centres_of(pieces, 1.0 * specks) - middle)
    aims["bulk"] = heading_along(centres_of(pieces, np.ones(len(specks))) - middle)
    aims["corner"] = np.sign(middle + 1 - canvas.grid.shape)
    margins = np.hstack([first, canvas.grid.shape - last - 1])
    aims["edge"] = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])[margins.argmin(1)]
    names = [*COMPASS, *(f"{way} {name}" for way in ("towards", "from") for name in aims)]
    heading = np.array(
        [*(still + step for step in COMPASS.values()), *(s * a for s in (1, -1) for a in aims.values())]
    )
    lookup = np.arange(pieces.count), (heading + 1) @ [3, 1]
    free = free_steps(pieces, np.where(canvas.ink, pieces.labels, -1))[lookup]
    room = np.where(heading > 0, canvas.grid.shape - last - 1, np.where(heading < 0, first, LONGEST_SIDE))
    ways: dict[str, tuple[Array | int, bool, Array | int]] = {  # the length of a step, mirrored, the copies
        "one_step": (1, False, 1),
        "two_steps": (2, False, 1),
        "own_size": (pieces.size[:, None], False, 1),
        "own_extent": (extent, False, 1),
        "until_blocked": (free[..., None], False, 1),
        "to_edge": (room.min(2, keepdims=True), False, 1),
        "mirrored": (extent, True, 1),
        "mirrored_apart": (extent + 1, True, 1),
        "trailing_until_blocked": (1, False, free),
        "trailing": (1, False, LONGEST_SIDE),
        "repeated": (extent, False, LONGEST_SIDE),
        "repeated_apart": (extent + 1, False, LONGEST_SIDE),
    }
    for way, (length, mirrored, copies) in ways.items():
        moves = (heading != 0) & mirrored
        add([f"{way} {name}" for name in names], heading * length, moves, heading.any(2) * copies)
    labels, *arrays = zip(*parts)
    return Placements([name for some in labels for name in some], *map(np.concatenate, arrays))
