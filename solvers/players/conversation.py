"""A conversation that only grows, so that a server's cache lasts. At its limit it is cut, in one step."""

import base64
from typing import Any, NamedTuple

PICTURE_CHARACTERS = 1000  # that a picture counts for; most models take fewer tokens for one
SHARE_KEPT = 0.25  # of the limit, for the latest turns, when it is cut


class Turn(NamedTuple):
    role: str
    text: str
    picture: bytes | None = None  # a PNG file

    @property
    def size(self) -> int:
        return len(self.text) + (PICTURE_CHARACTERS if self.picture else 0)

    def message(self) -> dict[str, Any]:
        if not self.picture:
            return {"role": self.role, "content": self.text}
        url = "data:image/png;base64," + base64.b64encode(self.picture).decode()
        parts = [{"type": "text", "text": self.text}, {"type": "image_url", "image_url": {"url": url}}]
        return {"role": self.role, "content": parts}


class Conversation:
    def __init__(self, rules: str, limit: int) -> None:
        self.turns, self.limit = [Turn("system", rules)], limit

    @property
    def size(self) -> int:
        return sum(turn.size for turn in self.turns)

    @property
    def room(self) -> int:
        """For all but the rules."""
        return self.limit - self.turns[0].size

    def cut(self, recap: str) -> None:
        """Keeps the rules, and the latest turns from a reply on. `recap` stands for all before those."""
        rules, *turns = self.turns
        kept = turns[1:]
        while sum(turn.size for turn in kept) > SHARE_KEPT * self.room:
            kept = kept[2:]
        self.turns = [rules, Turn("user", recap), *kept] if kept else [rules]

    def drop_pictures(self) -> None:
        self.turns = [turn._replace(picture=None) for turn in self.turns]
