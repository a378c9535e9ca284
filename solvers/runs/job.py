"""One run, described by plain values so that another process or machine can play it."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arcprio import Agent, ArcprioError
from solvers.agents import AgentSpec
from solvers.base.files import refuse_overwriting
from solvers.games.disguise import DisguisedGame
from solvers.games.local import GameFiles
from solvers.games.sources import GameReference
from solvers.runs.loop import Demonstration, Run, RunResult, StepListener
from solvers.runs.recorder import RunRecorder
from solvers.weights import learner_weights, load_learner_weights, save_learner_weights

DEFAULT_MAX_ACTIONS = 4000


@dataclass(frozen=True)
class RunLimits:
    """A run ends at a win or at the first limit reached."""

    max_actions: int | None = None
    minutes: float | None = None

    @property
    def actions(self) -> int | None:
        return DEFAULT_MAX_ACTIONS if self.max_actions is None and self.minutes is None else self.max_actions

    @property
    def seconds(self) -> float | None:
        return None if self.minutes is None else 60 * self.minutes


@dataclass(frozen=True)
class RunJob:
    game: GameReference
    agent: AgentSpec
    label: str  # the agent's name in results
    seed: int
    limits: RunLimits
    disguise: bool = False
    load_weights: Path | None = None
    save_weights: Path | None = None
    record: Path | None = None
    after: Demonstration | None = None

    def source_files(self) -> list[Path]:
        return self.agent.source_files() + (self.game.files() if isinstance(self.game, GameFiles) else [])

    def build_agent(self) -> Agent:
        agent = self.agent.build(self.seed)
        if self.load_weights and not self.agent.weights_file:  # a variant's own settings win
            load_learner_weights(agent, self.load_weights)
        if self.save_weights:
            learner_weights(agent)  # an agent without weights is refused before the run, not after
        return agent

    def play(self, listeners: Iterable[StepListener] = ()) -> RunResult:
        """Raises if the run cannot be set up. Later faults are reported in the result."""
        if self.record or self.save_weights:
            refuse_overwriting([self.record, self.save_weights], self.source_files())
        refuse_overwriting([self.record], [self.load_weights, self.agent.weights_file])  # not save_weights
        with seeded_global_generators(self.seed):
            return self.play_with(self.build_agent(), list(listeners))

    def play_with(self, agent: Agent, listeners: list[StepListener]) -> RunResult:
        with ExitStack() as stack:
            if self.record:
                listeners.insert(0, stack.enter_context(closing(RunRecorder(self.record))))
            game = self.game.open()
            if self.disguise:
                game = DisguisedGame(game, self.seed)
            if self.limits.seconds:
                game.finish_by(time.monotonic() + self.limits.seconds)
            run = Run(game, agent, self.label, self.seed, listeners)
            run.play(self.limits.actions, self.limits.seconds, self.after)
        if self.save_weights and run.result.actions:
            try:
                save_learner_weights(agent, self.save_weights)
            except ArcprioError as error:
                run.fail(error)
        return run.result


@contextmanager
def seeded_global_generators(seed: int) -> Iterator[None]:
    """Other people's games and agents may draw from these; their runs should repeat too."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
