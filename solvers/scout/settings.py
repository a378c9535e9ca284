"""Scout's switches and numbers. `--set` reaches each by its name."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Settings:
    rng: np.random.Generator

    counter: bool = True  # mask a bar that counts actions, and read the budget from it
    memory: bool = True  # remember which classes of object repay a click
    frontier: bool = True  # weigh gain against distance, and not just take the nearest
    effects: bool = True  # plan in the model, and not only in the graph of real states
    goals: bool = True  # learn goals from wins
    priors: bool = True  # order first clicks on a drawing by prio's encoder
    fallback: bool = True  # let prio take turns once out of patience
    tiles: bool = True  # read an enlarged board cell by cell, without the pointer's mark
    things: bool = True  # learn how things move
    rules: bool = True  # learn how the board is edited
    dangers: bool = True  # learn what kills
    guesses: bool = True  # guess goals from how a level looks
    whims: bool = True  # in a lull, meet landmarks at random, start afresh and repeat keys
    equations: bool = True  # solve for actions that each flip some cells

    thought: int = 60  # steps that may be imagined for each action, on average
    max_thought: int = 5000  # and for one decision
    patience: int = 160  # actions on one level, after which the model is no longer trusted
    bout: int = 25  # dull actions, after which it changes between covering the board and whims
    overhead: float = 2.0  # actions added to each plan's cost, since each leads on to more
    reset_cost: float = 12.0  # in actions, for the progress that is lost
    risk_cost: float = 40.0  # in actions, of a sure death
    greed: float = 3.0  # the weight of a goal's distance in the search
    discovery_gain: float = 2.5  # of a situation never met; an untried action gains about 1
    believed_gain: float = 30.0  # of a goal that has won before
    winning_gain: float = 20.0  # of a contact that has won before
    progress_share: float = 0.15  # of a goal's gain, for meeting more of it than ever
    approach_share: float = 0.4  # and for coming nearer than ever, times the share of the way
    novelty_gain: float = 0.015  # of a state never seen
    whim_value: float = 0.012  # gain per action, of meeting a landmark once more
    confidence: float = 0.3  # below which a prediction is withheld
