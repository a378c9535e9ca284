"""Finding the mirrors, rotations and shifts under which a grid repeats, and repairing it by them."""

from collections.abc import Iterator

import numpy as np

from arcprio import Array
from solvers.methods.language.canvas import (
    GRID_TURNS,
    NO_COLOUR,
    Canvas,
    ProgramStep,
    Situation,
    box_around,
    colour_planes,
    once_per_canvas,
    place_grid,
    step_calling,
)


@once_per_canvas
def self_overlaps(canvas: Canvas, unknown: int) -> tuple[Array, Array, Array]:
    """For each turn and offset of the grid laid over itself: cells that meet, agree, and agree in ink.

    The ink here is every known colour but the commonest. Offsets wrap, as the Fourier transform leaves them.
    """
    known = [colour for colour in np.argsort(-canvas.counts, kind="stable") if colour != unknown]
    colours = [known[0], *(colour for colour in known[1:] if canvas.counts[colour])]
    planes = (canvas.grid[..., None] == np.array(colours)).astype(float)
    size = (2 * max(canvas.grid.shape),) * 2
    spectra = np.array([np.fft.rfft2(turn(planes).transpose(2, 0, 1), size) for turn in GRID_TURNS.values()])
    products = spectra[0] * spectra.conj()
    sums = [spectra[0].sum(0) * spectra.sum(1).conj(), products.sum(1), products[:, 1:].sum(1)]
    meet, agree, ink = np.rint(np.fft.irfft2(np.array(sums), size)).astype(np.float32)
    meet[0, 0, 0] = agree[0, 0, 0] = ink[0, 0, 0] = 0  # every grid matches itself unmoved
    return meet, agree, ink


def overlay_image(grid: Array, place: int) -> Array:
    """The grid as turned and shifted at this flat index of `self_overlaps`."""
    size = 2 * max(grid.shape)
    turn, down, across = place // size**2, place // size % size, place % size
    turned = list(GRID_TURNS.values())[turn](grid)
    sheet = place_grid(turned, (size, size), 0, 0, NO_COLOUR)
    return np.asarray(sheet[np.arange(len(grid))[:, None] - down, np.arange(grid.shape[1]) - across])


def best_places(scores: Array, limit: int) -> list[int]:
    places = np.flatnonzero(scores > 0)
    return [int(place) for place in places[np.argsort(-scores.ravel()[places], kind="stable")[:limit]]]


@once_per_canvas
def fill_by_symmetry(canvas: Canvas, role: int | str) -> Array | None:
    """Treat one colour as holes, and fill them from the overlays that contradict least."""
    unknown = canvas.colour(role)
    if unknown == NO_COLOUR or not canvas.counts[unknown]:
        return None
    meet, agree, ink = self_overlaps(canvas, unknown)
    evidence = np.where((agree >= 0.95 * meet) & (ink >= 3), ink - 15 * (meet - agree), 0)
    places = best_places(evidence, 40)
    grid = np.where(canvas.grid == unknown, NO_COLOUR, canvas.grid)
    # The strongest overlays are used up, again and again, before weaker ones get a say.
    for trusted in (2, 2, 4, 8, 8, 40, 40):
        for place in places[:trusted]:
            if grid.max() == NO_COLOUR:
                grid = np.where(grid == NO_COLOUR, overlay_image(grid, place), grid)
    return np.where(grid == NO_COLOUR, unknown, grid)


def hidden_patch(canvas: Canvas, role: int | str) -> Array | None:
    grid = fill_by_symmetry(canvas, role)
    return None if grid is None else grid[box_around(canvas.grid == canvas.colour(role))]


def vote_by_symmetry(canvas: Canvas, overlays: int) -> Array:
    """Outvote stray cells by the overlays that agree best."""
    meet, agree, ink = self_overlaps(canvas, NO_COLOUR)
    scores = ink - 1.5 * (meet - agree) * (ink / np.maximum(agree, 1))
    places = best_places(np.where(meet >= 0.3 * canvas.grid.size, scores, 0), overlays)
    votes = sum(colour_planes(overlay_image(canvas.grid, place)) for place in places)
    return np.asarray((1.1 * colour_planes(canvas.grid) + votes).argmax(2))


@once_per_canvas
def best_images(canvas: Canvas) -> dict[str, Array]:
    """For each turn, the grid laid over itself where most ink agrees."""
    meet, agree, ink = self_overlaps(canvas, NO_COLOUR)
    scores = ink - 1e-3 * (meet - agree) * (ink > 0)
    return {
        turn: overlay_image(canvas.grid, index * scores[index].size + int(scores[index].argmax()))
        for index, turn in enumerate(GRID_TURNS)
    }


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


COMPLETIONS = {
    "left_right": [1],
    "up_down": [2],
    "both_mirrors": [1, 2],
    "rotation": [5, 5, 5],
    "all_turns": [5, 5, 5, 1],
    "diagonal": [4],
    "shift": [0] * 12,
}


def complete_figure(canvas: Canvas, symmetry: str) -> Array:
    """Add ink until the figure has the symmetry, about the axis or along the shift that suits it best."""
    meet, agree, _ = self_overlaps(canvas, canvas.background)
    scores = agree - 3 * (meet - agree)
    grid = np.where(canvas.ink, canvas.grid, NO_COLOUR)
    size = scores.shape[1]
    for turn in COMPLETIONS[symmetry]:
        place = int(scores[turn].argmax())
        back = -(place // size) % size * size + -place % size
        for each in [place, back] if symmetry == "shift" else [turn * size**2 + place]:
            grid = np.where(grid == NO_COLOUR, overlay_image(grid, each), grid)
    return np.where(grid == NO_COLOUR, canvas.background, grid)


def hole_colours(situation: Situation) -> list[int]:
    """Colours of which every output has less than its input."""
    lost = np.array([c.counts - np.bincount(t.ravel(), minlength=10) for c, t in situation.pairs])
    colours = np.flatnonzero(lost.min(0) > 0).tolist()
    left = [sum(int((target == colour).sum()) for target in situation.targets) for colour in colours]
    return [colour for _, colour in sorted(zip(left, colours))][:2]


def symmetry_steps(situation: Situation) -> Iterator[ProgramStep]:
    for colour in hole_colours(situation):
        situation.charge(1500, 9)
        yield step_calling(fill_by_symmetry, colour)
        if not situation.shapes_fit:
            yield step_calling(hidden_patch, colour)
    if situation.shapes_fit:
        situation.charge(2700, 15)
        yield from (step_calling(vote_by_symmetry, overlays) for overlays in (3, 7, 24))
        yield from (step_calling(complete_figure, symmetry) for symmetry in COMPLETIONS)
