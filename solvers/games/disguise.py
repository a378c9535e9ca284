"""A game in other colours and mirrored, to show whether an agent leans on how games look."""

from dataclasses import replace

import numpy as np

from arcprio import CLICK, Action, Observation
from solvers.games.game import Game, Scorecard


class DisguisedGame(Game):
    """The seed picks a permutation of the colours and the axes to mirror. Keys are not remapped."""

    def __init__(self, game: Game, seed: int) -> None:
        self.game, self.game_id = game, game.game_id
        rng = np.random.default_rng([seed, *b"disguise"])
        self.colours = rng.permutation(16).astype(np.uint8)
        # Any four seeds in a row cover all four mirrorings.
        self.x_step, self.y_step = ((-1, 1), (1, -1), (-1, -1), (1, 1))[seed % 4]

    def start(self) -> Observation:
        observation = self.game.start()
        self.baselines, self.level_count = self.game.baselines, self.game.level_count
        return self.disguise(observation)

    def step(self, action: Action) -> Observation:
        if action.id == CLICK:
            action = Action(CLICK, range(64)[:: self.x_step][action.x], range(64)[:: self.y_step][action.y])
        return self.disguise(self.game.step(action))

    def disguise(self, observation: Observation) -> Observation:
        frames = [self.colours.take(frame[:: self.y_step, :: self.x_step]) for frame in observation.frames]
        return replace(observation, frames=frames)

    def finish_by(self, deadline: float) -> None:
        self.game.finish_by(deadline)

    def forbids_restarts(self) -> bool:
        return self.game.forbids_restarts()

    def account(self) -> Scorecard | None:
        return self.game.account()

    def close(self) -> Scorecard | None:
        return self.game.close()
