"""`compete`: every game of a server, once, on one scorecard and before one deadline."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import AgentSpec
from solvers.base.files import FileFormat
from solvers.commands.options import FROM_ZERO, Decorator, json_option, option, seed_option, together
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import agent_option, language_model_options, refuse_console, setting_options
from solvers.games.api_client import ApiClient
from solvers.games.sources import GameSource
from solvers.reports.run_text import RUN_ENDINGS, format_score
from solvers.reports.text_table import format_table, printable
from solvers.runs.contest import Contest, ContestOutcome, ContestRules, Rehearsal
from solvers.runs.summary import summarise_runs

CONTEST_RESULTS = FileFormat("arcprio-compete", 1, "`compete`")


def contest_options(minutes: int, wait_seconds: float, decision_seconds: float | None = None) -> Decorator:
    """What `compete` and `kaggle` both take, with these defaults."""
    return together(
        agent_option,
        setting_options,
        language_model_options,
        seed_option,
        option("--minutes M", "The deadline for the whole run.", default=minutes),
        option("--max-actions N", "Leave a game after N actions.", type=FROM_ZERO),
        option("--jobs N", "Games at once.", type=click.IntRange(1, 64), unset="one a core"),
        option("--wait-seconds S", "Wait this long for a server that is down.", default=wait_seconds),
        option(
            "--decision-seconds S",
            "Replace an agent that takes this long over one action.",
            default=decision_seconds,
            unset="" if decision_seconds else "5% of the run, from 2 to 60; for llm, 600",
        ),
        option(
            "--memory-mb MB",
            "Memory for all the agents together.",
            type=click.IntRange(100),
            unset="60% of what is free",
        ),
    )


def contest_agent(options: dict[str, Any]) -> AgentSpec:
    """Takes the options that describe it out of `options`."""
    weights = options.pop("load_weights")
    settings = options.pop("settings") | ({"weights": str(weights)} if weights else {})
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
            RUN_ENDINGS.get(result.ended, result.ended),
        ]
        for result in results
    ]
    notes = [f"{game}: the plain explorer took over {reason}" for game, reason in outcome.fallbacks.items()]
    notes += [f"{result.game_id}: scout took over {result.fallback}" for result in results if result.fallback]
    notes += [f"{result.game_id}: {result.error}" for result in results if result.error]
    score = f"Score {format_score(outcome.score)} of 100"
    if outcome.score is None:
        score = "No score from the server"
    total = f"{score}: {sum(result.levels_completed for result in results)} levels in {len(results)} games."
    if outcome.card_id:
        total += f" Scorecard {outcome.card_id} is {'closed' if outcome.is_closed else 'still open'}."
    table = format_table(["game", "levels", "actions", "score", "ended"], rows)
    return "\n\n".join(filter(None, [table, "\n".join(map(printable, notes)), printable(total)]))


@click.command("compete")
@contest_options(minutes=60, wait_seconds=ContestRules.wait_seconds)
@option("--url URL", "The server.", unset="$ARC_BASE_URL, or the public API")
@option("--games-dir DIR", "Rehearse on these games, with no server.")
@option("--competition-mode", "Ask for it, where the server does not impose it.")
@json_option
def compete_command(url: str | None, games_dir: Path | None, as_json: bool, **options: Any) -> None:
    """Play every game of a server once, on one scorecard, as in the competition.

    Games take turns, and spare time goes to those that are still clearing levels. If an agent fails,
    the plain explorer carries its game on. Ctrl-C and SIGTERM close the scorecard too.
    """
    rules = ContestRules(contest_agent(options), **options)
    games = games_dir and GameSource(games_dir, url).every_game()
    contest = Rehearsal(games, rules) if games else Contest(ApiClient(url), rules)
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
