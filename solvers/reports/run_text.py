"""One run's result in words and tables."""

from collections.abc import Mapping, Sequence

from solvers.base.phrases import count_of
from solvers.games.game import level_score
from solvers.reports.text_table import format_table, printable
from solvers.reports.timeline import EVENTS, LevelTotals
from solvers.runs.loop import RunResult
from solvers.runs.summary import TOKEN_KINDS, total_cost, total_tokens

RUN_ENDINGS = {
    "win": "won",
    "budget": "out of budget",
    "stopped": "ended by the agent",
    "interrupted": "interrupted",
    "error": "stopped by an error",
    "tokens": "out of tokens",
}


def format_score(score: float | None) -> str:
    """Two decimals, or as many more as it takes to tell a small score from none."""
    if score is None:
        return "-"
    return f"{score:.4f}" if 0 < abs(score) < 0.01 else f"{score:.2f}"


def spending_cells(tokens: Mapping[str, int] | None, cost: float | None) -> list[tuple[str, str]]:
    """Each cell comes with its heading, and is a dash where there is nothing to say."""
    cells = [(f"{kind} tokens", f"{tokens.get(kind, 0):,}" if tokens else "-") for kind in TOKEN_KINDS]
    return [*cells, ("cost", "-" if cost is None else f"{cost:.4f}")]


def credit_cells(results: Sequence[RunResult]) -> list[tuple[str, str]]:
    """What the runs cost, and how much of them a stand-in played."""
    share = "-"
    if names := sorted({result.stand_in for result in results if result.stand_in}):
        actions = sum(result.stand_in_actions for result in results)
        levels = sum(result.stand_in_levels for result in results)
        share = f"{', '.join(names)}: {count_of(actions, 'action')}, {count_of(levels, 'level')}"
    return [*spending_cells(total_tokens(results), total_cost(results)), ("stand-in", share)]


def cells_in_words(cells: Sequence[tuple[str, str]]) -> str:
    """Those that are filled, each after its heading."""
    return "; ".join(f"{heading} {cell}" for heading, cell in cells if cell != "-")


def level_table(result: RunResult, totals: LevelTotals | None) -> tuple[list[str], list[list[object]]]:
    events = {} if totals is None else EVENTS
    token_kinds = TOKEN_KINDS if result.tokens else ()
    rows: list[list[object]] = []
    unfinished = result.actions - sum(result.level_actions)
    for index in range(max(result.level_count, result.levels_completed)):
        baseline = result.baselines[index] if result.baselines and index < len(result.baselines) else None
        if index < result.levels_completed:
            actions = result.level_actions[index]
            score = format_score(level_score(baseline, actions) if baseline else None)
            rows.append([index + 1, actions, baseline or "-", score])
        elif index == result.levels_completed:
            rows.append([index + 1, unfinished, baseline or "-", "not cleared"])
        else:
            rows.append([index + 1, "-", baseline or "-", "-"])
        reached = index <= result.levels_completed
        rows[-1] += [(totals or {}).get((index + 1, event), 0) if reached else "-" for event in events]
        spent = result.level_tokens[index] if index < len(result.level_tokens) else None
        rows[-1] += [f"{spent.get(kind, 0):,}" if spent else "-" for kind in token_kinds]
    return [
        "level",
        "actions",
        "baseline",
        "score",
        *events.values(),
        *(f"{kind} tokens" for kind in token_kinds),
    ], rows


def describe_run(result: RunResult) -> str:
    score = "No score" if result.is_unfinished else "No score (no baseline for each level)"
    if result.score is not None:
        score = f"Score {format_score(result.score)} of 100"
    sentences = [
        f"{score}: {result.levels_completed} of {count_of(result.level_count, 'level')} "
        f"in {count_of(result.actions, 'action')}, {RUN_ENDINGS.get(result.ended, result.ended)}."
    ]
    if result.watched:
        sentences.append(f"The first {result.watched} actions were played for it.")
    if result.stand_in:
        sentences.append(
            f"The stand-in {result.stand_in} played {result.stand_in_actions:,} of the actions and cleared "
            f"{result.stand_in_levels} of the levels. It took over {result.fallback}."
        )
    if result.tokens:
        prompt, cached, completion = (result.tokens.get(kind, 0) for kind in TOKEN_KINDS)
        sentences.append(
            f"Tokens: {prompt:,} prompt, of which {cached:,} cached, and {completion:,} completion."
        )
    if result.cost is not None:
        sentences.append(f"Cost: {result.cost:.4f}.")
    return printable(" ".join(sentences))


def run_title(result: RunResult) -> str:
    seed = "" if result.seed is None else f", seed {result.seed}"
    return printable(f"{result.game_id}, {result.agent}{seed}")


def format_run(result: RunResult, totals: LevelTotals | None = None) -> str:
    table = format_table(*level_table(result, totals))
    if any(actions < baseline for actions, baseline in zip(result.level_actions, result.baselines or ())):
        table += "\nA level scores up to 115, but a game no more than its cleared levels would at 100."
    return f"{run_title(result)}\n\n{table}\n\n{describe_run(result)}"
