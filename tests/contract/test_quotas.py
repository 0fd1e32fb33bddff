import asyncio

import pytest

from continuum import InvalidInput, QuotaExceeded
from continuum.memory import inside
from continuum.model.tenancy import Usage
from continuum.stores.sql.queries.reservations import Reservations
from coordinator import MemoryCoordinator, Worker
from coordinator.admin.tenant import Tenant
from tests.helpers import content, keys


async def test_a_full_namespace_refuses_new_entries_and_loses_nothing(memory, coordinator):
    await Tenant(memory).configure({"max_entries": 3})
    await memory.remember("one", key="a")
    await memory.put("two", key="b", tier="medium")
    await memory.put("three", key="c", tier="slow")
    for tier in ("fast", "medium", "slow"):
        with pytest.raises(QuotaExceeded, match=r"holds 3 entries.*quota of 3"):
            await memory.put("one too many", tier=tier)
    with pytest.raises(QuotaExceeded):
        await memory.remember("one too many")
    with pytest.raises(QuotaExceeded):
        async with coordinator.transaction() as tx:
            tx.update("a", "half of a transaction")
            tx.put("one too many", tier="slow")
    assert sorted(await keys(memory)) == ["a", "b", "c"]
    assert await content(memory, "a") == "one"

    await memory.update("a", "an edit adds no entry")
    async with coordinator.transaction() as tx:
        tx.delete("c")
        tx.put("nor does a swap", key="d", tier="slow")
    await memory.view(namespace="neighbour").put_many([{"content": "free"}] * 5)
    assert await memory.delete("d")
    await memory.remember("there is room again")


async def test_bytes_count_with_history_and_removing_is_never_refused(memory, coordinator):
    await memory.put("x" * 3000, key="big", tier="mound")
    await memory.remember("small", key="small")
    await Tenant(memory).configure({"max_bytes": 8000})
    await memory.update("big", "y" * 3000)
    with pytest.raises(QuotaExceeded, match="max_bytes"):
        await memory.update("big", "z" * 3000)

    await Tenant(memory).configure({"max_bytes": 1, "max_entries": 0})
    await coordinator.pin("small")
    await coordinator.retract("big", reason="wrong")
    assert await memory.delete("big")
    assert await memory.erase(profile="default") == 1
    assert (await Tenant(memory).configuration()).bytes == 0


async def test_a_crowd_of_writers_stops_at_the_quota(open_memory):
    first = await open_memory()
    await Tenant(first).configure({"max_entries": 20})
    writes = (first.remember(f"note {n}") for n in range(60))
    results = await asyncio.gather(*writes, return_exceptions=True)
    landed = [each for each in results if not isinstance(each, QuotaExceeded)]
    assert len(landed) == 20
    assert sorted(await keys(first)) == sorted(entry.key for entry in landed)

    await Tenant(first).configure({"max_entries": 60})
    handles = [first, await open_memory(), await open_memory()]
    for number in range(70):
        await asyncio.gather(handles[number % 3].remember(f"more {number}"), return_exceptions=True)
    assert len(await keys(first)) == 60


@pytest.mark.parametrize("tier", ["slow", "medium"])
@pytest.mark.parametrize(("each", "fit"), [(99, 1), (30, 3)])
async def test_processes_that_write_at_once_stay_within_the_quota(open_memory, tier, each, fit):
    await Tenant(await open_memory()).configure({"max_entries": 104})
    handles = [await open_memory() for _ in range(4)]
    for handle in handles:  # so each has just counted an all but empty namespace
        await handle.put("first", tier="slow")
    writes = (handle.put_many([{"content": "x", "tier": tier}] * each) for handle in handles)
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert sum(isinstance(result, QuotaExceeded) for result in results) == 4 - fit
    assert len(await keys(handles[0])) == 4 + each * fit


async def test_the_room_of_a_killed_writer_is_freed(memory, clock):
    await Tenant(memory).configure({"max_entries": 2})
    await memory.remember("one")
    reservations = Reservations(inside(memory)[0].sql.driver)
    assert await reservations.reserve(memory.namespace, Usage(1, 0), Usage(2, 10**6), clock())
    with pytest.raises(QuotaExceeded, match="under way"):
        await memory.remember("two")
    clock.advance(601)
    await memory.remember("two")


async def test_a_full_namespace_can_undo_a_retraction_but_not_for_ever(memory, coordinator):
    await memory.remember("x " * 2000, key="big")
    await memory.remember("another", key="next")
    full = (await Tenant(memory).configuration()).bytes
    await Tenant(memory).configure({"max_bytes": full, "max_entries": 2})
    await coordinator.retract("big")
    await coordinator.restore("big")
    assert await content(memory, "big") == "x " * 2000
    await coordinator.retract("big")
    with pytest.raises(QuotaExceeded):
        await coordinator.restore("big")


async def test_a_full_namespace_can_supersede_but_takes_no_new_text(memory, coordinator):
    await memory.remember("x " * 2000, key="successor")
    for key in "abcd":
        await memory.remember("outdated", key=key)
    full = (await Tenant(memory).configuration()).bytes
    await Tenant(memory).configure({"max_bytes": full})
    for key in (None, "successor"):
        with pytest.raises(QuotaExceeded):
            await memory.remember("a new text", key=key, replaces="a")
    await coordinator.supersede("a", by="successor")
    assert await memory.get("a") is None
    assert (await coordinator.provenance("successor")).replaces == ("a",)

    await Tenant(memory).configure({"max_bytes": full // 3})
    with pytest.raises(QuotaExceeded):
        await coordinator.supersede("b", by="successor")


async def test_stored_settings_hold_in_their_namespace_for_every_process(open_memory):
    operator = await open_memory(namespace="acme")
    await Tenant(operator).configure({"hot_tokens": 100, "warm_tokens": 20})
    memory = await open_memory(settings={"hot_tokens": 900})
    coordinator = MemoryCoordinator(memory, background=False)
    acme = coordinator.view(namespace="acme")
    for view in (coordinator, acme):
        for number in range(30):
            await view.memory.remember(f"Fact number {number} about the ledger")
    assert (memory.settings.hot_tokens, acme.memory.settings.hot_tokens) == (900, 100)
    assert (await acme.context("")).tokens <= 120 < (await coordinator.context("")).tokens

    await Tenant(acme.memory).configure({"hot_tokens": None})
    assert acme.memory.settings.hot_tokens == 900
    assert (await Tenant(operator).configuration()).stored == {"warm_tokens": 20}


async def test_a_worker_judges_by_the_namespaces_own_settings(memory):
    strict = memory.view(namespace="strict")
    await Tenant(strict).configure({"theme_entries": 9})
    for view in (memory, strict):
        for session in "abc":
            text = f"The deploy failed because the migration timed out, says {session}"
            await view.view(session=session).put(text, tier="slow")
    await Worker(memory).run_once()
    assert len(await keys(memory, kinds="pattern")) == 1
    assert await keys(strict, kinds="pattern") == []


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hot_token": 5}, "Did you mean hot_tokens"),
        ({"pool_size": 5}, "for the process"),
        ({"hot_tokens": 1.5}, "whole number"),
        ({"max_entries": -1}, "max_entries"),
        ({"max_requests": 0}, "max_requests"),
        ({"max_entries": "10k"}, "whole number"),
        ({"max_entries": "1,5"}, "whole number"),
        ({"max_bytes": "200 MBs"}, "such as 200 MB"),
        ({"mound_confidence": 70}, "up to 1"),
        ({"turn_retention": "0 days"}, "such as 12 hours"),
        ({"hot_tokens": 10**30}, "1,000,000"),
        ({"enable_cross_debate_memory": 1}, "true or false"),
    ],
)
async def test_a_bad_value_stores_nothing(memory, changes, cause):
    with pytest.raises(InvalidInput, match=cause):
        await Tenant(memory).configure({"warm_tokens": 7} | changes)
    assert (await Tenant(memory).configuration()).stored == {}
