"""The far side of a language model's Python session. Variables last from one program to the next."""

import io
import traceback
from collections import deque
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import numpy as np

from arcprio import segment
from solvers.players.narrator import MAX_HISTORY
from solvers.players.things import clipped

MAX_OUTPUT_CHARACTERS = 4000


class LevelEnded(BaseException):
    """Stops a program, as it does a batch."""


def serve_session(pipe: Any) -> None:
    """Receives (code or the last batch's verdict, new moves, the board); sends ("act" or "done", text)."""
    history: deque[object] = deque(maxlen=MAX_HISTORY)

    def receive() -> Any:
        message, moves, scope["frame"] = pipe.recv()
        history.extend(moves)
        scope["history"] = list(history)
        return message

    def act(*actions: str) -> Any:
        pipe.send(("act", " ".join(actions)))
        verdict = receive()
        if verdict is not True:
            raise ValueError(verdict) if verdict else LevelEnded
        return scope["frame"]

    scope: dict[str, Any] = {"__name__": "__main__", "np": np, "segment": segment, "act": act}
    while True:
        code, output = receive(), io.StringIO()
        try:
            with redirect_stdout(output), redirect_stderr(output):
                exec(compile(code, "program", "exec"), scope)
        except LevelEnded:
            output.write("The program was stopped there.")
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [at.lineno for at in frames if at.filename == "program"]
            output.write(f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else ""))
        pipe.send(("done", clipped(output.getvalue(), MAX_OUTPUT_CHARACTERS)))
