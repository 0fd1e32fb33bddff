"""Debates and the mound: what stands, what does not and why, and what a delete takes."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, debate, dialog, drawer, go, open_view
from tests.helpers import keys


def card(page, text):
    return page.locator("article", has_text=text)


async def test_a_retracted_conclusion_is_marked_with_its_reason(look, coordinator):
    critique = {"author": "cy", "target": "ana", "issues": ["No backups"], "suggestions": ["Dump"]}
    details = {"critiques": [critique], "notes": ["Ana opened.", "Bo gave way."]}
    await debate(coordinator, "queue", "Which queue?", "Use SQS.", **details)
    page = await look("mound")
    await button(card(page, "Use SQS"), "Retract").click()
    await page.get_by_label("Reason").fill("It lost messages")
    await button(page.get_by_role("dialog"), "Retract").click()
    await expect(page.get_by_text("The mound is empty")).to_be_visible()

    await open_view(page, "Debates")
    await expect(card(page, "Use SQS")).to_contain_text("Retracted: It lost messages")
    for stale in ("unanimous", "validated"):
        await expect(card(page, "Use SQS")).not_to_contain_text(stale)
    await page.get_by_role("link", name="Which queue?").click()
    await expect(page.locator(".halves")).to_contain_text("No backupsSuggested: Dumpcy on ana")
    await expect(page.locator(".halves")).to_contain_text("Round 1Ana opened.Round 2Bo gave way.")
    await button(page, "Restore").click()
    await expect(card(page, "Use SQS")).to_contain_text("unanimous")

    await open_view(page, "Mound")
    await page.get_by_role("link", name="Its debate").click()
    await page.locator(".lines button", has_text="No backups").click()
    await expect(drawer(page)).to_contain_text("DebatesWhich queue?")


async def test_a_superseded_debate_is_found_by_its_topic(look, coordinator, memory):
    await debate(coordinator, "old", "How do walruses sign in?", "Use JWTs.")
    await debate(coordinator, "new", "Sessions, again", "Use cookies.")
    page = await look("debates?id=old")
    await button(page, "Supersede").click()
    form = dialog(page, "Supersede this debate")
    await button(form, "Supersede").click()
    await expect(form.get_by_role("alert")).to_have_text("Choose what supersedes it.")
    await form.get_by_label("Use cookies").check()
    await form.get_by_label("Reason").fill("They cannot be revoked")
    await button(form, "Supersede").click()
    marked = "Superseded by the debate new: They cannot be revoked"
    await expect(card(page, "JWTs")).to_contain_text(marked)

    await page.get_by_role("link", name="All debates").click()
    await page.get_by_role("searchbox").fill("cookies")
    await expect(page.locator(".conclusion")).to_have_text(["Use cookies."])
    await page.get_by_role("searchbox").fill("walruses")
    await expect(page.locator("article")).to_contain_text([marked])
    assert not any([entry.reads async for entry in memory.entries()])


async def test_a_mound_item_is_superseded_by_another(look, memory, coordinator):
    for key, text in (("old", "Deploy on Fridays"), ("new", "Never deploy on Fridays")):
        await memory.put(text, key=key, tier="mound", scope="shared")
    page = await look("mound")
    await button(page.locator("article").last, "Supersede").click()
    await page.get_by_role("dialog").get_by_label("Never deploy").check()
    await button(page.get_by_role("dialog"), "Supersede").click()
    await expect(page.locator("article .text")).to_have_text(["Never deploy on Fridays"])
    assert (await coordinator.provenance("old")).superseded_by == "new"


async def test_a_dialog_says_all_that_a_delete_takes(look, coordinator, memory):
    await debate(coordinator, "queue", "Which queue?", "Use SQS.", notes=["One.", "Two."])
    node = await memory.graph.add_node("Function", "send")
    await memory.graph.link("debate:queue:knowledge", node)
    plan = await memory.graph.record_plan("Move the queue", "Drain it first")
    for session in ("monday", "tuesday", "wednesday"):
        said = f"The nightly backup of the ledger failed on {session}"
        await memory.view(session=session).put(said, key=session, tier="slow")
    await coordinator.promote()
    page = await look("memory")
    asking = dialog(page, "Delete this entry?")
    for key, taken in {
        "debate:queue:knowledge": ["links to 1 node", "debate “Which queue?”: its other entries"],
        plan.key: ["The Plan “Drain it first” in the graph"],
        "monday": ["Its line in the pattern"],
    }.items():
        await go(page, f"memory?entry={key}")
        await expect(drawer(page).locator("code")).to_have_text(key)
        await button(drawer(page), "Delete").click()
        await expect(asking.get_by_role("listitem")).to_contain_text(taken)
        await button(asking, "Cancel").click()

    parts = await keys(memory, prefix="debate:")
    await go(page, "debates?id=queue")
    await button(page.locator(".debates-page"), "Delete").click()
    asking = dialog(page, "Delete this debate?")
    taken = [f"All {len(parts)} entries", "Knowledge Mound", "notes of 2 rounds"]
    await expect(asking.get_by_role("listitem")).to_contain_text(taken)
    await button(asking, "Delete").click()
    await expect(page.get_by_text("No debates yet")).to_be_visible()
    assert await keys(memory, prefix="debate:") == []
