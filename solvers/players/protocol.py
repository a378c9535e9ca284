"""What passes between a player and the play loop, beyond `Agent.act`."""

import math

from arcprio import Action, Agent, Observation


class AgentStopped(Exception):
    """Raised by `act`: the player chooses to play no more. The run ends without an error."""


class ToolkitAction(Action):
    """A framework agent's action, played wherever the official toolkit would accept it."""


class Guest(Agent):
    """A player that is told when its game begins and ends. Our own agents never learn a game's name."""

    fallback: str | None = None  # why another agent plays in its place
    deadline = math.inf  # when the run ends, by time.monotonic

    def meet(self, game_id: str, level_count: int, observation: Observation) -> None:
        """Before the first `act`."""

    def leave(self, observation: Observation) -> None:
        """After the last."""
