"""The stream of changes."""

import asyncio


async def take(stream, count):
    async with asyncio.timeout(20):
        return [await anext(stream) for _ in range(count)]


async def test_events_come_from_every_process_and_tier(memory, open_memory):
    other = await open_memory()
    async with memory.events() as stream:
        for writer, tier in ((memory, "fast"), (other, "medium"), (other, "slow")):
            await writer.put("text", key=tier, tier=tier)
            (put,) = await take(stream, 1)
            assert (put.type, put.key, put.entry.tier) == ("put", tier, tier)
            await writer.delete(tier)
            (deleted,) = await take(stream, 1)
            assert (deleted.type, deleted.key, deleted.entry) == ("delete", tier, None)


async def test_a_stream_shows_only_what_its_view_sees(memory):
    own, everyone = memory.events(), memory.events(all_profiles=True)
    await memory.view(namespace="other").remember("text", key="foreign", scope="shared")
    await memory.view(profile="ben").remember("text", key="private")
    await memory.remember("text", key="mine")
    assert [event.key for event in await take(own, 1)] == ["mine"]
    assert [event.key for event in await take(everyone, 2)] == ["private", "mine"]


async def test_moves_carry_their_reason_and_closing_ends_the_stream(memory, coordinator):
    await memory.put("text", key="k")
    async with memory.events() as stream:
        for _ in range(2):
            await memory.get("k")
        await coordinator.promote()
        (event,) = await take(stream, 1)
        assert (event.type, event.entry.tier) == ("move", "medium")
        assert "read 2 times" in event.reason
        await memory.aclose()
        assert [event async for event in stream] == []
