import asyncio

from sqlalchemy import BigInteger, create_engine, insert, select
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from idmint.sqlalchemy import next_id

START = 2**60  # a float would round these keys


def order_class(ids, biz):
    class Base(DeclarativeBase):
        pass

    class Order(Base):
        __tablename__ = "orders"
        id: Mapped[int] = mapped_column(BigInteger, primary_key=True, default=next_id(ids, biz))
        item: Mapped[str]

    return Order


def test_rows_get_keys_and_keep_their_own(node, ids):
    node.add_biz("alchemy", max_id=str(START))
    order = order_class(ids, "alchemy")
    engine = create_engine("sqlite://")
    order.metadata.create_all(engine)
    with Session(engine) as orm:
        one = order(item="a")
        orm.add_all([one, order(id=7, item="b")])
        orm.flush()
        assert one.id == START + 1
        orm.execute(insert(order), [{"item": "c"}, {"id": 8, "item": "d"}, {"item": "e"}])
        orm.execute(insert(order).values([{"item": "f"}, {"item": "g"}]))
        keys = orm.scalars(select(order.id).order_by(order.item)).all()
    assert keys == [START + 1, 7, START + 2, 8, START + 3, START + 4, START + 5]


def test_an_async_engine_does_not_use_the_blocking_call(node, ids):
    node.add_biz("alchemy-async")
    order = order_class(ids, "alchemy-async")
    ids.next = None

    async def fill():
        engine = create_async_engine("sqlite+aiosqlite://")
        try:
            async with engine.begin() as connection:
                await connection.run_sync(order.metadata.create_all)
                await connection.execute(insert(order), [{"item": "a"}, {"item": "b"}])
                return (await connection.scalars(select(order.id))).all()
        finally:
            await engine.dispose()

    assert asyncio.run(fill()) == [1, 2]
