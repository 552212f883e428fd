"""A client's settings, and the checks of them."""

import math
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ._errors import InvalidError


@dataclass(frozen=True)
class Settings:
    servers: tuple[str, ...]
    token: str | None = field(repr=False)
    tokens: Mapping[str, str] = field(repr=False)
    cover: float
    snowflake_age: float
    timeout: float
    ssl_context: ssl.SSLContext | None

    def __post_init__(self) -> None:
        if not self.servers:
            raise InvalidError("servers is empty")
        for index, server in enumerate(self.servers):
            if not _is_base_url(server):
                raise InvalidError(f"servers[{index}] must be a URL like http://host:8080, with no user or query")
        for token in (self.token or "", *self.tokens.values()):
            if not isinstance(token, str) or not token.isprintable():
                raise InvalidError("a token must be a string with no control character")
        for seconds in (self.cover, self.snowflake_age, self.timeout):
            if not isinstance(seconds, int | float) or not 0 < seconds < math.inf:
                raise InvalidError("cover, snowflake_age and timeout must be seconds above 0")

    def token_of(self, biz: str) -> str | None:
        return self.tokens.get(biz, self.token)


def _is_base_url(text: str) -> bool:
    if not isinstance(text, str) or not text.isprintable() or any(mark in text for mark in "?# "):
        return False
    try:
        url = urlsplit(text)
        port = url.port
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and url.username is None and port != 0
