"""The one way to run an agent: a run is a process, which can crash, hang, print or swell and harm no other.

The process plays for as long as it is allowed, and tells its parent what it is doing. `bench` and `train`
allow a run all the time that it wants; `compete` hands out turns.
"""

import math
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy.random  # noqa: F401  (NumPy 2 loads it on first use; loaded now, all the forks share it)

from arcprio import Action, ArcprioError
from solvers.base.child import POLL_SECONDS, Child
from solvers.base.decoding import MEGABYTE
from solvers.base.machine import resident_bytes
from solvers.base.user_code import describe_exception
from solvers.games.local import require_engine
from solvers.runs.job import RunJob
from solvers.runs.loop import UNFINISHED, Checkpoint, Run, RunResult, Step

LOCAL_STALL_SECONDS = 30.0
REMOTE_STALL_SECONDS = 600.0  # a server may ask for long waits
RUN_START_SECONDS = 120.0
SCORECARD_CLOSING_SECONDS = 15.0
NAP_SECONDS = 0.02  # waking for every action would take a twelfth of a core from the runs
MESSAGES_AT_ONCE = 1000
WEIGHT_TRACE_ROWS = 64
COPIED_AT_FORK = 12 * MEGABYTE  # of the pages shared at a fork, those that soon get copied
SIGNALS_FROM_OUTSIDE = (9, 15)  # SIGKILL and SIGTERM, as from an operator or for want of memory

# What the process is doing. Each of its messages begins with one of these.
STARTING, DECIDING, SENDING, PAUSED, ENDED = "starting", "deciding", "sending", "paused", "ended"


@dataclass
class BenchRun:
    result: RunResult
    weights: list[list[float]] = field(default_factory=list)  # rows of: action, one weight per feature


class WeightTrace:
    """Samples a learner's weights into `rows`, ever more thinly, so that any run fits in 64."""

    def __init__(self, rows: list[list[float]]) -> None:
        self.rows, self.stride, self.has_weights = rows, 1, True

    def __call__(self, step: Step) -> None:
        if not self.has_weights or not step.chosen_by_agent or (step.result.actions - 1) % self.stride:
            return
        weights = step.telemetry.get("weights")
        if not isinstance(weights, list) or not all(isinstance(weight, int | float) for weight in weights):
            self.has_weights = False
        elif all(abs(weight) < 1e100 for weight in weights):  # not once they have diverged
            self.rows.append([step.result.actions, *weights])
            if len(self.rows) > WEIGHT_TRACE_ROWS:
                self.rows[:], self.stride = self.rows[::2], 2 * self.stride


class Reporter:
    """The playing side of the pipe."""

    def __init__(self, pipe: Any, job: RunJob, seconds: float) -> None:
        self.pipe, self.job, self.turn_ends = pipe, job, time.monotonic() + seconds
        self.run: Run | None = None
        self.told: object = None  # what the last whole result held, beside its count of actions

    def prepare(self, run: Run) -> None:
        self.run = run
        run.before_sending = lambda action: self.tell(SENDING, tuple(action))
        self.tell(DECIDING if self.job.checkpoint else SENDING, None)

    def tell(self, activity: str, content: object) -> None:
        try:
            self.pipe.send((activity, content))
        except OSError:  # the parent has given up on this run
            raise KeyboardInterrupt from None

    def __call__(self, step: Step) -> None:
        result = step.result
        if self.run and self.job.is_competing:
            self.tell(DECIDING, self.run.checkpoint())
        else:
            news = result.levels_completed, result.tokens
            self.tell(DECIDING, result.actions if news == self.told else result)
            self.told = news
        is_called_back = self.job.is_competing and self.pipe.poll()
        if (is_called_back or time.monotonic() >= self.turn_ends) and result.ended != "win":
            self.tell(PAUSED, None)
            while (seconds := self.pipe.recv()) is None:
                pass
            self.turn_ends = time.monotonic() + seconds


def play_and_report(pipe: Any, job: RunJob, seconds: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a scorecard gets closed
    reporter, weights = Reporter(pipe, job, seconds), list[list[float]]()
    with suppress(KeyboardInterrupt):
        try:
            result = job.play([WeightTrace(weights), reporter], reporter.prepare)
            agent_gave_out = bool(reporter.run and reporter.run.agent_gave_out)
        except (Exception, SystemExit) as error:
            result = reporter.run.result if reporter.run else first_result(job)
            result.error = str(error) if isinstance(error, ArcprioError) else describe_exception(error)
            result.ended, result.score = UNFINISHED, None
            agent_gave_out = reporter.run is None  # it could not be built
        sys.stdout.flush()
        reporter.tell(ENDED, (BenchRun(result, weights), agent_gave_out))


def first_result(job: RunJob) -> RunResult:
    if job.checkpoint:
        return job.checkpoint.result
    return job.earlier or RunResult(job.game.game_id, job.label, job.seed)


class RunProcess:
    """The parent's side. Call `listen` often, and `close` at the end."""

    def __init__(self, job: RunJob, seconds: float = math.inf) -> None:
        if job.game.kind == "local":
            require_engine()  # loaded once, for all the forks
        self.job, self.run = job, BenchRun(first_result(job))
        self.activity, self.silent_seconds, self.listened_at = STARTING, 0.0, time.monotonic()
        self.agent_gave_out = self.has_acted = False
        self.position = job.checkpoint
        self.played = list(job.checkpoint.played) if job.checkpoint else []
        self.unanswered = job.checkpoint.unanswered if job.checkpoint else None
        self.inherited_bytes = resident_bytes(os.getpid())
        self.child = Child(play_and_report, job, seconds, fork=True, quiet=job.is_competing)

    @property
    def result(self) -> RunResult:
        return self.run.result

    @property
    def checkpoint(self) -> Checkpoint | None:
        """None before the game has opened."""
        if self.position is None:
            return None
        return self.position._replace(played=self.played, unanswered=self.unanswered)

    def memory_bytes(self) -> int:
        return max(resident_bytes(self.child.pid) - self.inherited_bytes, 0) + COPIED_AT_FORK

    def allow(self, seconds: float) -> None:
        """Gives a paused run another turn."""
        self.activity, self.silent_seconds = DECIDING, 0.0
        self.child.send(seconds)

    def end_turn(self) -> None:
        """Asks it to pause after the action in hand."""
        self.child.send(None)
        self.listen()

    def listen(self) -> None:
        """Takes in what the process has said, and notices if it has died."""
        now = time.monotonic()
        self.silent_seconds += min(now - self.listened_at, 10 * POLL_SECONDS)  # being suspended is no hang
        self.listened_at = now
        has_ended = self.child.has_ended()
        self.read_messages(has_ended)
        if has_ended and self.activity != ENDED:
            is_outside = -(self.child.status or 0) in SIGNALS_FROM_OUTSIDE
            self.end("error", f"the run's process {self.child.cause_of_death}", is_outside)

    def read_messages(self, until_none_is_left: bool) -> None:
        count = 0
        with suppress(EOFError, OSError):
            while (until_none_is_left or count < MESSAGES_AT_ONCE) and self.child.pipe.poll():
                self.take(*self.child.pipe.recv())
                count += 1

    def take(self, activity: str, content: Any) -> None:
        self.activity, self.silent_seconds = activity, 0.0
        if activity == ENDED:
            self.run, self.agent_gave_out = content
        elif activity == SENDING:
            self.unanswered = Action(*content) if content else None
            self.has_acted = bool(content)
        elif isinstance(content, Checkpoint):
            self.played += [self.unanswered] if self.unanswered else []
            self.position, self.run.result, self.unanswered = content, content.result, None
        elif isinstance(content, RunResult):
            self.run.result = content
        elif content is not None:
            self.result.actions = content

    def stop(self, ending: str, cause: str) -> None:
        """Ends the process for a fault, which is the agent's unless the game was being waited for."""
        self.child.end(self.grace_seconds)
        was = self.activity
        self.read_messages(until_none_is_left=True)
        if self.activity == ENDED:  # it was given the time to close its scorecard
            self.activity = was
        self.end(ending, cause)

    def end(self, ending: str, cause: str, is_outside: bool = False) -> None:
        self.agent_gave_out = self.activity != SENDING
        self.activity, self.result.ended, self.result.error = ENDED, ending, cause
        if is_outside or not self.agent_gave_out:
            self.result.ended, self.result.score = UNFINISHED, None

    @property
    def grace_seconds(self) -> float:
        has_own_card = self.job.game.kind == "remote" and not self.job.is_competing
        return SCORECARD_CLOSING_SECONDS if has_own_card else 0

    def close(self) -> None:
        self.child.close(0 if self.activity == ENDED else self.grace_seconds)


def play_in_process(job: RunJob, stall_seconds: float | None = None) -> BenchRun:
    """A whole run. One that crashes or hangs keeps what it had scored."""
    if stall_seconds is None:
        stall_seconds = REMOTE_STALL_SECONDS if job.game.kind == "remote" else LOCAL_STALL_SECONDS
        if job.agent.name == "llm":
            stall_seconds = math.inf  # each of its requests has a limit of its own
    process = RunProcess(job)
    try:
        while process.activity != ENDED:
            time.sleep(NAP_SECONDS)
            process.listen()
            has_begun = process.result.level_count > 0
            patience = stall_seconds if has_begun else max(stall_seconds, RUN_START_SECONDS)
            if process.activity != ENDED and process.silent_seconds >= patience:
                process.stop("hung", f"no action for {patience:g} seconds (--stall-seconds allows longer)")
    finally:
        process.close()
    return process.run
