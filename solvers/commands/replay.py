"""`replay`: a recording's result, and its HTML player."""

from pathlib import Path

import click

from arcprio import ArcprioError
from solvers.base.files import write_atomically
from solvers.commands.play import print_run
from solvers.commands.run_options import (
    FILE_ARGUMENT,
    game_url_option,
    games_dir_option,
    refuse_two_sources,
    run_json_option,
)
from solvers.games.sources import GameSource
from solvers.reports.player_data import PlayerData
from solvers.reports.player_page import player_page
from solvers.reports.text_table import printable
from solvers.runs.replay import Replay


@click.command("replay")
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@click.option("--html", "page", type=FILE_ARGUMENT, help="Write a player: one page that needs no network.")
@click.option("--competition", is_flag=True, help="It was played in competition mode: no reset restarts.")
@games_dir_option
@game_url_option
@run_json_option
def replay_command(
    file: Path, page: Path | None, competition: bool, games_dir: Path | None, url: str | None, as_json: bool
) -> None:
    """Score a recording (ours, the toolkit's or the agents framework's) and watch it in a browser.

    The game is looked up, as for `play`, for its baselines. A list of actions is played on it.
    """
    refuse_two_sources(games_dir, url)
    if page and page.exists() and file.exists() and page.samefile(file):
        raise ArcprioError(f"{page}: is the recording itself; give --html another name")
    replay, pictures = Replay(file, GameSource(games_dir, url), competition), PlayerData()
    replay.read(pictures if page else None)
    result = replay.result()
    if page:
        write_atomically(page, player_page(pictures, result, replay.notes))
    for note in replay.notes:
        click.echo(printable(f"Note: {note}"), err=True)
    print_run(result, as_json)
    if page and not as_json:
        click.echo(printable(f"Player: {page}"))
