"""Best-of-N: sample programs, and keep those that the verifier accepts."""

from solvers.puzzles.llm.consultation import Consultation


def best_of_n(talk: Consultation) -> None:
    for _ in range(talk.samples):
        talk.attempt(talk.prompt())
