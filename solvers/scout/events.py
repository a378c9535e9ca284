"""Events: all that a rule may hang on. Each has a name, and happened somewhere."""

from typing import Any, NamedTuple

from arcprio import CLICK, Action
from solvers.scout import bits
from solvers.scout.bits import grow, middle, parts, places, shape_of, spread, union
from solvers.scout.board import HIDDEN, Planes, colour_at, crop
from solvers.scout.movement import Turn
from solvers.scout.state import ARROWS, USE, State

MAX_IMAGINED_CLICKS = 80
MAX_RARE = 12  # tiles
MAX_PART_AREA = 150


class Event(NamedTuple):
    anchor: int
    cells: int
    is_ours: bool = True  # false for what a thing does of its own accord
    is_passing: bool = False  # over ground on which nothing comes to rest


Name = tuple[Any, ...]
Events = dict[Name, Event]


def events_of(turn: Turn, action: Action, tiled: bool) -> Events:
    """Most general first."""
    state, movement, contacts = turn.state, turn.movement, turn.contacts
    events: Events = {}
    for thing, obstacle, cells, entered in contacts:
        name = ("touch" if entered else "bump", thing.kind, obstacle)
        cells |= events[name].cells if name in events else 0
        is_passing = entered and obstacle < HIDDEN and not any(it.cells & cells for it in turn.things)
        events[name] = Event(thing.corner, cells, thing.kind not in movement.roamers, is_passing)
    for was, now in zip(state.things, turn.things):
        if was.corner != now.corner:
            passed = union(cells for it, _, cells, entered in contacts if entered and it.kind == was.kind)
            events.setdefault(("leave", was.kind), Event(was.corner, (was.cells | passed) & ~now.cells))
    here = Event(turn.things[0].corner, turn.things[0].cells) if turn.things else Event(0, 0)
    if action.id == CLICK:
        events |= click_events(state.planes, bits.place_of(action.y, action.x), movement.level, tiled)
    else:
        events["key", action.id] = here
    if action.id == USE:
        ahead = bits.shift(here.cells, ARROWS.get(state.last_action, 0)) & ~here.cells
        for where, cells in (("on", here.cells), ("by", spread(here.cells) ^ here.cells), ("ahead", ahead)):
            events |= {("use", where, c): Event(here.anchor, it) for c, it in crop(state.scenery, cells)}
    return events


def click_events(planes: Planes, place: int, level: int, tiled: bool) -> Events:
    colour, spot = colour_at(planes, place), Event(place, 1 << place)
    if tiled:
        return dict.fromkeys([("click",), ("click", colour), ("cell", level, place)], spot)
    part = next((part for part in parts(planes[colour]) if part >> place & 1), 0)
    if not part or part.bit_count() > MAX_PART_AREA:
        return dict.fromkeys([("click", colour), ("cell", level, place)], spot)
    names = ("click", colour), ("shape", shape_of(part)), ("button", level, middle(part))
    return dict.fromkeys(names, Event(bits.box_of(part).corner, part))


def clicks_causing(names: list[Name], state: State, tiled: bool) -> list[Action]:
    """Of a common colour, only the tiles round the leader, if there is one."""
    planes, spots, near = state.planes, list[int](), grow(state.things[0].cells) if state.things else -1
    for sort, *details in names:
        if sort in ("button", "cell"):
            spots.append(details[1])
        elif sort == "shape":
            spots += [middle(it) for plane in planes for it in parts(plane) if shape_of(it) == details[0]]
        elif sort == "click":
            chosen = [planes[details[0]]] if details else planes[:HIDDEN]
            for cells in sorted(chosen, key=int.bit_count):
                tiles = cells & near if cells.bit_count() > MAX_RARE else cells
                spots += places(tiles) if tiled else map(middle, parts(cells))
    return [bits.click_at(spot) for spot in list(dict.fromkeys(spots))[:MAX_IMAGINED_CLICKS]]
