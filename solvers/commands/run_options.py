"""Options that the commands about games share."""

import functools
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from solvers.agents import AGENT_NAMES, AgentSpec
from solvers.base.errors import WrongUsage
from solvers.runs.job import DEFAULT_MAX_ACTIONS

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., Any])

AGENT_CHOICES_HELP = f"{', '.join(AGENT_NAMES)}, or your own as FILE.py:Class"
FILE_ARGUMENT = click.Path(dir_okay=False, readable=False, path_type=Path)


class PositiveNumber(click.FloatRange):
    def __init__(self) -> None:
        super().__init__(0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number.", param, ctx)


games_dir_option = click.option(
    "--games-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Use the games in this folder, and never the network.  [default: $ENVIRONMENTS_DIR or "
    "./environment_files, then the API]",
)
game_url_option = click.option("--url", metavar="URL", help="Use this server, and never games on disk.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Of every random choice.  [default: 0]"
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="How many to do at once.  [default: one a core]"
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
run_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def language_model_options(command: Callable[..., Any]) -> Any:
    """They reach the command among its `assignments`, as settings for `llm` alone."""
    options: dict[str, dict[str, Any]] = {
        "endpoint": {
            "metavar": "URL",
            "help": "For llm: an OpenAI-compatible server. Its key: $OPENAI_API_KEY.",
        },
        "model": {"metavar": "NAME", "help": "For llm: the model to ask."},
        "token_budget": {"type": click.IntRange(0), "metavar": "N", "help": "For llm: tokens for each game."},
        "run_programs": {
            "is_flag": True,
            "help": "For llm: run the code that it writes. This is no sandbox.",
        },
    }

    @functools.wraps(command)
    def with_settings(assignments: tuple[str, ...], **others: Any) -> Any:
        given = {name: others.pop(name) for name in options}
        added = [
            f"llm.{name}={value}" for name, value in given.items() if value is not None and value is not False
        ]
        if added and "llm" not in str(others.get("agent") or others.get("agents")):
            raise click.UsageError(
                "--endpoint, --model, --token-budget and --run-programs are for the agent llm."
            )
        return command(assignments=(*assignments, *added), **others)

    for name, details in reversed(options.items()):
        click.option(f"--{name.replace('_', '-')}", **details)(with_settings)
    return with_settings


def refuse_console(agents: Iterable[AgentSpec]) -> None:
    if any(agent.name == "console" for agent in agents):
        raise WrongUsage("console reads standard input, so it is for `play` alone.")


def shared_run_options(command: CommandFunction) -> CommandFunction:
    """What `play` and `bench` both take."""
    options: list[Callable[[Any], Any]] = [
        click.option(
            "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Set an agent's parameter."
        ),
        click.option(
            "--max-actions",
            type=click.IntRange(0),
            metavar="N",
            help=f"Stop a run after N actions.  [default: {DEFAULT_MAX_ACTIONS}, unless --minutes is given]",
        ),
        click.option("--minutes", type=PositiveNumber(), metavar="M", help="Stop a run after M minutes."),
        games_dir_option,
        game_url_option,
        click.option("--disguise", is_flag=True, help="Permute colours and mirror frames, by the seed."),
        click.option("--load-weights", type=FILE_ARGUMENT, help="Start a learner from saved weights."),
        language_model_options,
        run_json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command
