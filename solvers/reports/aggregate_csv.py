"""An aggregation as CSV: a row for each puzzle and a column for each method. `aggregate` reads it back."""

import re

from solvers.reports.text_table import printable
from solvers.results.scoring.summary import Aggregation


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = printable(text)
    text = "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
    # The csv module would leave a semicolon unquoted, and many spreadsheets start a new cell there.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"]', text) else text


def aggregation_csv(result: Aggregation) -> str:
    """A cell is the share of the puzzle's test inputs that are right, or empty where that is unknown."""
    columns = [standing.shares for standing in result.standings.values()]
    selected = result.selected.shares if result.selected else {}
    rows = [["task", *map(spreadsheet_text, result.standings), "union", "selected"]]
    for puzzle_id in result.table.input_counts:
        shares = [column.get(puzzle_id) for column in columns]
        shares += [float(1 in shares) if columns else None, selected.get(puzzle_id)]
        rows.append(
            [spreadsheet_text(puzzle_id), *("" if share is None else f"{share:.9g}" for share in shares)]
        )
    return "".join(",".join(row) + "\n" for row in rows)
