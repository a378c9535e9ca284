"""Decides what a recording shows of scout's beliefs. All values are JSON, and all places are in pixels."""

from typing import Any

import numpy as np

from arcprio import Action, Array, segment
from solvers.scout.bits import Box, click_at, row_column
from solvers.scout.board import HIDDEN
from solvers.scout.grid import Grid
from solvers.scout.perception import Perception
from solvers.scout.search import Plan
from solvers.scout.state import Sprite, State

SHOWN_STEPS = 12  # of a plan; more makes recordings larger

Outline = list[int | str]  # x, y, width, height and role


def belief(
    perception: Perception, state: State, action: Action, expected: State | None, plan: Plan
) -> dict[str, Any]:
    """`action`, and the state `expected` of it, have already been taken off the plan."""
    grid = perception.grid
    next_actions = [grid.to_pixels(step) for step, _ in plan.steps[: SHOWN_STEPS - 1]]
    return {
        "mask": mask_boxes(perception.counter.mask),
        "objects": sprite_outlines(grid, state),
        "goal": str(plan.goal or ""),
        "mode": plan.purpose.value if plan.purpose else "",
        "plan": [list(step) for step in (action, *next_actions)],
        "plan_length": 1 + len(plan.steps),
        "path": avatar_path(grid, state, expected, plan),
    }


def outline(grid: Grid, box: Box, role: str) -> Outline:
    y, x = row_column(box.corner)
    size = grid.size
    return [grid.left + x * size, grid.top + y * size, box.width * size, box.height * size, role]


def box_round(sprite: Sprite) -> Box:
    return sprite.look.box._replace(corner=sprite.corner)


def sprite_outlines(grid: Grid, state: State) -> list[Outline]:
    return [
        outline(grid, box_round(sprite), "leader" if index == 0 else "mover")
        for index, sprite in enumerate(state.sprites)
    ]


def avatar_path(grid: Grid, state: State, expected: State | None, plan: Plan) -> list[list[int]]:
    """The avatar's centre, now and after each step, for a plan of more than one step."""
    if not plan.steps:
        return []
    path = []
    for each in (state, expected, *(outcome for _, outcome in plan.steps)):
        if each and each.avatar:
            centre = grid.to_pixels(click_at(each.avatar.centre))
            path.append([centre.x, centre.y])
    return path


def mask_boxes(mask: Array) -> list[list[int]]:
    """Each as x, y, width and height."""
    return [box for *box, _ in rectangles(np.zeros(mask.shape, int), mask.astype(int))]


def rectangles(before: Array, after: Array) -> list[list[int]]:
    """Each as x, y, width, height and colour. Painted over the first frame, they give the second."""
    changes = segment(np.where(before == after, HIDDEN, after))
    found = []
    for index in (changes.colour < HIDDEN).nonzero()[0]:
        colour, width, height = (int(each[index]) for each in (changes.colour, changes.width, changes.height))
        if changes.area[index] == width * height:
            found.append([int(changes.left[index]), int(changes.top[index]), width, height, colour])
        else:
            found += [[x, y, 1, 1, colour] for y, x in np.argwhere(changes.labels == index).tolist()]
    return found
