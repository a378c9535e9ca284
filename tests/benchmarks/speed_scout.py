"""Scout's time against the engine's on the tuning games, and a decision's cost late in a long run.

ENVIRONMENTS_DIR holds the public games.
"""

import gc
import os
import resource
import sys
import time

import numpy as np
from speed_play import Warehouse, verdict

from arcprio import CLICK, GameState
from solvers.agents import AgentSpec
from solvers.games.practice import PracticeGame, PracticeRecipe
from solvers.games.sources import GameSource

SHORT_RUN, LONG_RUN = 400, 40_000
# The targets.
MAX_SLOWDOWN = 2  # of a decision over the long run, against its first tenth
MAX_DECISION_SECONDS = 1
MAX_MEGABYTES = 1000
MAX_ENGINE_RATIO = 10


def timed(game, actions):
    """Seconds for each decision, and for each of the game's steps."""
    gc.collect()  # or one of this agent's decisions would pay for freeing the last agent
    agent, observation, seconds = AgentSpec("scout").build(0), game.start(), []
    while len(seconds) < actions and observation.state != GameState.WIN:
        started = time.process_time()
        action = agent.act(observation)
        decided = time.process_time()
        observation = game.step(action)
        seconds.append((decided - started, time.process_time() - decided))
    return np.array(seconds).T


def main():
    game = PracticeGame(PracticeRecipe("push"))
    game.levels, game.budgets = [Warehouse(np.random.default_rng(0))], [300]
    game.offered += (CLICK,)
    decisions, _ = timed(game, LONG_RUN)
    growth = decisions.mean() / decisions[: LONG_RUN // 10].mean()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    met = [
        verdict(
            f"scout, a decision over {LONG_RUN:,} actions / over {LONG_RUN // 10:,}", growth, MAX_SLOWDOWN
        ),
        verdict("slowest decision of that run, seconds", decisions.max(), MAX_DECISION_SECONDS),
        verdict("peak memory of that run, MB", peak, MAX_MEGABYTES),
    ]
    if os.environ.get("ENVIRONMENTS_DIR"):
        runs = [timed(game.open(), SHORT_RUN) for game in GameSource().select(["tuning"])]
        agent, engine = np.array([run.mean(1) for run in runs]).T
        detail = f"; {1000 * agent.mean():.1f} ms a decision; mean of ratios {np.mean(agent / engine):.1f}"
        met.append(
            verdict(
                "scout's time / the engine's, tuning games",
                agent.mean() / engine.mean(),
                MAX_ENGINE_RATIO,
                detail,
            )
        )
        met.append(
            verdict(
                "slowest decision there, seconds", max(run[0].max() for run in runs), MAX_DECISION_SECONDS
            )
        )
    else:
        print("scout's time / the engine's: skipped; set ENVIRONMENTS_DIR to the public games")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
