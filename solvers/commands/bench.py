"""`bench`: agents x games x seeds, with statistics."""

import json
from pathlib import Path
from typing import Any

import click

from solvers.agents import DEFAULT_AGENT, parse_settings
from solvers.commands.bench_api import bench
from solvers.commands.run_options import (
    AGENT_CHOICES_HELP,
    FILE_ARGUMENT,
    PositiveNumber,
    jobs_option,
    scheduler_option,
    shared_run_options,
)
from solvers.reports.bench_text import format_bench
from solvers.reports.text_table import printable
from solvers.runs.loop import RunResult


@click.command("bench")
@click.argument("games", nargs=-1, metavar="[GAME]...")
@click.option(
    "--agents",
    default=DEFAULT_AGENT,
    show_default=True,
    metavar="A,B",
    help=f"Any of {AGENT_CHOICES_HELP}. A variant is fomaml:eta=1, and a sweep fomaml:eta=1,10.",
)
@click.option("--baseline", metavar="AGENT", help="Compare the others with this one.  [default: the first]")
@click.option("--seeds", type=click.IntRange(1), default=5, metavar="N", help="Seeds 0 to N-1.  [default: 5]")
@shared_run_options
@jobs_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save each run and the report here. The same command then resumes.",
)
@click.option("--csv", type=FILE_ARGUMENT, help="Write a row for each run, as runs.csv under --out.")
@click.option("--record", is_flag=True, help="Also save each run's recording, replay and steps under --out.")
@click.option("--retry-failed", is_flag=True, help="On resuming, play the runs that failed again.")
@click.option(
    "--stall-seconds",
    type=PositiveNumber(),
    metavar="S",
    help="End a run that makes no action for this long.  [default: 30; over HTTP or for llm, 600]",
)
@scheduler_option
def bench_command(assignments: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Play agents on games over many seeds, and say which is better.

    A GAME is named as for `play`, or is a set: tuning, held-out or practice. With none, every game
    on disk is played, or else every game of the API.
    """
    out = options["out"]

    def show(document: dict[str, Any]) -> None:
        results = [RunResult(**run) for run in document["runs"]]
        click.echo(json.dumps(document) if as_json else format_bench(results, document["summary"]))
        if document["missing"] and not as_json:
            progress = f"{len(results):,} of {len(results) + document['missing']:,}"
            click.echo(f"\nOnly {progress} runs have finished." + " The same command resumes." * bool(out))
        if out and not as_json:
            click.echo(f"\nReport: {printable(out / 'report.html')}")

    bench(settings=parse_settings(assignments), show=show, **options)
