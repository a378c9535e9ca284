"""What every command does with a fault: one line, and a traceback only with --debug."""

import os
import subprocess

import pytest
from support import (
    ARCPRIO,
    ONE_KEY_AGENT,
    ROOT,
    assert_one_line_error,
    run_cli,
)


def test_a_fault_names_the_line_in_the_users_file_and_debug_shows_the_traceback(tmp_path):
    source = "import numpy as np\n" + ONE_KEY_AGENT.replace("(1,)", "np.stack([])")
    (tmp_path / "mine.py").write_text(source)
    play = ["play", "practice-walk", "--agent=mine.py:Mine"]
    assert_one_line_error(run_cli(*play, cwd=tmp_path), "ValueError", "(mine.py, line 4)")
    assert "return np.stack([])" in run_cli(*play, "--debug", cwd=tmp_path).stderr
    assert "Traceback" in run_cli("--debug", "replay", tmp_path / "absent").stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_device_is_one_line():
    with open("/dev/full", "w") as full:
        process = subprocess.run(
            [*ARCPRIO, "aggregate", ROOT / "docs/example/hasty.json", "--json"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert process.returncode == 1
    assert [line for line in process.stderr.splitlines() if not line.startswith("Note")] == [
        "Error: input or output failed: No space left on device"
    ]
