"""When to think hard. Work is counted and saved up, never timed, so a seed always gives the same run."""

from arcprio import CLICK, RESET, Action
from solvers.scout.curiosity import Trail
from solvers.scout.level import Level
from solvers.scout.search import ROAMING, Node, Plan, Search
from solvers.scout.settings import Settings

LEAST_DOUBT = 0.002
Budgets = tuple[float, float]  # the actions left in this life, and in a fresh one


class Planner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.savings = 1.3 * self.settings.max_thought
        self.due = 0.0  # the savings at which the next deep search is made, if nothing else calls for one
        self.paid_until = 0

    def plan(self, level: Level, last: Plan, actions: int, budgets: Budgets, may_reset: bool) -> Plan:
        """`last` may be unfinished."""
        settings = self.settings
        staleness = actions / settings.patience
        thought = settings.thought / max(1, 2 * staleness)
        self.savings = min(self.savings + thought * (actions - self.paid_until), 3 * settings.max_thought)
        self.paid_until = actions
        if level.has_news:
            level.goals.guess(level.model, level.state)
        is_deep = level.has_news or self.savings >= self.due or last.goal is not None
        allowance = max(thought * (3 if last.steps else 0.5), self.savings / 3 * is_deep)
        doubts = level.trust.doubts(level.state, LEAST_DOUBT + staleness**2) if settings.effects else {}
        search = Search(level, doubts, last.errand if last.steps else None)
        plan = search.run(self.roots(level, budgets, may_reset), min(allowance, settings.max_thought))
        self.savings -= search.work
        level.has_news, level.roams = False, level.roams + (plan.purpose == ROAMING)
        if is_deep:
            self.due = min(3 * settings.max_thought, max(20 * settings.thought, 4 * search.work))
            if search.aim and not search.is_attained:
                level.goals.searches[search.aim.role] += 1
        return plan if plan.steps else self.guess(level)

    def roots(self, level: Level, budgets: Budgets, may_reset: bool) -> list[Node]:
        left, fresh = min(budgets[0], level.lifespan - level.state.past.age), min(budgets[1], level.lifespan)
        here = Node(level.state, 0, left, level.curiosity.trail)
        first = level.model.lift(level.start)
        start = Node(first, self.settings.reset_cost, fresh, Trail(), Action(RESET), here)
        return [here, start] if may_reset and level.start.key != level.state.key else [here]

    def guess(self, level: Level) -> Plan:
        """Everything has been tried, so the game hides something, and all is worth trying again."""
        rng = self.settings.rng
        for site in level.graph.sites.values():
            site.tried.clear()
            site.edges.clear()
        level.cache.clear()
        key = level.offered[rng.integers(len(level.offered))]
        y, x = rng.integers(level.board.cells.shape).tolist()
        return Plan([(Action(key, x, y) if key == CLICK else Action(key), None)], "guessing")
