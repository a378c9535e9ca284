"""Goal inference: which relations between a moving piece and a mark are worth bringing about."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from solvers.scout.scene import Piece

COLOUR_NAMES = (
    "white,pale grey,grey,dark grey,charcoal,black,magenta,pink,red,blue,sky blue,yellow,orange,maroon,green,purple"
).split(",")
STRONG_APPEAL = 4.0
PROVEN_APPEAL = 40.0


class Relation(NamedTuple):
    kind: str  # "on" (centred), "over" (overlapping) or "level with" (aligned)
    mover: int
    target: int
    same_shape: bool
    fits: bool  # the target's box just surrounds the mover's

    def __str__(self) -> str:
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

    def record_win(self, relations: Iterable[Relation]) -> None:
        """Of the relations that set the winning board apart, keeps those that explain it best."""
        appeals = {relation: self.appeal(relation) for relation in relations if self.learn}
        for relation, appeal in appeals.items():
            if appeal >= 0.8 * max(appeals.values()):
                self.wins[relation[:3]] += 1
                if any(relation.traits[1:]):
                    self.wins[relation.traits] += 1

    def purpose(self, relation: Relation) -> str:
        return "pursuing a goal" if self.is_proven(relation) else "testing a goal"

    def is_proven(self, relation: Relation) -> bool:
        return relation[:3] in self.wins or relation.traits in self.wins

    def appeal(self, relation: Relation) -> float:
        _, same_colour, same_shape, fits = relation.traits
        prior = {"on": 1.0, "over": 1.0, "level with": 0.5}[relation.kind]
        prior *= (8 if same_colour else 1) * (4 if same_shape or fits else 1)
        proofs = (relation[:3] in self.wins) + (relation.traits in self.wins)
        return prior + PROVEN_APPEAL * proofs
