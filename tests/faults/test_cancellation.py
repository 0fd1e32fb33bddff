"""A write that is cancelled at any await lands whole or not at all, and never late."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from itertools import count

import pytest

from tests.faults.client import cancelled_at
from tests.helpers import content


async def test_a_transaction_cancelled_at_each_await_is_whole_or_absent(memory, coordinator):
    tiers = {"a": "fast", "b": "medium", "c": "slow", "shadowed": "slow"}
    filler = [f"filler{number}" for number in range(70)]  # so that SQLite too leaves the loop

    async def commit(text):
        async with coordinator.transaction() as tx:
            for key in (*tiers, *filler):
                tx.put(text, key=key, tier=tiers.get(key, "slow"))

    async def doomed(step):
        await cancelled_at(commit("new"), step)

    for step in count():
        await commit("old")
        await memory.put("old draft", key="shadowed")
        task = asyncio.create_task(doomed(step))
        await asyncio.wait([task])
        seen = [await content(memory, key) for key in tiers]
        assert seen in (["new"] * 4, ["old"] * 3 + ["old draft"])
        if not task.cancelled():
            break
    assert step > 0


async def test_a_write_cancelled_at_each_await_cannot_outlive_a_delete(memory):
    async def doomed(step, tier):
        await cancelled_at(memory.put("cancelled", key="k", tier=tier), step)

    for tier in ("medium", "slow"):
        for step in count():
            task = asyncio.create_task(doomed(step, tier))
            await asyncio.wait([task])
            await memory.delete("k")
            assert await memory.get("k") is None
            if not task.cancelled():
                break


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_write_cancelled_while_it_waits_for_sqlite_never_lands(store, memory):
    with closing(sqlite3.connect(store.url, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with suppress(TimeoutError):
            await asyncio.wait_for(memory.remember("cancelled", key="k"), 0.1)
    await memory.put_many({"content": "queued behind it", "tier": "slow"} for _ in range(100))
    assert await memory.get("k") is None
