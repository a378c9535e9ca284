"""The cost-aware frontier: the untried action that promises most for the walk it takes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from arcprio import CLICK, RESET, UNDO, Action, Array, Node
from solvers.scout.cells import CellGrid
from solvers.scout.memory import ClassMemory
from solvers.scout.plans import OVERHEAD, Plan
from solvers.scout.priors import click_prior
from solvers.scout.scene import HIDDEN, SIDE, Scene

MAX_CLICKS = 200
MAX_SITES_WEIGHED = 30
MAX_SITES_SEARCHED = 400
RESET_COST = 25
KEY_PRIORS = {UNDO: 0.002}


class Site(Node):
    """A state of the game with its possible actions: the keys, then a click per object."""

    __slots__ = ("hope", "keys", "pixels", "prior", "promise", "slots")

    def __init__(self, keys: list[int], pixels: Array, slots: Array, prior: Array) -> None:
        self.keys, self.pixels, self.slots, self.prior = keys, pixels, slots, prior
        self.promise = 1.0
        self.hope = np.inf  # the best gain when last weighed; gains mostly fall, so it serves as a bound
        super().__init__(np.zeros(len(prior)))

    def action(self, choice: int) -> Action:
        if choice < len(self.keys):
            return Action(self.keys[choice])
        y, x = divmod(int(self.pixels[choice - len(self.keys)]), SIDE)
        return Action(CLICK, x, y)

    def choice_of(self, action: Action, scene: Scene) -> int | None:
        """The choice that an action amounts to: for a click, the nearest one on the same object."""
        if action.id != CLICK:
            return self.keys.index(action.id)
        labels = scene.segments.labels
        same = (labels.ravel()[self.pixels] == labels[action.y, action.x]).nonzero()[0]
        apart = abs(self.pixels[same] // SIDE - action.y) + abs(self.pixels[same] % SIDE - action.x)
        return len(self.keys) + int(same[apart.argmin()]) if len(same) else None


@dataclass
class SiteMaker:
    rng: np.random.Generator
    memory: ClassMemory
    use_prior: bool
    grid: CellGrid | None = None

    def make(self, scene: Scene, offered: list[int], selecting: bool) -> Site:
        """`selecting`: a click has just marked an object, so other clicks may now mean something else."""
        keys = [key for key in offered if key != CLICK]
        grains: list[list[Hashable]] = [
            [-key for key in keys],
            [-10 - key for key in keys],
            [(key,) for key in keys],
        ]
        priors, pixels = np.array([KEY_PRIORS.get(key, 0.6) for key in keys]), np.zeros(0, int)
        if CLICK in offered:
            pixels, looks, places, odds = self.clicks(scene)
            looks = (looks * 2 + selecting).tolist()
            grains[0] += (scene.frame.ravel()[pixels] * 2 + selecting).tolist()
            grains[1] += looks
            grains[2] += zip(looks, places.tolist())
            priors = np.append(priors, odds)
        slots = np.array([self.memory.slots_for(names) for names in grains], np.int32)
        return Site(keys, pixels.astype(np.int16), slots, priors.astype(np.float32))

    def clicks(self, scene: Scene) -> tuple[Array, Array, Array, Array]:
        """The likeliest clicks: their pixels, classes, places and prior odds."""
        s = scene.segments
        pixels, looks, places = click_pixels(scene, self.rng), scene.looks, s.top * SIDE + s.left
        odds = click_prior(scene) if self.use_prior else np.full(len(s), 0.3)
        if self.grid:
            cells = self.grid.centres
            owners = s.labels.ravel()[cells]
            merged = s.area[owners] > self.grid.size**2
            cells, owners = cells[merged], owners[merged]
            pixels, places = np.append(pixels, cells), np.append(places, cells)
            looks, odds = np.append(looks, 32 + s.colour[owners]), np.append(odds, odds[owners] / 2)
        odds = odds * self.rng.uniform(0.9, 1, len(odds)) * (scene.frame.ravel()[pixels] != HIDDEN)
        chosen = (-odds).argsort(kind="stable")[:MAX_CLICKS]
        return pixels[chosen], looks[chosen], places[chosen], np.maximum(odds[chosen], 1e-6)


def click_pixels(scene: Scene, rng: np.random.Generator) -> Array:
    """The centre of a small segment, if it is its own; any pixel of the others."""
    s = scene.segments
    labels = s.labels.ravel()
    order = (np.arange(SIDE * SIDE) * 2531 + rng.integers(SIDE * SIDE)) % (SIDE * SIDE)
    pixels = np.empty(len(s), int)
    pixels[labels[order]] = order
    centres = (s.top + s.height // 2) * SIDE + s.left + s.width // 2
    return np.where((labels[centres] == np.arange(len(s))) & (s.area <= 100), centres, pixels)


def best_trial(
    here: Site,
    start: Site | None,
    gains_at: Callable[[Site], Array],
    to_beat: float,
    actions_left: float,
    weigh_cost: bool,
) -> tuple[Plan, list[Site]] | None:
    """Searches outwards, counting a reset to `start` as one more edge.

    Returns a plan that ends on an untried action, and the site before each of its actions.
    """
    came_from: dict[Node, tuple[Site, int] | None] = {here: None}
    layer: list[tuple[Site, float]] = [(here, actions_left)]
    best: tuple[Site, int, float] | None = None
    depth, weighed = 1, 0
    while (layer or depth <= RESET_COST) and (depth == 1 or to_beat * (depth + OVERHEAD) < 4):
        following = []
        for site, left in layer:
            if site.best_group == 0 and (site is here or 1.5 * site.hope > to_beat * (depth + OVERHEAD)):
                weighed += 1
                gains = gains_at(site) * (site.waiting == 0)
                choice = int(gains.argmax())
                site.hope = float(gains[choice]) * min(site.promise, 1.5)
                gain = float(gains[choice]) * site.promise if site is here else site.hope
                if gain / (depth + OVERHEAD) > to_beat:
                    best, to_beat = (site, choice, gain), gain / (depth + OVERHEAD)
            for choice, outcome in site.edges.items() if left > 1 else ():
                if outcome not in came_from and isinstance(outcome, Site):
                    came_from[outcome] = site, choice
                    following.append((outcome, left - 1))
        if start and start not in came_from and depth == RESET_COST:
            came_from[start] = here, -1
            following.append((start, np.inf))
        layer, depth = following, depth + 1
        searched_enough = (
            weighed >= (MAX_SITES_WEIGHED if weigh_cost else 1) or len(came_from) > MAX_SITES_SEARCHED
        )
        if to_beat > 0 and searched_enough:
            break
    if best is None:
        return None
    site, choice, gain = best
    steps = [(site, choice)]
    while step := came_from[steps[-1][0]]:
        steps.append(step)
    actions = [site.action(choice) if choice >= 0 else Action(RESET) for site, choice in reversed(steps)]
    return Plan(actions, gain, "trying"), [site for site, _ in reversed(steps)]
