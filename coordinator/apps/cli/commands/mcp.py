"""`continuum mcp`."""

from typing import Annotated

import typer

from coordinator.apps.cli import output
from coordinator.apps.cli.frame import Section, Store, command


def register(app: typer.Typer) -> None:
    command(app, mcp, Section.APPS)


async def mcp(
    store: Store,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Leave out the tools that write.")
    ] = False,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP.")] = False,
    host: Annotated[str, typer.Option(help="Any but loopback needs tokens.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8001,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which clients reach the server."),
    ] = None,
    require_tokens: Annotated[
        bool, typer.Option("--require-tokens", help="Ask for tokens on loopback too.")
    ] = False,
) -> None:
    """Serve the memory to MCP clients, over stdio unless --http is given."""
    from continuum import InvalidInput
    from coordinator import MemoryCoordinator
    from coordinator.apps.mcp.server import build

    if not http and (require_tokens or allow_host or (host, port) != ("127.0.0.1", 8001)):
        raise InvalidInput("--host, --port, --allow-host and --require-tokens need --http.")
    async with store.memory() as memory, MemoryCoordinator(memory) as coordinator:
        if not http:
            await build(coordinator, writable=not read_only).run_stdio_async()
            return
        from coordinator.apps.mcp.http import PATH, application
        from coordinator.apps.web import origins, serving

        guarded = await serving.needs_tokens(memory, host, allow_host or (), require_tokens)
        hosts = origins.allowed(allow_host or ())
        with serving.listen(host, port) as listener:
            async with application(
                coordinator, writable=not read_only, require_tokens=guarded, hosts=hosts
            ) as app:
                with serving.stopped_by_signals(server := serving.Server(app)):
                    output.say(f"Serving {serving.address(listener)}{PATH}")
                    output.note(f"{'Requests need a token. ' if guarded else ''}Ctrl-C stops it.")
                    await server.serve([listener])
