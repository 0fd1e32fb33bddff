"""Runs the app under uvicorn, in the event loop of its coordinator."""

import os
import signal
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from continuum import ContinuumError, ContinuumMemory, InvalidInput, MissingExtra
from coordinator.admin.access_tokens import Tokens

if TYPE_CHECKING:
    from starlette.types import ASGIApp

try:
    import uvicorn

    from coordinator.apps.web import guard
except ModuleNotFoundError as error:
    raise MissingExtra("The server", "server") from error

_GRACE = 5
_CLIENT_MESSAGE_BYTES = 4096  # the WebSocket only sends
_REQUEST_HEAD_BYTES = 128 * 1024  # room for the longest query, percent-encoded


class Server(uvicorn.Server):
    def __init__(self, app: "ASGIApp") -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            http="h11",  # another package may have brought httptools, which has no limit on a head
            log_config=None,
            log_level="warning",
            access_log=False,  # addresses hold queries and keys
            server_header=False,
            ws_max_size=_CLIENT_MESSAGE_BYTES,
            h11_max_incomplete_event_size=_REQUEST_HEAD_BYTES,
            timeout_graceful_shutdown=_GRACE,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again, ending the process with the store open."""
        yield


async def needs_tokens(
    memory: ContinuumMemory, host: str, allow_host: Iterable[str] | None, asked: bool
) -> bool:
    """Whether requests must carry a token. If so, a store that has none is refused."""
    # A name other than loopback's means a proxy, whose clients are on other machines.
    names = [host, *guard.allowed(allow_host or ())]
    needed = asked or not all(map(guard.is_loopback, names))
    if needed and not await Tokens(memory).list():
        cause = "--require-tokens" if asked else "Serving other machines"
        raise InvalidInput(
            f"{cause} needs tokens, and this store has none: run `continuum token create`."
        )
    return needed


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError, UnicodeError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number and number > 0 else "No such address"
        raise ContinuumError(f"Cannot listen on {host} port {port}: {cause}.") from None
    # Connections inherit this. asyncio sets it only on sockets that it made itself, and without it
    # each reply on a kept connection waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def stopped_by_signals(server: Server) -> Iterator[None]:
    """Ctrl-C and SIGTERM let requests finish, and then `serve` returns."""
    signals = (signal.SIGINT, signal.SIGTERM)
    previous = {number: signal.signal(number, server.handle_exit) for number in signals}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
