"""Jobs in parallel: in worker processes on this machine, or on a Dask cluster."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from arcprio import ArcprioError
from solvers.base.child import CALLED_OFF, Child, ChildFailed
from solvers.base.machine import usable_core_count
from solvers.base.user_code import describe_exception

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CLUSTER_QUEUE = 1000
SCHEDULER_CONNECT_SECONDS = 5
WORKER_EXIT_SECONDS = 5


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    workers: int | None = None,
    scheduler: str | None = None,
    in_thread: Callable[[Job], bool] = lambda job: False,
) -> Generator[tuple[Job, Outcome | ChildFailed], None, None]:
    """Each job with `function(job)`, as it finishes; with ChildFailed instead if its worker died.

    The function, jobs and outcomes are pickled, except for a local job that is `in_thread`. Locally a job
    is drawn only when a worker is free, so `jobs` may be a generator that watches the clock. An exception
    in `function` is raised here. Close this generator (contextlib.closing) to end the jobs in hand.
    """
    workers, waiting = workers or usable_core_count(), iter(jobs)
    idle: SimpleQueue[Child] = SimpleQueue()
    running: dict[Future[Any], Job] = {}
    stop = threading.Event()

    def run_here(job: Job) -> Any:
        CALLED_OFF.set(stop)
        return function(job) if in_thread(job) else run_in_worker(function, job, idle)

    try:
        with cluster_executor(scheduler) if scheduler else ThreadPoolExecutor(workers) as executor:
            try:
                while True:
                    for job in islice(waiting, (CLUSTER_QUEUE if scheduler else workers) - len(running)):
                        call: Any = (run_in_worker, function, job) if scheduler else (run_here, job)
                        running[executor.submit(*call)] = job
                    if not running:
                        return
                    for future in wait(running, 0.5, FIRST_COMPLETED).done:  # wakes for a missed signal
                        yield running.pop(future), outcome_of(future)
            finally:
                stop.set()
                for future in running:
                    future.cancel()
    finally:
        while not idle.empty():
            idle.get().close()


def outcome_of(future: Future[Any]) -> Any:
    try:
        return future.result()
    except CancelledError as error:
        raise ArcprioError("the Dask scheduler was lost, or it cancelled the jobs") from error
    except ArcprioError:
        raise
    except Exception as error:
        raise ArcprioError(f"a worker could not do its job: {describe_exception(error)}") from error


def run_in_worker(function: Callable[[Job], Any], job: Job, idle: SimpleQueue[Child] | None = None) -> Any:
    """A cluster's jobs get a process too, so that they meet the same hash seed and threads as here."""
    try:
        worker = idle.get_nowait() if idle else Child(serve_jobs)
    except Empty:
        worker = Child(serve_jobs)
    try:
        worker.send((function, job))
        fault, outcome = worker.receive()
    except ChildFailed as failure:
        worker.close(WORKER_EXIT_SECONDS)
        return failure
    (idle.put if idle else Child.close)(worker)
    if fault:
        raise ArcprioError(fault)
    return outcome


def serve_jobs(pipe: Any) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that a job can tidy up
    while True:
        try:
            function, job = pipe.recv()
            pipe.send((None, function(job)))
        except ArcprioError as error:
            pipe.send((str(error), None))
        except Exception as error:  # if the pipe has closed, this fails too and ends the worker
            pipe.send((f"a worker could not do its job: {describe_exception(error)}", None))


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise ArcprioError("--scheduler needs the extra `cluster`: pip install 'dask[distributed]'") from None
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they log a lost scheduler as tracebacks
    try:
        client = Client(address, timeout=SCHEDULER_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArcprioError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)
