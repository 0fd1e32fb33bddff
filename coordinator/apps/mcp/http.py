"""Streamable HTTP behind the web server's guard. A token decides the namespace and the tools."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from coordinator import MemoryCoordinator
from coordinator.apps.mcp.server import build
from coordinator.apps.web import MAX_BODY
from coordinator.apps.web.callers import Rights
from coordinator.apps.web.guard import TOKEN, Guard

PATH = "/mcp"


class _Servers:
    """One stateless server for each token's rights, started by its first request."""

    def __init__(self, coordinator: MemoryCoordinator, writable: bool, group: TaskGroup) -> None:
        self._coordinator = coordinator
        self._writable = writable
        self._group = group
        self._apps: dict[Rights, ASGIApp] = {}
        self._starting = anyio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif scope["path"].removesuffix("/") != PATH:
            await PlainTextResponse(f"The server is at {PATH}.", 404)(scope, receive, send)
        elif scope["method"] != "POST":  # it has nothing to say unasked, so no stream to offer
            await PlainTextResponse("Use POST.", 405, {"allow": "POST"})(scope, receive, send)
        else:
            app = await self._app(scope)
            await app({**scope, "path": PATH}, receive, send)

    async def _app(self, scope: Scope) -> ASGIApp:
        rights = Rights.of(scope[TOKEN])
        async with self._starting:
            if rights not in self._apps:
                self._apps[rights] = await self._group.start(self._host, rights)
        return self._apps[rights]

    async def _host(self, rights: Rights, *, task_status: TaskStatus[ASGIApp]) -> None:
        server = build(rights.view(self._coordinator), writable=self._writable and rights.writes)
        app = server.streamable_http_app(
            streamable_http_path=PATH,
            stateless_http=True,
            json_response=True,
            max_request_body_size=MAX_BODY,
            # The guard has checked Host and Origin, by the rules of `continuum serve`.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        async with server.session_manager.run():
            task_status.started(app)
            await anyio.sleep_forever()


@asynccontextmanager
async def application(
    coordinator: MemoryCoordinator, *, writable: bool, require_tokens: bool, hosts: Collection[str]
) -> AsyncIterator[ASGIApp]:
    async with anyio.create_task_group() as group:
        # Every call is a POST, so a token that may only read is limited by its tools instead.
        servers = _Servers(coordinator, writable, group)
        yield Guard(
            servers,
            coordinator.memory,
            require_tokens,
            hosts,
            MAX_BODY,
            reads={"GET", "POST", "DELETE"},
        )
        group.cancel_scope.cancel()
