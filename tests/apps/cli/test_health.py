import pytest
from msgspec.structs import replace

from continuum.memory import inside
from continuum.testing import ManualClock
from coordinator.admin.activity import Activity
from coordinator.admin.health import health, histogram, judge
from coordinator.apps.facts import details
from coordinator.background import heartbeat
from coordinator.background.heartbeat import WorkerStatus


@pytest.fixture
def clock():
    return ManualClock()


def test_a_score_counts_where_it_is_shown():
    assert histogram([0.0, 0.094, 0.1, 0.7999, 0.8, 1.0]) == (2, 1, 0, 0, 0, 0, 0, 0, 2, 1)


async def test_the_verdict_is_the_gravest_and_no_cause_hides_another(memory):
    empty = await memory.stats()
    restored = {"moves": {"cold>forgotten": 50, "forgotten>warm": 9}}
    gc = "continuum gc --namespace acme --profile ana"
    for changes, crowded, verdict, causes in (
        ({}, {}, "healthy", ["Nothing is stored"]),
        ({"entries": 1, "unembedded": 1}, {}, "healthy", ["fits its budget"]),
        ({"moves": {"cold>forgotten": 1000, "forgotten>warm": 9}}, {}, "healthy", ["Nothing"]),
        (restored, {}, "attention", ["9 of 50"]),
        ({"unembedded": 5000}, {"ana": 3}, "attention", [gc, "continuum reindex"]),
        ({"degraded": ("redis",)}, {"ana": 3}, "degraded", ["redis", gc]),
    ):
        found, reasons = judge("acme", replace(empty, **changes), crowded, strict=True)
        assert found == verdict
        assert all(cause in reason for cause, reason in zip(causes, reasons, strict=True))
    # By default a forgotten entry is still found, so its return is no sign of trouble.
    assert judge("acme", replace(empty, **restored), {})[0] == "healthy"


async def test_health_covers_what_the_view_sees(coordinator, memory, clock):
    await memory.remember("A decision", kind="decision")
    await memory.put("A draft", tier="medium")
    await memory.put("Warm", tier="slow")
    await memory.put("Expired", tier="slow", ttl=1)
    await memory.view(profile="other").remember("Private " * 50)
    await memory.view(namespace="other").remember("Elsewhere")
    clock.advance(2)
    own = await health(coordinator, await memory.stats())
    assert (own.sampled, own.relevance[8], own.importance[7], own.importance[3]) == (3, 3, 1, 2)
    assert 0 < own.hot_tokens < 20
    whole = await health(coordinator, await memory.stats(all_profiles=True), all_profiles=True)
    assert (whole.sampled, whole.hot_profile, own.hot_profile) == (4, "other", "default")
    assert whole.hot_tokens > 50


async def test_one_crowded_profile_among_many_is_named(coordinator, memory):
    for number in range(10):
        for fact in range(12):
            await memory.view(profile=f"terse-{number}").remember(f"Fact {fact}")
    for fact in range(11):  # fewer entries than the others, and far more text
        await memory.view(profile="ana b").remember(f"Story {fact} " + "word " * 300)
    whole = await health(coordinator, await memory.stats(all_profiles=True), all_profiles=True)
    assert (whole.verdict, whole.hot_profile) == ("attention", "ana b")
    assert "continuum gc --namespace default --profile 'ana b'" in whole.reason
    assert (await health(coordinator, await memory.stats())).verdict == "healthy"


@pytest.mark.servers
async def test_a_silent_worker_is_missed_until_another_takes_its_place(coordinator, memory, clock):
    storage, activity = inside(memory)[0], Activity(memory)
    started = {}

    def status(name):
        return WorkerStatus(name, started.setdefault(name, activity.now()), activity.now())

    async def lost_after(seconds, *beating):
        clock.advance(seconds)
        for name in beating:
            await heartbeat.beat(storage, status(name))
        return sorted(worker.name for worker in await activity.lost_workers())

    assert await lost_after(0, "killed", "steady", "polite") == []
    await heartbeat.leave(storage, status("polite"))
    assert await lost_after(29, "steady") == []
    assert await lost_after(2, "steady") == ["killed"]
    found = await health(coordinator, await memory.stats())
    assert (found.verdict, "killed" in found.reason) == ("degraded", True)
    assert await lost_after(1, "steady", "restarted") == []
    await heartbeat.leave(storage, status("restarted"))
    assert await lost_after(60, "steady", "a", "b") == []

    assert await lost_after(60, "steady") == ["a", "b"]
    del started["a"]  # it starts again under its name, and so stands in for no other
    assert await lost_after(1, "steady", "a") == ["b"]
    assert await lost_after(86400 - 62, "steady", "a") == ["b"]
    assert await lost_after(2, "steady", "a") == []


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_large_store_is_sampled_evenly(coordinator, memory):
    kinds = ["decision"] * 2400 + ["status"] * 600
    await memory.put_many({"content": "x", "tier": "slow", "kind": kind} for kind in kinds)
    found = await health(coordinator, await memory.stats())
    assert found.sampled == sum(found.importance) == 1000
    assert 740 < found.importance[7] < 860


async def test_the_browsing_order_holds_what_a_listing_does(coordinator, memory, clock):
    await memory.put("Forgotten", key="forgotten", tier="slow")
    await coordinator.prune(0.9)
    await memory.put("Turns cold", key="cold", tier="slow")
    await memory.put("Expires", key="gone", tier="slow", ttl=5)
    await memory.remember("Under a lapsed draft", key="under", scope="shared")
    await memory.put("Lapses", key="under", tier="medium", scope="shared")
    await memory.put("Lapses", key="lapsed", tier="medium")
    clock.advance(100_000)
    await memory.put("Draft", key="draft", tier="medium")
    storage, viewpoint = inside(memory)
    owners = [owner.id for owner in viewpoint.owners]
    for archived, wanted in ((False, ["draft", "under", "cold"]), (True, ["forgotten"])):
        ids = await storage.inspection.newest_first("default", owners, archived=archived)
        stacks = await storage.load("default", ids)
        assert [stacks[name][0].key for name in ids] == wanted


async def test_stats_does_not_call_a_mistyped_namespace_healthy(cli, memory):
    await memory.view(namespace="acme").remember("ours")
    await cli("export", "-")
    said = (await cli("stats", "--namespace", "acmee")).stdout
    assert "Attention. No such namespace: acmee. Did you mean acme?" in said
    assert "No such" in (await cli("stats", "--all-namespaces", "--namespace", "acmee")).output


async def test_an_entry_that_only_turns_cold_is_not_said_to_expire(memory, clock):
    cools, goes = await memory.put("a", tier="slow"), await memory.put("b", tier="slow", ttl=60)
    assert (cools.turns_cold, goes.turns_cold) == (True, False)
    assert {"turns cold", "expires"} & dict(details(cools, clock())).keys() == {"turns cold"}
    assert {"turns cold", "expires"} & dict(details(goes, clock())).keys() == {"expires"}
