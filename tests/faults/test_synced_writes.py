"""On SQLite, what a caller is told has been written is on the disk."""

import pytest

from continuum import ContinuumMemory
from continuum.memory import inside
from continuum.stores.sql.sqlite import driver
from coordinator import MemoryCoordinator
from tests.helpers import WordEmbedder, chat

_FULL = 2  # the level of `PRAGMA synchronous` at which each commit syncs the log


@pytest.fixture
def synced(monkeypatch):
    """Whether each commit since the last call was synced."""
    levels, transact = [], driver._transact

    def noting(connection, start):
        levels.append(connection.execute("PRAGMA synchronous").fetchone()[0])
        return transact(connection, start)

    async def during(call):
        levels.clear()
        await call
        assert levels
        return _FULL in levels

    monkeypatch.setattr(driver, "_transact", noting)
    return during


@pytest.mark.parametrize("setting", [True, False])
async def test_durable_writes_and_deletes_are_synced_and_the_rest_is_not(tmp_path, synced, setting):
    options = {"embedder": WordEmbedder(), "settings": {} if setting else {"sync_writes": False}}
    async with ContinuumMemory.open(tmp_path / "a.db", **options) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        for call in (
            lambda: memory.remember("A fact", key="k"),
            lambda: memory.put("A note", key="note", tier="slow"),
            lambda: memory.update("k", "Another fact"),
            lambda: coordinator.observe(chat("I prefer tabs."), session="s"),
            lambda: coordinator.pin("k"),
            lambda: coordinator.retract("note"),
            lambda: memory.delete("note"),
            lambda: memory.erase(session="s"),
        ):
            assert await synced(call()) == setting
        await memory.get("k")
        assert not await synced(inside(memory)[0].flush())
        assert not await synced(coordinator.run_cycle(20))
        assert not await synced(memory.put("A draft", tier="medium"))
