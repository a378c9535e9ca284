"""A goal is a measure of a board: what is wrong with it, and how many steps it might take to mend."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from solvers.scout.bits import distance, places, union
from solvers.scout.board import Picture
from solvers.scout.state import State

COLOUR_NAMES = (
    "white, pale grey, grey, dark grey, charcoal, black, magenta, pink, "
    "red, blue, sky blue, yellow, orange, maroon, green, purple, hidden"
)
Role = tuple[int | str, ...]  # what a goal asks, in colours and words that hold from level to level


@dataclass
class Demand:
    """A mover is wanted in a place. A mover is a kind of thing, or else a colour that rules carry about."""

    kind: int | None
    colour: int
    target: int  # which a thing's centre must touch, or a colour fill
    layers: list[int] = field(default_factory=list)  # the cells within 0, 1, 2... steps of the target

    def steps(self, state: State, most: int | None = None) -> int:
        cells = state.planes[self.colour]
        if self.kind is not None:
            cells = union([1 << thing.centre for thing in state.things if thing.kind == self.kind])
        if not self.target & ~cells if self.kind is None else self.target & cells:
            return 0
        return most or max(1, bisect_left(self.layers, True, key=lambda layer: bool(layer & cells)))


@dataclass(eq=False)
class Goal:
    role: Role
    gain: float
    demands: list[Demand] = field(default_factory=list)
    spare: int = 0  # demands that may go unmet, for want of movers
    wanted: Picture = ()
    banned: tuple[int, ...] = ()  # colours that should be gone
    unit: float = 1  # cells that one action is thought to mend
    finale: "Goal | None" = None  # where the leader must go, once the rest is done

    @cached_property
    def name(self) -> Hashable:
        return self.role, hash(tuple([demand.target for demand in self.demands]))

    def name_at(self, state: State) -> Hashable:
        """The same, of the marks that are reached."""
        return self.role, hash(tuple([each.target for each in self.demands if not each.steps(state, 1)]))

    def moves_only(self, kinds: list[int]) -> bool:
        return bool(self.demands) and all(demand.kind in kinds for demand in self.demands)

    def wrong(self, state: State) -> int:
        planes = state.planes
        return union([*[planes[c] for c in self.banned], *[cells & ~planes[c] for c, cells in self.wanted]])

    def left(self, state: State) -> int:
        """Before the finale."""
        count = self.wrong(state).bit_count() if self.banned or self.wanted else 0
        return count + max(0, sum([demand.steps(state, 1) for demand in self.demands]) - self.spare)

    def unmet(self, state: State) -> int:
        left = self.left(state)
        return left + bool(left or self.finale.unmet(state)) if self.finale else left

    def distance(self, state: State, stride: int) -> float:
        if self.finale and not self.left(state):
            return self.finale.distance(state, stride) / 2
        steps = sorted([demand.steps(state) for demand in self.demands])[: len(self.demands) - self.spare]
        work = self.wrong(state).bit_count() / self.unit + sum(steps) + 10 * bool(self.finale)
        return work + self.walk(state) // stride / 2 if state.things else work

    def walk(self, state: State) -> int:
        """From the leader to the nearest thing to be moved, or colour to be cleared."""
        leader, targets = state.things[0], union([demand.target for demand in self.demands])
        kinds = {demand.kind for demand in self.demands} - {leader.kind}
        ends = [t.centre for t in state.things if t.kind in kinds and not targets >> t.centre & 1]
        ends += [end for colour in self.banned for end in islice(places(state.planes[colour]), 8)]
        return min([distance(leader.centre, end) for end in ends], default=0)

    def __str__(self) -> str:
        words = (COLOUR_NAMES.split(", ")[word] if isinstance(word, int) else word for word in self.role)
        return " ".join(filter(None, words)) + (f", then {self.finale}" if self.finale else "")


def conjunction(goals: list[Goal], gain: float, finale: Goal | None) -> Goal:
    demands = list({(d.kind, d.colour, d.target): d for goal in goals for d in goal.demands}.values())
    role = "win:", *[word for goal in goals for word in ("and", *goal.role)][1:]
    wanted, banned = sum((goal.wanted for goal in goals), ()), sum((goal.banned for goal in goals), ())
    spare = min(len(demands), sum(goal.spare for goal in goals))
    return Goal(role, gain, demands, spare, wanted, banned, max(goal.unit for goal in goals), finale)
