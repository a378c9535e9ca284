"""Requests to an ARC-AGI-3 server: the key, cookies, time-outs, and the retries that are safe."""

import itertools
import json
import math
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import requests
import requests.adapters
import urllib3
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar

from arcprio import ArcprioError, __version__
from solvers.base.decoding import MEGABYTE
from solvers.games.api_settings import PUBLIC_API_URL, api_base_url, configured_api_key, without_password
from solvers.games.game import ReplyLost
from solvers.games.rate_limit import rate_limit_for, retry_after_seconds

API_CONNECT_SECONDS = 3.0
API_REPLY_SECONDS = 10.0
API_FIRST_REPLY_SECONDS = 4.0  # a wrong address should fail quickly
API_PATIENCE_SECONDS = 6.0  # for retries, once the server has been seen to answer
API_THROTTLED_SECONDS = 300.0
API_REPLY_LIMIT = 64 * MEGABYTE
API_KEY_ADVICE = f"get a key at {PUBLIC_API_URL} and set ARC_API_KEY, in the environment or in .env"


class ApiRefusal(ArcprioError):
    """The server understood the request and did not carry it out."""

    def __init__(self, message: str, status: int = 0, after_lost_reply: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.after_lost_reply = after_lost_reply  # an earlier attempt may have been carried out


class ServerUnreachable(ArcprioError):
    """No connection was made, so nothing was sent."""


class ApiClient:
    """One key and one cookie jar. Threads may share a client."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        self.url = api_base_url(url)
        self.name = without_password(self.url)
        self.key = key or configured_api_key()  # None until the anonymous key has been asked for
        self.patience = API_PATIENCE_SECONDS
        self.deadline = math.inf  # by time.monotonic; no waiting goes beyond it
        self.has_answered = False
        self.rate_limit = rate_limit_for(self.url)
        self.cookies = RequestsCookieJar()
        self.cookie_lock = threading.Lock()
        # A Session would read the proxy settings anew for each request, and is not safe in threads.
        self.adapter = requests.adapters.HTTPAdapter(pool_maxsize=64)
        with requests.Session() as session:
            self.route: Any = session.merge_environment_settings(self.url, {}, True, None, None)

    def list_games(self) -> list[dict[str, Any]]:
        """Each game's metadata, which holds at least its `game_id`."""
        games: list[dict[str, Any]] = self.call("games", parse=parse_game_list)
        return games

    def game_metadata(self, game_id: str) -> dict[str, Any]:
        metadata: dict[str, Any] = self.call(f"games/{quote(game_id, safe='')}")
        return metadata

    def game_source(self, game_id: str) -> bytes:
        source: bytes = self.call(f"games/{quote(game_id, safe='')}/source", parse=bytes)
        return source

    def close(self) -> None:
        self.adapter.close()

    def call(
        self,
        path: str,
        body: dict[str, Any] | None = None,
        parse: Callable[[bytes], Any] | None = None,
        repeatable: bool = True,
        reply_seconds: float | None = None,
    ) -> Any:
        """GET /api/`path`, or POST `body` to it. Unless `repeatable`, it is carried out once at most."""
        if self.key is None:
            self.fetch_anonymous_key()
        started, was_lost = time.monotonic(), False
        for attempt in itertools.count():
            try:
                return self.attempt(path, body, parse or parse_json_object, reply_seconds)
            except ApiRefusal as refusal:
                refusal.after_lost_reply = was_lost
                raise
            except (ReplyLost, ServerUnreachable) as error:
                was_lost |= isinstance(error, ReplyLost)
                least_retries, patience = (2, self.patience) if self.has_answered else (1, 1.0)
                give_up = min(started + patience, self.deadline)
                is_spent = attempt >= least_retries and time.monotonic() > give_up
                if is_spent or (was_lost and not repeatable):
                    raise
                time.sleep(backoff_seconds(attempt))

    def fetch_anonymous_key(self) -> None:
        self.key = ""
        try:
            key = self.call("games/anonkey").get("api_key")
        except ApiRefusal:
            return  # the toolkit's server has no such route, and needs no key
        except ArcprioError:
            self.key = None
            raise
        if isinstance(key, str) and key.isascii() and key.isprintable():
            self.key = key.strip()

    def attempt(
        self, path: str, body: dict[str, Any] | None, parse: Callable[[bytes], Any], seconds: float | None
    ) -> Any:
        """One request, sent again only after a 429, which promises that nothing was done."""
        give_up = min(time.monotonic() + max(API_THROTTLED_SECONDS, self.patience), self.deadline)
        for attempt in itertools.count():
            self.rate_limit.wait_for_turn()
            response, content = self.exchange(path, body, seconds)
            if response.status_code != 429:
                break
            delay = max(
                retry_after_seconds(response.headers.get("Retry-After", "")), backoff_seconds(attempt)
            )
            if time.monotonic() + delay > give_up:
                raise ApiRefusal(f"{self.name}: too many requests (HTTP 429); try again later", 429)
            self.rate_limit.hold_back(delay)
        self.check_status(path, response, content)
        try:
            return parse(content)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
            answer = f"HTTP {response.status_code} with a body that the ARC-AGI-3 API would not send"
            raise ReplyLost(f"{self.name}: /api/{path} answered {answer}") from error

    def exchange(
        self, path: str, body: dict[str, Any] | None, seconds: float | None
    ) -> tuple[requests.Response, bytes]:
        seconds = seconds or (API_REPLY_SECONDS if self.has_answered else API_FIRST_REPLY_SECONDS)
        try:
            request = self.prepare(path, body)
            response = self.adapter.send(request, timeout=(API_CONNECT_SECONDS, seconds), **self.route)
            self.has_answered = True
            with response:
                if "Set-Cookie" in response.headers:
                    with self.cookie_lock:
                        extract_cookies_to_jar(self.cookies, request, response.raw)  # type: ignore[no-untyped-call]
                return response, self.read_content(response)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise self.explain_failure(path, error, seconds) from error

    def prepare(self, path: str, body: dict[str, Any] | None) -> requests.PreparedRequest:
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip"}
        headers["User-Agent"] = f"arcprio/{__version__}"
        if self.key:
            headers["X-API-Key"] = self.key
        request, method = requests.PreparedRequest(), "GET" if body is None else "POST"
        with self.cookie_lock:
            request.prepare(method, f"{self.url}/api/{path}", headers, cookies=self.cookies, json=body)
        return request

    def read_content(self, response: requests.Response) -> bytes:
        content = bytearray()
        for chunk in response.iter_content(1 << 16):
            content += chunk
            if len(content) > API_REPLY_LIMIT:
                raise ArcprioError(f"{self.name}: a reply is larger than {API_REPLY_LIMIT // MEGABYTE} MB")
        return bytes(content)

    def explain_failure(self, path: str, error: Exception, seconds: float) -> ArcprioError:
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
            reason = f"nothing came for {seconds:g} s"
        return ReplyLost(f"{self.name}: no reply to /api/{path}: {reason}")

    def check_status(self, path: str, response: requests.Response, content: bytes) -> None:
        status = response.status_code
        if status < 300:
            return
        message = f"{self.name}: /api/{path} answered HTTP {status}{self.server_words(content)}"
        if status >= 500 or status == 408:
            raise ReplyLost(message)
        if status < 400:  # following it would hand the key to another server
            message += f"; it points to {response.headers.get('Location', 'nowhere')[:200]}"
        elif status in (401, 403):
            message += f"; {API_KEY_ADVICE}"
        raise ApiRefusal(message, status)

    def server_words(self, content: bytes) -> str:
        """The server's own explanation, less the key, which some servers quote."""
        try:
            document = parse_json_object(content)
        except (ValueError, RecursionError):
            return ""
        words = ": ".join(str(document[name]) for name in ("error", "message") if document.get(name))
        words = words.replace(self.key, "***") if self.key else words
        return f" ({' '.join(words.split())[:200]})" if words else ""


def backoff_seconds(attempt: int) -> float:
    return 0.05 * 2.0 ** min(attempt, 6)


def parse_json_object(content: bytes) -> dict[str, Any]:
    document = json.loads(content)
    if not isinstance(document, dict):
        raise ValueError("not a JSON object")
    return document


def parse_game_list(content: bytes) -> list[dict[str, Any]]:
    games = json.loads(content)
    if not isinstance(games, list) or not all(isinstance(game["game_id"], str) for game in games):
        raise ValueError("not a list of games")
    return list({game["game_id"]: game for game in games}.values())
