"""One client for chat completions: time-outs, back-off, a cache of replies, and a budget of tokens."""

import hashlib
import json
import logging
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from arcprio import ArcprioError
from solvers.base.decoding import MEGABYTE, read_user_json
from solvers.base.errors import OutOfTime, ReplyLost, Throttled, reporting_faults_of
from solvers.base.files import write_atomically

if TYPE_CHECKING:
    from solvers.base.http import Reply, Server

CHAT_KEY_VARIABLE = "OPENAI_API_KEY"
CACHE_VERSION = 1
CONNECT_SECONDS = 10.0
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60.0
RETRIES = 3  # after a fault; waiting out a rate limit is bounded only by the puzzle's time
REPLY_LIMIT = 8 * MEGABYTE
DEFAULT_MAX_TOKENS = 32_768  # a reasoning model may think for most of these before it writes a word
KEYED_MAX_TOKENS = 4096  # in every cache key, so that raising the limit buys only what was cut off
LEAST_FITTED_TOKENS = 1024
CHECKED_PROMPT_WORDS = 1000


class OutOfTimeError(Exception):
    """The puzzle's time ran out before a reply came."""


class RequestRejectedError(ArcprioError):
    """The endpoint did not answer this puzzle's request, but may answer another's."""


class PartRefused(Exception):
    """Names the part of a request that the endpoint complains of."""


class TokenLedger:
    """The tokens paid for, and facts learnt of the endpoint. Processes given one `file` share them."""

    def __init__(self, file: Path | None = None) -> None:
        self.file, self.own = file, 0
        self.facts: set[str] = set()

    @property
    def value(self) -> int:
        return sum(map(int, self.file.read_text().split())) if self.file and self.file.exists() else self.own

    def add(self, tokens: int) -> None:
        self.own += tokens
        if self.file:
            with reporting_faults_of(self.file, "write"), self.file.open("a") as file:
                file.write(f"{tokens}\n")

    def fact_file(self, fact: str) -> Path | None:
        return self.file and self.file.with_suffix(f".{hashlib.sha256(fact.encode()).hexdigest()[:16]}")

    def knows(self, fact: str) -> bool:
        return fact in self.facts or bool((file := self.fact_file(fact)) and file.exists())

    def learn(self, fact: str) -> bool:
        """True for the one process that is first to learn it."""
        is_new = fact not in self.facts
        self.facts.add(fact)
        try:
            if file := self.fact_file(fact):
                file.touch(exist_ok=False)
        except OSError:
            return False
        return is_new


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


def chat_messages(turns: Sequence[object]) -> list[dict[str, object]]:
    """`turns` alternate between the user and the model."""
    return [{"role": ("user", "assistant")[n % 2], "content": content} for n, content in enumerate(turns)]


def parse_reply(body: bytes, prompt: str) -> ChatReply | None:
    """None if this is no chat completion. If the server counts no tokens, two characters make one."""
    try:
        document = json.loads(body)
        choice, usage = document["choices"][0], document.get("usage") or {}
        content = choice["message"].get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        thinking = str(choice["message"].get("reasoning_content") or choice["message"].get("reasoning") or "")
        sent = max(int(usage.get("prompt_tokens") or len(prompt) // 2), 0)
        received = int(usage.get("completion_tokens") or len(text + thinking) // 2)
        billed = int(usage.get("total_tokens") or 0) - sent  # some servers count thinking only there
        return ChatReply(
            text, choice.get("finish_reason") == "length", sent, max(received, billed, 0), thinking
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return None


def stated_error(body: bytes) -> dict[str, Any] | None:
    """A router has sent status 200 before its provider fails, and so says it in the body."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        document = json.loads(body)
        document = document[0] if isinstance(document, list) else document
        choice = (document.get("choices") or [{}])[0]
        error = document.get("error") or choice.get("error")
        if error or choice.get("finish_reason") == "error":
            return error if isinstance(error, dict) else {"message": error or "the model failed"}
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
        self.replies_cut_off = 0
        self.lateness = ""  # why a request ran out of time, if one did
        self.server: Server | None = None

    def complete(self, turns: Sequence[str], temperature: float, model: int, deadline: float) -> ChatReply:
        """Asking the same again draws a new sample."""
        request = {
            "model": self.settings.models[model % len(self.settings.models)],
            "messages": chat_messages(turns),
            "temperature": temperature,
        }
        self.asked[json.dumps(request)] += 1
        limit, file = self.settings.max_tokens, self.cache_file(request, KEYED_MAX_TOKENS)
        # Release 0.1.0 put the limit itself in the key.
        reply = self.cached(file, KEYED_MAX_TOKENS) or self.cached(self.cache_file(request, limit), limit)
        if reply is None:
            reply = self.purchase(request | {"max_tokens": limit}, "".join(turns), deadline)
            write_atomically(file, json.dumps(reply._asdict() | {"max_tokens": limit}))
        if reply.cut_off:
            self.replies_cut_off += 1
            self.warn(
                f"replies are being cut off, as a reasoning model's are if it thinks for long (--max-tokens "
                f"{limit}); run again with a larger --max-tokens to redo only those"
            )
        self.usage["requests"] += 1
        self.usage["prompt_tokens"] += reply.prompt_tokens
        self.usage["completion_tokens"] += reply.completion_tokens
        return reply

    def cache_file(self, request: dict[str, Any], limit: int) -> Path:
        question = json.dumps([CACHE_VERSION, self.settings.url, self.seed, request | {"max_tokens": limit}])
        name = hashlib.sha256(f"{question}{self.asked[json.dumps(request)]}".encode()).hexdigest()
        return self.settings.cache / name[:2] / f"{name}.json"

    def cached(self, file: Path, limit: int) -> ChatReply | None:
        with suppress(ArcprioError, TypeError, AttributeError):
            entry = read_user_json(file)
            may_go_further = entry.pop("max_tokens", limit) < self.settings.max_tokens
            reply = ChatReply(**entry)
            is_sound = list(map(type, reply)) == [str, bool, int, int, str]
            return reply if is_sound and not (reply.cut_off and may_go_further) else None
        return None

    def warn(self, text: str) -> None:
        if self.tokens_paid.learn(text):
            logging.getLogger("arcprio").warning("Warning: %s: %s", self.where, text)

    def purchase(self, request: dict[str, Any], prompt: str, deadline: float) -> ChatReply:
        budget = self.settings.token_budget
        if budget is not None and self.tokens_paid.value >= budget:
            raise ArcprioError(f"the budget of {budget} tokens is spent; run again to go on")
        reply = self.send_until_answered(request, prompt, deadline, [])
        self.tokens_paid.add(reply.prompt_tokens + reply.completion_tokens)
        words = len(prompt.split())  # each takes a token at least
        if words >= CHECKED_PROMPT_WORDS and reply.prompt_tokens < 0.8 * words:
            self.warn(
                "it counts far fewer prompt tokens than were sent, so it may be cutting prompts short; "
                "give the server a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH)"
            )
        return reply._replace(text=self.without_key(reply.text), thinking=self.without_key(reply.thinking))

    def send_until_answered(
        self, wanted: dict[str, Any], prompt: str, deadline: float, guesses: list[str]
    ) -> ChatReply:
        """`guesses` at what the model refuses become facts once a request without those is answered."""
        from solvers.base.http import ReplyTooLarge, Retries, Server  # slow, and offline methods do without

        def refuses(what: str) -> bool:
            return what in guesses or self.tokens_paid.knows(f"{wanted['model']} refuses {what}")

        request = adapted_request(wanted, refuses)
        url, headers = self.settings.url, {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.server = self.server or Server(url, self.where, CONNECT_SECONDS, REPLY_LIMIT)
        read, retries = partial(self.read, request, prompt), Retries(RETRIES, 0, backoff_seconds)
        try:
            reply = self.server.request(url, request, headers, read, retries, deadline)
        except PartRefused as refusal:
            return self.send_until_answered(wanted, prompt, deadline, [*guesses, str(refusal)])
        except ReplyTooLarge as error:
            raise RequestRejectedError(str(error)) from error
        except (OutOfTime, ReplyLost, Throttled) as error:
            if isinstance(error, ReplyLost) and time.monotonic() < deadline:
                raise ArcprioError(str(error)) from error
            self.lateness = "still rate-limited after" if isinstance(error, Throttled) else "no reply within"
            raise OutOfTimeError from None
        for what in guesses:
            self.tokens_paid.learn(f"{wanted['model']} refuses {what}")
        return reply

    def read(self, request: dict[str, Any], prompt: str, reply: "Reply") -> ChatReply:
        status, _, body = reply
        parsed, stated = parse_reply(body, prompt), stated_error(body)
        if parsed and status == 200 and stated is None:
            return parsed
        if parsed and b'"usage"' in body:  # it failed part of the way, and is billed
            self.tokens_paid.add(parsed.prompt_tokens + parsed.completion_tokens)
        if status == 200 and stated is not None:
            code = str(stated.get("code"))
            status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) and not parsed else 502
        if status in (400, 422) and (part := refused_part(request, body.lower())):
            raise PartRefused(part)
        error = self.failure(status, str((stated or {}).get("message") or body.decode(errors="replace")))
        if status == 429 and b"insufficient_quota" not in body:
            raise Throttled(str(error), reply.retry_after)
        raise ReplyLost(str(error), reply.retry_after) if status in (200, 408) or status >= 500 else error

    def failure(self, status: int, detail: str) -> ArcprioError:
        detail = " ".join((detail.replace(self.key, "[key]") if self.key else detail).split())[:200]
        if status == 401 or (status == 403 and not detail):
            cause = "refused the key" if self.key else "wants a key"
            return ArcprioError(f"{self.where}: {cause} in {CHAT_KEY_VARIABLE} (status {status})")
        if status == 200:
            return ArcprioError(f"{self.where}: the reply is not a chat completion: {detail}")
        kind = RequestRejectedError if status in (400, 403, 413, 422) else ArcprioError
        return kind(f"{self.where}: status {status}: {detail}")

    def without_key(self, text: str) -> str:
        """Local servers take any word as a key, and such a word may well turn up in an answer."""
        return text.replace(self.key, "[key]") if len(self.key) >= 12 else text

    def insist_on_a_reply(self, seconds: float) -> None:
        """A puzzle on which the model was never heard is not finished. If no puzzle has heard it, give up."""
        if self.lateness and not self.usage["requests"]:
            kind = RequestRejectedError if self.tokens_paid.value else ArcprioError
            raise kind(f"{self.where}: {self.lateness} {seconds:g} s; --seconds allows longer")


def backoff_seconds(waits: int) -> float:
    return min(FIRST_WAIT_SECONDS * 2.0 ** min(waits, 20), LONGEST_WAIT_SECONDS)


def refused_part(request: dict[str, Any], complaint: bytes) -> str | None:
    """Reasoning models name the token limit differently and take no temperature; small ones cap the limit."""
    if b"max_completion_tokens" in complaint and "max_tokens" in request:
        return "max_tokens"
    if b"temperature" in complaint and "temperature" in request:
        return "temperature"
    limit = request.get("max_tokens") or request["max_completion_tokens"]
    is_too_high = re.search(rb"max\w*tokens|\b%d\b" % limit, complaint)
    return f"{limit} tokens" if is_too_high and limit >= 2 * LEAST_FITTED_TOKENS else None


def adapted_request(wanted: dict[str, Any], refuses: Callable[[str], bool]) -> dict[str, Any]:
    request = dict(wanted)
    limit = request.pop("max_tokens")
    while refuses(f"{limit} tokens"):
        limit //= 2
    if refuses("temperature"):
        del request["temperature"]
    return request | {"max_completion_tokens" if refuses("max_tokens") else "max_tokens": limit}
