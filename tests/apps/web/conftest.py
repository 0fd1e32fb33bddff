import shutil
from contextlib import AsyncExitStack

import httpx
import pytest
from playwright.async_api import async_playwright, expect

from coordinator.apps.web import create_app
from tests.apps.web.support import running_chromium, served
from tests.conftest import missing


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


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """One browser for all tests, which would otherwise each wait for their own to start."""
    program = shutil.which("chromium") or missing("this test needs Debian's chromium")
    with running_chromium(program, tmp_path_factory.mktemp("chromium")) as address:
        yield address


@pytest.fixture
async def visit(chromium):
    """Opens an address, each time in a new tab. A script error fails the test."""
    faults = []

    def note(message):
        # The browser logs a refused request, which some tests make on purpose.
        refused = message.text.startswith(("Failed to load resource", "WebSocket connection to"))
        if message.type == "error" and not refused:
            faults.append(message.text)

    async def answer(dialog):
        if dialog.type != "beforeunload":
            faults.append(f"a script said {dialog.message}")
        await dialog.dismiss()

    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright, AsyncExitStack() as opened_here:
        browser = await playwright.chromium.connect_over_cdp(chromium)

        async def opened(url, *, prepare=None, **options):
            # A tab costs far less than a window. Each server has its own port, and so its own
            # origin, which keeps what one test stores from the next.
            context = browser.contexts[0]
            if options:
                context = await browser.new_context(**options)
                opened_here.push_async_callback(context.close)
            page = await context.new_page()
            opened_here.push_async_callback(page.close)
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", note)
            page.on("dialog", answer)
            if prepare is not None:
                await prepare(page)
            await page.goto(str(url))
            return page

        yield opened
    assert faults == []
