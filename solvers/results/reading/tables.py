"""Turns records into methods' results. Every row and column is counted, or named in a remark."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from solvers.results.attempts import Remarks
from solvers.results.reading.cells import (
    NO_VERDICT_CELLS,
    ambiguous_id,
    id_from_cell,
    looks_like_id,
    parse_verdict_cell,
)
from solvers.results.reading.records import Record, Records, listed
from solvers.results.reading.roles import assign_roles, holds_verdicts, plain_heading
from solvers.results.reading.rows import Methods, ReadingContext, TableReader

SUMMARY_WORDS = "total|sum|average|avg|mean|median|max|min|count|solved|correct|accuracy|score|overall|union"
SUMMARY_WORD = re.compile(rf"(?<![a-z])(?:{SUMMARY_WORDS})s?(?![a-z])")
SUMMARY_LABEL = re.compile(
    rf"(?:(?:{SUMMARY_WORDS}|grand|time|second|cost|task|puzzle|rate|of|all)s?|[^a-z])+"
)
USUAL_INPUT_COUNTS = ("1", "2", "3", "4")  # a larger total counts something else, such as cells


def read_records(
    records: Records, file: Path, remarks: Remarks, context: ReadingContext
) -> tuple[Methods, list[str]]:
    """Also returns those of the wanted names that chose a column and not a method."""
    wanted = context.wanted
    rows = [with_count_as_share(row) for row in with_plain_ids(records, file, remarks)]
    doubtful, like_totals = rows_in_doubt(rows)
    headings = dict.fromkeys(name for row in rows for name in row.cells)
    sure = [row for row in rows if row.puzzle and row.puzzle not in doubtful] or rows
    columns = {
        name: {
            at: cell
            for at, row in enumerate(sure)
            if (cell := row.cells.get(name, "")).lower() not in NO_VERDICT_CELLS
        }
        for name in headings
    }
    roles = assign_roles(columns, [row.puzzle for row in sure], file, wanted)
    verdict_columns = [roles.verdict] if roles.verdict else roles.method_verdicts
    if not verdict_columns and not roles.grids:
        return {}, []
    judged = [name for name in headings if holds_verdicts(list(columns[name].values()))]

    def is_counted(row: Record) -> bool:
        """A puzzle that no method answered still counts. A total does not, nor a footnote."""
        filled = {name: cell for name, cell in row.cells.items() if cell.lower() not in NO_VERDICT_CELLS}
        if row.puzzle in doubtful | like_totals and any(
            not parse_verdict_cell(filled[name]) for name in judged if name in filled
        ):
            return False
        return bool(row.puzzle) and (bool(filled) or row.puzzle.isdigit() or looks_like_id(row.puzzle))

    counted = [row for row in rows if is_counted(row)]
    methods = TableReader(counted, roles, file, remarks, context).read()
    puzzle_ids = {row.puzzle for row in counted}
    for method in methods.values():
        method.listed, method.doubtful = set(puzzle_ids), (doubtful & puzzle_ids) - method.attempts.keys()
    used = {*verdict_columns, *roles.grids, roles.test, roles.attempt, roles.method}
    if roles.verdict or len(verdict_columns) <= 1:
        used |= {roles.seconds, roles.cost}
    left = [name for name in headings if name not in used]
    for names, remark in (
        (
            [row.puzzle or row.place for row in rows if not is_counted(row)],
            "rows that hold no verdicts on a puzzle: {}",
        ),
        (
            (puzzle_ids & like_totals) - doubtful,
            "rows counted as puzzles, not totals: {}; --tasks says which are puzzles",
        ),
        ([name for name in left if name not in judged], "columns that hold no verdicts: {}"),
        (
            [name for name in left if name in judged],
            "columns not taken for methods: {}; --only can name them",
        ),
    ):
        if names:
            remarks.notes.append(f"{file}: {remark.format(listed(sorted(names)))}")
    return methods, [name for name in (roles.verdict, *roles.grids) if name in wanted and name]


def with_plain_ids(records: Records, file: Path, remarks: Remarks) -> Iterator[Record]:
    """Kaggle's `output_id` holds the test input too, which gets a column of its own."""
    for row in records.rows:
        name, cells = row.puzzle, row.cells
        if plain_heading(records.id_heading) == "outputid":
            if not (parts := re.fullmatch(r"(.+)_([0-9]{1,2})", name)):
                remarks.problems.append(f"{file}, {row.place}: {name!r:.40} is not <id>_<test index>")
                continue
            name, cells = parts[1], cells | {"test index": parts[2]}
        if (puzzle_id := id_from_cell(name)) is None:
            remarks.problems.append(f"{file}, {row.place}: {ambiguous_id(name)}")
        else:
            yield Record(row.place, puzzle_id, cells)


def with_count_as_share(row: Record) -> Record:
    """Beside a `total`, a `correct` of 1 is a count of test inputs, and may be only one of two."""
    total = next((cell for name, cell in row.cells.items() if name.lower() == "total"), "")
    if total not in USUAL_INPUT_COUNTS:
        return row
    counts = [
        name for name, cell in row.cells.items() if name.lower() in ("correct", "passed") and cell.isdigit()
    ]
    return row._replace(cells=row.cells | {name: f"{row.cells[name]}/{total}" for name in counts})


def rows_in_doubt(rows: Sequence[Record]) -> tuple[set[str], set[str]]:
    """The labels that are taken for totals unless the puzzles have them, and those that merely sound so."""
    among_arc_ids = 2 * sum(looks_like_id(row.puzzle) for row in rows) > len(rows)
    odd = {row.puzzle for row in rows if not (row.puzzle.isdigit() or looks_like_id(row.puzzle))}
    like_totals = {label for label in odd if SUMMARY_WORD.search(label.lower())}
    if among_arc_ids:
        return odd, like_totals
    return {label for label in like_totals if SUMMARY_LABEL.fullmatch(label.lower())}, like_totals
