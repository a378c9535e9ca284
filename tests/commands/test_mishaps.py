"""Ordinary mishaps and unruly servers: no work is lost or mixed, limits hold, and a failure is one line."""

import json
import math
import os
import signal
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from puzzle_support import made_up
from servers import Reply, proxy_server, toolkit_server, write_tiny_game
from support import ARCPRIO, ROOT, assert_one_line_error, require, run_cli, run_process

import arcprio
from solvers.commands.solve import solve
from solvers.games.api_client import ApiClient
from solvers.methods.budget import WorkBudget
from solvers.methods.candidates import PuzzleView
from solvers.methods.cell_network import CellNetwork
from solvers.methods.transduction import network_answers

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
BUMPER = "class Mine:\n    def act(self, observation):\n        return (1,)\n"


def run_limited(limit, amount, *arguments, cwd=None):
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [*ARCPRIO, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(getattr(resource, limit), (amount, amount)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_fault_names_the_line_in_the_users_file_and_debug_shows_the_traceback(tmp_path):
    source = "import numpy as np\n" + BUMPER.replace("(1,)", "np.stack([])")
    (tmp_path / "mine.py").write_text(source)
    play = ["play", "practice-walk", "--agent=mine.py:Mine"]
    assert_one_line_error(run_cli(*play, cwd=tmp_path), "ValueError", "(mine.py, line 4)")
    assert "return np.stack([])" in run_cli(*play, "--debug", cwd=tmp_path).stderr
    assert "Traceback" in run_cli("--debug", "replay", tmp_path / "absent").stderr


@needs_full_device
def test_output_to_a_full_device_is_one_line():
    with open("/dev/full", "w") as full:
        process = subprocess.run(
            [*ARCPRIO, "aggregate", ROOT / "docs/example/hasty.json", "--json"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert process.returncode == 1
    assert [line for line in process.stderr.splitlines() if not line.startswith("Note")] == [
        "Error: input or output failed: No space left on device"
    ]


def test_a_folder_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    def forbidden(path):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(type(tmp_path), "iterdir", forbidden)  # no mode keeps root out
    with pytest.raises(arcprio.ArcprioError, match=f"{tmp_path.name}: cannot read: Permission denied"):
        arcprio.aggregate(tmp_path)


def test_a_file_too_large_for_the_memory_is_named(tmp_path):
    (tmp_path / "lists.json").write_text("[" + "[]," * 10_000_000 + "[]]")
    process = run_limited("RLIMIT_AS", 500 << 20, "aggregate", tmp_path / "lists.json")
    assert_one_line_error(process, "lists.json", "memory")


@pytest.mark.parametrize(
    "target", ["mine.py", "helper.py", "games/tiny/01/tiny.py", "games/tiny/01/metadata.json"]
)
def test_a_recording_never_overwrites_the_agent_or_the_game(tmp_path, target):
    (tmp_path / "mine.py").write_text("import helper\n" + BUMPER)
    (tmp_path / "helper.py").write_text("# mine")
    games, before = write_tiny_game(tmp_path / "games"), (tmp_path / target).read_text()
    with pytest.raises(arcprio.ArcprioError, match="write to another file"):
        arcprio.play("tiny", f"{tmp_path}/mine.py:Mine", games_dir=games, record=tmp_path / target)
    assert (tmp_path / target).read_text() == before


def test_solve_and_aggregate_replace_only_their_own_submissions(tmp_path):
    tasks, mine = ROOT / "docs/example/tasks/mirror.json", tmp_path / "results" / "mine.json"
    for _ in range(2):
        solve(tasks, "search", out=tmp_path / "out", seconds=1, jobs=1, submission=mine)
    with pytest.raises(arcprio.ArcprioError, match="write to another file"):
        arcprio.aggregate(mine.parent, submission=mine)
    mine.write_text(json.dumps(json.loads(mine.read_text())))  # as any other method would save it
    with pytest.raises(arcprio.ArcprioError, match="write to another file"):
        solve(tasks, "search", out=tmp_path / "out", seconds=1, submission=mine)


def test_solve_takes_wide_grids_and_gets_past_an_id_that_no_file_can_have(tmp_path):
    pairs = [{"input": [[colour] + [0] * 89], "output": [[0] * 89 + [colour]]} for colour in (1, 2, 3, 4)]
    puzzle = {"train": pairs[:3], "test": pairs[3:]}
    (tmp_path / "x.json").write_text(json.dumps({"a" + "\u6f22" * 100: puzzle, "wide": puzzle}))
    document = solve(tmp_path / "x.json", "search", out=tmp_path, seconds=20, jobs=1)
    assert (len(document["skipped"]), document["methods"]["search"]["solved"]) == (1, 1)


def test_no_network_is_begun_after_the_deadline_on_25_large_noisy_pairs(monkeypatch):
    puzzle, _ = made_up(lambda rng: rng.integers(10, size=(2, 30, 30)), pairs=25)
    budget, trainings = WorkBudget(1e6, math.inf), []

    def train_until_the_deadline(*_):
        trainings.append(1)
        budget.deadline = 0

    monkeypatch.setattr(CellNetwork, "train", train_until_the_deadline)
    assert network_answers([PuzzleView(puzzle)], budget, np.random.default_rng(0)) == []
    assert len(trainings) == 1


def test_bench_stops_when_its_agent_is_edited(tmp_path):
    edit = "open(__file__, 'a').write('#') if any(__import__('glob').glob('out/runs/*')) else 0"
    (tmp_path / "mine.py").write_text(BUMPER.replace("return", f"{edit}; return"))
    options = ["--agents=mine.py:Mine", "--seeds=3", "--max-actions=2", "--jobs=1", "--out=out"]
    assert_one_line_error(run_cli("bench", "practice-walk", *options, cwd=tmp_path), "mine.py: changed")
    assert len(list(tmp_path.glob("out/runs/*.json"))) == 1


def test_bench_stops_on_a_full_disk_and_plays_the_cut_run_again(tmp_path):
    bench = ["bench", "practice-walk", "--agents=heuristic", "--seeds=1", "--max-actions=200", "--record"]
    bench += ["--out", tmp_path]
    assert_one_line_error(run_limited("RLIMIT_FSIZE", 20_000, *bench), "jsonl.gz: cannot write")
    assert not list(tmp_path.glob("runs/*.json"))
    (run,) = json.loads(run_cli(*bench, "--json").stdout)["runs"]
    assert (run["actions"], run["error"]) == (200, None)


def test_versions_with_one_id_are_told_apart(tmp_path):
    require("arcengine")
    for folder, first in (("a", 10), ("b", 20)):
        write_tiny_game(tmp_path / folder, baselines=[first, 5, 5])
    process = run_cli("play", "tiny", "--games-dir", tmp_path, "--max-actions=1", "--agent=random", "--json")
    assert json.loads(process.stdout)["baselines"][0] == 10
    assert f"took '{tmp_path / 'a/tiny/01'}'" in process.stderr
    listed = run_cli("games", "--games-dir", tmp_path).stdout
    assert all(os.path.join(folder, "tiny", "01") in listed for folder in "ab")


@pytest.mark.parametrize("agent", ["heuristic", "scout"])
def test_an_agent_plays_on_when_a_lost_game_offers_only_a_reset(tmp_path, agent):
    require("arcengine")
    source = write_tiny_game(tmp_path) / "tiny/01/tiny.py"
    text = source.read_text().replace("BUDGET = 60", "BUDGET = 2")
    text = text.replace("self.lose()", "self.lose(); self._available_actions = [0]")
    source.write_text(
        text.replace("self.before = (0, 0)", "self.before = (0, 0); self._available_actions = [1, 2]")
    )
    result = arcprio.play("tiny", agent, games_dir=tmp_path, max_actions=20)
    assert (result["actions"], result["error"]) == (20, None)


@contextmanager
def scripted_api(baselines=None, win_levels=1, score=0.0):
    """Any number of one-frame games, which nothing changes."""
    frame = {"frame": [[[0] * 64] * 64], "state": "NOT_FINISHED", "levels_completed": 0, "guid": "g"}
    run = {"levels_completed": 0, "actions": 1, "score": score}
    answers = {
        "games": [{"game_id": f"g{number:03}", "baseline_actions": baselines} for number in range(110)],
        "cmd": frame | {"win_levels": win_levels, "available_actions": [1]},
        "scorecard": {"card_id": "c", "score": score, "environments": [{"id": "g000", "runs": [run]}]},
    }
    with proxy_server("", lambda r: Reply(200, json.dumps(answers[r.path.split("/")[2]]).encode())) as server:
        yield server.url


@pytest.mark.parametrize(
    ("figures", "status", "words"),
    [
        ({"score": float("nan")}, 0, "a score of nan"),
        ({"score": 1e6}, 0, "a score of 1000000"),
        ({"baselines": [10**400]}, 0, "baselines"),
        ({"win_levels": 10**9}, 1, "would not send"),
    ],
)
def test_a_servers_impossible_figure_is_one_line_and_never_shown(figures, status, words):
    with scripted_api(**figures) as url:
        options = ["--url", url, "--agent=random", "--max-actions=1", "--json"]
        process = run_cli("play", "g000", *options, env={"ARC_API_KEY": "k"})
    assert (process.returncode, len(process.stderr.splitlines())) == (status, 1) and words in process.stderr
    assert status or json.loads(process.stdout)["score"] in (None, 0)


def test_compete_plays_110_games_with_256_open_files(tmp_path, monkeypatch):
    monkeypatch.setenv("ARC_API_KEY", "k")
    with scripted_api(score=float("nan")) as url:
        options = ["--url", url, "--agent=random", "--max-actions=2", "--json"]
        process = run_limited("RLIMIT_NOFILE", 256, "compete", *options, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    document = json.loads(process.stdout, parse_constant=pytest.fail)
    assert [(game["actions"], game["error"]) for game in document["runs"]] == [(2, None)] * 110


def test_a_redirect_never_shows_the_key_and_a_refusal_says_where_keys_come_from():
    replies = [Reply(302, headers=[("Location", "/elsewhere?key=secret-123")]), Reply(401)]
    with proxy_server("", lambda _: replies.pop(0)) as server:
        for words in (r"key=\*\*\*$", r"arcprize\.org/platform"):
            with pytest.raises(arcprio.ArcprioError, match=words):
                ApiClient(server.url, "secret-123").list_games()


def test_metadata_is_asked_for_by_the_short_name_unless_that_is_another_version(tmp_path):
    with toolkit_server(write_tiny_game(tmp_path)) as server, proxy_server(server.url) as proxy:
        assert ApiClient(proxy.url, "k").game_metadata("tiny-01")["game_id"] == "tiny-01"
        with pytest.raises(arcprio.ArcprioError, match="404"):
            ApiClient(proxy.url, "k").game_metadata("tiny-00")
    assert [request.path.split("/")[-1] for request in proxy.requests] == ["tiny", "tiny", "tiny-00"]


@contextmanager
def endless_server(kind):
    """It never gives an answer, so a command that ends at all has kept its limit."""
    asked = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(1 << 16)
            asked.set()
            with suppress(OSError):
                if kind == "throttling":
                    self.request.sendall(b"HTTP/1.0 429 Slow down\r\nContent-Length: 0\r\n\r\n")
                    while self.request.recv(1 << 16):
                        pass
                    return
                self.request.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 99999\r\n\r\n")
                while True:
                    self.request.sendall(b" ")
                    time.sleep(0.2)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", asked
        finally:
            server.shutdown()


def command_for(name, url, folder, seconds):
    if name == "play":
        return ["play", "tiny", "--url", url, "--minutes", str(seconds / 60)]
    asking = ["--method=zero-shot", "--endpoint", url, "--model=m", "--out", folder]
    return ["solve", ROOT / "docs/example/tasks/mirror.json", *asking, "--seconds", str(seconds)]


@pytest.mark.parametrize("kind", ["trickling", "throttling"])
@pytest.mark.parametrize("name", ["play", "solve"])
def test_a_deadline_covers_a_server_that_never_finishes(tmp_path, name, kind):
    with endless_server(kind) as (url, _):
        assert_one_line_error(run_process(*command_for(name, url, tmp_path, 1), timeout=45), "127.0.0.1")


@pytest.mark.parametrize("name", ["play", "solve"])
def test_sigterm_does_not_wait_for_a_reply(tmp_path, name):
    with endless_server("trickling") as (url, asked):
        process = subprocess.Popen(
            [*ARCPRIO, *command_for(name, url, tmp_path, 600)], stderr=subprocess.DEVNULL
        )
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGTERM)
            assert process.wait(25) == 130
        finally:
            process.kill()
