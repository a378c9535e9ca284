"""`--agent console`: the language model's view is printed, and its replies are read from standard input."""

import sys
import tempfile

from solvers.base.colours import frame_for_terminal
from solvers.players.dialogue import Dialogue
from solvers.players.protocol import AgentStopped
from solvers.players.replies import INTERFACE, commands_in, usual_rules
from solvers.players.view import picture

MAX_REPLY_CHARACTERS = 100_000


class Console(Dialogue):
    def __init__(self, watch: bool = False) -> None:
        """With `watch`, the board is drawn in colour just above each prompt."""
        super().__init__()
        self.draws_board = watch
        self.news.append(f"{usual_rules()}\n\n{INTERFACE}\n/quit ends the run, as the end of input does.\n")

    def ask(self, news: str, opens_level: bool) -> str:
        """A reply ends with its first command; at a terminal, with its first line."""
        board = frame_for_terminal(self.seen.frame) if self.draws_board else []
        print("\n".join([news, *board, "Your turn."]), flush=True)
        reply = ""
        while not commands_in(reply) and len(reply) < MAX_REPLY_CHARACTERS:
            line = sys.stdin.readline(MAX_REPLY_CHARACTERS).removeprefix("\ufeff")
            if not line or line.strip() == "/quit":
                raise AgentStopped
            reply += line
            if sys.stdin.isatty():
                break
        return reply

    def show_picture(self) -> str:
        with tempfile.NamedTemporaryFile(prefix="arcprio-", suffix=".png", delete=False) as file:
            file.write(picture(self.seen.frame))
        return f"The picture is in {file.name}"
