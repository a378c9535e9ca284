"""The effect model for controls that swap or rotate tiles between fixed slots."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from arcprio import Action
from solvers.scout.goals import STRONG_APPEAL, Goals, Relation
from solvers.scout.motion import colours_at
from solvers.scout.plans import EffectModel, Plan, best_first_search, steps_back_from
from solvers.scout.scene import Control, Piece, Scene, Transition, Vector

CYCLING_SEARCH_LIMIT = 6000
MAX_SIGHTINGS = 8

Tiles = dict[Vector, int]  # the colour in each slot
Tokens = frozenset[tuple[Vector, int]]


@dataclass
class Shuffle:
    """What one control does, inferred from the tiles before and after each press."""

    action: Action
    sightings: list[tuple[Tiles, Tiles]] = field(default_factory=list)
    sends: dict[Vector, Vector] = field(default_factory=dict)

    def learn(self, before: Tiles, after: Tiles) -> None:
        """Each slot is fed by the nearest one that has always held the colour that arrived."""
        self.sightings = [*self.sightings[-MAX_SIGHTINGS:], (before, after)]
        slots = sorted({slot for was, now in self.sightings for slot in was if was[slot] != now[slot]})
        was, now = (
            np.array([[sighting[side].get(slot, -1) for slot in slots] for sighting in self.sightings])
            for side in (0, 1)
        )
        places = np.array(slots)
        apart = ((places[:, None] - places) ** 2).sum(2)
        sources, sinks = (was[:, :, None] == now[:, None, :]).all(0).nonzero()
        options = np.minimum(np.bincount(sources)[sources], np.bincount(sinks)[sinks])
        self.sends, fed = {}, set()
        for pair in np.lexsort((apart[sources, sinks], options > 1)):
            source, sink = slots[sources[pair]], slots[sinks[pair]]
            if source not in self.sends and sink not in fed:
                self.sends[source] = sink
                fed.add(sink)


class Cycling(EffectModel):
    def __init__(self, goals: Goals) -> None:
        self.goals = goals

    def begin_level(self, scene: Scene) -> None:
        self.shuffles: dict[Control, Shuffle] = {}
        self.tile: Piece | None = None
        self.reached: set[Tokens] = set()
        self.wanted_colours: set[int] = set()
        self.failed_searches = 0

    def tiles(self, scene: Scene) -> Tiles:
        shape = self.tile.shape if self.tile else None
        return {(piece.top, piece.left): piece.colour for piece in scene.pieces if piece.shape == shape}

    def observe(self, transition: Transition) -> bool:
        was, now = transition.touched_pieces
        same_colours = sorted(piece.colour for piece in was) == sorted(piece.colour for piece in now)
        if (
            len(was) < 3
            or not transition.only_recolours
            or not same_colours
            or len({piece.shape for piece in was}) > 1
        ):
            return False
        self.tile = was[0]
        before, after = self.tiles(transition.before), self.tiles(transition.after)
        if before.keys() != after.keys():
            return False
        shuffle = self.shuffles.setdefault(transition.control, Shuffle(transition.action))
        foreseen = all(
            after.get(shuffle.sends.get(slot, slot)) == colour
            for slot, colour in before.items()
            if colour in self.wanted_colours
        )
        old = shuffle.sends
        shuffle.learn(before, after)
        if old != shuffle.sends:
            self.failed_searches = 0
        return foreseen and old == shuffle.sends

    def demands(self, scene: Scene) -> list[tuple[Vector, Relation]]:
        """For each slot that is framed or bracketed, the tile colour that the frame most likely asks for."""
        tiles = self.tiles(scene)
        if not self.tile or not tiles:
            return []
        ys, xs = np.array(list(tiles)).T[:, :, None]
        height, width = self.tile.height, self.tile.width
        corners = colours_at(
            scene.frame, ys + np.array([-1, -1, height, height]), xs + np.array([-1, width] * 2)
        )
        framed = (corners == corners[:, :1]).all(1) & (corners[:, 0] != np.bincount(corners.ravel()).argmax())
        demands = []
        for slot, frame_colour in zip(np.array(list(tiles))[framed].tolist(), corners[framed, 0].tolist()):
            relations = [
                Relation("on", colour, frame_colour, False, True) for colour in sorted(set(tiles.values()))
            ]
            demands.append((tuple(slot), max(relations, key=self.goals.appeal)))
        return [demand for demand in demands if self.goals.appeal(demand[1]) > 2 * STRONG_APPEAL]

    def propose(self, scene: Scene, offered: list[int]) -> Plan | None:
        shuffles = [shuffle for shuffle in self.shuffles.values() if shuffle.action.id in offered]
        demands = self.demands(scene) if shuffles else []
        if not demands:
            return None
        relation = demands[0][1]
        wanted = frozenset((slot, each.mover) for slot, each in demands)
        self.wanted_colours = {colour for _, colour in wanted}
        start = frozenset(token for token in self.tiles(scene).items() if token[1] in self.wanted_colours)
        if wanted <= start:
            self.reached.add(wanted)
        if wanted not in self.reached and self.failed_searches < 2:
            actions, remaining = plan_shuffles(start, wanted, shuffles)
            if not remaining:
                return Plan(actions, self.goals.appeal(relation), self.goals.purpose(relation), str(relation))
            self.failed_searches += 1
        least_seen = min(shuffles, key=lambda shuffle: len(shuffle.sightings))
        if len(least_seen.sightings) < 4:
            return Plan([least_seen.action], 1.5 / len(least_seen.sightings), "finding controls")
        return None

    def explain_win(self, transition: Transition) -> None:
        if transition.control in self.shuffles:
            self.goals.record_win(relation for _, relation in self.demands(transition.before))


def plan_shuffles(start: Tokens, wanted: Tokens, shuffles: list[Shuffle]) -> tuple[list[Action], float]:
    edges = [edge for shuffle in shuffles for edge in shuffle.sends.items()]
    steps_to = {slot: steps_back_from(slot, edges) for slot, _ in wanted}

    def successors(tokens: Tokens) -> Iterator[tuple[Action, Tokens]]:
        for shuffle in shuffles:
            yield (
                shuffle.action,
                frozenset([(shuffle.sends.get(slot, slot), colour) for slot, colour in tokens]),
            )

    def distance(tokens: Tokens) -> float:
        return sum(
            min([steps_to[goal].get(slot, 99) for slot, colour in tokens if colour == needed], default=99)
            for goal, needed in wanted
        )

    if distance(start) >= 99:
        return [], 99
    return best_first_search(start, successors, distance, CYCLING_SEARCH_LIMIT)
