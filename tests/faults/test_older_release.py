"""A process that runs on after a later release has migrated its store can change nothing."""

import pytest

from continuum import TierUnavailable
from continuum.stores.sql import migrate
from tests.helpers import content


async def test_a_migration_stops_the_writes_of_a_running_process(store, tmp_path, monkeypatch):
    later = tmp_path / "later.sql"
    later.write_text("CREATE TABLE continuum_later (name TEXT);")
    known = migrate.migrations
    async with store.open() as memory:
        for number in range(8):  # Postgres has prepared and planned its statements by then
            await memory.put("kept", key=f"k{number}", tier="slow")
            await memory.put("draft", key=f"d{number}", tier="medium")
            await memory.update("k0", f"version {number}")
        with monkeypatch.context() as patch:
            patch.setattr(migrate, "migrations", lambda dialect: [*known(dialect), later])
            with pytest.raises(TierUnavailable):  # it migrates, but has today's statements
                await store.open()
        before = await store.query("SELECT * FROM continuum_entries ORDER BY id")
        for write in (
            lambda: memory.put("new", tier="slow"),
            lambda: memory.put("new", tier="medium"),
            lambda: memory.update("k1", "new"),
            lambda: memory.delete("k1"),
            lambda: memory.erase(namespace="default"),
        ):
            with pytest.raises(TierUnavailable, match="upgrade Continuum"):
                await write()
        assert len([entry async for entry in memory.entries()]) == 16
        assert await content(memory, "k1") == "kept"
        assert await store.query("SELECT * FROM continuum_entries ORDER BY id") == before
