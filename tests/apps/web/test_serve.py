import json
import signal
import socket

import httpx

from coordinator.apps.web import serving
from tests.apps.web.support import bearer, on_sqlite, run_command, start_command
from tests.helpers import content

pytestmark = on_sqlite


async def test_serve_binds_loopback_logs_no_text_and_stops_cleanly(store, memory):
    server = await start_command(store, "serve", "--port", "0")
    try:
        url = (await server.stdout.readline()).decode().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
            await client.post("/api/memory", json={"content": "canary", "key": "k", "tier": "fast"})
            for _ in range(2):
                assert (await client.get("/api/memory?q=canary")).json()["entries"]
        taken = await run_command(store, "serve", "--port", url.rpartition(":")[2], code=1)
        assert "already in use" in taken and "Traceback" not in taken
    finally:
        server.send_signal(signal.SIGTERM)
        printed = b"".join(await server.communicate()).decode()
    assert server.returncode == 0 and "canary" not in printed and "Traceback" not in printed
    assert await content(memory, "k") == "canary"  # it had earned promotion, and got it


async def test_other_machines_are_served_only_with_tokens(store):
    for reach in (["--host", "0.0.0.0"], ["--allow-host", "memory.example"]):
        assert "continuum token create" in await run_command(store, "serve", *reach, code=2)


async def test_tokens_are_created_listed_and_revoked(store, serve):
    client = await serve(require_tokens=True)
    create = ["token", "create", "--namespace", "acme", "--access", "write", "--name", "ci"]
    secret = (await run_command(store, *create)).strip()
    viewer = (await client.get("/api/access", headers=bearer(secret))).json()
    assert (viewer["namespaces"], viewer["access"]) == (["acme"], "write")

    listing = await run_command(store, "token", "list", "--json")
    (token,) = json.loads(listing)
    assert token["name"] == "ci" and secret not in listing
    await run_command(store, "token", "revoke", token["id"])
    assert (await client.get("/api/access", headers=bearer(secret))).status_code == 401
    assert "no such token" in await run_command(store, "token", "revoke", token["id"], code=3)


def test_a_reply_does_not_wait_for_the_clients_acknowledgement(backend):
    with (
        serving.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
