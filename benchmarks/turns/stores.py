"""The aged stores. Each is built once from Memora's chats, and every run works on a copy."""

import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import chain
from urllib.parse import urlsplit

from benchmarks import corpus, peers
from benchmarks.cached import CachedMiniLM
from benchmarks.quality import lives
from continuum import ContinuumMemory
from continuum.testing import ManualClock
from coordinator import MemoryCoordinator
from tests.stores import sql

MESSAGES, CROWD, USERS = 10_000, 5000, 50
_LIFE = timedelta(days=365)
_AGEINGS = 20  # how many times in a store's life its cycles are caught up


@cache
def _split(data):
    """The conversations that hold the first 10,000 messages, and the exchanges after them."""
    stored, later, count = [], [], 0
    for life in lives.memora(data):
        for conversation in life.conversations:
            if count < MESSAGES:
                stored.append(conversation.exchanges)
                count += sum(map(len, conversation.exchanges))
            else:
                later += [each for each in conversation.exchanges if _is_pair(each)]
    if not later:
        sys.exit(f"{data} lacks Memora's weekly conversations: see docs/benchmarks.md.")
    return stored, later


def _is_pair(exchange):
    return [message["role"] for message in exchange] == ["user", "assistant"]


def conversations(data):
    return _split(data)[0]


def new_exchanges(data):
    """Exchanges of other conversations than the stored ones, each a message and its reply."""
    return _split(data)[1]


def _stories(name, data):
    """What a store holds, oldest first: a profile and the exchanges of one of its conversations."""
    told = conversations(data)
    exchanges = list(chain.from_iterable(told))
    if name == "large":  # the same messages ten times over, on other days
        return [("default", each) for each in told * 10]
    if name == "conversations":
        return [("default", [each]) for each in exchanges]
    if name == "users":
        return [(f"user-{number % USERS}", each) for number, each in enumerate(told)]
    own = [("default", each) for each in told]
    if name == "profiles":
        return [(f"other-{n}", [exchanges[n % len(exchanges)]]) for n in range(CROWD)] + own
    return own


async def _live(url, redis_url, stories):
    """Observe the stories over a year that ends now. Each exchange is a cycle."""
    clock, cycles = ManualClock(datetime.now(UTC) - _LIFE), {}
    options = {"embedder": CachedMiniLM(), "clock": clock, "settings": {"sync_writes": False}}
    async with ContinuumMemory.open(url, redis_url=redis_url, **options) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        step = -(-len(stories) // _AGEINGS)
        for first in range(0, len(stories), step):
            some = stories[first : first + step]
            for number, (profile, exchanges) in enumerate(some, first):
                view = coordinator.view(profile=profile, session=f"chat-{number}")
                await view.observe(chain.from_iterable(exchanges), at=clock.now(), cycle=False)
                cycles[profile] = cycles.get(profile, 0) + len(exchanges)
                clock.advance(_LIFE / len(stories))
            await corpus.catch_up(memory)
            for profile in dict.fromkeys(profile for profile, _ in some):
                view = coordinator.view(profile=profile)
                report = await view.run_cycle(cycles[profile])
                while report.backlog:
                    report = await view.run_cycle()
            await coordinator.sweep()
        await coordinator.promote()
        await corpus.settle(memory)


async def _save_index(path):
    """Any change to the source of search outdates a saved index, and a search has it made anew."""
    async with ContinuumMemory.open(path, embedder=CachedMiniLM()) as memory:
        await memory.search("index", touch=False)
        await corpus.settle(memory)


def _messages(stories):
    return [(profile, m) for profile, told in stories for exchange in told for m in exchange]


class Stores:
    """`kept` is the folder of the SQLite stores, and `scratch` that of this run's copies.

    Postgres stores are databases named `bench_turns_*`, which last as long as their server does.
    """

    def __init__(self, stack, data, kept, scratch, urls, rebuild):
        self._stack = stack
        self._data = data
        self._kept = kept
        self.scratch = scratch
        self.postgres, self.redis = urls
        self._rebuild = set(rebuild)
        self._copies = 0
        self._indexed = set()

    async def sqlite(self, name):
        """The path of a new copy."""
        path = self._kept / f"{name}.db"
        if self._is_outdated(name) or not path.exists():
            building = self.scratch / f"building-{name}.db"
            await self._timed(name, _live(building, None, _stories(name, self._data)))
            self._kept.mkdir(parents=True, exist_ok=True)
            shutil.move(building, path)
        if name not in self._indexed:
            self._indexed.add(name)
            await _save_index(path)
        self._copies += 1
        return shutil.copy(path, self.scratch / f"{self._copies}.db")

    async def server(self, name):
        stories = _stories(name, self._data)
        return await self._database(f"server_{name}", lambda url: _live(url, self.redis, stories))

    async def langgraph(self, name):
        async def fill(url):
            async with peers.langgraph_store(url, CachedMiniLM().embed) as store:
                await store.setup()
                for number, (user, said) in enumerate(_messages(_stories(name, self._data))):
                    await store.aput((user,), f"old-{number}", peers.item(said))

        return await self._database(f"langgraph_{name}", fill)

    async def mem0(self):
        async def fill(url):
            memory = peers.mem0_memory(url, self.scratch, CachedMiniLM().embed)
            for user, said in _messages(_stories("plain", self._data)):
                memory.add([said], user_id=user, infer=False)
            memory.vector_store.connection_pool.close()

        return await self._database("mem0", fill)

    def _is_outdated(self, name):
        outdated = name in self._rebuild
        self._rebuild.discard(name)
        return outdated

    async def _database(self, name, fill):
        """The URL of a new copy. A build has another name until it is whole."""
        kept, admin = f"bench_turns_{name}", self.postgres
        if self._is_outdated(name):
            await sql(admin, f"DROP DATABASE IF EXISTS {kept}")
        if not await sql(admin, f"SELECT 1 FROM pg_database WHERE datname = '{kept}'"):
            await sql(admin, f"DROP DATABASE IF EXISTS {kept}_building WITH (FORCE)")
            await sql(admin, f"CREATE DATABASE {kept}_building")
            await self._timed(name, fill(self._url(f"{kept}_building")))
            await sql(self._url(f"{kept}_building"), "VACUUM ANALYZE")
            await sql(admin, f"ALTER DATABASE {kept}_building RENAME TO {kept}")
        copy = f"{kept}_{time.time_ns()}"
        await sql(admin, f"CREATE DATABASE {copy} TEMPLATE {kept}")
        self._stack.push_async_callback(sql, admin, f"DROP DATABASE {copy} WITH (FORCE)")
        return self._url(copy)

    def _url(self, database):
        return urlsplit(self.postgres)._replace(path=f"/{database}").geturl()

    @staticmethod
    async def _timed(name, building):
        started = time.monotonic()
        await building
        print(f"built {name} in {time.monotonic() - started:.0f} s", file=sys.stderr)
