"""A small arcengine game: click the red switch, then walk to the green goal, and avoid the pit.

A bar along the bottom ticks on every action, and the game is over when it runs out.
Action 7 undoes a move, and reaching the goal is animated. `write_tiny_game` installs this file.
"""

import numpy as np
from arcengine import ARCBaseGame, Camera, Level, Sprite

# Per level, as (column, row): the board's size, the goal and the pit. The walker starts at (0, 0).
BOARDS = [((3, 1), (2, 0), None), ((3, 2), (2, 0), (1, 0)), ((3, 3), (2, 2), (0, 1))]
MOVES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
BUDGET = 60
CELL = 8


class Tiny(ARCBaseGame):
    def __init__(self):
        levels = [Level(sprites=[Sprite([[5] * 64] * 64, name="screen")]) for _ in BOARDS]
        super().__init__("tiny", levels, Camera(), available_actions=[1, 2, 3, 4, 6, 7])

    def on_set_level(self, level):
        self.walker = self.before = (0, 0)
        self.is_open, self.left, self.sparkles = False, BUDGET, 0
        self.paint()

    def step(self):
        _, goal, pit = BOARDS[self.level_index]
        if self.action.id.value and not self.sparkles:
            self.apply(self.action.id.value, self.action.data)
        if self.is_open and self.walker == goal:
            self.sparkles += 1
            self.paint()
            if self.sparkles < 3:
                return
            self.next_level()
        else:
            self.paint()
            if self.walker == pit or not self.left:
                self.lose()
        self.complete_action()

    def apply(self, action, data):
        (columns, rows), _, _ = BOARDS[self.level_index]
        self.left -= 1
        if action in MOVES:
            x, y = self.walker[0] + MOVES[action][0], self.walker[1] + MOVES[action][1]
            if 0 <= x < columns and 0 <= y < rows:
                self.before, self.walker = self.walker, (x, y)
        elif action == 7:
            self.walker = self.before
        elif action == 6 and 48 <= data["x"] < 56 and 8 <= data["y"] < 16:
            self.is_open = True

    def paint(self):
        (columns, rows), goal, pit = BOARDS[self.level_index]
        pixels = np.full((64, 64), 5, np.int8)
        pixels[CELL : CELL * (rows + 1), CELL : CELL * (columns + 1)] = 2
        for cell, colour in ((goal, 14), (pit, 4), (self.walker, 9 + self.sparkles)):
            if cell:
                x, y = CELL * (cell[0] + 1), CELL * (cell[1] + 1)
                pixels[y : y + CELL, x : x + CELL] = colour
        pixels[8:16, 48:56] = 11 if self.is_open else 8
        pixels[63, :] = 3
        pixels[63, : self.left] = 12
        self.current_level.get_sprites()[0].pixels = pixels
