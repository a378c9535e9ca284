"""Inside the notebook, before any game: the entry's files, its setup script, and a trial of its agent."""

import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from glob import glob
from pathlib import Path

from arcprio import ArcprioError
from solvers.games.sources import GameSource
from solvers.kaggle.entry import KAGGLE_INPUT
from solvers.players.agent_files import unpacked_folder
from solvers.runs.contained import ContainedAgent
from solvers.runs.contest import ContestRules, Turns
from solvers.runs.loop import Run

TRIAL_GAMES = ("practice-click", "practice-walk")  # an agent may know only clicks, or only keys
TRIAL_ACTIONS = 50
TRIAL_SECONDS = 10.0  # after which no further action is asked for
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


def try_agent(rules: ContestRules) -> str:
    """Raises if it fails in every trial game. Otherwise says how it went."""
    faults: list[str] = []
    limits = replace(Turns(rules).limits, is_called_off=lambda: False)
    for name in TRIAL_GAMES:
        with closing(ContainedAgent(rules.agent, rules.seed, limits)) as agent:
            run = Run(GameSource().find(name).open(), agent, rules.agent.name, rules.seed)
            result = run.play(TRIAL_ACTIONS, TRIAL_SECONDS)
        if result.ended == "interrupted":
            raise KeyboardInterrupt
        if not (fault := result.error or result.fallback):
            warnings = "".join(f" WARNING: in {TRIAL_GAMES[0]}, {fault}." for fault in faults)
            return f"{rules.agent.name} works here: it took {result.actions} actions in {name}.{warnings}"
        faults.append(fault)
    raise ArcprioError(faults[0])


class Setup:
    """A script to run first. It may end, leave a server behind, or go on running as `llm`'s server."""

    def __init__(self, script: str | None) -> None:
        self.script, self.process = script, None
        self.is_left_out = bool(script) and lacks_inputs(f"{script} {text_of(str(script))}")
        self.log = Path(tempfile.gettempdir(), f"arcprio-setup-{os.getpid()}.log")
        if script and not self.is_left_out:
            with self.log.open("wb") as log:
                self.process = subprocess.Popen(
                    [sys.executable if script.lower().endswith(".py") else "bash", script],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )

    def then_try(self, rules: ContestRules, seconds: float) -> str:
        """`llm` is tried until its server answers; any other agent, once the script has ended."""
        give_up, is_served = time.monotonic() + seconds, rules.agent.name == "llm"
        while self.process:
            status, is_late = self.process.poll(), time.monotonic() >= give_up
            if status or (is_late and status is None and not is_served):
                cause = f"failed with status {status}" if status else f"did not end within {seconds:g} s"
                raise ArcprioError(f"{self.script}: {cause}: {' '.join(text_of(self.log).split())[-300:]}")
            if is_late or (status == 0 and not (is_served and self.signal(0))):
                break
            if is_served:
                try:
                    return try_agent(rules)
                except ArcprioError as error:
                    if not any(sign in str(error) for sign in ("cannot reach", "no reply", "status 503")):
                        raise
            time.sleep(SETUP_POLL_SECONDS)
        return try_agent(rules)

    def excuses(self, error: ArcprioError) -> bool:
        """Is the failure for want of what only Kaggle has?"""
        is_unprepared = self.is_left_out and any(sign in str(error) for sign in UNPREPARED_SIGNS)
        return is_unprepared or lacks_inputs(str(error))

    def signal(self, number: int) -> bool:
        """To the script and all that it started. False if none is left."""
        with suppress(OSError, AttributeError):  # Windows has no groups
            if self.process:
                os.killpg(self.process.pid, number)
                return True
        return False

    def close(self) -> None:
        if self.process:
            self.signal(signal.SIGTERM)
            self.process.kill()
            self.process.wait()
            self.log.unlink(missing_ok=True)


def text_of(file: str | Path) -> str:
    return Path(file).read_text("utf-8", "replace") if os.path.isfile(file) else ""


def lacks_inputs(text: str) -> bool:
    return KAGGLE_INPUT in text and not os.path.isdir(KAGGLE_INPUT)


@contextmanager
def among_own_files(folder: str) -> Iterator[None]:
    """Whatever the agent writes stays out of the notebook's output."""
    before, place = os.getcwd(), Path(unpacked_folder().name, folder)
    place.mkdir(parents=True, exist_ok=True)
    os.chdir(place)
    try:
        yield
    finally:
        os.chdir(before)
