"""Agents x games x seeds, on this machine's cores or on a Dask cluster."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from arcprio import ArcprioError
from solvers.agents import AgentSpec, parse_settings
from solvers.base.user_code import describe_exception
from solvers.runs.bench_folder import BenchFolder
from solvers.runs.job import RunJob
from solvers.runs.supervisor import BenchRun, supervise_run

MAX_BENCH_RUNS = 1_000_000
MAX_QUEUED_RUNS = 1000
SCHEDULER_CONNECT_SECONDS = 5


def parse_agent_variant(label: str, shared: Mapping[str, str]) -> AgentSpec:
    """`fomaml:eta=0.5:rate=0.1` or `mine.py:Mine:depth=2`. Its own settings win over the shared ones."""
    name, *assignments = re.split(r":(?=[\w -]+=[^:]*(?::[\w -]+=[^:]*)*$)", label)
    file, _, class_name = name.rpartition(":")
    if file.lower().endswith(".py"):
        name = f"{os.path.abspath(os.path.expanduser(file))}:{class_name}"  # a worker may be elsewhere
    return AgentSpec(name, {**shared, **parse_settings(assignments)})


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ArcprioError(
            "--scheduler needs the extra `cluster`: pip install 'dask[distributed]'"
        ) from error
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they log a lost scheduler as tracebacks
    try:
        client = Client(address, timeout=SCHEDULER_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArcprioError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


@dataclass
class Bench:
    """`runs` holds what has finished, by the job's index, whatever stops `play`."""

    jobs: Sequence[RunJob]
    out: Path | None = None
    retry_failed: bool = False

    def __post_init__(self) -> None:
        self.folder = BenchFolder(self.out, self.jobs) if self.out else None
        self.runs: dict[int, BenchRun] = {}
        for index, job in enumerate(self.jobs):
            run = self.folder.load(job) if self.folder else None
            if run and not (run.result.error and self.retry_failed):
                self.runs[index] = run

    @property
    def finished(self) -> list[BenchRun]:
        return [self.runs[index] for index in sorted(self.runs)]

    def play(
        self,
        workers: int,
        scheduler: str | None = None,
        stall_seconds: float | None = None,
        announce: Callable[[str], None] = lambda note: None,
    ) -> None:
        # Seed by seed, so that a benchmark cut short is still balanced.
        missing = sorted(set(range(len(self.jobs))) - set(self.runs), key=lambda i: (self.jobs[i].seed, i))
        if scheduler and any(job.game.kind == "remote" for job in self.jobs):
            raise ArcprioError("a cluster cannot share one rate limit: give --scheduler games on disk")
        stop = None if scheduler else threading.Event()
        waiting, running = iter(missing), dict[Future[BenchRun], int]()
        with cluster_executor(scheduler) if scheduler else ThreadPoolExecutor(workers) as executor:
            try:
                while len(self.runs) < len(self.jobs):
                    for index in islice(waiting, MAX_QUEUED_RUNS - len(running)):
                        running[executor.submit(supervise_run, self.jobs[index], stall_seconds, stop)] = index
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self.keep(running.pop(future), future)
                        announce(f"{len(self.runs)} of {len(self.jobs)} in all")
            finally:
                for future in running:
                    future.cancel()
                if stop:
                    stop.set()

    def keep(self, index: int, future: Future[BenchRun]) -> None:
        try:
            run = future.result()
        except CancelledError as error:
            raise ArcprioError("the Dask scheduler was lost, or it cancelled the runs") from error
        except Exception as error:  # a run's own faults are in its result; this is the machine's
            raise ArcprioError(f"a worker could not play its run: {describe_exception(error)}") from error
        if self.folder:
            self.folder.save(self.jobs[index], run)
        self.runs[index] = run
