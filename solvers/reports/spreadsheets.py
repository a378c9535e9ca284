"""CSV of a benchmark's runs, and of a recording's steps."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from arcprio import CLICK
from solvers.reports.text_table import csv_text
from solvers.reports.timeline import Move
from solvers.runs.loop import RunResult

RUN_COLUMNS = (
    "agent game_id seed score levels_completed level_count actions agent_seconds game_seconds lost_replies "
    "ended error fallback"
)
STEP_COLUMNS = (
    "agent game_id seed step level action x y changed reward prediction state levels_completed "
    "group graph_size mode goal"
)


def runs_csv(results: Sequence[RunResult]) -> str:
    columns, levels = RUN_COLUMNS.split(), max((len(run.level_actions) for run in results), default=0)
    rows = ([*map(asdict(run).get, columns), *run.level_actions] for run in results)
    return csv_text([*columns, *(f"level_{number + 1}_actions" for number in range(levels))], rows)


def steps_csv(moves: Sequence[Move]) -> str:
    def features_of(move: Move) -> list[object]:
        return features if isinstance(features := move.told.get("features"), list) else []

    def rows() -> Iterator[list[object]]:
        for move in (move for move in moves if move.number):
            run, (action, x, y) = move.run, move.action
            yield [
                *(run.agent, run.game_id, run.seed, move.number, move.level, action if action >= 0 else None),
                *((x, y) if action == CLICK and x >= 0 else (None, None)),
                *(move.changed, move.reward, move.prediction, move.state.value, move.levels_completed),
                *map(move.told.get, ("group", "graph_size", "mode", "goal")),
                *features_of(move),
            ]

    count = max(len(features_of(move)) for move in moves)
    return csv_text([*STEP_COLUMNS.split(), *(f"feature_{number + 1}" for number in range(count))], rows())
