"""The sources of answers that a pipeline's `propose` stage can name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from solvers.base.chat import ChatClient, OutOfTimeError, RequestRejectedError
from solvers.puzzles.budget import WorkBudget
from solvers.puzzles.candidates import CandidateAnswer, PuzzleView
from solvers.puzzles.llm.consultation import Consultation
from solvers.puzzles.llm.methods import (
    best_of_n,
    mixture_of_agents,
    plan_search,
    reasoning_tree_search,
    refine_program,
    self_consistency,
    zero_shot,
)
from solvers.puzzles.search import search_answers
from solvers.puzzles.transduction import network_answers

# Work allowed for each second of the time limit. Together they leave room for a slower or busier machine.
SEARCH_WORK_PER_SECOND = 300_000
NETWORK_WORK_PER_SECOND = 200_000

LANGUAGE_MODEL_METHODS: dict[str, Callable[[Consultation], None]] = {
    "zero-shot": zero_shot,
    "best-of-n": best_of_n,
    "self-consistency": self_consistency,
    "mcts": reasoning_tree_search,
    "mixture-of-agents": mixture_of_agents,
    "plan-search": plan_search,
    "refine": refine_program,
}
PROGRAM_WRITING_METHODS = ("best-of-n", "mcts", "plan-search", "refine")
OFFLINE_PROPOSERS = ("search", "network")
PROPOSER_NAMES = [*OFFLINE_PROPOSERS, *LANGUAGE_MODEL_METHODS]


@dataclass
class Workbench:
    """What the stages share while they work on one puzzle."""

    seconds: float  # what offline work is sized by
    deadline: float
    rng: np.random.Generator
    client: ChatClient | None = None
    cut_short: bool = False  # the clock, and not the count of work, ended some stage


def propose_answers(
    method: str, views: Sequence[PuzzleView], bench: Workbench, deadline: float, want_programs: bool
) -> list[CandidateAnswer]:
    """The network learns from all views together; any other proposer takes them one by one."""
    if method == "network":
        budget = WorkBudget(NETWORK_WORK_PER_SECOND * bench.seconds, deadline)
        answers = network_answers(views, budget, bench.rng)
        bench.cut_short |= budget.out_of_time
        return answers
    answers = []
    for view in views:
        if method == "search":
            budget = WorkBudget(SEARCH_WORK_PER_SECOND * bench.seconds / len(views), deadline)
            answers += map(view.restore, search_answers(view.puzzle, budget))
            bench.cut_short |= budget.out_of_time
        else:
            answers += map(view.restore, language_model_answers(method, view, bench, deadline, want_programs))
    return answers


def language_model_answers(
    method: str, view: PuzzleView, bench: Workbench, deadline: float, want_programs: bool
) -> list[CandidateAnswer]:
    """One program answers every test input; grids are asked for one test input at a time."""
    assert bench.client is not None
    programs, puzzle = want_programs or method in PROGRAM_WRITING_METHODS, view.puzzle
    parts = [puzzle] if programs else [replace(puzzle, test_inputs=(grid,)) for grid in puzzle.test_inputs]
    answers = []
    for first_test, part in enumerate(parts):
        talk = Consultation(bench.client, part, programs, deadline)
        try:
            LANGUAGE_MODEL_METHODS[method](talk)
        except OutOfTimeError:
            bench.cut_short = True
        except RequestRejectedError:
            if not talk.replies:
                raise  # later prompts are longer, and may outgrow a model that took the first
        answers += [replace(answer, test_index=first_test + answer.test_index) for answer in talk.answers]
    return answers
