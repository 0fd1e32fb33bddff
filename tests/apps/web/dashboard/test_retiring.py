"""Replacing, superseding and retracting act on the entry that was shown, as it was shown."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, changes_data, dialog, drawer, go
from tests.helpers import content, contents


async def replace(page, text):
    await button(drawer(page), "Replace").click()
    form = dialog(page, "Replace this entry")
    await form.get_by_label("What is true now").fill(text)
    return form


async def supersede(page, successor):
    await button(drawer(page), "Supersede").click()
    form = dialog(page, "Supersede this entry")
    await form.locator(".choice", has_text=successor).click()
    await button(form, "Supersede").click()
    await expect(drawer(page).locator(".notice")).to_have_text(f"Replaced by {successor}")


@changes_data
async def test_a_private_and_a_shared_entry_under_one_key_are_told_apart(look, memory):
    for key in "abc":
        await memory.remember(f"Private {key}", key=key)
        await memory.remember(f"Shared {key}", key=key, scope="shared")
    page = await look("memory?entry=a&entry_scope=shared")
    await button(await replace(page, "Shared anew"), "Replace").click()
    await expect(drawer(page).locator(".notice")).to_have_text("Replaced by Shared anew")

    for key, scope, successor in (
        ("b", "shared", "Shared anew"),
        ("a", "persistent", "Shared c"),
        ("c", "persistent", "Shared c"),
    ):
        await go(page, f"memory?entry={key}&entry_scope={scope}")
        await expect(drawer(page).locator("code")).to_have_text(key)
        await supersede(page, successor)
    assert sorted(await contents(memory)) == ["Private b", "Shared anew", "Shared c"]


@changes_data
async def test_a_replacement_warns_of_an_edit_and_keeps_the_details(look, memory, coordinator):
    old = await memory.remember("Rent is 900", key="k", metadata={"id": 2**62 + 1}, ttl=86400)
    await coordinator.pin("k")
    page = await look("memory?entry=k")
    form = await replace(page, "Rent is 900 ")
    await expect(form).to_contain_text("takes over its kind, metadata, pin, and expiry")
    await button(form, "Replace").click()
    await expect(form.get_by_role("alert")).to_contain_text("nothing was replaced")

    await form.get_by_label("What is true now").fill("Rent is 950")
    await memory.update("k", "Rent is 920")
    await button(form, "Replace").click()
    await expect(form.locator(".rival ins")).to_have_text(["920"])
    assert await content(memory, "k") == "Rent is 920"
    await button(form, "Replace it anyway").click()
    await expect(drawer(page).locator(".notice")).to_have_text("Replaced by Rent is 950")
    (new,) = [entry async for entry in memory.entries()]
    assert (new.pinned, new.expires_at) == (True, old.expires_at)
    assert new.metadata == {"id": 2**62 + 1, "supersedes": "k"}


@changes_data
async def test_a_mound_item_is_superseded_by_a_shared_fact_once_its_edit_is_seen(look, memory):
    await memory.put("Deploy on Fridays", key="k", tier="mound", scope="shared")
    await memory.remember("Never deploy on Fridays", scope="shared")
    page = await look("mound")
    for verb in ("Retract", "Supersede"):
        await button(page, verb).click()
        form = page.get_by_role("dialog")
        if verb == "Supersede":
            await form.get_by_role("searchbox").fill("never")
            await form.locator(".choice", has_text="Never deploy").click()
        await memory.update("k", f"Deploy on Fridays, said before {verb}")
        await button(form, verb).click()
        await expect(form.locator(".rival")).to_contain_text(verb)
        await expect(page.locator(".item")).to_contain_text(f"before {verb}")
        await button(form, "Cancel" if verb == "Retract" else "Supersede it anyway").click()
        await expect(form).to_have_count(0)
    assert await contents(memory) == ["Never deploy on Fridays"]
