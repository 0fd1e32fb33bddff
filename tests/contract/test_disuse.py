"""Heat decides what is volunteered, and never what can be found."""

import pytest

from continuum import NotFound
from continuum.memory import inside
from coordinator import MemoryCoordinator
from tests.helpers import WordEmbedder, found, keys
from tests.unit.knowledge.outcomes import outcome

NOTE = "The nightly export to the warehouse ran late"
FAR = "warehouse forklift insurance renewal paperwork"


async def forgotten(coordinator, **details):
    await coordinator.memory.put(NOTE, key="k", tier="slow", **details)
    await coordinator.run_cycle(await coordinator.cycle() + 300)
    assert await keys(coordinator.memory, heat="forgotten") == ["k"]


async def heat(memory):
    await inside(memory)[0].flush()
    return (await memory.get("k", touch=False)).heat


async def test_what_a_user_said_is_found_after_any_number_of_turns(memory, coordinator):
    said = "I had anaphylaxis from penicillin when I was 19."
    await coordinator.observe([{"role": "user", "content": said}])
    await memory.remember("The spare key is with Priya", key="key")
    await coordinator.run_cycle(5000)
    assert await keys(memory, heat="forgotten") == []
    assert said in (await coordinator.context("Can I take penicillin?", touch=False)).text
    assert await found(memory, "Who has my spare umbrella, hat and coat?") == ["key"]


@pytest.mark.parametrize("read", ["get", "search", "all_tiers", "context", "seed"])
async def test_a_read_finds_a_forgotten_entry_and_warms_it(memory, coordinator, read):
    await forgotten(coordinator, kind="observation")
    assert not (await memory.get("k", touch=False)).archived
    assert await found(memory, FAR) == []
    assert (await coordinator.context(FAR)).text == ""
    assert await heat(memory) == "forgotten"
    if read == "get":
        assert (await memory.get("k")).content == NOTE
    elif read == "search":
        assert await found(memory, "Why was the nightly export late?") == ["k"]
    elif read == "all_tiers":
        assert await found(memory, FAR, all_tiers=True) == ["k"]
    else:
        assert NOTE in (await getattr(coordinator, read)("nightly export")).text
    assert await heat(memory) == "warm"


async def test_a_forgotten_entry_is_found_by_meaning_from_a_saved_index(open_memory, store):
    embedder = WordEmbedder(synonyms={"dump": "export", "evening": "nightly", "slow": "late"})
    memory = await open_memory(embedder=embedder)
    notes = ({"content": f"Shelf {n}", "tier": "slow", "kind": "fact"} for n in range(300))
    await memory.put_many(notes)
    await forgotten(MemoryCoordinator(memory, background=False))
    await memory.reindex()
    await memory.search("shelf", touch=False)
    await inside(memory)[0].settle_search()
    assert await store.query("SELECT count(*) FROM continuum_index_members") == [(301,)]
    assert await found(await open_memory(embedder=embedder), "the evening dump slow") == ["k"]


@pytest.mark.parametrize("how", ["retract", "replace", "prune"])
async def test_a_forgotten_entry_can_be_taken_out_for_good(memory, coordinator, clock, how):
    await forgotten(coordinator, ttl=None)
    if how == "retract":
        await coordinator.retract("k")
    elif how == "replace":
        await memory.remember("All is punctual", replaces="k")
    else:
        clock.advance(100 * 86400)
        assert [move.key for move in (await coordinator.prune()).moves] == ["k"]
    assert await memory.get("k") is None
    assert await found(memory, NOTE, all_tiers=True) == []
    assert NOTE not in (await coordinator.context(NOTE)).text
    assert await found(memory, NOTE, archived=True) == ["k"]
    with pytest.raises(NotFound):
        await coordinator.pin("k")


@pytest.mark.parametrize("call", ["pin", "resolve", "make_hot", "validate"])
async def test_marking_a_forgotten_entry_brings_it_back(memory, coordinator, call):
    await forgotten(coordinator)
    assert (await getattr(coordinator, call)("k")).heat in ("hot", "warm")


async def test_the_forgotten_notes_of_a_debate_leave_with_it(memory, coordinator, clock):
    await coordinator.commit_debate(outcome(id="d", notes=["Ana mentions the zeppelin"]))
    clock.advance(86400)
    await coordinator.run_cycle(400)
    assert await found(memory, "zeppelin", touch=False) == ["debate:d:round:1"]
    await coordinator.retract("debate:d:decision")
    assert await found(memory, "zeppelin", all_tiers=True) == []


async def test_one_busy_profile_does_not_age_what_is_shared(memory, coordinator):
    await memory.remember("The office door code is changed by Priya", key="door", scope="shared")
    ana, bob = coordinator.view(profile="ana"), coordinator.view(profile="bob")
    await ana.run_cycle(205)
    assert "Priya" in (await bob.context("")).text
    await bob.run_cycle(10)
    assert (await memory.get("door", touch=False)).heat == "warm"
