"""The seven ways of consulting a model. Each leaves its answers in the Consultation."""

import math
import re
from dataclasses import dataclass, field
from itertools import combinations, islice

from solvers.methods.llm.consultation import Consultation

MIXTURE_LAYERS = 2
MERGE_REQUEST = "Other solvers replied as follows. Some may be wrong: check each, and merge what holds up."

OBSERVATIONS_WANTED = 4
OBSERVE_REQUEST = f"Write no code. List {OBSERVATIONS_WANTED} different observations on the rule, one a line."
DERIVE_REQUEST = "Write no code. List further observations that follow from these, one a line."
PLAN_REQUEST = "Write no code. Build on these observations to state the rule as a short plan."

THOUGHT_BRANCHES = 2
THOUGHT_DEPTH = 4
THOUGHT_EXPLORATION = 0.7
NEXT_THOUGHT_REQUEST = "Write no code. Add one short step of reasoning towards the rule."


def zero_shot(talk: Consultation) -> None:
    talk.attempt(talk.prompt(), temperature=0)


def best_of_n(talk: Consultation) -> None:
    """Sample programs, and keep those that the verifier accepts."""
    for _ in range(talk.samples):
        talk.attempt(talk.prompt())


def self_consistency(talk: Consultation) -> None:
    """Sample lines of reasoning, and let the pipeline's vote take the majority answer."""
    for _ in range(talk.samples):
        talk.attempt(talk.prompt("Reason step by step."))


def refine_program(talk: Consultation) -> None:
    """Show the model where its best program so far fails, and no other, so the prompt does not grow."""
    best = talk.attempt(talk.prompt())
    for _ in range(talk.samples - 1):
        if best.reward == 1:
            return
        request = f"{best.feedback}\n\nWrite the whole program again, corrected."
        attempt = talk.attempt(talk.prompt(), best.text or "(nothing)", request)
        best = attempt if attempt.reward >= best.reward else best


def mixture_of_agents(talk: Consultation) -> None:
    """Layers of models, each given a merged account of the layer before.

    The models take turns as agents, and the first of them merges. Later merges outvote all before them.
    """
    agents = max(2, talk.samples // MIXTURE_LAYERS - 1, len(talk.client.settings.models))
    notes: list[str] = []
    for layer in range(MIXTURE_LAYERS):
        attempts = [
            talk.attempt(talk.prompt(*notes), model=agent, weight=1 / agents) for agent in range(agents)
        ]
        quotes = [f"Solver {n}:\n{each.text}\n{each.feedback}".strip() for n, each in enumerate(attempts, 1)]
        merged = talk.attempt(talk.prompt(MERGE_REQUEST, *quotes), temperature=0, weight=4 ** (layer + 1))
        notes = [f"An earlier panel concluded, perhaps wrongly:\n{merged.text}\n{merged.feedback}".strip()]


def listed_observations(text: str) -> list[str]:
    """The items of a list, or failing that the lines."""
    items = re.findall(r"^[ \t]*(?:[-*]|\d+[.)])[ \t]+(\S.*)", text, re.MULTILINE)
    lines = [line.strip() for line in items or text.splitlines() if line.strip()]
    return list(dict.fromkeys(lines))[:OBSERVATIONS_WANTED]


def plan_search(talk: Consultation) -> None:
    """Draw varied observations, combine them into plans, and write a program for each plan."""
    first = listed_observations(talk.discuss(OBSERVE_REQUEST))
    derived = listed_observations(talk.discuss("\n".join(first), DERIVE_REQUEST)) if first else []
    observations = list(dict.fromkeys(first + derived))
    # Pairs that lie far apart in the list come first, so that a few plans use many observations.
    pairs = sorted(
        combinations(range(len(observations)), 2), key=lambda pair: abs(pair[1] - pair[0] - len(first))
    )
    subsets = [[observations[a], observations[b]] for a, b in pairs] + [[one] for one in observations] + [[]]
    for subset in islice(subsets, talk.samples):
        plan = talk.discuss("\n".join(["Observations:", *subset]), PLAN_REQUEST)
        if talk.attempt(talk.prompt(f"Follow this plan:\n{plan}")).reward == 1:
            return


@dataclass
class ThoughtNode:
    thoughts: tuple[str, ...] = ()
    children: list["ThoughtNode"] = field(default_factory=list)
    visits: int = 0
    reward: float = 0.0

    def notes(self) -> list[str]:
        return ["\n".join(["Reasoning so far:", *self.thoughts])] if self.thoughts else []

    def most_promising_child(self) -> "ThoughtNode":
        """By the upper confidence bound, UCT."""

        def bound(child: ThoughtNode) -> float:
            doubt = math.sqrt(math.log(self.visits) / child.visits)
            return child.reward / child.visits + THOUGHT_EXPLORATION * doubt

        return max(self.children, key=bound)


def reasoning_tree_search(talk: Consultation) -> None:
    """Monte Carlo tree search over partial reasoning; a node is worth the mean verifier reward below it."""
    root = ThoughtNode()
    for _ in range(talk.samples):
        path = [root]
        while len(path[-1].children) == THOUGHT_BRANCHES:
            path.append(path[-1].most_promising_child())
        leaf = path[-1]
        if len(leaf.thoughts) < THOUGHT_DEPTH:
            leaf.children.append(
                ThoughtNode((*leaf.thoughts, talk.discuss(*leaf.notes(), NEXT_THOUGHT_REQUEST)))
            )
            path.append(leaf.children[-1])
        reward = talk.attempt(talk.prompt(*path[-1].notes())).reward
        if reward == 1:
            return
        for node in path:
            node.visits += 1
            node.reward += reward
