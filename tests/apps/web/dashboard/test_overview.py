"""The overview tells the truth: about other profiles, past moves, its counts, and its workers."""

import asyncio
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.async_api import expect

from coordinator import MemoryCoordinator, Worker
from coordinator.apps.web import create_app
from tests.apps.web.dashboard.page import button, drawer, go, open_view, texts, until_live
from tests.apps.web.support import run_command, start_command
from tests.helpers import eventually


def verdict(page):
    return page.locator(".verdict")


async def test_a_crowded_profile_is_named_whoever_looks(look, coordinator, store, tmp_path):
    for name in ("first", "second"):
        lines = "".join(f"- The {name} bank's fact number {n}\n" for n in range(80))
        (tmp_path / f"{name}.md").write_text(f"# Memory Bank\n\n## Decisions\n\n{lines}")
        await coordinator.view(profile="ana").import_path(tmp_path / f"{name}.md")
    page = await look("overview")
    named = re.compile(r"Attention.*in the profile ana.*[1-9],\d+ of 2,000 hot tokens in ana")
    await expect(verdict(page)).to_have_text(named)
    await page.get_by_role("combobox", name="Profile").select_option(label="All profiles")
    await expect(verdict(page)).not_to_contain_text("cycle 0")
    await expect(verdict(page)).to_have_text(named)
    health = json.loads(await run_command(store, "stats", "--all-profiles", "--json"))["health"]
    assert (health["verdict"], health["hot_profile"]) == ("attention", "ana")

    # One double click runs one cycle of each profile, says what it did, and mends the verdict.
    await button(page, "Run a cycle").dblclick()
    report = page.get_by_role("dialog", name="The cycle moved")
    told = re.compile(r"ana is at cycle 1\d+ entrieshot→warm.*budget.*fact number.*Nothing is left")
    await expect(report).to_have_text(re.compile(f".*{told.pattern}.*default \\(cycle 1\\)"))
    assert [await coordinator.view(profile=name).cycle() for name in ("ana", "default")] == [1, 1]
    await expect(verdict(page)).to_contain_text("Healthy")
    await report.get_by_role("link", name="fact number").first.click()
    await expect(drawer(page)).to_contain_text("budget")


async def test_moves_are_drawn_at_their_times(look, open_memory, clock):
    page = await look("overview?namespace=fresh")
    await expect(page.get_by_text("No such namespace")).to_be_visible()
    agent = await open_memory(namespace="fresh")
    for number in range(40):
        await agent.put("text", key=f"k{number}")
        assert await agent.get(f"k{number}") and await agent.get(f"k{number}")
    await MemoryCoordinator(agent, background=False).promote()
    column = re.compile("fast → medium: 40")
    drawn = page.locator(".flows .column:has(span)")
    await expect(page.locator(".flows .column").nth(29)).to_have_attribute("title", column)
    await expect(drawn).to_have_count(1)

    clock.advance(600)  # a column is a minute
    await page.reload()
    await expect(page.locator(".flows .column").nth(19)).to_have_attribute("title", column)
    await expect(drawn).to_have_count(1)


async def test_a_count_leads_to_that_many_entries_or_says_why_not(
    look, memory, coordinator, open_memory, clock
):
    await memory.put_many({"content": f"old {n}", "tier": "glacial"} for n in range(51))
    await coordinator.prune(0.99)
    await memory.put("lapses into the glacial tier", tier="slow")
    clock.advance(2 * 86400)
    ana = memory.view(profile="ana")
    await ana.put_many({"content": f"new {n}", "tier": "glacial"} for n in range(6))
    agent = await open_memory(settings={"report_interval": 0.02})
    await agent.put_many({"content": "private to its process"} for _ in range(20))
    page = await look("overview")

    await page.get_by_role("link", name=re.compile(r"Glacial.* 58")).click()
    await expect(page.locator(".total")).to_have_text("58 entries")
    await button(page, "Next").click()
    await expect(texts(page)).to_have_count(8)
    for cell, count in (("glacial cold", 1), ("glacial warm", 6)):
        await open_view(page, "Overview")
        await expect(page.locator(f'[data-id="{cell}"]')).to_have_text(str(count))
        await page.locator(f'[data-id="{cell}"]').click()
        await expect(texts(page)).to_have_count(count)

    await open_view(page, "Overview")
    await page.get_by_role("link", name=re.compile(r"Fast.* 20")).click()
    await expect(page.get_by_role("note")).to_contain_text("20 entries in the fast tier cannot be")
    await expect(page.get_by_text("Nothing matches")).to_have_count(0)


class Unauthorized(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(401)

    def log_message(self, *_):
        """Quiet."""


@pytest.fixture
def refusing_endpoint(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Unauthorized) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "expired")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield
        server.shutdown()


async def test_a_worker_whose_embedder_answers_401_is_a_warning(
    look, memory, open_memory, refusing_endpoint
):
    quick = {"promote_interval": 0.02, "lease_ttl": 0.3}
    worker = Worker(await open_memory(embedder="openai:small", settings=quick), name="w1")
    await memory.remember("It waits for a vector")
    running = asyncio.create_task(worker.run())
    try:
        page = await look("overview")
        await expect(verdict(page)).to_contain_text("DegradedFailing in the worker w1: embedder")
        await expect(page.locator(".services")).to_contain_text("Worker w1embedder failing")
    finally:
        worker.stop()
        await running


async def test_a_killed_worker_is_a_warning(serve, visit, open_memory, store, monkeypatch):
    monkeypatch.setenv("CONTINUUM_LEASE_TTL", "2")
    memory = await open_memory(clock=None)  # the other process runs by the real clock
    coordinator = MemoryCoordinator(memory, background=False)
    steady = Worker(memory, name="steady")
    running = asyncio.create_task(steady.run())
    doomed = await start_command(store, "worker", "--name", "doomed")

    async def both_run():
        return len(await coordinator.workers()) == 2

    try:
        client = await serve(create_app(coordinator))
        await eventually(both_run, 60)
        doomed.kill()
        page = await visit(client.base_url)
        await until_live(page)
        await expect(verdict(page)).to_contain_text("DegradedThe worker doomed has stopped")
        workers = page.locator(".services li", has_text="Worker")
        await expect(workers).to_contain_text(["Worker doomedlast seen", "Worker steady"])
    finally:
        if doomed.returncode is None:
            doomed.kill()
        await doomed.communicate()
        steady.stop()
        await running


async def test_a_mistyped_name_is_no_healthy_namespace(look, memory, store):
    await memory.view(namespace="acme").remember("ours")
    page = await look("memory?namespace=acmee")
    await expect(page.get_by_text("No such namespace")).to_be_visible()
    await page.get_by_role("link", name="acme", exact=True).click()
    await expect(texts(page)).to_have_text(["ours"])
    assert await store.query("SELECT namespace FROM continuum_namespaces") == [("acme",)]
    await go(page, "memory?namespace=acme&profile=anna")
    await expect(page.get_by_role("note")).to_contain_text("“anna” has written nothing")

    await go(page, "memory?namespace=brand-new")
    await page.get_by_role("link", name="Start it").click()
    await expect(page.get_by_text("Nothing remembered yet")).to_be_visible()
