"""The small network that test-time training fits: it predicts a cell from its surroundings."""

from collections.abc import Sequence

import numpy as np

from arcprio import Adam, Array, Network
from solvers.methods.budget import WorkBudget
from solvers.methods.language.canvas import COMPASS, NO_COLOUR
from solvers.methods.network_inputs import SECOND_RING, EncodedGrid

HIDDEN = 48
BATCH = 96
RATE = 0.02
SPARSITY = 1e-4  # the L1 penalty: most inputs have nothing to do with the rule
HINT_OFFSETS = [*COMPASS.values(), *SECOND_RING]
MOST_GROWTH_PASSES = 60


def choice_error(logits: Array, right: Array) -> Array:
    """d loss / d logits, where the loss is minus the log of the total probability of the right choices."""
    odds = np.exp(logits - logits.max(1, keepdims=True)) + np.float32(1e-20)
    return np.asarray(odds / odds.sum(1, keepdims=True) - odds * right / (odds * right).sum(1, keepdims=True))


def repainted_nearby(grid: EncodedGrid, colours: Array) -> Array:
    """For each cell, the new colours of the 24 cells around it; `NO_COLOUR` where the input's stands."""
    height, width = grid.shape
    sheet = np.full((height + 4, width + 4), NO_COLOUR, np.int8)
    sheet[2:-2, 2:-2] = np.where(colours == grid.choices[:, NO_COLOUR], NO_COLOUR, colours).reshape(
        grid.shape
    )
    return np.array(
        [sheet[2 + down :, 2 + right :][:height, :width].ravel() for down, right in HINT_OFFSETS]
    ).T


class CellNetwork:
    """Chooses among the ten colours and the colours of nearby cells, so it can copy a colour it never saw.

    A `growing` network is also shown what has been repainted nearby. It is trained with a random part of that
    hidden and predicts in repeated passes, so it can draw a line or flood an area a cell at a time.
    """

    def __init__(
        self, growing: bool, example: EncodedGrid, budget: WorkBudget, rng: np.random.Generator
    ) -> None:
        self.growing, self.budget, self.rng = growing, budget, rng
        inputs, choices = self.with_hints(
            example.inputs, example.choices, np.zeros((len(example.inputs), len(HINT_OFFSETS)))
        )
        self.network = Network([inputs.shape[1], HIDDEN, choices.shape[1]], rng, std=0.05, dtype=np.float32)

    def with_hints(self, inputs: Array, choices: Array, hints: Array) -> tuple[Array, Array]:
        if not self.growing:
            return inputs, choices
        adjacent = hints[:, : len(COMPASS)]
        colours = (adjacent[..., None] == np.arange(NO_COLOUR, dtype=np.int8)).reshape(len(hints), -1)
        return np.hstack([inputs, hints != NO_COLOUR, colours]), np.hstack([choices, adjacent])

    def train(self, grids: Sequence[EncodedGrid], steps: int) -> None:
        optimiser, params = Adam(self.network.params, RATE), self.network.params
        for step, (inputs, right) in enumerate(zip(*self.draw_batches(grids, steps))):
            if self.budget.out_of_time:
                return
            error = choice_error(self.network.forward(inputs.astype(np.float32)), right)
            optimiser.rate = RATE * min(1, 2.05 - 2 * step / steps)
            optimiser.step(self.network.backward(error / BATCH) + SPARSITY * np.sign(params))

    def draw_batches(self, grids: Sequence[EncodedGrid], steps: int) -> tuple[Array, Array]:
        """Every distinct context counts the same, and cells that change get a third of each batch or more."""
        inputs = np.concatenate([grid.inputs for grid in grids])
        choices = np.concatenate([grid.choices for grid in grids])
        targets = np.concatenate([grid.target for grid in grids])[:, None]
        hints = np.concatenate([repainted_nearby(grid, grid.target) for grid in grids])
        contexts = np.packbits(
            np.hstack([self.with_hints(inputs, choices, hints)[0], choices == targets]), axis=1
        )
        distinct = np.unique(np.ascontiguousarray(contexts).view(f"V{contexts.shape[1]}"), return_index=True)[
            1
        ]
        changed = choices[distinct, NO_COLOUR] != targets[distinct, 0]
        weights = np.where(changed, max(1, 0.5 * (~changed).sum() / max(changed.sum(), 1)), 1)
        rows = self.rng.choice(distinct, steps * BATCH, p=weights / weights.sum())
        inputs, choices = self.with_hints(inputs[rows], choices[rows], self.partly_hidden(hints[rows]))
        return inputs.reshape(steps, BATCH, -1), (choices == targets[rows]).reshape(steps, BATCH, -1)

    def partly_hidden(self, hints: Array) -> Array:
        """Hide what lies beyond a random line through the cell, as if growth came from the other side."""
        angles = self.rng.uniform(0, 2 * np.pi, (len(hints), 1))
        down, right = np.array(HINT_OFFSETS).T
        ahead = np.sin(angles) * down + np.cos(angles) * right
        return np.where(ahead < self.rng.choice([-9, 0, 0, 0, 9], (len(hints), 1)), hints, NO_COLOUR).astype(
            np.int8
        )

    def predict(self, grid: EncodedGrid) -> Array:
        """The probability of each colour at each cell."""
        inputs, choices = grid.inputs, grid.choices
        hints = np.full((len(inputs), len(HINT_OFFSETS)), NO_COLOUR, np.int8)
        chances = self.colour_chances(*self.with_hints(inputs, choices, hints))
        for _ in range(MOST_GROWTH_PASSES * self.growing):
            sure = np.where(chances.max(1) > 0.7, chances.argmax(1), choices[:, NO_COLOUR])
            seen, hints = hints, repainted_nearby(grid, sure)
            stale = (seen != hints).any(1)
            if not stale.any() or self.budget.out_of_time:
                break
            chances[stale] = self.colour_chances(
                *self.with_hints(inputs[stale], choices[stale], hints[stale])
            )
        return chances.reshape(*grid.shape, NO_COLOUR)

    def colour_chances(self, inputs: Array, choices: Array) -> Array:
        logits = self.network.forward(inputs.astype(np.float32))
        odds = np.exp(logits - logits.max(1, keepdims=True)) + 1e-20
        slots = choices + (NO_COLOUR + 1) * np.arange(len(odds))[:, None]
        totals = np.bincount(slots.ravel(), odds.ravel(), (NO_COLOUR + 1) * len(odds)).reshape(len(odds), -1)
        return np.asarray(totals[:, :NO_COLOUR] / totals[:, :NO_COLOUR].sum(1, keepdims=True))
