"""Many writers at once: they share commits, each has its own outcome, and tenants stay apart."""

import asyncio
import json

import pytest

from continuum import Conflict, InvalidInput
from continuum.memory import inside
from continuum.stores.sql.commit.plan import Plan
from continuum.stores.sql.postgres.pool import FairLimiter
from coordinator import MemoryCoordinator
from tests.costs import counted
from tests.faults.client import cancelled_at
from tests.helpers import content, keys
from tests.unit.knowledge.test_worker import earn

QUIET = {"flush_interval": 1e6, "sweep_interval": 1e6, "report_interval": 1e6}
NAMES = [f"k{number:02}" for number in range(64)]


@pytest.fixture
async def memory(open_memory):
    opened = await open_memory(settings=QUIET)
    await opened.remember("so that the namespace exists", key="first", kind="status")
    return opened


def crowd(memory, *calls):
    """The calls at once, behind a batch so large that they wait on SQLite too."""
    ahead = memory.put_many(
        {"content": "ahead", "tier": "slow", "kind": "status"} for _ in range(70)
    )
    return asyncio.gather(ahead, *calls, return_exceptions=True)


async def largest_commit(store):
    """The most changes in one commit, of those after the batch that was ahead."""
    rows = await store.query("SELECT changes FROM continuum_changes")
    return max(size for (changes,) in rows if (size := len(json.loads(changes))) != 70)


async def test_waiting_puts_share_a_commit_and_keep_their_order(memory, store):
    _, *entries = await crowd(memory, *(memory.put(k, key=k, tier="slow") for k in NAMES))
    assert [entry.content for entry in entries] == await keys(memory, kinds="observation") == NAMES
    assert await largest_commit(store) == 64


@pytest.mark.parametrize("backend", ["postgres", "postgres+redis"])
async def test_a_crowd_takes_a_few_round_trips_and_a_new_key_one(memory):
    async def trips(*calls):
        with counted() as costs:
            await asyncio.gather(*calls)
        return len(costs.statements)

    assert await trips(memory.put("new", key="lone", tier="slow")) == 1
    assert await trips(*(memory.put("new", key=k, tier="slow") for k in NAMES)) == 2
    assert await trips(memory.put("overwritten", key="lone", tier="slow")) == 3
    assert await trips(*(memory.put("overwritten", key=k, tier="slow") for k in NAMES)) <= 18
    batches = (memory.put_many([{"content": "x", "key": k, "tier": "slow"}]) for k in NAMES)
    assert await trips(*batches) == 4


async def test_each_write_of_a_group_has_its_own_outcome(memory, open_memory, monkeypatch):
    for name in "abcd":
        await memory.put("old", key=name, tier="slow")
    # The writer would refuse a stale version itself, and this is about the check under the lock.
    monkeypatch.setattr("continuum.engine.writer._require", lambda *_: None)
    stale = {"content": "new", "key": "b", "tier": "slow", "if_version": 1}
    _, made, failed, deleted, edited = await crowd(
        memory,
        memory.put("new", key="fresh", tier="slow", if_version=0),
        memory.put_many([{"content": "new", "key": "a", "tier": "slow"}, stale]),
        memory.delete("c"),
        memory.update("d", "edited"),
    )
    assert (made.key, type(failed), deleted, edited.content) == ("fresh", Conflict, True, "edited")
    found = [await content(memory, key) for key in ("fresh", *"abcd")]
    assert found == ["new", "old", "old", None, "edited"]


async def test_one_write_s_fault_is_not_its_group_s(memory, monkeypatch):
    apply = Plan.apply

    def choosy(self, entry_id, operation):
        if operation.record.key == "b":
            raise InvalidInput("refused")
        return apply(self, entry_id, operation)

    monkeypatch.setattr(Plan, "apply", choosy)
    calls = (memory.put_many([{"content": "x", "key": key, "tier": "slow"}]) for key in "abc")
    _, *outcomes = await crowd(memory, *calls)
    assert [type(outcome) for outcome in outcomes] == [list, InvalidInput, list]
    assert await keys(memory, kinds="observation") == ["a", "c"]


@pytest.mark.parametrize("conditional", [{}, {"if_version": 0}], ids=["plain", "conditional"])
async def test_a_cancelled_write_neither_stops_its_group_nor_lands_late(memory, conditional):
    async def doomed(key, step, delay):
        await cancelled_at(
            memory.put("cancelled", key=key, tier="slow", **conditional), step, delay
        )

    async def cancel_then_write(key, step, delay):
        await asyncio.wait([asyncio.create_task(doomed(key, step, delay))])
        await memory.put("later", key=key, tier="medium")

    moments = [(step, delay) for step in range(4) for delay in (0, 0.001, 0.005, 0.02, 0.05)]
    calls = [cancel_then_write(key, *moment) for key, moment in zip(NAMES, moments, strict=False)]
    calls += [memory.put("later", key=k, tier="slow", **conditional) for k in NAMES[len(calls) :]]
    outcomes = await crowd(memory, *calls)
    assert [each for each in outcomes if isinstance(each, BaseException)] == []
    assert {await content(memory, key) for key in NAMES} == {"later"}


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_flood_of_fast_puts_evicts_only_its_own(open_memory):
    memory = await open_memory(settings={"fast_bytes": 100_000})
    quiet, flood = memory.view(namespace="quiet"), memory.view(namespace="flood")
    for name in NAMES[:20]:
        await quiet.put("x" * 1000, key=name)
    for _ in range(1000):
        await flood.put("x" * 1000)
    assert await keys(quiet) == NAMES[:20]
    assert 45 < len(await keys(flood)) <= 50
    for _ in range(1000):  # and the flood gives way to a second one, until the two are even
        await quiet.put("x" * 1000)
    assert abs(len(await keys(quiet)) - len(await keys(flood))) <= 4
    assert (await memory.stats()).counters["fast_bytes"] <= 100_000


async def test_connections_are_shared_among_tenants():
    shares, served = FairLimiter(5), []

    async def use(tenant):
        await shares.wait(tenant)
        served.append(tenant)

    assert [shares.take_now("hog") for _ in range(5)] == [True] * 4 + [False]
    assert shares.take_now("other")
    waiting = [asyncio.create_task(use(tenant)) for tenant in ("hog", "hog", "gone", "other")]
    await asyncio.sleep(0)
    waiting.pop(2).cancel()
    for _ in range(3):
        shares.give_back("hog")
    await asyncio.gather(*waiting)
    assert sorted(served) == ["hog", "hog", "other"]
    assert not shares.take_now("other")


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_a_get_that_asks_both_servers_at_once_misses_no_promotion(
    memory, open_memory, monkeypatch
):
    assert await memory.get("k") is None  # so the next get expects no draft
    other = await open_memory()
    await earn(other, 1)
    shared, answered = inside(memory)[0]._runtime.shared, asyncio.Event()
    ask_sql, ask_redis = shared.sql.states_of_key, shared.redis.peek

    async def sql_first(*asked):
        found = await ask_sql(*asked)
        answered.set()
        return found

    async def redis_after_a_promotion(*asked):
        await answered.wait()
        await MemoryCoordinator(other).promote()
        return await ask_redis(*asked)

    monkeypatch.setattr(shared.sql, "states_of_key", sql_first)
    monkeypatch.setattr(shared.redis, "peek", redis_after_a_promotion)
    async with asyncio.timeout(60):
        assert (await memory.get("0")).tier == "slow"
