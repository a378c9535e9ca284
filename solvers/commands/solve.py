"""`solve`: answer static puzzles with one or more methods."""

import json
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from arcprio import ArcprioError
from solvers.base.chat import DEFAULT_MAX_TOKENS, ChatSettings, chat_completions_url, request_fields
from solvers.base.errors import WrongUsage
from solvers.base.machine import usable_core_count
from solvers.base.outputs import guard_outputs
from solvers.base.pool import ProgressFactory
from solvers.base.token_ledger import TokenLedger
from solvers.commands.aggregate import PathArgument
from solvers.commands.options import (
    FROM_ZERO,
    jobs_option,
    json_option,
    option,
    request_option,
    scheduler_option,
    seed_option,
)
from solvers.commands.progress import progress_bar, without_progress
from solvers.methods.answer_folder import AnswerDocument, AnswerFolder, attempts_of
from solvers.methods.pipeline import (
    BARC_HALVES,
    PipelineGraph,
    barc_graph,
    built_in_graph,
    read_pipeline,
    runs_model_code,
)
from solvers.methods.proposers import LANGUAGE_MODEL_METHODS, SEARCHES
from solvers.methods.runner import MODEL_PUZZLE_SECONDS, OFFLINE_PUZZLE_SECONDS, SolvePlan, solve_puzzles
from solvers.methods.schedule import Schedule, Turn
from solvers.puzzles.grids import key_from_rows
from solvers.puzzles.tasks import PuzzleSet, load_puzzles
from solvers.reports.text_table import format_table, printable
from solvers.results.submission import Submission, submission_kind

SOLVE_METHOD_NAMES = ["barc", *SEARCHES, "marc", *LANGUAGE_MODEL_METHODS]
HALF_NAMES = {
    "induction": [*SEARCHES, *LANGUAGE_MODEL_METHODS],
    "transduction": ["marc", *LANGUAGE_MODEL_METHODS],
}
FAILURES_BEFORE_GIVING_UP = 10  # with no puzzle finished


@dataclass
class SolveListener:
    """How the command hears of the work. By default nothing is shown."""

    progress: ProgressFactory = without_progress
    warn: Callable[[str], None] = lambda line: None
    finished: Callable[[str, dict[str, AnswerDocument], PuzzleSet], None] = lambda *_: None


def solve(
    tasks: PathArgument,
    method: str | Iterable[str] = "barc",
    *,
    out: PathArgument = "results",
    name: str | None = None,
    only: str | Iterable[str] = (),
    seconds: float | None = None,
    minutes: float | None = None,
    submission: PathArgument | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    induction: str | None = None,
    transduction: str | None = None,
    endpoint: str | None = None,
    same_server: bool = False,
    model: str | None = None,
    samples: int = 8,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    token_budget: int | None = None,
    request: Mapping[str, Any] | None = None,
    run_programs: bool = False,
    listener: SolveListener | None = None,
) -> dict[str, Any]:
    """Answers the puzzles into `out`, and returns what `solve --json` prints. Raises ArcprioError."""
    started, listener = time.monotonic(), listener or SolveListener()
    if not all(each is None or 0 < each < math.inf for each in (seconds, minutes, jobs)):
        raise WrongUsage("--seconds, --minutes and --jobs must be above 0.")
    graphs = chosen_graphs(listed(method), name, {"induction": induction, "transduction": transduction})
    if submission is not None and len(graphs) > 1:
        raise WrongUsage("--submission goes with a single --method; `aggregate` chooses among several.")
    if minutes and scheduler:
        raise WrongUsage("--minutes cannot watch a cluster's clock; use --seconds with --scheduler.")
    plans = {}
    for label, graph in graphs.items():
        chat, limit = None, seconds or OFFLINE_PUZZLE_SECONDS
        if any(stage.method in LANGUAGE_MODEL_METHODS for stage in graph.values()):
            if not (endpoint and (models := tuple(listed(model or "")))):
                raise WrongUsage(f"{label} asks a language model, so it needs --endpoint and --model.")
            if scheduler or minutes:
                raise WrongUsage(
                    f"{label} asks a language model; --scheduler and --minutes are for offline methods."
                )
            if runs_model_code(graph) and not run_programs:
                raise WrongUsage(f"{label} runs code that the model writes; allow that with --run-programs.")
            limits, limit = (samples, max_tokens, token_budget), seconds or MODEL_PUZZLE_SECONDS
            chat = ChatSettings(
                chat_completions_url(endpoint),
                models,
                Path(out, ".cache"),
                *limits,
                request_fields(request or {}),
            )
        plans[label] = SolvePlan(
            graph, AnswerFolder(Path(out, label)), None if minutes else limit, seed, chat
        )

    found = load_puzzles(Path(tasks))
    input_counts = found.input_counts()  # the submission names every puzzle, whichever are picked
    pick_puzzles(found, listed(only), tasks)
    path = None if submission is None else Path(submission)
    answers = [plan.folder.file_of(puzzle) for plan in plans.values() for puzzle in found.puzzles.values()]
    guard_outputs([(path, submission_kind(path))], [*found.files, *answers, *map(Path, listed(method))])
    target = Submission(path, found.puzzles) if path else None
    if target:
        target.reserve(input_counts)
    for line in found.skipped:
        listener.warn(f"Skipped {line}")
    summaries: dict[str, Any] = {}
    with ExitStack() as stack:
        for plan in plans.values():
            stack.enter_context(plan.folder.claimed(plan.settings(), same_server))
        ledger = TokenLedger(Path(stack.enter_context(TemporaryDirectory(prefix="arcprio-")), "tokens"))
        for label, plan in plans.items():
            paid, run = ledger.value, MethodRun(plan, found, ledger, jobs, scheduler, target, listener)
            deadline = started + 60 * (minutes or 0) * (len(summaries) + 1) / len(plans)
            resumed = run.finish(Schedule(deadline, jobs or usable_core_count(), seconds or math.inf))
            listener.finished(label, dict(sorted(run.documents.items())), found)
            summary = {"folder": str(plan.folder.path), "resumed": resumed, "tokens": ledger.value - paid}
            summaries[label] = summary | tally_answers(run.documents, found)
    return {"tasks": len(found.puzzles), "skipped": found.skipped, "methods": summaries}


def listed(given: str | Iterable[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else map(str, given)
    parts = (part.strip() for text in texts for part in ([text] if os.path.isfile(text) else text.split(",")))
    return list(filter(None, parts))


def pick_puzzles(found: PuzzleSet, only: list[str], tasks: PathArgument) -> None:
    if only:
        wanted = {name.lower().removesuffix(".json") for name in only}
        found.puzzles = {name: puzzle for name, puzzle in found.puzzles.items() if name.lower() in wanted}
        if missing := wanted - set(map(str.lower, found.puzzles)):
            raise ArcprioError(f"{tasks}: has no readable puzzle {min(missing)!r:.60}")


def chosen_graphs(
    choices: list[str], name: str | None, halves: dict[str, str | None]
) -> dict[str, PipelineGraph]:
    """Each method's graph, by the name of its folder."""
    parts = BARC_HALVES | {half: choice for half, choice in halves.items() if choice}
    if any(halves.values()) and "barc" not in map(str.lower, choices):
        raise WrongUsage("--induction and --transduction go with --method barc.")
    if unknown := [half for half, choice in parts.items() if choice not in HALF_NAMES[half]]:
        raise WrongUsage(f"--{unknown[0]} is one of {', '.join(HALF_NAMES[unknown[0]])}.")
    if name is not None and len(choices) > 1:
        raise WrongUsage("--name goes with a single --method.")
    graphs: dict[str, PipelineGraph] = {}
    for choice in choices or [""]:
        label = method = choice.lower().replace("_", "-")
        if method == "barc":
            label, graph = (
                method if parts == BARC_HALVES else "+".join([method, *parts.values()]),
                barc_graph(**parts),
            )
        elif method in SOLVE_METHOD_NAMES:
            graph = built_in_graph(method)
        elif method.endswith(".json") or os.path.isfile(choice):
            label, graph = Path(choice).stem, read_pipeline(Path(choice))
        else:
            raise WrongUsage(f"No method {choice!r}; use {', '.join(SOLVE_METHOD_NAMES)} or FILE.json.")
        label = label if name is None else name
        if not re.fullmatch(r"[^./\\][^/\\]{0,99}", label):
            raise WrongUsage(f"{label!r} cannot name a folder; give a plain --name.")
        if graphs.setdefault(label, graph) != graph:
            raise WrongUsage(f"Two methods are called {label}.")
    return graphs


@dataclass
class MethodRun:
    plan: SolvePlan
    found: PuzzleSet
    ledger: TokenLedger
    jobs: int | None
    scheduler: str | None
    submission: Submission | None
    listener: SolveListener
    documents: dict[str, AnswerDocument] = field(default_factory=dict)

    def finish(self, schedule: Schedule) -> int:
        """Returns how many puzzles an earlier run had answered."""
        puzzles, seconds = self.found.puzzles, self.plan.seconds
        self.documents = {name: kept for name, each in puzzles.items() if (kept := self.plan.finished(each))}
        resumed = len(self.documents)
        once = [(puzzle, seconds or 0) for name, puzzle in puzzles.items() if name not in self.documents]
        self.submit(self.documents)
        for count, turns in [(len(once), once)] if seconds else schedule.passes(puzzles, self.documents):
            self.run_pass(count, turns)
        if not seconds and (late := len(puzzles) - len(self.documents)):
            self.listener.warn(f"{late} puzzles have no answer yet; run again to go on")
        return resumed

    def run_pass(self, count: int, turns: Iterable[Turn]) -> None:
        failures, fatal, folder = 0, "", self.plan.folder.path
        outcomes = solve_puzzles(self.plan, turns, self.ledger, self.jobs, self.scheduler)
        with self.listener.progress(count, "puzzle") as advance, closing(outcomes):
            for puzzle, document, error, is_fatal in outcomes:
                if document:
                    self.documents[puzzle.id] = document
                    self.submit({puzzle.id: document})
                elif is_fatal:
                    fatal = fatal or error
                else:
                    self.listener.warn(f"Failed {puzzle.id}: {error}")
                    failures += 1
                    if failures >= FAILURES_BEFORE_GIVING_UP and not self.documents:
                        raise ArcprioError(f"the first {failures} puzzles all failed")
                advance(printable(f"{folder.name} {puzzle.id}"))
        if fatal:
            raise ArcprioError(
                fatal + f" ({len(self.documents)} finished, kept in {folder})" * bool(self.documents)
            )

    def submit(self, documents: dict[str, AnswerDocument]) -> None:
        if not self.submission:
            return
        for name, document in documents.items():
            grids = [[key_from_rows(each["answer"]) for each in attempts_of(entry)] for entry in document]
            self.submission.answer(name, [list(filter(None, each)) for each in grids])
        self.submission.save()


def tally_answers(documents: dict[str, AnswerDocument], found: PuzzleSet) -> dict[str, Any]:
    """The true outputs are used only after the work is done."""
    firsts = [[entry["attempt_1"] for entry in document] for document in documents.values()]
    judged = [name for name in found.puzzles if name in found.truths]
    solved = sum(
        all(
            truth.tolist() in [attempt["answer"] for attempt in attempts_of(entry)]
            for entry, truth in zip(documents[name], found.truths[name])
        )
        for name in judged
        if name in documents
    )
    return {
        "failed": [name for name in found.puzzles if name not in documents],
        "answered": sum(all(attempt["answer"] for attempt in each) for each in firsts),
        "verified": sum(all(attempt["metadata"].get("verified") for attempt in each) for each in firsts),
        "solved": solved if judged else None,
        "cut_short": sum(bool(each[0]["metadata"].get("cut_short")) for each in firsts),
        "seconds": round(sum(each[0]["metadata"]["seconds"] for each in firsts), 1),
    }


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
@request_option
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
    is_all_read = not document["skipped"] or options["only"]
    if not is_all_read or any(summary["failed"] for summary in document["methods"].values()):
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
