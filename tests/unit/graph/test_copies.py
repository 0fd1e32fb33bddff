"""Cypher, the Neo4j copy and exported files."""

import asyncio
import socket
import subprocess
import sys

import neo4j
import networkx
import pytest

from continuum import InvalidInput, TierUnavailable
from continuum.graph import SyncReport, cypher
from tests.services import free_port

ODD = "é \"q\" 'q' <b>&\n]--> `x` \\"
PASSWORD = "only-for-this-test"
# ArcadeDB stands in for Neo4j: it serves Bolt to the official driver, on loopback.
BOLT_SERVER = """
import os, sys, arcadedb_embedded as arcade
config = {"host": "127.0.0.1", "http_port": int(sys.argv[1]), "bolt_port": int(sys.argv[2]),
          "server_plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin"}
server = arcade.create_server("databases", sys.argv[3], config)
server.start()
server.create_database("copy")
print("\\nREADY", flush=True)
sys.stdin.read()
os._exit(0)
"""
pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


@pytest.fixture
async def filled(memory):
    graph = memory.graph
    await graph.add_node("Function", "a", properties={"line": 3, "unresolved": ["x", "y"]})
    await graph.add_node("Function", "b", name=ODD, properties={"size": 1, "name": "hidden"})
    await graph.add_node("Order", "c", properties={"size": {"deep": [1]}})
    await graph.add_edge("a", "CALLS", "b", properties={"weight": 0.5})
    await graph.add_edge("b", "READS", "c")
    await memory.view(profile="other").graph.add_node("Function", "private", scope="persistent")
    await memory.view(namespace="other").graph.add_node("Function", "foreign")
    return graph


async def test_cypher_reads_a_current_copy_of_what_the_view_sees(filled):
    table = await filled.cypher("MATCH (n) RETURN n.key AS key, n.name, n.unresolved ORDER BY key;")
    assert table.columns[0] == "key"
    assert table.rows == (("a", "a", ["x", "y"]), ("b", ODD, None), ("c", "c", None))
    query = "MATCH (a {key: $k})-[r:CALLS]->()-[*1..3]->(c) // call\nRETURN r.weight, a.line, c"
    ((weight, line, node),) = (await filled.cypher(query, {"k": "a"})).rows
    assert (weight, line, node["label"], node["size"]) == (0.5, 3, "Order", '{"deep":[1]}')
    assert (await filled.cypher("MATCH (p:Plan)-[:PROPOSED]->() RETURN p")).rows == ()
    assert (await filled.cypher("MATCH (n) RETURN n.key", limit=2)).truncated
    for bad, cause in {
        "MATCH (n) DETACH DELETE n": "read-only",
        "MATCH (n RETURN": "Parser",
    }.items():
        with pytest.raises(InvalidInput, match=cause):
            await filled.cypher(bad)
    assert (await filled.cypher("MATCH (n) RETURN count(*)")).rows == ((3,),)
    with pytest.raises(InvalidInput, match="stopped"):
        await filled.cypher("MATCH (a), (b), (c) RETURN count(*)", timeout=1e-6)
    await filled.delete_node("c")
    assert (await filled.cypher("MATCH (n) RETURN count(*)")).rows == ((2,),)


async def test_cypher_loads_thousands_of_nodes_of_one_label(coordinator, memory):
    async with coordinator.transaction() as tx:
        for n in range(4500):
            tx.add_node("Function", f"f{n}", properties={"line": n, "unresolved": ["x"] * (n % 3)})
    table = await memory.graph.cypher("MATCH (f) RETURN sum(f.line), sum(size(f.unresolved))")
    assert table.rows == ((sum(range(4500)), 4500),)


async def test_cypher_reaches_no_file_or_socket(filled, tmp_path):
    secret, out = tmp_path / "secret.csv", tmp_path / "out.csv"
    secret.write_text("CANARY,1\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        reaching = [
            f"LOAD FROM '{secret}' RETURN *",
            f"WITH 1 AS x /* ' */ load from '{secret}' RETURN *",
            f"COPY (MATCH (n) RETURN n.key) TO '{out}'",
            f"INSTALL json FROM 'http://127.0.0.1:{listener.getsockname()[1]}/'",
        ]
        for query in (*reaching, "RETURN 1; RETURN 2", "WITH 1 AS x CALL show_tables() RETURN *"):
            with pytest.raises(InvalidInput, match=r"only reads|not allowed|one statement"):
                await filled.cypher(query)
        # The process holds by itself too, without the check of the query's text.
        engine = await cypher.loaded(filled._reader)
        for query in reaching[:3]:
            assert "error" in await engine.ask((query, {}, 10), 60)
        engine.end()
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not out.exists()


async def test_exports_keep_text_as_text(filled, tmp_path):
    await filled.export(tmp_path / "g.graphml")
    read = networkx.read_graphml(tmp_path / "g.graphml")
    found = {(data["label"], data["name"]) for _, data in read.nodes(data=True)}
    assert found == {("Function", "a"), ("Function", ODD), ("Order", "c")}
    assert sorted(data["label"] for *_, data in read.edges(data=True)) == ["CALLS", "READS"]
    await filled.export(tmp_path / "g.mmd", around="a", depth=1)
    lines = (tmp_path / "g.mmd").read_text("utf-8").splitlines()
    assert (len(lines), lines[-1]) == (4, '  n0 -->|"CALLS"| n1')
    assert lines[2].count('"') == 2 and "<" not in lines[2]
    for path, cause in (("g.txt", "must end in"), ("no/g.mmd", "cannot be written")):
        with pytest.raises(InvalidInput, match=cause):
            await filled.export(tmp_path / path)


@pytest.fixture
async def bolt(tmp_path):
    port = free_port()
    command = [sys.executable, "-c", BOLT_SERVER, str(free_port()), str(port), PASSWORD]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe, text=True) as server:
        try:
            assert await asyncio.to_thread(lambda: "READY\n" in server.stdout)
            yield f"bolt://127.0.0.1:{port}"
        finally:
            server.kill()


async def test_sync_writes_only_what_differs_and_deletes(filled, memory, bolt):
    login = {"user": "root", "password": PASSWORD, "database": "copy"}

    async def copied(query):
        options = {"auth": ("root", PASSWORD), "telemetry_disabled": True}
        async with neo4j.AsyncGraphDatabase.driver(bolt, **options) as driver:
            found = await driver.execute_query(query, database_="copy")
        return sorted(tuple(record) for record in found.records)

    assert await filled.sync(bolt, **login) == SyncReport(3, 0, 2, 0)
    assert await memory.view(namespace="other").graph.sync(bolt, **login) == SyncReport(1, 0, 0, 0)
    assert await filled.sync(bolt, **login) == SyncReport(0, 0, 0, 0)
    calls = "MATCH (a:Function)-[r:CALLS]->(b) RETURN a.line, r.weight, b.name"
    assert await copied(calls) == [(3, 0.5, ODD)]
    await filled.add_node("Function", "a")
    await filled.delete_node("c")
    assert await filled.sync(bolt, **login) == SyncReport(1, 1, 0, 1)
    assert await copied(calls) == [(None, 0.5, ODD)]
    await memory.erase(namespace="default")
    assert await filled.sync(bolt, **login) == SyncReport(0, 2, 0, 1)
    assert await copied("MATCH (n:Continuum) RETURN n.key") == [("foreign",)]
    with pytest.raises(InvalidInput, match="password"):
        await filled.sync(bolt, **login | {"password": "wrong"})


async def test_sync_says_what_is_wrong_without_the_password(filled):
    with pytest.raises(InvalidInput, match="bolt://"):
        await filled.sync("not a url")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(TierUnavailable, match="cannot be reached") as raised:
            await filled.sync(f"bolt://neo4j:{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}")
    assert PASSWORD not in str(raised.value)
