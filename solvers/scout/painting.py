"""The effect model for clicks that turn a tile, and perhaps its neighbours, to the next colour."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from arcprio import CLICK, Action, Array, connect
from solvers.scout.cells import find_cell_grid
from solvers.scout.goals import Goals, Relation
from solvers.scout.motion import box_gap
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.scene import Piece, Scene, Transition, Vector

MAX_TILES = 100
LINKED_BONUS = 20  # blind search all but never solves linked tiles


class Painting(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals
        self.next_colour: dict[int, int] = {}
        self.reach: set[Vector] = set()  # the tiles that a click turns, in steps from the clicked one
        self.is_linked = False  # a click has turned several tiles just as foreseen

    def begin_level(self, scene: Scene) -> None:
        self.board: list[Piece] = []
        self.tries: Counter[tuple[int, ...]] = Counter()
        self.surprises = 0
        self.planned: set[Action] = set()  # the clicks of the last offer
        self.aim: Relation | None = None
        self.first_colours = {piece[1:]: piece.colour for piece in scene.pieces}
        self.grid, self.by_cell = find_cell_grid(scene.frame), False

    def tiles(self, scene: Scene) -> list[Piece]:
        """The scene's objects or, where tiles of one colour merge, the cells of its grid."""
        return self.grid.pieces(scene.frame) if self.grid and self.by_cell else scene.pieces

    def observe(self, transition: Transition) -> bool:
        action = transition.action
        if action.id != CLICK or transition.died or not transition.changed[action.y, action.x]:
            self.surprises += action in self.planned
            return False
        self.by_cell |= bool(self.grid) and not transition.only_recolours and not self.board
        before = self.tiles(transition.before)
        after = {tile[1:]: tile.colour for tile in self.tiles(transition.after)}
        changed = [tile for tile in before if after.get(tile[1:], tile.colour) != tile.colour]
        clicked = next(
            (tile for tile in changed if box_gap(tile, Piece(0, 0, action.y, action.x, 1, 1)) < 0), None
        )
        if not clicked:
            return False
        turned = [tile for tile in changed if tile.shape == clicked.shape]
        colours = {tile.colour: after[tile[1:]] for tile in turned}
        if clicked[1:] not in [tile[1:] for tile in self.board]:
            palette = {*self.next_colour, *self.next_colour.values(), *colours, *colours.values()}
            alike = [
                t for t in before if t.shape == clicked.shape and (t.colour in palette or not self.by_cell)
            ]
            self.board = next((p for p in self.panels(transition.before, alike) if clicked in p), [clicked])
        cells = dict(zip((tile[1:] for tile in self.board), grid_places(self.board)))
        y, x = cells[clicked[1:]]
        reach = {(cells[tile[1:]][0] - y, cells[tile[1:]][1] - x) for tile in turned if tile[1:] in cells}
        expected = {step for step in self.reach if (y + step[0], x + step[1]) in cells.values()}
        foreseen = reach == expected and colours.items() <= self.next_colour.items()
        self.surprises += bool(expected - reach)
        self.reach = (self.reach - expected) | reach
        self.next_colour |= colours
        self.is_linked |= foreseen and len(reach) > 1
        return foreseen

    def panels(self, scene: Scene, tiles: list[Piece]) -> list[list[Piece]]:
        """Groups of tiles that lie close together, in line and on the same surround."""
        tiles = tiles[: 4 * MAX_TILES]
        _, _, top, left, height, width = np.array(tiles).T
        dy, dx = abs(top[:, None] - top), abs(left[:, None] - left)
        if self.by_cell:
            linked = dy + dx == height
        else:
            surround = scene.frame[top - 1, left - 1]
            linked = (np.minimum(dy, dx) == 0) & (dy <= 2 * height + 1) & (dx <= 2 * width + 1)
            linked &= surround[:, None] == surround
        root = connect(len(tiles), *np.triu(linked, 1).nonzero())
        return [without_strays([tiles[i] for i in (root == first).nonzero()[0]]) for first in np.unique(root)]

    def patterns(self, scene: Scene, colours: list[int]) -> Iterator[tuple[Relation, tuple[int, ...]]]:
        """What the board might have to show: another panel's pattern, or one colour all over."""
        layout = grid_places(self.board)
        kinds: dict[int, list[Piece]] = {}
        for tile in self.tiles(scene):
            if not self.by_cell or tile.colour in {*colours, *self.next_colour.values()}:
                kinds.setdefault(tile.shape, []).append(tile)
        for tiles in kinds.values():
            for panel in self.panels(scene, tiles) if len(tiles) >= len(layout) else ():
                if panel[0][2:] != self.board[0][2:] and grid_places(panel) == layout:
                    yield Relation("copying", 0, 0, True, False), tuple(tile.colour for tile in panel)
        initial = [self.first_colours.get(tile[1:]) for tile in self.board]
        rarest = min(initial, key=initial.count)
        if rarest in self.next_colour and len(set(initial)) > 1:
            wanted = tuple(self.next_colour[c] if c == rarest else c or 0 for c in initial)
            yield Relation("highlighted", 0, 0, True, False), wanted
        for colour in dict.fromkeys([*self.next_colour.values(), *colours]):
            yield Relation("all turned", colour, colour, False, False), (colour,) * len(layout)

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        self.aim, self.planned = None, set()
        if not 1 < len(self.board) <= MAX_TILES or self.surprises > 4 or CLICK not in offered:
            return None
        colour_of = {piece[1:]: piece.colour for piece in self.tiles(scene)}
        colours = [colour_of.get(tile[1:], -1) for tile in self.board]
        best = None
        for relation, wanted in self.patterns(scene, colours) if -1 not in colours else ():
            if list(wanted) == colours:
                self.tries[wanted] = max(self.tries[wanted], 3)
            elif clicks := self.clicks_for(colours, wanted):
                gain = (
                    self.goals.appeal(relation)
                    * (LINKED_BONUS if self.is_linked else 1)
                    / 4 ** self.tries[wanted]
                )
                actions = [
                    click_on(scene, self.board[tile]._replace(colour=colours[tile])) for tile in clicks
                ]
                plan = Plan(actions, gain, self.goals.purpose(relation), str(relation))
                if not best or plan.worth > best.worth:
                    best, self.aim, self.planned = plan, relation, set(actions)
        return best

    def clicks_for(self, colours: list[int], wanted: tuple[int, ...]) -> list[int]:
        turns, period = [], 0
        for colour, goal in zip(colours, wanted):
            orbit = [colour]
            while orbit[-1] in self.next_colour and self.next_colour[orbit[-1]] not in orbit:
                orbit.append(self.next_colour[orbit[-1]])
            if goal not in orbit and self.next_colour.get(goal) == colour:
                orbit = [colour, goal]  # two colours may both turn into a third, and back
            if goal not in orbit and orbit[-1] in self.next_colour:
                return []
            turns.append(orbit.index(goal) if goal in orbit else len(orbit))  # else, see what comes next
            period = max(period, len(orbit))
        if len(self.reach) > 1:
            places = grid_places(self.board)
            effect = np.array([[(y - v, x - u) in self.reach for v, u in places] for y, x in places], int)
            turns = solve_modulo(effect, np.array(turns), max(period, 2))
        return [tile for tile, count in enumerate(turns) for _ in range(count)]

    def explain_win(self, transition: Transition) -> None:
        if self.aim and transition.action in self.planned:
            self.goals.record_win([self.aim])

    def objects(self) -> list[list[Any]]:
        return [[*tile.box, "tile"] for tile in self.board[:16]]


def click_on(scene: Scene, tile: Piece) -> Action:
    ys, xs = (scene.frame == tile.colour).nonzero()
    middle = (abs(ys - tile.centre[0]) + abs(xs - tile.centre[1])).argmin()
    return Action(CLICK, int(xs[middle]), int(ys[middle]))


def without_strays(tiles: list[Piece]) -> list[Piece]:
    """Drops tiles that are alone in their row or column of a grid."""
    rows, columns = Counter(tile.top for tile in tiles), Counter(tile.left for tile in tiles)
    grid = [tile for tile in tiles if rows[tile.top] > 1 and columns[tile.left] > 1]
    return grid if len(grid) >= 4 else tiles


def grid_places(tiles: list[Piece]) -> list[Vector]:
    rows, columns = sorted({tile.top for tile in tiles}), sorted({tile.left for tile in tiles})
    return [(rows.index(tile.top), columns.index(tile.left)) for tile in tiles]


def solve_modulo(matrix: Array, wanted: Array, modulus: int) -> list[int]:
    """Some x with matrix @ x = wanted, by Gaussian elimination; empty if it finds none."""
    rows = np.column_stack([matrix, wanted]) % modulus
    pivots: list[int] = []
    for column in range(matrix.shape[1]):
        usable = [row for row in range(len(pivots), len(rows)) if np.gcd(rows[row, column], modulus) == 1]
        if usable:
            pivot = rows[usable[0]] * pow(int(rows[usable[0], column]), -1, modulus) % modulus
            rows[usable[0]] = rows[len(pivots)]
            rows = (rows - np.outer(rows[:, column], pivot)) % modulus
            rows[len(pivots)] = pivot
            pivots.append(column)
    solution = np.zeros(matrix.shape[1], int)
    solution[pivots] = rows[: len(pivots), -1]
    return [] if ((matrix @ solution - wanted) % modulus).any() else solution.tolist()
