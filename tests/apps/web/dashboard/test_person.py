"""A person's page: their profile with its sources, and their conversations."""

import pytest
from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, changes_data, dialog, go
from tests.helpers import chat, contents

TABS, METRIC = "I prefer tabs over spaces.", "From now on, always answer in metric units."


@pytest.fixture
async def ana(coordinator):
    """Her later conversation is stored first, as in an export that starts with the newest."""
    ana = coordinator.view(profile="ana")
    await ana.observe(chat(METRIC, "Will do."), session="later", at="2025-03-02T12:00:00Z")
    small_talk = [f"{word} {n}?" for n in range(30) for word in ("Question", "Answer")]
    early = chat(*small_talk, f"{TABS} Is that odd?", "Not at all.")
    await ana.observe(early, session="early", at="2025-01-05T12:00:00Z")
    await ana.memory.remember("Daniel is her brother")
    await coordinator.view(profile="bo").observe(
        chat("I prefer tea."), session="bo", scope="shared"
    )
    return ana


def line(page, text):
    return page.locator(".subject li", has_text=text)


async def test_a_line_leads_to_where_it_was_said_and_conversations_are_in_order(look, ana):
    page = await look("person?everyone=1", locale="en-US", timezone_id="UTC")
    await page.get_by_label("Person").select_option("ana")
    await expect(line(page, "Daniel")).to_contain_text("Stored directly")
    await expect(page.locator(".conversations .line")).to_have_text([METRIC, "Question 0?"])
    await expect(page.locator("main")).not_to_contain_text("prefer tea")

    await line(page, TABS).get_by_role("link", name="Jan 5, 2025").click()
    await expect(page.locator(".sought")).to_contain_text(TABS)
    await expect(page.locator(".sought")).to_be_in_viewport()
    await expect(page.locator(".pager")).to_contain_text("51 to 62 of 62")

    (asked,) = [e async for e in ana.memory.entries() if e.content == "Question 1?"]
    await ana.memory.update(asked.key, "Edited from another session")
    await button(page, "Previous").click()
    for place, text in enumerate(["Question 0?", "Answer 0?", "Edited from another session"]):
        await expect(page.locator(".message .text").nth(place)).to_have_text(text)
    assert not any([entry.reads async for entry in ana.memory.entries()])


@changes_data
async def test_a_line_is_corrected_or_forgotten_and_so_is_a_topic(look, ana):
    await ana.memory.remember("Daniel plays the oboe")
    page = await look("person?profile=ana")
    await button(line(page, TABS), "Correct").click()
    await page.get_by_label("What is true now").fill("I prefer four spaces.")
    await button(page, "Replace").click()
    await expect(line(page, "four spaces")).to_contain_text("Replaced an earlier entry")

    await button(line(page, "metric"), "Forget").click()
    await button(dialog(page, "Forget this?"), "Forget").click()
    await expect(line(page, "metric")).to_have_count(0)
    prompt = (await ana.context("Tabs or spaces? Metric units?")).text
    assert "four spaces" in prompt and "tabs" not in prompt and "metric" not in prompt

    await button(page, "Forget a topic").click()
    form = dialog(page, "Forget a topic")
    await form.get_by_role("searchbox").fill("Daniel")
    await form.get_by_label("Daniel is her brother").uncheck()
    await form.get_by_label("How").select_option("delete")
    await button(form, "Forget").click()
    await button(page, "Delete 1 entry").click()
    await expect(page.get_by_text("Deleted 1 entry")).to_be_visible()
    kept = await contents(ana.memory, heat=["hot", "warm", "forgotten"])
    assert [text for text in kept if "Daniel" in text] == ["Daniel is her brother"]

    await go(page, "person?profile=ana&id=later")
    await expect(page.locator(".message").first).to_contain_text("is in the archive")


@changes_data
async def test_a_line_takes_its_earlier_wordings_along(look, memory, coordinator):
    for thing in ("cello", "trumpet", "banjo"):
        await memory.remember(f"I play the {thing}", occurred_at="2025-01-05T12:00:00Z")
        await memory.remember(f"I play {thing}.", occurred_at="2025-03-02T12:00:00Z")
    page = await look("person")
    await expect(page.locator(".subject li")).to_have_count(3)

    await button(line(page, "cello"), "Forget").click()
    await expect(dialog(page, "Forget this?")).to_contain_text("I play the cello")
    await button(dialog(page, "Forget this?"), "Forget").click()
    await expect(dialog(page, "Forget this?")).to_have_count(0)

    await button(line(page, "trumpet"), "Correct").click()
    await page.get_by_label("What is true now").fill("I play the flute.")
    await button(page, "Replace").click()
    await expect(dialog(page, "Replace this entry")).to_have_count(0)

    await button(line(page, "banjo"), "Forget").click()
    await button(page, "Delete for good instead").click()
    await button(dialog(page, "Delete this entry?"), "Delete").click()
    await expect(page.get_by_text("Deleted", exact=True)).to_be_visible()

    assert [each.words for each in (await coordinator.user_profile()).lines] == [
        "I play the flute."
    ]
    assert not any("banjo" in text for text in await contents(memory, heat="forgotten"))
