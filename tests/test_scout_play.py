"""Scout on small games, one for each effect model."""

import json

import numpy as np
import pytest
from support import assert_one_line_error, run_cli

import arcprio
from arcprio import RESET, GameState, Observation
from solvers.agents import AgentSpec
from solvers.games.game import Game
from solvers.runs.loop import Run

STEPS = {1: (-1, 0), 2: (1, 0), 3: (0, -1), 4: (0, 1)}


class Board(Game):
    """One level on a board of 4-pixel cells. `apply` returns False for a fatal move."""

    game_id, level_count, offered = "board", 1, (1, 2, 3, 4)

    def start(self):
        self.set_up()
        return self.show(GameState.NOT_FINISHED)

    def step(self, action):
        if action.id == RESET:
            return self.start()
        alive = self.apply(action.id, (action.y // 4, action.x // 4)) is not False
        return self.show(
            GameState.WIN if self.won() else GameState.NOT_FINISHED if alive else GameState.GAME_OVER
        )

    def show(self, state):
        cells = np.zeros((16, 16), np.uint8)
        self.draw(cells)
        return Observation([np.kron(cells, np.ones((4, 4), np.uint8))], self.offered, state, int(self.won()))

    def walk(self, key):
        y, x = np.add(self.player, STEPS.get(key, (0, 0))).clip(0, 15).tolist()
        self.player = y, x


class Patrol(Board):
    """A guard paces across the way to the goal, and would meet whoever walks straight there."""

    def set_up(self):
        self.player, self.guard, self.way = (8, 1), (1, 8), 1

    def apply(self, key, cell):
        self.walk(key)
        self.way *= 1 if 0 <= self.guard[0] + self.way < 16 else -1
        self.guard = self.guard[0] + self.way, 8
        return self.player != self.guard

    def won(self):
        return self.player == (8, 14)

    def draw(self, cells):
        cells[8, 14], cells[self.player], cells[self.guard] = 3, 2, 8


class Lamps(Board):
    """Key 5 lights the lamp that the player stands on."""

    offered = (1, 2, 3, 4, 5)

    def set_up(self):
        self.player, self.lamps = (8, 8), {(2, 3): 3, (12, 5): 3, (9, 13): 3}

    def apply(self, key, cell):
        self.walk(key)
        if key == 5 and self.player in self.lamps:
            self.lamps[self.player] = 11

    def won(self):
        return 3 not in self.lamps.values()

    def draw(self, cells):
        for place, colour in [*self.lamps.items(), (self.player, 2)]:
            cells[place] = colour


class Ring(Board):
    """Two buttons turn two crossing rows of tiles. The tile of the frame's colour belongs in the frame."""

    offered = (6,)
    rows = (tuple((7, x) for x in range(1, 14, 3)), tuple((y, 7) for y in range(1, 14, 3)))

    def set_up(self):
        self.tiles = dict(zip(dict.fromkeys(sum(self.rows, ())), [9, 2, 3, 4, 5, 6, 7, 8, 10]))

    def apply(self, key, cell):
        for row, button in zip(self.rows, [(14, 1), (14, 13)]):
            if cell == button:
                self.tiles |= dict(zip(row, np.roll([self.tiles[slot] for slot in row], 1)))

    def won(self):
        return self.tiles[4, 7] == 9

    def draw(self, cells):
        cells[[3, 3, 5, 5], [6, 8, 6, 8]], cells[14:, [1, 13]] = 9, 12
        for slot, colour in self.tiles.items():
            cells[slot] = colour


class Lights(Board):
    """Lights out, with no gaps between the lights."""

    offered = (6,)

    def set_up(self):
        self.lit = np.zeros((16, 16), bool)
        for cell in [(5, 5), (6, 7), (7, 5), (8, 8), (8, 6)]:
            self.apply(6, cell)

    def apply(self, key, cell):
        if min(cell) >= 5 and max(cell) < 9:
            self.lit ^= abs(np.indices((16, 16)) - np.reshape(cell, (2, 1, 1))).sum(0) <= 1

    def won(self):
        return not self.lit[5:9, 5:9].any()

    def draw(self, cells):
        cells[5:9, 5:9] = 2 + self.lit[5:9, 5:9]


class Drag(Board):
    """A ball hangs midway between a fixed post and a handle that jumps to the pointer."""

    offered = (6,)

    def set_up(self):
        self.handle = np.array([50, 10])

    def step(self, action):
        self.handle = np.array([action.y, action.x]).clip(3, 60) if action.id else self.handle
        return self.show(GameState.WIN if self.won() else GameState.NOT_FINISHED)

    def won(self):
        return abs((self.handle + np.array([56, 50])) // 2 - (34, 45)).max() <= 1

    def show(self, state):
        frame = np.zeros((64, 64), np.uint8)
        ball = (self.handle + np.array([56, 50])) // 2
        for (y, x), radius, colour in [((34, 45), 4, 9), ((34, 45), 3, 0), (ball, 2, 9), (self.handle, 1, 2)]:
            frame[y - radius : y + radius + 1, x - radius : x + radius + 1] = colour
        return Observation([frame], self.offered, state, int(self.won()))


def play_board(game, max_actions, **settings):
    return Run(game, AgentSpec("scout", settings).build(0), "scout", 0).play(max_actions)


@pytest.mark.parametrize(("game", "limit"), [(Patrol, 25), (Lamps, 70), (Ring, 25), (Lights, 30), (Drag, 20)])
def test_a_model_clears_what_blind_search_does_not(game, limit):
    assert play_board(game(), limit).ended == "win"
    assert play_board(game(), limit, effects=False).ended == "budget"


@pytest.mark.parametrize("disguise", [False, True])
@pytest.mark.parametrize("game", ["practice-walk-1", "practice-push-1", "practice-click-2"])
def test_practice_games_are_won(game, disguise):
    assert arcprio.play(game, "scout", max_actions=250, disguise=disguise)["ended"] == "win"


def test_a_learned_goal_is_walked_to_by_a_shortest_path():
    result = arcprio.play("practice-walk-1", "scout", max_actions=40)
    assert result["level_actions"][1] == result["baselines"][1]


def test_a_seed_gives_the_same_run_in_any_process():
    arguments = "play", "practice-click-3", "--max-actions", 60, "--json"
    first, second = (json.loads(run_cli(*arguments, env={"PYTHONHASHSEED": seed}).stdout) for seed in "12")
    assert first["agent"] == "scout"
    assert first["level_actions"] == second["level_actions"] != []


def test_beliefs_name_the_body_the_mask_and_the_goal():
    scout = AgentSpec("scout").build(0)
    arcprio.play("practice-walk-1", scout, max_actions=12)
    belief = json.loads(json.dumps(scout.telemetry()))["belief"]
    assert [entry[4] for entry in belief["objects"]] == ["body"]
    assert (len(belief["mask"]), belief["mode"]) == (1, "pursuing a goal")
    assert belief["goal"] and belief["plan"] and belief["path"]


def test_priors_are_refitted_from_games(tmp_path):
    out = tmp_path / "weights.py"
    assert_one_line_error(
        run_cli("fit-priors", "practice-walk", "--max-actions", 5, "--out", out), "two or more"
    )
    assert not out.exists()
    process = run_cli("fit-priors", "practice-click-1", "practice-click-2", "--max-actions", 40, "--out", out)
    written = {}
    exec(out.read_text(), written)
    assert np.any(written["CLICK_PRIOR_WEIGHTS"]), process.stderr
