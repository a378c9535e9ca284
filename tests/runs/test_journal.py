"""No paid reply is lost or bought twice."""

import json

import pytest
from puzzle_support import chat_server
from support import run_cli

from arcprio import ArcprioError, bench, play

STEPS = ["/act right", "/act down", "/act left"]


@pytest.mark.parametrize(
    "other", [{"agent": "scout", "settings": {}}, {"seed": 1}, {"settings": {"model": "typo"}}], ids=str
)
def test_another_run_does_not_replace_paid_replies(tmp_path, other):
    record = tmp_path / "run.jsonl.gz"
    with chat_server(STEPS) as (url, seen):
        options = {"agent": "llm", "settings": {"endpoint": url, "model": "m"}, "max_actions": 3}
        play("practice-walk", record=record, **options)
        before = record.read_bytes()
        if other.get("settings"):
            other = {"settings": options["settings"] | other["settings"]}
        with pytest.raises(ArcprioError, match="holds paid replies"):
            play("practice-walk", record=record, **options | other)
    assert (record.read_bytes(), len(seen)) == (before, 3)


def test_a_run_that_took_over_at_a_level_resumes(tmp_path):
    play("practice-walk", max_actions=20, record=tmp_path / "scout.jsonl")
    with chat_server(STEPS) as (url, seen):
        options = {"after": tmp_path / "scout.jsonl", "level": 2, "record": tmp_path / "llm.jsonl"}
        options["settings"] = {"endpoint": url, "model": "m"}
        results = [play("practice-walk", "llm", max_actions=count, **options) for count in (2, 3)]
    assert (len(seen), [result["actions"] - result["watched"] for result in results]) == (3, [2, 3])


def test_a_retry_buys_only_the_replies_that_failed(tmp_path):
    with chat_server([*STEPS[:1], *["no command"] * 4, *STEPS[1:]]) as (url, seen):
        options = {"settings": {"endpoint": url, "model": "m"}, "max_actions": 3, "out": tmp_path}
        (failed,) = bench("practice-walk", "llm", 1, **options)["runs"]
        (retried,) = bench("practice-walk", "llm", 1, retry_failed=True, **options)["runs"]
    assert (failed["ended"], retried["error"], retried["actions"], len(seen)) == ("error", None, 3, 7)


def test_recorded_replies_use_up_the_minutes_that_they_took(tmp_path):
    record = tmp_path / "run.jsonl"
    with chat_server(lambda _: "/act right") as (url, seen):
        options = {"settings": {"endpoint": url, "model": "m"}, "minutes": 10, "record": record}
        play("practice-walk", "llm", max_actions=2, **options)
        lines = [json.loads(line) for line in record.read_text().splitlines()]
        for line in lines:
            line["arcprio"].get("entry", {})["seconds"] = 400
        record.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        result = play("practice-walk", "llm", max_actions=9, **options)
    assert (result["actions"], result["ended"], len(seen)) == (2, "budget", 2)


def test_what_an_unfinished_run_spent_is_shown_and_it_may_go_on_with_more_patience(tmp_path):
    with chat_server(lambda _: "/act right left") as (url, _):
        options = ["bench", "practice-walk", "--agents=llm", "--endpoint", url, "--model=m", "--seeds=1"]
        options += ["--max-actions=4", "--prices=1/1/1", "--out", tmp_path]
        stopped = run_cli(*options, "--total-token-budget=1")
        assert stopped.returncode == 1 and "(so far: prompt tokens " in stopped.stdout
        assert (tmp_path / "runs.csv").read_text("utf-8-sig").startswith("agent,game_id,")
        assert run_cli(*options).returncode == 0
        assert run_cli(*options, "--seeds=2", "--set=reply_seconds=900").returncode == 0
