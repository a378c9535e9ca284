"""How badly a candidate answer fits a puzzle's training pairs. No true test output comes here.

Every check has one form: find what the training pairs have in common, and see if the candidate keeps it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from arcprio import Array
from solvers.results.tasks import Puzzle

EVIDENCE_NAMES = (
    "wrong_size",
    "wrong_colours",
    "wrong_counts",
    "lost_symmetry",
    "lost_containment",
    "copied_output",
    "odd_roughness",
    "odd_change",
    "new_patterns",
    "missing_patterns",
)
OFF_GRID = 10

GridPair = tuple[Array, Array]


def same_grid(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.tobytes() == b.tobytes()


def is_cut_from(part: Array, whole: Array) -> bool:
    if part.shape[0] > whole.shape[0] or part.shape[1] > whole.shape[1] or part.size == whole.size:
        return False
    return bool((np.lib.stride_tricks.sliding_window_view(whole, part.shape) == part).all((2, 3)).any())


OUTPUT_SYMMETRIES: tuple[Callable[[Array, Array], bool], ...] = (
    lambda _, output: same_grid(output, output[::-1]),
    lambda _, output: same_grid(output, output[:, ::-1]),
    lambda _, output: same_grid(output, output[::-1, ::-1]),
    lambda _, output: same_grid(output, output.T),
)
PAIR_CONTAINMENTS: tuple[Callable[[Array, Array], bool], ...] = (
    is_cut_from,
    lambda given, output: is_cut_from(output, given),
)


def weigh_evidence(
    puzzle: Puzzle, test_input: Array, candidates: Sequence[Array], is_stock: Sequence[bool]
) -> tuple[Array, list[bool]]:
    """A row of EVIDENCE_NAMES for each candidate (0 is a perfect fit), and which are mere placeholders.

    `is_stock` marks the grids that are offered for many puzzles.
    """
    trials = [(test_input, candidate) for candidate in candidates]
    stack = PairStack(puzzle.train, trials)
    wrong_size, wrong_colours = stack.wrong_size(), stack.wrong_colours()
    columns = [
        wrong_size,
        wrong_colours,
        stack.wrong_counts(),
        loses_relation(OUTPUT_SYMMETRIES, puzzle.train, trials),
        loses_relation(PAIR_CONTAINMENTS, puzzle.train, trials),
        copies_an_output(puzzle, candidates),
        stack.odd_roughness(),
        stack.odd_change(),
        *stack.pattern_surprise(),
    ]
    placeholders = stack.says_nothing(wrong_size) | (np.array(is_stock) & (wrong_size | (wrong_colours > 0)))
    return np.array(columns, float).T, placeholders.tolist()


def loses_relation(
    relations: Sequence[Callable[[Array, Array], bool]], train: Sequence[GridPair], trials: list[GridPair]
) -> list[bool]:
    kept = [holds for holds in relations if all(holds(*pair) for pair in train)]
    return [not all(holds(*pair) for holds in kept) for pair in trials] if kept else [False] * len(trials)


def copies_an_output(puzzle: Puzzle, candidates: Sequence[Array]) -> list[bool]:
    """Suspect only where the training outputs all differ."""
    outputs = {(output.shape, output.tobytes()) for _, output in puzzle.train}
    varied = len(outputs) == len(puzzle.train)
    return [varied and (grid.shape, grid.tobytes()) in outputs for grid in candidates]


class GridStack:
    """Grids padded to one size and laid end to end, so that one operation treats them all."""

    def __init__(self, grids: Sequence[Array], height: int, width: int) -> None:
        padded = np.full((len(grids) + 2, height + 1, width + 1), OFF_GRID, np.uint8)
        for page, grid in zip(padded[1:], grids):
            page[: grid.shape[0], : grid.shape[1]] = grid
        self.count, self.stride, self.page_size, self.flat = (
            len(grids),
            width + 1,
            padded[0].size,
            padded.ravel(),
        )
        self.cells = self.shifted(0, 0)
        self.inside = self.cells != OFF_GRID
        self.owners = np.repeat(np.arange(self.count), self.page_size)

    def shifted(self, down: int, right: int) -> Array:
        """Each cell's neighbour in the given direction."""
        start = self.page_size + down * self.stride + right
        return self.flat[start : start + self.count * self.page_size]

    def matches(self, down: int, right: int) -> Array:
        equal: Array = self.cells == self.shifted(down, right)
        return equal.view(np.uint8)

    def like_neighbours(self) -> Array:
        total: Array = self.matches(0, 1) + self.matches(1, 0) + self.matches(0, -1) + self.matches(-1, 0)
        return total

    def colour_counts(self) -> Array:
        counts = np.bincount(self.owners * 11 + self.cells, minlength=self.count * 11)
        return counts.reshape(-1, 11)[:, :OFF_GRID]

    def totals(self, flags: Array) -> Array:
        totals: Array = flags.reshape(self.count, -1).sum(1, dtype=np.int32)
        return totals

    def borders(self) -> Array:
        """How many pairs of neighbouring cells differ in each grid."""
        across, down = (
            (self.cells != other) & (other != OFF_GRID) for other in (self.shifted(0, 1), self.shifted(1, 0))
        )
        return self.totals(across & self.inside) + self.totals(down & self.inside)

    def patterns_found(self, codes: Array, where: Array) -> Array:
        """A row for each grid that says which of the 256 codes occur in it."""
        found = np.zeros(self.count * 256, bool)
        found[(self.owners * 256 + codes)[where]] = True
        return found.reshape(-1, 256)


class PairStack:
    """The training pairs, then each candidate with the test input. Checks give a value for each candidate."""

    def __init__(self, train: Sequence[GridPair], trials: Sequence[GridPair]) -> None:
        pairs = [*train, *trials]
        self.known = len(train)
        sizes = np.array([(*given.shape, *output.shape) for given, output in pairs])
        self.input_sizes, self.output_sizes = sizes[:, :2], sizes[:, 2:]
        height, width = sizes.reshape(-1, 2).max(0).tolist()
        self.inputs = GridStack([given for given, _ in pairs], height, width)
        self.outputs = GridStack([output for _, output in pairs], height, width)
        self.before, self.after = self.inputs.colour_counts(), self.outputs.colour_counts()
        self.backgrounds = self.before.argmax(1)
        self.changed = self.outputs.totals(self.inputs.cells != self.outputs.cells)
        self.in_place = bool((self.input_sizes == self.output_sizes)[: self.known].all())

    def says_nothing(self, wrong_size: Array) -> Array:
        """One colour, all black, or the input unchanged: plausible only where a training output is so too."""
        kinds = np.array([(self.after > 0).sum(1) == 1, ~self.after[:, 1:].any(1), self.changed == 0])
        implausible = ~kinds[:, : self.known].any(1, keepdims=True) | wrong_size
        empty: Array = (kinds[:, self.known :] & implausible).any(0)
        return empty

    def departs(self, measures: Array) -> Array:
        """Candidates x measures: the training pairs agree on a value, and the candidate has another."""
        differs = measures != measures[0]
        departures: Array = differs[self.known :] & ~differs[: self.known].any(0)
        return departures

    def wrong_size(self) -> Array:
        """Some rule for the size fits the training pairs, and the candidate follows no such rule."""
        given, output = self.input_sizes, self.output_sizes
        rules = np.array([output, output / given, output - given, output - given[:, ::-1]])
        follows = (rules == rules[:, :1]).all(2)
        fitting = follows[follows[:, : self.known].all(1), self.known :]
        wrong: Array = ~fitting.any(0) & bool(len(fitting))
        return wrong

    def wrong_colours(self) -> Array:
        had, has = self.before > 0, self.after > 0
        sets = np.array([has, has & ~had, had & ~has]) @ (1 << np.arange(OFF_GRID))
        measures = np.array([*sets, has.sum(1), has.sum(1) - had.sum(1)]).T
        wrong: Array = np.minimum(self.departs(measures).sum(1), 2) / 2
        return wrong

    def wrong_counts(self) -> Array:
        """The cells of a colour, or of the foreground, keep their number or their ratio to the input's."""
        pairs = np.arange(len(self.before))
        before, after = (
            np.column_stack([counts, counts.sum(1) - counts[pairs, self.backgrounds]])
            for counts in (self.before, self.after)
        )
        measures = np.hstack([after, after / np.maximum(before, 1)])
        shuffled = (np.sort(self.before) == np.sort(self.after)).all(1)
        measures = np.column_stack([measures, shuffled])
        wrong: Array = (self.departs(measures) & (measures[0] != 0)).any(1)
        return wrong

    def odd_roughness(self) -> Array:
        growth = np.log((self.outputs.borders() + 1) / (self.inputs.borders() + 1))
        usual = growth[: self.known]
        oddness: Array = np.log1p(abs(growth[self.known :] - usual.mean()) / (usual.std() + 0.1))
        return oddness

    def odd_change(self) -> Array:
        """How far the share of changed cells is from the usual one."""
        if not self.in_place:
            return np.zeros(len(self.before) - self.known)
        share = self.changed / self.before.sum(1) + 0.001
        oddness: Array = np.minimum(abs(np.log(share[self.known :] / share[: self.known].mean())), 2)
        return oddness

    def pattern_surprise(self) -> tuple[Array, Array]:
        """Local patterns that no training pair has, and those that all have but the candidate lacks.

        Each is measured against what one training pair shows beside the others.
        """
        found = np.array(self.local_patterns())  # kind of pattern, pair, code
        train, trials = found[:, : self.known], found[:, self.known :]
        pairs_with = train.sum(1, keepdims=True)
        new = (trials & (pairs_with == 0)).sum(2)
        missing = (~trials & (pairs_with == self.known)).sum(2)
        usually_new = (pairs_with == 1).sum(2) / self.known
        usually_missing = (pairs_with == self.known - 1).sum(2) / self.known
        return np.log1p(new / (1 + 2 * usually_new)).sum(0), np.log1p(
            missing / (1 + 2 * usually_missing)
        ).sum(0)

    def local_patterns(self) -> list[Array]:
        """Shapes described without their colours, so that they carry over from pair to pair."""
        given, output = self.inputs, self.outputs
        background = np.repeat(self.backgrounds.astype(np.uint8), output.page_size)
        a, b, c, d = (output.shifted(down, right) for down in (0, 1) for right in (0, 1))
        # Which cells of each 2x2 block are alike, and which of them is the first in the background colour.
        alike = pack_flags(a == b, a == c, a == d, b == c, b == d, c == d)
        blank = (a == background) * np.uint8(1)
        for place, corner in enumerate((b, c, d), 2):
            blank += ((corner == background) & (blank == 0)) * np.uint8(place)
        corners = BLOCK_SHAPES[alike] * 5 + blank
        straight = output.like_neighbours()
        diagonal = (
            output.matches(1, 1) + output.matches(1, -1) + output.matches(-1, 1) + output.matches(-1, -1)
        )
        patterns = [
            output.patterns_found(corners, output.inside & (d != OFF_GRID)),
            output.patterns_found((straight * 5 + diagonal) * 2 + (a == background), output.inside),
        ]
        if self.in_place:
            role = pack_flags(given.cells == background, given.cells != a, a == background)
            inside = given.inside & output.inside
            patterns.append(
                output.patterns_found((given.like_neighbours() * 5 + straight) * 8 + role, inside)
            )
            patterns.append(self.seam_patterns(role, inside, 0, 1) | self.seam_patterns(role, inside, 1, 0))
        return patterns

    def seam_patterns(self, role: Array, inside: Array, down: int, right: int) -> Array:
        """What becomes of two neighbouring cells: were they alike, are they now, how did each change?"""
        step = down * self.outputs.stride + right
        other, other_inside = (np.concatenate([array[step:], array[:step]]) for array in (role, inside))
        roles = np.minimum(role, other) * 8 + np.maximum(role, other)
        codes = roles * 4 + self.inputs.matches(down, right) * 2 + self.outputs.matches(down, right)
        return self.outputs.patterns_found(codes, inside & other_inside)


def pack_flags(*flags: Array) -> Array:
    code: Array = flags[0].view(np.uint8)
    for flag in flags[1:]:
        code = code + code + flag.view(np.uint8)
    return code


def number_block_shapes() -> Array:
    """Only 15 of the 64 sets of equalities among four cells can occur; this numbers them from 0."""
    a, b, c, d = np.indices((4, 4, 4, 4)).reshape(4, -1)
    possible = np.unique(pack_flags(a == b, a == c, a == d, b == c, b == d, c == d))
    return np.searchsorted(possible, np.arange(64)).astype(np.uint8)


BLOCK_SHAPES = number_block_shapes()
