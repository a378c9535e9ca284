"""One pace for all of a process's requests to a server."""

import email.utils
import math
import threading
import time
from urllib.parse import urlsplit

PUBLIC_REQUESTS_PER_MINUTE = 600


class RateLimit:
    def __init__(self, interval: float) -> None:
        self.interval = interval
        self.next_turn = 0.0
        self.lock = threading.Lock()

    def wait_for_turn(self) -> None:
        while True:  # a 429 may move the turn while this thread sleeps
            with self.lock:
                now = time.monotonic()
                delay = self.next_turn - now
                if delay <= 0:
                    self.next_turn = now + self.interval
                    return
            time.sleep(delay)

    def hold_back(self, seconds: float) -> None:
        with self.lock:
            self.next_turn = max(self.next_turn, time.monotonic() + seconds)


RATE_LIMITS: dict[str, RateLimit] = {}


def rate_limit_for(url: str) -> RateLimit:
    """Only the public API has a known limit. Any other server slows us by its 429s alone."""
    parts = urlsplit(url)
    is_public = f".{parts.hostname}".endswith(".arcprize.org")
    interval = 60 / PUBLIC_REQUESTS_PER_MINUTE if is_public else 0.0
    return RATE_LIMITS.setdefault(parts.netloc.lower(), RateLimit(interval))


def retry_after_seconds(header: str) -> float:
    """Retry-After holds seconds or a date; anything else counts as 0."""
    try:
        seconds = float(header)
    except ValueError:
        date = email.utils.parsedate_tz(header)
        seconds = email.utils.mktime_tz(date) - time.time() if date else 0.0
    return 0.0 if math.isnan(seconds) else max(seconds, 0.0)
