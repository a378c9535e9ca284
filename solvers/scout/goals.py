"""Decides which goals to pursue, from what the level suggests, what has won before and what has failed.

Before the first win every goal is a guess (guessing.py). After a win, the goals that were true on the
winning board are *believed*, and come first. They are remembered by role, such as "on its own colour",
because colours and places change between levels.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator

from solvers.scout.board import HIDDEN, colour_name
from solvers.scout.guessing import GUESSERS, OWN_COLOUR
from solvers.scout.measures import Goal, Role, Shortfall, conjunction
from solvers.scout.model import Model
from solvers.scout.settings import Settings
from solvers.scout.state import State

MAX_ACTIVE_GOALS = 10  # each is measured on every predicted state, so more slows the search
BELIEVED_PART_GAIN = 3.0  # the least gain of one believed goal alone; more settles for partial results
GUESS_DISCOUNT = 4  # divides the gain of the other goals once any is believed; more is slower to reconsider
FAILURES_TO_QUARTER_GAIN = 2  # failed plans in a row; more is more persistent
REPEAT_POWER = 3  # how steeply a goal's worth falls each time that it is reached without a win

# Clearing a colour. Higher gains try it on less evidence.
CLEARED_SHARE_FOR_FULL_GAIN = 1 / 8
EDITABLE_COLOUR_GAIN = 0.3  # the least, on a board without sprites, for a colour that has been edited
REMEMBERED_LOSSES = 100  # for each colour; bounds memory
ACTIONS_PER_LOSS = 2  # assumed by the heuristic; more makes the search greedier


class Goals:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.votes: Counter[Role] = Counter()  # wins at which it held, less those at which it did not
        self.is_believed: dict[Role, bool] = {}  # it held at the last win, and at no fewer than half
        self.decisive: set[Role] = set()  # met by the very step that won
        self.insufficient: set[Role] = set()  # met without winning

    def begin_level(self, state: State) -> None:
        self.start = state
        self.guessed: list[Goal] = []
        self.active: list[Goal] = []  # those that the search is rewarded for
        self.winning_goal: Goal | None = None  # the believed goals together
        self.records: dict[Hashable, Shortfall] = {}  # the best since the last reset, by the goal's key
        self.times_reached: Counter[Hashable] = Counter()
        self.failed_searches: Counter[Role] = Counter()  # that found no way to reach it
        self.failed_plans: Counter[Role] = Counter()  # in a row, that ended no nearer to it
        # For each colour, how many cells it lost each time that it lost any.
        self.losses: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=REMEMBERED_LOSSES))

    # Choosing goals

    def guess(self, model: Model, state: State) -> None:
        """Proposes and ranks the goals anew."""
        self.guessed = [goal for guesser in GUESSERS for goal in guesser(model, state)]
        self.guessed += self.clearances(model, state)
        believed = self.believed()
        for goal in self.guessed:
            if goal in believed:
                goal.gain = max(BELIEVED_PART_GAIN, goal.gain)
            elif not self.settings.guesses:
                goal.gain = 0
            elif believed:
                goal.gain /= GUESS_DISCOUNT

        candidates = self.guessed
        self.winning_goal = None
        if believed:
            # A walk that ended the level must come last. Curiosity makes it, once the rest is done.
            last_walks = [goal for goal in believed if goal.role in self.decisive and goal.is_walk(state)]
            required = [goal for goal in believed if goal not in last_walks]
            if not required:
                required = [min(last_walks, key=lambda goal: (goal.unmet(self.start), goal.spare))]
            self.winning_goal = conjunction(required, self.settings.believed_gain)
            superseded = believed if len(believed) == 1 else last_walks
            candidates = [self.winning_goal, *(goal for goal in self.guessed if goal not in superseded)]
        ranked = sorted((goal for goal in candidates if goal.gain), key=lambda goal: -goal.gain)
        self.active = ranked[:MAX_ACTIVE_GOALS]
        self.records = self.shortfalls(state) | self.records

    def clearances(self, model: Model, state: State) -> Iterator[Goal]:
        """A colour that has lost cells may be meant to lose them all, like coins or lights."""
        avatar_colours = state.avatar.look.palette if state.avatar else ()
        for colour, plane in enumerate(self.start.planes[:HIDDEN]):
            if not plane or colour in avatar_colours:
                continue
            area, losses = plane.bit_count(), self.losses[colour]
            largest_loss = max(losses, default=area)
            gain = min(1.0, len(losses) * largest_loss / CLEARED_SHARE_FOR_FULL_GAIN / area) ** 2
            if not state.sprites and colour in model.rules.editable_colours:
                gain = max(gain, EDITABLE_COLOUR_GAIN)
            yield Goal(
                ("no", colour),
                gain,
                banned=(colour,),
                cells_per_action=largest_loss / ACTIONS_PER_LOSS,
                description=f"remove everything {colour_name(colour)}",
            )

    def believed(self) -> list[Goal]:
        """The goals that held at wins; or only those that the winning step met, if that has always won."""
        goals = [goal for goal in self.guessed if self.is_believed.get(goal.role)]
        # A mover on its mark hides one colour or the other, which is not the same as clearing it.
        placed = {word for goal in goals if goal.targets for word in (goal.role[0], goal.role[-1])}
        goals = [goal for goal in goals if len(goal.banned) != 1 or goal.banned[0] not in placed]
        decisive = [goal for goal in goals if goal.role in self.decisive]
        decisive = [goal for goal in decisive if goal.targets] or decisive
        if decisive and self.insufficient.isdisjoint(goal.role for goal in decisive):
            return decisive
        return goals

    def aim(self) -> Goal | None:
        """The goal to steer the search by. Those that it keeps failing to reach give way to others."""

        def priority(goal: Goal) -> float:
            return self.worth(goal) / (1 + self.failed_searches[goal.role])

        return max(self.active, key=priority, default=None)

    # Valuing states

    def worth(self, goal: Goal, state: State | None = None) -> float:
        """Its gain, less for failed plans and for having been reached. A state may reach it by new marks."""
        gain = goal.gain / (1 + self.failed_plans[goal.role] / FAILURES_TO_QUARTER_GAIN) ** 2
        key = goal.key_as_met(state) if state else goal.key
        return float(gain / (1 + self.times_reached[key]) ** REPEAT_POWER)

    def gain(self, before: State, state: State, least: float) -> tuple[float, Goal | None]:
        """What a new state is worth, and to which goal. Goals that cannot exceed `least` are skipped."""
        best_gain = 0.0
        best_goal = None
        for goal in self.active:
            if goal.gain <= max(least, best_gain):
                continue
            if goal.unmet(state):
                share = self.progress(goal, state)
                gain = share * self.worth(goal) if share else 0
            elif self.records[goal.key].unmet or goal.unmet(before):
                gain = self.worth(goal, state)
            else:
                continue  # it was met already
            if gain > best_gain:
                best_gain, best_goal = gain, goal
        return best_gain, best_goal

    def progress(self, goal: Goal, state: State) -> float:
        """The share of a goal's worth for beating its record: by meeting more of it, or by coming nearer."""
        record, unmet = self.records[goal.key], goal.unmet(state)
        share = self.settings.progress_share if unmet < record.unmet else 0.0
        if record.steps and unmet <= record.unmet:
            way_covered = 1 - goal.steps(state) / record.steps
            share = max(share, self.settings.approach_share * way_covered)
        return share

    def is_ready_to_win(self, state: State) -> bool:
        """False while a believed goal with several targets is unmet, so that the exit can wait."""
        goal = self.winning_goal
        return goal is None or len(goal.targets) <= 1 or not goal.unmet(state)

    def shortfalls(self, state: State) -> dict[Hashable, Shortfall]:
        return {goal.key: goal.shortfall(state) for goal in (*self.guessed, *self.active)}

    # Learning

    def review(self, goal: Goal, before: State, expected: State, state: State) -> None:
        """Notes whether the last step of a plan brought the goal as near as it was expected to."""
        if goal.advances(before, state, goal.shortfall(expected)):
            self.failed_plans[goal.role] = 0
        else:
            self.failed_plans[goal.role] += 1

    def observe(self, before: State, state: State, is_new: bool) -> bool:
        """Learns from a step that did not win. True if it reached an active goal, on a board never seen."""
        for colour, (old, new) in enumerate(zip(before.ground[:HIDDEN], state.ground)):
            if (lost := old.bit_count() - new.bit_count()) > 0:
                self.losses[colour].append(lost)
        self.insufficient.update(goal.role for goal in self.guessed if goal.is_newly_met(before, state))
        for key, shortfall in self.shortfalls(state).items():
            self.records[key] = min(shortfall, self.records[key])
        if not is_new:
            return False
        reached = [goal for goal in self.active if goal.is_newly_met(before, state)]
        self.times_reached.update({key for goal in reached for key in (goal.key, goal.key_as_met(state))})
        return bool(reached)

    def reset_records(self, state: State) -> None:
        self.records = self.shortfalls(state)

    def learn_win(self, before: State, state: State) -> None:
        """A goal held if it was met, or if movers came nearer than ever to marks of their own colour."""
        for goal in self.guessed:
            if not goal.unmet(self.start):
                continue  # it was true all along
            is_record = goal.advances(before, state, self.records[goal.key])
            has_held = not goal.unmet(state) or (is_record and OWN_COLOUR in goal.role)
            self.votes[goal.role] += 1 if has_held else -1
            self.is_believed[goal.role] = has_held and self.votes[goal.role] >= 0
            if has_held and goal.unmet(before):
                self.decisive.add(goal.role)
