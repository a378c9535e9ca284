"""Measures thousands of (input, output) pairs at once: sizes, colours, roughness and local patterns.

`evidence` compares these traits between training pairs and candidate answers. For speed, grids of similar
size are stacked in one array of bytes, and each local pattern is coded as one byte. Flags become the digits
of those codes by `.view(np.uint8)`, which copies nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcprio import Array

OFF_GRID = 10
PATTERN_CODES = 256
OUTPUT_PATTERN_KINDS = 2  # the first kinds; the others lay the output over the input
# Pairs whose sides round up to the same multiples of this share a stack. Higher means fewer, emptier stacks.
STACK_SIZE_STEP = 5
STACK_KEY_STRIDE = 100  # above any side in those multiples, so that each size of stack has its own key
BLANK_PAGES = 3  # one before the grids and two after, so that a shifted view stays within the stack

# The number of values of each digit in a pattern's code. A code must stay below PATTERN_CODES - 1.
NEIGHBOUR_COUNTS = 5  # 0 to 4 neighbours are alike
CELL_ROLES = 8  # three flags: was background, changed, is background
SEAM_STATES = 4  # two flags: were alike, are alike

GridPair = tuple[Array, Array]


class PairTraits(NamedTuple):
    """Every array has a row for each pair."""

    input_size: Array
    output_size: Array
    input_colours: Array  # cells of each colour
    output_colours: Array
    roughening: Array  # log of the ratio of colour borders, output to input
    changed: Array  # cells that differ
    patterns: Array  # kinds x PATTERN_CODES flags: does the pattern occur?


def measure_pairs(pairs: Sequence[GridPair]) -> PairTraits:
    sizes = np.array([given.shape + output.shape for given, output in pairs])
    sides: Array = np.maximum(sizes[:, :2], sizes[:, 2:])
    rounded_up = (sides + STACK_SIZE_STEP - 1) // STACK_SIZE_STEP
    stack_of = rounded_up @ [STACK_KEY_STRIDE, 1]
    order = np.argsort(stack_of, kind="stable")
    parts = []
    for members in np.split(order, np.flatnonzero(np.diff(stack_of[order])) + 1):
        height, width = sides[members].max(0).tolist()
        inputs, outputs = zip(*(pairs[at] for at in members.tolist()))
        parts.append(measure_stacks(GridStack(inputs, height, width), GridStack(outputs, height, width)))
    back = np.argsort(order)
    return PairTraits(sizes[:, :2], sizes[:, 2:], *(np.concatenate(part)[back] for part in zip(*parts)))


class GridStack:
    """Grids padded to one size and laid end to end, so that one operation treats them all."""

    def __init__(self, grids: Sequence[Array], height: int, width: int) -> None:
        padded = np.full((len(grids) + BLANK_PAGES, height + 1, width + 1), OFF_GRID, np.uint8)
        for page, grid in enumerate(grids, 1):
            padded[page, : len(grid), : grid.shape[1]] = grid
        self.count = len(grids)
        self.stride = width + 1
        self.page_size = padded[0].size
        self.flat = padded.ravel()
        self.cells = self.shifted(0, 0)
        self.inside = self.cells != OFF_GRID

    def shifted(self, down: int, right: int) -> Array:
        """Each cell's neighbour in the given direction."""
        start = self.page_size + down * self.stride + right
        return self.flat[start : start + self.count * self.page_size]

    def matches(self, down: int, right: int) -> Array:
        """1 where a cell has the colour of its neighbour in the given direction, and 0 elsewhere."""
        equal: Array = self.cells == self.shifted(down, right)
        return equal.view(np.uint8)

    def like_neighbours(self) -> Array:
        total: Array = self.matches(0, 1) + self.matches(1, 0) + self.matches(0, -1) + self.matches(-1, 0)
        return total

    def totals(self, flags: Array) -> Array:
        totals: Array = flags.view(np.uint8).reshape(self.count, -1).sum(1, dtype=np.uint16)
        return totals.astype(int)

    def numbered(self, codes: Array, limit: int) -> Array:
        """Codes below `limit`, moved apart so that no two grids share one."""
        moved: Array = codes.reshape(self.count, -1) + np.arange(0, self.count * limit, limit)[:, None]
        return moved.ravel()

    def colour_counts(self) -> Array:
        counts = np.bincount(self.numbered(self.cells, OFF_GRID + 1), minlength=self.count * (OFF_GRID + 1))
        return counts.reshape(self.count, -1)[:, :OFF_GRID]

    def borders(self) -> Array:
        """How many pairs of neighbouring cells differ in each grid."""
        right, below = self.shifted(0, 1), self.shifted(1, 0)
        across, down = ((self.cells != other) & (other != OFF_GRID) & self.inside for other in (right, below))
        return self.totals(across.view(np.uint8) + down.view(np.uint8))

    def patterns_found(self, codes: Array, where: Array) -> Array:
        """A row of flags for each grid. No pattern has the last code, so it takes the cells left out."""
        found = np.zeros((self.count, PATTERN_CODES), bool)
        left_out = where.view(np.uint8) - np.uint8(1)  # wraps round to the last code where False
        found.ravel()[self.numbered(codes | left_out, PATTERN_CODES)] = True
        found[:, -1] = False
        return found


def measure_stacks(given: GridStack, output: GridStack) -> tuple[Array, ...]:
    input_colours = given.colour_counts()
    background = np.repeat(input_colours.argmax(1).astype(np.uint8), given.page_size)
    roughening = np.log((output.borders() + 1) / (given.borders() + 1))
    changed = output.totals(given.cells != output.cells)
    patterns = np.stack(local_patterns(given, output, background), 1)
    return input_colours, output.colour_counts(), roughening, changed, patterns


def local_patterns(given: GridStack, output: GridStack, background: Array) -> list[Array]:
    """Shapes described without their colours, so that they carry over from pair to pair."""
    is_background = output.cells == background
    straight = output.like_neighbours()
    diagonal = output.matches(1, 1) + output.matches(1, -1) + output.matches(-1, 1) + output.matches(-1, -1)
    role = pack_flags(given.cells == background, given.cells != output.cells, is_background)
    inside = given.inside & output.inside
    neighbour_codes = (straight * NEIGHBOUR_COUNTS + diagonal) * 2 + is_background.view(np.uint8)
    change_codes = (given.like_neighbours() * NEIGHBOUR_COUNTS + straight) * CELL_ROLES + role
    return [
        block_patterns(output, background),
        output.patterns_found(neighbour_codes, output.inside),
        output.patterns_found(change_codes, inside),
        seam_patterns(given, output, role, inside, 0, 1) | seam_patterns(given, output, role, inside, 1, 0),
    ]


def block_patterns(output: GridStack, background: Array) -> Array:
    """Each cell of a 2x2 block is named by the first cell of its colour, or as background."""
    block = [output.shifted(down, right) for down in (0, 1) for right in (0, 1)]
    code = np.zeros_like(output.cells)
    for place, cell in enumerate(block):
        name = np.zeros_like(code)
        is_new = cell != background
        for earlier in block[:place]:
            name += is_new.view(np.uint8)
            is_new &= cell != earlier
        possible_names = place + 2  # an earlier cell, this one, or background
        code = code * possible_names + name + is_new.view(np.uint8)
    return output.patterns_found(code, output.inside & (block[-1] != OFF_GRID))


def seam_patterns(
    given: GridStack, output: GridStack, role: Array, inside: Array, down: int, right: int
) -> Array:
    """What becomes of two neighbouring cells: were they alike, are they now, how did each change?"""
    step = down * output.stride + right
    other, other_inside = (np.concatenate([array[step:], array[:step]]) for array in (role, inside))
    roles = np.minimum(role, other) * CELL_ROLES + np.maximum(role, other)
    codes = roles * SEAM_STATES + given.matches(down, right) * 2 + output.matches(down, right)
    return output.patterns_found(codes, inside & other_inside)


def pack_flags(*flags: Array) -> Array:
    """The flags as the binary digits of one byte, the first highest."""
    code: Array = flags[0].view(np.uint8)
    for flag in flags[1:]:
        code = code + code + flag.view(np.uint8)
    return code
