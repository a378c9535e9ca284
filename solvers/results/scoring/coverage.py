"""What sets of methods solve together: unique solves, the scaling curve, and the smallest full set."""

from collections import Counter
from typing import Any

SEARCH_BUDGET = 300_000  # puzzles looked at, over all branches; about a tenth of a second


def solver_counts(solved: dict[str, set[str]]) -> Counter[str]:
    return Counter(puzzle_id for puzzles in solved.values() for puzzle_id in puzzles)


def scaling_curve(solved: dict[str, set[str]]) -> list[dict[str, Any]]:
    """Puzzles solved by k methods: by the k that come first in `solved`, and on average over all sets of k.

    A puzzle with s solvers among n methods is missed by C(n-s, k) of the C(n, k) sets, so no set is listed.
    """
    total = len(solved)
    puzzles_with = Counter(solver_counts(solved).values())
    missed = dict.fromkeys(puzzles_with, 1.0)
    reached: set[str] = set()
    curve = []
    for taken, (name, puzzles) in enumerate(solved.items()):
        reached |= puzzles
        missed = {s: share * max(total - s - taken, 0) / (total - taken) for s, share in missed.items()}
        mean = sum(count * (1 - missed[s]) for s, count in puzzles_with.items())
        curve.append(
            {"methods": taken + 1, "added": name, "best_first": len(reached), "mean": round(mean, 9)}
        )
    return curve


def smallest_cover(solved: dict[str, set[str]], budget: int = SEARCH_BUDGET) -> tuple[list[str], bool]:
    """The fewest methods that reach the union, and whether the search proved that no fewer do.

    Branch and bound on bit masks: a need is the set of methods that solve some puzzle.
    """
    solvers_of: Counter[str] = Counter()
    for place, puzzles in enumerate(solved.values()):
        for puzzle_id in puzzles:
            solvers_of[puzzle_id] |= 1 << place
    needs = sorted(set(solvers_of.values()), key=lambda need: (need.bit_count(), need))
    best = greedy_cover(solved)
    stack = [(0, 0, needs)]
    while stack and budget > 0:
        chosen, barred, needs = stack.pop()
        budget -= len(needs)
        needs = sorted((need & ~barred for need in needs if not need & chosen), key=int.bit_count)
        if chosen.bit_count() + disjoint_needs(needs) >= best.bit_count():
            continue
        if not needs:
            best = chosen
            continue
        options = [1 << place for place in range(len(solved)) if needs[0] >> place & 1]
        stack += [(chosen | option, needs[0] & (option - 1), needs) for option in reversed(options)]
    return [name for place, name in enumerate(solved) if best >> place & 1], not stack


def greedy_cover(solved: dict[str, set[str]]) -> int:
    sets = list(solved.values())
    left, chosen = set().union(*sets), 0
    while left:
        gains = [len(puzzles & left) for puzzles in sets]
        place = gains.index(max(gains))
        left -= sets[place]
        chosen |= 1 << place
    return chosen


def disjoint_needs(needs: list[int]) -> int:
    """Needs that share no method each take one of their own: a lower bound on the methods still wanted."""
    used = count = 0
    for need in needs:
        if not need & used:
            used, count = used | need, count + 1
    return count
