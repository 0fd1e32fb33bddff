"""Nodes, edges and links on every backend: who sees them, and what removes them."""

import json
import re

import pytest

from continuum import Conflict, InvalidInput, NotFound
from continuum.graph.graph import dump, relevant_lines, restoring
from continuum.memory import inside
from continuum.stores.sql.program import statements
from tests.helpers import WordEmbedder, keys

pytestmark = pytest.mark.servers


def names(found):
    return [getattr(each, "node", each).name for each in found]


async def chain(graph, *pairs, label="Function", type="CALLS"):
    for key in dict.fromkeys("".join(pairs)):
        await graph.add_node(label, key)
    for source, target in pairs:
        await graph.add_edge(source, type, target)


async def test_walks_end_on_cycles_and_give_the_nearest_first(memory):
    graph = memory.graph
    await chain(graph, "ab", "bc", "ca", "cd", "dd")
    found = await graph.callees("a", depth=100)
    assert [(r.node.name, r.depth) for r in found] == [("b", 1), ("c", 2), ("a", 3), ("d", 3)]
    assert names(await graph.callers("d")) == ["c", "d"]
    assert names(await graph.callees("a", depth=9, limit=2)) == ["b", "c"]
    near = await graph.neighbours("c", limit=2)
    assert (names(near.nodes), len(near.edges), near.truncated) == (["c", "a", "b"], 2, True)


async def test_paths_are_all_the_shortest_ones(memory):
    graph = memory.graph
    await chain(graph, "ab", "ac", "bd", "cd", "de", "ax", "xy", "yz", "ze", "ea")

    async def routes(*ends, **options):
        return sorted("".join(names(path.nodes)) for path in await graph.paths(*ends, **options))

    assert await routes("a", "e") == ["abde", "acde"]
    assert await routes("a", "e", depth=2) == []
    assert await routes("a", "e", direction="both") == ["ae"]
    assert await routes("d", "a", direction="in") == ["dba", "dca"]
    assert await routes("a", "a") == ["a"]


async def test_a_transaction_takes_entries_and_graph_together_or_not_at_all(memory, coordinator):
    async def write(**condition):
        async with coordinator.transaction() as tx:
            api, db = tx.add_node("Service", "api"), tx.add_node("Service", "db")
            tx.add_edge(api, "USES", db, properties={"port": 5432})
            tx.put("The API needs the database", key="k", tier="slow", **condition)
            tx.put("a draft", key="d", tier="medium")
            tx.link("k", api)
        return tx.results

    with pytest.raises(Conflict):
        await write(if_version=7)
    with pytest.raises(NotFound):
        async with coordinator.transaction() as tx:
            tx.put("lost", key="lost", tier="slow")
            tx.add_edge(tx.add_node("Service", "api"), "USES", "no such id")
    assert ((await memory.graph.stats()).nodes, await keys(memory)) == ({}, [])
    results = await write()
    assert [getattr(result, "key", result) for result in results] == [*[True] * 3, "k", "d", True]
    assert [entry.key for entry in await memory.graph.entries("api")] == ["k"]
    assert names(await memory.graph.links("k")) == ["api"]
    assert (await memory.graph.neighbours("db")).edges[0].properties == {"port": 5432}


async def test_nothing_crosses_a_namespace_or_leaves_its_profile(memory, coordinator):
    graph, other = memory.graph, memory.view(profile="other")
    await chain(graph, "ab")
    secret = await graph.add_node("Function", "secret", scope="persistent")
    await graph.add_edge("a", "CALLS", secret)
    await memory.remember("private note", key="note")
    await graph.link("note", "a")
    assert await memory.view(namespace="elsewhere").graph.node("a") is None
    assert names(await other.graph.callees("a")) == ["b"]
    assert (await other.graph.node(secret.id), await other.graph.find("secret")) == (None, [])
    assert await other.graph.entries("a") == []
    assert (await other.graph.stats()).edges == {"CALLS": 1}
    async with coordinator.view(profile="other").transaction() as tx:
        tx.delete_edge(await graph.node("a"), "CALLS", secret)
        tx.delete_node(secret)
    assert names(await graph.callees("a")) == ["b", "secret"]


async def test_an_expired_node_stays_only_while_a_live_entry_links_to_it(memory, clock, store):
    graph = memory.graph
    for key in ("loose", "held"):
        await graph.add_node("Note", key, ttl=10)
    await graph.add_edge("held", "SEES", "loose")
    await memory.remember("keeps it", key="k", ttl=100)
    await graph.link("k", "held")
    clock.advance(11)
    assert await graph.node("loose") is None
    assert (await graph.node("held")).gone
    assert await graph.collect() == 1
    clock.advance(100)
    assert await graph.collect() == 1
    for table in ("nodes", "edges", "links"):
        assert await store.query(f"SELECT count(*) FROM continuum_{table}") == [(0,)]


async def test_a_link_goes_with_its_entry_and_survives_an_edit(memory):
    graph = memory.graph
    await graph.add_node("Service", "api")
    await memory.remember("one", key="k")
    await graph.link("k", "api")
    await memory.update("k", "two")
    assert [entry.content for entry in await graph.entries("api")] == ["two"]
    await memory.delete("k")
    await memory.remember("unrelated", key="k")
    assert await graph.entries("api") == []
    await graph.link("k", "api")
    assert [await graph.unlink("k", "api"), await graph.unlink("k", "api")] == [True, False]


@pytest.mark.parametrize("field", ["namespace", "profile", "session"])
async def test_erasing_leaves_no_residue(open_memory, store, field):
    memory = await open_memory(embedder=WordEmbedder())
    await chain(memory.graph, "ab")
    writer = memory.view(**{field: "gone"})
    await chain(writer.graph, "xy")
    await writer.graph.add_node("Function", "CANARY", properties={"doc": "CANARY"})
    await writer.graph.add_edge("x", "CANARY", "CANARY")
    if field != "namespace":
        await writer.graph.add_edge("a", "SEES", "b", properties={"why": "CANARY"})
    await writer.graph.record_plan("CANARY task", "CANARY plan", goal="CANARY", feature="CANARY")
    await writer.graph.similar("x")
    await memory.erase(**{field: "gone"})
    assert "canary" not in (await store.dump()).lower()
    assert await store.query("SELECT count(*) FROM continuum_node_vectors") == [
        (0 if field == "namespace" else 2,)
    ]
    stats = await memory.graph.stats()
    assert (stats.nodes, stats.edges) == ({"Function": 2}, {"CALLS": 1})


async def test_a_dump_goes_back_into_another_namespace(memory):
    await chain(memory.graph, "ab")
    await memory.view(profile="other").graph.add_node("Note", "n", scope="persistent", ttl=50)
    copy = memory.view(namespace="copy")
    for each in (memory, copy):
        await each.remember("about a", key="k")
    await memory.graph.link("k", "a")
    items = json.loads(json.dumps([item async for item in dump(memory.graph, all_profiles=True)]))
    assert [item["type"] for item in items] == ["node"] * 3 + ["edge", "link"]
    storage, viewpoint = inside(copy)
    await storage.write(viewpoint, [restoring(copy.graph, item) for item in items])
    assert [item async for item in dump(copy.graph, all_profiles=True)] == items
    assert len([item async for item in dump(copy.graph, all_profiles=False)]) == 4
    with pytest.raises(InvalidInput, match="does not fit"):
        restoring(copy.graph, items[0] | {"key": "changed"})


async def test_nodes_are_found_by_words_and_by_meaning(open_memory):
    graph = (await open_memory(embedder=WordEmbedder(synonyms={"erase": "delete"}))).graph
    for key in ("delete", "erase", "parse_config", "parseConfigFile", "render"):
        await graph.add_node("Function", key)
    await graph.add_edge("render", "CALLS", "parse_config")
    assert names(await graph.find("parsing the config")) == ["parse_config", "parseConfigFile"]
    assert await graph.find("banana") == []
    assert names(await graph.similar("delete", limit=1)) == ["erase"]
    assert (await relevant_lines(graph, "fix parse_config"))[0] == (
        "Function parse_config; called by render"
    )


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_bad_input_names_its_cause(memory):
    graph = memory.graph
    await graph.add_node("A", "twin")
    await graph.add_node("B", "twin")
    await memory.put("fast", key="fast")
    for cause, call in {
        "label must": lambda: graph.add_node("two words", "k"),
        "key holds a NUL": lambda: graph.add_node("A", "a\0b"),
        "properties": lambda: graph.add_node("A", "k", properties={"x": object()}),
        "scope must": lambda: graph.add_node("A", "k", scope="session"),
        "A:twin, B:twin": lambda: graph.neighbours("twin"),
        "type must": lambda: graph.add_edge("A:twin", "a-b", "B:twin"),
        "depth": lambda: graph.neighbours("A:twin", depth=0),
        "direction": lambda: graph.neighbours("A:twin", direction="up"),
        "no Function": lambda: graph.callers("nothing"),
        "durable": lambda: graph.link("fast", "A:twin"),
    }.items():
        with pytest.raises(InvalidInput, match=cause):
            await call()
    assert (await graph.stats()).nodes == {"A": 1, "B": 1}


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_no_step_of_a_walk_or_a_delete_scans_its_namespace(memory, store):
    for name in (
        *("nodes", "nodes_named", "nodes_keyed", "node_links", "entry_links", "owned_nodes"),
        *("edges_from", "edges_to", "typed_edges_from", "typed_edges_to", "held_nodes"),
        *("drop_edges_from", "drop_edges_to", "drop_node_links", "drop_entry_links"),
        *("copy_edges_from", "copy_edges_to", "copy_links", "lapsed_nodes"),
    ):
        text = re.sub(
            r"= ANY\(\$\d\)", "IN (SELECT value FROM json_each('[]'))", statements("sqlite")[name]
        )
        plan = await store.query("EXPLAIN QUERY PLAN " + re.sub(r"\$\d", "'1'", text))
        steps = [step for *_, step in plan if "json_each" not in step]
        assert not [s for s in steps if s.startswith("SCAN") or s.endswith("(namespace=?)")], name
