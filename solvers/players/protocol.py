"""What passes between a player and the play loop, beyond `Agent.act`."""

from arcprio import Action


class AgentStopped(Exception):
    """Raised by `act`: the player chooses to play no more. The run ends without an error."""


class ToolkitAction(Action):
    """A framework agent's action, played wherever the official toolkit would accept it."""
