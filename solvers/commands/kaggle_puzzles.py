"""What the last cell of `kaggle --track puzzles` calls."""

import json
import os
import shutil
from pathlib import Path

import click

from arcprio import ArcprioError
from solvers.base.files import write_atomically
from solvers.base.sources import included_folder
from solvers.commands.solve import solve, summary_text
from solvers.kaggle.entry import KAGGLE_INPUT
from solvers.kaggle.notebook import AT_HOME_VARIABLE
from solvers.reports.text_table import printable

PUZZLES_MINUTES = 11 * 60  # an hour short of the limit that competitors report
UNSCORED_MINUTES = 5
CHALLENGES = "arc-agi_test_challenges.json"
TRIAL_PUZZLE = {
    "train": [{"input": [[1, 2, 3]], "output": [[3, 2, 1]]}, {"input": [[4, 5]], "output": [[5, 4]]}],
    "test": [{"input": [[6, 7, 8]], "output": [[8, 7, 6]]}],
}


def run_kaggle_puzzles(
    minutes: float, seed: int, jobs: int | None, competition: str, output: str = "."
) -> None:
    """The variables ARCPRIO_INPUT, which stands for /kaggle/input, and ARCPRIO_MINUTES are for rehearsals."""
    if included_folder().exists():  # for cells that the user adds
        shutil.copytree(included_folder(), Path.cwd(), dirs_exist_ok=True)
    if os.environ.get(AT_HOME_VARIABLE):
        write_atomically(Path("trial.json"), json.dumps(TRIAL_PUZZLE))
        if solve("trial.json", minutes=UNSCORED_MINUTES, seconds=5, jobs=1)["methods"]["barc"]["failed"]:
            raise ArcprioError("the solver failed on a small puzzle")
        click.echo("The solver works here.")
        return
    is_rerun = os.environ.get("KAGGLE_IS_COMPETITION_RERUN")
    minutes = minutes if is_rerun else min(minutes, UNSCORED_MINUTES)
    minutes = float(os.environ.get("ARCPRIO_MINUTES", minutes))
    tasks = find_challenges(Path(os.environ.get("ARCPRIO_INPUT", KAGGLE_INPUT)), competition)
    submission = Path(output, "submission.json").absolute()
    try:
        document = solve(tasks, minutes=minutes, submission=submission, seed=seed, jobs=jobs)
    except ArcprioError as error:
        if not (is_rerun and submission.exists()):
            raise
        click.echo(printable(f"WARNING: {error}"))  # a notebook that fails gets no score
        return
    click.echo(summary_text(document, Path("results").absolute(), submission))


def find_challenges(root: Path, competition: str) -> Path:
    """Attached data sets may hold old copies, so only the competition's own folder counts."""
    for folder in (root / "competitions" / competition, root / competition):
        if (folder / CHALLENGES).is_file():
            return folder / CHALLENGES
    raise ArcprioError(f"{root}: has no {competition}/{CHALLENGES}; attach the competition's data")
