"""`continuum mcp`, driven by the official SDK's client."""

import asyncio
import json
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from coordinator.admin.access_tokens import Tokens
from coordinator.apps.mcp.server import BANK, DEFER_SECONDS, TURN_SECONDS, CycleTimer, build
from coordinator.budget import estimate_tokens
from tests.stores import ROOT

COMMAND = ["-m", "coordinator.apps.cli", "mcp", "--embedder", "none"]
WRITING = {"remember", "update", "forget", "forget_topic", "supersede", "retract", "restore"}
embedded = pytest.mark.parametrize("backend", ["sqlite"])


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def recalled(client, query, **options):
    return [
        hit["content"] for hit in (await call(client, "search", query=query, **options))["hits"]
    ]


async def tools(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


@embedded
async def test_a_subprocess_stores_restarts_and_recalls(store, coordinator):
    server = StdioServerParameters(
        command=sys.executable, args=COMMAND, env=store.environment, cwd=ROOT
    )
    async with Client(server) as client:
        await call(client, "remember", content="We chose Postgres", kind="decision")
    async with Client(server, mode="legacy") as client:
        assert await recalled(client, "postgres") == ["We chose Postgres"]
        assert "We chose Postgres" in (await client.read_resource(BANK)).contents[0].text
    assert await coordinator.cycle() == 2


@embedded
async def test_only_the_protocol_reaches_stdout_and_the_end_of_input_ends_it(store, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "search", "arguments": {"query": "a"}},
        },
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = store.environment | {"CONTINUUM_MINILM_PATH": str(tmp_path)}  # makes it warn
    process = await asyncio.create_subprocess_exec(
        sys.executable, *COMMAND[:3], env=environment, cwd=ROOT, **pipes
    )
    for message in messages:
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        if "id" in message:
            reply = json.loads(await process.stdout.readline())
            assert (reply["id"], "result" in reply) == (message["id"], True)
    rest, errors = await process.communicate(b"\n")
    assert (rest, process.returncode) == (b"", 0)
    assert b"keyword only" in errors


@embedded
async def test_ctrl_c_ends_it_while_its_input_is_open(store):
    process = await store.spawn("from coordinator.apps.cli import main; main()", *COMMAND[2:])
    process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
    await process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert await process.wait() == 130
    process.stdin.close()


async def test_the_tools_store_correct_brief_and_forget(coordinator, memory):
    async with Client(build(coordinator, writable=True)) as client:
        stored = await call(client, "remember", content="CI is red", kind="blocker", tags=["ci"])
        key = stored["key"]
        await call(client, "remember", content='["CI"]', key="null", shared=True)
        assert (await memory.view(profile="other").get("null")).content == '["CI"]'
        assert await recalled(client, "CI", kinds=["blocker"], tags=["ci"]) == ["CI is red"]
        assert f"[{key}] CI is red" in (await call(client, "context", task="ship"))["result"]
        assert (await call(client, "update", key="null", content="null"))["content"] == "null"
        changed = await call(client, "update", key=key, content="CI is slow", resolve=True)
        assert (changed["tags"], changed["resolved"]) == (["ci"], True)
        assert await recalled(client, "slow") == ["CI is slow"]
        assert (await call(client, "forget_topic", topic="slow CI"))["matches"][0]["key"] == key
        await call(client, "forget_topic", topic="slow CI", mode="retract")
        assert await recalled(client, "slow") == []
        await call(client, "forget", key=key)
        assert await memory.history(key) == []
        assert "no entry with the key" in await refusal(client, "forget", key=key)
        assert "content is empty" in await refusal(client, "remember", content=" ")
        assert "decision" in await refusal(client, "remember", content="x", kind="store_item")


@embedded
async def test_the_user_profile_has_this_users_facts_with_their_keys(coordinator):
    said = {"role": "user", "content": "I am allergic to peanuts."}
    (finding,) = (await coordinator.observe([said])).findings
    await coordinator.view(profile="other").observe([said | {"content": "I am allergic to cats."}])
    async with Client(build(coordinator, writable=False)) as client:
        profile = (await call(client, "user_profile"))["result"]
        assert f"[{finding.key}]" in profile and "peanuts" in profile and "cats" not in profile
        assert "peanuts" not in (await call(client, "user_profile", budget=3))["result"]
        assert "budget" in await refusal(client, "user_profile", budget=0)


@embedded
async def test_a_search_is_bounded_and_get_reads_the_rest(coordinator, memory):
    texts = [f"Walrus report {n}. " + "The herd moved north again. " * 700 for n in range(12)]
    for text in (*texts, "A walrus is short."):
        await memory.remember(text)
    async with Client(build(coordinator, writable=False)) as client:
        for options, budget in (({"limit": 13}, 2000), ({"budget": 300}, 300)):
            result = await client.call_tool("search", {"query": "walrus", **options})
            assert budget / 2 < estimate_tokens(result.content[0].text) <= budget
        assert result.structured_content["left_out"] > 0
        assert "A walrus is short." in await recalled(client, "walrus", limit=13)
        (hit,) = (await call(client, "search", query="report 7", limit=1))["hits"]
        assert hit["truncated"]
        late = await memory.remember(f"{texts[0]} A narwhal was seen. {texts[0]}")
        (passage,) = (await call(client, "search", query="narwhal", budget=400))["hits"]
        assert "A narwhal was seen." in passage["content"]
        assert late.content[passage["offset"] :].startswith(passage["content"])
        pages = [await call(client, "get", key=hit["key"])]
        while "next_offset" in pages[-1]:
            pages.append(await call(client, "get", key=hit["key"], offset=pages[-1]["next_offset"]))
        assert (len(pages), "".join(page["content"] for page in pages)) == (3, texts[7])
        assert "past the end" in await refusal(client, "get", key=hit["key"], offset=10**6)
        assert "no entry" in await refusal(client, "get", key="absent")


@embedded
async def test_arguments_as_models_send_them(coordinator, memory):
    async with Client(build(coordinator, writable=True)) as client:
        old = {"tags": "travel, rail", "kind": None, "occurred_at": "2020-03-14", "ttl": "2h"}
        stored = await call(client, "remember", content="Took a train", **old)
        await call(client, "remember", content="Missed a train", tags='["travel"]', ttl=60)
        entry = await memory.get(stored["key"])
        assert (set(entry.tags), str(entry.occurred_at.date())) == (
            {"travel", "rail"},
            "2020-03-14",
        )
        assert (entry.expires_at - entry.created_at).total_seconds() == 7200
        loose = {"tags": "travel", "kinds": "fact", "limit": None}
        assert len(await recalled(client, "train", **loose)) == 2
        assert await recalled(client, "train", since="2021-01-01") == ["Missed a train"]
        assert await recalled(client, "train", until="2021-01-01") == ["Took a train"]
        assert "not a date" in await refusal(client, "search", query="train", since="lately")
        unknown = await refusal(client, "remember", content="x", importance=3)
        assert "no argument 'importance'. It takes: content, kind" in unknown


@embedded
async def test_a_credential_is_refused_but_not_a_hash_or_an_id(coordinator, memory):
    fine = (
        "Token fix c7a534e7b93622cf4807a290fba0952e5e461f2e, 123e4567-e89b-12d3-a456-426614174000"
    )
    async with Client(build(coordinator, writable=True)) as client:
        key = (await call(client, "remember", content=fine))["key"]
        for tool, more in (("remember", {}), ("update", {"key": key})):
            said = await refusal(client, tool, content="Run redis-cli -a swordfish", **more)
            assert "a command with a password" in said
            assert "swordfish" not in said
    assert [entry.content async for entry in memory.entries()] == [fine]


@embedded
async def test_private_text_is_refused(coordinator, memory):
    text = "<private>For Zorblax</private>"
    async with Client(build(coordinator, writable=True)) as client:
        key = (await call(client, "remember", content="Invoices are PDF."))["key"]
        for tool, arguments in (
            ("remember", {"content": f"Invoices are XML. {text}"}),
            ("update", {"key": key, "content": text}),
            ("retract", {"key": key, "reason": text}),
        ):
            assert "marked as private" in await refusal(client, tool, **arguments)
    assert [entry.content async for entry in memory.entries()] == ["Invoices are PDF."]


@embedded
@pytest.mark.parametrize(("writable", "heat"), [(True, "warm"), (False, "hot")])
async def test_with_mcp_alone_entries_cool_unless_it_is_read_only(
    coordinator, memory, writable, heat
):
    note = await memory.remember("The lobby was repainted")
    async with Client(build(coordinator, writable=writable)) as client:
        for _ in range(13):
            await call(client, "context", task="fix the parser")
    assert await coordinator.cycle() == (12 if writable else 0)
    assert (await memory.get(note.key, touch=False)).heat == heat


@embedded
async def test_the_server_leaves_cycles_to_whoever_else_runs_them(coordinator):
    now = [0.0]
    turns = CycleTimer(coordinator, lambda: now[0])

    async def cycle_after_a_call(seconds):
        now[0] += seconds
        await turns.before_call(starts_turn=False)
        return await coordinator.cycle()

    assert [await cycle_after_a_call(seconds) for seconds in (0, 1, TURN_SECONDS)] == [0, 0, 1]
    await coordinator.run_cycle()
    assert [await cycle_after_a_call(TURN_SECONDS) for _ in range(3)] == [2, 2, 2]
    assert await cycle_after_a_call(DEFER_SECONDS) == 3


@embedded
async def test_the_graph_tools_answer_each_question(coordinator, memory):
    graph = memory.graph
    file = await graph.add_node("File", "a.py")
    main, helper = [await graph.add_node("Function", f"a.py::{n}", name=n) for n in ("main", "fmt")]
    await graph.add_edge(file, "CONTAINS", main)
    await graph.add_edge(main, "CALLS", helper)
    await graph.add_edge(await graph.add_node("Commit", "abc123"), "MODIFIES", file)
    await graph.record_plan("speed up fmt", "Cache the template")
    await graph.link((await memory.remember("fmt is slow")).key, helper)
    async with Client(build(coordinator, writable=False)) as client:
        answers = {
            ("symbols", "a.py"): main.key,
            ("callers", "fmt"): main.key,
            ("callees", "main"): helper.key,
            ("history", "a.py"): "abc123",
            ("neighbours", "fmt"): "CALLS",
            ("entries", "fmt"): "fmt is slow",
            ("paths", "a.py"): main.key,
        }
        for (question, node), part in answers.items():
            answer = await call(client, "graph_query", question=question, node=node, target="fmt")
            assert part in json.dumps(answer), question
        found = await call(client, "graph_find", query="main", labels=["Function"])
        assert found["result"][0]["node"]["id"] == main.id
        assert (await call(client, "graph_plans"))["result"][0]["text"] == "Cache the template"
        assert "absent" in await refusal(client, "graph_query", question="callers", node="absent")
        query = "MATCH (f:Function)<-[:CALLS]-() RETURN f.key, count(*) AS n ORDER BY n DESC"
        assert (await call(client, "graph_cypher", query=query))["result"]["rows"] == [
            [helper.key, 1]
        ]
        assert "read" in await refusal(client, "graph_cypher", query="MATCH (n) DETACH DELETE n")
        listed = await tools(client)
        assert not WRITING & listed.keys()
        assert all(t.description and t.annotations.read_only_hint for t in listed.values())


@asynccontextmanager
async def served(store, *options):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, *COMMAND, "--http", "--port", "0", *options),
        env=store.environment,
        cwd=ROOT,
        stdout=subprocess.PIPE,
    )
    try:
        yield (await process.stdout.readline()).decode().split()[-1]
    finally:
        process.terminate()
        code = await process.wait()
    assert code == 0


def http(secret=None):
    headers = {"Authorization": f"Bearer {secret}"} if secret else {}
    return httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60)


@asynccontextmanager
async def connected(url, secret=None, **options):
    async with (
        http(secret) as web,
        Client(streamable_http_client(url, http_client=web), **options) as client,
    ):
        yield client


@pytest.mark.parametrize("backend", ["postgres+redis"])
async def test_over_http_a_token_decides_the_namespace_and_the_tools(store, memory):
    tokens = Tokens(memory)
    (token, writer), (_, reader), (_, stranger) = [
        await tokens.create(*grant) for grant in (("a", "write"), ("a", "read"), ("b", "write"))
    ]
    async with served(store, "--require-tokens") as url:
        async with connected(url, writer) as client:
            await call(client, "remember", content="a walrus", key="k")
        async with connected(url, reader, mode="legacy") as client:
            assert await recalled(client, "walrus") == ["a walrus"]
            assert not WRITING & (await tools(client)).keys()
            assert "forget" in await refusal(client, "forget", key="k")
        async with connected(url, stranger) as client:
            assert await recalled(client, "walrus") == []
            assert "walrus" not in (await client.read_resource(BANK)).contents[0].text
        await tokens.revoke(token.id)
        for secret in (None, writer):
            async with http(secret) as web:
                assert (await web.post(url, json={})).status_code == 401
                assert (await web.post(url.removesuffix("mcp"), json={})).status_code == 404


@embedded
async def test_without_tokens_it_serves_this_machine_but_no_other_site_s_page(store):
    async with served(store) as url:
        async with connected(url) as client:
            assert (await tools(client)).keys() >= WRITING
        async with http() as web:
            for headers in ({"Origin": "http://other.test"}, {"Host": "other.test"}):
                assert (await web.post(url, json={}, headers=headers)).status_code == 403


async def test_an_agent_is_shown_what_is_similar_and_replaces_it(coordinator, clock):
    async with Client(build(coordinator, writable=True)) as client:
        assert "outdated" in (await tools(client))["remember"].description
        old = await call(client, "remember", content="I eat no fish", kind="preference")
        for day in ("Monday", "Tuesday", "Friday"):
            await call(client, "remember", content=f"I eat soup with bread on {day}")
        clock.advance(7 * 86400)
        new = await call(client, "remember", content="I eat fish")
        assert len(new["similar"]) == 3 and new["similar"][0]["key"] == old["key"]

        await call(client, "supersede", key=old["key"], by=new["key"], reason="Doctor's advice")
        assert await recalled(client, "fish") == ["I eat fish"]
        assert await recalled(client, "fish", as_of="2026-01-03") == ["I eat no fish"]
        archived = await call(client, "get", key=old["key"])
        assert archived["superseded_by"] == new["key"]
        assert archived["replaced_because"] == "Doctor's advice"

        await call(client, "restore", key=old["key"])
        await call(client, "retract", key=new["key"])
        last = await call(client, "remember", content="Only white fish", replaces=[old["key"]])
        assert await recalled(client, "fish") == ["Only white fish"]
        assert (await call(client, "get", key=last["key"]))["kind"] == "preference"


@embedded
async def test_a_shared_entry_can_be_named_beside_a_private_one(coordinator, memory):
    await memory.remember("Mine", key="k")
    await memory.remember("Ours", key="k", scope="shared")
    shared = {"key": "k", "scope": "shared"}
    async with Client(build(coordinator, writable=True)) as client:
        await call(client, "update", content="Ours, edited", **shared)
        await call(client, "retract", **shared)
        assert (await call(client, "get", **shared))["archived"]
        assert (await call(client, "restore", **shared))["content"] == "Ours, edited"
        await call(client, "forget", **shared)
        assert [entry.content async for entry in memory.entries()] == ["Mine"]

        assert "known" not in await call(client, "remember", content="Tea is free")
        again = await call(client, "remember", content="Tea is free", ttl="1h")
        assert (again["known"], again["expires"]) == (True, "never")
