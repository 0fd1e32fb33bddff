"""One SQLite file under many processes, a frozen one, and a disk that fills."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from continuum import TierUnavailable
from tests.helpers import content, keys

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])

BUSY = """
import asyncio, os, sys
from continuum import Conflict, ContinuumMemory
from coordinator import MemoryCoordinator

async def add_one(memory):
    while True:
        old = await memory.get("count")
        total, version = (int(old.content), old.version) if old else (0, 0)
        try:
            return await memory.put(str(total + 1), key="count", tier="slow", if_version=version)
        except Conflict:
            pass

async def main():
    print("ready", flush=True)
    sys.stdin.readline()
    async with ContinuumMemory.open(embedder=None) as memory, MemoryCoordinator(memory):
        for number in range(100):
            await memory.put("text", key=f"{sys.argv[1]}-{number}", tier="medium")
            await add_one(memory)
            if number % 25 == 0:
                assert await memory.search("text")

asyncio.run(main())
"""

FILLING = """
import asyncio, itertools, resource
from continuum import ContinuumMemory, TierUnavailable

async def main():
    async with ContinuumMemory.open(embedder=None) as memory:
        most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, most))
        try:
            for number in itertools.count():
                await memory.remember("text " * 1000, key=str(number))
        except TierUnavailable as error:
            assert "disk" in str(error)
        assert (await memory.get("0", touch=False)).key == "0"
        assert (await memory.stats()).degraded == ("sqlite",)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        await memory.remember("room again", key="last")
        assert (await memory.stats()).degraded == ()
        print(number)

asyncio.run(main())
"""


async def test_eight_processes_share_a_file_and_none_finds_it_locked(store):
    processes = [await store.spawn(BUSY, number) for number in range(8)]
    for process in processes:
        await process.stdout.readline()
    await asyncio.gather(*(process.communicate(b"go\n") for process in processes))
    assert [process.returncode for process in processes] == [0] * 8
    assert await store.query("PRAGMA integrity_check") == [("ok",)]
    async with store.open() as memory:
        written = await keys(memory, kinds="observation")  # their theme may have become a pattern
        assert (await content(memory, "count"), len(written)) == ("800", 801)


async def test_brief_processes_do_not_grow_the_log_beside_an_idle_one(store, memory, tmp_path):
    for letter in "abcdefghijkl":
        async with store.open() as brief:
            await brief.put_many([{"content": letter * 1_000_000, "key": "k", "tier": "medium"}])
    (log,) = tmp_path.glob("*-wal")
    assert log.stat().st_size < 8_000_000


async def test_a_frozen_writer_gives_a_clear_error_and_stops_no_read(store):
    async with store.open(settings={"sql_timeout": 0.2, "retry_interval": 0.01}) as memory:
        await memory.remember("text", key="k")
        with closing(sqlite3.connect(store.url, isolation_level=None)) as frozen:
            frozen.execute("BEGIN IMMEDIATE")
            with pytest.raises(TierUnavailable, match="Another process"):
                await memory.remember("refused")
            assert await content(memory, "k") == "text"
        await memory.remember("taken", key="later")
        assert await keys(memory) == ["k", "later"]


async def test_a_full_disk_refuses_writes_and_loses_none(store):
    process = await store.spawn(FILLING)
    acknowledged = int((await process.communicate())[0])
    assert acknowledged > 5
    assert await store.query("PRAGMA integrity_check") == [("ok",)]
    async with store.open() as memory:
        assert await keys(memory) == [*map(str, range(acknowledged)), "last"]


async def test_many_small_commits_do_not_grow_the_log(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("continuum.stores.sql.sqlite.driver._COMMITS_PER_CHECKPOINT", 20)
    monkeypatch.setattr("continuum.stores.sql.sqlite.driver._OVERDUE", 40)
    for number in range(200):  # which write 10 MB
        await memory.put(f"note {number}", key="k", tier="slow")
    (log,) = tmp_path.glob("*-wal")
    assert log.stat().st_size < 4_000_000


async def test_large_entries_do_not_grow_the_log(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("continuum.stores.sql.sqlite.driver._FULL_LOG", 4_000_000)
    monkeypatch.setattr("continuum.stores.sql.sqlite.driver._LARGE_COMMIT", 0)
    for number in range(30):
        await memory.put(f"{number % 10}" * 1_000_000, key="k", tier="medium")
    (log,) = tmp_path.glob("*-wal")
    assert log.stat().st_size < 12_000_000
