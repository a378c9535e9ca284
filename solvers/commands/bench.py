"""`bench`: agents x games x seeds, with statistics."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, list_variants
from solvers.base.errors import WrongUsage
from solvers.base.files import write_atomically
from solvers.base.keys import without_secrets
from solvers.base.outputs import guard_outputs
from solvers.base.phrases import count_of
from solvers.commands.options import FROM_ZERO, OUTPUT_FOLDER, jobs_option, option, scheduler_option
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import AGENT_CHOICES, play_and_bench_options, refuse_console
from solvers.games.local import require_engine
from solvers.games.sources import GameSource
from solvers.reports.bench_files import write_replays, write_reports
from solvers.reports.bench_text import format_bench
from solvers.reports.spreadsheets import RUNS_TABLE, runs_csv
from solvers.reports.text_table import printable
from solvers.runs.bench import MAX_BENCH_RUNS, Bench, input_files, resumed_bench
from solvers.runs.bench_folder import BENCH_RESULTS, is_from_another_release, run_file
from solvers.runs.job import RunJob, RunLimits
from solvers.runs.loop import RunResult
from solvers.runs.process import BenchRun
from solvers.runs.summary import summarise_runs
from solvers.runs.trial import feature_names


def bench(
    games: str | Iterable[str] = (),
    agents: str | Iterable[str] = DEFAULT_AGENT,
    seeds: int = 5,
    *,
    baseline: str | None = None,
    max_actions: int | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    games_dir: str | Path | None = None,
    url: str | None = None,
    disguise: bool = False,
    load_weights: str | Path | None = None,
    out: str | Path | None = None,
    csv: str | Path | None = None,
    record: bool = False,
    retry_failed: bool = False,
    total_token_budget: int | None = None,
    jobs: int | None = None,
    stall_seconds: float | None = None,
    scheduler: str | None = None,
    show: Callable[[dict[str, Any]], None] = lambda document: None,
) -> dict[str, Any]:
    """Does what `arcprio bench` does, with the same options, and returns its --json document.

    `show` is given that document first, even after Ctrl-C. Raises ArcprioError if no run can be played.
    """
    labels = list_variants(agents if isinstance(agents, str) else ",".join(map(str, agents)))
    if not labels or seeds < 1:
        raise WrongUsage("--seeds must be 1 or more." if labels else "--agents names no agent.")
    if baseline and baseline not in labels:
        raise WrongUsage(f"--baseline must be one of --agents: {', '.join(labels)}.")
    if record and not out:
        raise WrongUsage("--record needs --out.")
    refuse_console(map(AgentSpec, labels))
    specs = {without_secrets(label): AgentSpec(label, settings or {}).anchored() for label in labels}
    if len(specs) < len(labels):
        raise WrongUsage("two of --agents differ only by a key.")
    labels, baseline = list(specs), without_secrets(baseline or labels[0])
    limits = RunLimits(max_actions, minutes)
    source = GameSource(games_dir, url, limits.seconds)
    references = source.select(games := games.split() if isinstance(games, str) else list(games))
    unread = [] if games else list(source.faults.values())
    for fault in unread:
        logging.getLogger("arcprio").warning(printable(f"Left out: {fault}"))
    if len(labels) * len(references) * seeds > MAX_BENCH_RUNS:
        raise ArcprioError(f"a benchmark is limited to {MAX_BENCH_RUNS:,} runs")
    if not scheduler and any(game.kind == "local" for game in references):
        require_engine()

    folder, table, weights = (Path(path).absolute() if path else None for path in (out, csv, load_weights))
    scratch = TemporaryDirectory(prefix="arcprio-")  # deleted with its last reference
    ledger = Path(folder or scratch.name, ".tokens")
    work = []
    for label, game, seed in product(labels, references, range(seeds)):
        job = RunJob(
            game,
            specs[label],
            label,
            seed,
            limits,
            disguise,
            weights,
            ledger=ledger,
            total_tokens=total_token_budget,
        )
        # A language model's recording holds replies that were paid for, so it is always kept.
        if folder and (record or job.agent.name == "llm"):
            job = replace(job, record=folder / run_file("recordings", job))
        work.append(job)
    with redirect_stdout(sys.stderr):  # agents may print; a misspelt one is one error now, not one a run
        names = {job.label: feature_names(job) for job in work[:: len(references) * seeds]}
    guard_outputs([(table, RUNS_TABLE)], input_files(work))

    facts: dict[str, object] = {
        "games": len(references),
        "seeds": seeds,
        "actions a run": limits.actions,
        "minutes a run": minutes,
        "settings": " ".join(without_secrets(f"{name}={value}") for name, value in (settings or {}).items()),
        "disguised": disguise and "yes",
    }
    with resumed_bench(work, Path(out), retry_failed) if out else nullcontext(Bench(work)) as played:
        try:
            with progress_bar(len(work) - len(played.runs), "run") as advance, redirect_stdout(sys.stderr):
                played.play(jobs, scheduler, stall_seconds, advance)
            if folder and record and any(job.record and not job.record.exists() for job in work):
                logging.getLogger("arcprio").warning(
                    "Note: runs that were reused or never began have no recording"
                )
            if folder:
                write_replays(folder, runs_with_jobs(played), jobs, progress_bar)
        finally:
            document = bench_document(played, baseline, unread)
            try:  # the files come first, as whoever reads the terminal may have gone
                if folder and played.runs:
                    counts = f"{len(document['runs']):,} of {len(work):,}, of which {played.reused:,} reused"
                    write_reports(folder, runs_with_jobs(played), document, {"Runs": counts} | facts, names)
                if table and document["runs"]:
                    write_atomically(table, runs_csv([RunResult(**run) for run in document["runs"]]))
            finally:
                if played.runs:
                    show(document)
    if all(run.result.error and not run.result.actions for run in played.in_order):
        raise ArcprioError(f"no run could be played: {played.in_order[0].result.error}")
    return document


def runs_with_jobs(played: Bench) -> list[tuple[RunJob, BenchRun]]:
    return [(played.jobs[index], played.runs[index]) for index in sorted(played.runs)]


def bench_document(played: Bench, baseline: str, unread: list[str]) -> dict[str, Any]:
    results = [run.result for run in played.in_order]
    finished = [asdict(result) for result in results if not result.is_unfinished]
    return BENCH_RESULTS.stamped(
        {
            "runs": finished,
            "summary": summarise_runs(results, baseline),
            "missing": len(played.jobs) - len(finished),
            "unfinished": [asdict(result) for result in results if result.is_unfinished],
            "reused": played.reused,
            "unread": unread,
        }
    )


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
@option("--retry-failed", "On resuming, also play again the runs that their agent broke.")
@option("--total-token-budget N", "For llm: tokens for the whole benchmark.", type=FROM_ZERO)
@option(
    "--stall-seconds S",
    "End a run that makes no action for this long.",
    unset="30; over HTTP, 600; for llm, none",
)
@scheduler_option
def bench_command(as_json: bool, **options: Any) -> None:
    """Play agents on games over many seeds, and say which is better.

    A GAME is named as for `play`, or is a set: tuning, held-out or practice. With none, every game
    on disk is played, or else every game of the API.
    """
    out = options["out"]

    def show(document: dict[str, Any]) -> None:
        if as_json:
            click.echo(json.dumps(document))
            return
        results = [RunResult(**run) for run in document["runs"] + document["unfinished"]]
        click.echo(format_bench(results, document["summary"]))
        if out:
            click.echo(
                f"\nReused {count_of(document['reused'], 'run')} from the folder.\n"
                f"Report: {printable(out / 'report.html')}"
            )

    document = bench(show=show, **options)
    if document["missing"]:
        is_closed = out and is_from_another_release(out)  # such a folder takes no new runs
        advice = "choose another --out" if is_closed else "run the same command"
        cause = f"{count_of(document['missing'], 'run')} unfinished ({advice} to try again)"
        raise ArcprioError(f"{cause}: {document['unfinished'][0]['error']}")
    if document["unread"]:
        raise SystemExit(1)
