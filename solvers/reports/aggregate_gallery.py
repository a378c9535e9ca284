"""The part of an aggregation's page that finds a puzzle, and draws it beside every method's attempts."""

import json
from collections.abc import Sequence
from typing import Any

from arcprio import Array
from solvers.puzzles.grids import GridKey, grid_from_key
from solvers.reports.page import packed
from solvers.results.scoring.judging import Aggregation

MAX_GALLERY_CHARACTERS = 100_000_000


def packed_gallery(result: Aggregation, hard: Sequence[str]) -> str:
    """Hard puzzles come first, and so keep their grids if the page fills up."""
    entries, size, is_hard = [], 0, set(hard)
    for puzzle_id in dict.fromkeys([*hard, *result.table.input_counts]):
        solvers = [name for name, solved in result.solved.items() if puzzle_id in solved]
        answering = (name for name in result.standings if puzzle_id in result.table.methods[name].attempts)
        unjudged = [name for name in answering if puzzle_id not in result.standings[name].shares]
        entry = {"id": puzzle_id, "solvers": solvers, "unjudged": unjudged, "hard": puzzle_id in is_hard}
        grids = grids_of(result, puzzle_id) if size < MAX_GALLERY_CHARACTERS else {}
        entries.append(json.dumps(entry | grids))
        size += len(entries[-1])
    text = f'{{"judged": {json.dumps(list(result.standings))}, "puzzles": [{",".join(entries)}]}}'
    return packed(text.encode())


def digit_rows(grid: Array | GridKey) -> list[str]:
    cells = grid_from_key(grid) if isinstance(grid, GridKey) else grid
    digits, width = (cells + ord("0")).tobytes().decode(), cells.shape[1]
    return [digits[start : start + width] for start in range(0, len(digits), width)]


def grids_of(result: Aggregation, puzzle_id: str) -> dict[str, Any]:
    puzzle, truths = result.table.puzzle_set.puzzles.get(puzzle_id), result.table.truths.get(puzzle_id)
    tests = [
        {
            "input": digit_rows(puzzle.test_inputs[index]) if puzzle else None,
            "truth": digit_rows(truths[index]) if truths else None,
            "attempts": attempt_cards(result, puzzle_id, index),
        }
        for index in range(result.table.input_counts[puzzle_id])
    ]
    return {"train": [list(map(digit_rows, pair)) for pair in puzzle.train] if puzzle else [], "tests": tests}


def attempt_cards(result: Aggregation, puzzle_id: str, index: int) -> list[dict[str, Any]]:
    """Each distinct grid once, with all who gave it, the selected first; then each way of giving none."""
    cards: dict[GridKey | str, dict[str, Any]] = {}
    for name in dict.fromkeys([*result.standings, *result.table.methods]):
        method = result.table.methods[name]
        slots = sorted(method.attempts.get(puzzle_id, {}).items())
        counted = [(number, each) for (at, number), each in slots if at == index and number < result.attempts]
        for number, attempt in counted:
            lack = "malformed: not a grid" if attempt.malformed else "blank"
            card = cards.setdefault(attempt.grid or lack, {"by": [], "programs": {}})
            card["by"].append([name, number + 1])
            if attempt.program:
                card["programs"].setdefault(attempt.program, name)
        if not counted:
            share = method.verdicts.get(puzzle_id)
            lack = "no answer" if share is None else f"no grid, but a stored verdict: {share:.0%} right"
            cards.setdefault(lack, {"by": []})["by"].append([name, None])
    chosen = result.choices[puzzle_id, index]
    return [
        cards[key]
        | ({"lack": key} if isinstance(key, str) else {"grid": digit_rows(key), "selected": key in chosen})
        for key in sorted(cards, key=lambda key: (isinstance(key, str), key not in chosen))
    ]
