"""Imports that need more than a click: a large one, another namespace's, and unclear dates."""

import io

import pytest
from playwright.async_api import expect

from coordinator.apps.web import MAX_BODY
from tests.apps.web.dashboard.page import button, changes_data, dialog, texts
from tests.helpers import contents


async def choose(page, name, content):
    await button(page, "Import").click()
    form = dialog(page, "Import into default")
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    await form.get_by_label("File", exact=True).set_input_files(file)
    return form


@pytest.mark.long
@pytest.mark.servers
async def test_an_export_of_13000_entries_imports(look, memory):
    for start in (0, 6500):
        numbers = range(start, start + 6500)
        await memory.put_many({"content": f"{n} " + "word " * 70, "tier": "slow"} for n in numbers)
    page = await look("memory")
    await button(page, "Export").click()
    async with page.expect_download(timeout=300_000) as saving:
        await button(dialog(page, "Export default"), "Export").click()
    exported = (await (await saving.value).path()).read_bytes()
    assert len(exported) > MAX_BODY
    await memory.erase(namespace="default")

    await button(await choose(page, "default.jsonl", exported), "Import").click()
    report = dialog(page, "Imported default.jsonl")
    await expect(report).to_contain_text("13,000 entries added", timeout=300_000)
    assert (await memory.stats()).entries == 13_000


@changes_data
async def test_another_namespaces_export_goes_back_or_into_a_new_one(look, memory, coordinator):
    await memory.view(namespace="shop", profile="ana").remember("Tea is free")
    await coordinator.export(file := io.BytesIO())
    await memory.erase(namespace="shop")
    page = await look("memory")
    for where, namespace in (("restore", "shop"), ("copy", "café")):
        form = await choose(page, "shop.jsonl", file.getvalue())
        await expect(form).to_contain_text("This file is from another namespace")
        await form.get_by_label("Where it goes").select_option(where)
        await form.get_by_role("textbox", name="Namespace").fill("café")
        await expect(form).to_contain_text(f"1 entry would be added to “{namespace}”")
        await button(form, "Import").click()
        await page.get_by_role("link", name=f"Open {namespace}").click()
        await expect(texts(page)).to_have_text(["Tea is free"])
        await page.go_back()
        await expect(page.get_by_text("Nothing remembered yet")).to_be_visible()
    assert await memory.namespaces() == ["café", "shop"]


@changes_data
async def test_the_order_of_a_csv_files_dates_is_asked_for(look, memory):
    page = await look("memory")
    form = await choose(page, "notes.csv", b"content,date\nSigned the lease,01/02/2026\n")
    await expect(form).to_contain_text("Its dates could be read in two ways")
    assert await contents(memory) == []
    await form.get_by_label("01/02/2026 means").select_option("dmy")
    await expect(form).to_contain_text("1 entry would be added")
    await button(form, "Import").click()
    await expect(dialog(page, "Imported notes.csv")).to_be_visible()
    (entry,) = [entry async for entry in memory.entries()]
    assert entry.occurred_at.date().isoformat() == "2026-02-01"
