"""Ink continued periodically: along rows, columns, diagonals and rings."""

import numpy as np

from arcprio import Array
from solvers.puzzles.language.canvas import NO_COLOUR, Canvas, box_around, leading_colour


def periodic_ink(canvas: Canvas, coordinate: Array) -> Array:
    """Ink as a periodic function of one coordinate, with the shortest period that nothing contradicts."""
    coordinate = coordinate - coordinate.min()
    length = int(coordinate.max()) + 1
    counts = np.bincount((coordinate * 10 + canvas.grid)[canvas.ink], minlength=length * 10).reshape(
        length, 10
    )
    colours = leading_colour(counts)
    inked = np.flatnonzero(colours != NO_COLOUR)
    gaps = abs(inked - inked[:, None])
    clashes = np.unique(gaps[colours[inked] != colours[inked][:, None]])
    spacing = max(int(np.gcd.reduce(np.diff(inked))), 1) if len(inked) > 1 else length
    period = next((p for p in range(spacing, length, spacing) if (clashes % p).all()), length)
    cycle = np.full(period, NO_COLOUR)
    cycle[inked % period] = colours[inked]
    return np.asarray(cycle[coordinate % period])


def continue_rows(grid: Array, ink: Array) -> Array:
    """In each row, the stretch from the first ink to the last, repeated with its shortest period."""
    width = grid.shape[1]
    columns = np.arange(width)
    first, last = ink.argmax(1)[:, None], width - 1 - ink[:, ::-1].argmax(1)[:, None]
    ahead = columns + np.arange(1, width + 1)[:, None]
    compared = (columns >= first[..., None]) & (ahead <= last[..., None])
    period = 1 + (~(compared & (grid[:, ahead % width] != grid[:, None])).any(2)).argmax(1)[:, None]
    continued = np.take_along_axis(grid, np.minimum(first + (columns - first) % period, width - 1), 1)
    return np.where(ink.any(1)[:, None], continued, NO_COLOUR)


def repeating_inks(canvas: Canvas) -> dict[str, Array]:
    if not canvas.inks:
        return {}
    grid, (rows, columns) = canvas.grid, box_around(canvas.ink)
    row, column = np.indices(grid.shape)
    down, across = (
        abs(2 * row + 1 - rows.start - rows.stop) // 2,
        abs(2 * column + 1 - columns.start - columns.stop) // 2,
    )
    coordinates = {
        "rows": row,
        "columns": column,
        "diagonals": row - column,
        "antidiagonals": row + column,
        "rings": np.maximum(down, across),
    }
    inks = {f"repeating_{name}": periodic_ink(canvas, values) for name, values in coordinates.items()}
    inks["row_continued"], inks["column_continued"] = (
        continue_rows(grid, canvas.ink),
        continue_rows(grid.T, canvas.ink.T).T,
    )
    figure = grid[rows, columns]
    inks["figure_repeated"] = figure[
        (row - rows.start) % len(figure), (column - columns.start) % figure.shape[1]
    ]
    return inks
