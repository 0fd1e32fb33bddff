"""First starts, wrong URLs, and stores that must be left untouched."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from continuum import ContinuumMemory, InvalidInput, TierUnavailable
from tests import services
from tests.helpers import keys
from tests.stores import sql

REMEMBER = """
import asyncio, sys
from continuum import ContinuumMemory

async def main():
    print("ready", flush=True)
    sys.stdin.readline()
    async with ContinuumMemory.open(embedder=None) as memory:
        await asyncio.gather(*(memory.remember("likes tea") for _ in range(10)))

asyncio.run(main())
"""


async def test_four_first_starts_remembering_one_text_make_one_entry(store):
    processes = [await store.spawn(REMEMBER) for _ in range(4)]
    for process in processes:
        await process.stdout.readline()
    await asyncio.gather(*(process.communicate(b"go\n") for process in processes))
    assert [process.returncode for process in processes] == [0] * 4
    async with store.open() as memory:
        assert len(await keys(memory)) == 1


async def test_a_newer_schema_is_refused_and_left_alone(store):
    async with store.open() as memory:
        await memory.remember("text")
    await store.query("UPDATE continuum_meta SET value = '999' WHERE name = 'schema_version'")
    before = await store.dump()
    with pytest.raises(InvalidInput, match="upgrade Continuum"):
        await store.open()
    assert await store.dump() == before


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_a_newer_redis_layout_is_refused(store):
    await (await store.open()).aclose()
    async with store.redis() as client:
        await client.set(next(key for key in await store.redis_keys() if b"layout" in key), 999)
    with pytest.raises(InvalidInput, match="upgrade Continuum"):
        await store.open()


async def test_a_file_of_another_program_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE things (name)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        with pytest.raises(InvalidInput, match="Continuum store"):
            await ContinuumMemory.open(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


async def test_wrong_urls_say_what_to_do_and_hide_passwords(tmp_path):
    closed = f"postgresql://ana:hunter2@127.0.0.1:{services.free_port()}/db"
    for error, url, redis_url in (
        (InvalidInput, "mysql://ana:hunter2@127.0.0.1/db", None),
        (InvalidInput, "", None),
        (InvalidInput, str(tmp_path), None),
        (InvalidInput, "postgresql://ana:hunter2@127.0.0.1:port/db", None),
        (InvalidInput, ":memory:", "redis://127.0.0.1"),
        (InvalidInput, closed, "http://ana:hunter2@127.0.0.1"),
        (TierUnavailable, closed, None),
    ):
        with pytest.raises(error) as caught:
            await ContinuumMemory.open(url, redis_url=redis_url)
        assert "hunter2" not in str(caught.value)


async def test_a_postgres_without_pgvector_is_refused_and_left_alone(programs):
    with services.Postgres() as server:
        await sql(server.url, "CREATE ROLE plain LOGIN")
        await sql(server.url, "GRANT CREATE ON SCHEMA public TO plain")
        with pytest.raises(InvalidInput, match="CREATE EXTENSION vector"):
            await ContinuumMemory.open(server.url.replace("//postgres", "//plain"))
        assert await sql(server.url, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'") == []


async def test_the_store_comes_from_the_url_the_environment_or_the_data_folder(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "default")
    for url, variable, path in (
        (f"sqlite:///{tmp_path}/a.db", "", "a.db"),
        (None, str(tmp_path / "b.db"), "b.db"),
        (None, "", "default/memory.db"),
    ):
        monkeypatch.setenv("CONTINUUM_URL", variable)
        await (await ContinuumMemory.open(url, embedder=None)).aclose()
        assert (tmp_path / path).exists()


async def test_settings_come_from_arguments_over_variables(monkeypatch):
    monkeypatch.setenv("CONTINUUM_FAST_TTL", "5")
    monkeypatch.setenv("CONTINUUM_MEDIUM_TTL", "6")
    async with ContinuumMemory.open(
        ":memory:", embedder=None, settings={"medium_ttl": 7}
    ) as memory:
        assert (memory.settings.fast_ttl, memory.settings.medium_ttl) == (5, 7)
    monkeypatch.setenv("CONTINUUM_FAST_TTL", "soon")
    with pytest.raises(InvalidInput, match="CONTINUUM_FAST_TTL"):
        await ContinuumMemory.open(":memory:")
