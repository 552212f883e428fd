"""Keys for SQLAlchemy 2."""

from collections.abc import Callable

from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.util import await_only

from ._client import Client

__all__ = ["next_id"]


def next_id(client: Client, biz: str, series: str | None = None) -> Callable[[DefaultExecutionContext], int]:
    """A column's default: ``mapped_column(BigInteger, primary_key=True, default=next_id(ids, "order"))``.

    SQLAlchemy calls it for each row that has no key, in bulk inserts too.
    """

    def default(context: DefaultExecutionContext) -> int:
        if context.dialect.is_async:  # this runs on the event loop, which must not wait
            return await_only(client.anext(biz, series))
        return client.next(biz, series)

    return default
