"""`check`: is a submission in Kaggle's format?"""

import json
from pathlib import Path

import click

from arcprio import ArcprioError
from solvers.base.phrases import count_of
from solvers.commands.options import ANY_PATH, json_option, option
from solvers.puzzles.tasks import load_puzzles
from solvers.reports.text_table import printable
from solvers.results.submission_check import submission_faults

FAULTS_SHOWN = 20


@click.command("check")
@click.argument("submission", type=ANY_PATH)
@option("--tasks PATH", "The puzzles that it must answer, such as Kaggle's *_challenges.json.", required=True)
@json_option
def check_command(submission: Path, tasks: Path, as_json: bool) -> None:
    """Check that a submission is valid for Kaggle."""
    puzzles = load_puzzles(tasks)
    faults, count = list(submission_faults(submission, puzzles)), len(puzzles.input_counts())
    if as_json:
        click.echo(json.dumps({"valid": not faults, "tasks": count, "faults": faults}))
    elif faults:
        click.echo("\n".join(map(printable, faults[:FAULTS_SHOWN])))
    else:
        click.echo(
            printable(
                f"{submission} is valid: two grids for every test input of {count_of(count, 'puzzle')}."
            )
        )
    if faults:
        raise ArcprioError(f"{submission}: Kaggle's format forbids this: {count_of(len(faults), 'fault')}")
