"""A writer killed with `kill -9` leaves all of a transaction or none of it."""

import pytest

# The process kills itself before the nth statement of its transaction, or just after the commit.
WRITER = """
import asyncio, os, signal, sys
from continuum import ContinuumMemory
from continuum.stores.sql.commit.transaction import Commit
from continuum.stores.sql.store import SqlStore
from coordinator import MemoryCoordinator

left, run, commit = int(sys.argv[1]), Commit.run, SqlStore.commit

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def counted(self, body):
    global left
    program, rows = run(self, body), None
    while True:
        if left == 0:
            die()
        left -= 1
        try:
            rows = yield program.send(rows)
        except StopIteration as finished:
            return finished.value

async def commit_then_die(*args):
    await commit(*args)
    die()

async def main():
    async with ContinuumMemory.open(embedder=None) as memory:
        Commit.run, SqlStore.commit = counted, commit_then_die
        async with MemoryCoordinator(memory).transaction() as tx:
            for number in range(40):
                tx.put("new", key=str(number), tier=("medium", "slow")[number % 2])
            tx.delete("gone")

asyncio.run(main())
"""


@pytest.mark.timeout(300)
async def test_a_kill_at_each_step_leaves_all_or_none(store):
    async with store.open() as memory:
        for number in range(40):
            await memory.put("old", key=str(number), tier=("medium", "slow")[number % 2])
        await memory.put("old", key="gone", tier="medium")
        for step in range(1, 20):
            assert await (await store.spawn(WRITER, step)).wait() == -9
            contents = [entry.content async for entry in memory.entries()]
            if contents != ["old"] * 41:
                break
        assert contents == ["new"] * 40
        assert step > 4, "the kills must fall inside the transaction too"
        assert len(await memory.search("new", limit=50)) == 40
        assert await memory.get("gone") is None
