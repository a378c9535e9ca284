"""What an entry carries beside the tool: the agent's modules, and the files that the command line names."""

import codecs
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from arcprio import ArcprioError
from solvers.agents import AGENT_NAMES, FILE_SETTINGS, AgentSpec
from solvers.base.decoding import MEGABYTE, read_bounded_bytes
from solvers.base.keys import known_keys
from solvers.players.agent_files import AgentFiles

KAGGLE_INPUT = "/kaggle/input"
MAX_CARRIED_BYTES = 8 * MEGABYTE  # before compression; the notebook's own limit comes later


def is_on_kaggle(path: object) -> bool:
    return str(path).replace("\\", "/").startswith(f"{KAGGLE_INPUT}/")


def is_hidden(path: Path) -> bool:
    """Such as `.env`, which holds keys."""
    return any((part.startswith(".") and part != "..") or part == "__pycache__" for part in path.parts)


def files_under(path: Path) -> list[Path]:
    if not path.exists():
        raise ArcprioError(f"{path}: cannot read: no such file or folder")
    found = [file for file in sorted(path.rglob("*")) if not is_hidden(file.relative_to(path))]
    return [file for file in (path, *found) if file.is_file()]


def whole_path(path: object) -> Path:
    return Path(os.path.abspath(os.path.expanduser(str(path))))


class Entry:
    """The files keep their places relative to each other, and to the current folder."""

    def __init__(self, agent: AgentSpec, included: Sequence[Path] = (), setup: Path | None = None) -> None:
        file, _, class_name = agent.name.rpartition(":")
        given = [whole_path(path) for path in (*included, setup) if path and not is_on_kaggle(path)]
        files, folders = [found for path in given for found in files_under(path)], [Path.cwd()]
        if agent.name not in AGENT_NAMES and file.lower().endswith(".py") and not is_on_kaggle(file):
            own = AgentFiles(Path(file).expanduser())
            own.learn_folders()
            modules, folders, file = own.modules(), own.folders, str(own.file)
            files = [*modules, *files]
        named = {key: value for key, value in agent.settings.items() if file or key in FILE_SETTINGS}
        paths = {key: whole_path(value) for key, value in named.items() if not is_on_kaggle(value)}
        paths = {key: path for key, path in paths.items() if os.path.isfile(path) or path in given}
        files += filter(os.path.isfile, paths.values())
        refuse_hidden([*given, *paths.values(), *(file.resolve() for file in files if file.is_symlink())])
        if agent.public_settings() != dict(agent.settings):
            raise ArcprioError("a setting holds a key, a password or a query, which no notebook may carry")

        used = [folder for folder in folders if any(file.is_relative_to(folder) for file in files)]
        root = Path(os.path.commonpath([*used, *(file.parent for file in files)] or [Path.cwd()]))
        here = Path.cwd() if Path.cwd().is_relative_to(root) else root

        def there(path: object) -> str:
            if is_on_kaggle(path):
                return str(path)
            return Path(os.path.relpath(whole_path(path), here)).as_posix()

        contents = read_all(files)
        if (script := whole_path(setup)) in contents:  # bash reads neither a BOM nor CRLF
            contents[script] = contents[script].removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        self.files = {file.relative_to(root).as_posix(): content for file, content in contents.items()}
        self.folder = here.relative_to(root).as_posix()  # where the notebook stands among them
        self.setup = setup and there(setup)
        name = f"{there(file)}:{class_name}" if file.lower().endswith(".py") else agent.name
        self.agent = AgentSpec(name, {**agent.settings, **{key: there(path) for key, path in paths.items()}})


def read_all(files: Iterable[Path]) -> dict[Path, bytes]:
    sizes = {file: os.path.getsize(file) if os.path.exists(file) else 0 for file in files}
    if sum(sizes.values()) > MAX_CARRIED_BYTES:
        raise too_large(max(sizes, key=sizes.__getitem__))
    contents = {file: read_bounded_bytes(file, MAX_CARRIED_BYTES) for file in sizes}
    for key in known_keys():
        if holder := next((file for file, content in contents.items() if key.encode() in content), None):
            raise ArcprioError(
                f"{holder}: holds one of your keys, so it is not carried; read the key from a variable"
            )
    return contents


def refuse_hidden(paths: Iterable[Path]) -> None:
    for path in paths:
        if is_hidden(Path(os.path.relpath(path))):
            raise ArcprioError(
                f"{path}: a dot-file may hold keys, and is never carried; copy what the agent needs"
            )


def too_large(largest: object) -> ArcprioError:
    return ArcprioError(
        f"{largest}: would take the notebook past Kaggle's 1 MB: upload it as a data set, attach that with "
        f"--dataset, and read it under {KAGGLE_INPUT}"
    )
