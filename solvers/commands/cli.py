"""The command group: loads a command on first use and turns errors into one line."""

import signal
import threading
from importlib import import_module
from typing import Any

import click

from arcprio import ArcprioError, __version__
from solvers.reports.text_table import printable

COMMAND_NAMES = [
    "play",
    "games",
    "bench",
    "train",
    "replay",
    "aggregate",
    "solve",
    "kaggle",
    "compete",
    "fit-priors",
]


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMAND_NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Imported here, so that no command pays for another's imports at start-up."""
        if cmd_name not in COMMAND_NAMES:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f".{name}", __package__), f"{name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` keeps work, as Ctrl-C does
        try:
            return super().invoke(ctx)
        except ArcprioError as error:
            raise click.ClickException(printable(" ".join(str(error).split("\n")))) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="arcprio")
def cli() -> None:
    """Play ARC-AGI-3 games; solve static ARC puzzles and aggregate the answers."""
