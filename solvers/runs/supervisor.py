"""Plays a job under watch, so that a run which crashes or hangs keeps its score and harms no other."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy.random  # noqa: F401  (NumPy 2 loads it on first use; loaded now, all the forks share it)

from arcprio import ArcprioError
from solvers.base.child import Child, ChildFailed, ChildSilent
from solvers.base.user_code import describe_exception
from solvers.games.local import require_engine
from solvers.runs.job import RunJob
from solvers.runs.loop import RunResult, Step

LOCAL_STALL_SECONDS = 30.0
REMOTE_STALL_SECONDS = 600.0  # a server may ask for long waits
RUN_START_SECONDS = 120.0
SCORECARD_CLOSING_SECONDS = 15.0
NAP_SECONDS = 0.02  # waking for every action would take a twelfth of a core from the other runs
WEIGHT_TRACE_ROWS = 64


@dataclass
class BenchRun:
    result: RunResult
    weights: list[list[float]] = field(default_factory=list)  # rows of: action, one weight per feature

    @classmethod
    def unplayed(cls, job: RunJob) -> "BenchRun":
        return cls(RunResult(job.game.game_id, job.label, job.seed))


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


def play_and_report(pipe: Any, job: RunJob) -> None:
    """The playing side. It sends the run at the start and at each level, else its actions, and None last."""
    run, levels = BenchRun.unplayed(job), -1

    def report(step: Step) -> None:
        nonlocal levels
        run.result = step.result
        try:
            pipe.send(run.result.actions if run.result.levels_completed == levels else run)
        except OSError:  # the supervisor has given up on this run
            raise KeyboardInterrupt from None
        levels = run.result.levels_completed

    with suppress(OSError), pipe:
        pipe.send(run)
        try:
            run.result = job.play([WeightTrace(run.weights), report])
        except (Exception, SystemExit) as error:
            run.result.ended = "error"
            run.result.error = str(error) if isinstance(error, ArcprioError) else describe_exception(error)
        sys.stdout.flush()
        pipe.send(run)
        pipe.send(None)


def supervise_run(job: RunJob, stall_seconds: float | None) -> BenchRun:
    """A remote game runs in a thread, to share this process's rate limit.

    Any other runs in a process of its own, so that no run sees another's globals.
    """
    is_remote = job.game.kind == "remote"
    is_slow = is_remote or job.agent.name == "llm"
    stall_seconds = stall_seconds or (REMOTE_STALL_SECONDS if is_slow else LOCAL_STALL_SECONDS)
    if job.game.kind == "local":
        require_engine()  # loaded once, for all the forks
    run, patience = BenchRun.unplayed(job), max(stall_seconds, RUN_START_SECONDS)
    child = Child(play_and_report, job, how="thread" if is_remote else "fork")
    try:
        while (message := child.receive(patience)) is not None:
            patience = stall_seconds
            if isinstance(message, BenchRun):
                run = message
            else:
                run.result.actions = message
                if not child.pipe.poll():
                    time.sleep(NAP_SECONDS)
    except ChildSilent:
        run.result.ended = "hung"
        run.result.error = f"no action for {patience:g} seconds (--stall-seconds allows longer)"
    except ChildFailed as failure:
        run.result.ended, run.result.error = "error", f"the run's process {failure}"
    finally:
        child.close(SCORECARD_CLOSING_SECONDS if is_remote else 0)
    return run
