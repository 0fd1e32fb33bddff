"""Workers: all the jobs, for all namespaces, each done once whatever dies."""

import asyncio
import json
import signal
from contextlib import asynccontextmanager

import pytest

from continuum.memory import inside
from coordinator import MemoryCoordinator, Worker
from tests.helpers import WordEmbedder, eventually, keys
from tests.unit.knowledge.outcomes import write_theme

QUICK = {"promote_interval": 0.02}
COMMAND = "from coordinator.apps.cli import main; main()"
# It kills itself once its second page of promotions is planned: lease taken, nothing committed.
DOOMED = f"""
import os, signal
from continuum.stores.sql.commit import rows

plan_writes, pages = rows.plan_writes, []

def planned(namespace, plan):
    pages.extend(plan.tallies)
    if pages.count("medium>slow") == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return plan_writes(namespace, plan)

rows.plan_writes = planned
{COMMAND}
"""


async def earn(memory, count):
    """Medium entries that two sessions have read."""
    items = [{"content": f"w{n}", "key": str(n), "tier": "medium"} for n in range(count)]
    await memory.put_many(items)
    storage = inside(memory)[0]
    records = [stack[0] for stack in (await storage.drafts(memory.namespace)).values()]
    for session in ("one", "two"):
        await storage.count_reads(inside(memory.view(session=session))[1], records)
    await storage.flush()


@asynccontextmanager
async def running(worker):
    task = asyncio.create_task(worker.run())
    try:
        yield worker
    finally:
        worker.stop()
        await task


@pytest.mark.servers
async def test_a_worker_does_every_job_in_every_namespace(open_memory, clock, store):
    memory = await open_memory(settings={"cycle_moves": 2})
    first, second, third = (memory.view(namespace=name) for name in "abc")
    await earn(first, 3)
    await first.put("canary", tier="slow", ttl=1, index=False)  # or embedding reclaims it
    await write_theme(second)
    await MemoryCoordinator(second).validate("t0")
    await third.put_many({"content": f"n{n}", "tier": "slow"} for n in range(7))
    assert (await MemoryCoordinator(third).run_cycle(60)).backlog
    clock.advance(2)
    worker = Worker(working := await open_memory(embedder=WordEmbedder()))
    await worker.run_once()
    assert await keys(first, tiers="slow") == ["0", "1", "2"]
    assert await keys(second, tiers="mound") == ["t0"]
    assert len(await keys(third, heat="cold")) == 7
    assert "canary" not in await store.dump()
    assert worker.status.done.keys() >= {"promote", "themes", "backlog", "sweep"}
    assert (await working.view(namespace="b").stats()).unembedded == 0


async def test_a_running_worker_reports_itself_and_takes_up_new_work(open_memory, coordinator):
    memory = coordinator.memory.view(namespace="late")
    async with running(Worker(await open_memory(settings=QUICK), name="w1")):
        (status,) = await eventually(coordinator.workers)
        assert (status.name, status.failing) == ("w1", ())
        await earn(memory, 2)
        await eventually(lambda: keys(memory, tiers="slow"))
    assert await coordinator.workers() == []


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("stopped", [None, Worker.run_once, Worker.run])
async def test_run_once_works_after_a_stop(memory, stopped):
    worker = Worker(memory)
    earlier = asyncio.create_task(stopped(worker) if stopped else asyncio.sleep(0))
    await asyncio.sleep(0)
    worker.stop()
    await earlier
    await earn(memory, 10)
    await worker.run_once()
    assert len(await keys(memory, tiers="slow")) == worker.status.done["promote"] == 10


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_stop_ends_a_run_that_has_not_begun(memory):
    worker = Worker(memory)
    task = asyncio.create_task(worker.run())
    worker.stop()
    await asyncio.wait_for(task, 20)


async def test_a_lease_keeps_others_off_until_it_expires(memory, clock):
    await earn(memory, 2)
    await inside(memory)[0].registry.claim("lease:promote", "default", "a dead worker", 30)
    await Worker(memory).run_once()
    assert await keys(memory, tiers="slow") == []
    clock.advance(31)
    await Worker(memory).run_once()
    assert await keys(memory, tiers="slow") == ["0", "1"]


@pytest.mark.servers
async def test_a_damaged_entry_stalls_no_other_namespace(open_memory, store):
    memory = await open_memory(settings=QUICK)
    await memory.view(namespace="a").put("text", tier="slow")
    await store.query("UPDATE continuum_entries SET record = '{'")
    await write_theme(other := memory.view(namespace="b"))
    async with running(Worker(memory)) as worker:

        async def reported():
            return "themes" in worker.status.failing and await keys(other, kinds="pattern")

        await eventually(reported)


async def test_an_entry_that_breaks_the_embedder_stalls_no_other(open_memory):
    class Choosy(WordEmbedder):
        def embed(self, texts):
            if "poison" in texts:
                raise RuntimeError
            return super().embed(texts)

    await (writer := await open_memory()).put("poison", tier="slow")
    await write_theme(writer)
    await Worker(memory := await open_memory(embedder=Choosy())).run_once()
    assert len(await keys(memory, tiers="glacial")) == 4
    assert (await memory.stats()).unembedded == 1


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_huge_tenant_takes_turns_with_a_small_one(memory, store):
    await earn(memory.view(namespace="a"), 1600)
    await earn(memory.view(namespace="b"), 1)
    await Worker(memory).run_once()
    moved = "SELECT namespace FROM continuum_changes WHERE changes LIKE '%\"move\"%' ORDER BY stamp"
    assert "".join(name for (name,) in await store.query(moved)) == "abaaa"


@pytest.mark.servers
@pytest.mark.long
async def test_with_three_workers_and_one_killed_10k_promotions_happen_once(store, monkeypatch):
    monkeypatch.setenv("CONTINUUM_LEASE_TTL", "2")
    monkeypatch.setenv("CONTINUUM_PROMOTE_INTERVAL", "0.1")
    async with store.open() as memory:
        views = [memory.view(namespace=f"n{number}") for number in range(5)]
        for view in views:
            await earn(view, 2000)

        async def tally():
            counted = "SELECT total FROM continuum_tallies WHERE name = 'medium>slow'"
            return sum(total for (total,) in await store.query(counted))

        async def reached(count):
            return await tally() >= count

        arguments = ("worker", "--embedder", "none", "--json")
        workers = [await store.spawn(DOOMED, *arguments)]
        try:
            first_page = await eventually(tally, 60)
            workers += [await store.spawn(COMMAND, *arguments) for _ in range(2)]
            assert await workers[0].wait() == -signal.SIGKILL
            await eventually(lambda: reached(10_000), 120)
            listed = MemoryCoordinator(memory).workers

            async def only_survivors():
                pids = sorted(int(each.name.split("-")[-2]) for each in await listed())
                return pids == sorted(worker.pid for worker in workers[1:])

            await eventually(only_survivors, 60)
        finally:
            for worker in workers:
                if worker.returncode is None:
                    worker.terminate()
            outputs = [(await worker.communicate())[0] for worker in workers]
        assert [worker.returncode for worker in workers[1:]] == [0, 0]
        handled = sum(json.loads(text)["done"].get("promote", 0) for text in outputs[1:])
        assert (await tally(), handled) == (10_000, 10_000 - first_page)
        states = [
            json.loads(text) for (text,) in await store.query("SELECT state FROM continuum_states")
        ]
        assert [len(state["trail"]) for state in states] == [1] * 10_000


async def test_one_worker_at_a_time_builds_indexes_and_stops_midway(open_memory, monkeypatch):
    memory, builds = await open_memory(), []

    async def endless():
        builds.append(asyncio.current_task())
        await asyncio.Event().wait()

    async def started():
        return builds

    monkeypatch.setattr(inside(memory)[0], "build_indexes", endless)
    async with running(Worker(memory)):
        await eventually(started)
        await Worker(memory).run_once()
    assert [build.cancelled() for build in builds] == [True]
