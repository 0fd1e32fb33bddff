"""An operator's round, on Postgres with Redis, and behind nginx under a path."""

import re

import pytest
from playwright.async_api import expect

from coordinator import MemoryCoordinator
from coordinator.admin.access_tokens import Tokens
from tests.apps.web.dashboard.page import (
    button,
    debate,
    dialog,
    drawer,
    open_view,
    row,
    sign_in,
    texts,
    until_live,
)
from tests.apps.web.support import Nginx, nginx_program
from tests.conftest import missing
from tests.helpers import keys


@pytest.fixture
async def address(serve, proxied):
    client = await serve(require_tokens=True)
    if not proxied:
        yield client.base_url
        return
    if not nginx_program():
        missing("this test needs Debian's nginx-light")
    with Nginx(client.base_url.port) as proxy:
        yield proxy.url


@pytest.mark.parametrize(("backend", "proxied"), [("postgres+redis", False), ("sqlite", True)])
async def test_an_operators_round(address, visit, memory, open_memory):
    agent = await open_memory(profile="ana")
    upkeep = MemoryCoordinator(agent, background=False)
    await debate(upkeep, "queue", "Which queue?", "Use SQS.")
    await agent.graph.add_node("Function", "send_message")
    page = await visit(address)
    await sign_in(page, (await Tokens(memory).create(None, "write"))[1])
    await until_live(page)

    # Another process's work shows as it happens, with counts that match their lists.
    for key in ("a/b", ".."):
        await agent.put(f"draft {key}", key=key, metadata={"id": 2**62 + 1})
        assert await agent.get(key) and await agent.get(key)
    await upkeep.promote()
    await expect(page.locator(".flows .legend")).to_contain_text("fast → medium2")
    await agent.put_many(
        {"content": f"Rule {n}: " + "word " * 200, "tier": "medium", "kind": "decision"}
        for n in range(12)
    )
    await expect(page.locator(".verdict")).to_contain_text("over its budget in the profile ana")
    await page.get_by_role("link", name=re.compile(r"Medium.* 14")).click()
    await expect(texts(page)).to_have_count(14)

    await row(page, "draft ..").locator(".open").click()
    await page.reload()
    await button(drawer(page), "Edit").click()
    await page.get_by_label("Content").fill("draft, edited")
    await button(page, "Save").click()
    await expect(drawer(page).locator(".content")).to_have_text("draft, edited")
    assert (await agent.get("..")).metadata == {"id": 2**62 + 1}
    await page.keyboard.press("Escape")
    await page.get_by_label("Select this page").check()
    await button(page, "Delete 14").click()
    await button(page, "Delete 14 entries").click()
    await expect(page.get_by_text("Deleted 14 entries")).to_be_visible()
    assert await keys(agent, tiers="medium") == []

    await button(page, "Import").click()
    file = {"name": "notes.csv", "mimeType": "text/csv", "buffer": b"content\nImported\n"}
    await page.get_by_label("File", exact=True).set_input_files(file)
    await button(dialog(page, "Import into default"), "Import").click()
    await button(page, "Done").click()
    await button(page, "Export").click()
    async with page.expect_download() as saving:
        await button(dialog(page, "Export default"), "Export").click()
    assert b"Imported" in (await (await saving.value).path()).read_bytes()

    await open_view(page, "Debates")
    await upkeep.retract("debate:queue:knowledge", reason="It lost messages")
    await expect(page.locator(".debate")).to_contain_text("Retracted: It lost messages")
    await open_view(page, "Graph")
    await page.get_by_role("searchbox").fill("d_mess")
    await page.locator(".matches button").click()
    await expect(page.locator(".node-panel")).to_contain_text("send_message")
    await open_view(page, "Fleet")
    await expect(page.locator("tbody tr")).to_contain_text(["default"])
