"""The rules that a player is told, and the reading of its replies."""

import re
from collections.abc import Sequence
from importlib.resources import files

from arcprio import CLICK, RESET, Action
from solvers.base.colours import COLOUR_NAMES

ACTION_NAMES = ("reset", "up", "down", "left", "right", "use", "click", "undo")
MAX_BATCH = 100
MAX_IN_VAIN = 3  # actions in a row that change nothing
MAX_NOTE_CHARACTERS = 2000

# How to read the view and how to answer. Every player is told this, whatever its rules.
INTERFACE = f"""\
The board is 64x64 pixels; x,y counts right and down from 0,0. An object is a connected region of one \
colour, given as colour, width x height, its shape unless it is a rectangle (rows of # and . if it is small; \
/grid shows the rest), and the top left corner of its box. A sprite may be several objects. You are shown \
the board when a level opens, and after that what each action changed, the largest change first.
Colours: {", ".join(f"{number:x} {name}" for number, name in enumerate(COLOUR_NAMES))}.

Think in plain text, then give commands, each at the start of a line:
/act up left*3 click 12,40*2  play a batch of up to {MAX_BATCH}. It stops at a death, a cleared level, or \
{MAX_IN_VAIN} actions in a row that change nothing. The keys' names are only their usual meanings: use often \
interacts or submits. reset restarts the level, and costs an action
/board                        the map and the objects, as they are now
/grid                         every pixel; /grid 10,20 30,40 for the part between two corners
/animation                    the last action, frame by frame; /animation 17 for action 17
/picture                      the board as an image
/note TEXT                    replace your notes ({MAX_NOTE_CHARACTERS} characters), which are all that \
you are sure to remember
Commands are obeyed in order, so one reply can act and then look."""

COMMAND = re.compile(
    r"^[ \t]*```(?:python|py)[ \t]*\n(?P<code>.*?)^[ \t]*```|^[ \t`*]*/(?P<name>[a-z]+)\b:?(?P<rest>[^\n]*)",
    re.M | re.S | re.I,
)
ACTION = re.compile(
    r"(?:(?:click|action6)[\s(]*(?P<x>\d{1,9})[\s,]+(?P<y>\d{1,9})[\s)]*|(?P<word>[a-z]+\d?))"
    r"(?:\s*\*\s*(?P<times>\d{1,9}))?(?![\w*])[\s,;]*"
)


def usual_rules() -> str:
    return files(__package__).joinpath("rules.txt").read_text("utf-8").strip()


class BadReply(Exception):
    """Its message is for the player."""


def commands_in(reply: str) -> list[tuple[str, str]]:
    """Each name with the rest of its line. A block of Python is the command `python`."""
    return [
        ("python", found["code"]) if found["name"] is None else (found["name"].lower(), found["rest"].strip())
        for found in COMMAND.finditer(re.sub(r"\r\n?", "\n", reply))
    ]


def read_actions(text: str, offered: Sequence[int]) -> list[Action]:
    text, actions = text.lower().strip(" \t`*."), list[Action]()
    allowed = {name: n for n in (*offered, RESET) for name in (ACTION_NAMES[n], f"action{n}")}
    while text or not actions:
        found = ACTION.match(text)
        number = allowed.get(found["word"] or "click") if found else None
        if not found or number is None or (number == CLICK and found["word"]):
            raise BadReply(f"{text[:20]!r} is not an action here. Choose from: {action_menu(offered)}.")
        action, times = Action(number, int(found["x"] or 0), int(found["y"] or 0)), int(found["times"] or 1)
        if max(action.x, action.y) > 63:
            raise BadReply(f"{action_text(action)} is off the board: x and y run from 0 to 63.")
        if not 0 < times <= MAX_BATCH - len(actions):
            raise BadReply(f"A batch holds 1 to {MAX_BATCH} actions.")
        actions += [action] * times
        text = text[found.end() :]
    return actions


def read_numbers(text: str) -> list[int]:
    return [int(digits[:9]) for digits in re.findall(r"\d+", text)]


def action_text(action: Action) -> str:
    return f"click {action.x},{action.y}" if action.id == CLICK else ACTION_NAMES[action.id]


def action_menu(offered: Sequence[int]) -> str:
    return ", ".join("click X,Y" if n == CLICK else ACTION_NAMES[n] for n in (*offered, RESET))
