"""Decides which figures have moved, from two boards and no knowledge of what the figures look like.

Each colour is taken in turn, rarest first. A patch that vanished is paired with a like patch that appeared.
Pairs of different colours that touch are then joined into one figure.
"""

from typing import NamedTuple

from solvers.scout.bits import box_of, distance, flood, parts, shape_of, spread, union
from solvers.scout.board import HIDDEN, Planes, difference

MAX_SPRITE_AREA = 300  # more finds larger sprites, and takes more stretches of floor for sprites
MAX_NEW_SPRITES = 8  # more at once is taken for a pattern changing, or the view scrolling
# These three bound the work on a busy board, at the price of missing moves there.
MAX_PAIRED_AREA = 2 * MAX_SPRITE_AREA
MAX_PAIRED_PARTS = 4 * MAX_NEW_SPRITES
MAX_LOOSE_CELLS = 2 * MAX_NEW_SPRITES  # of a colour whose single cells may be sprites that touch
MAX_RESHAPED_OVERLAP = 0.5  # a patch of a new shape that overlaps the old one more has not moved


class Move(NamedTuple):
    """The cells of a figure, before and after a change."""

    was: int
    now: int

    @property
    def vector(self) -> int:
        return box_of(self.now).corner - box_of(self.was).corner


def discover(before: Planes, after: Planes, known: list[Move]) -> list[Move]:
    """The moves that explain a change, apart from those known."""
    changed = difference(before, after)
    known_was = union(move.was for move in known)
    known_now = union(move.now for move in known)
    found: list[Move] = []
    for colour in sorted(range(HIDDEN), key=lambda colour: before[colour].bit_count()):
        old, new = before[colour] & ~known_was, after[colour] & ~known_now
        pairs = pair_up(flood(changed, old), flood(changed, new))
        if not pairs and (old & changed).bit_count() == 1 and old.bit_count() <= MAX_LOOSE_CELLS:
            pairs = pair_up(old & changed, new & changed)  # one cell has left its like, or joined them

        # A colour that was only covered and uncovered by other moves is ground,
        # unless it is the other half of a figure that flips, or it moves along with one.
        moves = known + found
        vacated, entered = union(move.was for move in moves), union(move.now for move in moves)
        is_explained = not old & changed & ~entered and not new & changed & ~vacated
        areas = {move.was.bit_count() for move in found} - {1}
        is_other_half = any(pair.was.bit_count() in areas for pair in pairs)
        if is_explained and not is_other_half:
            vectors = [move.vector for move in moves if move.vector]
            pairs = [pair for pair in pairs if pair.vector in vectors]
        found += pairs
    figures = join_touching(found)
    if len(figures) > MAX_NEW_SPRITES:
        return []
    return [figure for figure in figures if figure.vector]


def pair_up(old: int, new: int) -> list[Move]:
    """Matches each old part with the nearest new part of its area, and of its shape if there is one."""
    if max(old.bit_count(), new.bit_count()) > MAX_PAIRED_AREA:
        return []
    moves = []
    unmatched = list(parts(new))
    for was in parts(old)[:MAX_PAIRED_PARTS]:
        start, shape, area = box_of(was).corner, shape_of(was), was.bit_count()
        alike = [
            now
            for now in unmatched
            if now.bit_count() == area
            and (shape_of(now) == shape or (now & was).bit_count() <= MAX_RESHAPED_OVERLAP * area)
        ]
        if alike:
            now = min(alike, key=lambda now: (shape_of(now) != shape, distance(start, box_of(now).corner)))
            unmatched.remove(now)
            moves.append(Move(was, now))
    return moves


def join_touching(moves: list[Move]) -> list[Move]:
    """Patches that touch both before and after are one figure, unless each is a single cell."""
    figures: list[Move] = []
    for move in moves:
        touching = [each for each in figures if spread(each.was) & move.was and spread(each.now) & move.now]
        if all(each.was.bit_count() == 1 for each in (move, *touching)):
            touching = []
        figures = [figure for figure in figures if figure not in touching]
        members = [move, *touching]
        figures.append(Move(union(each.was for each in members), union(each.now for each in members)))
    return figures
