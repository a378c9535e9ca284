"""Runs a language model's Python in a session of its own, and plays the actions that it asks for."""

import time

from solvers.base.child import Child, ChildFailed
from solvers.players.dialogue import Dialogue, Playing
from solvers.players.replies import BadReply
from solvers.players.session import serve_session

PROGRAM_SECONDS = 30.0
PROGRAM_MEGABYTES = 1024
MAX_PROGRAM_ACTIONS = 300

PROGRAM_RULES = f"""
A ```python block runs in a session that keeps its variables, for up to {PROGRAM_SECONDS:g} s, and you see \
what it prints. It has np; frame, the board as an array [y, x]; history, a list of moves with .number, \
.action (id, x, y), .before, .outcome.frame, .outcome.frames and .outcome.levels_completed; segment(frame), \
with .labels[y, x] and the arrays .colour, .area, .left, .top, .width, .height; and act("up left*3"), which \
plays a batch and returns the new frame. Whatever stops a batch stops the program."""


class Programs:
    def __init__(self, dialogue: Dialogue) -> None:
        self.dialogue = dialogue
        self.session: Child | None = None
        self.moves_sent = 0

    def run(self, code: str) -> Playing:
        dialogue, narrator = self.dialogue, self.dialogue.narrator
        if not self.session:
            self.session, self.moves_sent = Child(serve_session, confined_mb=PROGRAM_MEGABYTES), 0
        message: str | bool = code  # then the last batch's verdict, or what was wrong with it
        as_planned, remarks = True, list[str]()
        seconds, last_action = PROGRAM_SECONDS, narrator.actions + MAX_PROGRAM_ACTIONS
        while True:
            started = time.monotonic()
            moves = [move for move in narrator.history if move.number > self.moves_sent]
            self.session.send((message, moves, dialogue.seen.frame))
            self.moves_sent = narrator.actions
            try:
                kind, text = self.session.receive(seconds)
                if (seconds := seconds - (time.monotonic() - started)) < 0:
                    raise ChildFailed("ran out of time")
            except ChildFailed as failure:
                self.close()
                raise BadReply(f"the program {failure}, and its variables are lost.") from None
            if kind == "done":
                dialogue.news += [
                    *narrator.report(in_brief=True),
                    *remarks,
                    f"Output: {text.strip() or '(none)'}",
                ]
                return as_planned
            try:
                if narrator.actions >= last_action:
                    raise BadReply(f"one program may play {MAX_PROGRAM_ACTIONS} actions")
                if as_planned:
                    as_planned, remarks = yield from dialogue.play_actions(text)
                message = as_planned
            except BadReply as fault:
                message = str(fault)

    def close(self) -> None:
        if self.session:
            self.session.close()
            self.session = None
