"""The candidate answers to every test input, who proposed each, and the evidence on it. No truth is here."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from arcprio import Array
from solvers.puzzles.evidence import EVIDENCE_NAMES, EvidenceCase, weigh_evidence
from solvers.puzzles.grids import GridKey, grid_from_key
from solvers.puzzles.tasks import Puzzle
from solvers.results.attempts import MethodResults, StoredAttempt, TestInputId

CANDIDATE_FEATURES = ("verified", "confidence", *EVIDENCE_NAMES)
LATER_ATTEMPT_STRENGTH = 0.6  # a method's first attempt has strength 1
STOCK_ANSWER_PUZZLES = 5  # a grid offered for this many puzzles is some method's default

Voter = tuple[int, int, StoredAttempt]  # method, attempt number, attempt
Proposals = dict[GridKey, list[Voter]]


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
    vote_stated: Array  # what each vote says of its grid: is it verified, and its confidence or NaN

    def of_methods(self, is_taken: Array) -> tuple["Ballots", Array]:
        """With only some methods' votes, and the candidates that keep any. Also returns which those are."""
        votes = is_taken[self.vote_method]
        kept, starts, vote_candidate = np.unique(
            self.vote_candidate[votes], return_index=True, return_inverse=True
        )
        features = self.features[kept]
        if len(kept):
            verified, confidence = np.fmax.reduceat(self.vote_stated[votes], starts).T
            features[:, 0], features[:, 1] = verified, np.nan_to_num(confidence - 0.5)
        fewer = replace(
            self,
            grids=[],
            candidate_input=self.candidate_input[kept],
            features=features,
            vote_candidate=vote_candidate,
            vote_method=self.vote_method[votes],
            vote_strength=self.vote_strength[votes],
            vote_stated=self.vote_stated[votes],
        )
        return fewer, kept


def collect_ballots(
    methods: dict[str, MethodResults], input_counts: dict[str, int], puzzles: dict[str, Puzzle], attempts: int
) -> Ballots:
    proposals = collect_proposals(methods, input_counts, attempts)
    offers = [(at, *offer) for at, each in enumerate(proposals.values()) for offer in each.items()]
    evidence, placeholders = judge_offers(proposals, puzzles)
    stated = np.array([stated_features(voters) for _, _, voters in offers], float).reshape(-1, 2)
    serious = ~placeholders | (stated[:, 0] > 0)  # a trusted program's output is no placeholder
    offers = list(compress(offers, serious))
    strengths: dict[tuple[int, int], float] = {}
    claims: dict[tuple[int, int], tuple[float, float]] = {}
    for candidate, (_, _, voters) in enumerate(offers):
        for voter in voters:  # a method's earliest attempt comes first
            method, number, attempt = voter
            strengths.setdefault((candidate, method), LATER_ATTEMPT_STRENGTH if number else 1)
            if attempt.verified or attempt.confidence is not None:
                confidence = np.nan if attempt.confidence is None else attempt.confidence
                claims.setdefault((candidate, method), (stated_features([voter])[0], confidence))
    vote_candidate, vote_method = np.array(list(strengths), int).reshape(-1, 2).T
    return Ballots(
        list(methods),
        list(proposals),
        list(proposals.values()),
        [grid for _, grid, _ in offers],
        np.array([at for at, _, _ in offers], int),
        np.hstack([stated, evidence])[serious],
        vote_candidate,
        vote_method,
        np.array(list(strengths.values()), float),
        np.array([claims.get(vote, (0.0, np.nan)) for vote in strengths], float).reshape(-1, 2),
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


def stated_features(voters: list[Voter]) -> tuple[float, float]:
    """What the methods say of a grid: is it verified, and how confident is the most confident?

    Fitting the training pairs counts for nothing if the method itself gives the grid even odds or less.
    """
    verified, confidence = 0.0, None
    for _, _, attempt in voters:
        if attempt.verified:
            verified = max(verified, 1 if attempt.confidence is None else 2 * attempt.confidence - 1)
        if attempt.confidence is not None:
            confidence = max(confidence or 0, attempt.confidence)
    return verified, 0 if confidence is None else confidence - 0.5


def judge_offers(proposals: dict[TestInputId, Proposals], puzzles: dict[str, Puzzle]) -> tuple[Array, Array]:
    """The evidence on each proposed grid, and whether it is a placeholder."""
    grids = [grid for offers in proposals.values() for grid in offers]
    offered = {(grid, puzzle_id) for (puzzle_id, _), offers in proposals.items() for grid in offers}
    puzzles_with = Counter(grid for grid, _ in offered)
    is_stock = np.array([puzzles_with[grid] >= STOCK_ANSWER_PUZZLES for grid in grids], bool)
    if not puzzles:
        all_black = np.array([not any(grid[1:]) for grid in grids], bool)
        return np.zeros((len(grids), len(EVIDENCE_NAMES))), is_stock | all_black
    cases = []
    for (name, index), offers in proposals.items():
        trials = [(puzzles[name].test_inputs[index], grid_from_key(grid)) for grid in offers]
        cases.append(EvidenceCase(puzzles[name].train, trials))
    evidence, says_nothing = weigh_evidence(cases)
    misfits = evidence[:, [EVIDENCE_NAMES.index("wrong_size"), EVIDENCE_NAMES.index("wrong_colours")]].any(1)
    return evidence, says_nothing | (is_stock & misfits)
