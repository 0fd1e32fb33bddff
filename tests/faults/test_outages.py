"""Links that hang or break at the worst moment, and servers that refuse writes."""

import asyncio
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import pytest

from continuum import Conflict, OutcomeUnknown, TierUnavailable
from continuum.memory import inside
from continuum.stores.sql.commit.committer import Committer
from coordinator import MemoryCoordinator
from coordinator.apps.web import create_app
from tests import services
from tests.apps.web.support import served
from tests.faults.proxy import Proxy
from tests.faults.topologies import ask
from tests.helpers import content, eventually, keys

pytestmark = pytest.mark.parametrize("backend", ["postgres+redis"])
COMMIT = b"COMMIT\0"
FEED_ROW = b'[["'  # among the arguments of a commit that is one statement
# No background job may spring a trap that is set for the test's own call.
QUIET = {"flush_interval": 1e6, "sweep_interval": 1e6, "retry_interval": 0.02}

FREEZE = """
import asyncio, os, signal
from continuum import ContinuumMemory
from continuum.stores.sql.commit.plan import Plan

def freeze(*_):
    print("holding the lock", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)

async def main():
    async with ContinuumMemory.open(embedder=None, settings={"sql_timeout": 2}) as memory:
        Plan.apply = freeze
        await memory.remember("never lands")

asyncio.run(main())
"""


@pytest.fixture
async def to_postgres(store):
    async with Proxy(urlsplit(store.url).port) as proxy:
        yield proxy


@pytest.fixture
async def to_redis(store):
    async with Proxy(urlsplit(store.redis_url).port) as proxy:
        yield proxy


@pytest.fixture
def proxied(store, to_postgres, to_redis):
    url = to_postgres.url(store.url) + "&sslmode=disable"  # the proxy looks for words in requests
    remote = replace(store, url=url, redis_url=to_redis.url(store.redis_url))
    return lambda **settings: remote.open(settings=QUIET | settings)


async def recovered(memory):
    """Without any call of the client's own."""
    return not inside(memory)[0]._runtime.degraded


async def test_a_hung_redis_costs_one_timeout_and_its_return_is_noticed(proxied, to_redis):
    async with proxied(redis_timeout=0.5) as memory:
        await memory.remember("copy", key="k")
        with to_redis.hang():
            for number in range(20):
                await memory.put("draft", key=str(number), tier="medium")
                assert await content(memory, "k") == "copy"
            stats = await memory.stats()
            assert (stats.degraded, stats.counters["redis_failures"]) == (("redis",), 1)
        await eventually(lambda: recovered(memory))
        assert (await memory.stats()).counters["redis_recoveries"] == 1
        assert len(await keys(memory)) == 21


async def test_a_hung_postgres_costs_one_timeout_and_its_return_is_noticed(proxied, to_postgres):
    async with proxied(sql_timeout=1.5) as memory:
        with to_postgres.hang():
            for _ in range(20):
                with pytest.raises(TierUnavailable):
                    await memory.remember("refused")
            await memory.put("the fast tier needs no server", key="k")
        await eventually(lambda: recovered(memory))
        assert (await memory.stats()).counters["postgres_failures"] == 1
        assert await keys(memory) == ["k"]


@pytest.mark.parametrize("delivered", [True, False])
@pytest.mark.parametrize("locked", [True, False])
async def test_a_commit_that_loses_its_link_lands_once(
    proxied, to_postgres, monkeypatch, delivered, locked
):
    monkeypatch.setattr(Committer, "_may_skip_the_lock", lambda *_: not locked)
    async with proxied() as memory:
        first = await memory.remember("one", key="k")
        sprung = to_postgres.lose(COMMIT if locked else FEED_ROW, delivered=delivered)
        second = await memory.put("two", key="k", tier="slow", if_version=first.version)
        assert sprung.done()
        assert [e.version for e in await memory.history("k")] == [first.version, second.version]


async def test_a_commit_that_cannot_be_checked_is_never_called_failed(proxied, to_postgres):
    async with proxied() as memory:
        with ExitStack() as outage:
            to_postgres.lose(COMMIT, then=lambda: outage.enter_context(to_postgres.cut()))
            with pytest.raises(OutcomeUnknown):
                await memory.remember("landed", key="k")
        await eventually(lambda: recovered(memory))
        assert await content(memory, "k") == "landed"


async def test_an_overwrite_that_cannot_be_checked_is_never_called_failed(proxied, to_postgres):
    async with proxied() as memory:
        await memory.remember("first", key="k")
        with ExitStack() as outage:
            to_postgres.lose(FEED_ROW, then=lambda: outage.enter_context(to_postgres.cut()))
            with pytest.raises(OutcomeUnknown):
                await memory.update("k", "landed")
        await eventually(lambda: recovered(memory))
        assert await content(memory, "k") == "landed"


async def test_a_commit_without_the_lock_gives_way_to_one_between_its_two_trips(
    memory, open_memory, monkeypatch
):
    other, first = await open_memory(), await memory.remember("one", key="k")
    driver = inside(memory)[0].sql.driver
    execute = driver.execute_once

    async def overtaken(statement):
        await other.update("k", "theirs")
        return await execute(statement)

    monkeypatch.setattr(driver, "execute_once", overtaken)
    with pytest.raises(Conflict):
        await memory.put("ours", key="k", tier="slow", if_version=first.version)
    assert [entry.content for entry in await memory.history("k")] == ["one", "theirs"]


async def test_a_retried_commit_does_not_undo_an_erasure(proxied, to_postgres, memory):
    async with proxied() as writer:
        with ExitStack() as outage:
            sprung = to_postgres.lose(COMMIT, then=lambda: outage.enter_context(to_postgres.hang()))
            writing = asyncio.create_task(writer.remember("secret", key="k"))
            await sprung
            assert await memory.erase(namespace="default") == 1
        with pytest.raises(OutcomeUnknown):
            await writing
        assert await keys(memory) == []


async def test_a_draft_that_redis_may_hold_is_never_called_failed(proxied, to_postgres, to_redis):
    async with proxied() as memory:
        await memory.put("loads the script", key="k", tier="medium")
        with ExitStack() as outage:
            cuts = to_redis.cut(), to_postgres.cut()
            to_redis.lose(b"EVALSHA", then=lambda: list(map(outage.enter_context, cuts)))
            with pytest.raises(OutcomeUnknown):
                await memory.put("landed", key="k", tier="medium")
        await eventually(lambda: recovered(memory))
        assert await content(memory, "k") == "landed"


async def test_a_read_outlives_a_flush_of_unknown_outcome(proxied, to_postgres):
    async with proxied() as memory:
        await memory.put("about to expire", key="k", tier="slow", ttl=9, sliding=True)
        with ExitStack() as outage:
            cut = to_postgres.cut()
            sprung = to_postgres.lose(FEED_ROW, then=lambda: outage.enter_context(cut))
            assert (await memory.get("k")).content == "about to expire"
        assert sprung.done()


async def test_a_frozen_writer_loses_its_hold_on_the_namespace(store, memory):
    frozen = await store.spawn(FREEZE)
    try:
        await frozen.stdout.readline()
        await memory.remember("not held up for ever", key="k")
    finally:
        frozen.kill()
        await frozen.wait()
    assert await keys(memory) == ["k"]


async def test_a_full_redis_blocks_no_write_and_stays_reported(programs, store, caplog):
    with services.Redis() as redis:
        async with replace(store, redis_url=redis.url).open(settings=QUIET) as memory:
            await memory.put("old", key="gone", tier="medium")
            ask(redis, "CONFIG", "SET", "maxmemory", 1)
            for key in "abc":
                await memory.put("draft", key=key, tier="medium")
                assert await content(memory, key) == "draft"
            assert await memory.delete("gone")
            assert (await memory.stats()).degraded == ("redis",)
            assert caplog.text.count("Redis is unavailable") == 1
            ask(redis, "CONFIG", "SET", "maxmemory", 0)
            await eventually(lambda: recovered(memory))
            assert await keys(memory) == ["a", "b", "c"]


async def test_an_emptied_namespace_leaves_no_redis_key_for_good(memory, store):
    async def lasting():
        async with store.redis() as client:
            return [k for k in await store.redis_keys() if b"{" in k and await client.ttl(k) < 0]

    await memory.put("text", key="k", tier="medium")
    held = await lasting()
    await memory.delete("k")
    assert held
    assert await lasting() == []
    await memory.put("text", key="k", tier="medium")
    assert sorted(await lasting()) == sorted(held)
    await memory.erase(namespace="default")
    assert await lasting() == []


async def test_ending_a_session_reads_only_its_own_drafts(memory, monkeypatch):
    await memory.put_many({"content": "another's", "tier": "medium"} for _ in range(50))
    await memory.put("mine", tier="medium", scope="session")
    redis, asked = inside(memory)[0]._runtime.shared.redis, set()
    get = redis.get
    monkeypatch.setattr(redis, "get", lambda name, ids: asked.update(ids) or get(name, ids))
    assert await memory.end_session() == 1
    assert len(asked) == 1
    assert await redis.owned(inside(memory)[1].owners[0]) == []


async def test_an_outage_and_its_end_show_in_readiness_and_metrics(proxied, to_postgres, to_redis):
    async def shown():
        ready = (await client.get("/readyz")).status_code
        metrics = (await client.get("/metrics")).text if ready == 200 else ""
        return ready, 'continuum_component_up{component="redis"} 1.0' in metrics

    async with (
        proxied() as memory,
        served(create_app(MemoryCoordinator(memory, background=False))) as url,
        httpx.AsyncClient(base_url=url, timeout=60, trust_env=False) as client,
    ):
        assert await shown() == (200, True)
        with to_redis.cut():
            await memory.put("text", tier="medium")
            assert await shown() == (200, False)
        with to_postgres.cut():
            assert (await shown())[0] == 503
        await eventually(lambda: recovered(memory))
        assert await shown() == (200, True)
