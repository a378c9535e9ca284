"""What scout believes, as JSON values for a recording."""

from typing import Any

import numpy as np

from arcprio import Action, Array, segment
from solvers.scout.bits import click_at, row_column
from solvers.scout.board import HIDDEN
from solvers.scout.lens import Lens
from solvers.scout.perception import Perception
from solvers.scout.search import Plan
from solvers.scout.state import State, Thing

SHOWN_STEPS = 12


def belief(
    perception: Perception, state: State, action: Action, expected: State | None, plan: Plan
) -> dict[str, Any]:
    """The action, and the state expected of it, have already left the plan."""
    lens, mask = perception.lens, perception.counter.mask
    ahead = [action, *(lens.to_pixels(step) for step, _ in plan.steps[: SHOWN_STEPS - 1])]
    course = state, expected, *(then for _, then in plan.steps)
    leaders = [each.things[0] for each in course if each and each.things]
    return {
        "mask": [box[:4] for box in rectangles(mask * 0, mask * 1)],
        "objects": [described(lens, it, "mover" if i else "leader") for i, it in enumerate(state.things)],
        "goal": str(plan.goal or ""),
        "mode": plan.purpose,
        "plan": [list(step) for step in ahead],
        "plan_length": 1 + len(plan.steps),
        "path": [list(lens.to_pixels(click_at(it.centre))[1:]) for it in leaders] if plan.steps else [],
    }


def described(lens: Lens, thing: Thing, role: str) -> list[int | str]:
    (y, x), size, box = row_column(thing.corner), lens.size, thing.look.box
    return [lens.left + x * size, lens.top + y * size, box.width * size, box.height * size, role]


def rectangles(before: Array, after: Array) -> list[list[int]]:
    """Each as x, y, width, height and colour. Painted over one frame, they give the other."""
    s, found = segment(np.where(before == after, HIDDEN, after)), []
    for index in (s.colour < HIDDEN).nonzero()[0]:
        boxes = [[s.left[index], s.top[index], s.width[index], s.height[index]]]
        if s.area[index] < s.width[index] * s.height[index]:
            boxes = [[x, y, 1, 1] for y, x in np.argwhere(s.labels == index)]
        found += [[*map(int, box), int(s.colour[index])] for box in boxes]
    return found
