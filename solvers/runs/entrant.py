"""One game of a competition run: played in turns, and carried on by a stand-in if its agent fails."""

import time
from dataclasses import dataclass, replace

from solvers.agents import AgentSpec
from solvers.base.decoding import MEGABYTE
from solvers.runs.job import RunJob
from solvers.runs.loop import NO_ANSWER, UNFINISHED, Checkpoint
from solvers.runs.process import (
    DECIDING,
    ENDED,
    PAUSED,
    SENDING,
    STARTING,
    BenchRun,
    RunProcess,
    first_result,
)

STRONG_STAND_IN, LIGHT_STAND_IN = "scout", "prio"  # the second is for when the first has failed
MAX_AGENT_FAILURES = 5
SLOW_REPLY_SECONDS = 0.5


@dataclass(frozen=True)
class AgentLimits:
    decision_seconds: float
    start_seconds: float
    memory_bytes: int


class Entrant:
    """It has a process from its first turn on, unless it has had to give up its memory."""

    def __init__(self, job: RunJob, limits: AgentLimits) -> None:
        self.job, self.limits = job, limits
        self.run = BenchRun(replace(first_result(job), ended="unplayed"))
        self.checkpoint: Checkpoint | None = None
        self.process: RunProcess | None = None
        self.turns = self.processes = self.agent_failures = self.memory_bytes = 0
        self.seconds_without_progress = 0.0  # played since the last cleared level
        self.is_finished = False

    @property
    def rank(self) -> tuple[bool, float]:
        """The lowest plays next. Each cleared level buys a game another share of patience."""
        return self.turns > 0, self.seconds_without_progress / (1 + self.run.result.levels_completed)

    @property
    def is_playing(self) -> bool:
        return self.process is not None and self.process.activity != PAUSED

    @property
    def is_held_up(self) -> bool:
        """By the server, so that it leaves its core idle."""
        process = self.process
        return bool(process and process.activity == SENDING and process.silent_seconds > SLOW_REPLY_SECONDS)

    def start_turn(self, seconds: float) -> None:
        self.turns += 1
        self.watched_at = time.monotonic()
        if self.process:
            self.process.allow(seconds)
        else:
            seed = self.job.seed + self.processes  # an agent that starts afresh should not repeat itself
            self.process = RunProcess(replace(self.job, seed=seed, checkpoint=self.checkpoint), seconds)
            self.processes += 1

    def watch(self) -> None:
        """Follows the turn in play, and ends an agent that is past its limits."""
        assert self.process
        process, levels = self.process, self.run.result.levels_completed
        process.listen()
        now = time.monotonic()
        self.seconds_without_progress += now - self.watched_at
        self.watched_at, self.run, self.memory_bytes = now, process.run, process.memory_bytes()
        if process.result.levels_completed > levels:
            self.seconds_without_progress = 0.0
        if fault := self.broken_limit(process):
            process.stop("error", f"agent {self.job.agent.name} {fault}")
        if process.activity == ENDED:
            self.release()
            if process.agent_gave_out and self.agent_failures < MAX_AGENT_FAILURES:
                self.call_stand_in()
            else:
                self.is_finished = True

    def broken_limit(self, process: RunProcess) -> str | None:
        if process.activity in (SENDING, ENDED):
            return None
        if self.memory_bytes > self.limits.memory_bytes:
            return f"outgrew its {self.limits.memory_bytes // MEGABYTE} MB of memory"
        is_first_action = process.activity == STARTING or not process.has_acted
        seconds = self.limits.start_seconds if is_first_action else self.limits.decision_seconds
        if process.activity in (STARTING, DECIDING) and process.silent_seconds >= seconds:
            return f"gave no answer for {seconds:g} s"
        return None

    def call_stand_in(self) -> None:
        self.agent_failures += 1
        result, has_failed = self.run.result, self.job.agent.name
        name = LIGHT_STAND_IN if has_failed in (STRONG_STAND_IN, LIGHT_STAND_IN) else STRONG_STAND_IN
        cause = f"at action {result.actions + 1}, {result.error or 'its tokens were spent'}"
        result.stand_in, result.fallback = name, result.fallback or cause
        result.ended, result.error = "budget", None
        if self.checkpoint:
            self.checkpoint = self.checkpoint._replace(result=result)
        self.job = replace(self.job, agent=AgentSpec(name), earlier=result)

    def release(self) -> None:
        """Ends its process, and keeps the place in the game."""
        if process := self.process:
            process.child.end()
            process.read_messages(until_none_is_left=True)
            process.close()
            self.run, self.checkpoint = process.run, process.checkpoint
            self.process, self.memory_bytes = None, 0

    def note_want_of_answers(self) -> None:
        """At the deadline: if the server has answered none of its actions, its 0 is not the agent's."""
        result = self.run.result
        has_asked = result.lost_replies or (self.checkpoint and self.checkpoint.unanswered)
        if result.ended == "budget" and has_asked and result.has_no_answer:
            result.ended, result.error, result.score = UNFINISHED, NO_ANSWER, None
