"""Agents for the study's ablations, each the paper's with one thing changed."""

from dataclasses import dataclass, replace

import numpy as np

from arcprio import GROUPS, RESET, Action, Fomaml, GraphAgent, Heuristic, Learner, Mlp, needs_reset, sigmoid


class NoPriorities(Learner):
    """The bare explorer: every segment in the first group."""

    def groups(self, segments, f):
        return np.zeros(len(f))


class HeuristicEvenSplit(Heuristic):
    """The heuristic's order, dealt evenly into five groups as a learner's is."""

    def groups(self, segments, f):
        rank = super().groups(segments, f).argsort(kind="stable").argsort()
        return rank * GROUPS // len(f)


class HeuristicAsPrinted(Heuristic):
    """Colours 0 to 5 are the salient ones, as in the paper's Table 1 and against its text."""

    def groups(self, segments, f):
        return super().groups(replace(segments, colour=np.where(segments.colour < 6, 6, 0)), f)


class FomamlScoreBands(Fomaml):
    """No even split: five bands of equal width between the best score and the worst."""

    def groups(self, segments, f):
        below_best = self.score(f).max() - self.score(f)
        return np.minimum(GROUPS * below_best // max(below_best.max(), 1e-12), GROUPS - 1)


@dataclass
class FomamlOtherStart(Fomaml):
    """Another warm start."""

    saturation: float = 0.2
    size: float = 0.8
    twins: float = -0.2

    def __post_init__(self):
        super().__post_init__()
        self.w[:] = self.meta[:] = self.saturation, self.size, -1.0, self.twins


class StuckHeuristic(GraphAgent):
    """Only repeats its last action from some point on. In a run on vc33 the published code failed on
    8,326 of 8,700 steps, having met an action with two outcomes."""

    def __init__(self, rng, after=8700 - 8326):
        super().__init__(rng, Heuristic(rng))
        self.sound_actions, self.last_action = after, Action(RESET)

    def act(self, observation):
        self.sound_actions -= 1
        if self.sound_actions >= 0:
            action = super().act(observation)
            self.last_action = self.last_action if action.id == RESET else action
            return action
        return Action(RESET) if needs_reset(observation) else self.last_action


class MlpOddsBands(Mlp):
    """No even split: a segment drops one group each time its chance of a change halves from the best."""

    def groups(self, segments, f):
        chance = sigmoid(self.score(f)) + 1e-9
        return np.minimum(np.log2(chance.max() / chance) // 1, GROUPS - 1)
