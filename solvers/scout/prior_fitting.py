"""Fits scout's click prior across games, with first-order meta-learning (Reptile; Nichol et al., 2018)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcprio import CLICK, Action, Array, Observation, segment, sigmoid
from solvers.scout.agent import Scout
from solvers.scout.priors import CLICK_FEATURE_NAMES, click_features, looks_of

META_ROUNDS = 150
INNER_STEPS = 5
INNER_RATE = 0.5
PRIOR_DECAY = 0.01


class Clicks(NamedTuple):
    """One game's first clicks on each class of object: their features, and whether they did anything."""

    features: Array
    worked: Array


class ClickLog:
    """Looks on as a game is played."""

    def __init__(self, scout: Scout) -> None:
        self.scout = scout
        self.rows: list[Array] = []
        self.worked: list[bool] = []
        self.seen: set[tuple[int, int]] = set()

    def note(self, action: Action, observation: Observation) -> None:
        """Call it with each action's outcome, before scout has seen that."""
        if action.id != CLICK:
            return
        perception, board = self.scout.perception, self.scout.level.board
        _, x, y = perception.lens.to_cells(action)
        segments = segment(board.cells)
        looks, index = looks_of(segments), segments.labels[y, x]
        if (self.scout.cleared, looks[index]) not in self.seen:
            self.seen.add((self.scout.cleared, looks[index]))
            self.rows.append(click_features(segments, looks, perception.lens.size)[index])
            self.worked.append(perception.planes(observation.frame) != board.planes)

    def clicks(self) -> Clicks:
        return Clicks(np.array(self.rows), np.array(self.worked, float))


def fit_click_prior(games: Sequence[Clicks]) -> Array:
    """Weights from which a few steps fit any one game. Every game counts the same."""
    meta = np.zeros(games[0].features.shape[1])
    for _ in range(META_ROUNDS):
        meta = np.mean([adapt_prior(meta, game) for game in games], axis=0)
    return meta


def adapt_prior(weights: Array, game: Clicks) -> Array:
    for _ in range(INNER_STEPS):
        error = sigmoid(game.features @ weights) - game.worked
        weights = weights - INNER_RATE * (error @ game.features / len(error) + PRIOR_DECAY * weights)
    return weights


def prior_module(weights: Array) -> str:
    rows = "".join(f"    {weight:.2f},  # {name}\n" for weight, name in zip(weights, CLICK_FEATURE_NAMES))
    return f'"""Written by `arcprio fit-priors`."""\n\nCLICK_PRIOR_WEIGHTS = [\n{rows}]\n'


def ranking_accuracy(scores: Array, worked: Array) -> float:
    """How often a click that worked outranks one that did not (the area under the ROC curve)."""
    return float(np.mean(np.sign(scores[worked > 0, None] - scores[worked == 0])) / 2 + 0.5)


def unseen_game_accuracy(games: Sequence[Clicks]) -> float:
    """The mean ranking accuracy on each game, of a prior fitted on the others."""
    accuracies = [
        ranking_accuracy(game.features @ fit_click_prior([g for g in games if g is not game]), game.worked)
        for game in games
        if 0 < game.worked.mean() < 1
    ]
    return float(np.mean(accuracies))
