"""Scout's parts, each against a plain reference or a case with a known answer."""

import itertools

import numpy as np
import pytest

from arcprio import Action, sigmoid
from solvers.scout.cells import find_cell_grid
from solvers.scout.counter import CounterMask
from solvers.scout.cycling import Shuffle
from solvers.scout.goals import Goals, Relation
from solvers.scout.memory import ClassMemory
from solvers.scout.motion import find_moves
from solvers.scout.novelty import FactNovelty
from solvers.scout.painting import solve_modulo
from solvers.scout.plans import best_first_search, steps_back_from
from solvers.scout.prior_fitting import Clicks, fit_click_prior, prior_module, unseen_game_accuracy
from solvers.scout.priors import CLICK_FEATURE_NAMES, click_features
from solvers.scout.routes import find_routes
from solvers.scout.scene import Scene, Transition
from solvers.scout.terrain import Passage, Terrain


def drawn(*boxes):
    frame = np.zeros((64, 64), np.uint8)
    for colour, top, left, height, width in boxes:
        frame[top : top + height, left : left + width] = colour
    return frame


def watch_counter(frames):
    counter = CounterMask()
    counter.begin_level(frames[0])
    for number, (before, after) in enumerate(itertools.pairwise(frames)):
        counter.observe(before, Action(1 + number % 4), after)
    return counter


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("row", [0, 62, 20])
def test_the_counter_is_masked_wherever_it_is_and_gives_the_budget(row, turns):
    frames = [np.rot90(drawn((9, row, 10, 2, 40 - 2 * t), (3, 40, 4 * t, 4, 4)), turns) for t in range(9)]
    counter = watch_counter(frames)
    assert np.array_equal(counter.mask, frames[0] == 9)
    assert counter.actions_left(frames[-1]) == 12


def test_a_bar_that_grows_on_the_backdrop_masks_only_its_own_row():
    counter = watch_counter([drawn((9, 62, 2, 1, t)) for t in range(6)])
    assert counter.mask.any(1).nonzero()[0].tolist() == [62]


def test_a_walking_avatar_is_no_counter():
    assert not watch_counter([drawn((9, 30, 4 * t, 2, 2)) for t in range(12)]).mask.any()


@pytest.mark.parametrize("seed", range(10))
def test_a_moved_object_is_found_among_still_ones(seed):
    dy, dx = np.random.default_rng(seed).integers(1, 9, 2).tolist()
    still = (5, 50, 50, 4, 3), (7, 5, 40, 2, 2)
    before, after = (Scene(drawn((5, 20 + y, 20 - x, 4, 3), *still)) for y, x in ((0, 0), (dy, dx)))
    assert find_moves(Transition(before, Action(1), after)) == {(dy, -dx): [before.segments.labels[20, 20]]}


def test_a_figure_that_turns_as_it_steps_moves_as_one():
    before = Scene(drawn((5, 20, 20, 4, 2), (6, 20, 22, 4, 2)))
    after = Scene(drawn((5, 24, 20, 2, 4), (6, 26, 20, 2, 4)))
    assert find_moves(Transition(before, Action(2), after)) == {(4, 0): [1, 2]}


@pytest.mark.parametrize(("size", "offset"), [(4, 0), (5, 2), (7, 4), (9, 0)])
def test_the_cell_grid_is_recovered(size, offset):
    cells = np.random.default_rng(size).integers(3, size=(60 // size, 60 // size))
    frame = drawn()
    frame[offset:, offset:][: len(cells) * size, : len(cells) * size] = np.kron(cells, np.ones((size, size)))
    assert find_cell_grid(frame) == (size, offset, offset)


def test_a_new_combination_of_old_facts_is_not_novel():
    novelty = FactNovelty()
    scenes = [Scene(drawn((5, 10, a, 2, 2), (6, 30, b, 2, 2))) for a, b in [(0, 0), (8, 0), (0, 8), (8, 8)]]
    assert [novelty.is_novel(scene) for scene in scenes] == [True, True, True, False]


def test_memory_carries_a_class_to_the_next_level_but_not_an_object():
    memory = ClassMemory()

    def slots(colour, place):
        return np.array([memory.slots_for([name]) for name in (colour, 100 + colour, (colour, place))])

    memory.learn(slots(1, 0)[:, 0], 1.0)
    memory.learn(slots(2, 0)[:, 0], 0.0)
    memory.begin_level()
    worked, unknown, idle = (memory.expected(slots(colour, 7), np.array([0.3]))[0] for colour in (1, 3, 2))
    assert worked > unknown > idle
    assert (1, 0) not in memory.slots


def test_terrain_blames_only_colours_never_passed():
    terrain, (floor, wall, lava, new) = Terrain(), (1, 2, 4, 8)
    terrain.learn(floor | wall, Passage.BLOCKED)
    terrain.learn(floor, Passage.FREE)
    terrain.learn(floor | lava, Passage.LETHAL)
    verdicts = [terrain.predict(colours) for colours in (floor, wall, lava, floor | new, wall | lava)]
    assert verdicts == [Passage.FREE, Passage.BLOCKED, Passage.LETHAL, Passage.UNTESTED, Passage.BLOCKED]


def test_a_win_teaches_a_likeness_that_holds_in_other_colours():
    goals, other_colours, unrelated = (
        Goals(),
        Relation("on", 4, 4, False, False),
        Relation("on", 4, 5, False, False),
    )
    goals.record_win([Relation("on", 2, 2, False, False), Relation("over", 2, 9, False, False)])
    assert goals.is_proven(other_colours)
    assert not goals.is_proven(unrelated)
    assert not goals.is_proven(Relation("over", 2, 9, False, False))


@pytest.mark.parametrize("seed", range(10))
def test_searches_agree_on_shortest_paths(seed):
    table = np.random.default_rng(seed).integers(30, size=(2, 30)).tolist()
    ends = dict(enumerate(table))
    routes = find_routes(0, ends, {key: [0] * 30 for key in ends})
    layers = [{0}]
    for _ in range(30):
        layers.append({row[place] for row in table for place in layers[-1]})
    for goal in range(30):
        shortest = next((depth for depth, layer in enumerate(layers) if goal in layer), np.inf)
        steps = steps_back_from(goal, [(place, row[place]) for row in table for place in range(30)])
        moves, remaining = best_first_search(
            0, lambda place: [(key, ends[key][place]) for key in ends], lambda p, s=steps: s.get(p, 99), 100
        )
        assert routes.costs[goal] == steps.get(0, np.inf) == (np.inf if remaining else len(moves)) == shortest


@pytest.mark.parametrize("modulus", [2, 3])
@pytest.mark.parametrize("seed", range(10))
def test_linked_tiles_are_solved_whenever_brute_force_can(seed, modulus):
    rng = np.random.default_rng(seed)
    matrix, wanted = rng.integers(2, size=(4, 4)), rng.integers(modulus, size=4)
    answers = [
        x for x in itertools.product(range(modulus), repeat=4) if not ((matrix @ x - wanted) % modulus).any()
    ]
    assert tuple(solve_modulo(matrix, wanted, modulus)) in (answers or [()])


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffle_is_learned_from_a_few_presses(seed):
    rng, shuffle = np.random.default_rng(seed), Shuffle(Action(1))
    slots, targets = [(0, 4 * n) for n in range(8)], np.roll(range(8), 1 + seed)
    for _ in range(6):
        colours = rng.integers(5, size=8).tolist()
        shuffle.learn(dict(zip(slots, colours)), {slots[t]: colour for t, colour in zip(targets, colours)})
    assert shuffle.sends == {slot: slots[target] for slot, target in zip(slots, targets)}


def test_click_features_ignore_colours_and_mirroring():
    frame = drawn((1, 5, 5, 9, 9), (2, 8, 8, 3, 3), (2, 30, 0, 3, 3), (3, 50, 20, 1, 21))
    disguised = np.random.default_rng(0).permutation(16).astype(np.uint8)[frame[::-1, ::-1]]
    plain, other = Scene(frame), Scene(disguised)
    per_pixel = click_features(other)[other.segments.labels[::-1, ::-1]]
    np.testing.assert_allclose(click_features(plain)[plain.segments.labels], per_pixel)


def test_the_prior_recovers_what_games_share_and_is_written_as_python():
    rng, truth = np.random.default_rng(0), np.linspace(-2, 2, len(CLICK_FEATURE_NAMES))
    rows = rng.normal(size=(3, 150, len(truth)))
    games = [Clicks(x, 1.0 * (rng.random(150) < sigmoid(x @ truth))) for x in rows]
    written = {}
    exec(prior_module(fit_click_prior(games)), written)
    assert np.corrcoef(written["CLICK_PRIOR_WEIGHTS"], truth)[0, 1] > 0.95
    assert unseen_game_accuracy(games) > 0.9
