"""Many entries at once: selecting, importing and exporting."""

import re
from pathlib import Path

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, changes_data, dialog, go, lose_replies, row, texts
from tests.helpers import chat, keys


async def test_ticked_entries_of_several_profiles_are_tagged_pinned_and_restored(
    look, memory, coordinator
):
    for profile in ("ana", "bo"):
        await memory.view(profile=profile).remember(f"{profile} forgot", key="lost")
        await coordinator.view(profile=profile).prune(0.99)
        await memory.view(profile=profile).remember(f"{profile} knows", key="k", tags=["a, b"])
    await memory.remember("left alone")
    page = await look("memory?everyone=1&heat=all")
    await row(page, "bo knows").get_by_role("checkbox").click()
    await row(page, "ana forgot").get_by_role("checkbox").click(modifiers=["Shift"])
    await expect(page.locator(".total")).to_have_text("4 selected")

    await button(page, "Restore 2").click()
    await button(page, "Pin 4").click()
    await expect(page.get_by_text("Pinned 4 entries")).to_be_visible()
    await button(page, "Tag 4").click()
    await page.get_by_label("Tags").fill("reviewed")
    await button(page, "Apply").click()
    await expect(page.get_by_text("Tagged 4 entries")).to_be_visible()
    found = {e.content: (set(e.tags), e.pinned) async for e in memory.entries(all_profiles=True)}
    assert found.pop("left alone") == (set(), False)
    assert found["bo knows"] == found["ana knows"] == ({"a, b", "reviewed"}, True)
    assert found["bo forgot"] == found["ana forgot"] == ({"reviewed"}, True)

    await page.get_by_role("searchbox").fill("alone")  # another search starts with no ticks
    await expect(page.locator(".total")).to_have_text("1 entry")


async def test_all_matches_are_deleted_but_for_one_that_changed(look, memory):
    junk = [{"content": f"junk {n}", "key": f"j{n}", "tags": ["junk"]} for n in range(130)]
    await memory.put_many(item | {"tier": "slow"} for item in junk)
    await memory.remember("precious", key="precious")
    page = await look("memory?tag=junk")
    await page.get_by_label("Select this page").check()
    await button(page, "Select all matches").click()
    await button(page, "Delete 130").click()
    await memory.update("j7", "junk no more")
    await button(page, "Delete 130 entries").click()
    account = dialog(page, "Deleted 129 of 130 entries")
    await expect(account).to_contain_text("Somebody changed it meanwhile.junk 7")
    assert sorted(await keys(memory)) == ["j7", "precious"]


async def tick_a_page(page, total):
    await page.get_by_label("Select this page").check()
    await expect(page.locator(".total")).to_have_text(f"{total} selected")


@changes_data
async def test_ticks_on_two_pages_follow_the_users_own_changes_only(look, memory):
    await memory.put_many(
        {"content": f"note {n}", "key": f"n{n}", "tier": "slow"} for n in range(53)
    )
    page = await look("memory")
    await tick_a_page(page, 50)
    await button(page, "Next").click()
    await expect(texts(page)).to_have_count(3)
    await tick_a_page(page, 53)
    await memory.update("n40", "edited out of sight")

    await button(page, "Pin 53").click()
    await expect(button(page, "Unpin 53")).to_be_visible()
    await button(page, "Tag 53").click()
    await page.get_by_label("Tags").fill("old")
    await button(page, "Apply").click()
    await expect(page.get_by_text("Tagged 53 entries")).to_be_visible()
    await button(page, "Delete 53").click()
    await button(page, "Delete 53 entries").click()
    await expect(dialog(page, "Deleted 52 of 53 entries")).to_contain_text("meanwhile.note 40")
    assert await keys(memory) == ["n40"]


@changes_data
async def test_a_finding_and_its_turn_are_deleted_together(look, memory, coordinator):
    seen = await coordinator.observe(chat("I prefer tabs over spaces. What time is it?", "Noon."))
    assert seen.findings
    page = await look("memory")
    await tick_a_page(page, 3)
    await button(page, "Delete 3").click()
    await button(page, "Delete 3 entries").click()
    await expect(page.get_by_text("Deleted 3 entries")).to_be_visible()
    assert await keys(memory) == []


async def test_a_lost_reply_is_not_reported_as_a_failure(look, memory):
    await memory.remember("junk")
    page = await look("memory")
    await lose_replies(page, "bulk")
    await tick_a_page(page, 1)
    await button(page, "Delete 1").click()
    await button(page, "Delete 1 entry").click()
    await expect(dialog(page, "The outcome is unknown")).to_contain_text("may still have been made")
    assert await keys(memory) == []


async def test_a_file_is_previewed_imported_and_exported(look, memory):
    page = await look("memory")
    await button(page, "Import").click()
    form = dialog(page, "Import into default")

    async def choose(name, content):
        file = {"name": name, "mimeType": "text/plain", "buffer": content}
        await form.get_by_label("File").set_input_files(file)

    await choose("broken.json", b'{"entries": [')
    await expect(form.locator(".foreseen .problem")).to_contain_text("broken.json")
    await choose(
        "bank.md", "\ufeff## Decisions\r\n\r\n- Café opens at 8\r\n- Tea is free\r\n".encode()
    )
    await expect(form).to_contain_text("2 entries would be added")
    assert await keys(memory) == []
    await button(form, "Import").click()
    await expect(dialog(page, "Imported bank.md")).to_contain_text("2 entries added")
    await button(page, "Done").click()
    await expect(texts(page)).to_have_text(["Tea is free", "Café opens at 8"])

    await button(page, "Export").click()
    async with page.expect_download() as saving:
        await button(dialog(page, "Export default"), "Export").click()
    download = await saving.value
    assert download.suggested_filename == "default.jsonl"
    exported = Path(await download.path()).read_bytes()
    for key in await keys(memory):
        await memory.delete(key)
    await button(page, "Import").click()
    await choose("default.jsonl", exported)
    await button(form, "Import").click()
    await expect(texts(page)).to_have_count(2)

    await go(page, "audit")
    actions = page.locator('[data-label="Action"]')
    await expect(actions).to_have_text(["Import", "Delete", "Delete", "Export", "Import"])
    await expect(page.locator("main")).not_to_contain_text(re.compile("Café|Tea"))
    await page.get_by_label("Action").select_option("export")
    await expect(actions).to_have_text(["Export"])
