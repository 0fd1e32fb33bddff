"""Running many tenants from the page, with each kind of token."""

from playwright.async_api import expect

from coordinator.admin.access_tokens import Tokens
from tests.apps.web.dashboard.page import button, dialog, drawer, go, open_view, sign_in, texts


async def test_an_operator_finds_the_worst_tenant_and_raises_its_quota(serve, visit, memory):
    for number in range(60):
        tenant = memory.view(namespace=f"tenant-{number:02}")
        await tenant.put_many({"content": "x", "tier": "slow"} for _ in range(1 + number % 3))
    await tenant.put_many({"content": "x", "tier": "slow"} for _ in range(9))
    _, secret = await Tokens(memory).create(None, "write")
    client = await serve(require_tokens=True)
    quota = {"params": {"namespace": "tenant-31"}, "json": {"max_entries": 2}}
    await client.patch("/api/settings", **quota, headers={"authorization": f"Bearer {secret}"})
    page = await visit(client.base_url.join("/#/fleet"))
    await sign_in(page, secret)
    rows = page.locator("tbody tr")
    await expect(rows).to_have_count(50)
    await expect(rows.first).to_contain_text("tenant-31")
    await expect(rows.first).not_to_contain_text("Healthy")
    await button(page, "Entries").click()
    await expect(rows.first).to_contain_text("tenant-59")
    await button(page, "Namespace").click()
    await button(page, "Next").click()
    await page.reload()
    await expect(rows.first).to_contain_text("tenant-50")

    await page.get_by_role("searchbox").fill("31")
    await page.get_by_role("link", name="tenant-31").click()
    await expect(page.locator(".quotas")).to_contain_text("2 of 2")
    await expect(page.locator(".verdict")).to_contain_text("quota")
    await page.keyboard.press("n")
    await page.get_by_label("Content").fill("one too many")
    await button(page, "Add").click()
    await expect(dialog(page, "Add an entry").get_by_role("alert")).to_contain_text("quota")
    await button(page, "Cancel").click()
    await button(page, "Discard").click()
    await button(page, "Change").click()
    await page.get_by_label("Entries", exact=True).fill("100")
    await button(page, "Save").click()
    await expect(page.locator(".quotas")).to_contain_text("2 of 100")
    await expect(page.locator(".verdict")).to_contain_text("Healthy")


async def test_the_next_user_starts_clean(serve, visit, memory):
    await memory.view(namespace="acme", profile="ana").remember("Ana's secret", key="k")
    await memory.view(namespace="globex").remember("Globex's own")
    await memory.view(namespace="globex", profile="bo").remember("Bo's own")
    tokens = Tokens(memory)
    _, acme = await tokens.create("acme", "write")
    revoked, globex = await tokens.create("globex", "write")
    _, bo = await tokens.create("globex", "write", profile="bo")
    client = await serve(require_tokens=True)
    page = await visit(client.base_url.join("/#/memory?profile=ana&q=secret&entry=k"))
    profiles = page.get_by_role("combobox", name="Profile")
    views = page.get_by_role("navigation", name="Views")
    await sign_in(page, acme)  # a bookmark survives signing in
    await expect(drawer(page)).to_contain_text("Ana's secret")
    await page.keyboard.press("Escape")

    await button(page, "Sign out").click()
    await sign_in(page, globex)
    await expect(profiles).to_have_value("default")
    await expect(page.locator(".verdict")).to_contain_text("2 entries")
    assert page.url.endswith("#/overview")
    await expect(views).not_to_contain_text("Fleet")
    await go(page, "memory?namespace=acme")
    await expect(page.get_by_text("Your token does not open this")).to_be_visible()

    await go(page, "memory?q=globex&everyone=1")
    await expect(texts(page)).to_have_text(["Globex's own"])
    await tokens.revoke(revoked.id)
    await sign_in(page, bo)
    await expect(texts(page)).to_have_text(["Bo's own"])
    await expect(profiles.locator("option")).to_have_text(["bo"])
    await expect(page.locator("#live")).to_have_text("Live")
    for view in await views.locator("a span").all_inner_texts():
        await open_view(page, view)
        await expect(page.locator(f".{view.lower()}-page .card").first).not_to_be_empty()
        await expect(page.locator(".failure")).to_have_count(0)


async def test_fleet_opens_again_after_signing_out_on_it(serve, visit, memory):
    await memory.remember("one")
    _, secret = await Tokens(memory).create(None)
    client = await serve(require_tokens=True)
    page = await visit(client.base_url.join("/#/fleet"))
    await sign_in(page, secret)
    await expect(page.locator("table.fleet")).to_be_visible()
    await button(page, "Sign out").click()
    await sign_in(page, secret)
    await expect(page.locator(".verdict")).to_be_visible()
    await open_view(page, "Fleet")
    await expect(page.locator("table.fleet")).to_be_visible()
