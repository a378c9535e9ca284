"""An aggregation as CSV: a row for each puzzle and a column for each method. `aggregate` reads it back."""

from solvers.reports.spreadsheets import csv_text
from solvers.results.scoring.summary import Aggregation


def aggregation_csv(result: Aggregation) -> str:
    """A cell is the share of the puzzle's test inputs that are right, or empty where that is unknown."""
    columns = [standing.shares for standing in result.standings.values()]
    selected = result.selected.shares if result.selected else {}
    rows = []
    for puzzle_id in result.table.input_counts:
        shares = [column.get(puzzle_id) for column in columns]
        rows.append([puzzle_id, *shares, float(1 in shares) if columns else None, selected.get(puzzle_id)])
    return csv_text(["task", *result.standings, "union", "selected"], rows)
