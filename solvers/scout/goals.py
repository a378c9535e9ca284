"""Which goals are worth pursuing: at first those that a level suggests, and then those that have won."""

from collections import Counter
from collections.abc import Hashable, Iterator

from solvers.scout.board import HIDDEN
from solvers.scout.guessing import KIN, matchings, placements
from solvers.scout.measures import Goal, Role, Standing, conjunction
from solvers.scout.model import Model
from solvers.scout.settings import Settings
from solvers.scout.state import State

MAX_GOALS = 10
PART_GAIN = 3.0  # of one part of a believed goal
PAINT_GAIN = 0.3  # of clearing a colour that rules can take or give


class Goals:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.votes: Counter[Role] = Counter()  # wins at which it held, less those at which it did not
        self.beliefs: dict[Role, bool] = {}  # whether it held at the last win, and at no fewer than half
        self.decisive: set[Role] = set()  # met by the very step that won
        self.insufficient: set[Role] = set()  # met without winning

    def begin_level(self, state: State) -> None:
        self.first, self.guessed, self.active = state, list[Goal](), list[Goal]()
        self.whole: Goal | None = None  # all that is believed
        self.records: dict[Hashable, Standing] = {}
        self.reached: Counter[Hashable] = Counter()
        self.searches: Counter[Role] = Counter()  # that have failed to reach it
        self.letdowns: Counter[Role] = Counter()  # plans in a row that ended no nearer to it
        self.losses: dict[int, list[int]] = {}  # for each colour, the cells that it has lost at a time

    def guess(self, model: Model, state: State) -> None:
        goals = [*placements(model, state), *matchings(model, state), *self.clearances(model, state)]
        self.guessed = goals
        believed = self.believed()
        for goal in goals:
            doubt = (4 if believed else 1) if self.settings.guesses else float("inf")
            goal.gain = max(PART_GAIN, goal.gain) if goal in believed else goal.gain / doubt
        self.whole = None
        if believed:
            walks = [g for g in believed if g.role in self.decisive and g.is_walk(state)]
            rest = [goal for goal in believed if goal not in walks]  # curiosity makes the last walk
            wanted = rest or [min(walks, key=lambda goal: (goal.unmet(self.first), goal.spare))]
            self.whole = conjunction(wanted, self.settings.believed_gain)
            goals = [self.whole, *(goal for goal in goals if believed != [goal] and goal not in walks)]
        self.active = sorted((goal for goal in goals if goal.gain), key=lambda goal: -goal.gain)[:MAX_GOALS]
        self.records = self.standings(state) | self.records

    def standings(self, state: State) -> dict[Hashable, Standing]:
        return {goal.name: goal.standing(state) for goal in (*self.guessed, *self.active)}

    def clearances(self, model: Model, state: State) -> Iterator[Goal]:
        """A colour that has lost cells may be meant to lose them all."""
        paints = () if state.things else model.rules.paints
        for colour, plane in enumerate(self.first.planes[:HIDDEN]):
            if plane and not any(colour in thing.look.palette for thing in state.things[:1]):
                losses = self.losses.get(colour, [])
                unit = max(losses, default=plane.bit_count())
                gain = min(1.0, 8 * len(losses) * unit / plane.bit_count()) ** 2
                gain = max(gain, PAINT_GAIN * (colour in paints))
                yield Goal(("no", colour), gain, banned=(colour,), unit=unit / 2)

    def believed(self) -> list[Goal]:
        """What has held at wins; or, while that has always been enough, what the winning step did."""
        goals = [goal for goal in self.guessed if self.beliefs.get(goal.role)]
        for placing in [goal for goal in goals if goal.demands]:
            hidden = (placing.role[0],), (placing.role[-1],)  # a mover and its mark only hide each other
            goals = [goal for goal in goals if goal.banned not in hidden]
        decisive = [goal for goal in goals if goal.role in self.decisive]
        decisive = [goal for goal in decisive if goal.demands] or decisive
        return decisive if decisive and self.insufficient.isdisjoint(g.role for g in decisive) else goals

    def aim(self) -> Goal | None:
        """The goal to steer the search by. Those that it keeps failing to reach give way to others."""
        return max(self.active, key=lambda g: self.worth(g) / (1 + self.searches[g.role]), default=None)

    def worth(self, goal: Goal, state: State | None = None) -> float:
        """Reaching it again counts for little, unless by other marks."""
        gain = goal.gain / (1 + self.letdowns[goal.role] / 2) ** 2
        return gain / (1 + self.reached[goal.name_at(state) if state else goal.name]) ** 3

    def review(self, goal: Goal, before: State, expected: State, state: State) -> None:
        is_kept = goal.advances(before, state, goal.standing(expected))
        self.letdowns[goal.role] = 0 if is_kept else self.letdowns[goal.role] + 1

    def gain(self, before: State, state: State, least: float) -> tuple[float, Goal | None]:
        """What a new state is worth, for reaching a goal or a record in one. Any below `least` is skipped."""
        best, chosen = 0.0, None
        for goal in (goal for goal in self.active if goal.gain > max(least, best)):
            if goal.unmet(state):
                gain = (share := self.progress(goal, state)) and share * self.worth(goal)
            else:
                gain = self.worth(goal, state) if self.records[goal.name][0] or goal.unmet(before) else 0
            best, chosen = (gain, goal) if gain > best else (best, chosen)
        return best, chosen

    def progress(self, goal: Goal, state: State) -> float:
        """The share of a goal's worth that a record earns: by meeting more of it, or by coming nearer."""
        (unmet, steps), now = self.records[goal.name], goal.unmet(state)
        nearer = 1 - goal.steps(state) / steps if steps and now <= unmet else 0
        return max(self.settings.progress_share * (now < unmet), self.settings.approach_share * nearer)

    def is_ripe(self, state: State) -> bool:
        """Is all else done that was done before a winning step?"""
        whole = self.whole
        return not (whole and len(whole.demands) > 1 and whole.unmet(state))

    def observe(self, before: State, state: State, is_new: bool) -> bool:
        """True if a goal has just been reached."""
        for colour, (old, new) in enumerate(zip(before.ground[:HIDDEN], state.ground)):
            if (lost := old.bit_count() - new.bit_count()) > 0:
                self.losses[colour] = [*self.losses.get(colour, [])[-99:], lost]
        self.insufficient.update(g.role for g in self.guessed if not g.unmet(state) and g.unmet(before))
        self.records |= {name: min(now, self.records[name]) for name, now in self.standings(state).items()}
        reached = [goal for goal in self.active if is_new and not goal.unmet(state) and goal.unmet(before)]
        self.reached.update({name for goal in reached for name in (goal.name, goal.name_at(state))})
        return bool(reached)

    def restart(self, state: State) -> None:
        self.records = self.standings(state)

    def learn_win(self, before: State, state: State) -> None:
        """A goal held if it was met, or the win brought movers nearest to marks of their own colour."""
        for goal in (goal for goal in self.guessed if goal.unmet(self.first)):
            is_record = goal.advances(before, state, self.records[goal.name])
            has_held = not goal.unmet(state) or (is_record and KIN in goal.role)
            self.votes[goal.role] += 1 if has_held else -1
            self.beliefs[goal.role] = has_held and self.votes[goal.role] >= 0
            if goal.unmet(before) and has_held:
                self.decisive.add(goal.role)
