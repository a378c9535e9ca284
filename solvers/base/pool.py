"""Jobs in parallel: in worker processes on this machine, or on a Dask cluster."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from arcprio import ArcprioError
from solvers.base.child import CALLED_OFF, Child, ChildFailed
from solvers.base.machine import usable_core_count
from solvers.base.user_code import describe_exception

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

ProgressFactory = Callable[[int, str], AbstractContextManager[Callable[[str], None]]]  # total, unit

CLUSTER_QUEUE = 1000
SCHEDULER_CONNECT_SECONDS = 5
WORKER_EXIT_SECONDS = 20  # a remote run needs time to close its scorecard


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    workers: int | None = None,
    scheduler: str | None = None,
    in_threads: bool = False,
) -> Generator[tuple[Job, Outcome | ChildFailed], None, None]:
    """Each job with `function(job)`, as it finishes; with ChildFailed instead if its worker died.

    The function, jobs and outcomes are pickled, unless they run `in_threads` here. Locally a job
    is drawn only when a worker is free, so `jobs` may be a generator that watches the clock. An exception
    in `function` is raised here. Close this generator (contextlib.closing) to end the jobs in hand.
    """
    workers, waiting = workers or usable_core_count(), iter(jobs)
    idle: SimpleQueue[Child] = SimpleQueue()
    running: dict[Future[Any], Job] = {}
    stop = threading.Event()

    def run_here(job: Job) -> Any:
        CALLED_OFF.set(stop)
        return function(job) if in_threads else run_in_worker(function, job, idle)

    try:
        with cluster_executor(scheduler) if scheduler else ThreadPoolExecutor(workers) as executor:
            try:
                while True:
                    for job in islice(waiting, (CLUSTER_QUEUE if scheduler else workers) - len(running)):
                        call: Any = (run_on_cluster, function, job) if scheduler else (run_here, job)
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


def run_in_worker(function: Callable[[Job], Any], job: Job, idle: SimpleQueue[Child]) -> Any:
    try:
        worker = idle.get_nowait()
    except Empty:
        worker = Child(serve_jobs)
    outcome = ask_worker(worker, function, job, check=lambda: None)
    if not isinstance(outcome, ChildFailed):
        idle.put(worker)
    return outcome


def run_on_cluster(function: Callable[[Job], Any], job: Job) -> Any:
    """A cluster's jobs get a process too: it has the same hash seed as here, and can be ended."""
    from distributed import get_worker

    dask = get_worker()
    task = dask.state.tasks[dask.get_current_task()]

    def check() -> None:
        if task.state == "cancelled":  # as when the command that sent it has ended
            raise ChildFailed("was called off")

    with closing(Child(serve_jobs)) as worker:
        return ask_worker(worker, function, job, check)


def ask_worker(worker: Child, function: Callable[[Job], Any], job: Job, check: Callable[[], None]) -> Any:
    """A worker that fails is closed."""
    try:
        worker.send((function, job))
        fault, outcome = worker.receive(check=check)
    except ChildFailed as failure:
        worker.close(WORKER_EXIT_SECONDS)
        return failure
    if fault:
        worker.close()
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
        if not client.nthreads():
            note = f"Waiting for a worker to join {address}; start one with `dask worker {address}`"
            logging.getLogger("arcprio").warning(note)
        yield client.get_executor(pure=False)
