"""The official ARC-AGI-3 score."""

from collections.abc import Sequence

MAX_LEVEL_SCORE = 115.0


def level_score(baseline: int, actions: int) -> float:
    return min(MAX_LEVEL_SCORE, 100 * (baseline / actions) ** 2) if actions else 0.0


def game_score(level_actions: Sequence[int], baselines: Sequence[int] | None) -> float | None:
    """0 to 100, from the actions spent on each cleared level. Level i weighs i."""
    if not baselines or len(level_actions) > len(baselines):
        return None
    scores = list(enumerate(map(level_score, baselines, level_actions), 1))
    earned = sum(weight * score for weight, score in scores)
    ceiling = sum(100 * weight for weight, score in scores if score)
    return min(earned, ceiling) / sum(range(len(baselines) + 1))
