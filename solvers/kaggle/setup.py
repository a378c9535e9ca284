"""Inside the notebook, before any game: the entry's files, its setup script, and a trial of its agent."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.process_tree import Script
from solvers.base.sources import included_folder
from solvers.kaggle.entry import KAGGLE_INPUT
from solvers.runs.trial import try_agent
from solvers.runs.turns import ContestRules, Turns

TRIAL_ACTIONS = 50
SETUP_POLL_SECONDS = 1.0
# What a setup script that was left out may be the cause of.
UNPREPARED_SIGNS = ("ModuleNotFoundError", "FileNotFoundError", "Connection", "cannot reach")


def install_toolkit() -> None:
    """Kaggle lacks what framework agents import, but the competition's data holds the wheels."""
    wheels = [found for depth in ("*", "*/*") for found in glob(f"{KAGGLE_INPUT}/{depth}/arc_agi_3_wheels")]
    if wheels and not importlib.util.find_spec("arcengine"):
        install = ["pip", "install", "--quiet", "--no-index", "--find-links", wheels[0], "arc-agi"]
        subprocess.run([sys.executable, "-m", *install], check=False)
        importlib.invalidate_caches()


def try_entry(rules: ContestRules) -> str:
    return try_agent(rules.agent, rules.seed, TRIAL_ACTIONS, Turns(rules).limits.start_seconds)


class Setup:
    """A script to run first. It may end, leave a server behind, or go on running as `llm`'s server."""

    def __init__(self, script: str | None) -> None:
        self.script = script
        self.running: Script | None = None
        self.is_left_out = bool(script) and lacks_inputs(f"{script} {text_of(str(script))}")
        self.log = Path(tempfile.gettempdir(), f"arcprio-setup-{os.getpid()}.log")
        if script and not self.is_left_out:
            with self.log.open("wb") as log:
                self.running = Script(
                    [sys.executable if script.lower().endswith(".py") else "bash", script], log
                )

    def then_try(self, rules: ContestRules, seconds: float) -> str:
        """`llm` is tried until its server answers; any other agent, once the script has ended."""
        give_up, is_served = time.monotonic() + seconds, rules.agent.name == "llm"
        while self.running:
            status, is_late = self.running.process.poll(), time.monotonic() >= give_up
            if status or (is_late and status is None and not is_served):
                cause = f"failed with status {status}" if status else f"did not end within {seconds:g} s"
                raise ArcprioError(f"{self.script}: {cause}: {' '.join(text_of(self.log).split())[-300:]}")
            if is_late or (status == 0 and not (is_served and self.running.signal_group(0))):
                break
            if is_served:
                try:
                    return try_entry(rules)
                except ArcprioError as error:
                    if not any(sign in str(error) for sign in ("cannot reach", "no reply", "status 503")):
                        raise
            time.sleep(SETUP_POLL_SECONDS)
        return try_entry(rules)

    def excuses(self, error: ArcprioError) -> bool:
        """Is the failure for want of what only Kaggle has?"""
        is_unprepared = self.is_left_out and any(sign in str(error) for sign in UNPREPARED_SIGNS)
        return is_unprepared or lacks_inputs(str(error))

    def close(self) -> None:
        if self.running:
            self.running.close()
            self.log.unlink(missing_ok=True)


def text_of(file: str | Path) -> str:
    return Path(file).read_text("utf-8", "replace") if os.path.isfile(file) else ""


def lacks_inputs(text: str) -> bool:
    return KAGGLE_INPUT in text and not os.path.isdir(KAGGLE_INPUT)


@contextmanager
def among_own_files(folder: str) -> Iterator[None]:
    """Whatever the agent writes stays out of the notebook's output."""
    before, place = os.getcwd(), Path(included_folder(), folder)
    with tempfile.TemporaryDirectory(prefix="arcprio-", ignore_cleanup_errors=True) as empty:
        if included_folder().exists():
            place.mkdir(parents=True, exist_ok=True)
        os.chdir(place if place.exists() else empty)
        try:
            yield
        finally:
            os.chdir(before)
