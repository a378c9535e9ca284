"""Ways to cut a canvas into pieces, and the traits of each piece, computed for all pieces at once."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from arcprio import Array, connect, count_equals
from solvers.methods.language.canvas import (
    LONGEST_SIDE,
    NO_COLOUR,
    Canvas,
    leading_colour,
    once_per_canvas,
    shift_grid,
)

# Summing these over a piece's cells gives a fingerprint that does not depend on where the piece is.
SHAPE_FINGERPRINTS = (
    np.random.default_rng(0).integers(1, 2**30, (LONGEST_SIDE, LONGEST_SIDE, 11)).astype(float)
)


@lru_cache(maxsize=256)
def adjacent_cells(height: int, width: int, diagonal: bool) -> tuple[Array, Array]:
    index = np.arange(height * width).reshape(height, width)
    sides = [(index[:, :-1], index[:, 1:]), (index[:-1], index[1:])]
    if diagonal:
        sides += [(index[:-1, :-1], index[1:, 1:]), (index[:-1, 1:], index[1:, :-1])]
    return np.concatenate([a.ravel() for a, _ in sides]), np.concatenate([b.ravel() for _, b in sides])


def connect_cells(keys: Array, diagonal: bool) -> Array:
    """Give touching cells with equal keys the same number; a negative key stays out."""
    flat = keys.ravel()
    first, second = adjacent_cells(*keys.shape, diagonal)
    joined = (flat[first] == flat[second]) & (flat[first] >= 0)
    return np.where(flat >= 0, connect(flat.size, first[joined], second[joined]), -1).reshape(keys.shape)


class Pieces:
    """`labels` numbers the pieces from 0 and is -1 elsewhere. `bottom` and `right` are inclusive."""

    def __init__(self, canvas: Canvas, groups: Array) -> None:
        self.grid, self.background = canvas.grid, canvas.background
        self.rows, self.columns = np.nonzero(groups >= 0)
        members = groups[self.rows, self.columns]
        self.size = np.bincount(members)
        self.owner = (np.cumsum(self.size > 0) - 1)[members]
        self.size = self.size[self.size > 0]
        self.count = len(self.size)
        self.labels = np.full(groups.shape, -1)
        self.labels[self.rows, self.columns] = self.owner
        self.order, self.starts = np.argsort(self.owner, kind="stable"), np.cumsum(self.size) - self.size
        rows, columns = self.rows[self.order], self.columns[self.order]
        self.top, self.bottom = rows[self.starts], rows[self.starts + self.size - 1]
        self.left, self.right = (end.reduceat(columns, self.starts) for end in (np.minimum, np.maximum))
        self.height, self.width = self.bottom - self.top + 1, self.right - self.left + 1

    def box(self, piece: int) -> tuple[slice, slice]:
        return slice(self.top[piece], self.bottom[piece] + 1), slice(self.left[piece], self.right[piece] + 1)

    def cut_out(self, piece: int, fill: int) -> Array:
        box = self.box(piece)
        return np.where(self.labels[box] == piece, self.grid[box], fill)

    def tally(self, owners: Array, colours: Array) -> Array:
        return np.bincount(owners * 10 + colours, minlength=self.count * 10).reshape(-1, 10)

    @cached_property
    def spread_sideways(self) -> bool:
        return bool(np.ptp(self.left + self.right) > np.ptp(self.top + self.bottom))

    @cached_property
    def within(self) -> Array:
        """Whether each piece's box lies inside each other's."""
        sides = np.array([self.top, self.left, -self.bottom, -self.right], np.int8)
        return np.asarray((sides[:, :, None] >= sides[:, None]).all(0) & ~np.eye(self.count, dtype=bool))

    @cached_property
    def histogram(self) -> Array:
        return self.tally(self.owner, self.grid[self.rows, self.columns])

    @cached_property
    def ink_histogram(self) -> Array:
        return np.asarray(self.histogram * (np.arange(10) != self.background))

    @cached_property
    def colour(self) -> Array:
        return leading_colour(self.histogram)

    @cached_property
    def contacts(self) -> Array:
        """How often each colour touches a side of each piece."""
        first, second = adjacent_cells(*self.grid.shape, False)
        inner, outer = np.concatenate([first, second]), np.concatenate([second, first])
        labels = self.labels.ravel()
        across = (labels[inner] != labels[outer]) & (labels[inner] >= 0)
        return self.tally(labels[inner[across]], self.grid.ravel()[outer[across]])

    @cached_property
    def box_histogram(self) -> Array:
        """The ink in each piece's bounding box that is not part of the piece."""
        sums = np.zeros((self.grid.shape[0] + 1, self.grid.shape[1] + 1, 10), np.int16)
        sums[1:, 1:] = (self.grid[..., None] == np.arange(10)).cumsum(0).cumsum(1)
        below, beyond = self.bottom + 1, self.right + 1
        inside = (
            sums[below, beyond] - sums[self.top, beyond] - sums[below, self.left] + sums[self.top, self.left]
        )
        return np.asarray((inside - self.histogram) * (np.arange(10) != self.background))

    @cached_property
    def box_labels(self) -> Array:
        """As `labels`, with every other cell given to the smallest bounding box that holds it."""
        labels = np.full_like(self.labels, -1)
        area = self.height * self.width
        for piece in np.argsort(-area, kind="stable"):
            if area[piece] > self.size[piece]:
                labels[self.box(piece)] = piece
        return np.where(self.labels >= 0, self.labels, labels)

    @cached_property
    def fingerprints(self) -> dict[str, Array]:
        down, across = self.rows - self.top[self.owner], self.columns - self.left[self.owner]
        up, back = self.bottom[self.owner] - self.rows, self.right[self.owner] - self.columns
        colours = self.grid[self.rows, self.columns]
        kinds = np.where(colours == self.background, 0, NO_COLOUR)

        def total(rows: Array, columns: Array, plane: Array) -> Array:
            return np.bincount(self.owner, SHAPE_FINGERPRINTS[rows, columns, plane], self.count).astype(
                np.int64
            )

        upright = [(down, across), (down, back), (up, across), (up, back)]
        turned = [total(a, b, kinds) for a, b in upright + [(b, a) for a, b in upright]]
        return {
            "shape": turned[0],
            "turned_shape": np.min(turned, axis=0),
            "pattern": total(down, across, colours),
            "mirrored": total(down, back, colours),
            "upturned": total(up, across, colours),
            "transposed": total(across, down, colours),
        }

    @cached_property
    def holes(self) -> Array:
        """By Euler's formula, from the cells, the shared sides and the 2x2 blocks."""
        labels = self.labels
        beside, below = labels[:, :-1] == labels[:, 1:], labels[:-1] == labels[1:]
        blocks = beside[:-1] & beside[1:] & below[:, :-1]

        def per_piece(owners: Array) -> Array:
            return np.bincount(owners + 1, minlength=self.count + 1)[1:]

        sides = per_piece(labels[:, 1:][beside]) + per_piece(labels[1:][below])
        return np.asarray(np.maximum(1 - self.size + sides - per_piece(labels[1:, 1:][blocks]), 0))

    @cached_property
    def traits(self) -> dict[str, Array]:
        """Numbers by which a piece can be told from the others."""
        prints, area = self.fingerprints, self.height * self.width
        height, width = self.grid.shape
        return {
            "size": self.size,
            "area": area,
            "colours": (self.histogram > 0).sum(1),
            "same_colour": count_equals(self.colour),
            "same_shape": count_equals(prints["shape"]),
            "same_pattern": count_equals(prints["pattern"]),
            "holes": self.holes,
            "solid": area == self.size,
            "ink": self.ink_histogram.sum(1),
            "specks": self.size - self.histogram.max(1),
            "contents": self.box_histogram.sum(1),
            "symmetric": prints["pattern"] == prints["mirrored"],
            "symmetries": sum(1 * (prints["pattern"] == prints[turn]) for turn in ("mirrored", "upturned")),
            "on_border": (np.minimum(self.top, self.left) == 0)
            | (self.bottom == height - 1)
            | (self.right == width - 1),
            "height": self.height,
            "width": self.width,
            "tallness": np.sign(self.height - self.width),
            "same_turned_shape": count_equals(prints["turned_shape"]),
            "diagonal_symmetry": prints["pattern"] == prints["transposed"],
            "containers": self.within.sum(1),
            "off_centre": abs(self.top + self.bottom + 1 - height) + abs(self.left + self.right + 1 - width),
        }


def in_square_of(grid: Array, side: int) -> Array:
    """Whether each cell lies in a one-coloured square of this side."""
    offsets = [(down, right) for down in range(side) for right in range(side)]
    corners = np.all([shift_grid(grid, -down, -right, -1) == grid for down, right in offsets], axis=0)
    return np.asarray(np.any([shift_grid(corners, down, right, 0) for down, right in offsets], axis=0))


@once_per_canvas
def ruled_lines(canvas: Canvas) -> tuple[Array, Array]:
    """Which rows and columns are the lines of one colour that divide the canvas into panels."""
    grid = canvas.grid
    plain_rows, plain_columns = (grid == grid[:, :1]).all(1), (grid == grid[:1]).all(0)
    best, best_score = (np.zeros_like(plain_rows), np.zeros_like(plain_columns)), (False, False, False, 0)
    for colour in sorted({*grid[plain_rows, 0].tolist(), *grid[0, plain_columns].tolist()}):
        lines = plain_rows & (grid[:, 0] == colour), plain_columns & (grid[0] == colour)
        sizes = [[span.stop - span.start for span in spans_between(line)] for line in lines]
        panels = len(sizes[0]) * len(sizes[1])
        even = all(len(set(side)) == 1 for side in sizes)
        score = (panels > 1, even, colour != canvas.background, panels)
        if panels > 1 and score > best_score:
            best, best_score = lines, score
    return best


def spans_between(lines: Array) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.concatenate([[True], lines, [True]]))).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2])]


def panel_groups(canvas: Canvas) -> Array:
    rows, columns = ruled_lines(canvas)
    groups = np.cumsum(rows)[:, None] * (len(columns) + 1) + np.cumsum(columns)
    return np.asarray(np.where(rows[:, None] | columns, -1, groups))


def ink_keys(canvas: Canvas) -> Array:
    return np.where(canvas.ink, canvas.grid, -1)


PIECE_KINDS: dict[str, Callable[[Canvas], Array]] = {
    "blobs": lambda canvas: connect_cells(canvas.ink - 1, True),
    "objects": lambda canvas: connect_cells(ink_keys(canvas), True),
    "colours": ink_keys,
    "panels": panel_groups,
    "regions": lambda canvas: connect_cells(canvas.grid, False),
    "side_blobs": lambda canvas: connect_cells(canvas.ink - 1, False),
    "side_objects": lambda canvas: connect_cells(ink_keys(canvas), False),
    "slabs": lambda canvas: connect_cells(
        np.where(in_square_of(canvas.grid, 2), ink_keys(canvas), -1), False
    ),
}


@once_per_canvas
def pieces_of(canvas: Canvas, kind: str) -> Pieces:
    """Kinds that cut this canvas alike share one `Pieces`, so that its traits are computed once."""
    pieces = Pieces(canvas, PIECE_KINDS[kind](canvas))
    shared: Pieces = canvas.known.setdefault(pieces.labels.tobytes(), pieces)
    return shared
