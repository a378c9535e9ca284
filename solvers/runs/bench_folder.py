"""A benchmark's folder: its settings, and one file for each finished run."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, fields
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from arcprio import ArcprioError, __version__
from solvers.base.decoding import MEGABYTE
from solvers.base.errors import reporting_faults_of
from solvers.base.files import FileFormat, UnknownVersion
from solvers.base.folder import ResumableFolder
from solvers.base.keys import without_secrets
from solvers.base.sources import own_fingerprint
from solvers.games.local import GameFiles
from solvers.runs.job import RunJob
from solvers.runs.loop import UNFINISHED, RunResult
from solvers.runs.process import BenchRun

BENCH_SETTINGS = FileFormat("arcprio-bench", 1, "`bench`")
BENCH_RUN = FileFormat(None, 1, "`bench`")
BENCH_RESULTS = FileFormat("arcprio-bench-results", 1, "`bench`")
CONTEST_SETTINGS = FileFormat("arcprio-compete-settings", 1, "`compete`")
RELEASE, OWN_SOURCE = "the release of arcprio", "the source of arcprio"
RESULT_FIELDS = {item.name for item in fields(RunResult)}
REPORT_FILES = ("results.json", "runs.csv", "report.html", "charts/*.svg")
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
    digest = hashlib.sha256()
    with reporting_faults_of(path, "read"), path.open("rb") as file:
        while block := file.read(MEGABYTE):
            digest.update(block)
    return digest.hexdigest()[:16]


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
        settings[f"--set for {label}"] = agent.public_settings() | weights
        if agent.name == "llm" and "prompt" in agent.settings:  # its text counts, and not where it lies
            settings[f"--set for {label}"]["prompt"] = Path(agent.settings["prompt"]).name
        for key, file in agent.named_files().items():
            if file != agent.weights_file:
                settings[f"the file that {key} names for {label}"] = file_fingerprint(file)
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


def without_patience(settings: Any) -> Any:
    """How long `llm` waits for a reply decides only whether a run is finished."""
    if not isinstance(settings, dict) or "endpoint" not in settings:
        return settings
    return {name: value for name, value in settings.items() if name != "reply_seconds"}


def resumable(folder: Path) -> ResumableFolder:
    def mixes_nothing(name: str, was: Any, now: Any) -> bool:
        return without_secrets(json.dumps(without_patience(was))) == json.dumps(without_patience(now))

    return ResumableFolder(
        folder, "bench.json", BENCH_SETTINGS, "runs/*.json", allows=mixes_nothing, reports=REPORT_FILES
    )


def is_from_another_release(folder: Path) -> bool:
    """Any release may report a folder, but only the one that began it may add runs."""
    return bool(resumable(folder).stored_settings().get(RELEASE, __version__) != __version__)


def claimed_folder(
    folder: Path, jobs: Sequence[RunJob], only_to_report: bool
) -> AbstractContextManager[None]:
    makers = {} if only_to_report else {RELEASE: __version__, OWN_SOURCE: own_fingerprint()}
    return resumable(folder).claimed(makers | bench_settings(jobs))


def claimed_contest_folder(folder: Path, job: RunJob) -> AbstractContextManager[None]:
    """A scorecard cannot be opened again, so a competition run needs a folder of its own."""
    settings = {"the start of the competition run": datetime.now(timezone.utc).isoformat()}
    settings |= {RELEASE: __version__, OWN_SOURCE: own_fingerprint()} | bench_settings([job])
    own = ResumableFolder(folder, "compete.json", CONTEST_SETTINGS, "runs/*.json", reports=REPORT_FILES)
    return own.claimed(settings)


def save_run(folder: Path, job: RunJob, run: BenchRun) -> None:
    BENCH_RUN.write(folder / run_file("runs", job), asdict(run))


def load_run(folder: Path, job: RunJob) -> BenchRun | None:
    """None if the run is missing or its file is damaged: it is then played again."""
    try:
        document = BENCH_RUN.read(folder / run_file("runs", job))
        result = RunResult(
            **{name: value for name, value in document["result"].items() if name in RESULT_FIELDS}
        )
        if result.fallback and not result.stand_in:  # release 0.2 let scout play on in a model's place
            result.ended, result.error = UNFINISHED, f"scout took over {result.fallback}"
        run = BenchRun(result, [[float(value) for value in row] for row in document["weights"]])
        return run if (result.agent, result.seed) == (job.label, job.seed) and is_sound(result) else None
    except UnknownVersion:
        raise
    except (ArcprioError, AttributeError, KeyError, TypeError, ValueError):
        return None


def is_sound(result: RunResult) -> bool:
    counts = [result.seed, result.actions, result.levels_completed, result.level_count, *result.level_actions]
    return all(type(count) is int for count in counts) and (result.score is None or 0 <= result.score <= 100)
