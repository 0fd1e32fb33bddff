"""The verdict and the counts agree with the commands, and the advice mends what it names."""

import asyncio
import re
import shlex

from playwright.async_api import expect

from continuum.memory import inside
from coordinator import MemoryCoordinator, Worker
from coordinator.admin.tenant import Tenant
from coordinator.apps.web import create_app
from coordinator.background import heartbeat
from tests.apps.web.dashboard.page import button, changes_data, drawer, go, open_view
from tests.apps.web.support import run_command
from tests.helpers import eventually


def verdict(page):
    return page.locator(".verdict")


async def crowd(memory):
    for number in range(12):
        await memory.remember(f"Story {number} " + "word " * 300)


@changes_data
async def test_fast_entries_of_another_process_are_accounted_for(serve, visit, open_memory, store):
    lasting = {"fast_ttl": 3600, "report_interval": 3600}
    agent = await open_memory(namespace="acme", clock=None, settings=lasting)
    await agent.put_many({"content": "private to its process"} for _ in range(4))
    await agent._runtime.reporter.publish()
    server = MemoryCoordinator(await open_memory(clock=None), background=False)
    client = await serve(create_app(server))
    page = await visit(client.base_url.join("/#/overview?namespace=acme"))
    await expect(verdict(page)).to_contain_text("4 entries")
    quotas = page.locator(".card", has_text="Quotas and settings")
    await expect(quotas).to_contain_text("Not counted here: 4 fast entries in other processes")
    await open_view(page, "Fleet")
    await expect(page.locator('[data-key="acme"] [data-label="Entries"]')).to_have_text("4")

    stats = (await client.get("/api/stats?namespace=acme")).json()
    assert (stats["entries"], stats["fast_elsewhere"]) == (0, 4)
    own = await run_command(store, "stats", "--namespace", "acme")
    assert "4 more in other processes" in own and "empty" not in own
    whole = await run_command(store, "stats", "--namespace", "acme", "--all-profiles")
    assert re.search(r"^fast .* 4$", whole, re.MULTILINE)


@changes_data
async def test_a_lost_worker_hides_no_warning_and_is_forgotten_once_replaced(look, memory, clock):
    full = memory.view(namespace="full")
    await full.remember("one")
    await Tenant(full).configure({"max_entries": 1})
    await memory.put_many({"content": "x", "tier": "slow"} for _ in range(5))
    storage = inside(memory)[0]
    await heartbeat.beat(storage, Worker(memory, name="killed").status)
    clock.advance(31)
    page = await look("fleet")
    await expect(page.locator(".state")).to_contain_text(["quota of 1", "killed has stopped"])
    await page.get_by_role("link", name="full").click()
    await expect(verdict(page)).to_have_text(re.compile("DegradedThe worker killed.*quota of 1"))

    second = Worker(memory)
    running = asyncio.create_task(second.run())
    await eventually(lambda: heartbeat.running(storage))
    second.stop()
    await running
    await page.reload()
    await expect(verdict(page)).to_contain_text("AttentionIt holds 1")

    clock.advance(60)
    await heartbeat.beat(storage, Worker(memory, name="never replaced").status)
    clock.advance(86399)
    await go(page, "overview")
    await expect(verdict(page)).to_contain_text("DegradedThe worker never replaced")
    clock.advance(2)
    await page.reload()
    await expect(verdict(page)).to_contain_text("Healthy")


@changes_data
async def test_the_advice_for_another_profile_mends_it(serve, visit, open_memory, store):
    memory = await open_memory(clock=None)  # the command runs by the real clock
    server = MemoryCoordinator(memory, background=False)
    ana, own = (server.view(namespace="a co", profile=name) for name in ("ana b", "default"))
    await crowd(ana.memory)
    client = await serve(create_app(server))
    page = await visit(client.base_url.join("/#/overview?namespace=a+co"))
    await expect(button(page, "Run a cycle for default")).to_be_visible()
    await button(verdict(page), "Run a cycle for ana b").click()
    await expect(verdict(page)).to_contain_text("Healthy")
    assert (await ana.cycle(), await own.cycle()) == (1, 0)

    await crowd(memory.view(namespace="a co", profile="bo"))
    await page.reload()
    program, *arguments = shlex.split(await verdict(page).locator("code").inner_text())
    assert program == "continuum"
    await run_command(store, *arguments)
    await page.reload()
    await expect(verdict(page)).to_contain_text("Healthy")


@changes_data
async def test_only_what_will_be_deleted_expires_soon(look, memory, coordinator):
    await memory.put_many({"content": "x", "key": f"cools-{n}", "tier": "slow"} for n in range(7))
    await (await coordinator.open_debate("d", "Why?")).say("ana", "is kept below its draft")
    await memory.put("a draft", tier="medium")
    await memory.put("a code", tier="slow", ttl=7 * 86400)
    page = await look("overview")
    card = page.locator(".card", has_text="Expires soon")
    await expect(card.locator(".line")).to_have_text(["a draft", "a code"])
    await go(page, "overview?entry=cools-0")
    await expect(drawer(page)).to_contain_text("Turns cold")
