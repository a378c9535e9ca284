"""`solve`: answer static puzzles with one or more methods."""

import json
import os
import re
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from arcprio import ArcprioError
from solvers.base.chat import ChatSettings, TokenLedger, chat_completions_url
from solvers.commands.progress import progress_bar
from solvers.commands.run_options import PositiveNumber
from solvers.puzzles.answer_folder import AnswerDocument, AnswerFolder
from solvers.puzzles.pipeline import (
    BARC_HALVES,
    PipelineGraph,
    barc_graph,
    built_in_graph,
    read_pipeline,
    runs_model_code,
)
from solvers.puzzles.proposers import LANGUAGE_MODEL_METHODS
from solvers.puzzles.runner import MODEL_PUZZLE_SECONDS, OFFLINE_PUZZLE_SECONDS, SolvePlan, solve_puzzles
from solvers.puzzles.tasks import PuzzleSet, load_puzzles
from solvers.reports.text_table import format_table, printable

SOLVE_METHOD_NAMES = ["barc", "search", "marc", *LANGUAGE_MODEL_METHODS]
FAILURES_BEFORE_GIVING_UP = 10  # with no puzzle finished
PROGRAMS_SHOWN_UP_TO = 5  # puzzles


@click.command("solve")
@click.argument("tasks", type=click.Path(path_type=Path))
@click.option(
    "--method",
    "methods",
    multiple=True,
    default=["barc"],
    metavar="NAME,...",
    help=f"{', '.join(SOLVE_METHOD_NAMES)}, or a pipeline FILE.json.  [default: barc]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="results",
    metavar="DIR",
    show_default=True,
    help="Each method gets a folder here. Run again to resume.",
)
@click.option("--name", metavar="NAME", help="Call the method's folder this.")
@click.option(
    "--seconds",
    type=PositiveNumber(),
    metavar="S",
    help=f"The limit for each puzzle.  [default: {OFFLINE_PUZZLE_SECONDS:g}; "
    f"with a language model {MODEL_PUZZLE_SECONDS:g}]",
)
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Puzzles at a time.  [default: one per core]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Draw other samples.  [default: 0]"
)
@click.option(
    "--induction",
    type=click.Choice(["search", *LANGUAGE_MODEL_METHODS], case_sensitive=False),
    metavar="NAME",
    help="What writes barc's programs.  [default: search]",
)
@click.option(
    "--transduction",
    type=click.Choice(["marc", *LANGUAGE_MODEL_METHODS], case_sensitive=False),
    metavar="NAME",
    help="What barc falls back on.  [default: marc]",
)
@click.option("--endpoint", metavar="URL", help="An OpenAI-compatible server; a key goes in $OPENAI_API_KEY.")
@click.option("--model", metavar="NAME,...", help="The model to ask; mixture-of-agents can use several.")
@click.option(
    "--samples", type=click.IntRange(1), default=8, metavar="N", help="Answers to ask for.  [default: 8]"
)
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    default=4096,
    metavar="N",
    help="The longest reply.  [default: 4096]",
)
@click.option("--token-budget", type=click.IntRange(0), metavar="N", help="Stop after paying for N tokens.")
@click.option("--run-programs", is_flag=True, help="Run the code that a model writes. This is no sandbox.")
@click.option(
    "--show-programs",
    is_flag=True,
    help=f"Print verified programs, even for more than {PROGRAMS_SHOWN_UP_TO} puzzles.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def solve_command(tasks: Path, as_json: bool, show_programs: bool, **options: Any) -> None:
    """Answer the static ARC puzzles in TASKS, in a form that `aggregate` reads.

    TASKS is a folder of <id>.json files, one such file, or Kaggle's *_challenges.json.
    """
    plans = {name: plan_for_method(name, graph, options) for name, graph in chosen_graphs(options).items()}
    found = load_puzzles(tasks)
    for line in found.skipped:
        click.echo(f"Skipped {printable(line)}", err=True)
    summaries = {}
    with ExitStack() as stack:
        for plan in plans.values():
            stack.enter_context(plan.folder.claimed(plan.settings()))
        ledger = TokenLedger(Path(stack.enter_context(TemporaryDirectory(prefix="arcprio-")), "tokens"))
        for name, plan in plans.items():
            paid = ledger.value
            documents, resumed = finish_puzzles(plan, found, ledger, options["jobs"], options["scheduler"])
            if not as_json and (show_programs or len(found.puzzles) <= PROGRAMS_SHOWN_UP_TO):
                echo_programs(name, documents)
            summaries[name] = {
                "folder": str(plan.folder.path),
                "resumed": resumed,
                "tokens": ledger.value - paid,
                **tally_answers(documents, found),
            }
    if as_json:
        click.echo(json.dumps({"tasks": len(found.puzzles), "skipped": found.skipped, "methods": summaries}))
    else:
        echo_solve_summary(summaries, found, options["out"])
    if any(summary["failed"] for summary in summaries.values()):
        raise SystemExit(1)


def chosen_graphs(options: dict[str, Any]) -> dict[str, PipelineGraph]:
    """Each method's graph, by the name of its folder."""
    choices = [
        part.strip()
        for text in options["methods"]
        for part in ([text] if os.path.isfile(text) else text.split(","))
    ]
    halves = {half: options[half] for half in BARC_HALVES if options[half]}
    if halves and "barc" not in map(str.lower, choices):
        raise click.UsageError("--induction and --transduction go with --method barc.")
    if options["name"] is not None and len(choices) > 1:
        raise click.UsageError("--name goes with a single --method.")
    graphs: dict[str, PipelineGraph] = {}
    for choice in choices:
        method = choice.lower().replace("_", "-")
        if method == "barc":
            parts = BARC_HALVES | halves
            name, graph = (
                method if parts == BARC_HALVES else "+".join([method, *parts.values()]),
                barc_graph(**parts),
            )
        elif method in SOLVE_METHOD_NAMES:
            name, graph = method, built_in_graph(method)
        elif method.endswith(".json") or os.path.isfile(choice):
            name, graph = Path(choice).stem, read_pipeline(Path(choice))
        else:
            raise click.UsageError(f"No method {choice!r}; use {', '.join(SOLVE_METHOD_NAMES)} or FILE.json.")
        name = name if options["name"] is None else options["name"]
        if not re.fullmatch(r"[^./\\][^/\\]{0,99}", name):
            raise click.UsageError(f"{name!r} cannot name a folder; give a plain --name.")
        if graphs.setdefault(name, graph) != graph:
            raise click.UsageError(f"Two methods are called {name}.")
    return graphs


def plan_for_method(name: str, graph: PipelineGraph, options: dict[str, Any]) -> SolvePlan:
    folder, chat = AnswerFolder(options["out"] / name), None
    if any(stage.method in LANGUAGE_MODEL_METHODS for stage in graph.values()):
        models = tuple(filter(None, map(str.strip, (options["model"] or "").split(","))))
        if not (options["endpoint"] and models):
            raise click.UsageError(f"{name} asks a language model, so it needs --endpoint and --model.")
        if options["scheduler"]:
            raise click.UsageError(f"{name} asks a language model, whose cache a cluster cannot share.")
        if runs_model_code(graph) and not options["run_programs"]:
            raise click.UsageError(f"{name} runs code that the model writes; allow that with --run-programs.")
        limits = options["samples"], options["max_tokens"], options["token_budget"]
        chat = ChatSettings(
            chat_completions_url(options["endpoint"]), models, options["out"] / ".cache", *limits
        )
    seconds = options["seconds"] or (MODEL_PUZZLE_SECONDS if chat else OFFLINE_PUZZLE_SECONDS)
    return SolvePlan(graph, folder, seconds, options["seed"], chat)


def finish_puzzles(
    plan: SolvePlan, found: PuzzleSet, ledger: TokenLedger, jobs: int | None, scheduler: str | None
) -> tuple[dict[str, AnswerDocument], int]:
    """The answers by puzzle, and how many of them an earlier run had made."""
    documents = {
        name: stored for name, puzzle in found.puzzles.items() if (stored := plan.folder.finished(puzzle))
    }
    todo = [puzzle for name, puzzle in found.puzzles.items() if name not in documents]
    resumed, failures, fatal = len(documents), 0, ""
    outcomes = solve_puzzles(plan, todo, ledger, jobs, scheduler)
    with progress_bar(len(todo), "puzzle") as advance, closing(outcomes):
        for puzzle, document, error, is_fatal in outcomes:
            if document:
                documents[puzzle.id] = document
            elif is_fatal:
                fatal = fatal or error
            else:
                click.echo(printable(f"Failed {puzzle.id}: {error}"), err=True)
                failures += 1
                if failures >= FAILURES_BEFORE_GIVING_UP and not documents:
                    raise ArcprioError(f"the first {failures} puzzles all failed")
            advance(printable(f"{plan.folder.path.name} {puzzle.id}"))
    if fatal:
        raise ArcprioError(
            fatal + (f" ({len(documents)} finished, kept in {plan.folder.path})" if documents else "")
        )
    return dict(sorted(documents.items())), resumed


def tally_answers(documents: dict[str, AnswerDocument], found: PuzzleSet) -> dict[str, Any]:
    """The true outputs are used here alone, after the work is done."""
    firsts = [[entry["attempt_1"] for entry in document] for document in documents.values()]
    solved = sum(
        all(
            truth.tolist() in (entry["attempt_1"]["answer"], entry["attempt_2"]["answer"])
            for entry, truth in zip(documents[name], truths)
        )
        for name, truths in found.truths.items()
        if name in documents
    )
    return {
        "failed": [name for name in found.puzzles if name not in documents],
        "answered": sum(all(attempt["answer"] for attempt in each) for each in firsts),
        "verified": sum(all(attempt["metadata"].get("verified") for attempt in each) for each in firsts),
        "solved": solved if found.truths else None,
        "cut_short": sum(bool(each[0]["metadata"].get("cut_short")) for each in firsts),
        "seconds": round(sum(each[0]["metadata"]["seconds"] for each in firsts), 1),
    }


def echo_programs(method: str, documents: dict[str, AnswerDocument]) -> None:
    for name, document in documents.items():
        if program := document[0]["attempt_1"]["metadata"].get("program"):
            lines = [f"{name} ({method}):", *(f"  {line}" for line in str(program).expandtabs(4).split("\n"))]
            click.echo("\n".join(map(printable, lines)) + "\n")


def echo_solve_summary(summaries: dict[str, dict[str, Any]], found: PuzzleSet, out: Path) -> None:
    columns = ["answered", "verified", *(["solved"] if found.truths else []), "seconds"]
    columns += [
        extra for extra in ("resumed", "cut_short", "tokens") if any(s[extra] for s in summaries.values())
    ]
    rows = [
        [name, len(found.puzzles), *(summary[key] for key in columns)] for name, summary in summaries.items()
    ]
    click.echo(format_table(["method", "puzzles", *(key.replace("_", " ") for key in columns)], rows))
    click.echo(f"\nThe answers are in {printable(out)}; `aggregate` compares them and writes a submission.")
