"""Each way to play a turn: read for the user's message, then store it with its reply."""

import asyncio
import http.client
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import redis.asyncio

import continuum.sync
import coordinator.sync
from benchmarks import corpus, peers
from continuum import ContinuumMemory
from continuum.memory import inside
from continuum.model.record import Todo
from continuum.search.embedding.onnx import OnnxEmbedder
from coordinator import MemoryCoordinator
from coordinator.client import connect
from tests.stores import sql

HITS = 40  # what a peer's search asks for: about as many lines as a prompt has
PROGRAM = (sys.executable, "-m", "coordinator.apps.cli")


class Player(NamedTuple):
    """`turn` takes a user's name and an exchange, and may be a plain function.

    `settle` finishes the work that turns have left for later, and `queued` counts it first.
    `servers` gives the CPU seconds that its databases have used.
    """

    turn: Callable
    settle: Callable | None = None
    queued: Callable | None = None
    servers: Callable | None = None


def _server_time(postgres, redis_url=None):
    """It reads /proc, so Postgres has to run on this machine, under Linux."""
    ours = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
    ours += " AND coalesce(datname, current_database()) = current_database()"
    used = {}

    async def seconds():
        for (pid,) in await sql(postgres, ours):
            with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
                used[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
        if not used:
            sys.exit("Postgres's CPU time can only be read where it runs on this machine.")
        if redis_url is not None:
            async with redis.asyncio.from_url(redis_url) as client:
                cpu = await client.info("cpu")
            used["redis"] = cpu["used_cpu_sys"] + cpu["used_cpu_user"]
        return sum(used.values())

    return seconds


@asynccontextmanager
async def in_process(url, redis_url=None):
    async with (
        ContinuumMemory.open(url, redis_url=redis_url) as memory,
        MemoryCoordinator(memory) as own,
    ):
        views, queues = {}, inside(memory)[0].sql.queues

        async def turn(user, exchange):
            view = views.get(user) or views.setdefault(user, own.view(profile=user, session="now"))
            await view.context(exchange[0]["content"])
            await view.observe(exchange)

        async def queued():
            waiting = [
                await queues.todo(memory.namespace, t, 10**6) for t in (Todo.EMBED, Todo.THEME)
            ]
            return sum(map(len, waiting))

        async def settle():
            await corpus.catch_up(memory)
            await own.promote()
            await corpus.settle(memory)

        yield Player(turn, settle, queued, redis_url and _server_time(url, redis_url))


@asynccontextmanager
async def blocking(url):
    with (
        continuum.sync.ContinuumMemory.open(url, session="now") as memory,
        coordinator.sync.MemoryCoordinator(memory) as own,
    ):

        def turn(user, exchange):
            own.context(exchange[0]["content"])
            own.observe(exchange)

        yield Player(turn)


@asynccontextmanager
async def _running(*arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*PROGRAM, *map(str, arguments)], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@asynccontextmanager
async def over_http(url):
    async with _running("serve", "--url", url, "--port", 0) as server:
        link = http.client.HTTPConnection(urlsplit(server.stdout.readline().split()[-1]).netloc)

        def ask(method, path, body=None):
            link.request(method, path, body, {"Content-Type": "application/json"})
            reply = link.getresponse()
            answer = json.loads(reply.read())
            assert reply.status == 200, answer

        def turn(user, exchange):
            query = urlencode({"task": exchange[0]["content"], "session": "now"})
            ask("GET", f"/api/context?{query}")
            ask("POST", "/api/observe?session=now", json.dumps({"messages": exchange}).encode())

        async def settle():
            link.close()  # the server drops a connection that idles while the others play

        yield Player(turn, settle)


@asynccontextmanager
async def through_client(url):
    async with (
        _running("serve", "--url", url, "--port", 0) as server,
        connect(server.stdout.readline().split()[-1], token="", session="now") as client,
    ):

        async def turn(user, exchange):
            await client.context(exchange[0]["content"])
            await client.observe(exchange)

        yield Player(turn)


@asynccontextmanager
async def over_mcp(url):
    """MCP has no `observe`. Its turn is `context`, which runs the cycle, and one `remember`."""
    async with _running("mcp", "--url", url) as server:
        numbers = count()

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, **parameters):
            send(id=next(numbers), method=method, params=parameters)
            answer = json.loads(server.stdout.readline())
            assert not answer["result"].get("isError"), answer

        def turn(user, exchange):
            ask("tools/call", name="context", arguments={"task": exchange[0]["content"]})
            ask("tools/call", name="remember", arguments={"content": exchange[0]["content"]})

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield Player(turn)


@asynccontextmanager
async def langgraph(url, **options):
    async with peers.langgraph_store(url, OnnxEmbedder.minilm().embed, **options) as store:

        async def turn(user, exchange):
            await store.asearch((user,), query=exchange[0]["content"], limit=HITS)
            for message in exchange:
                await store.aput((user,), f"new-{time.time_ns()}", peers.item(message))

        yield Player(turn, servers=_server_time(url))


@asynccontextmanager
async def mem0(url, folder):
    memory = await asyncio.to_thread(peers.mem0_memory, url, folder, OnnxEmbedder.minilm().embed)

    def turn(user, exchange):
        memory.search(exchange[0]["content"], top_k=HITS, filters={"user_id": user})
        memory.add(exchange, user_id=user, infer=False)

    try:
        yield Player(turn, servers=_server_time(url))
    finally:
        memory.vector_store.connection_pool.close()
