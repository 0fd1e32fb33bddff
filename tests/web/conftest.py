import shutil
from contextlib import AsyncExitStack

import httpx
import pytest
from playwright.async_api import async_playwright, expect

from coordinator.apps.web import create_app
from tests.conftest import missing
from tests.web.support import open_browser, served


@pytest.fixture
async def serve(coordinator):
    """Starts a real server on a free loopback port, and gives a client of it."""
    async with AsyncExitStack() as stack:

        async def start(app=None, **options):
            url = await stack.enter_async_context(served(app or create_app(coordinator, **options)))
            client = httpx.AsyncClient(base_url=url, timeout=60, trust_env=False)
            return await stack.enter_async_context(client)

        yield start


@pytest.fixture
async def client(serve):
    return await serve()


@pytest.fixture
async def visit():
    """Opens an address, each time as another browser. A script error fails the test."""
    faults = []

    def note(message):
        # The browser logs a refused request, which some tests make on purpose.
        refused = message.text.startswith(("Failed to load resource", "WebSocket connection to"))
        if message.type == "error" and not refused:
            faults.append(message.text)

    program = shutil.which("chromium") or missing("this test needs Debian's chromium")
    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright, await open_browser(playwright, program) as browser:

        async def opened(url, **options):
            page = await (await browser.new_context(**options)).new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", note)
            page.on("dialog", lambda dialog: faults.append(f"a script said {dialog.message}"))
            await page.goto(str(url))
            return page

        yield opened
    assert faults == []
