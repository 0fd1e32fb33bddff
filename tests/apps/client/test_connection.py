"""Deadlines, retries and closing, with a real server behind a link that fails."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount

from continuum import (
    AccessDenied,
    ContinuumError,
    ContinuumMemory,
    InvalidInput,
    OutcomeUnknown,
    TierUnavailable,
)
from coordinator.apps.web import create_app
from coordinator.client import connect, sync
from tests.apps.client.test_same_calls import OUTCOME, RULE, listed
from tests.apps.web.support import served
from tests.conftest import missing
from tests.examples import example
from tests.services import free_port
from tests.stores import ROOT


class Link:
    """Stands before the app as a proxy does. Each request meets the next of `faults`."""

    def __init__(self, app):
        self._app = app
        self.faults = []
        self.bodies = []
        self.released = asyncio.Event()

    async def __call__(self, scope, receive, send):
        fault = self.faults.pop(0) if self.faults else None

        async def recorded():
            message = await receive()
            self.bodies += [message["body"]] if message.get("body") else []
            return message

        async def lost(message):
            pass

        async def cut(message):
            await send(message | {"more_body": False} if message.get("body") else message)
            if message.get("body"):
                raise EOFError

        if fault is None:
            await self._app(scope, recorded, send)
        elif fault == "cut":
            with suppress(BaseException):
                await self._app(scope, recorded, cut)
        elif fault in ("lost", "slow"):
            await self._app(scope, recorded, lost)
            if fault == "slow":
                await self.released.wait()
            await PlainTextResponse("Bad Gateway", 502)(scope, receive, send)
        else:
            await recorded()
            await fault(scope, receive, send)


@pytest.fixture
async def link(coordinator):
    link = Link(create_app(coordinator, max_body=100_000))
    async with served(link) as link.url:
        yield link
        link.released.set()


@pytest.fixture
async def client(link):
    async with connect(link.url) as connected:
        link.bodies.clear()
        yield connected


async def test_a_read_is_retried_twice(link, client):
    await client.memory.remember("tea", key="tea")
    link.faults = ["lost", "lost"]
    assert (await client.memory.get("tea")).content == "tea"
    link.faults = ["lost"] * 3
    with pytest.raises(TierUnavailable, match="502"):
        await client.memory.get("tea")


async def test_a_write_whose_answer_is_lost_is_not_sent_again(link, client, memory):
    link.faults = ["lost"]
    with pytest.raises(OutcomeUnknown):
        await client.memory.put("once", tier="slow")
    assert len(await listed(memory)) == len(link.bodies) == 1


async def test_a_debates_commit_is_sent_again(link, client):
    link.faults = ["lost"]
    assert (await client.commit_debate(OUTCOME)).repeated
    link.faults = ["lost"] * 3
    with pytest.raises(OutcomeUnknown):
        await client.commit_debate(OUTCOME)


async def test_a_write_that_the_server_did_not_take_is_sent_again(link, client, memory):
    unavailable = PlainTextResponse('{"error": "TierUnavailable", "detail": "SQL is down."}', 503)
    link.faults = [unavailable, PlainTextResponse("Slow down", 429, {"retry-after": "1"})]
    await client.memory.put("once", tier="slow")
    assert len(await listed(memory)) == 1 and len(link.bodies) == 3
    link.faults = [unavailable] * 3
    with pytest.raises(TierUnavailable, match="SQL is down"):
        await client.memory.put("never")


async def test_a_call_ends_at_its_deadline(link):
    async with connect(link.url, timeout=1) as client:
        link.faults = ["slow", "slow"]
        read, write = await asyncio.gather(
            client.context("task"), client.observe(RULE), return_exceptions=True
        )
        assert type(read) is TierUnavailable and "deadline of 1 seconds" in str(read)
        assert type(write) is OutcomeUnknown


async def test_a_write_to_a_server_that_is_down_is_known_not_to_have_landed(coordinator):
    async with served(create_app(coordinator)) as url:
        client = await connect(url)
    async with client:
        with pytest.raises(TierUnavailable):
            await client.observe(RULE)
    with pytest.raises(ContinuumError, match="closed"):
        await client.context("task")


async def test_a_listing_that_is_cut_short_raises(link, client):
    await client.memory.put_many({"content": str(n)} for n in range(200))
    link.faults = ["cut"]
    with pytest.raises(TierUnavailable, match="broke off"):
        await listed(client.memory)


async def test_a_body_over_the_limit_is_refused_and_a_tools_output_is_not_sent(link, client):
    with pytest.raises(InvalidInput, match="over the limit of 100,000 bytes"):
        await client.memory.remember("x" * 900_000)
    output = {"role": "tool", "tool_call_id": "1", "content": "canary " * 50_000}
    assert len((await client.observe([*RULE, output])).turns) == 2
    assert b"canary" not in b"".join(link.bodies)


async def test_a_made_up_session_ends_with_its_client_and_names_no_conversation(link, memory):
    for session, known in ((None, 0), (None, 2), ("named", None)):
        async with connect(link.url, session=session) as client:
            draft = {"content": "draft", "key": str(session), "scope": "session"}
            await client.view(profile="bo").memory.put_many([draft])
            assert known is None or (await client.observe(RULE)).known == known
    assert await listed(memory, all_profiles=True, scopes="session") == ["named"]


async def test_wrong_addresses_and_tokens_say_what_is_wrong(link, monkeypatch):
    closed = f"127.0.0.1:{free_port()}"
    for error, message, url, options in (
        (InvalidInput, "server's address", None, {}),
        (InvalidInput, "server's address", "memory.db", {}),
        (InvalidInput, "server's address", "http://127.0.0.1:hunter2", {}),
        (InvalidInput, "CONTINUUM_TOKEN", f"http://ana:hunter2@{closed}", {}),
        (InvalidInput, "token must be", link.url, {"token": "hunter2\nX: y"}),
        (InvalidInput, "timeout", link.url, {"timeout": 0}),
        (InvalidInput, "Check the address", f"{link.url}/elsewhere", {}),
        (TierUnavailable, closed, f"http://{closed}", {"token": "hunter2"}),
    ):
        with pytest.raises(error, match=message) as caught:
            await connect(url, **options)
        assert "hunter2" not in str(caught.value)
    link.faults = [PlainTextResponse("<html>Sign in</html>")]
    with pytest.raises(ContinuumError, match="reply"):
        await connect(link.url)
    with pytest.raises(InvalidInput, match="needs the store itself"):
        await ContinuumMemory.open(link.url)

    monkeypatch.setenv("CONTINUUM_URL", f'"{link.url}/"')
    monkeypatch.setenv("HTTP_PROXY", f"http://{closed}")
    async with connect() as client:
        assert await client.cycle() == 0


async def test_the_blocking_client_has_the_same_calls(url, token):
    def work(secret):
        with sync.connect(url, token=secret) as client:
            ana = client.view(profile="ana")
            ana.observe(RULE, session="one")
            assert "tabs" in ana.context("indent").text and not client.context("indent").text
            with ana.transaction() as tx:
                for number in range(200):
                    tx.put("text", key=f"k{number}", tier="slow")
            assert list(ana.memory.entries(prefix="k")) == tx.results
            debate = client.open_debate("db", "Which database?")
            debate.say("ana", "Postgres")
            assert (debate.next_round(), debate.round) == (2, 2)
            with pytest.raises(InvalidInput, match="needs the store itself"):
                client.export("out.jsonl")
        with pytest.raises(ContinuumError, match="closed"):
            ana.context("indent")

    await asyncio.to_thread(work, await token())


async def test_a_turn_through_the_client_loads_no_engine(link, coordinator):
    await coordinator.observe(RULE)
    script = f"""
import asyncio, sys
from coordinator.client import connect

async def main():
    async with connect({link.url!r}) as client:
        assert "tabs" in (await client.context("indent")).text
        assert (await client.observe([dict(role="user", content="Hello")])).turns

asyncio.run(main())
print([name for name in ("continuum.engine", "numpy", "pydantic") if name in sys.modules])
"""
    command = [sys.executable, "-c", script]
    ran = await asyncio.to_thread(subprocess.run, command, cwd=ROOT, capture_output=True, text=True)
    assert ran.stdout == "[]\n", ran.stderr


@pytest.mark.parametrize("block", [("docs/client.md", "client.py"), ("README.md", "remote.py")])
async def test_the_manuals_example_runs(url, token, block):
    source = example(*block).replace("http://127.0.0.1:8000", url)
    variables = os.environ | {"CONTINUUM_URL": url, "CONTINUUM_TOKEN": await token()}
    run = partial(subprocess.run, cwd=ROOT, env=variables, capture_output=True, text=True)
    ran = await asyncio.to_thread(run, [sys.executable, "-c", source])
    assert ran.returncode == 0 and "Always use tabs." in ran.stdout, ran.stderr


async def test_a_proxy_in_the_environment_carries_the_calls(link, monkeypatch):
    """The server stands in for the proxy. Nothing looks the name up, since only a proxy would."""
    monkeypatch.setenv("http_proxy", link.url)
    monkeypatch.setenv("no_proxy", "")
    link.faults = [PlainTextResponse("Sign in", 403)]
    with pytest.raises(AccessDenied, match="A proxy"):
        await connect("http://memory.invalid")


async def test_a_server_behind_tls_and_a_path_needs_a_trusted_certificate(
    coordinator, token, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    files = ("-keyout", key, "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1")
    openssl = shutil.which("openssl") or missing("this test needs openssl")
    subprocess.run([openssl, *command.split(), *files], check=True, capture_output=True)
    monkeypatch.setattr(
        uvicorn, "Config", partial(uvicorn.Config, ssl_keyfile=key, ssl_certfile=certificate)
    )
    site = Starlette(routes=[Mount("/memory", create_app(coordinator, require_tokens=True))])
    await coordinator.observe(RULE)
    async with served(site) as address:
        url, secret = f"{address.replace('http', 'https')}/memory/", await token("default", "read")
        with pytest.raises(TierUnavailable, match=r"(?i)certificate"):
            await connect(url, token=secret)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        async with connect(url, token=secret) as client:
            assert "tabs" in (await client.context("indent")).text


async def test_a_blocking_client_works_in_a_forked_child(link, memory):
    script = f"""
import os
from coordinator.client.sync import connect

with connect({link.url!r}) as client:
    client.memory.remember("before", key="before")
    if not (child := os.fork()):
        client.memory.remember("child", key="child")
        os._exit(0)
    os.waitpid(child, 0)
    client.memory.remember("after", key="after")
"""
    command = [sys.executable, "-c", script]
    await asyncio.to_thread(subprocess.run, command, cwd=ROOT, check=True)
    assert await listed(memory) == ["before", "child", "after"]


async def test_more_calls_at_once_than_connections_all_land_once(client, memory):
    await asyncio.gather(*(client.memory.put(str(number)) for number in range(150)))
    assert len(await listed(memory)) == 150
