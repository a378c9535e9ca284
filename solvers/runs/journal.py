"""A language model's paid answers, as lines of its recording, from which a run that was cut off goes on."""

import json
from contextlib import suppress
from pathlib import Path

from solvers.base.errors import reporting_faults_of
from solvers.players.protocol import JournalEntry
from solvers.runs.recorder import whole_lines

JOURNAL_MARK = b'"arcprio":{"journal":'
ENTRY_FIELDS = {"kind": str, "number": int, "frame": int, "tokens": dict}


def read_journal(path: Path | None, name: str) -> list[JournalEntry]:
    """The entries of the run called `name`. Where one was bought anew, it and all after it are replaced."""
    entries: list[JournalEntry] = []
    if not (path and path.is_file()):
        return entries
    with reporting_faults_of(path, "read"):
        for line in whole_lines(path):
            with suppress(ValueError, LookupError, TypeError):
                ours = json.loads(line)["arcprio"] if JOURNAL_MARK in line else {}
                entry = ours["entry"]
                is_sound = all(type(entry[field]) is kind for field, kind in ENTRY_FIELDS.items())
                if ours["journal"] == name and is_sound and entry["number"] <= len(entries):
                    entries[entry["number"] :] = [entry]
    return entries
