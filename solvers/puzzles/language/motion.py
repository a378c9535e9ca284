"""Steps that move objects: gravity, and rules that give each object a motion."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import (
    COMPASS,
    Canvas,
    ProgramStep,
    Situation,
    once_per_canvas,
    step_calling,
)
from solvers.puzzles.language.piece_features import box_gaps, piece_features
from solvers.puzzles.language.pieces import Pieces, pieces_of
from solvers.puzzles.language.rule_lists import ConditionTable, LearnedRule, RuleLearner
from solvers.puzzles.language.selection import distinct_kinds

MOST_MOVING_PIECES = 30
Displacement = tuple[int, int]


def piece_cells(pieces: Pieces, piece: int) -> tuple[Array, Array]:
    own = pieces.owner == piece
    return pieces.rows[own], pieces.columns[own]


def slide_until_blocked(obstacles: Array, rows: Array, columns: Array, heading: Displacement) -> Displacement:
    steps = np.arange(1, max(obstacles.shape) + 1)[:, None]
    down, across = rows + heading[0] * steps, columns + heading[1] * steps
    inside = (down >= 0) & (down < len(obstacles)) & (across >= 0) & (across < obstacles.shape[1])
    distance = int((~inside | obstacles[down * inside, across * inside]).any(1).argmax())
    return heading[0] * distance, heading[1] * distance


def let_cells_fall(canvas: Canvas, direction: str) -> Array:
    down, across = COMPASS[direction]
    axis = 0 if down else 1
    return np.take_along_axis(
        canvas.grid, np.argsort(canvas.ink * (down + across), axis, kind="stable"), axis
    )


def let_pieces_fall(canvas: Canvas, kind: str, direction: str, fixed: int | str) -> Array | None:
    pieces, (down, across) = pieces_of(canvas, kind), COMPASS[direction]
    if pieces.count > 2 * MOST_MOVING_PIECES:
        return None
    grid = canvas.grid.copy()
    lead = down * (pieces.top + pieces.bottom) + across * (pieces.left + pieces.right)
    for piece in np.argsort(-lead, kind="stable"):
        if pieces.colour[piece] != canvas.colour(fixed):
            rows, columns = piece_cells(pieces, piece)
            grid[rows, columns] = canvas.background
            fall = slide_until_blocked(grid != canvas.background, rows, columns, (down, across))
            grid[rows + fall[0], columns + fall[1]] = canvas.grid[rows, columns]
    return grid


def anchors_of(pieces: Pieces, piece: int, gaps: tuple[Array, Array]) -> dict[str, int]:
    """Other pieces that this one might move with respect to: the nearest of each sort."""
    distance = gaps[0][piece] + gaps[1][piece]
    others = np.arange(pieces.count) != piece
    sorts = {
        "nearest": others,
        "largest": pieces.size == pieces.size.max(),
        "larger_in_line": (pieces.size > pieces.size[piece]) & (gaps[0][piece] * gaps[1][piece] == 0),
        "same_colour": pieces.colour == pieces.colour[piece],
        "larger_of_same_colour": (pieces.colour == pieces.colour[piece]) & (pieces.size > pieces.size[piece]),
        **{f"colour_{colour}": pieces.colour == colour for colour in np.unique(pieces.colour)},
    }
    return {
        name: int(np.where(sort & others, distance, 99).argmin())
        for name, sort in sorts.items()
        if (sort & others).any()
    }


def motions_towards(canvas: Canvas, pieces: Pieces, piece: int, anchor: int) -> dict[str, Displacement]:
    top, bottom = pieces.top[anchor] - pieces.top[piece], pieces.bottom[anchor] - pieces.bottom[piece]
    left, right = pieces.left[anchor] - pieces.left[piece], pieces.right[anchor] - pieces.right[piece]
    below, above = pieces.top[anchor] - pieces.bottom[piece], pieces.top[piece] - pieces.bottom[anchor]
    after, before = pieces.left[anchor] - pieces.right[piece], pieces.left[piece] - pieces.right[anchor]
    down, across = int(below > 0) - int(above > 0), int(after > 0) - int(before > 0)
    return {
        "step towards": (down, across),
        "move next to": (down * (max(below, above) - 1), across * (max(after, before) - 1)),
        "centre on": ((top + bottom) // 2, (left + right) // 2),
        "align top with": (top, 0),
        "align bottom with": (bottom, 0),
        "align left with": (0, left),
        "align right with": (0, right),
    }


@once_per_canvas
def possible_motions(canvas: Canvas, kind: str) -> list[dict[str, Displacement]]:
    pieces = pieces_of(canvas, kind)
    gaps, (height, width) = box_gaps(pieces), canvas.grid.shape
    everything = []
    for piece in range(pieces.count):
        rows, columns = piece_cells(pieces, piece)
        obstacles = canvas.ink & (pieces.labels != piece)
        slides = {
            heading: slide_until_blocked(obstacles, rows, columns, heading) for heading in COMPASS.values()
        }
        motions = {f"slide {name}": slides[heading] for name, heading in COMPASS.items()}
        for name, (down, across) in list(COMPASS.items())[:4]:
            motions[f"move {name} by own length"] = down * pieces.height[piece], across * pieces.width[piece]
        motions["move to the top"], motions["move to the bottom"] = (
            (-rows.min(), 0),
            (height - 1 - rows.max(), 0),
        )
        motions["move to the left"], motions["move to the right"] = (
            (0, -columns.min()),
            (0, width - 1 - columns.max()),
        )
        for sort, anchor in anchors_of(pieces, piece, gaps).items():
            relative = motions_towards(canvas, pieces, piece, anchor)
            down, across = relative["step towards"]
            if down or across:
                relative["slide towards"], relative["slide away from"] = (
                    slides[down, across],
                    slides[-down, -across],
                )
            motions.update({f"{verb} {sort}": motion for verb, motion in relative.items()})
        everything.append(motions)
    return everything


def motion_of(canvas: Canvas, kind: str, piece: int, action: str | Displacement) -> Displacement | None:
    return possible_motions(canvas, kind)[piece].get(action) if isinstance(action, str) else action


def landing_places(pieces: Pieces, piece: int, target: Array) -> set[Displacement]:
    """Every displacement after which the piece would lie on its own colours in the target."""
    rows, columns = piece_cells(pieces, piece)
    height, width = len(target) - pieces.height[piece] + 1, target.shape[1] - pieces.width[piece] + 1
    top, left = int(pieces.top[piece]), int(pieces.left[piece])
    fits = np.ones((height, width), bool)
    for row, column in zip(rows[:60], columns[:60]):
        fits &= target[row - top :, column - left :][:height, :width] == pieces.grid[row, column]
    return {(down - top, across - left) for down, across in np.argwhere(fits).tolist()}


def move_by_rules(
    canvas: Canvas, kind: str, rules: Sequence[LearnedRule], actions: Sequence[str | Displacement]
) -> Array | None:
    pieces = pieces_of(canvas, kind)
    if not 0 < pieces.count <= MOST_MOVING_PIECES:
        return None
    verdicts = [rule.holds(piece_features(canvas, kind)) for rule in rules]
    grid, moves = canvas.grid.copy(), []
    for piece in range(pieces.count):
        motions = (
            motion_of(canvas, kind, piece, actions[r.action])
            for r, holds in zip(rules, verdicts)
            if holds[piece]
        )
        if motion := next(filter(None, motions), None):
            rows, columns = piece_cells(pieces, piece)
            grid[rows, columns] = canvas.background
            moves.append((rows + motion[0], columns + motion[1], canvas.grid[rows, columns]))
    for rows, columns, colours in moves:
        inside = (rows >= 0) & (rows < len(grid)) & (columns >= 0) & (columns < grid.shape[1])
        grid[rows[inside], columns[inside]] = colours[inside]
    return grid


def learn_motions(situation: Situation, kind: str, cuts: list[Pieces]) -> ProgramStep | None:
    landings = [
        landing_places(cut, piece, t) for cut, t in zip(cuts, situation.targets) for piece in range(cut.count)
    ]
    moved = np.array([bool(places) and (0, 0) not in places for places in landings])
    situation.budget.charge(60 * len(landings))
    if moved.sum() < len(situation.targets):
        return None
    situation.budget.charge(6000 + 500 * sum(cut.count for cut in cuts))
    options = [motions for canvas in situation.canvases for motions in possible_motions(canvas, kind)]
    shifts = Counter(place for places, gone in zip(landings, moved) if gone for place in sorted(places))
    actions: list[str | Displacement] = [shift for shift, _ in shifts.most_common(8)]
    actions += list(dict.fromkeys(name for motions in options for name in motions))
    outcomes = [[motions.get(a) if isinstance(a, str) else a for motions in options] for a in actions]
    applies = np.array([[motion is not None for motion in row] for row in outcomes])
    right = np.array([[motion in places for motion, places in zip(row, landings)] for row in outcomes])
    bits = np.array([6 if isinstance(a, str) else 4 + abs(a[0]) + abs(a[1]) for a in actions])
    table = ConditionTable(
        [piece_features(canvas, kind) for canvas in situation.canvases], len(situation.targets)
    )
    rules, _ = RuleLearner(table, applies, applies, right, bits, situation.budget).learn(moved, 0.5)
    if not rules:
        return None
    names = [action if isinstance(action, str) else f"move by {action}" for action in actions]
    lines = "".join(f"\n    {rule.describe(names[rule.action])}" for rule in rules)
    text = f"for each of the {kind}, the first that applies:{lines}"
    return ProgramStep(
        text, sum(rule.bits for rule in rules), lambda c: move_by_rules(c, kind, rules, actions)
    )


def moving_steps(situation: Situation) -> Iterator[ProgramStep]:
    pairs = situation.pairs
    if not all((canvas.ink & (canvas.grid != target)).any() for canvas, target in pairs):
        return
    conserved = all(
        (canvas.counts == np.bincount(target.ravel(), minlength=10)).all() for canvas, target in pairs
    )
    straight = list(COMPASS)[:4]
    for direction in straight:
        yield step_calling(let_cells_fall, 7, direction)
    for kind, cuts in distinct_kinds(situation, ["blobs", "objects", "side_objects", "colours"]):
        if max(cut.count for cut in cuts) <= MOST_MOVING_PIECES and (
            step := learn_motions(situation, kind, cuts)
        ):
            yield step
        if conserved and kind != "colours":
            roles: list[int | str] = ["background", *situation.shared_colours[:4]]
            situation.budget.charge(120 * len(roles) * sum(cut.count for cut in cuts))
            for direction in straight:
                for fixed in roles:
                    yield step_calling(let_pieces_fall, 9, kind, direction, fixed)
