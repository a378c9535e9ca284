"""Which objects an action moved, and by how much."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arcprio import Array, segment
from solvers.scout.scene import HIDDEN, SIDE, Piece, Scene, Transition, Vector, join_diagonals, piece_of

MAX_MOVERS = 48
MAX_FIGURE_PARTS = 10
MATCH_SHARE = 0.7


def colours_at(frame: Array, ys: Array, xs: Array) -> Array:
    """Pixels outside the frame read as hidden."""
    inside = (ys >= 0) & (ys < SIDE) & (xs >= 0) & (xs < SIDE)
    return np.where(inside, frame[ys % SIDE, xs % SIDE], HIDDEN)


@dataclass(frozen=True, eq=False)
class Sprite:
    """Pixels that move as one."""

    ys: Array
    xs: Array
    colours: Array

    def shifted(self, dy: int, dx: int) -> "Sprite":
        moved = replace(self, ys=self.ys + dy, xs=self.xs + dx)
        moved.__dict__.update(palette=self.palette, outline=self.outline.moved(dy, dx))
        return moved

    def keep(self, chosen: Array) -> "Sprite":
        return Sprite(self.ys[chosen], self.xs[chosen], self.colours[chosen])

    def joined(self, other: "Sprite") -> "Sprite":
        ys, xs = np.append(self.ys, other.ys), np.append(self.xs, other.xs)
        first = np.unique(ys * 4 * SIDE + xs, return_index=True)[1]
        return Sprite(ys[first], xs[first], np.append(self.colours, other.colours)[first])

    @cached_property
    def palette(self) -> Array:
        return np.bincount(self.colours, minlength=HIDDEN + 1) > 0

    @cached_property
    def outline(self) -> Piece:
        """The whole sprite, in its main colour."""
        return piece_of(int(np.bincount(self.colours).argmax()), self.ys, self.xs)

    @property
    def look(self) -> int:
        return self.outline.shape * 32 + self.outline.colour

    @property
    def place(self) -> Vector:
        return self.outline.top, self.outline.left

    @cached_property
    def visible(self) -> tuple[Array, Array]:
        inside = (self.ys >= 0) & (self.ys < SIDE) & (self.xs >= 0) & (self.xs < SIDE)
        return self.ys[inside], self.xs[inside]

    def match(self, frame: Array, shift: Vector = (0, 0)) -> float:
        """The share of pixels that show any of the sprite's colours: a sprite may turn as it moves."""
        seen = colours_at(frame, self.ys + shift[0], self.xs + shift[1])
        return int(np.count_nonzero(self.palette[seen])) / max(1, int(np.count_nonzero(seen != HIDDEN)))

    def find_in(self, scene: Scene) -> "Sprite | None":
        """The one place in another scene where this sprite is drawn, perhaps turned."""
        main = self.parts[0].outline
        alike = [piece for piece in scene.pieces if (piece.colour, *piece[4:]) == (main.colour, *main[4:])]
        copies = [self.shifted(piece.top - main.top, piece.left - main.left) for piece in alike[:8]]
        copies = [copy for copy in copies if copy.match(scene.frame) == 1]
        if len(copies) != 1:
            return None
        return Sprite(*copies[0].visible, scene.frame[copies[0].visible])

    def is_drawn_in(self, frame: Array) -> bool:
        return bool((colours_at(frame, self.ys, self.xs) == self.colours).all())

    @cached_property
    def parts(self) -> list["Sprite"]:
        """Its patches of one colour, largest first."""
        canvas = np.full((self.outline.height, self.outline.width), HIDDEN, np.uint8)
        within = self.ys - self.outline.top, self.xs - self.outline.left
        canvas[within] = self.colours
        labels = join_diagonals(segment(canvas)).labels[within]
        sizes = np.bincount(labels)
        return [self.keep(labels == label) for label in (-sizes).argsort(kind="stable") if sizes[label]]


def sprite_of(scene: Scene, members: list[int]) -> Sprite:
    """The given segments, with the specks that they enclose."""
    s = scene.segments
    bottom, right = s.top + s.height, s.left + s.width
    chosen = (s.top >= s.top[members].min()) & (bottom <= bottom[members].max())
    chosen &= (s.left >= s.left[members].min()) & (right <= right[members].max()) & (s.area <= 4)
    if 2 * s.area[members].sum() < np.ptp([*s.top[members], *bottom[members]]) * np.ptp(
        [*s.left[members], *right[members]]
    ):
        chosen[:] = False
    chosen[members] = True
    ys, xs = chosen[s.labels].nonzero()
    return Sprite(ys, xs, scene.frame[ys, xs])


def find_moves(transition: Transition, hint: Vector | None = None) -> dict[Vector, list[int]]:
    """The segments of the earlier scene that moved, by displacement. `hint` is the one expected."""
    if hint not in transition.moves:
        transition.moves[hint] = match_objects(transition, hint)
    return transition.moves[hint]


def match_objects(transition: Transition, hint: Vector | None) -> dict[Vector, list[int]]:
    before, after = transition.before, transition.after
    backdrop = before.colour_areas.argmax()
    sources, sinks = transition.touched(before), transition.touched(after)
    sources = sources[before.is_object[sources] & (before.segments.colour[sources] != backdrop)]
    if len(sources) > MAX_MOVERS or len(sinks) > 2 * MAX_MOVERS:
        return {}
    arrivals = [after.pieces[index] for index in sinks if after.is_object[index]]
    options = {index: shifts_of(transition, index, arrivals, hint) for index in sources.tolist()}
    options |= turned_figures(transition, sources.tolist(), sinks.tolist())
    votes: Counter[Vector] = Counter()
    for index, shifts in options.items():
        votes.update(dict.fromkeys(shifts, int(before.segments.area[index])))
    moves: dict[Vector, list[int]] = {}
    for index, shifts in options.items():
        if shifts:
            best = max(
                shifts, key=lambda shift: (shift == hint, votes[shift], -abs(shift[0]) - abs(shift[1]))
            )
            moves.setdefault(best, []).append(index)
    moves = {shift: [i for i in moves[shift] if not is_floor(before, i, shift, moves)] for shift in moves}
    return {shift: members for shift, members in moves.items() if members}


def turned_figures(transition: Transition, sources: list[int], sinks: list[int]) -> dict[int, list[Vector]]:
    """A figure of several colours that turns as it steps: its parts move unequally, but keep their areas."""
    figures: list[dict[tuple[tuple[int, int], ...], list[int]]] = []
    scenes = transition.before, transition.after
    if not 2 <= len(sources) <= MAX_FIGURE_PARTS or len(sinks) > MAX_FIGURE_PARTS:
        return {}
    was, now = (
        {index: (scene.pieces[index].colour, int(scene.segments.area[index])) for index in touched}
        for scene, touched in zip(scenes, (sources, sinks))
    )
    for scene, own, other in zip(scenes, (was, now), (now, was)):
        kept = [i for i, part in own.items() if part in other.values() and scene.colour_areas[part[0]] < 100]
        figures.append(
            {tuple(sorted(own[i] for i in group)): group for group in touching_groups(scene, kept)}
        )
    shifts: dict[int, list[Vector]] = {}
    for parts in [parts for parts in figures[0] if parts in figures[1] and parts[0][0] != parts[-1][0]]:
        old, new = (
            np.min([scene.pieces[i][2:4] for i in figure[parts]], axis=0)
            for scene, figure in zip(scenes, figures)
        )
        dy, dx = (new - old).tolist()
        boxes = [transition.before.pieces[index] for index in figures[0][parts]]
        if not dy and not dx and len({box[4:] for box in boxes}) > 1:
            continue  # something small has moved about on something larger
        shifts |= {index: [(dy, dx)] if dy or dx else [] for index in figures[0][parts]}
    return shifts


def shifts_of(transition: Transition, index: int, sinks: list[Piece], hint: Vector | None) -> list[Vector]:
    piece = transition.before.pieces[index]
    alike = [sink for sink in sinks if sink.colour == piece.colour]
    exact = [(sink.top - piece.top, sink.left - piece.left) for sink in alike if sink.shape == piece.shape]
    if exact or not alike:
        return exact
    # Turned, or partly hidden: line up either corner of the boxes, and compare pixels.
    guesses = {hint} if hint else set()
    for sink in alike[:4]:
        if (
            abs(sink.height - piece.height) + abs(sink.width - piece.width)
            <= (piece.height + piece.width) // 4
        ):
            dy, dx = sink.top - piece.top, sink.left - piece.left
            guesses |= {(dy, dx), (dy + sink.height - piece.height, dx + sink.width - piece.width)}
    ys, xs = transition.before.pixels(index)
    frame = transition.after.frame
    needed = max(MATCH_SHARE * len(ys), int(np.count_nonzero(frame[ys, xs] == piece.colour)) + 1)
    return [
        (dy, dx)
        for dy, dx in sorted(guesses)
        if np.count_nonzero(colours_at(frame, ys + dy, xs + dx) == piece.colour) >= needed
    ]


def is_floor(scene: Scene, index: int, shift: Vector, moves: dict[Vector, list[int]]) -> bool:
    """A tile of the common floor seems to move when something steps onto it and off its like."""
    tile = scene.pieces[index]
    return any(
        math.dist(tile.centre, other.moved(*step).centre) <= 1.5
        and scene.colour_areas[tile.colour] > 2 * scene.colour_areas[other.colour]
        and (step != shift or scene.colour_areas[tile.colour] > 8 * scene.segments.area[index])
        and 2 * other.height * other.width > tile.height * tile.width
        for step, members in moves.items()
        for other in map(scene.pieces.__getitem__, members)
    )


def touching_groups(scene: Scene, members: list[int]) -> list[list[int]]:
    """Splits segments into groups whose boxes touch, largest first."""
    groups: list[list[int]] = []
    for index in members:
        near = [
            g for g in groups if any(box_gap(scene.pieces[index], scene.pieces[other]) <= 0 for other in g)
        ]
        groups = [g for g in groups if g not in near] + [[index, *(other for g in near for other in g)]]
    return sorted(groups, key=lambda group: -scene.segments.area[group].sum())


def box_gap(a: Piece, b: Piece) -> int:
    """Pixels between two boxes: 0 when they touch, less when they overlap."""
    return max(
        a.top - b.top - b.height,
        b.top - a.top - a.height,
        a.left - b.left - b.width,
        b.left - a.left - a.width,
    )
