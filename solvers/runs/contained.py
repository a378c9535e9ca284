"""An agent in a process of its own, where it can crash, hang, print or swell without harm."""

import operator
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy.random  # noqa: F401  (NumPy 2 loads it on first use; loaded now, all the forks share it)

from arcprio import Action, ArcprioError, Observation
from solvers.agents import AgentSpec
from solvers.base.child import POLL_SECONDS, Child, ChildFailed
from solvers.base.decoding import MEGABYTE
from solvers.base.machine import resident_bytes
from solvers.base.user_code import describe_exception
from solvers.players.protocol import AgentStopped, Guest, ToolkitAction
from solvers.runs.job import seeded_global_generators
from solvers.runs.loop import AgentFailed

LEAVING_SECONDS = 5.0
AGENT_PROCESS_BYTES = 12 * MEGABYTE  # of the pages shared at a fork, those that soon get copied


@dataclass(frozen=True)
class Containment:
    decision_seconds: float
    start_seconds: float
    memory_bytes: int
    is_called_off: Callable[[], bool]


class ContainedAgent(Guest):
    """Starts its process on first use. After `close` it starts afresh, with the next seed."""

    def __init__(self, spec: AgentSpec, seed: int, limits: Containment) -> None:
        self.spec, self.seed, self.limits = spec, seed, limits
        self.child: Child | None = None
        self.lock = threading.Lock()  # another thread may close it
        self.is_astray = False
        self.memory = 0  # bytes, as last measured
        self.game = "unknown", 0

    def lose_track(self) -> None:
        self.is_astray = True

    def meet(self, game_id: str, level_count: int, observation: Observation) -> None:
        self.game = game_id, level_count

    def act(self, observation: Observation) -> Action:
        child = self.child or self.start(observation)
        child.send(("act", observation, self.is_astray))
        self.is_astray = False
        action, self.fallback = self.answer(child, self.limits.decision_seconds)
        if action is None:
            raise AgentStopped
        return cast(Action, action)

    def leave(self, observation: Observation) -> None:
        if child := self.child:
            child.send(("leave", observation, False))
            with suppress(AgentFailed):
                self.answer(child, LEAVING_SECONDS)
        self.close()

    def start(self, observation: Observation) -> Child:
        with self.lock:
            if self.limits.is_called_off():
                raise AgentFailed("the run is over")
            arguments = self.spec, self.seed, (*self.game, observation)
            child = self.child = Child(serve_agent, *arguments, how="fork", quiet=True)
        self.seed += 1
        self.inherited, self.measured_at = resident_bytes(os.getpid()), 0.0
        self.answer(child, self.limits.start_seconds)
        return child

    def answer(self, child: Child, seconds: float) -> Any:
        def check() -> None:
            self.check_memory(child)
            if self.limits.is_called_off():
                raise AgentFailed("the run is over")

        try:
            fault, answer = child.receive(seconds, check)
        except ChildFailed as failure:
            raise AgentFailed(f"agent {self.spec.name} {failure}") from None
        if fault:
            raise AgentFailed(fault)
        self.check_memory(child)
        return answer

    def check_memory(self, child: Child) -> None:
        if time.monotonic() - self.measured_at >= POLL_SECONDS:
            self.measured_at = time.monotonic()
            self.memory = max(resident_bytes(child.pid) - self.inherited, 0) + AGENT_PROCESS_BYTES
            if self.memory > self.limits.memory_bytes:
                share = self.limits.memory_bytes // MEGABYTE
                raise AgentFailed(f"agent {self.spec.name} outgrew its {share} MB of memory")

    def close(self) -> None:
        with self.lock:
            child, self.child, self.memory = self.child, None, 0
            if child:
                child.close()


def serve_agent(pipe: Any, spec: AgentSpec, seed: int, meeting: tuple[str, int, Observation]) -> None:
    """The far side. Each message back is (fault, answer), and the first says that the agent is ready."""
    try:
        with seeded_global_generators(seed):
            agent = spec.build(seed)
            guest = agent if isinstance(agent, Guest) else Guest()
            guest.meet(*meeting)
            pipe.send((None, None))
            for request, observation, is_astray in iter(pipe.recv, None):
                action = None
                if is_astray:
                    agent.lose_track()
                if request == "leave":
                    guest.leave(observation)
                else:
                    with suppress(AgentStopped):
                        chosen = agent.act(observation)
                        kind = ToolkitAction if isinstance(chosen, ToolkitAction) else Action
                        action = kind(*map(operator.index, chosen))
                pipe.send((None, (action, guest.fallback)))
    except ArcprioError as error:
        pipe.send((str(error)[:500], None))
    except BaseException as error:
        pipe.send((f"agent {spec.name} failed: {describe_exception(error)}", None))
