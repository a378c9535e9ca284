"""Generated games for scout. A seed draws the colours, scale and layout. Scout has code for none."""

import numpy as np

from arcprio import RESET, Action, GameState, Observation
from solvers.games.game import Game

STEPS = {1: (-1, 0), 2: (1, 0), 3: (0, -1), 4: (0, 1)}
SIZE = 9


class Generated(Game):
    """`apply` returns False for a fatal action. Each level is laid out afresh."""

    game_id, level_count, offered = "generated", 3, (1, 2, 3, 4)

    def __init__(self, seed=0, features=()):
        self.seed, self.features, self.level = seed, features, 0
        rng = np.random.default_rng(seed)
        self.colours, self.scale = rng.permutation(16).astype(np.uint8), int(rng.integers(4, 8))

    def start(self):
        self.set_up(np.random.default_rng([self.seed, self.level]))
        return self.show([])

    def step(self, action):
        if action.id == RESET:
            return self.start()
        if self.apply(action.id, (action.y // self.scale, action.x // self.scale)) is False:
            return self.show([], GameState.GAME_OVER)
        if not self.won():
            return self.show([])
        last, self.level = self.show([]).frames, self.level + 1
        self.start()
        return self.show(last, GameState.WIN if self.level == self.level_count else GameState.NOT_FINISHED)

    def show(self, earlier, state=GameState.NOT_FINISHED):
        cells = np.zeros((SIZE, SIZE), int)
        self.draw(cells)
        frame = np.kron(cells, np.ones((self.scale, self.scale), int))
        frame = np.pad(frame, (0, 64 - len(frame)), constant_values=1)
        return Observation([*earlier, self.colours[frame]], self.offered, state, self.level)

    def random_action(self, rng):
        y, x = (rng.integers(SIZE, size=2) * self.scale + self.scale // 2).tolist()
        key = int(rng.choice(self.offered))
        return Action(key, x, y) if key == 6 else Action(key)


class Maze(Generated):
    """A walk to a goal, with any of these: box, ice, portal, door, patrol, twin, lava, coins, delay."""

    def set_up(self, rng):
        inner = [(y, x) for y in range(1, SIZE - 1) for x in range(1, SIZE - 1) if y != 4]
        free = [inner[index] for index in rng.permutation(len(inner))]

        def place(feature, count):
            return [free.pop() for _ in range(count)] if feature in self.features else []

        self.player, self.goal, self.walls = free.pop(), free.pop(), [free.pop() for _ in range(4)]
        self.boxes, self.ice, self.portals = place("box", 2), place("ice", 8), place("portal", 2)
        self.keys, self.doors, self.twin = place("door", 1), place("door", 3), place("twin", 1)
        self.lava, self.coins = place("lava", 5), place("coins", 4)
        self.waiting = [1, 1]
        self.patrol = [(4, 2)] if "patrol" in self.features else []
        self.way = 1

    def is_open(self, cell):
        return min(cell) >= 0 and max(cell) < SIZE and cell not in self.walls + self.doors

    def move(self, dy, dx):
        ahead = self.player[0] + dy, self.player[1] + dx
        beyond = ahead[0] + dy, ahead[1] + dx
        if ahead in self.boxes and self.is_open(beyond) and beyond not in self.boxes:
            self.boxes[self.boxes.index(ahead)] = beyond
        if not self.is_open(ahead) or ahead in self.boxes:
            return
        self.player = self.portals[1 - self.portals.index(ahead)] if ahead in self.portals else ahead
        if ahead in self.ice:
            self.move(dy, dx)

    def apply(self, key, cell):
        if "delay" in self.features:
            key, *self.waiting = [*self.waiting, key]
        dy, dx = STEPS[key]
        self.move(dy, dx)
        self.twin = [(y + dy, x - dx) if self.is_open((y + dy, x - dx)) else (y, x) for y, x in self.twin]
        for y, x in self.patrol:
            self.way *= 1 if self.is_open((y, x + self.way)) else -1
            self.patrol = [(y, x + self.way)]
        if self.player in self.keys:
            self.keys = self.doors = []
        self.coins = [coin for coin in self.coins if coin != self.player]
        return self.player not in self.lava

    def won(self):
        return self.player == self.goal and not self.coins

    def draw(self, cells):
        ground = self.walls, [self.goal], self.ice, self.portals, self.keys, self.doors, self.lava, self.coins
        for colour, places in enumerate([*ground, self.boxes, self.patrol, self.twin, [self.player]], 1):
            for place in places:
                cells[place] = colour


class Lights(Generated):
    """A click flips a light and its neighbours. All must be put out."""

    offered = (6,)

    def set_up(self, rng):
        self.lit = np.zeros((SIZE, SIZE), bool)
        for cell in rng.permutation(25)[:9]:
            self.apply(6, (2 + cell // 5, 2 + cell % 5))

    def apply(self, key, cell):
        if min(cell) >= 2 and max(cell) < 7:
            self.lit ^= abs(np.indices((SIZE, SIZE)) - np.reshape(cell, (2, 1, 1))).sum(0) <= 1

    def won(self):
        return not self.lit[2:7, 2:7].any()

    def draw(self, cells):
        cells[2:7, 2:7] = 2 + self.lit[2:7, 2:7]


class Copy(Generated):
    """A click flips one cell of a canvas, which must come to look like the pattern beside it."""

    offered = (6,)

    def set_up(self, rng):
        self.pattern, self.canvas = rng.permutation(15).reshape(5, 3) % 2, np.zeros((5, 3), int)

    def apply(self, key, cell):
        if 2 <= cell[0] < 7 and 5 <= cell[1] < 8:
            self.canvas[cell[0] - 2, cell[1] - 5] ^= 1

    def won(self):
        return (self.canvas == self.pattern).all()

    def draw(self, cells):
        cells[2:7, 1:4], cells[2:7, 5:8] = 2 + self.pattern, 2 + self.canvas


class Rings(Generated):
    """Two buttons turn two crossing rows of tiles. Nothing wins."""

    offered = (6,)
    rows = (tuple((4, x) for x in range(0, 9, 2)), tuple((y, 4) for y in range(0, 9, 2)))

    def set_up(self, rng):
        self.tiles = dict(zip(dict.fromkeys(sum(self.rows, ())), rng.permutation(9) + 2))

    def apply(self, key, cell):
        for row, button in zip(self.rows, [(8, 0), (8, 8)]):
            if cell == button:
                self.tiles |= dict(zip(row, np.roll([self.tiles[slot] for slot in row], 1)))

    def won(self):
        return False

    def draw(self, cells):
        cells[8, [0, 8]] = 12
        for slot, colour in self.tiles.items():
            cells[slot] = colour

    def random_action(self, rng):
        return Action(6, int(rng.integers(2)) * 8 * self.scale, 8 * self.scale)


class Tanks(Generated):
    """A button pours from one tank to the other. Each has a float, and the left one must reach a mark."""

    offered = (6,)

    def set_up(self, rng):
        self.depth, self.mark = [(2, 5), (6, 1), (1, 6)][self.level % 3]

    def apply(self, key, cell):
        self.depth = int(np.clip(self.depth + (cell == (8, 0)) - (cell == (8, 8)), 1, 6))

    def won(self):
        return self.depth == self.mark

    def draw(self, cells):
        cells[8, [0, 8]], cells[7 - self.mark, 0] = 12, 3
        for column, depth, colour in ((2, self.depth, 3), (6, 7 - self.depth, 4)):
            cells[8 - depth : 8, column], cells[7 - depth, column] = 2, colour


class Pieces(Generated):
    """The keys steer whichever of three pieces was picked by a click."""

    shapes = (np.s_[:1, :2], np.s_[:2, :1], np.s_[:2, :3])
    offered = (1, 2, 3, 4, 6)

    def set_up(self, rng):
        self.corners, self.picked = [(1, int(rng.integers(6))), (3, int(rng.integers(6))), (6, 2)], 0

    def cells_of(self, index, corner=None):
        y, x = corner or self.corners[index]
        return {(y + dy, x + dx) for dy, dx in np.argwhere(np.ones((3, 3))[self.shapes[index]]).tolist()}

    def apply(self, key, cell):
        if key in STEPS:
            corner = tuple(np.add(self.corners[self.picked], STEPS[key]).tolist())
            others = set().union(*(self.cells_of(index) for index in range(3) if index != self.picked))
            if all(
                0 <= min(it) <= max(it) < SIZE and it not in others
                for it in self.cells_of(self.picked, corner)
            ):
                self.corners[self.picked] = corner
        else:
            self.picked = next((index for index in range(3) if cell in self.cells_of(index)), self.picked)

    def won(self):
        return False

    def draw(self, cells):
        for index in range(3):
            for cell in self.cells_of(index):
                cells[cell] = 2 + (index == self.picked)

    def random_action(self, rng):
        action = super().random_action(rng)
        y, x = np.multiply(self.corners[rng.integers(3)], self.scale).tolist()
        return Action(6, x + 1, y + 1) if action.id == 6 else action


class Encore(Maze):
    """The last coin freezes the board, and the win comes twelve actions later."""

    def set_up(self, rng):
        self.features, self.frozen = ["coins"], 0
        super().set_up(rng)

    def apply(self, key, cell):
        self.frozen += not self.coins
        return self.frozen > 0 or super().apply(key, cell)

    def won(self):
        return self.frozen == 12


class Ferry(Maze):
    """Two trips from a harmless mark to the goal win. Nothing shows how many have been made."""

    def set_up(self, rng):
        super().set_up(rng)
        self.walls, self.halves = [], 0
        self.goal, self.player, self.lava = (2, 2), (4, 4), [(2, 6)]

    def apply(self, key, cell):
        self.move(*STEPS[key])
        self.halves += self.player == (self.goal if self.halves % 2 else self.lava[0])

    def won(self):
        return self.halves == 4


class Place(Maze):
    """One click picks the piece up, which changes its colour, and the next puts it down anywhere."""

    offered = (6,)

    def apply(self, key, cell):
        if not self.twin and cell == self.player:
            self.twin = [cell]
        elif self.twin and self.is_open(cell):
            self.player, self.twin = cell, []

    def draw(self, cells):
        super().draw(cells)
        cells[self.player] -= bool(self.twin)
