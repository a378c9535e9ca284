"""Agents written for arcprize/ARC-AGI-3-Agents. Each runs its own loop in a thread, as it does there."""

import importlib.util
import json
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from arcprio import CLICK, RESET, Action, ArcprioError, GameState, Observation
from solvers.base.user_code import failing_as
from solvers.players.protocol import AgentStopped, GameFacts, Guest, ToolkitAction

MAX_UNCOUNTED_IN_A_ROW = 1000
CLEANUP_SECONDS = 30.0


def new_module(name: str, folders: Sequence[Path] = (), **members: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __path__=list(map(str, folders)))
    return module


def is_clone(package: Path) -> bool:
    return all((package / f"{name}.py").is_file() for name in ("agent", "recorder", "tracing"))


def provide_framework(package: Path | None, beside: Path) -> None:
    """Makes `agents` importable, without its `__init__.py`, which needs LangGraph and much else.

    `package` is a folder of that name, if the user has one. What lies `beside` an agent counts as a template.
    """
    try:
        from solvers.players.framework_classes import RECORDING_SUFFIX, Agent, Recorder
    except ImportError as error:
        raise ArcprioError("a framework agent needs Python 3.12 and `pip install arcengine`") from error
    agents = new_module("agents", [package] if package else [])
    templates = new_module("agents.templates", [package / "templates", beside] if package else [beside])
    if package and is_clone(package) and importlib.util.find_spec("arc_agi"):
        module = importlib.import_module("agents.agent")  # people do edit it
    else:
        new_module("agents.tracing", trace_agent_session=lambda main: main)
        new_module("agents.recorder", Recorder=Recorder, RECORDING_SUFFIX=RECORDING_SUFFIX)
        module = new_module("agents.agent", Agent=Agent, Recorder=Recorder)
    vars(agents).update(
        agent=module, Agent=module.Agent, Recorder=getattr(module, "Recorder", Recorder), templates=templates
    )
    if not (beside / "agent.py").exists():
        sys.modules["agents.templates.agent"] = module  # for `from .agent import Agent`


def is_framework_agent(candidate: object) -> bool:
    return all(hasattr(candidate, method) for method in ("choose_action", "is_done", "take_action"))


def constants_of(agent_class: Any) -> dict[str, Any]:
    """What `--set` may change: the class's constants, such as MAX_ACTIONS."""
    values = {name: getattr(agent_class, name, None) for name in dir(agent_class) if name.isupper()}
    return {name: value for name, value in values.items() if isinstance(value, int | float | str)}


class FixedConstant:
    """A value from `--set`. It stands even where the agent assigns its own, as many do in `__init__`."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self.value

    def __set__(self, instance: object, value: object) -> None:
        pass


class RunIsOver(BaseException):
    """Unwinds the agent's own loop."""


class Environment:
    """What the agent holds as `arc_env`. Its `step` hands the action to our loop, and waits."""

    def __init__(self, game: GameFacts, opening: Observation) -> None:
        self.info = self.environment_info = SimpleNamespace(
            game_id=game.game_id,
            title=game.game_id.partition("-")[0].upper(),
            tags=list(game.tags),
            baseline_actions=game.baselines and list(game.baselines),
        )
        self.level_count = game.level_count
        self.last_input: tuple[int, dict[str, Any]] = RESET, {}
        self.chosen: SimpleQueue[Action | BaseException] = SimpleQueue()
        self.outcomes: SimpleQueue[Observation | None] = SimpleQueue()
        self.seen, self.is_untouched, self.uncounted = opening, opening.levels_completed == 0, 0
        self.reasoning: Any = None
        self.show(opening, full_reset=True)

    def show(self, observation: Observation, full_reset: bool = False) -> Any:
        import arcengine

        number, data = self.last_input
        self.observation_space = arcengine.FrameDataRaw(
            game_id=self.info.game_id,
            state=arcengine.GameState[observation.state.name],
            levels_completed=observation.levels_completed,
            win_levels=self.level_count if observation.frames else 0,
            guid="arcprio",
            full_reset=full_reset,
            action_input=arcengine.ActionInput(id=arcengine.GameAction.from_id(number), data=data),
            available_actions=list(observation.available_actions),
        )
        self.observation_space.frame = [np.array(frame, np.int8) for frame in observation.frames]
        self.action_space = [arcengine.GameAction.from_id(n) for n in observation.available_actions]
        return self.observation_space

    def reset(self) -> Any:
        return self.step(RESET)

    def step(self, action: Any, data: Mapping[str, Any] | None = None, reasoning: Any = None) -> Any:
        number, seen = getattr(action, "value", action), self.seen
        self.last_input = number, dict(data or {})
        self.uncounted += 1
        if self.uncounted > MAX_UNCOUNTED_IN_A_ROW:
            raise ArcprioError(f"{MAX_UNCOUNTED_IN_A_ROW} actions in a row were ignored by the game")
        # The toolkit counts neither an opening reset nor a move after a game over, so neither is sent.
        if number == RESET and self.is_untouched and seen.state == GameState.NOT_FINISHED:
            return self.show(seen, full_reset=True)
        if number != RESET and seen.state == GameState.GAME_OVER:
            return self.show(Observation([], seen.available_actions, seen.state))
        click = [(data or {}).get(axis, 0) for axis in "xy"] if number == CLICK else []
        self.is_untouched, self.uncounted, self.reasoning = False, 0, reasoning
        self.chosen.put(ToolkitAction(number, *click))
        outcome = self.outcomes.get()
        if outcome is None:
            self.outcomes.put(None)  # for an agent that catches everything, and tries again
            raise RunIsOver
        self.seen = outcome
        return self.show(outcome)


class FrameworkGuest(Guest):
    def __init__(self, name: str, agent_class: Any, constants: Mapping[str, Any]) -> None:
        self.name, self.agent_class, self.constants = name, agent_class, constants
        self.fix_constants()
        self.thread = threading.Thread(target=self.run_own_loop, daemon=True)

    def fix_constants(self) -> None:
        for name, value in self.constants.items():
            setattr(self.agent_class, name, FixedConstant(value))  # its file is run afresh for each game

    def meet(self, game: GameFacts, observation: Observation) -> None:
        self.environment = Environment(game, observation)
        with failing_as(f"{self.name}: cannot be created"):
            self.agent = self.agent_class(
                card_id="arcprio",
                game_id=game.game_id,
                agent_name=self.agent_class.__name__.lower(),
                ROOT_URL="",
                record=False,
                arc_env=self.environment,
                tags=[],
            )
        self.fix_constants()  # some assign to the class itself

    def run_own_loop(self) -> None:
        try:
            try:
                self.agent.main()
            except RunIsOver:
                self.agent.cleanup()
            self.environment.chosen.put(AgentStopped())
        except BaseException as error:
            self.environment.chosen.put(error)

    def act(self, observation: Observation) -> Action:
        if not hasattr(self, "environment"):  # in a loop other than ours
            self.meet(GameFacts(), observation)
        if self.thread.ident is None:
            self.thread.start()
        elif self.thread.is_alive():
            self.environment.outcomes.put(observation)
        else:
            raise AgentStopped
        chosen = self.environment.chosen.get()
        if isinstance(chosen, BaseException):
            self.thread.join()
            raise chosen
        return chosen

    def leave(self, observation: Observation) -> None:
        if self.thread.is_alive():
            if observation.state == GameState.WIN:
                self.environment.outcomes.put(observation)
            self.environment.outcomes.put(None)
            self.thread.join(CLEANUP_SECONDS)

    def telemetry(self) -> dict[str, Any]:
        said = self.environment.reasoning
        if isinstance(said, dict):
            said = said["text"] if list(said) == ["text"] else json.dumps(said, default=str, skipkeys=True)
        return {} if said is None else {"reasoning": str(said)}
