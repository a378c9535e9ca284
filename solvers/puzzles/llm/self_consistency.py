"""Self-consistency: sample lines of reasoning, and let the pipeline's vote take the majority answer."""

from solvers.puzzles.llm.consultation import Consultation


def self_consistency(talk: Consultation) -> None:
    for _ in range(talk.samples):
        talk.attempt(talk.prompt("Reason step by step."))
