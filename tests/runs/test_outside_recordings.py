"""What other programs record: the agents framework, the toolkit's server, and bare lists of actions.

data/framework/ was written by the agents framework's own `Agent` and `Recorder` (10213de) playing the tiny
game. Its scorecards.json holds what the toolkit's scorecard said of each run.
"""

import json

import pytest
from servers import TINY_SOLUTION, toolkit_server, write_tiny_game
from support import ROOT, assert_one_line_error, require, run_cli

import arcprio
from arcprio import Action, ArcprioError
from solvers.games.sources import GameSource
from solvers.runs.recording import read_actions
from solvers.runs.replay import Replay

FRAMEWORK = ROOT / "tests/data/framework"
ONE, TWO, THREE = TINY_SOLUTION
RESET, BUMP, PIT = [(0, 0, 0)], [(1, 0, 0)], [(4, 0, 0)]


@pytest.fixture
def games(tmp_path):
    return write_tiny_game(tmp_path / "games")


def replayed(path, games, **options):
    replay = Replay(path, GameSource(games), **options)
    replay.read()
    return replay.result(), " ".join(replay.notes)


def play_in_toolkit(games, actions):
    """The toolkit's recording, and its scorecard."""
    engine = require("arcengine")
    with toolkit_server(games) as server:
        arcade = server.arcade
    arcade.recordings_dir = str(games.parent / "recordings")
    game = arcade.make("tiny", save_recording=True)
    for number, x, y in actions:
        game.step(engine.GameAction.from_id(number), {"x": x, "y": y} if number == 6 else None)
    return next(games.parent.rglob("*.jsonl")), arcade.close_scorecard()


@pytest.mark.parametrize("name", ["bumps", "deaths", "restarts"])
def test_the_frameworks_recording_replays_to_the_toolkits_scorecard(games, name):
    official = json.loads((FRAMEWORK / "scorecards.json").read_text())[name]
    result, notes = replayed(FRAMEWORK / f"{name}.recording.jsonl.gz", games)
    assert {key: getattr(result, key) for key in official} == pytest.approx(official)
    assert "each line counts as one" in notes and ("restarted" in notes) == (name == "restarts")
    with pytest.raises(ArcprioError, match="does not say which actions"):
        read_actions(FRAMEWORK / f"{name}.recording.jsonl.gz")


def test_a_restart_that_the_file_does_not_mark_is_named_with_the_option_that_settles_it(games):
    path, _ = play_in_toolkit(games, BUMP * 20 + RESET * 2 + ONE)
    assert replayed(path, games)[0].level_actions == [3]
    path.write_text(path.read_text().replace('"full_reset": true', '"full_reset": false'))
    result, notes = replayed(path, games)
    assert result.level_actions == [3] and "--competition" in notes
    assert replayed(path, games, competition=True)[0].level_actions == [25]


@pytest.mark.parametrize("ending", ["self.full_reset()", "self._state = type(self._state).NOT_FINISHED"])
def test_a_game_that_starts_over_after_its_last_level_is_won(games, ending):
    source = games / "tiny/01/tiny.py"
    restart = f"self.next_level()\n            if self._score == 3: {ending}"
    source.write_text(source.read_text().replace("self.next_level()", restart))
    actions = BUMP * 20 + ONE + TWO + THREE
    path, official = play_in_toolkit(games, actions)
    agent = games / "script.py"
    agent.write_text(f"class Script:\n    left = {actions}\n    def act(self, _): return self.left.pop(0)")
    played = arcprio.play("tiny", f"{agent}:Script", games_dir=games)
    for result in (played, vars(replayed(path, games)[0])):
        assert (result["ended"], result["level_actions"]) == ("win", [23, 5, 5])
        assert result["score"] == pytest.approx(official.score)


@pytest.mark.parametrize("form", ["list", "indented list", "lines"])
def test_bare_actions_are_played_on_the_game_to_the_toolkits_score(games, tmp_path, form):
    actions = BUMP * 20 + ONE + PIT * 3 + RESET + TWO
    recording, official = play_in_toolkit(games, actions)
    listed = {"game_id": "tiny", "actions": [action if action[0] == 6 else action[:1] for action in actions]}
    inputs = [{"id": id_, "data": {"game_id": "tiny", "x": x, "y": y}} for id_, x, y in RESET + actions]
    path = tmp_path / "moves"
    if form == "lines":
        path.write_text("\n".join(json.dumps({"data": {"action_input": line}}) for line in inputs))
    else:
        path.write_text(json.dumps(listed, indent=None if form == "list" else 2))
    result, notes = replayed(path, games)
    assert (result.score, result.actions) == (pytest.approx(official.score), official.total_actions)
    assert "refused" in notes
    assert read_actions(path).actions == [Action(*action) for action in actions]
    assert read_actions(recording).actions == [Action(*a) for a in BUMP * 20 + ONE + PIT + RESET + TWO]
    (tmp_path / "none").mkdir()
    assert_one_line_error(run_cli("replay", path, "--games-dir", tmp_path / "none"), "holds only actions")


@pytest.mark.parametrize(
    ("actions", "words"),
    [([[1], [9]], "action 2"), ([[6]], "action 1: a click"), ([[6, 64, 0]], "a click"), ([[6, 1]], "x, y")],
)
def test_a_bad_action_in_a_list_is_named(tmp_path, actions, words):
    (tmp_path / "moves").write_text(json.dumps({"game_id": "practice-click", "actions": actions}))
    for read in (read_actions, lambda path: replayed(path, tmp_path)):
        with pytest.raises(ArcprioError, match=words):
            read(tmp_path / "moves")


def test_what_follows_a_game_over_in_the_frameworks_recording_is_a_reset():
    actions = []
    Replay(FRAMEWORK / "deaths.recording.jsonl.gz").read(lambda step, _: actions.append(step.action.id))
    assert [number for number, action in enumerate(actions) if action == 0] == [0, 20]
