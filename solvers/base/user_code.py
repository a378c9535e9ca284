"""Running other people's Python files, and saying in one line how they failed."""

import sys
import traceback
import types
from pathlib import Path

from arcprio import ArcprioError


def run_python_file(path: Path) -> types.ModuleType:
    """Runs a user's file as a module of its own, without writing bytecode beside it."""
    module = types.ModuleType(f"arcprio_file_{path.stem}")
    module.__file__ = str(path)
    try:
        source = path.read_bytes()
    except OSError as error:
        raise ArcprioError(f"{path}: cannot read: {error.strerror}") from error
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise ArcprioError(f"{path}: cannot load: {describe_exception(error)}") from error
    return module


def describe_exception(error: BaseException) -> str:
    """One line: the exception, and where it was raised."""
    text = " ".join(f"{type(error).__name__}: {error}".split())[:300].removesuffix(":")
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, SyntaxError) or len(frames) < 2:
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
