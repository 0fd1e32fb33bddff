"""Serves over stdio until the input ends or a signal asks it to stop."""

import asyncio
import signal

from mcp.server import MCPServer


async def serve(server: MCPServer) -> int | None:
    """The signal that ended it, if one did.

    The SDK reads stdin in a thread that cannot be stopped, so after a signal the caller must close
    what it has open and end the process without waiting for that thread.
    """
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    previous = {
        number: signal.signal(number, lambda n, _: loop.call_soon_threadsafe(signals.put_nowait, n))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    serving = asyncio.create_task(server.run_stdio_async())
    signalled = asyncio.create_task(signals.get())
    try:
        await asyncio.wait([serving, signalled], return_when=asyncio.FIRST_COMPLETED)
        return signalled.result() if signalled.done() else serving.result()
    finally:
        signalled.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)
