"""`play`: one agent on one game."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import asdict
from pathlib import Path

import click

from arcprio import ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, parse_settings
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import (
    AGENT_CHOICES_HELP,
    FILE_ARGUMENT,
    PositiveNumber,
    refuse_two_sources,
    shared_run_options,
)
from solvers.commands.watch import watch_in_terminal
from solvers.games.sources import GameSource
from solvers.reports.run_text import format_run
from solvers.runs.job import RunJob, RunLimits, StepListener
from solvers.runs.loop import RunResult, Step


@contextmanager
def run_progress(total: int | None) -> Iterator[StepListener]:
    with progress_bar(total, "action") as advance:

        def show(step: Step) -> None:
            if step.result.actions:
                advance(f"levels {step.result.levels_completed}/{step.result.level_count}")

        yield show


def print_run(result: RunResult, as_json: bool) -> None:
    click.echo(json.dumps(asdict(result)) if as_json else format_run(result))


@click.command("play")
@click.argument("game")
@click.option("--agent", default=DEFAULT_AGENT, show_default=True, help=f"{AGENT_CHOICES_HELP}.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The agent's seed.  [default: 0]"
)
@shared_run_options
@click.option("--save-weights", type=FILE_ARGUMENT, help="Save what a learner has learned, as JSON.")
@click.option("--record", type=FILE_ARGUMENT, help="Write a recording: FILE.jsonl or FILE.jsonl.gz.")
@click.option("--watch", is_flag=True, help="Show the game in colour in the terminal.")
@click.option(
    "--speed",
    type=PositiveNumber(),
    default=30,
    metavar="N",
    help="Actions a second with --watch.  [default: 30]",
)
def play_command(
    game: str,
    agent: str,
    seed: int,
    assignments: tuple[str, ...],
    max_actions: int | None,
    minutes: float | None,
    games_dir: Path | None,
    url: str | None,
    disguise: bool,
    load_weights: Path | None,
    as_json: bool,
    save_weights: Path | None,
    record: Path | None,
    watch: bool,
    speed: float,
) -> None:
    """Play one game and print its official score.

    GAME is a name such as vc33, or one of the practice games, which need no key or download:
    practice-click, practice-walk, practice-push, and fresh ones such as practice-walk-17.
    """
    refuse_two_sources(games_dir, url)
    spec, limits = AgentSpec(agent, parse_settings(assignments)), RunLimits(max_actions, minutes)
    reference = GameSource(games_dir, url, limits.seconds).find(game)
    job = RunJob(reference, spec, agent, seed, limits, disguise, load_weights, save_weights, record)
    display: AbstractContextManager[StepListener]
    display = watch_in_terminal(speed) if watch else run_progress(limits.actions)
    if spec.name == "console" and not watch:
        display = nullcontext(lambda step: None)  # a progress bar would write over the dialogue
    with display as show, redirect_stdout(sys.stderr):  # games and agents may print
        result = job.play(lambda _: [show])
    if result.level_count or result.actions or not result.error:
        print_run(result, as_json)
    if result.error:
        raise ArcprioError(result.error)
    if result.ended == "interrupted":
        raise KeyboardInterrupt
