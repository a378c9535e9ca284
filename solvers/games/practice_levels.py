"""The rules of the practice games: small boards of cells, generated at random and solved by search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from arcprio import Array, shortest_path

State = tuple[int, ...]


class Tile(IntEnum):
    FLOOR = 0
    WALL = 1
    PLAYER = 2
    GOAL = 3
    HAZARD = 4
    KEY = 5
    DOOR = 6
    BOX = 7
    PLACED_BOX = 8
    ORNAMENT = 9


class Level(ABC):
    """Cells are numbered in reading order. A move is a key, or the number of the clicked cell."""

    board: Array
    start: State
    moves: Sequence[int]  # all that can have an effect
    shortest_allowed = 1

    @abstractmethod
    def __init__(self, rng: np.random.Generator, number: int) -> None:
        """A random level, perhaps with no solution. `number` counts from 0 and sets the difficulty."""

    @abstractmethod
    def apply(self, state: State, move: int) -> State | None:
        """The next state, or None if the move is fatal."""

    @abstractmethod
    def is_solved(self, state: State) -> bool: ...

    @abstractmethod
    def pieces(self, state: State) -> dict[int, Tile]:
        """What is drawn over the board."""

    def outcomes(self, state: State) -> Iterator[tuple[int, State]]:
        return ((move, after) for move in self.moves if (after := self.apply(state, move)) is not None)

    def solution(self) -> list[int]:
        """A shortest one; empty if there is none, or if nothing is to be done."""
        path = [] if self.is_solved(self.start) else shortest_path(self.start, self.outcomes, self.is_solved)
        return [move for _, move in reversed(path)]

    def pick_floor(self, rng: np.random.Generator, count: int, region: Array | bool = True) -> list[int]:
        free = np.flatnonzero((self.board == Tile.FLOOR) & region)
        return [int(cell) for cell in rng.permutation(free)[:count]]

    def scatter(self, rng: np.random.Generator, tile: Tile, count: int) -> None:
        self.board.flat[self.pick_floor(rng, count)] = tile


class Room(Level):
    """A walled room, with keys 1 to 4 for up, down, left and right."""

    moves = (1, 2, 3, 4)

    def build_room(self, rows: int, columns: int) -> None:
        self.board = np.pad(np.zeros((rows, columns), int), 1, constant_values=Tile.WALL)
        self.strides = {1: -columns - 2, 2: columns + 2, 3: -1, 4: 1}


class Walk(Room):
    """Reach the goal. Hazards come on the third level, and a door with its key on the fourth."""

    def __init__(self, rng: np.random.Generator, number: int) -> None:
        rows, columns = (5 + number + rng.integers(2, size=2)).tolist()
        self.build_room(rows, columns)
        self.shortest_allowed = 4 + 3 * number
        near = far = np.ones(self.board.shape, bool)
        if number >= 3:
            line = np.indices(self.board.shape)[rng.integers(2)] - rng.integers(3, min(rows, columns) - 1)
            (door,) = self.pick_floor(rng, 1, line == 0)
            self.board[line == 0], self.board.flat[door] = Tile.WALL, Tile.DOOR
            near, far = rng.permutation([line < 0, line > 0])
            self.board.flat[self.pick_floor(rng, 1, near)] = Tile.KEY
        self.board.flat[self.pick_floor(rng, 1, far)] = Tile.GOAL
        self.start = (*self.pick_floor(rng, 1, near), 0)  # the player, and whether it holds the key
        self.scatter(rng, Tile.WALL, rows * columns // (5 if number else 10))
        self.scatter(rng, Tile.HAZARD, 2 * max(number - 1, 0))
        self.scatter(rng, Tile.ORNAMENT, int(rng.integers(3)))
        self.board.flat[self.start[0]] = Tile.FLOOR
        self.cells = self.board.ravel().tolist()

    def apply(self, state: State, move: int) -> State | None:
        player, has_key = state
        ahead = player + self.strides.get(move, 0)
        tile = self.cells[ahead]
        if tile == Tile.WALL or (tile == Tile.DOOR and not has_key):
            return state
        return None if tile == Tile.HAZARD else (ahead, int(has_key or tile == Tile.KEY))

    def is_solved(self, state: State) -> bool:
        return bool(self.cells[state[0]] == Tile.GOAL)

    def pieces(self, state: State) -> dict[int, Tile]:
        taken = {self.cells.index(Tile.KEY): Tile.FLOOR} if state[1] else {}
        return taken | {state[0]: Tile.PLAYER}


class Push(Room):
    """Push every box onto a goal. A box in a corner is stuck for good."""

    def __init__(self, rng: np.random.Generator, number: int) -> None:
        rows, columns = rng.permutation([4 + (number > 2), 5 + (number in (1, 4))]).tolist()
        self.build_room(rows, columns)
        self.shortest_allowed = 3 + 2 * number
        boxes = self.pick_floor(rng, 1 + (number > 1), np.pad(np.ones((rows - 2, columns - 2), bool), 2))
        self.board.flat[boxes] = Tile.BOX
        player, *goals = self.pick_floor(rng, 1 + len(boxes))
        self.board.flat[goals] = Tile.GOAL
        self.scatter(rng, Tile.WALL, 1 + number)
        self.board.flat[[player, *boxes]] = Tile.FLOOR
        self.start, self.goals = (player, *sorted(boxes)), tuple(sorted(goals))
        self.walls = set(np.flatnonzero(self.board == Tile.WALL).tolist())

    def apply(self, state: State, move: int) -> State | None:
        stride, boxes = self.strides.get(move, 0), state[1:]
        ahead, beyond = state[0] + stride, state[0] + 2 * stride
        if ahead not in boxes:
            return state if ahead in self.walls else (ahead, *boxes)
        if beyond in self.walls or beyond in boxes:
            return state
        return (ahead, *sorted(beyond if box == ahead else box for box in boxes))

    def is_solved(self, state: State) -> bool:
        return state[1:] == self.goals

    def pieces(self, state: State) -> dict[int, Tile]:
        boxes = {box: Tile.PLACED_BOX if box in self.goals else Tile.BOX for box in state[1:]}
        return boxes | {state[0]: Tile.PLAYER}


class Sliders(Level):
    """Buttons at the ends of each track move its slider to the mark. Later, one drags another along."""

    def __init__(self, rng: np.random.Generator, number: int) -> None:
        tracks, self.length = (number + 3) // 2, 5 + int(rng.integers(3))
        self.shortest_allowed, self.linked = 2 + 2 * number, number in (2, 4)
        self.board = np.zeros((3 * tracks + 2, self.length + 6), int)
        self.start, self.marks = (tuple(row) for row in rng.integers(self.length, size=(2, tracks)).tolist())
        self.origins = [(3 * track + 2) * self.board.shape[1] + 3 for track in range(tracks)]
        self.buttons: dict[int, tuple[int, int]] = {}
        for track, origin in enumerate(self.origins):
            self.board.flat[origin : origin + self.length] = Tile.WALL
            self.board.flat[origin + self.marks[track] - self.board.shape[1]] = Tile.GOAL
            self.buttons |= {origin - 2: (track, -1), origin + self.length + 1: (track, 1)}
        self.moves = list(self.buttons)
        self.board.flat[self.moves] = Tile.DOOR
        self.scatter(rng, Tile.ORNAMENT, 1 + number)

    def apply(self, state: State, move: int) -> State | None:
        if move not in self.buttons:
            return state
        track, step = self.buttons[move]
        moved = (0, 1) if self.linked and track == 0 else (track,)
        return tuple(min(max(at + step * (n in moved), 0), self.length - 1) for n, at in enumerate(state))

    def is_solved(self, state: State) -> bool:
        return state == self.marks

    def pieces(self, state: State) -> dict[int, Tile]:
        return {origin + at: Tile.BOX for origin, at in zip(self.origins, state)}


class Match(Level):
    """A click turns a tile to its next colour. Copy the pattern that is set in the wall."""

    COLOURS = (Tile.BOX, Tile.PLACED_BOX, Tile.DOOR)

    def __init__(self, rng: np.random.Generator, number: int) -> None:
        rows, columns, self.colours = ((1, 3, 2), (2, 2, 2), (2, 3, 2), (2, 2, 3), (2, 3, 3))[number]
        self.shortest_allowed, panel = 2 + number, 2 * columns + 1
        self.board = np.zeros((2 * rows + 3, 2 * panel + 1), int)
        self.start, self.pattern = map(tuple, rng.integers(self.colours, size=(2, rows * columns)).tolist())
        cells = np.arange(self.board.size).reshape(self.board.shape)
        self.moves = cells[2:-1:2, panel + 2 :: 2].ravel().tolist()
        self.board[1:-1, :panel] = Tile.WALL
        self.board.flat[cells[2:-1:2, 1:panel:2]] = [self.COLOURS[colour] for colour in self.pattern]
        self.scatter(rng, Tile.ORNAMENT, number)

    def apply(self, state: State, move: int) -> State | None:
        return tuple((colour + (cell == move)) % self.colours for cell, colour in zip(self.moves, state))

    def is_solved(self, state: State) -> bool:
        return state == self.pattern

    def pieces(self, state: State) -> dict[int, Tile]:
        return {cell: self.COLOURS[colour] for cell, colour in zip(self.moves, state)}


class Collect(Level):
    """Click away every key among the clutter. From the third level, some things end the game."""

    def __init__(self, rng: np.random.Generator, number: int) -> None:
        self.board = np.zeros((7 + number + rng.integers(2, size=2)).tolist(), int)
        self.moves = self.pick_floor(rng, 2 + number)
        self.start = tuple(self.moves)  # the keys that are left
        self.board.flat[self.moves] = Tile.KEY
        for tile in (Tile.ORNAMENT, Tile.BOX, Tile.GOAL):
            self.scatter(rng, tile, int(rng.integers(1, 3 + number)))
        self.scatter(rng, Tile.HAZARD, max(number - 1, 0))
        self.board.flat[self.moves] = Tile.FLOOR

    def apply(self, state: State, move: int) -> State | None:
        if self.board.flat[move] == Tile.HAZARD:
            return None
        return tuple(cell for cell in state if cell != move)

    def is_solved(self, state: State) -> bool:
        return not state

    def pieces(self, state: State) -> dict[int, Tile]:
        return dict.fromkeys(state, Tile.KEY)


# A game's seed picks its rules from its family.
FAMILIES: dict[str, list[type[Level]]] = {"click": [Sliders, Match, Collect], "walk": [Walk], "push": [Push]}
