"""`solve`: answer static puzzles with one or more methods."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from solvers.base.chat import DEFAULT_MAX_TOKENS
from solvers.commands.options import (
    FROM_ZERO,
    jobs_option,
    json_option,
    option,
    scheduler_option,
    seed_option,
)
from solvers.commands.progress import progress_bar
from solvers.commands.solve_api import HALF_NAMES, SOLVE_METHOD_NAMES, SolveListener, solve
from solvers.puzzles.answer_folder import AnswerDocument
from solvers.puzzles.runner import MODEL_PUZZLE_SECONDS, OFFLINE_PUZZLE_SECONDS
from solvers.puzzles.tasks import PuzzleSet
from solvers.reports.text_table import format_table, printable

PROGRAMS_SHOWN_UP_TO = 5  # puzzles
METHODS = f"{', '.join(SOLVE_METHOD_NAMES)}, or a pipeline FILE.json."
USUAL_SECONDS = f"{OFFLINE_PUZZLE_SECONDS:g}; with a language model {MODEL_PUZZLE_SECONDS:g}"
HALVES = {half: click.Choice(names, case_sensitive=False) for half, names in HALF_NAMES.items()}


@click.command("solve")
@click.argument("tasks", type=click.Path(path_type=Path))
@option("--method NAME,...", METHODS, multiple=True, default=["barc"])
@option("--out DIR", "Each method gets a folder here. Run again to resume.", default="results")
@option("--name NAME", "Call the method's folder this.")
@option("--only ID,...", "Just these puzzles.", multiple=True)
@option(
    "--minutes M", "The limit for the whole set: a quick pass, then longer ones over the doubtful puzzles."
)
@option("--submission FILE", "Keep Kaggle's file up to date here.", type=click.Path(path_type=Path))
@option("--seconds S", "The limit for each puzzle.", unset=USUAL_SECONDS)
@jobs_option
@scheduler_option
@seed_option
@option("--induction NAME", "What writes barc's programs.", type=HALVES["induction"], unset="search")
@option("--transduction NAME", "What barc falls back on.", type=HALVES["transduction"], unset="marc")
@option("--endpoint URL", "An OpenAI-compatible server; a key goes in $OPENAI_API_KEY.")
@option("--same-server", "Resume although the address in --endpoint has moved.")
@option("--model NAME,...", "The model to ask; mixture-of-agents can use several.")
@option("--samples N", "Answers to ask for.", default=8)
@option("--max-tokens N", "The longest reply, thinking included.", default=DEFAULT_MAX_TOKENS)
@option("--token-budget N", "Stop after paying for N tokens.", type=FROM_ZERO)
@option("--run-programs", "Run the code that a model writes. This is no sandbox.")
@option("--show-programs", f"Print the programs, even for more than {PROGRAMS_SHOWN_UP_TO} puzzles.")
@json_option
def solve_command(tasks: Path, as_json: bool, show_programs: bool, **options: Any) -> None:
    """Answer the static ARC puzzles in TASKS, in a form that `aggregate` reads.

    TASKS is a folder of <id>.json files, one such file, or Kaggle's *_challenges.json.
    """

    def finished(method: str, documents: dict[str, AnswerDocument], found: PuzzleSet) -> None:
        if not as_json and (show_programs or len(found.puzzles) <= PROGRAMS_SHOWN_UP_TO):
            for name, document in documents.items():
                truths = [truth.tolist() for truth in found.truths.get(name, ())]
                if lines := [f"  {line}" for line in explanation(document, truths)]:
                    click.echo("\n".join(map(printable, [f"{name} ({method}):", *lines])) + "\n")

    listener = SolveListener(progress_bar, lambda line: click.echo(printable(line), err=True), finished)
    document = solve(tasks, listener=listener, **options)
    click.echo(
        json.dumps(document) if as_json else summary_text(document, options["out"], options["submission"])
    )
    if any(summary["failed"] for summary in document["methods"].values()):
        raise SystemExit(1)


def explanation(document: AnswerDocument, truths: list[list[list[int]]]) -> Iterator[str]:
    """Each program behind a first attempt, with what is known against it; or why there is no answer."""
    shown = None
    for test, entry in enumerate(document):
        facts, where = entry["attempt_1"]["metadata"], f"test input {test + 1}"
        if (program := facts.get("program")) and program != shown:
            shown = program
            yield from str(program).expandtabs(4).split("\n")
            if not facts.get("verified"):
                yield "WRONG: a near miss, which does not fit every training pair"
        if "why_blank" in facts:
            yield f"No answer to {where}: {facts['why_blank']}"
        elif program and truths and entry["attempt_1"]["answer"] != truths[test]:
            yield f"WRONG on {where}" + "; the second attempt is right" * (
                entry["attempt_2"]["answer"] == truths[test]
            )


def summary_text(document: dict[str, Any], out: Path, submission: Path | None) -> str:
    summaries = document["methods"].values()
    columns = [
        "answered",
        "verified",
        *["solved"] * any(each["solved"] is not None for each in summaries),
        "seconds",
    ]
    columns += [
        extra for extra in ("resumed", "cut_short", "tokens") if any(each[extra] for each in summaries)
    ]
    rows = [
        [name, document["tasks"], *(each[key] for key in columns)]
        for name, each in document["methods"].items()
    ]
    table = format_table(["method", "puzzles", *(key.replace("_", " ") for key in columns)], rows)
    onward = (
        f"the submission is {submission}"
        if submission
        else "`aggregate` compares them and writes a submission"
    )
    return f"{table}\n\n" + printable(f"The answers are in {out}; {onward}.")
