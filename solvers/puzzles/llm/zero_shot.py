"""Zero-shot: one prompt, one answer."""

from solvers.puzzles.llm.consultation import Consultation


def zero_shot(talk: Consultation) -> None:
    talk.attempt(talk.prompt(), temperature=0)
