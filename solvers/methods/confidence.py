"""Decides how likely each proposed grid is to be right, from its programs, its votes and the evidence on it.

The model is a multinomial logistic regression over a test input's distinct grids and "none of them". Its
features say who proposed a grid (`support_for`) and how well it suits the training pairs (`evidence_on`).
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arcprio import Array
from solvers.methods.candidates import CandidateAnswer
from solvers.puzzles.evidence import EVIDENCE_NAMES, EvidenceCase, weigh_evidence
from solvers.puzzles.grids import GridKey, key_from_grid
from solvers.puzzles.tasks import Puzzle

BITS_PER_HALVED_WEIGHT = 2.0  # lower gives the shortest program more of the vote
WRITTEN_PROGRAM_BITS = 25.0  # a language model's program has no length in this language
BITS_PER_LOG_ODDS = 3  # higher makes the search look longer for a rival to an implausible answer
CONFIDENCE_DECIMALS = 3

# These centre and clip the features. Fit the weights again after changing one.
USUAL_PAIRS = 3
MOST_PAIRS = 6
USUAL_BITS = 20
LEAST_BITS = 8
USUAL_CHANGES = 50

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


def log_odds(features: dict[str, float]) -> float:
    return sum(CONFIDENCE_WEIGHTS[name] * value for name, value in features.items())


def implausible_bits(puzzle: Puzzle, outputs: Sequence[Array]) -> float:
    """The evidence against the least likely of a program's test outputs, as extra length."""
    return -BITS_PER_LOG_ODDS * min(map(log_odds, evidence_on(puzzle, list(enumerate(outputs)))))


def wrong_cells(outputs: Sequence[Array | None], puzzle: Puzzle) -> int:
    """Over all training outputs. One that is missing, or has the wrong shape, is wrong in every cell."""
    wrong = 0
    for got, (_, wanted) in zip(outputs, puzzle.train):
        if got is None or got.shape != wanted.shape:
            wrong += wanted.size
        else:
            wrong += int((got != wanted).sum())
    return wrong


def support_for(
    supporters: Sequence[CandidateAnswer], rivals: Sequence[CandidateAnswer], puzzle: Puzzle
) -> dict[str, float]:
    """What is known of one grid from those that propose it. `rivals` are all answers to its test input."""
    changes = 1 + wrong_cells([before for before, _ in puzzle.train], puzzle)
    fits = [each for each in supporters if each.verified]
    misses = [each for each in supporters if each.train_outputs and not each.verified]
    votes = [each for each in supporters if not each.train_outputs]
    features = {"constant": 1.0, "log_pairs": math.log(min(len(puzzle.train), MOST_PAIRS) / USUAL_PAIRS)}
    if fits:
        weight = sum(each.weight for each in fits)
        shortest = min(each.bits or WRITTEN_PROGRAM_BITS for each in fits)
        features |= {
            "fits": 1,
            "log_bits": math.log(max(shortest, LEAST_BITS) / USUAL_BITS),
            "log_share": math.log(weight / sum(each.weight for each in rivals if each.verified)),
            "left_out_wrong": sum(each.holdout_error * each.weight for each in fits) / weight,
            "log_changes": math.log(changes / USUAL_CHANGES),
            "log_programs": math.log(len(fits)),
        }
    elif misses:
        share = min(wrong_cells(each.train_outputs, puzzle) for each in misses) / changes
        features |= {"near_miss": 1, "miss_share": math.sqrt(min(share, 1))}
    if votes:
        all_votes = sum(each.weight for each in rivals if not each.train_outputs)
        features |= {
            "voted": 1,
            "vote_share": sum(each.weight for each in votes) / all_votes,
            "vote_confidence": max(each.confidence or 0 for each in votes),
        }
    return features


def features_by_grid(
    candidates: Sequence[CandidateAnswer], puzzle: Puzzle
) -> list[tuple[CandidateAnswer, dict[str, float]]]:
    """For each distinct answer, its best proposal and what CONFIDENCE_WEIGHTS weigh."""
    groups: dict[tuple[int, GridKey], list[CandidateAnswer]] = {}
    for candidate in sorted(candidates, key=lambda each: not each.verified):
        groups.setdefault((candidate.test_index, key_from_grid(candidate.grid)), []).append(candidate)
    evidence = evidence_on(
        puzzle, [(supporters[0].test_index, supporters[0].grid) for supporters in groups.values()]
    )
    rivals = [
        [each for each in candidates if each.test_index == test] for test in range(len(puzzle.test_inputs))
    ]
    return [
        (supporters[0], against | support_for(supporters, rivals[test], puzzle))
        for ((test, _), supporters), against in zip(groups.items(), evidence)
    ]


def ranked_answers(candidates: Sequence[CandidateAnswer], puzzle: Puzzle) -> list[CandidateAnswer]:
    """Each distinct answer with its chance of being right, likeliest first. A test input's sum to under 1."""
    odds = [
        (answer, math.exp(log_odds(features))) for answer, features in features_by_grid(candidates, puzzle)
    ]
    totals = [1.0] * len(puzzle.test_inputs)  # the odds of "none of them"
    for answer, each in odds:
        totals[answer.test_index] += each
    chances = [(each / totals[answer.test_index], answer) for answer, each in odds]
    chances.sort(key=lambda entry: -entry[0])
    return [
        replace(answer, weight=chance, confidence=round(chance, CONFIDENCE_DECIMALS))
        for chance, answer in chances
    ]
