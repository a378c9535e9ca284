"""Bootstrap intervals and a paired test. A sample is one array per game, of one value per seed."""

from collections.abc import Iterator, Sequence

import numpy as np

from arcprio import Array

RESAMPLE_COUNT = 10_000
BLOCK_VALUES = 2_000_000
MAX_EXACT_PAIRS = 13


def mean_over_games(sample: Sequence[Array]) -> float:
    """Every game weighs the same, however many runs it has."""
    return float(np.mean([values.mean() for values in sample]))


def resample_blocks(width: int) -> Iterator[tuple[int, int]]:
    """Shapes that add up to RESAMPLE_COUNT rows, each small in memory."""
    rows = max(1, BLOCK_VALUES // width)
    for start in range(0, RESAMPLE_COUNT, rows):
        yield min(rows, RESAMPLE_COUNT - start), width


def bootstrap_means(values: Array, rng: np.random.Generator) -> Array:
    """Draws n - 1 of n: drawing n would make the variance too small by a factor (n - 1) / n."""
    blocks = resample_blocks(max(len(values) - 1, 1))
    return np.concatenate([rng.choice(values, shape).mean(axis=1) for shape in blocks])


def interval_over_seeds(sample: Sequence[Array]) -> list[float] | None:
    """95%, for the mean on these very games: seeds are resampled within each game."""
    if max(map(len, sample)) < 2:
        return None
    rng = np.random.default_rng(0)
    means = sum(bootstrap_means(values, rng) for values in sample) / len(sample)
    return [float(bound) for bound in np.quantile(means, [0.025, 0.975])]


def interval_over_games(sample: Sequence[Array]) -> list[float] | None:
    """95%, for the mean on other games like these: whole games are resampled."""
    return interval_over_seeds([np.array([values.mean() for values in sample])])


def sign_flip_p(differences: Sequence[Array]) -> float:
    """Two-sided: how often the mean gap is as large when each pair's two agents are swapped at random."""
    terms = np.concatenate([values / len(values) for values in differences])
    terms = terms[terms != 0]
    threshold = abs(terms.sum()) - 1e-9 * np.abs(terms).sum()
    if len(terms) <= MAX_EXACT_PAIRS:
        flips = np.arange(2 ** len(terms))[:, None] >> np.arange(len(terms)) & 1
        return float(np.mean(np.abs((2 * flips - 1) @ terms) >= threshold))
    rng = np.random.default_rng(0)
    gaps = np.concatenate([rng.choice([-1, 1], shape) @ terms for shape in resample_blocks(len(terms))])
    return float(((np.abs(gaps) >= threshold).sum() + 1) / (RESAMPLE_COUNT + 1))


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    """Holm's correction, so that comparing many agents does not make one look better by luck."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values, kind="stable").tolist()):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
