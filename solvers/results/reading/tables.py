"""Turns records into methods' results. Every row and column is counted, or named in a remark."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from arcprio import ArcprioError
from solvers.puzzles.grids import key_from_bars, key_from_grid
from solvers.puzzles.tasks import PUZZLE_PAIR_LIMIT
from solvers.puzzles.written_grids import grid_in_reply
from solvers.results.attempts import (
    ATTEMPT_NUMBER_LIMIT,
    COUNTED_ATTEMPTS,
    MethodResults,
    Remarks,
    StoredAttempt,
)
from solvers.results.reading.cells import (
    NO_VERDICT_CELLS,
    ambiguous_id,
    id_from_cell,
    looks_like_id,
    parse_amount,
    parse_verdict_cell,
)
from solvers.results.reading.records import Record, Records, listed
from solvers.results.reading.roles import Roles, assign_roles, attempt_number, holds_verdicts, plain_heading

SUMMARY_WORDS = "total|sum|average|avg|mean|median|max|min|count|solved|correct|accuracy|score|overall|union"
SUMMARY_WORD = re.compile(rf"(?<![a-z])(?:{SUMMARY_WORDS})s?(?![a-z])")
SUMMARY_LABEL = re.compile(
    rf"(?:(?:{SUMMARY_WORDS}|grand|time|second|cost|task|puzzle|rate|of|all)s?|[^a-z])+"
)
FAILED_STATUS = re.compile(r"error|fail|time.?out|timed|exception", re.IGNORECASE)

Methods = dict[str | None, MethodResults]  # by name; None stands for the file's own method


def read_records(
    records: Records, file: Path, remarks: Remarks, wanted: Collection[str]
) -> tuple[Methods, list[str]]:
    """Also returns those of `wanted`, the names that `--only` gave, that chose a column and not a method."""
    rows = list(with_plain_ids(records, file, remarks))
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
    methods = TableReader(counted, roles, file, remarks).read()
    puzzle_ids = {row.puzzle for row in counted}
    for method in methods.values():
        method.listed, method.doubtful = set(puzzle_ids), (doubtful & puzzle_ids) - method.attempts.keys()
    used = {*verdict_columns, *roles.grids, roles.test, roles.attempt, roles.method}
    if roles.verdict or len(verdict_columns) <= 1:
        used |= {roles.seconds, roles.cost}
    left = [name for name in headings if name not in used] if verdict_columns else []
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


def rows_in_doubt(rows: Sequence[Record]) -> tuple[set[str], set[str]]:
    """The labels that are taken for totals unless the puzzles have them, and those that merely sound so."""
    among_arc_ids = 2 * sum(looks_like_id(row.puzzle) for row in rows) > len(rows)
    odd = {row.puzzle for row in rows if not (row.puzzle.isdigit() or looks_like_id(row.puzzle))}
    like_totals = {label for label in odd if SUMMARY_WORD.search(label.lower())}
    if among_arc_ids:
        return odd, like_totals
    return {label for label in like_totals if SUMMARY_LABEL.fullmatch(label.lower())}, like_totals


def whole_number(cell: str) -> int | None:
    with suppress(ValueError):
        number = float(cell.lstrip("'").replace(",", "."))
        return int(number) if number.is_integer() else None
    return None


class TableReader:
    def __init__(self, rows: Sequence[Record], roles: Roles, file: Path, remarks: Remarks) -> None:
        self.rows, self.roles, self.file, self.remarks = rows, roles, file, remarks
        self.methods: Methods = defaultdict(MethodResults)
        self.first_test, self.first_attempt = self.first_number(roles.test), self.first_number(roles.attempt)
        self.verdicts: dict[tuple[str | None, str, int | None, int], float] = {}
        self.unread_amounts: list[str] = []  # their places

    def first_number(self, column: str | None) -> int:
        """Whether a column counts from 0 or from 1. One stray 0 would shift every other row."""
        if not column:
            return 0
        numbers = defaultdict(set)
        for row in self.rows:
            numbers[row.puzzle].add(whole_number(row.cells.get(column, "")))
        from_zero = [0 in own for own in numbers.values()]
        is_an_index = plain_heading(column).endswith(("index", "idx"))
        if is_an_index and any(from_zero):
            return 0
        if any(from_zero) and not (all(from_zero) and not plain_heading(column).endswith("number")):
            row = next(row for row in self.rows if whole_number(row.cells.get(column, "")) == 0)
            raise ArcprioError(
                f"{self.file}, {row.place}: {column} must start at 1, or be called an index, to have a 0"
            )
        return 0 if any(from_zero) or column == "test index" else 1

    def number_in(self, row: Record, column: str | None, first: int, limit: int) -> int | None:
        if not column:
            return None
        number = whole_number(row.cells.get(column, ""))
        if number is None or not first <= number < first + limit:
            cell = row.cells.get(column, "")
            raise ArcprioError(
                f"{column} {cell!r:.40} is not a whole number from {first} to {first + limit - 1}"
            )
        return number - first

    def read(self) -> Methods:
        distinct = {(row.puzzle, *sorted(row.cells.items())): row for row in reversed(self.rows)}
        for row in reversed(distinct.values()):  # a table may be there twice
            with self.remarks.noting_problems(f"{self.file}, {row.place}: "):
                self.read_row(row)
        for (name, puzzle_id, test, attempt), share in self.verdicts.items():
            method = self.methods[name]
            if attempt < COUNTED_ATTEMPTS and test is None:
                method.verdicts[puzzle_id] = max(share, method.verdicts.get(puzzle_id, 0))
            elif attempt < COUNTED_ATTEMPTS and test is not None:
                by_test = method.input_verdicts.setdefault(puzzle_id, {})
                by_test[test] = max(float(share == 1), by_test.get(test, 0))
                method.verdicts[puzzle_id] = sum(by_test.values()) / (max(by_test) + 1)
        if any(attempt >= COUNTED_ATTEMPTS for *_, attempt in self.verdicts):
            self.remarks.notes.append(f"{self.file}: only the verdicts on the first two attempts count")
        if places := listed(self.unread_amounts):
            self.remarks.notes.append(f"{self.file}: seconds or costs that are no plain number: {places}")
        return dict(self.methods)

    def read_row(self, row: Record) -> None:
        roles = self.roles
        test = self.number_in(row, roles.test, self.first_test, PUZZLE_PAIR_LIMIT)
        attempt = self.number_in(row, roles.attempt, self.first_attempt, ATTEMPT_NUMBER_LIMIT)
        own = row.cells.get(roles.method or "") or None
        if len(roles.method_verdicts) == 1:
            own = roles.method_verdicts[0]
        for column in [roles.verdict] if roles.verdict else roles.method_verdicts:
            with self.remarks.noting_problems(f"{self.file}, {row.place}: "):
                self.add_verdict(own if roles.verdict else column, row, column, test, attempt or 0)
        if len(roles.method_verdicts) > 1:
            return
        method = self.methods[own]
        for heading, figures in ((roles.seconds, method.seconds), (roles.cost, method.costs)):
            cell = row.cells.get(heading or "", "")
            if (figure := parse_amount(cell)) is not None:
                figures[row.puzzle] = figures.get(row.puzzle, 0) + figure
            elif cell.lower() not in NO_VERDICT_CELLS:
                self.unread_amounts.append(row.place)
        if roles.grids:
            self.add_attempts(method, row, test or 0, attempt)

    def add_verdict(self, name: str | None, row: Record, column: str, test: int | None, attempt: int) -> None:
        text = row.cells.get(column, "")
        if text.lower() in NO_VERDICT_CELLS:
            return
        if (cell := parse_verdict_cell(text)) is None:
            raise ArcprioError(f"{text!r:.40} is not a verdict ({column})")
        if self.verdicts.setdefault((name, row.puzzle, test, attempt), cell.share) != cell.share:
            raise ArcprioError(f"a second verdict on {row.puzzle:.40} ({column})")
        if cell.seconds is not None:
            seconds = self.methods[name].seconds
            seconds[row.puzzle] = seconds.get(row.puzzle, 0) + cell.seconds

    def add_attempts(self, method: MethodResults, row: Record, test: int, attempt: int | None) -> None:
        has_failed = FAILED_STATUS.search(row.cells.get(self.roles.status or "", ""))
        columns = sorted(self.roles.grids, key=lambda name: attempt_number(name) or 0)
        texts = ["" if has_failed else row.cells.get(column, "") for column in columns]
        is_in_bars = len(texts) == 1 and re.fullmatch(r"\|[0-9| ]*", texts[0])
        if is_in_bars:  # Kaggle's notation, with blanks between attempts
            texts = texts[0].split()
            if len(texts) > ATTEMPT_NUMBER_LIMIT:
                raise ArcprioError(f"past the limit of {ATTEMPT_NUMBER_LIMIT} attempts")
            if row.place == self.rows[-1].place and not texts[-1].endswith("|"):
                self.remarks.problems.append(f"{self.file}, {row.place}: the file is cut short")
        for number, text in enumerate(texts, attempt or 0):
            if not method.add_attempt(row.puzzle, (test, number), attempt_in(text)):
                raise ArcprioError(f"a second grid for an attempt at {row.puzzle:.40}")


def attempt_in(text: str) -> StoredAttempt:
    """Kaggle's notation of 2020; or else the last grid in the text, as lists or as rows of digits."""
    if text.startswith("|") and "\n" not in text:
        key = key_from_bars(text)
    else:
        key = None if (grid := grid_in_reply(text)) is None else key_from_grid(grid)
    if key or text.lower() in NO_VERDICT_CELLS or text == "[]":
        return StoredAttempt(key)
    return StoredAttempt(malformed=True, fault=f"no whole grid in the text {text[-60:]!r}")
