"""Namespaces, profiles, sessions, and erasing them."""

import asyncio

import pytest

from tests.helpers import WordEmbedder, content, found, keys


@pytest.mark.parametrize("tier", ["fast", "medium"])
async def test_each_scope_is_seen_by_its_owner(memory, tier):
    writer = memory.view(profile="ana", session="s1")
    for scope in ("session", "persistent", "shared"):
        await writer.put("text", key=scope, scope=scope, tier=tier)
    for reader, seen in (
        (writer, ["session", "persistent", "shared"]),
        (writer.view(session="s2"), ["persistent", "shared"]),
        (writer.view(profile="ben", session="s2"), ["shared"]),
        (writer.view(namespace="other"), []),
    ):
        assert await keys(reader) == seen
        assert sorted(await found(reader, "text")) == sorted(seen)
        assert [key for key in await keys(writer) if await reader.get(key)] == seen


async def test_calls_by_key_act_on_the_narrowest_owner(memory):
    await memory.put("shared", key="k", scope="shared")
    assert (await memory.get("k")).content == "shared"
    await memory.put("persistent", key="k", tier="slow")
    await memory.put("session", key="k", scope="session", tier="medium")
    assert await content(memory, "k", scope="shared") == "shared"
    for expected in ("session", "persistent", "shared"):
        assert (await memory.get("k")).content == expected
        assert await memory.delete("k")
    assert await memory.get("k") is None


async def test_ending_a_session_clears_only_its_own_scope(memory, open_memory):
    session = memory.view(session="s1")
    await session.put("text", key="fast", scope="session")
    await session.put("text", key="medium", scope="session", tier="medium")
    await session.put("text", key="kept", tier="medium")
    assert await session.end_session() == 2
    await session.put("text", key="new", scope="session", tier="medium")
    assert await keys(await open_memory(session="s1")) == ["kept", "new"]


async def test_closing_ends_a_made_up_session_but_not_a_named_one(open_memory):
    for name, left in ((None, []), ("named", ["k"])):
        first = await open_memory(session=name)
        await first.put("text", key="k", scope="session", tier="medium")
        await first.aclose()
        assert await keys(await open_memory(session=first.session)) == left


@pytest.mark.parametrize("field", ["profile", "session"])
async def test_erase_takes_all_that_one_writer_wrote(memory, coordinator, store, field):
    ana, ben = (memory.view(profile=name, session=name) for name in ("ana", "ben"))
    await ben.put("kept", key="kept", scope="shared", tier="slow")
    for tier in ("fast", "medium", "slow"):
        for scope in ("persistent", "shared"):
            await ana.put("CANARY", key=f"{tier}-{scope}", tier=tier, scope=scope)
    assert len(await found(ana, "canary")) == 6
    assert await ana.erase(**{field: "ana"}) == 6
    assert (await keys(ana), await found(ana, "canary")) == (["kept"], [])
    assert "CANARY" not in await store.dump()
    assert await memory.profiles() == ["ben"]
    await ana.put("new", key="medium-shared", tier="medium", scope="shared")
    assert await content(ben, "medium-shared") == "new"


async def test_erasing_a_large_namespace_leaves_its_neighbour(memory):
    first, second = memory.view(namespace="A"), memory.view(namespace="B")
    await first.put_many({"content": f"entry {n}", "tier": "slow"} for n in range(1001))
    await second.put("entry", tier="medium")
    assert await memory.namespaces() == ["A", "B"]
    assert await memory.erase(namespace="A") == 1001
    assert [(await view.stats()).entries for view in (first, second)] == [0, 1]
    assert await memory.namespaces() == ["B"]


async def test_namespaces_that_look_alike_stay_apart(memory):
    names = ["a_b", "a-b", "a", "ab", "%", "*", "a:b", "{a}", "A"]
    for name in names:
        for tier in ("fast", "medium", "slow"):
            await memory.view(namespace=name).put(f"text of {name}", key=tier, tier=tier)
    await memory.erase(namespace="%")
    for name in names:
        view = memory.view(namespace=name)
        expected = [] if name == "%" else [f"text of {name}"] * 3
        assert [entry.content async for entry in view.entries()] == expected
        assert [hit.entry.content for hit in await view.search("text")] == expected


async def test_metadata_cannot_change_the_owner(memory):
    await memory.put("text", key="k", tier="slow")
    entry = await memory.update("k", metadata={"namespace": "other", "profile": "other"})
    assert (entry.namespace, entry.profile) == ("default", "default")
    assert await keys(memory.view(namespace="other")) == []
    assert await keys(memory.view(profile="other")) == []


async def test_tenants_interleaved_on_one_handle_never_cross(open_memory):
    class Slow(WordEmbedder):
        async def embed(self, texts):
            await asyncio.sleep(0.005)
            return super().embed(texts)

    memory = await open_memory(embedder=Slow())

    async def work(name):
        view = memory.view(namespace=name)
        for n in range(8):
            await view.put(f"note {name} {n}", key=str(n), tier=("medium", "slow")[n % 2])
            assert {hit.entry.content.split()[1] for hit in await view.search("note")} == {name}
        return len(await view.search("note"))

    assert await asyncio.gather(work("red"), work("blue")) == [8, 8]
