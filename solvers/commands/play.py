"""`play`: one agent on one game."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import asdict
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, parse_settings
from solvers.commands.play_api import play
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import (
    AGENT_CHOICES_HELP,
    FILE_ARGUMENT,
    PositiveNumber,
    seed_option,
    shared_run_options,
)
from solvers.commands.watch import watch_in_terminal
from solvers.reports.run_text import format_run
from solvers.runs.job import RunLimits, StepListener
from solvers.runs.loop import RunResult, Step


@contextmanager
def run_progress(total: int | None) -> Iterator[StepListener]:
    with progress_bar(total, "action") as advance:

        def show(step: Step) -> None:
            if step.result.actions:
                advance(f"levels {step.result.levels_completed}/{step.result.level_count}")

        yield show


@click.command("play")
@click.argument("game")
@click.option("--agent", default=DEFAULT_AGENT, show_default=True, help=f"{AGENT_CHOICES_HELP}.")
@seed_option
@shared_run_options
@click.option("--save-weights", type=FILE_ARGUMENT, help="Save what a learner has learned, as JSON.")
@click.option("--record", type=FILE_ARGUMENT, help="Write a recording: FILE.jsonl or FILE.jsonl.gz.")
@click.option("--after", type=FILE_ARGUMENT, help="Let the agent watch a recording or an action list first.")
@click.option(
    "--level", type=click.IntRange(1), metavar="K", help="With --after: take over as level K begins."
)
@click.option("--watch", is_flag=True, help="Show the game in colour in the terminal.")
@click.option(
    "--speed",
    type=PositiveNumber(),
    default=30,
    metavar="N",
    help="Actions a second with --watch.  [default: 30]",
)
def play_command(assignments: tuple[str, ...], as_json: bool, watch: bool, speed: float, **run: Any) -> None:
    """Play one game and print its official score.

    GAME is a name such as vc33, or one of the practice games, which need no key or download:
    practice-click, practice-walk, practice-push, and fresh ones such as practice-walk-17.
    """
    display: AbstractContextManager[StepListener]
    if watch:
        display = watch_in_terminal(speed)
    elif AgentSpec(run["agent"]).name == "console":
        display = nullcontext(lambda step: None)  # a progress bar would write over the dialogue
    else:
        display = run_progress(RunLimits(run["max_actions"], run["minutes"]).actions)
    with display as show, redirect_stdout(sys.stderr):  # games and agents may print
        result = RunResult(**play(settings=parse_settings(assignments), listener=show, **run))
    if result.level_count or result.actions or not result.error:
        click.echo(json.dumps(asdict(result)) if as_json else format_run(result))
    if result.error:
        raise ArcprioError(result.error)
    if result.ended == "interrupted":
        raise KeyboardInterrupt
