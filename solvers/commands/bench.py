"""`bench`: agents x games x seeds, with statistics."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import product
from pathlib import Path

import click

from arcprio import ArcprioError
from solvers.agents import DEFAULT_AGENT, parse_settings
from solvers.base.files import write_atomically
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import (
    AGENT_CHOICES_HELP,
    PositiveNumber,
    refuse_console,
    refuse_two_sources,
    shared_run_options,
)
from solvers.games.local import require_engine
from solvers.games.sources import GameSource
from solvers.reports.bench_page import bench_page
from solvers.reports.bench_text import format_bench
from solvers.reports.text_table import printable
from solvers.runs.bench import MAX_BENCH_RUNS, Bench, parse_agent_variant, resumed_bench
from solvers.runs.bench_folder import BENCH_RESULTS, run_file_stem
from solvers.runs.job import RunJob, RunLimits
from solvers.runs.summary import summarise_runs


def report_bench(bench: Bench, baseline: str, facts: Mapping[str, object], as_json: bool) -> None:
    results = [run.result for run in bench.finished]
    summary = summarise_runs(results, baseline)
    document = json.dumps(BENCH_RESULTS.stamped({"runs": list(map(asdict, results)), "summary": summary}))
    progress = f"{len(results):,} of {len(bench.jobs):,}"
    click.echo(document if as_json else format_bench(results, summary))
    if len(results) < len(bench.jobs) and not as_json:
        click.echo(
            f"\nOnly {progress} runs have finished." + " The same command resumes." * bool(bench.folder)
        )
    if bench.folder:
        out = bench.folder.path
        write_atomically(out / "results.json", document + "\n")
        page = bench_page(bench.finished, summary, {"Runs": progress, **facts})
        write_atomically(out / "report.html", page)
        if not as_json:
            click.echo(f"\nReport: {printable(out / 'report.html')}")


@click.command("bench")
@click.argument("games", nargs=-1, metavar="[GAME]...")
@click.option(
    "--agents",
    default=DEFAULT_AGENT,
    show_default=True,
    metavar="A,B",
    help=f"Any of {AGENT_CHOICES_HELP}. Write a variant as fomaml:eta=0.5.",
)
@click.option("--baseline", metavar="AGENT", help="Compare the others with this one.  [default: the first]")
@click.option("--seeds", type=click.IntRange(1), default=5, metavar="N", help="Seeds 0 to N-1.  [default: 5]")
@shared_run_options
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Runs at once.  [default: all cores]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save each run and the report here. The same command then resumes.",
)
@click.option("--record", is_flag=True, help="Also save each run's recording under --out.")
@click.option("--retry-failed", is_flag=True, help="On resuming, play the runs that failed again.")
@click.option(
    "--stall-seconds",
    type=PositiveNumber(),
    metavar="S",
    help="End a run that makes no action for this long.  [default: 30; over HTTP or for llm, 600]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
def bench_command(
    games: tuple[str, ...],
    agents: str,
    baseline: str | None,
    seeds: int,
    assignments: tuple[str, ...],
    max_actions: int | None,
    minutes: float | None,
    games_dir: Path | None,
    url: str | None,
    disguise: bool,
    load_weights: Path | None,
    as_json: bool,
    jobs: int | None,
    out: Path | None,
    record: bool,
    retry_failed: bool,
    stall_seconds: float | None,
    scheduler: str | None,
) -> None:
    """Play agents on games over many seeds, and say which is better.

    A GAME is named as for `play`, or is a set: tuning, held-out or practice. With none, every game
    on disk is played, or else every game of the API.
    """
    refuse_two_sources(games_dir, url)
    labels = list(dict.fromkeys(label.strip() for label in agents.split(",") if label.strip()))
    if not labels:
        raise click.UsageError("--agents names no agent.")
    if baseline and baseline not in labels:
        raise click.UsageError(f"--baseline must be one of --agents: {', '.join(labels)}.")
    if record and not out:
        raise click.UsageError("--record needs --out.")
    specs = {label: parse_agent_variant(label, parse_settings(assignments)) for label in labels}
    refuse_console(specs.values())
    source, limits = GameSource(games_dir, url), RunLimits(max_actions, minutes)
    references = source.select(games)
    for fault in () if games else source.faults.values():
        click.echo(printable(f"Left out: {fault}"), err=True)
    if len(labels) * len(references) * seeds > MAX_BENCH_RUNS:
        raise ArcprioError(f"a benchmark is limited to {MAX_BENCH_RUNS:,} runs")
    if not scheduler and any(game.kind == "local" for game in references):
        require_engine()

    weights, work = load_weights and load_weights.absolute(), []
    for label, game, seed in product(labels, references, range(seeds)):
        name = f"recordings/{run_file_stem(label, game.game_id, seed)}.jsonl.gz"
        recording = out.absolute() / name if out and record else None
        work.append(RunJob(game, specs[label], label, seed, limits, disguise, weights, record=recording))
    with redirect_stdout(sys.stderr):  # agents may print
        for job in work[:: len(references) * seeds]:
            job.build_agent()  # a misspelt agent is one error now, not a thousand failed runs

    facts = {
        "games": len(references),
        "seeds": seeds,
        "actions a run": limits.actions,
        "minutes a run": minutes,
        "settings": " ".join(assignments),
        "disguised": disguise and "yes",
    }
    with resumed_bench(work, out, retry_failed) as bench:
        try:
            with progress_bar(len(work) - len(bench.runs), "run") as advance, redirect_stdout(sys.stderr):
                bench.play(jobs, scheduler, stall_seconds, advance)
        finally:
            if bench.runs:
                report_bench(bench, baseline or labels[0], facts, as_json)
    if all(run.result.error and not run.result.actions for run in bench.finished):
        raise ArcprioError(f"no run could be played: {bench.finished[0].result.error}")
