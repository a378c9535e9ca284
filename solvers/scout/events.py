"""Events: all that a rule may hang on. Each has a name, and happened somewhere."""

from typing import Any, NamedTuple

from arcprio import CLICK, Action
from solvers.scout.bits import box_of, grow, middle, parts, place_of, places, row_column, spread, union
from solvers.scout.board import Look, Planes, colour_at, crop
from solvers.scout.movement import Turn
from solvers.scout.state import USE, State

MAX_CLICKS = 80
MAX_RARE = 12  # tiles
MAX_PART_AREA = 150


class Event(NamedTuple):
    anchor: int
    cells: int
    is_ours: bool = True  # false for what a thing does of its own accord


Name = tuple[Any, ...]
Events = dict[Name, Event]


def events_of(turn: Turn, action: Action, tiled: bool) -> Events:
    """Most general first."""
    state, movement, events = turn.state, turn.movement, Events()
    for thing, obstacle, cells, entered in turn.contacts:
        name = ("touch" if entered else "bump", thing.kind, obstacle)
        cells |= events[name].cells if name in events else 0
        events[name] = Event(thing.corner, cells, thing.kind not in movement.roamers)
    for was, now in zip(state.things, turn.things):
        if was.corner != now.corner:
            passed = union(c.cells for c in turn.contacts if c.entered and c.thing.kind == was.kind)
            events.setdefault(("leave", was.kind), Event(was.corner, (was.cells | passed) & ~now.cells))
    here = Event(turn.things[0].corner, turn.things[0].cells) if turn.things else Event(0, 0)
    if action.id == CLICK:
        events |= click_events(state.planes, place_of(action.y, action.x), movement.level, tiled)
    else:
        events["key", action.id] = here
    for where, cells in (("on", here.cells), ("by", spread(here.cells) ^ here.cells)) * (action.id == USE):
        events |= {("use", where, c): Event(here.anchor, found) for c, found in crop(state.scenery, cells)}
    met = [c.obstacle for c in turn.contacts if c.thing.kind == turn.things[0].kind]
    if here.cells and (action.id == USE or any(map(turn.is_landmark, met))):
        events["at", movement.level, here.anchor, action.id == USE] = here
    return events | {("any",): here}


def click_events(planes: Planes, place: int, level: int, tiled: bool) -> Events:
    colour, spot = colour_at(planes, place), Event(place, 1 << place)
    part = 0 if tiled else next((part for part in parts(planes[colour]) if part >> place & 1), 0)
    if not part or part.bit_count() > MAX_PART_AREA:
        return dict.fromkeys([*[("click",)] * tiled, ("click", colour), ("cell", level, place)], spot)
    names = ("click", colour), ("look", Look.of(planes, part)), ("button", level, middle(part))
    return dict.fromkeys(names, Event(box_of(part).corner, part))


def clicks_causing(names: list[Name], state: State, tiled: bool) -> list[Action]:
    """Of a common colour, only the tiles round the leader, if there is one."""
    planes, spots, near = state.planes, list[int](), grow(state.things[0].cells) if state.things else -1
    for sort, *details in names:
        if sort in ("button", "cell"):
            spots.append(details[1])
        elif sort == "look":
            look = details[0]
            spots += [middle(p) for p in parts(planes[look.main_colour]) if p.bit_count() == look.area]
        elif sort == "click":
            cells = planes[details[0]] if details else union(planes)
            tiles = cells & near if cells.bit_count() > MAX_RARE else cells
            spots += places(tiles) if tiled else map(middle, parts(cells))
    return [Action(CLICK, *row_column(spot)[::-1]) for spot in list(dict.fromkeys(spots))[:MAX_CLICKS]]
