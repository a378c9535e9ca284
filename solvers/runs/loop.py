"""The play loop: one agent, one game, one run."""

import operator
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from arcprio import CLICK, RESET, Action, Agent, ArcprioError, GameState, Observation, offered_actions
from solvers.agents import describe_exception
from solvers.games.game import Game, GameIsOver, ReplyLost, Scorecard
from solvers.runs.score import game_score

MAX_LOST_IN_A_ROW = 6


@dataclass
class RunResult:
    game_id: str
    agent: str
    seed: int | None
    score: float | None = None
    levels_completed: int = 0
    actions: int = 0
    level_actions: list[int] = field(default_factory=list)
    agent_seconds: float = 0.0
    game_seconds: float = 0.0
    baselines: list[int] | None = None
    level_count: int = 0
    lost_replies: int = 0
    ended: str = "budget"  # or "win", "interrupted", "error"
    error: str | None = None

    def count_levels(self, levels_completed: int) -> None:
        """Charges the actions since the last cleared level to any level just cleared."""
        while len(self.level_actions) < levels_completed:
            self.level_actions.append(self.actions - sum(self.level_actions))
            self.levels_completed = len(self.level_actions)
            self.score = game_score(self.level_actions, self.baselines)


@dataclass(frozen=True)
class Step:
    """An action and its outcome. The first step is the free opening reset."""

    action: Action
    observation: Observation | None  # None when the reply was lost
    chosen_by_agent: bool
    result: RunResult  # the run so far


class Run:
    """`play` always closes the game and returns the result so far, whatever stopped it."""

    def __init__(
        self,
        game: Game,
        agent: Agent,
        agent_name: str,
        seed: int | None,
        listeners: Iterable[Callable[[Step], None]] = (),
    ) -> None:
        self.game, self.agent, self.listeners = game, agent, list(listeners)
        self.result = RunResult(game.game_id, agent_name, seed)
        self.observation: Observation
        self.lost_in_a_row = 0
        self.may_reset = False  # a reset before any other action on a level restarts the whole game

    def play(self, max_actions: int | None = None, seconds: float | None = None) -> RunResult:
        deadline = None if seconds is None else time.monotonic() + seconds
        try:
            self.start()
            while not self.won and (max_actions is None or self.result.actions < max_actions):
                if deadline is not None and time.monotonic() >= deadline:
                    break
                self.step()
        except KeyboardInterrupt:
            self.result.ended = "interrupted"
        except ArcprioError as error:
            self.fail(error)
        finally:
            self.close()
        return self.result

    @property
    def won(self) -> bool:
        return self.result.ended == "win"

    def start(self) -> None:
        observation = self.game.start()
        result = self.result
        result.level_count, result.baselines = self.game.level_count, self.game.baselines
        result.score = game_score([], result.baselines)
        self.observe(Action(RESET), observation, chosen_by_agent=False)

    def step(self) -> None:
        blind = self.lost_in_a_row > 0
        action = self.probe() if blind else self.decide()
        started = time.perf_counter()
        try:
            observation = self.game.step(action)
        except ReplyLost as error:
            self.count_lost_reply(action, error, chosen_by_agent=not blind)
            return
        except GameIsOver:
            if not blind or action.id == RESET:
                raise
            self.recover_from_unseen_ending()
            return
        finally:
            self.result.game_seconds += time.perf_counter() - started
        self.result.actions += 1
        if blind:
            self.lost_in_a_row = 0
            self.agent.lose_track()
        self.observe(action, observation, chosen_by_agent=not blind)

    def decide(self) -> Action:
        started = time.perf_counter()
        try:
            action = Action(*map(operator.index, self.agent.act(self.observation)))
        except (Exception, SystemExit) as error:
            raise ArcprioError(f"agent {self.result.agent} failed: {describe_exception(error)}") from error
        finally:
            self.result.agent_seconds += time.perf_counter() - started
        if fault := self.fault_in(action):
            raise ArcprioError(f"agent {self.result.agent} {fault}")
        return action

    def fault_in(self, action: Action) -> str | None:
        if self.observation.state != GameState.NOT_FINISHED:
            return (
                None if action.id == RESET else f"chose action {action.id} after a game over; only 0 is valid"
            )
        if action.id == RESET:
            return None if self.may_reset else "reset an untouched level, which would restart the whole game"
        if action.id not in self.observation.available_actions:
            return f"chose action {action.id}, which the game does not offer"
        if not (0 <= action.x < 64 and 0 <= action.y < 64):
            return f"clicked ({action.x}, {action.y}), outside the frame"
        return None

    def probe(self) -> Action:
        """The API cannot be asked for the state, so an action must bring it. A reset is never safe here."""
        return Action(min(offered_actions(self.observation), key=lambda action: action != CLICK))

    def count_lost_reply(self, action: Action, error: ReplyLost, chosen_by_agent: bool) -> None:
        """The action is counted, as it may have been applied; a scorecard settles that at the end."""
        self.result.actions += 1
        self.result.lost_replies += 1
        self.lost_in_a_row += 1
        self.emit(Step(action, None, chosen_by_agent, self.result))
        if self.lost_in_a_row >= MAX_LOST_IN_A_ROW:
            raise error

    def recover_from_unseen_ending(self) -> None:
        """A lost reply held a game over, or perhaps a win, which a reset would throw away."""
        last = self.observation
        on_last_level = self.result.levels_completed + 1 >= self.result.level_count
        if last.state == GameState.NOT_FINISHED and on_last_level and self.game.is_won() is not False:
            raise ArcprioError("the game ended while a reply was lost, and a reset might undo a win")
        self.observation = Observation(
            last.frames, last.available_actions, GameState.GAME_OVER, last.levels_completed
        )
        self.lost_in_a_row = 0
        self.agent.lose_track()

    def observe(self, action: Action, observation: Observation, chosen_by_agent: bool) -> None:
        if observation.levels_completed < self.result.levels_completed:
            raise ArcprioError("the game restarted from its first level; only the first run counts")
        self.may_reset = action.id != RESET and observation.levels_completed == self.result.levels_completed
        self.observation = observation
        self.result.count_levels(observation.levels_completed)
        if observation.state == GameState.WIN:
            self.result.ended = "win"
        self.emit(Step(action, observation, chosen_by_agent, self.result))

    def emit(self, step: Step) -> None:
        for listener in self.listeners:
            listener(step)

    def fail(self, error: ArcprioError) -> None:
        if self.result.error is None:
            self.result.ended, self.result.error = "error", str(error)

    def close(self) -> None:
        try:
            if scorecard := self.game.close():
                self.adopt(scorecard)
        except ArcprioError as error:
            self.fail(error)

    def adopt(self, scorecard: Scorecard) -> None:
        """The server knows which lost actions it applied, and may know baselines that it did not list."""
        result = self.result
        result.actions, result.level_actions = scorecard.actions, scorecard.level_actions
        result.levels_completed = len(result.level_actions)
        result.baselines = result.baselines or scorecard.baselines
        ours = game_score(result.level_actions, result.baselines)
        result.score = scorecard.score if ours is None else ours
