"""The practice games, and the disguise that any game can wear."""

import copy
import pickle

import numpy as np
import pytest

from arcprio import CLICK, RESET, UNDO, Action, GameState, make_agent, segment, state_key, status_bar_mask
from solvers.games.disguise import DisguisedGame
from solvers.games.game import GameIsOver
from solvers.games.practice import PRACTICE_NAMES, find_practice_recipe
from solvers.runs.loop import Run

MANY_NAMES = [f"{name}-{seed}" for name in PRACTICE_NAMES for seed in range(12)]


def open_game(name):
    return pickle.loads(pickle.dumps(find_practice_recipe(name))).open()


def action_for(game, move):
    if game.offered != (CLICK,):
        return Action(move)
    row, column = divmod(move, game.level.board.shape[1])
    return Action(CLICK, game.look.left + column * game.look.cell, game.look.top + row * game.look.cell)


def clear_level(game):
    return [game.step(action_for(game, move)) for move in game.solutions[game.cleared]][-1]


class Perfect:
    def __init__(self, game):
        self.actions = (action_for(game, move) for solution in game.solutions for move in solution)

    def act(self, observation):
        assert observation.frame.shape == (64, 64) and observation.frame.max() < 16
        return next(self.actions)


@pytest.mark.parametrize("name", MANY_NAMES)
def test_the_baselines_can_be_met_and_score_100(name):
    game = open_game(name)
    result = Run(game, Perfect(game), "perfect", 0).play(1000)
    assert (result.ended, result.score, result.level_actions) == ("win", 100, game.baselines)


@pytest.mark.parametrize(
    "name", ["practice-click", "practice-click-1", "practice-click-2", *PRACTICE_NAMES[1:]]
)
def test_a_baseline_is_the_shortest_way_found_from_frames_alone(name):
    game = open_game(name)
    mask = status_bar_mask(segment(game.start().frame))
    frontier, seen, depth = [game], set(), 0
    while not any(state.cleared for state in frontier):
        following, depth = [], depth + 1
        for state in frontier:
            pixels = np.unique(segment(state.render()).labels, return_index=True)[1].tolist()
            clicks = [Action(CLICK, pixel % 64, pixel // 64) for pixel in pixels]
            for action in clicks if game.offered == (CLICK,) else map(Action, game.offered):
                child = copy.copy(state)
                child.history, child.look = list(state.history), copy.copy(state.look)
                observation = child.step(action)
                key = state_key(observation.frame, mask)
                if observation.state == GameState.NOT_FINISHED and key not in seen:
                    seen.add(key)
                    following.append(child)
        frontier = following
    assert depth == game.baselines[0]


def test_a_seed_gives_one_game_and_seeds_differ_in_looks():
    first, second = ([open_game(f"practice-walk-{seed}") for seed in range(16)] for _ in range(2))
    assert all((a.start().frame == b.start().frame).all() for a, b in zip(first, second))
    assert len({game.start().frame.tobytes() for game in first}) == 16
    assert len({game.look.bar_turns for game in first}) == 4
    assert len({game.look.cell for game in first}) >= 3
    assert open_game("Practice-Walk-0").game_id == "practice-walk"


def test_resets_mean_what_they_do_in_the_official_engine():
    game = open_game("practice-walk")
    first = game.start()
    cleared = clear_level(game)
    assert cleared.levels_completed == 1 and len(cleared.frames) == 2
    game.step(Action(game.solutions[1][0]))
    again = game.step(Action(RESET))
    assert again.levels_completed == 1 and (again.frame == cleared.frame).all()
    restarted = game.step(Action(RESET))
    assert restarted.levels_completed == 0 and (restarted.frame == first.frame).all()
    clear_level(game)
    assert game.step(Action(RESET)).levels_completed == 0
    assert [clear_level(game) for _ in range(5)][-1].state == GameState.WIN
    assert game.step(Action(RESET)).levels_completed == 0


def test_a_spent_budget_is_a_game_over_that_only_a_reset_ends():
    game = open_game("practice-click")
    first = game.start()
    seen = [game.step(Action(CLICK, 0, 0)) for _ in range(game.budget)]
    assert [step.state == GameState.GAME_OVER for step in seen] == [False] * (game.budget - 1) + [True]
    assert (seen[-1].frame != first.frame).sum() >= 40
    with pytest.raises(GameIsOver):
        game.step(Action(CLICK, 0, 0))
    assert (game.step(Action(RESET)).frame == first.frame).all()


@pytest.mark.parametrize("seed", range(0, 24, 3))
def test_a_click_that_only_moves_the_budget_bar_earns_minus_one(seed):
    game, agent = open_game(f"practice-click-{seed}"), make_agent("fomaml")
    observation, rewards = game.start(), []
    for _ in range(8):
        agent.act(observation)
        rewards.append(agent.telemetry()["reward"])
        observation = game.step(Action(CLICK, 0, 0))
    assert rewards == [None] + [-1] * 7


def test_undo_takes_back_a_move():
    game = next(game for game in map(open_game, MANY_NAMES[12:]) if UNDO in game.offered)
    game.step(Action(game.solutions[0][0]))
    assert game.history[-1] != game.level.start
    game.step(Action(UNDO))
    game.step(Action(UNDO))
    assert game.history == [game.level.start]


@pytest.mark.parametrize(("seed", "axes"), [(0, (1,)), (1, (0,)), (2, (0, 1)), (3, ())])
def test_a_disguise_mirrors_and_recolours_frames_and_maps_clicks_back(seed, axes):
    plain, disguised = open_game("practice-click"), DisguisedGame(open_game("practice-click"), seed)
    real, shown = np.flip(plain.start().frame, axes), disguised.start().frame
    pairs = set(zip(real.ravel().tolist(), shown.ravel().tolist()))
    assert len(pairs) == len(np.unique(real)) == len(np.unique(shown)) and (real != shown).any()
    assert disguised.baselines == plain.baselines
    for move in plain.solutions[0]:
        _, x, y = action_for(plain, move)
        observation = disguised.step(Action(CLICK, 63 - x if 1 in axes else x, 63 - y if 0 in axes else y))
    assert observation.levels_completed == 1


def test_a_disguise_leaves_keys_alone():
    game = open_game("practice-walk")
    assert Run(DisguisedGame(game, 2), Perfect(game), "perfect", 2).play(200).score == 100


@pytest.mark.parametrize("forbids", [True, False])
def test_a_disguise_passes_on_whether_the_server_forbids_restarts(forbids):
    game = open_game("practice-walk")
    game.forbids_restarts = lambda: forbids
    assert DisguisedGame(game, 0).forbids_restarts() is forbids
