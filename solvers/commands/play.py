"""`play`: one agent on one game."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import asdict
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import AgentSpec
from solvers.commands.options import POSITIVE, option, seed_option
from solvers.commands.play_api import play
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import agent_option, play_and_bench_options
from solvers.commands.watch import watch_in_terminal
from solvers.reports.run_text import format_run
from solvers.runs.job import RunLimits
from solvers.runs.loop import RunResult, Step, StepListener


@contextmanager
def run_progress(total: int | None) -> Iterator[StepListener]:
    with progress_bar(total, "action") as advance:

        def show(step: Step) -> None:
            if step.result.actions:
                advance(f"levels {step.result.levels_completed}/{step.result.level_count}")

        yield show


@click.command("play")
@click.argument("game")
@agent_option
@seed_option
@play_and_bench_options
@option("--save-weights FILE", "Save what a learner has learned, as JSON.")
@option("--record FILE", "Write a recording: FILE.jsonl or FILE.jsonl.gz.")
@option("--after FILE", "Let the agent watch a recording or an action list first.")
@option("--level N", "With --after: take over as level N begins.")
@option("--watch", "Show the game in colour in the terminal.")
@option("--speed N", "Actions a second with --watch.", type=POSITIVE, default=30)
def play_command(as_json: bool, watch: bool, speed: float, **run: Any) -> None:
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
        result = RunResult(**play(listener=show, **run))
    if result.level_count or result.actions or not result.error:
        click.echo(json.dumps(asdict(result)) if as_json else format_run(result))
    if result.error:
        raise ArcprioError(result.error)
    if result.ended == "interrupted":
        raise KeyboardInterrupt
