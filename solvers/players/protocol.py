"""What passes between a player and the play loop, beyond `Agent.act`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arcprio import Action, Agent, Observation

JournalEntry = dict[str, Any]  # one answer of a paid endpoint, as JSON values


class AgentStopped(Exception):
    """Raised by `act`: the player chooses to play no more. The run ends without an error."""


class TokensSpent(AgentStopped):
    """A language model has used up its budget for this game."""


class ToolkitAction(Action):
    """A framework agent's action, played wherever the official toolkit would accept it."""


class GameFacts(NamedTuple):
    """What the official toolkit tells an agent of its game."""

    game_id: str = "unknown"
    level_count: int = 0
    baselines: list[int] | None = None
    tags: Sequence[str] = ()


class Guest(Agent):
    """A player that is told when its game begins and ends. Our own agents never learn a game's name."""

    tokens: dict[str, int] | None = None  # that it has paid for so far
    cost: float | None = None
    deadline = math.inf  # when the run ends, by time.monotonic

    journal_name: str | None = None  # for a player that pays for answers: all that they depend on, hashed

    def write_journal(self, entry: JournalEntry) -> None:
        """A run that is being recorded replaces this."""

    def go_on_from(self, journal: list[JournalEntry]) -> None:
        """Before the first `act`: the entries that an earlier try of this run wrote."""

    def share_budget(self, ledger: Path, tokens: int | None) -> None:
        """Before the first `act`: a file in which many runs count their tokens, and their limit."""

    def meet(self, game: GameFacts, observation: Observation) -> None:
        """Before the first `act`."""

    def leave(self, observation: Observation) -> None:
        """After the last."""
