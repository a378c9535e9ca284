"""One level's graph of states, and where scout stands in it."""

from arcprio import CLICK, Action, Array
from solvers.scout.cells import find_cell_grid
from solvers.scout.frontier import Site, SiteMaker, best_trial
from solvers.scout.novelty import FactNovelty
from solvers.scout.plans import Plan
from solvers.scout.scene import Scene, Transition

MAX_SITES = 30_000
MAX_CLASSES = 500_000
# What an action is rewarded with, by where it leads.
NOVEL, NEW, KNOWN, ANIMATED = 1.0, 0.2, 0.02, 0.3
STALE_PROMISE = 0.3  # of a state with no new fact


class Atlas:
    def __init__(self, maker: SiteMaker, first: Scene, offered: list[int], use_width: bool) -> None:
        self.maker, self.memory = maker, maker.memory
        self.memory.begin_level()
        maker.grid = find_cell_grid(first.frame)
        self.novelty = FactNovelty() if use_width else None
        self.sites: dict[tuple[object, ...], Site] = {}
        self.route: list[Site] = []  # the site before each remaining action of the last trial
        self.arrive(first, offered)
        self.start = self.here

    @property
    def is_full(self) -> bool:
        return len(self.sites) > MAX_SITES or len(self.memory.slots) > MAX_CLASSES

    def arrive(self, scene: Scene, offered: list[int], selecting: bool = False) -> float:
        """Returns the reward for having come here."""
        self.scene, key = scene, (scene.key, *offered)
        if key in self.sites:
            self.here: Site = self.sites[key]
            return KNOWN
        self.here = self.sites[key] = self.maker.make(scene, offered, selecting)
        novel = not self.novelty or self.novelty.is_novel(scene)
        self.here.promise = 1.0 if novel else STALE_PROMISE
        return NOVEL if novel else NEW

    def record(self, transition: Transition, offered: list[int], animated: bool) -> bool:
        """Adds the edge and moves along it. True if it has shown a new way to die."""
        action, origin = transition.action, self.here
        choice = origin.choice_of(action, transition.before)
        marked = action.id == CLICK and transition.changed[action.y, action.x] and transition.only_recolours
        if transition.died:
            reward = 0.0
        elif transition.has_effect:
            reward = self.arrive(transition.after, offered, bool(marked))
        else:
            self.arrive(transition.after, offered)
            reward = ANIMATED * animated  # perhaps a test of the board, which another board could pass
        if choice is None:
            return False
        if origin.waiting[choice] == 0:
            self.memory.learn(origin.slots[:, choice], reward)
            origin.mark_tried(choice)
            origin.promise = min(origin.promise, 1 + 0.7 * (origin.promise - 1))
        is_news = origin.edges.get(choice) is not self.here
        origin.edges[choice] = self.here
        return transition.died and is_news

    def record_win(self, action: Action) -> None:
        if (choice := self.here.choice_of(action, self.scene)) is not None:
            self.memory.learn(self.here.slots[:, choice], NOVEL)

    def is_on_route(self, actions_left: int) -> bool:
        return self.route[-actions_left] is self.here

    def propose(
        self, to_beat: float, key_weights: dict[int, float], budget: float, may_reset: bool, weigh_cost: bool
    ) -> Plan | None:
        """The best trial, if it is worth more than `to_beat`. Foreseen keys have a weight below 1."""

        def gains_at(site: Site) -> Array:
            gains = self.memory.expected(site.slots, site.prior)
            gains[: len(site.keys)] *= [key_weights.get(key, 1.0) for key in site.keys]
            return gains

        trial = best_trial(
            self.here, self.start if may_reset else None, gains_at, to_beat, budget, weigh_cost
        )
        if trial is None:
            return None
        plan, self.route = trial
        return plan
