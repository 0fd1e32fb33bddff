"""What a turn, `context` and then `observe`, may ask of the store and of the embedder."""

import re
from collections import Counter

import pytest

from continuum import Heat
from continuum.memory import inside
from continuum.stores.sql.program import FOLDER
from coordinator import MemoryCoordinator
from tests.costs import counted
from tests.helpers import WordEmbedder, keys

QUIET = {"flush_interval": 1e6, "sweep_interval": 1e6, "report_interval": 1e6}


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
async def coordinator(open_memory, embedder, monkeypatch):
    monkeypatch.setattr("continuum.engine.runtime._EMBED_INTERVAL", 1e6)
    memory = await open_memory(embedder=embedder, settings=QUIET, session="chat")
    return MemoryCoordinator(memory, background=False)


async def turn(coordinator, number):
    asked = f"How deep is lake number {number}?"
    context = await coordinator.context(asked)
    reply = {"role": "assistant", "content": f"Lake number {number} has {number + 7} metres."}
    await coordinator.observe([{"role": "user", "content": asked}, reply])
    return context


async def commits(coordinator):
    return (await inside(coordinator.memory)[0].sql.head("default")).seq


async def warmed_up(coordinator):
    for number in range(4):
        await turn(coordinator, number)
    await coordinator.memory.stats()
    await turn(coordinator, 4)


async def test_a_turn_is_one_commit_and_few_statements(coordinator, backend):
    await warmed_up(coordinator)
    before = await commits(coordinator)
    with counted() as costs:
        context = await turn(coordinator, 5)
    assert "lake number 4" in context.text.lower()
    assert await commits(coordinator) == before + 1
    assert await coordinator.cycle() == 6
    assert len(costs.statements) <= 17, costs.statements
    assert len(costs.commands) <= 6


async def test_each_message_is_embedded_once(coordinator, embedder):
    await warmed_up(coordinator)
    await coordinator.context("lakes")
    before = embedder.count
    for number in range(5, 15):
        await turn(coordinator, number)
    storage = inside(coordinator.memory)[0]
    while await storage.embed("default"):
        pass
    assert embedder.count - before == 20
    assert (await coordinator.memory.stats()).unembedded == 0


async def test_a_turn_that_is_read_while_cold_waits_for_no_vector(coordinator):
    await warmed_up(coordinator)
    while await inside(coordinator.memory)[0].embed("default"):
        pass
    await coordinator.run_cycle(100)
    assert (await coordinator.memory.stats()).heat["warm"] == 0
    await coordinator.context("How deep is lake number 3?")
    stats = await coordinator.memory.stats()
    assert stats.heat["warm"] > 0
    assert stats.unembedded == 0


async def test_a_query_s_vector_is_not_taken_for_a_document_s_if_the_two_differ(open_memory):
    class Prefixed(WordEmbedder):
        def embed_queries(self, texts):
            return WordEmbedder().embed([f"query {text}" for text in texts])

    embedder = Prefixed()
    coordinator = MemoryCoordinator(await open_memory(embedder=embedder), background=False)
    for number in range(3):
        await turn(coordinator, number)
    await coordinator.context("lakes")
    assert embedder.count == 6


async def test_other_profiles_cost_a_turn_nothing(coordinator):
    costs = []
    for profiles in (range(3), range(3, 60)):
        for number in profiles:
            await coordinator.view(profile=f"user{number}").run_cycle()
        own = coordinator.view(profile=f"own{len(costs)}")
        await turn(own, 0)
        with counted() as cost:
            await turn(own, 1)
            await own.run_cycle()
        costs.append(cost)
    assert costs[1].at_most(costs[0], 1.1)


async def chat(coordinator, turns):
    for _ in range(turns):
        said = {"role": "user", "content": f"Count to {await coordinator.cycle()}?"}
        await coordinator.observe([said])


@pytest.mark.parametrize("call", ["get", "search", "entries", "context", "bank"])
async def test_every_call_shows_the_moves_of_the_last_turn(coordinator, call):
    memory = coordinator.memory
    await memory.remember("The kiln is being repaired", key="kiln")

    async def is_hot():
        if call == "get":
            return (await memory.get("kiln", touch=False)).heat is Heat.HOT
        if call == "search":
            return bool(await memory.search("kiln", heat="hot", touch=False))
        if call == "entries":
            return "kiln" in await keys(memory, heat="hot")
        text = await coordinator.bank() if call == "bank" else (await coordinator.context("")).text
        return "kiln" in text

    await chat(coordinator, 9)
    assert await is_hot()
    await chat(coordinator, 1)
    assert not await is_hot()


async def test_reads_belong_to_their_cycles_however_late_they_are_written(coordinator):
    memory = coordinator.memory
    await memory.put("The kiln is being repaired", key="kiln", tier="slow")
    for _ in range(3):
        assert "kiln" not in (await coordinator.context("")).text
        await coordinator.context("Is the kiln being repaired?")
        await chat(coordinator, 1)
    assert "kiln" in (await coordinator.context("")).text
    storage, viewpoint = inside(memory)
    (record,) = await storage.find(viewpoint, "kiln", None)
    assert (record.state.recent, record.state.read_cycle) == ((0, 1, 2), 2)


async def test_a_kept_hot_set_follows_another_process(coordinator, open_memory):
    other = await open_memory()
    await coordinator.memory.remember("The kiln is being repaired", key="kiln")
    assert "repaired" in (await coordinator.context("")).text
    await other.update("kiln", "The kiln works")
    assert "works" in (await coordinator.context("")).text
    await other.put("The glaze is mixed", key="glaze", tier="medium")
    assert "glaze" in (await coordinator.context("")).text
    await other.erase(profile="default")
    assert (await coordinator.context("")).text == ""


def test_no_statement_takes_another_s_name():
    texts = [path.read_text() for path in FOLDER.glob("statements/*.sql")]
    names = Counter(re.findall(r"^-- name: (\S+)", "\n".join(texts), re.MULTILINE))
    assert names.most_common(1)[0][1] == 1, names.most_common(1)
