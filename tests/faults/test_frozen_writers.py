"""A process that freezes inside a commit holds up its own namespace's writes, and nothing else."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from urllib.parse import urlsplit

import asyncpg
import pytest

from continuum import TierUnavailable
from continuum.memory import inside
from tests.faults.proxy import Proxy
from tests.helpers import content, eventually, keys


@asynccontextmanager
async def locked(store, *namespaces):
    """What a writer that froze in these namespaces would hold."""
    if store.backend == "sqlite":
        with closing(sqlite3.connect(store.url, isolation_level=None)) as frozen:
            frozen.execute("BEGIN IMMEDIATE")
            yield
        return
    frozen = await asyncpg.connect(store.url, statement_cache_size=0)
    try:
        await frozen.execute("BEGIN")
        lock = "UPDATE continuum_namespaces SET seq = seq WHERE namespace = ANY($1)"
        await frozen.execute(lock, namespaces)
        yield
    finally:
        await frozen.close()


async def test_no_read_waits_for_the_counts_of_a_locked_namespace(store, open_memory, clock):
    memory = await open_memory(settings={"sql_timeout": 600})
    views = [memory.view(namespace=name) for name in "AB"]
    for view in views:
        await view.remember("some text", key="k")
    async with locked(store, "A"), asyncio.timeout(60):
        for _ in range(3):
            for view in views:
                assert await view.get("k")
                assert await keys(view) == [hit.entry.key for hit in await view.search("text")]
                assert (await view.stats()).entries == 1
                clock.advance(30)
    await inside(memory)[0].flush()
    assert [(await view.get("k", touch=False)).reads for view in views] == [6, 6]


@pytest.mark.parametrize("backend", ["postgres"])
async def test_writers_that_wait_leave_a_connection_for_reads(store, open_memory):
    memory = await open_memory(settings={"pool_size": 3, "sql_timeout": 600})
    views = [memory.view(namespace=name) for name in "ABCD"]
    for view in (memory, *views):
        await view.remember("text", key="k")
    async with locked(store, *"ABCD"), asyncio.timeout(60):
        writes = asyncio.gather(*(view.remember(str(n)) for view in views for n in range(10)))
        waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'"
        await eventually(lambda: store.query(waiting))
        for view in (memory, *views) * 3:
            assert await content(view, "k") == "text"
        assert not writes.done()
    assert len(await writes) == 40


@pytest.mark.parametrize("backend", ["postgres"])
async def test_a_long_wait_for_a_lock_is_no_outage(store, open_memory):
    memory = await open_memory(settings={"sql_timeout": 2})
    await memory.remember("text", key="k")
    async with locked(store, "default"):
        with pytest.raises(TierUnavailable, match="lock"):
            await memory.remember("refused")
        assert await content(memory, "k") == "text"
    assert (await memory.stats()).degraded == ()


@pytest.mark.parametrize("backend", ["postgres"])
async def test_a_bulk_writer_that_stalls_mid_send_loses_its_lock_in_time(store, open_memory):
    """Its limit is 2 s. It could take 20 for bulk work, and the other writer gives up after 9."""
    other = await open_memory(settings={"sql_timeout": 10})
    async with Proxy(urlsplit(store.url).port) as proxy:
        remote = replace(store, url=proxy.url(store.url) + "&sslmode=disable")
        async with remote.open(settings={"sql_timeout": 2}) as stalling:
            sql = inside(stalling)[0].sql

            def bulk(_):
                yield {"put_source": [("default", f"{n:0500}", "id") for n in range(1000)]}

            with proxy.stall_at(b"%0500d" % 900) as stalled:
                writing = asyncio.create_task(sql.run("default", bulk, bulk=True))
                await stalled
                await other.remember("not held up", key="k")
            await writing
    assert await keys(other) == ["k"]


@pytest.mark.parametrize("backend", ["postgres"])
@pytest.mark.parametrize("delivered", [True, False])
async def test_a_group_that_loses_its_link_lands_once(store, delivered, clock):
    async with Proxy(urlsplit(store.url).port) as proxy:
        remote = replace(store, url=proxy.url(store.url) + "&sslmode=disable")
        async with remote.open(clock=clock) as memory:
            old = [await memory.put("old", key=key, tier="slow") for key in "abc"]
            sprung = proxy.lose(b"in the group", delivered=delivered)
            texts = dict(zip("abcd", ["ahead"] + 3 * ["in the group"], strict=True))
            new = await asyncio.gather(
                *(memory.put(t, key=k, tier="slow") for k, t in texts.items())
            )
            assert sprung.done()
            assert new == [await memory.get(key, touch=False) for key in texts]
            assert [entry.version for entry in await memory.history("b")] == [
                old[1].version,
                new[1].version,
            ]
