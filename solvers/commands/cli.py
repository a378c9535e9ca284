"""The command group: loads a command on first use and turns errors into one line."""

import signal
import threading
from typing import Any

import click

from arcprio import ArcprioError, __version__
from solvers.reports.text_table import printable

COMMAND_NAMES = ["play", "games", "bench", "replay", "aggregate", "solve", "kaggle", "compete", "fit-priors"]


def load_command(name: str) -> click.Command | None:
    """Imports are made here so that no command pays for another's at start-up."""
    match name:
        case "play":
            from solvers.commands.play import play_command

            return play_command
        case "games":
            from solvers.commands.games import games_command

            return games_command
        case "bench":
            from solvers.commands.bench import bench_command

            return bench_command
        case "replay":
            from solvers.commands.replay import replay_command

            return replay_command
        case "aggregate":
            from solvers.commands.aggregate import aggregate_command

            return aggregate_command
        case "solve":
            from solvers.commands.solve import solve_command

            return solve_command
        case "kaggle":
            from solvers.commands.kaggle import kaggle_command

            return kaggle_command
        case "compete":
            from solvers.commands.compete import compete_command

            return compete_command
        case "fit-priors":
            from solvers.commands.fit_priors import fit_priors_command

            return fit_priors_command
    return None


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMAND_NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name)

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
