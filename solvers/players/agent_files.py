"""A user's agent on disk: the modules that it is made of, and loading it apart from any other's."""

import ast
import base64
import importlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

import arcprio
from arcprio import ArcprioError
from solvers.base.decoding import MEGABYTE, read_bounded_bytes
from solvers.base.files import write_atomically
from solvers.base.user_code import describe_exception, run_python_file
from solvers.players.framework import provide_framework

MAX_MODULE_BYTES = 50 * MEGABYTE
MAX_MODULES = 5000
NOT_THE_AGENTS = {"arcprio", "solvers", *sys.stdlib_module_names}
INCLUDED_FILES: dict[str, str | bytes] = vars(arcprio).get("INCLUDED_FILES", {})  # text, or base 64


@cache
def unpacked_folder() -> "tempfile.TemporaryDirectory[str]":
    """Holds the user's files that the one file carries, for as long as this process lives."""
    folder = tempfile.TemporaryDirectory(prefix="arcprio-", ignore_cleanup_errors=True)
    for name, content in INCLUDED_FILES.items():
        write_atomically(
            Path(folder.name, name), content if isinstance(content, str) else base64.b64decode(content)
        )
    return folder


def syntax_of(file: Path) -> list[ast.AST]:
    with suppress(ArcprioError, SyntaxError, ValueError, RecursionError):  # loading says what is wrong
        return list(ast.walk(ast.parse(read_bounded_bytes(file, MAX_MODULE_BYTES))))
    return []


def imports_in(file: Path) -> Iterator[tuple[int, str]]:
    """The number of leading dots and the first name of each import, wherever in the file it stands."""
    for node in syntax_of(file):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from ((node.level, name.partition(".")[0]) for name in names)


def files_of(stem: Path) -> list[Path]:
    """Of the module or the package that `stem` names."""
    return [file for file in (Path(f"{stem}.py"), *sorted(stem.rglob("*.py"))) if file.is_file()]


class AgentFiles:
    """Imports are looked for beside the agent's file, beside its package, and in the current folder."""

    latest: "AgentFiles | None" = None
    added_by_agents: dict[Path, list[Path]] = {}  # noqa: RUF012  (folders that each put on `sys.path` itself)

    def __init__(self, file: Path) -> None:
        carried = [name for name in INCLUDED_FILES if f"/{name}".endswith(f"/{file.name}")]
        if carried and not file.exists():
            file = Path(unpacked_folder().name, carried[0])
        self.given, self.file = file, file.resolve()
        self.clone = next((folder for folder in self.file.parents[:3] if folder.name == "agents"), None)
        self.top = self.clone or self.file.parent  # of its package
        while not self.clone and self.top.parent.name and (self.top.parent / "__init__.py").exists():
            self.top = self.top.parent
        is_package = self.clone or (self.top / "__init__.py").exists()
        self.folders = list(
            dict.fromkeys([self.file.parent, *[self.top.parent] * bool(is_package), Path.cwd()])
        )
        self.is_relative = any(dots for dots, _ in imports_in(self.file))
        self.on_path: list[str] = []
        self.known = set(sys.modules)

    @property
    def search_folders(self) -> list[Path]:
        return self.folders + self.added_by_agents.get(self.file, [])

    def modules(self) -> list[Path]:
        """The agent's own file first, then all that it can import, other than what is installed."""
        folders, found = self.search_folders, [self.file]
        stems = {self.top / "__init__"} if self.is_relative else set()
        found += [file for stem in stems for file in files_of(stem) if file != self.file]
        for file in found:
            for dots, name in imports_in(file):
                places = file.parents[dots - 1 : dots] if dots else [] if name in NOT_THE_AGENTS else folders
                if (
                    dots
                    and file.is_relative_to(self.top)
                    and places
                    and not places[0].is_relative_to(self.top)
                ):
                    continue  # the framework, without a clone
                for stem in sorted({place / name for place in places} - stems):
                    stems.add(stem)
                    found += [other for other in files_of(stem) if other not in found]
            if len(found) > MAX_MODULES:
                raise ArcprioError(f"{self.given}: imports more than {MAX_MODULES:,} files of its own")
        return found

    def learn_folders(self) -> None:
        """Runs the file, to see which folders it adds to `sys.path`. Whoever builds it reports any fault."""
        if self.file not in self.added_by_agents:
            with suppress(ArcprioError):
                self.load()

    def is_for_framework(self) -> bool:
        sources = b"".join(file.read_bytes() for file in self.modules() if file.is_file())
        return b"choose_action" in sources and b"arcengine" in sources

    def load(self) -> ModuleType:
        if AgentFiles.latest:
            AgentFiles.latest.forget()
        AgentFiles.latest, self.known, before = self, set(sys.modules), list(sys.path)
        sys.path[:] = [*map(str, self.folders[:-1] or self.folders), *before, str(Path.cwd())]
        importlib.invalidate_caches()
        writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            return self.run()
        except ArcprioError:
            raise
        except (Exception, SystemExit) as error:
            raise ArcprioError(f"{self.given}: cannot load: {describe_exception(error)}") from error
        finally:
            sys.dont_write_bytecode = writes_none
            self.on_path = list(sys.path)
            for entry in before:
                with suppress(ValueError):
                    self.on_path.remove(entry)
            added = (Path(entry).resolve() for entry in self.on_path)
            self.added_by_agents[self.file] = [
                f for f in added if not f.is_relative_to(Path(sys.prefix).resolve())
            ]

    def run(self) -> ModuleType:
        package = self.file.parent.relative_to(self.top.parent).parts
        if self.is_for_framework():
            clones = (folder / "agents" for folder in self.folders if (folder / "agents").is_dir())
            provide_framework(self.clone or next(clones, None), self.file.parent)
            if not self.clone and not (self.top / "__init__.py").exists():
                package = "agents", "templates"
        elif self.is_relative:
            sys.path.append(str(self.top.parent))
        if self.is_relative:
            return importlib.import_module(".".join([*package, self.file.stem]))
        return run_python_file(self.given)

    def forget(self) -> None:
        """So that each run starts from fresh modules, and two agents may each have a `utils.py`."""
        folders = {Path(entry).resolve() for entry in self.on_path}
        tops = {"agents"} if getattr(sys.modules.get("agents"), "__spec__", None) is None else set()
        for name in set(sys.modules) - self.known:
            spec = getattr(sys.modules[name], "__spec__", None)
            places = spec and "." not in name and (spec.submodule_search_locations or [spec.origin or ""])
            if places and any(place and Path(place).resolve().parent in folders for place in places):
                tops.add(name)
        for name in set(sys.modules) - self.known:
            if name.partition(".")[0] in tops:
                del sys.modules[name]
        for entry in self.on_path:
            with suppress(ValueError):
                sys.path.remove(entry)
