"""Which thing the keys steer. A click or a key may hand them to another, and both then change their looks."""

from collections.abc import Hashable

from arcprio import CLICK, Action
from solvers.scout.bits import Box, box_of, click_at, grow, middle, place_of, union
from solvers.scout.board import Look, Planes, crop, difference, paint
from solvers.scout.state import State, Thing


def restyled(thing: Thing, planes: Planes, changed: int, floor: int) -> Look | None:
    """Its look, with the cells that changed as `planes` shows them. None unless it keeps its outline."""
    drawn = paint(paint(planes, thing.look.picture, thing.corner), crop(planes, changed))
    holes = grow(thing.cells | grow(grow(1 << thing.centre))) & thing.look.box.cells << thing.corner
    cells = (thing.cells | holes & changed) & ~drawn[floor]
    return Look.of(drawn, cells) if cells and box_of(cells) == box_of(thing.cells) else None


class Selection:
    def __init__(self) -> None:
        self.idle: set[tuple[int, ...]] = set()  # the palettes of things that wait their turn
        self.active: set[tuple[int, ...]] = set()
        self.kinds: set[int] = set()
        self.examples: dict[Hashable, tuple[Look, Look]] = {}  # of a look, and what it became
        self.heirs: dict[int, dict[Box, Box]] = {}  # for each action, by size: who follows whom

    def is_idle(self, thing: Thing) -> bool:
        return thing.look.palette in self.idle

    def other_look(self, look: Look) -> Look | None:
        for name in (look, (look.palette, look.box), look.palette):
            if name in self.examples:
                return look.recoloured_like(*self.examples[name])
        return None

    def clicks(self, state: State) -> list[Action]:
        waiting = [it.cells & union(state.ground) for it in state.things if self.is_idle(it)]
        return [click_at(middle(cells)) for cells in waiting if cells and CLICK in self.heirs]

    def foresee(self, things: list[Thing], action: Action) -> bool:
        """Restyles the things that the action selects and deselects. True if there are any."""
        if (heirs := self.heirs.get(action.id)) is None:
            return False
        waiting = [index for index, thing in enumerate(things) if self.is_idle(thing)]
        leaders = [index for index, thing in enumerate(things) if thing.look.palette in self.active][:1]
        if action.id == CLICK:
            waiting = [index for index in waiting if things[index].cells >> place_of(action.y, action.x) & 1]
        else:
            heir = heirs.get(things[leaders[0]].look.box) if leaders else None
            waiting = [index for index in waiting if things[index].look.box == heir]
        looks = {index: self.other_look(things[index].look) for index in [*waiting[:1], *leaders]}
        if not waiting or not looks[waiting[0]]:
            return False
        for index, look in looks.items():
            things[index] = things[index]._replace(look=look or things[index].look)
        return True

    def learn(self, before: State, action: Action, after: State, floor: int) -> list[Thing]:
        """If the action selected a thing, returns that and the last leader as they look when idle."""
        changed = difference(before.planes, after.planes)
        leaders = [it for it in before.things if it.cells & changed and not self.is_idle(it)][:1]
        others = [it for it in after.things if it.cells & changed & ~union(was.cells for was in leaders)]
        woken = next((thing for thing in others if not self.is_idle(thing)), None)
        pointer = 1 << place_of(action.y, action.x)
        if not woken or not (woken.cells & pointer if action.id == CLICK else leaders):
            return []
        sides = [(woken, before.planes), *((leader, after.planes) for leader in leaders)]
        looks = [(thing, restyled(thing, planes, changed, floor)) for thing, planes in sides]
        pairs = [(thing, idle) for thing, idle in looks if idle and idle.palette != thing.look.palette]
        if len(pairs) < len(sides):
            return []
        heirs = self.heirs.setdefault(action.id, {})
        heirs |= {leader.look.box: woken.look.box for leader in leaders}
        for thing, idle in pairs:
            self.kinds.add(thing.kind)
            self.idle.add(idle.palette)
            self.active.add(thing.look.palette)
            for was, now in ((thing.look, idle), (idle, thing.look)):
                self.examples |= dict.fromkeys((was, (was.palette, was.box), was.palette), (was, now))
        return [thing._replace(look=idle) for thing, idle in pairs]
