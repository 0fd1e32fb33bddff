"""The user's place survives Back, reload and live updates, on screens of every width."""

import asyncio

import pytest
from playwright.async_api import expect

from coordinator.apps.demo import samples
from tests.apps.web.dashboard.page import (
    OVERLAPS,
    button,
    drawer,
    go,
    open_view,
    row,
    texts,
    until_live,
)


async def test_back_and_reload_return_to_the_page_the_scroll_and_the_entry(look, memory):
    await memory.put_many({"content": f"note {n}", "tier": "slow"} for n in range(100))
    page = await look("memory")
    await button(page, "Next").click()
    await row(page, "note 10").locator(".open").click()
    await expect(drawer(page).locator(".content")).to_have_text("note 10")
    scroll = await page.evaluate("scrollY")
    assert scroll > 1000

    await page.reload()
    await expect(drawer(page).locator(".content")).to_have_text("note 10")
    await expect(row(page, "note 10")).to_be_in_viewport()
    await page.go_back()
    await expect(drawer(page)).to_have_count(0)
    await open_view(page, "Mound")
    await expect(page.get_by_text("The mound is empty")).to_be_visible()
    await page.go_back()
    await expect(row(page, "note 10")).to_be_in_viewport()
    assert await page.evaluate("scrollY") == scroll
    await page.go_back()
    await expect(texts(page).first).to_have_text("note 99")

    await page.get_by_role("searchbox").fill("42")
    await expect(texts(page)).to_have_text(["note 42"])
    await page.go_back()
    await expect(page.get_by_role("searchbox")).to_have_value("")
    await expect(texts(page)).to_have_count(50)


async def test_a_live_update_keeps_scroll_selection_and_ticks(look, memory):
    long = "\n".join(f"line {n}" for n in range(300))
    await memory.remember(long, key="long")
    page = await look("memory")
    await until_live(page)
    await row(page, "line 0").get_by_role("checkbox").check()
    await row(page, "line 0").locator(".open").click()
    content = drawer(page).locator(".content")
    await content.evaluate("""element => {
      element.scrollTop = 2000;
      getSelection().setBaseAndExtent(element.firstChild, 7, element.firstChild, 13);
    }""")

    await memory.remember("another entry")
    await memory.update("long", long + "\none more line", tags=["edited"])
    await expect(content).to_contain_text("one more line")
    await expect(texts(page)).to_have_count(2)
    kept = await content.evaluate("element => [element.scrollTop, String(getSelection())]")
    assert kept == [2000, "line 1"]
    await page.keyboard.press("Escape")
    await expect(row(page, "line 0").get_by_role("checkbox")).to_be_checked()


@pytest.mark.usefixtures("strict_lifecycle")
async def test_a_search_shows_the_passage_and_mentions_cold_matches(look, memory, clock):
    await memory.put("The zeppelin was sold", tier="slow")
    clock.advance(2 * 86400)
    filler = "Nothing of note happened on that day. " * 200
    await memory.remember(f"{filler}The walrus escaped at dawn. {filler}")
    page = await look("memory?q=walrus")
    await expect(texts(page)).to_contain_text(["The walrus escaped"])
    await go(page, "memory?q=zeppelin")
    await expect(page.locator(".empty")).to_contain_text("But 1 cold entry does.")
    await button(page, "Show them").click()
    await expect(texts(page)).to_have_text(["The zeppelin was sold"])


async def test_nothing_overlaps_at_320_or_1130_pixels(look, coordinator, client):
    await samples.add(coordinator)
    wordy = coordinator.memory.view(profile="a-profile-with-a-remarkably-long-name")
    await wordy.put_many({"content": "x" * 300, "tier": "glacial"} for _ in range(1234))
    await wordy.view(namespace="a-namespace-with-a-remarkably-long-name").remember("text")
    await client.patch("/api/settings", json={"max_entries": 1_000_000, "max_bytes": 10**9})
    page = await look("overview")
    shown = {
        "overview": ".quotas",
        "memory?everyone=1": ".entry",
        "memory?entry=standup": ".history",
        "prompt?mode=context&task=refunds": ".sheet",
        "person": ".subject",
        "debates": ".debate",
        "debates?id=page-cache-again": ".halves",
        "mound": ".item",
        "map": ".clusters",
        "graph?node=book_refund": ".node-panel",
        "audit": "td",
        "fleet": "td",
    }
    for address, sign in shown.items():
        await go(page, address)
        await expect(page.locator(sign).first).to_be_visible()
        for width in (320, 1130):
            await page.set_viewport_size({"width": width, "height": 800})
            assert await page.evaluate(OVERLAPS) == [], (address, width)

    await go(page, "overview")
    await button(page, "Change").click()
    await page.get_by_text("Other settings").click()
    for width in (320, 1130):
        await page.set_viewport_size({"width": width, "height": 2400})
        assert await page.evaluate(OVERLAPS) == [], ("settings", width)


async def test_a_view_that_was_left_takes_no_typing_while_the_next_one_loads(look, memory):
    await memory.graph.add_node("Function", "send_message")
    page = await look("debates")
    await expect(page.get_by_role("searchbox")).to_be_visible()
    held = asyncio.Queue()
    await page.route("**/api/access*", lambda route: held.put_nowait(route), times=1)
    await open_view(page, "Graph")
    request = await held.get()
    await expect(page.get_by_role("searchbox")).to_have_count(0)
    await request.continue_()
    await page.get_by_role("searchbox").fill("d_mess")
    await expect(page.locator(".matches button")).to_contain_text("send_message")
