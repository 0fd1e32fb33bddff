import io

import pytest

from continuum import Conflict
from continuum.model.audit import called_by
from coordinator.admin.access_tokens import Tokens
from coordinator.admin.tenant import Tenant


async def trail(memory, **options):
    events = await Tenant(memory).audit(**options)
    return [(event.action, event.profile, event.key or event.detail) for event in events[::-1]]


async def test_the_trail_has_who_when_and_which_key_but_no_text(
    memory, coordinator, store, clock, tmp_path
):
    ana = coordinator.view(profile="ana")
    for tier in ("fast", "medium", "slow"):
        await ana.memory.put("CANARY", key=tier, tier=tier)
        await ana.memory.delete(tier)
    await ana.memory.delete("never there")
    await ana.memory.put("wrong", key="claim", tier="mound")
    await ana.retract("claim", reason="a reason")
    (tmp_path / "notes.md").write_text("## Decisions\n\n- Use Postgres\n")
    await coordinator.import_path(tmp_path / "notes.md", dry_run=True)
    await coordinator.import_path(tmp_path / "notes.md")
    await coordinator.export(io.BytesIO())
    token, _ = await Tokens(memory).create("default")
    await Tokens(memory).revoke(token.id)
    await Tenant(memory).configure({"max_entries": 10})

    assert await trail(memory) == [
        ("delete", "ana", "fast"),
        ("delete", "ana", "medium"),
        ("delete", "ana", "slow"),
        ("retract", "ana", "claim"),
        ("import", "default", ""),
        ("export", "default", "jsonl"),
        ("create_token", "default", token.id),
        ("revoke_token", "default", token.id),
        ("configure", "default", "max_entries=10"),
    ]
    (newest,) = await Tenant(memory).audit(limit=1)
    assert (newest.at, newest.by) == (clock.now(), "python")
    assert await trail(memory.view(namespace="other")) == []
    assert "CANARY" not in await store.dump()


async def test_a_delete_that_does_not_commit_leaves_no_line(memory, coordinator):
    await memory.remember("stays", key="k")
    with pytest.raises(Conflict):
        async with coordinator.transaction() as tx:
            tx.delete("k")
            tx.put("refused", key="other", tier="slow", if_version=5)
    assert await trail(memory) == []


async def test_erasure_scrubs_its_keys_whoever_deleted_them(memory, store):
    maya, bob = memory.view(profile="maya"), memory.view(profile="bob")
    await maya.remember("hers", key="CANARY-own")
    await maya.delete("CANARY-own")
    await maya.remember("hers, and shared", key="CANARY-shared", scope="shared")
    await bob.update("CANARY-shared", "hers, with a word of his")
    await bob.delete("CANARY-shared")
    await bob.remember("his", key="kept")
    await bob.delete("kept")

    await memory.erase(profile="maya")
    assert "CANARY" not in await store.dump()
    assert await trail(memory) == [
        ("delete", "maya", ""),
        ("delete", "bob", ""),
        ("delete", "bob", "kept"),
        ("erase", "default", "profile maya"),
    ]
    await memory.erase(namespace="default")
    assert "kept" not in await store.dump()


async def test_erasure_revokes_the_tokens_of_what_it_erased(memory):
    tokens = Tokens(memory)
    acme = memory.view(namespace="acme")
    await Tenant(acme).configure({"max_entries": 5})
    made = {
        "acme": await tokens.create("acme", "write"),
        "maya": await tokens.create("acme", "write", profile="maya", name="laptop"),
        "other": await tokens.create("other", "write", profile="maya"),
        "operator": await tokens.create(None, "write"),
    }

    async def working():
        return [name for name, (_, secret) in made.items() if await tokens.verify(secret)]

    await acme.erase(profile="maya")
    assert await working() == ["acme", "other", "operator"]
    await memory.erase(namespace="acme")
    assert await working() == ["other", "operator"]
    assert (await Tenant(acme).configuration()).stored == {}
    revoked = [detail for *_, detail in await trail(acme, action="revoke_token")]
    assert revoked == [f"{made['maya'][0].id} (laptop)", made["acme"][0].id]


async def test_lines_are_found_by_key_and_by_who_acted(memory):
    for caller, profile, key in (("a", "Ana", "100%"), ("Bot", "bo", "1000"), ("a", "bo", "X_100")):
        view = memory.view(profile=profile)
        await view.remember("text", key=key)
        with called_by(caller):
            await view.delete(key)
    for asked, wanted in (
        ({"key": "100"}, ["100%", "1000", "X_100"]),
        ({"key": "100%"}, ["100%"]),
        ({"key": "x_"}, ["X_100"]),
        ({"key": "100", "whole_key": True}, []),
        ({"key": "1000", "whole_key": True}, ["1000"]),
        ({"by": "ANA"}, ["100%"]),
        ({"by": "bot", "all_namespaces": True}, ["1000"]),
        ({"by": "bo", "key": "_", "action": "delete"}, ["X_100"]),
    ):
        assert [key for *_, key in await trail(memory, **asked)] == wanted, asked


async def test_a_namespace_is_not_told_whose_entries_another_s_export_held(memory, coordinator):
    await memory.view(namespace="acme", profile="maya").remember("hers")
    await memory.view(namespace="other").remember("theirs")
    await coordinator.export(io.BytesIO(), profile="maya")
    assert await trail(memory.view(namespace="other")) == [("export", "default", "jsonl")]
    (event,) = await Tenant(memory).audit(all_namespaces=True)
    assert event.detail == "jsonl of profile maya"
