"""A recording's steps, packed small enough to sit inside the HTML player."""

import base64
import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from arcprio import GROUPS, ArcprioError, Array, segment
from solvers.runs.loop import RunResult
from solvers.runs.recorder import strict_json
from solvers.runs.recording import RecordedStep

MAX_PLAYER_STEPS = 200_000
PLAYER_CHUNK_STEPS = 250
PLAYER_BYTES_PER_STEP = 1200
PLAYER_BYTES_AT_LEAST = 4_800_000
BELIEF_KEYS = ("mask", "objects", "goal", "mode", "plan", "path")
SHOWN_TELEMETRY_KEYS = ("segment", "features", "group", "weights", "graph_size", "state")


def packed_text(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 6)).decode()


class PlayerData:
    """Step t shows a frame, the decision then taken on it, and that decision's reward.

    A picture has a byte per pixel: the colour, plus 16 x (1 + the priority group) where that is known.
    """

    def __init__(self) -> None:
        self.pictures: list[bytes] = []  # compressed
        self.facts: list[dict[str, Any]] = []
        self.details: list[dict[str, Any]] = []
        self.marks: list[tuple[int, str]] = []
        self.frame: Array = np.zeros((64, 64), np.uint8)
        self.belief: dict[str, Any] = {}
        self.priorities: dict[str, Any] = {}  # by state: telemetry gives them only on a first visit
        self.has_frames = False

    def __call__(self, step: RecordedStep, run: RunResult) -> None:
        if len(self.facts) > MAX_PLAYER_STEPS:
            raise ArcprioError(f"the player holds {MAX_PLAYER_STEPS:,} actions; replay without --html")
        if self.facts:
            self.add_decision(step)
            if step.levels_completed != self.facts[-1]["levels"]:
                self.priorities.clear()
                won = step.levels_completed > self.facts[-1]["levels"]
                self.marks.append((len(self.facts), str(step.levels_completed) if won else "restart"))
        if step.frame is not None:
            self.frame, self.has_frames = step.frame, True
        self.pictures.append(zlib.compress(self.frame.tobytes(), 1))
        self.facts.append({"levels": step.levels_completed, "state": step.state.value})
        self.details.append({})

    def add_decision(self, step: RecordedStep) -> None:
        telemetry = step.telemetry
        self.facts[-1]["action"] = [min(max(number, -1), 64) for number in step.action]
        if len(self.details) > 1 and telemetry.get("reward") is not None:
            self.details[-2]["reward"] = telemetry["reward"]
        if isinstance(changes := telemetry.get("belief"), dict):
            self.belief = self.belief | {key: changes[key] for key in BELIEF_KEYS if key in changes}
        self.details[-1] = {key: telemetry[key] for key in SHOWN_TELEMETRY_KEYS if key in telemetry}
        self.details[-1] |= self.belief
        with suppress(IndexError, KeyError, TypeError, ValueError, OverflowError):  # none, or not ours
            self.pictures[-1] = zlib.compress(self.frame_with_groups(telemetry).tobytes(), 1)

    def frame_with_groups(self, telemetry: dict[str, Any]) -> Array:
        state = str(telemetry["state"])
        if stated := telemetry.get("priorities"):
            self.priorities[state] = np.array([stated["pixels"], stated["groups"]], np.int32)
        pixels, groups = self.priorities[state]
        segments = segment(self.frame)
        shade = np.zeros(len(segments), np.uint8)
        shade[segments.labels.ravel()[pixels]] = 16 * (1 + groups.clip(0, GROUPS - 1))
        return np.asarray(self.frame | shade[segments.labels])

    def pack(self) -> dict[str, Any]:
        """Over the size limit, pictures and details are kept for every 2nd step, then every 4th, ..."""
        limit, stride = max(PLAYER_BYTES_AT_LEAST, PLAYER_BYTES_PER_STEP * len(self.facts)), 1
        starts = range(0, len(self.facts), PLAYER_CHUNK_STEPS)
        while True:
            chunks = [self.pack_chunk(start, stride) for start in starts]
            if sum(len(part) for chunk in chunks for part in chunk) <= limit or stride > PLAYER_CHUNK_STEPS:
                break
            stride *= 2
        sizes = {"count": len(self.facts), "chunkSteps": PLAYER_CHUNK_STEPS, "stride": stride}
        return {**sizes, "marks": self.marks, "chunks": chunks}

    def pack_chunk(self, start: int, stride: int) -> tuple[str, str]:
        """Each picture as its difference from the one before, and only the details that changed."""
        steps = range(start, min(start + PLAYER_CHUNK_STEPS, len(self.facts)))
        kept = steps[::stride]
        pictures = np.array([np.frombuffer(zlib.decompress(self.pictures[t]), np.uint8) for t in kept])
        pictures[1:] ^= pictures[:-1].copy()
        before: dict[str, Any] = {}
        changes = []
        for now in (self.details[t] for t in kept):
            changes.append({key: now.get(key) for key in now | before if now.get(key) != before.get(key)})
            before = now
        text = strict_json({"facts": [self.facts[t] for t in steps], "changes": changes})
        return packed_text(pictures.tobytes()), packed_text(text.encode())
