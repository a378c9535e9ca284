"""Recomputes a run's result from its recording, counting as the official scorecard does."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from arcprio import RESET, ArcprioError, GameState
from solvers.games.game import game_score
from solvers.games.local import GameFiles
from solvers.games.sources import GameSource, short_game_name
from solvers.runs.loop import RunResult
from solvers.runs.recording import RecordedStep, Recording


def baselines_of_game(source: GameSource, game_id: str) -> list[int] | None:
    """Found as `play` finds the game, but running none of its code. Only the same version will do."""
    game = source.find(game_id)
    if isinstance(game, GameFiles):
        return game.baselines
    with closing(game.open()) as opened:
        return opened.baselines


class Replay:
    """A full restart begins another run. `notes` holds what the user should be told."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs: list[RunResult] = []
        self.notes: list[str] = []
        self.previous: RecordedStep | None = None
        self.marks_restarts = False

    def read(self, listener: Callable[[RecordedStep, RunResult], None] | None = None) -> None:
        recording = Recording(self.path)
        for step in recording:
            if self.count(step) and listener:
                listener(step, self.runs[-1])
        if recording.cut_short:
            self.notes.append(f"{self.path}: the last line is cut short; the lines before it were used")

    def count(self, step: RecordedStep) -> bool:
        """False for an action that the game refused, and so did not charge."""
        previous = self.previous
        if previous and short_game_name(step.game_id) != short_game_name(previous.game_id):
            raise ArcprioError(f"{self.path}: holds two games, {previous.game_id} and {step.game_id}")
        was_over = previous is not None and previous.state in (GameState.GAME_OVER, GameState.WIN)
        if was_over and step.action.id != RESET and step.frame is None and not step.ours:
            return False
        if previous is None or self.restarts(previous, step):
            self.begin_run(step)
        else:
            self.runs[-1].actions += 1
        run, self.previous = self.runs[-1], step
        if "lost_replies" in step.ours:
            run.lost_replies, run.actions = step.ours["lost_replies"], step.ours["actions"]
            run.level_actions = step.ours["level_actions"]
            run.levels_completed = len(run.level_actions)
        run.count_levels(step.levels_completed)
        run.level_count = max(run.level_count, step.level_count)
        run.ended = "win" if step.state == GameState.WIN else "end of recording"
        for name in ("agent_seconds", "game_seconds"):
            if type(seconds := step.ours.get(name)) is float and math.isfinite(seconds):
                setattr(run, name, seconds)
        return True

    def restarts(self, previous: RecordedStep, step: RecordedStep) -> bool:
        if step.full_reset or step.levels_completed < previous.levels_completed:
            return True
        # The toolkit's server never sets `full_reset`, but a reset of an untouched first level is one.
        untouched = not self.runs[-1].actions or previous.action.id == RESET
        idle = step.action.id == RESET and untouched and step.levels_completed == 0
        looks_alike = step.frame is None or bool(np.all(step.frame == previous.frame))
        return idle and looks_alike and not self.marks_restarts

    def begin_run(self, step: RecordedStep) -> None:
        if step.levels_completed:
            raise ArcprioError(f"{self.path}: a run starts with levels cleared, so its beginning is missing")
        self.marks_restarts |= step.full_reset
        agent, seed = step.ours.get("agent", "unknown"), step.ours.get("seed")
        run = RunResult(step.game_id, str(agent), seed if type(seed) is int else None)
        run.actions = int(step.action.id != RESET)  # some recorders leave the opening reset out
        self.runs.append(run)

    def result(self, source: GameSource) -> RunResult:
        """The best run, as a scorecard keeps it."""
        try:
            baselines = baselines_of_game(source, self.runs[0].game_id)
        except ArcprioError as error:
            baselines = None
            self.notes.append(f"no score without the game's baselines: {error}")
        for run in self.runs:
            run.level_count = run.level_count or max(len(baselines or ()), run.levels_completed)
            run.baselines = baselines if len(baselines or ()) == run.level_count else None
            run.score = game_score(run.level_actions, run.baselines)
        played = [run for run in self.runs if run.actions] or self.runs[:1]
        best = max(played, key=lambda run: (run.score or 0, run.levels_completed))
        if len(played) > 1:
            number = played.index(best) + 1
            self.notes.append(f"the game was restarted: this is run {number} of {len(played)}, the best")
        return best
