"""What is known of how one kind of sprite moves: a table for each question, and what each may depend on.

To let movement depend on something new, add an attribute to `Situation` in movement.py, and name it in
one of the lists below. Each list runs from the simplest explanation to the most particular.
"""

from collections import Counter
from typing import Any

from solvers.scout.bits import DIRECTIONS, SIDE
from solvers.scout.board import Look
from solvers.scout.state import ARROWS
from solvers.scout.table import Features, Table

GO, STAY, PUSH = "go", "stay", "push"  # what a sprite does on meeting an obstacle
STOP, AGAIN = 0, SIDE**3  # what follows a step; any other number is the vector of a jump
OPPOSITE_KEY = {1: 2, 2: 1, 3: 4, 4: 3}
NO_HEADINGS: Counter[int] = Counter()

# The sprite with the best steering score becomes the avatar. Each heading that it takes scores 1.
KEYED_FACTOR = 2  # multiplies that, if the key is what decides the heading
ON_AXIS_SCORE, OFF_AXIS_SCORE = 1.0, -0.5  # for each arrow, by whether it moves the sprite along its axis
UNMIRRORED_SCORE = 0.1  # just enough to prefer a sprite to its mirrored twin

CONSTANT: Features = ()  # the outcome depends on nothing
BY_ACTION: Features = ("action",)
MOVES_CONTEXTS: list[Features] = [
    CONSTANT,
    ("is_arrow",),
    BY_ACTION,
    ("action", "row"),
    ("action", "column"),
    ("action", "place"),
    ("is_arrow", "avatar_moved"),
    ("is_arrow", "uses_mod_2"),
    ("is_arrow", "uses_mod_3"),
    ("is_arrow", "age_mod_2"),
    ("is_arrow", "age_mod_3"),
    ("is_arrow", "look"),
    ("is_arrow", "palette"),
    ("is_arrow", "hud"),
    ("is_arrow", "place"),
]
HEADING_CONTEXTS: list[Features] = [
    BY_ACTION,
    CONSTANT,
    ("place",),
    ("last_action",),
    ("second_last_action",),
    ("third_last_action",),
    ("action", "look"),
    ("action", "uses_mod_2"),
    ("action", "under"),
    ("action", "palette"),
    ("action", "hud"),
    ("action", "age_mod_2"),
    ("action", "level"),
    ("action", "place"),
]
TURNING_CONTEXTS: list[Features] = [CONSTANT, ("is_clear_ahead",), BY_ACTION, ("place",)]
CONTACT_CONTEXTS: list[Features] = [
    CONSTANT,
    ("lands",),
    ("heading",),
    ("look",),
    ("palette",),
    ("uses_mod_2",),
    ("age_mod_2",),
    ("hud",),
    ("inventory",),
    ("place", "heading"),
]
AFTER_STEP_CONTEXTS: list[Features] = [
    ("under",),
    ("steps",),
    ("under", "steps"),
    ("under", "heading"),
    ("under", "uses_mod_2"),
    ("steps", "age_mod_2"),
    ("steps", "age_mod_3"),
    ("under", "place"),
]
LOOK_CONTEXTS: list[Features] = [
    ("under",),
    ("is_clear_ahead",),
    ("heading",),
    BY_ACTION,
    ("upright_look", "action"),
    ("upright_look", "under"),
    ("upright_look", "place"),
]


class Kind:
    def __init__(self) -> None:
        self.moves: Table[bool] = Table(MOVES_CONTEXTS)  # whether it sets out at all
        self.heading: Table[int] = Table(HEADING_CONTEXTS)  # which way, as a vector
        self.turning: Table[int] = Table(TURNING_CONTEXTS)  # the same, in quarter turns from its forward
        self.after_step: Table[int] = Table(AFTER_STEP_CONTEXTS)  # STOP, AGAIN as on ice, or a jump
        self.contacts: dict[int, Table[str]] = {}  # GO, STAY or PUSH, for each obstacle
        # Its next look, upright, and quarter turns from its heading; by its area and whether it was blocked.
        self.looks: dict[tuple[int, bool], Table[tuple[Look, int]]] = {}

    @property
    def goes_by_turning(self) -> bool:
        """Do turns explain its path better than headings, as they do for a patrol or a tank?"""
        return self.turning.usual is not None and self.turning.best.cost < self.heading.best.cost

    @property
    def heading_is_keyed(self) -> bool:
        return self.heading.best.features[:1] == BY_ACTION

    @property
    def steering_score(self) -> float:
        """How many ways the keys send it, and how much they act like arrows."""
        headings = self.heading.context(BY_ACTION).likeliest
        likeness = 0.0
        for key, usual in ARROWS.items():
            if key in headings:
                likeness += ON_AXIS_SCORE if abs(headings[key]) == abs(usual) else OFF_AXIS_SCORE
        if headings.items() <= ARROWS.items():
            likeness += UNMIRRORED_SCORE
        variety = len(set(headings.values()))
        if self.heading_is_keyed:
            variety *= KEYED_FACTOR
        return variety + likeness

    @property
    def is_autonomous(self) -> bool:
        """Does it move of its own accord, whatever the action?"""
        headings = list(self.heading.context(BY_ACTION).likeliest.values())
        if not headings or not self.moves.usual:
            return False
        is_steered = self.heading_is_keyed and len(set(headings)) == len(headings)
        return self.goes_by_turning or not is_steered

    @property
    def features_used(self) -> set[str]:
        """Every feature that its movement now depends on."""
        tables: list[Table[Any]] = [self.moves, self.heading, self.after_step, *self.contacts.values()]
        features = {feature for table in tables for feature in table.best.features}
        if self.goes_by_turning:
            features.add("velocities")
        return features

    def steered_heading(self, key: int, situation: object) -> tuple[int, bool]:
        """Where an arrow key sends it, and whether that is known rather than assumed.

        An arrow is taken to point along its usual axis, until it has twice been seen not to.
        """
        table, usual = self.heading, ARROWS[key]
        counts = table.context(BY_ACTION).counts
        seen = counts.get(key, NO_HEADINGS)
        if table.has_met(situation) and (heading := table.predict(situation)):
            is_noise = seen[usual] > 0 and table.best.features in (BY_ACTION, ("action", "place"))
            is_confirmed = seen[heading] > 1 and not is_noise
            if abs(heading) == abs(usual) or heading not in DIRECTIONS or is_confirmed:
                return heading, True
        seen_for_opposite = counts.get(OPPOSITE_KEY[key], NO_HEADINGS)
        if not seen[usual] and (seen[-usual] or seen_for_opposite[usual]):  # the axis is mirrored
            return -usual, False
        return usual, False
