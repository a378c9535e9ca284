"""Tells a player what its actions did: a line for each, or for each run of equal ones, and the events."""

from collections import deque
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from arcprio import RESET, Action, Array, GameState, Observation
from solvers.players.bar import Budget
from solvers.players.changes import NO_CHANGE, change_between
from solvers.players.replies import action_text

MAX_HISTORY = 500  # actions whose frames are kept
MAX_BATCH_CHARACTERS = 4000  # a longer account gives way to the net change
STEPS_KEPT_AT_EACH_END = 2  # of an account that is too long
ONLY_THE_BAR = "only the bar shrank"


class Move(NamedTuple):
    number: int
    action: Action
    before: Array
    outcome: Observation


class Told(NamedTuple):
    move: Move
    text: str
    gist: str
    event: str  # which stops a batch
    after: Array  # the board on which it ended, before any next level was drawn


class Narrator:
    def __init__(self, first_frame: Array) -> None:
        self.budget = Budget()
        self.budget.begin_level(first_frame)
        self.history: deque[Move] = deque(maxlen=MAX_HISTORY)
        self.untold: list[Told] = []
        self.actions = self.level_began = 0
        self.in_vain = 0  # actions in a row that changed nothing but the budget
        self.has_left_out = False  # anything, since the board was last shown

    def observe(
        self, before: Observation, action: Action, after: Observation, is_astray: bool = False
    ) -> Told:
        self.actions += 1
        move = Move(self.actions, action, before.frame, after)
        self.history.append(move)
        has_cleared = after.levels_completed > before.levels_completed
        if is_astray:
            self.budget.begin_level(after.frame)
            told = Told(
                move, "the connection failed.", "", "Other actions may have been played.", after.frame
            )
        elif action.id == RESET:
            self.budget.observe(after.frame, is_restart=True)
            told = Told(move, "the level restarted.", "", "", after.frame)
        elif has_cleared and len(after.frames) == 1:
            told = Told(move, "the next level appeared.", "", "", before.frame)
        else:
            told = self.describe(move, after.frames[:-1] if has_cleared else after.frames)
        self.has_left_out |= is_astray or (action.id == RESET and before.state == GameState.NOT_FINISHED)
        if has_cleared:
            told = told._replace(event=f"LEVEL {after.levels_completed} CLEARED. Note what won it.")
            self.level_began = self.actions
            self.budget.begin_level(after.frame)
        elif after.state == GameState.GAME_OVER:
            told = told._replace(event="YOU DIED.")
        self.untold.append(told)
        return told

    def describe(self, move: Move, frames: Sequence[Array]) -> Told:
        before, after = move.before, np.asarray(frames[-1], np.uint8)
        has_run_out = self.budget.observe(after)
        spent = self.budget.spent_pixels(before, after)
        text, gist, is_whole = change_between(before, np.where(spent, before, after))
        self.in_vain = self.in_vain + 1 if text == NO_CHANGE else 0
        self.has_left_out |= not is_whole
        if text == NO_CHANGE and spent.any():
            text = ONLY_THE_BAR
        if any(((frame != before) & (frame != after)).any() for frame in frames[:-1]):
            note = f" [/animation shows more: {len(frames)} frames]"
            text, gist = text + note, gist + note
        event = "THE BAR RAN OUT and was refilled: you may have lost a life." if has_run_out else ""
        return Told(move, text, gist if text != ONLY_THE_BAR else text, event, after)

    def report(self, in_brief: bool = False) -> list[str]:
        """The lines for all that is untold. `in_brief` gives only the net change and the events."""
        untold, self.untold = self.untold, []
        lines = step_lines(untold)
        if len(lines) > 2 * STEPS_KEPT_AT_EACH_END and (
            in_brief or sum(map(len, lines)) > MAX_BATCH_CHARACTERS
        ):
            lines = [line for stretch in stretches(untold) for line in self.summary(stretch, in_brief)]
        if untold and (budget := self.budget.describe()):
            lines.append(budget)
        return lines

    def summary(self, stretch: list[Told], in_brief: bool) -> list[str]:
        first_kept = 0 if in_brief else STEPS_KEPT_AT_EACH_END
        last_kept = first_kept or (1 if stretch[-1].event else 0)
        middle = stretch[first_kept : len(stretch) - last_kept]
        if len(middle) < 2:
            return step_lines(stretch)
        net = change_between(middle[0].move.before, middle[-1].after)
        self.has_left_out |= not net.is_whole
        numbers = f"{middle[0].move.number}-{middle[-1].move.number}"
        line = f"{numbers}. {len(middle)} actions, whose steps are left out; the net change: {net.text}"
        return [*step_lines(stretch[:first_kept]), line, *step_lines(stretch[len(stretch) - last_kept :])]


def stretches(steps: list[Told]) -> list[list[Told]]:
    """Each ends with an event, or with the last step."""
    found: list[list[Told]] = [[]]
    for step in steps:
        found[-1].append(step)
        if step.event:
            found.append([])
    return [stretch for stretch in found if stretch]


def step_lines(steps: list[Told]) -> list[str]:
    def likeness(step: Told) -> object:
        return step.move.number if step.event or not step.gist else (step.move.action, step.gist)

    lines = []
    for _, alike in groupby(steps, likeness):
        *earlier, last = alike
        action = action_text(last.move.action)
        if earlier:
            numbers = f"{earlier[0].move.number}-{last.move.number}"
            which = "each time" if earlier[0].text == last.text else "each alike; the last"
            lines.append(f"{numbers}. {action}*{len(earlier) + 1}, {which}: {last.text}")
        else:
            lines.append(f"{last.move.number}. {action}: {last.text}\n{last.event}".rstrip())
    return lines
