"""Chooses two attempts for every test input. Only `fit_weights` sees labels."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from arcprio import Array
from solvers.puzzles.grids import GridKey
from solvers.results.attempts import COUNTED_ATTEMPTS, MethodResults, TestInputId
from solvers.results.selecting.ballots import Ballots, Proposals
from solvers.results.selecting.ranking import (
    COEFFICIENT_NAMES,
    DEFAULT_COEFFICIENTS,
    RankingModel,
    coefficient_vector,
    design_matrix,
    fit_coefficients,
    reliability_by_agreement,
)
from solvers.results.selecting.weights import WEIGHT_FOLDS, SelectionWeights, fold_of

Choices = dict[TestInputId, list[GridKey]]  # at most two grids each, the better first


class Selector:
    def __init__(self, ballots: Ballots) -> None:
        self.ballots = ballots
        self.agreement = reliability_by_agreement(ballots) if ballots.grids else np.zeros(0)
        self.input_fold = np.array([fold_of(puzzle_id) for puzzle_id, _ in ballots.test_inputs])

    def fit_weights(
        self, truths: dict[str, list[GridKey]], methods: dict[str, MethodResults]
    ) -> SelectionWeights:
        """Stored verdicts stand in where the truth is unknown. They give reliabilities only."""
        ballots = self.ballots
        wanted = [truths[name][index] if name in truths else None for name, index in ballots.test_inputs]
        offers = zip(ballots.grids, ballots.candidate_input)
        is_truth = np.array([grid == wanted[at] for grid, at in offers], bool)
        outcomes = self.answer_outcomes(is_truth, np.array([grid is not None for grid in wanted]), methods)
        known = ~np.isnan(outcomes)
        solvable = np.isin(np.arange(len(wanted)), ballots.candidate_input[is_truth])

        def fit(inputs: Array) -> RankingModel:
            right, answered = np.nansum(outcomes[inputs], 0).round(3), known[inputs].sum(0).astype(float)
            records = dict(zip(ballots.methods, zip(right.tolist(), answered.tolist())))
            rows = (inputs & solvable)[ballots.candidate_input]
            if not rows.any():
                return RankingModel(dict(DEFAULT_COEFFICIENTS), records)
            design = design_matrix(ballots, records, self.agreement)[rows]
            coefficients = fit_coefficients(design, ballots.candidate_input[rows], is_truth[rows])
            return RankingModel(coefficients, records)

        fitted_on = {ballots.test_inputs[at][0] for at in np.flatnonzero(known.any(1))}
        folds = [fit(self.input_fold != fold) for fold in range(WEIGHT_FOLDS)]
        return SelectionWeights(fitted_on, fit(np.ones(len(wanted), bool)), folds)

    def answer_outcomes(self, is_truth: Array, has_truth: Array, methods: dict[str, MethodResults]) -> Array:
        """Test inputs x methods: 1 right, 0 wrong, NaN where unanswered or unknown."""
        ballots = self.ballots
        outcomes = np.full((len(has_truth), len(methods)), np.nan)
        vote_input = ballots.candidate_input[ballots.vote_candidate]
        outcomes[vote_input, ballots.vote_method] = 0
        hits = is_truth[ballots.vote_candidate]
        outcomes[vote_input[hits], ballots.vote_method[hits]] = 1
        for at in np.flatnonzero(~has_truth):
            puzzle_id = ballots.test_inputs[at][0]
            outcomes[at] += [method.verdicts.get(puzzle_id, np.nan) for method in methods.values()]
        return outcomes

    def contributions(self, weights: SelectionWeights, all_by_fold: bool, ballots: Ballots) -> Array:
        """Candidates x COEFFICIENT_NAMES: what each feature adds to each candidate's score.

        A puzzle that the weights were fitted on gets the model that left its fold out. With `all_by_fold`
        every puzzle does, so it makes no difference whether its own truth was there.
        """
        by_fold = [all_by_fold or puzzle_id in weights.fitted_on for puzzle_id, _ in ballots.test_inputs]
        model_of = np.where(by_fold, self.input_fold, WEIGHT_FOLDS)[ballots.candidate_input]
        terms = np.zeros((len(model_of), len(COEFFICIENT_NAMES)))
        for number, model in enumerate((*weights.without_fold, weights.whole)):
            if (rows := model_of == number).any():
                design = design_matrix(ballots, model.records, self.agreement)
                terms[rows] = design[rows] * coefficient_vector(model.coefficients)
        return terms

    def select(self, weights: SelectionWeights, *, all_by_fold: bool) -> "Selection":
        return Selection(self.ballots, partial(self.contributions, weights, all_by_fold))


def ranks_of(scores: Array, candidate_input: Array) -> Array:
    """Each candidate's place among those of its test input, from 0. Of equals the first offered leads."""
    order = np.lexsort((-scores.round(9), candidate_input))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - candidate_input.searchsorted(candidate_input)
    return ranks


class Selection:
    """Every candidate's rank, with the reasons for it."""

    def __init__(self, ballots: Ballots, contributions_of: Callable[[Ballots], Array]) -> None:
        self.ballots, self.contributions_of = ballots, contributions_of
        self.contributions = contributions_of(ballots)
        self.ranks = ranks_of(self.contributions.sum(1), ballots.candidate_input)
        self.ranked: list[list[int]] = [[] for _ in ballots.test_inputs]  # candidates, the best first
        for candidate in np.argsort(self.ranks, kind="stable").tolist():
            self.ranked[ballots.candidate_input[candidate]].append(candidate)
        grids = ([ballots.grids[candidate] for candidate in each] for each in self.ranked)
        self.choices: Choices = dict(zip(ballots.test_inputs, map(best_two, grids, ballots.proposals)))

    def chosen_among(self, methods: Collection[str]) -> Array:
        """The candidates that the same weights would submit, if there were only these methods."""
        fewer, kept = self.ballots.of_methods(np.array([name in methods for name in self.ballots.methods]))
        ranks = ranks_of(self.contributions_of(fewer).sum(1), fewer.candidate_input)
        return np.asarray(kept[ranks < COUNTED_ATTEMPTS])


def best_two(ranked: list[GridKey], proposals: Proposals) -> list[GridKey]:
    """Placeholders only fill what is left. A lone method's two attempts keep their order."""
    proposers = {method for voters in proposals.values() for method, _, _ in voters}
    if len(proposers) == 1 and len(proposals) <= COUNTED_ATTEMPTS:
        return list(proposals)
    by_votes = sorted(proposals, key=lambda grid: -len(proposals[grid]))
    return list(dict.fromkeys([*ranked, *by_votes]))[:COUNTED_ATTEMPTS]
