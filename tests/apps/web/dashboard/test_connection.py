"""A server that freezes, goes away or is slow, seen through a proxy that plays it."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, dialog, open_view, texts, until_live, with_clock
from tests.faults.proxy import Proxy
from tests.helpers import keys


@pytest.fixture
async def proxy(client):
    async with Proxy(client.base_url.port) as running:
        yield running


@pytest.fixture
async def page(client, proxy, visit):
    opened = await visit(proxy.url(str(client.base_url)), prepare=with_clock)
    await until_live(opened)
    yield opened
    await opened.close()


async def skip_until(page, shown):
    """Let the page's clock run fast until something shows."""
    async with asyncio.timeout(30):
        while not await shown.is_visible():
            await page.clock.fast_forward(3000)


async def test_a_frozen_server_is_neither_live_nor_healthy(page, proxy):
    verdict = page.locator(".verdict")
    await expect(verdict).to_contain_text("Healthy")
    with proxy.hang():
        await skip_until(page, page.get_by_text("The server is not answering."))
        await expect(page.locator("#live")).to_have_text("Offline")
        await expect(verdict).to_contain_text("Unknown")

        await open_view(page, "Memory")
        await expect(page.locator("main")).to_have_attribute("aria-busy", "true")
        await skip_until(page, page.get_by_text("did not answer within 20 seconds"))
    await expect(page.get_by_text("Nothing remembered yet")).to_be_visible()
    await until_live(page)


async def test_a_view_opened_while_the_server_is_down_recovers(page, proxy, memory):
    with proxy.cut():
        await open_view(page, "Memory")
        await expect(page.locator("main")).to_contain_text("cannot be reached")
        await expect(page.locator("#live")).to_have_text("Offline")
        await memory.remember("written meanwhile")
    await skip_until(page, texts(page))
    await until_live(page)
    await expect(page.get_by_text("cannot be reached")).to_have_count(0)


async def test_a_save_that_fails_late_brings_its_words_back(page, proxy, memory):
    await page.keyboard.press("n")
    form = dialog(page, "Add an entry")
    await form.get_by_label("Content").fill("hard-won words")
    with proxy.hang():
        await button(form, "Add").click()
        await expect(button(form, "Add")).to_have_attribute("aria-busy", "true")
        await page.keyboard.press("Escape")
        await expect(form).to_have_count(0)
        await skip_until(page, form)
    await expect(form.get_by_role("alert")).to_contain_text("may still have been made")
    await expect(form.get_by_label("Content")).to_have_value("hard-won words")
    await button(form, "Add").click()
    await expect(form).to_have_count(0)
    assert len(await keys(memory)) == 1
