"""A table of verdicts: a row for each puzzle and a column for each method."""

import re
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from arcprio import ArcprioError
from solvers.results.attempts import MethodResults, Remarks, some_names
from solvers.results.reading.sheets import (
    SheetRow,
    ambiguous_id_problem,
    id_from_cell,
    plain_heading,
    sheet_heads,
    sheet_rows,
)

TICK_MARKS, CROSS_MARKS = "\u2713 \u2714 \u221a \u2705", "x \xd7 \u2715 \u2716 \u2717 \u2718 \u274c"
RIGHT_WORDS = f"true t yes y pass passed solved correct right ok wahr vrai {TICK_MARKS}"
WRONG_WORDS = f"false f no n fail failed unsolved incorrect wrong falsch faux {CROSS_MARKS}"
VERDICT_WORDS = dict.fromkeys(RIGHT_WORDS.split(), 1.0) | dict.fromkeys(WRONG_WORDS.split(), 0.0)
NO_VERDICT_CELLS = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
VERDICT_CELL = re.compile(r"([^(]{1,30})(?:\(\s*([0-9][0-9.,]{0,15})\s*(?:s|sec)?\s*\))?")
ID_HEADING = re.compile(r"(?:arc)?(?:task|puzzle|problem|challenge)s?(?:id|name|hash)?|id")
ID_LIKE_CELL = re.compile(r"[0-9a-f]{8}|[0-9]{4,7}")
SUMMARY_LABEL = re.compile(
    r"(?:grand )?(?:total|sum|average|avg|mean|median|max|min|count|solved|correct|accuracy|score)s?\b.*",
    re.IGNORECASE,
)
SUMMARY_HEADINGS = {"max", "union", "any", "total", "sum", "count", "mean", "average", "avg", "selected"}
INDEX_HEADINGS = {"", "#", "no", "no.", "index", "unnamed:0"}
OWN_VERDICT_HEADINGS = {"solved", "correct", "score", "result", "verdict"}


class VerdictCell(NamedTuple):
    share: float
    seconds: float | None


@lru_cache(maxsize=4096)
def parse_verdict_cell(cell: str) -> VerdictCell | None:
    """Reads 1, yes, a tick, 0.5, 50% or 1/2, each perhaps followed by seconds in brackets."""
    match = VERDICT_CELL.fullmatch(cell.replace("\N{VARIATION SELECTOR-16}", "").strip("' ").lower())
    if not match:
        return None
    word = match[1].strip().replace(",", ".")
    try:
        above, _, below = word.replace("%", "/100").partition("/")
        share = VERDICT_WORDS[word] if word in VERDICT_WORDS else float(above) / float(below or 1)
        seconds = match[2] and re.sub(r",(?=[0-9]{3}\b)", "", match[2]).replace(",", ".")
        return VerdictCell(share, float(seconds) if seconds else None) if 0 <= share <= 1 else None
    except (ValueError, ZeroDivisionError):
        return None


def read_verdict_table(text: str, file: Path, remarks: Remarks) -> dict[str | None, MethodResults]:
    """Methods by name; the name None stands for the file's own method. Empty if this is no such table."""
    for delimiter, head in sheet_heads(text, file):
        if found := find_verdict_header(head):
            header, id_column = found
            rows = [row for row in sheet_rows(text, delimiter, file) if row.line > header.line]
            rows = [row for row in rows if row.cells != header.cells]
            return read_verdict_columns(
                header, id_column, puzzle_rows(rows, id_column, file, remarks), file, remarks
            )
    return {}


def find_verdict_header(head: list[SheetRow]) -> tuple[SheetRow, int] | None:
    """The header and its column of ids: the row above the first that has an id and a verdict."""
    for header, row in pairwise(head):
        columns = [
            index for index, cell in enumerate(header.cells) if ID_HEADING.fullmatch(plain_heading(cell))
        ]
        with_ids = [index for index, cell in enumerate(row.cells) if looks_like_id(cell)]
        columns = [index for index in columns if index in with_ids] or columns or with_ids
        if not columns or looks_like_id(header.cell(columns[0])):
            continue
        named = [index for index, cell in enumerate(header.cells) if cell and index != columns[0]]
        below = [other for other in head if other.line > header.line]
        if any(parse_verdict_cell(other.cell(index)) for other in below for index in named):
            return header, columns[0]
    return None


def looks_like_id(cell: str) -> bool:
    puzzle_id = id_from_cell(cell)
    return puzzle_id is None or bool(ID_LIKE_CELL.fullmatch(puzzle_id))


def puzzle_rows(
    rows: list[SheetRow], id_column: int, file: Path, remarks: Remarks
) -> list[tuple[str, SheetRow]]:
    """Rows with their ids. Among ARC's own ids, a row with any other label is a summary too."""
    arc_ids_only = 2 * sum(looks_like_id(row.cell(id_column)) for row in rows) > len(rows)
    kept, dropped = [], []
    for row in rows:
        label = row.cell(id_column)
        puzzle_id = id_from_cell(label)
        if puzzle_id is None:
            remarks.problems.append(ambiguous_id_problem(file, row, label))
        elif SUMMARY_LABEL.fullmatch(label):
            continue
        elif not puzzle_id or (arc_ids_only and not (puzzle_id.isdigit() or looks_like_id(label))):
            dropped.append(label or f"line {row.line}")
        else:
            kept.append((puzzle_id, row))
    if dropped:
        remarks.notes.append(f"{file}: rows not read as puzzles: {some_names(dropped)}")
    return kept


def read_verdict_columns(
    header: SheetRow, id_column: int, rows: list[tuple[str, SheetRow]], file: Path, remarks: Remarks
) -> dict[str | None, MethodResults]:
    methods: dict[str | None, MethodResults] = {}
    dropped = []
    if wide := next((row for _, row in rows if any(row.cells[len(header.cells) :])), None):
        raise ArcprioError(f"{file}, line {wide.line}: more cells than the header has columns")
    for column, heading in enumerate(header.cells):
        if column == id_column or plain_heading(heading) in SUMMARY_HEADINGS | INDEX_HEADINGS:
            continue
        name = re.sub(r"^'(?=[=+@-])", "", " ".join(heading.split()))  # the guard that --csv writes
        filled = [
            (puzzle_id, row) for puzzle_id, row in rows if row.cell(column).lower() not in NO_VERDICT_CELLS
        ]
        readable = sum(parse_verdict_cell(row.cell(column)) is not None for _, row in filled)
        if not readable or 2 * readable < len(filled):
            dropped.append(name)
        elif name in methods:
            raise ArcprioError(f"{file}: the column {name:.40} appears twice")
        else:
            methods[name] = read_verdict_column(filled, column, name, file, remarks)
    if dropped and methods:
        remarks.notes.append(f"{file}: columns that hold no verdicts: {some_names(dropped)}")
    if len(methods) == 1 and plain_heading(str(next(iter(methods)))) in OWN_VERDICT_HEADINGS:
        return {None: methods.popitem()[1]}
    return methods


def read_verdict_column(
    rows: list[tuple[str, SheetRow]], column: int, name: str, file: Path, remarks: Remarks
) -> MethodResults:
    method = MethodResults()
    for puzzle_id, row in rows:
        cell = parse_verdict_cell(row.cell(column))
        if cell is None:
            remarks.problems.append(
                f"{file}, line {row.line}: {row.cell(column)!r:.40} is not a verdict ({name})"
            )
        elif method.verdicts.setdefault(puzzle_id, cell.share) != cell.share:
            remarks.problems.append(f"{file}, line {row.line}: a second verdict on {puzzle_id:.40} ({name})")
        elif cell.seconds is not None:
            method.seconds[puzzle_id] = cell.seconds
    return method
