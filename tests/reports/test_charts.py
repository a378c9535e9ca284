"""A benchmark's charts."""

from solvers.reports.bench_charts import bench_charts
from solvers.runs.loop import RunResult
from solvers.runs.process import BenchRun
from solvers.runs.summary import summarise_runs


def test_only_runs_that_learned_are_in_the_chart_of_weights():
    flat, rising = [[1, 0.0], [9, 0.0]], [[1, 0.0], [9, 4.0]]
    runs = [
        BenchRun(RunResult(game, "a", 0, actions=9), trace)
        for game, trace in zip("xyz", (flat, flat, rising))
    ]
    charts = bench_charts(runs, summarise_runs([run.result for run in runs]), {"a": ["size"]})
    assert ',0.0" fill="none"' in charts.weights["a"].svg()  # at the top
    assert not bench_charts(runs[:2], summarise_runs([run.result for run in runs]), {}).weights
