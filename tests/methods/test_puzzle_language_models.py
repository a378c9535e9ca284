"""The chat client and the seven methods, against a scripted server on loopback."""

import re
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from puzzle_support import chat_server, completion, flipped, made_up, unhurried

from arcprio import ArcprioError
from solvers.base import chat as client_module
from solvers.base.chat import (
    ChatClient,
    ChatSettings,
    OutOfTimeError,
    RequestRejectedError,
    TokenLedger,
    chat_completions_url,
)
from solvers.methods.llm.consultation import grid_as_text
from solvers.methods.llm.replies import program_in_reply
from solvers.methods.pipeline import barc_graph, built_in_graph, run_pipeline
from solvers.puzzles.written_grids import grid_in_reply

PUZZLE, (TRUTH,) = made_up(flipped)


def program(expression):
    return f"Here it is:\n```python\ndef transform(grid):\n    return {expression}\n```\nDone."


RIGHT, WRONG = program("np.flipud(grid)"), program("grid")
PARTLY = program(f"np.flipud(grid) if np.array_equal(grid, {PUZZLE.train[0][0].tolist()}) else grid")


def make_client(url, folder, samples=3, models=("m",), budget=None):
    settings = ChatSettings(chat_completions_url(url), models, folder, samples, 100, budget)
    return ChatClient(settings, TokenLedger())


def ask(client, prompt="hello", seconds=60):
    return client.complete([prompt], 0.5, 0, time.monotonic() + seconds)


@pytest.fixture
def run(tmp_path):
    def run_method(method, script, puzzle=PUZZLE, **settings):
        graph = built_in_graph(method) if isinstance(method, str) else method
        with chat_server(script) as (url, seen):
            return run_pipeline(graph, puzzle, unhurried(1, make_client(url, tmp_path, **settings))), seen

    return run_method


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(client_module.time, "sleep", taken.append)
    return taken


def grids(answers):
    return [answer.grid.tolist() for answer in answers]


def test_zero_shot_asks_once_for_each_test_input(run):
    puzzle, _ = made_up(flipped, tests=2)
    answers, seen = run("zero-shot", ["[[1]]", "[[2]]"], puzzle)
    assert [(answer.test_index, answer.grid.item()) for answer in answers] == [(0, 1), (1, 2)]
    assert [request["temperature"] for request in seen] == [0, 0]
    assert [grid_as_text(puzzle.test_inputs[1]) in request["text"] for request in seen] == [False, True]


def test_self_consistency_takes_the_majority_of_the_usable_replies(run):
    answers, seen = run("self-consistency", ["[[1]]", "", "[[2]]", "no idea", "```\n2\n```"], samples=5)
    assert grids(answers) == [[[2]], [[1]]]
    assert len(seen) == 5


def test_best_of_n_keeps_only_what_the_verifier_accepts(run):
    answers, seen = run("best-of-n", [WRONG, WRONG, RIGHT, program("1 / 0")], samples=4)
    assert grids(answers) == [TRUTH.tolist()]
    assert answers[0].verified and "flipud" in answers[0].program
    assert len(seen) == 4


def test_refine_shows_the_failure_of_the_best_attempt_and_stops_on_success(run):
    answers, seen = run("refine", [program("1 / 0"), PARTLY, WRONG, RIGHT], samples=9)
    assert grids(answers) == [TRUTH.tolist()]
    assert len(seen) == 4
    assert "ZeroDivisionError" in seen[1]["messages"][2]["content"]
    before, after = map(grid_as_text, PUZZLE.train[1])
    assert f"On input 2 it returns\n{before}\nbut should return\n{after}" in seen[2]["text"]
    assert seen[3]["messages"][1] == {"role": "assistant", "content": PARTLY}


def test_mcts_deepens_the_reasoning_that_earned_reward(run):
    answers, seen = run("mcts", ["cold", WRONG, "warm", PARTLY, "hot", RIGHT], samples=9)
    assert grids(answers) == [TRUTH.tolist()]
    assert [re.findall("cold|warm|hot", request["text"]) for request in seen] == [
        [],
        ["cold"],
        [],
        ["warm"],
        ["warm"],
        ["warm", "hot"],
    ]


def test_mcts_returns_to_a_neglected_branch(run):
    _, seen = run("mcts", ["cold", "", "warm", PARTLY, "tepid", "", "again", ""], samples=4)
    assert re.findall("cold|warm|tepid|again", seen[-1]["text"]) == ["cold", "again"]


def test_mixture_of_agents_feeds_each_merge_to_the_next_layer(run):
    answers, seen = run("mixture-of-agents", [f"[[{n}]]" for n in (1, 2, 3, 4, 4, 6)], models=("a", "b"))
    assert [request["model"] for request in seen] == list("abaaba")
    quoted = ["".join(re.findall(r"\[\[(\d)\]\]", request["text"])) for request in seen]
    assert quoted == ["", "", "12", "3", "3", "44"]
    assert grids(answers)[:2] == [[[6]], [[3]]]


def test_plan_search_writes_a_program_for_each_combination_of_observations(run):
    script = ["Notes:\n1. ant\n2. bee", "- cat\n- dog", "first plan", WRONG, "second plan", RIGHT]
    answers, seen = run("plan-search", script, samples=9)
    assert grids(answers) == [TRUTH.tolist()]
    words = [re.findall(r"\b(?:ant|bee|cat|dog|first|second)\b", request["text"]) for request in seen]
    assert words == [[], ["ant", "bee"], ["ant", "cat"], ["first"], ["bee", "dog"], ["second"]]


METHODS = ["zero-shot", "best-of-n", "self-consistency", "mcts", "mixture-of-agents", "plan-search", "refine"]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_survives_empty_replies(run, method):
    answers, seen = run(method, lambda _: None)
    assert answers == [] and seen


@pytest.mark.parametrize("method", METHODS)
def test_each_method_can_be_either_half_of_barc(run, method):
    def model(request):
        return RIGHT if "transform(grid)" in request["text"] else str(TRUTH.tolist())

    answers, _ = run(barc_graph(method, "zero-shot"), model, samples=1)
    assert grids(answers) == [TRUTH.tolist()] and answers[0].verified
    unsolved = replace(PUZZLE, id="other", test_inputs=(TRUTH,))
    wanted = np.flipud(TRUTH).tolist()

    def second_model(request):
        if request["temperature"] == 0 and "transform(grid)" in request["text"]:
            return "no program"
        return RIGHT if "transform(grid)" in request["text"] else str(wanted)

    assert grids(run(barc_graph("zero-shot", method), second_model, unsolved, samples=1)[0]) == [wanted]


def test_a_prompt_that_outgrows_the_model_keeps_the_earlier_answers(run):
    answers, _ = run("mixture-of-agents", ["[[1]]", "[[1]]", (400, b"context too long", {})])
    assert grids(answers) == [[[1]]]


def test_a_rerun_pays_only_for_new_samples(tmp_path):
    with chat_server(["one", "two", "three"]) as (url, seen):
        first, second = make_client(url, tmp_path), make_client(url, tmp_path)
        assert [ask(first).text for _ in range(2)] == ["one", "two"]
        assert [ask(second).text for _ in range(3)] == ["one", "two", "three"]
    assert (len(seen), first.tokens_paid.value, second.tokens_paid.value) == (3, 200, 100)
    assert second.usage == {"requests": 3, "prompt_tokens": 210, "completion_tokens": 90}


def test_a_damaged_cache_entry_is_bought_again(tmp_path):
    with chat_server(["one", "two"]) as (url, _):
        ask(make_client(url, tmp_path))
        next(tmp_path.rglob("*.json")).write_text('{"text": ')
        assert ask(make_client(url, tmp_path)).text == "two"


def test_the_budget_stops_new_requests_but_not_cached_ones(tmp_path):
    with chat_server(lambda _: "yes") as (url, seen):
        client = make_client(url, tmp_path, budget=150)
        with pytest.raises(ArcprioError, match="budget of 150 tokens"):
            for _ in range(3):
                ask(client)
        assert ask(make_client(url, tmp_path, budget=0)).text == "yes"
    assert len(seen) == 2


def test_429_is_waited_out_for_as_long_as_the_server_asks(tmp_path, pauses):
    script = [(429, b"", {"Retry-After": "7"}), *[(429, b"", {})] * 4, "at last"]
    with chat_server(script) as (url, _):
        assert ask(make_client(url, tmp_path)).text == "at last"
    assert pauses == [7, 1, 2, 4, 8]


@pytest.mark.parametrize(
    ("reply", "requests", "kind", "message"),
    [
        ((502, b"<html>\nBad gateway</html>", {}), 4, ArcprioError, "status 502: <html> Bad gateway"),
        ((200, b"<html>", {}), 4, ArcprioError, "not a chat completion"),
        ((200, {"choices": []}, {}), 4, ArcprioError, "not a chat completion"),
        ((401, b"", {}), 1, ArcprioError, "wants a key in OPENAI_API_KEY"),
        ((404, {"error": {"message": "no model m"}}, {}), 1, ArcprioError, "status 404: no model m$"),
        ((429, {"error": {"code": "insufficient_quota"}}, {}), 1, ArcprioError, "status 429"),
        ((307, b"", {"Location": "/elsewhere"}), 1, ArcprioError, "status 307"),
        ((400, b"too long", {}), 1, RequestRejectedError, "too long"),
        ((200, b" " * 9_000_000, {}), 1, RequestRejectedError, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_retried_only_where_that_can_help(
    tmp_path, pauses, monkeypatch, reply, requests, kind, message
):
    monkeypatch.setattr("solvers.base.chat.PATIENCE_SECONDS", 0)
    with chat_server(lambda _: reply) as (url, seen), pytest.raises(ArcprioError, match=message) as caught:
        ask(make_client(url, tmp_path))
    assert (len(seen), caught.type) == (requests, kind)
    assert not list(tmp_path.iterdir())


def test_a_silent_server_times_out(tmp_path):
    release = threading.Event()
    with chat_server(lambda _: str(release.wait(60))) as (url, _):
        client = make_client(url, tmp_path)
        with pytest.raises(OutOfTimeError):
            ask(client, seconds=0.5)
        release.set()
    with pytest.raises(ArcprioError, match=r"no reply within 0\.5 s"):
        client.insist_on_a_reply(0.5)


def test_requests_adapt_to_reasoning_models(tmp_path):
    script = [(400, b"use max_completion_tokens", {}), (400, b"temperature is not supported", {}), "fine"]
    with chat_server(script) as (url, seen):
        assert ask(make_client(url, tmp_path)).text == "fine"
    assert seen[2]["max_completion_tokens"] == 100
    assert not {"max_tokens", "temperature"} & set(seen[2])


def test_tokens_are_estimated_where_the_server_counts_none(tmp_path):
    body = {"choices": [{"message": {"content": [{"type": "text", "text": "abcdef"}]}}]}
    with chat_server([(200, body, {}), completion("abc", "length")]) as (url, _):
        client = make_client(url, tmp_path)
        assert ask(client, "abcd") == ("abcdef", False, 2, 3, "", 0)
        assert ask(client).cut_off


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_any_usual_form_of_the_endpoint_works(tail):
    assert chat_completions_url(f"http://localhost:1{tail}") == "http://localhost:1/v1/chat/completions"


@pytest.mark.parametrize(
    "endpoint", ["localhost:1", "http://", "http://localhost:port", "http://a:b@localhost"]
)
def test_a_bad_endpoint_is_refused(endpoint):
    with pytest.raises(ArcprioError, match="--endpoint must"):
        chat_completions_url(endpoint)


@pytest.mark.parametrize(
    "text",
    [
        "[[1, 2], [3, 4]]",
        "Input [[0]] becomes\n```json\n[\n  [1, 2],\n  [3, 4]\n]\n```\nAs you see.",
        "[\n [\n  1,\n  2\n ],\n [\n  3,\n  4\n ]\n]",
        "<think>\n5 5\n5 5\n</think>Step 1: look.\n```\n1 2\n3 4\n```",
        "it might be [[5]]</think>\n1 2\r\n3 4\r\n",
        "First [[7]], but rather:\n12\n34",
        "np.array([[1 2]\n [3 4]])",
        "| 1 | 2 |\n| 3 | 4 |",
        "```\n1 2\n3 4```",
        "Output: 1 2\n3 4",
        "<answer>1 2\n3 4</answer>",
        "Row 1: 1 2\nRow 2: 3 4",
        "[[1, 2],  # the top row, 0\n [3, 4]]",
        "| 1 | 2 |\n|---|---|\n| 3 | 4 |",
        "So the output is\n1 2\n3 4.",
        "```\n1 2\n3 4\n```\nThe number of rows is\n2",
    ],
)
def test_the_last_grid_is_found_however_it_is_written(text):
    assert grid_in_reply(text).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "text", ["", "words", "[[1]] or [[1, 2], [3]]", "[[12]]", "<think>[[1]]", "[[1, 2], [3"]
)
def test_a_reply_without_a_sound_grid_gives_none(text):
    assert grid_in_reply(text) is None


def test_only_closed_fences_count_in_a_reply_that_was_cut_off():
    assert grid_in_reply("```\n1 2\n3 4", cut_off=True) is None
    assert grid_in_reply("```\n1 2\n```\nor maybe\n3 4", cut_off=True).tolist() == [[1, 2]]
    assert program_in_reply("```python\ndef transform(g):\n    return g", cut_off=True) is None


CODE = "import math\n\ndef transform(grid):\n    return grid"


@pytest.mark.parametrize(
    "text",
    [
        CODE,
        f"Try this:\n{CODE}\nIt returns the grid.",
        f"```py\ndef transform(g): pass\n```\nBetter:\n```python\n{CODE}\n```\nUse:\n```\ntransform(x)\n```",
        f"<think>```\ndef transform(g): pass\n```</think>```python\n{CODE}",
        "1. Code:\n   ```python\n   " + CODE.replace("\n", "\n   ") + "\n   ```",
    ],
)
def test_the_last_program_is_found_among_prose(text):
    assert program_in_reply(text) == CODE


def test_a_function_with_a_name_of_its_own_is_still_run(run):
    answers, _ = run("best-of-n", [RIGHT.replace("transform", "turn_over")], samples=1)
    assert grids(answers) == [TRUTH.tolist()]
