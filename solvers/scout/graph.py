"""One level's graph of real states, with what each untried action promises."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from arcprio import CLICK, UNDO, Action, Array, Segments, segment, sigmoid
from solvers.prio.encoder import Encoder, encoder_inputs
from solvers.scout.bits import SIDE
from solvers.scout.board import HIDDEN, array_of, crop
from solvers.scout.lens import Board, Lens
from solvers.scout.memory import IDLE_CLICKS, ClassMemory
from solvers.scout.settings import Settings
from solvers.scout.state import USE, State

MAX_CLICKS = 200
MAX_SITES = 20_000
MAX_CLASSES = 500_000
KEY_PRIOR, UNDO_PRIOR, FLAT_CLICK_PRIOR = 0.6, 0.002, 0.3
NOVEL, NEW, FORESEEN, KNOWN = 1.0, 0.2, 0.05, 0.02  # an action's reward, by where it leads
Outcome = State | None  # None for a death

# Summed over a segment's cells, these hash its shape. Small enough to add exactly as floats.
CELL_CODES = np.random.default_rng(0).integers(1, 2**36, SIDE * SIDE)


def looks_of(s: Segments) -> Array:
    """Each segment's class: its shape and colour."""
    ys, xs = np.indices(s.labels.shape)
    within = (ys - s.top[s.labels]) * SIDE + xs - s.left[s.labels]
    shapes = np.bincount(s.labels.ravel(), CELL_CODES[within.ravel()]).astype(np.int64)
    return np.asarray(shapes * 32 + s.colour)


@dataclass(slots=True)
class Site:
    """A board that has been seen, under whatever captions. Its choices are the keys, then some clicks."""

    keys: list[int]
    spots: Array  # the row and column of each click
    slots: Array  # in the class memory
    prior: Array
    promise: float
    edges: dict[Action, dict[int, tuple[State, Outcome]]] = field(default_factory=dict)  # by caption
    tried: dict[int, list[int]] = field(default_factory=dict)  # the choices made under each caption

    def action(self, choice: int) -> Action:
        if choice < len(self.keys):
            return Action(self.keys[choice])
        return Action(CLICK, *self.spots[::-1, choice - len(self.keys)].tolist())

    def choice_of(self, action: Action, cells: Array) -> int | None:
        """The choice that an action amounts to: for a click, the nearest one on the same colour."""
        if action.id != CLICK:
            return self.keys.index(action.id) if action.id in self.keys else None
        ys, xs = self.spots
        same = (cells[ys, xs] == cells[action.y, action.x]).nonzero()[0]
        apart = abs(ys[same] - action.y) + abs(xs[same] - action.x)
        return len(self.keys) + int(same[apart.argmin()]) if len(same) else None


class Graph:
    def __init__(self, settings: Settings, memory: ClassMemory, lens: Lens) -> None:
        self.settings, self.rng, self.memory, self.lens = settings, settings.rng, memory, lens
        memory.begin_level()
        self.sites: dict[int, Site] = {}
        self.encoder = Encoder(trained=True)
        self.caption_weight = 0.5  # how often a retest under a new caption has ended otherwise

    @property
    def is_full(self) -> bool:
        return len(self.sites) > MAX_SITES or len(self.memory.slots) > MAX_CLASSES

    def has_seen(self, state: State) -> bool:
        return state.key in self.sites

    def arrive(self, state: State, board: Board, offered: list[int]) -> float:
        """Returns the reward for having come here."""
        site, keys = self.sites.get(state.key), [key for key in offered if key != CLICK]
        if site and site.keys == keys and bool(site.spots.size) == (CLICK in offered):
            reward = KNOWN if state.caption in site.tried else NEW * self.caption_weight
        else:
            site = self.sites[state.key] = self.survey(state, board.cells, offered)
            reward = NOVEL
        site.tried.setdefault(state.caption, [])
        return reward

    def survey(self, state: State, cells: Array, offered: list[int]) -> Site:
        keys, spots = [key for key in offered if key != CLICK], np.zeros(0, int)
        grains: list[list[Hashable]] = [[-10 * grain - key for key in keys] for grain in range(2)]
        grains.append([(key,) for key in keys])
        priors = np.array([UNDO_PRIOR if key == UNDO else KEY_PRIOR for key in keys])
        if CLICK in offered:
            spots, looks, places, odds = self.clicks(state, cells)
            colours = cells.ravel()[spots].tolist()
            grains[0] += colours
            grains[1] += looks.tolist()
            grains[2] += zip(colours if self.lens.tiled else looks.tolist(), places.tolist())
            priors = np.append(priors, odds)
        slots = np.array([self.memory.slots_for(names) for names in grains], np.int32)
        return Site(keys, np.array(np.divmod(spots, cells.shape[1]), np.int16), slots, priors, 1.0)

    def clicks(self, state: State, cells: Array) -> tuple[Array, Array, Array, Array]:
        """The likeliest clicks: their cells, classes, places and prior odds."""
        cells = cells.copy()
        for colour, below in crop(state.scenery, -1) if state.things and not self.lens.tiled else ():
            cells[array_of(below, *cells.shape)] = colour  # the ground keeps its shapes as the leader walks
        s, width = segment(cells), cells.shape[1]
        labels, looks, places = s.labels.ravel(), looks_of(s), s.top * width + s.left
        spots, order = np.empty(len(s), int), self.rng.permutation(cells.size)
        spots[labels[order]] = order
        centres = places + s.height // 2 * width + s.width // 2
        spots = np.where((labels[centres] == np.arange(len(s))) & (s.area <= 150), centres, spots)
        odds = np.full(len(s), FLAT_CLICK_PRIOR)
        if self.lens.tiled:  # tiles merge by chance, so each is its own object, and rare colours come first
            odds *= (1 + 1 / np.bincount(cells.ravel())[s.colour]) / 1.5
            merged = np.setdiff1d((s.area[labels] > 1).nonzero()[0], spots)
            spots = places = np.append(spots, merged)
            looks = np.append(looks, 32 + s.colour[labels[merged]])
            odds = np.append(odds, odds[labels[merged]] / 2)
        elif self.settings.priors:
            odds = sigmoid(self.encoder.logits(encoder_inputs(s)))
        odds = odds * self.rng.uniform(0.9, 1, len(odds)) * (cells.ravel()[spots] != HIDDEN)
        chosen = (-odds).argsort(kind="stable")[:MAX_CLICKS]
        return spots[chosen], looks[chosen], places[chosen], np.maximum(odds[chosen], 1e-6)

    def record(self, state: State, cells: Array, action: Action, end: Outcome, gain: float | None) -> None:
        site = self.sites[state.key]
        edges = site.edges.setdefault(action, {})
        if edges and state.caption not in edges:
            ends = [it and it.key for it in (next(reversed(edges.values()))[1], end)]
            self.caption_weight += ((ends[0] != ends[1]) - self.caption_weight) / 6
        edges.pop(state.caption, None)
        edges[state.caption] = state, end
        choice, tried = site.choice_of(action, cells), site.tried.setdefault(state.caption, [])
        if choice is not None and choice not in tried:
            if gain is not None:
                self.memory.learn(site.slots[:, choice], gain)
            tried.append(choice)
            site.promise = min(site.promise, 1 + 0.7 * (site.promise - 1))

    def best_trial(self, state: State, doubts: dict[int, float], known: list[Action]) -> tuple[float, Action]:
        """The untried action that promises most. One that is foreseen counts as far as it is doubted."""
        site = self.sites[state.key]
        keys, gains = site.keys, self.memory.expected(site.slots, site.prior)
        gains[: len(keys)] *= [doubts.get(key, 1.0) for key in keys]
        gains[len(keys) :] /= 1 + self.memory.idle_clicks / IDLE_CLICKS * bool(state.things)
        if site.promise > 2 and USE in keys:  # a board that meets a goal may have to be handed in
            gains[keys.index(USE)] = KEY_PRIOR
        if known:
            is_known = np.zeros(self.lens.shape, bool)
            is_known[[action.y for action in known], [action.x for action in known]] = True
            gains[len(keys) :][is_known[tuple(site.spots)]] *= doubts.get(CLICK, 1.0)
        elsewhere = {choice for tried in list(site.tried.values())[-20:] for choice in tried}
        gains[list(elsewhere)] *= self.caption_weight
        gains[site.tried.get(state.caption, [])] = 0
        choice = int(gains.argmax())
        return float(gains[choice]) * site.promise, site.action(choice)
