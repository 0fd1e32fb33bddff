"""Quotas and settings are stored as they were meant, and are explained."""

from playwright.async_api import expect

from coordinator.admin.tenant import Tenant
from tests.apps.web.dashboard.page import button, changes_data, open_view


async def stored(memory):
    return (await Tenant(memory).configuration()).stored


@changes_data
async def test_a_quota_of_200mb_and_one_of_0(look, memory):
    await memory.remember("one")
    page = await look("overview")
    size, entries = (page.get_by_label(name, exact=True) for name in ("Size", "Entries"))
    await button(page, "Change").click()
    await size.press_sequentially("200MB")
    await entries.fill("0")
    await button(page, "Save").click()
    await expect(page.locator(".quotas")).to_contain_text("Entries1 of 0Size")
    await expect(page.locator(".quotas")).to_contain_text("of 200 MB")
    await expect(page.locator(".verdict")).to_contain_text("quota of 0")
    assert await stored(memory) == {"max_bytes": 200_000_000, "max_entries": 0}
    await open_view(page, "Fleet")
    await expect(page.locator("tbody tr")).to_contain_text("1 of 0")

    await open_view(page, "Overview")
    await button(page, "Change").click()
    await expect(size).to_have_value("200 MB")
    await expect(entries).to_have_value("0")
    await entries.fill("")
    await size.fill("2 lots")
    await button(page, "Save").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("such as 200 MB")
    await expect(size).to_have_attribute("aria-invalid", "true")
    assert await stored(memory) == {"max_bytes": 200_000_000, "max_entries": 0}
    await size.fill("1.5 GiB")
    await button(page, "Save").click()
    await expect(page.locator(".quotas")).to_contain_text("of 1.5 GiB")
    assert await stored(memory) == {"max_bytes": 3 * 2**29}


@changes_data
async def test_settings_have_names_help_and_ranges(look, memory):
    page = await look("overview")
    await button(page, "Change").click()
    await page.get_by_text("Other settings").click()
    confidence = page.get_by_label("Confidence for the mound")
    await expect(confidence).to_have_attribute("placeholder", "0.7")
    await expect(confidence).to_have_accessible_description(
        "What knowledge needs to become permanent. A number above 0, up to 1."
    )
    await confidence.fill("70")
    await page.get_by_label("Keep turns for").fill("30d")
    await page.get_by_label("Hot tokens", exact=True).and_(page.locator("input")).fill("4,000")
    await page.get_by_label("Recall earlier debates").select_option("Off")
    await button(page, "Save").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("up to 1")
    assert await stored(memory) == {}
    await confidence.fill("")
    await button(page, "Save").click()
    await expect(page.locator(".stored .chip")).to_have_text(
        ["Hot tokens: 4,000", "Keep turns for: 30 days", "Recall earlier debates: off"]
    )
    wanted = {"hot_tokens": 4000, "turn_retention": 2592000, "enable_cross_debate_memory": False}
    assert await stored(memory) == wanted
