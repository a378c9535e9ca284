"""How likely each proposed grid is to be right, from its programs, its votes and the evidence on it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arcprio import Array
from solvers.methods.candidates import CandidateAnswer
from solvers.puzzles.evidence import EVIDENCE_NAMES, EvidenceCase, weigh_evidence
from solvers.puzzles.grids import GridKey, key_from_grid
from solvers.puzzles.tasks import Puzzle

BITS_PER_HALVED_WEIGHT = 2.0
WRITTEN_PROGRAM_BITS = 25.0  # a language model's program has no length in this language

# Log odds against "every grid is wrong", as tests/benchmarks/fit_solver.py prints them.
CONFIDENCE_WEIGHTS = {
    "fits": 2.79,
    "log_bits": -2.48,
    "log_share": 0.05,
    "left_out_wrong": -0.11,
    "log_pairs": -0.2,
    "log_changes": 0.56,
    "log_programs": 0.86,
    "near_miss": -0.83,
    "miss_share": -0.27,
    "voted": -0.93,
    "vote_share": 0.87,
    "vote_confidence": 0.91,
    "constant": -0.48,
    "says_nothing": -0.61,
    "wrong_size": -0.14,
    "wrong_colours": -2.0,
    "wrong_counts": -1.45,
    "odd_roughness": -1.05,
    "odd_change": -0.38,
    "new_patterns": -1.22,
    "missing_patterns": -0.31,
    "lost_symmetry": -0.3,
    "lost_containment": -0.79,
    "copied_output": -0.18,
}


def evidence_on(puzzle: Puzzle, trials: Sequence[tuple[int, Array]]) -> list[dict[str, float]]:
    pairs = [(puzzle.test_inputs[test], grid.astype(np.uint8)) for test, grid in trials]
    rows, empty = weigh_evidence([EvidenceCase(puzzle.train, pairs)])
    return [
        dict(zip((*EVIDENCE_NAMES, "says_nothing"), row)) for row in np.column_stack([rows, empty]).tolist()
    ]


def log_odds(facts: dict[str, float]) -> float:
    return sum(CONFIDENCE_WEIGHTS[name] * value for name, value in facts.items())


def implausible_bits(puzzle: Puzzle, outputs: Sequence[Array]) -> float:
    """The evidence against the least likely of a program's test outputs, as extra length."""
    return -3 * min(map(log_odds, evidence_on(puzzle, list(enumerate(outputs)))))


def wrong_cells(outputs: Sequence[Array | None], puzzle: Puzzle) -> int:
    return sum(
        int((got != wanted).sum()) if got is not None and got.shape == wanted.shape else wanted.size
        for got, (_, wanted) in zip(outputs, puzzle.train)
    )


def support_for(
    backers: Sequence[CandidateAnswer], rivals: Sequence[CandidateAnswer], puzzle: Puzzle
) -> dict[str, float]:
    """What is known of one grid from those that propose it. `rivals` are all answers to its test input."""
    changes = 1 + wrong_cells([before for before, _ in puzzle.train], puzzle)
    fits = [each for each in backers if each.verified]
    misses = [each for each in backers if each.train_outputs and not each.verified]
    votes = [each for each in backers if not each.train_outputs]
    facts = {"constant": 1.0, "log_pairs": math.log(min(len(puzzle.train), 6) / 3)}
    if fits:
        weight = sum(each.weight for each in fits)
        facts |= {
            "fits": 1,
            "log_bits": math.log(max(min(each.bits or WRITTEN_PROGRAM_BITS for each in fits), 8) / 20),
            "log_share": math.log(weight / sum(each.weight for each in rivals if each.verified)),
            "left_out_wrong": sum(each.doubt * each.weight for each in fits) / weight,
            "log_changes": math.log(changes / 50),
            "log_programs": math.log(len(fits)),
        }
    elif misses:
        share = min(wrong_cells(each.train_outputs, puzzle) for each in misses) / changes
        facts |= {"near_miss": 1, "miss_share": math.sqrt(min(share, 1))}
    if votes:
        share = sum(each.weight for each in votes) / sum(
            each.weight for each in rivals if not each.train_outputs
        )
        facts |= {
            "voted": 1,
            "vote_share": share,
            "vote_confidence": max(each.confidence or 0 for each in votes),
        }
    return facts


def facts_by_grid(
    candidates: Sequence[CandidateAnswer], puzzle: Puzzle
) -> list[tuple[CandidateAnswer, dict[str, float]]]:
    """For each distinct answer, its best proposal and what CONFIDENCE_WEIGHTS weigh."""
    groups: dict[tuple[int, GridKey], list[CandidateAnswer]] = {}
    for candidate in sorted(candidates, key=lambda each: not each.verified):
        groups.setdefault((candidate.test_index, key_from_grid(candidate.grid)), []).append(candidate)
    evidence = evidence_on(puzzle, [(backers[0].test_index, backers[0].grid) for backers in groups.values()])
    rivals = [
        [each for each in candidates if each.test_index == test] for test in range(len(puzzle.test_inputs))
    ]
    return [
        (backers[0], against | support_for(backers, rivals[test], puzzle))
        for ((test, _), backers), against in zip(groups.items(), evidence)
    ]


def ranked_answers(candidates: Sequence[CandidateAnswer], puzzle: Puzzle) -> list[CandidateAnswer]:
    """Each distinct answer with its chance of being right, likeliest first. A test input's sum to under 1."""
    odds = [(answer, math.exp(log_odds(facts))) for answer, facts in facts_by_grid(candidates, puzzle)]
    totals = [1.0] * len(puzzle.test_inputs)
    for answer, each in odds:
        totals[answer.test_index] += each
    chances = [(each / totals[answer.test_index], answer) for answer, each in odds]
    chances.sort(key=lambda entry: -entry[0])
    return [replace(answer, weight=chance, confidence=round(chance, 3)) for chance, answer in chances]
