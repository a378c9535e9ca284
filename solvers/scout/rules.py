"""Decides which rules to believe, from the changes that followed each event.

A rule says: when this event happens (events.py), make that edit (edits.py). When cells change and no rule
explains them, candidates are made from that one change and tested on the event's earlier changes. The best
is kept for as long as its hits outweigh its misses.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from solvers.scout import edits, lanes
from solvers.scout.bits import grow, parts, shift, union
from solvers.scout.board import Picture, colours_in
from solvers.scout.edits import EVENT_CELLS, GIVEN_CELLS, WHOLE_BOARD, Change, Edit, Recolour, Transfer
from solvers.scout.events import (
    BUTTON,
    CELL,
    CLICKED,
    CLICKS_ON_CLASS,
    CLICKS_ON_ONE,
    KEY,
    LEAVE,
    TOUCH,
    USED,
    Event,
    Events,
    Name,
)
from solvers.scout.state import State

HITS_PER_MISS = 3  # that a rule needs; more drops false rules sooner, and true ones with exceptions too
AT_LIMIT_MISS = 0.1  # what it counts when a control does nothing, having probably only reached its limit

# Raising any of these learns more from each action, and takes longer.
MAX_RULES = 120
MAX_CLUSTERS = 5  # separate changes that are explained, each by its own rule
REMEMBERED_CHANGES = 16  # for each event, to test candidates on
EARLIER_EXAMPLES = 8  # of those, that a transfer is read from
MAX_REPLACED_RULES = 2  # refuted rules for which narrower ones are sought
# Seeking a rule costs one credit and a hit earns one, so little time goes on a game that no rule fits.
MAX_CREDIT = 100
CREDIT_PER_ACTION = 0.15

REVERSIBLE = (*CLICKS_ON_ONE, *CLICKS_ON_CLASS, KEY, USED)  # events whose edits may toggle

Trigger = tuple[Name, int | None]  # an event, and its anchor if the edit is to move with it
TransferFinder = Callable[[Name, int | None], list[Transfer]]


@dataclass(eq=False)
class Rule:
    event: Name
    edit: Edit
    replaces: "Rule | None" = None  # for a candidate, the rule that it extends
    hits: int = 0
    misses: float = 0

    @property
    def is_trusted(self) -> bool:
        return self.hits > HITS_PER_MISS * self.misses

    @property
    def is_portable(self) -> bool:
        """True if it names no place, and so may hold on the next level."""
        is_global = isinstance(self.edit, Recolour) and self.edit.region == WHOLE_BOARD
        return (is_global or self.edit.anchor is not None) and self.event[0] not in CLICKS_ON_ONE

    @property
    def may_reach_a_limit(self) -> bool:
        """Is it one control that advances something, such as a slider?"""
        edit = self.edit
        is_one_way = isinstance(edit, Recolour) and edit.region == EVENT_CELLS and len(edit.colours) == 1
        return self.event[0] in CLICKS_ON_ONE and (is_one_way or isinstance(edit, Transfer))

    def changes_made(self, change: Change) -> tuple[int, int]:
        """The cells that it would change, and the cells that it would get wrong."""
        made = wrong = 0
        for colour, cells in self.edit.apply(change.before, change.events[self.event]):
            made |= cells & ~change.before[colour]
            wrong |= cells & ~change.after[colour]
        return made & ~change.unseen, wrong & ~change.unseen

    def judge(self, change: Change) -> int:
        """Counts a hit or a miss, and returns the cells that it explains."""
        made, wrong = self.changes_made(change)
        if not made:
            return 0
        if wrong:
            is_at_limit = self.may_reach_a_limit and not made & change.cells
            self.misses += AT_LIMIT_MISS if is_at_limit else 1
            return 0
        self.hits += 1
        return made


class Rules:
    def __init__(self) -> None:
        self.all: list[Rule] = []
        self.by_event: dict[Name, list[Rule]] = {}
        self.history: dict[Name, deque[Change]] = defaultdict(lambda: deque(maxlen=REMEMBERED_CHANGES))
        self.editable_colours: set[int] = set()  # those that changes have taken away or put down
        self.tiled = False

    def begin_level(self, tiled: bool) -> None:
        self.set_rules([rule for rule in self.all if rule.is_portable and tiled == self.tiled])
        self.history.clear()
        self.edited = 0  # the cells that have changed on this level
        self.credit = float(MAX_CREDIT)
        self.tiled = tiled

    def set_rules(self, rules: list[Rule]) -> None:
        if len(rules) > MAX_RULES:
            rules.remove(min(rules, key=lambda rule: rule.hits))
        self.all = rules
        self.by_event = {}
        for rule in sorted(rules, key=lambda rule: rule.hits):  # the best proven paints last
            self.by_event.setdefault(rule.event, []).append(rule)
        fixed = [rule.edit for rule in rules if isinstance(rule.edit, Transfer) and rule.edit.anchor is None]
        self.lane_moves = [move for edit in fixed for move in edit.moves]
        self.lane_cells = union(cells | shift(cells, vector) for cells, vector in self.lane_moves)

    def triggered_by(self, events: Events) -> list[Rule]:
        return [rule for name in events for rule in self.by_event.get(name, ())]

    def fire(self, state: State, events: Events) -> dict[Rule, Picture]:
        """What each rule that applies would paint."""
        pictures = {}
        for rule in self.triggered_by(events):
            if picture := rule.edit.apply(state.planes, events[rule.event]):
                pictures[rule] = picture
        return pictures

    # Learning

    def learn(self, change: Change) -> None:
        if change.cells:
            self.edited |= change.cells
            self.editable_colours.update(colours_in(change.before, change.cells))
            self.editable_colours.update(colours_in(change.after, change.cells))
        for name in change.events:
            self.history[name].append(change)

        unexplained = change.cells
        refuted = []
        for rule in self.triggered_by(change.events):
            if explained := rule.judge(change):
                unexplained &= ~explained
                self.credit += 1
            if not rule.is_trusted:
                refuted.append(rule)
        if refuted:
            self.set_rules([rule for rule in self.all if rule not in refuted])

        self.credit = min(MAX_CREDIT, self.credit + CREDIT_PER_ACTION)
        if self.credit > 0:
            self.explain(change, unexplained)
            for rule in refuted[:MAX_REPLACED_RULES]:
                self.replace_refuted(rule)

    def replace_refuted(self, refuted: Rule) -> None:
        """The last change that a refuted rule got right needs a narrower rule."""
        for change in reversed(self.history[refuted.event]):
            cells, wrong = refuted.changes_made(change)
            if cells and not wrong:
                for rule in self.triggered_by(change.events):
                    made, wrong = rule.changes_made(change)
                    if not wrong:
                        cells &= ~made
                self.explain(change, cells)
                return

    def explain(self, change: Change, cells: int) -> None:
        """Adds a rule for each cluster of cells: the one that has held most, and then explains most."""
        find_transfers = cache(partial(self.transfers, change))  # they are the same for every cluster
        for _ in range(MAX_CLUSTERS):
            if not cells:
                return
            self.credit -= 1
            clusters = parts(cells, 0 if self.tiled else 1)
            cluster = clusters[0] if len(clusters) <= MAX_CLUSTERS else cells
            best = None
            best_score = (0.0, 0)
            dealt_with = cluster
            for rule in self.candidates(change, cells, cluster, find_transfers):
                made, wrong = rule.changes_made(change)
                if made & cells and not wrong and self.backtest(rule):
                    score = rule.hits - HITS_PER_MISS * rule.misses, (made & cells).bit_count()
                    if score > best_score:
                        best, best_score, dealt_with = rule, score, made
            if best:
                self.adopt(best)
            cells &= ~dealt_with

    def adopt(self, rule: Rule) -> None:
        """A transfer also displaces its event's rules that are no better proven."""
        displaced = [rule.replaces]
        if isinstance(rule.edit, Transfer):
            displaced += [old for old in self.by_event.get(rule.event, ()) if old.hits <= rule.hits]
        rule.replaces = None
        self.set_rules([old for old in self.all if old not in displaced] + [rule])

    def backtest(self, rule: Rule) -> bool:
        """Judges a candidate on its event's history, latest first, and gives up early on a poor one."""
        for change in reversed(self.history[rule.event]):
            rule.judge(change)
            if rule.misses > 1 + rule.hits / HITS_PER_MISS:
                return False
        return rule.is_trusted

    # Proposing candidates

    def candidates(
        self, change: Change, cells: int, cluster: int, find_transfers: TransferFinder
    ) -> Iterator[Rule]:
        """Likeliest first: recolourings, then transfers, then patches."""
        triggers = triggers_of(change, cells)
        yield from self.recolour_candidates(change, cells, cluster, triggers)

        # Only a recolouring can be the remote effect of a click on a whole class.
        triggers = [
            (name, anchor)
            for name, anchor in triggers
            if anchor is not None or name[0] not in CLICKS_ON_CLASS
        ]
        sprites_moved = any(name[0] in (TOUCH, LEAVE) for name in change.events)
        if not sprites_moved:
            for name, anchor in triggers:
                causes = (*CLICKS_ON_ONE, KEY) if anchor is None else (CLICKED,)
                if name[0] in causes:
                    for transfer in find_transfers(name, anchor):
                        yield Rule(name, transfer)
        for name, anchor in triggers:
            if anchor is None or is_near(cluster, change.events[name]):
                for patch in edits.patches(change, cluster, anchor, may_toggle=name[0] in REVERSIBLE):
                    yield Rule(name, patch)

    def recolour_candidates(
        self, change: Change, cells: int, cluster: int, triggers: list[Trigger]
    ) -> Iterator[Rule]:
        """Those that list their cells come last, since they generalise least."""
        general, particular = [], []
        for name, anchor in triggers:
            may_list_cells = anchor is not None or (name[0] == CELL and self.tiled)
            for region in dict.fromkeys([cells, cluster]):
                for edit in edits.recolourings(change, region, anchor, may_toggle=name[0] in REVERSIBLE):
                    if edit.region != GIVEN_CELLS:
                        general.append((name, edit))
                    elif may_list_cells:
                        particular.append((name, edit))
        for name, edit in general + particular:
            yield from self.extensions(name, edit)
            yield Rule(name, edit)

    def extensions(self, name: Name, edit: Recolour) -> Iterator[Rule]:
        """The event's recolourings of the same sort, each merged with a new one."""
        for old in self.by_event.get(name, ()):
            is_anchored_alike = (old.edit.anchor is None) == (edit.anchor is None)
            if isinstance(old.edit, Recolour) and old.edit.region == edit.region and is_anchored_alike:
                yield Rule(name, old.edit.merged(edit), replaces=old)

    def transfers(self, change: Change, name: Name, anchor: int | None) -> list[Transfer]:
        """Read from the event's last changes together, and from this one alone."""
        earlier = [each for each in self.history[name] if each.cells and each is not change]
        examples = [
            (each, 0 if anchor is None else each.events[name].anchor - anchor)
            for each in (*earlier[-EARLIER_EXAMPLES:], change)
        ]
        found = [lanes.transfer(examples, anchor, self.tiled)]
        if earlier:
            found.append(lanes.transfer(examples[-1:], anchor, self.tiled))
        return [transfer for transfer in found if transfer]


def is_near(cells: int, event: Event) -> bool:
    """Within two cells."""
    return bool(cells & grow(grow(event.cells)))


def triggers_of(change: Change, cells: int) -> list[Trigger]:
    """What may have changed the cells: first each event near them, anchored; then every event, unanchored.

    A button that did not itself change is taken to act at a distance.
    """
    events = change.events
    is_remote = any(name[0] == BUTTON and not event.cells & change.cells for name, event in events.items())
    triggers: list[Trigger] = []
    if not is_remote:
        triggers += [(name, event.anchor) for name, event in events.items() if is_near(cells, event)]
    switches = [name for name in events if name[0] in (*CLICKS_ON_ONE, TOUCH)]
    classes = [name for name in events if name[0] in CLICKS_ON_CLASS]
    others = [name for name in events if name not in switches and name not in classes]
    return triggers + [(name, None) for name in switches + others + classes]
