"""Games on disk: finding them, and surviving those that are broken."""

import json
import os
import pickle
import socket
import sys

import pytest
from servers import (
    TINY_BASELINES,
    TINY_SOLUTION,
    write_tiny_game,
)
from support import (
    assert_one_line_error,
    outside_data,
    require,
    run_cli,
)

import arcprio
from arcprio import LEARNERS, Action, ArcprioError, GameState
from solvers.games import local
from solvers.games.game import GameIsOver
from solvers.games.sources import GAME_SETS, GameSource, short_game_name


@pytest.fixture
def games(tmp_path):
    return write_tiny_game(tmp_path / "games")


def edit_metadata(games, version="01", **changes):
    path = games / "tiny" / version / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def extend_game(games, code):
    """Makes the game a subclass of itself, with `code` as the class's body."""
    with (games / "tiny/01/tiny.py").open("a") as file:
        file.write(f"\nimport random, sys\nBase = Tiny\nclass Tiny(Base):\n    {code}\n")


def play_tiny(games, **options):
    require("arcengine")
    return arcprio.play("tiny", "heuristic", games_dir=games, **{"max_actions": 60} | options)


def test_a_name_resolves_in_the_documented_order(games, monkeypatch):
    monkeypatch.chdir(games.parent)
    write_tiny_game("environment_files", "tiny-02")
    assert GameSource().find("tiny").game_id == "tiny-02"
    monkeypatch.setenv("ENVIRONMENTS_DIR", str(games))
    assert GameSource().find("TINY").game_id == "tiny-01"
    assert GameSource("environment_files").find("tiny").game_id == "tiny-02"
    assert GameSource(url="http://127.0.0.1:9").find("practice-push-3").kind == "practice"
    with pytest.raises(ArcprioError, match="cannot reach"):
        GameSource(url="http://127.0.0.1:9").find("tiny")
    with pytest.raises(ArcprioError, match=r"cannot reach.*did you mean tiny"):
        GameSource().find("tinny")


def test_local_games_are_listed_and_played_with_no_request(games, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the network was used"))
    monkeypatch.setenv("ENVIRONMENTS_DIR", str(games))
    assert [game.game_id for game in GameSource().select([])] == ["tiny-01"]
    assert play_tiny(None)["levels_completed"] >= 1
    with pytest.raises(ArcprioError, match="did you mean tiny"):
        GameSource(games).find("tinny")
    with pytest.raises(ArcprioError, match="did you mean practice-walk"):
        GameSource().find("practice-wakl")


def test_the_latest_download_wins_unless_a_version_is_named(games):
    for version, date in (("02", "2026-03-01T00:00:00Z"), ("03", "2026-02-01T00:00:00+00:00")):
        write_tiny_game(games, f"tiny-{version}")
        edit_metadata(games, version, date_downloaded=date)
    source = GameSource(games)
    assert [game.game_id for game in source.select([])] == ["tiny-02"]
    assert [game.game_id for game in source.select(["tiny", "tiny-02", "tiny-01"])] == ["tiny-02", "tiny-01"]
    assert pickle.loads(pickle.dumps(source.find("tiny"))) == source.find("tiny-02")
    with pytest.raises(ArcprioError, match="did you mean tiny-02 or tiny-03 or tiny-01"):
        source.find("tiny-04")


def test_games_are_found_at_any_usual_depth_and_through_links(games, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/one").symlink_to(games / "tiny")
    (tmp_path / "links/loop").symlink_to(tmp_path / "links")
    for folder in (games / "tiny/01", games / "tiny", tmp_path, tmp_path / "links"):
        assert [game.game_id for game in GameSource(folder).select([])] == ["tiny-01"]
    with pytest.raises(ArcprioError, match="no such folder"):
        GameSource(tmp_path / "absent").find("tiny")


@pytest.mark.parametrize(
    ("game_id", "class_name", "file", "found"),
    [
        ("tiny-01", None, "tiny.py", "Tiny"),
        ("tinyworld-01", None, "tiny.py", "Tiny"),
        ("tinyworld-01", None, "tinyworld.py", "Tinyworld"),
        ("ab12-01", "BigWorld", "bigworld.py", "BigWorld"),
        ("ab12-01", "BigWorld", "BigWorld.py", "BigWorld"),
        ("ab12-01", "BigWorld", "ab12.py", "BigWorld"),
    ],
)
def test_the_source_is_found_as_the_toolkit_finds_it(tmp_path, game_id, class_name, file, found):
    (tmp_path / file).touch()
    assert local.GameFiles(game_id, tmp_path, class_name).locate_source() == (tmp_path / file, found)


@pytest.mark.parametrize("baselines", [None, [], [12, 20], [1, 2, 3, 4], [0, 0, 0]])
def test_without_one_baseline_per_level_there_are_levels_and_no_score(games, baselines):
    edit_metadata(games, baseline_actions=baselines)
    result = play_tiny(games)
    assert result["score"] is None and result["levels_completed"] >= 1 and result["error"] is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_windows_saves_it(games, encoding):
    path = games / "tiny/01/metadata.json"
    path.write_text('{"game_id": "tiny-01",\r\n"baseline_actions": [12.0, "20", 30]}\r\n', encoding)
    assert GameSource(games).find("tiny").baselines == TINY_BASELINES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"game_id": "tin', "cut short"),
        ("[]", "no game_id"),
        ('{"game_id": 7}', "no game_id"),
        ('{"game_id": "tiny-01", "baseline_actions": "many"}', "baseline_actions"),
        ('{"game_id": "tiny-01", "baseline_actions": [NaN, 1.5]}', "baseline_actions"),
        ('{"game_id": "tiny-01", "class_name": "../x"}', "class_name"),
    ],
)
def test_bad_metadata_is_named_and_spoils_no_other_game(games, text, words):
    write_tiny_game(games, "good-01")
    (games / "tiny/01/metadata.json").write_text(text)
    assert [game.game_id for game in GameSource(games).select([])] == ["good-01"]
    with pytest.raises(ArcprioError, match=f"metadata.json.*{words}"):
        GameSource(games).find("tiny")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def broken(:", "SyntaxError"),
        ("import no_such_package", "no_such_package"),
        ("sys.exit(3)", "SystemExit"),
        ("pass\nTiny = dict", "no subclass of ARCBaseGame named Tiny"),
        ("def __init__(self): 1 / 0", "cannot start: ZeroDivisionError"),
        ("def step(self): raise KeyError('a\\nb')", "the game failed: KeyError"),
        ("def step(self): pass", "too many frames"),
        ("def paint(self): self.camera.render = lambda _: np.zeros((8, 8), int)", "64x64"),
        ("def paint(self): self.camera.render = lambda _: np.full((64, 64), 256)", "0 to 15"),
        ("def paint(self): self.camera.render = lambda _: np.full((64, 64), -1, np.int8)", "0 to 15"),
        ("def is_action_complete(self): return True", "drew no frame"),
    ],
)
def test_a_broken_game_is_one_line_that_names_its_file(games, code, words):
    extend_game(games, code)
    error = play_tiny(games)["error"]
    assert "tiny.py" in error and words in error and "\n" not in error


def test_the_command_prints_no_traceback_for_a_broken_or_missing_source(games):
    require("arcengine")
    extend_game(games, "def broken(:")
    assert_one_line_error(run_cli("play", "tiny", "--games-dir", games), "tiny.py", "SyntaxError")
    (games / "tiny/01/tiny.py").unlink()
    assert_one_line_error(run_cli("play", "tiny", "--games-dir", games), "tiny.py, is missing")


def test_a_game_that_prints_and_draws_on_global_randomness_gives_clean_repeatable_json(games):
    require("arcengine")
    extend_game(
        games,
        "def apply(self, *given):\n        print('step')\n"
        "        if random.random() < 0.7 and np.random.rand() < 0.7: Base.apply(self, *given)",
    )
    process = run_cli(
        "play", "tiny", "--games-dir", games, "--agent=heuristic", "--max-actions=200", "--json"
    )
    assert "step" in process.stderr
    assert (
        json.loads(process.stdout)["level_actions"]
        == play_tiny(games, max_actions=200)["level_actions"]
        != []
    )


def test_a_reply_with_no_frame_keeps_the_last_one(games):
    extend_game(games, "def is_action_complete(self): return self.action.id.value or self._action_complete")
    result = play_tiny(games)
    assert (result["actions"], result["error"]) == (60, None)


def test_an_animation_ends_on_the_next_level_and_a_lost_game_refuses_moves(games):
    require("arcengine")
    game = GameSource(games).find("tiny").open()
    game.start()
    cleared = [game.step(Action(*action)) for action in TINY_SOLUTION[0]][-1]
    assert cleared.levels_completed == 1 and len(cleared.frames) > 2
    assert (cleared.frame != cleared.frames[0]).any()
    assert game.step(Action(4)).state == GameState.GAME_OVER
    with pytest.raises(GameIsOver):
        game.step(Action(1))
    assert (game.step(Action(0)).frame == cleared.frame).all()


@pytest.mark.parametrize(("needed", "words"), [((3, 0), "extra `local`"), ((9, 0), "needs Python 3.12")])
def test_without_the_engine_the_message_says_what_to_do(games, monkeypatch, needed, words):
    monkeypatch.setitem(sys.modules, "arcengine", None)
    monkeypatch.setattr(local, "ENGINE_PYTHON", needed)
    with pytest.raises(ArcprioError, match=f"{words}.*pip install arcengine"):
        arcprio.play("tiny", games_dir=games)


def test_every_paper_agent_plays_every_public_game():
    """Briefly; `make reproduce` plays them at length. The loop fails any action that is not offered."""
    folder = outside_data("ENVIRONMENTS_DIR")
    require("arcengine")
    names = [short_game_name(game.game_id) for game in GameSource(folder).select([])]
    assert set(names) >= set(f"{GAME_SETS['tuning']} {GAME_SETS['held-out']}".split())
    for name in names:
        for agent in ("random", *LEARNERS):
            result = arcprio.play(name, agent, games_dir=folder, max_actions=8)
            assert (result["error"], result["actions"]) == (None, 8) and result["score"] is not None


def test_fomaml_clears_a_level_of_vc33():
    folder = outside_data("ENVIRONMENTS_DIR")
    require("arcengine")
    assert arcprio.play("vc33", "fomaml", games_dir=folder, max_actions=300)["levels_completed"] >= 1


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
