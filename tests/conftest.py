import os
import signal
import socket

import pytest

from solvers.base.machine import usable_core_count

# A background shell ignores SIGINT, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already use every core


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    """No test reaches the public API or sees the developer's key."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ARC_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in (
            "ARC_API_KEY",
            "ONLY_RESET_LEVELS",
            "OPENAI_API_KEY",
            "ENVIRONMENTS_DIR",
            "ARCPRIO_DEBUG",
        ):
            monkeypatch.delenv(name, raising=False)
        yield


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, because many tests wait for a server or a clock."""
    return usable_core_count() + 1
