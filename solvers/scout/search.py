"""Decides on a plan: searches observed and predicted states for the step with the most gain per action.

A plan is a path to some state and one last step, which earns the gain. That step may try an untried action
(graph.py), test an interaction (curiosity.py), advance a goal (goals.py) or just reach a new board.
Three priority queues take turns: uniform cost, weighted A* towards a goal, and weighted A* towards the
place where the last plan was going. Work is counted in predicted steps, and never timed.
"""

import heapq
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count, cycle
from typing import NamedTuple

from arcprio import CLICK, Action
from solvers.base.machine import collector_paused
from solvers.scout.bits import distance, places
from solvers.scout.curiosity import ANYWHERE, Interaction, Trail
from solvers.scout.knowledge import Knowledge, Successor
from solvers.scout.measures import Goal
from solvers.scout.state import ARROWS, State

# Costs and discounts. Harsher ones give safer plans, and leave more unexplored.
GUESS_COST = 0.5  # actions, for a step onto something never met
OUT_OF_BUDGET_SHARE = 0.1  # of a gain that comes after the counter should have run out
MIN_SAFETY = 0.003  # above zero, so that a deadly step is retried when nothing else is left
REPEAT_DISCOUNT = 3  # divides a plan's value each time that the same last step is planned again
MAX_REPEATS = 20  # that are counted, so that the value stays above zero
ROAMS_TO_HALVE_NOVELTY = 20  # plans that only reached a new board

# Bounds on gains, for pruning. Lower bounds save work, and may miss a better plan.
MAX_UNTRIED_GAIN = 4.0
MAX_WINNER_GAIN = 10.0  # of an interaction that has won before

# Where the work goes
STRONG_GOAL_GAIN = 10  # with a goal worth more, the goal's queue gets extra turns
EXTRA_GOAL_TURNS = 3  # more finds long plans sooner, and overlooks more that is near
MAX_DESTINATION_NODES = 150  # expanded, after which the last plan's destination is given up
OVERDRAFT = 1000  # work beyond the allowance, while there is no plan at all
# With a plan in hand, work goes on in proportion to the actions that a better one could save.
THOUGHT_SHARE_PER_ACTION = 0.5  # of the setting `thought`
HOPED_SHARE = 0.5  # of the worth of a goal that has not been reached
MIN_HOPED_GAIN = 0.125
MAX_EQUIVALENT_SOLUTIONS = 256  # of a Lights Out puzzle, among which the shortest is sought

# What each operation counts as work, roughly in proportion to its time. A plain prediction is about 1.
NODE_WORK = 0.5
CACHED_STEP_WORK = 1 / 6
PREDICTED_STEP_WORK = 7 / 6
SPRITES_PER_WORK, RULES_PER_WORK = 6, 50  # this many of either add 1 to a prediction
UNTRIED_LOOKUP_WORK = 1


class Purpose(Enum):
    """Why a plan was made."""

    UNTRIED_ACTION = auto()
    EXPERIMENT = auto()
    GOAL = auto()
    NEW_BOARD = auto()
    REVISIT = auto()
    REPEAT_KEY = auto()
    RESTART = auto()
    RANDOM_ACTION = auto()
    GAME_OVER = auto()
    FALLBACK = auto()


Step = tuple[Action, State | None]  # an action, and the state that should follow if that is known


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)  # those still to take
    purpose: Purpose | None = None
    value: float = 0.0  # gain per action
    goal: Goal | None = None  # that its last step advances
    aim: Goal | None = None  # that steered the search, whether or not the plan advances it
    destination: int | None = None  # where the avatar stands for the last step


class Node(NamedTuple):
    state: State
    cost: float  # actions, with penalties
    actions_left: float  # until the counter runs out
    trail: Trail
    action: Action | None = None
    parent: "Node | None" = None
    safety: float = 1.0  # the chance of getting here alive, and as predicted
    is_after_reset: bool = False


Queue = list[tuple[float, int, Node, Hashable]]  # a heap of priority, tie-break, node and its identity


class Search:
    def __init__(
        self,
        knowledge: Knowledge,
        uncertainties: dict[int, float],
        destination: int | None,
        revisit: Interaction | None,
    ) -> None:
        self.knowledge, self.settings = knowledge, knowledge.settings
        self.uncertainties, self.destination, self.revisit = uncertainties, destination, revisit
        goals = knowledge.goals
        self.aim = goals.aim()
        max_interaction = MAX_WINNER_GAIN if knowledge.curiosity.winners else self.settings.discovery_gain
        self.max_gain = max([max_interaction, *map(goals.worth, goals.active)])
        self.novelty_gain = self.settings.novelty_gain / (
            1 + knowledge.roaming_plans / ROAMS_TO_HALVE_NOVELTY
        )

        self.by_cost: Queue = []
        self.towards_goal: Queue = []
        self.towards_destination: Queue = []
        self.order = count()
        self.costs: dict[Hashable, float] = {}  # the least found, for each identity
        self.expanded: set[tuple[Hashable, float]] = set()
        self.work = 0.0

        self.best = Plan()
        self.end: Node | None = None  # where the best plan takes its last step
        self.reaches_aim = False

    @collector_paused()
    def run(self, roots: list[Node], allowance: float) -> Plan:
        """The best plan found, with no steps if nothing is worth doing. The first root is the present."""
        for root in roots:
            self.push(root, self.knowledge.identity(root.state))
        if self.settings.equations and self.aim and not self.aim.targets and not roots[0].state.sprites:
            self.solve_lights_out(roots[0], self.aim)

        queues = [self.by_cost, self.towards_goal, self.towards_destination]
        if self.aim and self.max_gain > STRONG_GOAL_GAIN:
            queues += [self.towards_goal] * EXTRA_GOAL_TURNS
        turns = cycle(queues)
        while any(queues) and self.work < self.work_limit(allowance):
            queue = next(filter(None, turns))  # the next that is not empty
            _, _, node, identity = heapq.heappop(queue)
            if self.costs[identity] == node.cost and (identity, node.cost) not in self.expanded:
                self.expanded.add((identity, node.cost))
                if self.value(self.max_gain, node) > self.best.value:
                    self.expand(node, identity)
        return self.completed_plan()

    def completed_plan(self) -> Plan:
        """Puts the path in front of the best last step."""
        self.best.aim = self.aim
        node = self.end
        if node and node.state.avatar:
            self.best.destination = node.state.avatar.corner
        while node and node.action:
            self.best.steps.insert(0, (node.action, node.state))
            node = node.parent
        return self.best

    def work_limit(self, allowance: float) -> float:
        """The better the plan in hand is, beside what might be found, the sooner the search stops."""
        if not self.end:
            return allowance + OVERDRAFT
        if not self.settings.frontier:
            return 0
        hoped_gain = MIN_HOPED_GAIN
        if self.aim and not self.reaches_aim:
            hoped_gain = max(HOPED_SHARE * self.knowledge.goals.worth(self.aim), hoped_gain)
        actions_at_stake = self.end.cost + 1 + hoped_gain / self.best.value
        return min(allowance, THOUGHT_SHARE_PER_ACTION * self.settings.thought * actions_at_stake)

    # Valuing plans

    def value(self, gain: float, node: Node) -> float:
        """Gain per action, of a plan that goes to the node and takes one more step."""
        chance = node.safety
        if node.actions_left < 1:
            chance *= OUT_OF_BUDGET_SHARE
        return gain * chance / (node.cost / self.knowledge.horizon + 1 + self.settings.overhead)

    def least_gain(self, node: Node) -> float:
        """What a step from the node must gain to beat the plan in hand."""
        return self.best.value / self.value(1.0, node)

    def offer(self, gain: float, node: Node, step: Step, purpose: Purpose, goal: Goal | None = None) -> None:
        """Makes this step the end of the plan, if it is the best so far."""
        action, outcome = step
        value = self.value(gain, node)
        if value > self.best.value and purpose is not Purpose.UNTRIED_ACTION:
            # A plan that keeps being made has misunderstood something.
            repeats = max(0, self.knowledge.plans_ended[node.state.key, action] - 1)
            value /= REPEAT_DISCOUNT ** min(MAX_REPEATS, repeats)
        if value > self.best.value:
            self.best = Plan([step], purpose, value, goal)
            self.end = node
            self.reaches_aim = bool(goal and outcome and goal is self.aim and not goal.unmet(outcome))

    # Expanding nodes

    def push(self, node: Node, identity: Hashable) -> None:
        """Ties go to the oldest node in the queue by cost, and to the newest in the others."""
        state, order = node.state, next(self.order)
        greed, stride = self.settings.greed, self.knowledge.model.movement.stride
        self.costs[identity] = node.cost
        heapq.heappush(self.by_cost, (node.cost, order, node, identity))
        if self.aim:
            priority = node.cost + greed * self.aim.distance(state, stride)
            heapq.heappush(self.towards_goal, (priority, -order, node, identity))
        if self.destination and state.sprites and len(self.expanded) < MAX_DESTINATION_NODES:
            steps = distance(state.sprites[0].corner, self.destination) / stride
            heapq.heappush(self.towards_destination, (node.cost + greed * steps, -order, node, identity))

    def expand(self, node: Node, identity: Hashable) -> None:
        knowledge, state = self.knowledge, node.state
        if identity in knowledge.cached_successors:
            step_work = CACHED_STEP_WORK
        else:
            step_work = PREDICTED_STEP_WORK + len(state.sprites) / SPRITES_PER_WORK
            step_work += len(knowledge.model.rules.all) / RULES_PER_WORK
        successors = knowledge.successors(state, identity)
        self.work += NODE_WORK + len(successors) * step_work

        least_gain = self.least_gain(node)
        if least_gain < MAX_UNTRIED_GAIN and knowledge.graph.has_seen(state):
            self.offer_untried(node, successors)
        for successor in successors:
            safety = max((1 - successor.risk) ** 2, MIN_SAFETY)
            if successor.interactions:
                self.offer_experiment(node, successor, safety, least_gain)
                if self.revisit:
                    self.offer_revisit(node, successor)
            if successor.state:
                self.follow(node, successor, successor.state, safety)

    def offer_untried(self, node: Node, successors: list[Successor]) -> None:
        knowledge, avatar = self.knowledge, node.state.avatar
        self.work += UNTRIED_LOOKUP_WORK
        clicks = [each.action for each in successors if each.is_by_rule and each.action.id == CLICK]
        uncertainties = self.uncertainties
        if avatar and avatar.look.palette not in knowledge.model.movement.self_moving:
            # It has only ever been pushed, so the model knows nothing of what the arrows do here.
            uncertainties = {key: share for key, share in uncertainties.items() if key not in ARROWS}
        gain, action = knowledge.graph.best_untried(node.state, uncertainties, clicks)
        self.offer(gain, node, (action, None), Purpose.UNTRIED_ACTION)

    def offer_experiment(self, node: Node, successor: Successor, safety: float, least_gain: float) -> None:
        knowledge = self.knowledge
        is_ready = knowledge.goals.is_ready_to_win(successor.state or node.state)
        gain = knowledge.curiosity.gain(successor.interactions, node.state, node.trail, least_gain, is_ready)
        if gain:
            gain *= knowledge.reliability.success_rate(successor.action) ** 2  # to a poor model, all is new
            self.offer(gain * safety, node, (successor.action, successor.state), Purpose.EXPERIMENT)

    def offer_revisit(self, node: Node, successor: Successor) -> None:
        """A revisit has the same value however far away it is, so the first one found is kept."""
        value = self.settings.whim_value
        if node.is_after_reset or self.best.value >= value * node.safety:
            return
        met = successor.interactions
        met_anew = [(name, ANYWHERE) for name, place in met if (name, place) not in node.trail.visited]
        if self.revisit in met or self.revisit in met_anew:
            self.best = Plan([(successor.action, successor.state)], Purpose.REVISIT, value)
            self.end = node

    def follow(self, node: Node, successor: Successor, outcome: State, safety: float) -> None:
        """Queues the successor, and offers the step if its board has never been seen."""
        knowledge, action = self.knowledge, successor.action
        identity = knowledge.identity(outcome)
        cost = node.cost + 1 + self.settings.risk_cost * successor.risk
        if successor.is_guess:
            cost += GUESS_COST
        if cost >= self.costs.get(identity, math.inf):
            return
        if times_broken := knowledge.plans_broken.get((node.state.key, action)):
            safety /= times_broken
        elif not successor.is_observed:
            # The model's error counts once for a whole path, since a plan that breaks is mended.
            safety *= min(1, knowledge.reliability.success_rate(action) / node.safety)
        if not knowledge.graph.has_seen(outcome):
            gain, goal = knowledge.goals.gain(node.state, outcome, self.least_gain(node))
            if goal:
                self.offer(gain * safety, node, (action, outcome), Purpose.GOAL, goal)
            elif self.value(self.novelty_gain, node) > self.best.value:
                self.offer(self.novelty_gain * safety, node, (action, outcome), Purpose.NEW_BOARD)
        safety *= node.safety
        actions_left = node.actions_left - 1
        child = Node(outcome, cost, actions_left, node.trail, action, node, safety, node.is_after_reset)
        self.push(child, identity)

    def solve_lights_out(self, node: Node, goal: Goal) -> None:
        """If each action flips some cells, finds actions that flip just the wrong ones, and checks them."""
        knowledge = self.knowledge
        wrong = goal.wrong_cells(node.state)
        successors = knowledge.successors(node.state, knowledge.identity(node.state))
        flips = [wrong ^ goal.wrong_cells(each.state or node.state) for each in successors]
        self.work += len(successors)
        for index in solve_xor(flips, wrong):
            action = successors[index].action
            outcome = knowledge.model.predict(node.state, action).state
            if not goal.unmet(outcome) and not knowledge.graph.has_seen(outcome):
                self.offer(knowledge.goals.worth(goal), node, (action, outcome), Purpose.GOAL, goal)
            node = Node(outcome, node.cost + 1, node.actions_left - 1, node.trail, action, node)


def solve_xor(sets: list[int], wanted: int) -> list[int]:
    """The indices of few sets whose exclusive-or is `wanted`, by Gaussian elimination; [] if there are none.

    A choice of sets is itself held as bits, one for each index.
    """
    pivots: dict[
        int, tuple[int, int]
    ] = {}  # by their highest bit: some cells, and the choice that gives them

    def eliminate(cells: int, choice: int) -> tuple[int, int]:
        while cells.bit_length() in pivots:
            pivot_cells, pivot_choice = pivots[cells.bit_length()]
            cells ^= pivot_cells
            choice ^= pivot_choice
        return cells, choice

    null_space = [0]  # choices that change nothing
    for index, flipped in enumerate(sets):
        rest, choice = eliminate(flipped, 1 << index)
        if rest:
            pivots[rest.bit_length()] = rest, choice
        elif flipped and len(null_space) < MAX_EQUIVALENT_SOLUTIONS:
            null_space += [each ^ choice for each in null_space]
    rest, solution = eliminate(wanted, 0)
    if rest:
        return []
    return list(places(min((solution ^ each for each in null_space), key=int.bit_count)))
