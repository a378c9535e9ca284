"""Goal inference: which relations between a moving piece and a mark are worth bringing about."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from solvers.scout.scene import Piece

COLOUR_NAMES = [
    "white",
    "pale grey",
    "grey",
    "dark grey",
    "charcoal",
    "black",
    "magenta",
    "pink",
    "red",
    "blue",
    "sky blue",
    "yellow",
    "orange",
    "maroon",
    "green",
    "purple",
]
PATTERN_GOALS = {
    "copying": "copy the pattern",
    "highlighted": "turn the odd tiles out",
    "all turned": "all {}",
}
STRONG_APPEAL = 4.0
PROVEN_APPEAL = 40.0
EFFECT_APPEAL = 2.5


class Relation(NamedTuple):
    kind: str  # "on" (centred), "over" (overlapping) or "level with" (aligned)
    mover: int
    target: int
    same_shape: bool
    fits: bool  # the target's box just surrounds the mover's

    def __str__(self) -> str:
        if self.kind in PATTERN_GOALS:
            return PATTERN_GOALS[self.kind].format(COLOUR_NAMES[self.target])
        return f"{COLOUR_NAMES[self.mover]} {self.kind} {COLOUR_NAMES[self.target]}"

    @property
    def traits(self) -> tuple[str, bool, bool, bool]:
        """The relation with its colours left out."""
        return self.kind, self.mover == self.target, self.same_shape, self.fits


def relation_between(kind: str, mover: Piece, target: Piece) -> Relation:
    margin = target.height - mover.height
    fits = 0 < margin == target.width - mover.width <= 4
    exact = kind != "over"
    return Relation(kind, mover.colour, target.colour, exact and mover.shape == target.shape, exact and fits)


class Goals:
    """Before a win, likeness suggests what belongs together. After one, what won counts most."""

    def __init__(self, learn: bool = True) -> None:
        self.learn = learn
        self.wins: Counter[object] = Counter()
        self.effective: set[object] = set()

    def record_win(self, relations: Iterable[Relation]) -> None:
        """Of the relations that set the winning board apart, keeps those that explain it best."""
        appeals = {relation: self.appeal(relation) for relation in relations if self.learn}
        for relation, appeal in appeals.items():
            if appeal >= 0.45 * max(appeals.values()):
                self.wins[relation[:3]] += 1
                if any(relation.traits[1:]) and relation.kind != "all turned":
                    self.wins[relation.traits] += 1

    def purpose(self, relation: Relation) -> str:
        return "pursuing a goal" if self.is_proven(relation) else "testing a goal"

    def dilution(self, relation: Relation, rivals: int) -> float:
        """A guess is shared among the rival marks that fit it. A proven goal may well want them all."""
        sure = relation[:3] in self.wins or (
            relation.traits in self.wins and relation.mover == relation.target
        )
        return float(rivals ** (0.3 if sure else 1 if rivals < 6 else 1.5))

    def record_effect(self, relation: Relation) -> None:
        """Bringing the relation about changed something else: a pickup, a switch."""
        self.effective.add(relation[:3])

    def is_proven(self, relation: Relation) -> bool:
        return self.appeal(relation) > PROVEN_APPEAL

    def appeal(self, relation: Relation) -> float:
        _, same_colour, same_shape, fits = relation.traits
        prior = 0.5 if relation.kind == "all turned" else 1.0
        prior *= (8 if same_colour else 1) * (8 if fits else 4 if same_shape else 1)
        # Things of one shape are common on a grid, so that likeness alone proves less.
        proofs = (relation[:3] in self.wins) + (relation.traits in self.wins) * (
            1 if same_colour or fits else 0.1
        )
        proofs += 0.2 * (relation.kind == "over" and ("on", *relation[1:3]) in self.wins)
        return prior + EFFECT_APPEAL * (relation[:3] in self.effective) + PROVEN_APPEAL * proofs
