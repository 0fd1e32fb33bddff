"""Builds Postgres indexes while writes go on, within what a rented server allows."""

from collections.abc import Sequence
from typing import NamedTuple

import asyncpg

from continuum.stores.sql.postgres import errors
from continuum.stores.sql.postgres.pool import Connection
from continuum.stores.sql.postgres.url import Server

_ERRORS = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)


class Index(NamedTuple):
    """`megabytes` is the memory that its build may use."""

    name: str
    definition: str
    megabytes: int


async def change(server: Server, dropped: Sequence[str], built: Sequence[Index]) -> None:
    """It takes a connection of its own, since a build outlasts the pool's deadlines."""
    try:
        connection = await server.connect(statement_cache_size=0)
        try:
            for name in dropped:
                await _run(connection, f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            for index in built:
                await _build(connection, index)
            if built:
                await _run(connection, "ANALYZE continuum_entries, continuum_vectors")
        finally:
            connection.terminate()
    except _ERRORS as error:
        raise errors.refusal(error, "could not build a search index") from error


async def _build(connection: Connection, index: Index) -> None:
    create = f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {index.name} ON {index.definition}"
    memory = f"'{index.megabytes}MB'"
    try:
        await _run(connection, create, maintenance_work_mem=memory)
    except (asyncpg.DiskFullError, asyncpg.OutOfMemoryError):
        # A parallel build keeps its graph in shared memory, of which Docker gives 64 MB.
        # The failed one has left an invalid index behind.
        await _run(connection, f"DROP INDEX CONCURRENTLY IF EXISTS {index.name}")
        await _run(
            connection, create, maintenance_work_mem=memory, max_parallel_maintenance_workers="0"
        )


async def _run(connection: Connection, statement: str, **settings: str) -> None:
    """Run a statement with no time limit. It cannot be in a transaction, so no `SET LOCAL`."""
    settings |= {"statement_timeout": "0", "lock_timeout": "0"}
    if connection.get_server_version().major >= 17:
        settings["transaction_timeout"] = "0"
    await connection.execute("; ".join(f"SET {name} = {value}" for name, value in settings.items()))
    # Behind a pooler the server's connection lives on, and must not keep these.
    reset = "; ".join(f"RESET {name}" for name in settings)
    try:
        await connection.execute(statement)
    except asyncpg.PostgresError:
        if not connection.is_closed():
            await connection.execute(reset)
        raise
    await connection.execute(reset)
