"""What the seven methods share: the prompts, and the judging and keeping of what comes back."""

import time
from typing import NamedTuple

from arcprio import Array
from solvers.base.chat import ChatClient
from solvers.base.chat_replies import ChatReply
from solvers.methods.candidates import CandidateAnswer
from solvers.methods.llm.replies import program_in_reply
from solvers.puzzles.tasks import Puzzle
from solvers.puzzles.verifier import PROGRAM_SECONDS, ProgramVerdict, verify_program
from solvers.puzzles.written_grids import grid_in_reply, without_reasoning

SAMPLING_TEMPERATURE = 0.8
QUOTED_REPLY_LIMIT = 6000  # characters of one reply that go into a later prompt
PUZZLE_PREAMBLE = "One rule turns each input grid below into its output grid. The digits are colours."
ASK_FOR_GRID = (
    "Work out the rule. End with the output grid for the test input, in a code block, a row a line."
)
ASK_FOR_PROGRAM = (
    "Work out the rule. End with a Python code block that defines transform(grid), which takes any such "
    "input as a 2-D NumPy array and returns its output."
)


class ModelAttempt(NamedTuple):
    text: str
    reward: float = 0.0  # a program's share of the training pairs
    feedback: str = ""  # where a program fails


def grid_as_text(grid: Array) -> str:
    return "\n".join(" ".join(map(str, row)) for row in grid.tolist())


def puzzle_as_text(puzzle: Puzzle) -> str:
    parts = [PUZZLE_PREAMBLE]
    for number, (before, after) in enumerate(puzzle.train, 1):
        parts += [f"Input {number}:\n{grid_as_text(before)}", f"Output {number}:\n{grid_as_text(after)}"]
    return "\n\n".join(parts + [f"Test input:\n{grid_as_text(grid)}" for grid in puzzle.test_inputs])


def quotable_reply(reply: ChatReply) -> str:
    return without_reasoning(reply.text).strip()[-QUOTED_REPLY_LIMIT:]


def failure_feedback(verdict: ProgramVerdict, puzzle: Puzzle) -> str:
    lines = [f"The program fails: {verdict.error}"] if verdict.error else []
    for number, (got, right) in enumerate(zip(verdict.train_outputs, verdict.train_matches), 1):
        if got is not None and not right:
            wanted = grid_as_text(puzzle.train[number - 1][1])
            lines.append(f"On input {number} it returns\n{grid_as_text(got)}\nbut should return\n{wanted}")
    return "\n\n".join(lines[:3])


class Consultation:
    """A model's work on one puzzle. Answers gather in `answers`, so that running out of time loses none."""

    def __init__(self, client: ChatClient, puzzle: Puzzle, programs: bool, deadline: float) -> None:
        self.client, self.puzzle, self.programs, self.deadline = client, puzzle, programs, deadline
        self.samples, self.replies = client.settings.samples, 0
        self.answers: list[CandidateAnswer] = []
        self.verdicts: dict[str, ProgramVerdict] = {}

    def prompt(self, *notes: str) -> str:
        """The puzzle, any notes, and the request for a grid or a program."""
        return "\n\n".join(
            [puzzle_as_text(self.puzzle), *notes, ASK_FOR_PROGRAM if self.programs else ASK_FOR_GRID]
        )

    def ask(self, turns: list[str], temperature: float, model: int) -> ChatReply:
        reply = self.client.complete(turns, temperature, model, self.deadline)
        self.replies += 1
        return reply

    def discuss(self, *notes: str) -> str:
        """A reply in words, to the puzzle and the notes."""
        return quotable_reply(
            self.ask(["\n\n".join([puzzle_as_text(self.puzzle), *notes])], SAMPLING_TEMPERATURE, 0)
        )

    def attempt(
        self, *turns: str, temperature: float = SAMPLING_TEMPERATURE, model: int = 0, weight: float = 1.0
    ) -> ModelAttempt:
        """Ask for an answer, and keep it if it is a grid or a program that fits the training pairs."""
        reply = self.ask(list(turns), temperature, model)
        text = quotable_reply(reply)
        if not self.programs:
            if (grid := grid_in_reply(reply.text, reply.cut_off)) is not None:
                self.answers.append(CandidateAnswer(0, grid, weight))
            return ModelAttempt(text)
        source = program_in_reply(reply.text, reply.cut_off)
        if source is None:
            return ModelAttempt(
                text, 0, "The reply was cut off." if reply.cut_off else "The reply has no program."
            )
        verdict = self.verdict_on(source)
        for index, grid in enumerate(verdict.test_outputs):
            if grid is not None:
                self.answers.append(CandidateAnswer(index, grid, weight, source, verdict.train_outputs, True))
        # A program that fits the pairs but breaks on a test input is not yet done.
        reward = sum(verdict.train_matches) / len(verdict.train_matches) * (0.9 if verdict.error else 1)
        return ModelAttempt(text, reward, failure_feedback(verdict, self.puzzle))

    def verdict_on(self, source: str) -> ProgramVerdict:
        if source not in self.verdicts:
            seconds = min(PROGRAM_SECONDS, max(self.deadline - time.monotonic(), 1))
            self.verdicts[source] = verify_program(source, self.puzzle, seconds=seconds)
        return self.verdicts[source]
