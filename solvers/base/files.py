"""Atomic file writing."""

import os
from pathlib import Path
from uuid import uuid4

from arcprio import ArcprioError


def write_atomically(path: Path, content: str | bytes) -> None:
    """Leave either the old file or the whole new one, making missing folders on the way."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    try:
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
    except OSError as error:
        raise ArcprioError(f"{path}: cannot write: {error.strerror or error}") from error
