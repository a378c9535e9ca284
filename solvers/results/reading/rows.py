"""Reads the verdicts, grids and amounts from a table's rows, once its columns have their roles."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.puzzles.tasks import PUZZLE_PAIR_LIMIT
from solvers.results.attempts import ATTEMPT_NUMBER_LIMIT, COUNTED_ATTEMPTS, MethodResults, Remarks
from solvers.results.reading.cells import NO_VERDICT_CELLS, parse_amount, parse_verdict_cell
from solvers.results.reading.grid_cells import attempt_in, list_of_grids, nested_lists
from solvers.results.reading.json_formats import add_attempt_list, is_attempt_list
from solvers.results.reading.records import Record, listed
from solvers.results.reading.roles import Roles, attempt_number, has_role, plain_heading

# Not "failed", which may only say that the answer was wrong.
FAILED_STATUS = re.compile(r"(?<!no[ _-])(?:error|time.?out|timed|exception)", re.IGNORECASE)

VerdictPlace = tuple[str | None, str, int | None, int]  # method, puzzle, test input and attempt
Methods = dict[str | None, MethodResults]  # by name; None stands for the file's own method


@dataclass
class ReadingContext:
    """What a table's meaning depends on, beside its own cells."""

    wanted: Collection[str] = ()  # the names that `--only` gave
    attempts: int = COUNTED_ATTEMPTS
    input_counts: Mapping[str, int] = field(default_factory=dict)  # once the puzzles have been found
    needs_puzzles: bool = False  # a table asked for an input count, so it is worth reading again with them

    def input_count(self, puzzle_id: str) -> int | None:
        self.needs_puzzles = True
        return self.input_counts.get(puzzle_id)


def whole_number(cell: str) -> int | None:
    with suppress(ValueError):
        number = float(cell.lstrip("'").replace(",", "."))
        return int(number) if number.is_integer() else None
    return None


class TableReader:
    def __init__(
        self, rows: Sequence[Record], roles: Roles, file: Path, remarks: Remarks, context: ReadingContext
    ) -> None:
        self.rows, self.roles, self.file, self.remarks = rows, roles, file, remarks
        self.context = context
        self.methods: Methods = defaultdict(MethodResults)
        self.first_test, self.first_attempt = self.first_number(roles.test), self.first_number(roles.attempt)
        self.verdicts: dict[VerdictPlace, float] = {}
        self.may_be_retried: set[VerdictPlace] = set()  # their runs ended in an error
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
        if is_an_index and column == self.roles.test:  # a file may hold only the later test inputs
            counts = {puzzle: self.context.input_count(puzzle) or 0 for puzzle in numbers}
            if all((number or 0) < counts[puzzle] for puzzle, own in numbers.items() for number in own):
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
        counted = self.context.attempts
        for (name, puzzle_id, test, attempt), share in self.verdicts.items():
            method = self.methods[name]
            if attempt >= counted:
                continue
            if test is None:
                method.verdicts[puzzle_id] = max(share, method.verdicts.get(puzzle_id, 0))
            else:
                was_right = method.input_verdicts.get(puzzle_id, {}).get(test, 0)
                method.set_input_verdicts(puzzle_id, {test: max(float(share == 1), was_right)})
        if any(attempt >= counted for *_, attempt in self.verdicts):
            self.remarks.notes.append(
                f"{self.file}: later attempts' verdicts count only with a higher --attempts"
            )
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
            self.add_attempts(method, row, test, attempt)

    def has_failed(self, row: Record) -> bool:
        return bool(FAILED_STATUS.search(row.cells.get(self.roles.status or "", "")))

    def add_verdict(self, name: str | None, row: Record, column: str, test: int | None, attempt: int) -> None:
        text = row.cells.get(column, "")
        if text.lower() in NO_VERDICT_CELLS:
            return
        if (cell := parse_verdict_cell(text)) is None:
            raise ArcprioError(f"{text!r:.40} is not a verdict ({column})")
        place = name, row.puzzle, test, attempt
        if place in self.may_be_retried:
            self.may_be_retried.remove(place)
            del self.verdicts[place]
        if place not in self.verdicts and not cell.share and self.has_failed(row):
            self.may_be_retried.add(place)
        if self.verdicts.setdefault(place, cell.share) != cell.share:
            raise ArcprioError(f"a second verdict on {row.puzzle:.40} ({column})")
        if cell.seconds is not None:
            seconds = self.methods[name].seconds
            seconds[row.puzzle] = seconds.get(row.puzzle, 0) + cell.seconds

    def add_attempts(self, method: MethodResults, row: Record, test: int | None, attempt: int | None) -> None:
        columns = sorted(self.roles.grids, key=lambda name: attempt_number(name) or 0)
        texts = [row.cells.get(column, "") for column in columns]
        if has_role(columns[0], "reply") and self.has_failed(row):
            texts = [""]  # it holds the error's message
        if test is None and (entries := self.entries_by_test_input(method, row, texts, attempt or 0)):
            add_attempt_list(method, row.puzzle, entries, columns[0])
            return
        if len(texts) == 1 and (grids := list_of_grids(texts[0])):
            texts = [json.dumps(grid) for grid in grids]
        is_in_bars = len(texts) == 1 and re.fullmatch(r"\|[0-9| ]*", texts[0])
        if is_in_bars:  # Kaggle's notation, with blanks between attempts
            texts = texts[0].split()
            if len(texts) > ATTEMPT_NUMBER_LIMIT:
                raise ArcprioError(f"past the limit of {ATTEMPT_NUMBER_LIMIT} attempts")
            if row.place == self.rows[-1].place and not texts[-1].endswith("|"):
                self.remarks.problems.append(f"{self.file}, {row.place}: the file is cut short")
        for number, text in enumerate(texts, attempt or 0):
            if not method.add_attempt(row.puzzle, (test or 0, number), attempt_in(text)):
                raise ArcprioError(f"a second grid for an attempt at {row.puzzle:.40}")

    def entries_by_test_input(
        self, method: MethodResults, row: Record, texts: list[str], attempt: int
    ) -> Any:
        """If the row's one cell has an entry for each test input, those entries in Kaggle's format."""
        if len(texts) > 1:
            return None
        if grids := list_of_grids(texts[0]):
            is_by_test_input = self.lists_test_inputs(method, row, len(grids))
            return [{f"attempt_{attempt + 1}": grid} for grid in grids] if is_by_test_input else None
        lists = nested_lists(texts[0])
        return lists if is_attempt_list(lists) else None

    def lists_test_inputs(self, method: MethodResults, row: Record, grids: int) -> bool:
        """Whether a cell's grids answer one test input each. Otherwise they are attempts at the only one."""
        if grids == 1 or (count := self.context.input_count(row.puzzle)) == 1:
            return False
        if grids == count and not self.lists_attempts:
            return True
        method.attempts.setdefault(row.puzzle, {})  # so that its puzzle is looked for
        raise ArcprioError(
            f"cannot tell which test inputs its {grids} grids answer; give --tasks, or a column test_index"
        )

    @cached_property
    def lists_attempts(self) -> bool:
        """Some puzzle has more grids in its cell than it has test inputs."""
        return any(
            len(list_of_grids(row.cells.get(self.roles.grids[0], "")) or ()) > count
            for row in self.rows
            if (count := self.context.input_count(row.puzzle))
        )
