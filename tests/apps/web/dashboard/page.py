"""The parts of the page that tests reach for."""

import pytest
from playwright.async_api import expect

from coordinator import DebateOutcome

# Every pair of texts or controls that cover one another, and whatever is wider than the page.
OVERLAPS = """() => {
  const root = document.querySelector("dialog[open]") ?? document.querySelector("main");
  const boxes = [];
  const note = (owner, box, name) => {
    let { left, right, top, bottom } = box;
    for (let outer = owner; outer !== root; outer = outer.parentElement) {
      if (getComputedStyle(outer).overflow === "visible") continue;
      const clip = outer.getBoundingClientRect();
      [left, right] = [Math.max(left, clip.left), Math.min(right, clip.right)];
      [top, bottom] = [Math.max(top, clip.top), Math.min(bottom, clip.bottom)];
    }
    if (right > left && bottom > top) boxes.push({ owner, name, left, right, top, bottom });
  };
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const text = walker.currentNode, range = new Range();
    range.selectNode(text);
    const drawing = text.parentElement.closest("svg, .plane, .search kbd, dialog footer, textarea");
    if (!text.data.trim() || drawing || !text.parentElement.checkVisibility()) continue;
    for (const box of range.getClientRects()) note(text.parentElement, box, text.data);
  }
  for (const each of root.querySelectorAll("input, select, textarea"))
    if (each.checkVisibility()) note(each, each.getBoundingClientRect(), each.outerHTML);
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
  const found = boxes.flatMap((a, n) => boxes.slice(0, n)
    .filter((b) => a.owner !== b.owner)
    .filter((b) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > 6)
    .map((b) => `${a.name} covers ${b.name}`));
  for (const { owner, name, right } of boxes) {
    const edge = owner.closest(".card, dialog, main").getBoundingClientRect().right;
    if (right > edge + 1) found.push(`${name} sticks out`);
  }
  if (document.documentElement.scrollWidth > innerWidth) found.push("the page scrolls sideways");
  return found;
}"""


def changes_data(test):
    """Such a test runs with `--long`, on SQLite and on the servers."""
    return pytest.mark.servers(pytest.mark.long(test))


def texts(page):
    return page.locator(".entry .text")


def row(page, text):
    return page.locator(".entry", has_text=text)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def dialog(page, name):
    return page.get_by_role("dialog", name=name, exact=True)


def drawer(page):
    return dialog(page, "Entry")


async def go(page, address):
    """Change what follows `#/`, as a bookmark would in the same tab."""
    await page.evaluate("address => location.hash = `#/${address}`", address)


async def open_view(page, name):
    """Returns once the last view is gone, which is a moment after the click."""
    link = page.get_by_role("navigation", name="Views").get_by_role("link", name=name)
    others = page.locator(f"main > .page:not(.{name.lower()}-page)")
    await link.click()
    await expect(others).to_have_count(0)


async def sign_in(page, secret):
    await page.get_by_label("Token").fill(secret)
    await button(page, "Sign in").click()


async def until_live(page):
    await expect(page.locator("#live")).to_have_text("Live")


async def lose_replies(page, path):
    """Writes to a path under /api reach the server, and their replies never come back."""

    async def lose(route):
        if route.request.method == "GET":
            await route.continue_()
        else:
            await route.fetch()
            await route.abort()

    await page.route(f"**/api/{path}?*", lose)


async def with_clock(page):
    """For `visit(prepare=)`. Time passes as usual, and `page.clock.fast_forward` skips a wait."""
    await page.clock.install()


async def debate(coordinator, id, topic, conclusion, **rest):
    fields = {"confidence": 0.9, "validated": True, "agreed": ["ana", "bo"]} | rest
    outcome = DebateOutcome.from_dict({"id": id, "topic": topic, "conclusion": conclusion} | fields)
    await coordinator.commit_debate(outcome)
