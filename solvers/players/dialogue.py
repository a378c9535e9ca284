"""Play as a dialogue: the game is told in words, and the player answers with commands."""

from collections.abc import Generator
from typing import Any

import numpy as np

from arcprio import RESET, Action, Observation, needs_reset, offered_actions
from solvers.players.changes import describe_animation
from solvers.players.narrator import MAX_HISTORY, Narrator
from solvers.players.protocol import Guest
from solvers.players.replies import (
    MAX_IN_VAIN,
    MAX_NOTE_CHARACTERS,
    BadReply,
    action_menu,
    action_text,
    commands_in,
    read_actions,
    read_numbers,
)
from solvers.players.view import describe_board, describe_grid

Playing = Generator[Action, None, bool]  # yields actions, and returns whether all went on as planned


class Dialogue(Guest):
    """A subclass supplies `ask` and `show_picture`."""

    narrator: Narrator  # from the first frame on

    def __init__(self) -> None:
        self.news: list[str] = []  # what the player has yet to be told
        self.notes = self.reasoning = self.complaint = ""
        self.lessons: dict[int, str] = {}  # how each level was won, by its number
        self.bad_replies = self.idle_replies = 0  # in a row
        self.level_shown = -1
        self.offered: list[int] = []  # as the player was last told
        self.is_astray = self.may_reset = False
        self.watched: tuple[Observation, Action] | None = None
        self.conversation = self.converse()

    def ask(self, news: str, opens_level: bool) -> str:
        """The player's reply."""
        raise NotImplementedError

    def show_picture(self) -> str:
        raise NotImplementedError

    def lose_track(self) -> None:
        self.is_astray = True

    def act(self, observation: Observation) -> Action:
        self.see(observation)
        self.reasoning = ""
        return next(self.conversation)

    def watch(self, observation: Observation, action: Action) -> None:
        self.see(observation)
        self.watched = observation, action

    def see(self, observation: Observation) -> None:
        if not hasattr(self, "narrator"):
            self.narrator = Narrator(observation.frame)
        self.seen = observation
        if self.watched:
            self.take_in(*self.watched)
            self.watched = None

    def take_in(self, before: Observation, action: Action) -> bool:
        """Of the action that has just been played. False if something happened that stops a batch."""
        told = self.narrator.observe(before, action, self.seen, self.is_astray)
        has_cleared = self.seen.levels_completed > before.levels_completed
        self.may_reset = action.id != RESET and not has_cleared and not self.is_astray
        if has_cleared:
            self.lessons[self.seen.levels_completed] = f"won by {action_text(action)}: {told.text}"
        return not told.event

    def telemetry(self) -> dict[str, Any]:
        return {"reasoning": self.reasoning.strip(), "notes": self.notes} if self.reasoning else {}

    def situation(self) -> str:
        narrator, self.offered = self.narrator, offered_actions(self.seen)
        narrator.has_left_out = False
        return (
            f"Level {self.seen.levels_completed + 1}, {narrator.actions - narrator.level_began} actions in.\n"
            f"{describe_board(self.seen.frame)}\nActions: {action_menu(self.offered)}."
        )

    def opening_words(self) -> list[str]:
        if self.narrator.actions:
            return ["Another player began this game, and you take over. So far:", *self.narrator.report(True)]
        return ["You join a game that is under way." if self.is_astray else "The game begins."]

    def converse(self) -> Generator[Action, None, None]:
        self.news += self.opening_words()
        while True:
            if needs_reset(self.seen):
                yield from self.play_one(Action(RESET))
                self.news += self.narrator.report()
                continue
            opens_level, self.level_shown = (
                self.level_shown != self.seen.levels_completed,
                self.seen.levels_completed,
            )
            if opens_level or self.narrator.has_left_out or self.offered != offered_actions(self.seen):
                self.news.append(self.situation())
            news, self.news = "\n".join(self.news), []
            reply = self.ask(news, opens_level)
            self.idle_replies += 1
            self.reasoning += reply + "\n"
            commands = commands_in(reply)
            if opens_level and self.level_shown in self.lessons:
                self.lessons[self.level_shown] += "".join(
                    f". You noted: {text[:MAX_NOTE_CHARACTERS]}" for name, text in commands if name == "note"
                )
            try:
                yield from self.obey(commands)
                self.bad_replies = 0
            except BadReply as fault:
                self.bad_replies, self.complaint = self.bad_replies + 1, str(fault)
                self.news += [*self.narrator.report(in_brief=True), f"Not done: {fault}"]

    def obey(self, commands: list[tuple[str, str]]) -> Generator[Action, None, None]:
        if not commands:
            raise BadReply("your reply has no command. Begin a line with /act, then name the actions.")
        as_planned = True
        for name, text in commands:
            if name not in ("act", "python"):
                self.news.append(self.answer(name, text))
            elif as_planned:
                as_planned = yield from (self.play_batch if name == "act" else self.run_program)(text)
            else:
                self.news.append(f"A later /{name} was not played, as the one before it stopped early.")

    def answer(self, name: str, text: str) -> str:
        numbers = read_numbers(text)
        if name in ("note", "notes"):
            self.notes = text[:MAX_NOTE_CHARACTERS]
            return "Noted." if self.notes == text else f"Noted the first {MAX_NOTE_CHARACTERS} characters."
        if name == "board":
            return self.situation()
        if name == "picture":
            return self.show_picture()
        if name == "grid":
            if len(numbers) not in (0, 4) or max(numbers, default=0) > 63:
                raise BadReply("/grid takes nothing, or two corners from 0,0 to 63,63.")
            corners = np.sort(np.reshape(numbers, (-1, 2)), axis=0)
            return describe_grid(self.seen.frame, *corners.ravel().tolist())
        if name == "animation":
            for move in reversed(self.narrator.history):
                if numbers in ([], [move.number]):
                    return describe_animation([move.before, *move.outcome.frames])
            raise BadReply(f"/animation takes the number of one of the last {MAX_HISTORY} actions played.")
        raise BadReply(
            f"there is no /{name[:20]}. The commands: /act, /board, /grid, /animation, /picture, /note."
        )

    def run_program(self, code: str) -> Playing:
        raise BadReply("programs are not run here. Use /act.")

    def play_batch(self, text: str) -> Playing:
        as_planned, remarks = yield from self.play_actions(text)
        self.news += [*self.narrator.report(), *remarks]
        return as_planned

    def play_actions(self, text: str) -> Generator[Action, None, tuple[bool, list[str]]]:
        """Returns whether all were played and nothing happened, and what the player must be told of that."""
        actions, remarks = read_actions(text, offered_actions(self.seen)), []
        self.narrator.in_vain = 0
        for played, action in enumerate(actions, 1):
            unplayed = len(actions) - played
            if action.id == RESET and not self.may_reset:
                remarks.append("The level is at its start already, so reset was left out.")
            elif not (yield from self.play_one(action)) or (
                unplayed and self.narrator.in_vain >= MAX_IN_VAIN
            ):
                if unplayed:
                    remarks.append(f"The batch stopped there, with {unplayed} unplayed.")
                return False, remarks
        return True, remarks

    def play_one(self, action: Action) -> Playing:
        before, self.is_astray = self.seen, False
        yield action
        self.idle_replies = 0
        return self.take_in(before, action)
