"""Plan search: draw varied observations, combine them into plans, and write a program for each plan."""

import re
from itertools import combinations, islice

from solvers.puzzles.llm.consultation import Consultation

OBSERVATIONS_WANTED = 4
OBSERVE_REQUEST = f"Write no code. List {OBSERVATIONS_WANTED} different observations on the rule, one a line."
DERIVE_REQUEST = "Write no code. List further observations that follow from these, one a line."
PLAN_REQUEST = "Write no code. Build on these observations to state the rule as a short plan."


def listed_observations(text: str) -> list[str]:
    """The items of a list, or failing that the lines."""
    items = re.findall(r"^[ \t]*(?:[-*]|\d+[.)])[ \t]+(\S.*)", text, re.MULTILINE)
    lines = [line.strip() for line in items or text.splitlines() if line.strip()]
    return list(dict.fromkeys(lines))[:OBSERVATIONS_WANTED]


def plan_search(talk: Consultation) -> None:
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
