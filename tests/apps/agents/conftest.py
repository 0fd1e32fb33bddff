import asyncio
import os
import socket

import pytest

from coordinator.admin.access_tokens import Tokens
from coordinator.apps.web import create_app, serving

_ELSEWHERE = ("CONTINUUM_", "CLAUDE_", "CODEX_", "CURSOR_", "XDG_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home folder of its own, so that no test reads or writes an agent's real settings."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in [name for name in os.environ if name.startswith(_ELSEWHERE)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    return folder


class Server:
    """`continuum serve` on one port, which can go down and come back."""

    def __init__(self, coordinator):
        self.coordinator, self.port = coordinator, 0

    async def start(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._server = serving.Server(create_app(self.coordinator, require_tokens=True))
        self._running = asyncio.create_task(self._server.serve([self._listener]))

    async def stop(self):
        self._server.should_exit = True
        await self._running
        self._listener.close()

    async def token(self, access="write", **rights):
        return (await Tokens(self.coordinator.memory).create("shop", access, **rights))[1]

    async def entries(self):
        view = self.coordinator.memory.view(namespace="shop")
        return [entry async for entry in view.entries(all_profiles=True)]


@pytest.fixture
async def server(coordinator):
    server = Server(coordinator)
    await server.start()
    yield server
    await server.stop()
