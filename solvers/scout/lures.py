"""What walking to each place promises."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arcprio import Array
from solvers.scout.goals import STRONG_APPEAL
from solvers.scout.placements import Prospect, Survey
from solvers.scout.routes import Routes

NEW_PLACE_GAIN = 0.06
NEW_COLOUR_GAIN = 0.15
# Shares of a strong goal's appeal, for coming nearer to it than ever and for going back to it.
APPROACH_SHARE, RETURN_SHARE = 0.3, 0.1


@dataclass
class Lures:
    survey: Survey
    routes: Routes
    start: int
    ever: Array  # for each place, on how many different grounds the body has been there
    here: Array  # and how often on this ground

    def weigh(self, appeal_of: Callable[[Prospect], Array], trail: float) -> tuple[Array, Array]:
        """The gain at each place, and the number of the prospect that promises most there, or -1."""
        gains = self.curiosity(trail)
        most, reasons = np.zeros(len(gains)), np.full(len(gains), -1)
        for number, prospect in enumerate(self.survey.prospects):
            places, gain = self.promise(prospect, appeal_of(prospect))
            gains[places] += gain
            better = gain > most[places]
            most[places[better]], reasons[places[better]] = gain[better], number
        return gains, reasons

    def curiosity(self, trail: float) -> Array:
        """Plain places count more when few are left, or when a visit leaves a trail."""
        reachable, untested = self.routes.reachable, self.routes.untested
        per_place = NEW_PLACE_GAIN + 2 / (np.count_nonzero(reachable & (self.ever == 0)) + 4) + 4 * trail**4
        gains: Array = per_place * reachable * (self.here == 0) / (1 + self.ever) ** 2
        gains[untested] += NEW_COLOUR_GAIN * (self.here[untested] == 0)
        return gains

    def promise(self, prospect: Prospect, appeal: Array) -> tuple[Array, Array]:
        """Each case is tried once on each ground, for less every time."""
        places, cases, reachable = prospect.places, prospect.cases, self.routes.reachable
        tries, tries_here = np.zeros((2, len(appeal)))
        np.maximum.at(tries, cases, self.ever[places])
        np.maximum.at(tries_here, cases, self.here[places])
        gain = (appeal * (tries_here == 0) / (1 + tries) ** 1.5)[cases]
        if appeal.max() >= STRONG_APPEAL:
            best = places[appeal[cases] == appeal.max()]
            if not reachable[best].any():
                if (nearest := self.closest_approach(best)) is not None:
                    return np.append(places, nearest), np.append(gain, APPROACH_SHARE * appeal.max())
            elif self.start not in best:
                gain += reachable[places] * (RETURN_SHARE * appeal / (1 + tries_here + tries) ** 2)[cases]
        return places, gain

    def closest_approach(self, targets: Array) -> int | None:
        """The place nearest to a goal that is out of reach, if the body has never been so near."""
        offsets = self.survey.lattice.offsets
        apart = abs(offsets[:, None] - offsets[targets[:8]]).sum(2).min(1)
        distance = np.where(self.routes.reachable, apart, math.inf)
        nearest = int(distance.argmin())
        return nearest if distance[nearest] < distance[self.ever > 0].min(initial=math.inf) else None
