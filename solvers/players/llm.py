"""`--agent llm`: a language model plays through an OpenAI-compatible endpoint.

Every answer of the endpoint is written to a journal at once. A run that is given an earlier run's journal
takes its answers from there, as far as they go, and so comes back to the same conversation without paying.
"""

import hashlib
import json
import logging
import math
import time
import zlib
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import ArcprioError, Observation
from solvers.base.chat import (
    PATIENCE_SECONDS,
    ChatClient,
    ChatSettings,
    OutOfTimeError,
    PicturesRefused,
    PromptTooLong,
    chat_completions_url,
    request_fields,
)
from solvers.base.decoding import MEGABYTE, read_user_text
from solvers.base.errors import OutsideFault
from solvers.base.token_ledger import TokenLedger
from solvers.players.conversation import PICTURE_CHARACTERS, Conversation, Turn
from solvers.players.dialogue import Dialogue, Playing
from solvers.players.programs import PROGRAM_RULES, Programs
from solvers.players.protocol import AgentStopped, JournalEntry, TokensSpent
from solvers.players.replies import INTERFACE, usual_rules
from solvers.players.things import clipped
from solvers.players.view import picture

MAX_BAD_REPLIES = 3  # in a row, each explained
MAX_IDLE_REPLIES = 20  # in a row, without an action
LEAST_PROMPT_CHARACTERS = 10_000
LEAST_ROOM = 2000  # characters beside the rules, without which no game can be told
# The most of the conversation's room that each part of one turn may take.
NEWS_SHARE = 0.35
BOARD_SHARE = 0.25
RECAP_SHARE = 0.15
REPLY_SHARE = 0.2
SHARE_AFTER_REFUSAL = 0.7  # of a prompt that the server found too long: the new limit
NO_PICTURE = "Pictures are refused here, so none is attached."
SILENCES_WAITED_OUT = 2  # each of `reply_seconds`


@dataclass
class LanguageModel(Dialogue):
    rng: np.random.Generator
    endpoint: str = ""
    model: str = ""
    prompt: str = ""  # a file whose text replaces the rules
    run_programs: bool = False
    pictures: bool = True  # until the endpoint refuses one
    token_budget: int | None = None  # for one game
    max_tokens: int = 16_384  # of one reply
    prompt_characters: int = 120_000
    temperature: float = 0.6
    reply_seconds: float = 300.0
    prices: str = ""  # of a million tokens: prompt/cached/completion
    request: Mapping[str, Any] | None = None  # more fields for every request

    def __post_init__(self) -> None:
        super().__init__()
        self.check_settings()
        extra, url = request_fields(self.request or {}), chat_completions_url(self.endpoint)
        self.client = ChatClient(
            ChatSettings(url, (self.model,), Path(), 1, self.max_tokens, None, extra), TokenLedger()
        )
        self.client.reply_seconds = self.reply_seconds
        self.price_list = read_prices(self.prices)
        rules = read_user_text(Path(self.prompt).expanduser(), MEGABYTE) if self.prompt else usual_rules()
        rules = f"{rules.strip()}\n\n{INTERFACE}{PROGRAM_RULES if self.run_programs else ''}"
        self.talk = Conversation(rules, self.prompt_characters)
        if self.talk.room < LEAST_ROOM:
            raise ArcprioError(f"{self.prompt}: leaves no room for the game within prompt_characters")
        asked_with = [self.model, rules, self.temperature, self.prompt_characters, self.pictures, extra]
        self.journal_name = hashlib.sha256(json.dumps(asked_with, sort_keys=True).encode()).hexdigest()[:16]
        self.stored: deque[JournalEntry] = deque()
        self.entries_used = 0
        self.programs = Programs(self)
        self.shared_budget: int | None = None
        self.wants_picture = False

    def check_settings(self) -> None:
        if not (self.endpoint and self.model):
            raise ArcprioError("llm asks a language model, so it needs --endpoint and --model")
        if self.token_budget is not None and not str(self.token_budget).isdecimal():
            raise ArcprioError(f"token_budget must be a whole number, not {self.token_budget!r}")
        if not isinstance(self.request, Mapping | None):
            raise ArcprioError("a field of the request is set as request.NAME=VALUE")
        least = {
            "max_tokens": 1,
            "prompt_characters": LEAST_PROMPT_CHARACTERS,
            "temperature": 0,
            "reply_seconds": 0.1,
        }
        for name, bound in least.items():
            if not bound <= getattr(self, name) < math.inf:
                raise ArcprioError(f"{name} must be a finite number, {bound} or more")

    def go_on_from(self, journal: list[JournalEntry]) -> None:
        self.stored = deque(journal)

    def share_budget(self, ledger: Path, tokens: int | None) -> None:
        self.client.tokens_paid = TokenLedger(ledger)
        self.shared_budget = tokens

    def leave(self, observation: Observation) -> None:
        self.programs.close()

    def telemetry(self) -> dict[str, Any]:
        return super().telemetry() | ({"tokens": self.tokens} if self.reasoning else {})

    def show_picture(self) -> str:
        self.wants_picture = True
        return (
            "A picture of the board, after this reply's last action, is attached."
            if self.pictures
            else NO_PICTURE
        )

    def run_program(self, code: str) -> Playing:
        return (yield from (self.programs.run if self.run_programs else super().run_program)(code))

    def ask(self, news: str, opens_level: bool) -> str:
        self.refuse_to_go_on()
        has_picture, self.wants_picture = opens_level or self.wants_picture, False
        while True:
            turn = self.next_turn(news, has_picture and self.pictures)
            entry = self.stored_entry() or self.purchase(turn)
            self.entries_used += 1
            self.charge(entry["tokens"])
            if entry["kind"] == "reply":
                break
            if entry["kind"] == "pictures refused":
                self.pictures, news = False, f"{news}\n{NO_PICTURE}"
                self.talk.drop_pictures()
            else:
                self.talk.limit = int(SHARE_AFTER_REFUSAL * (self.talk.size + turn.size))
        *thoughts, answer = entry["text"].replace("<think>", "").split("</think>")
        self.reasoning += "".join(f"{thought}\n" for thought in (entry["thinking"], *thoughts) if thought)
        if entry["cut_off"]:
            self.news.append(
                "Your reply was cut off at its limit of tokens, so none of it was done: be briefer."
            )
            self.reasoning, answer = self.reasoning + answer, ""  # half a command may mean something else
        said = clipped(answer.strip() or "...", int(REPLY_SHARE * self.talk.room))
        self.talk.turns += [turn._replace(text=entry["asked"]), Turn("assistant", said)]
        return str(answer)

    def refuse_to_go_on(self) -> None:
        if self.bad_replies > MAX_BAD_REPLIES:
            raise ArcprioError(
                f"{self.bad_replies} replies in a row were unusable ({self.complaint.rstrip('.')})"
            )
        if self.idle_replies > MAX_IDLE_REPLIES:
            raise ArcprioError(f"{self.idle_replies} replies in a row played no action")
        spent = self.tokens["prompt"] + self.tokens["completion"] if self.tokens else 0
        if self.token_budget is not None and spent >= int(self.token_budget):
            raise TokensSpent

    def next_turn(self, news: str, has_picture: bool) -> Turn:
        """If it would not fit, the conversation is cut first."""
        talk, image = self.talk, picture(self.seen.frame) if has_picture else None
        turn = Turn("user", clipped(news, int((NEWS_SHARE + BOARD_SHARE) * talk.room)), image)
        if talk.size + turn.size <= talk.limit or len(talk.turns) == 1:
            return turn
        recap = clipped(self.recap(), int(RECAP_SHARE * talk.room))
        talk.cut(recap)
        board = self.situation()
        parts = [recap] if len(talk.turns) == 1 else []
        parts += [clipped(news.replace(board, ""), int(NEWS_SHARE * talk.room) - PICTURE_CHARACTERS)]
        return Turn("user", "\n".join([*parts, clipped(board, int(BOARD_SHARE * talk.room))]), image)

    def recap(self) -> str:
        lessons = [f"Level {number} was {lesson}" for number, lesson in self.lessons.items()]
        return "\n".join(
            ["The earlier turns have been dropped.", *lessons, f"Your notes: {self.notes or 'none'}"]
        )

    def stored_entry(self) -> JournalEntry | None:
        if self.stored and self.stored[0]["frame"] != zlib.crc32(self.seen.frame.tobytes()):
            note = f"Note: the game went otherwise than recorded, so {len(self.stored)} replies are not used"
            logging.getLogger("arcprio").warning(note)
            self.stored.clear()
        if not self.stored:
            return None
        self.deadline -= self.stored[0].get("seconds", 0)  # or a resumed run would have more time
        return self.stored.popleft()

    def purchase(self, turn: Turn) -> JournalEntry:
        if self.shared_budget is not None and self.client.tokens_paid.value >= self.shared_budget:
            raise OutsideFault(f"the benchmark's budget of {self.shared_budget} tokens is spent")
        turns, paid_before = [*self.talk.turns, turn], dict(self.client.paid)
        options = {"model": self.model, "temperature": self.temperature, "max_tokens": self.max_tokens}
        request = options | {"messages": [each.message() for each in turns]}
        started = time.monotonic()
        deadline = min(started + SILENCES_WAITED_OUT * self.reply_seconds + PATIENCE_SECONDS, self.deadline)
        try:
            reply = self.client.purchase(request, "".join(each.text for each in turns), deadline)
            entry: JournalEntry = {
                "kind": "reply",
                "asked": turn.text,
                "text": reply.text,
                "thinking": reply.thinking,
                "cut_off": reply.cut_off,
            }
        except PicturesRefused:
            entry = {"kind": "pictures refused"}
        except (OutOfTimeError, ArcprioError) as error:
            if time.monotonic() >= self.deadline:
                if self.entries_used:
                    raise AgentStopped from None
                raise OutsideFault(f"{self.client.where}: no reply came within the run's minutes") from None
            shorter = SHARE_AFTER_REFUSAL * (self.talk.size + turn.size) - self.talk.turns[0].size
            if not isinstance(error, PromptTooLong) or shorter < LEAST_ROOM:
                raise OutsideFault(str(error)) from error
            entry = {"kind": "too long"}
        entry["tokens"] = {kind: paid - paid_before[kind] for kind, paid in self.client.paid.items()}
        if not self.entries_used and self.narrator.actions:
            entry["took_over"] = True  # so these answers fit only after the same actions have been watched
        entry["seconds"] = round(time.monotonic() - started, 3)
        entry["number"] = self.entries_used
        entry["frame"] = zlib.crc32(self.seen.frame.tobytes())
        self.write_journal(entry)
        return entry

    def charge(self, tokens: Mapping[str, int]) -> None:
        totals = self.tokens = {
            kind: (self.tokens or {}).get(kind, 0) + count for kind, count in tokens.items()
        }
        if self.price_list:
            counts = totals["prompt"] - totals["cached"], totals["cached"], totals["completion"]
            self.cost = round(sum(count * price for count, price in zip(counts, self.price_list)) / 1e6, 6)


def read_prices(text: str) -> list[float]:
    try:
        prices = [float(price) for price in text.split("/")] if text else []
    except ValueError:
        prices = [math.nan]
    if len(prices) not in (0, 3) or not all(0 <= price < math.inf for price in prices):
        raise ArcprioError(
            f"prices are of a million prompt/cached/completion tokens, such as 2/0.2/8, not {text!r}"
        )
    return prices
