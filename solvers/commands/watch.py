"""`play --watch`: the game, live in the terminal."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from arcprio import CLICK, RESET, Action, ArcprioError
from solvers.base.colours import frame_for_terminal
from solvers.reports.run_text import format_score
from solvers.runs.loop import Step, StepListener


def describe_action(action: Action) -> str:
    return {RESET: "reset", CLICK: f"click {action.x},{action.y}"}.get(action.id, f"key {action.id}")


class TerminalScreen:
    """Draws each step over the one before, on standard error, at most `speed` steps a second."""

    def __init__(self, speed: float) -> None:
        self.pause, self.next_step, self.height = 1 / speed, 0.0, 0

    def __call__(self, step: Step) -> None:
        if step.observation is None:
            return
        columns = shutil.get_terminal_size().columns
        result = step.result
        status = (
            f"action {result.actions}  levels {result.levels_completed}/{result.level_count}  "
            f"score {format_score(result.score)}  {describe_action(step.action)}"
        )
        lines = frame_for_terminal(step.observation.frame)
        lines.append(status[: columns - 1])
        time.sleep(max(0.0, self.next_step - time.monotonic()))
        self.next_step = time.monotonic() + self.pause
        back_up = f"\x1b[{self.height}A" if self.height else ""
        sys.stderr.write(f"\r{back_up}" + "".join(f"{line}\x1b[K\n" for line in lines) + "\x1b[J")
        sys.stderr.flush()
        self.height = len(lines)


@contextmanager
def watch_in_terminal(speed: float) -> Iterator[StepListener]:
    if not sys.stderr.isatty():
        raise ArcprioError("--watch needs a terminal; elsewhere use --record FILE, then `replay FILE --html`")
    sys.stderr.write("\x1b[?25l")  # hide the cursor
    try:
        yield TerminalScreen(speed)
    finally:
        sys.stderr.write("\n\x1b[0m\x1b[?25h")
        sys.stderr.flush()
