"""JSON that is mostly grids. Cutting them out as bytes is several times faster than parsing them as lists."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.decoding import object_without_conflicts, parse_user_json, read_user_text
from solvers.puzzles.grids import ARC_SIDE, DIGITS_AS_COLOURS, GridKey

DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def read_grid_json(file: Path) -> Any:
    return parse_grid_json(read_user_text(file), file)


def parse_grid_json(text: str, source: object) -> Any:
    """As `parse_user_json`, but a valid grid that is an object's value may come back as its GridKey."""
    if "\\" not in text:  # so every quotation mark opens or closes a string
        pieces = text.encode("utf-8", "replace").split(b'"', len(text) // 8)
        grids = []
        for place in range(2, len(pieces), 2):
            value, brace, rest = pieces[place].partition(b"}")
            compact = value.translate(None, b" \n\t\r")
            if grid := key_from_compact_value(compact.removesuffix(b",")):
                grids.append(grid)
                pieces[place] = b":NaN" + b"," * compact.endswith(b",") + brace + rest
        skeleton = b'"'.join(pieces).decode()
        if grids and skeleton.count("NaN") == len(grids) and "Infinity" not in skeleton:
            grids.reverse()
            decoder = json.JSONDecoder(
                object_pairs_hook=object_without_conflicts, parse_constant=lambda _: grids.pop()
            )
            with suppress(ArcprioError):  # the plain parser below says where the fault is
                return parse_user_json(skeleton, source, decoder)
    return parse_user_json(text, source)


def key_from_compact_value(value: bytes) -> GridKey | None:
    """The key for text such as :[[1,2],[3,4]], or None for anything else."""
    width = (value.find(b"]") - 2) // 2
    if not 0 < width <= ARC_SIDE:
        return None
    height = len(value) // (2 * width + 2)
    if not 0 < height <= ARC_SIDE or value.translate(DIGITS_AS_ZEROS) != zero_grid_value(height, width):
        return None
    return bytes([width]) + value.translate(DIGITS_AS_COLOURS, b":[],")


@lru_cache(maxsize=ARC_SIDE**2)
def zero_grid_value(height: int, width: int) -> bytes:
    return b":[" + b",".join([b"[" + b",".join([b"0"] * width) + b"]"] * height) + b"]"
