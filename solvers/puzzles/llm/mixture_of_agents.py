"""Mixture of agents: layers of models, each given a merged account of the layer before."""

from solvers.puzzles.llm.consultation import Consultation

MIXTURE_LAYERS = 2
MERGE_REQUEST = "Other solvers replied as follows. Some may be wrong: check each, and merge what holds up."


def mixture_of_agents(talk: Consultation) -> None:
    """The models take turns as agents, and the first of them merges. Later merges outvote all before them."""
    agents = max(2, talk.samples // MIXTURE_LAYERS - 1, len(talk.client.settings.models))
    notes: list[str] = []
    for layer in range(MIXTURE_LAYERS):
        attempts = [
            talk.attempt(talk.prompt(*notes), model=agent, weight=1 / agents) for agent in range(agents)
        ]
        quotes = [f"Solver {n}:\n{each.text}\n{each.feedback}".strip() for n, each in enumerate(attempts, 1)]
        merged = talk.attempt(talk.prompt(MERGE_REQUEST, *quotes), temperature=0, weight=4 ** (layer + 1))
        notes = [f"An earlier panel concluded, perhaps wrongly:\n{merged.text}\n{merged.feedback}".strip()]
