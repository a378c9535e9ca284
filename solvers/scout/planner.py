"""When to think hard, and when to stir. Work is counted, never timed, so a seed always gives the same run."""

from arcprio import CLICK, RESET, UNDO, Action
from solvers.scout.curiosity import ANYWHERE, Cue, Trail
from solvers.scout.level import Level
from solvers.scout.search import PURSUING, ROAMING, TESTING, WHIM, Node, Plan, Search
from solvers.scout.state import USE

LEAST_DOUBT = 0.002
LINGER = 17  # idle actions, for which a still board may be announcing a win
REPEATING, REPEAT_CHANCE, USE_CHANCE = "repeating a key", 0.1, 0.6
BOUTS_PER_RESTART = 4
MAX_HORIZON = 12
Budgets = tuple[float, float]  # the actions left in this life, and in a fresh one


class Planner:
    def __init__(self, level: Level) -> None:
        self.level, self.settings = level, level.settings
        # Thought repays most once a win has been seen, and is dear on a fine drawing.
        self.effort = 1.5 if level.goals.votes else 1.0 if level.model.tiled else 0.5
        self.savings = 1.3 * self.settings.max_thought * self.effort
        self.due = 0.0  # the savings at which the next deep search is made, if nothing else calls for one
        self.paid_until, self.deep_value = 0, 0.0
        self.lull = self.restarted = 0  # actions spent on dull plans; the bout of the last restart
        self.whim: Cue | None = None

    def plan(self, last: Plan, actions: int, budgets: Budgets, may_reset: bool) -> Plan:
        """`last` may be unfinished. In a lull, bouts of covering the board alternate with restless ones."""
        level, settings, spent = self.level, self.settings, actions - self.paid_until
        staleness, may_reset = actions / settings.patience, may_reset and not 0 < level.waited < LINGER
        level.horizon = min(max(1, 3 * staleness), MAX_HORIZON)
        thought = settings.thought / max(1, 2.5 * staleness)
        self.savings = min(self.savings + thought * self.effort * spent, 3 * settings.max_thought)
        self.paid_until = actions
        is_dull = last.purpose not in (PURSUING, TESTING) or last.value < settings.whim_value
        self.lull += spent * is_dull * settings.whims
        if level.has_news:
            level.goals.guess(level.model, level.state)
        is_restless = self.lull // settings.bout % 2 == 1
        if is_restless and (impulse := self.impulse(last, is_dull, may_reset)):
            return impulse
        self.choose_whim(last, is_restless := is_restless and bool(level.state.things))
        doubts = level.trust.doubts(level.state, LEAST_DOUBT + staleness**3 * (not is_restless))
        errand = last.errand if last.steps else self.whim and self.whim[1]
        search = Search(level, doubts if settings.effects else {}, errand, self.whim)
        is_deep = level.has_news or self.savings >= self.due or last.goal is not None
        is_deep |= last.value < self.deep_value / 2  # what is near has lost its lead
        allowance = max(thought * (3 if last.steps or self.whim else 0.5), self.savings / 3 * is_deep)
        plan = search.run(self.roots(budgets, may_reset), min(allowance, settings.max_thought))
        self.savings -= search.work
        level.has_news, level.roams = False, level.roams + (plan.purpose == ROAMING)
        if is_deep:
            self.due = min(3 * settings.max_thought, max(20 * settings.thought, 4 * search.work))
            self.deep_value = plan.value
            if search.aim and not search.is_attained:
                level.goals.searches[search.aim.role] += 1
        return plan if plan.steps else self.guess()

    def roots(self, budgets: Budgets, may_reset: bool) -> list[Node]:
        level, first = self.level, self.level.model.lift(self.level.start)
        here = Node(level.state, 0, budgets[0], level.curiosity.trail)
        start = Node(
            first, self.settings.reset_cost, budgets[1], Trail(), Action(RESET), here, is_afresh=True
        )
        return [here, start] if may_reset and first.key != level.state.key else [here]

    def impulse(self, last: Plan, is_dull: bool, may_reset: bool) -> Plan | None:
        """A fresh start, in case the level is spoilt; or one key again and again, in case it is counted."""
        level, rng, bout = self.level, self.settings.rng, self.lull // self.settings.bout
        if last.purpose == REPEATING:
            return last if last.steps and last.steps[0][0].id in level.offered else None
        if is_dull and may_reset and (bout + 1) % BOUTS_PER_RESTART == 0 and bout > self.restarted:
            self.restarted = bout
            level.think_again()
            return Plan([(Action(RESET), None)], "starting afresh")
        keys = [key for key in level.offered if key not in (CLICK, UNDO) and not last.steps]
        is_due = level.is_at_goal and USE in keys
        if is_due or (keys and is_dull and self.restarted and rng.random() < REPEAT_CHANCE):
            key = USE if is_due or (USE in keys and rng.random() < USE_CHANCE) else int(rng.choice(keys))
            return Plan([(Action(key), None)] * int(rng.integers(3, 10)), REPEATING)
        return None

    def choose_whim(self, last: Plan, is_restless: bool) -> None:
        """A whim for a sort of landmark lasts while there are more of them to meet."""
        curiosity, whim = self.level.curiosity, self.whim
        is_tour = is_restless and whim and whim[1] == ANYWHERE and curiosity.is_landmark(whim[0])
        if not (last.purpose == WHIM and (last.steps or is_tour)):
            self.whim = curiosity.whim() if is_restless and len(curiosity.visits) > 1 else None

    def guess(self) -> Plan:
        """Everything has been tried, so the game hides something, and all is worth trying again."""
        level, rng = self.level, self.settings.rng
        for site in level.graph.sites.values():
            site.tried.clear()
            site.edges.clear()
        level.cache.clear()
        key = level.offered[rng.integers(len(level.offered))]
        y, x = rng.integers(level.board.cells.shape).tolist()
        return Plan([(Action(key, x, y) if key == CLICK else Action(key), None)], "guessing")
