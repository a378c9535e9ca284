"""How far the model can be trusted, by its record of surprises."""

from collections.abc import Hashable

from arcprio import CLICK, Action
from solvers.scout.model import Forecast
from solvers.scout.state import ARROWS, State

FIRST_ERROR, ERROR_RATE = 0.1, 0.15
MINOR_ERROR = 0.15  # of a surprise that left the leader where it was expected
FIRST_RECORD, RECORD_RATE = 0.6, 0.35


class Trust:
    def __init__(self) -> None:
        self.errors: dict[int, float] = {}  # for each action that the model speaks of, how often it errs
        self.records: dict[Hashable, float] = {}  # for each ground of a forecast, how often that was exact

    def grounds(self, action: Action, forecast: Forecast) -> list[Hashable]:
        met = [name for name in forecast.events if name[0] in ("touch", "bump")]
        rules = [rule.event for rule in forecast.rules]
        return [0 if action.id in ARROWS else action.id, *forecast.guesses, *met, *rules]

    def confidence(self, action: Action, forecast: Forecast) -> float:
        """That it is right in every cell: no more than that of its weakest ground."""
        records = [self.records.get(ground, FIRST_RECORD) for ground in self.grounds(action, forecast)]
        return min(records) * (1 - forecast.risk)

    def learn(self, before: State, action: Action, forecast: Forecast, after: State) -> None:
        is_right = forecast.state.planes == after.planes
        if forecast.state.planes != before.planes:
            for ground in self.grounds(action, forecast):
                record = self.records.get(ground, FIRST_RECORD)
                self.records[ground] = record + RECORD_RATE * (is_right - record)
        if forecast.rules or (before.things and action.id != CLICK):
            leaders = [[thing[:3] for thing in state.things[:1]] for state in (forecast.state, after)]
            error = MINOR_ERROR if before.things and leaders[0] == leaders[1] else 1.0
            error *= (forecast.state.key != after.key) / (3 if forecast.guesses else 1)
            usual = self.errors.get(action.id, FIRST_ERROR)
            self.errors[action.id] = usual + ERROR_RATE * (error - usual)

    def doubts(self, state: State, staleness: float) -> dict[int, float]:
        """What it is worth to try an action that the model foresees, as a share of trying it blind."""
        foreseen = [*(ARROWS if state.things else ()), *self.errors]
        return {key: min(1.0, staleness + self.errors.get(key, FIRST_ERROR) ** 2) for key in foreseen}
