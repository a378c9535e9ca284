"""One search over real and imagined states, for the most gain per action."""

import heapq
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import count, cycle
from typing import NamedTuple

from arcprio import CLICK, Action
from solvers.base.machine import collector_paused
from solvers.scout.bits import distance, places
from solvers.scout.curiosity import ANYWHERE, Cue, Trail
from solvers.scout.level import Level, Successor
from solvers.scout.measures import Goal
from solvers.scout.state import ARROWS, State

NEAREST, TOWARDS_GOAL, TOWARDS_ERRAND = QUEUES = range(3)
GUESS_COST = 0.5  # of a step onto something never met
MAX_TRIAL_GAIN = 4.0
MAX_ERRAND_NODES = 150
OVERDRAFT = 1000  # work beyond the allowance, while there is no plan at all
LATE_SHARE = 0.1  # of a gain that comes after the budget is spent
LEAST_SAFETY = 0.003
TRYING, TESTING, PURSUING, ROAMING, WHIM = "trying", "testing", "pursuing a goal", "roaming", "on a whim"

Step = tuple[Action, State | None]  # with what should follow


class Node(NamedTuple):
    state: State
    cost: float
    left: float  # actions until the counter runs out
    trail: Trail
    action: Action | None = None
    parent: "Node | None" = None
    safety: float = 1.0  # the chance of getting here alive, and as foreseen
    is_afresh: bool = False  # does the way here begin with a reset?


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    purpose: str = ""
    value: float = 0.0  # gain per action
    goal: Goal | None = None
    errand: int | None = None  # where the leader is bound


class Search:
    """Three queues take turns: by cost, towards a goal, and towards the place of an errand."""

    def __init__(self, level: Level, doubts: dict[int, float], errand: int | None, whim: Cue | None) -> None:
        self.level, self.settings, self.doubts, self.errand = level, level.settings, doubts, errand
        goals = level.goals
        self.aim, self.whim = goals.aim(), whim
        worths = map(goals.worth, goals.active)
        self.ceiling = max([10.0 if level.curiosity.winners else self.settings.discovery_gain, *worths])
        self.queues: list[list[tuple[float, int, Node, Hashable]]] = [[] for _ in QUEUES]
        self.order, self.novelty = count(), self.settings.novelty_gain / (1 + level.roams / 20)
        self.costs: dict[Hashable, float] = {}
        self.closed: set[tuple[Hashable, float]] = set()
        self.best, self.is_attained, self.work = Plan(), False, 0.0
        self.end: Node | None = None  # where the best plan takes its last step

    @collector_paused()
    def run(self, roots: list[Node], allowance: float) -> Plan:
        for root in roots:
            self.push(root, self.level.identity(root.state))
        if self.aim and not self.aim.demands and not roots[0].state.things and self.settings.equations:
            self.try_flips(roots[0], self.aim)
        is_sure = bool(self.aim) and self.ceiling > 10
        turns = cycle([self.queues[each] for each in (*QUEUES, *[TOWARDS_GOAL] * 3 * is_sure)])
        while any(self.queues) and self.work < self.patience(allowance):
            _, _, node, identity = heapq.heappop(next(filter(None, turns)))
            if self.costs[identity] == node.cost and (identity, node.cost) not in self.closed:
                self.closed.add((identity, node.cost))
                if self.value(self.ceiling, node) > self.best.value:
                    self.visit(node, identity)
        step = self.end
        self.best.errand = step.state.things[0].corner if step and step.state.things else None
        while step and step.action:
            self.best.steps.insert(0, (step.action, step.state))
            step = step.parent
        return self.best

    def patience(self, allowance: float) -> float:
        """The work to spend. The better the plan in hand, next to what might be found, the less."""
        if not self.end:
            return allowance + OVERDRAFT
        hoped = self.level.goals.worth(self.aim) if self.aim and not self.is_attained else 0
        actions_at_stake = self.end.cost + 1 + max(hoped / 2, 0.125) / self.best.value
        return min(allowance, self.settings.thought / 2 * actions_at_stake) * self.settings.frontier

    def value(self, gain: float, node: Node) -> float:
        gain *= node.safety if node.left >= 1 else node.safety * LATE_SHARE
        return gain / (node.cost / self.level.horizon + 1 + self.settings.overhead)

    def least_gain(self, node: Node) -> float:
        """That could beat the plan in hand."""
        return self.best.value / self.value(1.0, node)

    def offer(self, gain: float, node: Node, step: Step, purpose: str, goal: Goal | None = None) -> None:
        value, (action, outcome) = self.value(gain, node), step
        if value > self.best.value and purpose != TRYING:
            # A plan that keeps being made has misunderstood something.
            value /= 3 ** min(20, max(0, self.level.attempts[node.state.key, action] - 1))
        if value > self.best.value:
            self.best, self.end = Plan([step], purpose, value, goal), node
            self.is_attained = bool(goal and outcome and goal is self.aim and not goal.unmet(outcome))

    def push(self, node: Node, identity: Hashable) -> None:
        state, greed, order = node.state, self.settings.greed, next(self.order)
        stride = self.level.model.movement.stride
        self.costs[identity] = node.cost
        heapq.heappush(self.queues[NEAREST], (node.cost, order, node, identity))
        if self.aim:
            rank = node.cost + greed * self.aim.distance(state, stride)
            heapq.heappush(self.queues[TOWARDS_GOAL], (rank, -order, node, identity))
        if self.errand and state.things and len(self.closed) < MAX_ERRAND_NODES:
            steps = distance(state.things[0].corner, self.errand) / stride
            heapq.heappush(self.queues[TOWARDS_ERRAND], (node.cost + greed * steps, -order, node, identity))

    def visit(self, node: Node, identity: Hashable) -> None:
        level, state = self.level, node.state
        is_cached = identity in level.cache
        successors = level.successors(state, identity)
        effort = 7 / 6 + len(state.things) / 6 + len(level.model.rules.all) / 50
        self.work += 0.5 + len(successors) * (1 / 6 if is_cached else effort)
        least_gain = self.least_gain(node)
        if least_gain < MAX_TRIAL_GAIN and level.graph.has_seen(state):
            self.work += 1
            foreseen = [each.action for each in successors if each.is_edit and each.action.id == CLICK]
            is_led = state.things and state.things[0].look.palette in level.model.movement.steered
            doubts = {key: doubt for key, doubt in self.doubts.items() if is_led or key not in ARROWS}
            gain, action = level.graph.best_trial(state, doubts if state.things else self.doubts, foreseen)
            self.offer(gain, node, (action, None), TRYING)
        for successor in successors:
            safety = max((1 - successor.risk) ** 2, LEAST_SAFETY)
            if successor.cues:
                self.consider(node, successor, safety, least_gain)
            if successor.state:
                self.follow(node, successor, successor.state, safety)

    def consider(self, node: Node, successor: Successor, safety: float, least_gain: float) -> None:
        """Offers a step for the situations that it meets."""
        level, (action, outcome, cues) = self.level, successor[:3]
        is_ripe = level.goals.is_ripe(outcome or node.state)
        if gain := level.curiosity.gain(cues, node.state, node.trail, least_gain, is_ripe):
            gain *= (1 - level.trust.errors.get(action.id, 0)) ** 2  # to a poor model, all is new
            self.offer(gain * safety, node, (action, outcome), TESTING)
        if self.whim and self.best.value < self.settings.whim_value * node.safety:
            fresh = [(cue[0], ANYWHERE) for cue in cues if cue not in node.trail.visited]
            if self.whim in cues + fresh and not node.is_afresh:
                self.best, self.end = Plan([(action, outcome)], WHIM, self.settings.whim_value), node

    def follow(self, node: Node, successor: Successor, outcome: State, safety: float) -> None:
        level, action = self.level, successor.action
        identity = level.identity(outcome)
        cost = node.cost + 1 + self.settings.risk_cost * successor.risk + GUESS_COST * successor.is_guess
        if cost >= self.costs.get(identity, math.inf):
            return
        if upsets := level.upsets.get((node.state.key, action)):
            safety /= upsets
        elif not successor.is_real:  # once, since a plan that breaks off is mended
            safety *= min(1, (1 - level.trust.errors.get(action.id, 0)) / node.safety)
        if not level.graph.has_seen(outcome):
            gain, goal = level.goals.gain(node.state, outcome, self.least_gain(node))
            if goal:
                self.offer(gain * safety, node, (action, outcome), PURSUING, goal)
            elif self.value(self.novelty, node) > self.best.value:
                self.offer(self.novelty * safety, node, (action, outcome), ROAMING)
        safety, left = safety * node.safety, node.left - 1
        self.push(Node(outcome, cost, left, node.trail, action, node, safety, node.is_afresh), identity)

    def try_flips(self, node: Node, goal: Goal) -> None:
        """Where each action flips some cells, those that flip just the wrong ones solve linear equations."""
        level, wrong = self.level, goal.wrong(node.state)
        successors = level.successors(node.state, level.identity(node.state))
        flips = [wrong ^ goal.wrong(each.state or node.state) for each in successors]
        self.work += len(successors)
        for index in combination(flips, wrong):
            action = successors[index].action
            outcome = level.model.predict(node.state, action).state
            if not goal.unmet(outcome) and not level.graph.has_seen(outcome):
                self.offer(level.goals.worth(goal), node, (action, outcome), PURSUING, goal)
            node = Node(outcome, node.cost + 1, node.left - 1, node.trail, action, node)


def combination(sets: list[int], wanted: int) -> list[int]:
    """The indices of few sets whose exclusive-or is `wanted`, if any, by Gaussian elimination."""
    pivots: dict[int, tuple[int, int]] = {}
    idle = [0]  # combinations that change nothing
    for index, cells in enumerate([*sets, wanted]):
        used = 1 << index
        while cells.bit_length() in pivots:
            other, others = pivots[cells.bit_length()]
            cells, used = cells ^ other, used ^ others
        if cells:
            pivots[cells.bit_length()] = cells, used
        elif index == len(sets):
            return list(places(min((used ^ each for each in idle), key=int.bit_count)))[1:]
        elif len(idle) < 256 and sets[index]:
            idle += [each ^ used for each in idle]
    return []
