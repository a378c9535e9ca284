"""The `aggregate` command."""

import gc
import json
from pathlib import Path
from typing import Any

import click

from solvers.commands.aggregate_api import aggregate
from solvers.commands.progress import progress_bar
from solvers.puzzles.verifier import PROGRAM_MEMORY_MB, PROGRAM_SECONDS
from solvers.reports.aggregate_text import aggregation_remarks, aggregation_text
from solvers.reports.text_table import printable
from solvers.results.attempts import ATTEMPT_NUMBER_LIMIT, COUNTED_ATTEMPTS

ANY_PATH = click.Path(path_type=Path, readable=False)


@click.command("aggregate", context_settings={"show_default": True})
@click.argument("paths", nargs=-1, required=True, type=ANY_PATH, metavar="PATH...")
@click.option(
    "--tasks",
    type=ANY_PATH,
    multiple=True,
    help="Puzzles: a folder or a file; repeat for more. Else looked for beside PATH.",
)
@click.option("--only", metavar="A,B", default="", show_default=False, help="Use only these methods.")
@click.option(
    "--attempts",
    type=click.IntRange(1, ATTEMPT_NUMBER_LIMIT),
    default=COUNTED_ATTEMPTS,
    metavar="N",
    help="How many of each method's attempts count.",
)
@click.option("--submission", type=ANY_PATH, metavar="FILE", help="Write the selected attempts for Kaggle.")
@click.option("--weights", type=ANY_PATH, metavar="FILE", help="Select with weights that were saved earlier.")
@click.option(
    "--save-weights", type=ANY_PATH, metavar="FILE", help="Fit weights on these puzzles and save them."
)
@click.option("--failed-by", metavar="METHOD", help="Show who solves the puzzles that this method fails.")
@click.option("--hard", metavar="IDS|FILE", help="Show who solves these puzzles.")
@click.option("--report", type=ANY_PATH, metavar="FILE", help="Write a self-contained HTML page.")
@click.option("--csv", type=ANY_PATH, metavar="FILE", help="Write the table of puzzles by methods.")
@click.option("--run-programs", is_flag=True, help="Run stored programs. This is not a security sandbox.")
@click.option(
    "--program-seconds",
    type=click.FloatRange(0.01, 86400),
    default=PROGRAM_SECONDS,
    metavar="S",
    help="Time limit of each program.",
)
@click.option(
    "--program-memory",
    type=click.IntRange(256, 1 << 20),
    default=PROGRAM_MEMORY_MB,
    metavar="MB",
    help="Memory limit of each program.",
)
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Programs at once; one a core if unset."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead of tables.")
def aggregate_command(paths: tuple[Path, ...], as_json: bool, hard: str | None, **options: Any) -> None:
    """Score stored answers to ARC puzzles, combine them, and choose what to submit.

    A PATH is one method's results, or a folder with a file or folder for each method.
    """
    gc.disable()  # parsing makes millions of small lists and no cycles, so collecting only costs time
    try:
        document = aggregate(*paths, hard=() if hard is None else hard, progress=progress_bar, **options)
    finally:
        gc.enable()
    for line in aggregation_remarks(document):
        click.echo(line, err=True)
    if as_json:
        click.echo(json.dumps(document, indent=2))
        return
    click.echo(aggregation_text(document))
    for name in ("submission", "save_weights", "csv", "report"):
        if options[name] is not None:
            click.echo(f"Wrote {printable(options[name])}")
