"""A benchmark's charts, for its page and as files of their own."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from solvers.reports.bench_text import AgentSummaries, players_name
from solvers.reports.charts import Chart, ChartLine, DotRow, dot_chart, line_chart
from solvers.runs.loop import RunResult
from solvers.runs.process import BenchRun
from solvers.runs.summary import BENCH_MEASURES, measured_values

CURVE_POINTS = 101
MAX_WEIGHT_LINES = 16


class BenchCharts(NamedTuple):
    seeds: dict[str, Chart]  # by measure
    levels: Chart | None
    weights: dict[str, Chart]  # by agent


def bench_charts(
    runs: Sequence[BenchRun], summary: AgentSummaries, names: Mapping[str, Sequence[str]]
) -> BenchCharts:
    """Of finished runs. `names` are each agent's features."""
    results = [run.result for run in runs]
    traces: dict[str, list[list[list[float]]]] = {}
    for run in runs:
        # In a game without clicks, the weights never move.
        has_learned = any(row[1:] != run.weights[0][1:] for row in run.weights)
        if has_learned:
            traces.setdefault(run.result.agent, []).append(run.weights)
    seeds = {
        measure: chart for measure in BENCH_MEASURES if (chart := seed_dots_chart(results, summary, measure))
    }
    weights = {
        agent: chart for agent, own in traces.items() if (chart := weights_chart(own, names.get(agent, ())))
    }
    return BenchCharts(seeds, levels_chart(results, summary) if results else None, weights)


def grouped_results(results: Sequence[RunResult], by: str) -> dict[str, list[RunResult]]:
    groups: dict[str, list[RunResult]] = {}
    for result in results:
        groups.setdefault(getattr(result, by), []).append(result)
    return groups


def seed_dots_chart(results: Sequence[RunResult], summary: AgentSummaries, measure: str) -> Chart | None:
    combine: Callable[[list[float]], float] = sum if measure == "levels" else fmean
    rows = []
    for agent, own in grouped_results(results, "agent").items():
        by_seed: dict[str, list[float]] = {}
        for (_, seed), value in measured_values(own, agent, measure).items():
            by_seed.setdefault(f"seed {seed}", []).append(value)
        if estimate := summary[agent][measure]:
            dots, mean = {seed: float(combine(values)) for seed, values in by_seed.items()}, estimate["mean"]
            rows.append(
                DotRow(players_name(agent, summary), dots, mean, estimate["interval"] or (mean, mean))
            )
    return dot_chart(rows, measure) if rows else None


def levels_chart(results: Sequence[RunResult], summary: AgentSummaries) -> Chart:
    actions = np.linspace(0, max(result.actions for result in results), CURVE_POINTS)
    lines = []
    for agent, own in grouped_results(results, "agent").items():
        levels = np.zeros(CURVE_POINTS)
        for runs in grouped_results(own, "game_id").values():
            curves = [np.cumsum(run.level_actions).searchsorted(actions, "right") for run in runs]
            levels += np.mean(curves, 0)
        lines.append(ChartLine(players_name(agent, summary), list(zip(actions.tolist(), levels.tolist()))))
    return line_chart(lines, "actions", "levels cleared, summed over games")


def weights_chart(traces: Sequence[list[list[float]]], names: Sequence[str]) -> Chart | None:
    """The median over runs, in the band of the middle half. A run that has ended keeps its last value."""
    width = len(traces[0][0])
    tables = [np.array(trace) for trace in traces if all(len(row) == width for row in trace)]
    if not tables:
        return None
    actions = np.linspace(1, max(table[-1, 0] for table in tables), CURVE_POINTS).tolist()
    names = names if width == 1 + len(names) else [f"weight {n}" for n in range(1, width)]
    lines = []
    for column, name in enumerate(names[:MAX_WEIGHT_LINES], 1):
        curves = [np.interp(actions, table[:, 0], table[:, column]) for table in tables]
        low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0).tolist()
        lines.append(ChartLine(name, list(zip(actions, middle)), band=list(zip(actions, low, high))))
    return line_chart(lines, "actions", "weight")
