"""`aggregate`: stored results in; figures, a submission and reports out."""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.decoding import MEGABYTE, read_user_text
from solvers.base.files import refuse_overwriting, write_atomically
from solvers.commands.progress import without_progress
from solvers.puzzles.grids import GridKey
from solvers.puzzles.verifier import PROGRAM_MEMORY_MB, PROGRAM_SECONDS
from solvers.reports.aggregate_text import aggregation_csv
from solvers.results.attempts import (
    COUNTED_ATTEMPTS,
    MethodResults,
    ProgressFactory,
    Remarks,
    StoredAttempt,
    count_of,
    some_names,
)
from solvers.results.reading.discovery import find_results
from solvers.results.reading.matching import AttemptTable, build_attempt_table
from solvers.results.reading.sheets import id_from_cell
from solvers.results.scoring.judging import Standing, judge_method
from solvers.results.scoring.summary import Aggregation, hard_figures, notes_on_figures, summarise_aggregation
from solvers.results.selecting.ballots import collect_ballots
from solvers.results.selecting.selection import Choices, Selector, submission_text, two_grids
from solvers.results.selecting.weights import SelectionWeights, read_weights, write_weights

PathArgument = str | os.PathLike[str]


def aggregate(
    *paths: PathArgument | Iterable[PathArgument],
    tasks: PathArgument | Iterable[PathArgument] | None = None,
    only: str | Iterable[str] = (),
    attempts: int = COUNTED_ATTEMPTS,
    weights: PathArgument | None = None,
    save_weights: PathArgument | None = None,
    submission: PathArgument | None = None,
    report: PathArgument | None = None,
    csv: PathArgument | None = None,
    failed_by: str | None = None,
    hard: PathArgument | Iterable[str] = (),
    run_programs: bool = False,
    program_seconds: float = PROGRAM_SECONDS,
    program_memory: int = PROGRAM_MEMORY_MB,
    jobs: int | None = None,
    progress: ProgressFactory = without_progress,
) -> dict[str, Any]:
    """Does what `arcprio aggregate` does, with the same options, and returns its --json document.

    Prints nothing: warnings are under "problems" and "notes". Raises ArcprioError on bad input.
    """
    roots = [each for path in paths for each in path_list(path)]
    task_paths = [] if tasks is None else path_list(tasks)
    if not roots or attempts < 1:
        raise ArcprioError("aggregate needs at least one path, and at least one attempt to count")
    outputs = [Path(path) for path in (submission, save_weights, csv, report) if path is not None]
    inputs = (*roots, *task_paths, weights, hard)
    refuse_overwriting(outputs, [Path(path) for path in inputs if isinstance(path, str | os.PathLike)])
    given_weights = None if weights is None else read_weights(Path(weights))
    listed = listed_puzzle_ids(hard)

    remarks = Remarks()
    names = (
        [name.strip() for name in only.split(",") if name.strip()] if isinstance(only, str) else list(only)
    )
    found = find_results(roots, remarks, outputs, names)
    if isinstance(only, str) and only in found.methods:  # a name may hold a comma
        names = [only]
    table = build_attempt_table(found, task_paths, names, remarks)
    refuse_overwriting(outputs, table.puzzle_set.files)
    programs = None
    if should_run_programs(table, run_programs, remarks):
        from solvers.results.reading.programs import (
            run_stored_programs,  # here, since most runs need none of it
        )

        programs = run_stored_programs(table, jobs, program_seconds, program_memory, progress, remarks)

    truths = {puzzle_id: table.truth_keys(puzzle_id) for puzzle_id in table.puzzle_set.truths}
    selector = Selector(
        collect_ballots(table.methods, table.input_counts, table.puzzle_set.puzzles, attempts)
    )
    by_input = {(name, index): grid for name, grids in truths.items() for index, grid in enumerate(grids)}
    fitted = selector.fit_weights(by_input, table.methods)
    if save_weights is not None and not fitted.fitted_on:
        raise ArcprioError(
            "--save-weights needs grids, and true answers (--tasks) or stored verdicts for them"
        )
    choices = selector.choose(given_weights or fitted, all_by_fold=given_weights is None)
    if submission is not None and not any(method.attempts for method in table.methods.values()):
        cause = remarks.problems[0] if remarks.problems else "the results hold no grids"
        raise ArcprioError(f"nothing to submit: {cause}")

    result = judge_aggregation(table, truths, attempts, choices)
    document = summarise_aggregation(result)
    document["selected"]["weights"] = weights_origin(given_weights, fitted, table, remarks)
    document["programs"] = None if programs is None else asdict(programs)
    wants_hard = failed_by is not None or listed
    document["hard"] = hard_figures(result, failed_by, listed, remarks) if wants_hard else None
    document["complete"] = not remarks.problems
    document["problems"] = remarks.problems
    document["notes"] = notes_on_figures(result, document) + remarks.notes

    if submission is not None:
        write_atomically(Path(submission), submission_text(choices))
    if save_weights is not None:
        write_weights(Path(save_weights), fitted)
    if csv is not None:
        write_atomically(Path(csv), aggregation_csv(result))
    if report is not None:
        from solvers.reports.aggregate_page import aggregation_page

        write_atomically(Path(report), aggregation_page(result, document))
    return document


def path_list(paths: PathArgument | Iterable[PathArgument]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def listed_puzzle_ids(hard: PathArgument | Iterable[str]) -> list[str]:
    """Ids with commas or blanks between them, given directly or in a file."""
    if not isinstance(hard, str | os.PathLike):
        return list(hard)
    text = read_user_text(Path(hard), MEGABYTE) if os.path.isfile(hard) else str(hard)
    words = re.findall(r"[^\s,;\[\]\"']+", text)
    if not words:
        raise ArcprioError(f"--hard {hard}: lists no puzzles")
    return [id_from_cell(word) or word for word in words]


def should_run_programs(table: AttemptTable, allowed: bool, remarks: Remarks) -> bool:
    stored = sum(len(files) for method in table.methods.values() for files in method.programs.values())
    if stored and allowed and not table.puzzle_set.puzzles:
        raise ArcprioError("--run-programs needs the puzzles; name them with --tasks")
    if stored and not allowed:
        remarks.problems.append(
            f"{count_of(stored, 'program')} not run; if you trust them, add --run-programs"
        )
    return bool(stored) and allowed


def judge_aggregation(
    table: AttemptTable, truths: dict[str, list[GridKey]], attempts: int, choices: Choices
) -> Aggregation:
    standings: dict[str, Standing] = {}
    for name, method in table.methods.items():
        if standing := judge_method(method, truths, table.input_counts, attempts):
            if attempts != COUNTED_ATTEMPTS:
                standing.disagreements = []  # stored verdicts are about two attempts
            standings[name] = standing
    order = sorted(standings, key=lambda name: (-len(standings[name].solved), name))
    submitted = MethodResults()
    for (puzzle_id, index), grids in choices.items():
        for number, grid in enumerate(two_grids(grids)):
            submitted.add_attempt(puzzle_id, (index, number), StoredAttempt(grid))
    selected = (
        judge_method(submitted, truths, table.input_counts, COUNTED_ATTEMPTS)
        if any(grids and puzzle_id in truths for (puzzle_id, _), grids in choices.items())
        else None
    )
    return Aggregation(table, attempts, {name: standings[name] for name in order}, choices, selected)


def weights_origin(
    given: SelectionWeights | None, fitted: SelectionWeights, table: AttemptTable, remarks: Remarks
) -> str:
    if given is None:
        return "cross-validated" if fitted.fitted_on else "agreement"
    if new := [
        name for name, method in table.methods.items() if method.attempts and name not in given.whole.records
    ]:
        remarks.notes.append(f"Not in the weights, so weighed by agreement: {some_names(new)}")
    return "file"
