"""Static puzzles, from one file each or from Kaggle's files, with the true answers kept apart."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arcprio import ArcprioError, Array
from solvers.puzzles.grid_json import read_grid_json
from solvers.puzzles.grids import grid_from_rows

PUZZLE_SEARCH_DEPTH = 2
PUZZLE_PAIR_LIMIT = 100
HEX_PUZZLE_ID = re.compile(r"[0-9a-fA-F]{8}")


@dataclass(frozen=True, eq=False)
class Puzzle:
    """All that a method may see. Grids are read-only 2-D uint8 arrays of the colours 0 to 9."""

    id: str
    train: tuple[tuple[Array, Array], ...]  # (input, output) pairs
    test_inputs: tuple[Array, ...]


@dataclass
class PuzzleSet:
    puzzles: dict[str, Puzzle] = field(default_factory=dict)  # by id, in order of id
    truths: dict[str, tuple[Array, ...]] = field(default_factory=dict)  # where every test output is known
    skipped: list[str] = field(default_factory=list)  # one line for each malformed file or puzzle
    sources: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # every file that was read


def load_puzzles(path: Path) -> PuzzleSet:
    """The puzzles in a folder of <id>.json, one such file, or Kaggle's *_challenges.json.

    A *_solutions.json beside a challenges file gives the truths. Malformed puzzles are listed in
    `skipped`. Raises ArcprioError if no puzzle is left, or if a folder holds several sets.
    """
    sources = find_puzzle_sources(path)
    if len(sources) > 1:
        names = ", ".join(str(source.relative_to(path)) for source in sources[:6])
        raise ArcprioError(f"{path}: holds several sets of puzzles; name one of them: {names}")
    return read_puzzle_sources(sources, path)


def read_puzzle_sources(sources: Collection[Path], origin: object) -> PuzzleSet:
    found = PuzzleSet(sources=list(sources))
    for source in sources:
        for file in visible_json_files(source) if source.is_dir() else [source]:
            try:
                add_puzzle_file(found, file)
            except ArcprioError as error:
                found.skipped.append(str(error))
    if not found.puzzles:
        expected = "expected <id>.json files with train and test, or Kaggle's *_challenges.json"
        raise ArcprioError(found.skipped[0] if found.skipped else f"{origin}: no puzzles found; {expected}")
    found.puzzles = dict(sorted(found.puzzles.items()))
    return found


def find_puzzle_sources(path: Path, depth: int = PUZZLE_SEARCH_DEPTH) -> list[Path]:
    """Each set of puzzles at or under `path`: a challenges file, or a folder of puzzle files."""
    if not path.exists():
        raise ArcprioError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [kaggle_partner(path, "solutions", "challenges") or path]
    files = visible_json_files(path)
    if challenges := [file for file in files if "challenges" in file.name.lower()]:
        return challenges
    if files and ids_in_source(path):
        return [path]
    folders = [entry for entry in visible_entries(path) if entry.is_dir()] if depth else []
    sources = [source for folder in folders for source in find_puzzle_sources(folder, depth - 1)]
    # Reading the folder that the user named is what says why its files are no puzzles.
    return sources or ([path] if files and depth == PUZZLE_SEARCH_DEPTH else [])


def ids_in_source(source: Path) -> list[str]:
    """Cheap for a folder: its file names, once one of a few files has proved to be a puzzle."""
    files = visible_json_files(source) if source.is_dir() else [source]
    for file in files[:: len(files) // 4 + 1]:
        with suppress(ArcprioError):
            document = read_grid_json(file)
            if is_puzzle_document(document):
                return [canonical_puzzle_id(each.name) for each in files]
            if isinstance(document, dict) and any(map(is_puzzle_document, document.values())):
                return list(map(canonical_puzzle_id, document))
    return []


def visible_entries(folder: Path) -> list[Path]:
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__", "~$"))]
    except OSError as error:
        raise ArcprioError(f"{folder}: cannot read: {error.strerror or error}") from error
    return sorted(entries, key=lambda entry: entry.name)


def visible_json_files(folder: Path) -> list[Path]:
    return [
        file for file in visible_entries(folder) if file.name.lower().endswith(".json") and file.is_file()
    ]


def kaggle_partner(file: Path, word: str, other_word: str) -> Path | None:
    """The file beside `file` whose name has `other_word` in place of `word`."""
    if word not in file.name.lower():
        return None
    wanted = file.name.lower().replace(word, other_word)
    return next((entry for entry in visible_entries(file.parent) if entry.name.lower() == wanted), None)


def canonical_puzzle_id(name: str) -> str:
    """ARC's ids are hexadecimal, so their letter case means nothing. Other names stay as they are."""
    name = name.strip()
    name = name[:-5] if name.lower().endswith(".json") else name
    return name.lower() if HEX_PUZZLE_ID.fullmatch(name) else name


def with_plain_keys(document: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in document.items()}


def is_puzzle_document(document: Any) -> bool:
    return isinstance(document, dict) and not {"train", "test"}.isdisjoint(with_plain_keys(document))


def add_puzzle_file(found: PuzzleSet, file: Path) -> None:
    found.files.append(file)
    document = read_grid_json(file)
    if is_puzzle_document(document):
        add_puzzle(found, canonical_puzzle_id(file.stem), document, None, str(file))
        return
    if not isinstance(document, dict) or not any(map(is_puzzle_document, document.values())):
        raise ArcprioError(f"{file}: not a puzzle: it has no train and test")
    solutions = {}
    if partner := kaggle_partner(file, "challenges", "solutions"):
        found.files.append(partner)
        solutions = read_kaggle_solutions(partner)
    for name, entry in document.items():
        puzzle_id = canonical_puzzle_id(name)
        try:
            add_puzzle(found, puzzle_id, entry, solutions.get(puzzle_id), f"{file}: {name[:40]}")
        except ArcprioError as error:
            found.skipped.append(str(error))


def read_kaggle_solutions(file: Path) -> dict[str, Any]:
    document = read_grid_json(file)
    if not isinstance(document, dict):
        raise ArcprioError(f"{file}: expected an object with a list of grids for each puzzle id")
    return {canonical_puzzle_id(name): grids for name, grids in document.items()}


def add_puzzle(found: PuzzleSet, puzzle_id: str, document: Any, solution: Any, where: str) -> None:
    if not re.fullmatch(r"[^./\\\0][^/\\\0]{0,199}", puzzle_id):  # ids become file names
        raise ArcprioError(f"{where}: not usable as a puzzle id")
    parts = with_plain_keys(document) if isinstance(document, dict) else {}
    train, test = (checked_pairs(parts.get(name), f"{where}: {name}") for name in ("train", "test"))
    inputs = checked_grids([pair.get("input") for pair in train], f"{where}: train input")
    outputs = checked_grids([pair.get("output") for pair in train], f"{where}: train output")
    test_inputs = checked_grids([pair.get("input") for pair in test], f"{where}: test input")
    if solution is None and all(pair.get("output") for pair in test):
        solution = [pair["output"] for pair in test]
    if solution is not None:
        if not isinstance(solution, list) or len(solution) != len(test):
            raise ArcprioError(f"{where}: its solutions are not one grid for each test input")
        found.truths[puzzle_id] = checked_grids(solution, f"{where}: test output")
    found.puzzles[puzzle_id] = Puzzle(puzzle_id, tuple(zip(inputs, outputs)), test_inputs)


def checked_pairs(pairs: Any, where: str) -> list[dict[str, Any]]:
    if not (isinstance(pairs, list) and 0 < len(pairs) <= PUZZLE_PAIR_LIMIT):
        raise ArcprioError(f"{where} is not a list of 1 to {PUZZLE_PAIR_LIMIT} pairs")
    return [with_plain_keys(pair) if isinstance(pair, dict) else {} for pair in pairs]


def checked_grids(values: list[Any], where: str) -> tuple[Array, ...]:
    grids = []
    for number, value in enumerate(values, 1):
        grid = grid_from_rows(value)
        if grid is None:
            raise ArcprioError(f"{where} {number} is not a grid of the colours 0 to 9, at most 30x30")
        grids.append(grid)
    return tuple(grids)
