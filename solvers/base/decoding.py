"""Bounded reading of the text and JSON files that users bring, however they were saved."""

import codecs
import json
import os
import re
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.errors import reporting_faults_of

MEGABYTE = 1 << 20
USER_FILE_LIMIT = 64 * MEGABYTE
JSON_DEPTH_LIMIT = 100

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
ALL_BUT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")


def read_user_text(path: Path, limit: int = USER_FILE_LIMIT) -> str:
    """The text of a file of at most `limit` bytes, with no byte-order mark and "\\n" line ends.

    Reads UTF-8, UTF-16, UTF-32 and Windows-1252. Any fault is an ArcprioError that names the file.
    """
    text = decode_user_bytes(read_bounded_bytes(path, limit), path)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_user_json(path: Path, limit: int = USER_FILE_LIMIT) -> Any:
    """A JSON document, decoded as `read_user_text` does and nested at most JSON_DEPTH_LIMIT deep."""
    return parse_user_json(decode_user_bytes(read_bounded_bytes(path, limit), path), path)


def parse_user_json(text: str, source: object) -> Any:
    """Parse JSON that came from `source` (a path, or "file, line 3"), which error messages name."""
    too_deep = f"{source}: nested more than {JSON_DEPTH_LIMIT} levels deep"
    try:
        document = USER_JSON_DECODER.decode(text)
    except RecursionError:
        raise ArcprioError(too_deep) from None
    except MemoryError:
        raise ArcprioError(f"{source}: too large for the memory at hand") from None
    except json.JSONDecodeError as error:
        raise ArcprioError(f"{source}: {describe_json_fault(error)}") from error
    except ValueError as error:
        raise ArcprioError(f"{source}: not valid JSON: {str(error).split(';')[0]}") from error
    # Brackets inside strings can only be told apart slowly, so that is left to the rare suspect.
    if nests_too_deep(text) and nests_too_deep(re.sub(r'"[^"\\]*(?:\\.[^"\\]*)*"', "", text)):
        raise ArcprioError(too_deep)
    return document


def read_bounded_bytes(path: Path, limit: int) -> bytes:
    with reporting_faults_of(path, "read"), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe or a device reports no size, so its length is known only after reading.
        data = b"" if size > limit else file.read((size or limit) + 1)
    if max(size, len(data)) > limit:
        raise ArcprioError(f"{path}: larger than the limit of {limit / MEGABYTE:.3g} MB")
    return data


def wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32, if a file's first bytes hold their mark or a Latin letter."""
    if start[:2].count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return BYTE_ORDER_MARKS.get(start[:4]) or BYTE_ORDER_MARKS.get(start[:2])


def decode_user_bytes(data: bytes, source: object) -> str:
    encoding = wide_encoding(data)
    for candidate in [encoding] if encoding else ["utf-8", "cp1252"]:
        try:
            text = data.decode(candidate)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff")
    raise ArcprioError(f"{source}: not a text file (expected UTF-8, UTF-16 or Windows-1252)")


def describe_json_fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return "not valid JSON: it is cut short"
    return f"not valid JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"


def nests_too_deep(text: str) -> bool:
    brackets = text.encode("utf-8", "replace").translate(BRACES_AS_BRACKETS, ALL_BUT_BRACKETS)
    for _ in range(JSON_DEPTH_LIMIT):
        brackets = brackets.replace(b"[]", b"")  # strips the innermost level
        if b"[]" not in brackets:
            return False
    return True


def object_without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The standard parser would silently keep the last of two values for one key."""
    document = dict(pairs)
    if len(document) < len(pairs):
        for key, value in pairs:
            if value is not document[key] and value != document[key]:
                raise ValueError(f"the key {key[:40]!r} appears twice with different values")
    return document


USER_JSON_DECODER = json.JSONDecoder(object_pairs_hook=object_without_conflicts)
