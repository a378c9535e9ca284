"""Monte Carlo tree search over partial reasoning; a node is worth the mean verifier reward below it."""

import math
from dataclasses import dataclass, field

from solvers.puzzles.llm.consultation import Consultation

THOUGHT_BRANCHES = 2
THOUGHT_DEPTH = 4
THOUGHT_EXPLORATION = 0.7
NEXT_THOUGHT_REQUEST = "Write no code. Add one short step of reasoning towards the rule."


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
