"""Each kind of token, on every route that the server describes."""

import json

import pytest
from websockets.exceptions import InvalidStatus

from coordinator import MemoryCoordinator
from coordinator.admin.access_tokens import Tokens
from coordinator.apps.web import create_app
from tests.apps.web.calls import asking, every_call
from tests.apps.web.support import bearer, events, furnish, on_sqlite
from tests.helpers import keys

ANSWERED = (200, 201, 204, 404, 409)
FOR_OPERATORS = {"configure"}
ACROSS_PROFILES = {"namespace_overview", "promote", "prometheus", "audit", "fleet"}


async def everything(memory):
    heat = ["hot", "warm", "cold", "forgotten"]
    entries = [entry async for entry in memory.entries(all_profiles=True, heat=heat)]
    return entries, await memory.graph.stats(), (await memory.stats()).cycle


@pytest.fixture
async def coordinator(memory):
    return MemoryCoordinator(memory, background=False, all_namespaces=True)


@pytest.fixture
async def client(serve, coordinator):
    return await serve(create_app(coordinator, require_tokens=True))


@pytest.fixture
def token(memory):
    async def headers(*args, **options):
        return bearer((await Tokens(memory).create(*args, **options))[1])

    return headers


async def test_a_token_gets_nothing_of_another_namespace(client, coordinator, memory, token):
    theirs, calls = coordinator.view(namespace="canary-corp"), await every_call(client)
    await furnish(theirs, "canary")
    await theirs.memory.delete((await theirs.memory.remember("gone", key="canary-key")).key)
    await memory.remember("the server's own canary", key="note")
    ours = await token("ours", "write", may_erase=True)

    before = await everything(theirs.memory)
    for name, call in calls.items():
        response = await client.request(**call, headers=ours)
        expected = (403,) if name in FOR_OPERATORS else ANSWERED
        assert response.status_code in expected, (call, response.text)
        assert "canary" not in response.text, call
        across = await client.request(**asking(call, namespace="canary-corp"), headers=ours)
        assert across.status_code == 403, call
    for call in (
        asking(calls["audit"], all_namespaces=True),
        calls["erase"] | {"json": {"namespace": "canary-corp"}},
    ):
        assert (await client.request(**call, headers=ours)).status_code == 403
    assert await everything(theirs.memory) == before

    # The same calls do find it with the right token, so their silence above means something.
    reads = [call for call in calls.values() if call["method"] == "get"]
    for headers in (await token("canary-corp", "read"), await token(None, "read")):
        asked = (asking(call, namespace="canary-corp") for call in reads)
        shown = [await client.request(**call, headers=headers) for call in asked]
        assert {response.status_code for response in shown} <= set(ANSWERED)
        assert sum("canary" in response.text for response in shown) >= 25

    assert await theirs.memory.get("fast") and await theirs.memory.get("fast")
    assert (await client.post("/api/promotions", headers=ours)).json() == {"moves": []}
    assert (await theirs.memory.get("fast")).tier == "medium"
    assert (await client.get("/api/stats", headers=ours)).json()["counters"] == {}


@pytest.mark.servers
async def test_a_confined_token_gets_nothing_of_another_profile(client, coordinator, token):
    await furnish(coordinator.view(profile="ana"), "common")
    theirs = coordinator.view(profile="canary", session="s").memory
    await theirs.remember("a canary on sharding", key="private")
    await theirs.put("a canary on sharding", key="note", tier="mound")
    await theirs.put("a canary on sharding", key="private", tier="medium", scope="session")
    await theirs.delete((await theirs.remember("gone", key="canary-key")).key)
    await theirs.graph.add_node("Function", "own", name="sharding_canary", scope="persistent")
    await theirs.graph.record_plan("secret", "plan sharding by canary")
    ours = await token("default", "write", profile="ana", may_erase=True)

    async def private():
        return [entry async for entry in theirs.entries(scopes=["session", "persistent"])]

    before = await private()
    for key in ("private", "note"):
        for name, call in (await every_call(client, key)).items():
            response = await client.request(**asking(call, all_profiles=None), headers=ours)
            assert "canary" not in response.text, call
            assert (response.status_code == 403) == (name in FOR_OPERATORS | ACROSS_PROFILES), call
            assert response.status_code < 500, (call, response.text)
            for wider in ({"profile": "canary"}, {"all_profiles": "true"}, {"all_profiles": "1"}):
                assert (
                    await client.request(**asking(call, **wider), headers=ours)
                ).status_code == 403
    for target in ({"profile": "canary"}, {"namespace": "default"}):
        assert (await client.post("/api/erase", json=target, headers=ours)).status_code == 403
    assert (await client.get("/api/export?only_profile=canary", headers=ours)).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        await events(client, "?all_profiles=true", additional_headers=ours)
    assert await private() == before

    # A token for the whole namespace does find them.
    whole = await token("default", "read")
    reads = [c for c in (await every_call(client, "private")).values() if c["method"] == "get"]
    shown = [await client.request(**asking(c, profile="canary"), headers=whole) for c in reads]
    assert sum("canary" in response.text for response in shown) >= 12


@on_sqlite
async def test_a_confined_token_has_sessions_and_events_of_its_own(client, memory, token):
    ours, body = await token("default", "write", profile="ana"), {"tier": "medium", "key": "k"}
    async with events(client, "?session=s", additional_headers=ours) as stream:
        await memory.view(profile="bob", session="s").put("canary", scope="session", **body)
        body |= {"content": "hers", "scope": "session"}
        added = await client.post("/api/memory?session=s", json=body, headers=ours)
        assert json.loads(await stream.recv())["entry"]["content"] == "hers"
    for session in ("s", added.json()["session"]):
        found = await client.get("/api/memory/k", params={"session": session}, headers=ours)
        assert (found.json()["content"], found.json()["profile"]) == ("hers", "ana")


@on_sqlite
async def test_every_route_needs_a_token_and_writes_need_the_right_one(client, memory, token):
    readers = [await token(*whose) for whose in (["default"], [None])]
    confined = await token("default", profile="ana")
    forged = {"authorization": readers[0]["authorization"][:-4] + "0a0a"}
    for name, call in (await every_call(client)).items():
        for headers in ({}, forged):
            assert (await client.request(**call, headers=headers)).status_code == 401, call
        for headers in readers:
            refused = (await client.request(**call, headers=headers)).status_code == 403
            assert refused == (call["method"] != "get"), call
        if call["method"] != "get":
            narrow = asking(call, all_profiles=None)
            assert (await client.request(**narrow, headers=confined)).status_code == 403, name
    assert await keys(memory) == []
    assert [(await client.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 200]


@on_sqlite
async def test_an_operator_may_write_anywhere_but_erase_only_if_told(client, memory, token):
    operator = await token(None, "write")
    for name, call in (await every_call(client)).items():
        response = await client.request(**asking(call, namespace="acme"), headers=operator)
        assert response.status_code in ((403,) if name == "erase" else ANSWERED), call
    acme, whole = memory.view(namespace="acme"), {"namespace": "acme"}
    tenant = await token("acme", "write")
    assert (await client.post("/api/erase", json=whole, headers=tenant)).status_code == 403
    assert await keys(acme)

    eraser = await token(None, "write", may_erase=True)
    assert (await client.post("/api/erase", json=whole, headers=eraser)).json()["erased"] > 0
    assert await keys(acme) == []
    refused = await client.post("/api/memory", json={"content": "back"}, headers=tenant)
    assert refused.status_code == 401


@on_sqlite
async def test_a_confined_token_imports_into_sessions_of_its_own(client, memory, token):
    ours = await token("default", "write", profile="ana", may_erase=True)
    chat = {"id": "bob/monday", "messages": [{"role": "user", "content": "Hello"}]}
    await client.post("/api/import?filename=chat.json", json=chat, headers=ours)
    (entry,) = [entry async for entry in memory.entries(all_profiles=True)]
    assert entry.session == "ana/bob/monday"
    erased = await client.post("/api/erase", json={"session": "bob/monday"}, headers=ours)
    assert erased.json()["erased"] == 1
