"""Writes a run in the official recording format: one JSON line per action."""

import gzip
import json
import uuid
from contextlib import suppress
from datetime import datetime, timezone
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import CLICK, ArcprioError, Array, Observation
from solvers.base.errors import reporting_faults_of
from solvers.runs.loop import Step

RECORDING_VERSION = 1


class FrameEncoder:
    """JSON for a frame, much faster than `json.dumps`: two characters a pixel, in a template."""

    DIGITS = np.frombuffer(b"".join(b"%2d" % colour for colour in range(16)), np.uint16)

    def __init__(self) -> None:
        row = b"[" + b",".join([b" 0"] * 64) + b"]"
        self.text = bytearray(b"[" + b",".join([row] * 64) + b"]")
        self.pixels: Array = np.ndarray((64, 64), np.uint16, self.text, offset=2, strides=(len(row) + 1, 3))

    def encode(self, frame: Array) -> bytes:
        self.pixels[:] = self.DIGITS.take(frame)
        return bytes(self.text)


def plain_json_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


STRICT_JSON_ENCODER = json.JSONEncoder(
    separators=(",", ":"), default=plain_json_value, allow_nan=False, check_circular=False
)


def strict_json(document: Any) -> str:
    """Compact, and with null for NaN and infinity, which JSON lacks."""
    try:
        return STRICT_JSON_ENCODER.encode(document)
    except ValueError:
        loose = json.dumps(document, default=plain_json_value)
        return strict_json(json.loads(loose, parse_constant=lambda _: None))


class RunRecorder:
    """A listener. Each line reaches the file at once, so that a killed run's recording still opens."""

    def __init__(self, path: Path) -> None:
        self.path, self.guid, self.encoder = path, str(uuid.uuid4()), FrameEncoder()
        self.file: BufferedIOBase | None = None  # opened late: a run that never starts overwrites nothing
        self.last = Observation([], [])

    def __call__(self, step: Step) -> None:
        line = self.line_for(step)
        with reporting_faults_of(self.path, "write"):
            self.file = self.file or self.open()
            self.file.write(line)
            self.file.flush()

    def open(self) -> BufferedIOBase:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return gzip.open(self.path, "wb", 1) if self.path.suffix.lower() == ".gz" else self.path.open("wb")

    def close(self) -> None:
        with suppress(OSError):  # every line has been flushed, or its failure reported
            if self.file:
                self.file.close()

    def line_for(self, step: Step) -> bytes:
        action, result = step.action, step.result
        self.last = step.observation or self.last
        ours: dict[str, Any] = {"agent_seconds": result.agent_seconds, "game_seconds": result.game_seconds}
        if self.file is None:
            ours |= {"version": RECORDING_VERSION, "agent": result.agent, "seed": result.seed}
        if result.lost_replies:  # only the server knew whether those actions were applied
            ours |= {name: getattr(result, name) for name in ("lost_replies", "actions", "level_actions")}
        event = {
            "timestamp": datetime.now(timezone.utc).isoformat(),
            "arcprio": ours,
            "telemetry": step.telemetry,
            "data": {
                "game_id": result.game_id,
                "state": self.last.state.value,
                "levels_completed": self.last.levels_completed,
                "win_levels": result.level_count,
                "action_input": {
                    "id": action.id,  # the engine's own models read numbers, and not names
                    "data": {"x": action.x, "y": action.y} if action.id == CLICK else {},
                    "reasoning": None,
                },
                "guid": self.guid,
                "full_reset": self.file is None,
                "available_actions": list(self.last.available_actions),
            },
        }
        try:
            head = strict_json(event).removesuffix("}}").encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise ArcprioError(f"agent {result.agent}: its telemetry is not JSON: {error}") from error
        frames = map(self.encoder.encode, step.observation.frames if step.observation else ())
        return b'%s,"frame":[%s]}}\n' % (head, b",".join(frames))
