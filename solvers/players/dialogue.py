"""Play as a dialogue: the game is told in words, and the player answers with commands."""

from collections import deque
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arcprio import RESET, Action, Array, GameState, Observation, needs_reset, offered_actions
from solvers.players.bar import BudgetBar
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
from solvers.players.view import (
    NO_CHANGE,
    clipped,
    describe_animation,
    describe_board,
    describe_change,
    describe_grid,
    describe_map,
)

MAX_HISTORY = 500  # actions whose frames are kept

Playing = Generator[Action, None, bool]  # yields actions, and returns whether all went on as planned


class Move(NamedTuple):
    number: int
    action: Action
    before: Array
    outcome: Observation


class Dialogue(Guest):
    """A subclass supplies `ask` and `show_picture`."""

    def __init__(self) -> None:
        self.bar = BudgetBar()
        self.history: deque[Move] = deque(maxlen=MAX_HISTORY)
        self.news: list[str] = []  # what the player has yet to be told
        self.notes = self.reasoning = self.complaint = ""
        self.actions = self.level_began = self.bad_replies = self.idle_replies = self.in_vain = 0
        self.is_astray = self.may_reset = False
        self.conversation = self.converse()

    def ask(self, news: str, is_board_new: bool) -> str:
        """The player's reply."""
        raise NotImplementedError

    def show_picture(self) -> str:
        raise NotImplementedError

    def lose_track(self) -> None:
        self.is_astray = True

    def act(self, observation: Observation) -> Action:
        self.seen, self.reasoning = observation, ""
        return next(self.conversation)

    def telemetry(self) -> dict[str, Any]:
        return {"reasoning": self.reasoning.strip(), "notes": self.notes} if self.reasoning else {}

    def situation(self, board_characters: int = 100_000) -> str:
        board = f"{describe_map(self.seen.frame)}Objects:\n{describe_board(self.seen.frame)}"
        return (
            f"Level {self.seen.levels_completed + 1}, {self.actions - self.level_began} actions in.\n"
            f"{clipped(board, board_characters)}\n"
            + (f"Your notes: {self.notes}\n" if self.notes else "")
            + f"Actions: {action_menu(offered_actions(self.seen))}."
        )

    def converse(self) -> Generator[Action, None, None]:
        self.bar.begin_level(self.seen.frame)
        while True:
            if needs_reset(self.seen):
                yield from self.play_one(Action(RESET))
                continue
            news, self.news = "\n".join(self.news), []
            reply = self.ask(news, is_board_new=not self.idle_replies)
            self.idle_replies += 1
            self.reasoning += reply + "\n"
            try:
                yield from self.obey(commands_in(reply))
                self.bad_replies = 0
            except BadReply as fault:
                self.bad_replies, self.complaint = self.bad_replies + 1, str(fault)
                self.news.append(f"Not done: {fault}")

    def obey(self, commands: list[tuple[str, str]]) -> Generator[Action, None, None]:
        if not commands:
            raise BadReply("your reply has no command. Begin a line with /act, then name the actions.")
        as_planned = True
        for name, text in commands:
            if name not in ("act", "python"):
                self.news.append(self.answer(name, text))
            elif as_planned:
                as_planned = yield from (self.play_batch if name == "act" else self.run_program)(text)

    def answer(self, name: str, text: str) -> str:
        numbers = read_numbers(text)
        if name in ("note", "notes"):
            self.notes = text[:MAX_NOTE_CHARACTERS]
            return "Noted." if self.notes == text else f"Noted the first {MAX_NOTE_CHARACTERS} characters."
        if name == "picture":
            return self.show_picture()
        if name == "grid":
            if len(numbers) not in (0, 4) or max(numbers, default=0) > 63:
                raise BadReply("/grid takes nothing, or two corners from 0,0 to 63,63.")
            corners = np.sort(np.reshape(numbers, (-1, 2)), axis=0)
            return describe_grid(self.seen.frame, *corners.ravel().tolist())
        if name == "animation":
            for move in reversed(self.history):
                if numbers in ([], [move.number]):
                    return describe_animation([move.before, *move.outcome.frames])
            raise BadReply(f"/animation takes the number of one of the last {MAX_HISTORY} actions played.")
        raise BadReply(f"there is no /{name[:20]}. The commands: /act, /grid, /animation, /picture, /note.")

    def run_program(self, code: str) -> Playing:
        raise BadReply("programs are not run here. Use /act.")

    def play_batch(self, text: str) -> Playing:
        actions, self.in_vain = read_actions(text, offered_actions(self.seen)), 0
        for played, action in enumerate(actions, 1):
            if action.id == RESET and not self.may_reset:
                self.news.append("The level is at its start already, so reset was left out.")
            elif not (yield from self.play_one(action)) or (self.in_vain >= MAX_IN_VAIN and actions[played:]):
                if played < len(actions):
                    self.news.append(f"The batch stopped there, with {len(actions) - played} unplayed.")
                return False
        return True

    def play_one(self, action: Action) -> Playing:
        before, self.is_astray = self.seen, False
        yield action
        self.actions, self.idle_replies = self.actions + 1, 0
        after, ending = self.seen, ""
        self.history.append(Move(self.actions, action, before.frame, after))
        has_cleared = after.levels_completed > before.levels_completed
        self.may_reset = action.id != RESET and not has_cleared and not self.is_astray
        if self.is_astray:
            change, ending = "the connection failed.", "Other actions may have been played."
        elif action.id == RESET:
            change = "the level restarted."
        elif has_cleared and len(after.frames) == 1:
            change = "the next level appeared."
        else:
            frames = after.frames[:-1] if has_cleared else after.frames
            change, ran_out = self.describe(before.frame, action, frames)
            ending = "THE BAR RAN OUT and was refilled: you may have lost a life." * ran_out
        if has_cleared:
            ending = f"LEVEL {after.levels_completed} CLEARED. Note what won it."
            self.level_began = self.actions
            self.bar.begin_level(after.frame)
        if after.state == GameState.GAME_OVER:
            ending = "YOU DIED."
        self.news.append(f"{self.actions}. {action_text(action)}: {change}\n{ending}".rstrip())
        return not ending

    def describe(self, before: Array, action: Action, frames: Sequence[Array]) -> tuple[str, bool]:
        """The change, with the budget bar told apart; and whether that ran out."""
        after = frames[-1]
        reading, ran_out = self.bar.read(before, action, after)
        text = describe_change(before, np.where(self.bar.counter.mask, before, after))
        self.in_vain = self.in_vain + 1 if text == NO_CHANGE else 0
        if any(((frame != before) & (frame != after)).any() for frame in frames[:-1]):
            reading += f" [/animation shows more: {len(frames)} frames]"
        return text + reading, ran_out
