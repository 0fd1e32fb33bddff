"""The pool of Postgres connections, and the limiter that shares it fairly among tenants."""

import asyncio
import select
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from continuum.stores.connections import transport_of

Connection = Any  # asyncpg's is generic only in its stubs
_TRANSPORT = "_transport"


def transport(connection: Connection) -> asyncio.Transport | None:
    return transport_of(connection, _TRANSPORT)


def hung_up(connection: Connection) -> bool:
    """Whether the server has already spoken or closed, before the event loop has noticed.

    False where that cannot be seen. A write then goes out, and is looked for in the change feed.
    """
    link = transport(connection)
    socket = None if link is None else link.get_extra_info("socket")
    if socket is None or not hasattr(select, "poll"):
        return False
    poller = select.poll()
    poller.register(socket.fileno(), select.POLLIN)
    return bool(poller.poll(0))


class Pool:
    """The idle connections. `FairLimiter` limits how many are in use.

    asyncpg's own pool makes a get take 40% more CPU time, even with its reset query turned off.
    Continuum leaves no session state, so a connection needs no reset.
    """

    def __init__(self, connect: Callable[[], Awaitable[Connection]]) -> None:
        self.connect = connect
        self._idle: list[Connection] = []
        self._closed = False

    def take(self) -> Connection | None:
        while self._idle:
            if not (connection := self._idle.pop()).is_closed():
                return connection
        return None

    def give_back(self, connection: Connection) -> None:
        if self._closed or connection.is_closed() or connection.is_in_transaction():
            connection.terminate()
        else:
            self._idle.append(connection)

    def drop_idle(self) -> None:
        while self._idle:
            self._idle.pop().terminate()

    async def close(self, timeout: float) -> None:
        """Those in use are closed as they come back."""
        self._closed = True
        try:
            closing = (connection.close(timeout=timeout) for connection in self._idle)
            await asyncio.gather(*closing, return_exceptions=True)
        finally:
            self.drop_idle()


class FairLimiter:
    """Shares connections among tenants: none holds them all, and waiters take turns."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._most = max(1, size - max(1, size // 5))
        self._held: dict[str, int] = {}
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    def take_now(self, tenant: str) -> bool:
        """False if the tenant has to `wait`."""
        held = self._held.get(tenant, 0)
        if not self._free or held >= self._most:
            return False
        self._free -= 1
        self._held[tenant] = held + 1
        return True

    async def wait(self, tenant: str) -> None:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tenant, deque()).append(granted)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():  # it was granted in the same moment
                self.give_back(tenant)
            raise

    def give_back(self, tenant: str) -> None:
        self._free += 1
        self._held[tenant] -= 1
        if not self._held[tenant]:
            del self._held[tenant]
        while self._waiting and self._free and self._serve_next():
            pass

    def _serve_next(self) -> bool:
        """False if everyone who waits already holds a full share."""
        eligible = (name for name in self._waiting if self._held.get(name, 0) < self._most)
        tenant = next(eligible, None)
        if tenant is None:
            return False
        queue = self._waiting.pop(tenant)
        granted = queue.popleft()
        if queue:
            self._waiting[tenant] = queue  # to the back of the rotation
        if not granted.cancelled():
            self.take_now(tenant)
            granted.set_result(None)
        return True
