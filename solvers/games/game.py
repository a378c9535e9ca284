"""The interface that practice, local and remote games share, and the official score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arcprio import RESET, Action, ArcprioError, Observation

MAX_LEVEL_SCORE = 115.0


class GameIsOver(ArcprioError):
    """An action was refused, and not charged, because the game has been lost or won."""


class OpeningLost(ArcprioError):
    """In competition mode a game opens once, and the reply that named its session never came."""


@dataclass(frozen=True)
class Scorecard:
    """A server's own account of one run."""

    score: float | None
    actions: int
    level_actions: list[int]
    baselines: list[int] | None
    won: bool = False


class Game(ABC):
    """One run of one game: `start`, any number of `step`s, then `close`."""

    game_id: str
    baselines: list[int] | None = None  # a person's actions on each level
    level_count: int = 0  # known once started
    tags: Sequence[str] = ()

    @abstractmethod
    def start(self) -> Observation:
        """The opening reset, which is free."""

    @abstractmethod
    def step(self, action: Action) -> Observation:
        """Apply one action. The observation has at least one 64x64 uint8 frame."""

    def session(self) -> object:
        """What another process needs to carry this run on. None where playing its actions again will do."""
        return None

    def resume(self, session: Any, actions: Sequence[Action]) -> None:
        """In place of `start`: carries on a run that had this session, and has been sent these actions."""
        self.start()
        for action in actions:
            self.step(action)

    def finish_by(self, deadline: float) -> None:
        """No request to a server may long outlast this time, by time.monotonic."""
        return None

    def forbids_restarts(self) -> bool:
        """A server in competition mode charges for a reset that would restart the game, and ignores it."""
        return False

    def account(self) -> Scorecard | None:
        """A server's account of the run so far, if it gives one. Asked only after a lost reply."""
        return None

    def close(self) -> Scorecard | None:
        """Release the game; a server answers with its account of the run."""
        return None


def wins_unannounced(action: Action, cleared_before: int, cleared: int, level_count: int) -> bool:
    """Some games never say WIN, and start over by themselves. A scorecard counts their last level too."""
    starts_over = action.id > RESET and cleared < cleared_before == level_count - 1
    return starts_over or 0 < level_count <= cleared


def level_score(baseline: int, actions: int) -> float:
    return min(MAX_LEVEL_SCORE, 100 * (baseline / actions) ** 2) if actions else 0.0


def game_score(level_actions: Sequence[int], baselines: Sequence[int] | None) -> float | None:
    """0 to 100, from the actions spent on each cleared level. Level i weighs i."""
    if not baselines or len(level_actions) > len(baselines):
        return None
    scores = list(enumerate(map(level_score, baselines, level_actions), 1))
    earned = sum(weight * score for weight, score in scores)
    ceiling = sum(100 * weight for weight, score in scores if score)
    return min(earned, ceiling) / sum(range(len(baselines) + 1))
