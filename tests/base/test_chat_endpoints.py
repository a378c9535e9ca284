"""The chat client against what real endpoints answer, each acted by a loopback server."""

import json
import time

import pytest
from puzzle_support import chat_server, completion, flipped, made_up, write_puzzle

from arcprio import ArcprioError
from solvers.base import chat
from solvers.base.chat import ChatClient, ChatSettings, RequestRejectedError
from solvers.base.token_ledger import TokenLedger
from solvers.commands.solve import solve


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(chat, "FIRST_WAIT_SECONDS", 0)


def client_of(url, folder, max_tokens=8192, budget=None):
    """As each puzzle of one `solve` gets: a new client, and the run's ledger."""
    settings = ChatSettings(f"{url}/chat/completions", ("m",), folder / "cache", 1, max_tokens, budget)
    return ChatClient(settings, TokenLedger(folder / "tokens"))


def ask(client, prompt="hello"):
    return client.complete([prompt], 0.5, 0, time.monotonic() + 60)


def complaint(message, status=400):
    return status, {"error": {"message": message}}, {}


def test_thinking_that_is_billed_only_in_the_total_counts_against_the_budget(tmp_path):
    reply = completion("yes")
    reply[1]["usage"]["total_tokens"] = 600
    with chat_server(lambda _: reply) as (url, seen), pytest.raises(ArcprioError, match="budget of 500"):
        client = client_of(url, tmp_path, budget=500)
        ask(client), ask(client)
    assert (len(seen), client.tokens_paid.value, client.usage["completion_tokens"]) == (1, 600, 530)


@pytest.mark.parametrize(
    ("failure", "times", "paid"),
    [
        (completion("half an ans", "error"), 2, 300),
        (completion("half an ans", "aborted"), 1, 200),
        (completion("half an ans", "insufficient_system_resource"), 1, 200),
        ((503, b"restarting", {}), 30, 100),
        ((200, {"error": {"code": 429, "message": "rate-limited upstream"}}, {}), 9, 100),
        ((200, {"error": {"code": 502, "message": "provider down"}}, {}), 2, 100),
    ],
)
def test_an_error_under_status_200_is_retried_and_never_cached(tmp_path, failure, times, paid):
    with chat_server([failure] * times + ["whole"]) as (url, _):
        assert [ask(client_of(url, tmp_path)).text for _ in range(2)] == ["whole", "whole"]
    assert TokenLedger(tmp_path / "tokens").value == paid
    assert [json.loads(file.read_text())["text"] for file in tmp_path.rglob("*.json")] == ["whole"]


def test_moderation_is_reported_in_the_servers_words_and_costs_only_its_puzzle(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789ab")
    flagged = complaint("flagged for violence, sk-0123456789ab", 403)
    with chat_server([flagged]) as (url, _), pytest.raises(RequestRejectedError, match=r"violence, \[key\]$"):
        ask(client_of(url, tmp_path))


def test_what_a_model_refuses_is_learnt_once_for_the_whole_run(tmp_path):
    def model(request):
        if "max_tokens" in request:
            return complaint("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return complaint("Unsupported value: 'temperature'")
        if "long" in request["text"]:
            return complaint(f"{request['max_completion_tokens']} more tokens do not fit the context")
        return complaint("max_tokens is too large") if request["max_completion_tokens"] > 4096 else "fine"

    with chat_server(model) as (url, seen):
        assert [ask(client_of(url, tmp_path), f"puzzle {n}").text for n in range(3)] == ["fine"] * 3
        assert len(seen) == 3 + 3
        with pytest.raises(RequestRejectedError, match="do not fit"):
            ask(client_of(url, tmp_path), "too long")
        ask(client_of(url, tmp_path))
    assert seen[-1]["max_completion_tokens"] == 4096  # the guesses that failed were not kept


def test_a_larger_limit_buys_again_only_what_was_cut_off(tmp_path, caplog):
    def model(request):
        return (
            completion("", "length") if request["text"] == "hard" and request["max_tokens"] < 9000 else "ok"
        )

    with chat_server(model) as (url, seen):
        for limit, texts in ((8192, ["ok", ""]), (8192, ["ok", ""]), (16384, ["ok", "ok"])):
            assert [ask(client_of(url, tmp_path, limit), text).text for text in ("easy", "hard")] == texts
    assert [request["text"] for request in seen] == ["easy", "hard", "hard"]
    assert len(caplog.messages) == 1 and "a larger --max-tokens" in caplog.text


@pytest.mark.parametrize(("counted", "warnings"), [(4096, 1), (6100, 0)])
def test_a_prompt_that_the_server_cut_short_gets_a_warning(tmp_path, caplog, counted, warnings):
    reply = completion("yes")
    reply[1]["usage"]["prompt_tokens"] = counted
    with chat_server(lambda _: reply) as (url, _):
        for digit in "12":
            ask(client_of(url, tmp_path), f"{digit} " * 6000)
    assert caplog.text.count("cutting prompts short") == len(caplog.messages) == warnings


def solving(folder, url, **options):
    for seed, name in enumerate("ab"):
        write_puzzle(folder / "tasks" / f"{name}.json", *made_up(flipped, seed))
    asking = {"endpoint": url, "model": "m", "jobs": 1, "out": folder / "out"}
    return solve(folder / "tasks", "zero-shot", **asking, **options)["methods"]["zero-shot"]


def test_solve_names_the_option_when_thinking_is_cut_off_and_goes_on_with_more(tmp_path, capfd):
    def model(request):
        return "[[1]]" if len(seen) == 1 or request["max_tokens"] > 20_000 else completion("", "length")

    with chat_server(model) as (url, seen):
        assert solving(tmp_path, url, max_tokens=4096)["answered"] == 1
        assert capfd.readouterr().err.count("a larger --max-tokens") == 1
        again = solving(tmp_path, url)  # the default
        assert (again["answered"], again["resumed"], len(seen)) == (2, 1, 3)
        with pytest.raises(ArcprioError, match="--max-tokens was 32768"):
            solving(tmp_path, url, max_tokens=100)


def test_solve_does_not_mix_two_servers_unless_told_that_they_are_one(tmp_path):
    with chat_server(lambda _: "[[1]]") as (first, _), chat_server([]) as (second, _):
        solving(tmp_path, first)
        with pytest.raises(ArcprioError, match=r"--endpoint was .* --same-server"):
            solving(tmp_path, second)
        assert solving(tmp_path, second, same_server=True)["resumed"] == 2


def test_a_long_prompt_lowers_the_limit_of_its_own_reply_alone(tmp_path):
    def model(request):
        fits = len(request["text"]) + request["max_tokens"] <= 9000
        return (
            "fine"
            if fits
            else complaint(f"maximum context length is 9000; max_tokens {request['max_tokens']}")
        )

    with chat_server(model) as (url, seen):
        assert [ask(client_of(url, tmp_path), text).text for text in ("x" * 6000, "short")] == ["fine"] * 2
    assert [request["max_tokens"] for request in seen] == [8192, 4096, 2048, 8192]


def test_a_request_too_large_for_the_rate_limit_is_not_waited_out(tmp_path):
    refusal = complaint("Request too large for m on tokens per min (TPM)", 429)
    with (
        chat_server(lambda _: refusal) as (url, seen),
        pytest.raises(RequestRejectedError, match="tokens per min"),
    ):
        ask(client_of(url, tmp_path))
    assert [request["max_tokens"] for request in seen] == [8192, 4096, 2048, 1024]


def test_a_long_wait_leaves_a_puzzle_unfinished_and_a_rerun_goes_on(tmp_path):
    busy = [429, {"error": {"message": "slow down"}}, {"Retry-After": "100000"}]
    with chat_server(lambda _: tuple(busy) if len(seen) == 2 else "[[1]]") as (url, seen):
        options = {"endpoint": url, "model": "m", "samples": 3, "out": tmp_path, "request": {"seed": "7"}}
        puzzle = tmp_path / "a.json"
        write_puzzle(puzzle, *made_up(flipped))
        failed = [
            solve(puzzle, "self-consistency", **options)["methods"]["self-consistency"]["failed"]
            for _ in "12"
        ]
    assert (failed, len(seen), seen[0]["seed"]) == ([["a"], []], 4, 7)


def test_the_key_may_be_in_a_dot_env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("OPENAI_API_KEY='sk-from-the-file'  # mine\n")
    with chat_server(["yes"]) as (url, seen):
        ask(client_of(url, tmp_path))
    assert seen[0]["key"] == "Bearer sk-from-the-file"
