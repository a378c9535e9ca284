"""A benchmark's report: one HTML page."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from arcprio import FEATURE_NAMES
from solvers.reports.bench_text import (
    AgentSummaries,
    BenchTable,
    bench_sections,
    comparisons_table,
    describe_failures,
    means_table,
)
from solvers.reports.charts import CHART_COLOURS, ChartLine, axis_ticks, line_chart
from solvers.reports.page import html_page
from solvers.reports.run_text import format_score
from solvers.runs.loop import RunResult
from solvers.runs.resampling import mean_over_games
from solvers.runs.summary import measured_values, sample_by_game
from solvers.runs.supervisor import BenchRun

BENCH_PAGE_STYLE = """
table { margin: 12px 0; } .wide { overflow-x: auto; } td, th { white-space: nowrap; }
.panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(460px, 100%), 1fr)); gap: 8px; }
h3 { font-size: 1em; margin: 8px 0 0; }
"""
BENCH_METHOD_NOTE = (
    "Intervals are bootstrapped. The one over seeds is for these very games; the one over games is for "
    "other games like them. Gaps are between runs with the same game and seed, and p comes from swapping "
    "those pairs at random, corrected for the number of agents compared. A gap with p of 0.05 or more is "
    "within noise."
)
DOT_PLOT_WIDTH, DOT_PLOT_ROW = 620, 34
CURVE_POINTS = 101


def bench_table_html(table: BenchTable) -> str:
    header, rows = table
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
    lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
    return f'<div class="wide"><table><tr>{"</tr><tr>".join(lines)}</tr></table></div>' if rows else ""


def grouped_results(results: Sequence[RunResult], by: str) -> dict[str, list[RunResult]]:
    groups: dict[str, list[RunResult]] = {}
    for result in results:
        groups.setdefault(getattr(result, by), []).append(result)
    return groups


def seed_dots_chart(results: Sequence[RunResult], summary: AgentSummaries, measure: str) -> str:
    """A row per agent: a dot for each seed, a bar for the interval, and a tick for the mean."""
    combine = np.sum if measure == "levels" else np.mean
    rows = {}
    for agent, own in grouped_results(results, "agent").items():
        by_seed: dict[int | None, list[float]] = {}
        for (_, seed), value in measured_values(own, agent, measure).items():
            by_seed.setdefault(seed, []).append(value)
        rows[agent] = {seed: float(combine(values)) for seed, values in by_seed.items()}
    estimates = {agent: summary[agent][measure] for agent in rows if rows[agent]}
    bounds = [bound for estimate in estimates.values() for bound in estimate["interval"] or ()]
    ticks = axis_ticks([0, *bounds, *(value for dots in rows.values() for value in dots.values())])
    left, bottom = 20 + 7 * max(map(len, rows)), DOT_PLOT_ROW * len(rows)

    def x(value: float) -> float:
        return round(left + DOT_PLOT_WIDTH * value / ticks[-1], 1)

    parts = [
        f'<path d="M{x(tick)} 0V{bottom}" stroke="#e2e6ea"/>'
        f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:,.10g}</text>'
        for tick in ticks
    ]
    for row, (agent, dots) in enumerate(rows.items()):
        y, colour = DOT_PLOT_ROW * (row + 0.5), CHART_COLOURS[row % len(CHART_COLOURS)]
        parts.append(f'<text x="{left - 12}" y="{y + 4}" text-anchor="end">{escape(agent)}</text>')
        if dots:
            mean = estimates[agent]["mean"]
            low, high = estimates[agent]["interval"] or (mean, mean)
            parts.append(
                f'<path d="M{x(low)} {y}H{x(high)}" stroke="{colour}" stroke-width="22" opacity=".2"/>'
            )
            parts.append(f'<path d="M{x(mean)} {y - 13}v26" stroke="#1d232a" stroke-width="2"/>')
        parts += [
            f'<circle cx="{x(value)}" cy="{y + (index * 3 + 3) % 7 * 2.5 - 7.5}" r="3.5" fill="{colour}" '
            f'opacity=".7"><title>seed {seed}: {value:.4g}</title></circle>'
            for index, (seed, value) in enumerate(dots.items())
        ]
    parts.append(f'<text x="{x(ticks[-1] / 2)}" y="{bottom + 34}" text-anchor="middle">{measure}</text>')
    width = left + DOT_PLOT_WIDTH + 24
    opening = f'<svg viewBox="0 0 {width} {bottom + 44}" width="{width}" role="img" aria-label="{measure}">'
    return f"{opening}{''.join(parts)}</svg>" if estimates else ""


def agent_by_game_table(results: Sequence[RunResult], agents: Sequence[str]) -> BenchTable:
    rows = []
    for game, played in grouped_results(results, "game_id").items():
        rows.append([game, str(max(result.level_count for result in played))])
        for agent in agents:
            scores, levels = (sample_by_game(measured_values(played, agent, m)) for m in ("score", "levels"))
            score = format_score(mean_over_games(scores) if scores else None)
            rows[-1].append(f"{score} ({mean_over_games(levels):.1f})" if levels else "")
    return ["game", "levels", *agents], rows


def levels_chart(results: Sequence[RunResult]) -> str:
    actions = np.linspace(0, max(result.actions for result in results), CURVE_POINTS)
    lines = []
    for index, (agent, own) in enumerate(grouped_results(results, "agent").items()):
        levels = np.zeros(CURVE_POINTS)
        for runs in grouped_results(own, "game_id").values():
            levels += np.mean(
                [np.cumsum(run.level_actions).searchsorted(actions, "right") for run in runs], 0
            )
        points = list(zip(actions.tolist(), levels.tolist()))
        lines.append(ChartLine(agent, points, dashed=index // len(CHART_COLOURS) % 2 == 1))
    return line_chart(lines, "actions", "levels cleared, summed over games")


def weights_chart(traces: Sequence[list[list[float]]]) -> str:
    """The median over runs, in the band of the middle half. A run that has ended keeps its last value."""
    width = len(traces[0][0])
    tables = [np.array(trace) for trace in traces if all(len(row) == width for row in trace)]
    if not tables:
        return ""
    actions = np.linspace(1, max(table[-1, 0] for table in tables), CURVE_POINTS).tolist()
    names = FEATURE_NAMES if width == 1 + len(FEATURE_NAMES) else [f"weight {n}" for n in range(1, width)]
    lines = []
    for column, name in enumerate(names[: len(CHART_COLOURS)], 1):
        curves = [np.interp(actions, table[:, 0], table[:, column]) for table in tables]
        low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0).tolist()
        lines.append(ChartLine(name, list(zip(actions, middle)), band=list(zip(actions, low, high))))
    return line_chart(lines, "actions", "weight")


def weights_section(runs: Sequence[BenchRun]) -> str:
    traces: dict[str, list[list[list[float]]]] = {}
    for run in runs:
        if run.weights and len(run.weights[0]) > 1:
            traces.setdefault(run.result.agent, []).append(run.weights)
    panels = [f"<div><h3>{escape(agent)}</h3>{weights_chart(own)}</div>" for agent, own in traces.items()]
    heading = (
        '<h2>Weights over time</h2><p class="note">The median over runs, and the middle half of them. '
        "For a network, a weight is what its feature adds to the score when it alone is 1.</p>"
    )
    return f'{heading}<div class="panels">{"".join(panels)}</div>' if panels else ""


def bench_page(runs: Sequence[BenchRun], summary: AgentSummaries, facts: Mapping[str, object]) -> str:
    results = [run.result for run in runs]
    stated = "; ".join(f"{name}: {value}" for name, value in facts.items() if value)
    body = [f"<p>{escape(stated)}.</p>", f'<p class="note">{BENCH_METHOD_NOTE}</p>']
    for title, agents in bench_sections(summary).items():
        body += [
            f"<h2>{title}</h2>",
            *map(bench_table_html, (means_table(agents), comparisons_table(agents))),
        ]
    body += [
        '<h2>Every seed</h2><p class="note">A dot is one seed over all games. The tick is the mean, and the '
        "bar its 95% interval over seeds.</p>",
        seed_dots_chart(results, summary, "score"),
        seed_dots_chart(results, summary, "levels"),
        '<h2>By game</h2><p class="note">Mean score, and in brackets the mean of levels cleared.</p>',
        bench_table_html(agent_by_game_table(results, list(summary))),
        f"<h2>Levels against actions</h2>{levels_chart(results)}",
        weights_section(runs),
    ]
    if failures := describe_failures(results):
        items = "".join(f"<li>{escape(failure)}</li>" for failure in failures)
        body.append(f"<h2>Failed runs</h2><p>Each counts as what it had scored.</p><ul>{items}</ul>")
    return html_page("Benchmark", "\n".join(body), BENCH_PAGE_STYLE)
