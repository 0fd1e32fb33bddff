"""Climbing from fast to medium to slow, and the bounds on drafts."""

import asyncio

from coordinator import MemoryCoordinator
from tests.helpers import content, eventually, keys


async def tier(memory, key):
    entry = await memory.get(key, touch=False)
    return entry and entry.tier


async def read_in_two_sessions(memory, key):
    for session in ("one", "two"):
        await memory.view(session=session).get(key)


async def test_reads_lift_an_entry_and_its_twin_expires(memory, coordinator, open_memory, clock):
    first = await memory.put("text", key="used")
    await memory.put("text", key="twin")
    await memory.view(round=1).get("used")
    assert (await coordinator.promote()).moves == ()
    await memory.view(round=1).get("used")
    (move,) = (await coordinator.promote()).moves
    assert (move.key, move.from_tier, move.to_tier) == ("used", "fast", "medium")
    assert (await coordinator.promote()).moves == ()
    await memory.view(round=2).get("used")
    await coordinator.promote()
    clock.advance(4000)
    entry = await (await open_memory()).get("used", touch=False)
    assert (entry.tier, entry.version, entry.reads) == ("slow", first.version, 3)
    assert "rounds" in entry.reason
    assert await keys(memory) == ["used"]
    assert (await memory.stats()).moves.items() >= {"fast>medium": 1, "medium>slow": 1}.items()


async def test_a_session_entry_stops_at_medium(memory, coordinator):
    await memory.put("text", key="k", scope="session")
    for number in range(4):
        await memory.view(round=number).get("k")
        await coordinator.promote()
    assert await tier(memory, "k") == "medium"


async def test_promotion_does_not_extend_an_explicit_ttl(memory, coordinator, clock):
    await memory.put("text", key="k", ttl=30)
    await read_in_two_sessions(memory, "k")
    for _ in range(2):
        await coordinator.promote()
    assert await tier(memory, "k") == "slow"
    clock.advance(31)
    assert await tier(memory, "k") is None


async def test_a_promoted_draft_takes_over_from_the_copy_unless_it_may_not(
    memory, coordinator, clock
):
    for key, place in (("glacial", "glacial"), ("mound", "mound"), ("timed", "slow")):
        await memory.put("copy", key=key, tier=place, ttl=None)
        await memory.put("draft", key=key, tier="medium", **{"ttl": 99} if key == "timed" else {})
        await read_in_two_sessions(memory, key)
    await coordinator.promote()
    clock.advance(10**7)
    after = {e.key: (e.content, e.tier, e.heat) async for e in memory.entries()}
    assert after == {
        "glacial": ("draft", "glacial", "warm"),
        "mound": ("copy", "mound", "warm"),
        "timed": ("copy", "slow", "warm"),
    }


async def test_a_promotion_never_overwrites_a_newer_write(memory, coordinator, open_memory):
    await memory.put("old", key="k")
    await read_in_two_sessions(memory, "k")
    await (await open_memory()).put("new", key="k", tier="slow")
    assert (await coordinator.promote()).moves == ()
    assert await content(memory, "k", quick=True) == "new"


async def test_two_workers_promote_an_entry_once(memory, open_memory):
    names = [f"k{n}" for n in range(20)]
    for key in names:
        await memory.put("text", key=key, tier="medium")
        await read_in_two_sessions(memory, key)
    await memory.stats()  # saves the read counts
    workers = [MemoryCoordinator(await open_memory(), background=False) for _ in range(2)]
    reports = await asyncio.gather(*(worker.promote() for worker in workers))
    assert sorted(move.key for report in reports for move in report.moves) == sorted(names)
    assert await keys(memory, tiers="slow") == names


async def test_what_has_earned_promotion_outlives_its_ttl(memory, coordinator, clock):
    for key in ("fast", "medium"):
        await memory.put("text", key=key, tier=key)
        await read_in_two_sessions(memory, key)
    clock.advance(100)
    assert await tier(memory, "fast") == "fast"
    await memory.stats()
    clock.advance(3501)
    await coordinator.sweep()
    assert await tier(memory, "medium") == "slow"


async def test_leaving_the_coordinator_promotes_once_more(memory, open_memory):
    async with MemoryCoordinator(memory):
        await memory.view(namespace="other", profile="ana").put("text", key="k")
        await read_in_two_sessions(memory.view(namespace="other", profile="ana"), "k")
    assert await content(await open_memory(namespace="other", profile="ana"), "k") == "text"


async def test_the_background_promotes_unasked(open_memory):
    memory = await open_memory(settings={"promote_interval": 0.02})
    async with MemoryCoordinator(memory):
        await memory.put("text", key="k")
        await read_in_two_sessions(memory, "k")
        assert await eventually(lambda: keys(memory, tiers="slow")) == ["k"]


async def test_full_tiers_evict_the_least_recently_read_but_promote_first(open_memory, clock):
    memory = await open_memory(settings={"fast_bytes": 20_000, "medium_bytes": 30_000})
    async with MemoryCoordinator(memory, background=False):
        for place in ("medium", "fast"):
            for key in ("earned", "idle", "recent"):
                await memory.put("x" * 1000, key=f"{place}-{key}", tier=place)
            await read_in_two_sessions(memory, f"{place}-earned")
            for number in range(24 if place == "medium" else 16):
                clock.advance(1)
                await memory.put("x" * 1000, tier=place)
                if number == 9:
                    await memory.get(f"{place}-recent")
            assert await tier(memory, f"{place}-idle") is None
            assert await tier(memory, f"{place}-recent") == place
            assert await tier(memory, f"{place}-earned") not in (None, place)
