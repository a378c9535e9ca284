"""An aggregation as one self-contained HTML page."""

from collections import Counter
from html import escape
from typing import Any

from solvers.reports.aggregate_gallery import GALLERY_STYLE, puzzle_gallery
from solvers.reports.aggregate_text import (
    TextTable,
    aggregation_findings,
    aggregation_heading,
    hard_heading,
    hard_table,
    method_table,
    scaling_table,
)
from solvers.reports.charts import ChartLine, line_chart
from solvers.reports.page import html_page
from solvers.results.attempts import Remarks
from solvers.results.scoring.summary import Aggregation, hard_figures

AGGREGATION_STYLE = """
.scroll { overflow: auto; max-height: 560px; } .scroll th { position: sticky; top: 0; background: #fff; }
.scroll td { white-space: nowrap; } .problem { color: #b3261e; } li, h2, p { overflow-wrap: anywhere; }
.matrix rect.column { fill: transparent; } .matrix rect.column:hover { fill: #0006; }
"""
MATRIX_WIDTH, MATRIX_ROW = 900, 18
MATRIX_COLOURS = {"solved": "#0072b2", "partly right": "#9ccbe6", "wrong": "#e8ebee", "no answer": "#f3c98b"}


def aggregation_page(result: Aggregation, document: dict[str, Any]) -> str:
    parts = [
        f'<p class="note">{escape(aggregation_heading(document))}</p>',
        html_lines(aggregation_findings(document), ""),
        html_lines(document["problems"], "problem"),
        f"<h2>Methods</h2>{scrolling_table(method_table(document))}",
        html_lines(document["notes"], "note"),
    ]
    if result.standings:
        hard = document["hard"] or hard_figures(result, next(iter(result.standings)), [], Remarks())
        solvable_first = sorted(hard["puzzles"].items(), key=lambda item: not item[1]["solved_by"])
        hard = hard | {"puzzles": dict(solvable_first)}
        parts += [
            f"<h2>Accuracy against the number of methods</h2>{scaling_chart(document)}",
            scrolling_table(scaling_table(document)),
            f"<h2>Who solves what</h2>{method_matrix(result)}",
            f"<h2>Hard puzzles: {escape(hard_heading(hard))}</h2>",
            scrolling_table(hard_table(hard)) if len(hard["methods"]) > 1 else "",
            puzzle_gallery(result, list(hard["puzzles"]))
            if any(result.choices.values()) or result.table.puzzle_set.puzzles
            else "",
        ]
    else:
        parts += ["<h2>Puzzles and attempts</h2>", puzzle_gallery(result, list(result.table.input_counts))]
    return html_page("ARC results", "\n".join(parts), AGGREGATION_STYLE + GALLERY_STYLE)


def html_lines(lines: list[str], style_class: str) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    return f'<ul class="{style_class}">{items}</ul>' if lines else ""


def scrolling_table(table: TextTable) -> str:
    header, rows = table
    lines = [
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in [("th", header), *(("td", row) for row in rows)]
    ]
    return f'<div class="scroll"><table>{"".join(lines)}</table></div>'


def scaling_chart(document: dict[str, Any]) -> str:
    curve, percent = document["scaling"], 100 / document["tasks"]
    lines = [
        ChartLine(name, [(point["methods"], point[key] * percent) for point in curve])
        for name, key in (("union, best first", "best_first"), ("union, mean of all sets", "mean"))
    ]
    if (solved := document["selected"]["solved"]) is not None and len(curve) > 1:
        lines.append(
            ChartLine("selected from all", [(1, solved * percent), (len(curve), solved * percent)], True)
        )
    return line_chart(lines, "methods combined", "puzzles solved (%)")


def outcome_name(share: float | None) -> str:
    return "no answer" if share is None else "solved" if share == 1 else "partly right" if share else "wrong"


def method_matrix(result: Aggregation) -> str:
    """A row for each method and a column for each puzzle, the most often solved on the left."""
    rows = [(name, standing.shares) for name, standing in result.standings.items()]
    solvers = Counter(puzzle_id for standing in result.standings.values() for puzzle_id in standing.solved)
    ids = sorted(
        result.table.input_counts,
        key=lambda each: (-solvers[each], [-shares.get(each, -1) for _, shares in rows]),
    )
    rows += [("(selected)", result.selected.shares)] if result.selected else []
    left, height = 16 + 7 * min(max(len(name) for name, _ in rows), 40), MATRIX_ROW * len(rows)
    step = min(MATRIX_WIDTH / len(ids), MATRIX_ROW)
    labels, marks = [], []
    for row, (name, shares) in enumerate(rows):
        top = row * MATRIX_ROW
        labels.append(f'<text x="{left - 8}" y="{top + 13}" text-anchor="end">{escape(name[:40])}</text>')
        strokes = dict.fromkeys(MATRIX_COLOURS, "")
        for column, puzzle_id in enumerate(ids):
            strokes[outcome_name(shares.get(puzzle_id))] += f"M{column} {top}h1v{MATRIX_ROW - 2}h-1z"
        marks += [
            f'<path d="{path}" fill="{MATRIX_COLOURS[kind]}"/>' for kind, path in strokes.items() if path
        ]
    marks += [
        f'<rect class="column" x="{column}" width="1" height="{height}">'
        f"<title>{escape(puzzle_id)}: solved by {solvers[puzzle_id]}</title></rect>"
        for column, puzzle_id in enumerate(ids)
    ]
    width = left + step * len(ids)
    legend = " ".join(
        f'<span style="color:{colour}">&#9632;</span> {kind}' for kind, colour in MATRIX_COLOURS.items()
    )
    return (
        f'<svg class="matrix" viewBox="0 0 {width:.0f} {height}" width="{width:.0f}" role="img" '
        f'aria-label="methods by puzzles">{"".join(labels)}'
        f'<g transform="translate({left}) scale({step:.6g} 1)" '
        f'shape-rendering="crispEdges">{"".join(marks)}</g></svg>'
        f'<p class="note">{legend}. A column is a puzzle; point at it for its id.</p>'
    )
