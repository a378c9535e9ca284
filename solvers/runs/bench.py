"""Agents x games x seeds, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.child import ChildFailed
from solvers.base.pool import run_jobs
from solvers.games.local import GameFiles
from solvers.runs.bench_folder import claimed_folder, load_run, save_run
from solvers.runs.job import RunJob
from solvers.runs.supervisor import BenchRun, supervise_run

MAX_BENCH_RUNS = 1_000_000


@dataclass
class Bench:
    """`runs` holds what has finished, by the job's index, whatever stops `play`."""

    jobs: Sequence[RunJob]
    folder: Path | None = None
    runs: dict[int, BenchRun] = field(default_factory=dict)

    @property
    def finished(self) -> list[BenchRun]:
        return [self.runs[index] for index in sorted(self.runs)]

    def play(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        stall_seconds: float | None = None,
        announce: Callable[[str], None] = lambda note: None,
    ) -> None:
        if scheduler and any(map(is_remote, self.jobs)):
            raise ArcprioError("a cluster cannot share one rate limit: give --scheduler games on disk")
        index_of = {id(job): index for index, job in enumerate(self.jobs)}
        missing = [job for index, job in enumerate(self.jobs) if index not in self.runs]
        missing.sort(key=lambda job: job.seed)  # so that a benchmark cut short is still balanced
        play = partial(supervise_run, stall_seconds=stall_seconds)
        versions = {file: version_of(file) for file in input_files(missing)}
        with closing(run_jobs(play, missing, workers, scheduler, in_thread=is_remote)) as outcomes:
            for job, run in outcomes:
                if isinstance(run, ChildFailed):  # a run's own faults are in its result
                    raise ArcprioError(f"a worker process {run}")
                if recording_failed(job, run):
                    raise ArcprioError(f"{run.result.error}; the same command plays that run again")
                if edited := [file for file, version in versions.items() if version_of(file) != version]:
                    cause = "changed during the benchmark; only earlier runs are kept"
                    raise ArcprioError(f"{edited[0]}: {cause}")
                if self.folder:
                    save_run(self.folder, job, run)
                self.runs[index_of[id(job)]] = run
                announce(f"{len(self.runs)} of {len(self.jobs)} in all")


def input_files(jobs: Sequence[RunJob]) -> set[Path]:
    """What each run reads anew."""
    files = {job.load_weights for job in jobs}
    for agent in {job.label: job.agent for job in jobs}.values():
        files.update([*agent.source_files(), agent.weights_file])
    for game in {job.game.game_id: job.game for job in jobs}.values():
        files.update(game.files() if isinstance(game, GameFiles) else ())
    return set(filter(None, files))


def version_of(file: Path) -> object:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None


def recording_failed(job: RunJob, run: BenchRun) -> bool:
    """Then the disk cut the run short, and its score says nothing of the agent."""
    return job.record is not None and f"{job.record.name}: cannot write" in (run.result.error or "")


def is_remote(job: RunJob) -> bool:
    return job.game.kind == "remote"


@contextmanager
def resumed_bench(jobs: Sequence[RunJob], folder: Path, retry_failed: bool) -> Iterator[Bench]:
    """Holds `folder` against other commands, and starts from the runs that it already has."""

    def kept(job: RunJob) -> BenchRun | None:
        run = load_run(folder, job)
        return None if not run or (run.result.error and retry_failed) or recording_failed(job, run) else run

    with claimed_folder(folder, jobs, adds_runs=not all(map(kept, jobs))):
        yield Bench(jobs, folder, {index: run for index, job in enumerate(jobs) if (run := kept(job))})
