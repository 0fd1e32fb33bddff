"""An empty store of each configuration, and ways to look inside it."""

import asyncio
import os
import sqlite3
import sys
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

import asyncpg
import redis.asyncio

from continuum import ContinuumMemory
from continuum.stores.sql.program import migrations, stamps_name
from tests.services import POOLER_VARIABLE

BACKENDS = ("sqlite", "postgres", "postgres+redis")
STAMPS = stamps_name(len(migrations("postgres")))
ROOT = Path(__file__).parent.parent


async def sql(url, statement, *args):
    connection = await asyncpg.connect(url, statement_cache_size=0)  # PgBouncer keeps none
    try:
        return await connection.fetch(statement, *args)
    finally:
        await connection.close()


@dataclass
class Store:
    backend: str
    url: str
    redis_url: str | None = None

    def open(self, **options):
        return ContinuumMemory.open(
            self.url, **{"redis_url": self.redis_url, "embedder": None} | options
        )

    @property
    def environment(self):
        """Variables that point another process at this store."""
        return os.environ | {"CONTINUUM_URL": self.url, "CONTINUUM_REDIS_URL": self.redis_url or ""}

    async def spawn(self, source, *args):
        """Start Python on `source`, with pipes, in a process that opens this store by default."""
        pipe = asyncio.subprocess.PIPE
        command = (sys.executable, "-c", source, *map(str, args))
        return await asyncio.create_subprocess_exec(
            *command, env=self.environment, cwd=ROOT, stdin=pipe, stdout=pipe
        )

    async def query(self, statement):
        if self.backend != "sqlite":
            return [tuple(row) for row in await sql(self.url, statement)]
        with closing(sqlite3.connect(self.url)) as connection, connection:
            return connection.execute(statement).fetchall()

    def redis(self):
        """A client of this store's Redis, for `async with`."""
        if self.redis_url.startswith("redis+cluster://"):
            first = self.redis_url.replace("+cluster", "").split(",")[0]
            return redis.asyncio.RedisCluster.from_url(first, protocol=2)
        return redis.asyncio.from_url(self.redis_url, protocol=2)

    async def redis_keys(self):
        ((store_id,),) = await self.query(
            "SELECT value FROM continuum_meta WHERE name = 'store_id'"
        )
        async with self.redis() as client:
            return [key async for key in client.scan_iter(f"continuum:{store_id}:*", 1000)]

    async def lose_redis_data(self):
        async with self.redis() as client:
            await client.delete(*await self.redis_keys())

    async def dump(self):
        """All that the store holds, as text: every table, and every Redis key."""
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        if self.backend == "sqlite":
            listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
        found = [await self.query(f"SELECT * FROM {name}") for (name,) in await self.query(listing)]
        if self.redis_url:
            async with self.redis() as client:
                readers = {
                    b"string": client.get,
                    b"hash": client.hgetall,
                    b"stream": client.xrange,
                    b"zset": lambda key: client.zrange(key, 0, -1),
                }
                for key in await self.redis_keys():
                    found.append((key, await readers[await client.type(key)](key)))
        return repr(found)


@asynccontextmanager
async def empty_store(backend, folder, urls, spares=None):
    """On Postgres, each store has a schema of its own.

    Making its tables takes longer than most tests. So with a list of `spares`, a schema is emptied
    and kept there for the next test, unless this one has built an index of its own.
    """
    name = f"test_{os.urandom(6).hex()}"
    if backend == "sqlite":
        yield Store(backend, str(Path(folder, f"{name}.db")))
        return
    postgres, redis_url = urls
    pooler = os.environ.get(POOLER_VARIABLE)
    if spares:
        name = spares.pop()
    elif pooler:
        # PgBouncer passes no search_path on, but a role's default one starts with its own name.
        await sql(postgres, f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
        await sql(postgres, f"CREATE SCHEMA AUTHORIZATION {name}")
    else:
        await sql(postgres, f"CREATE SCHEMA {name}")
    url = f"{postgres}{'&' if '?' in postgres else '?'}search_path={name},public"
    if pooler:
        url = pooler.replace("//postgres@", f"//{name}:secret@")
    try:
        yield Store(backend, url, redis_url if backend == "postgres+redis" else None)
    finally:
        if spares is not None and await _emptied(postgres, name):
            spares.append(name)
        else:
            await sql(postgres, f"DROP SCHEMA {name} CASCADE")


async def _emptied(postgres, schema):
    """Make a store as good as new. False if it was never opened, or has further indexes."""
    connection = await asyncpg.connect(postgres, statement_cache_size=0)
    try:
        listing = (
            "SELECT relname, relkind = 'r' FROM pg_class WHERE relnamespace = to_regnamespace($1)"
        )
        relations = dict(await connection.fetch(listing, schema))
        if "continuum_meta" not in relations or any("_large_" in name for name in relations):
            return False
        tables = [name for name, is_table in relations.items() if is_table]
        tables.remove("continuum_meta")
        await connection.execute(
            f"SET search_path = {schema};"
            + "".join(f"DELETE FROM {table};" for table in tables)
            + "DELETE FROM continuum_meta WHERE name NOT IN ('schema_version', 'store_id');"
            + f"UPDATE continuum_meta SET value = '{os.urandom(6).hex()}' WHERE name = 'store_id';"
            + f"SELECT setval('{STAMPS}', 1, false)"
        )
        return True
    finally:
        await connection.close()
