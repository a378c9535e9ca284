"""A benchmark's folder: its settings, and one file for each finished run."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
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
RUN_FILES = {"runs": ".json", "recordings": ".jsonl.gz", "replays": ".html", "steps": ".csv"}


def run_file_stem(label: str, game_id: str, seed: int) -> str:
    """Readable, safe on any file system, and unique even where letter case is ignored."""
    digest = hashlib.sha256(json.dumps([label, game_id]).encode()).hexdigest()[:8]
    agent, game = (re.sub(r"[^A-Za-z0-9=-]+", "_", name)[-60:] for name in (label, game_id))
    return f"{agent}.{game}.{seed}.{digest}"


def run_file(kind: str, job: RunJob) -> str:
    """Within the folder."""
    return f"{kind}/{run_file_stem(job.label, job.game.game_id, job.seed)}{RUN_FILES[kind]}"


def file_fingerprint(path: Path) -> str:
    return hashlib.sha256(read_bounded_bytes(path, MAX_LEARNER_WEIGHTS_BYTES)).hexdigest()[:16]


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
        if isinstance(game, GameFiles):
            with suppress(ArcprioError):  # its runs will say what is wrong
                code = file_fingerprint(game.locate_source()[0])
                settings[f"the code or baselines of {game.game_id}"] = f"{code} {game.baselines}"
    return settings


def claimed_folder(folder: Path, jobs: Sequence[RunJob], adds_runs: bool) -> AbstractContextManager[None]:
    """Any release may report a folder, but only the one that began it may add runs."""
    settings = bench_settings(jobs) | ({"the release of arcprio": __version__} if adds_runs else {})
    return ResumableFolder(folder, "bench.json", BENCH_SETTINGS, "runs/*.json").claimed(settings)


def save_run(folder: Path, job: RunJob, run: BenchRun) -> None:
    BENCH_RUN.write(folder / run_file("runs", job), asdict(run))


def load_run(folder: Path, job: RunJob) -> BenchRun | None:
    """None if the run is missing or its file is damaged: it is then played again."""
    try:
        document = BENCH_RUN.read(folder / run_file("runs", job))
        result = RunResult(*(document["result"].get(item.name, item.default) for item in fields(RunResult)))
        run = BenchRun(result, [[float(value) for value in row] for row in document["weights"]])
        return run if (result.agent, result.seed) == (job.label, job.seed) and is_sound(result) else None
    except UnknownVersion:
        raise
    except (ArcprioError, AttributeError, KeyError, TypeError, ValueError):
        return None


def is_sound(result: RunResult) -> bool:
    counts = [result.seed, result.actions, result.levels_completed, result.level_count, *result.level_actions]
    return all(type(count) is int for count in counts) and (result.score is None or 0 <= result.score <= 100)
