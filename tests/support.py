"""What many test files share."""

import importlib
import io
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from solvers.commands.cli import cli

ROOT = Path(__file__).resolve().parent.parent
ARCPRIO = [sys.executable, str(ROOT / "arcprio.py")]
ONE_KEY_AGENT = "class Mine:\n    def act(self, observation):\n        return (1,)\n"
OUTER_ENVIRONMENT = dict(os.environ)  # as it was before any test changed it


def run_process(*arguments, cwd=None, env=None, timeout=300):
    """For a test of the process itself: its signals, its streams, or what its children print."""
    return subprocess.run(
        [*ARCPRIO, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def run_cli(*arguments, cwd=None, env=None):
    """Calls the command in this process, and returns what a process would have."""
    out, err, before, handler = io.StringIO(), io.StringIO(), os.getcwd(), signal.getsignal(signal.SIGTERM)
    notes = logging.StreamHandler(err)
    logging.getLogger("arcprio").addHandler(notes)
    try:
        os.chdir(cwd or before)
        with mock.patch.dict(os.environ, env or {}), redirect_stdout(out), redirect_stderr(err):
            cli.main(list(map(str, arguments)), "arcprio.py")
    except SystemExit as end:
        return subprocess.CompletedProcess(arguments, end.code or 0, out.getvalue(), err.getvalue())
    finally:
        os.chdir(before)
        signal.signal(signal.SIGTERM, handler)
        logging.getLogger("arcprio").removeHandler(notes)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_alive(pid):
    """A process that has ended, but that nobody has collected, is not."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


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


def assert_gradient(gradient, loss, params):
    numeric = np.zeros_like(params)
    for i, value in enumerate(params.copy()):
        params[i] = value + 1e-6
        above = loss()
        params[i] = value - 1e-6
        numeric[i] = (above - loss()) / 2e-6
        params[i] = value
    assert np.abs(numeric).max() > 1e-4
    np.testing.assert_allclose(gradient, numeric, atol=1e-6)


def run_limited(limit, amount, *arguments, cwd=None):
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [*ARCPRIO, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(getattr(resource, limit), (amount, amount)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )
