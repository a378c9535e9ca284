"""Holds what a player is told against the frames themselves, with none of the code that tells it."""

import re

import numpy as np

from solvers.base.colours import COLOUR_NAMES
from solvers.players.narrator import Narrator

MOVE = re.compile(r"(\w+) (\d+)x(\d+) at (\d+),(\d+) moved ([+-]\d+),([+-]\d+) to")
BUDGET = re.compile(
    r"The (\w+) bar within (\d+)x(\d+) at (\d+),(\d+) .* is (\d+) px long: enough for about (\d+)"
)
BUDGET_TOLERANCE = 0.25  # of the actions said to be left, for a bar that is drawn in whole pixels


def region(frame, colour, x, y, width, height):
    """Pixels of one colour in a box."""
    return frame[y : y + height, x : x + width] == COLOUR_NAMES.index(colour)


def false_move(claim, before, after):
    colour, (width, height, x, y, dx, dy) = claim[0], map(int, claim[1:])
    was, now = (
        region(before, colour, x, y, width, height),
        region(after, colour, x + dx, y + dy, width, height),
    )
    if was.shape != now.shape or not all(
        edge.any() for each in (was & now,) for edge in (each[0], each[-1], each.T[0], each.T[-1])
    ):
        return True
    return max(abs(dx), abs(dy)) > 2 * max(width, height) + 3 and all(
        keeps_its_outline(frame, x + sx, y + sy, was & now)
        for frame, sx, sy in ((after, 0, 0), (before, dx, dy))
    )


def keeps_its_outline(frame, x, y, shape):
    """Is there an object of just this shape here? Then nothing came or went: it changed colour."""
    inside = np.zeros((66, 66), bool)
    inside[y + 1 : y + 1 + shape.shape[0], x + 1 : x + 1 + shape.shape[1]] = shape
    rim = (
        np.roll(inside, 1, 0) | np.roll(inside, -1, 0) | np.roll(inside, 1, 1) | np.roll(inside, -1, 1)
    ) & ~inside
    padded = np.pad(frame.astype(int), 1, constant_values=-1)
    colours = set(padded[inside].tolist())
    return len(colours) == 1 and not colours & set(padded[rim].tolist())


def false_claims(first, steps):
    """`steps` are actions with their outcomes. Returns the false claims, and counts of all by kind."""
    narrator, before, false, made = (
        Narrator(first.frame),
        first,
        [],
        dict.fromkeys(("no change", "move", "budget"), 0),
    )
    for number, (action, after) in enumerate(steps):
        narrator.observe(before, action, after)
        text = "\n".join(narrator.report())
        has_cleared = after.levels_completed > before.levels_completed
        shown = after.frames[-2] if has_cleared and len(after.frames) > 1 else after.frame
        if "no change" in text:
            made["no change"] += 1
            false += [text] * bool((before.frame != shown).any())
        for claim in MOVE.findall(text):
            made["move"] += 1
            false += [f"{number + 1}: {claim}"] * false_move(claim, before.frame, shown)
        if claim := BUDGET.search(text):
            made["budget"] += 1
            false += [f"{number + 1}: {claim[0]}"] * false_budget(claim.groups(), after, steps[number + 1 :])
        before = after
    return false, made


def false_budget(claim, now, later):
    """Its length is wrong, or it is spent sooner than was said, with no refill between."""
    colour, (width, height, x, y, length, left) = claim[0], map(int, claim[1:])

    def length_in(frame):
        return int(region(frame, colour, x, y, width, height).sum()) // min(width, height)

    if length_in(now.frame) != length:
        return True
    slack, last = 2 + BUDGET_TOLERANCE * left, length
    for played, (action, outcome) in enumerate(later, 1):
        if (
            outcome.levels_completed != now.levels_completed
            or not action.id
            or length_in(outcome.frame) > last
        ):
            return False
        last = length_in(outcome.frame)
        if not last:
            return played < left - slack
    return False
