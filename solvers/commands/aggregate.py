"""The `aggregate` command."""

import json
from pathlib import Path
from typing import Any

import click

from solvers.base.machine import collector_paused
from solvers.commands.aggregate_api import aggregate
from solvers.commands.options import ANY_PATH, jobs_option, json_option, option
from solvers.commands.progress import progress_bar
from solvers.puzzles.verifier import PROGRAM_MEMORY_MB, PROGRAM_SECONDS
from solvers.reports.aggregate_text import aggregation_remarks, aggregation_text
from solvers.reports.text_table import printable
from solvers.results.attempts import ATTEMPT_NUMBER_LIMIT, COUNTED_ATTEMPTS

ATTEMPTS = click.IntRange(1, ATTEMPT_NUMBER_LIMIT)
SECONDS, MEGABYTES = click.FloatRange(0.01, 86400), click.IntRange(256, 1 << 20)


@click.command("aggregate")
@click.argument("paths", nargs=-1, required=True, type=ANY_PATH, metavar="PATH...")
@option(
    "--tasks PATH",
    "Puzzles: a folder or a file; repeat for more. Else looked for beside PATH.",
    multiple=True,
)
@option("--only A,B", "Use only these methods.")
@option("--attempts N", "How many of each method's attempts count.", type=ATTEMPTS, default=COUNTED_ATTEMPTS)
@option("--submission FILE", "Write the selected attempts for Kaggle.", type=ANY_PATH)
@option("--weights FILE", "Select with weights that were saved earlier.", type=ANY_PATH)
@option("--save-weights FILE", "Fit weights on these puzzles and save them.", type=ANY_PATH)
@option("--failed-by METHOD", "Show who solves the puzzles that this method fails.")
@option("--hard IDS|FILE", "Show who solves these puzzles.")
@option("--report FILE", "Write a self-contained HTML page.", type=ANY_PATH)
@option("--csv FILE", "Write the table of puzzles by methods.", type=ANY_PATH)
@option("--run-programs", "Run stored programs. This is not a security sandbox.")
@option("--program-seconds S", "Time limit of each program.", type=SECONDS, default=PROGRAM_SECONDS)
@option("--program-memory MB", "Memory limit of each program.", type=MEGABYTES, default=PROGRAM_MEMORY_MB)
@jobs_option
@json_option
def aggregate_command(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Score stored answers to ARC puzzles, combine them, and choose what to submit.

    A PATH is one method's results, or a folder with a file or folder for each method.
    """
    given = {name: value for name, value in options.items() if value is not None}
    with collector_paused():  # parsing makes millions of small lists, and no cycles
        document = aggregate(*paths, progress=progress_bar, **given)
    for line in aggregation_remarks(document):
        click.echo(line, err=True)
    if as_json:
        click.echo(json.dumps(document, indent=2))
        return
    click.echo(aggregation_text(document))
    for name in ("submission", "save_weights", "csv", "report"):
        if name in given:
            click.echo(f"Wrote {printable(options[name])}")
