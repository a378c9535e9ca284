"""`arcprio.play`: the `play` command as a function."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from arcprio import Agent, ArcprioError
from solvers.agents import DEFAULT_AGENT, AgentSpec, complete_with
from solvers.base.errors import WrongUsage
from solvers.base.files import refuse_overwriting
from solvers.games.sources import GameSource, short_game_name
from solvers.runs.job import RunJob, RunLimits
from solvers.runs.loop import Demonstration, StepListener
from solvers.runs.recording import read_actions


@dataclass(frozen=True)
class ReadyAgentSpec(AgentSpec):
    agent: Agent = field(default_factory=Agent)

    def build(self, seed: int) -> Agent:
        if self.settings or isinstance(self.agent, type) or not hasattr(self.agent, "act"):
            raise ArcprioError("give an agent's name, or an object that has `act` and needs no settings")
        complete_with(Agent, self.agent)
        return self.agent


def read_demonstration(path: Path, level: int | None, game_id: str) -> Demonstration:
    played = read_actions(path)
    if short_game_name(played.game_id) != short_game_name(game_id):
        raise ArcprioError(f"{path}: is a run of {played.game_id}, not of {game_id}")
    return Demonstration(str(path), played.actions, level)


def play(
    game: str,
    agent: str | Agent = DEFAULT_AGENT,
    seed: int = 0,
    *,
    max_actions: int | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    games_dir: str | Path | None = None,
    url: str | None = None,
    disguise: bool = False,
    load_weights: str | Path | None = None,
    save_weights: str | Path | None = None,
    record: str | Path | None = None,
    after: str | Path | None = None,
    level: int | None = None,
    listener: StepListener = lambda step: None,
) -> dict[str, Any]:
    """Plays one run and returns what `play --json` prints.

    Raises ArcprioError if the run cannot be set up. A later fault, or Ctrl-C, keeps the result so
    far: see its `ended` and `error`.
    """
    if (level and not after) or (after and disguise):
        raise WrongUsage("--level needs --after" if not after else "--after cannot be used with --disguise")
    paths = load_weights, save_weights, record, after
    loaded, saved, recording, watched = (None if path is None else Path(path) for path in paths)
    if isinstance(agent, str):
        label, spec = agent, AgentSpec(agent, settings or {})
    else:
        label, spec = type(agent).__name__, ReadyAgentSpec(type(agent).__name__, settings or {}, agent)
    limits = RunLimits(max_actions, minutes)
    reference = GameSource(games_dir, url, limits.seconds).find(game)
    refuse_overwriting([saved, recording], [watched])
    shown = read_demonstration(watched, level, reference.game_id) if watched else None
    job = RunJob(reference, spec, label, seed, limits, disguise, loaded, saved, recording, shown)
    return asdict(job.play([listener]))
