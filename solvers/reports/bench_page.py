"""A benchmark's report: one HTML page."""

from collections.abc import Mapping, Sequence
from html import escape
from urllib.parse import quote

from solvers.reports.bench_charts import BenchCharts
from solvers.reports.bench_text import (
    AgentSummaries,
    agent_tables,
    bench_sections,
    describe_gaps,
    describe_winner,
    filled_columns,
    games_table,
)
from solvers.reports.page import html_page, html_table, link, page_file
from solvers.reports.run_text import RUN_ENDINGS, credit_cells, format_score, run_title
from solvers.runs.loop import RunResult

METHOD_NOTE = (
    "Intervals are bootstrapped. The one over seeds is for these very games; the one over games is for "
    "other games like them. Gaps are between runs with the same game and seed, and p comes from swapping "
    "those pairs at random, corrected for the number of agents compared. A gap with p of 0.05 or more is "
    "within noise."
)


def runs_table(results: Sequence[RunResult], replays: Mapping[int, str]) -> str:
    def row(index: int, run: RunResult) -> list[tuple[str, str]]:
        ending = RUN_ENDINGS.get(run.ended, run.ended)
        if run.error:
            ending = f"{'unfinished' if run.is_unfinished else 'failed'}: {run.error}"
        if run.fallback:
            ending += f"; {run.stand_in} took over {run.fallback}"
        return [
            ("run", link(run_title(run), quote(replays[index])) if index in replays else run_title(run)),
            ("score", format_score(run.score)),
            ("levels", f"{run.levels_completed} of {run.level_count}"),
            ("actions", str(run.actions)),
            *credit_cells([run]),
            ("ended", ending),
        ]

    return html_table(*filled_columns(row(index, run) for index, run in enumerate(results)), "runs")


def merit(run: RunResult) -> tuple[bool, float, int, int]:
    return not run.error, run.score or 0, run.levels_completed, -sum(run.level_actions)


def weights_section(charts: BenchCharts) -> str:
    panels = [f"<div><h3>{escape(agent)}</h3>{chart.html()}</div>" for agent, chart in charts.weights.items()]
    heading = (
        '<h2>Weights over time</h2><p class="note">The median over the runs that learned, and the middle '
        "half of them. For a network, a weight is what its feature adds to the score when it alone is 1.</p>"
    )
    return f'{heading}<div class="panels">{"".join(panels)}</div>' if panels else ""


def bench_page(
    results: Sequence[RunResult],
    summary: AgentSummaries,
    facts: Mapping[str, object],
    replays: Mapping[int, str],
    charts: BenchCharts,
) -> str:
    """`replays` has the path of a run's player, from this page, by the run's index."""
    stated = "; ".join(f"{name}: {value}" for name, value in facts.items() if value)
    finished = [run for run in results if not run.is_unfinished]
    body = [
        f'<p id="winner">{"<br>".join(map(escape, describe_winner(finished, summary)))}</p>',
        f"<p>{escape(stated)}.</p>",
        *(
            f'<p class="problem">{escape(heading)} {len(lines)}.</p>'
            for heading, lines in describe_gaps(results)
        ),
    ]
    for title, agents in bench_sections(summary).items():
        body += [f"<h2>{title}</h2>", *(html_table(*table) for table in agent_tables(agents))]
    opening = "A linked run opens its replay." if replays else "With --record, each opens its replay."
    body += [
        f'<p class="note">{METHOD_NOTE}</p>',
        f"<h2>By game</h2>{html_table(*games_table(summary))}",
        f'<h2>Every run</h2><p class="note">{opening}</p>{page_file("bench.html")}',
        runs_table(results, replays),
        '<h2>Every seed</h2><p class="note">A dot is one seed over all games. The tick is the mean, and the '
        'bar its 95% interval over seeds.</p><div class="panels">',
        *(chart.html() for chart in charts.seeds.values()),
        "</div>",
        f"<h2>Levels against actions</h2>{charts.levels.html()}" if charts.levels else "",
        weights_section(charts),
    ]
    order = sorted(range(len(results)), key=lambda index: merit(results[index]))
    return html_page("Benchmark", body, ["bench.css", "bench.js"], {"worstFirst": order})
