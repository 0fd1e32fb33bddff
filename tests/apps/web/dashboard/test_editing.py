"""Editing keeps what was not touched, shows what differs, and loses no typed word."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import (
    button,
    changes_data,
    dialog,
    drawer,
    go,
    open_view,
    row,
    texts,
)
from tests.helpers import keys

LONG = " ".join(f"word{n}" for n in range(2000))


async def test_an_edit_leaves_the_rest_untouched(look, memory):
    metadata = {"id": 1234567890123456789, "ratio": 1.0, "deep": [2**63 - 1], "state": "open"}
    await memory.remember("one\r\ntwo", key="k", tags=["Smith, John"], metadata=metadata)
    page = await look("memory?entry=k")
    await expect(drawer(page).locator("pre")).to_contain_text("1234567890123456789")
    await button(drawer(page), "Edit").click()
    form = dialog(page, "Edit the entry")
    typed = await form.get_by_label("Metadata").input_value()
    await form.get_by_label("Metadata").fill("{oops")
    await button(form, "Save").click()
    await expect(form.get_by_role("alert")).to_have_text("Metadata is not valid JSON.")
    await form.get_by_label("Metadata").fill(typed.replace("open", "closed"))
    await form.get_by_label("Content").fill("one\ntwo\nשלום עולם!")
    await form.get_by_label("Tags").fill("Doe, Jane")
    await form.get_by_label("Tags").press("Enter")
    await form.get_by_label("Tags").fill("unentered")
    await button(form, "Save").click()
    await expect(form).to_have_count(0)

    entry = await memory.get("k")
    assert entry.content == "one\r\ntwo\r\nשלום עולם!"
    assert set(entry.tags) == {"Smith, John", "Doe, Jane", "unentered"}
    assert entry.metadata == metadata | {"state": "closed"}
    assert type(entry.metadata["ratio"]) is float
    newest = drawer(page).locator(".history li").first
    await expect(newest.locator("del")).to_have_text(['state: "open"'])
    added = ["שלום עולם!", "Doe, Jane", "unentered", 'state: "closed"']
    await expect(newest.locator("ins")).to_have_text(added)

    await button(drawer(page), "Edit").click()
    await form.get_by_label("Content").fill("שלום עולם!")
    await expect(form.get_by_label("Content")).to_have_css("direction", "rtl")


async def test_history_finds_a_change_deep_in_a_long_text_and_pages(look, memory):
    await memory.remember(LONG, key="k")
    for number in range(25):
        await memory.update("k", LONG.replace("word1500", f"edit{number}"))
    page = await look("memory?entry=k")
    versions = drawer(page).locator(".history > li")
    await expect(versions).to_have_count(20)
    await expect(versions.first.locator("del, ins")).to_have_text(["edit23", "edit24"])
    await expect(versions.first.locator(".fold")).to_have_count(2)
    assert len(await versions.first.inner_text()) < 400
    await button(page, "Show older versions").click()
    await expect(versions).to_have_count(26)


async def test_a_conflict_shows_the_other_edit_and_speaks_in_sentences(look, memory):
    await memory.remember("Standup is at nine", key="k")
    page = await look("memory")
    await row(page, "Standup").locator(".open").press("e")
    form = dialog(page, "Edit the entry")
    await form.get_by_label("Content").fill("Standup is at ten")
    for rival in ("noon", "one"):  # each edit is shown before it can be overwritten
        await memory.update("k", f"Standup is at {rival}")
        await page.keyboard.press("Control+Enter")
        await expect(form.locator(".rival ins")).to_have_text([rival])
        assert (await memory.get("k")).content.endswith(rival)
    await button(form, "Overwrite").click()
    await expect(texts(page)).to_have_text(["Standup is at ten"])

    await row(page, "Standup").locator(".open").press("d")
    asking = dialog(page, "Delete this entry?")
    await expect(asking).to_contain_text("3 earlier versions")
    await memory.update("k", "Standup is cancelled")
    await button(asking, "Delete").click()
    sentence = "Somebody changed this entry meanwhile. Look at it again first."
    await expect(page.locator(".toast.failed")).to_have_text(sentence)
    assert await keys(memory) == ["k"]


@changes_data
async def test_submitting_again_never_passes_a_conflict(look, memory):
    await memory.remember("Standup is at nine", key="k")
    page = await look("memory")
    await row(page, "Standup").locator(".open").press("e")
    form = dialog(page, "Edit the entry")
    await form.get_by_label("Content").fill("Standup is at ten")
    await memory.update("k", "Standup is at noon")
    for _ in range(3):
        async with page.expect_response(lambda reply: reply.request.method == "PATCH") as saving:
            await page.keyboard.press("Control+Enter")
        assert (await saving.value).status == 409
        await expect(button(form, "Save")).not_to_have_attribute("aria-busy", "true")
    await expect(form.locator(".rival ins")).to_have_text(["noon"])
    assert (await memory.get("k")).content == "Standup is at noon"


@changes_data
async def test_adding_a_known_text_says_so_and_offers_the_expiry(look, memory):
    known = await memory.remember("Tea is free")
    page = await look("memory")
    await button(page, "Add entry").click()
    form = dialog(page, "Add an entry")
    await form.get_by_label("Content").fill("Tea is free")
    await form.get_by_text("More options").click()
    await form.get_by_label("Delete after").press_sequentially("1h")
    await button(form, "Add").click()
    report = dialog(page, "This text was already stored")
    await expect(report).to_contain_text("kept with no expiry")
    await expect(page.locator(".toast")).to_have_count(0)
    await button(report, "Delete it 1 hour from now").click()
    await expect(page.get_by_text("Expiry set")).to_be_visible()
    assert (await memory.get(known.key)).expires_at is not None


async def test_escape_back_and_reload_ask_before_discarding_words(look):
    page = await look("overview")
    await open_view(page, "Memory")
    await button(page, "Add entry").click()
    form, asking = dialog(page, "Add an entry"), dialog(page, "Discard what you typed?")
    await page.keyboard.press("Escape")  # nothing is typed yet
    await expect(form).to_have_count(0)

    await button(page, "Add entry").click()
    await form.get_by_label("Content").fill("half a thought")
    for _ in range(3):  # asking, keeping, and asking again
        await page.keyboard.press("Escape")
    await button(asking, "Keep editing").click()
    await page.evaluate("history.back()")
    await button(asking, "Keep editing").click()
    async with page.expect_event("dialog") as leaving:
        await page.evaluate("setTimeout(() => location.reload())")
    assert (await leaving.value).type == "beforeunload"
    await expect(form.get_by_label("Content")).to_have_value("half a thought")
    assert page.url.endswith("#/memory")

    await page.evaluate("history.back()")
    await button(asking, "Discard").click()
    await expect(page).to_have_title("Overview · Continuum")
    await expect(form).to_have_count(0)


async def test_replacing_shows_what_replaced_what(look, memory):
    await memory.remember("Ana lives in Paris", key="old", kind="preference", tags=["ana"])
    page = await look("memory?entry=old")
    await button(drawer(page), "Replace").click()
    await page.get_by_label("What is true now").fill("Ana lives in Berlin")
    await button(dialog(page, "Replace this entry"), "Replace").click()
    await expect(texts(page)).to_have_text(["Ana lives in Berlin"])
    await expect(drawer(page).locator(".notice")).to_have_text("Replaced by Ana lives in Berlin")
    (new,) = [entry async for entry in memory.entries()]
    assert (new.kind, new.tags) == ("preference", ("ana",))

    await drawer(page).get_by_role("link", name="Ana lives in Berlin").click()
    await expect(drawer(page).locator(".content")).to_have_text("Ana lives in Berlin")
    await expect(drawer(page)).to_contain_text("ReplacesAna lives in Paris")
    await go(page, "memory?q=Paris")
    await expect(page.locator(".empty")).to_contain_text("But 1 forgotten entry does.")
    await button(page, "Show them").click()
    await expect(row(page, "Paris")).to_contain_text("replaced")
