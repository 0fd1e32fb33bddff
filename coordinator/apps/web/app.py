"""Puts the routes, the dashboard's files and the guard together."""

import mimetypes
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from continuum import ContinuumError
from coordinator import MemoryCoordinator
from coordinator.admin.fleet import Fleet
from coordinator.apps.web import replies
from coordinator.apps.web.guard import Guard
from coordinator.apps.web.routes import (
    bulk,
    calls,
    debates,
    events,
    graph,
    knowledge,
    lifecycle,
    maps,
    memory,
    people,
    probes,
    status,
    tenants,
    transfer,
)
from coordinator.client.calls import PATH

_STATIC = Path(__file__).parent / "static"
_API = (
    memory,
    bulk,
    lifecycle,
    people,
    knowledge,
    debates,
    graph,
    status,
    maps,
    tenants,
    transfer,
    events,
)
_PROBLEMS = replies.returns(replies.Problem, 400, 401, 403, 404, 409, 413, 422, 429, 503)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is not None:
            return self.openapi_schema
        document = super().openapi()
        components = document["components"]
        components["schemas"] = replies.merged(replies.schemas, components["schemas"])
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}, {}]
        _mark_versions(document)
        return document


def _mark_versions(node: object, is_version: bool = False) -> None:
    """Give versions the format int64, so that a generated client does not round them."""
    if isinstance(node, list):
        for item in node:
            _mark_versions(item, is_version)
    elif isinstance(node, dict):
        if is_version and node.get("type") == "integer":
            node["format"] = "int64"
        is_version = is_version or node.get("name") == "if_version"  # a query parameter
        for name, value in node.items():
            _mark_versions(value, is_version or name in ("version", "if_version"))


def build(
    coordinator: MemoryCoordinator,
    *,
    require_tokens: bool,
    hosts: Collection[str],
    max_body: int,
    max_import: int,
) -> FastAPI:
    app = _App(
        title="Continuum",
        summary="Tiered memory for AI agents.",
        version=version("continuum-tiers"),
        docs_url=None,  # both pages load their scripts from a CDN
        redoc_url=None,
        generate_unique_id_function=_operation_id,
    )
    app.state.coordinator = coordinator
    app.state.fleet = Fleet(coordinator)
    # Routes are tried in order, and the client's is the busiest.
    app.add_route(PATH + "{name}", calls.call, methods=["POST"], include_in_schema=False)
    for module in _API:
        app.include_router(module.router, prefix="/api", responses=_PROBLEMS)
    app.include_router(probes.router, responses=_PROBLEMS)
    # Some systems register .js as plain text, which a browser will not run as a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/", _dashboard, methods=["GET", "HEAD"], include_in_schema=False)
    for kind in (ContinuumError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _answer)  # type: ignore[arg-type]
    uploads = {"/api/import": max(max_import, max_body)}
    app.add_middleware(Guard, coordinator.memory, require_tokens, hosts, max_body, uploads=uploads)
    return app


def _operation_id(route: APIRoute) -> str:
    return route.name


async def _dashboard() -> Response:
    return FileResponse(_STATIC / "index.html")


async def _answer(connection: HTTPConnection, error: Exception) -> Response | None:
    if isinstance(connection, WebSocket):
        await connection.close(1008)
        return None
    return replies.reply_to(error)
