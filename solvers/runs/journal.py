"""A language model's paid answers, as lines of its recording, from which a run that was cut off goes on."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.errors import reporting_faults_of
from solvers.players.protocol import JournalEntry
from solvers.runs.recorder import whole_lines

JOURNAL_MARK = b'"arcprio":{"journal":'
HAS_JOURNAL = b'"has_journal":true'  # in the first line
ENTRY_FIELDS = {"kind": str, "number": int, "frame": int, "tokens": dict}


def journal_lines(path: Path | None) -> Iterator[tuple[str, JournalEntry]]:
    """Each sound entry, with the name of its run."""
    if not (path and path.is_file()):
        return
    with reporting_faults_of(path, "read"):
        lines = whole_lines(path)
        if HAS_JOURNAL not in next(lines, b""):  # most recordings have none, and are long
            return
        for line in (line for line in lines if JOURNAL_MARK in line):
            with suppress(ValueError, LookupError, TypeError):
                ours = json.loads(line)["arcprio"]
                if all(type(ours["entry"][field]) is kind for field, kind in ENTRY_FIELDS.items()):
                    yield ours["journal"], ours["entry"]


def refuse_to_replace_replies(path: Path, name: str | None) -> None:
    if any(owner != name and entry["kind"] == "reply" for owner, entry in journal_lines(path)):
        raise ArcprioError(
            f"{path}: holds paid replies from a run with another game, seed, model or prompt; "
            "record to another file, or delete it"
        )


def without_last_position(entries: list[JournalEntry]) -> list[JournalEntry]:
    """Without the replies to the board on which the run ended."""
    kept = list(entries)
    while kept and kept[-1]["frame"] == entries[-1]["frame"]:
        kept.pop()
    return kept


def read_journal(path: Path | None, name: str) -> list[JournalEntry]:
    """The entries of the run called `name`. Where one was bought anew, it and all after it are replaced."""
    entries: list[JournalEntry] = []
    for owner, entry in journal_lines(path):
        if owner == name and entry["number"] <= len(entries):
            entries[entry["number"] :] = [entry]
    return entries
