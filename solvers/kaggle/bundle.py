"""The whole tool as one file, which carries each source unchanged."""

import inspect
from collections.abc import Mapping
from pathlib import Path

import arcprio

ONE_FILE = '''\
"""arcprio {version} in one file. It needs numpy, click and requests.

Run `python arcprio.py --help`, or `import arcprio`. Each entry below is one source file.
"""

SOURCES = {sources}

INCLUDED_FILES = {included}

exec(SOURCES["solvers/kaggle/loader.py"] + "start(one_file)", {{"one_file": globals()}})
'''


def own_sources() -> dict[str, str]:
    """By path, from wherever they were imported: a checkout, an installed package or the one file."""
    if carried := vars(arcprio).get("SOURCES"):
        return dict(carried)
    package = Path(__file__).parent.parent
    sources = {"arcprio.py": inspect.getsource(arcprio)}
    for file in sorted(package.rglob("*.py")):
        path = file.relative_to(package.parent)
        if all(map(str.isidentifier, path.with_suffix("").parts)):  # not an editor's backup or checkpoint
            sources[path.as_posix()] = file.read_text("utf-8")
    return sources


def readable_literal(text: str) -> str:
    """In ASCII, and line for line."""
    lines = (line.encode("unicode_escape").decode("ascii") for line in text.split("\n"))
    escaped = "\n".join(lines).replace("''", "'\\'")
    return f"'''\\\n{escaped}\\\n'''"


def files_literal(files: Mapping[str, str]) -> str:
    entries = (f"\n# {'=' * 108}\n{name!a}: {readable_literal(text)},\n" for name, text in files.items())
    return "{" + "".join(entries) + "}"


def build_one_file(included: Mapping[str, str], sources: Mapping[str, str] | None = None) -> str:
    """The whole tool, and a user's `included` source files by name."""
    return ONE_FILE.format(
        version=arcprio.__version__,
        sources=files_literal(sources or own_sources()),
        included=files_literal(included),
    )
