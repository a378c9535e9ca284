"""A folder of work that one command at a time adds to, always with the same settings."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.errors import reporting_faults_of
from solvers.base.files import FileFormat
from solvers.base.locks import lock


@dataclass(frozen=True)
class ResumableFolder:
    path: Path
    record: str  # the name of the file that keeps the settings
    record_format: FileFormat
    work: str  # a glob pattern for the files of finished work
    advice: str = "choose another --out"
    allows: Callable[[str, Any, Any], bool] = lambda name, was, now: False  # a change that mixes nothing
    reports: tuple[str, ...] = ()  # glob patterns for the other files that the command writes anew

    @contextmanager
    def claimed(self, settings: Mapping[str, Any]) -> Iterator[None]:
        """Holds the folder. A setting may be added, but not changed once there is work."""
        self.merged(settings)  # so that a stranger's folder gets no lock file
        with locked(self.path):
            self.record_format.write(self.path / self.record, {"settings": self.merged(settings)}, indent=1)
            yield

    def merged(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        earlier, wanted = self.stored_settings(), json.loads(json.dumps(settings))
        for name, value in wanted.items():
            if earlier.get(name, value) != value and not self.allows(name, earlier[name], value):
                change = f"{name} was {json.dumps(earlier[name]):.80} and is now {json.dumps(value):.80}"
                raise self.refusal(f"holds work done with other settings: {change}")
        return {**earlier, **wanted}

    def stored_settings(self) -> dict[str, Any]:
        """Those of the finished work, if there is any."""
        record, has_work = self.path / self.record, any(self.path.glob(self.work))
        if not record.exists():
            strangers = (file for pattern in (self.work, *self.reports) for file in self.path.glob(pattern))
            if file := next(strangers, None):
                writer = self.record_format.written_by
                raise self.refusal(f"holds files that {writer} did not write, such as {file.name}")
            return {}
        document = self.record_format.read(record)
        del document["version"]
        settings = document.get("settings", document)  # version 1 of `solve`'s record is the settings alone
        if not isinstance(settings, dict):
            raise ArcprioError(f"{record}: is damaged; {self.advice}")
        return settings if has_work else {}

    def refusal(self, cause: str) -> ArcprioError:
        return ArcprioError(f"{self.path}: {cause}; {self.advice}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with reporting_faults_of(folder, "write"):
        folder.mkdir(parents=True, exist_ok=True)
        file = open(folder / ".lock", "ab")  # noqa: SIM115
    with file:
        if not lock(file):
            raise ArcprioError(f"{folder}: another command is writing here; wait for it to end")
        yield
