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
from tests.services import POOLER_VARIABLE

BACKENDS = ("sqlite", "postgres", "postgres+redis")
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
async def empty_store(backend, folder, urls):
    """On Postgres, each store has a schema of its own."""
    name = f"test_{os.urandom(6).hex()}"
    if backend == "sqlite":
        yield Store(backend, str(Path(folder, f"{name}.db")))
        return
    postgres, redis_url = urls
    if pooler := os.environ.get(POOLER_VARIABLE):
        # PgBouncer passes no search_path on, but a role's default one starts with its own name.
        await sql(postgres, f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
        await sql(postgres, f"CREATE SCHEMA AUTHORIZATION {name}")
        url = pooler.replace("//postgres@", f"//{name}:secret@")
    else:
        await sql(postgres, f"CREATE SCHEMA {name}")
        url = f"{postgres}{'&' if '?' in postgres else '?'}search_path={name},public"
    try:
        yield Store(backend, url, redis_url if backend == "postgres+redis" else None)
    finally:
        await sql(postgres, f"DROP SCHEMA {name} CASCADE")
