"""Runs somebody else's program on a puzzle, in a child process with limits.

This contains accidents (loops, crashes, floods of output). It is not a security sandbox: the
program can read and write the user's files and reach the network.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import ArcprioError, Array
from solvers.base.decoding import MEGABYTE, read_user_json
from solvers.puzzles.grids import grid_from_rows
from solvers.puzzles.tasks import Puzzle

PROGRAM_SECONDS = 10.0
PROGRAM_MEMORY_MB = 1024
PROGRAM_FILE_LIMIT = 8 * MEGABYTE
PROGRAM_START_SECONDS = 5.0  # the child times itself; the parent steps in this much later
LOADER_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT")  # Python may not start without

# Text, not a module: the child must start even where arcprio is one pasted file.
PROGRAM_RUNNER = """
import json, os, signal, sys, traceback

with open("job.json") as file:
    job = json.load(file)
report_path = os.path.abspath("report.json")
sys.path[:] = job["path"]
for name in job["hidden"]:
    os.environ.pop(name, None)
import numpy as np

def set_limits():
    import resource
    signal.setitimer(signal.ITIMER_REAL, job["seconds"])
    for name, value in job["limits"].items():
        try:
            resource.setrlimit(getattr(resource, name), (value, value))
        except (ValueError, OSError):
            pass

def describe(error):
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == "program.py"]
    return f"{type(error).__name__}: {error}"[:300] + (f" (line {lines[-1]})" if lines else "")

def call(function, form, rows):
    try:
        output = np.asarray(function(form(rows)))
        if output.ndim != 2 or output.size > 900:
            return None, f"returned an array of shape {output.shape}, not a grid"
        return output.astype(float).tolist(), ""
    except BaseException as error:
        return None, describe(error)

def run():
    scope = {"__name__": "program", "np": np}
    exec(compile(job["source"], "program.py", "exec"), scope)
    names = [name for name in job["names"] if callable(scope.get(name))]
    if not names:
        return {"error": "defines none of the functions " + ", ".join(job["names"])}
    function, tries = scope[names[0]], []
    forms = [np.array, lambda rows: [*map(list, rows)], lambda rows: tuple(map(tuple, rows))]
    if "np." not in job["source"] and "numpy" not in job["source"]:
        forms[:2] = forms[1::-1]
    for form in forms:
        train = [call(function, form, rows) for rows, _ in job["train"]]
        right = sum(got == wanted for (got, _), (_, wanted) in zip(train, job["train"]))
        if right == len(train):
            return {"train": train, "test": [call(function, form, rows) for rows in job["test"]]}
        tries.append(((right, sum(got is not None for got, _ in train)), train))
    return {"train": max(tries, key=lambda entry: entry[0])[1]}

if os.name == "posix":
    set_limits()
dump, leave = json.dumps, os._exit
try:
    report = run()
except BaseException as error:
    report = {"error": describe(error)}
with open(report_path, "w") as file:
    file.write(dump(report))
leave(0)
"""


@dataclass(frozen=True, eq=False)
class ProgramVerdict:
    """What a program did. An output is None where it failed or returned no valid grid."""

    train_outputs: tuple[Array | None, ...]  # one for each training pair
    train_matches: tuple[bool, ...]
    test_outputs: tuple[Array | None, ...]  # one for each test input; all None unless verified
    error: str  # the first exception or broken limit, in one line; "" for a program that only answers wrong
    seconds: float

    @property
    def verified(self) -> bool:
        """It reproduces every training output."""
        return all(self.train_matches)


def verify_program(
    source: str,
    puzzle: Puzzle,
    *,
    seconds: float = PROGRAM_SECONDS,
    memory_mb: int = PROGRAM_MEMORY_MB,
    import_folder: Path | None = None,
    stop: threading.Event | None = None,
) -> ProgramVerdict:
    """Run `source` on the training inputs and, if all outputs match, on the test inputs.

    The source defines `transform`, `solve_<id>`, `solve` or `main`, taking one grid. It is given a NumPy
    array, lists or tuples, whichever works, and finds `np` imported. `seconds` covers all its calls.
    It may import modules from `import_folder`. Setting `stop` ends it early. Safe to call from threads.
    """
    job = {
        "source": source,
        "names": ["transform", f"solve_{puzzle.id}", "solve", "main"],
        "train": [[before.tolist(), after.tolist()] for before, after in puzzle.train],
        "test": [grid.tolist() for grid in puzzle.test_inputs],
        "path": [os.path.abspath(entry) for entry in [*sys.path, import_folder] if entry],
        "hidden": LOADER_VARIABLES[:2],
        "seconds": max(seconds, 0.001),  # a timer of 0 never fires
        "limits": {"RLIMIT_AS": memory_mb * MEGABYTE, "RLIMIT_FSIZE": PROGRAM_FILE_LIMIT, "RLIMIT_CORE": 0},
    }
    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(prefix="arcprio-", ignore_cleanup_errors=True) as scratch:
            Path(scratch, "job.json").write_text(json.dumps(job))
            status = run_program_child(scratch, seconds + PROGRAM_START_SECONDS, stop)
            report = read_program_report(Path(scratch, "report.json"), status, seconds)
    except OSError as error:
        raise ArcprioError(f"cannot run a program: {error.strerror or error}") from error
    return judge_program_report(report, puzzle, time.monotonic() - started)


def run_program_child(scratch: str, patience: float, stop: threading.Event | None) -> int | None:
    """The child's exit status, or None if it had to be ended."""
    environment = {name: os.environ[name] for name in LOADER_VARIABLES if name in os.environ}
    environment |= {"HOME": scratch, "TMPDIR": scratch, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    child = subprocess.Popen(
        [sys.executable, "-B", "-s", "-c", PROGRAM_RUNNER],
        cwd=scratch,
        env=environment | {"PYTHONHASHSEED": "0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    deadline = time.monotonic() + patience
    try:
        while time.monotonic() < deadline and not (stop and stop.is_set()):
            with suppress(subprocess.TimeoutExpired):
                return child.wait(0.05)
        return None
    finally:
        if os.name == "posix":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)  # also whatever the program started
        child.kill()
        child.wait()


def read_program_report(file: Path, status: int | None, seconds: float) -> dict[str, Any]:
    if status is None or (os.name == "posix" and status == -signal.SIGALRM):
        return {"error": f"ran past the time limit of {seconds:g} s"}
    with suppress(ArcprioError):
        report = read_user_json(file, PROGRAM_FILE_LIMIT) if file.is_file() else None
        if isinstance(report, dict):
            return report
    return {"error": f"crashed with signal {-status}" if status < 0 else f"exited with status {status}"}


def judge_program_report(report: dict[str, Any], puzzle: Puzzle, seconds: float) -> ProgramVerdict:
    """The parent compares the grids itself, so a program that damages its interpreter gains nothing."""
    errors = [str(report["error"])] if "error" in report else []

    def outputs(part: str, count: int) -> tuple[Array | None, ...]:
        grids: list[Array | None] = [None] * count
        with suppress(TypeError, ValueError):
            for index, (rows, error) in zip(range(count), report.get(part, ())):
                grids[index] = grid_from_rows(rows)
                if grids[index] is None:
                    cause = error or "returned no grid of the colours 0 to 9, at most 30x30"
                    errors.append(f"{part} input {index + 1}: {cause}")
        return tuple(grids)

    train = outputs("train", len(puzzle.train))
    matches = tuple(
        got is not None and np.array_equal(got, pair[1]) for got, pair in zip(train, puzzle.train)
    )
    count = len(puzzle.test_inputs)
    test = outputs("test", count) if all(matches) else (None,) * count
    return ProgramVerdict(train, matches, test, " ".join(errors[0].split()) if errors else "", seconds)
