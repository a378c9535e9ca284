"""Decides which goals a level suggests, from how it looks and from what has moved or changed so far.

`placements` says that movers belong on marks, and `matchings` that one panel should look like another.
A *mark* is a patch of a rare colour that stays put. To add a goal, write a function like those two and
list it in GUESSERS; docs/scout.md has an example.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from solvers.scout.bits import DIRECTIONS, EVERYWHERE, ROW, Box, box_of, parts, places, shape_of, shift, union
from solvers.scout.board import HIDDEN, Look, Planes, colour_name, commonest, crop
from solvers.scout.kinds import STAY
from solvers.scout.measures import Goal, Role, Target
from solvers.scout.model import Model
from solvers.scout.state import State

# How a mark can ask for a mover, and what they can have in common. These are the words of a role.
ON, FRAMED_BY, MATCHING = "on", "framed by", "matching"
OWN_COLOUR, OWN_SHAPE = "its own colour", "its own shape"
DESCRIPTIONS = {
    ON: "move the {mover} piece onto the {mark} mark",
    FRAMED_BY: "move the {mover} piece onto the {mark} mark that fits it",
    MATCHING: "move the {mover} piece onto the {mark} mark of the same shape",
}

# Gains. The less likely a likeness is to be chance, the more its goal is worth, and the sooner it is tried.
PLACEMENT_GAINS = {ON: 0.5, FRAMED_BY: 2.0, MATCHING: 12.0}
OWN_COLOUR_FACTOR = 8
WEAK_GAIN = 1  # below it, a placement needs more evidence
EQUAL_NUMBERS_FACTOR = 4  # for a weak placement with as many marks as movers
PATTERN_GAIN = 8.0

# Looser limits find more goals, and waste more actions on false ones.
MAX_MARKS = 12  # of one colour
MAX_MARK_SIDE = 24
MAX_MARK_SHARE = 1 / 8  # of the board, that a colour of marks may cover
MAX_FRAME_MARGIN = 2  # cells by which a frame may be wider than its mover
MIN_OUTLINE_DOTS = 3  # that can trace a mover's shape
MAX_CARRIED_PARTS = 24  # of one colour, that count as movers
MIN_COLOUR_SHARE = 0.25  # of a sprite, for a colour to count as its own
MIN_PANEL_AREA = 4
MAX_PANELS = 36
ACTIONS_PER_PANEL_CELL = 2  # assumed by the heuristic; more makes the search greedier

SINGLE_CELL = 1  # as a shape
DIAGONAL = ROW + 1  # the vector one down and one across


class Mover(NamedTuple):
    kind: int | None  # of a sprite; None for a patch that lanes carry
    colour: int
    palette: tuple[int, ...]
    shape: int


# Movers on marks


def placements(model: Model, state: State) -> Iterator[Goal]:
    """One goal for each role, such as (ON, OWN_COLOUR), with the targets of every mover that it covers."""
    movers = count_movers(model, state)
    if not movers:
        return
    targets: dict[Role, list[Target]] = defaultdict(list)
    spare: Counter[Role] = Counter()
    has_equal_numbers: dict[Role, bool] = {}
    relations: dict[Role, str] = {}
    for (mover, count), (colour, marks) in product(movers.items(), mark_colours(model, state)):
        for relation, group in targets_for(mover, colour, marks, model).items():
            for role in roles_of(mover, relation, colour):
                targets[role] += group
                spare[role] += max(0, len(group) - count)
                has_equal_numbers[role] = len(group) == count
                relations[role] = relation

    for role, group in targets.items():
        gain = PLACEMENT_GAINS[relations[role]]
        if OWN_COLOUR in role:
            gain *= OWN_COLOUR_FACTOR
        goal = Goal(role, gain / (1 + spare[role]), group, spare[role])
        if gain < WEAK_GAIN:
            if goal.is_walk(state):
                goal.gain = 0  # curiosity sends the avatar to every mark anyway
            elif has_equal_numbers[role]:
                goal.gain *= EQUAL_NUMBERS_FACTOR
        for target in group:
            target.moves = moves_towards(target, model, state)
        yield goal


def roles_of(mover: Mover, relation: str, mark_colour: int) -> list[Role]:
    if mark_colour in mover.palette:
        return [(relation, OWN_COLOUR)]
    roles: list[Role] = [(mover.colour, relation, mark_colour)]
    if relation != ON and mover.kind is not None:
        roles.append((relation, OWN_SHAPE))
    return roles


def count_movers(model: Model, state: State) -> Counter[Mover]:
    """The sprites that scout can move, and the patches that lie wholly in lanes."""
    movers: Counter[Mover] = Counter()
    for sprite in state.sprites:
        if sprite.kind in model.movement.autonomous:
            continue
        # A box that lights up on a mark is still a box, so it goes by the first look of its kind.
        looks_of_kind = (look for look, kind in model.tracker.kinds.items() if kind == sprite.kind)
        colour = next(looks_of_kind, sprite.look).main_colour
        mover = Mover(sprite.kind, colour, main_colours(sprite.look), sprite.look.cells)
        same_but_for_palette = (each for each in movers if each._replace(palette=mover.palette) == mover)
        movers[next(same_but_for_palette, mover)] += 1
    for colour, in_lanes in crop(state.planes[:HIDDEN], model.rules.lane_cells):
        carried = [part for part in parts(state.planes[colour]) if not part & ~in_lanes]
        if len(carried) > MAX_CARRIED_PARTS:
            continue
        for part in carried:
            if max(box_of(part).size) <= MAX_MARK_SIDE:
                movers[Mover(None, colour, (colour,), shape_of(part))] += 1
    return movers


def main_colours(look: Look) -> tuple[int, ...]:
    least = MIN_COLOUR_SHARE * look.area
    return tuple(colour for colour, cells in look.picture if cells.bit_count() >= least)


def mark_colours(model: Model, state: State) -> Iterator[tuple[int, int]]:
    """Each rare colour of the ground, with its patches that lanes do not carry."""
    most = MAX_MARK_SHARE * model.movement.inside.bit_count()
    for colour, plane in crop(state.ground[:HIDDEN]):
        if colour != model.tracker.floor and plane.bit_count() <= most:
            yield colour, union(part for part in parts(plane) if part & ~model.rules.lane_cells)


def targets_for(mover: Mover, colour: int, marks: int, model: Model) -> dict[str, list[Target]]:
    """The targets that the marks of one colour set for a mover, by relation."""
    found = defaultdict(list)
    box = box_of(mover.shape)
    stride, lane_cells = model.movement.stride, model.rules.lane_cells
    is_own_colour = colour in mover.palette
    for mark, relation in marked_places(marks, mover.shape, model.tiled):
        if mover.kind is None:
            cells = shift(mover.shape, mark.centre - box.centre)
            # A mark that no lane reaches still draws a mover of its own colour towards it.
            is_wanted = is_own_colour or not cells & ~lane_cells
        else:
            # A square one stride across, so that some step lands the sprite's centre in it.
            cells = Box(max(0, mark.centre - stride // 2 * DIAGONAL), stride, stride).cells
            is_twin = is_own_colour and mark.size == box.size and marks >> mark.corner & 1
            is_wanted = not is_twin
        if cells and is_wanted:
            words = DESCRIPTIONS[relation].format(mover=colour_name(mover.colour), mark=colour_name(colour))
            found[relation].append(Target(mover.kind, mover.colour, cells, lane_cells, mark, words))
    return found


def marked_places(marks: int, shape: int, tiled: bool) -> list[tuple[Box, str]]:
    """The places that one colour marks for a shape, each with its relation. The best likeness prevails."""
    box = box_of(shape)
    patches = parts(marks) if len(parts(marks)) <= MAX_MARKS else ()
    is_rectangle = shape == box.cells
    if not is_rectangle and (corners := matching_corners(marks, patches, shape)):
        return [(box._replace(corner=corner), MATCHING) for corner in corners]
    if tiled and shape == SINGLE_CELL:
        if marks.bit_count() > MAX_MARKS:
            return []
        return [(Box(place, 1, 1), ON) for place in places(marks)]
    if not tiled and (corners := bracketed_corners(marks, box)):
        return [(box._replace(corner=corner), FRAMED_BY) for corner in corners]
    found = []
    for mark in map(box_of, patches):
        if max(mark.size) <= MAX_MARK_SIDE:
            margin = mark.height - box.height
            is_frame = margin == mark.width - box.width and 0 <= margin <= MAX_FRAME_MARGIN
            found.append((mark, FRAMED_BY if is_frame else ON))
    return found


def matching_corners(marks: int, patches: Sequence[int], shape: int) -> list[int]:
    """Where the marks are copies of the shape; or else the one place where it would cover all of them."""
    if copies := [box_of(patch).corner for patch in patches if shape_of(patch) == shape]:
        return copies
    if not MIN_OUTLINE_DOTS <= marks.bit_count() <= MAX_MARKS:
        return []
    corners = EVERYWHERE
    for dot in places(marks):
        corners &= union(shift(1 << dot, -cell) for cell in places(shape))
    return list(places(corners)) if corners.bit_count() == 1 else []


def bracketed_corners(marks: int, box: Box) -> list[int]:
    """Where the box would have a mark just outside each of its four corners."""
    down, across = (box.height + 1) * ROW, box.width + 1
    top_lefts = marks & (marks >> across) & (marks >> down) & (marks >> (down + across))
    top_lefts &= ~(marks >> DIAGONAL)  # the inside must be free
    if top_lefts.bit_count() > MAX_MARKS:
        return []
    return [place + DIAGONAL for place in places(top_lefts)]


def moves_towards(target: Target, model: Model, state: State) -> list[tuple[int, int]]:
    """The moves by which distance to a target is measured."""
    inside = model.movement.inside
    if target.kind is None:
        if target.cells & ~target.lane_cells:  # no lane leads there, so plain distance must serve
            return [(inside, way) for way in DIRECTIONS]
        return model.rules.lane_moves
    contacts = model.movement.kinds[target.kind].contacts
    wall_colours = [colour for colour, table in contacts.items() if colour < HIDDEN and table.usual == STAY]
    walls = union(state.ground[colour] for colour in wall_colours)
    return [(inside & ~walls, way * model.movement.stride) for way in DIRECTIONS]


# One panel like another


def matchings(model: Model, state: State) -> Iterator[Goal]:
    """A panel that has been edited, the canvas, should look like one that has not. At most one goal."""
    edited = model.rules.edited
    if not edited:
        return
    for panels in ways_to_find_panels(state.ground, model.movement.inside):
        canvases = [panel for panel in panels if panel.cells & edited]
        for canvas, pattern in product(canvases, panels):
            if pattern.cells & (edited | canvas.cells):
                continue
            if goal := copy_goal(canvas, pattern, state.ground, model.rules.editable_colours):
                yield goal
                return


def ways_to_find_panels(ground: Planes, inside: int) -> Iterator[list[Box]]:
    """As whatever stands out from the backdrop; the same across small gaps; and colour by colour."""
    figures = inside & ~ground[commonest(ground)]
    by_colour = [part for plane in ground for part in parts(plane, 1)]
    for layout in (parts(figures), parts(figures, 1), by_colour):
        panels = [box_of(part) for part in layout if part.bit_count() >= MIN_PANEL_AREA]
        if len(panels) <= MAX_PANELS:
            yield panels


def copy_goal(canvas: Box, pattern: Box, ground: Planes, colours: set[int]) -> Goal | None:
    """The pattern, enlarged to fill the canvas, if it fits and has at least two of the colours."""
    scale = canvas.height // pattern.height
    if canvas.size != (scale * pattern.height, scale * pattern.width):
        return None
    block = Box(canvas.corner, scale, scale).cells
    wanted = tuple(
        (colour, union(block << (place * scale) for place in places(cells)))
        for colour, cells in crop(ground, pattern.cells, pattern.corner)
        if colour in colours
    )
    if len(wanted) <= 1:
        return None
    names = " and ".join(colour_name(colour) for colour, _ in wanted)
    return Goal(
        ("copy the pattern",),
        PATTERN_GAIN,
        wanted=wanted,
        cells_per_action=scale**2 / ACTIONS_PER_PANEL_CELL,
        description=f"copy the {names} pattern onto the panel that can be changed",
    )


GUESSERS: list[Callable[[Model, State], Iterator[Goal]]] = [placements, matchings]
