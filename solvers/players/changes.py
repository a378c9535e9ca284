"""What an action changed, in words that are true of the two frames. What is left out is counted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arcprio import Array, connect
from solvers.base.colours import COLOUR_NAMES
from solvers.players.things import Thing, abridged, box_around, box_text, describe_shape, things_in

NO_CHANGE = "no change"
MAX_CHANGES = 10  # listed for one action
MAX_STEPS = 40  # displacements tried, and objects looked for
MAX_TWINS = 64  # more equal objects than this are a texture, and none of them is followed
MAX_PATCHES = 4  # listed for one pair of colours
NEAR_PIXELS = 3  # beyond an object's own size: so far it can step, and further is a jump
LEAST_JUMPING_PIXELS = 4  # two smaller specks look alike by chance
MAX_SPRITE_PIXELS = 144  # a larger object that changes its shape is a bar or the ground
MAX_RESIZED_PIXELS = 1024  # a larger one is the ground, which changes with all that moves on it
MAX_HIDDEN_PIXELS = 6  # of a bar, by a marker that lies across it
MAX_ANIMATION_STEPS = 24


class Part(NamedTuple):
    pixels: int  # of the changed ones, those that it accounts for
    text: str
    gist: str = ""  # the same without its places, where that can recur from step to step


class Change(NamedTuple):
    text: str
    gist: str  # equal for two steps that did the same, each from where the other left off
    is_whole: bool  # nothing was left out


def likely_steps(gone: Iterable[Thing], new: Iterable[Thing]) -> list[tuple[int, int]]:
    """The displacements that would explain the most pixels first, and of equals the shortest."""
    arrivals, weight = defaultdict(list), Counter[tuple[int, int]]()
    for thing in new:
        arrivals[thing.look].append(thing)
    for thing in gone:
        if len(arrivals[thing.look]) <= MAX_TWINS:
            for other in arrivals[thing.look]:
                weight[other.x - thing.x, other.y - thing.y] += thing.area
    return sorted(weight, key=lambda step: (-weight[step], abs(step[0]) + abs(step[1]), step))[:MAX_STEPS]


def is_near(thing: Thing, pixels: int) -> bool:
    return pixels <= max(thing.width, thing.height) + NEAR_PIXELS


def are_one_bar(a: Thing, b: Thing) -> bool:
    """Do two objects of one colour share pixels of their boxes, or lie in line with little between them?"""
    gap_across = max(a.x, b.x) - min(a.x + a.width, b.x + b.width)
    gap_down = max(a.y, b.y) - min(a.y + a.height, b.y + b.height)
    in_one_row = (a.y, a.height) == (b.y, b.height) and gap_across <= MAX_HIDDEN_PIXELS
    in_one_column = (a.x, a.width) == (b.x, b.width) and gap_down <= MAX_HIDDEN_PIXELS
    return a.colour == b.colour and ((gap_across < 0 and gap_down < 0) or in_one_row or in_one_column)


def group_text(things: Sequence[Thing]) -> str:
    if len(things) == 1:
        return f"{box_text(things)}{describe_shape(things[0])}"
    return f"{box_text(things)} (in {len(things)} parts)"


class Comparison:
    """Explains the changed pixels by whole objects, the likeliest kind of explanation first."""

    def __init__(self, before: Array, after: Array) -> None:
        self.before, self.after, self.unexplained = before, after, before != after
        old, now = set(things_in(before)), set(things_in(after))
        self.gone = dict.fromkeys(sorted(old - now, key=lambda thing: (-thing.area, thing)))  # largest first
        self.new, self.still = now - old, old & now
        self.by_outline = [{thing[1:]: thing for thing in things} for things in (old, now)]  # all but colour
        self.twins = Counter(thing.look for thing in (*old, *now))
        self.parts: list[Part] = []
        self.find_moves(may_jump=False)
        self.find_recolourings()
        self.find_moves(may_jump=True)
        self.find_resizings()
        self.find_turns_and_departures()
        self.find_arrivals()
        self.find_patches()

    def explain(self, things: Iterable[Thing]) -> int:
        """Returns how many changed pixels that accounts for."""
        pixels = 0
        for thing in things:
            pixels += int(thing.within(self.unexplained)[thing.shape].sum())
            thing.within(self.unexplained)[thing.shape] = False
            self.new.discard(thing)
            self.gone.pop(thing, None)
        return pixels

    def is_all_changed(self, thing: Thing) -> bool:
        return bool((thing.within(self.before) != thing.within(self.after))[thing.shape].all())

    def is_open(self, thing: Thing) -> bool:
        """Unlike a floor, whose every change is that others moved over it."""
        return bool(thing.within(self.unexplained)[thing.shape].any())

    def find_moves(self, may_jump: bool) -> None:
        for dx, dy in likely_steps(self.gone, self.new):
            reach = max(abs(dx), abs(dy))
            moves = [(thing, end) for thing in self.gone if (end := self.arrival_of(thing, dx, dy))]
            moves = [
                move for move in moves if is_near(move[0], reach) or not self.is_recoloured(move[0], dx, dy)
            ]
            is_step = any(is_near(thing, reach) for thing, _ in moves)
            if not is_step and not (may_jump and any(self.is_unique(thing) for thing, _ in moves)):
                continue
            pixels = sum(self.explain(move) for move in moves)
            first, *others = (thing for thing, _ in moves)
            rest = [f"{thing.kind} to {thing.x + dx},{thing.y + dy}" for thing in others]
            text = f"{first} moved {dx:+},{dy:+} to {first.x + dx},{first.y + dy}"
            text += f", with {abridged(rest, 3, ', ')}" if rest else ""
            self.parts.append(Part(pixels, text, f"{[thing.kind for thing, _ in moves]} {dx} {dy}"))

    def is_unique(self, thing: Thing) -> bool:
        """One before and one after. Of several equal objects, nobody can say which jumped where."""
        return self.twins[thing.look] == 2 and thing.area >= LEAST_JUMPING_PIXELS

    def is_recoloured(self, thing: Thing, dx: int, dy: int) -> bool:
        """Were there objects of its outline at both places, before and after? Then only colours changed."""
        before, after = self.by_outline
        return thing[1:] in after and thing.moved(dx, dy)[1:] in before

    def arrival_of(self, thing: Thing, dx: int, dy: int) -> Thing | None:
        arrived = thing.moved(dx, dy)
        while arrived in self.still:  # a row of twins, each stepping into the next one's place
            arrived = arrived.moved(dx, dy)
        return arrived if arrived in self.new else None

    def find_recolourings(self) -> None:
        before, after = self.by_outline
        alike = defaultdict(list)
        for outline in sorted(
            {thing[1:] for thing in (*self.gone, *self.new)} & before.keys() & after.keys()
        ):
            alike[before[outline].kind, after[outline].colour].append((before[outline], after[outline]))
        for (kind, colour), pairs in alike.items():
            places = abridged((f"{thing.x},{thing.y}" for thing, _ in pairs), MAX_CHANGES, " ")
            pixels = sum(map(self.explain, pairs))
            self.parts.append(Part(pixels, f"{kind} at {places} turned {COLOUR_NAMES[colour]}"))

    def find_resizings(self) -> None:
        """Objects that kept some of their pixels: they grew, shrank, or slid partly out of sight."""
        sides = (list(self.gone), sorted(self.new))
        gone, new = ([it for it in side if it.area <= MAX_RESIZED_PIXELS][:MAX_STEPS] for side in sides)
        things = gone + new
        links = [
            (i, j) for i, a in enumerate(gone) for j, b in enumerate(new, len(gone)) if are_one_bar(a, b)
        ]
        root = connect(len(things), *np.array(links, int).reshape(-1, 2).T)
        groups = [[things[i] for i in np.flatnonzero(root == each)] for each in np.unique(root)]
        for group in sorted(groups, key=lambda group: sum(thing.area for thing in group)):
            was, now = [it for it in group if it in gone], [it for it in group if it not in gone]
            if not was or not now or all(map(self.is_all_changed, group)):
                continue
            # A floor keeps its area as others walk on it, but the trail that one of them leaves does not.
            if any(map(self.is_open, group)) or sum(it.area for it in was) != sum(it.area for it in now):
                text = f"{COLOUR_NAMES[was[0].colour]} {box_text(was)} {self.resizing(was, now)}"
                self.parts.append(Part(self.explain(group), text))

    def resizing(self, was: list[Thing], now: list[Thing]) -> str:
        has_lost = any((it.within(self.after)[it.shape] != it.colour).any() for it in was)
        has_gained = any((it.within(self.before)[it.shape] != it.colour).any() for it in now)
        (x, y, *size), (new_x, new_y, *new_size) = box_around(was), box_around(now)
        if size == new_size and (x, y) != (new_x, new_y):
            return f"slid {new_x - x:+},{new_y - y:+} to {group_text(now)}"
        verb = "is now" if has_lost == has_gained else "shrank to" if has_lost else "grew to"
        return f"{verb} {group_text(now)}"

    def find_turns_and_departures(self) -> None:
        for thing in list(self.gone)[:MAX_STEPS]:
            if not self.is_all_changed(thing):
                continue
            turned = [other for other in self.new if (other.colour, other.area) == (thing.colour, thing.area)]
            turned = [it for it in turned if is_near(thing, max(abs(it.x - thing.x), abs(it.y - thing.y)))]
            if len(turned) == 1 and thing.area <= MAX_SPRITE_PIXELS and self.is_all_changed(turned[0]):
                text = f"{thing} is now {turned[0]}{describe_shape(turned[0])}"
                self.parts.append(Part(self.explain([thing, *turned]), text))
            else:
                text = f"{thing} {'vanished' if self.is_open(thing) else 'was covered'}"
                self.explain([thing])
                self.parts.append(Part(thing.area, text))

    def find_arrivals(self) -> None:
        for thing in sorted(filter(self.is_all_changed, self.new), key=lambda it: (-it.area, it))[:MAX_STEPS]:
            self.explain([thing])
            self.parts.append(Part(thing.area, f"{thing}{describe_shape(thing)} appeared"))

    def find_patches(self) -> None:
        patches = defaultdict(list)
        for patch in things_in(np.where(self.unexplained, self.before.astype(int) * 16 + self.after, 0)):
            patches[divmod(patch.colour, 16)].append(patch)
        for (was, became), alike in patches.items():
            if was != became:
                places = abridged((box_text([patch]) for patch in alike), MAX_PATCHES, ", ")
                text = f"{COLOUR_NAMES[was]} became {COLOUR_NAMES[became]} in {places}"
                self.parts.append(Part(sum(patch.area for patch in alike), text))


def change_between(before: Array, after: Array) -> Change:
    if np.array_equal(before, after):
        return Change(NO_CHANGE, NO_CHANGE, True)
    parts = sorted(Comparison(before, after).parts, key=lambda part: -part.pixels)
    text = abridged((part.text for part in parts), MAX_CHANGES, "; ", "smaller changes")
    return Change(text, "; ".join(part.gist or part.text for part in parts), len(parts) <= MAX_CHANGES)


def describe_change(before: Array, after: Array) -> str:
    """Objects that moved, changed colour or size, came or went, the largest change first."""
    return change_between(np.asarray(before, np.uint8), np.asarray(after, np.uint8)).text


def describe_animation(frames: Sequence[Array]) -> str:
    """`frames` begins with the board before the action. Of a long one, evenly spaced frames are told."""
    differing = [0, *(n for n in range(1, len(frames)) if (frames[n] != frames[n - 1]).any())]
    told = np.unique(np.linspace(0, len(differing) - 1, MAX_ANIMATION_STEPS + 1).astype(int))
    pairs = pairwise(differing[n] for n in told)
    lines = [f"frame {n}: {describe_change(frames[earlier], frames[n])}" for earlier, n in pairs]
    if len(differing) > len(told):
        lines.append(f"{len(differing) - len(told)} frames between these are left out.")
    return "\n".join(lines) or "No frame differs from the one before."
