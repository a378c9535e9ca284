"""The view that `llm` and `console` share, and `llm` against scripted models on loopback."""

import base64
import io
import json
import re
import subprocess
import time
import zlib
from contextlib import nullcontext

import numpy as np
import pytest
from puzzle_support import chat_server
from scripted_walker import ScriptedModel
from support import ARCPRIO, run_cli

from arcprio import PALETTE, Action, ArcprioError, Observation, play
from solvers.games.practice import find_practice_recipe
from solvers.players import llm
from solvers.players.console import Console
from solvers.players.protocol import AgentStopped
from solvers.players.replies import ACTION_NAMES, BadReply, commands_in, read_actions
from solvers.players.view import describe_board, describe_change, describe_grid, describe_map

WALK = find_practice_recipe("practice-walk").open()
SOLUTIONS = [" ".join(ACTION_NAMES[key] for key in solution) for solution in WALK.solutions]


def play_with(script, max_actions=400, minutes=None, record=None, **settings):
    with chat_server(script) as (url, seen):
        settings |= {"endpoint": url, "model": "m"}
        result = play(
            "practice-walk", "llm", max_actions=max_actions, minutes=minutes, settings=settings, record=record
        )
    assert result["error"] is None
    return result, seen


def last_message(request):
    return request["messages"][-1]["content"]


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
        ([(8, 4, 9, 3, 2)], [(8, 20, 9, 2, 3)], "red 3x2 at 4,9 is now red 2x3 at 20,9"),
        ([(8, 4, 9, 3, 2)], [(9, 1, 1, 1, 1)], "red 3x2 at 4,9 vanished; blue 1x1 at 1,1 appeared"),
        ([(8, 4, 9, 9, 2)], [(8, 4, 9, 7, 2)], "red became white in 2x2 at 11,9"),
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


@pytest.mark.parametrize(
    "reply",
    ["/act up*2 click 3,4", "I go.\r\n  /ACT: Up, up; click(3, 4).\r\n", "`/act action1 * 2 ACTION6 3 4`"],
)
def test_a_batch_as_players_write_it(reply):
    ((name, text),) = commands_in(reply)
    assert (name, read_actions(text, [1, 6])) == ("act", [Action(1), Action(1), Action(6, 3, 4)])


@pytest.mark.parametrize(
    "text", ["", "down", "click", "click 64,0", "click -1,3", "up*0", "up*101", "up 3", "up*"]
)
def test_a_doubtful_batch_is_refused_whole(text):
    with pytest.raises(BadReply):
        read_actions(text + " up" * bool(text), [1, 6])


@pytest.mark.parametrize("writes_code", [False, True], ids=["batches", "code"])
def test_a_model_that_reads_only_its_prompt_wins(writes_code):
    result, requests = play_with(ScriptedModel(writes_code), run_programs=writes_code)
    assert (result["ended"], result["fallback"]) == ("win", None)
    assert len(requests) < result["actions"] / (10 if writes_code else 1.5)


def test_a_batch_stops_at_a_cleared_level_and_at_a_death():
    script = [f"/act {SOLUTIONS[0]} up up\n/act down", "/act" + " right left" * 50, "/act up"]
    result, requests = play_with(script, max_actions=5 + WALK.budgets[1] + 2)
    assert "LEVEL 1 CLEARED" in last_message(requests[1]) and "with 2 unplayed" in last_message(requests[1])
    assert "Level 2, 0 actions in" in last_message(requests[1])
    assert f"YOU DIED.\nThe batch stopped there, with {100 - WALK.budgets[1]} unplayed" in last_message(
        requests[2]
    )
    assert result["level_actions"] == [5] and result["fallback"] is None


def test_a_batch_stops_against_a_wall_and_when_a_spent_bar_is_refilled(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("/act up*9\n/act up down*9\n"))
    console, walker = Console(), [9, 9, 9, 9, 8, 7, 6, 5, 30]
    for step, left in enumerate([32, 28, 24, 20, 16, 12, 6, 0, 32]):
        frame = board((3, 16, 63, 32, 1), (11, 16, 63, left, 1), (8, 20, walker[step], 3, 3))
        with pytest.raises(AgentStopped) if step == 8 else nullcontext():
            console.act(Observation([frame], [1, 2]))
    told = capsys.readouterr().out
    assert (
        "3. up: no change [yellow bar: 20 px, about 5 actions left]\nThe batch stopped there, with 6" in told
    )
    assert "from 0 to 32 px]\nTHE BAR RAN OUT" in told and "with 5 unplayed" in told


def test_a_board_of_cells_is_mapped():
    cells = np.random.default_rng(0).integers(16, size=(12, 12))
    frame = np.pad(np.kron(cells, np.ones((5, 5), int)), ((1, 3), (4, 0))).astype(np.uint8)
    title, header, *rows = describe_map(frame).splitlines()
    assert "5x5 cells" in title and header.split()[1:3] == ["4", "9"] and rows[1].startswith("6 ")
    assert [[int(digit, 16) for digit in row.split()[1:]] for row in rows] == cells.tolist()


def test_notes_outlive_a_level_and_the_prompt_keeps_its_size():
    first = iter([f"/note reach the red one\n/act {SOLUTIONS[0]}"])
    _, requests = play_with(
        lambda _: next(first, "words " * 900 + "\n/grid\n/act" + " up down" * 4), prompt_characters=10_000
    )
    assert len(requests) > 40
    for request in requests[1:]:
        assert sum(len(message["content"]) for message in request["messages"]) <= 10_000
        assert "Your notes: reach the red one" in last_message(request) and "/act" in request["text"][:1500]


def test_reasoning_and_tokens_are_recorded(tmp_path):
    message = {"content": "<think>/act down</think>Up it is.\n/act up*2", "reasoning_content": "Hmm."}
    reply = (
        200,
        {"choices": [{"message": message}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}},
        {},
    )
    play_with(lambda _: reply, max_actions=3, record=tmp_path / "run.jsonl")
    steps = [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()[1:]]
    assert [step["data"]["action_input"]["id"] for step in steps] == [1, 1, 1]
    assert steps[0]["telemetry"]["reasoning"] == "Hmm.\n/act down\nUp it is.\n/act up*2"
    tokens = [step["telemetry"].get("tokens") for step in steps]
    assert tokens == [{"prompt": 7, "completion": 3}, None, {"prompt": 14, "completion": 6}]


def test_a_picture_is_the_board_and_a_model_without_eyes_plays_on():
    result, requests = play_with(["/picture", (400, {"error": {"message": "no images"}}, {}), "/act up"], 1)
    png = base64.b64decode(last_message(requests[1])[1]["image_url"]["url"].partition(",")[2])
    pixels = np.frombuffer(zlib.decompress(png[png.index(b"IDAT") + 4 :]), np.uint8).reshape(512, 513)
    assert (pixels[::8, 1::8] == WALK.start().frame).all() and PALETTE.tobytes() in png
    assert "Pictures are refused" in last_message(requests[2]) and result["fallback"] is None


def test_a_bad_reply_is_explained():
    script = ["I give up", "/act jump", "```python\n1\n```", "/act up", "/what", "/act up"]
    result, requests = play_with(script, max_actions=2)
    for request, words in zip(
        requests[1:], ["no command", "'jump' is not", "not run here", "1. up", "no /what"]
    ):
        assert words in last_message(request)
    assert result["fallback"] is None


@pytest.mark.parametrize(
    ("later", "settings", "words"),
    [
        ("no idea", {}, "4 replies in a row were unusable"),
        ("/grid", {}, "played no action"),
        ((401, b"", {}), {}, "status 401"),
        ((400, b"too long", {}), {}, "too long"),
        ("/act up", {"token_budget": "1"}, "budget of 1 tokens"),
    ],
)
def test_scout_plays_on_and_the_result_says_so(later, settings, words):
    first = iter([f"/act {SOLUTIONS[0]}"])
    result, _ = play_with(lambda _: next(first, later), max_actions=12, **settings)
    assert result["fallback"].startswith("at action 6, ") and words in result["fallback"]
    assert result["actions"] == 12 and result["level_actions"][0] == 5


def test_minutes_cut_a_slow_reply_short():
    result, _ = play_with(lambda _: time.sleep(3) or "/act up", minutes=0.005)
    assert (result["ended"], result["actions"], result["fallback"]) == ("budget", 0, None)


def test_a_session_keeps_variables_and_history_and_outlives_a_bad_program(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-long-secret-key")
    programs = [
        "import os; kept = 5; print(os.environ.get('OPENAI_API_KEY'), 'x' * 99_999)",
        "act('up'); print(kept, history[-1].action.id, len(segment(history[0].before))); act('jump')",
        "os._exit(3)",
        "print(len(history)); kept",
        "while True: pass",
    ]

    def script(request):
        if len(programs) == 1:
            monkeypatch.setattr(llm, "PROGRAM_SECONDS", 0.2)
        return f"```python\n{programs.pop(0)}\n```" if programs else "/act up"

    result, requests = play_with(script, max_actions=2, run_programs=True)
    told = list(map(last_message, requests[1:]))
    assert "Output: None xxx" in told[0] and len(told[0]) < 6000
    assert "Output: 5 1 11\nValueError: 'jump'" in told[1] and "died with exit code 3" in told[2]
    assert "Output: 1\nNameError" in told[3] and "variables are lost" in told[4]
    assert result["fallback"] is None


@pytest.mark.parametrize("setting", [{"endpoint": ""}, {"token_budget": "lots"}, {"prompt_characters": 5}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(ArcprioError, match=next(iter(setting))):
        play("practice-walk", "llm", settings={"endpoint": "http://127.0.0.1:9", "model": "m"} | setting)


def test_the_flags_reach_llm_alone_in_a_bench():
    with chat_server(lambda _: "/act up") as (url, seen):
        flags = ["--endpoint", url, "--model", "m", "--token-budget", 1, "--max-actions", 3]
        process = run_cli(
            "bench", "practice-walk", "--agents", "random,llm", "--seeds", 1, "--jobs", 1, *flags
        )
    assert "Scout took over in 1 of the runs" in process.stdout and len(seen) == 1, process.stderr


def test_the_console_shows_the_same_view_and_reads_the_same_replies():
    replies = ["Thinking aloud.\n/act jump", *(f"/act {solution}" for solution in SOLUTIONS[:2])]
    command = [*ARCPRIO, "play", "practice-walk", "--agent", "console", "--json"]
    process = subprocess.run(command, input="\r\n".join(replies), capture_output=True, text=True, check=True)
    result, requests = json.loads(process.stdout), play_with([*replies, "/act up"], 15)[1]
    assert (result["ended"], result["level_actions"]) == ("stopped", WALK.baselines[:2])
    assert all(last_message(request) in process.stderr for request in requests[2:])
