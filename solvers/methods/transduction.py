"""Transduction: a small network is trained on one puzzle's own pairs, and predicts each output cell."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from arcprio import Array
from solvers.methods.budget import WorkBudget
from solvers.methods.candidates import CandidateAnswer, PuzzleView
from solvers.methods.cell_network import CellNetwork
from solvers.methods.language.canvas import NO_COLOUR
from solvers.methods.network_inputs import EncodedGrid, encode_view

FOLDS = 3
HOPELESS = 0.75  # held-out errors, as a share of those made by changing nothing


class TrainingRecipe(NamedTuple):
    growing: bool
    upright: bool  # the rule is not taken to hold when the grid is turned


TRAINING_RECIPES = [
    TrainingRecipe(growing, upright) for upright in (False, True) for growing in (False, True)
]


class PuzzleTrainer:
    def __init__(
        self,
        encoded: list[tuple[PuzzleView, list[EncodedGrid]]],
        budget: WorkBudget,
        rng: np.random.Generator,
    ) -> None:
        self.encoded, self.budget, self.rng = encoded, budget, rng
        self.pairs = len(encoded[0][0].puzzle.train)
        self.steps = int(np.clip(budget.units / 10_000, 20, 2000))

    def views_for(self, recipe: TrainingRecipe) -> list[tuple[PuzzleView, list[EncodedGrid]]]:
        return [entry for entry in self.encoded if not recipe.upright or entry[0].turn == "identity"]

    def fit(self, recipe: TrainingRecipe, left_out: int | None) -> CellNetwork:
        if self.budget.out_of_time:  # on a large puzzle even an untrained network takes long to make
            raise TimeoutError
        grids = [
            grids[pair]
            for _, grids in self.views_for(recipe)
            for pair in range(self.pairs)
            if pair != left_out
        ]
        model = CellNetwork(recipe.growing, grids[0], self.budget, self.rng)
        model.train(grids, self.steps * (2 if left_out is None else 1))
        return model

    def predictions(self, model: CellNetwork, recipe: TrainingRecipe, index: int) -> list[Array]:
        """Colour probabilities for one input under each view, turned and recoloured back."""
        return [
            view.unturn(model.predict(grids[index]))[..., list(view.palette)]
            for view, grids in self.views_for(recipe)
        ]

    def held_out_errors(self, recipe: TrainingRecipe, pair: int) -> float:
        """Wrong cells in the pair left out of training, as a share of the cells that have to change."""
        grid = self.encoded[0][1][pair]
        guess = np.mean(self.predictions(self.fit(recipe, pair), recipe, pair), axis=0).argmax(2).ravel()
        changing = int((grid.choices[:, NO_COLOUR] != grid.target).sum())
        return int((guess != grid.target).sum()) / max(changing, 1)

    def choose_recipes(self) -> list[tuple[TrainingRecipe, list[float]]]:
        """Leave one pair out at a time, the smallest first, dropping the worse recipes after each round."""
        record: dict[TrainingRecipe, list[float]] = {recipe: [] for recipe in TRAINING_RECIPES}
        by_size = sorted(range(self.pairs), key=lambda pair: self.encoded[0][1][pair].target.size)
        for fold, pair in enumerate(by_size[:FOLDS] if self.pairs > 1 else []):
            for recipe, errors in record.items():
                errors.append(self.held_out_errors(recipe, pair))
            record = dict(sorted(record.items(), key=lambda entry: sum(entry[1]))[:2])
            if fold and min(min(errors) for errors in record.values()) > HOPELESS:
                return []
        return list(record.items())[:2]

    def answers(self) -> Iterator[CandidateAnswer]:
        for recipe, errors in self.choose_recipes():
            model = self.fit(recipe, None)
            confidence = errors.count(0) / len(errors) if errors else None
            weight = 1 / (0.1 + sum(errors))
            for index in range(len(self.encoded[0][1]) - self.pairs):
                votes = self.predictions(model, recipe, self.pairs + index)
                # The mean over the views votes as heavily as all of them together.
                for vote, share in [
                    (np.mean(votes, axis=0), 1.0),
                    *((vote, 1 / len(votes)) for vote in votes),
                ]:
                    yield CandidateAnswer(index, vote.argmax(2), weight * share, confidence=confidence)


def network_answers(
    views: Sequence[PuzzleView], budget: WorkBudget, rng: np.random.Generator
) -> list[CandidateAnswer]:
    """Nothing where the output's size cannot be told, or leave-one-out shows that nothing is learnt."""
    encoded: list[tuple[PuzzleView, list[EncodedGrid]]] = []
    for view in views:
        grids = None if budget.out_of_time else encode_view(view.puzzle, budget)
        if grids is None:
            break
        shapes = [view.unturn(np.empty(grid.shape)).shape for grid in grids]
        # A turn may suit another size rule.
        if not encoded or shapes == [grid.shape for grid in encoded[0][1]]:
            encoded.append((view, grids))
    answers: list[CandidateAnswer] = []
    with suppress(TimeoutError):
        answers.extend(PuzzleTrainer(encoded, budget, rng).answers() if encoded else ())
    return answers
