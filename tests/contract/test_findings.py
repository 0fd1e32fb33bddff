"""Deleting, retracting and restoring take the right words, and no others."""

import pytest

from coordinator import MemoryCoordinator
from tests.helpers import chat, content, contents

DAY = 86400
ADVICE = (
    "Postgres listens on port 5432. To back up Postgres use pg_dump nightly at 02:00. "
    "Restart Postgres with systemctl. Good luck."
)


@pytest.mark.parametrize(
    ("said", "left"),
    [
        (["I use Postgres.", ADVICE], [ADVICE]),
        (["I use Postgres.", f"So you use Postgres. {ADVICE}"], [ADVICE]),
        (
            ["I like tea\nI like teams that ship weekly, who can I join?"],
            ["I like teams that ship weekly, who can I join?"],
        ),
        (
            ["I live in Porto.", "Since you live in Porto, try the market near the river."],
            ["try the market near the river."],
        ),
        (
            ["I am vegetarian.", "Hi! I'll remember that you're vegetarian and avoid meat."],
            ["Hi!"],
        ),
        (["I use Postgres.", "Do not use Postgres for this."], ["Do not use Postgres for this."]),
        (["Hello. I live in Porto. Any news? i live in porto."], ["Hello. Any news?"]),
    ],
)
async def test_a_deleted_finding_takes_only_its_own_words(memory, coordinator, said, left):
    seen = await coordinator.observe(chat(*said))
    await memory.delete(seen.findings[0].key)
    assert await contents(memory, tags="turn") == left


async def test_a_rule_leaves_every_turn_that_said_it(memory, coordinator, store):
    for n in range(40):
        said = chat(f"Never mention Zorblax to me. What is {n} squared?")
        said += [{"role": "assistant", "content": f"I will never mention Zorblax. It is {n * n}."}]
        seen = await coordinator.observe(said, session=f"s{n}", cycle=False)
    assert len(await memory.history(seen.findings[0].key)) == 1
    await memory.delete(seen.findings[0].key)
    assert "Zorblax" not in await store.dump()
    assert (await contents(memory))[-2:] == ["What is 39 squared?", "It is 1521."]


@pytest.mark.parametrize("resent", [True, False])
async def test_an_echo_in_the_next_call_goes_too(memory, coordinator, store, resent):
    asked, reply = chat("I live in Porto.", "Got it, you live in Porto. Anything else?")
    (finding,) = (await coordinator.observe([asked], session="s")).findings
    await coordinator.observe([asked, reply] if resent else [reply], session="s")
    await memory.delete(finding.key)
    assert await contents(memory) == ["Anything else?"]
    assert "Porto" not in await store.dump()


async def test_an_echo_of_what_was_deleted_meanwhile_is_not_stored(memory, coordinator, store):
    history = chat("Hello", "Hi", "I live in Porto.", "You live in Porto. Anything else?")
    await memory.delete((await coordinator.observe(history[:3])).findings[0].key)
    assert [turn.content for turn in (await coordinator.observe(history)).turns] == [
        "Anything else?"
    ]
    assert "Porto" not in await store.dump()


async def test_a_deleted_turn_takes_the_findings_with_no_other_source(memory, coordinator, store):
    await memory.remember("I live in Porto.")
    first = await coordinator.observe(chat("I prefer tabs. Never suggest nuts. I live in Porto."))
    again = await coordinator.observe(chat("Well. I prefer tabs.", "Tabs it is. What else?"))
    await memory.delete(first.turns[0].key)
    assert set(await contents(memory, tags="extracted")) == {"I prefer tabs.", "I live in Porto."}
    assert "nuts" not in await store.dump()
    await memory.delete(again.turns[0].key)
    assert await contents(memory) == ["I live in Porto.", "What else?"]


async def test_a_turn_that_expired_still_counts_as_a_source(open_memory, clock):
    memory = await open_memory(settings={"turn_retention": DAY})
    coordinator = MemoryCoordinator(memory, background=False)
    await coordinator.observe(chat("I prefer tabs."))
    clock.advance(2 * DAY)
    await coordinator.sweep()
    await memory.delete((await coordinator.observe(chat("I prefer tabs."))).turns[0].key)
    assert await contents(memory) == ["I prefer tabs."]


async def test_erasing_a_conversation_keeps_what_another_restated(memory, coordinator, store):
    for day in ("monday", "tuesday", "friday"):
        await coordinator.observe(chat(f"I prefer tabs. It is {day}."), session=day)
    for day in ("monday", "friday"):
        await memory.erase(session=day)
        assert "I prefer tabs." in (await coordinator.context("")).text
    await memory.erase(session="tuesday")
    assert "tabs" not in await store.dump()


async def test_erasing_a_conversation_keeps_what_was_remembered_elsewhere(
    memory, coordinator, store
):
    await coordinator.observe(chat("I prefer tabs."), session="monday")
    await memory.view(session="tuesday").remember("I prefer tabs.")
    await memory.erase(session="monday")
    assert await contents(memory) == ["I prefer tabs."]
    await memory.erase(session="tuesday")
    assert "tabs" not in await store.dump()


@pytest.mark.parametrize("how", ["retract", "replace", "supersede"])
@pytest.mark.parametrize("marked", ["hot", "pinned", "mound", "cold"])
async def test_restore_undoes_it_all(memory, coordinator, how, marked):
    said = ["Hello. I live in Porto. Any news?", "You live in Porto.", "I live in Porto."]
    (finding,) = (await coordinator.observe(chat(*said))).findings
    key = finding.key
    if marked == "pinned":
        await coordinator.pin(key)
    elif marked != "hot":
        await coordinator.run_cycle(60)
    if marked == "mound":
        await coordinator.validate(key, confidence=0.9)

    async def standing():
        listed = memory.entries(tags=[])
        fields = ("content", "tier", "heat", "pinned", "validated", "confidence")
        return {e.key: [getattr(e, name) for name in fields] async for e in listed if e.key != "n"}

    before = await standing()
    await memory.remember("Ghent", key="n", replaces=key if how == "replace" else None)
    if how != "replace":
        await (coordinator.retract(key) if how == "retract" else coordinator.supersede(key, by="n"))
    assert await contents(memory, tags="turn") == ["Hello. Any news?"]
    await coordinator.restore(key)
    after = await standing()
    assert after[key] == before[key]
    assert [each[0] for each in after.values()] == [each[0] for each in before.values()]


async def test_two_findings_of_one_turn_come_and_go_apart(memory, coordinator, store):
    seen = await coordinator.observe(chat("I prefer tabs. Hello. Never suggest nuts."))
    (turn,), (tabs, nuts) = seen.turns, seen.findings
    await coordinator.retract(tabs.key)
    await coordinator.retract(nuts.key)
    await memory.delete(tabs.key)
    assert await content(memory, turn.key) == "Hello."
    assert "tabs" not in await store.dump()
    await coordinator.restore(nuts.key)
    assert await content(memory, turn.key) == "Hello. Never suggest nuts."


async def test_an_edited_turn_still_follows_its_finding(memory, coordinator, store):
    seen = await coordinator.observe(chat("I prefer tabs. Helo."))
    await memory.update(seen.turns[0].key, "Hello there. I prefer tabs.", metadata={})
    await memory.delete(seen.findings[0].key)
    assert await contents(memory) == ["Hello there."]
    assert "tabs" not in await store.dump()


@pytest.mark.parametrize("first", ["observe", "extract"])
async def test_extract_brings_a_deleted_finding_back_only_from_a_new_message(
    memory, coordinator, first
):
    said = chat("I prefer tabs.", "Fine.")
    await getattr(coordinator, first)(said)
    await memory.delete((await anext(memory.entries(tags="extracted"))).key)
    assert (await coordinator.extract(said)).entries == ()
    (again,) = (await coordinator.extract(chat("Once more. I prefer tabs."))).entries
    assert again.content == "I prefer tabs."
