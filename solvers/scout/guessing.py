"""Guesses goals from how a level looks: movers belong on marks, and one region should match another."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from solvers.scout import bits
from solvers.scout.bits import ROW, Box, box_of, parts, places, shape_of, shift, union
from solvers.scout.board import HIDDEN, commonest, crop
from solvers.scout.kinds import STAY
from solvers.scout.measures import Demand, Goal, Role
from solvers.scout.model import Model
from solvers.scout.state import State

MAX_MARKS = 12
MAX_MARK_SIDE = 24
MIN_PANEL_AREA, PATTERN_GAIN = 4, 8.0
LIKENESS_GAINS = {"on": 0.5, "framed by": 2.0, "matching": 12.0}
KIN, KIN_GAIN = "its own colour", 8  # as a factor
Demands = dict[str, list[Demand]]  # by how the mark asks for them


class Mover(NamedTuple):
    kind: int | None
    colour: int
    palette: tuple[int, ...]
    shape: int


def movers_of(model: Model, state: State, mobile: int) -> dict[Mover, list[int]]:
    """Each with the corners at which it stands."""
    movers = defaultdict[Mover, list[int]](list)
    for kind, look, corner, *_ in (t for t in state.things if t.kind not in model.movement.roamers):
        colour = next((known for known, its in model.tracker.kinds.items() if its == kind), look).main_colour
        palette = tuple(colour for colour, cells in look.picture if 4 * cells.bit_count() >= look.area)
        mover = Mover(kind, colour, palette, look.cells)  # a box that lights up on a mark is still a box
        movers[next((it for it in movers if it._replace(palette=palette) == mover), mover)].append(corner)
    for colour, plane in crop(state.planes[:HIDDEN], mobile):
        carried = [part for part in parts(state.planes[colour]) if not part & ~plane]
        for part in carried if len(carried) <= 2 * MAX_MARKS else ():
            if max(box_of(part)[1:]) <= MAX_MARK_SIDE:
                movers[Mover(None, colour, (colour,), shape_of(part))].append(box_of(part).corner)
    return movers


def marks_of(plane: int, shape: int, tiled: bool) -> list[tuple[Box, str]]:
    """The places that one colour marks for a shape, each with how it does so."""
    size, patches = box_of(shape), parts(plane) if len(parts(plane)) <= MAX_MARKS else ()
    if shape != size.cells:
        copies = [box_of(part).corner for part in patches if shape_of(part) == shape]
        covers = -1 if 2 < plane.bit_count() <= MAX_MARKS else 0
        for place in places(plane) if covers else ():
            covers &= union(shift(1 << place, -cell) for cell in places(shape))
        if copies or covers.bit_count() == 1:
            return [(size._replace(corner=corner), "matching") for corner in copies or places(covers)]
    if tiled and shape == 1:
        return [(Box(place, 1, 1), "on") for place in places(plane) if plane.bit_count() <= MAX_MARKS]
    down, across = (size.height + 1) * ROW, size.width + 1
    corners = plane & plane >> across & plane >> down & plane >> down + across & ~(plane >> ROW + 1)
    if not tiled and 0 < corners.bit_count() <= MAX_MARKS:
        return [(size._replace(corner=corner + ROW + 1), "framed by") for corner in places(corners)]
    boxes = [box for box in map(box_of, patches) if max(box[1:]) <= MAX_MARK_SIDE]
    frames = [box for box in boxes if 0 <= box.height - size.height == box.width - size.width <= 2]
    return [(box, "framed by" if box in frames else "on") for box in boxes]


def demands_of(mover: Mover, colour: int, marks: int, model: Model) -> Demands:
    """A mark that rules cannot carry a mover to still draws one of its own colour."""
    found, size = defaultdict(list), box_of(mover.shape)
    stride, mobile = model.movement.stride, model.rules.mobile
    for mark, how in marks_of(marks, mover.shape, model.tiled):
        if mover.kind is None:
            target = shift(mover.shape, mark.centre - size.centre)
            is_wanted = colour in mover.palette or not target & ~mobile
        else:
            target = Box(max(0, mark.centre - stride // 2 * (ROW + 1)), stride, stride).cells
            is_wanted = not (colour in mover.palette and mark[1:] == size[1:] and marks >> mark.corner & 1)
        if target and is_wanted:
            found[how].append(Demand(mover.kind, mover.colour, target, mobile))
    return found


def marks_on(model: Model, state: State) -> Iterator[tuple[int, int]]:
    """The rare colours that stay put."""
    for colour, plane in crop(state.ground[:HIDDEN], -1):
        if colour != model.tracker.floor and 8 * plane.bit_count() <= model.movement.inside.bit_count():
            yield colour, union(part for part in parts(plane) if part & ~model.rules.mobile)


def placements(model: Model, state: State) -> Iterator[Goal]:
    demands: dict[Role, list[Demand]] = defaultdict(list)
    spare, is_even = Counter[Role](), dict[Role, bool]()
    movers = movers_of(model, state, model.rules.mobile).items()
    for (mover, corners), (colour, cells) in product(movers, marks_on(model, state) if movers else ()):
        is_kin = colour in mover.palette
        for how, group in demands_of(mover, colour, cells, model).items():
            roles: list[Role] = [(how, KIN)] if is_kin else [(mover.colour, how, colour)]
            roles += [(how, "its own shape")] if how != "on" and not is_kin and mover.kind is not None else []
            for role in roles:
                demands[role] += group
                spare[role] += max(0, len(group) - len(corners))
                is_even[role] = len(group) == len(corners)
    for role, group in demands.items():
        gain = next(LIKENESS_GAINS[word] for word in LIKENESS_GAINS if word in role)
        gain *= KIN_GAIN if KIN in role else 1
        goal = Goal(role, gain / (1 + spare[role]), group, spare[role])
        if gain < 1:  # curiosity sends the leader to every mark anyway
            goal.gain *= 0 if goal.is_walk(state) else 4 if is_even[role] else 1
        for demand in group:
            demand.moves = moves_of(demand, model, state)
        yield goal


def moves_of(demand: Demand, model: Model, state: State) -> list[tuple[int, int]]:
    if demand.kind is None:
        anywhere = [(model.movement.inside, way) for way in bits.DIRECTIONS]
        return anywhere if demand.target & ~demand.mobile else model.rules.moves
    contacts = model.movement.kinds[demand.kind].contacts
    walls = union(state.ground[c] for c, table in contacts.items() if c < HIDDEN and table.usual == STAY)
    return [(model.movement.inside & ~walls, way * model.movement.stride) for way in bits.DIRECTIONS]


def matchings(model: Model, state: State) -> Iterator[Goal]:
    """A panel that has been edited should look like one that has not, drawn at the same size or smaller."""
    planes, edited = state.ground, model.rules.edited
    figures = model.movement.inside & ~planes[commonest(planes, -1)] if edited else 0
    layouts = [parts(figures), parts(figures, 1), [part for plane in planes for part in parts(plane, 1)]]
    for layout in layouts if edited else ():
        panels = [box_of(part) for part in layout if part.bit_count() >= MIN_PANEL_AREA]
        canvases = [panel for panel in panels if panel.cells & edited]
        pairs = [(a, b) for a in canvases for b in panels if not b.cells & (edited | a.cells)]
        for canvas, pattern in pairs if len(panels) <= 3 * MAX_MARKS else ():
            scale = canvas.height // pattern.height
            if canvas[1:] == (scale * pattern.height, scale * pattern.width):
                block = Box(canvas.corner, scale, scale).cells
                picture = crop(planes, pattern.cells, pattern.corner)
                picture = tuple(layer for layer in picture if layer[0] in model.rules.paints)
                wanted = tuple((c, union(block << p * scale for p in places(cells))) for c, cells in picture)
                if len(picture) > 1:
                    yield Goal(("copy the pattern",), PATTERN_GAIN, wanted=wanted, unit=scale**2 / 2)
                    return
