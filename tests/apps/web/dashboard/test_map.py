"""The map stays as it was drawn, and still tells the truth."""

import pytest
from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, changes_data, until_live
from tests.helpers import WordEmbedder

SUBJECTS = ["postgres vacuum index", "sourdough oven flour", "violin concerto tempo"]


class EnglishOnly(WordEmbedder):
    floor = 0.3

    def embed(self, texts):
        return super().embed([text if text.isascii() else "unknown" for text in texts])


@pytest.fixture
async def memory(open_memory):
    memory = await open_memory(embedder=EnglishOnly())
    for subject, count in zip(SUBJECTS, (10, 9, 8), strict=True):
        await add(memory, subject, range(count))
    return memory


async def add(memory, subject, numbers):
    await memory.put_many({"content": f"{subject} {n}", "tier": "slow"} for n in numbers)


def cluster(page, word):
    return page.locator(".clusters > li > button", has_text=word)


async def test_a_reload_opens_the_same_group_though_it_has_grown_past_others(look, memory):
    page = await look("map")
    await cluster(page, "violin").click()
    await add(memory, SUBJECTS[2], range(8, 14))
    await page.reload()
    await expect(page.get_by_role("heading", name="33 entries by meaning")).to_be_visible()
    await expect(page.locator(".clusters [aria-expanded=true]")).to_contain_text("violin")


@changes_data
async def test_an_unreadable_entry_lies_apart_and_a_deleted_one_leaves(look, memory):
    page = await look("map")
    await until_live(page)
    await expect(page.locator(".point")).to_have_count(27)
    entry = await memory.remember("東京の天気は晴れです")
    await expect(page.get_by_text("until you redraw it: 1 entry")).to_be_visible()
    await button(page, "Redraw").click()
    await expect(page.get_by_role("heading", name="28 entries by meaning")).to_be_visible()
    await expect(page.locator("main")).to_contain_text("cannot read the entries on the right")

    await cluster(page, "東京").click()
    places = "dots => dots.map((dot) => dot.style.cssText)"
    before = await page.locator(".point").evaluate_all(places)
    await memory.delete(entry.key)
    await expect(page.locator(".point")).to_have_count(27)
    await expect(page.locator("main")).not_to_contain_text("東京")
    assert await page.locator(".point").evaluate_all(places) == before[:27]
