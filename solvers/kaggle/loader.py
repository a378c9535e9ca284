"""Starts the one file: imports the sources that it carries as text. It runs before any of them can."""

import builtins
import linecache
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class CarriedSources:
    """Serves `solvers` as `arcprio.solvers`, which leaves the plain name to any module of the user's."""

    def __init__(self, sources: Mapping[str, str], location: str) -> None:
        self.sources, self.location = sources, location
        self.paths = {
            "arcprio." + path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
            for path in sources
        }
        self.builtins = vars(builtins) | {"__import__": self.redirected_import}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.paths:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=self.paths[name].endswith("/__init__.py"))

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.run(self.paths[module.__name__], vars(module))

    def run(self, path: str, scope: dict[str, Any]) -> None:
        source, filename = self.sources[path], f"{self.location}/{path}"
        linecache.cache[filename] = len(source), None, source.splitlines(True), filename  # for tracebacks
        scope["__builtins__"] = self.builtins
        exec(compile(source, filename, "exec", dont_inherit=True), scope)

    def redirected_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> Any:
        """`import` in our sources, and in the files that they run. There a bare `solvers` is not ours."""
        is_ours = name.startswith("solvers.") or (
            name == "solvers" and str((globals or {}).get("__name__")).startswith("arcprio.solvers")
        )
        if level or not is_ours or f"arcprio.{name}" not in self.paths:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"arcprio.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules["arcprio.solvers"]


def start(scope: dict[str, Any]) -> None:
    """Makes the one file, whose globals these are, the module `arcprio`."""
    carried = CarriedSources(scope["SOURCES"], scope.get("__file__", "arcprio.py"))
    finder: Any = carried
    sys.meta_path.insert(0, finder)
    sys.modules.setdefault("arcprio", sys.modules[scope["__name__"]])  # also when it is run as a script
    scope["__path__"] = []
    carried.run("arcprio.py", scope)
