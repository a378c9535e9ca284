"""Shares this machine's cores and memory among games that all have one deadline."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from solvers.agents import AgentSpec
from solvers.base.decoding import MEGABYTE
from solvers.base.machine import free_memory_bytes, usable_core_count
from solvers.games.sources import GameReference
from solvers.runs.entrant import AgentLimits, Entrant
from solvers.runs.job import RunJob, RunLimits
from solvers.runs.process import NAP_SECONDS, SENDING

TURNS_TO_A_SHARE = 3  # a turn is this fraction of a game's fair share of the time that is left
SHORTEST_TURN_SECONDS = 0.2
TURNS_PER_JOB = 4  # at once, when the server is holding some of them up
MAX_LIVE_AGENTS = 200  # each holds a file descriptor
AGENTS_SHARE_OF_MEMORY = 0.6
USEFUL_AGENT_BYTES = 512 * MEGABYTE
SLOW_DECISION_SECONDS = 600.0  # a scorecard closes after 15 idle minutes
MARGIN_SHARE, LONGEST_MARGIN_SECONDS = 0.05, 300.0  # of the time, kept for closing the scorecard
DECISION_SHARE, DECISION_SECONDS = 0.05, (2.0, 60.0)  # of the time, for one action; its least and most
START_SHARE, START_SECONDS = 0.25, (10.0, 120.0)  # the same for loading an agent
LAST_REPLIES_SECONDS, LAST_REPLIES_AFTER_SIGNAL = 10.0, 1.0  # for requests that are on their way at the end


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


def within(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])


class Turns:
    def __init__(self, rules: ContestRules) -> None:
        self.rules, seconds = rules, 60 * rules.minutes
        self.margin = min(LONGEST_MARGIN_SECONDS, 2 + MARGIN_SHARE * seconds, seconds / 2)
        self.play_until = time.monotonic() + seconds - self.margin
        self.jobs = rules.jobs or usable_core_count()
        self.memory = (rules.memory_mb or 0) * MEGABYTE or int(AGENTS_SHARE_OF_MEMORY * free_memory_bytes())
        usual_seconds = within(DECISION_SHARE * seconds, DECISION_SECONDS)
        if rules.agent.name == "llm":
            usual_seconds = SLOW_DECISION_SECONDS
        decision_seconds = rules.decision_seconds or usual_seconds
        self.limits = AgentLimits(
            decision_seconds=decision_seconds,
            start_seconds=max(decision_seconds, within(START_SHARE * seconds, START_SECONDS)),
            memory_bytes=max(self.memory // (2 * self.jobs), min(self.memory // 2, USEFUL_AGENT_BYTES)),
        )
        self.trial_seconds = min(self.limits.start_seconds, max(START_SHARE * seconds, START_SECONDS[0]))
        self.entrants: list[Entrant] = []
        self.interrupted = False

    def job_for(self, game: GameReference) -> RunJob:
        rules = self.rules
        limits = RunLimits(rules.max_actions, rules.minutes)  # the deadline is kept here, and comes sooner
        return RunJob(game, rules.agent, rules.agent.name, rules.seed, limits, is_competing=True)

    def enter(self, games: Iterable[GameReference], recording_of: Callable[[RunJob], Path | None]) -> None:
        jobs = map(self.job_for, games)
        self.entrants = [Entrant(replace(job, record=recording_of(job)), self.limits) for job in jobs]

    def interrupt(self, *_: object) -> None:
        self.interrupted = True

    @property
    def playing(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.is_playing]

    def hand_out(self, keep: Callable[[Entrant], None], on_turn: Callable[[str], None]) -> None:
        """Until every game has ended, or the time. `keep` is given each game whose result has moved on."""
        while not self.interrupted and time.monotonic() < self.play_until and not self.server_fault():
            if all(entrant.is_finished for entrant in self.entrants):
                return
            waiting = [each for each in self.entrants if not each.is_playing and not each.is_finished]
            waiting.sort(key=lambda entrant: entrant.rank)
            self.make_room(waiting)
            for entrant in waiting:
                if self.has_idle_core():
                    entrant.start_turn(self.turn_seconds(entrant))
                    levels = sum(entrant.run.result.levels_completed for entrant in self.entrants)
                    on_turn(f"{levels} levels, {(self.play_until - time.monotonic()) / 60:.1f} minutes left")
            time.sleep(NAP_SECONDS)
            for entrant in self.playing:
                before = entrant.run.result
                entrant.watch()
                now = entrant.run.result
                has_moved_on = (
                    now.level_count > before.level_count or now.levels_completed > before.levels_completed
                )
                if has_moved_on or not entrant.is_playing:
                    keep(entrant)

    def has_idle_core(self) -> bool:
        playing = self.playing
        busy = sum(not entrant.is_held_up for entrant in playing)
        return busy < self.jobs and len(playing) < TURNS_PER_JOB * self.jobs

    def make_room(self, waiting: list[Entrant]) -> None:
        """The least promising games lose their agents, and get new ones at their next turns."""
        for entrant in reversed(waiting[1:]):
            held = [other.memory_bytes for other in self.entrants if other.process]
            if sum(held) <= self.memory - self.limits.memory_bytes and len(held) < MAX_LIVE_AGENTS:
                return
            entrant.release()

    def turn_seconds(self, entrant: Entrant) -> float:
        unfinished = max(sum(not other.is_finished for other in self.entrants), self.jobs)
        fair_share = (self.play_until - time.monotonic()) * self.jobs / unfinished
        return max(fair_share / TURNS_TO_A_SHARE, SHORTEST_TURN_SECONDS if entrant.turns else 0.0)

    def server_fault(self) -> str | None:
        """A server that is gone ends every game."""
        errors = (entrant.run.result.error or "" for entrant in self.entrants if entrant.is_finished)
        return next((error for error in errors if error.startswith("cannot reach")), None)

    def stop(self) -> None:
        """Requests on their way get a moment to arrive, but cannot delay the close."""
        seconds = LAST_REPLIES_AFTER_SIGNAL if self.interrupted else LAST_REPLIES_SECONDS
        give_up = time.monotonic() + min(self.margin / 3, seconds)
        processes = [entrant.process for entrant in self.playing if entrant.process]
        for process in processes:
            process.end_turn()
        while any(each.activity == SENDING for each in processes) and time.monotonic() < give_up:
            time.sleep(NAP_SECONDS)
            for process in processes:
                process.listen()
        for entrant in self.entrants:
            entrant.release()
            if not self.interrupted:
                entrant.note_want_of_answers()
