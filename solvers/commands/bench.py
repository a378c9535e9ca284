"""`bench`: agents x games x seeds, with statistics."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext, redirect_stdout
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any

import click

from arcprio import FEATURE_NAMES, Agent, ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, list_variants
from solvers.base.errors import WrongUsage
from solvers.base.files import refuse_overwriting, write_atomically
from solvers.base.pool import run_jobs
from solvers.commands.options import OUTPUT_FOLDER, jobs_option, option, scheduler_option
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import AGENT_CHOICES, play_and_bench_options, refuse_console
from solvers.games.local import require_engine
from solvers.games.sources import GameSource
from solvers.reports.bench_page import bench_page
from solvers.reports.bench_text import format_bench
from solvers.reports.player_data import PlayerData
from solvers.reports.player_page import player_page
from solvers.reports.spreadsheets import runs_csv, steps_csv
from solvers.reports.text_table import printable
from solvers.runs.bench import MAX_BENCH_RUNS, Bench, input_files, resumed_bench
from solvers.runs.bench_folder import BENCH_RESULTS, run_file
from solvers.runs.job import RunJob, RunLimits
from solvers.runs.loop import RunResult
from solvers.runs.replay import Replay
from solvers.runs.summary import summarise_runs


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
    specs = {label: AgentSpec(label, settings or {}).anchored() for label in labels}
    limits = RunLimits(max_actions, minutes)
    source = GameSource(games_dir, url, limits.seconds)
    references = source.select(games := games.split() if isinstance(games, str) else list(games))
    for fault in () if games else source.faults.values():
        logging.getLogger("arcprio").warning(printable(f"Left out: {fault}"))
    if len(labels) * len(references) * seeds > MAX_BENCH_RUNS:
        raise ArcprioError(f"a benchmark is limited to {MAX_BENCH_RUNS:,} runs")
    if not scheduler and any(game.kind == "local" for game in references):
        require_engine()

    folder, table, weights = (Path(path).absolute() if path else None for path in (out, csv, load_weights))
    work = [
        RunJob(game, specs[label], label, seed, limits, disguise, weights)
        for label, game, seed in product(labels, references, range(seeds))
    ]
    if folder and record:
        work = [replace(job, record=folder / run_file("recordings", job)) for job in work]
    with redirect_stdout(sys.stderr):  # agents may print; a misspelt one is one error now, not one a run
        names = {job.label: feature_names(job.build_agent()) for job in work[:: len(references) * seeds]}
    refuse_overwriting([table], input_files(work))

    facts = {
        "games": len(references),
        "seeds": seeds,
        "actions a run": limits.actions,
        "minutes a run": minutes,
        "settings": " ".join(f"{name}={value}" for name, value in (settings or {}).items()),
        "disguised": disguise and "yes",
    }
    with resumed_bench(work, Path(out), retry_failed) if out else nullcontext(Bench(work)) as played:
        try:
            with progress_bar(len(work) - len(played.runs), "run") as advance, redirect_stdout(sys.stderr):
                played.play(jobs, scheduler, stall_seconds, advance)
            if folder:
                write_replays(played, folder, jobs)
        finally:
            if played.runs:
                document = write_reports(played, baseline or labels[0], facts, names, table, show)
    if all(run.result.error and not run.result.actions for run in played.finished):
        raise ArcprioError(f"no run could be played: {played.finished[0].result.error}")
    return document


def feature_names(agent: Agent) -> Sequence[str]:
    return getattr(getattr(agent, "learner", None), "feature_names", FEATURE_NAMES)


def write_replays(played: Bench, folder: Path, workers: int | None) -> None:
    """For each recording in the folder that is newer than its page."""
    work = []
    for index, run in played.runs.items():
        job = played.jobs[index]
        recording, page, steps = (folder / run_file(kind, job) for kind in ("recordings", "replays", "steps"))
        if recording.exists() and not (page.exists() and page.stat().st_mtime >= recording.stat().st_mtime):
            work.append((run.result, recording, page, steps))
    with progress_bar(len(work), "replay") as advance, closing(run_jobs(write_replay, work, workers)) as done:
        for _, fault in done:
            if fault:
                logging.getLogger("arcprio").warning(printable(f"Note: no replay: {fault}"))
            advance("")


def write_replay(job: tuple[RunResult, Path, Path, Path]) -> str | None:
    result, recording, page, steps = job
    replay, data = Replay(recording), PlayerData()
    try:
        replay.read(data)
        write_atomically(steps, steps_csv(data.moves))
        vars(replay.runs[-1]).update(vars(result))  # only the run knows its baselines, and why it ended
        write_atomically(page, player_page(data, replay.runs[-1], replay.notes))
    except ArcprioError as error:
        return str(error)
    return None


def write_reports(
    played: Bench,
    baseline: str,
    facts: Mapping[str, object],
    names: Mapping[str, Sequence[str]],
    table: Path | None,
    show: Callable[[dict[str, Any]], None],
) -> dict[str, Any]:
    results = [run.result for run in played.finished]
    summary, missing = summarise_runs(results, baseline), len(played.jobs) - len(results)
    runs = list(map(asdict, results))
    document = BENCH_RESULTS.stamped({"runs": runs, "summary": summary, "missing": missing})
    show(document)
    if out := played.folder:
        pages = [run_file("replays", played.jobs[index]) for index in sorted(played.runs)]
        replays = {index: page for index, page in enumerate(pages) if (out / page).exists()}
        facts = {"Runs": f"{len(results):,} of {len(played.jobs):,}", **facts}
        write_atomically(out / "results.json", json.dumps(document) + "\n")
        write_atomically(out / "runs.csv", runs_csv(results))
        write_atomically(out / "report.html", bench_page(played.finished, summary, facts, replays, names))
    if table:
        write_atomically(table, runs_csv(results))
    return document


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
