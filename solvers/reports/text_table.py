"""Tables as text: aligned for the terminal, or as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence

Table = tuple[list[str], list[list[str]]]  # header, rows


def printable(text: object) -> str:
    """Text from users' files, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in str(text))


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """The first column is aligned left and the others right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )


def csv_cell(value: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if value is None or isinstance(value, int | float):
        return "" if value is None else f"{value:.9g}" if isinstance(value, float) else str(int(value))
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Short rows are filled with empty cells."""
    text = io.StringIO()
    for row in (header, *rows):
        cells = [*map(csv_cell, row), *[""] * (len(header) - len(row))]
        # Many spreadsheets start a new cell at a semicolon, unless it is quoted.
        has_semicolon = any(";" in cell for cell in cells)
        csv.writer(
            text, lineterminator="\n", quoting=csv.QUOTE_ALL if has_semicolon else csv.QUOTE_MINIMAL
        ).writerow(cells)
    return text.getvalue()
