"""What scout believes, as JSON values for a recording."""

from typing import Any

from arcprio import Action, Array, segment
from solvers.scout.bits import row_column
from solvers.scout.board import HIDDEN
from solvers.scout.lens import Lens
from solvers.scout.perception import Perception
from solvers.scout.search import Plan
from solvers.scout.state import State, Thing

SHOWN_STEPS = 12


def belief(perception: Perception, state: State, action: Action, plan: Plan) -> dict[str, Any]:
    lens = perception.lens
    ahead = [action, *(lens.to_pixels(step) for step, _ in plan.steps[: SHOWN_STEPS - 1])]
    leaders = [each.things[0] for each in (state, *(then for _, then in plan.steps)) if each and each.things]
    return {
        "mask": perception.counter.boxes,
        "objects": [
            [*box_in_pixels(lens, thing), "mover" if index else "leader"]
            for index, thing in enumerate(state.things)
        ],
        "goal": str(plan.goal or ""),
        "mode": plan.purpose,
        "plan": [list(step) for step in ahead],
        "plan_length": 1 + len(plan.steps),
        "path": [list(lens.centre(*row_column(leader.centre))) for leader in leaders] if plan.steps else [],
    }


def box_in_pixels(lens: Lens, thing: Thing) -> list[int]:
    (row, column), box = row_column(thing.corner), thing.look.box
    return [
        lens.left + column * lens.size,
        lens.top + row * lens.size,
        box.width * lens.size,
        box.height * lens.size,
    ]


def rectangles(before: Array, after: Array) -> list[list[int]]:
    """Each as x, y, width, height and colour. Painted over one frame, they give the other."""
    changes, found = segment(after + (before == after) * (HIDDEN + 1)), []
    for index in (changes.colour <= HIDDEN).nonzero()[0].tolist():
        colour, top, left, height, width = (
            int(each[index])
            for each in (changes.colour, changes.top, changes.left, changes.height, changes.width)
        )
        if changes.area[index] == height * width:
            found.append([left, top, width, height, colour])
        else:
            found += [[int(x), int(y), 1, 1, colour] for y, x in zip(*(changes.labels == index).nonzero())]
    return found
