"""Finds the things on a board, and where each went when the board changed."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from arcprio import CLICK
from solvers.scout import bits
from solvers.scout.bits import DIRECTIONS, box_of, distance, grow, parts, places, shift, union
from solvers.scout.board import HIDDEN, Look, Planes, commonest, crop, difference, paint
from solvers.scout.discovery import MAX_THING_AREA, Piece, discover
from solvers.scout.state import ARROWS, MAX_SMALL_AREA, Found, State, Thing

MAX_THINGS = 16
MIN_MATCH = 0.6  # of a large thing
MAX_LOOKALIKES = 6  # of another shape; more are a pattern in the ground


class Tracker:
    def __init__(self) -> None:
        self.kinds: dict[Look, int] = {}  # every look that has been seen to move
        self.floors: Counter[int] = Counter()  # what the leader has stood on
        self.covers: dict[int, tuple[int, ...]] = {}  # by kind, the colours that are drawn over it
        self.tiled, self.numbers = False, count()

    @property
    def floor(self) -> int:
        """The usual one; HIDDEN until there is one."""
        return max(self.floors, key=self.floors.__getitem__, default=HIDDEN)

    def register(self, look: Look, kind: int | None = None) -> int:
        """Things in the same colours are of one kind."""
        alike = (kind for known, kind in self.kinds.items() if known.palette == look.palette)
        kind = next(alike, next(self.numbers)) if kind is None else kind
        for direction in DIRECTIONS:
            self.kinds.setdefault(look.towards(direction), kind)
        return self.kinds[look]

    def lift(self, state: State, within: int = -1) -> State:
        """Makes things of whatever in the ground looks like one."""
        for look in {look.palette: look for look in self.kinds}.values():
            colours = [state.ground[colour] for colour in look.palette]
            if all(colours) and union(colours) & within:
                found = self.figures(state, look)[: MAX_THINGS - len(state.things)]
                state = self.pick_up(state, [(cells, self.kinds[look]) for cells in found if cells & within])
        return state

    def pick_up(self, state: State, figures: list[tuple[int, int]]) -> State:
        """The ground under each figure is guessed to be the usual floor, or else what surrounds it."""
        ground, things = state.ground, list(state.things)
        floors = [colour for colour, _ in self.floors.most_common(2) if ground[colour]]
        for cells, kind in figures:
            beneath = self.covers.get(kind, ())
            things.append(Thing(kind, Look.of(ground, cells), box_of(cells).corner, beneath=beneath))
            floor = floors[0] if floors else commonest(ground, grow(cells) ^ cells)
            ground = paint(ground, ((floor, cells),))
        return state.but(ground=ground, things=tuple(things)) if figures else state

    def figures(self, state: State, look: Look) -> list[int]:
        """The figures in a look's colours: those of a known shape first."""
        ground, found = state.ground, list[int]()
        painted = union(ground[colour] for colour in look.palette) & ~state.covered
        sizes = {box_of(part)[1:] if box_of(part).cells == part else (0, 1) for part in parts(painted)}
        if look.area == 1 and (not self.tiled or (len(sizes) == 1 and len(set(*sizes)) == 1)):
            is_few = len(parts(painted)) <= MAX_THINGS and painted.bit_count() <= MAX_THING_AREA
            return list(parts(painted)) if is_few else []  # the same, drawn larger
        for known in (known for known in self.kinds if known.palette == look.palette):
            corners, matches, rest = known.find(ground), list[int](), painted
            for corner in places(corners) if corners.bit_count() <= MAX_THINGS * min(4, known.area) else ():
                if not (cells := known.cells << corner) & ~rest:
                    matches.append(cells)
                    rest ^= cells
            found += [it for it in matches if len(look.palette) > 1 or not bits.flood(it, painted) & rest]
            painted &= ~union(found)
        ratio = 2 if found or any(thing.look.palette == look.palette for thing in state.things) else 6
        areas = range(look.area // ratio, min(6 * look.area, MAX_THING_AREA) + 1)
        alike = [part for part in parts(painted) if part.bit_count() in areas]
        alike = [part for part in alike if all(part & ground[colour] for colour in look.palette)]
        return found + (alike if len(alike) <= MAX_LOOKALIKES else [])

    def adopt(self, state: State, after: Planes, now: Found, way: int) -> State:
        """Adds what has moved for the first time to the state and to `now`, those that went `way` first."""
        known = [Piece(was.cells, end.cells) for was, end in zip(state.things, now) if end]
        lost = union(was.cells for was, end in zip(state.things, now) if not end)
        passed = union(was | end for was, end in known if was.bit_count() > MAX_SMALL_AREA)
        pieces = discover(state.planes, after, known)
        pieces.sort(key=lambda piece: abs(bits.direction(*(box_of(c).corner for c in piece))) != abs(way))
        before = len(state.things)
        for was, end in pieces[: MAX_THINGS - before]:
            look, large = Look.of(state.planes, was), [t for t in state.things if t.look.area > 1]
            is_fragment = any(set(look.palette) & set(t.look.palette) and grow(t.cells) & was for t in large)
            is_speck = look.area <= 2 and any(thing.look.area > 6 for thing in large)
            is_floor = not end & ~lost or (look.area > 1 and look.find(after).bit_count() > 8)
            is_floor |= look.main_colour == self.floor or not (was ^ end) & ~passed
            if not (is_fragment or is_speck or is_floor or was & lost):
                kind = self.register(Look.of(after, end), self.register(look))
                now.append(Thing(kind, Look.of(after, end), box_of(end).corner))
                state = self.pick_up(state, [(was, kind)])
        state = self.lift(state) if len(state.things) > before else state
        now += state.things[len(now) :]
        return state


class Pursuit:
    """Finds each thing after a change. The plainest explanations come first, for all things in turn."""

    def __init__(self, tracker: Tracker, state: State, after: Planes, action: int, stride: int) -> None:
        self.tracker, self.state, self.after, self.action, self.stride = tracker, state, after, action, stride
        self.changed, self.taken, self.inside = difference(state.planes, after), 0, union(after)
        self.off_ground = difference(state.ground, after)
        self.now: Found = [None] * len(state.things)

    def run(self, expected: list[Thing]) -> Found:
        self.match_large(expected)
        searches = [self.sightings(thing, guess) for thing, guess in zip(self.state.things, expected)]
        for _ in range(6):
            for index, search in enumerate(searches):
                if not self.now[index] and (found := next(search, None)):
                    self.now[index], self.taken = found, self.taken | found.cells
        return self.now

    def match_large(self, expected: list[Thing]) -> None:
        """A large thing is where most of it shows. The best matches are made first."""
        pairs = enumerate(zip(self.state.things, expected))
        options = [(index, it) for index, pair in pairs if pair[0].is_large for it in self.options(*pair)]
        options.sort(key=lambda each: (-self.share(each[1]), each[1].corner != expected[each[0]].corner))
        for index, option in options:
            if not self.now[index] and self.share(option) > MIN_MATCH:
                self.now[index] = self.shown(option, 0) or option
                self.taken |= self.seen(option)

    def options(self, thing: Thing, guess: Thing) -> list[Thing]:
        ways = DIRECTIONS if self.action in ARROWS else ()
        steps = [thing._replace(corner=max(0, thing.corner + way * self.stride)) for way in (0, *ways)]
        if thing.cells & self.changed and self.action != CLICK:
            steps += filter(None, [self.same_look(thing)])
        turned = [step._replace(look=step.look.towards(way)) for step in steps for way in ways]
        return list(dict.fromkeys([guess, *steps, *turned]))

    def seen(self, thing: Thing) -> int:
        return union(cells << thing.corner & self.after[c] for c, cells in thing.look.picture) & ~self.taken

    def share(self, thing: Thing) -> float:
        """Of it that shows. What may be hidden counts for half; floor in its place counts against it."""
        seen, ground = self.seen(thing), self.state.ground
        around = commonest(ground, grow(thing.cells) ^ thing.cells)
        floor = self.after[self.tracker.floor] | self.after[around]
        hidden = thing.cells & ~seen & ~floor & (self.taken | ~self.off_ground)
        bare = thing.cells & ~seen & floor
        return (seen.bit_count() + (hidden.bit_count() - bare.bit_count()) / 2) / thing.look.area

    def sightings(self, thing: Thing, guess: Thing) -> Iterator[Thing | None]:
        yield self.shown(guess, 0.5) if (guess.cells | thing.cells) & self.changed else None
        may_move = self.action != CLICK or guess.corner != thing.corner
        moved = self.same_look(thing) if may_move and thing.cells & self.changed else None
        has_left = thing.cells & self.changed & ~guess.cells and thing is not self.state.things[0]
        is_gone = has_left and not (moved and distance(moved.corner, thing.corner) <= self.stride)
        yield self.shown(guess, 0) if is_gone and guess.cells & ~self.changed else None
        yield self.shown(thing, 0.5)
        yield self.same_look(thing) if may_move else None
        if self.action in ARROWS or (thing.is_large and self.action != CLICK):
            yield self.new_look(thing)
            yield self.shown(guess, 0)

    def shown(self, thing: Thing, least: float) -> Thing | None:
        """The thing, if that share of it can be seen and the rest is behind others or beneath the ground."""
        ground, after, things = self.state.ground, self.after, self.state.things
        seen = self.seen(thing)
        hidden = thing.cells & ~seen & ~self.taken
        outside = hidden & ~self.inside
        if seen.bit_count() < least * thing.look.area or (outside and not seen):
            return None
        others = {colour for other in things if other.kind != thing.kind for colour in other.look.palette}
        floors = self.tracker.floors
        beneath = {colour for colour in thing.beneath if not ground[colour] & seen}
        for colour, cells in crop(after, hidden):
            is_floor = colour not in beneath and thing.kind == things[0].kind and floors[colour] > 3
            is_floor |= colour == commonest(ground, grow(thing.cells) ^ thing.cells)
            if is_floor or (cells & ~ground[colour] and not (seen and colour in others)):
                return None
            beneath.add(colour)
        return thing._replace(beneath=tuple(sorted(beneath | {HIDDEN} if outside else beneath)))

    def same_look(self, thing: Thing) -> Thing | None:
        """The nearest new place of its look, or of another that its kind has had."""
        things, start, kinds = self.state.things, thing.corner, self.tracker.kinds.items()
        is_alone = thing is things[0] or sum(other.kind == thing.kind for other in things) == 1
        looks = [look for look, kind in kinds if kind == thing.kind and look.area == thing.look.area]
        found = [
            thing._replace(look=look, corner=corner)
            for look in dict.fromkeys([thing.look, *looks[-8:]])
            if (corners := look.find(self.after)).bit_count() <= 4 * MAX_THINGS
            for corner in places(corners)
            if look.cells << corner & self.changed and not look.cells << corner & self.taken
            if is_alone or 0 in bits.offset(start, corner) or distance(start, corner) <= 2 * look.box.width
        ]
        return min(found, key=lambda new: distance(start, new.corner), default=None)

    def new_look(self, thing: Thing) -> Thing | None:
        """It may have turned, or taken other colours where it stood, stepped or was pushed to."""
        state, after, look = self.state, self.after, thing.look
        painted = parts(union(after[colour] for colour in look.palette) & ~self.taken)
        turned = [part for part in painted if part & self.changed and part.bit_count() == look.area]
        turned = [part for part in turned if Look.of(after, part) not in self.tracker.kinds]
        turned.sort(key=lambda part: distance(thing.corner, box_of(part).corner))
        steps = [b.corner - a.corner for a, b in zip(state.things, self.now) if b and b.cells & thing.cells]
        steps = steps or [0, *(way * self.stride for way in DIRECTIONS if thing is state.things[0])]
        fresh = self.off_ground & self.changed & ~self.taken
        moved = [shift(thing.cells, step) for step in steps]
        for cells in turned + [cells for cells in moved if cells and not cells & ~fresh]:
            new = Look.of(after, cells)
            if thing.is_large and new.main_colour in self.tracker.floors:
                continue
            if new.palette == look.palette or not any(state.ground[colour] for colour in new.palette):
                self.tracker.register(new, thing.kind)
            return thing._replace(look=new, corner=box_of(cells).corner)
        return None
