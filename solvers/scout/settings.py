"""Scout's switches and main numbers. `--set NAME=VALUE` reaches each field.

A "gain" is what an outcome is worth, on a scale where a promising untried action is worth about 1.
A "cost" is in actions. The search picks the plan with the most gain per action.
"""

from dataclasses import dataclass

import numpy as np


@dataclass
class Settings:
    rng: np.random.Generator

    # Switches, one for each mechanism
    counter: bool = True  # mask a bar that counts actions, and read from it how many are left
    memory: bool = True  # remember which classes of object react to a click
    frontier: bool = True  # weigh gain against distance; if off, take the first plan found
    effects: bool = True  # plan through predicted states, as well as those already seen
    goals: bool = True  # learn goals from wins
    priors: bool = True  # order the first clicks on a board without tiles by prio's encoder
    fallback: bool = True  # let prio take turns once a level has lasted `patience` actions
    tiles: bool = True  # read an enlarged board cell by cell, ignoring the mark left by a click
    things: bool = True  # find sprites, and learn how they move
    rules: bool = True  # learn how events edit the board
    dangers: bool = True  # learn what ends the game
    guesses: bool = True  # pursue goals guessed from a level's looks, before any has won
    whims: bool = True  # when stalled, revisit landmarks at random, repeat keys and restart the level
    equations: bool = True  # solve Lights Out puzzles as linear equations

    # How much to think, and when to change course
    thought: int = 60  # steps that the search may predict for each action taken, on average
    max_thought: int = 5000  # steps that it may predict for one decision
    patience: int = 160  # actions on one level, after which the model is no longer trusted
    bout: int = 25  # stalled actions in each phase; systematic and random phases alternate

    # Costs
    overhead: float = 2.0  # added to every plan; more favours large, distant gains
    reset_cost: float = 12.0  # of a reset, for the progress that it loses
    risk_cost: float = 40.0  # of a certain death
    greed: float = 3.0  # the heuristic's weight in weighted A*; more finds longer plans, sooner

    # Gains
    discovery_gain: float = 2.5  # of an interaction never tried, such as touching a new colour
    believed_gain: float = 30.0  # of reaching a goal that has won before
    winning_gain: float = 20.0  # multiplies the gain of an interaction that has won before
    progress_share: float = 0.15  # share of a goal's gain, for meeting more of it than ever before
    approach_share: float = 0.4  # the same for coming nearer than ever, times the share of the way covered
    novelty_gain: float = 0.015  # of reaching a state never seen
    whim_value: float = 0.012  # gain per action of a random revisit; a plan worth less counts as stalled

    confidence: float = 0.3  # a prediction less sure than this is not reported
