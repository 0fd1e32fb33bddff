"""Finding a debate, and opening it."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, changes_data, debate, drawer


async def test_a_debate_opens_at_its_top_and_back_returns_to_the_list(look, coordinator):
    notes = [f"A note on round {number}" for number in range(15)]
    await debate(coordinator, "first", "Should we shard Postgres?", "Not yet.", notes=notes)
    for number in range(12):
        await debate(coordinator, f"d{number}", f"Question {number}?", "Yes.")
    page = await look("debates", viewport={"width": 400, "height": 600})
    await page.get_by_role("link", name="Should we shard").click()
    await expect(page.locator(".halves")).to_be_visible()
    assert await page.evaluate("scrollY") == 0
    await page.locator(".lines button").last.click()
    await expect(drawer(page)).to_be_visible()
    assert await page.evaluate("scrollY") > 1000

    await page.go_back()
    await expect(drawer(page)).to_have_count(0)
    await page.go_back()
    await expect(page.get_by_role("link", name="Should we shard")).to_be_in_viewport()
    await page.get_by_role("searchbox").fill("ostgr")
    await expect(page.locator("article h2")).to_have_text(["Should we shard Postgres?"])


@changes_data
async def test_a_running_debate_is_listed_and_followed_to_its_conclusion(look, coordinator):
    queue = await coordinator.open_debate("queue", "Which queue?")
    await coordinator.open_debate("stale", "Tabs or spaces?")
    await queue.say("ana", "SQS is enough.")
    page = await look("debates?q=que")
    await expect(page.locator("article")).to_contain_text(["Which queue?runningRound 11 turn"])
    await page.get_by_role("link", name="Which queue?").click()
    await queue.say("bo", "Agreed.")
    await expect(page.locator(".timeline")).to_contain_text("ana: SQS is enough.bo: Agreed.")
    await queue.conclude("Use SQS.", confidence=0.9)
    await expect(page.locator(".conclusion")).to_have_text("Use SQS.")

    await page.get_by_role("link", name="All debates").click()
    await expect(page.locator("article h2")).to_have_text(["Tabs or spaces?", "Which queue?"])
    await page.get_by_role("link", name="Tabs or spaces?").click()
    await button(page, "Delete").click()
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.locator("article h2")).to_have_text(["Which queue?"])
    assert await coordinator.running_debates() == []
