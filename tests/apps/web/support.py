"""A real server, a real browser and the real command, for the tests of the web app."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import pytest
from websockets.asyncio.client import connect

from coordinator.apps.web import serving
from coordinator.knowledge.outcome import DebateOutcome
from tests.faults.topologies import accepts, wait_for
from tests.services import Server, free_port
from tests.stores import ROOT

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])


@asynccontextmanager
async def served(app):
    server = serving.Server(app)
    with serving.listen("127.0.0.1", 0) as listener:
        running = asyncio.create_task(server.serve([listener]))
        while not (server.started or running.done()):
            await asyncio.sleep(0.005)
        try:
            yield serving.address(listener)
        finally:
            server.should_exit = True
            await running


@contextmanager
def running_chromium(program, folder):
    """Starts a browser without a screen, and gives the address at which Playwright finds it."""
    port = free_port()
    command = [
        *(program, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
        *("--disable-background-networking", "--disable-component-update", "--no-pings"),
        *("--no-first-run", "--disable-sync", "--disable-breakpad", "--no-proxy-server"),
        *("--disable-back-forward-cache", "--disable-extensions", "--disable-default-apps"),
        *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
        *("--window-size=1280,900", "--force-prefers-reduced-motion"),
        # Each of these starts processes that no test needs.
        "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
        "--blink-settings=primaryHoverType=2,availableHoverTypes=2",  # as with a mouse
        *(f"--remote-debugging-port={port}", f"--user-data-dir={folder}", "about:blank"),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as browser:
        try:
            wait_for(lambda: accepts(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            browser.terminate()


def nginx_program():
    return shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


class Nginx(Server):
    """A reverse proxy that shows a server under /memory/, set up as the manual says."""

    def __init__(self, port):
        super().__init__()
        manual = (ROOT / "docs" / "dashboard.md").read_text()
        location = manual.partition("```nginx")[2].partition("```")[0].replace(":8000", f":{port}")
        buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = " ".join(f"{name}_temp_path {name};" for name in buffers)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {}\n"
            f"http {{ access_log off; {folders}\n"
            f"server {{ listen 127.0.0.1:{self.port}; {location} }} }}\n"
        )
        self.url = f"http://127.0.0.1:{self.port}/memory/"

    def command(self):
        return [nginx_program(), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def ready(self):
        return accepts(self.port)


def events(client, query="", **options):
    url = str(client.base_url.join(f"/api/events{query}")).replace("http", "ws", 1)
    return connect(url, proxy=None, **options)


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


async def start_command(store, *arguments):
    pipe = asyncio.subprocess.PIPE
    command = (sys.executable, "-m", "coordinator.apps.cli", "--embedder", "none", *arguments)
    return await asyncio.create_subprocess_exec(
        *command, env=store.environment, cwd=ROOT, stdout=pipe, stderr=pipe
    )


async def run_command(store, *arguments, code=0):
    """What `continuum` prints: its data, or when it fails its complaint."""
    process = await start_command(store, *arguments)
    out, err = await process.communicate()
    assert process.returncode == code, err.decode()
    return (err if code else out).decode()


async def furnish(coordinator, word):
    """Something of every sort, each holding `word`, under names that do not."""
    memory = coordinator.memory
    await memory.remember(f"first {word} on sharding", key="note", scope="shared", tags=[word])
    await memory.update("note", f"second {word} on sharding")
    await memory.remember(f"a private {word} on sharding", key="own", kind="blocker")
    await memory.view(profile=f"{word}-profile").remember(f"another's {word} on sharding")
    for tier in ("fast", "medium", "mound"):
        await memory.put(f"{tier} {word} on sharding", key=tier, tier=tier, scope="shared")
    outcome = {"id": "note", "topic": f"sharding {word}", "conclusion": f"by {word}"}
    votes = {"agreed": ["ana", "bo"], "dissents": [{"agent": "cy", "reasons": [f"no {word}"]}]}
    critique = {"author": "cy", "target": "ana", "issues": [f"sharding {word} is untested"]}
    rest = {"confidence": 0.9, "validated": True, "critiques": [critique]}
    await coordinator.commit_debate(DebateOutcome.from_dict(outcome | votes | rest))
    graph = memory.graph
    function = await graph.add_node("Function", "shard", name=f"sharding_{word}")
    caller = await graph.add_node("Function", "route", name=f"route_{word}")
    commit = await graph.add_node("Commit", "c0ffee", name=f"Add {word}")
    feature = await graph.add_node("Feature", "scaling", name=f"Scaling {word}")
    await graph.add_edge(caller, "CALLS", function)
    await graph.add_edge(commit, "MODIFIES", function)
    await graph.add_edge(feature, "CONTAINS", commit)
    await graph.link("note", function)
    await graph.record_plan("grow", f"plan sharding by {word}")
