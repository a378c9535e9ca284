"""`compete`: every game of a server, once, on one scorecard and before one deadline."""

import functools
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, parse_settings
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import AGENT_CHOICES_HELP, CommandFunction, PositiveNumber, run_json_option
from solvers.games.api_client import ApiClient
from solvers.reports.run_text import format_score
from solvers.reports.text_table import format_table, printable
from solvers.runs.contest import Contest, ContestOutcome, ContestRules
from solvers.runs.summary import summarise_runs

CONTEST_ENDINGS = {"budget": "out of budget", "win": "won"}


def contest_options(default_minutes: int) -> Callable[[CommandFunction], CommandFunction]:
    """What `compete` and `kaggle` both take."""
    option, count = click.option, click.IntRange(0)
    options = [
        option("--agent", default=DEFAULT_AGENT, show_default=True, help=f"{AGENT_CHOICES_HELP}."),
        option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Set an agent's parameter."),
        option("--seed", type=count, default=0, metavar="N", help="The agent's seed.  [default: 0]"),
        option(
            "--minutes",
            type=PositiveNumber(),
            default=default_minutes,
            metavar="M",
            help=f"The deadline for the whole run.  [default: {default_minutes}]",
        ),
        option("--max-actions", type=count, metavar="N", help="Leave a game after N actions."),
    ]
    return lambda command: functools.reduce(lambda done, add: add(done), reversed(options), command)


def contest_document(outcome: ContestOutcome) -> str:
    runs = [
        asdict(result) | {"fallback": outcome.fallbacks.get(result.game_id)} for result in outcome.results
    ]
    card = {"card_id": outcome.card_id, "closed": outcome.is_closed, "score": outcome.score}
    lost = [result.game_id for result in outcome.results if result.ended == "lost"]
    return json.dumps(
        {"runs": runs, "summary": summarise_runs(outcome.results), "scorecard": card, "lost": lost}
    )


def format_contest(outcome: ContestOutcome) -> str:
    results = sorted(outcome.results, key=lambda result: result.game_id)
    rows = [
        [
            result.game_id,
            f"{result.levels_completed} of {result.level_count or '?'}",
            f"{result.actions:,}",
            format_score(result.score),
            CONTEST_ENDINGS.get(result.ended, result.ended),
        ]
        for result in results
    ]
    notes = [f"{game}: the plain explorer took over {reason}" for game, reason in outcome.fallbacks.items()]
    notes += [f"{result.game_id}: {result.error}" for result in results if result.error]
    score = (
        "No score from the server" if outcome.score is None else f"Score {format_score(outcome.score)} of 100"
    )
    total = (
        f"{score}: {sum(result.levels_completed for result in results)} levels in {len(results)} games. "
        f"Scorecard {outcome.card_id} is {'closed' if outcome.is_closed else 'still open'}."
    )
    table = format_table(["game", "levels", "actions", "score", "ended"], rows)
    return "\n\n".join(filter(None, [table, "\n".join(map(printable, notes)), printable(total)]))


@click.command("compete")
@contest_options(default_minutes=60)
@click.option("--url", metavar="URL", help="The server.  [default: $ARC_BASE_URL, or the public API]")
@click.option("--jobs", type=click.IntRange(1, 64), metavar="N", help="Games at once.  [default: all cores]")
@click.option(
    "--wait-seconds",
    type=PositiveNumber(),
    default=ContestRules.wait_seconds,
    metavar="S",
    help="Wait this long for a server that is down.  [default: 10]",
)
@click.option(
    "--decision-seconds",
    type=PositiveNumber(),
    metavar="S",
    help="Replace an agent that takes this long over one action.  [default: 5% of the run, from 2 to 60]",
)
@click.option(
    "--memory-mb",
    type=click.IntRange(100),
    metavar="MB",
    help="Memory for all the agents together.  [default: 60% of what is free]",
)
@click.option("--competition-mode", is_flag=True, help="Ask for it, where the server does not impose it.")
@run_json_option
def compete_command(
    agent: str, assignments: tuple[str, ...], url: str | None, as_json: bool, **rules: Any
) -> None:
    """Play every game of a server once, on one scorecard, as in the competition.

    Games take turns, and spare time goes to those that are still clearing levels. If an agent fails,
    the plain explorer carries its game on. Ctrl-C and SIGTERM close the scorecard too.
    """
    contest = Contest(ApiClient(url), ContestRules(AgentSpec(agent, parse_settings(assignments)), **rules))
    contest.try_agent()
    with progress_bar(None, "turn") as advance:
        outcome = contest.play(advance)
    click.echo(contest_document(outcome) if as_json else format_contest(outcome))
    if outcome.errors:
        raise ArcprioError(outcome.errors[-1])
    if outcome.interrupted:
        raise KeyboardInterrupt
    if all(result.error and not result.actions for result in outcome.results):
        raise ArcprioError(f"no game could be played: {outcome.results[0].error}")
