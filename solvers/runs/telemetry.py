"""What an agent says about its own decisions."""

from typing import Any

from arcprio import Agent, ArcprioError
from solvers.base.user_code import describe_exception
from solvers.runs.loop import Step

WEIGHT_TRACE_ROWS = 64


def telemetry_of(agent: Agent, step: Step) -> dict[str, Any]:
    """Empty for the opening reset, and for an action that the loop sent to recover a lost reply."""
    try:
        return dict(agent.telemetry() or {}) if step.chosen_by_agent else {}
    except Exception as error:
        raise ArcprioError(f"agent {step.result.agent} failed: {describe_exception(error)}") from error


class WeightTrace:
    """Samples a learner's weights into `rows`, ever more thinly, so that any run fits in 64."""

    def __init__(self, agent: Agent, rows: list[list[float]]) -> None:
        self.agent, self.rows, self.stride = agent, rows, 1
        self.has_weights = True

    def __call__(self, step: Step) -> None:
        if not self.has_weights or not step.chosen_by_agent or (step.result.actions - 1) % self.stride:
            return
        weights = telemetry_of(self.agent, step).get("weights")
        if not isinstance(weights, list) or not all(isinstance(weight, int | float) for weight in weights):
            self.has_weights = False
        elif all(abs(weight) < 1e100 for weight in weights):  # not once they have diverged
            self.rows.append([step.result.actions, *weights])
            if len(self.rows) > WEIGHT_TRACE_ROWS:
                self.rows[:], self.stride = self.rows[::2], 2 * self.stride
