"""What many test files share."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
ARCPRIO = [sys.executable, str(ROOT / "arcprio.py")]
OUTER_ENVIRONMENT = dict(os.environ)  # as it was before any test changed it


def run_cli(*arguments, cwd=None, env=None, timeout=300):
    return subprocess.run(
        [*ARCPRIO, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def assert_one_line_error(process, *words):
    assert process.returncode == 1, process.stderr
    assert len(process.stderr.strip().splitlines()) == 1, process.stderr
    for word in words:
        assert word in process.stderr, process.stderr


def require(module):
    """An optional package: its absence skips the test, but fails it in CI."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


def outside_data(variable):
    if not OUTER_ENVIRONMENT.get(variable):
        pytest.skip(f"set {variable} to run this test on real data")
    return Path(OUTER_ENVIRONMENT[variable])
