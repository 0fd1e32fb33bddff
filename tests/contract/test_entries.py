"""Writing, reading, editing and deleting by key."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from continuum import Conflict, ContinuumError, NotFound
from tests.helpers import content, found, keys

TIERS = ("fast", "medium", "slow", "glacial", "mound")


async def test_every_field_comes_back_on_every_tier(memory, clock):
    view = memory.view(profile="ana", session="s1", round=3)
    when = datetime(2023, 5, 8, 13, 56, tzinfo=UTC)
    details = {"kind": "lesson", "author": "Ana", "occurred_at": when, "confidence": 0.5}
    metadata = {"n": 1, "deep": {"list": [1.5, None, "é"]}}
    for tier in TIERS:
        written = await view.put(
            "héllo", key=tier, tier=tier, tags=["a"], metadata=metadata, **details
        )
        entry = await view.get(tier, touch=False)
        assert entry == written
        assert (entry.content, entry.tier, entry.tags, entry.metadata) == (
            "héllo",
            tier,
            ("a",),
            metadata,
        )
        assert (entry.profile, entry.session, entry.round) == ("ana", "s1", 3)
        assert {name: getattr(entry, name) for name in details} == details
        assert entry.created_at == clock.now()


async def test_a_caller_cannot_change_a_stored_entry(memory):
    metadata = {"list": [1]}
    entry = await memory.put("text", key="k", metadata=metadata)
    metadata["list"].append(2)
    with pytest.raises(TypeError):
        entry.metadata["list"].append(3)
    assert (await memory.get("k")).metadata == {"list": [1]}


async def test_only_the_fast_tier_is_private(memory, open_memory):
    other = await open_memory()
    for tier in TIERS:
        await memory.put(tier, key=tier, tier=tier)
    assert await keys(other) == list(TIERS[1:])


async def test_a_draft_shadows_a_durable_copy_until_it_expires(memory, clock):
    for tier in ("slow", "medium", "fast"):
        await memory.put(f"{tier} text", key="k", tier=tier)
    for tier, wait in (("fast", 61), ("medium", 3601), ("slow", 0)):
        assert await content(memory, "k") == f"{tier} text"
        assert [hit.entry.tier for hit in await memory.search("text", touch=False)] == [tier]
        assert (await memory.stats()).entries == 1
        clock.advance(wait)


async def test_a_durable_write_clears_older_drafts(memory, open_memory):
    await memory.put("medium", key="k", tier="medium")
    await memory.put("fast", key="k")
    await memory.put("slow", key="k", tier="slow")
    assert await content(memory, "k") == "slow"
    assert await content(await open_memory(), "k", quick=True) == "slow"


async def test_reads_renew_shared_tiers_and_untouched_reads_do_not(memory, clock):
    for key in ("read", "peeked"):
        await memory.put("text", key=key, tier="medium")
    clock.advance(3000)
    await memory.get("read")
    await memory.get("peeked", touch=False)
    clock.advance(3000)
    assert await keys(memory) == ["read"]
    assert (await memory.get("read", touch=False)).reads == 1


@pytest.mark.parametrize("tier", ["fast", "medium", "slow"])
async def test_only_a_sliding_ttl_is_extended_by_reads(memory, clock, tier):
    await memory.put("text", key="fixed", tier=tier, ttl=timedelta(seconds=30))
    await memory.put("text", key="sliding", tier=tier, ttl=30, sliding=True)
    await memory.put("text", key="forever", tier=tier, ttl=None)
    clock.advance(20)
    assert await memory.get("fixed") and await memory.get("sliding")
    clock.advance(20)
    assert await keys(memory) == ["sliding", "forever"]
    clock.advance(10**7)
    assert await keys(memory, heat=["hot", "warm"]) == ["forever"]


async def test_a_slow_entry_turns_cold_and_a_get_warms_it(memory, clock):
    await memory.put("old news", key="k", tier="slow")
    assert await found(memory, "news", touch=False) == ["k"]
    clock.advance(86401)
    entry = await memory.get("k", touch=False)
    assert (entry.tier, entry.heat) == ("glacial", "cold")
    assert await found(memory, "news", touch=False) == ["k"]
    assert (await memory.get("k")).heat == "warm"
    assert await found(memory, "news") == ["k"]


async def test_remember_is_durable_hot_and_the_same_text_once(memory, clock):
    first = await memory.remember("likes tea")
    clock.advance(10**8)
    again = await memory.remember("likes tea")
    assert (again.key, again.tier, again.heat, again.kind) == (first.key, "slow", "hot", "fact")
    assert again.expires_at is None
    assert len(await memory.history(first.key)) == 1


@pytest.mark.parametrize("tier", TIERS)
async def test_update_edits_in_place_and_keeps_the_rest(memory, tier):
    old = await memory.put("old", key="k", tier=tier, tags=["kept"], metadata={"a": 1})
    await memory.put("later", key="later", tier="slow")
    new = await memory.update("k", "new", kind="decision")
    assert (new.content, new.kind, new.tier, new.tags) == ("new", "decision", tier, ("kept",))
    assert new.version > old.version
    assert await memory.get("k", touch=False) == new
    assert await keys(memory) == ["k", "later"]
    with pytest.raises(NotFound):
        await memory.update("absent", "text")


@pytest.mark.parametrize("tier", ["fast", "medium"])
async def test_updating_a_shadowing_draft_writes_durably(memory, open_memory, clock, tier):
    await memory.put("copy", key="k", tier="glacial", ttl=None)
    await memory.put("draft", key="k", tier=tier)
    assert (await memory.update("k", tags=["t"])).tier == "glacial"
    clock.advance(10**7)
    assert await content(await open_memory(), "k") == "draft"


@pytest.mark.parametrize("tier", ["fast", "medium", "slow"])
async def test_if_version_guards_a_write(memory, tier):
    first = await memory.put("one", key="k", tier=tier, if_version=0)
    second = await memory.put("two", key="k", tier=tier, if_version=first.version)
    for stale in (0, first.version):
        with pytest.raises(Conflict):
            await memory.put("lost", key="k", tier=tier, if_version=stale)
        with pytest.raises(Conflict):
            await memory.update("k", "lost", if_version=stale)
        with pytest.raises(Conflict):
            await memory.delete("k", if_version=stale)
    assert (await memory.update("k", "three", if_version=second.version)).content == "three"


@pytest.mark.parametrize("tier", ["medium", "slow"])
async def test_concurrent_guarded_increments_lose_nothing(open_memory, tier):
    handles = [await open_memory() for _ in range(3)]
    await handles[0].put("0", key="n", tier=tier)

    async def add(handle):
        while True:
            entry = await handle.get("n")
            await asyncio.sleep(0)
            try:
                return await handle.update(
                    "n", str(int(entry.content) + 1), if_version=entry.version
                )
            except Conflict:
                continue

    await asyncio.gather(*(add(handle) for handle in handles * 4))
    assert await content(handles[0], "n") == "12"


async def test_delete_takes_every_tier_and_the_history(memory):
    for tier in ("slow", "slow", "medium", "fast"):
        await memory.put(f"text {tier}", key="k", tier=tier)
    assert await memory.delete("k") is True
    assert await memory.delete("k") is False
    assert (await memory.get("k", quick=True), await memory.history("k")) == (None, [])
    await memory.put("again", key="k", tier="medium")
    assert [entry.content for entry in await memory.history("k")] == ["again"]


async def test_entries_come_in_write_order_across_tiers_and_pages(memory):
    items = [
        {"content": "text", "key": f"k{999 - n}", "tier": TIERS[n % 5], "scope": scope}
        for n, scope in zip(range(300), ["persistent", "shared", "shared"] * 100, strict=True)
    ]
    for item in items:
        await memory.put(**item)
    order = [item["key"] for item in items]
    assert await keys(memory) == order
    assert await keys(memory, reverse=True) == order[::-1]
    assert await keys(memory, offset=70, limit=100) == order[70:170]
    assert await keys(memory, tiers="slow", prefix="k8") == [k for k in order[2::5] if k[1] == "8"]


async def test_put_many_keeps_its_order(memory):
    items = [{"content": "text", "key": f"k{9 - n}", "tier": TIERS[1 + n % 3]} for n in range(9)]
    assert [entry.key for entry in await memory.put_many(items)] == await keys(memory)


async def test_stats_count_tiers_and_heat(memory, store):
    for tier in TIERS:
        await memory.put("text", tier=tier)
    await memory.view(profile="other").remember("private")
    stats = await memory.stats()
    assert stats.tiers == dict.fromkeys(TIERS, 1)
    assert stats.heat == {"hot": 2, "warm": 3, "cold": 0, "forgotten": 0}
    assert (stats.backend, stats.degraded) == (store.backend, ())
    assert (await memory.stats(all_profiles=True)).entries == 6


async def test_closing_saves_read_counts_and_refuses_later_calls(memory, open_memory):
    await memory.put("text", key="k", tier="slow")
    await memory.get("k")
    await asyncio.create_task(memory.aclose())
    assert (await (await open_memory()).get("k", touch=False)).reads == 1
    for call in (memory.get("k"), memory.put("text"), memory.search("text")):
        with pytest.raises(ContinuumError, match="closed"):
            await call
