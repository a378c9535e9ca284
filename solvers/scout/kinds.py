"""What is known of how each kind of thing moves, as tables, and what each table may go by."""

from collections import Counter
from typing import Any

from solvers.scout.bits import DIRECTIONS, SIDE
from solvers.scout.board import Look
from solvers.scout.state import ARROWS
from solvers.scout.table import Table

GO, STAY, PUSH = "go", "stay", "push"  # what a thing does on meeting something
STOP, AGAIN = 0, SIDE**3  # what follows a step; any other number is the vector of a jump
OPPOSITE = {1: 2, 2: 1, 3: 4, 4: 3}
NEVER: Counter[int] = Counter()

# Each is a list of contexts. Their words are the attributes of a `Situation`.
STIRRING = (
    ", is_arrow, action, action row, action column, action place, "
    "is_arrow led, is_arrow mode, is_arrow third, is_arrow beat, is_arrow triple_beat, "
    "is_arrow look, is_arrow palette, is_arrow caption, is_arrow place"
)
HEADING = (
    "action, , place, last_action, second_last, third_last, action look, "
    "action mode, action under, action palette, action caption, action beat, action level, action place"
)
TURNING = ", free, action, place"
CONTACT = ", lands, heading, look, palette, mode, beat, caption, stock, place heading"
SEQUEL = "under, steps, under steps, under heading, under mode, steps beat, steps triple_beat, under place"
LOOK = "under, free, heading, action, upright action, upright under, upright place"


class Kind:
    def __init__(self) -> None:
        self.stirs: Table[bool] = Table(STIRRING)  # whether it sets out at all
        self.heading: Table[int] = Table(HEADING)
        self.turning: Table[int] = Table(TURNING)  # the same, in quarter turns from the way that it faces
        self.sequel: Table[int] = Table(SEQUEL)
        self.contacts: dict[int, Table[str]] = {}  # by obstacle
        self.looks: dict[tuple[int, bool], Table[tuple[Look, int]]] = {}  # by area, and if it was stopped

    @property
    def goes_by_turning(self) -> bool:
        return self.turning.usual is not None and self.turning.best.cost < self.heading.best.cost

    @property
    def steering(self) -> float:
        """How many ways the keys send it, and how like arrows."""
        ways = self.heading.context(("action",)).likeliest
        along = sum([1.5 * (abs(ways[key]) == abs(ARROWS[key])) - 0.5 for key in ARROWS if key in ways])
        along += 0.1 * (ways.items() <= ARROWS.items())
        return len(set(ways.values())) * (1 + (self.heading.best.names[:1] == ("action",))) + along

    @property
    def roams(self) -> bool:
        """Does it move, whatever the action?"""
        ways = list(self.heading.context(("action",)).likeliest.values())
        is_steered = self.heading.best.names[:1] == ("action",) and len(set(ways)) == len(ways)
        return bool(ways and self.stirs.usual) and (self.goes_by_turning or not is_steered)

    @property
    def consulted(self) -> set[str]:
        """Every attribute that its tables now go by."""
        tables: list[Table[Any]] = [self.stirs, self.heading, self.sequel, *self.contacts.values()]
        names = {name for table in tables for name in table.best.names}
        return names | ({"velocities"} if self.goes_by_turning else set())

    def steered_heading(self, key: int, situation: object) -> tuple[int, bool]:
        """A heading, and whether it is known. An arrow points along its axis until it twice does not."""
        table, usual, seen = self.heading, ARROWS[key], self.heading.context(("action",)).counts
        ways, opposites = seen.get(key, NEVER), seen.get(OPPOSITE[key], NEVER)
        if table.has_met(situation) and (heading := table.predict(situation)):
            is_noise = ways[usual] and table.best.names in (("action",), ("action", "place"))
            is_believed = ways[heading] > 1 and not is_noise
            if abs(heading) == abs(usual) or heading not in DIRECTIONS or is_believed:
                return heading, True
        return -usual if (ways[-usual] or opposites[usual]) and not ways[usual] else usual, False
