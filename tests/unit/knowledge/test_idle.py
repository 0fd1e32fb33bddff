"""Background work follows change: it finds all that is new, and costs next to nothing at rest."""

import pytest

from continuum.memory import inside
from coordinator import MemoryCoordinator, Worker
from coordinator.background.jobs import JOBS, JobContext, NamespaceJob
from coordinator.background.runner import JobRunner
from coordinator.budget import estimate_tokens
from tests.costs import counted
from tests.helpers import eventually, keys
from tests.unit.knowledge.test_worker import earn

pytestmark = pytest.mark.servers

# Rounds are run by hand, and none is the retry of a flagged entry.
QUIET = dict.fromkeys(("flush_interval", "promote_interval", "report_interval"), 1e6)
QUIET["sweep_interval"] = 30.0


@pytest.fixture
async def memory(open_memory):
    return await open_memory(settings=QUIET)


@pytest.fixture(params=["worker", "coordinator"])
async def one_round(request, open_memory, clock):
    """One interval of every job, in a process of its own that serves all namespaces."""
    own = await open_memory(settings=QUIET)
    jobs = [job for job in JOBS if isinstance(job, NamespaceJob) and not job.needs_judge]
    if request.param == "worker":
        work = JobRunner(JobContext(inside(own)[0], clock(), estimate_tokens), in_worker=True).run
    else:
        work = MemoryCoordinator(own, all_namespaces=True)._keeper.runner.run
        jobs = [job for job in jobs if job.in_coordinator]

    async def run():
        clock.advance(31)
        for job in jobs:
            await work(job)

    return run


async def tenants(memory, numbers):
    for number in numbers:
        await memory.view(namespace=f"live{number}").remember("text", index=False)
        await memory.erase(namespace=f"erased{number}")


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_idle_rounds_cost_the_same_with_ten_times_the_namespaces(memory, one_round):
    costs = []
    for numbers in (range(2), range(2, 20)):
        await tenants(memory, numbers)
        for _ in range(3):
            await one_round()
        with counted() as idle:
            await one_round()
        costs.append(idle)
    assert max(len(idle.statements) for idle in costs) <= 3
    assert costs[1].commands == []


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
async def test_erased_namespaces_are_not_polled(memory, one_round):
    for number in range(20):
        await memory.erase(namespace=f"erased{number}")
    with counted() as first:
        await one_round()
    assert len(first.statements) < 10


@pytest.mark.parametrize("backend", ["sqlite", "postgres+redis"])
async def test_work_that_comes_after_a_rest_is_found(memory, one_round, store, clock):
    await tenants(memory, range(3))
    for _ in range(3):
        await one_round()
    busy, expiring = memory.view(namespace="erased1"), memory.view(namespace="live2")
    await earn(busy, 2)
    await expiring.put("canary", tier="medium", ttl=200)
    await inside(memory)[0]._runtime.shared.nudge()  # as it does every flush_interval
    await one_round()
    assert await keys(busy, tiers="slow") == ["0", "1"]
    assert "canary" in await store.dump()
    clock.advance(200)
    await one_round()
    assert "canary" not in await store.dump()


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_a_draft_that_no_process_announced_is_swept_in_the_end(
    memory, one_round, store, clock
):
    await memory.remember("text", index=False)
    await one_round()
    await memory.put("canary", tier="medium", ttl=10)
    clock.advance(3600)
    await one_round()
    assert "canary" not in await store.dump()


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_commit_with_an_old_stamp_is_noticed(memory, store):
    watch = inside(memory)[0].watch()
    await memory.view(namespace="slow").remember("text")
    for number in range(40):
        await memory.remember(str(number))
    assert sorted(await watch.changed()) == ["default", "slow"]
    await store.query("UPDATE continuum_namespaces SET seq = seq + 1 WHERE namespace = 'slow'")
    assert await watch.changed() == ["slow"]
    assert await watch.changed() == []


@pytest.mark.parametrize("backend", ["sqlite", "postgres+redis"])
async def test_an_exit_costs_nothing_for_namespaces_without_work(memory):
    costs = []
    for count in (10, 100):
        coordinator = await MemoryCoordinator(memory, background=False).__aenter__()
        first = coordinator.view(namespace=f"first of {count}").memory
        await earn(first, 1)
        for number in range(count):
            await coordinator.view(namespace=f"n{number}").memory.get("k")
        with counted() as exit_costs:
            await coordinator.aclose()
        costs.append(exit_costs)
        assert await keys(first, tiers="slow") == ["0"]
    assert costs[1].at_most(costs[0], 1.1)


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("process", ["worker", "coordinator"])
async def test_a_new_job_is_one_row(memory, monkeypatch, process):
    visited = []

    async def visit(context, namespace):
        visited.append(namespace)
        return 0

    row = NamespaceJob("visit", visit, lambda settings: 0.01, polled=True)
    monkeypatch.setattr("coordinator.background.runner.JOBS", (*JOBS, row))
    await memory.remember("text")

    async def ran():
        return visited

    if process == "worker":
        await Worker(memory).run_once()
    else:
        async with MemoryCoordinator(memory):
            await eventually(ran)
    assert set(visited) == {"default"}
