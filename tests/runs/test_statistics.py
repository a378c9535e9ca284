"""A benchmark's statistics, against worked examples and simulation."""

from itertools import product

import numpy as np
import pytest

from solvers.reports.bench_text import format_bench
from solvers.runs import resampling
from solvers.runs.loop import RunResult
from solvers.runs.resampling import holm_adjusted, interval_over_games, interval_over_seeds, sign_flip_p
from solvers.runs.summary import summarise_runs


def runs(agent, game, scores, levels=1):
    return [RunResult(game, agent, seed, score, levels, level_count=3) for seed, score in enumerate(scores)]


def test_intervals_agree_with_normal_theory():
    rng = np.random.default_rng(0)
    sample = [rng.normal(game, 1, 5) for game in range(40)]
    means = [seeds.mean() for seeds in sample]
    over_seeds = np.sqrt(sum(seeds.var(ddof=1) / 5 for seeds in sample)) / 40
    over_games = np.std(means, ddof=1) / np.sqrt(40)
    for interval, error in ((interval_over_seeds, over_seeds), (interval_over_games, over_games)):
        assert np.subtract(interval(sample), np.mean(means)) == pytest.approx(
            [-1.96 * error, 1.96 * error], 0.05
        )
    assert interval_over_seeds([np.ones(1)] * 3) is interval_over_games([np.ones(9)]) is None


@pytest.mark.parametrize("pairs", [1, 5, 12, 15])
def test_p_equals_a_count_over_every_swap(pairs):
    gaps = np.random.default_rng(pairs).integers(-2, 5, pairs) + 0.5
    swapped = np.array(list(product((-1, 1), repeat=pairs))) @ gaps
    assert sign_flip_p([gaps]) == pytest.approx(np.mean(abs(swapped) >= abs(gaps.sum())), abs=0.01)
    assert sign_flip_p([np.zeros(pairs)]) == 1


def test_equal_agents_with_skewed_scores_are_seldom_told_apart(monkeypatch):
    monkeypatch.setattr(resampling, "RESAMPLE_COUNT", 500)
    rng = np.random.default_rng(0)
    gaps = rng.lognormal(0, 2, (600, 3, 5)) - rng.lognormal(0, 2, (600, 3, 5))
    assert 0.02 < np.mean([sign_flip_p(list(games)) < 0.05 for games in gaps]) < 0.07


def test_holm_on_a_worked_example():
    assert holm_adjusted([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_a_run_with_no_score_counts_in_levels_only():
    results = runs("a", "g1", [1, 3]) + runs("a", "g2", [10]) + runs("a", "g3", [30] * 3)
    entry = summarise_runs(results + runs("a", "g4", [None, None], levels=3))["a"]
    assert (entry["score"]["mean"], entry["score"]["median"], entry["score"]["runs"]) == (14, 10, 6)
    assert (entry["levels"]["mean"], entry["level_count"], entry["runs"]) == (6, 12, 8)
    assert summarise_runs(runs("a", "g", [None]))["a"]["score"] is None


def test_pairing_finds_a_small_steady_gap_and_noise_is_called_noise():
    base = np.array([1.0, 50, 3, 90, 20, 7, 60, 2])
    results = runs("base", "g", base) + runs("up", "g", base + 0.1) + runs("down", "g", base - 0.1)
    results += runs("lucky", "g", base + np.array([9, -0.1, 0.1, -0.1, 0.1, -0.1, 0.1, -0.1]))
    summary = summarise_runs(results, "base")
    verdicts = {agent: summary[agent]["versus"]["score"]["verdict"] for agent in ("up", "down", "lucky")}
    assert verdicts == {"up": "better", "down": "worse", "lucky": "within noise"}
    assert summary["up"]["versus"]["score"]["p_adjusted"] == pytest.approx(3 * 2 / 256)
    assert summary["base"]["versus"] is None
    assert summarise_runs(results[::-1], "base") == summary


def test_a_winner_must_beat_every_other_agent_and_ratios_are_over_shared_runs():
    base = np.arange(1.0, 9)
    results = runs("base", "g", base) + runs("double", "g", 2 * base) + runs("double", "other", [9] * 8)
    summary = summarise_runs(results, "base")
    assert summary["double"]["versus"]["score"]["ratio"] == pytest.approx(2)
    text = " ".join(format_bench(results, summary).split())
    assert "double won in score (9.00); next came base (4.50)." in text and " 2.00x " in text
    assert "g 4.50 (1.0) 9.00 (1.0) other - 9.00 (1.0)" in text
    results += runs("twin", "g", 2 * base + np.resize([-1.1, 1], 8))
    text = format_bench(results, summarise_runs(results, "base"))
    assert "No clear winner in score: double (9.00) is within noise of twin (8.95)." in text


def test_three_seeds_decide_nothing_and_the_table_says_so():
    results = runs("base", "g", [0.5, 0.6, 0.7]) + runs("new", "g", [4, 4.4, 4.8])
    assert "within noise (too few runs)" in format_bench(results, summarise_runs(results, "base"))


def test_tuning_and_held_out_games_are_summarised_apart():
    results = runs("a", "vc33-1", [2, 4]) + runs("a", "cd82-1", [10, 10]) + runs("a", "other", [50, 50])
    summary = summarise_runs(results)
    means = {name: entry["score"]["mean"] for name, entry in summary["a"]["sets"].items()}
    assert means == {"tuning": 3, "held-out": 10} and summary["a"]["score"]["mean"] == 21
    assert "Held-out games (1)" in format_bench(results, summary)
