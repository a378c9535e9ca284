"""The study of docs/study.md: the paper's experiment, its ablations, and the 25 public games.

    python tests/benchmarks/reproduce.py [vc33] [ablations] [public] [--out DIR] [--jobs N]

Each part is `arcprio bench` with a folder of its own, so the same command resumes.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
PAPER = {"heuristic": 0.59, "fomaml": 4.42, "reinforce": 2.82, "sac": 2.41, "ppo": 0.54, "mlp": 0.04}
PAPER_GAP = 7.5
TRIALS = 200_000
ABLATION_SEEDS, ABLATION_ACTIONS = 50, 600

# Each variant is compared with the agent that it changes, which comes first.
ABLATIONS = [
    [
        "heuristic",
        "heuristic:mask_bars=false",
        "ablations.py:HeuristicAsPrinted",
        "ablations.py:HeuristicEvenSplit",
        "ablations.py:StuckHeuristic",
        "ablations.py:StuckHeuristic:after=50",
        "ablations.py:NoPriorities",
    ],
    [
        "fomaml",
        "fomaml:rate=0:eta=0",
        "fomaml:eta=0",
        "fomaml:eta=1",
        "fomaml:eta=10",
        "fomaml:eta=100",
        "fomaml:regroup=true",
        "fomaml:learn_on_path=false",
        "fomaml:mask_bars=false",
        "ablations.py:FomamlScoreBands",
        "ablations.py:FomamlScoreBands:eta=100:regroup=true",
        "ablations.py:FomamlOtherStart:twins=0",
        "ablations.py:FomamlOtherStart:saturation=0.8:size=0.2:twins=0",
    ],
    ["reinforce", "reinforce:regroup=true", "reinforce:learn_on_path=false"],
    [
        "sac",
        "sac:batch=8",
        "sac:actor_rate=0.03:critic_rate=0.03:temperature_rate=0.03",
        "sac:warm_start=none",
    ],
    [
        "ppo",
        "ppo:clip=0.1",
        "ppo:actor_rate=0.03:critic_rate=0.03",
        "ppo:warm_start=noisy",
        "ppo:critic_sees=current",
    ],
    ["mlp", "mlp:width=64", "mlp:loss=squared", "mlp:rate=0.5", "mlp:init_std=0.1"],
]


def bench(options, part, games, agents, seeds, actions):
    """Prints bench's tables and returns its runs."""
    out = options.out.resolve() / part
    command = [sys.executable, HERE.parent.parent / "arcprio.py", "bench", *games, "--out", out]
    command += ["--agents", ",".join(agents), "--seeds", seeds, "--max-actions", actions]
    command += [
        "--games-dir",
        options.games_dir.resolve(),
        *(["--jobs", options.jobs] if options.jobs else []),
    ]
    print(f"\n== {part}: {seeds} seeds, {actions:,} actions\n", flush=True)
    if status := subprocess.run(list(map(str, command)), cwd=HERE, check=False).returncode:
        sys.exit(status)
    return json.loads((out / "results.json").read_text())["runs"]


def scores_of(runs, agent):
    return np.array([run["score"] for run in runs if run["agent"] == agent])


def describe_levels(runs):
    print("\nMedian actions on levels 1 and 2, the best seed's score, and the paper's mean:")
    for agent in dict.fromkeys(run["agent"] for run in runs):
        spent = [[*run["level_actions"], np.inf, np.inf][:2] for run in runs if run["agent"] == agent]
        first, second = np.median(spent, axis=0)
        print(
            f"{agent:64} {first:6g} {second:6g} {scores_of(runs, agent).max():6.2f}  {PAPER.get(agent, '')}"
        )


def describe_chance(runs):
    """The paper's experiment many times over: three runs an agent, drawn from ours."""
    rng = np.random.default_rng(0)

    def three(agent):
        return rng.choice(scores_of(runs, agent), (TRIALS, 3)).mean(axis=1)

    learners = list(PAPER)[1:]
    best_twin = np.max([three("heuristic") for _ in learners], axis=0)
    best_learner = np.max([three(learner) for learner in learners], axis=0)
    chances = {
        "heuristic over itself": (three("heuristic"), three("heuristic")),
        "the best of five copies of heuristic over a sixth": (best_twin, three("heuristic")),
        "fomaml over heuristic": (three("fomaml"), three("heuristic")),
        "the best of the five learners over heuristic": (best_learner, three("heuristic")),
    }
    print(f"\nHow often three seeds show a gap of {PAPER_GAP} times or more:")
    for name, (winner, loser) in chances.items():
        print(f"{name:52} {np.mean(winner >= PAPER_GAP * loser):7.2%}")
    print("\nHow often three seeds' mean is at least the paper's:")
    for agent, published in PAPER.items():
        print(f"{agent:52} {np.mean(three(agent) >= published):7.2%}")


def describe_early_share(runs):
    sys.path.insert(0, str(HERE.parent.parent))
    from solvers.games.game import game_score

    def early_score(run):
        cleared = np.cumsum(run["level_actions"]).searchsorted(ABLATION_ACTIONS, "right")
        return game_score(run["level_actions"][:cleared], run["baselines"])

    print(f"\nThe share of the score that is earned in the first {ABLATION_ACTIONS} actions:")
    for agent in PAPER:
        early = sum(early_score(run) for run in runs if run["agent"] == agent)
        print(f"{agent:52} {early / scores_of(runs, agent).sum():7.1%}")


def paper_experiment(options):
    runs = bench(options, "vc33", ["vc33"], PAPER, 20, 8700)
    describe_levels(runs)
    describe_early_share(runs)


def ablations(options):
    runs = []
    for family in ABLATIONS:
        runs += bench(options, "ablations", ["vc33"], family, ABLATION_SEEDS, ABLATION_ACTIONS)
    bench(options, "ablations", ["vc33"], PAPER, ABLATION_SEEDS, ABLATION_ACTIONS)
    describe_levels(runs)
    describe_chance(runs)


def public_games(options):
    bench(options, "public", ["tuning", "held-out"], PAPER, 5, 4000)


def main():
    parts = {"vc33": paper_experiment, "ablations": ablations, "public": public_games}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--out", type=Path, default=Path("out/study"))
    parser.add_argument(
        "--games-dir", type=Path, default=os.environ.get("ENVIRONMENTS_DIR") or "environment_files"
    )
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part {unknown.pop()!r}: choose from {', '.join(parts)}")
    if not options.games_dir.is_dir():
        sys.exit(
            "The study needs the public games: run `arcprio.py games --download` or set ENVIRONMENTS_DIR."
        )
    try:
        for name in options.parts or parts:
            parts[name](options)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
