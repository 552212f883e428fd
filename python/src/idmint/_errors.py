"""The kinds of failure."""


class IdmintError(Exception):
    """Any failure of the client. A refusal with a code that has no class of its own has this one."""

    code = "refused"
    """The kind of failure, in the API's words, such as "unknown_biz"."""

    status: int | None = None
    """The HTTP status, if the failure is one server's answer."""


class InvalidError(IdmintError):
    """A wrong argument or setting, or ``next`` on a biz that has no ranges to give."""

    code = "invalid"

    max_count: int | None = None
    """The biz's limit on one request, if that is why the request was refused."""


class UnauthorizedError(IdmintError):
    """The biz needs a caller token, or another one."""

    code = "unauthorized"


class UnknownBizError(IdmintError):
    """There is no such biz."""

    code = "unknown_biz"


class ExhaustedError(IdmintError):
    """The biz has reached its ceiling, or the snowflake layout its end."""

    code = "exhausted"


class HaltedError(IdmintError):
    """The biz has been stopped."""

    code = "halted"


class RateLimitedError(IdmintError):
    """The biz is over its max_rate."""

    code = "rate_limited"

    retry_after = 0.0
    """Seconds until the client asks for the biz again."""


class UnavailableError(IdmintError):
    """No server gave a usable answer. The text has each one's reason, and a later call may succeed."""

    code = "unavailable"

    store_down = False
    """Whether a node answered that it could not reach its store."""


class ClosedError(IdmintError):
    """The client has been closed."""

    code = "closed"

    def __init__(self, message: str = "the client is closed") -> None:
        super().__init__(message)
