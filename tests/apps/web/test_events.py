import asyncio
import json

import pytest

from tests.apps.web.support import events, on_sqlite

pytestmark = pytest.mark.servers


async def received(socket):
    event = json.loads(await asyncio.wait_for(socket.recv(), 30))
    return event["type"], event["key"]


async def test_every_client_hears_the_changes_of_other_processes(client, open_memory):
    other = await open_memory()
    async with events(client) as first, events(client) as second:
        for tier in ("medium", "slow"):
            await other.put("text", key=tier, tier=tier)
            assert await received(first) == await received(second) == ("put", tier)
        await other.delete("slow")
        assert await received(first) == await received(second) == ("delete", "slow")


@on_sqlite
async def test_another_profiles_changes_come_only_when_asked_for(client, memory):
    async with events(client) as own, events(client, "?all_profiles=true") as every:
        await memory.view(profile="other").remember("private", key="theirs")
        await memory.remember("text", key="ours")
        assert await received(own) == ("put", "ours")
        assert await received(every) == ("put", "theirs")


@on_sqlite
async def test_a_client_that_reads_nothing_holds_nobody_up(client, memory):
    plain = {"compression": None, "max_size": None}
    async with events(client, **plain) as quick, events(client, **plain) as stalled:
        stalled.transport.pause_reading()
        for n in range(40):  # far more than the sockets between them can hold
            await memory.put("x" * 1_000_000, key=f"k{n}", index=False)
            assert await received(quick) == ("put", f"k{n}")
        assert (await client.get("/readyz")).status_code == 200
        stalled.transport.resume_reading()
        assert [await received(stalled) for _ in range(40)][-1] == ("put", "k39")


@on_sqlite
async def test_a_closed_store_ends_the_socket_and_readiness(client, memory):
    async with events(client) as socket:
        await memory.aclose()
        await asyncio.wait_for(socket.wait_closed(), 30)
    assert socket.close_code in (1001, 1013)
    assert [(await client.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
