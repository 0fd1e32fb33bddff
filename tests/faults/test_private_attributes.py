"""Continuum reaches a few private attributes of its libraries, and must work without each."""

import pytest

from continuum.stores import connections
from continuum.stores.redis import clients
from continuum.stores.sql.postgres import pool
from tests.helpers import content
from tests.stores import sql

WITHOUT_THE_EXIT_HOOK = """
import concurrent.futures.thread, threading
del threading._register_atexit

from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator

memory = ContinuumMemory.open(embedder="tfidf", settings={"promote_interval": 999})
MemoryCoordinator(memory).__enter__()
memory.remember("something for the last pass to embed and compare")
memory.put("earned", key="k")
for number in range(3):
    memory.view(round=number).get("k")
"""


@pytest.fixture
def buffered(monkeypatch):
    """The protocols whose replies are read into a lasting buffer."""
    seen = []

    class Noted(connections.Receiver):
        def __init__(self, protocol):
            super().__init__(protocol)
            seen.append(type(protocol).__module__.partition(".")[0])

    monkeypatch.setattr(connections, "Receiver", Noted)
    return seen


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_the_installed_versions_still_have_their_transports(buffered, open_memory):
    await (await open_memory()).put("text", tier="medium")
    assert set(buffered) == {"asyncpg", "asyncio"}


@pytest.mark.parametrize("backend", ["postgres+redis"])
@pytest.mark.parametrize("path", ["_moved.transport", "__class__"], ids=["gone", "another type"])
async def test_the_servers_work_without_them(buffered, open_memory, store, monkeypatch, path):
    # The libraries need their own attributes, so it is Continuum that looks in the wrong place.
    monkeypatch.setattr(pool, "_TRANSPORT", path)
    monkeypatch.setattr(clients, "_TRANSPORT", path)
    memory = await open_memory()
    written = {"a": "slow", "b": "slow", "c": "medium"}
    for key, tier in written.items():
        await memory.put(key, key=key, tier=tier)
    assert [await content(memory, key) for key in written] == list(written)
    assert buffered == []


@pytest.mark.parametrize("backend", ["postgres"])
async def test_a_put_survives_a_hang_up_that_cannot_be_seen(open_memory, store, monkeypatch):
    monkeypatch.setattr(pool, "_TRANSPORT", "_moved")
    direct, name = store.url, f"unseen{id(store)}"
    store.url += f"{'&' if '?' in direct else '?'}application_name={name}"
    memory = await open_memory()
    await memory.put("first", key="a", tier="slow")
    ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1"
    assert await sql(direct, ending, name)
    await memory.put("second", key="b", tier="slow")
    assert [entry.content for entry in await memory.history("b")] == ["second"]


async def test_a_script_s_memory_is_closed_at_exit_without_the_hook(store, open_memory, capfd):
    assert await (await store.spawn(WITHOUT_THE_EXIT_HOOK)).wait() == 0
    assert await content(await open_memory(clock=None), "k") == "earned"
    assert capfd.readouterr().err == ""
