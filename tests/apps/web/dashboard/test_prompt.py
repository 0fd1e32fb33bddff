"""Prompt shows, and copies, what the agent would get now."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, dialog, drawer, go


async def without_clipboard_api(page):
    """As over plain HTTP to another machine. The test keeps its own way to read."""
    await page.context.grant_permissions(["clipboard-read"])
    await page.add_init_script("""
      window.realClipboard = navigator.clipboard;
      Object.defineProperty(navigator, "clipboard", { value: undefined });
    """)


async def test_copy_after_a_delete_gives_what_the_agent_would_get(look, memory, coordinator):
    await memory.put("The launch code is tulip", tier="slow")
    await memory.put("The launch is on Monday", tier="slow", key="kept")
    page = await look("prompt", prepare=without_clipboard_api)
    await page.get_by_role("searchbox").fill("the launch")
    await button(page, "Build").click()
    await expect(page.locator(".sheet")).to_contain_text("tulip")
    await page.reload()

    await page.locator(".told", has_text="tulip").click()
    await button(drawer(page), "Delete").click()
    await button(dialog(page, "Delete this entry?"), "Delete").click()
    await expect(page.locator(".sheet")).not_to_contain_text("tulip")
    await button(page, "Copy").click()
    await expect(page.get_by_text("Copied")).to_be_visible()
    copied = await page.evaluate("realClipboard.readText()")
    assert (await memory.get("kept", touch=False)).reads == 0
    assert "Monday" in copied and copied == (await coordinator.context("the launch")).text


async def test_the_budget_follows_the_settings(look, memory, client):
    await memory.remember("We chose tea", kind="decision")
    page = await look("prompt?mode=context&task=tea")
    title = page.get_by_role("heading", level=2)
    await expect(title).to_contain_text("of 2,500 tokens")
    await client.patch("/api/settings", json={"hot_tokens": 4000})
    await page.reload()
    await expect(title).to_contain_text("of 4,500 tokens")
    await go(page, "prompt?mode=seed&task=tea&budget=300")
    await expect(title).to_contain_text("of 300 tokens")
    await expect(page.get_by_label("Budget in tokens")).to_have_value("300")


async def test_every_hot_entry_has_a_line_or_a_cause(look, memory, coordinator, tmp_path):
    notes = "".join(
        f"- Shelf {n} holds {'boxes of old invoices, ' * 4}and no more\n" for n in range(94)
    )
    (tmp_path / "notes.md").write_text(f"## Facts\n\n{notes}")
    await coordinator.import_path(tmp_path / "notes.md")
    page = await look("prompt")
    for mode, text in (
        ("Context", (await coordinator.context("")).text),
        ("Hot set", await coordinator.bank()),
    ):
        await button(page, mode).click()
        left_out = 94 - text.count("Shelf")
        assert 0 < left_out <= 50
        await expect(page.get_by_text(f"{left_out} hot entries are left out")).to_be_visible()
        await expect(page.locator(".left-out .badge")).to_have_text(["no room"] * left_out)
        for words in await page.locator(".left-out .line").all_text_contents():
            assert words not in text
    await expect(page.locator(".sheet")).to_contain_text(f"Not shown: {left_out} hot, 0 warm")


async def test_each_line_gives_its_reason_with_or_without_a_task(look, memory, coordinator):
    await coordinator.pin((await memory.remember("Answer in metric units")).key)
    for key in "ab":
        await memory.remember("The office is in Ghent", key=key)
    await memory.put("The boiler was serviced in May", tier="slow")
    page = await look("prompt")
    reasons = page.locator(".told .reason")
    await expect(reasons).to_have_text(
        [line.reason for line in (await coordinator.context("")).lines]
    )
    await expect(page.locator(".told", has_text="metric")).to_contain_text("asked for")
    await expect(page.locator(".left-out")).to_contain_text("says the same: The office is in Ghent")

    await page.get_by_role("searchbox").fill("When was the boiler serviced?")
    await button(page, "Build").click()
    await expect(page.locator(".told", has_text="boiler").locator(".reason")).to_have_text("match")
    await expect(page.get_by_role("list", name="Reasons")).to_contain_text("bears on the task")
    await page.get_by_role("searchbox").fill("")
    await button(page, "Build").click()
    await expect(page.locator(".sheet")).not_to_contain_text("boiler")
