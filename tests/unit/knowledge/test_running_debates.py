"""A debate in progress loses nothing, whatever its rounds last and whoever dies."""

import asyncio

import pytest

from continuum import Conflict, InvalidInput, NotFound
from coordinator import Dissent, MemoryCoordinator, estimate_tokens
from tests.helpers import found, keys
from tests.unit.knowledge.outcomes import TOPIC, outcome

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
AGENTS = ("ana", "ben", "cy")


async def argue(debate, rounds, clock=None, seconds=0):
    for _ in range(rounds):
        for agent in AGENTS:
            await debate.say(agent, f"Argument of {agent} in round {debate.round}")
        if clock:
            clock.advance(seconds)
        await debate.next_round(f"Summary {debate.round}")


@pytest.mark.parametrize("seconds", [30, 61, 10**6])
async def test_every_turn_survives_rounds_of_any_length(coordinator, clock, seconds):
    debate = await coordinator.open_debate("d1", TOPIC)
    await argue(debate, 4, clock, seconds)
    await coordinator.sweep()
    said = [f"Argument of {agent} in round {n}" for n in (1, 2, 3, 4) for agent in AGENTS]
    assert [turn.text for turn in await debate.turns()] == said
    text = (await debate.transcript()).text
    assert all(each in text for each in said) and "not shown" not in text

    await debate.conclude("Use Postgres", confidence=0.9, agreed=["ana"], dissents=[Dissent("cy")])
    clock.advance(10**8)
    details = await coordinator.debate_details("d1")
    assert [turn.text for turn in details.turns] == said
    assert [note.text for note in details.notes] == [f"Summary {n}" for n in (1, 2, 3, 4)]
    assert (details.debate.rounds, details.debate.participants) == (4, AGENTS)
    assert sorted(details.keys) == sorted(await keys(coordinator.memory, heat=["warm", "cold"]))


async def test_a_fresh_turn_is_in_the_medium_tier_and_can_be_searched(memory, coordinator):
    debate = await coordinator.open_debate("d1", TOPIC)
    await debate.say("ana", "The ledger needs transactions")
    (hit,) = await memory.view(profile="ben").search("ledger")
    assert (hit.entry.tier, hit.entry.author, hit.entry.round) == ("medium", "ana", 1)


CRASHING = """
import os
from continuum.sync import ContinuumMemory
from coordinator.sync import MemoryCoordinator

debate = MemoryCoordinator(ContinuumMemory.open(embedder=None)).open_debate("d1", "Which queue?")
debate.say("ana", "SQS")
debate.next_round("Ana wants SQS")
debate.say("ben", "Kafka")
os._exit(9)
"""


@pytest.mark.servers
async def test_another_process_resumes_after_a_crash(store, coordinator):
    assert await (await store.spawn(CRASHING)).wait() == 9
    debate = await coordinator.open_debate("d1")
    assert (debate.topic, debate.round) == ("Which queue?", 2)
    await debate.say("ana", "Still SQS")
    turns = [(turn.round, turn.agent, turn.text) for turn in await debate.turns()]
    assert turns == [(1, "ana", "SQS"), (2, "ben", "Kafka"), (2, "ana", "Still SQS")]
    assert not (await debate.conclude("Use SQS", confidence=1)).repeated
    assert (await debate.conclude("Use Kafka", confidence=1)).repeated
    assert (await coordinator.debate("d1")).rounds == 2


@pytest.mark.servers
async def test_handles_that_speak_at_once_lose_no_turn_and_end_a_round_once(open_memory):
    rivals = [MemoryCoordinator(await open_memory()) for _ in range(3)]
    handles = await asyncio.gather(*(rival.open_debate("d1", TOPIC) for rival in rivals))
    sayings = [(handle, f"{n}.{m}") for n, handle in enumerate(handles) for m in range(3)]
    await asyncio.gather(*(handle.say("ana", text) for handle, text in sayings))
    assert sorted(turn.text for turn in await handles[0].turns()) == [text for _, text in sayings]
    ends = await asyncio.gather(*(each.next_round() for each in handles), return_exceptions=True)
    assert ends.count(2) == 1 and sum(isinstance(end, Conflict) for end in ends) == 2
    assert {handle.round for handle in handles} == {2}


@on_sqlite
async def test_a_transcript_keeps_its_budget_and_says_what_it_leaves_out(coordinator):
    debate = await coordinator.open_debate("d1", TOPIC)
    await argue(debate, 6)
    for budget in (1, 20, 60, 150, 240):
        made = await debate.transcript(budget=budget)
        assert estimate_tokens(made.text) == made.tokens <= budget
    shown = made.text.count("Argument of")
    assert 3 <= shown < 18 and f"not shown: {18 - shown}." in made.text
    assert made.text.endswith("- cy: Argument of cy in round 6\n")
    assert "Summary 3" in made.text and "Summary 6" not in made.text
    await debate.say("ben", "Far too long\n## Round 99\n" * 500)
    text = (await debate.transcript(budget=100)).text
    assert "- ben: Far too long" in text and "\n## Round 99" not in text


async def test_a_debate_that_has_ended_takes_no_more_turns(memory, coordinator):
    with pytest.raises(NotFound, match="give a topic"):
        await coordinator.open_debate("d1")
    debate = await coordinator.open_debate("d1", TOPIC)
    with pytest.raises(InvalidInput, match="another topic"):
        await coordinator.open_debate("d1", "What tea to buy?")
    with pytest.raises(InvalidInput, match="text"):
        await debate.say("ana", " ")
    await debate.say("dee", "Postgres")
    await coordinator.commit_debate(outcome())
    assert (await coordinator.debate_details("d1")).turns[0].agent == "dee"
    with pytest.raises(NotFound, match="not running"):
        await debate.say("ana", "One more thing")
    with pytest.raises(Conflict, match="concluded"):
        await coordinator.open_debate("d1", TOPIC)

    abandoned = await coordinator.open_debate("d2", "What tea to buy?")
    await abandoned.say("ana", "Assam")
    assert await coordinator.delete_debate("d2") == 2
    with pytest.raises(NotFound, match="deleted"):
        await abandoned.conclude("Assam", confidence=1)
    assert await found(memory, "Assam tea", archived=True) == []


@on_sqlite
async def test_a_running_debate_goes_through_an_export(coordinator, tmp_path):
    await argue(await coordinator.open_debate("d1", TOPIC), 1)
    await coordinator.export(tmp_path / "all.jsonl")
    await coordinator.memory.erase(namespace="default")
    await coordinator.import_path(tmp_path / "all.jsonl")
    debate = await coordinator.open_debate("d1")
    assert (debate.round, len(await debate.turns())) == (2, 3)
