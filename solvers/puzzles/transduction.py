"""Transduction: a small network is trained on one puzzle's own pairs, and predicts each output cell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arcprio import Adam, Array, Network
from solvers.puzzles.budget import WorkBudget
from solvers.puzzles.candidates import CandidateAnswer, PuzzleView
from solvers.puzzles.language.canvas import NO_COLOUR
from solvers.puzzles.network_inputs import NEAR_INPUTS, NEAR_SOURCES, EncodedGrid, encode_view

TTT_HIDDEN = 48
TTT_BATCH = 96
TTT_RATE = 0.02
TTT_SPARSITY = 1e-4  # the L1 penalty: most inputs have nothing to do with the rule
TTT_FOLDS = 3
TTT_HOPELESS = 0.75  # held-out errors, as a share of those made by changing nothing


class TrainingRecipe(NamedTuple):
    """Whether the network sees beyond the eight neighbours, and which turns the rule is taken to respect."""

    wide: bool
    turns: tuple[str, ...] | None  # None for all


TRAINING_RECIPES = [TrainingRecipe(wide, turns) for turns in (None, ("identity",)) for wide in (False, True)]


def choice_error(logits: Array, right: Array) -> Array:
    """d loss / d logits, where the loss is minus the log of the total probability of the right choices."""
    odds = np.exp(logits - logits.max(1, keepdims=True)) + np.float32(1e-20)
    return np.asarray(odds / odds.sum(1, keepdims=True) - odds * right / (odds * right).sum(1, keepdims=True))


class CellNetwork:
    """Chooses for each cell among ten colours and the colours of its sources, so it can copy unseen colours."""

    def __init__(self, wide: bool, example: EncodedGrid, rng: np.random.Generator) -> None:
        self.inputs = example.inputs.shape[1] if wide else NEAR_INPUTS
        self.choices = example.choices.shape[1] if wide else NO_COLOUR + NEAR_SOURCES
        self.network = Network([self.inputs, TTT_HIDDEN, self.choices], rng, std=0.05, dtype=np.float32)
        self.rng = rng

    def train(self, grids: Sequence[EncodedGrid], steps: int, budget: WorkBudget) -> None:
        inputs = np.concatenate([grid.inputs[:, : self.inputs] for grid in grids])
        right = np.concatenate([grid.choices[:, : self.choices] == grid.target[:, None] for grid in grids])
        budget.charge(inputs.size / 300)
        rows = self.draw_batches(inputs, right, steps)
        optimiser, params = Adam(self.network.params, TTT_RATE), self.network.params
        for step, batch in enumerate(rows):
            if budget.out_of_time:
                return
            error = choice_error(self.network.forward(inputs[batch].astype(np.float32)), right[batch])
            optimiser.rate = TTT_RATE * min(1, 2.05 - 2 * step / steps)
            optimiser.step(self.network.backward(error / TTT_BATCH) + TTT_SPARSITY * np.sign(params))
            budget.charge(70 + params.size / 90)

    def draw_batches(self, inputs: Array, right: Array, steps: int) -> Array:
        """Every distinct context counts the same, and cells that change get a third of each batch or more."""
        contexts = np.packbits(np.hstack([inputs, right]), axis=1)
        distinct = np.unique(contexts.view(f"V{contexts.shape[1]}"), return_index=True)[1]
        changed = ~right[distinct, NO_COLOUR]
        weights = np.where(changed, max(1, 0.5 * (~changed).sum() / max(changed.sum(), 1)), 1)
        return self.rng.choice(distinct, (steps, TTT_BATCH), p=weights / weights.sum())

    def predict(self, grid: EncodedGrid) -> Array:
        """The probability of each colour at each cell."""
        logits = self.network.forward(grid.inputs[:, : self.inputs].astype(np.float32))
        odds = np.exp(logits - logits.max(1, keepdims=True)) + 1e-20
        slots = grid.choices[:, : self.choices] + (NO_COLOUR + 1) * np.arange(len(odds))[:, None]
        totals = np.bincount(slots.ravel(), odds.ravel(), (NO_COLOUR + 1) * len(odds))
        totals = totals.reshape(*grid.shape, -1)[..., :NO_COLOUR]
        return np.asarray(totals / totals.sum(2, keepdims=True))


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
        return [entry for entry in self.encoded if recipe.turns is None or entry[0].turn in recipe.turns]

    def fit(self, recipe: TrainingRecipe, left_out: int | None) -> CellNetwork:
        grids = [
            grids[pair]
            for _, grids in self.views_for(recipe)
            for pair in range(self.pairs)
            if pair != left_out
        ]
        model = CellNetwork(recipe.wide, grids[0], self.rng)
        model.train(grids, self.steps * (2 if left_out is None else 1), self.budget)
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
        return float((guess != grid.target).sum() / max((grid.choices[:, NO_COLOUR] != grid.target).sum(), 1))

    def choose_recipes(self) -> list[tuple[TrainingRecipe, list[float]]]:
        """Leave one pair out at a time, the smallest first, dropping the worse recipes after each round."""
        record: dict[TrainingRecipe, list[float]] = {recipe: [] for recipe in TRAINING_RECIPES}
        by_size = sorted(range(self.pairs), key=lambda pair: self.encoded[0][1][pair].target.size)
        for fold, pair in enumerate(by_size[:TTT_FOLDS] if self.pairs > 1 else []):
            for recipe, errors in record.items():
                errors.append(self.held_out_errors(recipe, pair))
            record = dict(sorted(record.items(), key=lambda entry: sum(entry[1]))[:2])
            if fold and min(min(errors) for errors in record.values()) > TTT_HOPELESS:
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
    encoded = []
    for view in views:
        grids = None if budget.out_of_time else encode_view(view.puzzle, budget)
        if grids is None:
            break
        encoded.append((view, grids))
    return list(PuzzleTrainer(encoded, budget, rng).answers()) if encoded else []
