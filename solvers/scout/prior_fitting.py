"""Fits scout's click prior across games, with first-order meta-learning (Reptile; Nichol et al., 2018)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcprio import CLICK, Array, sigmoid
from solvers.scout.plans import EffectModel, Plan
from solvers.scout.priors import CLICK_FEATURE_NAMES, click_features
from solvers.scout.scene import Scene, Transition

META_ROUNDS = 150
INNER_STEPS = 5
INNER_RATE = 0.5
PRIOR_DECAY = 0.01


class Clicks(NamedTuple):
    """One game's first clicks on each class of object: their features, and whether they did anything."""

    features: Array
    worked: Array


class ClickLog(EffectModel):
    """Rides along among scout's models, watching and never proposing."""

    def __init__(self) -> None:
        self.rows: list[Array] = []
        self.worked: list[bool] = []

    def begin_level(self, scene: Scene) -> None:
        self.untried = set(scene.looks.tolist())

    def observe(self, transition: Transition) -> bool:
        look = int(transition.before.looks[transition.clicked])
        if transition.action.id == CLICK and look in self.untried:
            self.untried.remove(look)
            self.rows.append(click_features(transition.before)[transition.clicked])
            self.worked.append(transition.has_effect)
        return False

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        return None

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
