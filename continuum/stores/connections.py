"""What the connections to Postgres and Redis share: a circuit breaker and a receive buffer."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import cast

from continuum.model.errors import TierUnavailable
from continuum.support import log

_SLOW = 0.25
_BYTES = 64 * 1024


class Breaker:
    """Makes an outage cost one timeout, not one a call, and notices by itself when it ends.

    After a slow failure, calls fail at once until `probe` succeeds in the background.

    A quick failure, such as a refused connection, costs nothing to repeat, so it blocks no call.
    Outages are real time, so this does not use the injected clock.
    """

    def __init__(
        self, name: str, pause: float, counters: Counter[str], probe: Callable[[], Awaitable[bool]]
    ) -> None:
        self.name = name
        self.down = False
        self.blocking = False
        self.why: str | None = None  # the last failure's cause, if the server gave one
        self._pause = pause
        self._counters = counters
        self._probe = probe
        self._refusing = False
        self._closed = False
        self._watcher: asyncio.Task[None] | None = None

    def admit(self) -> None:
        if self.blocking:
            raise self.refusal()

    def succeeded(self) -> None:
        self.blocking = False
        if self.down and not self._refusing:
            self.down = False
            self._counters[f"{self.name.lower()}_recoveries"] += 1
            log.warning(f"{self.name} is reachable again")

    def failed(
        self,
        error: BaseException,
        started: float,
        *,
        refusing: bool = False,
        why: str | None = None,
    ) -> TierUnavailable:
        """A server that is `refusing` writes may still answer reads, which prove nothing."""
        self.blocking = not self._closed and time.monotonic() - started > _SLOW
        self._refusing, self.why = refusing, why
        self._counters[f"{self.name.lower()}_failures"] += 1
        if not self.down:
            self.down = True
            log.warning(f"{self.name} is unavailable{f': {why}' if why else ''}", error)
        if not self._closed and (self._watcher is None or self._watcher.done()):
            self._watcher = asyncio.get_running_loop().create_task(self._watch())
        return self.refusal()

    def refusal(self) -> TierUnavailable:
        why = self.why or "check that it runs and is reachable"
        return TierUnavailable(f"{self.name} is unavailable: {why}.")

    async def _watch(self) -> None:
        if not self.blocking:
            await asyncio.sleep(self._pause)
        while self.down and not self._closed:
            if await self._probe():
                self._refusing = False
                self.succeeded()
            else:
                await asyncio.sleep(self._pause)

    async def close(self) -> None:
        self._closed = True
        if self._watcher is not None:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])


class Receiver(asyncio.BufferedProtocol):
    """Reads a server's replies into one buffer that lasts as long as the connection.

    By default asyncio allocates 256 KiB for each read, and shrinks it to fit. glibc then gives
    the stub to some long-lived object, the hole behind it is too small for the next read, and the
    heap grows for as long as the process runs.

    It takes the place of a transport's protocol, and passes everything on to it.
    """

    def __init__(self, protocol: asyncio.Protocol) -> None:
        self._protocol = protocol
        self._buffer = memoryview(bytearray(_BYTES))

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._protocol.data_received(self._buffer[:nbytes].tobytes())

    def eof_received(self) -> bool | None:
        return self._protocol.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()


def transport_of(connection: object, path: str) -> asyncio.Transport | None:
    """The transport that a client library keeps at the dotted `path` of its connection.

    That is private to the library, so any version may move it. Callers must work without it.
    """
    found = connection
    for name in path.split("."):
        found = getattr(found, name, None)
    # By shape, since uvloop's transports do not inherit from asyncio's.
    return cast(asyncio.Transport, found) if hasattr(found, "set_protocol") else None


def read_into_buffer(transport: asyncio.Transport | None) -> None:
    """Without a transport, asyncio goes on reading in its own way."""
    if transport is not None and not transport.is_closing():
        transport.set_protocol(Receiver(cast(asyncio.Protocol, transport.get_protocol())))
