"""`continuum demo`, watched in a browser, leaves something in every view."""

import asyncio
import re
import sys

from playwright.async_api import expect

from tests.apps.web.dashboard.page import go
from tests.apps.web.support import run_command


async def test_the_demo_is_watched_and_kept(store, visit, open_memory):
    command = (sys.executable, "-m", "coordinator.apps.cli", "demo", "--watch", "--keep")
    demo = await asyncio.create_subprocess_exec(
        *command, "--pause", "0", env=store.environment, stdout=asyncio.subprocess.PIPE
    )
    try:
        invitation = (await demo.stdout.readuntil(b"Ctrl-C")).decode()
        page = await visit(re.search(r"http://\S+", invitation)[0])
        await demo.stdout.readuntil(b"The demo is over")
        await expect(page.locator(".flows .legend")).to_contain_text("glacial → mound")
        for address, filled in {
            "memory": ".entry",
            "memory?heat=forgotten": ".is-forgotten",
            "prompt": ".sheet:has-text('Refunds')",
            "debates": ".fallen",
            "mound": ".item",
            "map": ".point",
            "graph?node=book_refund": ".edits",
            "audit": "td",
            "fleet": "td",
        }.items():
            await go(page, address)
            await expect(page.locator(filled).first).to_be_visible()
    finally:
        demo.terminate()
        farewell, _ = await demo.communicate()
    assert demo.returncode == 0 and b"continuum serve --namespace demo" in farewell
    assert await (await open_memory(namespace="demo", clock=None)).get("standup")
    assert "is not empty" in await run_command(store, "demo", "--keep", code=2)
