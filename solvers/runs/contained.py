"""An agent in a process of its own, where it can crash, hang, print or swell without harm."""

import operator
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy.random  # noqa: F401  (NumPy 2 loads it on first use; loaded now, all the forks share it)

from arcprio import Action, Agent, ArcprioError, Observation
from solvers.agents import AgentSpec
from solvers.base.child import POLL_SECONDS, Child, ChildFailed
from solvers.base.decoding import MEGABYTE
from solvers.base.machine import resident_bytes
from solvers.base.user_code import describe_exception
from solvers.runs.job import seeded_global_generators
from solvers.runs.loop import AgentFailed

AGENT_PROCESS_BYTES = 12 * MEGABYTE  # of the pages shared at a fork, those that soon get copied


@dataclass(frozen=True)
class Containment:
    decision_seconds: float
    start_seconds: float
    memory_bytes: int
    is_called_off: Callable[[], bool]


class ContainedAgent(Agent):
    """Starts its process on first use. After `release` it starts afresh, with the next seed."""

    def __init__(self, spec: AgentSpec, seed: int, limits: Containment) -> None:
        self.spec, self.seed, self.limits = spec, seed, limits
        self.child: Child | None = None
        self.lock = threading.Lock()  # another thread may release it
        self.is_astray = False
        self.memory = 0  # bytes, as last measured

    def lose_track(self) -> None:
        self.is_astray = True

    def act(self, observation: Observation) -> Action:
        child = self.child or self.start()
        child.send((observation, self.is_astray))
        self.is_astray = False
        return Action(*self.answer(child, self.limits.decision_seconds))

    def start(self) -> Child:
        with self.lock:
            if self.limits.is_called_off():
                raise AgentFailed("the run is over")
            child = self.child = Child(serve_agent, self.spec, self.seed, how="fork", quiet=True)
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
            self.memory = max(child.memory - self.inherited, 0) + AGENT_PROCESS_BYTES
            if self.memory > self.limits.memory_bytes:
                share = self.limits.memory_bytes // MEGABYTE
                raise AgentFailed(f"agent {self.spec.name} outgrew its {share} MB of memory")

    def release(self) -> None:
        with self.lock:
            child, self.child, self.memory = self.child, None, 0
            if child:
                child.close()


def serve_agent(pipe: Any, spec: AgentSpec, seed: int) -> None:
    """The far side. Each message back is (fault, answer), and the first says that the agent is ready."""
    try:
        with seeded_global_generators(seed):
            agent = spec.build(seed)
            pipe.send((None, None))
            while True:
                observation, is_astray = pipe.recv()
                if is_astray:
                    agent.lose_track()
                pipe.send((None, tuple(map(operator.index, Action(*agent.act(observation))))))
    except ArcprioError as error:
        pipe.send((str(error)[:500], None))
    except BaseException as error:
        pipe.send((f"agent {spec.name} failed: {describe_exception(error)}", None))
