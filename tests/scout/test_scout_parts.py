"""Scout's parts, each against a plain reference or a case with a known answer."""

import functools
import itertools
import operator
from types import SimpleNamespace

import numpy as np
import pytest

from arcprio import Action, segment
from solvers.counter import CounterMask
from solvers.scout.bits import DIRECTIONS, box_of, parts, place_of, places, row_column
from solvers.scout.board import Look, array_of, difference, key_of, paint, planes_of
from solvers.scout.discovery import discover
from solvers.scout.edits import Change
from solvers.scout.events import Event, clicks_causing
from solvers.scout.goals import Goals
from solvers.scout.graph import Graph
from solvers.scout.grid import Board, Grid, fit_grid, hide_pointer
from solvers.scout.guessing import matchings
from solvers.scout.lanes import transfer
from solvers.scout.measures import Goal
from solvers.scout.memory import ClassMemory
from solvers.scout.model import Model
from solvers.scout.search import solve_xor
from solvers.scout.settings import Settings
from solvers.scout.state import History, Sprite, State
from solvers.scout.table import Table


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


def test_ticks_drawn_over_a_changing_board_are_read_by_their_own_colour():
    counter = watch_counter([drawn((9, 62, 2, 1, t)) for t in range(10)])
    plain, recoloured = drawn((9, 62, 2, 1, 5)), drawn((4, 48, 16, 16, 48), (9, 62, 2, 1, 5))
    assert counter.actions_left(recoloured) == counter.actions_left(plain) == 59


def test_the_budget_is_read_from_the_bar_that_drains_most():
    frames = [drawn((3, 0, 10, 1, 40 - bool(t)), (9, 63, 10, 1, 40 - max(0, t - 1))) for t in range(11)]
    counter = watch_counter(frames)
    assert len(counter.bands) == 2 and counter.actions_left(frames[-1]) == pytest.approx(31, abs=4)


def test_an_edit_of_the_ground_that_hides_a_sprite_makes_another_state():
    boards = [planes_of(np.array([[0, colour]], np.uint8)) for colour in (1, 2)]
    sprite = Sprite(0, Look.from_picture(((9, 1),)), place_of(0, 1), beneath=(1, 2))
    assert len({State(planes, (sprite,), 0, History()).key for planes in boards}) == 2


@pytest.mark.parametrize("cell", [(0, 0), (7, 7), (15, 15)])
def test_a_rare_tile_is_among_the_imagined_clicks_of_a_large_board(cell):
    cells = np.zeros((16, 16), np.uint8)
    cells[cell] = 3
    assert Action(6, *cell) in clicks_causing(
        [("click",)], State(planes_of(cells), (), 0, History()), tiled=True
    )


def test_a_walking_avatar_is_no_counter():
    assert not watch_counter([drawn((9, 30, 4 * t, 2, 2)) for t in range(12)]).mask.any()


@pytest.mark.parametrize("seed", range(10))
def test_bitboards_agree_with_arrays(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(3, size=rng.integers(1, 65, 2)).astype(np.uint8)
    planes, s = planes_of(cells), segment(cells)
    assert all(np.array_equal(array_of(planes[c], *cells.shape), cells == c) for c in range(4))
    ours = [(*row_column(box_of(p).corner), *box_of(p)[1:], p.bit_count()) for c in planes for p in parts(c)]
    assert sorted(ours) == sorted(zip(s.top, s.left, s.height, s.width, s.area))


def test_boards_that_differ_by_any_shift_have_different_keys():
    assert len({key_of((1 << place,)) for place in range(6400)}) == 6400


def test_a_look_turns_as_an_array_does_and_is_found_where_it_is():
    sprite = np.array([[1, 2, 1], [1, 1, 1], [1, 1, 1]], np.uint8)
    looks = [Look.of(planes := planes_of(np.rot90(sprite, -n)), planes[1] | planes[2]) for n in range(4)]
    assert [looks[0].towards(direction) for direction in DIRECTIONS] == looks
    frame = drawn()
    frame[5:8, 61:64], frame[30:33, 9:12] = sprite, sprite.T
    assert list(places(looks[0].find(planes_of(frame)))) == [place_of(5, 61)]


@pytest.mark.parametrize("seed", range(10))
def test_a_moved_object_is_found_among_still_ones(seed):
    dy, dx = np.random.default_rng(seed).integers(1, 9, 2).tolist()
    still = (5, 50, 50, 4, 3), (7, 5, 40, 2, 2)
    before, after = (planes_of(drawn((5, 20 + y, 20 - x, 4, 3), *still)) for y, x in ((0, 0), (dy, dx)))
    assert [move.vector for move in discover(before, after, [])] == [place_of(dy, -dx) - place_of(0, 0)]


def turn_ring(cells):
    ring = tuple(
        np.transpose([(2, 2), (2, 3), (2, 4), (2, 5), (3, 5), (4, 5), (4, 4), (4, 3), (4, 2), (3, 2)])
    )
    cells[ring] = np.roll(cells[ring], 1)


def wrap_row(cells):
    cells[3, 1:7] = np.roll(cells[3, 1:7], -2)


def feed_column(cells):
    cells[1:7, 4] = [*cells[2:7, 4], 9]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("move", [turn_ring, wrap_row, feed_column])
def test_one_reader_finds_rings_wrapped_rows_and_open_lanes(move, seed):
    rng, changes = np.random.default_rng(seed), []
    for _ in range(6):
        cells = rng.integers(8, size=(8, 8))
        cells[1, 4] = 0  # an open lane needs room at its front
        before, _, after = planes_of(cells), move(cells), planes_of(cells)
        changes.append(Change(before, after, difference(before, after), 0, {}))
    *seen, unseen = changes
    edit = transfer([(change, 0) for change in seen], None, tiled=True)
    assert paint(unseen.before, edit.apply(unseen.before, Event(0, 0))) == unseen.after


def test_a_figure_that_turns_as_it_steps_moves_as_one():
    before = planes_of(drawn((5, 20, 20, 4, 2), (6, 20, 22, 4, 2)))
    after = planes_of(drawn((5, 24, 20, 2, 4), (6, 26, 20, 2, 4)))
    assert discover(before, after, []) == [(before[5] | before[6], after[5] | after[6])]


@pytest.mark.parametrize(("size", "offset"), [(4, 0), (5, 2), (7, 4), (9, 0)])
def test_the_cell_grid_is_recovered_under_a_hud_and_a_pointer(size, offset):
    cells = np.random.default_rng(size).integers(3, size=(60 // size, 60 // size))
    frame = drawn()
    frame[offset:, offset:][: len(cells) * size, : len(cells) * size] = np.kron(cells, np.ones((size, size)))
    frame[1, 3:9:2] = frame[30, 29:32] = frame[29:32, 30] = 9
    frame = hide_pointer(frame, Action(6, 30, 30))
    grid = fit_grid([frame], np.zeros((64, 64), bool), is_lenient=False)
    assert grid == Grid(size, offset, offset)
    assert np.array_equal(grid.split(frame)[0][: len(cells), : len(cells)], cells)


@pytest.mark.parametrize("cause", [(), ("a",), ("b",), ("a", "c")])
def test_a_table_finds_the_least_context_that_explains(cause):
    rng, table = np.random.default_rng(0), Table([(), ("a",), ("b",), ("c",), ("a", "b"), ("a", "c")])
    for a, b, c in rng.integers(3, size=(200, 3)).tolist():
        situation = SimpleNamespace(a=a, b=b, c=c)
        table.learn(situation, sum(getattr(situation, name) for name in cause))
    assert table.best.features == cause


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


@pytest.mark.parametrize("seed", range(20))
def test_flips_are_solved_as_briefly_as_by_brute_force(seed):
    *sets, wanted = np.random.default_rng(seed).integers(1, 32, 7).tolist()

    def flipped(indices):
        return functools.reduce(operator.xor, [sets[index] for index in indices], 0)

    subsets = (each for size in range(7) for each in itertools.combinations(range(6), size))
    shortest, found = (
        next((each for each in subsets if flipped(each) == wanted), ()),
        solve_xor(sets, wanted),
    )
    assert (len(found), flipped(found)) == (len(shortest), flipped(shortest))


def surveyed_tiles(*boards):
    graph = Graph(Settings(np.random.default_rng(0)), ClassMemory(), Grid(16))
    for cells in boards:
        state = State(planes_of(cells), (), 0, History())
        graph.arrive(state, Board(cells, state.planes, 0), [6])
        yield graph.nodes[state.key]


def test_a_tile_is_the_same_object_when_its_neighbours_take_its_colour():
    alone, merged = np.zeros((2, 4, 4), np.uint8)
    alone[2, 2] = merged[1:3, 1:4] = 7
    objects = [
        node.slots[2, node.choice_of(Action(6, 2, 2), cells)]
        for node, cells in zip(surveyed_tiles(alone, merged), (alone, merged))
    ]
    assert objects[0] == objects[1]


@pytest.mark.parametrize("seed", range(5))
def test_the_tile_of_the_rarest_colour_is_clicked_first(seed):
    cells = np.random.default_rng(seed).permutation([3] + [5] * 5 + [9] * 10).astype(np.uint8).reshape(4, 4)
    first = next(surveyed_tiles(cells)).action(0)
    assert cells[first.y, first.x] == 3


def still_state(*boxes):
    return State(planes_of(drawn(*boxes)), (), 0, History())


def test_a_goal_is_doubted_until_a_plan_for_it_comes_true():
    goals, goal = Goals(Settings(None)), Goal(("no", 3), 9.0, banned=(3,))
    two, one = still_state((3, 5, 5, 1, 2)), still_state((3, 5, 5, 1, 1))
    goals.begin_level(two)
    worths = []
    for reached in (two, two, one):
        goals.review(goal, two, one, reached)
        worths.append(goals.worth(goal))
    assert worths == [4, 2.25, 9]


@pytest.mark.parametrize("is_walled", [False, True])
def test_a_pattern_is_not_copied_onto_the_ground_or_the_wall_round_it(is_walled):
    cells = np.zeros((16, 16), np.uint8)
    cells[[0, -1]] = cells[:, [0, -1]] = 5 * is_walled
    cells[4:8, 4:8] = 2 + np.eye(4, dtype=np.uint8)
    copied, model = cells.copy(), Model(Settings(None))
    cells[10:14, 10:14], copied[10:14, 10:14] = 2, cells[4:8, 4:8]
    model.begin_level(0, Board(cells, planes_of(cells), 0), tiled=True)
    model.rules.edited, model.rules.editable_colours = 1 << place_of(10, 10), {2, 3}
    blank, done = (State(planes_of(each), (), 0, History()) for each in (cells, copied))
    assert [(goal.unmet(blank), goal.unmet(done)) for goal in matchings(model, blank)] == [(4, 0)]
    model.rules.edited = 1 << place_of(2, 12)
    assert not list(matchings(model, blank))
