import json

import pytest
from playwright.async_api import expect

from coordinator import MemoryCoordinator
from coordinator.apps.web import create_app
from tests.apps.cli.test_browser import browsing
from tests.apps.web.support import run_command
from tests.helpers import found

QUERY = "postgres backup"
TEXTS = [
    "A backup of the photos is overdue",
    "Postgres runs on the big machine",
    "The Postgres backup runs at night, and every backup is restored once a month",
    "Lunch is at noon",
    "Postgres backup",
    "Ask Ana whether the Postgres upgrade needs a fresh backup before the release goes out",
    "Postgres runs on the new machine",
    "Backups of Postgres go to the second region",
]


@pytest.mark.servers
@pytest.mark.long(but="sqlite")
async def test_one_query_gives_one_order_in_all_four_faces(open_memory, store, serve, visit):
    # The command line runs by the real clock and loads the recorded embedder, so all do.
    memory = await open_memory(clock=None, embedder="tfidf")
    for n, text in enumerate(TEXTS):
        tier, scope = ("medium", "slow", "glacial")[n % 3], ("persistent", "shared")[n % 2]
        await memory.put(text, key=f"k{n}", tier=tier, scope=scope)
    order = await found(memory, QUERY, touch=False)
    assert len(order) >= 5 and order not in (sorted(order), sorted(order, reverse=True))

    coordinator = MemoryCoordinator(memory, background=False)
    client = await serve(create_app(coordinator))
    page = await visit(client.base_url.join("/#/memory"))
    await page.get_by_role("searchbox").fill(QUERY)
    await expect(page.locator(".entry .key")).to_have_text(order)

    async with browsing(coordinator) as browser:
        await browser.press("s", *QUERY, "enter")
        await browser.lists(*order)

    printed = await run_command(store, "search", QUERY, "--json", "--embedder", "auto")
    assert [hit["entry"]["key"] for hit in json.loads(printed)] == order
