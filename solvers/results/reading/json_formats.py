"""Results stored as JSON: one file per puzzle (with or without metadata), Kaggle's file, verdicts."""

import re
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.puzzles.grids import key_from_rows
from solvers.puzzles.tasks import HEX_PUZZLE_ID, PUZZLE_PAIR_LIMIT, canonical_puzzle_id, with_plain_keys
from solvers.results.attempts import ATTEMPT_NUMBER_LIMIT, MethodResults, Remarks, StoredAttempt, some_names
from solvers.results.reading.verdict_table import parse_verdict_cell


def read_json_results(document: Any, file: Path, remarks: Remarks) -> MethodResults | None:
    """None if the document is in none of the formats."""
    method = MethodResults()
    if is_attempt_list(document) or (document in ([], [None]) and HEX_PUZZLE_ID.fullmatch(file.stem)):
        add_attempt_list(method, canonical_puzzle_id(file.stem), document, str(file))
    elif not isinstance(document, dict):
        return None
    elif isinstance(shares := with_plain_keys(document).get("task_results"), dict):
        add_stored_verdicts(method, shares, file, remarks)
    elif any(map(is_attempt_list, document.values())):
        for name, entries in document.items():
            try:
                add_attempt_list(method, canonical_puzzle_id(name), entries, f"{file}: {name[:40]}")
            except ArcprioError as error:
                remarks.problems.append(str(error))
    else:
        return None
    return method


@lru_cache(maxsize=256)
def attempt_key_number(key: str) -> int | None:
    match = re.fullmatch(r"\s*attempt[ _-]?([0-9]{1,9})\s*", key, re.IGNORECASE)
    return int(match[1]) if match else None


def is_attempt_list(entries: Any) -> bool:
    return isinstance(entries, list) and any(
        isinstance(entry, dict) and any(attempt_key_number(key) is not None for key in entry)
        for entry in entries[:PUZZLE_PAIR_LIMIT]
    )


def add_attempt_list(method: MethodResults, puzzle_id: str, entries: Any, where: str) -> None:
    """`entries` has one object for each test input, in order unless its metadata says otherwise."""
    entries = [] if entries is None else entries
    if not isinstance(entries, list) or not all(
        entry is None or isinstance(entry, dict) for entry in entries
    ):
        raise ArcprioError(f"{where}: expected a list with an object of attempts for each test input")
    method.attempts.setdefault(puzzle_id, {})
    all_metadata = []
    for position, entry in enumerate(entries):
        attempts = numbered_attempts(entry or {}, where)
        # An attempt that is null has no metadata, and belongs with the others of its entry.
        indices = [metadata.get("pair_index") for _, _, metadata in attempts]
        usual = next((index for index in indices if index is not None), position)
        for (number, answer, metadata), index in zip(attempts, indices):
            slot = checked_test_index(usual if index is None else index, where), number
            if not method.add_attempt(puzzle_id, slot, attempt_from_json(answer, metadata)):
                raise ArcprioError(f"{where}: two grids for attempt {number + 1} at test index {slot[0]}")
            all_metadata.append(metadata)
    if any(all_metadata) and (seconds := puzzle_seconds(all_metadata)) is not None:
        method.seconds[puzzle_id] = seconds


def numbered_attempts(entry: dict[str, Any], where: str) -> list[tuple[int, Any, dict[str, Any]]]:
    """(number from 0, answer, metadata) for each attempt of one entry."""
    values = {
        number: value for key, value in entry.items() if (number := attempt_key_number(key)) is not None
    }
    first = 0 if 0 in values else 1
    attempts = []
    for number, value in values.items():
        if number > ATTEMPT_NUMBER_LIMIT:
            raise ArcprioError(f"{where}: attempt {number} is past the limit of {ATTEMPT_NUMBER_LIMIT}")
        answer, metadata = value, None
        if isinstance(value, dict) and "answer" in (parts := with_plain_keys(value)):
            answer, metadata = parts["answer"], parts.get("metadata")
        attempts.append(
            (number - first, answer, with_plain_keys(metadata) if isinstance(metadata, dict) else {})
        )
    return attempts


def checked_test_index(value: Any, where: str) -> int:
    index = int(value) if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*", value) else value
    if index not in range(PUZZLE_PAIR_LIMIT):
        raise ArcprioError(f"{where}: {value!r:.40} is not a test index from 0 to {PUZZLE_PAIR_LIMIT - 1}")
    return int(index)


def attempt_from_json(answer: Any, metadata: dict[str, Any]) -> StoredAttempt:
    grid = key_from_rows(answer)
    if grid is None:
        return StoredAttempt(malformed=answer not in (None, [], ""))
    if not metadata:
        return StoredAttempt(grid)
    verified = str(metadata.get("verified")).lower() in ("true", "1")
    return StoredAttempt(grid, False, verified, number_up_to(metadata.get("confidence"), 1))


def number_up_to(value: Any, highest: float) -> float | None:
    try:
        return float(value) if 0 <= float(value) <= highest else None
    except (TypeError, ValueError, OverflowError):
        return None


def puzzle_seconds(all_metadata: list[dict[str, Any]]) -> float | None:
    """`seconds` is the time on the whole puzzle; timestamps are per attempt, and add up."""
    stated = [number_up_to(metadata.get("seconds"), 1e9) for metadata in all_metadata]
    if known := [seconds for seconds in stated if seconds is not None]:
        return max(known)
    spans = {(str(each.get("start_timestamp")), str(each.get("end_timestamp"))) for each in all_metadata}
    known = [seconds for span in spans if (seconds := seconds_between(*span)) is not None]
    return round(sum(sorted(known)), 3) if known else None


def seconds_between(start: str, end: str) -> float | None:
    try:
        first, last = (datetime.fromisoformat(text.replace("Z", "+00:00")) for text in (start, end))
        return number_up_to((last - first).total_seconds(), 1e9)
    except (TypeError, ValueError):
        return None


def add_stored_verdicts(method: MethodResults, shares: dict[str, Any], file: Path, remarks: Remarks) -> None:
    """The file's own totals are often wrong, so only the verdict on each puzzle is read."""
    unreadable = []
    for name, value in shares.items():
        share = number_up_to(value, 1)
        if share is None and isinstance(value, str) and (cell := parse_verdict_cell(value)):
            share = cell.share
        if share is not None:
            method.verdicts[canonical_puzzle_id(name)] = share
        elif value is not None:
            unreadable.append(name)
    if unreadable:
        remarks.problems.append(
            f"{file}: the verdict is not a share from 0 to 1 for {some_names(unreadable)}"
        )
