"""A recording's steps, packed small enough to sit inside the HTML player."""

import zlib
from contextlib import suppress
from typing import Any

import numpy as np

from arcprio import FEATURE_NAMES, GROUPS, ArcprioError, Array, segment
from solvers.reports.page import packed
from solvers.reports.timeline import EVENTS, Move, Timeline
from solvers.runs.loop import RunResult
from solvers.runs.recorder import strict_json
from solvers.runs.recording import RecordedStep

MAX_PLAYER_STEPS = 200_000
CHUNK_STEPS = 250
MAX_DRAWN_WEIGHT = 1e100  # beyond it a learner has diverged
BYTES_PER_STEP, BYTES_AT_LEAST = 1180, 4_700_000
BELIEF_KEYS = ("mask", "objects", "goal", "mode", "plan", "plan_length", "path")
STEP_KEYS = ("segment", "features", "feature_names", "group", "weights", "graph_size", "predicted")
LASTING_KEYS = ("reasoning", "notes", "tokens", "fallback")  # a model speaks once for a batch of actions


def doing(move: Move) -> str | None:
    """What the timeline says was going on: the agent's own word for it, or who played in its place."""
    if move.player != move.run.agent:
        return f"played by {move.player}"
    return str(move.told["mode"]) if move.told.get("mode") else None


class PlayerData(Timeline):
    """Step t shows a frame, the decision then taken on it, and what came of that.

    A picture has a byte per pixel: the colour, plus 16 x (1 + the priority group) where that is known.
    """

    def __init__(self) -> None:
        super().__init__()
        self.pictures: list[bytes] = []  # compressed
        self.details: list[dict[str, Any]] = []
        self.shown: Array = np.zeros((64, 64), np.uint8)
        self.lasting: dict[str, Any] = {}
        self.priorities: dict[str, Any] = {}  # by state: telemetry gives them only on a first visit
        self.ranked_at: dict[str, int] = {}  # the step at which each state's were given
        self.weight_rows: list[list[float]] = []  # the step, then the weights
        self.feature_names: list[str] = list(FEATURE_NAMES)
        self.has_frames = False

    def __call__(self, step: RecordedStep, run: RunResult) -> None:
        if len(self.moves) > MAX_PLAYER_STEPS:
            raise ArcprioError(f"the player holds {MAX_PLAYER_STEPS:,} actions; replay without --html")
        super().__call__(step, run)
        if self.details:
            self.add_decision(step.telemetry)
            if step.levels_completed != self.moves[-2].levels_completed:
                self.priorities.clear()
        if step.frame is not None:
            self.shown, self.has_frames = step.frame, True
        self.pictures.append(zlib.compress(self.shown.tobytes(), 1))
        self.details.append({})

    def add_decision(self, telemetry: dict[str, Any]) -> None:
        self.lasting |= {key: telemetry[key] for key in LASTING_KEYS if key in telemetry}
        if "reasoning" in telemetry:
            self.lasting["reasoned_at"] = len(self.details) - 1
        self.details[-1] = {key: telemetry[key] for key in STEP_KEYS if key in telemetry} | self.lasting
        self.details[-1] |= {key: self.belief[key] for key in BELIEF_KEYS if key in self.belief}
        if self.solved is not None:
            self.details[-1]["solved"] = self.solved.ravel().tolist()
        with suppress(IndexError, KeyError, TypeError, ValueError, OverflowError):  # none, or not ours
            self.pictures[-1] = zlib.compress(self.frame_with_groups(telemetry).tobytes(), 1)
            self.details[-1]["ranked_at"] = self.ranked_at[str(telemetry["state"])]
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            weights = list(map(float, telemetry["weights"]))
            if all(abs(weight) < MAX_DRAWN_WEIGHT for weight in weights):
                self.weight_rows.append([len(self.details), *weights])
                self.feature_names = list(map(str, telemetry.get("feature_names", FEATURE_NAMES)))

    def frame_with_groups(self, telemetry: dict[str, Any]) -> Array:
        state = str(telemetry["state"])
        if stated := telemetry.get("priorities"):
            self.priorities[state] = np.array([stated["pixels"], stated["groups"]], np.int32)
            self.ranked_at[state] = len(self.details) - 1
        pixels, groups = self.priorities[state]
        segments = segment(self.shown)
        shade = np.zeros(len(segments), np.uint8)
        shade[segments.labels.ravel()[pixels]] = 16 * (1 + groups.clip(0, GROUPS - 1))
        return np.asarray(self.shown | shade[segments.labels])

    def pack(self) -> dict[str, Any]:
        """Over the size limit, pictures and details are kept for every 2nd step, then every 4th, ..."""
        count = len(self.moves)
        limit, stride = max(BYTES_AT_LEAST, BYTES_PER_STEP * count), 1
        while True:
            chunks = [self.pack_chunk(start, stride) for start in range(0, count, CHUNK_STEPS)]
            if sum(len(part) for chunk in chunks for part in chunk) <= limit or stride > CHUNK_STEPS:
                break
            stride *= 2
        moves = [
            {
                "action": [min(max(number, -1), 64) for number in move.action],
                "opens": move.number == 0,
                **{key: getattr(move, key) for key in ("levels_completed", "reward", "prediction", "events")},
                "state": move.state.value,
                "cause": move.cause_of_death,
                "doing": doing(move),
            }
            for move in self.moves
        ]
        return {
            "chunkSteps": CHUNK_STEPS,
            "stride": stride,
            "chunks": chunks,
            "moves": packed(strict_json(moves).encode()),
            "events": EVENTS,
            "predicts": stride == 1 and any("predicted" in detail for detail in self.details),
        }

    def pack_chunk(self, start: int, stride: int) -> tuple[str, str]:
        """Each picture as its difference from the one before, and only the details that changed."""
        kept = range(start, min(start + CHUNK_STEPS, len(self.moves)), stride)
        pictures = np.array([np.frombuffer(zlib.decompress(self.pictures[t]), np.uint8) for t in kept])
        pictures[1:] ^= pictures[:-1].copy()
        before: dict[str, Any] = {}
        changes = []
        for now in (self.details[t] for t in kept):
            changes.append({key: now.get(key) for key in now | before if now.get(key) != before.get(key)})
            before = now
        return packed(pictures.tobytes()), packed(strict_json(changes).encode())
