"""The deployments that a chaos run uses, and the faults that each can suffer."""

import asyncio
import signal
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from math import inf
from typing import NamedTuple

from tests.faults import topologies
from tests.faults.proxy import Proxy
from tests.faults.topologies import ask
from tests.services import Postgres, Redis
from tests.stores import Store, sql


class Fault(NamedTuple):
    """Faults on different targets overlap. `inject` returns False if it found nothing to break."""

    name: str
    target: str
    weight: float
    inject: object


async def _finished(work):
    """Run in a thread, to its end even if the run is interrupted: it may be starting a server."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        await asyncio.shield(running)
    finally:
        await asyncio.wait([running])


class Arena:
    """`stores` has the direct way to the store, then the way through the proxies."""

    def __init__(self, stack, random):
        self.stack, self.random = stack, random
        self.faults, self.stores, self.losses = [], [], []
        self.proxies = {}

    def start(self, server):
        return self.stack.enter_context(server)

    async def hold(self):
        """Most faults are brief, and some outlast the clients' deadline for Redis."""
        await asyncio.sleep(self.random.choice([0.02, 0.05, 0.1, 0.3]))

    def add(self, name, target, weight, inject):
        self.faults.append(Fault(name, target, weight, inject))

    def add_blocking(self, name, target, weight, work, *, loses=False):
        async def inject():
            start = time.monotonic()
            await _finished(work)
            if loses:
                self.losses.append((start, time.monotonic()))

        self.add(name, target, weight, inject)

    async def postgres(self, *options):
        server = self.start(Postgres("fsync=off", *options))
        await sql(server.url, "CREATE EXTENSION vector")
        self.add_blocking("Postgres restarted", "postgres", 2, server.restart)
        self.add_blocking("Postgres killed", "postgres", 2, lambda: (server.kill(), server.start()))
        return server

    async def proxied(self, name, server, marker):
        """The server's URL by way of a proxy, which only some clients use."""
        proxy = self.proxies[name] = await self.stack.enter_async_context(Proxy(server.port))

        async def during(state):
            with state():
                await self.hold()

        async def lose(delivered):
            sprung = proxy.lose(marker, delivered=delivered)
            return bool((await asyncio.wait([sprung], timeout=2))[0])

        async def delay():
            with proxy.delay(marker) as caught:
                if not (await asyncio.wait([caught], timeout=2))[0]:
                    return False
                await asyncio.sleep(0.3)  # past the clients' deadline for Redis
            return True

        link = f"link to {name}"
        self.add(f"request to {name} delayed", link, 2, delay)
        self.add(f"cut off from {name}", link, 3, lambda: during(proxy.cut))
        self.add(f"link to {name} hangs", link, 3, lambda: during(proxy.hang))
        self.add(f"reply from {name} lost", link, 4, lambda: lose(True))
        self.add(f"request to {name} lost", link, 2, lambda: lose(False))
        return proxy.url(server.url)

    async def redis(self):
        server = self.start(Redis())

        def restart():
            ask(server, "SAVE")
            server.restart()

        def restore():
            server.stop(signal.SIGKILL)
            server.start()  # from whichever snapshot an earlier restart left

        async def fill():
            await asyncio.to_thread(ask, server, "CONFIG", "SET", "maxmemory", 1)
            await self.hold()
            await asyncio.to_thread(ask, server, "CONFIG", "SET", "maxmemory", 0)

        async def freeze():
            server.process.send_signal(signal.SIGSTOP)
            try:
                await self.hold()
            finally:
                server.process.send_signal(signal.SIGCONT)

        for name, work in (
            ("Redis restarted", restart),
            ("Redis restored from an old snapshot", restore),
            ("Redis flushed", lambda: ask(server, "FLUSHALL")),
        ):
            self.add_blocking(name, "redis", 3, work, loses=True)
        self.add("Redis out of memory", "redis", 3, fill)
        self.add("Redis frozen", "redis", 2, freeze)
        return server


async def _sqlite(arena):
    folder = arena.stack.enter_context(tempfile.TemporaryDirectory())
    arena.stores = [Store("sqlite", f"{folder}/chaos.db")]


async def _postgres(arena):
    server = await arena.postgres()
    direct = Store("postgres", server.url)
    arena.stores = [
        direct,
        replace(direct, url=await arena.proxied("Postgres", server, b"COMMIT\0")),
    ]


async def _redis(arena):
    postgres, redis = await arena.postgres(), await arena.redis()
    urls = (
        await arena.proxied("Postgres", postgres, b"COMMIT\0"),
        await arena.proxied("Redis", redis, b"EVALSHA"),
    )
    arena.stores = [
        Store("postgres+redis", postgres.url, redis.url),
        Store("postgres+redis", *urls),
    ]


async def _cluster(arena):
    pooler = arena.start(topologies.PgBouncer(await arena.postgres()))
    cluster = arena.start(topologies.Cluster())
    direct = Store("postgres+redis", pooler.url, cluster.url)
    arena.stores = [
        direct,
        replace(direct, url=await arena.proxied("Postgres", pooler, b"COMMIT\0")),
    ]
    arena.add_blocking("Cluster resharded", "redis", 8, cluster.reshard)

    def kill():
        pooler.stop(signal.SIGKILL)
        pooler.start()

    arena.add_blocking("PgBouncer killed", "pooler", 3, kill)


async def _failover(arena):
    pair = arena.start(topologies.Replicated())
    sentinels = arena.start(topologies.Sentinels())
    arena.stores = [Store("postgres+redis", pair.url, sentinels.url)]
    arena.losses.append((-inf, inf))  # the Sentinels also fail over when they see fit
    arena.add_blocking("Postgres failed over", "postgres", 10, pair.fail_over)
    arena.add_blocking("Sentinel failed over", "redis", 6, sentinels.fail_over)


class Share(NamedTuple):
    """How an arena is built, and its percentages of a run. SQLite's operations are the cheapest."""

    build: object
    faults: int
    operations: int


ARENAS = {
    "redis": Share(_redis, 50, 36),
    "cluster": Share(_cluster, 8, 3),
    "failover": Share(_failover, 7, 3),
    "postgres": Share(_postgres, 15, 8),
    "sqlite": Share(_sqlite, 20, 50),
}


@asynccontextmanager
async def built(name, random):
    async with AsyncExitStack() as stack:
        arena = Arena(stack, random)
        await ARENAS[name].build(arena)
        yield arena
