"""Errors that several parts raise or catch. Catching those of a request does not load `requests`."""

from collections.abc import Iterator
from contextlib import contextmanager

from arcprio import ArcprioError


@contextmanager
def reporting_faults_of(path: object, verb: str) -> Iterator[None]:
    """Turns a fault of the file system into one line that names the file."""
    try:
        yield
    except OSError as error:
        raise ArcprioError(f"{path}: cannot {verb}: {error.strerror or error}") from error


class WrongUsage(ArcprioError):
    """Options that do not go together. A command then exits with status 2."""


class OutsideFault(ArcprioError):
    """Raised by an agent that cannot go on for want of an endpoint, a server or a disk."""


class RequestFailed(ArcprioError):
    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # the seconds that the server asks us to wait
        self.after_lost_reply = False  # an earlier attempt may have been carried out


class ServerUnreachable(RequestFailed):
    """No connection was made, so nothing was sent."""


class OutOfTime(RequestFailed):
    """The deadline has come."""


class Throttled(RequestFailed):
    """The server did nothing, and asks for a pause."""


class ReplyLost(RequestFailed):
    """It was sent and no usable reply came: it may or may not have been carried out."""
