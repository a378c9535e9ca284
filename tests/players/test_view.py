"""The view that `llm` and `console` share says only what is true of the frames."""

import io
import re
from itertools import pairwise

import numpy as np
import pytest
from support import outside_data
from view_checks import false_claims, false_move

from arcprio import Action, Observation, describe_board, describe_change
from solvers.games.sources import GameSource
from solvers.players.console import Console
from solvers.players.narrator import Narrator
from solvers.players.protocol import AgentStopped
from solvers.players.view import describe_grid, describe_map
from solvers.runs.recording import read_actions


def board(*boxes):
    frame = np.zeros((64, 64), np.uint8)
    for colour, x, y, width, height in boxes:
        frame[y : y + height, x : x + width] = colour
    return frame


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ([(8, 4, 9, 3, 2)], [(8, 5, 9, 3, 2)], "red 3x2 at 4,9 moved +1,+0 to 5,9"),
        ([(8, 4, 9, 3, 2)], [(9, 4, 9, 3, 2)], "red 3x2 at 4,9 turned blue"),
        ([(8, 4, 9, 3, 2)], [(8, 8, 9, 2, 3)], "red 3x2 at 4,9 is now red 2x3 at 8,9"),
        ([(8, 4, 9, 3, 2)], [(8, 40, 9, 3, 2)], "red 3x2 at 4,9 moved +36,+0 to 40,9"),
        ([(8, 4, 9, 3, 2)], [(9, 1, 1, 1, 1)], "red 3x2 at 4,9 vanished; blue 1x1 at 1,1 appeared"),
        ([(8, 4, 9, 9, 2)], [(8, 4, 9, 7, 2)], "red 9x2 at 4,9 shrank to 7x2 at 4,9"),
        ([(8, 4, 9, 7, 2)], [(8, 4, 9, 9, 2)], "red 7x2 at 4,9 grew to 9x2 at 4,9"),
        (
            [(8, 4, 9, 12, 2), (9, 10, 8, 1, 4)],
            [(8, 6, 9, 12, 2), (9, 10, 8, 1, 4)],
            "red 12x2 at 4,9 slid +2,+0 to 12x2 at 6,9 (in 2 parts)",
        ),
        (
            [(11, 50, 20, 2, 2), (2, 10, 8, 2, 2)],
            [(2, 50, 20, 2, 2), (11, 10, 8, 2, 2)],
            "grey 2x2 at 10,8 turned yellow; yellow 2x2 at 50,20 turned grey",
        ),
        ([(9, 1, 1, 1, 1)], [(8, 4, 9, 3, 2)], "red 3x2 at 4,9 appeared; blue 1x1 at 1,1 vanished"),
        (
            [(8, 4, 9, 3, 2), (9, 4, 8, 3, 1), (2, 10, 9, 1, 1)],
            [(8, 9, 9, 3, 2), (9, 9, 8, 3, 1)],
            "red 3x2 at 4,9 moved +5,+0 to 9,9, with blue 3x1 to 9,8; grey 1x1 at 10,9 was covered",
        ),
        ([(8, 4, 9, 3, 2)], [(8, 4, 9, 3, 2)], "no change"),
    ],
)
def test_a_change_in_words(before, after, words):
    assert describe_change(board(*before), board(*after)) == words


def test_the_grid_holds_every_pixel_and_noise_stays_short():
    rng = np.random.default_rng(0)
    frame, other = rng.integers(16, size=(2, 64, 64), dtype=np.uint8)
    frame[10:20] = frame[9]
    rows = re.findall(r"^y (\d+)-?(\d*) +(\w+)$", describe_grid(frame), re.M)
    read = [[int(c, 16) for c in row] for a, b, row in rows for _ in range(int(a), int(b or a) + 1)]
    assert read == frame.tolist() and len(rows) == 54
    assert len(describe_board(frame)) < 6000 and len(describe_change(frame, other)) < 2000


def test_a_board_of_cells_is_mapped():
    cells = np.random.default_rng(0).integers(16, size=(12, 12))
    frame = np.pad(np.kron(cells, np.ones((5, 5), int)), ((1, 3), (4, 0))).astype(np.uint8)
    title, header, *rows = describe_map(frame).splitlines()
    assert "5x5 cells" in title and header.split()[1:3] == ["4", "9"] and rows[1].startswith("6 ")
    assert [[int(digit, 16) for digit in row.split()[1:]] for row in rows] == cells.tolist()


def test_a_chequered_floor_and_a_dotted_line_are_each_told_once():
    frame = board((3, 0, 0, 64, 8), (9, 40, 8, 8, 8), (4, 56, 8, 8, 56))
    frame[16:40:2, 8:32:2] = frame[17:40:2, 9:32:2] = 8
    frame[range(44, 60, 2), range(10, 26, 2)] = 11
    text = describe_board(frame)
    assert "red 1x1 288 as a texture within 24x24 at 8,16" in text and "Map, in 8x8 cells" in text
    assert "yellow 1x1 8 in a line from 10,44 to 24,58, every +2,+2" in text


def console_view(monkeypatch, capsys, replies, frames):
    monkeypatch.setattr("sys.stdin", io.StringIO(replies))
    console = Console()
    for frame in frames[:-1]:
        console.act(Observation([frame], [1, 2]))
    with pytest.raises(AgentStopped):
        console.act(Observation(frames[-1:], [1, 2]))
    return capsys.readouterr().out


def test_a_batch_stops_against_a_wall_and_when_a_spent_bar_is_refilled(monkeypatch, capsys):
    lengths, places = [32, 28, 24, 20, 16, 12, 8, 4, 0, 32], [12, 11, 10, 9, 9, 9, 9, 10, 11, 30]
    frames = [
        board((3, 16, 63, 32, 1), (11, 16, 63, left, 1), (8, 20, y, 3, 3)) for left, y in zip(lengths, places)
    ]
    told = console_view(monkeypatch, capsys, "/act up*9\n/act down*9\n", frames)
    assert "4-6. up*3, each time: only the bar shrank\n" in told and "no change" not in told
    assert (
        "is 8 px long: enough for about 2 more at that rate.\nThe batch stopped there, with 3 unplayed"
        in told
    )
    assert told.count("at that rate") == 1 and "THE BAR RAN OUT" in told and "with 6 unplayed" in told


def test_a_long_account_gives_way_to_the_net_change_in_whole_lines():
    rng = np.random.default_rng(0)
    seen = [
        Observation([board(*((c, *rng.integers(60, size=2), 2, 2) for c in (8, 9, 11)))], [1])
        for _ in range(101)
    ]
    narrator = Narrator(seen[0].frame)
    for before, after in pairwise(seen):
        narrator.observe(before, Action(1), after)
    lines = narrator.report()
    assert [line.split(".")[0] for line in lines] == ["1", "2", "3-98", "99", "100"]
    assert lines[2].endswith(describe_change(seen[2].frame, seen[98].frame))


@pytest.mark.parametrize("seed", range(4))
def test_nothing_false_is_said_of_small_switches_and_a_health_bar_at_the_edge(seed):
    rng = np.random.default_rng(seed)
    switches, health, x, seen = [False] * 6, 20, 30, []
    for step in range(80):
        panel = [(14 if is_on else 2, 30 + 3 * n, 1, 2, 2) for n, is_on in enumerate(switches)]
        bars = [(8, 2, 1, health, 2), (11, 0, 63, 64 - step // 2, 1)] if seed % 2 else [(8, 2, 1, health, 2)]
        seen.append(Observation([board((4, 0, 0, 64, 4), *panel, *bars, (9, x, 30, 3, 3))], [1]))
        event = rng.integers(6)
        switches[rng.integers(6)] ^= event == 0
        health -= event == 1 and health > 1
        x = np.clip(x + 3 * (event == 2) - 3 * (event == 3), 0, 60)
    false, made = false_claims(seen[0], [(Action(1), after) for after in seen[1:]])
    assert false == [] and made["no change"] and made["move"] and bool(made["budget"]) == bool(seed % 2)


def test_the_check_catches_a_selection_that_is_told_as_a_move():
    before, after = board((11, 50, 20, 2, 2), (2, 10, 8, 2, 2)), board((2, 50, 20, 2, 2), (11, 10, 8, 2, 2))
    assert false_move(("yellow", 2, 2, 50, 20, -40, -12), before, after)


def test_nothing_false_is_said_over_real_playthroughs():
    source = GameSource(outside_data("ENVIRONMENTS_DIR"))
    for path in sorted(outside_data("PLAYTHROUGHS_DIR").glob("*.json")):
        played = read_actions(path)
        game = source.find(played.game_id).open()
        first = game.start()
        assert false_claims(first, [(action, game.step(action)) for action in played.actions])[0] == [], (
            path.name
        )
