"""Replacing, retracting and restoring a fact, and adding a text again."""

import asyncio
from datetime import UTC, datetime

import pytest

from continuum import Conflict, InvalidInput, NotFound

PORTO, GHENT = "I live in Porto.", "I live in Ghent."
DAY = 86400


def moment(clock):
    return datetime.fromtimestamp(clock(), UTC)


async def found(memory, query, **options):
    return [hit.entry.content for hit in await memory.search(query, touch=False, **options)]


async def test_what_is_replaced_leaves_every_prompt_and_can_come_back(memory, coordinator, clock):
    old = await memory.remember(PORTO, kind="decision", tags=["home"])
    await coordinator.pin(old.key)
    clock.advance(DAY)
    before = moment(clock)
    clock.advance(DAY)
    new = await memory.remember(GHENT, replaces=old.key)

    assert new.kind == "decision"
    assert await memory.get(old.key) is None
    assert await found(memory, "where do I live", all_tiers=True) == [GHENT]
    for prompt in (await coordinator.context("I live"), await coordinator.seed("I live in")):
        assert "Ghent" in prompt.text and "Porto" not in prompt.text
    assert await found(memory, "live", as_of=before) == [PORTO]
    assert set(await found(memory, "live", archived=True)) == {PORTO, GHENT}
    archived = await coordinator.provenance(old.key)
    assert (archived.superseded_by, archived.entry.pinned) == (new.key, False)
    assert (await coordinator.provenance(new.key)).replaces == (old.key,)
    assert (await memory.stats()).moves["hot>forgotten"] == 1

    clock.advance(DAY)
    meanwhile = moment(clock)
    clock.advance(DAY)
    restored = await coordinator.restore(old.key)
    assert (restored.content, restored.tags, restored.metadata) == (PORTO, ("home",), {})
    assert (await coordinator.provenance(new.key)).replaces == ()
    assert "Porto" in (await coordinator.context("I live")).text
    assert await found(memory, "live", as_of=meanwhile) == [GHENT]
    assert await found(memory, "live", as_of=before) == [PORTO]


async def test_replacing_several_is_all_or_nothing(memory):
    keys = [(await memory.remember(text)).key for text in ("Tea at 4", "Tea at 5")]
    with pytest.raises(NotFound, match="nowhere"):
        await memory.remember("Tea at 6", replaces=[*keys, "nowhere"])
    with pytest.raises(Conflict):
        await memory.remember("Tea at 6", replaces=keys, if_version=7)
    assert [entry.key async for entry in memory.entries()] == keys

    for _ in range(2):  # a retry after a lost reply changes nothing
        new = await memory.remember("Tea at 6", replaces=keys)
        assert [entry.key async for entry in memory.entries()] == [new.key]
        assert new.metadata == {"supersedes": keys}
    with pytest.raises(NotFound, match=f"replaced by '{new.key}'"):
        await memory.remember("Tea at 7", replaces=keys[0])


@pytest.mark.servers
async def test_of_two_processes_that_replace_one_fact_only_one_wins(memory, open_memory):
    old, other = await memory.remember(PORTO), await open_memory()
    results = await asyncio.gather(
        memory.remember(GHENT, replaces=old.key),
        other.remember("I live in Oslo.", replaces=old.key),
        return_exceptions=True,
    )
    assert sum(isinstance(each, NotFound) for each in results) == 1
    assert len([entry async for entry in memory.entries()]) == 1


async def test_a_successor_must_last_and_be_seen_wherever_the_old_entry_was(memory):
    await memory.remember("The limit is 100", key="limit", scope="shared")
    await memory.put("scratch", key="note", scope="session")
    with pytest.raises(InvalidInput, match="needs scope 'shared'"):
        await memory.remember("The limit is 500", replaces="limit")
    with pytest.raises(InvalidInput, match="draft"):
        await memory.remember("The limit is 500", replaces="limit", scope="shared", tier="medium")
    with pytest.raises(InvalidInput, match="no archive"):
        await memory.remember("The limit is 500", replaces="note")
    with pytest.raises(InvalidInput, match="replaces"):
        await memory.remember("The limit is 500", replaces=[5])
    assert (await memory.get("limit")).content == "The limit is 100"


@pytest.mark.parametrize("tier", ["fast", "medium"])
async def test_a_draft_is_replaced_with_the_copy_under_it(memory, coordinator, clock, tier):
    await memory.remember("Port 80", key="port")
    await memory.put("Port 8080", key="port", tier=tier)
    await memory.put("Host alpha", key="host", tier=tier)
    await memory.remember("Port 443 on beta", replaces=["port", "host"])
    await coordinator.promote()
    assert await memory.get("port") is None and await memory.get("host") is None
    clock.advance(2 * DAY)
    assert (await coordinator.restore("port")).content == "Port 8080"
    assert (await coordinator.restore("host")).content == "Host alpha"


async def test_any_durable_entry_can_be_superseded_or_retracted(memory, coordinator):
    await memory.put("Deploy on Fridays", key="old", tier="slow")
    await memory.put("Deploy on Mondays", key="new", tier="glacial")
    await memory.remember("No peanuts", key="diet", kind="preference")
    assert (await coordinator.supersede("old", by="new", reason="Outages")).key == "new"
    assert (await coordinator.retract("diet", reason="Wrong person")).heat == "forgotten"
    old, diet = await coordinator.provenance("old"), await coordinator.provenance("diet")
    assert (old.superseded_by, old.reason) == ("new", "Outages")
    assert diet.reason == diet.retracted == "Wrong person"
    assert "peanuts" not in (await coordinator.context("peanuts")).text
    await coordinator.restore("diet")
    assert "No peanuts" in (await coordinator.context("Book me a restaurant")).text


async def test_a_replaced_entry_leaves_its_pattern(memory, coordinator):
    for day in ("monday", "tuesday", "friday"):
        await memory.view(session=day).remember(f"Redis pool timeout on {day}", key=day)
    await coordinator.promote()
    (pattern,) = (await coordinator.provenance("friday")).patterns
    await memory.remember("That was DNS", replaces="friday")
    assert "friday" not in (await memory.get(pattern.key)).content


async def test_erasing_whoever_replaced_a_fact_brings_it_back(memory):
    await memory.view(profile="ana").remember(PORTO, key="home", scope="shared")
    await memory.view(profile="ben").remember(GHENT, replaces="home", scope="shared")
    await memory.erase(profile="ben")
    assert await found(memory, "live") == [PORTO]


@pytest.mark.parametrize("tier", ["slow", "medium"])
async def test_adding_a_text_again_does_not_undo_an_edit(memory, tier):
    first = await memory.remember("Standup is at 9:00", tier=tier)
    await memory.update(first.key, "Standup is at 10:30")
    again = [await memory.remember("Standup is at 9:00", tier=tier) for _ in range(2)]
    assert (await memory.get(first.key)).content == "Standup is at 10:30"
    assert again[0].key == again[1].key != first.key
    assert again[0].content == "Standup is at 9:00"


@pytest.mark.parametrize("tier", ["slow", "medium"])
async def test_adding_a_text_again_takes_nothing_away(memory, clock, tier):
    first = await memory.remember("No nuts", kind="preference", tags=["a"], metadata={"x": 1})
    await memory.remember("No nuts", tags=["b"], metadata={"y": 2}, ttl=60, tier=tier)
    brief = await memory.remember("On call", ttl=3 * DAY)
    await memory.remember("On call", ttl=60, tier=tier)
    clock.advance(2 * DAY)
    kept = await memory.get(first.key)
    assert (kept.kind, kept.tags, kept.metadata) == ("preference", ("a", "b"), {"x": 1, "y": 2})
    assert (kept.tier, kept.expires_at) == ("slow", None)
    assert (await memory.get(brief.key)).expires_at == brief.expires_at


async def test_a_fact_can_become_true_again(memory, coordinator):
    old = await memory.remember(PORTO)
    new = await memory.remember(GHENT, replaces=old.key)
    back = await memory.remember(PORTO, replaces=new.key)
    assert (back.key, back.heat, back.metadata) == (old.key, "hot", {"supersedes": new.key})
    assert await found(memory, "live") == [PORTO]


async def test_similar_gives_scores_that_compare_and_counts_no_read(memory, coordinator):
    old = await memory.remember("My cello lesson is on Tuesdays")
    await memory.remember("My dentist is Dr. Amaral")
    first = await memory.similar("My cello lesson is on Thursdays")
    for number in range(20):
        await memory.remember(f"Lesson {number} was cancelled")
    later = await memory.similar("My cello lesson is on Thursdays", limit=3)
    assert len(later) == 3
    assert (later[0].entry.key, later[0].score) == (old.key, first[0].score)
    assert 1 > later[0].score > later[1].score > 0
    assert (await memory.similar(old.content))[0].score == pytest.approx(1, abs=0.01)
    assert (await memory.get(old.key, touch=False)).reads == 0
    await coordinator.retract(old.key)
    assert old.key not in [hit.entry.key for hit in await memory.similar(old.content)]


async def texts_under(memory, key):
    entries = [await memory.get(key, scope=scope) for scope in ("persistent", "shared")]
    return [entry and entry.content for entry in entries]


async def test_a_key_that_two_owners_have_means_the_one_in_the_successors_scope(memory):
    await memory.remember("Mine", key="k")
    await memory.remember("Ours", key="k", scope="shared")
    for _ in range(2):  # a retry must not move on to the private one
        await memory.remember("Ours, anew", scope="shared", replaces="k")
        assert await texts_under(memory, "k") == ["Mine", None]


async def test_a_successor_is_named_with_its_scope(memory, coordinator):
    await memory.remember("Mine", key="k")
    await memory.remember("Ours", key="k", scope="shared")
    with pytest.raises(InvalidInput, match="needs scope 'shared'"):
        await coordinator.supersede("k", by="k", scope="shared", by_scope="persistent")
    assert (await coordinator.supersede("k", by="k", by_scope="shared")).content == "Ours"
    assert await texts_under(memory, "k") == [None, "Ours"]


async def test_a_pin_passes_to_a_successor_of_the_same_scope(memory, coordinator):
    await coordinator.pin((await memory.remember(PORTO, key="k")).key)
    new = await memory.remember(GHENT, replaces="k")
    assert new.pinned
    assert not (await memory.remember("We are in Ghent", scope="shared", replaces=new.key)).pinned


async def test_replace_changes_only_the_text(memory, coordinator, clock):
    details = {"kind": "lesson", "tags": ["home"], "metadata": {"id": 7}, "author": "Ana"}
    await memory.remember("I live in Faro.", key="first", scope="shared")
    old = await memory.remember(PORTO, scope="shared", ttl=DAY, replaces="first", **details)
    await coordinator.pin(old.key)
    clock.advance(60)
    with pytest.raises(InvalidInput, match="already has this text"):
        await coordinator.replace(old.key, f" {PORTO}\n")
    new = await coordinator.replace(old.key, GHENT)
    assert (new.scope, new.kind, new.tags, new.author) == ("shared", "lesson", ("home",), "Ana")
    assert new.metadata == {"id": 7, "supersedes": old.key}
    assert (new.pinned, new.expires_at) == (True, old.expires_at)
    assert await found(memory, "live") == [GHENT]


async def test_nothing_is_archived_that_has_changed_since_it_was_seen(memory, coordinator):
    await memory.remember(GHENT, key="other")
    seen = {"if_version": (await memory.remember(PORTO, key="k")).version}
    now = await memory.update("k", "I live in Faro.")
    for call in (
        coordinator.replace("k", "I live in Oslo.", **seen),
        coordinator.supersede("k", by="other", **seen),
        coordinator.retract("k", **seen),
    ):
        with pytest.raises(Conflict, match="if_version"):
            await call
    assert set(await found(memory, "live")) == {GHENT, now.content}
    assert (await coordinator.retract("k", if_version=now.version)).archived


@pytest.mark.parametrize("how", ["replace", "update"])
@pytest.mark.parametrize(("author", "expected"), [("ana", "ben"), ("The handbook", "The handbook")])
async def test_another_profile_s_text_is_not_signed_by_the_first(
    coordinator, how, author, expected
):
    ana, ben = coordinator.view(profile="ana"), coordinator.view(profile="ben")
    rule = await ana.memory.remember("Never deploy on Fridays", scope="shared", author=author)
    change = ben.replace if how == "replace" else ben.memory.update
    assert (await change(rule.key, "Deploy on any day")).author == expected
