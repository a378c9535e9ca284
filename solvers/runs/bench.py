"""Agents x games x seeds, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.child import ChildFailed
from solvers.base.pool import run_jobs
from solvers.base.sources import own_paths
from solvers.runs.bench_folder import claimed_folder, is_from_another_release, load_run, save_run
from solvers.runs.job import RunJob
from solvers.runs.process import BenchRun, play_in_process

MAX_BENCH_RUNS = 1_000_000


@dataclass
class Bench:
    """`runs` holds what has ended, by the job's index, whatever stops `play`. Finished runs are saved."""

    jobs: Sequence[RunJob]
    folder: Path | None = None
    runs: dict[int, BenchRun] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.reused = len(self.runs)

    @property
    def in_order(self) -> list[BenchRun]:
        return [self.runs[index] for index in sorted(self.runs)]

    def play(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        stall_seconds: float | None = None,
        announce: Callable[[str], None] = lambda note: None,
    ) -> None:
        if scheduler and any(job.game.kind == "remote" for job in self.jobs):
            raise ArcprioError("a cluster cannot share one rate limit: give --scheduler games on disk")
        index_of = {id(job): index for index, job in enumerate(self.jobs)}
        missing = [job for index, job in enumerate(self.jobs) if index not in self.runs]
        missing.sort(key=lambda job: job.seed)  # so that a benchmark cut short is still balanced
        play = partial(play_in_process, stall_seconds=stall_seconds)
        versions = {file: version_of(file) for file in (*input_files(missing), *own_paths().values())}
        with closing(run_jobs(play, missing, workers, scheduler)) as outcomes:
            for job, run in outcomes:
                if isinstance(run, ChildFailed):  # a run's own faults are in its result
                    raise ArcprioError(f"a worker process {run}")
                if edited := [file for file, version in versions.items() if version_of(file) != version]:
                    cause = "changed during the benchmark; only earlier runs are kept"
                    raise ArcprioError(f"{edited[0]}: {cause}")
                if self.folder and not run.result.is_unfinished:
                    save_run(self.folder, job, run)
                self.runs[index_of[id(job)]] = run
                announce(f"{len(self.runs)} of {len(self.jobs)} in all")


def input_files(jobs: Sequence[RunJob]) -> set[Path]:
    """What each run reads anew."""
    files = {job.load_weights for job in jobs}
    by_agent, by_game = {job.label: job for job in jobs}, {job.game.game_id: job for job in jobs}
    for job in (*by_agent.values(), *by_game.values()):  # the other jobs only repeat these files
        files.update(job.input_files())
    return set(filter(None, files))


def version_of(file: Path) -> object:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None


@contextmanager
def resumed_bench(jobs: Sequence[RunJob], folder: Path, retry_failed: bool) -> Iterator[Bench]:
    """Holds `folder` against other commands, and starts from the runs that it already has."""

    def stored() -> tuple[dict[int, BenchRun], set[int]]:
        """The runs to keep, and the indices of those to play again."""
        runs = {index: run for index, job in enumerate(jobs) if (run := load_run(folder, job))}
        retried = {index for index, run in runs.items() if retry_failed and run.result.error}
        return {index: run for index, run in runs.items() if index not in retried}, retried

    only_to_report = is_from_another_release(folder) and len(stored()[0]) == len(jobs)
    with claimed_folder(folder, jobs, only_to_report):
        kept, retried = stored()
        work = [replace(job, is_retry=True) if index in retried else job for index, job in enumerate(jobs)]
        yield Bench(work, folder, kept)
