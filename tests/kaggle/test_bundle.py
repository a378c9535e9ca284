"""The one file carries the sources as they are, whatever their names and imports."""

import ast
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from solvers.kaggle.bundle import build_one_file, own_sources, readable_literal

AWKWARD_SOURCES = {
    "solvers/odd/__init__.py": "from .a import shape as first\n",
    "solvers/odd/a.py": "import time\ndef filter(): return 'a'\nshape = filter()\nclass Kept: ...\n",
    "solvers/odd/b.py": (
        "from time import time\nimport solvers.odd.a\nimport solvers.odd.a as other\n"
        "from solvers import odd\nfrom . import a\nshape = 'b'\n"
        "found = [shape, solvers.odd.a.shape, other.shape, odd.first, a.shape, list(filter(None, [0, 1]))]\n"
        "def fail():\n    raise ValueError('the line is shown')\n"
    ),
}


def run_beside_a_stranger(folder, program):
    (folder / "arcprio.py").write_text(build_one_file({}, own_sources() | AWKWARD_SOURCES))
    (folder / "solvers.py").write_text("whose = 'theirs'")
    command = [sys.executable, "-E", "-c", program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_any_names_and_any_imports(tmp_path):
    program = "import sys, traceback; sys.excepthook = traceback.print_exception\n"
    program += "from arcprio.solvers.odd import b; print(b.found); b.fail()"
    process = run_beside_a_stranger(tmp_path, program)
    assert process.stdout == "['b', 'a', 'a', 'a', 'a', [1]]\n"
    assert "raise ValueError('the line is shown')" in process.stderr


def test_a_strangers_solvers_stays_theirs_before_and_after(tmp_path):
    for imports in ("import solvers, arcprio", "import arcprio; arcprio.AgentSpec; import solvers"):
        program = f"{imports}; print(solvers.whose, arcprio.play('practice-walk', max_actions=3)['actions'])"
        assert run_beside_a_stranger(tmp_path, program).stdout == "theirs 3\n"


@settings(derandomize=True, deadline=None)
@given(st.text("'\"\\\n\r\0 aN{\xe9\u2028"))
def test_any_text_survives_as_a_literal(text):
    assert ast.literal_eval(readable_literal(text)) == text
