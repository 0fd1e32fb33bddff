import os
import runpy
import tempfile
from pathlib import Path

import pytest

from continuum import ContinuumMemory
from coordinator import MemoryCoordinator
from coordinator.apps.web import create_app
from coordinator.client import connect
from tests.apps.integrations import NO_TELEMETRY
from tests.examples import example

# Set before the frameworks are imported. The tests must never open the developer's own store.
_home = tempfile.TemporaryDirectory()
for _name in [name for name in os.environ if name.startswith("CONTINUUM_")]:
    del os.environ[_name]
os.environ |= NO_TELEMETRY | {"XDG_DATA_HOME": _home.name}


@pytest.fixture(params=["local", "client"])
async def coordinator(request):
    """Every test runs on a local store, and on a client of a real server."""
    async with ContinuumMemory.open(":memory:", embedder=None) as memory:
        local = MemoryCoordinator(memory, background=False)
        if request.param == "local":
            yield local
            return
        from tests.apps.web.support import served  # which needs the extra `server`

        async with served(create_app(local)) as url, connect(url) as client:
            yield client


@pytest.fixture
def turns(coordinator):
    async def stored(profile="default"):
        listing = coordinator.view(profile=profile).memory.entries(tags="turn")
        return [(entry.author, entry.content, entry.session) async for entry in listing]

    return stored


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    def run(title):
        source = example("docs/frameworks.md", title)
        monkeypatch.chdir(tmp_path)
        Path("example.py").write_text(source, "utf-8")
        runpy.run_path("example.py")

    return run
