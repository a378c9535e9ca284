"""The whole tool as one file, which carries each source unchanged."""

import base64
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


def content_literal(content: str | bytes) -> str:
    """Bytes that are not UTF-8 text become a bytes literal, in base 64."""
    try:
        text = content if isinstance(content, str) else content.decode("utf-8")
        return readable_literal(text)
    except UnicodeDecodeError as error:
        return "b" + readable_literal(base64.encodebytes(error.object).decode("ascii"))


def files_literal(files: Mapping[str, str | bytes]) -> str:
    entries = (f"\n# {'=' * 108}\n{name!a}: {content_literal(text)},\n" for name, text in files.items())
    return "{" + "".join(entries) + "}"


def build_one_file(included: Mapping[str, bytes], sources: Mapping[str, str] | None = None) -> str:
    """The whole tool, and a user's `included` files by path."""
    return ONE_FILE.format(
        version=arcprio.__version__,
        sources=files_literal(sources or own_sources()),
        included=files_literal(included),
    )
