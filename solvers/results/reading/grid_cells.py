"""The grids in one cell of a table: in Kaggle's bars, as nested lists, or in a model's reply."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from solvers.puzzles.grids import key_from_bars, key_from_grid, key_from_rows
from solvers.puzzles.written_grids import grid_in_reply
from solvers.results.attempts import StoredAttempt
from solvers.results.reading.cells import NO_VERDICT_CELLS, is_figure

CELLS_SAMPLED = 20  # of a column, to tell whether it holds grids
TUPLES_AS_LISTS = str.maketrans("()", "[]")


@lru_cache(maxsize=1)  # a cell is asked in turn whether it lists test inputs, lists attempts, or is a grid
def nested_lists(text: str) -> list[Any] | None:
    """For a cell that is nothing but lists, as JSON or Python writes them."""
    if text.startswith(("[", "(")):
        plain = re.sub(r",\s*\]", "]", text.translate(TUPLES_AS_LISTS))
        with suppress(ValueError, RecursionError):
            return list(json.loads(plain.replace("'", '"').replace("None", "null")))
    return None


def list_of_grids(text: str) -> list[Any] | None:
    """None unless the cell lists grids, rather than being one."""
    if not re.match(r"[\[(]\s*(?:(?:null|None),\s*)*[\[(]\s*[\[(]", text):
        return None
    lists = nested_lists(text)
    return lists if lists and any(map(key_from_rows, lists)) else None


def attempt_in(text: str) -> StoredAttempt:
    """The cell's one grid. Of a reply, the last grid in it."""
    if text.startswith("|") and "\n" not in text:
        key = key_from_bars(text)
    elif (rows := nested_lists(text)) is not None:
        key = key_from_rows(rows) or key_from_rows([rows])  # a row alone is a grid of one row
    else:
        key = None if (grid := grid_in_reply(text)) is None else key_from_grid(grid)
    if key or text.lower() in NO_VERDICT_CELLS or text == "[]":
        return StoredAttempt(key)
    return StoredAttempt(malformed=True, fault=f"no whole grid in the text {text[-60:]!r}")


def holds_grids(cells: Iterable[str]) -> bool:
    """A lone digit is a grid too, but more often a count."""
    return any(
        re.search(r"\[\s*\[\s*\d", cell) or attempt_in(cell).grid
        for cell in islice(cells, CELLS_SAMPLED)
        if not is_figure(cell)
    )
