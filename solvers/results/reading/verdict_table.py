"""A table of verdicts: a row for each puzzle and a column for each method."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

from arcprio import ArcprioError
from solvers.results.attempts import MethodResults, Remarks, some_names
from solvers.results.reading.sheets import (
    SheetRow,
    ambiguous_id,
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
SUMMARY_WORDS = "total|sum|average|avg|mean|median|max|min|count|solved|correct|accuracy|score|overall|union"
SUMMARY_WORD = re.compile(rf"(?<![a-z])(?:{SUMMARY_WORDS})s?(?![a-z])")
SUMMARY_LABEL = re.compile(
    rf"(?:(?:{SUMMARY_WORDS}|grand|time|second|cost|task|puzzle|rate|of|all)s?|[^a-z])+"
)
# Columns that are about the other columns, or about the puzzle, or that measure something else.
OTHER_HEADING = re.compile(
    r"max|union|any|total|sum|count|mean|average|avg|selected|#|no\.?|index|(?:unnamed:|column) \d+"
    r"|(?:n|num|number)[ _].*|(?:.*[ _])?"
    r"(?:time|seconds|secs?|duration|elapsed|runtime|cost|tokens|confidence|attempts|tests|difficulty)"
    r"(?:[ _]s|[ _]?\(.*\))?"
)
OWN_VERDICT_HEADINGS = ["solved", "correct", "verdict", "result", "score"]

Column = list[tuple[str, int, str]]  # for each filled cell: the row's label, its line, and the cell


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


def read_verdict_table(
    text: str, file: Path, remarks: Remarks, wanted: Collection[str] = ()
) -> dict[str | None, MethodResults] | None:
    """Methods by name; the name None stands for the file's own method. None if this is no such table.

    Every row and column is counted, or named in a remark. A column in `wanted` is a method.
    """
    for delimiter, head in sheet_heads(text, file):
        if found := find_verdict_header(head):
            header, id_column = found
            if above := [row for row in head if row.line < header.line and sum(map(bool, row.cells)) > 1]:
                remarks.notes.append(f"{file}: rows above the header: {listed(map(row_name, above))}")
            rows = [row for row in sheet_rows(text, delimiter, file) if row.line > header.line]
            labels, columns = split_columns(header, id_column, rows, file, remarks)
            return read_columns(labels, columns, file, remarks, wanted)
    return None


def listed(names: Iterable[str]) -> str:
    return some_names(list(dict.fromkeys(names)), 20)


def row_name(row: SheetRow) -> str:
    return f"line {row.line} ({next(filter(None, row.cells))[:40]})"


def looks_like_id(cell: str) -> bool:
    puzzle_id = id_from_cell(cell)
    return puzzle_id is None or bool(ID_LIKE_CELL.fullmatch(puzzle_id))


def is_figure(cell: str) -> bool:
    return bool(parse_verdict_cell(cell) or re.fullmatch(r"[0-9][0-9.,/ ]*%?", cell))


def id_column_under(header: SheetRow, below: list[SheetRow]) -> int | None:
    """The column with ARC's ids, or the one headed like ids; of several, that with the most names in it."""
    below = list(takewhile(lambda row: sorted(row.cells) != sorted(header.cells), below))

    def evidence(column: int) -> tuple[bool, int, int]:
        cells = {row.cell(column) for row in below} - {""}
        is_headed = bool(ID_HEADING.fullmatch(plain_heading(header.cells[column])))
        arc_ids = sum(map(looks_like_id, cells))
        names = sum(not is_figure(cell) for cell in cells)
        return is_headed and arc_ids + names > 0, arc_ids, names if is_headed else -1

    best = max(range(len(header.cells)), key=evidence)
    return best if evidence(best) > (False, 0, -1) else None


def find_verdict_header(head: list[SheetRow]) -> tuple[SheetRow, int] | None:
    """The first row of headings that has ids and verdicts below it, and is not a title above another."""
    for place, header in enumerate(head[:-1]):
        below = head[place + 1 :]
        column = id_column_under(header, below)
        if column is None:
            continue
        if looks_like_id(header.cells[column]):
            return None
        named = [index for index in range(len(header.cells)) if index != column]
        if not ID_HEADING.fullmatch(plain_heading(header.cells[column])):
            starts_data = looks_like_id(below[0].cell(column)) or any(map(parse_verdict_cell, below[0].cells))
            is_title = not starts_data or any(ID_HEADING.fullmatch(plain_heading(c)) for c in below[0].cells)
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
        or (any(map(ID_HEADING.fullmatch, headings)) and not any(map(looks_like_id, row.cells)))
    )


def split_columns(
    header: SheetRow, id_column: int, rows: list[SheetRow], file: Path, remarks: Remarks
) -> tuple[dict[int, str], dict[str, Column]]:
    """Each row's label by line, and the filled cells under each heading."""
    labels: dict[int, str] = {}
    columns: dict[str, Column] = {}
    names = column_names(header, id_column, columns, file)
    for place, row in enumerate(rows):
        if is_next_header(row, header, id_column):
            id_heading, header = header.cells[id_column], row
            found = row.cells.index(id_heading) if id_heading in row.cells else None
            id_column = found if found is not None else id_column_under(row, rows[place + 1 : place + 9]) or 0
            names = column_names(header, id_column, columns, file)
        elif any(row.cells[len(header.cells) :]):
            raise ArcprioError(f"{file}, line {row.line}: more cells than the header has columns")
        elif (label := id_from_cell(row.cell(id_column))) is None:
            remarks.problems.append(f"{file}, line {row.line}: {ambiguous_id(row.cell(id_column))}")
        else:
            labels[row.line] = label
            for index, name in names.items():
                if row.cell(index).lower() not in NO_VERDICT_CELLS:
                    columns.setdefault(name, []).append((label, row.line, row.cell(index)))
    return labels, columns


def column_names(header: SheetRow, id_column: int, columns: dict[str, Column], file: Path) -> dict[int, str]:
    names: dict[int, str] = {}
    for index, heading in enumerate(header.cells):
        name = re.sub(r"^'(?=[=+@-])", "", " ".join(heading.split()))  # the guard that --csv writes
        if index != id_column:
            if name and name in names.values():
                raise ArcprioError(f"{file}: the column {name:.40} appears twice")
            names[index] = name or f"column {index + 1}"
            if name:
                columns.setdefault(name, [])
    return names


def read_columns(
    labels: dict[int, str], columns: dict[str, Column], file: Path, remarks: Remarks, wanted: Collection[str]
) -> dict[str | None, MethodResults]:
    among_arc_ids = 2 * sum(map(looks_like_id, labels.values())) > len(labels)
    odd = {label for label in labels.values() if not (label.isdigit() or looks_like_id(label))}
    like_totals = {label for label in odd if SUMMARY_WORD.search(label.lower())}
    like_labels = {label for label in like_totals if SUMMARY_LABEL.fullmatch(label.lower())}
    doubtful = odd if among_arc_ids else like_labels
    # A row in doubt is a total for certain if a column of verdicts has something else there, such as 17.
    columns = {name: [each for each in cells if each[0]] for name, cells in columns.items()}
    judged = {name: cells for name, cells in columns.items() if holds_verdicts(cells, doubtful)}
    suspect, entries = doubtful | like_totals, chain(*judged.values())
    totals = {line for label, line, cell in entries if label in suspect and not parse_verdict_cell(cell)}
    shares = {
        name: {label: parse_verdict_cell(cell) for label, line, cell in cells if label not in doubtful}
        for name, cells in judged.items()
    }
    own, names = method_columns(shares, wanted)
    methods: dict[str | None, MethodResults] = {}
    filled = {line for cells in columns.values() for _, line, _ in cells} - totals
    # A puzzle that no method answered still counts; a lone text may be a footnote.
    counted = {line for line, label in labels.items() if line in filled or (label and label not in odd)}
    puzzle_ids = {labels[line] for line in counted}
    for name in names:
        cells = [each for each in judged[name] if each[1] not in totals]
        method = methods[None if name == own else name] = read_verdict_column(cells, name, file, remarks)
        method.listed, method.doubtful = set(puzzle_ids), doubtful & puzzle_ids
    unread = [label or f"line {line}" for line, label in labels.items() if line not in counted]
    kept = (puzzle_ids & like_totals) - doubtful
    for names_left, remark in (
        (unread, "rows that hold no verdicts on a puzzle: {}"),
        (kept, "rows counted as puzzles, not totals: {}; --tasks says which are puzzles"),
        (columns.keys() - judged.keys(), "columns that hold no verdicts: {}"),
        (judged.keys() - names, "columns not taken for methods: {}; --only can name them"),
    ):
        if names_left:
            remarks.notes.append(f"{file}: {remark.format(listed(sorted(names_left)))}")
    return methods


def holds_verdicts(cells: Column, doubtful: set[str]) -> bool:
    sure = [each for each in cells if each[0] not in doubtful] or cells
    readable = sum(parse_verdict_cell(cell) is not None for _, _, cell in sure)
    return 2 * readable >= len(sure) > 0


def method_columns(
    shares: dict[str, dict[str, VerdictCell | None]], wanted: Collection[str]
) -> tuple[str | None, list[str]]:
    """The column that holds the file's own verdicts, if any, and all columns that are methods.

    A column such as `solved` is the one method, unless it merely repeats the best of the others.
    """
    plain = [name for name in shares if not OTHER_HEADING.fullmatch(name.lower())]
    own = [name for heading in OWN_VERDICT_HEADINGS for name in plain if name.lower() == heading]
    others = [name for name in plain if name not in own]
    solved = {
        name: {label for label, cell in shares[name].items() if cell and cell.share == 1} for name in plain
    }
    if own and not (others[1:] and solved[own[0]] == set().union(*map(solved.__getitem__, others))):
        others = own[:1]
    names = [name for name in shares if name in others or name in wanted]
    return next((name for name in own[:1] if name in others and name not in wanted), None), names


def read_verdict_column(cells: Column, name: str, file: Path, remarks: Remarks) -> MethodResults:
    method = MethodResults()
    for puzzle_id, line, text in cells:
        cell = parse_verdict_cell(text)
        if cell is None:
            remarks.problems.append(f"{file}, line {line}: {text!r:.40} is not a verdict ({name})")
        elif method.verdicts.setdefault(puzzle_id, cell.share) != cell.share:
            remarks.problems.append(f"{file}, line {line}: a second verdict on {puzzle_id:.40} ({name})")
        elif cell.seconds is not None:
            method.seconds[puzzle_id] = cell.seconds
    return method
