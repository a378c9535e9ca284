"""Steps that move or copy pieces, by rules that say where each goes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import Canvas, ProgramStep, Situation
from solvers.methods.language.conditions import Condition, ConditionTable, describe_rule
from solvers.methods.language.piece_features import piece_features
from solvers.methods.language.pieces import Pieces, pieces_of
from solvers.methods.language.placements import Placements, placements_of
from solvers.methods.language.prices import phrase_bits
from solvers.methods.language.selection import distinct_kinds

MOST_MOVING_PIECES = 40
MOST_MOVING_CELLS = 450
MOST_PIECE_RULES = 6
SHORTLIST = 150  # actions
RIVALS_PER_RULE = 8
VERBS = ("copy", "copy_behind", "move")
OWN_COLOURS = -1


def landings(pieces: Pieces, places: Placements, chosen: Array) -> Iterator[tuple[Array, Array]]:
    """Copy by copy: which of the chosen placements still draw, and the cell where each cell lands, or -1."""
    (height, width), owner = pieces.grid.shape, pieces.owner[pieces.order]
    rows, columns = pieces.rows[pieces.order], pieces.columns[pieces.order]
    flips, shifts, copies = (
        part[chosen].take(owner, 1) for part in (places.flips, places.shifts, places.copies)
    )
    rows = np.where(flips[..., 0], (pieces.top + pieces.bottom)[owner] - rows, rows)
    columns = np.where(flips[..., 1], (pieces.left + pieces.right)[owner] - columns, columns)
    live, copy = np.arange(len(chosen)), 1
    while len(live):
        down, across = rows[live] + copy * shifts[live, :, 0], columns[live] + copy * shifts[live, :, 1]
        inside = (down >= 0) & (down < height) & (across >= 0) & (across < width) & (copies[live] >= copy)
        yield live, np.where(inside, down * width + across, -1)
        live, copy = live[(inside & (copies[live] > copy)).any(1)], copy + 1


class PieceRule(NamedTuple):
    verb: int
    paint: int
    placement: int
    literal: int  # one past the last stands for every piece
    bits: float


def draw_pieces(
    canvas: Canvas, kind: str, landmarks: tuple[int, ...], rules: Sequence[tuple[list[Condition], PieceRule]]
) -> Array:
    pieces = pieces_of(canvas, kind)
    if not 0 < pieces.count <= MOST_MOVING_PIECES:
        return canvas.grid
    places = placements_of(canvas, pieces, landmarks)
    owner, colours = pieces.owner[pieces.order], canvas.grid[pieces.rows, pieces.columns][pieces.order]
    layer, moved = np.full(canvas.grid.size + 1, -1), np.zeros(pieces.count + 1, bool)
    for conditions, rule in rules:
        picked = ~moved[:-1] & (places.copies[rule.placement] > 0)
        for condition in conditions:
            picked &= condition.holds(piece_features(canvas, pieces))
        moved[:-1] |= picked & (VERBS[rule.verb] == "move")
        for _, (cells,) in landings(pieces, places, np.array([rule.placement])):
            shown = picked[owner] & ~(canvas.ink.ravel()[cells] & (VERBS[rule.verb] == "copy_behind"))
            layer[cells[shown]] = colours[shown] if rule.paint == OWN_COLOURS else rule.paint
    drawn = layer[:-1].reshape(canvas.grid.shape)
    return np.where(drawn >= 0, drawn, np.where(moved[pieces.labels], canvas.background, canvas.grid))


class PieceRuleLearner:
    """Greedy covering of the changed cells, by rules that draw each piece somewhere and spoil nothing."""

    def __init__(self, situation: Situation, kind: str, cuts: list[Pieces]) -> None:
        self.situation, self.kind, self.cuts = situation, kind, cuts
        self.landmarks = tuple(situation.shared_inks[:3])
        self.places = [placements_of(c, cut, self.landmarks) for c, cut in zip(situation.canvases, cuts)]
        painted = Counter(
            colour for c, t in situation.pairs for colour in set(t[t != c.grid].tolist()) - {c.background}
        )
        self.paints = [OWN_COLOURS, *[colour for colour, pairs in painted.most_common(2) if pairs > 1]]
        features = [piece_features(canvas, cut) for canvas, cut in zip(situation.canvases, cuts)]
        self.table = ConditionTable(features, len(situation.targets), "test trait")
        self.holds = np.vstack([self.table.truth, ~self.table.truth, np.ones_like(self.table.truth[:1])])

    def outcomes(self, pair: int, chosen: Array, drawn: Array) -> tuple[Array, Array]:
        """By verb, paint, placement and piece: the cells put right, and whether it does harm."""
        (canvas, target), pieces = self.situation.pairs[pair], self.cuts[pair]
        own = (pieces.rows * target.shape[1] + pieces.columns)[pieces.order]
        before, after, todo = canvas.grid.ravel(), target.ravel(), (drawn != target).ravel()
        # A table of what each colour would do to each cell: in front, and behind. The last cell is outside.
        right = after == np.arange(10)[:, None]
        spoils = ~right & ((after == before) | (after == canvas.background))
        worth = np.where(spoils, -1e4, np.where(right, todo, -0.5))
        worth = np.pad([worth, worth * ~canvas.ink.ravel()], ((0, 0), (0, 0), (0, 1))).astype(np.float32)
        gains = np.zeros((2, len(self.paints), len(chosen), len(own)), np.float32)
        rows = np.array([before[own], *(0 * own + paint for paint in self.paints[1:])]) * worth.shape[2]
        for live, cells in landings(pieces, self.places[pair], chosen):
            self.situation.budget.charge(60 + cells.size * (2 + len(self.paints)) / 80)
            gains[:, :, live] += worth.reshape(2, -1).take(rows[:, None] + cells % worth.shape[2], 1)
        gains = np.add.reduceat(gains, pieces.starts, 3)
        left = np.add.reduceat(after[own] != before[own], pieces.starts, dtype=int)
        cleared = np.add.reduceat((after[own] == canvas.background) & todo[own], pieces.starts, dtype=int)
        copies = self.places[pair].copies[chosen]
        needless = self.places[pair].shifts[chosen].any(2) & (left == 0)
        moved = np.where(needless | (copies > 1), -1, gains[0] + 0.7 * cleared) * (copies > 0)
        gains = np.concatenate([gains, moved[None]])
        return np.maximum(gains, 0), gains < 0

    def all_outcomes(self, chosen: Array, drawn: Sequence[Array]) -> tuple[Array, Array]:
        gains, harms = zip(*(self.outcomes(pair, chosen, grid) for pair, grid in enumerate(drawn)))
        return np.concatenate(gains, 3), np.concatenate(harms, 3)

    def best_rules(self, chosen: Array, gains: Array, harms: Array, moved: Array) -> list[PieceRule]:
        """The best next rule, and others that do as much. A piece that has been moved is left alone."""
        table, gains, harms = self.table, gains * ~moved, harms & ~moved
        promise = gains.sum(3) / (1 + 0.05 * harms.sum(3))
        best = np.argsort(-promise, axis=None, kind="stable")[:SHORTLIST]
        verbs, paints, places = np.unravel_index(best, promise.shape)
        holds = self.holds[:, : table.known].T.astype(np.float32)
        gains, harms = gains[verbs, paints, places], harms[verbs, paints, places]
        totals = (gains @ holds) * (harms @ holds == 0)
        pairs = sum(
            np.split(gains, table.starts[1 : table.training], 1)[n] @ part > 0
            for n, part in enumerate(np.split(holds, table.starts[1 : table.training]))
        )
        phrases = [f"{VERBS[v]} {self.places[0].names[chosen[p]]}" for v, p in zip(verbs, places)]
        bits = np.array([2 + phrase_bits("placement", text) for text in phrases])
        bits = (
            (bits + 3 * (paints > 0))[:, None]
            + np.append(table.bits, 0)
            + 6 * (pairs < min(2, table.training))
        )
        self.situation.budget.charge(1500 + totals.size / 30)
        top = np.unravel_index((totals / bits**0.7).argmax(), totals.shape)
        if totals[top] < max(table.training - 1, 1):
            return []
        actions, literals = np.nonzero(totals >= totals[top] - 1e-3)
        rivals: dict[bytes, PieceRule] = {}
        for at in np.argsort(bits[actions, literals], kind="stable")[:60]:
            action, literal = actions[at], literals[at]
            rule = PieceRule(
                verbs[action],
                self.paints[paints[action]],
                chosen[places[action]],
                literal,
                bits[action, literal],
            )
            rivals.setdefault(self.effect(rule), rule)
        return list(rivals.values())[:RIVALS_PER_RULE]

    def effect(self, rule: PieceRule) -> bytes:
        shifts = np.vstack(
            [np.column_stack([part[rule.placement] for part in places[1:]]) for places in self.places]
        )
        return bytes([rule.verb, rule.paint + 1]) + bytes(shifts * self.holds[rule.literal][:, None])

    def steps(self) -> Iterator[ProgramStep]:
        pairs, chosen = self.situation.pairs, np.arange(len(self.places[0].names))
        drawn, moved = [canvas.grid for canvas, _ in pairs], np.zeros(self.table.known, bool)
        rules: list[PieceRule] = []
        rivals, errors = [], [sum(int((canvas.grid != target).sum()) for canvas, target in pairs)]
        while len(rules) < MOST_PIECE_RULES and not self.situation.budget.exhausted:
            gains, harms = self.all_outcomes(chosen, drawn)
            if not (best := self.best_rules(chosen, gains, harms, moved)):
                break
            rivals += [(len(rules), rule) for rule in best[1:]]
            rules.append(best[0])
            yield (step := self.step(rules))
            if VERBS[best[0].verb] == "move":
                copies = np.concatenate([places.copies[best[0].placement] for places in self.places])
                moved |= (self.holds[best[0].literal] & (copies > 0))[: len(moved)]
            drawn = [np.asarray(step.apply(canvas)) for canvas, _ in pairs]
            errors.append(sum(int((grid != target).sum()) for grid, (_, target) in zip(drawn, pairs)))
            if not errors[-1] or MOST_PIECE_RULES * (errors[-2] - errors[-1]) < errors[-1]:
                break  # finished, or at this rate it never will be
            useful = gains.sum(3).max((0, 1))
            chosen = chosen[np.sort(np.argsort(-useful, kind="stable")[:SHORTLIST])]
        if 2 * errors[-1] < errors[0] and sum(rule.bits for rule in rules) < 60:
            for place, rule in rivals:
                self.situation.charge(150 * len(rules))
                yield self.step([*rules[:place], rule, *rules[place + 1 :]])

    def step(self, rules: Sequence[PieceRule]) -> ProgramStep:
        kind, landmarks, text = self.kind, self.landmarks, f"for each of the {self.kind}:"
        written = [
            ([self.table.condition(r.literal)] if r.literal < len(self.table.bits) else [], r) for r in rules
        ]
        for conditions, rule in written:
            action = f"{VERBS[rule.verb]} {self.places[0].names[rule.placement]}"
            text += describe_rule(conditions, action + f" in {rule.paint}" * (rule.paint != OWN_COLOURS))
        bits = float(sum(rule.bits for rule in rules))
        return ProgramStep(text, bits, lambda canvas: draw_pieces(canvas, kind, landmarks, written))


def piece_rule_steps(situation: Situation) -> Iterator[ProgramStep]:
    for kind, cuts in distinct_kinds(situation, ["objects", "blobs", "side_objects", "colours"]):
        if all(cut.count <= MOST_MOVING_PIECES and len(cut.owner) <= MOST_MOVING_CELLS for cut in cuts):
            situation.budget.charge(4000 + sum(3500 + 60 * cut.count for cut in cuts))
            yield from PieceRuleLearner(situation, kind, cuts).steps()
