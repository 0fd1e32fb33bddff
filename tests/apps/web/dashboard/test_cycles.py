"""Run a cycle tells all that it did, or that it cannot know."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, changes_data, dialog, drawer, lose_replies


@changes_data
async def test_the_report_names_every_entry_and_opens_again(look, memory, coordinator):
    for number in range(14):
        await memory.remember(f"Note {number}", key=f"k{number}")
    await coordinator.run_cycle(memory.settings.hot_idle_cycles - 1)
    page = await look("overview")
    await button(page, "Run a cycle").click()
    report = dialog(page, "The cycle moved 14 entries")
    await button(report, "Show 4 more").click()
    await expect(report.get_by_role("link", name="Note")).to_have_count(14)
    await report.get_by_role("link", name="Note 13").click()
    await expect(drawer(page).locator(".content")).to_have_text("Note 13")
    await button(drawer(page), "Close").click()
    await page.wait_for_url(lambda url: "entry=" not in url)

    await memory.delete("k13")
    await page.reload()
    await button(page, "Last report").click()
    await button(report, "Show 4 more").click()
    await expect(report.get_by_role("link", name="Note")).to_have_count(13)
    await expect(report).to_contain_text("An entry that has since gone")


@changes_data
async def test_a_lost_reply_leaves_the_outcome_unknown(look, coordinator):
    page = await look("overview")
    await lose_replies(page, "cycles")
    await button(page, "Run a cycle").click()
    await expect(dialog(page, "It is unknown whether the cycle ran")).to_be_visible()
    assert await coordinator.cycle() == 1
