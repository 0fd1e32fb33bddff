import asyncio
import json
import re
import socket

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from continuum import ContinuumError
from continuum.memory import inside
from coordinator.admin.access_tokens import Tokens
from coordinator.apps.web import create_app
from coordinator.apps.web.guard import allowed, refusal
from tests.apps.web.support import bearer, events, on_sqlite
from tests.helpers import keys


async def test_the_socket_keeps_to_its_tokens_namespace_until_it_is_revoked(serve, memory):
    client = await serve(require_tokens=True)
    token, secret = await Tokens(memory).create("ours", "read")
    for query, headers in (("", {}), ("?namespace=default", bearer(secret))):
        with pytest.raises(InvalidStatus, match="403"):
            await events(client, query, additional_headers=headers)

    protocols = ["continuum", f"bearer.{secret}"]
    async with events(client, "?all_profiles=true", subprotocols=protocols) as stream:
        for tier in ("fast", "medium", "slow"):
            await memory.put("canary", tier=tier, scope="shared")
        await memory.view(namespace="ours").remember("for us")
        assert json.loads(await stream.recv())["entry"]["content"] == "for us"

        await Tokens(memory).revoke(token.id)
        assert (await client.get("/api/memory", headers=bearer(secret))).status_code == 401
        with pytest.raises(ConnectionClosed, match="1008"):
            await asyncio.wait_for(stream.recv(), 30)


@pytest.mark.servers
async def test_a_token_is_stored_only_as_a_hash(memory, open_memory, store):
    token, secret = await Tokens(memory).create("acme", "write", name="ci")
    assert await Tokens(await open_memory()).verify(secret) == token
    dump = await store.dump()
    assert token.id in dump and secret.rpartition("_")[2] not in dump

    registry = inside(memory)[0].registry
    await registry.put("tokens", token.id, '{"format": 3}')
    with pytest.raises(ContinuumError, match="newer"):
        await Tokens(memory).verify(secret)


@pytest.mark.parametrize(
    ("host", "origin", "answered"),
    [
        ("localhost:8000", None, True),
        ("[::1]:8000", "http://[::1]:8000", True),
        ("Memory.Example:443", "https://memory.example", True),
        ("127.0.0.1:8000", "https://memory.example", True),
        ("other.example", None, False),
        ("localhost.other.example", None, False),
        ("localhost@other.example", None, False),
        ("", None, False),
        ("localhost:8000", "http://localhost:3000", False),
        ("localhost:8000", "null", False),
        ("memory.example", "https://memory.example.other.example", False),
    ],
)
def test_host_and_origin_rules(host, origin, answered):
    assert (refusal(host, origin, allowed(["memory.example", "localhost"])) is None) == answered


@on_sqlite
async def test_other_sites_are_refused_on_http_and_on_the_socket(client, memory):
    foreign = (
        {"host": "a.example"},
        {"origin": "http://a.example"},
        {"sec-fetch-site": "cross-site"},
    )
    for headers in foreign:
        response = await client.post("/api/memory", json={"content": "x"}, headers=headers)
        assert response.status_code == 403
    assert await keys(memory) == []
    with pytest.raises(InvalidStatus, match="403"):
        await events(client, origin="http://a.example")

    port = client.base_url.port
    with (
        socket.create_connection(("127.0.0.1", port)) as link,
        pytest.raises(InvalidStatus, match="403"),
    ):
        await connect(f"ws://a.example:{port}/api/events", sock=link, proxy=None)


@on_sqlite
async def test_allowed_hosts_leave_out_other_names_but_not_addresses(serve):
    client = await serve(require_tokens=True, allowed_hosts=["memory.example"])
    for host, status in {"memory.example": 200, "192.0.2.1:80": 200, "a.example": 403}.items():
        assert (await client.get("/healthz", headers={"host": host})).status_code == status


@on_sqlite
async def test_without_tokens_a_client_on_another_machine_is_refused(coordinator):
    transport = httpx.ASGITransport(create_app(coordinator), client=("192.0.2.1", 1))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        assert (await client.get("/api/memory")).status_code == 403


@on_sqlite
async def test_a_large_body_gets_413_whether_or_not_it_states_its_size(serve, memory):
    client = await serve(max_body=1000)

    async def post(size, chunked):
        body = json.dumps({"content": "x" * (size - 15)}).encode()

        async def chunks():
            yield body[:600]
            yield body[600:]

        headers = {"content-type": "application/json"}
        content = chunks() if chunked else body
        return (await client.post("/api/memory", content=content, headers=headers)).status_code

    assert [await post(1001, chunked) for chunked in (False, True)] == [413, 413]
    assert await keys(memory) == []
    assert [await post(1000, chunked) for chunked in (False, True)] == [201, 201]


@on_sqlite
async def test_the_page_may_load_nothing_from_elsewhere(client):
    policy = (await client.get("/")).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert set(re.findall(r"(?<=-src )[^;]+", policy)) == {"'none'", "'self'"}
