"""The page in a real browser: entries by mouse and by keyboard, markup, and signing in."""

from playwright.async_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from continuum.memory import inside
from coordinator.admin.access_tokens import Tokens
from coordinator.apps.web import create_app
from tests.apps.web.dashboard.page import button, texts
from tests.apps.web.support import furnish, run_command
from tests.helpers import chat, keys

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


async def add(page, content, kind):
    await button(page, "Add entry").click()
    form = page.get_by_role("dialog")
    await form.get_by_label("Content").fill(content)
    await form.get_by_label("Kind").select_option(kind)
    await button(form, "Add").click()
    await expect(page.locator("dialog")).to_have_count(0)  # a closed one lingers for a frame


async def test_add_search_filter_and_delete_while_another_browser_watches(
    client, visit, memory, store
):
    page, watcher = [await visit(client.base_url.join("/#/memory")) for _ in range(2)]
    await expect(watcher.get_by_text("Nothing remembered yet")).to_be_visible()
    await watcher.evaluate("window.sameLoad = true")
    await add(page, "Ana likes green tea", "preference")
    await add(page, "Postgres won", "decision")
    await expect(texts(watcher)).to_have_text(["Postgres won", "Ana likes green tea"])
    assert await keys(memory, tiers="slow") == await keys(memory)

    await page.get_by_role("searchbox").fill("tea")
    await expect(texts(page)).to_have_text(["Ana likes green tea"])
    await page.get_by_label("Kind").select_option("decision")
    await button(page, "Clear the search").click()
    await expect(texts(page)).to_have_count(2)
    await page.get_by_label("Kind").select_option("decision")
    await page.reload()
    await expect(texts(page)).to_have_text(["Postgres won"])

    await button(page, "Delete").click()
    await button(page, "Cancel").click()
    assert len(await keys(memory)) == 2
    await button(page, "Delete").click()
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(texts(watcher)).to_have_text(["Ana likes green tea"])

    await run_command(store, "add", "from the command line")
    await expect(texts(watcher).first).to_have_text("from the command line")
    assert await watcher.evaluate("window.sameLoad")


async def test_markup_stays_text_and_every_view_fits_a_phone(client, visit, coordinator):
    await furnish(coordinator, MARKUP)
    await coordinator.observe(chat(f"I prefer {MARKUP}", MARKUP), session=MARKUP)
    await coordinator.memory.remember(MARKUP)
    page = await visit(client.base_url, viewport={"width": 360, "height": 740}, is_mobile=True)

    async def check(where="main"):
        await expect(page.locator(where)).to_contain_text(MARKUP)
        assert await page.locator("body script, main img, dialog img").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360

    for view in ("Overview", "Person", "Prompt", "Debates", "Mound", "Memory"):
        await page.get_by_role("navigation").get_by_role("link", name=view).click()
        await expect(page).to_have_title(f"{view} · Continuum")
        await check()
    await page.locator(".entry .open", has_text="second").click()
    await check("dialog .history")
    await page.goto(f"{client.base_url}/#/person")
    await page.locator(".conversations a").click()
    await check(".messages")
    await page.goto(f"{client.base_url}/#/map")
    await page.locator(".clusters button").first.click()
    await check(".clusters")
    await page.goto(f"{client.base_url}/#/graph?node=shard")
    await check(".node-panel")


async def test_an_entry_is_managed_by_keyboard_alone(client, visit, memory, coordinator, clock):
    await memory.remember("long forgotten", key="old")
    clock.advance(90 * 86400)
    await coordinator.prune()
    await inside(memory)[0]._runtime.shared.sql.stamp(past=2**62)
    first = await memory.remember(
        "first draft", key="..", tags=["a,b"], metadata={"big": 2**60 + 1}
    )
    assert float(first.version) != first.version  # JavaScript's numbers would round it
    page = await visit(client.base_url)
    press, drawer = page.keyboard.press, page.get_by_role("dialog", name="Entry", exact=True)
    await expect(page.get_by_text("Healthy")).to_be_visible()
    await press("/")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    await expect(texts(page)).to_have_text(["first draft"])
    for key in ("ArrowDown", "p"):
        await press(key)
    await expect(page.locator(".entry")).to_contain_text("pinned")

    await press("e")
    await memory.update("..", "a rival's edit")
    await page.get_by_label("Content").fill("second draft")
    await press("Control+Enter")
    await expect(page.locator(".problem")).to_contain_text("Somebody changed")
    await button(page, "Overwrite").press("Enter")
    await expect(texts(page)).to_have_text(["second draft"])
    entry = await memory.get("..", touch=False)
    assert (entry.tags, entry.metadata, entry.reads) == (("a,b",), {"big": 2**60 + 1}, 0)

    await expect(page.locator(".entry .open")).to_be_focused()
    await press("Enter")
    await expect(drawer.locator(".history ins")).to_have_text(["second draft", "a rival's edit"])
    await expect(drawer).to_contain_text(entry.reason, ignore_case=True)
    await press("Escape")

    await page.get_by_label("Heat").select_option("forgotten")
    await expect(texts(page)).to_have_text(["long forgotten"])
    await page.locator(".entry .open").press("r")
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert await keys(memory, heat="warm") == ["old"]

    light = await page.evaluate("getComputedStyle(document.body).backgroundColor")
    await press("t")
    await page.reload()
    await expect(page.locator("body")).not_to_have_css("background-color", light)


async def test_signing_in_to_a_mounted_app(serve, visit, coordinator, memory):
    app = create_app(coordinator, require_tokens=True)
    client = await serve(Starlette(routes=[Mount("/memory", app)]))
    token, secret = await Tokens(memory).create("acme", "read")
    page = await visit(client.base_url.join("/memory#/memory"))
    await page.get_by_label("Token").fill("wrong")
    await button(page, "Sign in").click()
    await expect(page.get_by_role("alert")).to_contain_text("not valid")
    await page.get_by_label("Token").fill(secret)
    await button(page, "Sign in").click()
    await expect(page.locator("#live")).to_have_text("Live")
    await memory.view(namespace="acme").remember("for acme")
    await expect(texts(page)).to_have_text(["for acme"])
    await expect(button(page, "Add entry").or_(button(page, "Delete"))).to_have_count(0)

    await Tokens(memory).revoke(token.id)
    await expect(page.get_by_role("alert")).to_contain_text("revoked")
    await expect(texts(page)).to_have_count(0)


async def test_paging_profiles_prompts_and_the_other_searches(client, visit, coordinator, memory):
    await furnish(coordinator, "oak")
    filler = [{"content": f"filler {n}", "tier": "slow", "tags": ["bulk"]} for n in range(52)]
    await memory.put_many(filler)
    page = await visit(client.base_url.join("/#/memory?tag=bulk"))
    await button(page, "Next").click()
    await expect(texts(page)).to_have_text(["filler 1", "filler 0"])

    await page.goto(f"{client.base_url}/#/memory?q=another")
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    await page.get_by_label("Profile", exact=True).last.select_option(label="All profiles")
    await expect(page.get_by_text("The entries of every profile.")).to_be_visible()
    await page.locator(".entry .open", has_text="another's oak").click()
    await button(page.get_by_role("dialog"), "Validate").click()
    await expect(page.get_by_role("dialog").locator(".flag")).to_have_text(["validated"])

    for view, card in (("debates", ".debate"), ("mound", ".item")):
        await page.goto(f"{client.base_url}/#/{view}?q=zebra")
        await expect(page.locator(f".{view}-page .empty")).to_contain_text("matches")
        await page.get_by_role("searchbox").fill("sharding")
        await expect(page.locator(card).first).to_contain_text("oak")
    assert not any([entry.reads async for entry in memory.entries(all_profiles=True)])

    await page.goto(f"{client.base_url}/#/prompt")
    await button(page, "Seed").click()
    await page.get_by_role("searchbox").fill("sharding")
    await button(page, "Build").click()
    await expect(page.locator(".sheet:visible")).to_contain_text("no oak")

    await page.goto(f"{client.base_url}/#/overview")
    await button(page, "Run a cycle").click()
    await expect(page.locator(".verdict")).to_contain_text("cycle 1")
