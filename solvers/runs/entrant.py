"""One game of a competition run, played in turns and kept going when its agent fails."""

import math
import time

from arcprio import ArcprioError
from solvers.agents import AgentSpec
from solvers.base.errors import ReplyLost
from solvers.base.user_code import describe_exception
from solvers.games.game import Game
from solvers.games.remote import OpeningLost
from solvers.players.protocol import AgentStopped
from solvers.runs.contained import ContainedAgent
from solvers.runs.loop import MAX_LOST_IN_A_ROW, AgentFailed, Run

PLAIN_EXPLORER = AgentSpec("heuristic")
MAX_AGENT_FAILURES = 5
MAX_LOST_BEFORE_LEAVING = 3 * MAX_LOST_IN_A_ROW
MAX_REST_SECONDS = 30.0
SLOW_REPLY_SECONDS = 0.5


class Entrant:
    def __init__(self, game: Game, agent: ContainedAgent, max_actions: int | None) -> None:
        self.game, self.agent = game, agent
        self.max_actions = math.inf if max_actions is None else max_actions
        self.run = Run(game, agent, agent.spec.name, agent.seed)
        self.run.result.ended = "unplayed"
        self.turns = 0
        self.barren_seconds = 0.0  # played since the last cleared level
        self.rests_until = 0.0
        self.is_finished = False
        self.agent_failures: list[str] = []
        self.fault: Exception | None = None

    @property
    def rank(self) -> tuple[bool, float]:
        """The lowest plays next. Each cleared level buys a game another share of patience."""
        return self.turns > 0, self.barren_seconds / (1 + self.run.result.levels_completed)

    @property
    def is_held_up(self) -> bool:
        """By the server, so that it leaves its core idle."""
        sent_at = getattr(self.game, "sent_at", None)
        return sent_at is not None and time.monotonic() - sent_at > SLOW_REPLY_SECONDS

    def take_turn(self, seconds: float) -> None:
        """Never raises: a fault ends this game alone, and is kept in its result."""
        self.turns += 1
        try:
            if self.turns == 1:
                self.run.result.ended = "budget"
                self.run.start()
            self.play_for(seconds)
        except AgentStopped:
            self.is_finished, self.run.result.ended = True, "stopped"
        except Exception as error:  # even a bug of ours must not cost the other games
            self.is_finished = True
            if not self.agent.limits.is_called_off():
                self.fault, is_ours = error, isinstance(error, ArcprioError)
                self.run.fail(ArcprioError(error if is_ours else describe_exception(error)))
                if isinstance(error, OpeningLost):
                    self.run.result.ended = "lost"
        if self.is_finished:
            self.agent.close()

    def play_for(self, seconds: float) -> None:
        result, now = self.run.result, time.monotonic()
        ends = now + seconds
        while not self.run.won and result.actions < self.max_actions:
            if now >= ends or now < self.rests_until or self.agent.limits.is_called_off():
                return
            levels = result.levels_completed
            self.step(rest_seconds=min(seconds, MAX_REST_SECONDS))
            began, now = now, time.monotonic()
            self.barren_seconds += now - began
            if result.levels_completed > levels:
                self.barren_seconds = 0.0
        self.agent.leave(self.run.observation)
        self.is_finished = True

    def step(self, rest_seconds: float) -> None:
        try:
            self.run.step()
        except ReplyLost:  # several in a row: the server may recover
            if self.run.lost_in_a_row >= MAX_LOST_BEFORE_LEAVING:
                raise
            self.rests_until = time.monotonic() + rest_seconds
        except AgentFailed as error:
            if self.agent.limits.is_called_off() or len(self.agent_failures) >= MAX_AGENT_FAILURES:
                raise
            self.agent_failures.append(f"at action {self.run.result.actions + 1}, {error}")
            self.agent.close()
            self.agent.spec = PLAIN_EXPLORER
