"""A WebSocket of every change. Each client has its own stream, so a slow one delays no other."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from continuum import ContinuumError
from continuum.engine.events import EventStream
from coordinator.admin.access_tokens import Tokens
from coordinator.apps.web.callers import Bearer, View
from coordinator.apps.web.guard import secret_of
from coordinator.apps.web.replies import encode

router = APIRouter()
_PROTOCOL = "continuum"
_TOKEN_CHECK = 1.0
_GOING_AWAY, _POLICY, _TRY_LATER = 1001, 1008, 1013


@router.websocket("/events")
async def events(socket: WebSocket, view: View, token: Bearer, all_profiles: bool = False) -> None:
    # Listening starts before the handshake ends, so a client misses nothing after it connects.
    async with view.memory.events(all_profiles=all_profiles) as stream:
        await socket.accept(_PROTOCOL if _PROTOCOL in socket.scope["subprotocols"] else None)
        watches = [_forward(stream, socket), _until_closed(socket)]
        if token is not None:
            watches.append(_until_revoked(Tokens(view.memory), secret_of(socket.scope)))
        tasks = [asyncio.create_task(watch) for watch in watches]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
    try:
        code = done.pop().result()
    except ContinuumError:
        code = _TRY_LATER
    if code is not None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the client left in the same moment
            await socket.close(code)


async def _forward(stream: EventStream, socket: WebSocket) -> int | None:
    async for event in stream:
        try:
            await socket.send_text(encode(event).decode())
        except (WebSocketDisconnect, RuntimeError):
            return None
        await asyncio.sleep(0)  # a long backlog must not keep the loop from other clients
    return _GOING_AWAY


async def _until_closed(socket: WebSocket) -> int | None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
    return None


async def _until_revoked(tokens: Tokens, secret: str) -> int | None:
    while await tokens.verify(secret):
        await asyncio.sleep(_TOKEN_CHECK)
    return _POLICY
