"""The HTTP API and the dashboard, as an ASGI app."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from continuum import InvalidInput, MissingExtra
from continuum.model import checks
from coordinator import MemoryCoordinator

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = ["create_app"]

MAX_BODY = 8 * 1024 * 1024
MAX_IMPORT = 1024 * 1024 * 1024
_EXTRA = frozenset({"fastapi", "starlette", "pydantic", "prometheus_client"})


def create_app(
    coordinator: MemoryCoordinator,
    *,
    require_tokens: bool = False,
    allowed_hosts: Iterable[str] = (),
    max_body: int = MAX_BODY,
    max_import: int = MAX_IMPORT,
) -> "FastAPI":
    """An app to serve or mount, in the event loop that the coordinator runs in.

    Without `require_tokens` it answers this machine only. It does not close the coordinator.
    A body may have `max_body` bytes, and a file to import `max_import` if that is more.
    """
    if not isinstance(coordinator, MemoryCoordinator):
        raise InvalidInput("coordinator must be a MemoryCoordinator.")
    try:
        from coordinator.apps.web.app import build
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        raise MissingExtra("The server", "server") from error
    from coordinator.apps.web.guard import allowed

    return build(
        coordinator,
        require_tokens=checks.flag("require_tokens", require_tokens),
        hosts=allowed(checks.several("allowed_hosts", allowed_hosts)),
        max_body=checks.whole("max_body", max_body, 1),
        max_import=checks.whole("max_import", max_import, 1),
    )
