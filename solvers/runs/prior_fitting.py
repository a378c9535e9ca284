"""Fits scout's click prior across games, with first-order meta-learning (Reptile; Nichol et al., 2018)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcprio import CLICK, ArcprioError, Array, segment, sigmoid
from solvers.games.game import Game
from solvers.runs.loop import Run, Step
from solvers.scout.agent import Scout
from solvers.scout.priors import click_features, looks_of

META_ROUNDS = 150
INNER_STEPS = 5
INNER_RATE = 0.5
PRIOR_DECAY = 0.01
FEATURE_NAMES = list(click_features(segment(np.zeros((1, 1), np.uint8)), np.zeros(1, int), 1))


class Clicks(NamedTuple):
    """One game's first clicks on each class of object: their features, and whether they did anything."""

    features: Array
    worked: Array


def log_clicks(game: Game, max_actions: int) -> Clicks:
    """Looks on as scout plays without priors."""
    scout, rows, worked, seen = Scout(np.random.default_rng(0), priors=False), [], [], set()

    def note(step: Step) -> None:
        if step.action.id == CLICK and step.observation:
            lens, board = scout.perception.lens, scout.level.board
            _, x, y = lens.to_cells(step.action)
            segments = segment(board.cells)
            looks, index = looks_of(segments), segments.labels[y, x]
            if (scout.cleared, looks[index]) not in seen:
                seen.add((scout.cleared, looks[index]))
                rows.append([each[index] for each in click_features(segments, looks, lens.size).values()])
                worked.append(scout.perception.planes(step.observation.frame) != board.planes)

    result = Run(game, scout, "scout", 0, [note]).play(max_actions)
    if result.ended == "interrupted":
        raise KeyboardInterrupt
    if result.error:
        raise ArcprioError(f"{game.game_id}: {result.error}")
    return Clicks(np.array(rows), np.array(worked, float))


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
    rows = "".join(f"    {weight:.2f},  # {name}\n" for weight, name in zip(weights, FEATURE_NAMES))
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
