"""`continuum mcp`."""

import os
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Section, Store, command

_HOST, _PORT = "127.0.0.1", 8001


def register(app: typer.Typer) -> None:
    command(app, mcp, Section.APPS)


async def mcp(
    store: Store,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Leave out the tools that write.")
    ] = False,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP.")] = False,
    host: Annotated[str, typer.Option(help="Any but loopback needs tokens.")] = _HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = _PORT,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which clients reach the server."),
    ] = None,
    require_tokens: Annotated[
        bool, typer.Option("--require-tokens", help="Ask for tokens on loopback too.")
    ] = False,
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use the namespace of the project around this folder."),
    ] = None,
) -> None:
    """Serve the memory to MCP clients, over stdio unless --http is given."""
    from continuum import InvalidInput
    from coordinator.apps.agents import team
    from coordinator.apps.agents.projects import namespace_of

    if project is not None and store.server:
        store = team.for_project(store, project)
    elif project is not None:
        if store.namespace is not None:
            raise InvalidInput("--project and --namespace both name a namespace: give one.")
        async with store.memory(embedder=None) as memory:
            store = replace(store, namespace=await namespace_of(project, memory))
    if http and store.server:
        raise InvalidInput("--http needs the store itself, in which it looks up the tokens.")
    if http:
        await _over_http(store, not read_only, host, port, allow_host or [], require_tokens)
    elif require_tokens or allow_host or (host, port) != (_HOST, _PORT):
        raise InvalidInput("--host, --port, --allow-host and --require-tokens need --http.")
    else:
        await _over_stdio(store, not read_only)


async def _over_stdio(store: Store, writable: bool) -> None:
    from coordinator import MemoryCoordinator
    from coordinator.apps.mcp import server

    stopped = None
    try:
        async with AsyncExitStack() as opened:
            coordinator: MemoryCoordinator
            if store.server:
                coordinator = client = await opened.enter_async_context(store.client())
                writable = writable and client.may_write
            else:
                memory = await opened.enter_async_context(store.memory())
                coordinator = await opened.enter_async_context(MemoryCoordinator(memory))
            built = server.build(coordinator, writable=writable)
            stopped = await server.serve(built)
            if built.turns is not None:
                await built.turns.end()
    finally:
        if stopped is not None:
            os._exit(128 + stopped)


async def _over_http(
    store: Store, writable: bool, host: str, port: int, names: list[str], require_tokens: bool
) -> None:
    from coordinator import MemoryCoordinator
    from coordinator.apps.mcp.http import PATH, application
    from coordinator.apps.web import guard, serving

    async with store.memory() as memory, MemoryCoordinator(memory) as coordinator:
        guarded = await serving.needs_tokens(memory, host, names, require_tokens)
        hosts = guard.allowed(names)
        with serving.listen(host, port) as listener:
            async with application(
                coordinator, writable=writable, require_tokens=guarded, hosts=hosts
            ) as app:
                with serving.stopped_by_signals(server := serving.Server(app)):
                    output.say(f"Serving {serving.address(listener)}{PATH}")
                    output.note(f"{'Requests need a token. ' if guarded else ''}Ctrl-C stops it.")
                    await server.serve([listener])
