"""A benchmark's report: one HTML page."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from statistics import fmean
from urllib.parse import quote

import numpy as np

from solvers.reports.bench_text import (
    AgentSummaries,
    agent_tables,
    bench_sections,
    describe_winner,
    games_table,
)
from solvers.reports.charts import ChartLine, DotRow, dot_chart, line_chart
from solvers.reports.page import html_page, html_table, link
from solvers.reports.run_text import RUN_ENDINGS, format_score, run_title
from solvers.runs.loop import RunResult
from solvers.runs.summary import BENCH_MEASURES, measured_values
from solvers.runs.supervisor import BenchRun

STYLE = """
.panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(460px, 100%), 1fr));
          gap: 0 24px; }
#winner { font-size: 1.1em; font-weight: 600; }
#runs td:first-child { white-space: normal; min-width: 11em; }
#runs :is(td, th):last-child { text-align: left; }
"""
RUNS_MARKUP = """<div class="bar"><label><input type="checkbox" id="worst"> Worst first</label>
<input type="search" id="filter" placeholder="Agent, game or error" aria-label="Filter the runs"></div>"""
SCRIPT = """
const body = element("runs").querySelector("tbody"), played = [...body.rows];
function listRuns() {
  const words = element("filter").value.toLowerCase().split(" ");
  const matches = row => words.every(word => row.textContent.toLowerCase().includes(word));
  body.replaceChildren();
  for (const row of element("worst").checked ? worstFirst.map(index => played[index]) : played)
    if (matches(row)) body.append(row);
}
window.onpageshow = element("worst").onchange = element("filter").oninput = listRuns;
"""
METHOD_NOTE = (
    "Intervals are bootstrapped. The one over seeds is for these very games; the one over games is for "
    "other games like them. Gaps are between runs with the same game and seed, and p comes from swapping "
    "those pairs at random, corrected for the number of agents compared. A gap with p of 0.05 or more is "
    "within noise."
)
CURVE_POINTS = 101
MAX_WEIGHT_LINES = 16


def grouped_results(results: Sequence[RunResult], by: str) -> dict[str, list[RunResult]]:
    groups: dict[str, list[RunResult]] = {}
    for result in results:
        groups.setdefault(getattr(result, by), []).append(result)
    return groups


def seed_dots_chart(results: Sequence[RunResult], summary: AgentSummaries, measure: str) -> str:
    combine: Callable[[list[float]], float] = sum if measure == "levels" else fmean
    rows = []
    for agent, own in grouped_results(results, "agent").items():
        by_seed: dict[str, list[float]] = {}
        for (_, seed), value in measured_values(own, agent, measure).items():
            by_seed.setdefault(f"seed {seed}", []).append(value)
        if estimate := summary[agent][measure]:
            dots, mean = {seed: float(combine(values)) for seed, values in by_seed.items()}, estimate["mean"]
            rows.append(DotRow(agent, dots, mean, estimate["interval"] or (mean, mean)))
    return dot_chart(rows, measure)


def runs_table(results: Sequence[RunResult], replays: Mapping[int, str]) -> str:
    rows = [
        [
            link(name, quote(replays[index])) if index in replays else name,
            format_score(run.score),
            f"{run.levels_completed} of {run.level_count}",
            run.actions,
            f"failed: {run.error}" if run.error else RUN_ENDINGS.get(run.ended, run.ended),
        ]
        for index, (run, name) in enumerate(zip(results, map(run_title, results)))
    ]
    return html_table(["run", "score", "levels", "actions", "ended"], rows, "runs")


def merit(run: RunResult) -> tuple[bool, float, int, int]:
    return not run.error, run.score or 0, run.levels_completed, -sum(run.level_actions)


def levels_chart(results: Sequence[RunResult]) -> str:
    actions = np.linspace(0, max(result.actions for result in results), CURVE_POINTS)
    lines = []
    for agent, own in grouped_results(results, "agent").items():
        levels = np.zeros(CURVE_POINTS)
        for runs in grouped_results(own, "game_id").values():
            curves = [np.cumsum(run.level_actions).searchsorted(actions, "right") for run in runs]
            levels += np.mean(curves, 0)
        lines.append(ChartLine(agent, list(zip(actions.tolist(), levels.tolist()))))
    return line_chart(lines, "actions", "levels cleared, summed over games")


def weights_chart(traces: Sequence[list[list[float]]], names: Sequence[str]) -> str:
    """The median over runs, in the band of the middle half. A run that has ended keeps its last value."""
    width = len(traces[0][0])
    tables = [np.array(trace) for trace in traces if all(len(row) == width for row in trace)]
    if not tables:
        return ""
    actions = np.linspace(1, max(table[-1, 0] for table in tables), CURVE_POINTS).tolist()
    names = names if width == 1 + len(names) else [f"weight {n}" for n in range(1, width)]
    lines = []
    for column, name in enumerate(names[:MAX_WEIGHT_LINES], 1):
        curves = [np.interp(actions, table[:, 0], table[:, column]) for table in tables]
        low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0).tolist()
        lines.append(ChartLine(name, list(zip(actions, middle)), band=list(zip(actions, low, high))))
    return line_chart(lines, "actions", "weight")


def weights_section(runs: Sequence[BenchRun], names: Mapping[str, Sequence[str]]) -> str:
    traces: dict[str, list[list[list[float]]]] = {}
    for run in runs:
        if run.weights and len(run.weights[0]) > 1:
            traces.setdefault(run.result.agent, []).append(run.weights)
    panels = [
        f"<div><h3>{escape(agent)}</h3>{weights_chart(own, names[agent])}</div>"
        for agent, own in traces.items()
    ]
    heading = (
        '<h2>Weights over time</h2><p class="note">The median over runs, and the middle half of them. '
        "For a network, a weight is what its feature adds to the score when it alone is 1.</p>"
    )
    return f'{heading}<div class="panels">{"".join(panels)}</div>' if panels else ""


def bench_page(
    runs: Sequence[BenchRun],
    summary: AgentSummaries,
    facts: Mapping[str, object],
    replays: Mapping[int, str],
    feature_names: Mapping[str, Sequence[str]],
) -> str:
    """`replays` has the path of a run's player, from this page, by the run's index."""
    results = [run.result for run in runs]
    stated = "; ".join(f"{name}: {value}" for name, value in facts.items() if value)
    failed = sum(run.error is not None for run in results)
    body = [
        f'<p id="winner">{"<br>".join(map(escape, describe_winner(results, summary)))}</p>',
        f"<p>{escape(stated)}.</p>",
        f'<p class="problem">Failed runs: {failed}. Each counts as what it had scored.</p>' if failed else "",
    ]
    for title, agents in bench_sections(summary).items():
        body += [f"<h2>{title}</h2>", *(html_table(*table) for table in agent_tables(agents))]
    opening = "A linked run opens its replay." if replays else "With --record, each opens its replay."
    body += [
        f'<p class="note">{METHOD_NOTE}</p>',
        f"<h2>By game</h2>{html_table(*games_table(summary))}",
        f'<h2>Every run</h2><p class="note">{opening}</p>{RUNS_MARKUP}{runs_table(results, replays)}',
        '<h2>Every seed</h2><p class="note">A dot is one seed over all games. The tick is the mean, and the '
        'bar its 95% interval over seeds.</p><div class="panels">',
        *(seed_dots_chart(results, summary, measure) for measure in BENCH_MEASURES),
        f"</div><h2>Levels against actions</h2>{levels_chart(results)}",
        weights_section(runs, feature_names),
    ]
    order = sorted(range(len(results)), key=lambda index: merit(results[index]))
    return html_page("Benchmark", body, STYLE, f"const worstFirst = {order};{SCRIPT}")
