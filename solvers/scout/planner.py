"""Decides how much to search for each plan, and when to act at random instead, from how the level is going.

Each action earns some search work, which is saved up. Most searches are shallow; after a surprise, or when
enough is saved, one goes deep. Work is counted, never timed, so a seed always gives the same run.

Scout is *stalled* while its plans neither advance a goal nor test anything worthwhile. The game then
probably hides something, so phases of systematic exploration alternate with random phases. In those, scout
revisits landmarks in random order, repeats keys and sometimes restarts the level.
"""

from typing import NamedTuple

from arcprio import CLICK, RESET, UNDO, Action
from solvers.scout.curiosity import ANYWHERE, Interaction, Trail
from solvers.scout.knowledge import Knowledge
from solvers.scout.search import Node, Plan, Purpose, Search
from solvers.scout.state import USE

# Earning and spending work. More work finds longer plans, and makes decisions slower.
EFFORT_AFTER_A_WIN = 1.5  # these three multiply what is earned; search pays best once the goal is known
EFFORT_ON_TILES = 1.0
EFFORT_ON_PIXELS = 0.5  # where each prediction is slow
FIRST_SAVINGS, MAX_SAVINGS = 1.3, 3  # times the setting `max_thought`
SHALLOW_THOUGHTS = 0.5  # a shallow search's allowance, times the setting `thought`
REPAIR_THOUGHTS = 3  # the same, when mending a broken plan or seeking a revisit
DEEP_SEARCHES_IN_SAVINGS = 3  # a deep search may spend one part in this many
MIN_THOUGHTS_FOR_DEEP = 20  # savings that call for the next deep search: this many times `thought`...
WORK_MULTIPLE_FOR_DEEP = 4  # ...and this many times what the last one spent
VALUE_SHARE_FOR_DEEP = 0.5  # or a plan worth less than this share of the last deep search's

# Staleness is the actions spent on a level, over the setting `patience`. Faster rates give up on the
# model sooner, in favour of trying everything.
HORIZON_PER_STALENESS, MAX_HORIZON = 3, 12
THRIFT_PER_STALENESS = 2.5  # divides the work earned
UNCERTAINTY_POWER = 3  # of staleness; higher keeps the model's trust longer, and then drops it faster
MIN_UNCERTAINTY = 0.002  # above zero, so that every predicted action is tried in the end

# Acting at random. More of it meets more hidden conditions, and wastes more actions where there are none.
WAIT_FOR_LATE_WIN = 17  # actions for which a still board is not reset, since it may be announcing a win
PHASES_PER_RESTART = 4
REPEAT_CHANCE = 0.1  # that a plan repeats one key
USE_KEY_CHANCE = 0.6  # that the key is USE
REPEAT_COUNTS = 3, 10  # from the first up to, but not including, the second


class Budget(NamedTuple):
    """Actions until the counter runs out."""

    now: float
    after_reset: float


class Planner:
    """Lasts for one level."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.settings = knowledge, knowledge.settings
        if knowledge.goals.votes:
            self.effort = EFFORT_AFTER_A_WIN
        elif knowledge.model.tiled:
            self.effort = EFFORT_ON_TILES
        else:
            self.effort = EFFORT_ON_PIXELS
        self.savings = FIRST_SAVINGS * self.settings.max_thought * self.effort
        self.max_savings = MAX_SAVINGS * self.settings.max_thought
        self.savings_for_deep = 0.0  # at which the next deep search is due
        self.last_deep_value = 0.0
        self.actions_at_last_plan = 0
        self.stalled_actions = 0
        self.last_restart_phase = 0
        self.revisit: Interaction | None = None

    @property
    def phase(self) -> int:
        """Even phases are systematic, and odd ones are random."""
        return self.stalled_actions // self.settings.bout

    def plan(self, last: Plan, actions: int, budget: Budget, may_reset: bool) -> Plan:
        """`last` still has steps if it broke off. `actions` counts those taken on this level."""
        knowledge, settings = self.knowledge, self.settings
        new_actions = actions - self.actions_at_last_plan
        self.actions_at_last_plan = actions
        staleness = actions / settings.patience
        knowledge.horizon = min(max(1, HORIZON_PER_STALENESS * staleness), MAX_HORIZON)
        thought = settings.thought / max(1, THRIFT_PER_STALENESS * staleness)
        self.savings = min(self.savings + thought * self.effort * new_actions, self.max_savings)
        if 0 < knowledge.actions_waited < WAIT_FOR_LATE_WIN:
            may_reset = False
        if knowledge.has_news:
            knowledge.goals.guess(knowledge.model, knowledge.state)

        was_purposeful = last.purpose in (Purpose.GOAL, Purpose.EXPERIMENT)
        is_stalled = not was_purposeful or last.value < settings.whim_value
        if is_stalled and settings.whims:
            self.stalled_actions += new_actions
        is_random_phase = self.phase % 2 == 1
        if is_random_phase and (plan := self.plan_without_search(last, is_stalled, may_reset)):
            return plan
        may_revisit = is_random_phase and bool(knowledge.state.sprites)
        self.update_revisit(last, may_revisit)

        least_uncertainty = MIN_UNCERTAINTY
        if not may_revisit:
            least_uncertainty += staleness**UNCERTAINTY_POWER
        plan = self.search(last, self.roots(budget, may_reset), thought, least_uncertainty)
        return plan if plan.steps else self.start_over_at_random()

    # Searching

    def search(self, last: Plan, roots: list[Node], thought: float, least_uncertainty: float) -> Plan:
        knowledge = self.knowledge
        uncertainties = {}
        if self.settings.effects:
            uncertainties = knowledge.reliability.uncertainties(knowledge.state, least_uncertainty)
        search = Search(knowledge, uncertainties, self.destination(last), self.revisit)
        is_deep = self.is_deep_search_due(last)
        plan = search.run(roots, self.allowance(last, thought, is_deep))

        self.savings -= search.work
        knowledge.has_news = False
        if plan.purpose is Purpose.NEW_BOARD:
            knowledge.roaming_plans += 1
        if is_deep:
            needed = max(MIN_THOUGHTS_FOR_DEEP * self.settings.thought, WORK_MULTIPLE_FOR_DEEP * search.work)
            self.savings_for_deep = min(self.max_savings, needed)
            self.last_deep_value = plan.value
            if search.aim and not search.reaches_aim:
                knowledge.goals.failed_searches[search.aim.role] += 1
        return plan

    def destination(self, last: Plan) -> int | None:
        """Where the avatar was going when its plan broke off, or else the place to revisit."""
        if last.steps:
            return last.destination
        if self.revisit:
            _, place = self.revisit
            return place
        return None

    def is_deep_search_due(self, last: Plan) -> bool:
        return (
            self.knowledge.has_news
            or self.savings >= self.savings_for_deep
            or last.goal is not None
            or last.value < VALUE_SHARE_FOR_DEEP * self.last_deep_value
        )

    def allowance(self, last: Plan, thought: float, is_deep: bool) -> float:
        """The most work that one search may do."""
        has_somewhere_to_go = bool(last.steps or self.revisit)
        allowance = thought * (REPAIR_THOUGHTS if has_somewhere_to_go else SHALLOW_THOUGHTS)
        if is_deep:
            allowance = max(allowance, self.savings / DEEP_SEARCHES_IN_SAVINGS)
        return min(allowance, self.settings.max_thought)

    def roots(self, budget: Budget, may_reset: bool) -> list[Node]:
        """The present state and, if a reset is allowed and would change anything, the level's start."""
        knowledge = self.knowledge
        here = Node(knowledge.state, 0, budget.now, knowledge.curiosity.trail)
        start = knowledge.model.extract_sprites(knowledge.start)
        if not may_reset or start.key == knowledge.state.key:
            return [here]
        cost = self.settings.reset_cost
        after_reset = Node(start, cost, budget.after_reset, Trail(), Action(RESET), here, is_after_reset=True)
        return [here, after_reset]

    # Acting at random

    def plan_without_search(self, last: Plan, is_stalled: bool, may_reset: bool) -> Plan | None:
        """A restart, in case the level is spoilt; or one key many times, in case presses are counted."""
        knowledge = self.knowledge
        if last.purpose is Purpose.REPEAT_KEY:  # it goes on whatever happens, while its key is offered
            if last.steps:
                action, _ = last.steps[0]
                if action.id in knowledge.offered:
                    return last
            return None
        is_restart_due = (self.phase + 1) % PHASES_PER_RESTART == 0 and self.phase > self.last_restart_phase
        if is_stalled and may_reset and is_restart_due:
            self.last_restart_phase = self.phase
            knowledge.forget_failures()
            return Plan([(Action(RESET), None)], Purpose.RESTART)
        if not last.steps and (key := self.key_to_repeat(is_stalled)) is not None:
            presses = int(self.settings.rng.integers(*REPEAT_COUNTS))
            return Plan([(Action(key), None)] * presses, Purpose.REPEAT_KEY)
        return None

    def key_to_repeat(self, is_stalled: bool) -> int | None:
        """USE on reaching a goal; otherwise a random key now and then, once a restart has not helped."""
        rng = self.settings.rng
        keys = [key for key in self.knowledge.offered if key not in (CLICK, UNDO)]
        if self.knowledge.is_at_goal and USE in keys:
            return USE
        has_restarted = self.last_restart_phase > 0
        if not (keys and is_stalled and has_restarted and rng.random() < REPEAT_CHANCE):
            return None
        if USE in keys and rng.random() < USE_KEY_CHANCE:
            return USE
        return int(rng.choice(keys))

    def update_revisit(self, last: Plan, may_revisit: bool) -> None:
        """A revisit lasts until it is made or, for a whole sort of landmark, while there are more to meet."""
        curiosity = self.knowledge.curiosity
        is_tour = False
        if may_revisit and self.revisit:
            name, place = self.revisit
            is_tour = place == ANYWHERE and curiosity.is_landmark(name)
        if last.purpose is Purpose.REVISIT and (last.steps or is_tour):
            return
        has_choice = len(curiosity.visits) > 1
        self.revisit = curiosity.choose_revisit() if may_revisit and has_choice else None

    def start_over_at_random(self) -> Plan:
        """Everything has been tried, so the game hides something, and all is worth trying again."""
        knowledge, rng = self.knowledge, self.settings.rng
        for node in knowledge.graph.nodes.values():
            node.tried.clear()
            node.edges.clear()
        knowledge.cached_successors.clear()
        key = knowledge.offered[rng.integers(len(knowledge.offered))]
        y, x = rng.integers(knowledge.board.cells.shape).tolist()
        action = Action(CLICK, x, y) if key == CLICK else Action(key)
        return Plan([(action, None)], Purpose.RANDOM_ACTION)
