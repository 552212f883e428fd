"""The Python client of idmint. It needs only the standard library.

It keeps these rules:

1. A number of a range is issued at most once, also across threads and forks. What is left at exit is a gap.
2. All IDs come from one deployment, since two deployments count through the same numbers.
3. An answer that is cut off, or is not what was asked for, is discarded whole.
4. A halt, lift, delete, new ceiling or revoked token reaches the held ranges within ten seconds (V11).

The adapters, ``idmint.django`` and ``idmint.sqlalchemy``, are imported only by those who use them.
"""

from ._client import Client
from ._errors import (
    ClosedError,
    ExhaustedError,
    HaltedError,
    IdmintError,
    InvalidError,
    RateLimitedError,
    UnauthorizedError,
    UnavailableError,
    UnknownBizError,
)

__all__ = [
    "Client",
    "ClosedError",
    "ExhaustedError",
    "HaltedError",
    "IdmintError",
    "InvalidError",
    "RateLimitedError",
    "UnauthorizedError",
    "UnavailableError",
    "UnknownBizError",
]
