"""The figures of an aggregation, as the JSON document that the command prints and the reports draw on."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from arcprio import ArcprioError
from solvers.results.attempts import COUNTED_ATTEMPTS, MethodResults, Remarks, count_of, some_names
from solvers.results.reading.matching import AttemptTable, id_spelling
from solvers.results.scoring.coverage import scaling_curve, smallest_cover, solver_counts
from solvers.results.scoring.judging import Standing
from solvers.results.selecting.selection import Choices

DOCUMENT_VERSION = 1


@dataclass
class Aggregation:
    table: AttemptTable
    attempts: int  # how many of each method's attempts count
    standings: dict[str, Standing]  # best first; methods that nothing judges are absent
    choices: Choices
    selected: Standing | None

    def score(self, standing: Standing) -> float:
        return round(100 * sum(standing.shares.values()) / len(self.table.input_counts), 9)


def summarise_aggregation(result: Aggregation) -> dict[str, Any]:
    table, selected = result.table, result.selected
    solved = {name: standing.solved for name, standing in result.standings.items()}
    solvers = solver_counts(solved)
    answered = {name for method in table.methods.values() for name, slots in method.attempts.items() if slots}
    inputs_known = table.puzzle_set.puzzles or len(answered) == len(table.input_counts)
    return {
        "version": DOCUMENT_VERSION,
        "tasks": len(table.input_counts),
        "test_inputs": sum(table.input_counts.values()) if inputs_known else None,
        "tasks_with_truth": len(table.puzzle_set.truths),
        "puzzle_sources": [str(source) for source in table.puzzle_set.sources],
        "attempts": result.attempts,
        "methods": {
            name: method_figures(result, name, solvers) for name in dict.fromkeys([*solved, *table.methods])
        },
        "union": union_figures(result, solved),
        "selected": {
            "solved": len(selected.solved) if selected else None,
            "score": result.score(selected) if selected else None,
        },
        "scaling": scaling_curve(solved),
    }


def method_figures(result: Aggregation, name: str, solvers: Counter[str]) -> dict[str, Any]:
    method, standing = result.table.methods[name], result.standings.get(name)
    counted = [
        each
        for slots in method.attempts.values()
        for slot, each in slots.items()
        if slot[1] < result.attempts
    ]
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


def union_figures(result: Aggregation, solved: dict[str, set[str]]) -> dict[str, Any]:
    standings = result.standings.values()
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
    solved = {name: standing.solved for name, standing in result.standings.items()}
    ids = [puzzle_id for puzzle_id in ids if failed_by is None or puzzle_id not in solved[failed_by]]
    methods = {name: result.table.methods[name] for name in solved}
    return {
        "failed_by": failed_by,
        "solved": sum(any(puzzle_id in each for each in solved.values()) for puzzle_id in ids),
        "methods": {
            name: {"solved": len(solved[name].intersection(ids)), "mean_seconds": mean_seconds(method, ids)}
            for name, method in methods.items()
        },
        "puzzles": {
            each: {
                "solved_by": [name for name in solved if each in solved[name]],
                "seconds": {
                    name: method.seconds[each] for name, method in methods.items() if each in method.seconds
                },
            }
            for each in ids
        },
    }


def listed_puzzles(table: AttemptTable, listed: list[str], remarks: Remarks) -> list[str]:
    spellings = {id_spelling(name): name for name in table.input_counts}
    found = {
        name: name if name in table.input_counts else spellings.get(id_spelling(name)) for name in listed
    }
    unknown = [name for name, puzzle_id in found.items() if puzzle_id is None]
    if len(unknown) == len(found):
        raise ArcprioError(f"--hard: neither a file nor ids in the puzzle set: {some_names(unknown)}")
    if unknown:
        remarks.notes.append(f"--hard: not in the puzzle set: {some_names(unknown)}")
    return list(dict.fromkeys(filter(None, found.values())))


def notes_on_figures(result: Aggregation, document: dict[str, Any]) -> list[str]:
    """What a reader must know so as not to misread the figures."""
    notes = [note_on_truth(result)]
    for name, figures in document["methods"].items():
        if lacking := document["tasks"] - figures["tasks_present"]:
            notes.append(f"{name}: lacks {lacking} of {document['tasks']} puzzles, which count as failed")
        if figures["malformed_attempts"] > figures["tasks_present"] / 2:
            notes.append(
                f"{name}: many attempts are no grids of the whole numbers 0 to 9, and count as wrong"
            )
        if refuted := figures["verdict_disagreements"]:
            notes.append(
                f"{name}: stored verdicts disagree with the grids, which win, on {some_names(refuted)}"
            )
        if figures["tasks_by_verdict"] and document["tasks_with_truth"]:
            notes.append(
                f"{name}: judged by its stored verdicts on {count_of(figures['tasks_by_verdict'], 'puzzle')}"
            )
        if result.standings and figures["solved"] is None:
            notes.append(
                f"{name}: no true answer or verdict judges it, so its score is unknown and not in the union"
            )
        elif figures["solved"] is not None and (unjudged := figures["tasks_unjudged"]):
            notes.append(
                f"{name}: nothing judges {count_of(unjudged, 'answered puzzle')}, so it may solve more"
            )
        slots = [slot for each in result.table.methods[name].attempts.values() for slot in each]
        if result.attempts == COUNTED_ATTEMPTS and any(number >= COUNTED_ATTEMPTS for _, number in slots):
            notes.append(f"{name}: only the first two attempts count; --attempts counts more")
    return [note for note in notes if note]


def note_on_truth(result: Aggregation) -> str:
    puzzle_set = result.table.puzzle_set
    if puzzle_set.truths:
        unknown = len(puzzle_set.puzzles) - len(puzzle_set.truths)
        return (
            f"No true answers for {count_of(unknown, 'puzzle')}: whether they are solved is unknown"
            if unknown
            else ""
        )
    lack = "The puzzles have no true answers" if puzzle_set.puzzles else "No puzzles were found"
    if result.standings:
        return (
            f"{lack}, so the figures are the stored verdicts, unchecked; --tasks names puzzles with answers"
        )
    return f"{lack} and no verdicts are stored, so nothing can be scored; --tasks names puzzles with answers"
