"""Rows of a delimited text file, and puzzle ids as spreadsheets leave them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from arcprio import ArcprioError
from solvers.puzzles.tasks import HEX_PUZZLE_ID, canonical_puzzle_id

DELIMITERS = ",;\t|"
LINE_LIMIT = 500_000
HEAD_ROWS = 50  # the header must be among this many rows that are not blank


class SheetRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def sheet_rows(text: str, delimiter: str, file: Path) -> Iterator[SheetRow]:
    """Every row that is not blank, with its cells trimmed."""
    if text.count("\n") > LINE_LIMIT:
        raise ArcprioError(f"{file}: longer than the limit of {LINE_LIMIT:,} lines")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield SheetRow(line, cells)
            if reader.line_num - line > HEAD_ROWS:
                raise csv.Error("a quotation mark is not closed")
            line = reader.line_num + 1
    except csv.Error as error:
        raise ArcprioError(f"{file}, line {line}: not valid CSV: {error}") from error


def sheet_heads(text: str, file: Path) -> Iterator[tuple[str, list[SheetRow]]]:
    """The first rows under each delimiter in turn, for a reader to recognise its header in."""
    for delimiter in DELIMITERS:
        head: list[SheetRow] = []
        try:
            head.extend(islice(sheet_rows(text[: 1 << 20], delimiter, file), HEAD_ROWS))
        except ArcprioError:
            if not head:
                continue
        yield delimiter, head


def plain_heading(cell: str) -> str:
    return re.sub(r"[\s_-]+", "", cell).lower()


def id_from_cell(cell: str) -> str | None:
    """None for a number in scientific notation, which many ids turn into. Lost zeros are put back later."""
    text = canonical_puzzle_id(re.sub(r"""^(?:'|="(?=.*"$))|"$""", "", cell))  # guards that keep ids text
    if HEX_PUZZLE_ID.fullmatch(typed := unicodedata.normalize("NFKC", text).removesuffix(".")):
        return typed.lower()
    if re.fullmatch(r"[0-9]+(?:[.,][0-9]+)?[eE][+-][0-9]+|[0-9][.,][0-9]+[eE][0-9]+|[0-9]{9,}|inf", text):
        return None
    if re.fullmatch(r"[0-9]{1,3}(?:[,.'\s][0-9]{3})+", text):
        return re.sub(r"\D", "", text)
    return re.sub(r"^([0-9]+)[.,]0{1,2}$", r"\1", text)


def ambiguous_id(cell: str) -> str:
    return f"the id {cell[:40]} is ambiguous: a spreadsheet turned it into a number; save that column as text"
