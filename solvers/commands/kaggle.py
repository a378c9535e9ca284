"""`kaggle`: writes the notebook. `run_kaggle_notebook` is what its last cell calls."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from arcprio import ArcprioError
from solvers.agents import AgentSpec, parse_settings
from solvers.base.files import write_atomically
from solvers.base.machine import free_memory_bytes
from solvers.commands.compete import contest_document, contest_options, format_contest
from solvers.games.api_client import ApiClient
from solvers.games.practice import PRACTICE_NAMES
from solvers.games.sources import GameSource
from solvers.kaggle.notebook import KAGGLE_USERNAME_PLACEHOLDER, write_kaggle_folder
from solvers.reports.text_table import printable
from solvers.runs.contained import ContainedAgent, Containment
from solvers.runs.contest import Contest, ContestRules
from solvers.runs.loop import Run

KAGGLE_DEFAULT_MINUTES = 8 * 60  # an hour short of the limit that competitors report
KAGGLE_GATEWAY_WAIT_SECONDS = 600.0
KAGGLE_TRIAL_ACTIONS = 50


def run_kaggle_notebook(
    agent: str, settings: Mapping[str, Any], seed: int, url: str, key: str, **rules: Any
) -> None:
    """Once a scorecard is open nothing is raised, since a notebook that fails gets no score."""
    spec = AgentSpec(agent, settings)
    if not os.environ.get("KAGGLE_IS_COMPETITION_RERUN"):
        write_placeholder_submission()
        click.echo("This is not the scored rerun: wrote the placeholder submission.parquet.")
        click.echo(try_agent_on_practice(spec, seed))
        return
    contest_rules = ContestRules(spec, seed=seed, wait_seconds=KAGGLE_GATEWAY_WAIT_SECONDS, **rules)
    outcome = Contest(ApiClient(url, key), contest_rules).play()
    click.echo("\n".join([format_contest(outcome), *map(printable, outcome.errors)]))
    try:
        write_atomically(Path("compete.json"), contest_document(outcome) + "\n")
    except ArcprioError as error:
        click.echo(printable(error))


def write_placeholder_submission() -> None:
    row = {"row_id": "1_0", "game_id": "1", "end_of_game": True, "score": 1}
    try:
        import pandas

        content = pandas.DataFrame([row]).to_parquet(index=False)
    except ImportError as error:
        raise ArcprioError("the placeholder submission needs pandas and pyarrow, as on Kaggle") from error
    write_atomically(Path("submission.parquet"), content)


def try_agent_on_practice(spec: AgentSpec, seed: int) -> str:
    """The rerun's log is hidden, so this is the one chance to see that the agent works on Kaggle."""
    agent = ContainedAgent(spec, seed, Containment(60, 120, free_memory_bytes() // 2, lambda: False))
    game = GameSource().find(PRACTICE_NAMES[0]).open()
    try:
        result = Run(game, agent, spec.name, seed).play(KAGGLE_TRIAL_ACTIONS)
    finally:
        agent.release()
    if result.error:
        return printable(f"WARNING: {result.error}. In the rerun the plain explorer would take over.")
    return printable(f"{spec.name} works here: it took {result.actions} actions in {result.game_id}.")


@click.command("kaggle")
@contest_options(KAGGLE_DEFAULT_MINUTES)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder to write.",
)
@click.option(
    "--username", envvar="KAGGLE_USERNAME", metavar="NAME", help="On Kaggle.  [default: $KAGGLE_USERNAME]"
)
def kaggle_command(
    agent: str, assignments: tuple[str, ...], out: Path, username: str | None, **run: Any
) -> None:
    """Write the whole tool as one file, with a Kaggle notebook that holds it and plays the competition."""
    if username and not re.fullmatch(r"[\w.-]+", username):
        raise click.BadParameter("give the name in the address of your profile.", param_hint="--username")
    with redirect_stdout(sys.stderr):  # a user's agent may print
        metadata = write_kaggle_folder(out, AgentSpec(agent, parse_settings(assignments)), username, **run)
    lines = [f"Wrote arcprio.py, arcprio.ipynb and kernel-metadata.json in {out}."]
    if KAGGLE_USERNAME_PLACEHOLDER in str(metadata["id"]):
        lines.append(f"Replace {KAGGLE_USERNAME_PLACEHOLDER} in kernel-metadata.json, or give --username.")
    lines.append(f"To upload: kaggle kernels push -p {shlex.quote(str(out))}")
    click.echo("\n".join(map(printable, lines)))
