"""Counts what a memory asks of its stores, so that tests can hold costs without timing them."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import asyncpg
import pytest

from continuum.stores.redis.connection import RedisLink
from continuum.stores.sql.sqlite import driver


@dataclass
class Costs:
    """On Postgres a statement is a round trip. `steps` are SQLite's own, in hundreds."""

    statements: list = field(default_factory=list)
    commands: list = field(default_factory=list)
    bytes: int = 0
    largest_reply: int = 0
    steps: int = 0

    def replied(self, reply):
        size = _size(reply)
        self.bytes += size
        self.largest_reply = max(self.largest_reply, size)
        return reply

    def stepped(self):
        self.steps += 1

    def at_most(self, other, times):
        """Whether no measure is more than so many times the other's, give or take a little."""
        return (
            len(self.statements) <= times * len(other.statements) + 2
            and len(self.commands) <= times * len(other.commands) + 2
            and self.bytes <= times * other.bytes + 500
            and self.steps <= times * other.steps + 20
        )


def _size(value):
    if isinstance(value, str | bytes):
        return len(value)
    return sum(map(_size, value)) if isinstance(value, list | tuple | asyncpg.Record) else 8


@contextmanager
def counted():
    """The costs of every memory in this process, for as long as the block lasts."""
    costs = Costs()

    def on_sqlite(run):
        def counting(connection, *args):
            connection.set_progress_handler(costs.stepped, 100)
            costs.statements.append(args[0])
            try:
                return costs.replied(run(connection, *args))
            finally:
                connection.set_progress_handler(None, 0)

        return counting

    def on_server(run, log):
        async def counting(self, *args, **options):
            log.append(args[0])
            return costs.replied(await run(self, *args, **options))

        return counting

    with pytest.MonkeyPatch.context() as patch:
        for name in ("_query", "_transact"):
            patch.setattr(driver, name, on_sqlite(getattr(driver, name)))
        for name in ("fetch", "execute", "executemany"):
            run = getattr(asyncpg.Connection, name)
            patch.setattr(asyncpg.Connection, name, on_server(run, costs.statements))
        patch.setattr(RedisLink, "call", on_server(RedisLink.call, costs.commands))
        yield costs
