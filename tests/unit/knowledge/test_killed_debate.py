"""A process killed at each step of `commit_debate` leaves all of the outcome or none of it."""

import pytest

from coordinator import MemoryCoordinator
from tests.faults.test_killed_writer import WRITER
from tests.unit.knowledge.outcomes import outcome, snapshot

DEBATER = (
    WRITER.partition("async def main")[0]
    + """
from tests.unit.knowledge.outcomes import outcome

async def main():
    async with ContinuumMemory.open(embedder=None) as memory:
        Commit.run, SqlStore.commit = counted, commit_then_die
        await MemoryCoordinator(memory).commit_debate(outcome(supersedes="d0"))

asyncio.run(main())
"""
)


@pytest.mark.servers
@pytest.mark.long(but="postgres+redis")
async def test_a_kill_at_each_step_leaves_the_outcome_whole_or_absent(store):
    async with store.open(settings={"fast_ttl": 3600}) as memory:
        coordinator = MemoryCoordinator(memory)
        await coordinator.commit_debate(outcome(id="d0"))
        before = await snapshot(memory)
        for step in range(1, 20):
            assert await (await store.spawn(DEBATER, step)).wait() == -9
            if (after := await snapshot(memory)) != before:
                break
        assert step > 3, "the kills must fall inside the transaction too"
        shared = {key.replace("d0", "d1") for key in before} - {"debate:d1:context"}
        assert after.keys() - before.keys() == shared
        assert (await coordinator.debate("d0")).superseded_by == "d1"
