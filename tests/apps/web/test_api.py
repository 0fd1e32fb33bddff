from urllib.parse import quote

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from coordinator.apps.web import create_app
from tests.apps.web.support import furnish, on_sqlite
from tests.helpers import content, eventually, found, keys


async def listed(client, **params):
    response = await client.get("/api/memory", params=params)
    return [entry["key"] for entry in response.json()["entries"]]


async def test_an_entry_is_added_durably_then_edited_and_deleted(client, open_memory):
    added = await client.post("/api/memory", json={"content": "likes tea", "tags": ["food"]})
    entry, elsewhere = added.json(), await open_memory()
    path = f"/api/memory/{entry['key']}"
    assert (added.status_code, entry["tier"], entry["expires_at"]) == (201, "slow", None)
    assert await content(elsewhere, entry["key"]) == "likes tea"

    change = {"content": "likes coffee", "if_version": str(entry["version"])}
    assert (await client.patch(path, json=change)).json()["tags"] == ["food"]
    stale = await client.patch(path, json=change)
    assert (stale.status_code, stale.json()["error"]) == (409, "Conflict")
    versions = (await client.get(f"/api/history/{entry['key']}")).json()
    assert [each["content"] for each in versions] == ["likes tea", "likes coffee"]

    assert (await client.delete(path)).status_code == 204
    assert [(await call(path)).status_code for call in (client.get, client.delete)] == [404, 404]


async def test_a_transaction_lands_whole_or_not_at_all(client, memory):
    await memory.remember("old", key="a")
    writes = [
        {"op": "put", "content": "draft", "key": "b", "tier": "medium"},
        {"op": "put", "content": "kept", "key": "c"},
        {"op": "update", "key": "a", "content": "new"},
    ]
    stale = [*writes, {"op": "put", "content": "x", "key": "d", "if_version": 7}]
    assert (await client.post("/api/transactions", json={"writes": stale})).status_code == 409
    assert await keys(memory) == ["a"]

    writes.append({"op": "delete", "key": "absent"})
    results = (await client.post("/api/transactions", json={"writes": writes})).json()["results"]
    assert [each and each["tier"] for each in results] == ["medium", "slow", "slow", False]
    assert await content(memory, "a") == "new"


@on_sqlite
async def test_any_key_can_be_named(client, memory):
    awkward = ["a/b", "a/../b", "a", "a\n", "50%", "x?y#z", "search", "北京", " ", "a/", ".", ".."]
    for key in awkward:
        await memory.remember(f"under {key!r}", key=key)
    for key in awkward:
        path = f"-?exact_key={key}" if key in (".", "..") else quote(key, safe="")
        assert (await client.get(f"/api/memory/{path}")).json()["content"] == f"under {key!r}"


@on_sqlite
async def test_filters_and_pages(client, memory):
    for n in range(5):
        kind, tags = ("lesson", ["odd"]) if n % 2 else ("fact", [])
        await memory.remember(f"tea {n}", key=f"k{n}", kind=kind, tags=tags, metadata={"n": n})
    await memory.view(profile="other").remember("tea of another", key="theirs")
    assert await listed(client, kind="lesson") == await listed(client, tag="odd") == ["k1", "k3"]
    assert await listed(client, where='{"n": {"$gte": 3}}', reverse=True) == ["k4", "k3"]
    assert await listed(client, tier=["fast", "mound"]) == []
    assert await listed(client, profile="other") == ["theirs"]
    assert await listed(client, q="another") == []
    assert await listed(client, q="another", all_profiles=True) == ["theirs"]
    for query, expected in (({}, await keys(memory)), ({"q": "tea"}, await found(memory, "tea"))):
        paged, offset = [], 0
        while offset is not None:
            params = query | {"limit": 2, "offset": offset}
            page = (await client.get("/api/memory", params=params)).json()
            paged, offset = paged + [e["key"] for e in page["entries"]], page["next_offset"]
        assert paged == expected and len(paged) == 5


@on_sqlite
async def test_only_gets_and_searches_count_as_reads(client, memory):
    await memory.remember("likes tea", key="k")
    looks = ["memory", "memory/k?touch=false", "memory?q=tea&touch=false", "provenance/k"]
    for path in [*looks, "overview", "clusters", "bank", "memory/k", "memory?q=tea"]:
        assert (await client.get(f"/api/{path}")).status_code == 200
    assert [entry.reads async for entry in memory.entries()] == [2]


@on_sqlite
async def test_clients_do_not_share_a_session(client):
    entry = {"content": "scratch", "key": "k", "tier": "medium", "scope": "session"}
    assert "`session`" in (await client.post("/api/memory", json=entry)).json()["detail"]
    await client.post("/api/memory?session=one", json=entry)
    assert [await listed(client, session=name) for name in ("one", "two")] == [["k"], []]
    assert (await client.post("/api/end-session?session=one")).json() == {"removed": 1}


@on_sqlite
async def test_bad_input_names_its_cause_and_writes_nothing(client, memory):
    causes = {
        rb'{"content": "a\u0000b"}': "NUL",
        rb'{"content": "ok", "tags": ["\ud800"]}': "surrogate",
        rb'{"content": "ok", "\ud800": 1}': "unicode",
        b'{"content": "ok", "teir": "slow"}': "teir",
        b'{"content": "ok", "tier": "warm"}': "glacial",
        b'{"content": "ok", "confidence": NaN}': "confidence",
        b'{"content": "ok", "ttl": true}': "ttl",
        b'{"content": "ok", "kind": "consensus"}': "kind",
        b'{"content": "ok"': "not valid JSON",
        b'{"content": "' + b"x" * 2**21 + b'"}': "limit",
    }
    json = {"content-type": "application/json"}
    for body, cause in causes.items():
        response = await client.post("/api/memory", content=body, headers=json)
        assert response.status_code == 422 and cause in response.json()["detail"], body[:60]
    deep = await client.post("/api/memory", content=b"[" * 100_000, headers=json)
    form = await client.post("/api/memory", data={"content": "ok"})
    assert deep.status_code == 400 and "Content-Type" in form.json()["detail"]
    assert await keys(memory) == []


async def test_debates_seed_and_context(client):
    outcome = {"id": "db/1", "topic": "Which database", "conclusion": "Postgres", "confidence": 0.9}
    outcome |= {"validated": True, "agreed": ["ana"], "dissents": [{"agent": "bo"}]}
    twice = [await client.post("/api/debates", json=outcome) for _ in range(2)]
    assert [(r.status_code, r.json()["repeated"]) for r in twice] == [(201, False), (200, True)]
    debate = (await client.get("/api/debates/db/1")).json()
    assert debate["strength"] == "split"
    assert (await client.get("/api/debates?topic=database")).json() == [debate]
    for path in ("seed?topic=database", "context?task=database"):
        assert "Postgres" in (await client.get(f"/api/{path}")).json()["text"]

    (item,) = (await client.get("/api/mound")).json()
    await client.post(f"/api/retract/{item['key']}", json={"reason": "outgrown"})
    origin = (await client.get(f"/api/provenance/{item['key']}")).json()
    assert (origin["retracted"], origin["debates"][0]["id"]) == ("outgrown", "db/1")


@on_sqlite
async def test_marks_cycles_and_prune(client, memory, clock):
    await memory.remember("likes tea", key="k")
    assert (await client.post("/api/pin/k")).json()["pinned"]
    assert not (await client.post("/api/unpin/k")).json()["pinned"]
    (move,) = (await client.post("/api/cycles?cycle=11")).json()["moves"]
    assert (move["to_heat"], (await client.get("/api/cycles")).json()) == ("warm", {"cycle": 11})
    clock.advance(90 * 86400)
    await client.post("/api/prune")
    assert (await listed(client), await listed(client, heat="forgotten")) == ([], ["k"])
    assert (await client.post("/api/restore/k")).json()["heat"] == "warm"
    assert (await client.post("/api/make-hot/k")).json()["heat"] == "hot"
    assert (await client.post("/api/validate/k?confidence=0.8")).json()["confidence"] == 0.8


@on_sqlite
async def test_the_overview_does_not_call_a_mistyped_namespace_healthy(client, memory):
    async def state(**params):
        health = (await client.get("/api/overview", params=params)).json()["health"]
        return health["verdict"], health["reason"]

    assert await state() == ("healthy", "Nothing is stored yet.")
    assert await state(namespace="acme") == ("attention", "No such namespace: acme.")
    await memory.view(namespace="acme").remember("ours")
    assert (await state(namespace="acme"))[0] == "healthy"


async def test_the_overview_covers_other_processes(client, memory, open_memory, clock):
    await client.get("/api/overview")  # flows count from the first sample
    clock.advance(60)
    other = await open_memory(profile="other", settings={"report_interval": 0.02})
    await other.put("private to its process")
    await memory.put("soon", key="soon", tier="slow", ttl=5)
    await memory.put("later", key="later")
    assert await memory.get("later") and await memory.get("later")
    await client.post("/api/promotions")

    async def reported():
        overview = (await client.get("/api/overview")).json()
        return len(overview["processes"]) == 2 and overview

    overview = await eventually(reported)
    assert overview["stats"]["tiers"] == {
        "fast": 1,
        "medium": 1,
        "slow": 1,
        "glacial": 0,
        "mound": 0,
    }
    assert [entry["key"] for entry in overview["expiring"]] == ["soon", "later"]
    assert [flow["moves"] for flow in overview["flows"]] == [{"fast>medium": 1}]
    assert overview["health"]["verdict"] == "healthy"


@on_sqlite
async def test_graph_queries(client, coordinator):
    await furnish(coordinator, "oak")

    async def ask(path):
        return (await client.get(f"/api/graph/{path}")).raise_for_status().json()

    assert [each["node"]["key"] for each in await ask("callers?node=shard")] == ["route"]
    assert [each["node"]["key"] for each in await ask("callees?node=route")] == ["shard"]
    assert [each["node"]["key"] for each in await ask("history?node=scaling")] == ["c0ffee"]
    assert [each["node"]["key"] for each in await ask("find?q=oak&label=Commit")] == ["c0ffee"]
    assert [each["key"] for each in await ask("links/note")] == ["shard"]
    assert [each["status"] for each in await ask("plans")] == ["accepted"]
    (path,) = await ask("paths?source=scaling&target=shard")
    assert [node["key"] for node in path["nodes"]] == ["scaling", "c0ffee", "shard"]
    assert len((await ask("neighbours?node=shard&type=CALLS"))["edges"]) == 1
    assert (await client.get("/api/graph/node?node=absent")).status_code == 404


@on_sqlite
@pytest.mark.parametrize("count", [0, 1, 2, 36])
async def test_clusters_gather_entries_by_subject(client, memory, count):
    subjects = ["postgres vacuum index", "sourdough oven flour", "violin concerto tempo"]
    for n in range(count):
        await memory.remember(f"{subjects[n % 3]} {n}", key=f"{n % 3}-{n}")
    drawn = (await client.get("/api/clusters")).json()
    assert len(drawn["points"]) == count
    for point in drawn["points"]:
        assert 0 <= point["x"] <= 1 and 0 <= point["y"] <= 1
        if count > 2:
            label = drawn["labels"][point["cluster"]]
            assert set(label.split(", ")) == set(subjects[int(point["key"][0])].split())


@on_sqlite
async def test_the_app_can_be_mounted(serve, coordinator):
    app = create_app(coordinator, require_tokens=True)
    client = await serve(Starlette(routes=[Mount("/api", app)]))
    paths = ["/", "/static/app.js", "/healthz", "/openapi.json", "/api/memory", "/metrics"]
    statuses = [(await client.get(f"/api{path}")).status_code for path in paths]
    assert statuses == [200, 200, 200, 200, 401, 401]
