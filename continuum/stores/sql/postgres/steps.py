"""Runs a program's steps on a Postgres connection, in few round trips and under deadlines."""

import time
from functools import lru_cache
from math import ceil

from continuum.stores.sql.merging import columns, joined, merged
from continuum.stores.sql.postgres.pool import Connection
from continuum.stores.sql.program import Program, Query, Rows, Script, T, Writes, statements

BULK = 10  # how many times longer bulk work may take


def _set(name: str, seconds: float) -> str:
    return f"SET LOCAL {name} = {min(ceil(seconds * 1000), 2**31 - 1)}"


def begin(timeout: float, bulk: bool, server: int) -> str:
    """A client that freezes inside a transaction must not hold its namespace for ever."""
    longest = timeout * BULK if bulk else timeout
    limits = {
        "idle_in_transaction_session_timeout": timeout / 2,
        # It can also freeze while the server is sending it rows.
        "tcp_user_timeout": timeout / 2,
        # Before the client's own deadline, at which it would take all of Postgres for down.
        "lock_timeout": longest * 0.9,
    }
    if server >= 17:  # or halfway through sending a statement
        limits["transaction_timeout"] = longest
    settings = [_set(name, seconds) for name, seconds in limits.items()]
    return "; ".join(["BEGIN ISOLATION LEVEL READ COMMITTED", *settings])


class Leash:
    """Keeps a bulk transaction to the ordinary deadline while it sends or fetches many rows.

    The server cannot tell a client that froze halfway through them from a slow statement. So the
    deadline is short, and a client that is alive keeps starting it again. A step with few
    arguments is sent whole, and may take the long deadline.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._shortened_at: float | None = None

    async def shorten(self, connection: Connection) -> None:
        now = time.monotonic()
        if self._shortened_at is None or now - self._shortened_at > self._timeout / 4:
            self._shortened_at = now
            await self._restart(connection, self._timeout)

    async def lengthen(self, connection: Connection) -> None:
        if self._shortened_at is not None:
            self._shortened_at = None
            await self._restart(connection, self._timeout * BULK)

    @staticmethod
    async def _restart(connection: Connection, seconds: float) -> None:
        # Postgres starts a running timer again only after it has been switched off.
        off, on = _set("transaction_timeout", 0), _set("transaction_timeout", seconds)
        await connection.execute(f"{off}; {on}")


async def drive(connection: Connection, program: Program[T], leash: Leash | None) -> T:
    try:
        step = next(program)
        while True:
            if leash is not None and _is_wide(step):
                await leash.shorten(connection)
            elif leash is not None:
                await leash.lengthen(connection)
            rows: Rows = ()
            if isinstance(step, dict):
                await _write(connection, step, leash)
            elif isinstance(step, Script):
                await connection.execute(step.sql)
            else:
                name, arguments = step
                rows = await connection.fetch(statements("postgres")[name], *arguments)
            step = program.send(rows)
    except StopIteration as finished:
        result: T = finished.value
        return result


def _is_wide(step: Query | Writes | Script) -> bool:
    if isinstance(step, dict):
        return any(len(rows) > 1 for rows in step.values())
    return not isinstance(step, Script) and list in map(type, step[1])


async def _write(connection: Connection, writes: Writes, leash: Leash | None) -> None:
    """As much as can be goes in one statement. The rest follows a chunk at a time."""
    known = statements("postgres")
    together, apart = joined(writes)
    if together:
        values = [value for arguments in together.values() for value in arguments]
        await connection.execute(_merged(tuple(together)), *values)
    for name, chunk in apart:
        if leash is not None:
            await leash.shorten(connection)
        if f"{name}_many" in known:
            await connection.execute(known[f"{name}_many"], *columns(chunk))
        else:
            await connection.executemany(known[name], chunk)


@lru_cache(maxsize=256)
def _merged(names: tuple[str, ...]) -> str:
    return merged([statements("postgres")[name] for name in names])
