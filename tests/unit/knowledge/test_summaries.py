"""A session's summary where it meets themes, shared commits and quotas."""

import asyncio

import pytest

from continuum import Conflict
from continuum.memory import inside
from continuum.model.batch import Move
from coordinator import MemoryCoordinator
from coordinator.admin.tenant import Tenant
from coordinator.judging.summaries import _summary
from tests.helpers import keys
from tests.unit.knowledge.outcomes import THEME
from tests.unit.knowledge.test_judge import TALK, Summarising, judged, summaries


@pytest.mark.servers
async def test_a_deleted_turn_leaves_the_pattern_that_quotes_its_summary(memory, store):
    coordinator = judged(memory, Summarising())
    for number, text in enumerate(THEME):
        session = coordinator.view(session=f"session-{number}")
        question = {"role": "user", "content": f"{text}, CANARY{number}"}
        seen = await session.observe([question, {"role": "assistant", "content": f"Ok {number}"}])
        await session.memory.end_session()
    await coordinator.run_judge()
    await coordinator.promote()
    (pattern,) = [entry async for entry in memory.entries(kinds="pattern")]
    assert "CANARY2" in pattern.content

    await memory.delete(seen.turns[0].key)
    assert "CANARY2" not in await store.dump()


@pytest.mark.servers
async def test_a_summary_does_not_outlive_a_finding_that_is_deleted_as_it_lands(memory):
    seen = await MemoryCoordinator(memory, background=False).observe(TALK)
    storage, viewpoint = inside(memory)
    said = [(await storage.find(viewpoint, turn.key, None))[0] for turn in seen.turns]
    unchanged = [Move(turn, strict=True) for turn in said]
    summary = _summary(storage, "summary:trip", "They prefer trains.", said)

    # Both wait behind a commit that is held open, and so could share the next.
    committer = storage.sql._committer
    busy = committer._queues.busy
    busy[memory.namespace] = None
    writing = asyncio.create_task(storage.write(viewpoint, [*unchanged, summary]))
    deleting = asyncio.create_task(memory.delete(seen.findings[0].key))
    async with asyncio.timeout(30):
        while busy[memory.namespace] is None or len(busy[memory.namespace].waiting) < 2:
            await asyncio.sleep(0.001)
    committer._queues._move_on(memory.namespace)

    written, deleted = await asyncio.gather(writing, deleting, return_exceptions=True)
    assert deleted is True and isinstance(written, list | Conflict)
    assert await summaries(memory) == []


async def test_a_session_ends_in_a_full_namespace(open_memory):
    memory = await open_memory(settings={"judge": "worker"})
    await MemoryCoordinator(memory, background=False).observe(TALK)
    await memory.put("scratch", tier="medium", scope="session")
    await Tenant(memory).configure({"max_bytes": 100})
    assert await memory.end_session() == 1
    assert await keys(memory, scopes="session") == []
    await memory.aclose()
