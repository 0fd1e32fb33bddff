"""A TCP proxy on loopback that can cut its links, let them hang, or lose or delay a message."""

import asyncio
from contextlib import contextmanager, suppress


class Proxy:
    def __init__(self, target_port):
        self._target = target_port
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._refusing = False
        self._links = {}
        self._trap = None
        self._stall = None
        self._delay, self._skip = None, 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self._flowing.set()
        with self.cut():
            while self._links:
                await asyncio.wait(self._links)

    def url(self, direct):
        return direct.replace(f":{self._target}", f":{self.port}")

    @contextmanager
    def cut(self):
        """Reset every link, and every new one."""
        self._refusing = True
        for ends in self._links.values():
            _reset(ends)
        try:
            yield
        finally:
            self._refusing = False

    @contextmanager
    def hang(self):
        """Hold all bytes. They arrive afterwards, even those of a client that has given up."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextmanager
    def stall_at(self, marker):
        """Hang from the bytes that hold `marker` on, and resolve the future given then."""
        stalled = asyncio.get_running_loop().create_future()
        self._stall = marker, stalled
        try:
            yield stalled
        finally:
            self._stall = None
            self._flowing.set()

    @contextmanager
    def delay(self, marker, skip=0):
        """Hold the next request with `marker` until the block ends, while other links go on.

        It arrives even if its client has hung up. The future given is resolved once it is held.
        The first `skip` such requests pass.
        """
        caught, released = asyncio.get_running_loop().create_future(), asyncio.Event()
        self._delay, self._skip = (marker, caught, released), skip
        try:
            yield caught
        finally:
            self._delay = None
            released.set()

    def lose(self, marker, *, delivered=True, then=lambda: None):
        """Break the link of the next request that holds `marker`, and resolve the future given.

        If the request is `delivered`, only its reply is lost. `then` runs as the link breaks.
        """
        sprung = asyncio.get_running_loop().create_future()
        self._trap = marker, delivered, then, sprung
        return sprung

    async def _serve(self, from_client, to_client):
        task, ends, doomed = asyncio.current_task(), [to_client], []
        self._links[task] = ends
        with suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
            ends.append(to_server)
            if not self._refusing:
                await asyncio.gather(
                    self._pump(from_client, to_server, ends, doomed, requests=True),
                    self._pump(from_server, to_client, ends, doomed, requests=False),
                )
        _reset(ends)
        del self._links[task]

    async def _hold_back(self):
        self._skip -= 1
        if self._skip < 0:
            (_, caught, released), self._delay = self._delay, None
            caught.set_result(None)
            await released.wait()

    async def _pump(self, source, sink, ends, doomed, *, requests):
        with suppress(OSError):
            while data := await source.read(65536):
                if requests and self._stall and self._stall[0] in data:
                    self._stall[1].set_result(None)
                    self._stall = None
                    self._flowing.clear()
                if requests and self._delay and self._delay[0] in data:
                    await self._hold_back()
                await self._flowing.wait()
                if requests and self._trap and self._trap[0] in data:
                    doomed.append(self._trap)
                    self._trap = None
                if doomed and not (requests and doomed[0][1]):
                    _, _, then, sprung = doomed.pop()
                    _reset(ends)
                    then()
                    if not sprung.done():
                        sprung.set_result(None)
                if sink.is_closing():
                    break
                sink.write(data)
                await sink.drain()
        await self._flowing.wait()
        sink.close()


def _reset(ends):
    for end in ends:
        end.transport.abort()
