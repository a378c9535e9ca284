"""Finds figures that have moved between two boards, with no knowledge of them."""

from typing import NamedTuple

from solvers.scout.bits import box_of, distance, flood, parts, shape_of, spread, union
from solvers.scout.board import HIDDEN, Planes, difference

MAX_THING_AREA = 300
MAX_NEW_MOVERS = 8  # more at once is a pattern changing, or the view scrolling


class Piece(NamedTuple):
    """Some cells before a change, and what became of them."""

    was: int
    now: int

    @property
    def vector(self) -> int:
        return box_of(self.now).corner - box_of(self.was).corner


def discover(before: Planes, after: Planes, known: list[Piece]) -> list[Piece]:
    """The figures that have moved, apart from those known. Rare colours are likelier to be figures."""
    pieces, changed = list(known), difference(before, after)
    known_was, known_now = union(piece.was for piece in known), union(piece.now for piece in known)
    for colour in sorted(range(HIDDEN), key=lambda colour: before[colour].bit_count()):
        old, new = before[colour] & ~known_was, after[colour] & ~known_now
        left, entered = union(piece.was for piece in pieces), union(piece.now for piece in pieces)
        is_ground = not old & changed & ~entered and not new & changed & ~left
        vectors = [piece.vector for piece in pieces if piece.vector]
        found = pair_up(flood(changed, old), flood(changed, new))
        if not found and (old & changed).bit_count() == 1 and old.bit_count() <= 2 * MAX_NEW_MOVERS:
            found = pair_up(old & changed, new & changed)  # one cell has left its like, or joined them
        halves = {piece.was.bit_count() for piece in pieces[len(known) :]} - {1}  # of a figure that flips
        is_ground = is_ground and not any(piece.was.bit_count() in halves for piece in found)
        pieces += [piece for piece in found if piece.vector in vectors or not is_ground]
    figures = joined(pieces[len(known) :])
    return [figure for figure in figures if figure.vector] if len(figures) <= MAX_NEW_MOVERS else []


def pair_up(sources: int, sinks: int) -> list[Piece]:
    """Matches each part of one set with the nearest of its size in another, of its shape if there is one."""
    if max(sources.bit_count(), sinks.bit_count()) > 2 * MAX_THING_AREA:
        return []
    pieces, free = [], list(parts(sinks))
    for was in parts(sources)[: 4 * MAX_NEW_MOVERS]:
        start, shape, area = box_of(was).corner, shape_of(was), was.bit_count()
        alike = [now for now in free if now.bit_count() == area]
        if alike := [now for now in alike if shape_of(now) == shape or 2 * (now & was).bit_count() <= area]:
            now = min(alike, key=lambda now: (shape_of(now) != shape, distance(start, box_of(now).corner)))
            free.remove(now)
            pieces.append(Piece(was, now))
    return pieces


def joined(pieces: list[Piece]) -> list[Piece]:
    """Pieces that touch both before and after are one figure, unless each is a single cell."""
    figures: list[Piece] = []
    for piece in pieces:
        touching = [f for f in figures if spread(f.was) & piece.was and spread(f.now) & piece.now]
        touching *= any(each.was.bit_count() > 1 for each in (piece, *touching))
        figures = [figure for figure in figures if figure not in touching]
        figures.append(Piece(*(union(cells) for cells in zip(piece, *touching))))
    return figures
