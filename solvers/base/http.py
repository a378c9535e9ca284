"""HTTP requests with a total deadline, and the retries that are safe."""

import email.utils
import math
import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import requests
import requests.adapters
import urllib3
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar

from arcprio import ArcprioError, __version__
from solvers.base.decoding import MEGABYTE
from solvers.base.errors import OutOfTime, ReplyLost, RequestFailed, ServerUnreachable, Throttled

Parsed = TypeVar("Parsed")

LONGEST_WAIT_SECONDS = 1e6  # sockets and locks take no infinity
TRICKLE_FACTOR = 6  # a reply that keeps coming may take this many times as long as a silent one
HANDOVER_SECONDS = 0.2  # lets a connection's own time-out speak first, since it knows what was sent
USUAL_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip"}


class ReplyTooLarge(ArcprioError):
    """The reply was abandoned, and another would be no smaller."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def retry_after(self) -> float:
        """Retry-After holds seconds or a date; anything else counts as 0."""
        header = self.headers.get("Retry-After", "")
        try:
            seconds = float(header)
        except ValueError:
            date = email.utils.parsedate_tz(header)
            seconds = email.utils.mktime_tz(date) - time.time() if date else 0.0
        return 0.0 if math.isnan(seconds) else max(seconds, 0.0)


@dataclass(frozen=True)
class Retries:
    """A fault is retried `least` times, and after that for as long as `patience` seconds allow."""

    least: int
    patience: float
    backoff: Callable[[int], float]  # seconds to wait, by the number of earlier waits
    throttled_seconds: float = math.inf  # how long to wait out a rate limit
    repeatable: bool = True  # if not, a request that may have been carried out is never sent again


class RateLimit:
    """One pace for all the threads that share it."""

    def __init__(self, interval: float = 0.0) -> None:
        self.interval, self.next_turn, self.lock = interval, 0.0, threading.Lock()

    def wait_for_turn(self, deadline: float = math.inf) -> bool:
        """False if the turn would come too late."""
        while True:  # a 429 may move the turn while this thread sleeps
            with self.lock:
                now, turn = time.monotonic(), self.next_turn
                if max(now, turn) >= deadline:
                    return False
                if turn <= now:
                    self.next_turn = now + self.interval
                    return True
            time.sleep(turn - now)

    def hold_back(self, seconds: float) -> None:
        with self.lock:
            self.next_turn = max(self.next_turn, time.monotonic() + seconds)


class Server:
    """Connections and cookies for one address. Threads may share it. It never follows a redirect."""

    def __init__(
        self, url: str, name: str, connect_seconds: float, reply_limit: int, pace: RateLimit | None = None
    ) -> None:
        self.name, self.connect_seconds, self.reply_limit = name, connect_seconds, reply_limit
        self.pace, self.has_answered = pace, False
        self.cookies, self.cookie_lock = RequestsCookieJar(), threading.Lock()
        # A Session would read the proxy settings anew for each request, and is not safe in threads.
        self.adapter = requests.adapters.HTTPAdapter(pool_maxsize=64)
        with requests.Session() as session:
            self.route: Any = session.merge_environment_settings(url, {}, True, None, None)

    def close(self) -> None:
        self.adapter.close()

    def request(
        self,
        url: str,
        body: Mapping[str, Any] | None,
        headers: Mapping[str, str],
        read: Callable[[Reply], Parsed],
        retries: Retries,
        deadline: float,
        silence_seconds: float = LONGEST_WAIT_SECONDS,
    ) -> Parsed:
        """GETs `url`, or POSTs `body` as JSON. Nothing outlasts `deadline`, a time by time.monotonic.

        `read` makes the result. It raises Throttled if nothing was done and the server asks for a pause,
        ReplyLost if the reply is useless, and any other error to give up.
        """
        started, waits, faults, was_lost = time.monotonic(), 0, 0, False
        while True:
            try:
                return read(self.exchange(url, body, headers, deadline, silence_seconds))
            except RequestFailed as error:
                error.after_lost_reply = was_lost
                was_lost |= isinstance(error, ReplyLost)
                spent = time.monotonic() - started
                pause, waits = max(error.retry_after, retries.backoff(waits)), waits + 1
                if isinstance(error, Throttled):
                    may_retry = spent + pause <= retries.throttled_seconds
                else:
                    faults += 1
                    is_safe = retries.repeatable or not was_lost
                    is_worth_it = faults <= retries.least or spent <= retries.patience
                    may_retry = isinstance(error, ReplyLost | ServerUnreachable) and is_safe and is_worth_it
                if not may_retry or time.monotonic() + pause >= deadline:
                    raise
                if self.pace and isinstance(error, Throttled):
                    self.pace.hold_back(pause)
                else:
                    time.sleep(pause)

    def exchange(
        self, url: str, body: object, headers: Mapping[str, str], deadline: float, silence_seconds: float
    ) -> Reply:
        """One attempt. A thread makes it, because no socket time-out bounds a reply that trickles."""
        if not (self.pace or RateLimit()).wait_for_turn(deadline):
            raise OutOfTime(f"{self.name}: no time is left for a request")
        left = min(deadline - time.monotonic(), self.connect_seconds + TRICKLE_FACTOR * silence_seconds)
        timeouts = [max(min(left, limit), 0.001) for limit in (self.connect_seconds, silence_seconds)]
        outcomes: queue.SimpleQueue[Reply | Exception] = queue.SimpleQueue()
        responses: list[Any] = []

        def transfer() -> None:
            try:
                request = self.prepare(url, body, headers)
                responses.append(self.adapter.send(request, timeout=(timeouts[0], timeouts[1]), **self.route))
                outcomes.put(self.receive(request, responses[0]))
            except (OSError, urllib3.exceptions.HTTPError) as error:
                outcomes.put(self.explain(error, timeouts[1]))
            except Exception as error:
                outcomes.put(error)

        threading.Thread(target=transfer, daemon=True).start()
        give_up, outcome = time.monotonic() + max(left, 0) + HANDOVER_SECONDS, None
        while outcome is None and (wait := give_up - time.monotonic()) > 0:
            with suppress(queue.Empty):  # a signal that comes as a wait begins is seen only at its end
                outcome = outcomes.get(timeout=min(wait, 0.5))
        if outcome is None:
            with suppress(Exception):  # only a recent urllib3 can end the thread's reading
                responses[0].raw.shutdown()
            raise ReplyLost(f"{self.name}: no whole reply within {left:.3g} s")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def prepare(self, url: str, body: object, headers: Mapping[str, str]) -> requests.PreparedRequest:
        headers = {**USUAL_HEADERS, "User-Agent": f"arcprio/{__version__}", **headers}
        request, method = requests.PreparedRequest(), "GET" if body is None else "POST"
        with self.cookie_lock:
            request.prepare(method, url, headers, cookies=self.cookies, json=body)
        return request

    def receive(self, request: requests.PreparedRequest, response: requests.Response) -> Reply:
        self.has_answered, content = True, bytearray()
        with response:
            if "Set-Cookie" in response.headers:
                with self.cookie_lock:
                    extract_cookies_to_jar(self.cookies, request, response.raw)  # type: ignore[no-untyped-call]
            for chunk in response.iter_content(1 << 16):
                content += chunk
                if len(content) > self.reply_limit:
                    limit = self.reply_limit // MEGABYTE
                    raise ReplyTooLarge(f"{self.name}: a reply is larger than {limit} MB")
        return Reply(response.status_code, response.headers, bytes(content))

    def explain(self, error: Exception, silence_seconds: float) -> RequestFailed:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        reason = getattr(cause, "strerror", None) or type(cause).__name__
        failure = getattr(error.args[0], "reason", None) if error.args else None
        # urllib3 derives its errors for refused connections and unknown hosts from this time-out.
        unsent = urllib3.exceptions.ConnectTimeoutError, urllib3.exceptions.ProxyError
        if isinstance(failure, unsent) or isinstance(error, ValueError):
            return ServerUnreachable(f"cannot reach {self.name}: {reason}")
        if isinstance(cause, TimeoutError):
            reason = f"nothing came for {silence_seconds:.3g} s"
        return ReplyLost(f"{self.name}: no reply: {reason}")
