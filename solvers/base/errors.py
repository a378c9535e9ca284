"""Errors that several parts raise or catch. Catching those of a request does not load `requests`."""

from arcprio import ArcprioError


class WrongUsage(ArcprioError):
    """Options that do not go together. A command then exits with status 2."""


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


class ReplyTooLarge(RequestFailed):
    """The reply was abandoned, and another would be no smaller."""
