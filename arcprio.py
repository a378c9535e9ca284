"""Graph exploration of ARC-AGI-3 games with learned priorities, in NumPy alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

__version__ = "0.1.0"

Array = NDArray[Any]


class ArcprioError(Exception):
    """A fault that the user can put right; its message is one line."""


# Observation and action

RESET, CLICK, UNDO = 0, 6, 7
PALETTE_HEX = (
    "FFFFFF CCCCCC 999999 666666 333333 000000 E53AA3 FF7BCC "
    "F93C31 1E93FF 88D8F1 FFDC00 FF851B 921231 4FCC30 A356D6"
)
PALETTE = np.frombuffer(bytes.fromhex(PALETTE_HEX), np.uint8).reshape(16, 3)


class GameState(str, Enum):
    NOT_PLAYED = "NOT_PLAYED"
    NOT_FINISHED = "NOT_FINISHED"
    GAME_OVER = "GAME_OVER"
    WIN = "WIN"


@dataclass(frozen=True)
class Observation:
    """All that an agent may see. `frames` is the last action's animation."""

    frames: Sequence[Array]
    available_actions: Sequence[int]
    state: GameState = GameState.NOT_FINISHED
    levels_completed: int = 0

    @property
    def frame(self) -> Array:
        return np.asarray(self.frames[-1], np.uint8)


class Action(NamedTuple):
    """0 resets the level, 1 to 5 and 7 are keys, and 6 clicks column `x` of row `y`."""

    id: int
    x: int = 0
    y: int = 0


class Agent:
    """Only `act` is required of an agent."""

    def act(self, observation: Observation) -> Action:
        raise NotImplementedError

    def lose_track(self) -> None:
        """The next observation is not the outcome of the last action: a reply was lost."""

    def telemetry(self) -> dict[str, Any]:
        """What lay behind the last action, as JSON values."""
        return {}


# One tiny network


class Network:
    """Dense layers with ReLU between them. All weights are views into the one vector `params`."""

    def __init__(
        self, sizes: Sequence[int], rng: np.random.Generator, std: float | None = None, dtype: Any = float
    ) -> None:
        self.sizes = sizes
        self.params: Array = np.zeros(sum((a + 1) * b for a, b in pairwise(sizes)), dtype)
        self.layers = self.split(self.params)
        self.inputs: list[Array] = []
        for weights, _ in self.layers:
            weights[:] = rng.normal(0, np.sqrt(2 / len(weights)) if std is None else std, weights.shape)

    def split(self, vector: Array) -> list[tuple[Array, Array]]:
        layers, start = [], 0
        for a, b in pairwise(self.sizes):
            middle = start + a * b
            layers.append((vector[start:middle].reshape(a, b), vector[middle : middle + b]))
            start = middle + b
        return layers

    def forward(self, x: Array) -> Array:
        """Outputs for a batch of rows; remembers what `backward` needs."""
        self.inputs = []
        for weights, bias in self.layers:
            self.inputs.append(np.maximum(x, 0) if self.inputs else x)
            x = self.inputs[-1] @ weights + bias
        return x

    def backward(self, error: Array) -> Array:
        """d loss / d params, given d loss / d outputs of the last `forward`."""
        parts: list[Array] = []
        for depth in reversed(range(len(self.layers))):
            x = self.inputs[depth]
            parts += [error.sum(0), (x.T @ error).ravel()]
            if depth:
                error = (error @ self.layers[depth][0].T) * (x > 0)
        return np.concatenate(parts[::-1])


class Adam:
    """Descends `params` in place (Kingma and Ba, 2015)."""

    def __init__(self, params: Array, rate: float) -> None:
        self.params, self.rate, self.steps = params, rate, 0
        self.mean, self.square = np.zeros_like(params), np.zeros_like(params)

    def step(self, gradient: Array) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient * gradient - self.square)
        rate = self.rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.params -= rate * self.mean / (np.sqrt(self.square) + 1e-8)


def main() -> None:
    from solvers.commands.cli import cli

    cli()


if __name__ == "__main__":
    main()
