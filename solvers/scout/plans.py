"""What every effect model shares: its interface, the plans it offers, and a bounded search."""

import heapq
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from arcprio import Action
from solvers.scout.scene import Scene, Transition

OVERHEAD = 2  # added to every plan's length, so that nearness does not decide everything

ModelState = TypeVar("ModelState", bound=Hashable)
ModelMove = TypeVar("ModelMove")


@dataclass
class Plan:
    actions: list[Action]
    gain: float
    purpose: str  # what the actions are spent on
    goal: str = ""
    path: list[tuple[int, int]] = field(default_factory=list)  # x, y: only for the replay
    opens: float = 0.0  # how much more than usual other actions promise where it ends

    def __post_init__(self) -> None:
        self.worth = self.gain / (len(self.actions) + OVERHEAD)


class EffectModel:
    """Learns one family of effects from every action, and plans with them."""

    def begin_level(self, scene: Scene) -> None:
        """Forget what holds for one level only."""

    def restart(self, scene: Scene) -> None:
        """The level was reset, or the scene changed unobserved."""

    def observe(self, transition: Transition) -> bool:
        """Learn from an action. False if the outcome should end this model's plan."""
        raise NotImplementedError

    def explain_win(self, transition: Transition) -> None:
        """Tell the goals what the winning action brought about."""

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        raise NotImplementedError

    def foresees(self, key: int) -> bool:
        """Is the outcome of this key known well enough that trying it blindly teaches little?"""
        return False

    def objects(self) -> list[list[Any]]:
        """Boxes and roles, for the replay."""
        return []


def steps_back_from(
    goal: ModelState, edges: Iterable[tuple[ModelState, ModelState]]
) -> dict[ModelState, int]:
    """How many of the (from, to) edges each state is from the goal."""
    feeders: dict[ModelState, list[ModelState]] = {}
    for source, sink in edges:
        feeders.setdefault(sink, []).append(source)
    steps, queue = {goal: 0}, [goal]
    for state in queue:
        for source in feeders.get(state, ()):
            if source not in steps:
                steps[source] = steps[state] + 1
                queue.append(source)
    return steps


def best_first_search(
    start: ModelState,
    successors: Callable[[ModelState], Iterable[tuple[ModelMove, ModelState]]],
    distance: Callable[[ModelState], float],
    limit: int,
) -> tuple[list[ModelMove], float]:
    """A* through at most `limit` states: the moves to the state nearest the goal, and its distance."""
    came_from: dict[ModelState, tuple[ModelState, ModelMove] | None] = {start: None}
    best, least = start, distance(start)
    queue = [(least, 0, 0, start)]
    while queue and least > 0 and len(came_from) < limit:
        _, negative_depth, _, state = heapq.heappop(queue)
        for move, following in successors(state):
            if following not in came_from:
                came_from[following] = state, move
                remaining = distance(following)
                if remaining < least:
                    best, least = following, remaining
                entry = remaining + 1 - negative_depth, negative_depth - 1, len(came_from), following
                heapq.heappush(queue, entry)
    moves = []
    while step := came_from[best]:
        best, move = step
        moves.append(move)
    return moves[::-1], least
