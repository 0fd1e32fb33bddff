"""Today's code opens what each release stored, finds all of it, and can write on."""

import httpx
import pytest

from continuum import Conflict
from continuum.integrations.langgraph import ContinuumStore
from continuum.integrations.openai_agents import ContinuumSession
from coordinator import MemoryCoordinator
from coordinator.apps.web import create_app
from tests.helpers import content, found
from tests.release import contents, recorded

pytestmark = pytest.mark.parametrize("release", recorded.RELEASES, ids=lambda path: path.name)


async def test_a_released_store_opens_whole_and_takes_writes(release, store):
    await recorded.load(release, store)
    expected = recorded.expected(release, store.backend)
    async with recorded.opened(store) as memory:
        today = await contents.read(memory)
        assert list(recorded.losses(expected["found"], today)) == []
        assert today["entries"]["shop"].keys() == expected["found"]["entries"]["shop"].keys()
        # A release made no vectors for what it had forgotten.
        stored = [versions[-1] for versions in today["entries"].get("chat", {}).values()]
        disused = sum(each["heat"] == "forgotten" and not each["archived"] for each in stored)
        assert await memory.reindex(contents.Embedder()) == disused, "vectors were not found"
        await check_searches(memory)
        await check_token(memory, expected["token"])
        await write_on(memory)
    async with recorded.opened(store) as memory:
        assert await content(memory, "history") == "Deploys freeze on Sunday"
        assert await content(memory, "draft") == "A newer draft"


async def test_a_released_export_restores_whole_and_takes_writes(release, store):
    expected = recorded.expected(release, "sqlite")["found"]
    async with recorded.opened(store) as memory:
        await MemoryCoordinator(memory).import_path(release / "export.jsonl")
        today = await contents.read(memory)
        assert list(recorded.losses(expected, today, ignore=["version"])) == []
        await memory.reindex(contents.Embedder())
        await check_searches(memory)
        await write_on(memory)


async def check_searches(memory):
    assert (await found(memory, "automobile"))[0] == "vector"
    assert "draft" in await found(memory, "plain draft")
    assert "archived" in await found(memory, "ticket closed", archived=True)
    assert not {"erased", *contents.DELETED} & {*await found(memory, "secret", archived=True)}
    (debate,) = await MemoryCoordinator(memory).similar_debates("database for the ledger")
    assert debate.dissents[0].agent == "cy"


async def check_token(memory, secret):
    app = create_app(MemoryCoordinator(memory), require_tokens=True)
    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        note = {"content": "Over HTTP", "key": "http"}
        assert (await client.post("/api/memory", json=note)).status_code == 401
        client.headers["Authorization"] = f"Bearer {secret}"
        assert (await client.post("/api/memory", json=note)).json()["namespace"] == "shop"


async def write_on(memory):
    coordinator = MemoryCoordinator(memory, background=False)
    old = await memory.get("history")
    new = await memory.update("history", "Deploys freeze on Sunday", if_version=old.version)
    assert new.version > old.version
    assert len(await memory.history("history")) == 4
    with pytest.raises(Conflict):
        await memory.update("history", "A stale edit", if_version=old.version)
    await memory.put("A newer draft", key="draft", tier="medium")
    for key in contents.DELETED:
        assert await content(memory, key) is None
        await memory.put("Written again", key=key, tier="medium", if_version=0)
        assert await content(memory, key) == "Written again"

    assert await memory.delete("theme-1")
    (pattern,) = (await coordinator.provenance("theme-0")).patterns
    assert "Checkout failed" not in pattern.content
    await ContinuumSession("chat", memory).add_items([{"role": "user", "content": "Bye"}])
    assert len(await ContinuumSession("chat", memory).get_items()) == 3
    await ContinuumStore(memory).adelete(("users", "a/b"), "diet")
    assert await ContinuumStore(memory).asearch(("users",)) == []
    await memory.graph.add_edge("billing", "RUNS", "tax")

    assert "cy: Nobody runs backups" in (await coordinator.seed("database for the ledger")).text
    failed = await coordinator.record_result("ledger", worked=False, note="No backups")
    assert (failed.validated, failed.rationale, failed.agreed) == (False, "", ("ana", "ben"))
    assert str((await coordinator.track_records())[0].dissents) == "1 of 1"
    assert (await coordinator.record_result("ledger", worked=None)).validated

    await coordinator.promote()
    await coordinator.run_cycle()
    await coordinator.sweep()
    assert "Sunday" in (await coordinator.context("When do deploys freeze?")).text
