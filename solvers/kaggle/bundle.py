"""Joins arcprio.py and solvers/ into one module."""

import ast
import builtins
import dis
import graphlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from arcprio import ArcprioError, __version__

BUNDLE_DOCSTRING = f'''"""arcprio {__version__} in one file. It needs numpy, click and requests.

Run `python arcprio.py --help`, or `import arcprio`. Each section below is one source file.
"""'''
BUNDLE_ALIAS = """# Run as a script, this is still the module that a user's agent imports.
sys.modules.setdefault("arcprio", sys.modules[__name__])"""
BUNDLE_LAST_SECTION = "start-up"
BUNDLE_MAIN_GUARD = 'if __name__ == "__main__":\n    main()\n'

ImportStatement = ast.Import | ast.ImportFrom


class SourceModule:
    """One of our files, named as it is imported."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        try:
            self.tree = ast.parse(text)
        except SyntaxError as error:
            raise ArcprioError(f"{name}, line {error.lineno}: {error.msg}") from error
        self.imports = [node for node in self.tree.body if isinstance(node, ImportStatement)]
        self.blocks = list(statement_blocks(self.tree))
        statements = (node for block in self.blocks for node in block)
        self.own_imports = [n for n in statements if isinstance(n, ImportStatement) and is_own_import(n)]

    def bound_names(self) -> dict[str, str]:
        """Each module-level name that stays in the one file, with where its value comes from."""
        instructions = dis.get_instructions(compile(self.tree, self.name, "exec", dont_inherit=True))
        bound = {i.argval: self.name for i in instructions if i.opname in ("STORE_NAME", "STORE_GLOBAL")}
        bound |= {name: origin for node in self.imports for name, origin in imported_names(node)}
        ours = {name for node in self.own_imports for name, _ in imported_names(node)}
        return {name: origin for name, origin in bound.items() if name not in ours}

    def body(self) -> str:
        """The text without its imports, and with its docstring as a comment."""
        edits: dict[ast.stmt, str] = dict.fromkeys(self.imports, "")
        own = set(self.own_imports) - set(self.imports)
        for block in self.blocks:
            edits |= {node: "" for node in block if node in own}
            if own.issuperset(block):
                edits[block[0]] = " " * block[0].col_offset + "pass"
        if docstring := ast.get_docstring(self.tree):
            edits[self.tree.body[0]] = "\n".join(f"# {line}".rstrip() for line in docstring.split("\n"))
        for node in self.tree.body:
            if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
                edits[node] = ""
        return replace_statements(self.text, edits).strip()


def is_own_import(node: ImportStatement) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.level > 0 or str(node.module).partition(".")[0] in ("arcprio", "solvers")
    return any(alias.name.partition(".")[0] in ("arcprio", "solvers") for alias in node.names)


def imported_names(node: ImportStatement) -> Iterator[tuple[str, str]]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, f"{node.module}.{alias.name}"
        else:
            package = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (package, package)


def statement_blocks(node: ast.AST) -> Iterator[list[Any]]:
    """The lists of statements at any depth, and those of `except` and `case` clauses."""
    for part in ("body", "orelse", "finalbody", "handlers", "cases"):
        if block := getattr(node, part, None):
            yield block
            for child in block:
                yield from statement_blocks(child)


def replace_statements(text: str, edits: dict[ast.stmt, str]) -> str:
    """Each statement has its lines to itself. One that is removed takes a blank line after it along."""
    lines = text.split("\n")
    for node in sorted(edits, key=lambda node: -node.lineno):
        end = node.end_lineno or node.lineno
        if not edits[node] and lines[end : end + 1] == [""]:
            end += 1
        lines[node.lineno - 1 : end] = [edits[node]] if edits[node] else []
    return "\n".join(lines)


def read_own_modules() -> list[SourceModule]:
    """From wherever they were imported: a checkout or an installed package."""
    package = Path(inspect.getfile(SourceModule)).parent.parent
    paths = {"arcprio": Path(inspect.getfile(ArcprioError))}
    for path in sorted(package.rglob("*.py")):
        parts = path.relative_to(package.parent).with_suffix("").parts
        if all(map(str.isidentifier, parts)):  # not an editor's backup or checkpoint
            paths[".".join(parts).removesuffix(".__init__")] = path
    return [SourceModule(name, path.read_text("utf-8")) for name, path in paths.items()]


def find_bundle_faults(modules: list[SourceModule]) -> list[str]:
    """What would mean something else once all the files share a namespace."""
    faults = []
    origins: dict[str, dict[str, str]] = defaultdict(dict)
    module_names = {module.name for module in modules}
    for module in modules:
        for name, origin in module.bound_names().items():
            origins[name].setdefault(origin, module.name)
            if name in vars(builtins) and not name.startswith("_"):
                faults.append(f"{module.name} hides the built-in `{name}`")
        for node in module.own_imports:
            is_plain = isinstance(node, ast.ImportFrom) and not node.level
            if not is_plain or any(
                name != origin.rpartition(".")[2] or origin in module_names
                for name, origin in imported_names(node)
            ):
                faults.append(f"{module.name}, line {node.lineno}: write `from solvers.x.y import name`")
    for name, sources in origins.items():
        if len(sources) > 1 and not name.startswith("__"):
            faults.append(f"`{name}` means different things in {' and '.join(sources.values())}")
    return faults


def in_import_order(modules: list[SourceModule]) -> list[SourceModule]:
    """Each after those that it imports on loading, and otherwise in the order given."""
    by_name = {module.name: module for module in modules}
    needs = {
        module.name: [
            n.module for n in module.imports if isinstance(n, ast.ImportFrom) and n.module in by_name
        ]
        for module in modules
    }
    try:
        return [by_name[name] for name in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise ArcprioError(f"import cycle: {' -> '.join(error.args[1])}") from error


def merged_imports(modules: Iterable[SourceModule]) -> str:
    plain, names_from = {"import sys"}, defaultdict(set)
    for node in (node for module in modules for node in module.imports if not is_own_import(node)):
        for alias in map(ast.unparse, node.names):
            if isinstance(node, ast.ImportFrom):
                names_from[str(node.module)].add(alias)
            else:
                plain.add(f"import {alias}")
    listed = [
        f"from {source} import {', '.join(sorted(names))}" for source, names in sorted(names_from.items())
    ]
    return "\n".join(sorted([*sorted(plain), *listed], key=lambda line: "__future__" not in line))


def section_heading(title: str) -> str:
    return f"# {f' {title} ':=^108}"


def join_modules(modules: list[SourceModule]) -> str:
    if faults := find_bundle_faults(modules):
        raise ArcprioError(f"the sources cannot be joined into one file: {'; '.join(faults)}")
    parts = [f"{BUNDLE_DOCSTRING}\n\n{merged_imports(modules)}\n\n{BUNDLE_ALIAS}"]
    for module in in_import_order(modules):
        if len(module.tree.body) > bool(ast.get_docstring(module.tree)):
            parts.append(f"{section_heading(module.name)}\n{module.body()}")
    return "\n\n\n".join(parts) + "\n\n\n"


def included_file_literal(name: str, source: str, own_packages: tuple[str, ...]) -> str:
    """A user's agent as text, to be run as a module of its own. It finds our names in `arcprio`."""
    lines = source.split("\n")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith(own_packages):
            lines[node.lineno - 1] = lines[node.lineno - 1].replace(f"from {node.module} ", "from arcprio ")
    literal = "".join(f"    {line + chr(10)!a}\n" for line in lines)
    return f"INCLUDED_FILES[{name!a}] = (\n{literal})\n\n"


def build_one_file(included: dict[str, str]) -> str:
    """The whole tool, and `included` source files by name."""
    last_heading = section_heading(BUNDLE_LAST_SECTION)
    if __name__.startswith("solvers."):
        tool = join_modules(read_own_modules())
    else:  # this is the one file
        text = inspect.getsource(sys.modules[__name__])
        tool = text[text.index('"""') : text.index(last_heading)]
    headings = (line.strip("#= ") for line in tool.split("\n") if line.startswith("# ==="))
    own_packages = tuple(f"{name}." for name in headings if name.startswith("solvers."))
    files = "".join(included_file_literal(name, source, own_packages) for name, source in included.items())
    return f"{tool}{last_heading}\n\n{files}{BUNDLE_MAIN_GUARD}"
