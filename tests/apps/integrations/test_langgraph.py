"""`ContinuumStore`, held against LangGraph's `InMemoryStore` and run in a compiled graph."""

import asyncio
import json
import random

import pytest
from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    PutOp,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore

from continuum import ContinuumError, InvalidInput, sync
from continuum.integrations.langgraph import ContinuumStore
from tests.helpers import WordEmbedder, keys

LABELS = ["a", "ab", "a/b", "a%2Fb", "北"]
NAMESPACES = sorted(
    [(x,) for x in LABELS] + [(x, y) for x in LABELS[:3] for y in LABELS[:3]] + [("a", "a", "北")]
)
KEYS = ["k", "", "a", "a/k", "/", "%00", "\0"]
ODD = [None, True, 1, 1.0, "1", "", [], [1, {"x": 2}], {}, {"x": {"y": 1}}, {"x": 2, "z": 0}]


def random_op(rng):
    namespace, key = rng.choice(NAMESPACES), rng.choice(KEYS)
    span = {"limit": rng.choice([0, 1, 3, 100]), "offset": rng.choice([0, 0, 1, 4])}
    match rng.choice(["put"] * 4 + ["delete", "get", "get", "search", "search", "list"]):
        case "put":
            odd = {"odd": rng.choice(ODD)} if rng.random() < 0.8 else {}
            return PutOp(namespace, key, {"n": rng.choice([1, 2.5, 9, 10, "10"]), **odd})
        case "delete":
            return PutOp(namespace, key, None)
        case "get":
            return GetOp(namespace, key)
        case "search":
            order = {rng.choice(["$gt", "$gte", "$lt", "$lte", "$eq", "$ne"]): rng.choice([2.5, 9])}
            odd = rng.choice([*ODD, {"$ne": None}, {"x": 2}, {"x": {"y": {"$eq": 1}}}])
            test = rng.choice([None, {"n": order}, {"odd": odd}, {"n": order, "odd": odd}])
            return SearchOp(namespace[: rng.randrange(3)], test, **span)
    conditions = tuple(
        MatchCondition(end, tuple(rng.choices([*LABELS, "*", "*"], k=rng.randint(1, 2))))
        for end in rng.sample(["prefix", "suffix"], rng.randrange(3))
    )
    return ListNamespacesOp(conditions, rng.choice([None, None, 1, 2]), **span)


def plain(result):
    if isinstance(result, Item):
        return result.namespace, result.key, json.dumps(result.value)
    return [plain(each) for each in result] if isinstance(result, list) else result


def expected(reference, ops):
    """`InMemoryStore` lists namespaces that hold nothing, so listings go to a copy without them."""
    occupied = InMemoryStore()
    occupied.batch(PutOp(i.namespace, i.key, i.value) for i in reference.search((), limit=9999))
    return [
        occupied.batch([op])[0] if isinstance(op, ListNamespacesOp) else result
        for op, result in zip(ops, reference.batch(ops), strict=True)
    ]


@pytest.mark.parametrize("seed", range(2))
async def test_random_operations_give_what_langgraph_s_own_store_gives(memory, seed):
    rng, store, reference = random.Random(seed), ContinuumStore(memory), InMemoryStore()
    # It orders namespaces by their first mention, and ours sorts them.
    reference.batch(GetOp(namespace, "k") for namespace in NAMESPACES)
    for _ in range(120):
        ops = [random_op(rng) for _ in range(rng.choice([1, 1, 6]))]
        got = await (store.abatch(ops) if seed else asyncio.to_thread(store.batch, ops))
        assert plain(got) == plain(expected(reference, ops)), ops
    assert len(reference.search((), limit=999)) > 30


async def test_json_comes_back_exactly(memory):
    store = ContinuumStore(memory)
    deep = json.loads("[" * 100 + "]" * 100)
    odd = {"z": [2**80, -0.0, 1.0, 1e-320, True], "a\0": "\0 \ud800 北\r\n", "": deep}
    for value in ({}, odd, {"big": "x" * 500_000}):
        await store.aput(("n",), "k", value)
        assert repr((await store.aget(("n",), "k")).value) == repr(value)


async def test_a_query_ranks_by_meaning_and_then_fills_the_page(open_memory):
    memory = await open_memory(embedder=WordEmbedder(synonyms={"hound": "dog"}))
    store = ContinuumStore(memory, fields=["text"])
    await store.aput(("u", "1"), "unindexed", {"text": "dog"}, index=False)
    await store.aput(("u", "1"), "other", {"text": "teapot", "note": "dog"})
    await store.aput(("u", "1"), "named", {"notes": [{"t": "a dog"}]}, index=["notes[*].t"])
    await store.aput(("u", "1"), "best", {"text": "dog"})
    await store.aput(("u", "10"), "stranger", {"text": "dog"})
    await memory.remember("dog")
    hits = await store.asearch(("u", "1"), query="hound")
    assert [hit.key for hit in hits] == ["best", "named", "unindexed", "other"]
    assert hits[0].score > hits[1].score > 0
    assert hits[2].score is hits[3].score is None
    pages = [await store.asearch(("u", "1"), query="hound", limit=1, offset=n) for n in range(5)]
    assert [hit.key for page in pages for hit in page] == [hit.key for hit in hits]


async def test_a_filter_applies_before_the_ranking_is_cut(memory):
    store = ContinuumStore(memory)
    await store.abatch(PutOp(("n",), str(n), {"text": "red dog", "n": n}) for n in range(80))
    await store.aput(("n",), "weak", {"text": "dog", "n": "unknown", "day": "2026-03-01"})
    for test in ({"n": "unknown"}, {"day": {"$gte": "2026-01-01"}}):
        (hit,) = await store.asearch(("n",), query="red dog", filter=test, limit=1)
        assert (hit.key, hit.score > 0) == ("weak", True)
    assert len(await store.asearch(("n",), filter={"n": {"$gte": 78}})) == 2


async def test_a_ttl_is_in_minutes_and_slides_on_read(memory, clock):
    store = ContinuumStore(memory, ttl={"default_ttl": 10})
    for name in ("got", "searched", "peeked"):
        await store.aput((name,), "k", {})
    await store.aput(("forever",), "k", {}, ttl=None)
    clock.advance(9 * 60)
    assert await store.aget(("got",), "k")
    assert await store.asearch(("searched",))
    assert await store.aget(("peeked",), "k", refresh_ttl=False)
    clock.advance(9 * 60)
    assert await store.alist_namespaces() == [("forever",), ("got",), ("searched",)]
    assert await store.aget(("peeked",), "k") is None
    clock.advance(2 * 60)
    assert [item.namespace for item in await store.asearch(())] == [("forever",)]


async def test_items_are_not_forgotten_and_keep_their_creation_time(memory, coordinator, clock):
    store = ContinuumStore(memory)
    await store.aput(("n",), "k", {"text": "old"})
    clock.advance(400 * 86400)
    await coordinator.run_cycle(1000)
    await coordinator.prune(1.0)
    assert (await store.asearch(("n",), query="old"))[0].score > 0
    await store.aput(("n",), "k", {"text": "new"})
    item = await store.aget(("n",), "k")
    assert (item.updated_at - item.created_at).days == 400
    for other in (memory.view(profile="other"), memory.view(namespace="other")):
        assert await ContinuumStore(other).asearch((), query="new") == []


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_bad_batch_names_its_fault_and_writes_nothing(memory):
    store = ContinuumStore(memory)
    faults = {
        "set is not JSON": PutOp(("n",), "k", {"x": {1}}),
        "namespace and key": PutOp(("n",), "k" * 600, {}),
        "ttl must be": PutOp(("n",), "k", {}, ttl=-1),
        "has no '.in'": SearchOp((), {"n": {"$in": [1]}}),
    }
    for message, op in faults.items():
        with pytest.raises(InvalidInput, match=message):
            await store.abatch([PutOp(("n",), "good", {}), op])
    with pytest.raises(InvalidNamespaceError):
        await store.abatch([PutOp(("n", ""), "k", {})])
    with pytest.raises(ContinuumError, match="await the async method"):
        store.put(("n",), "k", {})
    assert await keys(memory) == []


async def test_over_a_blocking_memory_both_halves_work_inside_a_loop():
    with sync.ContinuumMemory.open(":memory:", embedder=None) as memory:
        store = ContinuumStore(memory)
        store.put(("n",), "a", {"n": 1})
        await store.aput(("n",), "b", {"n": 2})
        assert plain(store.search(())) == plain(await store.asearch(()))
        assert len(store.search(())) == 2


GRAPH = """
import asyncio, sys
from langgraph.graph import START, MessagesState, StateGraph
import continuum, continuum.sync
from continuum.integrations.langgraph import ContinuumStore

def reply(state, runtime):
    said = state["messages"][-1].content
    known = [hit.value["text"] for hit in runtime.store.search(("ana",), query=said, limit=1)]
    runtime.store.put(("ana",), said, {"text": said})
    return {"messages": [("assistant", repr(known))]}

builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")

async def recall():
    async with continuum.ContinuumMemory.open(embedder=None) as memory:
        graph = builder.compile(store=ContinuumStore(memory))
        return await graph.ainvoke({"messages": ["which pizza?"]})

if sys.argv[1] == "tell":
    memory = continuum.sync.ContinuumMemory.open(embedder=None)
    graph = builder.compile(store=ContinuumStore(memory))
    for text in ("I am a plumber", "I love pizza"):
        state = graph.invoke({"messages": [text]})
else:
    state = asyncio.run(recall())
print(state["messages"][-1].content)
"""


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_a_compiled_graph_remembers_across_two_processes(store):
    for step, answer in (("tell", b"['I am a plumber']"), ("ask", b"['I love pizza']")):
        process = await store.spawn(GRAPH, step)
        assert ((await process.communicate())[0].strip(), process.returncode) == (answer, 0)
