"""Runs the stored programs in parallel, and turns the verified ones' outputs into attempts."""

from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.decoding import read_user_text
from solvers.base.pool import run_jobs
from solvers.puzzles.grids import GridKey, key_from_grid
from solvers.puzzles.verifier import ProgramVerdict, verify_program
from solvers.results.attempts import MethodResults, ProgressFactory, Remarks, StoredAttempt
from solvers.results.reading.discovery import PROGRAM_SOURCE_LIMIT
from solvers.results.reading.matching import AttemptTable

Outputs = dict[tuple[int, GridKey], list[str]]  # the programs that gave a grid for a test input


@dataclass
class ProgramTally:
    run: int = 0
    verified: int = 0
    verified_with_truth: int = 0
    verified_but_wrong: int = 0
    errors: dict[str, str] = field(default_factory=dict)  # file -> its exception or the limit it broke


def run_stored_programs(
    table: AttemptTable,
    jobs: int | None,
    seconds: float,
    memory_mb: int,
    progress: ProgressFactory,
    remarks: Remarks,
) -> ProgramTally:
    work = [
        (name, puzzle_id, file)
        for name, method in table.methods.items()
        for puzzle_id, files in sorted(method.programs.items())
        for file in files
    ]

    sources: dict[Path, str] = {}

    def run(job: tuple[str, str, Path]) -> ProgramVerdict | ArcprioError:
        _, puzzle_id, file = job
        try:
            source = sources[file] = read_user_text(file, PROGRAM_SOURCE_LIMIT)
        except ArcprioError as error:
            return error
        puzzle = table.puzzle_set.puzzles[puzzle_id]
        return verify_program(source, puzzle, seconds=seconds, memory_mb=memory_mb, import_folder=file.parent)

    verdicts = {}
    finished = run_jobs(run, work, jobs, in_thread=lambda _: True)  # each program is a process of its own
    with progress(len(work), "program") as advance, closing(finished):
        for job, verdict in finished:
            verdicts[job] = verdict
            advance(job[1])
    tally = ProgramTally()
    outputs: dict[tuple[str, str], Outputs] = {}
    for name, puzzle_id, file in work:
        if isinstance(verdict := verdicts[name, puzzle_id, file], ArcprioError):
            remarks.problems.append(str(verdict))
            continue
        grids = [None if grid is None else key_from_grid(grid) for grid in verdict.test_outputs]
        tally_program(tally, file, verdict, grids, table.truth_keys(puzzle_id))
        given = outputs.setdefault((name, puzzle_id), {})
        for index, grid in enumerate(grids):
            if grid is not None:
                given.setdefault((index, grid), []).append(sources[file])
    for (name, puzzle_id), given in outputs.items():
        add_verified_outputs(table.methods[name], puzzle_id, given)
    return tally


def tally_program(
    tally: ProgramTally,
    file: Path,
    verdict: ProgramVerdict,
    grids: list[GridKey | None],
    truth: list[GridKey],
) -> None:
    tally.run += 1
    tally.verified += verdict.verified
    if verdict.verified and truth:
        tally.verified_with_truth += 1
        tally.verified_but_wrong += grids != truth
    if verdict.error:
        tally.errors[str(file)] = verdict.error


def add_verified_outputs(method: MethodResults, puzzle_id: str, given: Outputs) -> None:
    """The commonest output first. Grids that the method stored keep their places."""
    slots = method.attempts.setdefault(puzzle_id, {})
    for (index, grid), sources in sorted(given.items(), key=lambda item: -len(item[1])):
        same = (slot for slot, attempt in slots.items() if slot[0] == index and attempt.grid == grid)
        free = (
            (index, number) for number in count() if slots.get((index, number), StoredAttempt()).grid is None
        )
        slots[next(same, None) or next(free)] = StoredAttempt(grid, verified=True, program=sources[0])
