"""Ordinary sequences of calls that meet at an edge: reads then edits, loops that write, expiry."""

from datetime import UTC, datetime

import pytest

from continuum import Conflict
from tests.helpers import WordEmbedder, content, found, keys


async def test_an_edit_keeps_a_fast_entrys_earned_promotion(memory, coordinator, clock):
    await memory.put("first", key="k")
    await memory.get("k")
    await memory.get("k")
    await memory.update("k", "second")
    clock.advance(70)
    await coordinator.promote()
    entry = await memory.get("k")
    assert (entry.content, entry.tier) == ("second", "medium")


async def test_an_edit_keeps_the_reads_just_before_it(open_memory, coordinator):
    memory = await open_memory(settings={"flush_interval": 999})
    await memory.put("first", key="k", tier="medium")
    for number in (1, 2):
        await memory.view(round=number).get("k")
    await memory.update("k", "second")
    await memory.aclose()
    await coordinator.promote()
    entry = await coordinator.memory.get("k", touch=False)
    assert (entry.tier, entry.reads) == ("slow", 2)


async def test_an_edit_does_not_stop_a_much_read_entry_from_turning_hot(memory, coordinator):
    await memory.put("first", key="k", tier="slow")
    for _ in range(3):
        await memory.get("k")
    await memory.update("k", "second")
    await coordinator.run_cycle()
    assert await keys(memory, heat="hot") == ["k"]


async def test_a_write_returns_the_times_that_it_stored(memory, clock):
    await memory.remember("text", key="k")
    clock.advance(5)
    written = await memory.update("k", confidence=0.5)
    assert written.updated_at == (await memory.get("k")).updated_at


@pytest.mark.parametrize("again", ["Likes tea", "Likes tea\n"])
async def test_remembering_a_text_again_keeps_what_is_known_about_it(memory, again):
    when = datetime(2020, 1, 1, tzinfo=UTC)
    await memory.remember("Likes tea", kind="preference", tier="mound", tags="a", occurred_at=when)
    entry = await memory.remember(again)
    assert (entry.kind, entry.tier, entry.tags) == ("preference", "mound", ("a",))
    assert entry.occurred_at == when
    assert len(await memory.history(entry.key)) == 1


async def test_a_loop_that_writes_sees_each_entry_once(memory, clock):
    names = [str(number) for number in range(70)]
    await memory.put_many({"content": "old", "key": name, "tier": "slow"} for name in names)
    clock.advance(1)
    listed = []
    async for entry in memory.entries():
        listed.append(entry.key)
        if entry.key in ("0", "68"):  # one behind, one ahead, and a new one
            changed = (entry.key, "68", f"new {entry.key}")
            await memory.put_many({"content": "x", "key": key, "tier": "slow"} for key in changed)
    assert sorted(listed) == sorted(names)


async def test_end_session_takes_what_another_process_wrote_in_it(memory, open_memory):
    other = await open_memory(session=memory.session)
    await other.put("scratch", key="k", scope="session", tier="medium")
    assert await memory.end_session() == 1
    assert await content(other, "k") is None


async def test_names_leave_with_their_last_entry_without_a_sweep(memory, clock):
    await memory.view(namespace="gone").put("a", tier="medium")
    await memory.view(profile="gone").put("a", tier="slow", ttl=1)
    await memory.view(profile="cold").put("a", tier="slow")
    clock.advance(10**6)
    assert (await memory.namespaces(), await memory.profiles()) == (["default"], ["cold"])


async def test_a_pinned_draft_still_hides_a_shared_one(memory, coordinator):
    await memory.put("shared", key="k", scope="shared")
    await memory.get("k")
    await memory.put("own", key="k")
    await coordinator.pin("k")
    assert (await memory.get("k")).content == "own"


async def test_an_update_can_stop_a_deadline_from_sliding(memory, clock):
    await memory.put("text", key="k", tier="slow", ttl=100, sliding=True)
    await memory.update("k", sliding=False)
    clock.advance(60)
    assert await memory.get("k")
    clock.advance(60)
    assert await memory.get("k") is None


async def test_an_expired_entry_has_no_past_under_a_new_draft(memory, clock):
    then = (await memory.put("apple", key="k", tier="slow")).updated_at
    clock.advance(1)
    await memory.put("pear", key="k", tier="slow", ttl=1)
    assert await found(memory, "apple", as_of=then) == ["k"]
    clock.advance(2)
    await memory.put("plum", key="k", tier="medium")
    assert await found(memory, "apple", as_of=then) == []


async def test_a_conflict_says_when_the_key_is_archived(memory, coordinator, clock):
    await memory.remember("apple", key="k")
    clock.advance(10**8)
    await coordinator.prune()
    with pytest.raises(Conflict, match="in the archive"):
        await memory.put("pear", key="k", tier="slow", if_version=0)


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_marks_and_elisions_do_not_hide_a_word(memory):
    spellings = {
        "Łódź": "lodz",
        "Søren": "soren",
        "cœur": "coeur",
        "l'école": "ecole",
        "dell\u2019arte": "arte",
        "مُحَمَّد": "محمد",
        "שָׁלוֹם": "שלום",
    }
    for word in spellings:
        await memory.put(f"{word} note", key=word)
    for word, typed in spellings.items():
        assert await found(memory, typed) == await found(memory, word) == [word]


async def test_a_deleted_author_no_longer_shapes_a_query(open_memory):
    embedder = WordEmbedder(synonyms={"fruit": "apples"})
    memory, fresh = [await open_memory(embedder=embedder) for _ in range(2)]
    await memory.put("Hello", key="turn", tier="slow", author="Ana")
    await memory.put("Ana grows apples", key="note", tier="slow")
    await memory.search("apples", touch=False)
    await memory.delete("turn")
    (old,), (new,) = [await m.search("Ana fruit", touch=False) for m in (memory, fresh)]
    assert old.score == new.score
