"""Practice games: our own small games in NumPy, which behave as the official engine's do."""

import re
from dataclasses import dataclass

import numpy as np

from arcprio import CLICK, RESET, UNDO, Action, Array, GameState, Observation
from solvers.games.game import Game, GameIsOver
from solvers.games.practice_levels import FAMILIES, Level, State, Tile

PRACTICE_NAMES = tuple(f"practice-{family}" for family in FAMILIES)
PRACTICE_LEVEL_COUNT = 5


@dataclass(frozen=True)
class PracticeRecipe:
    family: str
    seed: int = 0
    kind = "practice"

    @property
    def game_id(self) -> str:
        return f"practice-{self.family}" + (f"-{self.seed}" if self.seed else "")

    def open(self) -> "PracticeGame":
        return PracticeGame(self)


def find_practice_recipe(name: str) -> PracticeRecipe | None:
    """`practice-walk` has seed 0, and `practice-walk-17` seed 17."""
    match = re.fullmatch(rf"practice-({'|'.join(FAMILIES)})(?:-([0-9]{{1,18}}))?", name.lower())
    return PracticeRecipe(match[1], int(match[2] or 0)) if match else None


def generate_level(rules: type[Level], rng: np.random.Generator, number: int) -> tuple[Level, list[int]]:
    """A level that is solvable and not too short, with a shortest solution."""
    while True:
        level = rules(rng, number)
        if len(solution := level.solution()) >= level.shortest_allowed:
            return level, solution


class Look:
    """A game's colours, sprites and budget bar, and where its boards stand in the frame."""

    ROOM = 58  # pixels that a board may take, clear of a bar on any edge

    def __init__(self, rng: np.random.Generator) -> None:
        *self.colours, self.trim, self.margin, self.bar, self.spent = rng.permutation(16).tolist()
        if rng.random() < 0.5:
            self.margin = self.colours[rng.choice([Tile.FLOOR, Tile.WALL])]
        self.largest_cell = int(rng.integers(3, 8))
        self.shapes = rng.choice(["square", "square", "ring", "cross", "spot", "capped"], len(Tile))
        self.shapes[[Tile.FLOOR, Tile.WALL]] = "square"
        self.shapes[[Tile.PLACED_BOX, Tile.DOOR]] = self.shapes[Tile.BOX]
        self.anchor = rng.random(2) if rng.random() < 0.5 else np.array([0.5, 0.5])
        self.bar_turns, self.bar_thickness = int(rng.integers(4)), int(rng.integers(1, 3))
        self.bar_inset = int(rng.choice([0, 0, 4, 12]))

    def fit(self, board: Array) -> None:
        self.cell = min(self.largest_cell, self.ROOM // max(board.shape))
        slack = self.ROOM - self.cell * np.array(board.shape)
        self.top, self.left = (3 + self.anchor * slack).astype(int).tolist()
        self.sprites = np.array([self.sprite(tile) for tile in Tile], np.uint8)

    def sprite(self, tile: Tile) -> Array:
        pixels = np.full((self.cell, self.cell), self.colours[tile])
        match self.shapes[tile]:
            case "ring":
                pixels[1:-1, 1:-1] = self.colours[Tile.FLOOR]
            case "cross":
                pixels[:: self.cell - 1, :: self.cell - 1] = self.colours[Tile.FLOOR]
            case "spot":
                pixels[self.cell // 2, self.cell // 2] = self.trim
            case "capped":
                pixels[0] = self.trim
        return pixels

    def draw(self, board: Array, share_left: float) -> Array:
        frame = np.full((64, 64), self.margin, np.uint8)
        picture = self.sprites[board].swapaxes(1, 2).reshape(len(board) * self.cell, -1)
        frame[self.top :, self.left :][: picture.shape[0], : picture.shape[1]] = picture
        bar = np.rot90(frame, self.bar_turns)[: self.bar_thickness, self.bar_inset : 64 - self.bar_inset]
        bar[:] = self.spent
        bar[:, : round(share_left * bar.shape[1])] = self.bar
        return frame

    def cell_at(self, board: Array, x: int, y: int) -> int | None:
        row, column = (y - self.top) // self.cell, (x - self.left) // self.cell
        rows, columns = board.shape
        return int(row * columns + column) if 0 <= row < rows and 0 <= column < columns else None


class PracticeGame(Game):
    """Each level has a budget of actions, shown as a bar; spending it is a game over."""

    level_count = PRACTICE_LEVEL_COUNT

    def __init__(self, recipe: PracticeRecipe) -> None:
        rng = np.random.default_rng([recipe.seed, *recipe.family.encode()])
        family = FAMILIES[recipe.family]
        self.game_id, self.look = recipe.game_id, Look(rng)
        self.offered: tuple[int, ...] = (CLICK,) if recipe.family == "click" else (1, 2, 3, 4)
        if recipe.family != "click" and recipe.seed:
            self.offered += tuple(extra for extra in (5, CLICK, UNDO) if rng.random() < 0.25)
        rules = family[recipe.seed % len(family)]
        generated = [generate_level(rules, rng, number) for number in range(self.level_count)]
        self.levels, self.solutions = zip(*generated)
        self.baselines = [len(solution) for solution in self.solutions]
        self.budgets = [3 * shortest + int(rng.integers(24, 64)) for shortest in self.baselines]
        self.cleared = 0
        self.begin_level()

    def start(self) -> Observation:
        return self.step(Action(RESET))

    def begin_level(self) -> None:
        self.level: Level = self.levels[self.cleared]
        self.look.fit(self.level.board)
        self.history: list[State] = [self.level.start]
        self.spent, self.budget, self.state = 0, self.budgets[self.cleared], GameState.NOT_FINISHED

    def step(self, action: Action) -> Observation:
        if action.id == RESET:
            if self.spent == 0 or self.state == GameState.WIN:
                self.cleared = 0
            self.begin_level()
            return Observation([self.render()], self.offered, self.state, self.cleared)
        if self.state != GameState.NOT_FINISHED:
            raise GameIsOver(f"{self.game_id}: the game is over, and only a reset is valid")
        self.spent += 1
        survived = self.move(action)
        frames = [self.render()]
        if survived and self.level.is_solved(self.history[-1]):
            self.cleared += 1
            if self.cleared == self.level_count:
                self.state = GameState.WIN
            else:
                self.begin_level()
                frames.append(self.render())
        elif not survived or self.spent >= self.budget:
            self.state = GameState.GAME_OVER
        return Observation(frames, self.offered, self.state, self.cleared)

    def move(self, action: Action) -> bool:
        """False if the action is fatal."""
        if action.id == UNDO and UNDO in self.offered:
            self.history = self.history[:-1] or self.history
            return True
        if self.offered == (CLICK,):
            move = self.look.cell_at(self.level.board, action.x, action.y) if action.id == CLICK else None
        else:
            move = action.id
        following = self.history[-1] if move is None else self.level.apply(self.history[-1], move)
        if following is not None and following != self.history[-1]:
            self.history.append(following)
        return following is not None

    def render(self) -> Array:
        board = self.level.board.copy()
        for cell, tile in self.level.pieces(self.history[-1]).items():
            board.flat[cell] = tile
        return self.look.draw(board, 1 - self.spent / self.budget)
