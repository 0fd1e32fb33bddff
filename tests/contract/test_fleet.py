import pytest

from continuum.memory import inside
from coordinator.admin.fleet import Fleet, Order
from coordinator.admin.health import health
from coordinator.admin.tenant import Tenant


async def test_each_namespace_has_its_size_growth_and_health_worst_first(
    memory, coordinator, clock
):
    calm, crowded, full, gone = (
        memory.view(namespace=name) for name in ["calm", "crowded", "full", "gone"]
    )
    await calm.put_many({"content": f"old {n}", "tier": "slow", "ttl": None} for n in range(4))
    await calm.put("expired by now", tier="slow", ttl=60)
    clock.advance(2 * 86400)
    await calm.put("new", key="new", tier="slow")
    await calm.put("a draft", tier="medium")
    await calm.put("a quick one")
    async with coordinator.view(namespace="calm").transaction() as tx:
        tx.put("a draft over it, which is still one entry", key="new", tier="medium")
    for number in range(20):
        await crowded.view(profile="ana").remember(f"Fact {number}: " + "a long sentence. " * 300)
    await full.remember("the only one")
    await Tenant(full).configure({"max_entries": 1})
    await gone.remember("erased")
    await memory.erase(namespace="gone")

    fleet = Fleet(coordinator)
    rows = {row.namespace: row for row in await fleet.rows()}
    assert list(rows) == ["crowded", "full", "calm"]
    assert (rows["calm"].entries, rows["calm"].growth, rows["calm"].verdict) == (7, 1, "healthy")
    assert rows["calm"].backlog == 4  # no pass has looked for the durable ones' themes
    assert "max_entries" in rows["full"].reason and rows["full"].quotas["max_entries"] == 1
    assert rows["crowded"].bytes == (await Tenant(crowded).configuration()).bytes > 60_000
    for name, row in rows.items():  # the namespace's own page says the same
        view = coordinator.view(namespace=name)
        own = await health(view, await view.memory.stats(all_profiles=True), all_profiles=True)
        assert (row.verdict, row.reason) == (own.verdict, own.reason)
    assert "profile ana" in rows["crowded"].reason
    assert [row.namespace for row in await fleet.rows(order=Order.NAME)] == sorted(rows)
    assert await fleet.rows("full") == [rows["full"]]

    await Tenant(crowded).configure({"hot_tokens": 9000})
    assert (await fleet.rows("crowded"))[0].verdict == "healthy"


async def test_the_fleet_and_a_namespace_count_the_lines_that_its_bank_leaves_out(coordinator):
    for number in range(40):  # with lines of many lengths, the count depends on their order
        await coordinator.memory.remember(f"Fact {number}: " + "word " * (number * 37 % 190))
    shown = (await coordinator.bank()).count("\n- ")
    own = await health(coordinator, await coordinator.memory.stats())
    [row] = await Fleet(coordinator).rows()
    assert f"about {40 - shown} of" in row.reason and row.reason == own.reason


@pytest.mark.parametrize(("tier", "facts"), [("fast", 0), ("medium", 0), ("medium", 8)])
async def test_drafts_crowd_a_hot_set_in_the_fleet_too(coordinator, clock, tier, facts):
    fleet, ana = Fleet(coordinator), coordinator.memory.view(profile="ana")
    for number in range(facts):
        await ana.remember(f"Fact {number}: " + "word " * 300)
    # Rewriting drafts changes no count, so a fleet that kept its answer would be wrong.
    for words, verdict in ((1, "healthy"), (300, "attention"), (1, "healthy")):
        clock.advance(30)
        for number in range(14 - facts):
            await ana.put(f"Draft {number}: " + "word " * words, key=f"d{number}", tier=tier)
        own = await health(coordinator, await ana.stats(all_profiles=True), all_profiles=True)
        [row] = await fleet.rows()
        assert own.verdict == verdict
        assert (row.verdict, row.reason) == (own.verdict, own.reason)


@pytest.mark.parametrize("backend", ["sqlite", "postgres+redis"])
async def test_the_statements_do_not_grow_with_the_namespaces(memory, coordinator, monkeypatch):
    shared, asked = inside(memory)[0]._runtime.shared, []

    def counting(target, name):
        call = getattr(target, name)
        monkeypatch.setattr(target, name, lambda *a, **k: asked.append(a[0]) or call(*a, **k))

    async def cost(first, last):
        for number in range(first, last):
            tenant = memory.view(namespace=f"t{number}")
            await tenant.remember("a fact that is long enough to be weighed. " * 20)
            await tenant.put("a draft", tier="medium")
        await Fleet(coordinator).rows()  # so that Redis has the script
        asked.clear()
        rows = await Fleet(coordinator).rows()
        assert [row.entries for row in rows] == [2] * last
        return [name for name in asked if name.startswith(("fleet", "registry", "EVAL"))], len(
            asked
        )

    counting(shared.sql.driver, "fetch")
    if shared.redis and not shared.redis.link.clustered:  # a script cannot span a Cluster's slots
        counting(shared.redis.link, "call")
    few, many = await cost(0, 4), await cost(4, 40)
    assert few[0] == many[0] and many[1] < 20
