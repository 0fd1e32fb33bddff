"""An export is one moment of each namespace, whatever is written meanwhile."""

import asyncio
import io
import json

import pytest

from continuum import ContinuumMemory, InvalidInput
from continuum.engine import snapshots
from continuum.stores.sql.postgres import driver as postgres_snapshot
from continuum.stores.sql.sqlite import driver as sqlite_snapshot
from coordinator import MemoryCoordinator
from tests.apps.cli.conftest import Cli
from tests.helpers import content, keys

pytestmark = pytest.mark.servers

LAST = "k29"


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    for module in (snapshots, postgres_snapshot, sqlite_snapshot):
        monkeypatch.setattr(module, "CURSOR_ROWS", 8)


class Interrupted(io.BytesIO):
    """Lets `meanwhile` run once the first entries have been written."""

    def __init__(self, meanwhile=None):
        super().__init__()
        self.meanwhile, self.loop, self.pieces = meanwhile, asyncio.get_running_loop(), []

    def write(self, piece):
        if b'"entry"' in piece and self.meanwhile:
            work, self.meanwhile = self.meanwhile(), None
            asyncio.run_coroutine_threadsafe(work, self.loop).result(30)
        self.pieces.append(len(piece))
        return super().write(piece)


async def exported(memory, meanwhile=None):
    stream = Interrupted(meanwhile)
    await MemoryCoordinator(memory).export(stream)
    assert stream.meanwhile is None
    return stream


async def check_writes_do_not_show(memory, writer):
    items = ({"content": "v0", "key": f"k{n}", "tier": "slow", "ttl": None} for n in range(30))
    await writer.put_many(items)
    for key in ("draft", "deleted", "rising"):
        await writer.put("v0", key=key, tier="medium")
    await writer.graph.link(LAST, await writer.graph.add_node("Service", "billing"))
    coordinator = MemoryCoordinator(writer)

    async def meanwhile():
        async with coordinator.transaction() as tx:
            for key in ("k0", "k28", "draft"):
                tx.update(key, "v1")
            tx.delete("deleted")
            tx.delete(LAST)
            tx.put("v1", key=LAST, tier="slow")
            tx.put("v1", key="new", tier="medium")
            tx.add_node("Service", "later")
        await writer.put("v1", key="k27", tier="slow")
        await writer.put("v1", key="k27", tier="medium")
        await coordinator.pin("rising")
        await coordinator.run_cycle()

    before = (await exported(memory)).getvalue()
    assert before.count(b'"type":"entry"') == 33
    assert (await exported(memory, meanwhile)).getvalue() == before
    assert await content(memory, "k28") == "v1"
    assert (await exported(memory)).getvalue() != before


async def test_writes_during_an_export_land_and_do_not_show_in_it(memory, open_memory):
    await check_writes_do_not_show(memory, await open_memory())


async def test_a_store_in_memory_has_snapshots_too(clock):
    async with ContinuumMemory.open(":memory:", embedder=None, clock=clock) as memory:
        await check_writes_do_not_show(memory, memory)


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_a_draft_that_leaves_redis_as_the_export_starts_is_not_missed(
    memory, coordinator, monkeypatch
):
    await memory.put("text", key="rising", tier="medium")
    begin = postgres_snapshot.PostgresSnapshot.begin

    async def then_pin(snapshot):
        await begin(snapshot)
        await coordinator.pin("rising")

    monkeypatch.setattr(postgres_snapshot.PostgresSnapshot, "begin", then_pin)
    assert b'"key":"rising"' in (await exported(memory)).getvalue()


async def test_pages_are_bounded_in_bytes_even_within_one_history(memory, monkeypatch):
    monkeypatch.setattr(snapshots, "PAGE_BYTES", 30_000)
    for number in range(12):
        await memory.remember(f"{number} " + "x" * 10_000, key="edited")
        await memory.put("y" * 10_000, tier="slow")
    stream = await exported(memory)
    assert max(stream.pieces) < 30_000
    lines = [json.loads(line) for line in stream.getvalue().splitlines()]
    edited = [line["content"].split()[0] for line in lines if line.get("key") == "edited"]
    assert (edited, lines[-1]["lines"]) == (list(map(str, range(12))), 24)


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_more_profiles_cost_no_more_statements(memory, monkeypatch):
    asked, counts = [], []
    ask = sqlite_snapshot.SqliteSnapshot._ask
    monkeypatch.setattr(
        sqlite_snapshot.SqliteSnapshot, "_ask", lambda *a, **k: asked.append(1) or ask(*a, **k)
    )
    for profiles in (1, 40):
        for number in range(40):
            await memory.view(profile=f"p{number % profiles}").remember(f"note {number}")
        await exported(memory)
        counts.append(len(asked))
        asked.clear()
        await memory.erase(namespace="default")
    assert counts[0] == counts[1] > 0


async def test_a_flag_narrows_a_restore_and_a_variable_does_not(store, open_memory, tmp_path):
    cli, backup = Cli(store), tmp_path / "all.jsonl"
    memory = await open_memory(clock=None)
    views = [memory.view(namespace=n, profile=p) for n in "ab" for p in ("ana", "ben")]
    for view in views:
        await view.remember("text", key="k")
        await view.graph.add_node("Note", "own", scope="persistent")
    await cli("export", backup)

    async def restored(*flags, **variables):
        for namespace in "ab":
            await memory.erase(namespace=namespace)
        report = await cli.json("import", backup, *flags, **variables)
        held = [bool(await keys(view)) for view in views]
        assert held == [bool(await view.graph.node("own")) for view in views]
        return held, report["left_out"]

    assert await restored("--namespace", "a") == ([True, True, False, False], 2)
    assert await restored("--namespace", "b", "--profile", "ben") == ([False] * 3 + [True], 3)
    assert await restored(CONTINUUM_NAMESPACE="a", CONTINUUM_PROFILE="ana") == ([True] * 4, 0)
    with pytest.raises(InvalidInput, match="namespaces 'a', 'b'"):
        await MemoryCoordinator(memory).import_path(backup, namespace="c")
