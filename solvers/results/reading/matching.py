"""Finds the puzzles that the results answer, and puts the results under those puzzles' ids."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arcprio import ArcprioError
from solvers.puzzles.grids import GridKey, key_from_grid
from solvers.puzzles.tasks import (
    HEX_PUZZLE_ID,
    PuzzleSet,
    find_puzzle_sources,
    ids_in_source,
    read_puzzle_sources,
    visible_entries,
)
from solvers.results.attempts import MethodResults, Remarks, count_of, some_names
from solvers.results.reading.discovery import FoundResults

PUZZLE_PLACE_NAME = re.compile(
    r"tasks?|puzzles?|data|challenges|evaluation|training|test|arc[-_]?(?:agi|prize|[0-9]).*|.*challenges.*\.json",
    re.IGNORECASE,
)


@dataclass
class AttemptTable:
    """Every id in `methods` is in `input_counts`, which is the denominator of all figures."""

    methods: dict[str, MethodResults]
    puzzle_set: PuzzleSet  # empty with no puzzles at hand
    input_counts: dict[str, int]  # puzzle id -> test inputs; without puzzles, as many as were answered
    outside: dict[str, int]  # method -> puzzles answered that are not in the set

    def truth_keys(self, puzzle_id: str) -> list[GridKey]:
        """Empty where the true outputs are unknown."""
        return [key_from_grid(grid) for grid in self.puzzle_set.truths.get(puzzle_id, ())]


def build_attempt_table(
    found: FoundResults, tasks: Path | None, only: list[str], remarks: Remarks
) -> AttemptTable:
    if unknown := [name for name in only if name not in found.methods]:
        raise ArcprioError(
            f"no method is named {unknown[0]}; there are {some_names(list(found.methods), 20)}"
        )
    methods = {name: method for name, method in found.methods.items() if not only or name in only}
    answered = {name for method in methods.values() for name in method.puzzle_ids()}
    puzzle_set = puzzles_beside(found, answered) if tasks is None else puzzles_named(tasks, answered)
    remarks.problems += puzzle_set.skipped
    input_counts = {name: len(puzzle.test_inputs) for name, puzzle in puzzle_set.puzzles.items()}
    table = AttemptTable(
        {}, puzzle_set, input_counts or input_counts_from_results(found.methods.values()), {}
    )
    spellings = {id_spelling(name): name for name in table.input_counts}
    for name, method in methods.items():
        add_matched_method(table, name, method, spellings, remarks)
    if not any(method.puzzle_ids() for method in table.methods.values()):
        if not puzzle_set.puzzles:
            raise ArcprioError("the results hold only programs; name their puzzles with --tasks")
        raise ArcprioError(
            f"{tasks or puzzle_set.sources[0]}: none of its {count_of(len(input_counts), 'puzzle')} is among "
            f"the results, which have ids such as {some_names(sorted(answered), 2)}"
        )
    return table


def id_spelling(puzzle_id: str) -> str:
    """The same for an id and for what is left of it after a spreadsheet dropped its zeros."""
    return puzzle_id.zfill(8) if puzzle_id.isdigit() else puzzle_id.lower()


def input_counts_from_results(methods: Iterable[MethodResults]) -> dict[str, int]:
    """With no puzzles, the set is every puzzle that any method mentions, also one left out by --only."""
    counts: dict[str, int] = {}
    for method in methods:
        for name in (*method.attempts, *method.verdicts, *filter(HEX_PUZZLE_ID.fullmatch, method.programs)):
            inputs = max(method.attempts.get(name) or [(0, 0)])[0] + 1
            counts[name] = max(counts.get(name, 1), inputs)
    are_arc_ids = any(map(HEX_PUZZLE_ID.fullmatch, counts))
    merged: dict[str, int] = {}
    for name, inputs in counts.items():
        whole = name.zfill(8) if are_arc_ids and name.isdigit() else name
        merged[whole] = max(merged.get(whole, 1), inputs)
    return dict(sorted(merged.items()))


def add_matched_method(
    table: AttemptTable, name: str, method: MethodResults, spellings: dict[str, str], remarks: Remarks
) -> None:
    ids = method.puzzle_ids()
    matched = method.renamed({old: old for old in ids if old in table.input_counts})
    outside = []
    for old in sorted(ids - table.input_counts.keys()):
        if new := spellings.get(id_spelling(old)):
            if matched.absorb(method.renamed({old: new})):
                remarks.problems.append(f"{name}: its results for {old} and for {new} conflict")
        elif old in method.attempts or old in method.verdicts or HEX_PUZZLE_ID.fullmatch(old):
            outside.append(old)  # what remains is some script, not a program for a puzzle
    if outside:
        left_out = count_of(len(outside), "puzzle")
        remarks.notes.append(f"{name}: left out {left_out} outside the puzzle set: {some_names(outside, 2)}")
    drop_surplus_inputs(matched, name, table.input_counts, remarks)
    if outside or matched.puzzle_ids():
        table.methods[name], table.outside[name] = matched, len(outside)


def drop_surplus_inputs(
    method: MethodResults, name: str, input_counts: dict[str, int], remarks: Remarks
) -> None:
    surplus = [
        each for each, slots in method.attempts.items() if slots and max(slots)[0] >= input_counts[each]
    ]
    for each in surplus:
        slots = method.attempts[each]
        method.attempts[each] = {slot: slots[slot] for slot in slots if slot[0] < input_counts[each]}
    if surplus:
        remarks.problems.append(
            f"{name}: answers test inputs that do not exist in {some_names(sorted(surplus))}"
        )


def puzzles_named(tasks: Path, answered: set[str]) -> PuzzleSet:
    sources = find_puzzle_sources(tasks)
    if len(sources) > 1:
        sources = answered_sources(sources, answered, least=0) or sources[:1]
    return read_puzzle_sources(sources, tasks)


def puzzles_beside(found: FoundResults, answered: set[str]) -> PuzzleSet:
    """Looks among the methods, then next to the folder that holds them, under the usual names only."""
    sources = list(found.puzzle_sources)
    for folder in dict.fromkeys(place for each in found.result_folders for place in (each, each.parent)):
        with suppress(ArcprioError):
            for entry in visible_entries(folder):
                if PUZZLE_PLACE_NAME.fullmatch(entry.name):
                    with suppress(ArcprioError):
                        sources += find_puzzle_sources(entry)
    distinct = {os.path.realpath(source): source for source in reversed(sources)}
    chosen = answered_sources(list(distinct.values())[::-1], answered, least=len(answered) / 2)
    return read_puzzle_sources(chosen, chosen[0]) if chosen else PuzzleSet()


def answered_sources(sources: list[Path], answered: set[str], least: float) -> list[Path]:
    """The sets that the results are about, if they hold at least `least` of the answered puzzles.

    The set with the most answered puzzles comes first, and of equals the smallest. Another joins it only
    for a tenth of the answers or more, so that a few strays do not double the denominator.
    """
    ids = {source: {id_spelling(name) for name in ids_in_source(source)} for source in sources}
    left = {id_spelling(name) for name in answered}
    total = len(left)
    chosen: list[Path] = []
    while ids:
        best = max(ids, key=lambda source: (len(ids[source] & left), -len(ids[source])))
        if len(ids[best] & left) < (max(total / 10, 1) if chosen else 1):
            break
        chosen.append(best)
        left -= ids.pop(best)
    return chosen if total - len(left) >= least else []
