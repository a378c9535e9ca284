"""What a situation is worth for being new. An old one is worth a retest when its context is new."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from solvers.scout.board import HIDDEN
from solvers.scout.events import Events
from solvers.scout.settings import Settings
from solvers.scout.state import ARROWS, State

Cue = tuple[tuple[Hashable, ...], int]  # a situation, and its place
ANYWHERE = 0  # as the place of a whim
RETEST_GAINS = (0.5, 0.3, 0.15, 0.1, 0.05, 0.02)


class Trail(NamedTuple):
    """The landmarks met in this life. A game may count them without showing it."""

    visited: frozenset[Cue] = frozenset()
    last: Cue | None = None


def cues_of(events: Events, guesses: list[str]) -> list[Cue]:
    cues: list[Cue] = []
    for name, event in events.items():
        if name[0] in ("touch", "bump") and event.is_ours:
            with_it = [other[2] for other in events if other[:2] == ("bump", name[1]) and other != name]
            cues.append((("pass" if event.is_passing else "meet", name[1], *with_it, name[2]), event.anchor))
        elif name[0] == "use" or (name[0] == "key" and "key" in guesses):
            cues.append((name, event.anchor))
    return cues


class Curiosity:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.met: set[Hashable] = set()
        self.dullness: Counter[Hashable] = Counter()  # retests in a row that showed nothing
        self.winners: set[Hashable] = set()
        self.rarity: dict[Hashable, float] = {}

    def begin_level(self, state: State) -> None:
        self.trail = Trail()
        self.visits: dict[Cue, int] = {}  # all that was met on this level, and whether it ever had an effect
        self.unrest = 0.0  # how often the caption changes
        self.tested: set[Hashable] = set()
        self.dullness = Counter({it: min(count, 3) for it, count in self.dullness.items()})
        areas = [plane.bit_count() for plane in state.ground]
        self.rarity = {colour: 1 / (1 + (12 * area / sum(areas)) ** 2) for colour, area in enumerate(areas)}
        self.rarity[HIDDEN] = 0.05

    def tests(self, cue: Cue, state: State, trail: Trail) -> tuple[Hashable, ...]:
        """The ways in which meeting it could be new, in the order of RETEST_GAINS."""
        name, stock = cue[0], (state.stock, state.caption, trail.visited)
        layout = tuple([thing.corner for thing in state.things[1:]])
        anew = name, state.palette, self.unrest < 0.25 and state.caption
        return anew, cue, (name, stock), (cue, stock), (cue, trail.last), (cue, stock, layout)

    def gain(self, cues: list[Cue], state: State, trail: Trail, floor: float, is_ripe: bool) -> float:
        """The best of their gains. Any that cannot exceed `floor` is skipped."""
        best = 0.0
        for cue in cues:
            name = cue[0]
            weight = 0.15 if name[0] == "key" and name[1] in ARROWS else self.rarity_of(name, 1.0)
            weight *= self.settings.winning_gain if name in self.winners and is_ripe else 1
            weight /= 2 if name[1] in ("by", "ahead") else 1
            if name not in self.met:
                best = max(best, weight * self.settings.discovery_gain)
                continue
            weight /= (1 + self.dullness[name] / 2) ** 2
            if weight * RETEST_GAINS[0] > max(best, floor):
                tests = zip(RETEST_GAINS, self.tests(cue, state, trail))
                best = max(best, weight * next((gain for gain, test in tests if test not in self.tested), 0))
        return best

    def whim(self) -> Cue:
        """Something to meet once more, at random, since a win may hang on what no board shows."""
        cues, counts = list(self.visits)[:-1], Counter(name for name, _ in self.visits)
        odds = [(self.rarity_of(it[0], 0) ** 4 + 0.05 + self.visits[it] / 4) / counts[it[0]] for it in cues]
        draws = self.settings.rng.exponential(size=len(cues)) / odds
        name, place = cues[draws.argmin()]
        return name, place if self.is_landmark(name) and self.settings.rng.random() < 0.5 else ANYWHERE

    def learn(self, cues: list[Cue], state: State, had_effect: bool) -> None:
        landmarks = []
        for cue in cues:
            tests = self.tests(cue, state, self.trail)
            if not self.tested.issuperset(tests):
                dullness = self.dullness[cue[0]]
                self.dullness[cue[0]] = dullness // 2 if had_effect else dullness + 1
            self.met.add(cue[0])
            self.visits[cue] = self.visits.pop(cue, 0) | had_effect
            self.tested.update(tests)
            if self.is_landmark(cue[0]):
                landmarks.append(cue)
        self.trail = Trail(self.trail.visited | set(landmarks), landmarks[-1]) if landmarks else self.trail

    def is_landmark(self, name: tuple[Hashable, ...]) -> bool:
        return name[1] not in ("by", "ahead") and self.rarity_of(name, 0) > 0.4

    def rarity_of(self, name: tuple[Hashable, ...], default: float) -> float:
        return default if name[0] == "key" else self.rarity.get(name[-1], default)

    def learn_win(self, cues: list[Cue], floor: int) -> None:
        self.rarity[floor] = 0
        rarest = max([self.rarity_of(name, 0.5) for name, _ in cues], default=0)
        for name, _ in cues:
            if self.rarity_of(name, 0.5) >= max(0.1, 0.9 * rarest):
                self.met.add(name)
                self.winners.add(name)
                self.dullness[name] = 0
