"""The second release's conversations go on under today's rules, from its stores and its export."""

import pytest

from coordinator import MemoryCoordinator
from tests.helpers import content, found
from tests.release import conversations, recorded
from tests.release.conversations import DISUSED, HISTORY, RULE


@pytest.fixture(params=["store", "export"])
async def coordinator(request, store):
    release = recorded.RELEASES[1]
    if request.param == "store":
        await recorded.load(release, store)
    async with recorded.opened(store) as memory:
        coordinator = MemoryCoordinator(memory, background=False)
        if request.param == "export":
            await coordinator.import_path(release / "export.jsonl")
        yield coordinator.view(namespace=conversations.NAMESPACE)


async def turns(coordinator):
    return [entry.content async for entry in coordinator.memory.entries(tags="turn")]


async def test_what_was_archived_for_disuse_is_found_and_what_was_pruned_is_not(coordinator):
    ida = coordinator.view(profile="ida")
    assert (await ida.memory.stats()).heat["forgotten"] == 4
    assert DISUSED in (await ida.context("Can I take penicillin for this sore throat?")).text
    assert await found(ida.memory, "Who has my spare umbrella, hat and coat?") == ["spare-key"]
    assert (await ida.memory.get("status")).heat == "warm"
    assert await ida.memory.get("pruned") is None
    assert await found(ida.memory, "kettle second floor", all_tiers=True) == []


async def test_a_history_sent_again_brings_nothing_back(coordinator):
    before = await turns(coordinator)
    more = [{"role": "user", "content": "Where were we?"}]
    seen = await coordinator.observe([*HISTORY, *more], session="first")
    assert seen.known == len(HISTORY)
    assert await turns(coordinator) == [*before, "Where were we?"]


async def test_turns_follow_their_findings(coordinator, store):
    memory = coordinator.memory
    (rule,) = [entry async for entry in memory.entries(tags="extracted")]
    (replaced,) = [entry async for entry in memory.entries(tags="extracted", heat="forgotten")]
    restored = await coordinator.restore(replaced.key)
    assert (restored.tier, restored.heat) == ("slow", "hot")
    assert HISTORY[2]["content"] in await turns(coordinator)

    assert rule.content == RULE
    await memory.delete(rule.key)
    assert (await turns(coordinator))[:2] == ["My dog is called Rex.", "Hello to Rex."]
    assert "peanuts" not in await store.dump()
    (source,) = (await coordinator.provenance(replaced.key)).turns
    await memory.delete(source.key)
    assert await content(memory, replaced.key) is None


async def test_a_running_debate_goes_on_and_a_saved_index_is_searched(coordinator):
    debate = await coordinator.open_debate("queue")
    await debate.say("ana", "We run Kafka already")
    await debate.conclude("Use Kafka", confidence=0.8)
    assert len((await coordinator.debate_details("queue")).turns) == 3
    hits = await coordinator.memory.view(profile="notes").search("p217x")
    assert hits[0].entry.content == "Shelf 217 holds part p217x"
