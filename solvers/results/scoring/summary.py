"""The figures of an aggregation, as the JSON document that the command prints and the reports draw on."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from arcprio import ArcprioError
from solvers.base.phrases import count_of, some_names
from solvers.results.attempts import COUNTED_ATTEMPTS, MethodResults, Remarks
from solvers.results.reading.matching import AttemptTable
from solvers.results.scoring.coverage import scaling_curve, smallest_cover, solver_counts
from solvers.results.scoring.explanation import selection_misses
from solvers.results.scoring.judging import Aggregation

DOCUMENT_VERSION = 1


def summarise_aggregation(result: Aggregation) -> dict[str, Any]:
    table, selected = result.table, result.selected
    solvers, names = solver_counts(result.solved), dict.fromkeys([*result.standings, *table.methods])
    answered = {name for method in table.methods.values() for name, slots in method.attempts.items() if slots}
    inputs_known = table.puzzle_set.puzzles or len(answered) == len(table.input_counts)
    return {
        "version": DOCUMENT_VERSION,
        "tasks": len(table.input_counts),
        "test_inputs": sum(table.input_counts.values()) if inputs_known else None,
        "tasks_with_truth": len(table.puzzle_set.truths),
        "puzzle_sources": [str(source) for source in table.puzzle_set.sources],
        "attempts": result.attempts,
        "methods": {name: method_figures(result, name, solvers) for name in names},
        "union": union_figures(result),
        "selected": {
            "solved": len(selected.solved) if selected else None,
            "solved_first_attempt": selected.solved_first_attempt if selected else None,
            "score": result.score(selected) if selected else None,
            "misses": selection_misses(result),
        },
        "scaling": scaling_curve(result.solved),
    }


def method_figures(result: Aggregation, name: str, solvers: Counter[str]) -> dict[str, Any]:
    method, standing = result.table.methods[name], result.standings.get(name)
    slots = (each for attempts in method.attempts.values() for each in attempts.items())
    counted = [attempt for (_, number), attempt in slots if number < result.attempts]
    malformed = sum(attempt.malformed for attempt in counted)
    present = {*method.attempts, *(standing.shares if standing else ())}
    return {
        "solved": len(standing.solved) if standing else None,
        "solved_first_attempt": standing.solved_first_attempt if standing else None,
        "tasks_present": len(present),
        "score": result.score(standing) if standing else None,
        "unique": sum(solvers[puzzle_id] == 1 for puzzle_id in standing.solved) if standing else None,
        "blank_attempts": sum(attempt.grid is None for attempt in counted) - malformed,
        "malformed_attempts": malformed,
        "tasks_outside": result.table.outside[name],
        "tasks_by_verdict": standing.by_verdict if standing else 0,
        "verdict_disagreements": standing.disagreements if standing else [],
        "tasks_unjudged": len(present.difference(standing.shares if standing else ())),
        "mean_seconds": mean_seconds(method, list(method.seconds)),
        "mean_cost": round(sum(method.costs.values()) / len(method.costs), 6) if method.costs else None,
    }


def mean_seconds(method: MethodResults, puzzle_ids: list[str]) -> float | None:
    times = [method.seconds[puzzle_id] for puzzle_id in puzzle_ids if puzzle_id in method.seconds]
    return round(sum(times) / len(times), 3) if times else None


def union_figures(result: Aggregation) -> dict[str, Any]:
    standings, solved = result.standings.values(), result.solved
    smallest, proven = smallest_cover(solved)
    # A stored half does not say which test input was right.
    inputs_known = standings and not any(standing.by_verdict for standing in standings)
    return {
        "solved": len(solver_counts(solved)) if solved else None,
        "test_inputs": len(set().union(*(each.right_inputs for each in standings))) if inputs_known else None,
        "smallest_set": smallest,
        "smallest_set_proven": proven,
    }


def hard_figures(
    result: Aggregation, failed_by: str | None, listed: list[str], remarks: Remarks
) -> dict[str, Any]:
    """Who solves the puzzles in `listed` (all, if it is empty) that `failed_by` (if named) fails."""
    if not result.standings:
        raise ArcprioError("hard puzzles need true answers (--tasks) or stored verdicts")
    if failed_by is not None and failed_by not in result.standings:
        known = some_names(list(result.standings), 20)
        raise ArcprioError(f"no method with a known score is named {failed_by}; there are {known}")
    ids = listed_puzzles(result.table, listed, remarks) if listed else list(result.table.input_counts)
    solved = result.solved
    if failed_by is not None:
        ids = [
            each for each in ids if each not in solved[failed_by] and not result.is_unknown(failed_by, each)
        ]
    methods = {name: result.table.methods[name] for name in solved}

    def figures_of(puzzle_id: str) -> dict[str, Any]:
        times = {name: each.seconds[puzzle_id] for name, each in methods.items() if puzzle_id in each.seconds}
        return {
            "solved_by": [name for name in solved if puzzle_id in solved[name]],
            "unknown": [name for name in solved if result.is_unknown(name, puzzle_id)],
            "seconds": times,
        }

    return {
        "failed_by": failed_by,
        "solved": sum(any(puzzle_id in each for each in solved.values()) for puzzle_id in ids),
        "methods": {
            name: {"solved": len(solved[name].intersection(ids)), "mean_seconds": mean_seconds(method, ids)}
            for name, method in methods.items()
        },
        "puzzles": {puzzle_id: figures_of(puzzle_id) for puzzle_id in ids},
    }


def listed_puzzles(table: AttemptTable, listed: list[str], remarks: Remarks) -> list[str]:
    found = {name: table.puzzle_meant_by(name) for name in listed}
    unknown = [name for name, puzzle_id in found.items() if puzzle_id is None]
    if len(unknown) == len(found):
        raise ArcprioError(f"--hard: neither a file nor ids in the puzzle set: {some_names(unknown)}")
    if unknown:
        remarks.notes.append(f"--hard: not in the puzzle set: {some_names(unknown)}")
    return list(dict.fromkeys(filter(None, found.values())))


def notes_on_figures(result: Aggregation, document: dict[str, Any]) -> list[str]:
    """What a reader must know so as not to misread the figures."""
    notes = list(notes_on_truth(result))
    for name, figures in document["methods"].items():
        notes += [f"{name}: {note}" for note in notes_on_method(result, result.table.methods[name], figures)]
    return notes


def notes_on_method(result: Aggregation, method: MethodResults, figures: dict[str, Any]) -> Iterator[str]:
    total = len(result.table.input_counts)
    if lacking := total - figures["tasks_present"]:
        yield f"lacks {lacking} of {total} puzzles, which count as failed"
    if figures["malformed_attempts"] > figures["tasks_present"] / 2:
        yield "many attempts are no grids of the whole numbers 0 to 9, and count as wrong"
    if refuted := figures["verdict_disagreements"]:
        yield f"stored verdicts disagree with the grids, which win, on {some_names(refuted)}"
    if figures["tasks_by_verdict"] and result.table.truths:
        yield f"judged by its stored verdicts on {count_of(figures['tasks_by_verdict'], 'puzzle')}"
    if result.standings and figures["solved"] is None:
        yield "no true answer or verdict judges it, so its score is unknown and not in the union"
    elif figures["solved"] is not None and (unjudged := figures["tasks_unjudged"]):
        yield f"nothing judges {count_of(unjudged, 'answered puzzle')}, so it may solve more"
    numbers = (number for slots in method.attempts.values() for _, number in slots)
    if result.attempts == COUNTED_ATTEMPTS <= max(numbers, default=0):
        yield "only the first two attempts count; --attempts counts more"


def notes_on_truth(result: Aggregation) -> Iterator[str]:
    puzzles, truths = result.table.puzzle_set.puzzles, result.table.truths
    lack = "The puzzles have no true answers" if puzzles else "No puzzles were found"
    advice = "--tasks names puzzles with answers"
    if not truths and result.standings:
        yield f"{lack}, so the figures are the stored verdicts, unchecked; {advice}"
    elif not truths:
        yield f"{lack} and no verdicts are stored, so nothing can be scored; {advice}"
    elif unknown := len(puzzles) - len(truths):
        yield f"No true answers for {count_of(unknown, 'puzzle')}: whether they are solved is unknown"
