"""The competition run: every game once, on one scorecard, within one wall-clock budget."""

import copy
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from arcprio import ArcprioError
from solvers.agents import AgentSpec
from solvers.base.decoding import MEGABYTE
from solvers.base.errors import ServerUnreachable
from solvers.base.machine import free_memory_bytes, usable_core_count
from solvers.games.api_client import API_PATIENCE_SECONDS, ApiClient, ApiRefusal
from solvers.games.api_replies import stated_score
from solvers.games.game import Game
from solvers.games.practice import PracticeRecipe
from solvers.games.remote import CardGame, ServerCard
from solvers.games.sources import GameReference
from solvers.runs.contained import ContainedAgent, Containment
from solvers.runs.entrant import Entrant
from solvers.runs.loop import RunResult

TICK_SECONDS = 0.05
TURNS_TO_A_SHARE = 3  # a turn is this fraction of a game's fair share of the time that is left
SHORTEST_TURN_SECONDS = 0.2
TURNS_PER_JOB = 4  # at once, when the server is holding some of them up
MAX_LIVE_AGENTS = 200  # each holds a file descriptor
AGENTS_SHARE_OF_MEMORY = 0.6
USEFUL_AGENT_BYTES = 512 * MEGABYTE
SLOW_DECISION_SECONDS = 600.0  # a scorecard closes after 15 idle minutes
CARD_CLOSING_SECONDS = 60.0  # in competition mode the server first loads every unplayed game


@dataclass(frozen=True)
class ContestRules:
    agent: AgentSpec
    minutes: float
    seed: int = 0
    max_actions: int | None = None  # for each game
    jobs: int | None = None
    wait_seconds: float = 10.0  # for a server that is not up yet, or has gone down
    decision_seconds: float | None = None
    memory_mb: int | None = None  # for all the agents together
    competition_mode: bool = False


@dataclass
class ContestOutcome:
    card_id: str | None  # None in a rehearsal
    results: list[RunResult]
    fallbacks: dict[str, str]  # why the plain explorer took over, by game
    interrupted: bool
    errors: list[str]  # of the run as a whole
    is_closed: bool = False
    score: float | None = None  # the server's


class Turns:
    """This process holds every game's state; only the agents run elsewhere."""

    def __init__(self, rules: ContestRules) -> None:
        self.rules, seconds = rules, 60 * rules.minutes
        self.margin = min(300.0, 2 + seconds / 20, seconds / 2)
        self.play_until = time.monotonic() + seconds - self.margin
        self.jobs = rules.jobs or usable_core_count()
        self.memory = (rules.memory_mb or 0) * MEGABYTE or int(AGENTS_SHARE_OF_MEMORY * free_memory_bytes())
        usual = SLOW_DECISION_SECONDS if rules.agent.name == "llm" else min(60.0, max(2.0, seconds / 20))
        decision_seconds = rules.decision_seconds or usual
        self.limits = Containment(
            decision_seconds=decision_seconds,
            start_seconds=max(decision_seconds, min(120.0, max(10.0, seconds / 4))),
            memory_bytes=max(self.memory // (2 * self.jobs), min(self.memory // 2, USEFUL_AGENT_BYTES)),
            is_called_off=self.is_over,
        )
        self.entrants: list[Entrant] = []
        self.playing: dict[Entrant, threading.Thread] = {}
        self.turn_ended = threading.Event()
        self.interrupted = self.stopping = False

    def is_over(self) -> bool:
        return self.stopping or self.interrupted or time.monotonic() >= self.play_until

    def new_agent(self) -> ContainedAgent:
        return ContainedAgent(self.rules.agent, self.rules.seed, self.limits)

    def try_agent(self) -> None:
        """Call it before `play`, so that a misspelt agent does not use up the only scorecard."""
        with closing(self.new_agent()) as agent:
            agent.start(PracticeRecipe("click").open().start())

    def hand_out_turns(self, on_turn: Callable[[str], None]) -> None:
        while not self.is_over() and not self.server_fault():
            self.turn_ended.clear()
            waiting = [e for e in self.entrants if e not in self.playing and not e.is_finished]
            if not self.playing and all(entrant.is_finished for entrant in self.entrants):
                return
            waiting.sort(key=lambda entrant: entrant.rank)
            self.make_room(waiting)
            for entrant in waiting:
                if entrant.rests_until <= time.monotonic() and self.has_idle_core():
                    self.start_turn(entrant)
                    levels = sum(entrant.run.result.levels_completed for entrant in self.entrants)
                    on_turn(f"{levels} levels, {(self.play_until - time.monotonic()) / 60:.1f} minutes left")
            self.turn_ended.wait(TICK_SECONDS)

    def has_idle_core(self) -> bool:
        playing = list(self.playing)
        busy = sum(not entrant.is_held_up for entrant in playing)
        return busy < self.jobs and len(playing) < TURNS_PER_JOB * self.jobs

    def make_room(self, waiting: list[Entrant]) -> None:
        """The least promising games lose their agents, and get new ones at their next turns."""
        for entrant in reversed(waiting):
            held = [other.agent.memory for other in self.entrants if other.agent.memory]
            if sum(held) <= self.memory - self.limits.memory_bytes and len(held) < MAX_LIVE_AGENTS:
                return
            if entrant is not waiting[0]:
                entrant.agent.close()

    def start_turn(self, entrant: Entrant) -> None:
        unfinished = max(sum(not other.is_finished for other in self.entrants), self.jobs)
        fair_share = (self.play_until - time.monotonic()) * self.jobs / unfinished
        seconds = max(fair_share / TURNS_TO_A_SHARE, SHORTEST_TURN_SECONDS if entrant.turns else 0.001)

        def turn() -> None:
            try:
                entrant.take_turn(seconds)
            finally:
                del self.playing[entrant]
                self.turn_ended.set()

        self.playing[entrant] = thread = threading.Thread(target=turn, daemon=True)
        thread.start()

    def server_fault(self) -> str | None:
        faults = (entrant.fault for entrant in self.entrants)
        return next((str(fault) for fault in faults if isinstance(fault, ServerUnreachable)), None)

    def stop_playing(self) -> None:
        """Requests on their way get a moment to arrive, but cannot delay the close."""
        self.stopping = True
        give_up = time.monotonic() + min(self.margin / 3, 1.0 if self.interrupted else 10.0)
        for thread in list(self.playing.values()):
            if thread.is_alive():
                thread.join(max(give_up - time.monotonic(), 0))
        for entrant in self.entrants:
            entrant.agent.close()

    def interrupt(self, *_: object) -> None:
        self.interrupted = True

    def enter(self, games: Iterable[Game]) -> None:
        self.entrants = [Entrant(game, self.new_agent(), self.rules.max_actions) for game in games]

    def outcome(self, card_id: str | None) -> ContestOutcome:
        results = [copy.deepcopy(entrant.run.result) for entrant in self.entrants]  # a thread may linger
        fallbacks = {e.game.game_id: e.agent_failures[0] for e in self.entrants if e.agent_failures}
        fault = self.server_fault()
        for entrant, result in zip(self.entrants, results):
            was_cut_short = result.ended == "budget" and result.actions < entrant.max_actions
            if was_cut_short and (fault or self.interrupted):
                result.ended, result.error = "error" if fault else "interrupted", fault
        return ContestOutcome(card_id, results, fallbacks, self.interrupted, [fault] if fault else [])


class Rehearsal(Turns):
    """The same run on games in this process."""

    def __init__(self, games: Iterable[GameReference], rules: ContestRules) -> None:
        super().__init__(rules)
        self.enter(game.open() for game in games)

    def play(self, on_turn: Callable[[str], None] = lambda note: None) -> ContestOutcome:
        with signals_handled_by(self.interrupt):
            try:
                self.hand_out_turns(on_turn)
            finally:
                self.stop_playing()
        outcome = self.outcome(None)
        outcome.score = sum(result.score or 0.0 for result in outcome.results) / len(outcome.results)
        return outcome


class Contest(Turns):
    """On a server's scorecard."""

    def __init__(self, client: ApiClient, rules: ContestRules) -> None:
        super().__init__(rules)
        self.client, client.deadline = client, self.play_until + self.margin

    def play(self, on_turn: Callable[[str], None] = lambda note: None) -> ContestOutcome:
        """Raises only while no scorecard is open. Once one is, it gets closed."""
        with signals_handled_by(signal.default_int_handler):
            listings = self.wait_for_games()
        self.client.patience = max(self.rules.wait_seconds, API_PATIENCE_SECONDS)
        with signals_handled_by(self.interrupt):
            games = [CardGame(self.client, listing) for listing in listings]
            self.enter(games)
            card = ServerCard(self.client, self.rules.competition_mode)
            try:
                for game in games:
                    game.card = card
                self.hand_out_turns(on_turn)
            finally:
                self.stop_playing()
                outcome = self.close(card, games)
        return outcome

    def interrupt(self, *_: object) -> None:
        self.interrupted, self.client.patience = True, API_PATIENCE_SECONDS

    def wait_for_games(self) -> list[dict[str, Any]]:
        give_up = min(time.monotonic() + self.rules.wait_seconds, self.play_until)
        while True:
            try:
                if listings := self.client.list_games():
                    return listings
                raise ArcprioError(f"{self.client.name} lists no games")
            except ArcprioError as error:
                is_wrong_key = isinstance(error, ApiRefusal) and error.status in (401, 403)
                if is_wrong_key or time.monotonic() + 1 >= give_up:
                    raise
            time.sleep(1)

    def close(self, card: ServerCard, games: list[CardGame]) -> ContestOutcome:
        outcome = self.outcome(card.card_id)
        if outcome.errors:
            self.client.patience = API_PATIENCE_SECONDS
        final: dict[str, Any] = {}
        try:
            final, outcome.is_closed = card.close(min(max(self.margin / 3, 3.0), CARD_CLOSING_SECONDS)), True
        except ArcprioError as error:
            outcome.errors.append(f"the scorecard {card.card_id} is still open: {error}")
        outcome.score = stated_score(final)
        for game, result in zip(games, outcome.results):
            if account := game.account_on(final):
                result.adopt(account)
            elif not game.guid:
                result.score = 0.0  # as the competition counts a game that was not played
        return outcome


@contextmanager
def signals_handled_by(handler: Callable[..., Any]) -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal. Python delivers signals to the main thread only."""
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]  # nohup
    earlier = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)
