"""The whole ladder, and what can be done with an item at its top."""

import pytest

from continuum import Conflict, InvalidInput, NotFound
from tests.helpers import content, found, keys
from tests.unit.knowledge.outcomes import THEME, outcome, write_theme


async def test_an_entry_climbs_from_fast_to_the_mound_and_its_twin_expires(
    memory, coordinator, open_memory, clock
):
    async def climb():
        clock.advance(10)
        await coordinator.promote()
        return (await memory.get("used", touch=False)).tier

    for key in ("used", "twin"):
        await memory.put(THEME[2], key=key)
    for _ in range(2):
        await memory.view(round=1).get("used")
    assert await climb() == "medium"
    await memory.view(round=2).get("used")
    assert await climb() == "slow"
    assert await climb() == "slow"
    await write_theme(memory, THEME[:2])
    assert await climb() == "glacial"
    assert (await coordinator.validate("used", confidence=0.8)).tier == "mound"
    clock.advance(10 * 365 * 86400)
    await coordinator.sweep()
    later = await open_memory()
    entry = await later.get("used")
    assert (entry.tier, entry.heat, entry.expires_at, entry.validated) == (
        "mound",
        "warm",
        None,
        True,
    )
    assert await later.get("twin") is None
    assert [(step.tier, step.reason) for step in await coordinator.why("used")] == [
        ("medium", "read 2 times in the fast tier"),
        ("slow", "read in 2 or more rounds"),
        ("glacial", "one of 3 entries on a theme, from 3 sessions"),
        ("mound", "validated with confidence 0.8"),
    ]


async def test_a_validated_slow_entry_waits_for_its_theme_and_climbs_a_tier_a_pass(
    memory, coordinator
):
    await write_theme(memory, THEME[:2])
    entry = await coordinator.validate("t0")
    assert (entry.tier, entry.validated) == ("slow", True)
    assert (await coordinator.promote()).moves == ()
    await memory.put(THEME[2], tier="slow")
    assert {move.to_tier for move in (await coordinator.promote()).moves} == {"glacial"}
    assert [(m.key, m.to_tier) for m in (await coordinator.promote()).moves] == [("t0", "mound")]


async def test_confidence_decides_between_glacial_and_the_mound(memory, coordinator, clock):
    written = await memory.put("text", key="k", tier="glacial")
    assert (await coordinator.validate("k", confidence=0.69)).tier == "glacial"
    assert (await coordinator.promote()).moves == ()
    clock.advance(10**7)
    risen = await coordinator.validate("k", confidence=0.7)
    assert (risen.tier, risen.heat, risen.version) == ("mound", "warm", written.version)
    assert (await coordinator.validate("k", confidence=0.2)).tier == "glacial"


async def test_validating_a_draft_over_a_copy_writes_it_durably(memory, coordinator, open_memory):
    await memory.put("old", key="k", tier="glacial")
    await memory.put("new", key="k")
    await coordinator.validate("k")
    entry = await (await open_memory()).get("k")
    assert (entry.content, entry.tier) == ("new", "mound")
    for tier in ("fast", "medium"):
        await memory.put("alone", key=tier, tier=tier)
        entry = await coordinator.validate(tier)
        assert (entry.tier, entry.validated) == (tier, True)


async def test_provenance_leads_to_the_theme_and_the_debates(memory, coordinator):
    for number, text in enumerate(THEME):
        debater = coordinator.view(session=f"s{number}")
        await debater.commit_debate(outcome(id=f"d{number}", conclusion=text))
    await coordinator.promote()
    await coordinator.validate("debate:d0:decision")
    origin = await coordinator.provenance("debate:d0:decision")
    assert origin.entry.tier == origin.steps[-1].tier == "mound"
    assert sorted(debate.id for debate in origin.debates) == ["d0", "d1", "d2"]
    assert sorted(entry.content for entry in origin.sources) == sorted(THEME[1:])
    (pattern,) = origin.patterns
    assert len((await coordinator.provenance(pattern.key)).sources) == 3
    direct = await coordinator.provenance("debate:d1:knowledge")
    assert ([d.id for d in direct.debates], direct.sources) == (["d1"], ())
    await memory.put("text", key="plain", metadata={"debate": "d1", "published_from": 7})
    plain = await coordinator.provenance("plain")
    assert (plain.debates, plain.published_from, len(plain.steps)) == ((), None, 1)


async def test_superseding_archives_the_old_item(memory, coordinator):
    await memory.put("The limit is 100", key="old", tier="mound")
    await memory.put("The limit is 500", key="new", tier="mound")
    assert (await coordinator.supersede("old", by="new")).key == "new"
    assert await found(memory, "limit") == [e.key for e in await coordinator.mound()] == ["new"]
    assert (await coordinator.provenance("old")).superseded_by == "new"
    assert (await coordinator.provenance("new")).supersedes == "old"
    with pytest.raises(InvalidInput, match="itself"):
        await coordinator.supersede("new", by="new")
    await memory.put("For all", key="common", tier="mound", scope="shared")
    with pytest.raises(NotFound):
        await coordinator.supersede("common", by="new")


@pytest.mark.servers
async def test_a_retracted_item_leaves_search_and_its_pattern(memory, coordinator, store):
    await write_theme(memory)
    await coordinator.promote()
    await coordinator.validate("t0")
    await coordinator.pin("t0")
    entry = await coordinator.retract("t0", reason="canary was wrong")
    assert (entry.tier, entry.heat, entry.validated, entry.pinned) == (
        "glacial", "forgotten", False, False,
    )  # fmt: skip
    await coordinator.promote()
    assert await coordinator.mound() == []
    assert not [hit for hit in await memory.search(THEME[0]) if THEME[0] in hit.entry.content]
    assert (await coordinator.provenance("t0")).retracted == "canary was wrong"
    with pytest.raises(NotFound, match="restore"):
        await coordinator.validate("t0")
    await coordinator.restore("t0")
    assert (await coordinator.provenance("t0")).retracted is None
    assert (await coordinator.validate("t0")).tier == "mound"
    await memory.delete("t0")
    assert "canary" not in await store.dump()


async def test_a_published_copy_belongs_to_its_target(memory, coordinator):
    await coordinator.commit_debate(outcome())
    key, target = "debate:d1:knowledge", coordinator.view(namespace="other", profile="zoe")
    await target.commit_debate(outcome(conclusion="Use paper", validated=False))
    copy = await coordinator.publish(key, to="other")
    assert (copy.namespace, copy.tier, copy.validated, copy.confidence) == (
        "other",
        "mound",
        True,
        0.9,
    )
    origin = await target.provenance(key)
    assert (origin.published_from, origin.debates) == ("default", ())
    await memory.update(key, "Use Postgres 18")
    await coordinator.validate(key)  # the edit took it out of the mound
    await coordinator.publish(key, to="other")
    await memory.erase(namespace="default")
    assert await content(target.memory, key) == "Use Postgres 18"


async def test_only_a_mound_item_is_published_and_it_overwrites_nothing(memory, coordinator):
    other = memory.view(namespace="other")
    await memory.put("ours", key="k", tier="mound")
    await memory.put("ours", key="low", tier="glacial")
    await other.put("theirs", key="k", tier="slow")
    with pytest.raises(Conflict, match="as_key"):
        await coordinator.publish("k", to="other")
    with pytest.raises(InvalidInput, match="glacial tier"):
        await coordinator.publish("low", to="other")
    with pytest.raises(InvalidInput, match="another namespace"):
        await coordinator.publish("k", to="default")
    with pytest.raises(NotFound):
        await coordinator.view(profile="stranger").publish("k", to="other")
    await coordinator.publish("k", to="other", as_key="k2")
    assert [entry.content async for entry in other.entries()] == ["theirs", "ours"]
    assert await keys(other.view(profile="stranger")) == []


async def test_the_mound_lists_what_the_view_sees(memory, coordinator, clock):
    await memory.view(profile="ben").put("text", key="his", tier="mound")
    await memory.put("text", key="brief", tier="mound", ttl=1)
    for key in "abc":
        await memory.put("text", key=key, tier="mound")
    clock.advance(2)
    assert [entry.key for entry in await coordinator.mound(limit=2, offset=1)] == ["b", "a"]
    assert [e.key for e in await coordinator.mound(all_profiles=True)] == ["c", "b", "a", "his"]
