"""The agents' time against the engine's on vc33, and a decision's cost as the graph grows.

ENVIRONMENTS_DIR holds the public games.
"""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import arcprio
from solvers.games.practice import PracticeGame, PracticeRecipe
from solvers.games.practice_levels import Push, Tile

TIME_TARGETS = {"heuristic": 1, "reinforce": 1, "fomaml": 1, "mlp": 2, "sac": 2, "ppo": 2, "prio": 1.5}
EARLY, LATE, WINDOW = 4000, 40_000, 2000
FEWEST_STATES = 10_000


class Warehouse(Push):
    """A large room with many boxes and no goal: it has more states than a run can see."""

    def __init__(self, rng):
        self.build_room(9, 9)
        self.scatter(rng, Tile.ORNAMENT, 1)
        player, *boxes = self.pick_floor(rng, 7, np.pad(np.ones((7, 7), bool), 2))
        self.start, self.goals = (player, *sorted(boxes)), ()
        self.walls = set(np.flatnonzero(self.board == Tile.WALL).tolist())


def verdict(label, value, target, detail=""):
    print(
        f"{label}: {value:.2f} (target: at most {target}; {'met' if value <= target else 'MISSED'}){detail}"
    )
    return value <= target


def scaling(name):
    """Game overs keep sending the agent back, so that it must search its graph for the frontier."""
    game, agent = PracticeGame(PracticeRecipe("push")), arcprio.AgentSpec(name).build(0)
    game.levels, game.budgets = [Warehouse(np.random.default_rng(0))], [300]
    game.offered += (arcprio.CLICK,)
    observation, seconds, states = game.start(), [], set()
    for _ in range(LATE + WINDOW // 2):
        started = time.process_time()
        action = agent.act(observation)
        seconds.append(time.process_time() - started)
        observation = game.step(action)
        states.add(game.history[-1])
    early, late = (np.mean(seconds[at - WINDOW // 2 :][:WINDOW]) for at in (EARLY, LATE))
    label = f"{name}, a decision at {LATE:,} actions / at {EARLY:,}"
    detail = f"; {len(states):,} distinct states (needs {FEWEST_STATES:,})"
    return verdict(label, late / early, 1.5, detail) and len(states) >= FEWEST_STATES


def against_the_engine(name, target):
    runs = [arcprio.play("vc33", name, seed, games_dir=os.environ["ENVIRONMENTS_DIR"]) for seed in range(2)]
    if error := runs[0]["error"] or runs[1]["error"]:
        sys.exit(error)
    agent, game, actions = (
        sum(run[key] for run in runs) for key in ("agent_seconds", "game_seconds", "actions")
    )
    detail = f"; {1000 * agent / actions:.2f} ms a decision"
    return verdict(f"{name} on vc33, agent time / game time", agent / game, target, detail)


def main():
    met = [scaling("heuristic"), scaling("fomaml"), scaling("prio")]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1 << 20 if sys.platform == "darwin" else 1 << 10
    )
    met.append(verdict("peak memory of those runs, MB", peak, 500))
    if os.environ.get("ENVIRONMENTS_DIR"):
        met += [against_the_engine(name, target) for name, target in TIME_TARGETS.items()]
    else:
        print("agent time / game time: skipped; set ENVIRONMENTS_DIR to the public games")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
