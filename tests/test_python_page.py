"""The examples of docs/python.md run, and every name that it promises exists."""

import re

from support import ROOT

import arcprio

PAGE = (ROOT / "docs/python.md").read_text("utf-8")


def test_the_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    scope = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), scope)
    assert scope["action"].id == arcprio.CLICK and scope["table"].shape == (2, 4)


def test_the_names_exist():
    names = re.findall(r"^\| `([A-Z]\w+|make_agent)", PAGE, re.MULTILINE)
    assert len(names) >= 10 and [name for name in names if not hasattr(arcprio, name)] == []
