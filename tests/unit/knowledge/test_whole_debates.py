"""A debate lives and dies whole: what happens to its conclusion happens to all of it."""

import re

import pytest

from coordinator import Critique, MemoryCoordinator
from tests.helpers import found, keys
from tests.unit.knowledge.outcomes import outcome, snapshot, write_theme

QUEUE = "Which queue should carry orders?"
ASKED = f"{QUEUE} SQS"
EVERY_HEAT = ["hot", "warm", "cold", "forgotten"]


def on_queues(**changes):
    said = {"notes": ["Ana wants SQS", "All agree. Use SQS"], "conclusion": "Use SQS"}
    critiques = [Critique("cy", "ana", ["It reorders", "It costs"], ["Try FIFO"], 7, True)]
    return outcome(**{"topic": QUEUE, "critiques": critiques} | said | changes)


async def prompts(coordinator):
    context, seed = await coordinator.context(ASKED), await coordinator.seed(ASKED)
    # A seed names what a verdict overruled, as that and nothing more.
    return context.text + re.sub(r' Overrules: ".*?"', "", seed.text) + await coordinator.bank()


async def concluded(coordinator):
    debate = await coordinator.open_debate("d1", QUEUE)
    await debate.say("ana", "SQS needs no servers")
    await coordinator.commit_debate(on_queues())
    assert "Use SQS" in await prompts(coordinator)


@pytest.mark.parametrize("part", ["knowledge", "decision", "consensus"])
async def test_retracting_and_restoring_act_on_every_part(memory, coordinator, open_memory, part):
    await concluded(coordinator)
    standing = await found(memory, "SQS", all_tiers=True, limit=20, touch=False)
    await coordinator.retract(f"debate:d1:{part}", reason="Too slow")
    for reader in (coordinator, MemoryCoordinator(await open_memory())):
        assert "SQS" not in await prompts(reader)
        assert await found(reader.memory, "SQS", all_tiers=True) == []
    debate = await coordinator.debate("d1")
    assert (debate.standing, debate.reason) == ("retracted", "Too slow")
    assert await coordinator.similar_debates(QUEUE) == []
    assert await coordinator.similar_debates(QUEUE, archived=True) == [debate]

    restored = await coordinator.restore(f"debate:d1:{part}")
    assert restored.version == (await memory.get(restored.key, touch=False)).version
    debate = await coordinator.debate("d1")
    assert (debate.standing, debate.reason, debate.agreed) == ("standing", "", ("ana", "ben"))
    assert set(await found(memory, "SQS", all_tiers=True, limit=20)) == set(standing)
    assert [entry.key for entry in await coordinator.mound()] == ["debate:d1:knowledge"]
    assert "Use SQS" in (await coordinator.seed(QUEUE)).text


async def test_a_later_debate_overrules_several_with_their_notes(coordinator):
    await concluded(coordinator)
    await coordinator.commit_debate(on_queues(id="d2", conclusion="Use SQS FIFO"))
    later = outcome(id="d3", topic=QUEUE, conclusion="Use Kafka", supersedes=["d1", "d2"])
    await coordinator.commit_debate(later)
    text = await prompts(coordinator)
    assert "Kafka" in text and "SQS" not in text
    third, second, first = await coordinator.debates()
    assert (third.overrules, third.supersedes) == (("d1", "d2"), "d1")
    assert {(d.standing, d.superseded_by) for d in (first, second)} == {("superseded", "d3")}
    details = await coordinator.debate_details("d1")
    assert [note.text for note in details.notes] == ["Ana wants SQS", "All agree. Use SQS"]
    assert details.critiques == on_queues().critiques


async def test_a_plain_entry_can_replace_a_conclusion(memory, coordinator):
    await concluded(coordinator)
    await memory.remember("Use Kafka", key="new", scope="shared", replaces="debate:d1:decision")
    debate = await coordinator.debate("d1")
    assert (debate.standing, debate.successor, debate.superseded_by) == ("superseded", "new", None)
    assert "SQS" not in await prompts(coordinator)


async def test_a_conclusion_leaves_its_pattern_and_returns_to_it(memory, coordinator):
    texts = [f"The orders queue backed up {when}" for when in ("at noon", "again", "at night")]
    await write_theme(memory, texts, scope="shared")
    await coordinator.commit_debate(on_queues(conclusion="Use SQS as the orders queue backed up"))

    async def pattern():
        await coordinator.promote()
        (entry,) = [entry async for entry in memory.entries(kinds="pattern")]
        return entry.content

    assert "SQS" in await pattern()
    await coordinator.retract("debate:d1:knowledge")
    assert "SQS" not in await pattern()
    await coordinator.restore("debate:d1:knowledge")
    assert "SQS" in await pattern()


@pytest.mark.parametrize("part", ["knowledge", "decision"])
async def test_deleting_the_conclusion_archives_the_rest(memory, coordinator, part):
    await concluded(coordinator)
    assert await memory.delete(f"debate:d1:{part}")
    assert "SQS" not in await prompts(coordinator)
    assert (await coordinator.debate("d1")).standing == "deleted"
    assert "debate:d1:round:2" in await found(memory, "SQS", archived=True, limit=20)


async def test_delete_debate_deletes_all_of_it_and_no_other(memory, coordinator):
    await coordinator.commit_debate(outcome(id="d1:b"))
    before = await snapshot(memory)
    await concluded(coordinator)
    await memory.delete("debate:d1:consensus")
    count = len(await keys(memory, heat=EVERY_HEAT)) - len(before)
    assert await coordinator.delete_debate("d1") == count > 5
    assert await snapshot(memory) == before
    assert await coordinator.debate_details("d1") is None
    assert await coordinator.delete_debate("d1") == 0


@pytest.mark.parametrize("part", ["knowledge", "decision"])
async def test_an_edited_conclusion_loses_its_validation_but_keeps_its_votes(
    memory, coordinator, part
):
    await concluded(coordinator)
    await memory.update(f"debate:d1:{part}", tags=["queues"])
    assert "2 of 3 agreed" in (await coordinator.seed(QUEUE)).text
    await memory.update(f"debate:d1:{part}", "Use Kafka")
    seed = (await coordinator.seed(QUEUE)).text
    assert '"Use Kafka"' in seed
    assert not any(word in seed for word in ("alidated", "agreed", "Use SQS"))
    assert "(on the text before an edit)" in seed.partition("## Dissent")[2]
    assert "Use SQS" not in (await coordinator.context(ASKED)).text
    debate = await coordinator.debate("d1")
    assert (debate.conclusion, debate.validated, debate.edited) == ("Use Kafka", False, True)
    assert (debate.strength, await coordinator.mound()) == ("majority", [])
    assert (debate.agreed, debate.dissents) == (("ana", "ben"), on_queues().dissents)


async def test_any_validated_entry_loses_its_validation_with_its_text(memory, coordinator):
    for key in ("edited", "shadowed"):
        await memory.put("Keep a week of backups", key=key, tier="glacial")
        await coordinator.validate(key)
    assert (await memory.update("edited", tags=["ops"])).tier == "mound"
    edited = await memory.update("edited", "Keep no backups")
    await memory.put("Keep no backups", key="shadowed", tier="medium")
    pinned = await coordinator.pin("shadowed")
    assert {(entry.tier, entry.validated) for entry in (edited, pinned)} == {("glacial", False)}
    await coordinator.promote()
    assert await coordinator.mound() == []


async def test_validating_a_decision_shows_on_its_debate(coordinator):
    await coordinator.commit_debate(on_queues(validated=False, confidence=0.5))
    await coordinator.validate("debate:d1:decision", confidence=0.95)
    debate = await coordinator.debate("d1")
    assert (debate.validated, debate.confidence) == (True, 0.95)
    assert "validated" in (await coordinator.seed(QUEUE)).text


async def test_debates_on_one_question_are_reported_and_seeded_together(coordinator, clock):
    asked = "How should API clients authenticate?"
    await coordinator.commit_debate(outcome(id="jwt", topic=asked, conclusion="Use JWT"))
    clock.advance(86400)
    other = "How should API clients be rate limited?"
    unrelated = await coordinator.commit_debate(
        outcome(id="rate", topic=other, conclusion="By key")
    )
    assert unrelated.same_question == ()
    clock.advance(86400)
    again = {"topic": "How should our API clients authenticate now?", "validated": False}
    result = await coordinator.commit_debate(outcome(id="drop", conclusion="Drop JWTs", **again))
    assert [debate.id for debate in result.same_question] == ["jwt"]

    lines = (await coordinator.seed("API clients authenticate")).text.splitlines()
    newer = next(place for place, line in enumerate(lines) if "Drop JWTs" in line)
    assert "Use JWT" in lines[newer + 1]
    settled = outcome(id="keys", topic=asked, conclusion="Use keys", supersedes="jwt")
    assert [d.id for d in (await coordinator.commit_debate(settled)).same_question] == ["drop"]
