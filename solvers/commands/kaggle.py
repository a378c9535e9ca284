"""`kaggle`: writes the notebook. `run_kaggle_notebook` is what its last cell calls."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from arcprio import ArcprioError
from solvers.agents import AgentSpec
from solvers.base.files import write_atomically
from solvers.commands.compete import contest_agent, contest_document, contest_options, format_contest
from solvers.commands.kaggle_puzzles import PUZZLES_MINUTES
from solvers.commands.options import OUTPUT_FOLDER, Decorator, option
from solvers.games.api_client import ApiClient
from solvers.kaggle.entry import Entry
from solvers.kaggle.notebook import (
    ACCELERATORS,
    AT_HOME_VARIABLE,
    COMPETITION,
    NO_USERNAME,
    Upload,
    call_cell,
    kernel_metadata,
    write_kaggle_folder,
)
from solvers.kaggle.setup import Setup, among_own_files, install_toolkit
from solvers.players.things import abridged
from solvers.reports.text_table import printable
from solvers.runs.contest import Competition
from solvers.runs.turns import SLOW_DECISION_SECONDS, ContestRules

DEFAULT_MINUTES = 8 * 60  # an hour short of the limit that competitors report
WAIT_SECONDS = 600.0
GATEWAY, KEY = "http://gateway:8001", "test-key-123"
SETUP_SECONDS = 1800.0


def run_kaggle_notebook(
    agent: str,
    settings: Mapping[str, Any],
    seed: int,
    url: str | None = None,
    key: str | None = None,
    *,
    setup: str | None = None,
    folder: str = ".",
    output: str = ".",
    **limits: Any,
) -> None:
    """The variables ARC_BASE_URL, ARC_API_KEY, ARCPRIO_MINUTES and ARCPRIO_RESULTS are for rehearsals."""
    started, submission = time.monotonic(), Path(output, "submission.parquet").absolute()
    limits.setdefault("wait_seconds", WAIT_SECONDS)
    rules = ContestRules(AgentSpec(agent, settings), seed=seed, **limits)
    minutes = float(os.environ.get("ARCPRIO_MINUTES", rules.minutes))
    if ":" in rules.agent.name:
        install_toolkit()
    with among_own_files(folder), closing(Setup(setup)) as script:
        is_rerun = os.environ.get("KAGGLE_IS_COMPETITION_RERUN")
        try:
            if setup or not is_rerun:  # the rerun's log is hidden, so the other run must show any fault
                click.echo(printable(script.then_try(rules, min(SETUP_SECONDS, 30 * minutes))))
        except ArcprioError as error:
            if not is_rerun and not (os.environ.get(AT_HOME_VARIABLE) and script.excuses(error)):
                raise ArcprioError(printable(error)) from None
            click.echo(printable(f"{'WARNING' if is_rerun else 'It can be tried only on Kaggle'}: {error}"))
        if is_rerun:
            url, key = url or os.environ.get("ARC_BASE_URL"), key or os.environ.get("ARC_API_KEY")
            rules = replace(rules, minutes=max(minutes - (time.monotonic() - started) / 60, minutes / 4))
            play_rerun(ApiClient(url or GATEWAY, key or KEY), rules)
        elif not os.environ.get(AT_HOME_VARIABLE):
            write_placeholder_submission(submission)
            click.echo("This is not the scored rerun: wrote the placeholder submission.parquet.")


def play_rerun(client: ApiClient, rules: ContestRules) -> None:
    """Once a scorecard is open nothing is raised, since a notebook that fails gets no score."""
    outcome = Competition(rules).play(client)
    click.echo("\n".join([format_contest(outcome), *map(printable, outcome.errors)]))
    if results := os.environ.get("ARCPRIO_RESULTS"):
        write_atomically(Path(results), json.dumps(contest_document(outcome)) + "\n")


def write_placeholder_submission(path: Path) -> None:
    row = {"row_id": "1_0", "game_id": "1", "end_of_game": True, "score": 1}
    try:
        import pandas

        content = pandas.DataFrame([row]).to_parquet(index=False)
    except ImportError as error:
        raise ArcprioError("the placeholder submission needs pandas and pyarrow, as on Kaggle") from error
    write_atomically(path, content)


def name_option(usage: str, help: str, *parameter: str, **details: Any) -> Decorator:
    """A name as in the address of its page on Kaggle: so many words between slashes."""
    form = usage.split()[1]
    pattern = re.sub("[A-Z]+", lambda word: r"\d+" if word[0] == "VERSION" else r"[\w.-]+", form)
    pattern = pattern.replace(r"[/\d+]", r"(/\d+)?")

    def check(_context: click.Context, _option: click.Parameter, value: Any) -> Any:
        for text in value if isinstance(value, tuple) else [value]:
            if text and not re.fullmatch(pattern, text):
                raise click.BadParameter(
                    f"write it as {form}, from the address of its page; a VERSION is a number."
                )
        return value

    return option(usage, help, *parameter, callback=check, **details)


TRACKS = click.Choice(["games", "puzzles"], False)
GPUS = click.Choice([*ACCELERATORS, *(name for name, shape in ACCELERATORS.values() if shape)], False)


@click.command("kaggle")
@option("--out DIR", "The folder to write.", type=OUTPUT_FOLDER, required=True)
@option(
    "--track games|puzzles",
    f"ARC-AGI-3, or static puzzles with --minutes {PUZZLES_MINUTES} by default.",
    type=TRACKS,
    default="games",
)
@contest_options(DEFAULT_MINUTES, WAIT_SECONDS, SLOW_DECISION_SECONDS)
@option("--include PATH", "Carry this file or folder too.", "included", multiple=True)
@option("--setup FILE", "A script to run first.")
@option("--skip-trial", "Write the entry without trying it here.")
@name_option("--username NAME", "On Kaggle.", envvar="KAGGLE_USERNAME", unset="$KAGGLE_USERNAME")
@name_option("--competition NAME", "The one to enter.", unset=COMPETITION)
@option("--accelerator GPU", f"One of {', '.join(ACCELERATORS)}.", type=GPUS, unset="none")
@name_option("--dataset OWNER/NAME[/VERSION]", "Attach a data set.", "datasets", multiple=True)
@name_option(
    "--kaggle-model OWNER/NAME/FRAMEWORK/VARIATION/VERSION", "Attach a model.", "models", multiple=True
)
def kaggle_command(
    out: Path, included: tuple[Path, ...], setup: Path | None, skip_trial: bool, **options: Any
) -> None:
    """Write the whole tool as one file, with a Kaggle notebook that holds it and plays the competition.

    The agent's modules go in too, and the files that the command line names. What was built is then run
    in an empty folder, and is refused if the agent fails there.
    """
    upload = Upload(**{name: options.pop(name) for name in Upload.__dataclass_fields__})
    metadata = kernel_metadata(out, upload)
    if upload.track == "puzzles":
        competition = next(iter(metadata["competition_sources"]), "")
        cell, files = puzzles_cell(options, str(competition)), Entry(AgentSpec(), included).files
    else:
        with redirect_stdout(sys.stderr):  # a user's agent may print
            entry = Entry(contest_agent(options), included, setup)
        arguments = {"agent": entry.agent.name, "settings": dict(entry.agent.settings), **options}
        cell = call_cell("run_kaggle_notebook", arguments | {"setup": entry.setup, "folder": entry.folder})
        files = entry.files
    verdict = write_kaggle_folder(out, cell, files, metadata, not skip_trial)
    lines = [f"Wrote arcprio.py, arcprio.ipynb and kernel-metadata.json in {out}."]
    lines += [f"It carries {abridged(files, 30, ', ')}."] * bool(files) + [verdict]
    if NO_USERNAME in str(metadata["id"]):
        lines.append(f"Replace {NO_USERNAME} in kernel-metadata.json, or give --username.")
    lines.append(f"To upload: kaggle kernels push -p {shlex.quote(str(out))}")
    click.echo("\n".join(map(printable, lines)))


def puzzles_cell(options: Mapping[str, Any], competition: str) -> str:
    context, shared = click.get_current_context(), ("minutes", "seed", "jobs")
    flags = {each.name: each.opts[0] for each in context.command.params}
    given = [name for name in flags if context.get_parameter_source(str(name)) is ParameterSource.COMMANDLINE]
    for name in given:
        if name in (*options, "setup") and name not in shared:
            raise click.UsageError(f"{flags[name]} goes with --track games.")
    arguments = {name: options[name] for name in shared} | {"competition": competition}
    if "minutes" not in given:
        arguments["minutes"] = PUZZLES_MINUTES
    return call_cell("run_kaggle_puzzles", arguments)
