"""HTTP to one server. It follows no redirect, which could take a token elsewhere."""

import ssl
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

KEPT_CONNECTIONS = 16
SPARE_BYTES = 16 << 10  # for an error, or for what surrounds the IDs


@dataclass(frozen=True)
class Request:
    path: str
    biz: str = ""  # whose rate limit applies; empty for snowflake IDs
    method: str = "GET"
    limit: int = 0  # bytes that the IDs of the answer may take


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes
    sent: float  # when the request was

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    def number(self, name: str) -> int | None:
        text = self.header(name)
        return int(text) if text.isdecimal() and len(text) < 20 else None


class Server:
    """Safe for threads: each request has a connection to itself."""

    def __init__(self, base: str, timeout: float, ssl_context: ssl.SSLContext | None) -> None:
        self.base = base.rstrip("/")
        self.deployment = ""  # as last seen
        self._url = urlsplit(self.base)
        self._timeout = timeout
        self._ssl_context = ssl_context
        self._idle: deque[HTTPConnection] = deque()
        self._closed = False

    def send(self, request: Request, token: str | None) -> Reply:
        """Raises OSError or HTTPException if no whole answer comes."""
        sent = time.monotonic()
        connection = self._take_idle()
        if connection is not None:
            with suppress(ConnectionError, ssl.SSLError):  # the server may have hung up while it was idle
                return self._exchange(connection, request, token, sent)
        return self._exchange(self._connect(), request, token, sent)

    def close(self) -> None:
        """Sends nothing, so a forked child can close its copies of its parent's connections."""
        self._closed = True
        connection = self._take_idle()
        while connection is not None:
            connection.close()
            connection = self._take_idle()

    def _take_idle(self) -> HTTPConnection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> HTTPConnection:
        if self._url.scheme == "https":
            return HTTPSConnection(self._url.netloc, timeout=self._timeout, context=self._ssl_context)
        return HTTPConnection(self._url.netloc, timeout=self._timeout)

    def _exchange(self, connection: HTTPConnection, request: Request, token: str | None, sent: float) -> Reply:
        try:
            reply = self._ask(connection, request, token, sent)
        except BaseException:
            connection.close()
            raise
        if self._closed or len(self._idle) >= KEPT_CONNECTIONS:
            connection.close()
        else:
            self._idle.append(connection)
        return reply

    def _ask(self, connection: HTTPConnection, request: Request, token: str | None, sent: float) -> Reply:
        headers = {"Accept": b"application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}".encode()
        if connection.sock is None:
            connection.connect()
        socket = connection.sock
        socket.settimeout(self._time_left(sent))
        connection.request(request.method, self._url.path + request.path, headers=headers)
        body = bytearray()
        with connection.getresponse() as response:
            while not response.isclosed():
                socket.settimeout(self._time_left(sent))
                part = response.read1(1 << 16)
                if not part:
                    break
                body += part
                if len(body) > request.limit + SPARE_BYTES:
                    raise HTTPException("the answer is too long")
            if response.length:
                raise HTTPException("the answer is cut off")
        return Reply(response.status, response.headers, bytes(body), sent)

    def _time_left(self, sent: float) -> float:
        left = sent + self._timeout - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        return left
