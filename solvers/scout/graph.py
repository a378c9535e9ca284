"""The graph of the boards really seen on one level. Decides which untried action is best on each.

A node lists the keys and the likeliest clicks of its board. Each has a prior, which memory.py corrects by
what similar actions have earned. An action's reward is high if it led to a board never seen before.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arcprio import CLICK, UNDO, Action, Array, Segments, segment, sigmoid
from solvers.prio.encoder import Encoder, encoder_inputs
from solvers.scout.bits import SIDE
from solvers.scout.board import HIDDEN, array_of, crop
from solvers.scout.events import MAX_BUTTON_AREA
from solvers.scout.grid import Board, Grid
from solvers.scout.memory import IDLE_CLICKS, ClassMemory
from solvers.scout.settings import Settings
from solvers.scout.state import USE, State

# These bound memory. When either of the first two is passed, the level's graph is begun afresh.
MAX_NODES = 20_000
MAX_MEMORY_SLOTS = 500_000
MAX_CLICKS = 200  # for each board; the least likely are never tried

# An action's reward, by where it led.
NEW_BOARD_REWARD = 1.0
NEW_HUD_REWARD = 0.2  # a known board under a new HUD
PREDICTED_REWARD = 0.05  # a change that the model knew of
KNOWN_BOARD_REWARD = 0.02

# The reward expected of an action before any evidence. A higher prior is tried sooner.
KEY_PRIOR, UNDO_PRIOR, CLICK_PRIOR = 0.6, 0.002, 0.3
MIN_PRIOR = 1e-6  # above zero, so that everything is tried in the end
RARITY_SCALE = 1.5  # divides a tile's bonus for rarity, so that one of a pair has just CLICK_PRIOR
MERGED_TILE_SHARE = 0.5  # of its prior, for each further tile in a patch of one colour
MIN_JITTER = 0.9  # priors are scaled by a random factor from this to 1; less makes seeds differ more

# A board that meets a goal gets a bonus on its untried actions, which fades as they are tried.
GOAL_BONUS = 3.0
BONUS_DECAY = 0.7  # nearer 1 stays longer on such a board
MIN_BONUS_TO_CONFIRM = 2  # above it the USE key is tried, since some games want an answer confirmed

# How often an action ends differently under another HUD is a running average.
FIRST_HUD_EFFECT, HUD_EFFECT_WINDOW = 0.5, 6  # a longer window is steadier, and slower to adapt
RECENT_HUDS = 20  # under which an action counts as tried elsewhere; more takes longer

# Summed over a segment's cells, these hash its shape. They are small enough to add exactly as floats.
CELL_CODES = np.random.default_rng(0).integers(1, 2**36, SIDE * SIDE)
CLASSES_PER_SHAPE = 32  # more than there are colours
KEY_CLASS_OFFSET = 10  # keys have negative names in the memory; this keeps their two grains apart

Outcome = State | None  # None for a death


def classes_of(segments: Segments) -> Array:
    """A number for each segment's shape and colour."""
    labels = segments.labels
    ys, xs = np.indices(labels.shape)
    within = (ys - segments.top[labels]) * SIDE + xs - segments.left[labels]
    shapes = np.bincount(labels.ravel(), CELL_CODES[within.ravel()]).astype(np.int64)
    return np.asarray(shapes * CLASSES_PER_SHAPE + segments.colour)


class Clicks(NamedTuple):
    """One entry for each click. Cells are numbered in reading order."""

    spots: Array  # the cell to click
    classes: Array
    corners: Array  # the cell by which the object is known
    priors: Array


@dataclass(slots=True)
class BoardNode:
    """A board that has been seen, under any HUD. Its choices are numbered: the keys, then the clicks."""

    keys: list[int]
    spots: Array  # a row of ys and a row of xs, for the clicks
    slots: Array  # of each choice in the class memory, with a row for each grain
    priors: Array
    bonus: float = 1.0  # multiplies the gain of its untried actions
    # For each action and HUD, the state in which it was taken and the outcome.
    edges: dict[Action, dict[int, tuple[State, Outcome]]] = field(default_factory=dict)
    tried: dict[int, list[int]] = field(default_factory=dict)  # the choices made under each HUD

    def action(self, choice: int) -> Action:
        if choice < len(self.keys):
            return Action(self.keys[choice])
        y, x = self.spots[:, choice - len(self.keys)].tolist()
        return Action(CLICK, x, y)

    def choice_of(self, action: Action, cells: Array) -> int | None:
        """The choice that an action amounts to: for a click, the nearest one on the same colour."""
        if action.id != CLICK:
            return self.keys.index(action.id) if action.id in self.keys else None
        ys, xs = self.spots
        same_colour = (cells[ys, xs] == cells[action.y, action.x]).nonzero()[0]
        if not len(same_colour):
            return None
        distances = abs(ys[same_colour] - action.y) + abs(xs[same_colour] - action.x)
        return len(self.keys) + int(same_colour[distances.argmin()])


class Graph:
    def __init__(self, settings: Settings, memory: ClassMemory, grid: Grid) -> None:
        self.settings, self.memory, self.grid = settings, memory, grid
        self.rng = settings.rng
        self.nodes: dict[int, BoardNode] = {}  # by the state's key
        self.encoder = Encoder(trained=True)
        self.hud_effect = FIRST_HUD_EFFECT
        memory.begin_level()

    @property
    def is_full(self) -> bool:
        return len(self.nodes) > MAX_NODES or len(self.memory.slots) > MAX_MEMORY_SLOTS

    def has_seen(self, state: State) -> bool:
        return state.key in self.nodes

    def arrive(self, state: State, board: Board, offered: list[int]) -> float:
        """Adds the board if it is new or offers other actions. Returns the reward for having come here."""
        node = self.nodes.get(state.key)
        keys = [key for key in offered if key != CLICK]
        may_click = CLICK in offered
        if node and node.keys == keys and (node.spots.size > 0) == may_click:
            reward = KNOWN_BOARD_REWARD if state.hud in node.tried else NEW_HUD_REWARD * self.hud_effect
        else:
            node = self.nodes[state.key] = self.make_node(state, board.cells, keys, may_click)
            reward = NEW_BOARD_REWARD
        node.tried.setdefault(state.hud, [])
        return reward

    def make_node(self, state: State, cells: Array, keys: list[int], may_click: bool) -> BoardNode:
        by_colour: list[Hashable] = [-key for key in keys]
        by_class: list[Hashable] = [-KEY_CLASS_OFFSET - key for key in keys]
        by_object: list[Hashable] = [(key,) for key in keys]
        priors = np.array([UNDO_PRIOR if key == UNDO else KEY_PRIOR for key in keys])
        spots: Array = np.zeros(0, int)
        if may_click:
            clicks = self.likeliest_clicks(state, cells)
            spots = clicks.spots
            colours, classes = cells.ravel()[spots].tolist(), clicks.classes.tolist()
            by_colour += colours
            by_class += classes
            by_object += zip(colours if self.grid.tiled else classes, clicks.corners.tolist())
            priors = np.append(priors, clicks.priors)
        slots = [self.memory.slots_for(names) for names in (by_colour, by_class, by_object)]
        rows_and_columns = np.array(np.divmod(spots, cells.shape[1]), np.int16)
        return BoardNode(keys, rows_and_columns, np.array(slots, np.int32), priors)

    def likeliest_clicks(self, state: State, cells: Array) -> Clicks:
        if state.sprites and not self.grid.tiled:  # leave out the avatar, so that the ground keeps its shapes
            cells = cells.copy()
            for colour, plane in crop(state.scenery):
                cells[array_of(plane, *cells.shape)] = colour
        segments = segment(cells)
        clicks = self.click_on_each(segments)
        if self.grid.tiled:
            clicks = click_on_each_tile(clicks, segments, cells)
        elif self.settings.priors:
            relative_odds = 2 * sigmoid(self.encoder.logits(encoder_inputs(segments)))  # 1 for a usual click
            clicks = clicks._replace(priors=CLICK_PRIOR * relative_odds)
        priors = clicks.priors * self.rng.uniform(MIN_JITTER, 1, len(clicks.priors))
        priors[cells.ravel()[clicks.spots] == HIDDEN] = 0
        best = (-priors).argsort(kind="stable")[:MAX_CLICKS]
        priors = np.maximum(priors, MIN_PRIOR)
        return Clicks(clicks.spots[best], clicks.classes[best], clicks.corners[best], priors[best])

    def click_on_each(self, segments: Segments) -> Clicks:
        """At a segment's centre or, if it is large or hollow, at a random cell of it."""
        labels, width = segments.labels.ravel(), segments.labels.shape[1]
        corners = segments.top * width + segments.left
        centres = corners + segments.height // 2 * width + segments.width // 2
        shuffled = self.rng.permutation(labels.size)
        random_cells = np.empty(len(segments), int)
        random_cells[labels[shuffled]] = shuffled
        holds_its_centre = labels[centres] == np.arange(len(segments))
        spots = np.where(holds_its_centre & (segments.area <= MAX_BUTTON_AREA), centres, random_cells)
        return Clicks(spots, classes_of(segments), corners, np.full(len(segments), CLICK_PRIOR))

    def record(self, state: State, cells: Array, action: Action, end: Outcome, reward: float | None) -> None:
        """Adds an edge. The class memory learns the reward, if there is one and the action was untried."""
        node = self.nodes[state.key]
        edges = node.edges.setdefault(action, {})
        if edges and state.hud not in edges:
            _, last_end = next(reversed(edges.values()))
            effect = 0.0 if key_or_none(last_end) == key_or_none(end) else 1.0
            self.hud_effect += (effect - self.hud_effect) / HUD_EFFECT_WINDOW
        edges.pop(state.hud, None)  # so that the latest is last
        edges[state.hud] = state, end

        choice = node.choice_of(action, cells)
        tried = node.tried.setdefault(state.hud, [])
        if choice is not None and choice not in tried:
            if reward is not None:
                self.memory.learn(node.slots[:, choice], reward)
            tried.append(choice)
            node.bonus = min(node.bonus, 1 + BONUS_DECAY * (node.bonus - 1))

    def best_untried(
        self, state: State, uncertainties: dict[int, float], predicted_clicks: list[Action]
    ) -> tuple[float, Action]:
        """The best gain of an untried action, and that action. A predicted one counts as it is uncertain."""
        node = self.nodes[state.key]
        gains = self.memory.expected(node.slots, node.priors)
        key_gains, click_gains = gains[: len(node.keys)], gains[len(node.keys) :]  # views of `gains`
        key_gains *= [uncertainties.get(key, 1.0) for key in node.keys]
        if node.bonus > MIN_BONUS_TO_CONFIRM and USE in node.keys:
            key_gains[node.keys.index(USE)] = KEY_PRIOR
        if state.sprites:
            click_gains /= 1 + self.memory.idle_clicks / IDLE_CLICKS
        if predicted_clicks:
            is_predicted = np.zeros(self.grid.shape, bool)
            ys, xs = [click.y for click in predicted_clicks], [click.x for click in predicted_clicks]
            is_predicted[ys, xs] = True
            click_gains[is_predicted[tuple(node.spots)]] *= uncertainties.get(CLICK, 1.0)
        tried_under_any_hud = {choice for each in list(node.tried.values())[-RECENT_HUDS:] for choice in each}
        gains[list(tried_under_any_hud)] *= self.hud_effect
        gains[node.tried.get(state.hud, [])] = 0
        choice = int(gains.argmax())
        return float(gains[choice]) * node.bonus, node.action(choice)


def key_or_none(outcome: Outcome) -> int | None:
    return outcome.key if outcome else None


def click_on_each_tile(clicks: Clicks, segments: Segments, cells: Array) -> Clicks:
    """Tiles of one colour touch by chance, so each is an object of its own. Rare colours come first."""
    labels = segments.labels.ravel()
    tiles_of_its_colour = np.bincount(cells.ravel())[segments.colour]
    priors = clicks.priors * ((1 + 1 / tiles_of_its_colour) / RARITY_SCALE)
    merged = np.setdiff1d((segments.area[labels] > 1).nonzero()[0], clicks.spots)
    spots = np.append(clicks.spots, merged)
    classes = np.append(clicks.classes, CLASSES_PER_SHAPE + segments.colour[labels[merged]])
    return Clicks(spots, classes, spots, np.append(priors, priors[labels[merged]] * MERGED_TILE_SHARE))
