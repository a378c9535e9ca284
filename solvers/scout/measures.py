"""What a goal is. Decides how much of one a state leaves unmet, and estimates the steps still needed.

A goal can ask for three things: movers on targets, a picture on the board, and colours gone.
A *mover* is a kind of sprite, or a colour that lanes carry about. guessing.py proposes goals.
"""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from solvers.scout import bits
from solvers.scout.bits import Box, contains, places, shift, union
from solvers.scout.board import Picture
from solvers.scout.state import Sprite, State

MAX_STEPS = 100  # from a target, beyond which all cells count as equally far; more takes longer
SAMPLED_CELLS = 8  # of a colour to clear, among which the nearest is sought; more is slower and more exact
WALK_WEIGHT = 0.5  # of the avatar's walk to the work, beside the work itself; more keeps it close by
CACHED_DISTANCE_MAPS, CACHED_MEASURES = 512, 4096  # more trades memory for speed
MAX_PHRASES = 4  # about targets, in a goal's description; more is complete, and harder to take in
WHOLE_FRAME = Box(bits.place_of(0, 0), bits.SIDE, bits.SIDE).cells

Role = tuple[int | str, ...]  # what a goal asks, in colours and words that hold from level to level


class Shortfall(NamedTuple):
    """How far a state is from a goal. Less is better, and `unmet` counts first."""

    unmet: int  # targets and wrong cells
    steps: int  # from the movers to their targets


@lru_cache(CACHED_DISTANCE_MAPS)
def distance_map(target: int, moves: tuple[tuple[int, int], ...], may_cross_walls: bool) -> list[int]:
    """The cells within 0, 1, 2... moves of the target. A wall is crossed only when nothing else is left."""
    layers = [target]
    stalls = 0  # rounds in a row that reached no new cell
    while len(layers) < MAX_STEPS and stalls <= 1:
        reached = layers[-1]
        crosses_walls = may_cross_walls and stalls > 0
        further = reached
        for cells, vector in moves:
            further |= shift(reached, -vector) & (WHOLE_FRAME if crosses_walls else cells)
        stalls = stalls + 1 if further == reached else 0
        layers.append(further)
    return layers


@dataclass
class Target:
    """A place where a mover is wanted."""

    kind: int | None  # of the sprite that is wanted; None if a colour is
    colour: int  # of the mover
    cells: int  # which a sprite's centre must be in, or a colour must fill
    lane_cells: int  # where a colour counts as a mover, rather than a mark
    mark: Box  # the mark that asks for the mover
    description: str  # such as "move blue onto red"
    moves: list[tuple[int, int]] = field(default_factory=list)  # cells, and a vector that leads out of them

    @cached_property
    def layers(self) -> list[int]:
        return distance_map(self.cells, tuple(self.moves), self.kind is not None)

    def movers(self, state: State) -> int:
        """The cells of the colour, or the centres of the sprites."""
        if self.kind is None:
            return state.planes[self.colour] & self.lane_cells
        return state.centres[self.kind]

    def is_met(self, state: State) -> bool:
        if self.kind is None:
            return not self.cells & ~self.movers(state)
        return bool(self.cells & self.movers(state))

    def steps(self, state: State) -> int:
        """From the nearest mover. A target that is only partly filled is one step away."""
        movers = self.movers(state)
        steps = bisect_left(self.layers, True, key=lambda layer: bool(layer & movers))
        if steps == 0 and not self.is_met(state):
            return 1
        return steps


@dataclass(eq=False)
class Goal:
    role: Role
    gain: float  # what reaching it is worth
    targets: list[Target] = field(default_factory=list)
    spare: int = 0  # targets that may stay empty, for want of movers
    wanted: Picture = ()  # what the board should show
    banned: tuple[int, ...] = ()  # colours that should be gone
    cells_per_action: float = 1  # wrong cells that one action is thought to mend
    description: str = ""  # what `wanted` and `banned` ask, in plain words; targets have their own

    @cached_property
    def targets_key(self) -> int:
        return hash(tuple([target.cells for target in self.targets]))

    @cached_property
    def key(self) -> Hashable:
        """Goals are guessed anew as scout learns. This stays the same while role and targets do."""
        return self.role, self.targets_key

    def key_as_met(self, state: State) -> Hashable:
        """The same, for only the targets that a state meets."""
        return self.role, hash(tuple([target.cells for target in self.targets if target.is_met(state)]))

    def is_walk(self, state: State) -> bool:
        """Does it ask only that the avatar, or sprites of its kind, go somewhere?"""
        return state.avatar is not None and {target.kind for target in self.targets} == {state.avatar.kind}

    def wrong_cells(self, state: State) -> int:
        lacking = [cells & ~state.planes[colour] for colour, cells in self.wanted]
        left_over = [state.planes[colour] for colour in self.banned]
        return union(lacking + left_over)

    @lru_cache(CACHED_MEASURES)  # noqa: B019 (bounded; searches meet the same states again and again)
    def unmet(self, state: State) -> int:
        """The wrong cells and empty targets. The goal is reached at 0."""
        wrong = self.wrong_cells(state).bit_count() if self.banned or self.wanted else 0
        empty = [target for target in self.targets if not target.is_met(state)]
        return wrong + max(0, len(empty) - self.spare)

    @lru_cache(CACHED_MEASURES)  # noqa: B019
    def steps(self, state: State) -> int:
        nearest_first = sorted([target.steps(state) for target in self.targets])
        return sum(nearest_first[: len(self.targets) - self.spare])

    def shortfall(self, state: State) -> Shortfall:
        return Shortfall(self.unmet(state), self.steps(state))

    def is_newly_met(self, before: State, state: State) -> bool:
        return not self.unmet(state) and self.unmet(before) > 0

    def advances(self, before: State, state: State, bar: Shortfall) -> bool:
        """Is the state better than the one before, and no worse than the bar?"""
        now = self.shortfall(state)
        return now < self.shortfall(before) and now <= bar

    def distance(self, state: State, stride: int) -> float:
        """The search's heuristic: an estimate of the actions still needed."""
        actions = self.wrong_cells(state).bit_count() / self.cells_per_action + self.steps(state)
        if avatar := state.avatar:
            actions += WALK_WEIGHT * (self.walk_to_work(state, avatar) // stride)
        return actions

    def walk_to_work(self, state: State, avatar: Sprite) -> int:
        """Cells from the avatar to the nearest sprite to be moved, or colour to be cleared."""
        targets = union([target.cells for target in self.targets])
        kinds = {target.kind for target in self.targets} - {avatar.kind}
        ends = [
            sprite.centre
            for sprite in state.sprites
            if sprite.kind in kinds and not contains(targets, sprite.centre)
        ]
        for colour in self.banned:
            ends += islice(places(state.planes[colour]), SAMPLED_CELLS)
        return min([bits.distance(avatar.centre, end) for end in ends], default=0)

    def __str__(self) -> str:
        """What should go where, in plain words."""
        phrases = list(dict.fromkeys(target.description for target in self.targets))
        if len(phrases) > MAX_PHRASES:
            phrases = [*phrases[:MAX_PHRASES], f"{len(phrases) - MAX_PHRASES} more like these"]
        if self.description:
            phrases.append(self.description)
        return "; ".join(phrases)


def conjunction(goals: list[Goal], gain: float) -> Goal:
    """One goal that asks for all of these. Of goals with the same targets, only the first counts."""
    distinct = {goal.targets_key if goal.targets else goal.role: goal for goal in reversed(goals)}
    goals = list(distinct.values())
    role: Role = ("win:", *goals[0].role)
    for goal in goals[1:]:
        role += ("and", *goal.role)
    return Goal(
        role,
        gain,
        targets=[target for goal in goals for target in goal.targets],
        spare=sum(goal.spare for goal in goals),
        wanted=tuple(layer for goal in goals for layer in goal.wanted),
        banned=tuple(colour for goal in goals for colour in goal.banned),
        cells_per_action=max(goal.cells_per_action for goal in goals),
        description="; ".join(goal.description for goal in goals if goal.description),
    )
