"""The candidate answers to every test input, who proposed each, and the evidence on it. No truth is here."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from arcprio import Array
from solvers.results.attempts import MethodResults, StoredAttempt
from solvers.results.evidence import EVIDENCE_NAMES, weigh_evidence
from solvers.results.grids import GridKey, grid_from_key
from solvers.results.tasks import Puzzle

CANDIDATE_FEATURES = ("verified", "confidence", *EVIDENCE_NAMES)
LATER_ATTEMPT_STRENGTH = 0.6  # a method's first attempt has strength 1
STOCK_ANSWER_PUZZLES = 5  # a grid offered for this many puzzles is some method's default

TestInputId = tuple[str, int]
Proposals = dict[GridKey, list[tuple[int, int, StoredAttempt]]]  # grid -> (method, attempt number, attempt)


@dataclass
class Ballots:
    """Flat arrays. Candidates are sorted by test input and votes by candidate."""

    methods: list[str]
    test_inputs: list[TestInputId]
    proposals: list[Proposals]  # for each test input, with its placeholders
    grids: list[GridKey]  # for each candidate; placeholders are no candidates
    candidate_input: Array
    features: Array  # candidates x CANDIDATE_FEATURES
    vote_candidate: Array
    vote_method: Array
    vote_strength: Array


def collect_ballots(
    methods: dict[str, MethodResults], input_counts: dict[str, int], puzzles: dict[str, Puzzle], attempts: int
) -> Ballots:
    proposals = collect_proposals(methods, input_counts, attempts)
    offered = Counter(
        grid for grid, _ in {(grid, name) for (name, _), each in proposals.items() for grid in each}
    )
    stock = {grid for grid, count in offered.items() if count >= STOCK_ANSWER_PUZZLES}
    grids: list[GridKey] = []
    candidate_input, features = [], []
    strengths: dict[tuple[int, int], float] = {}
    for place, ((puzzle_id, index), offers) in enumerate(proposals.items()):
        evidence, placeholders = judge_offers(puzzles.get(puzzle_id), index, list(offers), stock)
        for (grid, voters), row, placeholder in zip(offers.items(), evidence.tolist(), placeholders):
            verified = any(attempt.verified for _, _, attempt in voters)
            if placeholder and not verified:
                continue
            for method, number, _ in voters:
                vote = len(grids), method
                strengths[vote] = max(strengths.get(vote, 0), LATER_ATTEMPT_STRENGTH if number else 1)
            confidences = [attempt.confidence for _, _, attempt in voters if attempt.confidence is not None]
            features.append([verified, max(confidences, default=0.5) - 0.5, *row])
            candidate_input.append(place)
            grids.append(grid)
    vote_candidate, vote_method = np.array(list(strengths), int).reshape(-1, 2).T
    return Ballots(
        list(methods),
        list(proposals),
        list(proposals.values()),
        grids,
        np.array(candidate_input, int),
        np.array(features, float).reshape(-1, len(CANDIDATE_FEATURES)),
        vote_candidate,
        vote_method,
        np.array(list(strengths.values()), float),
    )


def collect_proposals(
    methods: dict[str, MethodResults], input_counts: dict[str, int], attempts: int
) -> dict[TestInputId, Proposals]:
    proposals: dict[TestInputId, Proposals] = {
        (puzzle_id, index): {} for puzzle_id, count in input_counts.items() for index in range(count)
    }
    for place, method in enumerate(methods.values()):
        for puzzle_id, slots in method.attempts.items():
            for (index, number), attempt in sorted(slots.items()):
                if attempt.grid is not None and number < attempts:
                    proposals[puzzle_id, index].setdefault(attempt.grid, []).append((place, number, attempt))
    return proposals


def judge_offers(
    puzzle: Puzzle | None, index: int, grids: list[GridKey], stock: set[GridKey]
) -> tuple[Array, list[bool]]:
    """The evidence on each grid, and whether it is a placeholder."""
    if puzzle is None or not grids:
        return np.zeros((len(grids), len(EVIDENCE_NAMES))), [
            grid in stock or not any(grid[1:]) for grid in grids
        ]
    candidates = [grid_from_key(grid) for grid in grids]
    return weigh_evidence(puzzle, puzzle.test_inputs[index], candidates, [grid in stock for grid in grids])
