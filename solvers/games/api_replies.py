"""A server's frames and scorecards, in the present API's words or in older ones."""

import logging
import operator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from arcprio import Array, GameState, Observation
from solvers.games.api_client import parse_json_object
from solvers.games.game import MAX_LEVEL_SCORE, GameIsOver, Scorecard

ACTIONS_OF_OLD_SERVERS = (1, 2, 3, 4, 5, 6)  # they do not say what a game offers
MAX_SERVER_LEVELS = 1000
MAX_SERVER_ACTIONS = 10**9


class FrameReply(NamedTuple):
    observation: Observation
    level_count: int
    guid: str | None


class ImpossibleFigure(ValueError):
    """A number that no game has."""


def bounded(count: Any, highest: int) -> int:
    if not 0 <= operator.index(count) <= highest:
        raise ImpossibleFigure(f"a count outside 0 to {highest:,}")
    return operator.index(count)


def parse_frame_reply(content: bytes) -> FrameReply:
    reply = parse_json_object(content)
    state = GameState(reply["state"])
    if not reply["frame"]:
        if state in (GameState.GAME_OVER, GameState.WIN):
            raise GameIsOver("the server refused an action because the game is over")
        raise ValueError("no frame")
    offered = reply.get("available_actions") or ACTIONS_OF_OLD_SERVERS
    levels = bounded(reply["levels_completed" if "levels_completed" in reply else "score"], MAX_SERVER_LEVELS)
    frames = [frame_from_rows(rows) for rows in reply["frame"]]
    observation = Observation(frames, tuple(map(api_action_number, offered)), state, levels)
    level_count = bounded(reply.get("win_levels") or reply.get("win_score") or 0, MAX_SERVER_LEVELS)
    return FrameReply(observation, level_count, reply.get("guid"))


def parse_opening_reply(content: bytes) -> FrameReply:
    reply = parse_frame_reply(content)
    if not reply.guid:
        raise ValueError("no guid")
    return reply


def frame_from_rows(rows: list[list[int]]) -> Array:
    """A colour outside the palette is folded into it: a game with one stray pixel can still be played."""
    if list(map(len, rows)) != [64] * 64:
        raise ValueError("not a 64x64 frame")
    try:  # faster than np.array
        return np.frombuffer(bytearray().join(map(bytes, rows)), np.uint8).reshape(64, 64) & 15
    except ValueError:  # a negative pixel
        return np.array(rows).astype(np.uint8) & 15


def api_action_number(action: int | str) -> int:
    return 0 if action == "RESET" else int(str(action).removeprefix("ACTION"))


def usable_baselines(values: Any) -> list[int] | None:
    """Servers write -1, or an empty list, where they have none."""
    if not isinstance(values, list) or not all(type(value) is int and value > 0 for value in values):
        return None
    if len(values) > MAX_SERVER_LEVELS or max(values, default=0) > MAX_SERVER_ACTIONS:
        disbelieved("baselines beyond any game's")
        return None
    return list(values) or None


@cache
def disbelieved(what: str) -> None:
    """The game can still be played, and we keep our own count of it."""
    logging.getLogger("arcprio").warning("Warning: ignored what the server sent: %s", what)


def stated_score(account: dict[str, Any]) -> float | None:
    score = account.get("score")
    if not isinstance(score, int | float):
        return None
    if not 0 <= score <= MAX_LEVEL_SCORE:
        disbelieved(f"a score of {score!s:.20}")
        return None
    return float(score)


def find_run_on_card(card: dict[str, Any], game_id: str, guid: str | None) -> Scorecard | None:
    """The first run of the game under `guid`; None if the card does not hold it in a form we know."""
    try:
        entry = next(entry for entry in card["environments"] if entry["id"] == game_id)
        run = next(run for run in entry.get("runs", [entry]) if run.get("guid", guid) == guid)
        levels = bounded(run["levels_completed"], MAX_SERVER_LEVELS)
        level_actions = [bounded(run["level_actions"][level], MAX_SERVER_ACTIONS) for level in range(levels)]
        listed = run.get("level_baseline_actions")
        baselines = usable_baselines(listed)
        score = None if listed and not baselines else stated_score(run)  # without baselines it says 0
        actions = bounded(run["actions"], MAX_SERVER_ACTIONS)
        return Scorecard(score, actions, level_actions, baselines, won=run.get("state") == "WIN")
    except ImpossibleFigure as error:
        disbelieved(f"a scorecard with {error}")
    except (StopIteration, LookupError, TypeError, ValueError, AttributeError):
        pass
    return None
