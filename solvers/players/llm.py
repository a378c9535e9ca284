"""`--agent llm`: a language model plays through an OpenAI-compatible endpoint."""

import base64
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import ArcprioError, Observation
from solvers.base.chat import (
    ChatClient,
    ChatReply,
    ChatSettings,
    OutOfTimeError,
    RequestRejectedError,
    TokenLedger,
    chat_completions_url,
    chat_messages,
)
from solvers.base.child import Child, ChildFailed
from solvers.base.errors import OutsideFault
from solvers.players.dialogue import Dialogue, Playing
from solvers.players.protocol import AgentStopped, TokensSpent
from solvers.players.replies import RULES, BadReply
from solvers.players.session import serve_session
from solvers.players.view import clipped, picture

MAX_BAD_REPLIES = 3  # in a row, each explained
MAX_IDLE_REPLIES = 20  # in a row, without an action
LEAST_PROMPT_CHARACTERS = 10_000
PROGRAM_SECONDS = 30.0
PROGRAM_MEGABYTES = 1024
MAX_PROGRAM_ACTIONS = 300

PROGRAM_RULES = f"""
A ```python block runs in a session that keeps its variables, for up to {PROGRAM_SECONDS:g} s, and you see \
what it prints. It has np; frame, the board as an array [y, x]; history, a list of moves with .number, \
.action (id, x, y), .before, .outcome.frame, .outcome.frames and .outcome.levels_completed; segment(frame), \
with .labels[y, x] and the arrays .colour, .area, .left, .top, .width, .height; and act("up left*3"), which \
plays a batch and returns the new frame. Whatever stops a batch stops the program."""


@dataclass
class LanguageModel(Dialogue):
    rng: np.random.Generator
    endpoint: str = ""
    model: str = ""
    run_programs: bool = False
    token_budget: int | None = None  # for one game
    max_tokens: int = 16_384  # of one reply
    prompt_characters: int = 60_000
    temperature: float = 0.6
    reply_seconds: float = 300.0

    def __post_init__(self) -> None:
        super().__init__()
        if not (self.endpoint and self.model):
            raise ArcprioError("llm asks a language model, so it needs --endpoint and --model")
        if self.token_budget is not None and not str(self.token_budget).isdecimal():
            raise ArcprioError(f"token_budget must be a whole number, not {self.token_budget!r}")
        least = {"max_tokens": 1, "prompt_characters": LEAST_PROMPT_CHARACTERS, "temperature": 0}
        for name, bound in (least | {"reply_seconds": 0.1}).items():
            if not bound <= getattr(self, name) < np.inf:
                raise ArcprioError(f"{name} must be a finite number, {bound} or more")
        url = chat_completions_url(self.endpoint)
        self.client = ChatClient(ChatSettings(url, (self.model,), Path(), 1, self.max_tokens), TokenLedger())
        self.rules = RULES + PROGRAM_RULES * self.run_programs
        self.turns: list[str] = []  # ours and the model's by turns, without the boards
        self.tokens: dict[str, int] = {"prompt": 0, "completion": 0}
        self.wants_picture = False
        self.session: Child | None = None

    def leave(self, observation: Observation) -> None:
        if self.session:
            self.session.close()
            self.session = None

    def telemetry(self) -> dict[str, Any]:
        return super().telemetry() | ({"tokens": dict(self.tokens)} if self.reasoning else {})

    def show_picture(self) -> str:
        self.wants_picture = True
        return "The picture is attached."

    def ask(self, news: str, is_board_new: bool) -> str:
        if self.bad_replies > MAX_BAD_REPLIES:
            complaint = self.complaint.rstrip(".")
            raise ArcprioError(f"{self.bad_replies} replies in a row were unusable ({complaint})")
        if self.idle_replies > MAX_IDLE_REPLIES:
            raise ArcprioError(f"{self.idle_replies} replies in a row played no action")
        if self.token_budget is not None and self.client.tokens_paid.value >= int(self.token_budget):
            raise TokensSpent
        room = self.prompt_characters - len(self.rules) - 2
        news = clipped(news or "The game begins.", room // 3)
        latest = f"{news}\n{self.situation(room // 3)}"
        if sum(map(len, self.turns)) + len(latest) > room:
            self.forget(keep=(room - len(latest)) // 2)  # much at once, so that a server's cache lasts
        reply = self.consult(latest)
        self.tokens["prompt"] += reply.prompt_tokens
        self.tokens["completion"] += reply.completion_tokens
        *thoughts, answer = reply.text.replace("<think>", "").split("</think>")
        self.reasoning += "".join(f"{thought}\n" for thought in (reply.thinking, *thoughts) if thought)
        if reply.cut_off:
            self.news.append(f"Your reply was cut off at max_tokens, {self.max_tokens}: be briefer.")
            self.reasoning, answer = self.reasoning + answer, ""  # half a command may mean something else
        self.turns += [news, clipped(answer.strip() or "...", room // 4)]
        return answer

    def forget(self, keep: int) -> None:
        while sum(map(len, self.turns)) > keep:
            del self.turns[:2]

    def consult(self, latest: str) -> ChatReply:
        """A refused request is sent again without its picture, then with less of the past."""
        texts = [*self.turns, latest]
        texts[0] = f"{self.rules}\n\n{texts[0]}"
        contents: list[Any] = list(texts)
        has_picture, self.wants_picture = self.wants_picture, False
        if has_picture:
            url = "data:image/png;base64," + base64.b64encode(picture(self.seen.frame)).decode()
            image = {"type": "image_url", "image_url": {"url": url}}
            contents[-1] = [{"type": "text", "text": texts[-1]}, image]
        options = {"model": self.model, "temperature": self.temperature, "max_tokens": self.max_tokens}
        deadline = min(time.monotonic() + self.reply_seconds, self.deadline)
        request = options | {"messages": chat_messages(contents)}
        try:
            return self.client.purchase(request, "".join(texts), deadline)
        except OutOfTimeError:
            if time.monotonic() >= self.deadline:
                raise AgentStopped from None
            cause = f"no answer in reply_seconds, {self.reply_seconds:g}"
            raise OutsideFault(f"{self.client.where}: {cause}") from None
        except ArcprioError as error:
            if has_picture:
                return self.consult(latest.replace("The picture is attached.", "Pictures are refused."))
            if not (self.turns and isinstance(error, RequestRejectedError)):
                raise OutsideFault(error) from error
        self.forget(keep=sum(map(len, self.turns)) // 2)
        return self.consult(latest)

    def run_program(self, code: str) -> Playing:
        if not self.run_programs:
            return (yield from super().run_program(code))
        if not self.session:
            self.session, self.told = Child(serve_session, confined_mb=PROGRAM_MEGABYTES), 0
        message: str | bool = code
        as_planned, seconds, last_action = True, PROGRAM_SECONDS, self.actions + MAX_PROGRAM_ACTIONS
        while True:
            started, moves = time.monotonic(), [move for move in self.history if move.number > self.told]
            self.session.send((message, moves, self.seen.frame))
            self.told = self.actions
            try:
                kind, text = self.session.receive(seconds)
                if (seconds := seconds - (time.monotonic() - started)) < 0:
                    raise ChildFailed("ran out of time")
            except ChildFailed as failure:
                self.leave(self.seen)
                raise BadReply(f"the program {failure}, and its variables are lost.") from None
            if kind == "done":
                self.news.append(f"Output: {text.strip() or '(none)'}")
                return as_planned
            try:
                if self.actions >= last_action:
                    raise BadReply(f"one program may play {MAX_PROGRAM_ACTIONS} actions")
                message = as_planned = as_planned and (yield from self.play_batch(text))
            except BadReply as fault:
                message = str(fault)
