"""Solves puzzles in worker processes, each of which saves its answers as soon as it has them."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from arcprio import ArcprioError
from solvers.base.chat import ChatClient, ChatSettings, RequestRejectedError
from solvers.puzzles.answer_folder import AnswerDocument, AnswerFolder, answer_document
from solvers.puzzles.pipeline import PipelineGraph, run_pipeline
from solvers.puzzles.proposers import OFFLINE_PROPOSERS, Workbench
from solvers.puzzles.tasks import Puzzle

OFFLINE_PUZZLE_SECONDS = 10.0
MODEL_PUZZLE_SECONDS = 600.0
SOLVER_EXIT_SECONDS = 5


@dataclass(frozen=True)
class SolvePlan:
    graph: PipelineGraph
    folder: AnswerFolder
    seconds: float
    seed: int = 0
    chat: ChatSettings | None = None

    @property
    def work_seconds(self) -> float:
        """What offline work is sized by. The long limit that a language model needs is not meant for it."""
        return min(self.seconds, OFFLINE_PUZZLE_SECONDS) if self.chat else self.seconds

    def settings(self) -> dict[str, Any]:
        """What a resumed run must share with the first."""
        settings: dict[str, Any] = {"stages": self.graph, "--seed": self.seed}
        if any(stage.method in OFFLINE_PROPOSERS for stage in self.graph.values()):
            settings["--seconds"] = self.work_seconds
        if chat := self.chat:
            settings |= {"--model": chat.models, "--samples": chat.samples, "--max-tokens": chat.max_tokens}
        return settings


class PuzzleOutcome(NamedTuple):
    puzzle: Puzzle
    document: AnswerDocument | None  # None if it failed; a later run will try it again
    error: str = ""
    fatal: bool = False  # every other puzzle would fail in the same way


def solve_puzzle(puzzle: Puzzle, plan: SolvePlan, tokens_paid: Any) -> AnswerDocument:
    started = time.monotonic()
    client = ChatClient(plan.chat, tokens_paid, plan.seed) if plan.chat else None
    bench = Workbench(plan.work_seconds, started + plan.seconds, np.random.default_rng(plan.seed), client)
    answers = run_pipeline(plan.graph, puzzle, bench)
    facts: dict[str, Any] = {"seconds": round(time.monotonic() - started, 3), "cut_short": bench.cut_short}
    if client:
        client.insist_on_a_reply(plan.seconds)
        facts["usage"] = dict(client.usage)
    return answer_document(puzzle, answers, facts)


def serve_puzzles(pipe: Any, plan: SolvePlan, tokens_paid: Any) -> None:
    """The worker's loop. It ends when the pipe closes, as it does if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that a running program is cleaned up
    with suppress(EOFError, ConnectionError):
        while True:
            puzzle = pipe.recv()
            try:
                outcome = PuzzleOutcome(puzzle, solve_puzzle(puzzle, plan, tokens_paid))
                plan.folder.write(puzzle, outcome.document or [])
            except ArcprioError as error:
                outcome = PuzzleOutcome(puzzle, None, str(error), not isinstance(error, RequestRejectedError))
            except Exception as error:
                outcome = PuzzleOutcome(puzzle, None, f"internal error: {type(error).__name__}: {error}")
            pipe.send(outcome)


class SolverPool:
    def __init__(self, jobs: int) -> None:
        for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ.setdefault(variable, "1")  # each worker has one core
        self.jobs, self.context = jobs, multiprocessing.get_context("spawn")
        self.tokens_paid = self.context.Value("q", 0)
        self.processes: dict[Any, Any] = {}  # by pipe

    def start_worker(self, plan: SolvePlan) -> Any:
        pipe, far_end = self.context.Pipe()
        process = self.context.Process(target=serve_puzzles, args=(far_end, plan, self.tokens_paid))
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, so it covers the worker's imports
        try:
            process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        far_end.close()
        self.processes[pipe] = process
        return pipe

    def solve(self, plan: SolvePlan, puzzles: Sequence[Puzzle]) -> Generator[PuzzleOutcome, None, None]:
        """Outcomes as they come. After a fatal one no puzzle is begun, but those in hand are finished."""
        waiting, idle = deque(puzzles), list[Any]()
        busy: dict[Any, Puzzle] = {}
        try:
            while waiting or busy:
                while waiting and len(busy) < self.jobs:
                    pipe = idle.pop() if idle else self.start_worker(plan)
                    busy[pipe] = waiting.popleft()
                    with suppress(ConnectionError):  # a dead worker shows below
                        pipe.send(busy[pipe])
                ready: list[Any] = multiprocessing.connection.wait(list(busy))
                for pipe in ready:
                    puzzle = busy.pop(pipe)
                    try:
                        outcome = pipe.recv()
                        idle.append(pipe)
                    except (EOFError, ConnectionError):
                        outcome = PuzzleOutcome(puzzle, None, "its worker process died")
                    if outcome.fatal:
                        waiting.clear()
                    yield outcome
        finally:
            self.stop_workers(busy)

    def stop_workers(self, busy: dict[Any, Puzzle]) -> None:
        for pipe, process in self.processes.items():
            if pipe in busy:
                process.terminate()
            pipe.close()
        for process in self.processes.values():
            process.join(SOLVER_EXIT_SECONDS)
            process.kill()
        self.processes.clear()
