"""`compete`: every game of a server, once, on one scorecard and before one deadline."""

import functools
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, parse_settings
from solvers.base.files import FileFormat
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import (
    AGENT_CHOICES_HELP,
    FILE_ARGUMENT,
    CommandFunction,
    PositiveNumber,
    language_model_options,
    refuse_console,
    run_json_option,
)
from solvers.games.api_client import ApiClient
from solvers.games.sources import GameSource
from solvers.reports.run_text import format_score
from solvers.reports.text_table import format_table, printable
from solvers.runs.contest import Contest, ContestOutcome, ContestRules, Rehearsal
from solvers.runs.summary import summarise_runs

CONTEST_RESULTS = FileFormat("arcprio-compete", 1, "`compete`")
ENDINGS = {"budget": "out of budget", "win": "won"}


def contest_options(
    minutes: int, wait_seconds: float, decision_seconds: float | None = None
) -> Callable[[CommandFunction], CommandFunction]:
    """What `compete` and `kaggle` both take, with these defaults."""
    option, count, positive = click.option, click.IntRange(0), PositiveNumber()
    patience = f"{decision_seconds:g}" if decision_seconds else "5% of the run, from 2 to 60; for llm, 600"
    options: list[Callable[[Any], Any]] = [
        option("--agent", default=DEFAULT_AGENT, show_default=True, help=f"{AGENT_CHOICES_HELP}."),
        option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Set an agent's parameter."),
        option("--load-weights", type=FILE_ARGUMENT, help="Start a learner from saved weights."),
        language_model_options,
        option("--seed", type=count, default=0, metavar="N", help="The agent's seed.  [default: 0]"),
        option(
            "--minutes",
            type=positive,
            default=minutes,
            metavar="M",
            help=f"The deadline for the whole run.  [default: {minutes}]",
        ),
        option("--max-actions", type=count, metavar="N", help="Leave a game after N actions."),
        option(
            "--jobs", type=click.IntRange(1, 64), metavar="N", help="Games at once.  [default: all cores]"
        ),
        option(
            "--wait-seconds",
            type=positive,
            default=wait_seconds,
            metavar="S",
            help=f"Wait this long for a server that is down.  [default: {wait_seconds:g}]",
        ),
        option(
            "--decision-seconds",
            type=positive,
            default=decision_seconds,
            metavar="S",
            help=f"Replace an agent that takes this long over one action.  [default: {patience}]",
        ),
        option(
            "--memory-mb",
            type=click.IntRange(100),
            metavar="MB",
            help="Memory for all the agents together.  [default: 60% of what is free]",
        ),
    ]
    return lambda command: functools.reduce(lambda done, add: add(done), reversed(options), command)


def contest_agent(options: dict[str, Any]) -> AgentSpec:
    """Takes the options that describe it out of `options`."""
    weights = options.pop("load_weights")
    settings = parse_settings(options.pop("assignments")) | ({"weights": str(weights)} if weights else {})
    agent = AgentSpec(options.pop("agent"), settings)
    refuse_console([agent])
    return agent


def contest_document(outcome: ContestOutcome) -> str:
    runs = [
        asdict(result) | {"fallback": outcome.fallbacks.get(result.game_id, result.fallback)}
        for result in outcome.results
    ]
    card = {"card_id": outcome.card_id, "closed": outcome.is_closed, "score": outcome.score}
    lost = [result.game_id for result in outcome.results if result.ended == "lost"]
    document = {"runs": runs, "summary": summarise_runs(outcome.results), "scorecard": card, "lost": lost}
    return json.dumps(CONTEST_RESULTS.stamped(document))


def format_contest(outcome: ContestOutcome) -> str:
    results = sorted(outcome.results, key=lambda result: result.game_id)
    rows = [
        [
            result.game_id,
            f"{result.levels_completed} of {result.level_count or '?'}",
            f"{result.actions:,}",
            format_score(result.score),
            ENDINGS.get(result.ended, result.ended),
        ]
        for result in results
    ]
    notes = [f"{game}: the plain explorer took over {reason}" for game, reason in outcome.fallbacks.items()]
    notes += [f"{result.game_id}: scout took over {result.fallback}" for result in results if result.fallback]
    notes += [f"{result.game_id}: {result.error}" for result in results if result.error]
    score = (
        "No score from the server" if outcome.score is None else f"Score {format_score(outcome.score)} of 100"
    )
    total = f"{score}: {sum(result.levels_completed for result in results)} levels in {len(results)} games."
    if outcome.card_id:
        total += f" Scorecard {outcome.card_id} is {'closed' if outcome.is_closed else 'still open'}."
    table = format_table(["game", "levels", "actions", "score", "ended"], rows)
    return "\n\n".join(filter(None, [table, "\n".join(map(printable, notes)), printable(total)]))


@click.command("compete")
@contest_options(minutes=60, wait_seconds=ContestRules.wait_seconds)
@click.option("--url", metavar="URL", help="The server.  [default: $ARC_BASE_URL, or the public API]")
@click.option(
    "--games-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Rehearse on these games, with no server.",
)
@click.option("--competition-mode", is_flag=True, help="Ask for it, where the server does not impose it.")
@run_json_option
def compete_command(url: str | None, games_dir: Path | None, as_json: bool, **options: Any) -> None:
    """Play every game of a server once, on one scorecard, as in the competition.

    Games take turns, and spare time goes to those that are still clearing levels. If an agent fails,
    the plain explorer carries its game on. Ctrl-C and SIGTERM close the scorecard too.
    """
    rules = ContestRules(contest_agent(options), **options)
    contest: Rehearsal | Contest
    contest = (
        Rehearsal(GameSource(games_dir, url).every_game(), rules)
        if games_dir
        else Contest(ApiClient(url), rules)
    )
    contest.try_agent()
    with progress_bar(None, "turn") as advance, redirect_stdout(sys.stderr):  # games may print
        outcome = contest.play(advance)
    click.echo(contest_document(outcome) if as_json else format_contest(outcome))
    if outcome.errors:
        raise ArcprioError(outcome.errors[-1])
    if outcome.interrupted:
        raise KeyboardInterrupt
    if all(result.error and not result.actions for result in outcome.results):
        raise ArcprioError(f"no game could be played: {outcome.results[0].error}")
