"""The whole tool as one file: a zip of its sources and of a user's files, and the lines that unpack it."""

import base64
import io
import zipfile
from collections.abc import Mapping
from importlib.resources import files

import arcprio
from solvers.base.sources import PACKAGE, included_folder, own_paths

FIXED_TIME = (1980, 1, 1, 0, 0, 0)  # so that the same sources give the same file


def build_one_file(included: Mapping[str, bytes]) -> str:
    """`included` are a user's files, by path."""
    contents = {name: path.read_bytes() for name, path in own_paths().items()}
    if PACKAGE.name != "solvers":  # the one file has renamed it
        contents = {name: as_released(name, content) for name, content in contents.items()}
    contents |= {f"{included_folder().name}/{name}": content for name, content in included.items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in contents.items():
            zipped.writestr(zipfile.ZipInfo(name, FIXED_TIME), content, zipfile.ZIP_DEFLATED, 9)
    template = files(__package__).joinpath("one_file.txt").read_text("utf-8")
    return template.format(
        version=arcprio.__version__, archive=base64.encodebytes(archive.getvalue()).decode()
    )


def as_released(name: str, content: bytes) -> bytes:
    return content.replace(f"{PACKAGE.name}.".encode(), b"solvers.") if name.endswith(".py") else content
