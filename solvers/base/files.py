"""Writing files: atomically, with a version, and never over an input."""

import json
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from arcprio import ArcprioError
from solvers.base.decoding import USER_FILE_LIMIT, read_user_json
from solvers.base.errors import reporting_faults_of


def write_atomically(path: Path, content: str | bytes) -> None:
    """Leave either the old file or the whole new one, making missing folders on the way."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    with reporting_faults_of(path, "write"):
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe must be written to, not replaced
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid4().hex}.tmp")
        try:
            draft.write_bytes(data)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class FileFormat:
    """A JSON object that names its format, unless `name` is None, and its version."""

    name: str | None
    version: int  # the one written; `read` takes every earlier one too
    written_by: str

    def stamped(self, document: Mapping[str, Any]) -> dict[str, Any]:
        return {**({"format": self.name} if self.name else {}), "version": self.version, **document}

    def write(self, path: Path, document: Mapping[str, Any], indent: int | None = None) -> None:
        write_atomically(path, json.dumps(self.stamped(document), indent=indent) + "\n")

    def read(self, path: Path, limit: int = USER_FILE_LIMIT) -> dict[str, Any]:
        document = read_user_json(path, limit)
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise ArcprioError(f"{path}: not a file written by {self.written_by}")
        if (version := document.get("version")) not in range(1, self.version + 1):
            raise UnknownVersion(f"{path}: has version {version!r:.20}, which this release cannot read")
        return document


class UnknownVersion(ArcprioError):
    """The file may be a later release's, so it must not be taken for damaged and replaced."""


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Call it before any work. It sees through links and letter case. A device may take several outputs."""
    taken: dict[object, Path] = {}
    for path in filter(None, outputs):
        if os.path.isdir(path):
            raise ArcprioError(f"{path}: is a folder; name a file to write")
        if (identity := file_identity(path)) in taken:
            raise ArcprioError(f"{path}: is also another output; write to another file")
        if identity is not None:
            taken[identity] = path
    for path in filter(None, inputs if taken else ()):
        if output := taken.get(file_identity(path)):
            raise ArcprioError(f"{output}: is also an input; write to another file")


def file_identity(path: Path) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino or os.path.realpath(path)) if stat.S_ISREG(status.st_mode) else None
