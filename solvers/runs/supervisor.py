"""Plays a job under watch, so that a run which crashes or hangs keeps its score and harms no other."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from arcprio import Agent, ArcprioError
from solvers.base.user_code import describe_exception
from solvers.runs.job import RunJob
from solvers.runs.loop import RunResult, Step
from solvers.runs.telemetry import WeightTrace

LOCAL_STALL_SECONDS = 30.0
REMOTE_STALL_SECONDS = 600.0  # a server may ask for long waits
WORKER_START_SECONDS = 120.0
SCORECARD_CLOSING_SECONDS = 15.0
SUPERVISOR_POLL_SECONDS = 0.1


@dataclass
class BenchRun:
    result: RunResult
    weights: list[list[float]] = field(default_factory=list)  # rows of: action, one weight per feature


class RunReporter:
    """The playing side. It sends the result at each level, and counts actions in shared memory."""

    def __init__(self, job: RunJob, pipe: Connection, actions: Any, stopped: Any) -> None:
        self.job, self.pipe, self.actions, self.stopped = job, pipe, actions, stopped
        self.run, self.levels = BenchRun(RunResult(job.game.game_id, job.label, job.seed)), -1

    def play(self) -> None:
        self.send(final=False)
        try:
            self.run.result = self.job.play(self.listen)
        except (Exception, SystemExit) as error:
            self.run.result.ended = "error"
            self.run.result.error = (
                str(error) if isinstance(error, ArcprioError) else describe_exception(error)
            )
        sys.stdout.flush()
        self.send(final=True)

    def listen(self, agent: Agent) -> list[Any]:
        return [WeightTrace(agent, self.run.weights), self.report]

    def report(self, step: Step) -> None:
        self.run.result, self.actions.value = step.result, step.result.actions
        if step.result.levels_completed != self.levels:
            self.levels = step.result.levels_completed
            self.send(final=False)
        if self.stopped.value:
            raise KeyboardInterrupt

    def send(self, final: bool) -> None:
        with suppress(OSError):  # the supervisor has given up on this run
            self.pipe.send((self.run, final))

    def play_as_process(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the supervisor
        os.dup2(2, 1)  # what games and agents print stays out of the results
        threading.Thread(target=self.exit_with_supervisor, daemon=True).start()
        self.play()

    def exit_with_supervisor(self) -> None:
        with suppress(EOFError, OSError):
            self.pipe.recv()
        os._exit(1)


def run_process_context(needs_engine: bool) -> Any:
    """Each run gets a fresh process, so none sees another's globals. A fork server makes that cheap."""
    os.environ.setdefault("PYTHONHASHSEED", "0")
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if multiprocessing.current_process().daemon:
        multiprocessing.current_process().daemon = False  # a Dask worker, which could not have children
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(["numpy.random", *["arcengine"] * needs_engine])
    return multiprocessing.get_context("forkserver")


class RunSupervisor:
    """A remote game runs in a thread, to share this process's rate limit; any other in a process."""

    def __init__(self, job: RunJob, stall_seconds: float | None, stop: threading.Event | None) -> None:
        self.remote, self.stop = job.game.kind == "remote", stop or threading.Event()
        self.stall_seconds = stall_seconds or (REMOTE_STALL_SECONDS if self.remote else LOCAL_STALL_SECONDS)
        self.pipe, far_end = multiprocessing.Pipe()
        counters = multiprocessing.RawValue("q"), multiprocessing.RawValue("b")
        self.reporter = RunReporter(job, far_end, *counters)
        self.run = self.reporter.run

    def play(self) -> BenchRun:
        with self.pipe, self.reporter.pipe:
            if self.remote:
                self.play_in_thread()
            else:
                self.play_in_process()
        return self.run

    def play_in_thread(self) -> None:
        thread = threading.Thread(target=self.reporter.play, daemon=True)
        thread.start()
        self.follow()
        self.reporter.stopped.value = 1
        thread.join(SCORECARD_CLOSING_SECONDS)

    def play_in_process(self) -> None:
        context = run_process_context(needs_engine=self.reporter.job.game.kind == "local")
        process = context.Process(target=self.reporter.play_as_process)
        process.start()
        self.reporter.pipe.close()
        try:
            self.follow()
        except (EOFError, ConnectionError):
            process.join(self.stall_seconds)
            self.end("error", f"the run's process died with exit code {process.exitcode}")
        finally:
            process.kill()
            process.join()

    def follow(self) -> None:
        """Counts polls and not the clock, so that suspending the whole benchmark is no hang."""
        actions, idle, patience = 0, 0.0, max(self.stall_seconds, WORKER_START_SECONDS)
        while idle < patience:
            if self.stop.is_set():
                self.run = BenchRun(RunResult(self.run.result.game_id, "", None, ended="interrupted"))
                return
            if self.pipe.poll(SUPERVISOR_POLL_SECONDS):
                self.run, final = self.pipe.recv()
                if final:
                    return
                idle, patience = 0.0, self.stall_seconds
            elif self.reporter.actions.value != actions:
                actions, idle = self.reporter.actions.value, 0.0
            else:
                idle += SUPERVISOR_POLL_SECONDS
        self.end("hung", f"no action for {patience:g} seconds (--stall-seconds allows longer)")

    def end(self, ending: str, error: str) -> None:
        result = self.run.result
        result.actions, result.ended, result.error = self.reporter.actions.value, ending, error


def supervise_run(job: RunJob, stall_seconds: float | None, stop: threading.Event | None = None) -> BenchRun:
    return RunSupervisor(job, stall_seconds, stop).play()
