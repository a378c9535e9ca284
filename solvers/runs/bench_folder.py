"""A benchmark's folder: its settings, and one file for each finished run."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from arcprio import ArcprioError, __version__
from solvers.base.decoding import read_bounded_bytes
from solvers.base.files import FileFormat, UnknownVersion
from solvers.base.folder import ResumableFolder
from solvers.games.local import GameFiles
from solvers.runs.job import RunJob
from solvers.runs.loop import RunResult
from solvers.runs.supervisor import BenchRun
from solvers.weights import MAX_LEARNER_WEIGHTS_BYTES

BENCH_SETTINGS = FileFormat("arcprio-bench", 1, "`bench`")
BENCH_RUN = FileFormat(None, 1, "`bench`")
BENCH_RESULTS = FileFormat("arcprio-bench-results", 1, "`bench`")


def run_file_stem(label: str, game_id: str, seed: int) -> str:
    """Readable, safe on any file system, and unique even where letter case is ignored."""
    digest = hashlib.sha256(json.dumps([label, game_id]).encode()).hexdigest()[:8]
    agent, game = (re.sub(r"[^A-Za-z0-9=-]+", "_", name)[-60:] for name in (label, game_id))
    return f"{agent}.{game}.{seed}.{digest}"


def file_fingerprint(path: Path) -> str:
    return hashlib.sha256(read_bounded_bytes(path, MAX_LEARNER_WEIGHTS_BYTES)).hexdigest()[:16]


def game_fingerprint(game: GameFiles) -> str | None:
    try:
        return f"{file_fingerprint(game.locate_source()[0])} {game.baselines}"
    except ArcprioError:
        return None  # its runs will say what is wrong


def bench_settings(jobs: Sequence[RunJob]) -> dict[str, Any]:
    """All that must not change between the runs of one folder. Agents, games and seeds may be added."""
    first = jobs[0]
    settings: dict[str, Any] = {
        "--max-actions": first.limits.actions,
        "--minutes": first.limits.minutes,
        "--disguise": first.disguise,
        "--load-weights": first.load_weights and file_fingerprint(first.load_weights),
    }
    for label, agent in {job.label: job.agent for job in jobs}.items():
        weights = {"weights": file_fingerprint(agent.weights_file)} if agent.weights_file else {}
        settings[f"--set for {label}"] = {**agent.settings, **weights}
        if files := agent.source_files():
            own, *imported = files
            settings[f"the code of {label}"] = file_fingerprint(own)
            for module in imported:
                name = os.path.relpath(module, own.parent)
                settings[f"{name}, which {label} imports,"] = file_fingerprint(module)
    for game in {job.game.game_id: job.game for job in jobs}.values():
        if isinstance(game, GameFiles) and (fingerprint := game_fingerprint(game)):
            settings[f"the code or baselines of {game.game_id}"] = fingerprint
    return settings


def is_sound_result(result: RunResult) -> bool:
    counts = [result.seed, result.actions, result.levels_completed, result.level_count, *result.level_actions]
    return all(type(count) is int for count in counts) and (result.score is None or 0 <= result.score <= 100)


class BenchFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def claimed(self, jobs: Sequence[RunJob], adds_runs: bool) -> AbstractContextManager[None]:
        """Any release may report a folder, but only the one that began it may add runs."""
        release = {"the release of arcprio": __version__} if adds_runs else {}
        folder = ResumableFolder(self.path, "bench.json", BENCH_SETTINGS, "runs/*.json")
        return folder.claimed(bench_settings(jobs) | release)

    def run_path(self, job: RunJob) -> Path:
        return self.path / "runs" / f"{run_file_stem(job.label, job.game.game_id, job.seed)}.json"

    def save(self, job: RunJob, run: BenchRun) -> None:
        BENCH_RUN.write(self.run_path(job), asdict(run))

    def load(self, job: RunJob) -> BenchRun | None:
        """None if the run is missing or its file is damaged: it is then played again."""
        try:
            document = BENCH_RUN.read(self.run_path(job))
            stored = {
                item.name: document["result"].get(item.name, item.default) for item in fields(RunResult)
            }
            weights = [[float(value) for value in row] for row in document["weights"]]
            run = BenchRun(RunResult(**stored), weights)
            is_this_job = (run.result.agent, run.result.seed) == (job.label, job.seed)
            return run if is_this_job and is_sound_result(run.result) else None
        except UnknownVersion:
            raise
        except (ArcprioError, AttributeError, KeyError, TypeError, ValueError):
            return None
