"""An agent in a process of its own, where it can crash, hang, print or swell without harm."""

import gc
import multiprocessing
import operator
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy.random  # noqa: F401  (NumPy 2 loads it on first use; loaded now, all the forks share it)

from arcprio import Action, Agent, ArcprioError, Observation
from solvers.agents import AgentSpec
from solvers.base.decoding import MEGABYTE
from solvers.base.machine import resident_bytes
from solvers.base.user_code import describe_exception
from solvers.runs.job import seeded_global_generators
from solvers.runs.loop import AgentFailed

AGENT_WATCH_SECONDS = 0.05
AGENT_PROCESS_BYTES = 12 * MEGABYTE  # of the pages shared at a fork, those that soon get copied

# A process forked while another is being started would inherit its pipe, and so hide its death.
AGENT_PROCESS_LOCK = threading.Lock()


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
        self.process: Any = None
        self.is_astray = False
        self.memory = 0  # bytes, as last measured

    def lose_track(self) -> None:
        self.is_astray = True

    def act(self, observation: Observation) -> Action:
        if self.process is None:
            self.start()
        with suppress(OSError):  # `answer` reports a process that has died
            self.pipe.send((observation, self.is_astray))
        self.is_astray = False
        return Action(*self.answer(self.limits.decision_seconds))

    def start(self) -> None:
        # A fork costs milliseconds and needs no file to import, but is not safe on other systems.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        with AGENT_PROCESS_LOCK:
            if self.limits.is_called_off():
                raise AgentFailed("the run is over")
            self.pipe, far_end = context.Pipe()
            with far_end:
                process = context.Process(
                    target=serve_agent, args=(far_end, self.spec, self.seed), daemon=True
                )
                process.start()
            self.process, self.pid = process, process.pid
        self.seed += 1
        self.inherited, self.measured_at = resident_bytes(os.getpid()), 0.0
        self.answer(self.limits.start_seconds)

    def answer(self, seconds: float) -> Any:
        waited = 0.0  # polls are counted, and not the clock, so that a suspended run is not a hang
        try:
            while not self.pipe.poll(AGENT_WATCH_SECONDS):
                waited += AGENT_WATCH_SECONDS
                self.check_memory()
                if waited >= seconds or self.limits.is_called_off():
                    raise AgentFailed(f"agent {self.spec.name} gave no answer for {waited:.0f} s")
            fault, answer = self.pipe.recv()
        except (EOFError, OSError):
            raise AgentFailed(f"the process of agent {self.spec.name} died") from None
        if fault:
            raise AgentFailed(fault)
        self.check_memory()
        return answer

    def check_memory(self) -> None:
        if time.monotonic() - self.measured_at >= AGENT_WATCH_SECONDS:
            self.measured_at = time.monotonic()
            self.memory = max(resident_bytes(self.pid) - self.inherited, 0) + AGENT_PROCESS_BYTES
            if self.memory > self.limits.memory_bytes:
                share = self.limits.memory_bytes // MEGABYTE
                raise AgentFailed(f"agent {self.spec.name} outgrew its {share} MB of memory")

    def release(self) -> None:
        with AGENT_PROCESS_LOCK:
            process, self.process, self.memory = self.process, None, 0
            if process is not None:
                process.kill()
                process.join()
                self.pipe.close()


def serve_agent(pipe: Any, spec: AgentSpec, seed: int) -> None:
    """The far side. Each message back is (fault, answer), and the first says that the agent is ready."""
    detach_agent_process()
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


def detach_agent_process() -> None:
    gc.freeze()  # or collections would touch, and so copy, every inherited object
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for descriptor in (1, 2):
        os.dup2(sys.stdout.fileno(), descriptor)
    threading.Thread(target=exit_with_parent_process, daemon=True).start()


def exit_with_parent_process() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
