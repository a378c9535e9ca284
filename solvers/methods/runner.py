"""Solves puzzles in parallel, and saves each one's answers as soon as it has them."""

import errno
import time
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from arcprio import ArcprioError
from solvers.base.chat import ChatClient, ChatSettings, RequestRejectedError
from solvers.base.child import ChildFailed
from solvers.base.keys import without_secrets
from solvers.base.pool import run_jobs
from solvers.base.token_ledger import TokenLedger
from solvers.methods.answer_folder import AnswerDocument, AnswerFolder, answer_document
from solvers.methods.pipeline import PipelineGraph, run_pipeline
from solvers.methods.proposers import OFFLINE_PROPOSERS, Workbench
from solvers.methods.schedule import Turn
from solvers.puzzles.tasks import Puzzle

OFFLINE_PUZZLE_SECONDS = 10.0
MODEL_PUZZLE_SECONDS = 600.0


@dataclass(frozen=True)
class SolvePlan:
    graph: PipelineGraph
    folder: AnswerFolder
    seconds: float | None  # for each puzzle; None where a schedule decides
    seed: int = 0
    chat: ChatSettings | None = None

    def work_seconds(self, seconds: float) -> float:
        """What offline work is sized by. The long limit that a language model needs is not meant for it."""
        return min(seconds, OFFLINE_PUZZLE_SECONDS) if self.chat else seconds

    def settings(self) -> dict[str, Any]:
        """What a resumed run must share with the first."""
        settings: dict[str, Any] = {"stages": self.graph, "--seed": self.seed}
        if any(stage.method in OFFLINE_PROPOSERS for stage in self.graph.values()):
            settings["--seconds"] = self.work_seconds(self.seconds) if self.seconds else "set by --minutes"
        if chat := self.chat:
            settings |= {"--model": chat.models, "--samples": chat.samples, "--max-tokens": chat.max_tokens}
            if chat.extra:  # beside the model, so that a folder begun without them refuses them
                settings["--model"] = [
                    *chat.models,
                    without_secrets(" ".join(f"{k}={v}" for k, v in chat.extra.items())),
                ]
            settings["--endpoint"] = chat.url.partition("?")[0]  # a query may hold a key
        return settings

    def finished(self, puzzle: Puzzle) -> AnswerDocument | None:
        """The stored answers, unless a reply was cut off that may now be longer."""
        document = self.folder.finished(puzzle)
        if document and self.chat:
            first = document[0]["attempt_1"]
            # Release 0.1.0 did not say, but a blank answer may have that cause.
            cut_off_at = first["metadata"].get("cut_off_at", None if first["answer"] else 0)
            if isinstance(cut_off_at, int) and cut_off_at < self.chat.max_tokens:
                return None
        return document


class PuzzleOutcome(NamedTuple):
    puzzle: Puzzle
    document: AnswerDocument | None  # None if it failed; a later run will try it again
    error: str = ""
    fatal: bool = False  # every other puzzle would fail in the same way


def solve_puzzle(puzzle: Puzzle, seconds: float, plan: SolvePlan, tokens_paid: TokenLedger) -> AnswerDocument:
    started = time.monotonic()
    client = ChatClient(plan.chat, tokens_paid, plan.seed) if plan.chat else None
    bench = Workbench(plan.work_seconds(seconds), started + seconds, np.random.default_rng(plan.seed), client)
    answers = run_pipeline(plan.graph, puzzle, bench)
    facts: dict[str, Any] = {"seconds": round(time.monotonic() - started, 3), "cut_short": bench.cut_short}
    facts["seconds_allowed"] = round(seconds, 6)
    if client:
        client.insist_on_a_reply(seconds)
        facts["usage"] = dict(client.usage)
        facts["cut_off_at"] = client.settings.max_tokens if client.replies_cut_off else None
        bench.excuses += ["replies were cut off at --max-tokens"] * bool(client.replies_cut_off)
    return answer_document(
        puzzle, answers, facts, "; ".join(bench.excuses) or "no program fits the training pairs"
    )


def try_puzzle(turn: Turn, plan: SolvePlan, tokens_paid: TokenLedger) -> PuzzleOutcome:
    puzzle, seconds = turn
    try:
        return PuzzleOutcome(puzzle, solve_puzzle(puzzle, seconds, plan, tokens_paid))
    except ArcprioError as error:
        return PuzzleOutcome(puzzle, None, str(error), not isinstance(error, RequestRejectedError))
    except Exception as error:
        return PuzzleOutcome(puzzle, None, f"internal error: {type(error).__name__}: {error}")


def saved(outcome: PuzzleOutcome, folder: AnswerFolder) -> PuzzleOutcome:
    try:
        if outcome.document:
            return outcome._replace(document=folder.keep(outcome.puzzle, outcome.document))
    except ArcprioError as error:
        is_odd_id = getattr(error.__cause__, "errno", None) in (
            errno.ENAMETOOLONG,
            errno.EINVAL,
            errno.EISDIR,
        )
        return PuzzleOutcome(outcome.puzzle, None, str(error), fatal=not is_odd_id)
    return outcome


def solve_puzzles(
    plan: SolvePlan,
    turns: Iterable[Turn],
    tokens_paid: TokenLedger,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[PuzzleOutcome, None, None]:
    """Outcomes as they come. After a fatal one no puzzle is begun, but those in hand are finished."""
    is_doomed = False
    waiting = takewhile(lambda _: not is_doomed, turns)
    solve = partial(try_puzzle, plan=plan, tokens_paid=tokens_paid)
    with closing(run_jobs(solve, waiting, jobs, scheduler)) as outcomes:
        for (puzzle, _), outcome in outcomes:
            if isinstance(outcome, ChildFailed):
                outcome = PuzzleOutcome(puzzle, None, f"its worker process {outcome}")
            outcome = saved(outcome, plan.folder)
            is_doomed |= outcome.fatal
            yield outcome
