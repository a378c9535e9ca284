"""The `fit-priors` command."""

from pathlib import Path

import click

from arcprio import ArcprioError
from solvers.base.files import write_atomically
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import games_dir_option
from solvers.games.sources import GameSource
from solvers.runs.prior_fitting import fit_click_prior, log_clicks, prior_module, unseen_game_accuracy

PRIOR_GAMES = ("tuning", *(f"practice-click-{seed}" for seed in range(1, 7)))


@click.command("fit-priors")
@click.argument("games", nargs=-1)
@games_dir_option
@click.option("--max-actions", type=click.IntRange(1), default=300, show_default=True, help="For each game.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The Python file to write.")
def fit_priors_command(games: tuple[str, ...], games_dir: Path | None, max_actions: int, out: Path) -> None:
    """Refit scout's starting priorities for clicks.

    Plays each GAME (by default, the tuning games and six practice games) without priors.
    Scout reads the result from solvers/scout/prior_weights.py.
    """
    chosen, samples = GameSource(games_dir).select(games or PRIOR_GAMES), []
    with progress_bar(len(chosen), "game") as advance:
        for game in chosen:
            sample = log_clicks(game.open(), max_actions)
            samples += [sample] if len(sample.worked) else []
            advance(game.game_id)
    if sum(0 < sample.worked.mean() < 1 for sample in samples) < 2:
        raise ArcprioError("fitting needs two or more games in which some clicks work and some do not")
    write_atomically(out, prior_module(fit_click_prior(samples)))
    clicks, accuracy = sum(len(sample.worked) for sample in samples), unseen_game_accuracy(samples)
    click.echo(f"Wrote {out}, from {clicks} first clicks in {len(samples)} games.")
    click.echo(
        f"On a game left out, a click that works outranks one that does not {accuracy:.0%} of the time."
    )
