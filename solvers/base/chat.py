"""One client for chat completions: time-outs, back-off, a cache of replies, and a budget of tokens."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from arcprio import ArcprioError
from solvers.base.decoding import MEGABYTE, read_user_json
from solvers.base.errors import OutOfTime, ReplyLost, ReplyTooLarge, Throttled
from solvers.base.files import reported_as_unwritable, write_atomically

if TYPE_CHECKING:
    from solvers.base.http import Reply, Server

CHAT_KEY_VARIABLE = "OPENAI_API_KEY"
CHAT_CACHE_VERSION = 1
CHAT_CONNECT_SECONDS = 10.0
CHAT_FIRST_WAIT_SECONDS = 0.5
CHAT_LONGEST_WAIT_SECONDS = 60.0
CHAT_RETRIES = 3  # after a fault; waiting out a rate limit is bounded only by the puzzle's time
CHAT_REPLY_LIMIT = 8 * MEGABYTE


class OutOfTimeError(Exception):
    """The puzzle's time ran out before a reply came."""


class RequestRejectedError(ArcprioError):
    """The endpoint did not answer this puzzle's request, but may answer another's."""


class RequestAdapted(Exception):
    """The request has been changed to suit the endpoint, and should be sent again."""


class TokenLedger:
    """The tokens paid for. Processes that are given one `file` share one count."""

    def __init__(self, file: Path | None = None) -> None:
        self.file, self.own = file, 0

    @property
    def value(self) -> int:
        return sum(map(int, self.file.read_text().split())) if self.file and self.file.exists() else self.own

    def add(self, tokens: int) -> None:
        self.own += tokens
        if self.file:
            with reported_as_unwritable(self.file), self.file.open("a") as file:
                file.write(f"{tokens}\n")


@dataclass(frozen=True)
class ChatSettings:
    url: str
    models: tuple[str, ...]
    cache: Path
    samples: int
    max_tokens: int
    token_budget: int | None = None


class ChatReply(NamedTuple):
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int
    thinking: str = ""  # where the server gives it apart from the text


def chat_completions_url(endpoint: str) -> str:
    """People give the server alone, its /v1, or the whole address."""
    try:
        parts = urlsplit(endpoint.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ArcprioError("--endpoint must be an address such as http://localhost:8080/v1")
    if "@" in parts.netloc:
        raise ArcprioError(f"--endpoint must not hold a password; put the key in {CHAT_KEY_VARIABLE}")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") if parts.path.strip("/") else "/v1"
    return parts._replace(path=f"{path}/chat/completions", fragment="").geturl()


def parse_chat_reply(body: bytes, prompt: str) -> ChatReply | None:
    """None if this is no chat completion. If the server counts no tokens, two characters make one."""
    try:
        document = json.loads(body)
        choice, usage = document["choices"][0], document.get("usage") or {}
        content = choice["message"].get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        thinking = choice["message"].get("reasoning_content") or choice["message"].get("reasoning")
        sent, received = usage.get("prompt_tokens"), usage.get("completion_tokens")
        counts = max(int(sent or len(prompt) // 2), 0), max(int(received or len(text) // 2), 0)
        return ChatReply(text, choice.get("finish_reason") == "length", *counts, str(thinking or ""))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return None


class ChatClient:
    """Serves one puzzle."""

    def __init__(self, settings: ChatSettings, tokens_paid: TokenLedger, seed: int = 0) -> None:
        self.settings, self.tokens_paid, self.seed = settings, tokens_paid, seed
        self.key = os.environ.get(CHAT_KEY_VARIABLE, "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise ArcprioError(f"{CHAT_KEY_VARIABLE} holds characters that no key has")
        self.where = settings.url.partition("?")[0]
        self.usage = {"requests": 0, "prompt_tokens": 0, "completion_tokens": 0}
        self.asked: Counter[str] = Counter()
        self.rate_limited = self.ran_out_of_time = False
        self.server: Server | None = None

    def complete(self, turns: Sequence[str], temperature: float, model: int, deadline: float) -> ChatReply:
        """`turns` alternate between the user and the model. Asking the same again draws a new sample."""
        request = {
            "model": self.settings.models[model % len(self.settings.models)],
            "messages": [
                {"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)
            ],
            "temperature": temperature,
            "max_tokens": self.settings.max_tokens,
        }
        question = json.dumps([CHAT_CACHE_VERSION, self.settings.url, self.seed, request])
        self.asked[question] += 1
        name = hashlib.sha256(f"{question}{self.asked[question]}".encode()).hexdigest()
        file = self.settings.cache / name[:2] / f"{name}.json"
        reply = self.cached(file)
        if reply is None:
            reply = self.purchase(request, "".join(turns), deadline)
            write_atomically(file, json.dumps(reply._asdict()))
        self.usage["requests"] += 1
        self.usage["prompt_tokens"] += reply.prompt_tokens
        self.usage["completion_tokens"] += reply.completion_tokens
        return reply

    @staticmethod
    def cached(file: Path) -> ChatReply | None:
        with suppress(ArcprioError, TypeError):
            reply = ChatReply(**read_user_json(file))
            if list(map(type, reply)) == [str, bool, int, int, str]:
                return reply
        return None

    def purchase(self, request: dict[str, Any], prompt: str, deadline: float) -> ChatReply:
        budget = self.settings.token_budget
        if budget is not None and self.tokens_paid.value >= budget:
            raise ArcprioError(f"the budget of {budget} tokens is spent; run again to go on")
        try:
            reply = self.send_until_answered(request, prompt, deadline)
        except OutOfTimeError:
            self.ran_out_of_time = True
            raise
        self.tokens_paid.add(reply.prompt_tokens + reply.completion_tokens)
        return reply._replace(text=self.without_key(reply.text), thinking=self.without_key(reply.thinking))

    def send_until_answered(self, request: dict[str, Any], prompt: str, deadline: float) -> ChatReply:
        from solvers.base.http import Retries, Server  # slow to import; the offline methods do without

        url, headers = self.settings.url, {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.server = self.server or Server(url, self.where, CHAT_CONNECT_SECONDS, CHAT_REPLY_LIMIT)
        read, retries = partial(self.read, request, prompt), Retries(CHAT_RETRIES, 0, chat_backoff_seconds)
        try:
            return self.server.request(url, request, headers, read, retries, deadline)
        except RequestAdapted:
            return self.send_until_answered(request, prompt, deadline)
        except ReplyTooLarge as error:
            raise RequestRejectedError(str(error)) from error
        except (OutOfTime, ReplyLost, Throttled) as error:
            self.rate_limited = isinstance(error, Throttled)
            if isinstance(error, ReplyLost) and time.monotonic() < deadline:
                raise ArcprioError(str(error)) from error
            raise OutOfTimeError from None

    def read(self, request: dict[str, Any], prompt: str, reply: "Reply") -> ChatReply:
        status, _, body = reply
        if status == 200 and (parsed := parse_chat_reply(body, prompt)):
            return parsed
        if status == 400 and adapt_chat_request(request, body):
            raise RequestAdapted
        error = self.failure(status, body)
        if status == 429 and b"insufficient_quota" not in body:
            raise Throttled(str(error), reply.retry_after)
        raise ReplyLost(str(error), reply.retry_after) if status in (200, 408) or status >= 500 else error

    def failure(self, status: int, body: bytes) -> ArcprioError:
        detail = body.decode(errors="replace")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            detail = str(json.loads(detail)["error"]["message"])
        detail = " ".join((detail.replace(self.key, "[key]") if self.key else detail).split())[:200]
        if status in (401, 403):
            cause = (
                f"refused the key in {CHAT_KEY_VARIABLE}"
                if self.key
                else f"wants a key in {CHAT_KEY_VARIABLE}"
            )
            return ArcprioError(f"{self.where}: {cause} (status {status})")
        if status == 200:
            return ArcprioError(f"{self.where}: the reply is not a chat completion: {detail}")
        kind = RequestRejectedError if status in (400, 413, 422) else ArcprioError
        return kind(f"{self.where}: status {status}: {detail}")

    def without_key(self, text: str) -> str:
        """Local servers take any word as a key, and such a word may well turn up in an answer."""
        return text.replace(self.key, "[key]") if len(self.key) >= 12 else text

    def insist_on_a_reply(self, seconds: float) -> None:
        """A puzzle on which the model was never heard is not finished. If no puzzle has heard it, give up."""
        if self.ran_out_of_time and not self.usage["requests"]:
            cause = "still rate-limited after" if self.rate_limited else "no reply within"
            kind = RequestRejectedError if self.tokens_paid.value else ArcprioError
            raise kind(f"{self.where}: {cause} {seconds:g} s; --seconds allows longer")


def chat_backoff_seconds(waits: int) -> float:
    return min(CHAT_FIRST_WAIT_SECONDS * 2.0 ** min(waits, 20), CHAT_LONGEST_WAIT_SECONDS)


def adapt_chat_request(request: dict[str, Any], complaint: bytes) -> bool:
    """Reasoning models name the token limit differently and take no temperature. True if anything changed."""
    if b"max_completion_tokens" in complaint and "max_tokens" in request:
        request["max_completion_tokens"] = request.pop("max_tokens")
        return True
    return b"temperature" in complaint and request.pop("temperature", None) is not None
