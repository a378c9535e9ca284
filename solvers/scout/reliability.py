"""Decides how far to trust the model, from running averages of how its predictions turned out.

Error rates, kept for each action, steer the search. Accuracies, kept for each thing that a prediction
can rest on, decide only whether a prediction is reported.
"""

from collections.abc import Hashable

from arcprio import CLICK, Action
from solvers.scout.events import CONTACTS
from solvers.scout.model import Prediction
from solvers.scout.state import ARROWS, State

# Each average has a first value and a step size. A larger step adapts sooner, and is noisier.
FIRST_ERROR_RATE, ERROR_STEP = 0.1, 0.15
FIRST_ACCURACY, ACCURACY_STEP = 0.6, 0.35
MINOR_ERROR = 0.15  # what an error counts if the avatar was right; more distrusts routes on lively boards
UNKNOWN_DISCOUNT = 3  # divides an error where the model was knowingly guessing
ANY_ARROW = "arrow"  # the four arrows share one accuracy


def evidence_for(action: Action, prediction: Prediction) -> list[Hashable]:
    """What a prediction rests on: its action, assumptions, contacts and rules."""
    contacts = [name for name in prediction.events if name[0] in CONTACTS]
    rules = [rule.event for rule in prediction.rules]
    return [ANY_ARROW if action.id in ARROWS else action.id, *prediction.unknowns, *contacts, *rules]


def avatar_pose(state: State) -> Hashable:
    avatar = state.avatar
    return (avatar.kind, avatar.look, avatar.corner) if avatar else None


class Reliability:
    def __init__(self) -> None:
        self.error_rates: dict[int, float] = {}  # for each action that the model has something to say of
        self.accuracies: dict[Hashable, float] = {}

    def confidence(self, action: Action, prediction: Prediction) -> float:
        """That it is right in every cell: no more than the accuracy of its weakest evidence."""
        weakest = min(self.accuracies.get(each, FIRST_ACCURACY) for each in evidence_for(action, prediction))
        return weakest * (1 - prediction.risk)

    def success_rate(self, action: Action) -> float:
        return 1 - self.error_rates.get(action.id, 0)

    def learn(self, before: State, action: Action, prediction: Prediction, after: State) -> None:
        if prediction.state.planes != before.planes:
            score = 1.0 if prediction.state.planes == after.planes else 0.0
            for each in evidence_for(action, prediction):
                accuracy = self.accuracies.get(each, FIRST_ACCURACY)
                self.accuracies[each] = accuracy + ACCURACY_STEP * (score - accuracy)
        if prediction.rules or (before.sprites and action.id != CLICK):
            rate = self.error_rates.get(action.id, FIRST_ERROR_RATE)
            self.error_rates[action.id] = rate + ERROR_STEP * (error_of(before, prediction, after) - rate)

    def uncertainties(self, state: State, least: float) -> dict[int, float]:
        """For each action that the model predicts, what trying it is worth, as a share of trying it blind."""
        actions = list(self.error_rates)
        if state.sprites:
            actions += ARROWS
        return {key: min(1.0, least + self.error_rates.get(key, FIRST_ERROR_RATE) ** 2) for key in actions}


def error_of(before: State, prediction: Prediction, after: State) -> float:
    """How bad a prediction was, from 0 to 1."""
    if prediction.state.key == after.key:
        return 0.0
    is_minor = before.sprites and avatar_pose(prediction.state) == avatar_pose(after)
    error = MINOR_ERROR if is_minor else 1.0
    if prediction.unknowns:
        error *= 1 / UNKNOWN_DISCOUNT
    return error
