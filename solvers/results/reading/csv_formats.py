"""Grids stored as CSV: Kaggle's 2020 submission, and the long form with a row for each attempt."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from arcprio import ArcprioError
from solvers.puzzles.grids import key_from_bars
from solvers.puzzles.tasks import PUZZLE_PAIR_LIMIT
from solvers.results.attempts import ATTEMPT_NUMBER_LIMIT, MethodResults, Remarks, StoredAttempt
from solvers.results.reading.sheets import (
    SheetRow,
    ambiguous_id,
    id_from_cell,
    plain_heading,
    sheet_heads,
    sheet_rows,
)

KAGGLE_2020_COLUMNS = ("outputid", "output")
LONG_CSV_COLUMNS = ("taskname", "testnumber", "attemptnumber", "testoutputgrid")


def read_csv_results(text: str, file: Path, remarks: Remarks) -> MethodResults | None:
    """None if the text has the header of neither format."""
    for delimiter, head in sheet_heads(text, file):
        for header in head:
            headings = [plain_heading(cell) for cell in header.cells]
            for wanted in (KAGGLE_2020_COLUMNS, LONG_CSV_COLUMNS):
                if set(wanted) <= set(headings):
                    if delimiter == "|":
                        raise ArcprioError(f"{file}: | separates both columns and grid rows; use commas")
                    rows = rows_under_header(text, delimiter, file, wanted)
                    return read_grid_rows(rows, file, remarks)
    return None


def rows_under_header(text: str, delimiter: str, file: Path, wanted: tuple[str, ...]) -> list[SheetRow]:
    """The wanted columns only. Files that were joined end to end each have their header."""
    rows: list[SheetRow] = []
    columns: list[int] = []
    for row in sheet_rows(text, delimiter, file):
        headings = [plain_heading(cell[:40]) for cell in row.cells]
        if set(wanted) <= set(headings):
            if repeated := [name for name in wanted if headings.count(name) > 1]:
                heading = row.cells[headings.index(repeated[0])]
                raise ArcprioError(f"{file}: the column {heading} appears twice")
            columns, width = [headings.index(name) for name in wanted], len(headings)
        elif columns and any(row.cells[width:]):
            raise ArcprioError(f"{file}, line {row.line}: more cells than the header has columns")
        elif columns:
            rows.append(SheetRow(row.line, [row.cell(column) for column in columns]))
    return rows


def read_grid_rows(rows: list[SheetRow], file: Path, remarks: Remarks) -> MethodResults:
    if not rows:
        raise ArcprioError(f"{file}: has a header but no rows")
    method = MethodResults()
    is_long = len(rows[0].cells) == len(LONG_CSV_COLUMNS)
    add_row: Callable[..., None] = add_long_row if is_long else add_kaggle_2020_row
    # A single 0 would put every other row on the wrong test input or attempt.
    if is_long and (zero := next((row for row in rows if "0" in row.cells[1:3]), None)):
        raise ArcprioError(f"{file}, line {zero.line}: test_number and attempt_number start at 1, not 0")
    for row in rows:
        with remarks.noting_problems(f"{file}, line {row.line}: "):
            add_row(method, *row.cells)
    if re.search(r"\|[0-9]+$", rows[-1].cells[-1]):
        remarks.problems.append(f"{file}, line {rows[-1].line}: the file is cut short")
    return method


def add_kaggle_2020_row(method: MethodResults, name: str, grids: str) -> None:
    match = re.fullmatch(r"(.+)_([0-9]{1,2})", name)
    if not match:
        raise ArcprioError(f"{name!r:.40} is not <id>_<test index>")
    texts = grids.split(maxsplit=ATTEMPT_NUMBER_LIMIT) or [""]
    if len(texts) > ATTEMPT_NUMBER_LIMIT:
        raise ArcprioError(f"past the limit of {ATTEMPT_NUMBER_LIMIT} attempts")
    for number, text in enumerate(texts):
        add_bar_attempt(method, match[1], (int(match[2]), number), text)


def add_long_row(method: MethodResults, name: str, test: str, attempt: str, text: str) -> None:
    index = index_from_ordinal(test, PUZZLE_PAIR_LIMIT, "test_number")
    number = index_from_ordinal(attempt, ATTEMPT_NUMBER_LIMIT, "attempt_number")
    add_bar_attempt(method, name, (index, number), text)


def index_from_ordinal(cell: str, limit: int, column: str) -> int:
    with suppress(ValueError):
        number = float(cell.lstrip("'").replace(",", "."))
        if number.is_integer() and 1 <= number <= limit:
            return int(number) - 1
    raise ArcprioError(f"{column} {cell!r:.40} is not a whole number from 1 to {limit}")


def add_bar_attempt(method: MethodResults, name: str, slot: tuple[int, int], text: str) -> None:
    puzzle_id = id_from_cell(name)
    if not puzzle_id:
        raise ArcprioError(ambiguous_id(name) if puzzle_id is None else "the puzzle id is missing")
    grid = key_from_bars(text)
    if not method.add_attempt(puzzle_id, slot, StoredAttempt(grid, malformed=grid is None and bool(text))):
        raise ArcprioError(f"a second grid for an attempt at {puzzle_id:.40}")
