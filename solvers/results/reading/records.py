"""CSV, JSON Lines and JSON lists as one thing: records about puzzles, with cells of text by heading."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from arcprio import ArcprioError
from solvers.base.decoding import parse_user_json
from solvers.base.phrases import some_names
from solvers.puzzles.tasks import HEX_PUZZLE_ID
from solvers.results.attempts import Remarks
from solvers.results.reading.cells import is_figure, looks_like_id, parse_verdict_cell
from solvers.results.reading.roles import has_role, plain_heading

DELIMITERS = ",;\t|"
LINE_LIMIT = 500_000
HEAD_ROWS = 50  # the header must be among this many rows that are not blank
HEAD_CHARACTERS = 1 << 20
JOINED_TABLE_ROWS = 8  # looked at, to find the ids under a later header
NAMES_LISTED = 20
ABOUT_TRAINING = re.compile(r"train|demo", re.IGNORECASE)


class Record(NamedTuple):
    place: str  # such as "line 7"
    puzzle: str  # as written
    cells: dict[str, str]


class Records(NamedTuple):
    rows: list[Record]
    id_heading: str


def listed(names: Iterable[str]) -> str:
    return some_names(list(dict.fromkeys(names)), NAMES_LISTED)


def checked_lines(text: str, file: Path) -> list[str]:
    if text.count("\n") > LINE_LIMIT:
        raise ArcprioError(f"{file}: longer than the limit of {LINE_LIMIT:,} lines")
    return io.StringIO(text, newline=None).readlines()


# JSON


def records_of_json(document: Any) -> Records | None:
    """From a list of objects, an object that holds one such list, or objects by their puzzles' ids."""
    if isinstance(document, dict):
        lists = [value for value in document.values() if is_object_list(value)]
        if len(lists) == 1:
            document = lists[0]
        elif all(
            HEX_PUZZLE_ID.fullmatch(key) and isinstance(value, dict | int | float)
            for key, value in document.items()
        ):
            document = [
                {"id": key, **(value if isinstance(value, dict) else {"score": value})}
                for key, value in document.items()
            ]
    if not is_object_list(document):
        return None
    return records_of_objects((f"item {number}", each) for number, each in enumerate(document, 1))


def records_of_json_lines(text: str, file: Path, remarks: Remarks) -> Records | None:
    objects, prose, faults = [], [], Remarks()
    for number, line in enumerate(checked_lines(text, file), 1):
        if line.lstrip("\ufeff \t").startswith("{"):
            with faults.noting_problems():
                objects.append(
                    (f"line {number}", parse_user_json(line.lstrip("\ufeff"), f"{file}, line {number}"))
                )
        elif line.strip("\x1a \t\n"):
            prose.append(f"line {number}")
    if records := records_of_objects(objects):
        remarks.problems += faults.problems
        if prose:
            remarks.notes.append(f"{file}: lines that are no JSON objects: {listed(prose)}")
    return records


def is_object_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def records_of_objects(objects: Iterable[tuple[str, dict[str, Any]]]) -> Records | None:
    rows = [(place, cells) for place, each in objects for cells in flattened(each)]
    headings = [
        name
        for name in dict.fromkeys(name for _, cells in rows for name in cells)
        if has_role(name, "puzzle")
    ]
    if not headings:
        return None

    def evidence(name: str) -> tuple[int, int]:
        values = [cells[name] for _, cells in rows if name in cells]
        return sum(map(looks_like_id, values)), sum(not is_figure(value) for value in values)

    id_heading = max(headings, key=evidence)
    return Records([Record(place, cells.pop(id_heading, ""), cells) for place, cells in rows], id_heading)


def flattened(item: dict[str, Any]) -> list[dict[str, str]]:
    """An inner object's fields join the row. A list of results by method or attempt gives a row for each."""
    cells: dict[str, str] = {}
    inner_rows: list[dict[str, Any]] = []
    for key, value in item.items():
        if ABOUT_TRAINING.search(key):
            cells[key] = cell_text(value)  # or its verdicts would pass for those on the test inputs
        elif isinstance(value, dict):
            for name, inner in value.items():
                if has_role(key, "puzzle") and name in ("name", "id"):
                    cells[key] = cell_text(inner)
                else:
                    cells[f"{key}.{name}" if name in item or name in cells else name] = cell_text(inner)
        elif is_object_list(value) and any(
            has_role(name, role) for name in value[0] for role in ("method", "test", "attempt")
        ):
            inner_rows = value
        else:
            cells[key] = cell_text(value)
    rows = []
    for inner in inner_rows or [{}]:
        rows.append(cells | {name: cell_text(value) for name, value in inner.items()})
        if not any(has_role(name, "method") for name in inner):  # the puzzle's time and cost count once
            cells = {name: cell for name, cell in cells.items() if not is_an_amount(name)}
    return rows


def is_an_amount(heading: str) -> bool:
    return has_role(heading, "seconds") or has_role(heading, "cost")


def cell_text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value)


# CSV


class SheetRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def sheet_rows(text: str, delimiter: str, file: Path) -> Iterator[SheetRow]:
    """Every row that is not blank, with its cells trimmed."""
    lines, line = checked_lines(text, file), 1
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    read_csv = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = read_csv(lines)
    try:
        for cells in reader:
            if reader.line_num > line:
                # A cell of many lines, or a stray quotation mark that has swallowed rows: strictness tells.
                list(read_csv(lines[line - 1 : reader.line_num], strict=True))
            if any(cells := [cell.strip() for cell in cells]):
                yield SheetRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ArcprioError(f"{file}, line {line}: not valid CSV: a quotation mark is not closed") from error


def records_of_sheet(text: str, file: Path, remarks: Remarks) -> Records | None:
    """None if no separator gives a header with ids, and verdicts or answers, under it."""
    for delimiter in DELIMITERS:
        head: list[SheetRow] = []
        with suppress(ArcprioError):  # it may be the wrong separator; if not, the whole reading says so
            head.extend(islice(sheet_rows(text[:HEAD_CHARACTERS], delimiter, file), HEAD_ROWS))
        if not (found := find_header(head)):
            continue
        header, id_column = found
        if delimiter == "|" and holds_answers(header):
            raise ArcprioError(f"{file}: | separates both columns and grid rows; use commas")
        if above := [row for row in head if row.line < header.line and sum(map(bool, row.cells)) > 1]:
            names = (f"line {row.line} ({next(filter(None, row.cells))[:40]})" for row in above)
            remarks.notes.append(f"{file}: rows above the header: {listed(names)}")
        rows = [row for row in sheet_rows(text, delimiter, file) if row.line > header.line]
        if not rows:
            raise ArcprioError(f"{file}: has a header but no rows")
        return Records(list(records_under(header, id_column, rows, file)), header.cells[id_column])
    return None


def holds_answers(header: SheetRow) -> bool:
    return any(has_role(cell, "grid") or has_role(cell, "reply") for cell in header.cells)


def id_column_under(header: SheetRow, below: list[SheetRow]) -> int | None:
    """The column with ARC's ids, or the one headed like ids; of several, that with the most names in it."""
    below = list(takewhile(lambda row: sorted(row.cells) != sorted(header.cells), below))

    def evidence(column: int) -> tuple[bool, int, int]:
        cells = {row.cell(column) for row in below} - {""}
        is_headed = has_role(header.cells[column], "puzzle")
        arc_ids = sum(map(looks_like_id, cells))
        names = sum(not is_figure(cell) for cell in cells)
        return is_headed and arc_ids + names > 0, arc_ids, names if is_headed else -1

    best = max(range(len(header.cells)), key=evidence)
    return best if evidence(best) > (False, 0, -1) else None


def find_header(head: list[SheetRow]) -> tuple[SheetRow, int] | None:
    """The first row of headings that has ids and verdicts below it, and is not a title above another."""
    for place, header in enumerate(head):
        below = head[place + 1 :]
        column = id_column_under(header, below)
        id_columns = [index for index, cell in enumerate(header.cells) if has_role(cell, "puzzle")]
        if id_columns and holds_answers(header):
            return header, column if column in id_columns else id_columns[0]
        if column is None or not below:
            continue
        if looks_like_id(header.cells[column]):
            return None
        named = [index for index in range(len(header.cells)) if index != column]
        if column not in id_columns:
            starts_data = looks_like_id(below[0].cell(column)) or any(map(parse_verdict_cell, below[0].cells))
            is_title = not starts_data or any(has_role(cell, "puzzle") for cell in below[0].cells)
            if is_title or all(is_figure(header.cells[index] or "0") for index in named):
                continue
        if any(parse_verdict_cell(row.cell(index)) for row in below for index in named):
            return header, column
    return None


def is_next_header(row: SheetRow, header: SheetRow, id_column: int) -> bool:
    """Tables that were joined end to end each have a header, and need not have the same columns."""
    if any(is_figure(cell) and cell not in header.cells for cell in row.cells):
        return False
    id_heading, headings = plain_heading(header.cells[id_column]), list(map(plain_heading, row.cells))
    return (
        sorted(row.cells) == sorted(header.cells)
        or headings[id_column : id_column + 1] == [id_heading]
        or (
            not holds_answers(header)
            and any(has_role(cell, "puzzle") for cell in row.cells)
            and not any(map(looks_like_id, row.cells))
        )
    )


def records_under(header: SheetRow, id_column: int, rows: list[SheetRow], file: Path) -> Iterator[Record]:
    names = column_names(header, id_column, file)
    for place, row in enumerate(rows):
        if is_next_header(row, header, id_column):
            id_heading, header = header.cells[id_column], row
            if id_heading in row.cells:
                id_column = row.cells.index(id_heading)
            else:
                id_column = id_column_under(row, rows[place + 1 :][:JOINED_TABLE_ROWS]) or 0
            names = column_names(header, id_column, file)
        elif any(row.cells[len(header.cells) :]):
            raise ArcprioError(f"{file}, line {row.line}: more cells than the header has columns")
        else:
            cells = {
                name: row.cell(index)
                for index, name in names.items()
                if header.cells[index] or row.cell(index)
            }
            yield Record(f"line {row.line}", row.cell(id_column), cells)


def column_names(header: SheetRow, id_column: int, file: Path) -> dict[int, str]:
    names: dict[int, str] = {}
    for index, heading in enumerate(header.cells):
        name = re.sub(r"^'(?=[=+@-])", "", " ".join(heading.split()))  # the guard that --csv writes
        if index != id_column:
            if name and name in [*names.values(), header.cells[id_column]]:
                raise ArcprioError(f"{file}: the column {name:.40} appears twice")
            names[index] = name or f"column {index + 1}"
    return names
