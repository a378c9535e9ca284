"""An output replaces no input, and nothing that another program wrote."""

import json

import pytest
from servers import write_tiny_game
from support import (
    ONE_KEY_AGENT,
    ROOT,
    assert_one_line_error,
    run_cli,
)

import arcprio
from solvers.commands.solve import solve


@pytest.mark.parametrize(
    "target", ["mine.py", "helper.py", "games/tiny/01/tiny.py", "games/tiny/01/metadata.json"]
)
def test_a_recording_never_overwrites_the_agent_or_the_game(tmp_path, target):
    (tmp_path / "mine.py").write_text("import helper\n" + ONE_KEY_AGENT)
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


@pytest.mark.parametrize("name", ["report.html", "results.json", "runs.csv"])
@pytest.mark.parametrize("command", ["bench practice-walk --agents=random", "compete --skip-trial"])
def test_a_folder_of_runs_replaces_none_of_the_users_files(tmp_path, command, name):
    (tmp_path / name).write_text("precious")
    assert_one_line_error(
        run_cli(*command.split(), "--max-actions=1", "--out", tmp_path), name, "did not write"
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]
