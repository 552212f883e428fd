"""The requests of the HTTP API, and how to read their answers. A malformed answer raises ValueError."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from ._errors import ExhaustedError, HaltedError, IdmintError, InvalidError, UnauthorizedError, UnknownBizError
from ._server import Reply, Request

MAX_BATCH = 100_000
MAX_ID = 2**63 - 1
ID_BYTES = 1024  # generous, since a pattern's IDs are free text
RANGE_BYTES = 128  # at worst, each number is a range of its own

_REFUSALS = {
    kind.code: kind for kind in (InvalidError, UnauthorizedError, UnknownBizError, ExhaustedError, HaltedError)
}


@dataclass(frozen=True)
class Grant:
    """The numbers that one request brought."""

    ranges: list[range]
    sent: float
    life: float | None  # seconds for which they may be issued, if they age
    room: int | None = None  # numbers left below the ceiling
    epoch: str = ""


def check_names(biz: str, series: str | None) -> None:
    """Refuses the names that would change the route. The server judges the rest."""
    if not _is_name(biz) or biz.startswith(".") or "/" in biz:
        raise InvalidError(f"{biz!r:.40} is not a biz code")
    if series is not None and not _is_name(series):
        raise InvalidError(f"{series!r:.40} is not the name of a series")


def check_count(count: int) -> None:
    if type(count) is not int or not 1 <= count <= MAX_BATCH:
        raise InvalidError(f"count is {count!r}, and must be 1 to {MAX_BATCH}")


def _is_name(text: str) -> bool:
    return isinstance(text, str) and 0 < len(text) <= 1024 and text.isprintable()


def _path(route: str, **parameters: str | int | None) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value is not None})
    return f"{route}?{query}" if query else route


def range_request(biz: str, series: str | None, count: int) -> Request:
    return Request(_path(f"/segment/range/{quote(biz)}", count=count, series=series), biz, limit=count * RANGE_BYTES)


def check_request(biz: str, series: str | None) -> Request:
    return Request(_path(f"/segment/range/{quote(biz)}", series=series), biz, method="HEAD")


def batch_request(biz: str, series: str | None, count: int, key: str | None = None, date: str | None = None) -> Request:
    path = _path(f"/segment/get/{quote(biz)}", count=count, series=series, key=key, date=date)
    return Request(path, biz, limit=count * ID_BYTES)


def snowflake_request(count: int, tag: int | None = None) -> Request:
    return Request(_path("/snowflake/get", count=count, tag=tag), limit=count * ID_BYTES)


def read_ids(reply: Reply, count: int) -> list[str]:
    ids = _read_object(reply).get("ids")
    if not isinstance(ids, list) or len(ids) != count or not all(isinstance(text, str) and text for text in ids):
        raise ValueError(f"not a list of {count} IDs")
    return ids


def read_numbers(reply: Reply, count: int) -> list[int]:
    return [_read_number(text) for text in read_ids(reply, count)]


def read_ranges(reply: Reply, count: int) -> Grant:
    body = _read_object(reply)
    items = body.get("ranges")
    if not isinstance(items, list):
        raise ValueError("no ranges")
    ranges = [_read_range(item) for item in items]
    total = sum(map(len, ranges))
    if total != count:
        raise ValueError(f"{total} numbers instead of {count}")
    life_ms = body.get("life_ms")
    if life_ms is not None and (type(life_ms) is not int or not 0 <= life_ms <= MAX_ID):
        raise ValueError("a wrong life_ms")
    life = None if life_ms is None else life_ms / 1000
    return Grant(ranges, reply.sent, life, reply.number("Idmint-Room"), reply.header("Idmint-Epoch"))


def read_refusal(reply: Reply) -> IdmintError | None:
    """The error, if the fault is the request's, so that repeating it would not help."""
    code = reply.header("Idmint-Code")
    if not code or reply.status // 100 != 4:
        return None
    error = _REFUSALS.get(code, IdmintError)(describe(reply))
    error.code = code
    error.status = reply.status
    if isinstance(error, InvalidError):
        error.max_count = reply.number("Idmint-Max-Count")
    return error


def describe(reply: Reply) -> str:
    summary = f"{reply.status} {reply.header('Idmint-Code')}".rstrip()
    try:
        return f"{summary}: {_read_object(reply)['detail']}"
    except (ValueError, KeyError):
        return summary


def _read_object(reply: Reply) -> dict[str, Any]:
    body = json.loads(reply.body)
    if not isinstance(body, dict):
        raise ValueError("not a JSON object")
    return body


def _read_number(text: object) -> int:
    if not isinstance(text, str) or not text.isdecimal() or not 1 <= int(text) <= MAX_ID:
        raise ValueError(f"{text!r:.40} is not an ID")
    return int(text)


def _read_range(item: object) -> range:
    if not isinstance(item, dict):
        raise ValueError("a range is not an object")
    first = _read_number(item.get("first"))
    last = _read_number(item.get("last"))
    stride = item.get("stride")
    if type(stride) is not int or stride < 1 or last < first or (last - first) % stride:
        raise ValueError(f"a range from {first} to {last} by {stride!r:.40}")
    return range(first, last + 1, stride)
