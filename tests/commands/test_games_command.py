"""`games`: listing and downloading."""

import json
from contextlib import contextmanager

import pytest
from click.testing import CliRunner
from servers import TINY_BASELINES, Reply, proxy_server, toolkit_server, write_tiny_game

from solvers.commands.cli import cli
from solvers.commands.play import play


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def games(*arguments):
    return CliRunner().invoke(cli, ["games", *map(str, arguments)], catch_exceptions=False)


def listed(*arguments):
    return {game["game_id"]: game for game in json.loads(games(*arguments, "--json").stdout)["games"]}


@contextmanager
def server_of(metadata, source):
    """Like the public API, it gives out baselines and sources, which the toolkit's server does not."""

    def rule(request):
        if request.path.endswith("/source"):
            return Reply(200, source)
        game = next((game for game in metadata if request.path.endswith(game["game_id"])), metadata[0])
        return Reply(200, json.dumps(metadata if request.path == "/api/games" else game).encode())

    with proxy_server(None, rule) as server:
        yield server


def test_games_on_disk_are_listed_without_a_request(monkeypatch):
    write_tiny_game("environment_files")
    with proxy_server(None, lambda request: Reply(500)) as server:
        monkeypatch.setenv("ARC_BASE_URL", server.url)
        assert listed()["tiny-01"]["baselines"] == TINY_BASELINES and "practice-walk" in listed()
        assert list(listed("--games-dir", "environment_files")) == list(listed("TINY")) == ["tiny-01"]
        assert games("tiny").stdout.split()[-5:] == ["tiny-01", "local", "3", "62", "-"]
    assert not server.requests


def test_a_server_is_listed_and_says_that_it_has_no_sources(tmp_path):
    with toolkit_server(write_tiny_game(tmp_path / "served")) as server:
        assert [game["source"] for game in listed("--url", server.url).values()] == ["remote"]
        result = games("--url", server.url, "--download")
    assert result.exit_code == 1 and "does not give out its source" in result.output
    assert not list((tmp_path / "here").iterdir())


def test_without_a_server_the_practice_games_are_still_listed():
    result = games()
    assert result.exit_code == 0 and "practice-walk" in result.output and "cannot reach" in result.output


def test_a_download_can_be_played_by_us_and_by_the_toolkit_and_is_not_repeated(tmp_path):
    source = (write_tiny_game(tmp_path / "served") / "tiny/01/tiny.py").read_bytes()
    metadata = [{"game_id": "tiny-01", "baseline_actions": TINY_BASELINES}, {"game_id": "other-02"}]
    with server_of(metadata, source) as server:
        for _ in range(2):
            assert list(listed("tiny", "--download", "--url", server.url, "--games-dir", "got")) == [
                "tiny-01"
            ]
    assert [request.path for request in server.requests].count("/api/games/tiny-01/source") == 1
    with toolkit_server("got") as toolkit:
        theirs = play("tiny", "fomaml", 3, max_actions=40, url=toolkit.url)
    assert play("tiny", "fomaml", 3, max_actions=40, games_dir="got")["score"] == theirs["score"] > 0


@pytest.mark.parametrize(
    "game",
    [
        {"game_id": "../up-1"},
        {"game_id": "ab12-../../../up"},
        {"game_id": "ab12-.."},
        {"game_id": "..\\up-1"},
        {"game_id": "ab12-1\n"},
        {"game_id": "ab12-1", "class_name": "../../../../up"},
    ],
)
def test_a_servers_names_cannot_leave_the_folder(tmp_path, game):
    with server_of([{"game_id": "good-1"}, game], b"class Good: ...") as server:
        result = games("--download", "--url", server.url)
    assert result.exit_code == 1 and "not safe" in result.output
    written = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*"))
    assert written == [f"here/environment_files/good/1/{name}" for name in ("good.py", "metadata.json")]


def test_a_download_stops_at_a_rate_limit_that_cannot_be_waited_out(monkeypatch):
    monkeypatch.setenv("ARC_API_KEY", "k")
    listing = Reply(200, json.dumps([{"game_id": "aa-1"}, {"game_id": "bb-1"}]).encode())
    busy = Reply(429, headers=[("Retry-After", "3600")])
    with proxy_server(None, lambda request: listing if request.path == "/api/games" else busy) as server:
        result = games("--download", "--url", server.url)
    assert result.exit_code == 1 and "too many requests" in result.output
    assert [request.path for request in server.requests] == ["/api/games", "/api/games/aa"]


def test_an_error_page_is_not_saved_as_a_game(tmp_path):
    with server_of([{"game_id": "good-1"}], b"<html>Sign in</html>") as server:
        result = games("--download", "--url", server.url)
    assert result.exit_code == 1 and not list(tmp_path.rglob("*.*"))
