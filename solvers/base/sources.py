"""The files that arcprio itself is made of, wherever it was imported from."""

import hashlib
from pathlib import Path

import arcprio

SOURCE_SUFFIXES = (".py", ".json", ".html", ".css", ".js", ".txt")
PACKAGE = Path(__file__).parent.parent


def own_paths() -> dict[str, Path]:
    """By their paths in a checkout."""
    files = {"arcprio.py": Path(arcprio.__file__)}
    for file in sorted(PACKAGE.rglob("*")):
        path = Path("solvers", file.relative_to(PACKAGE))
        is_backup = not all(map(str.isidentifier, path.with_suffix("").parts))  # such as an editor leaves
        if file.suffix in SOURCE_SUFFIXES and not is_backup:
            files[path.as_posix()] = file
    return files


def own_fingerprint() -> str:
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, own_paths().values()))).hexdigest()[:16]


def included_folder() -> Path:
    """Where the one file of `kaggle` unpacks the user's files. Anywhere else it does not exist."""
    return PACKAGE.parent / "arcprio_included"
