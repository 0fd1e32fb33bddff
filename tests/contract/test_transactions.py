"""All or nothing, across tiers."""

import asyncio

import pytest

from continuum import Conflict, ContinuumError, InvalidInput, NotFound
from coordinator import MemoryCoordinator
from tests.helpers import content, keys

TIERS = ("fast", "medium", "slow")


async def test_a_transaction_lands_on_every_tier_and_reports_each_result(memory, coordinator):
    await memory.put("old", key="edited", tier="medium")
    await memory.put("old", key="deleted", tier="slow")
    async with coordinator.transaction() as tx:
        for tier in TIERS:
            tx.put("new", key=tier, tier=tier)
        tx.update("edited", "new")
        tx.delete("deleted")
        tx.delete("absent")
        assert await memory.get("slow") is None
    assert [entry.tier for entry in tx.results[:4]] == [*TIERS, "medium"]
    assert tx.results[4:] == [True, False]
    assert {e.key: e.content async for e in memory.entries()} == dict.fromkeys(
        [*TIERS, "edited"], "new"
    )
    assert await content(memory, "medium", quick=True) == "new"


@pytest.mark.parametrize(
    ("error", "fail"),
    [
        (ZeroDivisionError, lambda tx: 1 / 0),
        (InvalidInput, lambda tx: tx.put("a\x00b")),
        (NotFound, lambda tx: tx.update("absent", "text")),
        (Conflict, lambda tx: tx.put("text", key="taken", tier="slow", if_version=0)),
        (Conflict, lambda tx: tx.put("text", key="taken", if_version=0)),
    ],
)
async def test_a_failure_leaves_every_earlier_value(memory, coordinator, error, fail):
    for key in (*TIERS, "taken"):
        await memory.put("old", key=key, tier=key if key in TIERS else "medium")
    with pytest.raises(error):
        async with coordinator.transaction() as tx:
            for tier in TIERS:
                tx.put("new", key=tier, tier=tier)
            fail(tx)
    assert [entry.content async for entry in memory.entries()] == ["old"] * 4
    with pytest.raises(ContinuumError):
        _ = tx.results


@pytest.mark.parametrize("tier", TIERS)
async def test_later_writes_see_earlier_ones(memory, coordinator, tier):
    async with coordinator.transaction() as tx:
        tx.put("one", key="edited", tier=tier, tags=["kept"])
        tx.update("edited", "two")
        tx.put("one", key="deleted", tier=tier)
        tx.delete("deleted")
    assert tx.results[3] is True
    assert [(e.key, e.content, e.tags) async for e in memory.entries()] == [
        ("edited", "two", ("kept",))
    ]


async def test_a_reader_never_goes_back_across_a_transaction(coordinator, open_memory):
    reader = await open_memory()

    async def write():
        for number in range(1, 31):
            async with coordinator.transaction() as tx:
                tx.put(str(number), key="a", tier="medium")
                tx.put(str(number), key="b", tier="slow")
            await asyncio.sleep(0)

    writing, seen = asyncio.create_task(write()), []
    while not writing.done():
        seen += [int(await content(reader, key) or 0) for key in "ab"]
        await asyncio.sleep(0)
    await writing
    assert seen == sorted(seen)
    assert seen[-1] > 0


async def test_a_users_error_comes_out_unwrapped(store):
    with pytest.raises(KeyError):
        async with store.open() as memory, MemoryCoordinator(memory):
            await memory.remember("text", key="k")
            raise KeyError
    async with store.open() as memory:
        assert await keys(memory) == ["k"]
