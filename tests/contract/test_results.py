"""What follows from a decision's result, in the same commit, and how it is taken back."""

import asyncio

import pytest

from continuum import InvalidInput, NotFound
from coordinator import MemoryCoordinator
from tests.helpers import found
from tests.unit.knowledge.outcomes import outcome, write_theme


async def standing(memory):
    """All that a result can change, of every entry but results."""
    return {
        e.key: (e.tier == "mound", e.validated, e.confidence, e.worked, e.failed)
        async for e in memory.entries(heat=["hot", "warm", "cold"], all_profiles=True)
        if not e.key.endswith(":result")
    }


async def in_mound(coordinator):
    return [entry.key for entry in await coordinator.mound()]


async def a_pattern(memory, coordinator):
    await write_theme(memory, scope="shared")
    await coordinator.promote()
    (pattern,) = await coordinator.waiting_patterns()
    return pattern.key


@pytest.mark.parametrize("validated", [True, False])
async def test_a_result_moves_the_verdict_and_a_correction_undoes_it(
    memory, coordinator, validated
):
    await memory.remember("Ledgers need transactions", key="fact")
    await coordinator.commit_debate(outcome(validated=validated, relied_on=["fact"]))
    before = await standing(memory)
    for worked in (False, True, True, False):
        debate = await coordinator.record_result("d1", worked=worked, note="In May")
        assert (debate.result.worked, debate.result.note) == (worked, "In May")
        assert (debate.validated, debate.confidence, debate.standing) == (worked, 0.9, "standing")
        assert await in_mound(coordinator) == ["debate:d1:knowledge"] * worked
        fact = await memory.get("fact")
        assert (fact.worked, fact.failed, fact.confidence) == (worked, not worked, None)
    debate = await coordinator.record_result("d1", worked=None)
    assert (debate.result, debate.validated) == (None, validated)
    assert await standing(memory) == before


@pytest.mark.parametrize("how", ["delete", "retract", "erase", "erase a correction"])
async def test_a_result_that_goes_takes_its_effects_along(memory, coordinator, store, how):
    await memory.remember("Ledgers need transactions", key="fact")
    await coordinator.commit_debate(outcome(relied_on=["fact"]))
    if how == "erase a correction":
        await coordinator.record_result("d1", worked=True)
    before = await standing(memory)
    await coordinator.view(profile="ben").record_result("d1", worked=False, note="canary")
    assert await standing(memory) != before
    if how == "delete":
        await memory.delete("debate:d1:result")
    elif how == "retract":
        await coordinator.retract("debate:d1:result")
    else:
        await memory.erase(profile="ben")
    assert await standing(memory) == before
    assert ("canary" in await store.dump()) is (how == "retract")


async def test_deleting_a_debate_takes_back_the_credit_that_it_gave(memory, coordinator):
    await memory.remember("Ledgers need transactions", key="fact")
    await coordinator.commit_debate(outcome(validated=False, relied_on=["fact"]))
    await coordinator.record_result("d1", worked=True)
    await coordinator.delete_debate("d1")
    assert await standing(memory) == {"fact": (False, False, None, 0, 0)}


async def test_two_decisions_that_worked_validate_a_pattern_until_one_fails(memory, coordinator):
    key = await a_pattern(memory, coordinator)
    for name in "abc":
        await coordinator.commit_debate(outcome(id=name, confidence=0.5, relied_on=[key]))
    for _ in range(2):
        await coordinator.record_result("a", worked=True)
    assert await in_mound(coordinator) == []
    await coordinator.record_result("b", worked=True)
    assert (await in_mound(coordinator), await coordinator.waiting_patterns()) == ([key], [])
    assert (await coordinator.why(key))[-1].reason.startswith("2 decisions that relied on it")
    await memory.put("The redis pool timed out at checkout today", tier="slow", scope="shared")
    await coordinator.promote()
    assert (await in_mound(coordinator), (await memory.get(key)).worked) == ([key], 2)

    await coordinator.record_result("c", worked=False)
    await coordinator.promote()
    (waiting,) = await coordinator.waiting_patterns()
    assert (waiting.worked, waiting.failed, waiting.validated) == (2, 1, False)
    await coordinator.validate(key)
    for worked in (True, False):
        await coordinator.record_result("c", worked=worked)
        assert await in_mound(coordinator) == [key], "what somebody has validated stays so"


async def test_another_process_ranks_by_results(memory, coordinator, open_memory):
    reader = await open_memory()
    await memory.remember("Ledger rows go to disk one", key="a")
    await memory.remember("Ledger rows go to disk two", key="b")
    first, second = await found(reader, "ledger rows disk", prefix=None)
    await coordinator.commit_debate(outcome(topic="Tea?", relied_on=[second]))
    for worked, order in ((True, [second, first]), (False, [first, second])):
        await coordinator.record_result("d1", worked=worked)
        hits = await reader.search("ledger rows disk")
        assert [hit.entry.key for hit in hits] == order
        hit = hits[order.index(second)]
        assert 0 < hit.why["results"] * (1 if worked else -1) < 0.05
        assert sum(hit.why.values()) == pytest.approx(hit.score, abs=1e-3)


async def test_racing_results_all_count(memory, coordinator, open_memory):
    await memory.remember("Ledgers need transactions", key="fact")
    for name in "abcd":
        await coordinator.commit_debate(outcome(id=name, relied_on=["fact"]))
    rivals = {name: MemoryCoordinator(await open_memory()) for name in "abcd"}
    await asyncio.gather(*(rival.record_result(n, worked=n < "d") for n, rival in rivals.items()))
    fact = await memory.get("fact")
    assert (fact.worked, fact.failed) == (3, 1)


async def test_a_result_needs_a_concluded_debate_and_a_flag(coordinator):
    await coordinator.open_debate("running", "Tea?")
    for name in ("running", "unknown"):
        with pytest.raises(NotFound, match="concluded"):
            await coordinator.record_result(name, worked=True)
    await coordinator.commit_debate(outcome())
    for bad in ({"worked": "no"}, {"worked": None, "note": "?"}, {"worked": True, "note": 3}):
        with pytest.raises(InvalidInput, match=r"worked|note"):
            await coordinator.record_result("d1", **bad)


@pytest.mark.parametrize("reopened", [True, False])
async def test_a_running_debate_outlives_its_opener(memory, coordinator, store, reopened):
    ana = await coordinator.view(profile="ana").open_debate("r", "Which canary?")
    bob = await coordinator.view(profile="bob").open_debate("r")
    await bob.say("bob", "One")
    await ana.say("ana", "Secret")
    await bob.next_round()
    await bob.say("bob", "Two")
    await memory.erase(profile="ana")
    assert [turn.text for turn in await bob.turns()] == ["One", "Two"]
    (listed,) = await coordinator.running_debates()
    assert (listed.id, listed.round, "canary" in listed.topic) == ("r", 2, False)
    assert await coordinator.running_debates("canary") == []
    await bob.say("bob", "Three")
    assert "canary" not in await store.dump()
    if reopened:
        bob = await coordinator.view(profile="bob").open_debate("r", "Which bird?")
    await bob.say("cy", "Four")
    assert [each.id for each in await coordinator.running_debates()] == ["r"]
    await bob.conclude("A wren", confidence=0.5)
    assert await coordinator.running_debates() == []
    details = await coordinator.debate_details("r")
    assert details.debate.topic == ("Which bird?" if reopened else "Which canary?")
    spoken = [(turn.round, turn.text) for turn in details.turns]
    assert spoken == [(1, "One"), (2, "Two"), (2, "Three"), (2, "Four")]
