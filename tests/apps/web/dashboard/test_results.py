"""Reasons, results, track records, and the patterns that wait."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import button, debate, dialog, open_view
from tests.unit.knowledge.outcomes import write_theme


async def test_a_result_is_recorded_counted_and_taken_back(look, coordinator):
    dissents = [{"agent": "<b>cy</b>", "reasons": ["It reorders"]}]
    details = {"rationale": "No <i>servers</i>", "dissents": dissents, "confidences": {"ana": 0.9}}
    await debate(coordinator, "queue", "Which queue?", "Use SQS.", **details)
    page = await look("debates?id=queue")
    shown = page.locator("article")
    await expect(shown).to_contain_text("Why: No <i>servers</i>")
    await button(page, "Record the result").click()
    form = dialog(page, "How did it turn out?")
    await form.get_by_role("combobox").select_option("failed")
    await form.get_by_label("What happened").fill("Orders were swapped")
    await button(form, "Record").click()
    await expect(shown).to_contain_text("Result: Orders were swapped")
    await expect(shown.locator(".badge").first).to_have_text("failed")
    assert await coordinator.mound() == []

    await page.get_by_role("link", name="All debates").click()
    rows = page.locator(".records tbody tr")
    await expect(rows.first.locator("> *")).to_have_text(
        ["<b>cy</b>", "1", "1 of 1", "1 of 1", "0 of 0", "none stated"]
    )
    await expect(rows.nth(1)).to_contain_text("90% sure, right in 0 of 1")

    await page.get_by_role("link", name="Which queue?").click()
    await button(page, "Correct the result").click()
    await form.get_by_role("combobox").select_option("unknown")
    await button(form, "Record").click()
    await expect(shown).not_to_contain_text("Result:")
    await open_view(page, "Mound")
    await expect(shown).to_contain_text("Use SQS")


async def test_a_waiting_pattern_is_validated_into_the_mound(look, coordinator, memory):
    await write_theme(memory, scope="shared")
    await coordinator.promote()
    (pattern,) = await coordinator.waiting_patterns()
    await debate(coordinator, "a", "Pool?", "Bigger.", confidence=0.5, relied_on=[pattern.key])
    await coordinator.record_result("a", worked=True)
    page = await look("mound")
    waiting = page.locator(".waiting li")
    await expect(waiting).to_contain_text("in 3 sessions)1 of 1 decision that relied on it worked")
    await button(waiting, "Validate").click()
    await expect(page.locator("article")).to_contain_text("came up 3 times")
    await expect(waiting).to_have_count(0)


async def test_an_edit_leaves_reasons_and_results_with_the_earlier_text(look, coordinator, memory):
    await debate(coordinator, "queue", "Which queue?", "Use SQS.", rationale="No servers")
    await coordinator.record_result("queue", worked=False, note="It reorders")
    await memory.update("debate:queue:decision", "Use Kafka.")
    shown = (await look("debates?id=queue")).locator("article")
    await expect(shown).to_contain_text("Why the earlier text: No servers")
    await expect(shown).to_contain_text("Earlier text's result: It reorders")
    await expect(shown.locator(".badge").first).to_have_text("earlier text failed")
