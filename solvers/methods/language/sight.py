"""What each cell sees when it looks in the eight directions."""

from functools import lru_cache

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import COMPASS, NO_COLOUR, Canvas, colour_planes, leading_colour
from solvers.methods.language.conditions import ItemFeatures
from solvers.methods.language.pieces import pieces_of

SIGHT_GROUPS = {
    "straight": slice(0, 4),
    "diagonally": slice(4, 8),
    "around": slice(0, 8),
    "vertically": slice(0, 2),
    "horizontally": slice(2, 4),
}
OPPOSITE_DIRECTIONS = [1, 0, 3, 2, 5, 4, 7, 6]


@lru_cache(maxsize=24)
def sight_lines(height: int, width: int) -> Array:
    """The cell at each direction, start and distance from 1; past the edge, one past the last cell."""
    row, column = np.indices((height, width), np.int16).reshape(2, 1, -1, 1)
    steps = np.array(list(COMPASS.values()), np.int16).T[..., None, None] * np.arange(
        1, max(height, width, 3) + 1, dtype=np.int16
    )
    rows, columns = row + steps[0], column + steps[1]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return np.asarray(np.where(inside, rows * width + columns, height * width), np.intp)


class Sight:
    """Arrays here are indexed by direction, then by cell."""

    def __init__(self, canvas: Canvas) -> None:
        self.lines = sight_lines(*canvas.grid.shape)
        self.colours = np.append(canvas.grid.ravel(), NO_COLOUR).astype(np.int8)
        self.seen = self.colours[self.lines]
        self.to_ink = (self.seen != canvas.background).argmax(2)
        self.to_change = (self.seen != self.colours[:-1, None]).argmax(2)
        self.ink, self.change = self.colour_at(self.to_ink), self.colour_at(self.to_change)

    def cell_at(self, distance: Array) -> Array:
        last = self.lines.shape[2] - 1
        return np.take_along_axis(self.lines, np.minimum(distance, last)[..., None], 2)[..., 0]

    def colour_at(self, distance: Array) -> Array:
        return np.asarray(self.colours[self.cell_at(distance)], np.int16)


def closest_colour_of(layers: Array, distances: Array) -> Array:
    closest = np.where(layers == NO_COLOUR, 99, distances).argmin(0)
    return np.asarray(layers[closest, np.arange(layers.shape[1])])


def add_neighbours(features: ItemFeatures, canvas: Canvas, sight: Sight) -> None:
    own, near = canvas.grid.ravel(), sight.seen[..., 0].astype(np.int16)
    for index, direction in enumerate(COMPASS):
        for distance in range(3 if index < 4 else 2):
            features.add("colour", {f"{direction}_{distance + 1}": sight.seen[index, :, distance]})
    for name, group in SIGHT_GROUPS.items():
        counts = colour_planes(near[group], canvas.background).sum(0)
        features.add("number", {f"ink_{name}": counts.sum(1), f"alike_{name}": (near[group] == own).sum(0)})
        features.add("set", {f"neighbours_{name}": np.bitwise_or.reduce(1 << near[group], 0)})
        counts[np.arange(len(own)), own] = 0
        features.add("colour", {f"other_ink_{name}": leading_colour(counts)})
    features.add("colour", {"colour_around": leading_colour(colour_planes(near).sum(0))})


def add_rays(features: ItemFeatures, canvas: Canvas, sight: Sight) -> None:
    palettes = np.bitwise_or.reduce(1 << sight.seen.astype(np.int16), 2) & ~(1 << NO_COLOUR)
    for index, direction in enumerate(COMPASS):
        features.add("colour", {f"ink_seen_{direction}": sight.ink[index]})
        features.add("set", {f"all_{direction}": palettes[index]})
        if index < 4:
            features.add("colour", {f"change_{direction}": sight.change[index]})
            features.add("number", {f"run_{direction}": sight.to_change[index]})
            features.add("number", {f"gap_{direction}_odd": sight.to_ink[index] % 2 == 1})
    between = np.where(sight.ink == sight.ink[OPPOSITE_DIRECTIONS], sight.ink, NO_COLOUR)
    for name, group in SIGHT_GROUPS.items():
        ink = sight.ink[group]
        features.add("colour", {f"between_{name}": closest_colour_of(between[group], sight.to_ink[group])})
        features.add("colour", {f"ink_seen_{name}": closest_colour_of(ink, sight.to_ink[group])})
        features.add("number", {f"inks_in_view_{name}": (ink != NO_COLOUR).sum(0)})
        features.add("set", {f"view_{name}": np.bitwise_or.reduce(1 << ink, 0)})
        features.add("set", {f"all_{name}": np.bitwise_or.reduce(palettes[group], 0)})
    runs = sight.to_change[0:4:2] + sight.to_change[1:4:2] + 1
    middles = sight.to_change[0:4:2] == sight.to_change[1:4:2]
    features.add(
        "number",
        {"run_height": runs[0], "run_width": runs[1], "shorter_run": runs.min(0), "longer_run": runs.max(0)},
    )
    features.add("number", {"run_middles": middles.sum(0), "run_depth": sight.to_change.min(0)})


def add_beams(features: ItemFeatures, canvas: Canvas, sight: Sight) -> None:
    """Lines that special cells would send out, through whatever lies in their way."""
    objects, blobs = pieces_of(canvas, "objects"), pieces_of(canvas, "blobs")
    lone = np.append(objects.size == 1, False)[objects.labels]
    specks = canvas.ink & (canvas.grid != np.append(blobs.colour, NO_COLOUR)[blobs.labels])
    sources = {"dot": lone, "rarest": canvas.grid == canvas.colour("rarest_ink"), "speck": specks}
    for source, marked in sources.items():
        distance = np.append(marked.ravel(), True)[sight.lines].argmax(2)
        colour = sight.colour_at(distance)
        for name, group in SIGHT_GROUPS.items():
            features.add(
                "colour", {f"{source}_beam_{name}": closest_colour_of(colour[group], distance[group])}
            )


def add_view_upwards(features: ItemFeatures, canvas: Canvas, sight: Sight) -> None:
    """Detail that is worth its cost in one direction only; rules that face any way reach the other three."""
    gap = sight.to_ink
    depth = np.take_along_axis(np.pad(sight.to_change, ((0, 0), (0, 1))), sight.cell_at(gap), 1) + 1
    for name, distance in (("mirrored_in_line", 2 * gap + depth), ("behind", gap + depth)):
        view = sight.colour_at(distance)
        features.add("colour", {f"{name}_up": view[0], f"{name}_up_left": view[4]})
    features.add("number", {"gap_up": gap[0], "nearer_up_than_down": np.sign(gap[1] - gap[0])})
