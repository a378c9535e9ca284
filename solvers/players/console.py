"""`--agent console`: the language model's view is printed, and its replies are read from standard input."""

import sys
import tempfile

from solvers.players.dialogue import Dialogue
from solvers.players.protocol import AgentStopped
from solvers.players.replies import RULES, commands_in
from solvers.players.view import picture

MAX_REPLY_CHARACTERS = 100_000


class Console(Dialogue):
    def __init__(self) -> None:
        super().__init__()
        self.news.append(f"{RULES}\n/quit                         end the run, as the end of input does\n")

    def ask(self, news: str, is_board_new: bool) -> str:
        """A reply ends with its first command; at a terminal, with its first line."""
        situation = self.situation() if is_board_new else ""
        print("\n".join(filter(None, [news, situation, "Your turn."])), flush=True)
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
