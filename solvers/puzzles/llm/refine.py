"""Refine: run a program, show the model where it fails, and ask again."""

from solvers.puzzles.llm.consultation import Consultation


def refine_program(talk: Consultation) -> None:
    """The model sees its best attempt so far and no other, so the prompt does not grow."""
    best = talk.attempt(talk.prompt())
    for _ in range(talk.samples - 1):
        if best.reward == 1:
            return
        request = f"{best.feedback}\n\nWrite the whole program again, corrected."
        attempt = talk.attempt(talk.prompt(), best.text or "(nothing)", request)
        best = attempt if attempt.reward >= best.reward else best
