"""The tokens that have been paid for, counted across processes."""

import hashlib
from pathlib import Path

from solvers.base.errors import reporting_faults_of


class TokenLedger:
    """The tokens paid for, and facts learnt of the endpoint. Processes given one `file` share them."""

    def __init__(self, file: Path | None = None) -> None:
        self.file, self.own = file, 0
        self.facts: set[str] = set()

    @property
    def value(self) -> int:
        return sum(map(int, self.file.read_text().split())) if self.file and self.file.exists() else self.own

    def add(self, tokens: int) -> None:
        self.own += tokens
        if self.file:
            with reporting_faults_of(self.file, "write"), self.file.open("a") as file:
                file.write(f"{tokens}\n")

    def fact_file(self, fact: str) -> Path | None:
        return self.file and self.file.with_suffix(f".{hashlib.sha256(fact.encode()).hexdigest()[:16]}")

    def knows(self, fact: str) -> bool:
        return fact in self.facts or bool((file := self.fact_file(fact)) and file.exists())

    def learn(self, fact: str) -> bool:
        """True for the one process that is first to learn it."""
        is_new = fact not in self.facts
        self.facts.add(fact)
        try:
            if file := self.fact_file(fact):
                file.touch(exist_ok=False)
        except OSError:
            return False
        return is_new
