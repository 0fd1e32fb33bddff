"""The audit trail answers who did what, holds only what concerns its namespace, and expires."""

import io

from playwright.async_api import expect

from coordinator import Worker
from coordinator.admin.access_tokens import Tokens
from tests.apps.web.dashboard.page import changes_data, go, sign_in
from tests.apps.web.support import bearer


def column(page, name):
    return page.locator(f'[data-label="{name}"]')


@changes_data
async def test_who_deleted_a_key_is_found_after_the_token_is_revoked(serve, visit, memory):
    tokens = Tokens(memory)
    bot, secret = await tokens.create("default", "write", name="Nightly cleanup")
    _, operator = await tokens.create(None, name="on call")
    await memory.put_many({"content": "x", "key": f"user-{n}", "tier": "slow"} for n in range(60))
    client = await serve(require_tokens=True)
    await client.delete("/api/memory/user-1?profile=default", headers=bearer(secret))
    await tokens.revoke(bot.id)
    for number in range(2, 60):
        await memory.delete(f"user-{number}")

    page = await visit(client.base_url.join("/#/audit"))
    await sign_in(page, operator)
    await expect(column(page, "By")).to_have_text(["python"] * 50)
    await page.get_by_label("Find a key").fill("user-1")
    await expect(column(page, "By")).to_have_count(11)
    await page.get_by_label("Whole key only").check()
    await expect(column(page, "By")).to_have_text([f"token {bot.id} (Nightly cleanup)"])

    await go(page, "audit")
    await expect(page.get_by_label("Find a key")).to_have_value("")
    await page.get_by_label("Find a token, user or profile").fill("nightly")
    await expect(column(page, "Key or detail")).to_have_text(["user-1"])
    await go(page, "audit?action=create_token")
    await expect(column(page, "Key or detail")).to_contain_text(["Nightly cleanup"])
    await page.get_by_label("All namespaces").check()
    await expect(column(page, "Key or detail")).to_contain_text(["on call", "Nightly cleanup"])


@changes_data
async def test_an_export_is_in_the_trails_of_what_it_held_until_it_expires(
    look, coordinator, memory, clock
):
    await memory.view(namespace="acme").remember("ours")
    await coordinator.export(io.BytesIO())
    await coordinator.export(io.BytesIO(), namespace="acmee")
    page = await look("overview?namespace=acmee")
    await expect(page.get_by_text("No such namespace")).to_be_visible()
    await go(page, "audit?namespace=acme")
    await expect(column(page, "Action")).to_have_text(["Export"])
    await memory.view(namespace="new").remember("later")
    await go(page, "audit?namespace=new")
    await expect(page.get_by_text("Nothing to account for")).to_be_visible()

    clock.advance(memory.settings.audit_retention - 1)
    await coordinator.export(io.BytesIO(), format="csv")
    await Worker(memory).run_once()
    await page.reload()
    await expect(column(page, "Key or detail")).to_have_text(["csvfor the whole store"])
    await go(page, "audit?namespace=acme")
    await expect(column(page, "Action")).to_have_count(2)
    clock.advance(2)
    await Worker(memory).run_once()
    await page.reload()
    await expect(column(page, "Key or detail")).to_have_text(["csvfor the whole store"])
