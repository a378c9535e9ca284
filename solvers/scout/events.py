"""Decides what happened during an action, from the action and the sprites' movements.

Events are what rules, dangers and curiosity refer to. Each has a place and a name, which is a tuple:

    (TOUCH, kind, obstacle)   a sprite moved onto a colour, or into another sprite
    (BUMP, kind, obstacle)    it was blocked by one
    (LEAVE, kind)             it left some cells
    (KEY, key)                a key was pressed
    (USED, where, colour)     the USE key was pressed ON, BESIDE or AHEAD of a colour
    (CLICKED,)                any tile was clicked
    (CLICKED, colour)         a colour was clicked
    (SHAPE, shape)            a figure of that shape was clicked
    (BUTTON, level, place)    one particular figure was clicked
    (CELL, level, place)      one particular cell was clicked
"""

from typing import Any, NamedTuple

from arcprio import CLICK, Action
from solvers.scout import bits
from solvers.scout.bits import EVERYWHERE, box_of, grow, middle, parts, places, shape_of, spread, union
from solvers.scout.board import HIDDEN, Planes, colour_at, crop
from solvers.scout.movement import Turn
from solvers.scout.state import ARROWS, USE, State

TOUCH, BUMP, LEAVE, KEY, USED = "touch", "bump", "leave", "key", "use"
CLICKED, SHAPE, BUTTON, CELL = "click", "shape", "button", "cell"
ON, BESIDE, AHEAD = "on", "beside", "ahead"
CONTACTS = (TOUCH, BUMP)
CLICKS_ON_ONE = (BUTTON, CELL)  # these name one control
CLICKS_ON_CLASS = (CLICKED, SHAPE)  # these name everything that looks alike

MAX_PREDICTED_CLICKS = 80  # from one state; more widens the search, and leaves it less depth
MAX_RARE_TILES = 12  # of a commoner colour, only the tiles round the avatar are clicked in the search
MAX_BUTTON_AREA = 150  # on a larger figure, it is taken to matter which cell is clicked


class Event(NamedTuple):
    anchor: int  # the place from which the position of an edit is counted
    cells: int
    is_ours: bool = True  # false for what a sprite does of its own accord
    is_passing: bool = False  # over ground on which no sprite comes to rest


Name = tuple[Any, ...]
Events = dict[Name, Event]


def events_of(turn: Turn, action: Action, tiled: bool) -> Events:
    """All that happened, the most general first."""
    state = turn.state
    events = movement_events(turn)
    avatar = Event(turn.sprites[0].corner, turn.sprites[0].cells) if turn.sprites else Event(0, 0)
    if action.id == CLICK:
        events |= click_events(state.planes, bits.place_of(action.y, action.x), turn.movement.level, tiled)
    else:
        events[KEY, action.id] = avatar
    if action.id == USE:
        beside = spread(avatar.cells) ^ avatar.cells
        ahead = bits.shift(avatar.cells, ARROWS.get(state.last_action, 0)) & ~avatar.cells
        for where, region in ((ON, avatar.cells), (BESIDE, beside), (AHEAD, ahead)):
            for colour, cells in crop(state.scenery, region):
                events[USED, where, colour] = Event(avatar.anchor, cells)
    return events


def movement_events(turn: Turn) -> Events:
    events: Events = {}
    for sprite, obstacle, cells, got_in in turn.contacts:
        name = (TOUCH if got_in else BUMP, sprite.kind, obstacle)
        if name in events:
            cells |= events[name].cells
        is_ours = sprite.kind not in turn.movement.autonomous
        is_passing = got_in and obstacle < HIDDEN and not any(each.cells & cells for each in turn.sprites)
        events[name] = Event(sprite.corner, cells, is_ours, is_passing)
    for was, now in zip(turn.state.sprites, turn.sprites):
        if was.corner != now.corner:
            path = [cells for each, _, cells, got_in in turn.contacts if got_in and each.kind == was.kind]
            events.setdefault((LEAVE, was.kind), Event(was.corner, (was.cells | union(path)) & ~now.cells))
    return events


def click_events(planes: Planes, place: int, level: int, tiled: bool) -> Events:
    colour = colour_at(planes, place)
    spot = Event(place, 1 << place)
    if tiled:
        return dict.fromkeys([(CLICKED,), (CLICKED, colour), (CELL, level, place)], spot)
    figure = next((part for part in parts(planes[colour]) if part & spot.cells), 0)
    if not figure or figure.bit_count() > MAX_BUTTON_AREA:
        return dict.fromkeys([(CLICKED, colour), (CELL, level, place)], spot)
    names = (CLICKED, colour), (SHAPE, shape_of(figure)), (BUTTON, level, middle(figure))
    return dict.fromkeys(names, Event(box_of(figure).corner, figure))


def clicks_causing(names: list[Name], state: State, tiled: bool) -> list[Action]:
    """The clicks that would cause any of these events."""
    spots: list[int] = []
    for sort, *details in names:
        if sort in CLICKS_ON_ONE:
            _, place = details
            spots.append(place)
        elif sort == SHAPE:
            figures = (part for plane in state.planes for part in parts(plane))
            spots += [middle(figure) for figure in figures if shape_of(figure) == details[0]]
        elif sort == CLICKED:
            planes = [state.planes[details[0]]] if details else state.planes[:HIDDEN]
            for plane in sorted(planes, key=int.bit_count):
                spots += spots_on(plane, state, tiled)
    distinct = list(dict.fromkeys(spots))
    return [bits.click_at(spot) for spot in distinct[:MAX_PREDICTED_CLICKS]]


def spots_on(plane: int, state: State, tiled: bool) -> list[int]:
    """Where one colour is worth clicking."""
    if not tiled:
        return [middle(part) for part in parts(plane)]
    if plane.bit_count() > MAX_RARE_TILES:
        plane &= grow(state.avatar.cells) if state.avatar else EVERYWHERE
    return list(places(plane))
