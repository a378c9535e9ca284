"""`bench`: agents x games x seeds, with statistics."""

import json
from typing import Any

import click

from solvers.agents import DEFAULT_AGENT
from solvers.commands.bench_api import bench
from solvers.commands.options import OUTPUT_FOLDER, jobs_option, option, scheduler_option
from solvers.commands.run_options import AGENT_CHOICES, play_and_bench_options
from solvers.reports.bench_text import format_bench
from solvers.reports.text_table import printable
from solvers.runs.loop import RunResult

VARIANTS = "A variant is fomaml:eta=1, and a sweep fomaml:eta=1,10."


@click.command("bench")
@click.argument("games", nargs=-1, metavar="[GAME]...")
@option("--agents A,B", f"Any of {AGENT_CHOICES}. {VARIANTS}", default=DEFAULT_AGENT)
@option("--baseline AGENT", "Compare the others with this one.", unset="the first")
@option("--seeds N", "Seeds 0 to N-1.", default=5)
@play_and_bench_options
@jobs_option
@option("--out DIR", "Save each run and the report here. The same command then resumes.", type=OUTPUT_FOLDER)
@option("--csv FILE", "Write a row for each run, as runs.csv under --out.")
@option("--record", "Also save each run's recording, replay and steps under --out.")
@option("--retry-failed", "On resuming, play the runs that failed again.")
@option(
    "--stall-seconds S",
    "End a run that makes no action for this long.",
    unset="30; over HTTP or for llm, 600",
)
@scheduler_option
def bench_command(as_json: bool, **options: Any) -> None:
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

    bench(show=show, **options)
