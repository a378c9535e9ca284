"""A goal is a measure of a board: what is wrong with it, and how many steps it might take to mend."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice

from solvers.base.colours import COLOUR_NAMES
from solvers.scout import bits
from solvers.scout.bits import Box, places, shift, union
from solvers.scout.board import Picture
from solvers.scout.state import State

MAX_STEPS = 100
FRAME = Box(bits.place_of(0, 0), bits.SIDE, bits.SIDE).cells
Role = tuple[int | str, ...]  # what a goal asks, in colours and words that hold from level to level
Standing = tuple[int, int]  # how much of a goal is unmet, and the steps from its movers to their marks


@lru_cache(512)
def layers_round(target: int, moves: tuple[tuple[int, int], ...], passes_walls: bool) -> list[int]:
    """The cells within 0, 1, 2... steps of the target. Walls are passed only when all else fails."""
    layers = [target]
    while len(layers) < MAX_STEPS and (len(layers) < 3 or layers[-1] != layers[-3]):
        last, is_stuck = layers[-1], passes_walls and layers[-2:-1] == layers[-1:]
        layers.append(last | union([shift(last, -v) & (FRAME if is_stuck else cells) for cells, v in moves]))
    return layers


@dataclass
class Demand:
    """A mover is wanted in a place. A mover is a kind of thing, or else a colour that rules carry about."""

    kind: int | None
    colour: int
    target: int  # which a thing's centre must touch, or a colour fill
    mobile: int  # the cells in which a colour is a mover, and not a mark
    moves: list[tuple[int, int]] = field(default_factory=list)  # the cells that it can leave by each vector

    @cached_property
    def layers(self) -> list[int]:
        return layers_round(self.target, tuple(self.moves), self.kind is not None)

    def mover(self, state: State) -> int:
        return state.planes[self.colour] & self.mobile if self.kind is None else state.centres[self.kind]

    def is_met(self, state: State) -> bool:
        cells = self.mover(state)
        return not self.target & ~cells if self.kind is None else bool(self.target & cells)

    def steps(self, state: State) -> int:
        cells = self.mover(state)
        return bisect_left(self.layers, True, key=lambda layer: bool(layer & cells)) or 1 - self.is_met(state)


@dataclass(eq=False)
class Goal:
    role: Role
    gain: float
    demands: list[Demand] = field(default_factory=list)
    spare: int = 0  # demands that may go unmet, for want of movers
    wanted: Picture = ()
    banned: tuple[int, ...] = ()  # colours that should be gone
    unit: float = 1  # cells that one action is thought to mend

    @cached_property
    def name(self) -> tuple[Role, int]:
        return self.role, hash(tuple([demand.target for demand in self.demands]))

    def name_at(self, state: State) -> Hashable:
        """The same, of the marks that are reached."""
        return self.role, hash(tuple([each.target for each in self.demands if each.is_met(state)]))

    def is_walk(self, state: State) -> bool:
        """Does it ask nothing of any but the leader's kind?"""
        return bool(state.things) and {demand.kind for demand in self.demands} == {state.things[0].kind}

    def wrong(self, state: State) -> int:
        lacking = [cells & ~state.planes[colour] for colour, cells in self.wanted]
        return union([*lacking, *[state.planes[c] for c in self.banned]])

    @lru_cache(4096)  # noqa: B019 (bounded; searches meet the same states again and again)
    def unmet(self, state: State) -> int:
        count = self.wrong(state).bit_count() if self.banned or self.wanted else 0
        return count + max(0, sum([not demand.is_met(state) for demand in self.demands]) - self.spare)

    @lru_cache(4096)  # noqa: B019
    def steps(self, state: State) -> int:
        return sum(sorted([demand.steps(state) for demand in self.demands])[: len(self.demands) - self.spare])

    def standing(self, state: State) -> Standing:
        return self.unmet(state), self.steps(state)

    def advances(self, before: State, state: State, bar: Standing) -> bool:
        """Is the state better than the one before, and no worse than the bar?"""
        return self.standing(before) > self.standing(state) <= bar

    def distance(self, state: State, stride: int) -> float:
        work = self.wrong(state).bit_count() / self.unit + self.steps(state)
        return work + self.walk(state) // stride / 2 if state.things else work

    def walk(self, state: State) -> int:
        """From the leader to the nearest thing to be moved, or colour to be cleared."""
        leader, targets = state.things[0], union([demand.target for demand in self.demands])
        kinds = {demand.kind for demand in self.demands} - {leader.kind}
        ends = [t.centre for t in state.things if t.kind in kinds and not targets >> t.centre & 1]
        ends += [end for colour in self.banned for end in islice(places(state.planes[colour]), 8)]
        return min([bits.distance(leader.centre, end) for end in ends], default=0)

    def __str__(self) -> str:
        words = (COLOUR_NAMES[word] if isinstance(word, int) else word for word in self.role)
        return " ".join(filter(None, words))


def conjunction(goals: list[Goal], gain: float) -> Goal:
    goals = list({goal.name[1] if goal.demands else goal.role: goal for goal in reversed(goals)}.values())
    demands = [demand for goal in goals for demand in goal.demands]
    role = "win:", *[word for goal in goals for word in ("and", *goal.role)][1:]
    wanted, banned = sum((goal.wanted for goal in goals), ()), sum((goal.banned for goal in goals), ())
    spare = sum(goal.spare for goal in goals)
    return Goal(role, gain, demands, spare, wanted, banned, max(goal.unit for goal in goals))
