"""Rules: when this event happens, make that edit. Each is guessed from one change, and tried on the past."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from solvers.scout import edits, flow
from solvers.scout.bits import grow, parts, shift, union
from solvers.scout.board import Picture, crop
from solvers.scout.edits import Change, Edit, Recolour, Transfer
from solvers.scout.events import Events, Name
from solvers.scout.state import State

MAX_RULES = 120
MAX_CLUSTERS = 5
REMEMBERED_CHANGES = 16  # for each event
HITS_PER_MISS = 3
MAX_CREDIT, IDLE_CREDIT = 100, 0.15  # guessing a rule costs 1, and a rule that holds earns 1
CONTROLS, SORTS = ("button", "cell"), ("click", "shape")  # clicks on one thing, or on a sort
REVERSIBLE = (*CONTROLS, *SORTS, "key", "use")
Reader = Callable[[Name, int | None], list[Transfer]]  # by event and anchor


@dataclass(eq=False)
class Rule:
    event: Name
    edit: Edit
    replaces: "Rule | None" = None
    hits: int = 0
    misses: float = 0

    @property
    def is_trusted(self) -> bool:
        return self.hits > HITS_PER_MISS * self.misses

    @property
    def is_portable(self) -> bool:
        """True if it names no place, and so may hold on the next level."""
        anywhere = self.edit.anchor is not None or getattr(self.edit, "region", "") == "whole"
        return anywhere and self.event[0] not in CONTROLS

    def changes_made(self, change: Change) -> tuple[int, int]:
        """The cells that it would change, and those of them that it would get wrong."""
        made = wrong = 0
        for colour, cells in self.edit.apply(change.before, change.events[self.event]):
            made |= cells & ~change.before[colour]
            wrong |= cells & ~change.after[colour]
        return made & ~change.unseen, wrong & ~change.unseen

    def judge(self, change: Change) -> int:
        """Counts a hit or a miss, and returns the cells that it explains."""
        edit, (made, wrong) = self.edit, self.changes_made(change)
        if made and wrong:
            # A control that does nothing has probably only reached its limit.
            is_plain = isinstance(edit, Recolour) and edit.region == "own" and len(edit.colours) == 1
            is_control = self.event[0] in CONTROLS and (is_plain or isinstance(edit, Transfer))
            self.misses += 0.1 if is_control and not made & change.cells else 1
            return 0
        self.hits += bool(made)
        return made


class Rules:
    def __init__(self) -> None:
        self.by_event: dict[Name, list[Rule]] = {}
        self.history: dict[Name, deque[Change]] = defaultdict(lambda: deque(maxlen=REMEMBERED_CHANGES))
        self.all, self.tiled = list[Rule](), False
        self.paints: set[int] = set()  # the colours that edits have taken or given

    def begin_level(self, tiled: bool) -> None:
        self.keep([rule for rule in self.all if rule.is_portable and tiled == self.tiled])
        self.history.clear()
        self.edited = 0  # cells on this level
        self.credit, self.tiled = float(MAX_CREDIT), tiled

    def keep(self, rules: list[Rule]) -> None:
        if len(rules) > MAX_RULES:
            rules.remove(min(rules, key=lambda rule: rule.hits))
        self.all, self.by_event = rules, {}
        fixed = [rule.edit for rule in rules if isinstance(rule.edit, Transfer) and rule.edit.anchor is None]
        self.moves = [move for edit in fixed for move in edit.moves]
        self.mobile = union(cells | shift(cells, vector) for cells, vector in self.moves)
        for rule in sorted(rules, key=lambda rule: rule.hits):
            self.by_event.setdefault(rule.event, []).append(rule)

    def fire(self, state: State, events: Events) -> dict[Rule, Picture]:
        rules = [rule for name in events for rule in self.by_event.get(name, ())]
        return {it: picture for it in rules if (picture := it.edit.apply(state.planes, events[it.event]))}

    def learn(self, change: Change) -> None:
        unexplained, refuted = change.cells, []
        if change.cells:
            self.edited |= change.cells
            self.paints |= {c for planes in change[:2] for c, _ in crop(planes, change.cells)}
        for name in change.events:
            self.history[name].append(change)
            for rule in self.by_event.get(name, ()):
                unexplained &= ~(made := rule.judge(change))
                self.credit += bool(made)
                refuted += [] if rule.is_trusted else [rule]
        if refuted:
            self.keep([rule for rule in self.all if rule not in refuted])
        self.credit = min(MAX_CREDIT, self.credit + IDLE_CREDIT)
        if self.credit > 0:
            self.explain(change, unexplained)
            for rule in refuted[:2]:
                self.explain_again(rule)

    def explain_again(self, refuted: Rule) -> None:
        """What a refuted rule once explained needs a narrower one."""
        for change in reversed(self.history[refuted.event]):
            cells, wrong = refuted.changes_made(change)
            if cells and not wrong:
                for rule in (rule for name in change.events for rule in self.by_event.get(name, ())):
                    made, wrong = rule.changes_made(change)
                    cells &= -1 if wrong else ~made
                self.explain(change, cells)
                return

    def explain(self, change: Change, cells: int) -> None:
        """Adds the rules that have held most often, and then those that explain most."""
        transfers = cache(partial(self.transfers, change))  # the same for every cluster
        for _ in range(MAX_CLUSTERS):
            if not cells:
                return
            self.credit -= 1
            clusters = parts(cells, 0 if self.tiled else 1)
            cluster = clusters[0] if len(clusters) <= MAX_CLUSTERS else cells
            best, best_score, best_made = None, (0.0, 0), cluster
            for rule in self.candidates(change, cells, cluster, transfers):
                made, wrong = rule.changes_made(change)
                if made & cells and not wrong and self.backtest(rule):
                    score = rule.hits - HITS_PER_MISS * rule.misses, (made & cells).bit_count()
                    if score > best_score:
                        best, best_score, best_made = rule, score, made
            if best:
                self.adopt(best)
            cells &= ~best_made

    def adopt(self, rule: Rule) -> None:
        rivals = [rule.replaces]
        if isinstance(rule.edit, Transfer):
            rivals += [old for old in self.by_event.get(rule.event, ()) if old.hits <= rule.hits]
        rule.replaces = None
        self.keep([old for old in self.all if old not in rivals] + [rule])

    def backtest(self, rule: Rule) -> bool:
        for change in reversed(self.history[rule.event]):
            rule.judge(change)
            if rule.misses > 1 + rule.hits / HITS_PER_MISS:
                return False
        return rule.is_trusted

    def candidates(self, change: Change, cells: int, cluster: int, transfers: Reader) -> Iterator[Rule]:
        """Likeliest first. An edit near its event goes with it; a remote one belongs to that one control."""
        events = change.events
        is_button = any(name[0] == "button" and not events[name].cells & change.cells for name in events)
        near = {name: it for name, it in events.items() if cells & grow(grow(it.cells)) and not is_button}
        remote = sorted(events, key=lambda name: (name[0] in SORTS, name[0] not in (*CONTROLS, "touch")))
        sites = [*((name, event.anchor) for name, event in near.items()), *((name, None) for name in remote)]
        recoloured = [
            (edit.region == "cells", name, edit)
            for name, anchor in sites
            for region in dict.fromkeys([cells, cluster])
            for edit in edits.recolourings(change, region, anchor, name[0] in REVERSIBLE)
            if anchor is not None or edit.region == "whole" or (name[0] == "cell" and self.tiled)
        ]
        for _, name, edit in sorted(recoloured, key=lambda each: each[0]):
            yield from self.with_mergers(name, edit)
        sites = [(name, anchor) for name, anchor in sites if anchor is not None or name[0] not in SORTS]
        for name, anchor in sites if not any(name[0] in ("touch", "leave") for name in events) else ():
            if name[0] in ((*CONTROLS, "key") if anchor is None else ("click",)):
                yield from (Rule(name, transfer) for transfer in transfers(name, anchor))
        for name, anchor in sites:
            if anchor is None or cluster & grow(grow(events[name].cells)):
                patches = edits.patches(change, cluster, anchor, name[0] in REVERSIBLE)
                yield from (Rule(name, patch) for patch in patches)

    def with_mergers(self, name: Name, edit: Recolour) -> Iterator[Rule]:
        for old in self.by_event.get(name, ()):
            is_placed_alike = (old.edit.anchor is None) == (edit.anchor is None)
            if isinstance(old.edit, Recolour) and old.edit.region == edit.region and is_placed_alike:
                yield Rule(name, old.edit.merged(edit), old)
        yield Rule(name, edit)

    def transfers(self, change: Change, name: Name, anchor: int | None) -> list[Transfer]:
        """Read off the last changes together, and off this one alone."""
        past = [*[each for each in self.history[name] if each.cells and each is not change][-8:], change]
        sightings = [(each, 0 if anchor is None else each.events[name].anchor - anchor) for each in past]
        found = [flow.transfer(sightings[start:], anchor, self.tiled) for start in sorted({0, len(past) - 1})]
        return list(filter(None, found))
