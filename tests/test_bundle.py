"""All the sources must survive being joined into one module."""

import pytest

from arcprio import ArcprioError
from solvers.kaggle.bundle import SourceModule, find_bundle_faults, join_modules, read_own_modules


def modules(**texts):
    return [SourceModule(f"solvers.{name}", text) for name, text in texts.items()]


def test_no_two_files_give_one_name_different_meanings():
    faults = find_bundle_faults(read_own_modules())
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("def shape(): ...", "class shape: ...", "`shape` means different things in solvers.a and solvers.b"),
        ("x, y = 1, 2", "for y in [1]: pass", "`y` means"),
        ("import time", "from time import time", "`time` means"),
        ("from dataclasses import field", "field = 3", "`field` means"),
        ("def filter(): ...", "", "hides the built-in `filter`"),
        ("x = 1", "from solvers.a import x as y", "solvers.b, line 1"),
        ("x = 1", "from solvers import a", "solvers.b, line 1"),
        ("x = 1", "def f():\n    import solvers.a", "solvers.b, line 2"),
        ("x = 1", "from .a import x", "solvers.b, line 1"),
        ("from solvers.b import y\nx = 1", "from solvers.a import x\ny = 1", "import cycle"),
    ],
)
def test_a_clash_is_named(first, second, words):
    with pytest.raises(ArcprioError, match=words):
        join_modules(modules(a=first, b=second))


def test_joined_modules_run_in_the_order_that_they_need():
    first = (
        '"""About a."""\nimport os.path\nfrom solvers.b import (\n    BASE,\n)\n\n'
        "VALUES = [BASE + n for n in range(2)]\n"
        "def late():\n    if VALUES:\n        from solvers.c import LATE\n    return LATE\n"
        'TEXT = """\nfrom solvers.b import BASE\n"""\n'
    )
    second = "import os\nBASE = sum([n for n in range(4)])\n"
    scope = {"__name__": __name__}
    exec(join_modules(modules(a=first, b=second, c="LATE = 9\n")), scope)
    assert (scope["VALUES"], scope["late"]()) == ([6, 7], 9)
    assert scope["TEXT"] == "\nfrom solvers.b import BASE\n"
