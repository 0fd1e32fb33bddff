"""Every transition between heats, on every backend."""

import asyncio

import pytest

from continuum import InvalidInput, NotFound
from continuum.memory import inside
from continuum.model.ageing import OVER_BUDGET
from continuum.model.batch import Move
from coordinator import MemoryCoordinator
from coordinator.budget import estimate_tokens
from coordinator.heat import rules
from coordinator.heat.cycle import CycleReport, drain
from tests.helpers import found, keys

DAY = 86400


async def place(memory, key, **options):
    entry = (await memory.history(key, **options))[-1]
    return entry.tier, entry.heat


async def read(memory, key, times):
    for _ in range(times):
        await memory.get(key)


async def test_under_the_strict_lifecycle_a_fact_cools_step_by_step_and_hides(open_memory):
    memory = await open_memory(settings={"strict_lifecycle": True})
    coordinator = MemoryCoordinator(memory, background=False)
    await memory.remember("The staging host is called heron", key="k")
    for cycle, expected, reasons in [
        (9, ("slow", "hot"), []),
        (10, ("slow", "warm"), ["unread for 10 cycles"]),
        (49, ("slow", "warm"), []),
        (50, ("glacial", "cold"), ["unread for 50 cycles"]),
        (199, ("glacial", "cold"), []),
        (200, ("glacial", "forgotten"), ["unread for 200 cycles, with importance 0.24"]),
    ]:
        report = await coordinator.run_cycle(cycle)
        assert (report.cycle, report.backlog) == (cycle, 0)
        assert [move.reason for move in report.moves] == reasons
        assert await place(memory, "k") == expected
        in_use = expected[1] in ("hot", "warm")
        assert await found(memory, "heron", touch=False) == ["k"] * in_use
        assert await found(memory, "heron", all_tiers=True, touch=False) == ["k"] * (cycle < 200)
    assert (await coordinator.context("heron")).text == (await coordinator.seed("heron")).text == ""
    assert await memory.get("k") is None
    assert await found(memory, "heron", all_tiers=True) == []
    assert await found(memory, "heron", archived=True) == ["k"]
    for call in (coordinator.pin, coordinator.make_hot, coordinator.resolve):
        with pytest.raises(NotFound, match="restore it first"):
            await call("k")

    assert (await coordinator.restore("k")).heat == "warm"
    await coordinator.restore("k")
    assert (await coordinator.run_cycle()).moves == ()
    assert await found(memory, "heron") == ["k"]
    moves = (await memory.stats()).moves
    assert (moves["cold>forgotten"], moves["forgotten>warm"]) == (1, 1)


async def test_a_jump_ends_where_the_kinds_belong(memory, coordinator):
    expected = {
        "hot": ["decision", "blocker", "thread", "correction", "preference"],
        "warm": ["pinned", "mound"],
        "cold": ["lesson", "fact", "well read"],
        "forgotten": ["status", "question", "resolved"],
    }
    for kind in ("decision", "blocker", "thread", "correction", "preference", "lesson", "fact"):
        await memory.remember(kind, key=kind, kind=kind)
    await memory.remember("status", key="status", kind="status")
    await memory.remember("question", key="question", kind="question")
    await memory.remember("pinned", key="pinned", kind="question")
    await memory.remember("mound", key="mound", tier="mound")
    await memory.remember("well read", key="well read", kind="question")
    await memory.remember("resolved", key="resolved", kind="blocker")
    await read(memory, "well read", 4)
    await coordinator.pin("pinned")
    assert (await coordinator.resolve("resolved")).resolved
    await coordinator.run_cycle(500)
    assert {level: await keys(memory, heat=level) for level in expected} == expected

    assert not (await coordinator.unpin("pinned")).pinned
    await coordinator.run_cycle()
    assert await place(memory, "pinned") == ("glacial", "forgotten")


async def test_three_reads_in_five_cycles_heat_and_slower_ones_do_not(memory, coordinator):
    await memory.put("wanted", key="wanted", tier="slow")
    await memory.put("seldom", key="seldom", tier="slow")
    schedule = {"wanted": (0, 2, 4), "seldom": (0, 2, 5)}
    heated = []
    for cycle in range(8):
        for key, cycles in schedule.items():
            await read(memory, key, cycle in cycles)
        report = await coordinator.run_cycle()
        heated += [(report.cycle, move.key, move.to_heat) for move in report.moves]
    assert heated == [(5, "wanted", "hot")]


async def test_reading_a_cold_entry_warms_it_and_restarts_its_count(memory, coordinator):
    await memory.remember("heron", key="k")
    await coordinator.run_cycle(150)
    assert await found(memory, "heron") == ["k"]
    await coordinator.run_cycle(199)
    assert await place(memory, "k") == ("glacial", "warm")


async def test_drafts_cool_and_only_a_plain_medium_one_becomes_durable(memory, coordinator):
    await memory.put("copy", key="shadow", tier="slow")
    await memory.put("draft", key="shadow", tier="medium")
    await memory.put("plain", key="plain", tier="medium")
    await memory.put("mine", key="session", tier="medium", scope="session")
    await memory.put("quick", key="fast")
    report = await coordinator.run_cycle(10)
    assert {move.key: (move.to_tier, move.to_heat) for move in report.moves} == {
        "shadow": ("medium", "warm"),
        "plain": ("slow", "warm"),
        "session": ("medium", "warm"),
        "fast": ("fast", "warm"),
    }
    assert [entry.content for entry in await memory.history("shadow")] == ["copy", "draft"]
    await read(memory, "session", 3)
    await read(memory, "fast", 3)
    report = await coordinator.run_cycle()
    assert {move.key: move.to_heat for move in report.moves} == {"session": "hot", "fast": "hot"}


async def test_the_budget_cools_the_least_important(memory, coordinator):
    await memory.remember("Use Postgres", key="decision", kind="decision")
    await memory.remember("The role is idle", key="asked", kind="role_state")
    for number in range(120):
        await memory.remember(f"Service {number} listens on its own port", key=f"f{number}")
    await read(memory, "f0", 5)
    await coordinator.make_hot("asked")
    report = await coordinator.run_cycle()
    hot = await keys(memory, heat="hot")
    assert {"decision", "asked", "f0", "f119"} <= set(hot)
    assert {move.reason for move in report.moves} == {OVER_BUDGET}
    assert len(hot) + len(report.moves) == 122
    assert sorted(entry.key for entry in (await coordinator.context("")).entries) == sorted(hot)
    assert (await coordinator.run_cycle()).moves == ()


async def test_each_profile_counts_its_own_and_shared_entries_follow_the_second_busiest(
    memory, coordinator
):
    ana, ben = coordinator.view(profile="ana"), coordinator.view(profile="ben")
    other = coordinator.view(namespace="other", profile="ana")
    for view in (ana, ben, other):
        await view.memory.remember("own", key="own")
    await ben.memory.remember("ours", key="ours", scope="shared")
    await ana.run_cycle(10)
    await ben.run_cycle()
    assert [await view.cycle() for view in (ana, ben, other, coordinator)] == [10, 1, 0, 0]
    assert await keys(ana.memory, heat="hot") == ["ours"]
    assert await keys(other.memory, heat="hot") == ["own"]
    await ben.run_cycle(9)
    assert await keys(ben.memory, heat="hot") == ["own", "ours"]
    await ben.run_cycle()
    assert await keys(ana.memory, heat="hot") == []


async def test_a_past_cycle_changes_nothing(memory, coordinator):
    await coordinator.run_cycle(20)
    await memory.put("wanted", key="k", tier="slow")
    await read(memory, "k", 3)
    for cycle in (0, 5, 20):
        assert await coordinator.run_cycle(cycle) == CycleReport(20, (), 0)
    for bad in (-1, 1.5, "3", True, 2**63):
        with pytest.raises(InvalidInput, match="cycle"):
            await coordinator.run_cycle(bad)


async def test_a_backlog_is_reported_and_another_process_drains_it(open_memory):
    settings = {"cycle_moves": 10, "bank_lines": 12}
    memory = await open_memory(settings=settings, profile="ana")
    coordinator = MemoryCoordinator(memory, background=False)
    storage, _ = inside(await open_memory(settings=settings))
    await memory.put_many(
        {"content": f"p{n}", "tier": "slow", "kind": "preference"} for n in range(25)
    )
    for number in range(35):
        await memory.remember(f"fact {number}")
    assert await drain(storage, "default", estimate_tokens) == 0
    report = await coordinator.run_cycle(60)
    assert len(report.moves) == 10
    assert report.backlog == 25 + 25 + 10
    pieces = []
    while moved := await drain(storage, "default", estimate_tokens):
        pieces.append(moved)
    assert max(pieces) <= 10
    assert (await memory.stats()).heat == {"hot": 0, "warm": 25, "cold": 35, "forgotten": 0}
    assert await coordinator.run_cycle() == CycleReport(61, (), 0)


@pytest.mark.servers
async def test_two_processes_move_each_entry_once(open_memory):
    first, second = [MemoryCoordinator(await open_memory()) for _ in range(2)]
    for number in range(20):
        await first.memory.remember(f"fact {number}")
    reports = await asyncio.gather(first.run_cycle(10), second.run_cycle(11))
    assert sum(len(report.moves) for report in reports) == 20
    assert (await first.memory.stats()).moves == {"hot>warm": 20}


async def test_a_pin_that_lands_during_a_cycle_wins(memory, coordinator):
    await memory.put("heron", key="k", tier="slow")
    storage, viewpoint = inside(memory)
    (record,) = await storage.find(viewpoint, "k", None)
    await coordinator.pin("k")
    assert await storage.move("default", [rules.from_warm(record, 50, memory.settings)]) == [None]
    (record,) = await storage.find(viewpoint, "k", None)
    await coordinator.unpin("k")
    assert await storage.move("default", [Move(record, {"review": None})]) == [None]


async def test_a_pin_makes_a_draft_outlive_its_tier(memory, coordinator, clock):
    await memory.put("old", key="shadow", tier="glacial")
    await memory.put("new", key="shadow")
    await memory.put("fast", key="fast")
    await memory.put("medium", key="medium", tier="medium")
    await memory.put("timed", key="timed", tier="medium", ttl=60)
    await memory.put("session", key="session", scope="session")
    pinned = [await coordinator.pin(key) for key in ("shadow", "fast", "medium", "session")]
    assert [(entry.tier, entry.pinned) for entry in pinned] == [
        ("glacial", True),
        ("slow", True),
        ("slow", True),
        ("fast", True),
    ]
    await coordinator.pin("timed")
    clock.advance(100 * DAY)
    await coordinator.run_cycle(500)
    kept = {entry.content: entry.heat async for entry in memory.entries()}
    assert kept == {"new": "warm", "fast": "warm", "medium": "warm"}
    with pytest.raises(NotFound):
        await coordinator.pin("timed")


async def test_resolving_a_draft_resolves_the_copy_under_it(memory, coordinator, clock):
    await memory.remember("CI is red", key="k", kind="blocker")
    await memory.put("CI is red on main", key="k", kind="blocker", tier="medium")
    entry = await coordinator.resolve("k")
    assert (entry.content, entry.resolved) == ("CI is red on main", True)
    clock.advance(DAY)
    assert (await memory.get("k")).resolved


async def test_restore_finds_the_archived_entry_behind_a_shared_one(memory, coordinator):
    await memory.remember("mine", key="k")
    await coordinator.run_cycle(200)
    await memory.remember("ours", key="k", scope="shared")
    assert (await coordinator.restore("k")).content == "mine"


async def test_what_the_clock_turned_cold_is_forgotten_without_a_sweep(memory, coordinator, clock):
    await memory.put("lapses", key="lapses", tier="slow")
    await memory.put("outlasts", key="outlasts", tier="glacial")
    await memory.remember("ends", key="ends", ttl=60)
    clock.advance(2 * DAY)
    await coordinator.run_cycle(200)
    clock.advance(30 * DAY)
    assert await keys(memory, heat="forgotten") == ["lapses", "outlasts"]
    assert await keys(memory) == []


async def test_importance_is_rechecked_while_it_still_falls(open_memory):
    memory = await open_memory(settings={"warm_idle_cycles": 11, "cold_idle_cycles": 20})
    coordinator = MemoryCoordinator(memory)
    await memory.remember("question", key="k", kind="question")
    for cycle, expected in [(20, "cold"), (66, "cold"), (67, "forgotten")]:
        await coordinator.run_cycle(cycle)
        assert (await place(memory, "k"))[1] == expected


async def test_prune_archives_by_relevance_and_spares_what_matters(memory, coordinator, clock):
    for kind in ("fact", "decision", "lesson", "thread", "blocker"):
        await memory.remember(kind, key=kind, kind=kind)
    for key in ("pinned", "read"):
        await memory.remember(key, key=key)
    await memory.remember("closed", key="closed", kind="thread")
    await memory.remember("mound", key="mound", tier="mound")
    await memory.view(profile="other").remember("theirs")
    await coordinator.pin("pinned")
    await coordinator.resolve("closed")
    await read(memory, "read", 6)
    clock.advance(21 * DAY - 1)
    assert (await coordinator.prune()).moves == ()
    clock.advance(2)
    foreseen = await coordinator.prune(dry_run=True)
    assert await keys(memory, heat="forgotten") == []
    assert (await coordinator.prune()).moves == foreseen.moves
    assert await keys(memory, heat="forgotten", all_profiles=True) == ["fact", "closed"]
    await coordinator.restore("fact")
    assert (await coordinator.prune()).moves == ()
    with pytest.raises(InvalidInput, match="threshold"):
        await coordinator.prune(2)


@pytest.mark.parametrize("cycles_a_day", [0, 10])
async def test_thirty_daily_sweeps_leave_what_one_sweep_after_thirty_days_does(
    coordinator, clock, cycles_a_day
):
    daily, once = coordinator.view(namespace="daily"), coordinator.view(namespace="once")
    for view in (daily, once):
        for tier in ("fast", "medium", "slow", "glacial", "mound"):
            await view.memory.put(tier, key=tier, tier=tier)
        await view.memory.put("read daily", key="read", tier="slow")
        await view.memory.put("timed", key="timed", tier="slow", ttl=10 * DAY)
        await view.memory.remember("fact", key="fact")
        await view.memory.remember("decision", key="decision", kind="decision")
    for day in range(1, 31):
        clock.advance(DAY - 60)
        for view in (daily, once):
            await view.memory.get("read")
        await daily.sweep()
        for view in (daily, once):
            await view.run_cycle(day * cycles_a_day)
        await daily.prune()

    async def state(view):
        await view.sweep()
        await view.prune()
        listed = view.memory.entries(heat=["hot", "warm", "cold", "forgotten"])
        return {e.key: (e.tier, e.heat, e.reads, e.importance, e.relevance) async for e in listed}

    after = await state(daily)
    assert after == await state(once)
    assert after["read"][:3] == ("slow", "warm", 30)
    assert after["slow"][:2] == ("glacial", "forgotten")
    assert set(after) == {"slow", "glacial", "mound", "read", "fact", "decision"}


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_old_decisions_and_new_notes_cannot_crowd_each_other_out(memory, coordinator):
    for number in range(100):
        await memory.remember(f"Service {number} keeps its own schema", kind="decision")
    await coordinator.run_cycle(20)
    await memory.remember("Just in", key="new", kind="observation")
    assert "- Just in\n" in await coordinator.bank()
    await coordinator.run_cycle()
    assert await keys(memory, heat="hot", kinds="observation") == ["new"]
    for number in range(200):
        await memory.remember(f"Host {number} answers on its own port")
    assert (await coordinator.bank()).count("own schema") >= 25
    await coordinator.run_cycle()
    assert len(await keys(memory, heat="hot", kinds="decision")) >= 25
