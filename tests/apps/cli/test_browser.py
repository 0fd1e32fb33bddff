"""The terminal browser's keys, through Textual's pilot."""

from contextlib import asynccontextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from coordinator import MemoryCoordinator
from coordinator.apps.tui.browser import Browser, ConfirmDelete
from tests.faults.proxy import Proxy
from tests.helpers import content, eventually, found, keys

embedded = pytest.mark.parametrize("backend", ["sqlite"])
IMPATIENT = {"connect_timeout": 0.5, "retry_interval": 0.05}


class Driver:
    def __init__(self, pilot):
        self.app, self.table, self.press = pilot.app, pilot.app.table, pilot.press
        self.click = pilot.click

    @property
    def listed(self):
        rows = self.table.rows
        return [entry.key for name in rows.ids if (entry := rows.loaded.get(name))]

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, holds):
        async def check():
            return holds()

        await eventually(check)

    async def shows(self, text):
        await self.until(lambda: text in self.screen)

    async def lists(self, *wanted):
        await self.until(lambda: self.listed == list(wanted))


@asynccontextmanager
async def browsing(coordinator, size=(100, 30)):
    async with Browser(coordinator).run_test(size=size, notifications=True) as pilot:
        yield Driver(pilot)


@pytest.fixture
async def three(memory):
    for key in "abc":
        await memory.remember(f"Text of {key}", key=key, tags=[f"tag-{key}"])


@embedded
async def test_arrows_move_and_the_detail_pane_follows(coordinator, three):
    async with browsing(coordinator) as browser:
        await browser.shows("tag-c")
        heading, first = (row.split() for row in browser.screen.splitlines()[1:3])
        assert heading == ["scope", "kind", "tier", "heat", "preview", "relevance"]
        assert first == ["persistent", "fact", "slow", "hot", "Text", "of", "c", "0.80"]
        await browser.press("down", "down", "down")
        await browser.shows("tag-a")
        await browser.press("up")
        await browser.shows("2 of 3")
        await browser.click(browser.table, offset=(5, 1))
        await browser.shows("tag-c")
        await browser.press("q")
        assert browser.app.return_code == 0
    assert {entry.reads async for entry in coordinator.memory.entries()} == {0}


@embedded
async def test_search_gives_the_order_of_python_and_the_command_line(coordinator, memory, cli):
    for n in range(12):
        await memory.remember(f"{'quota ' * (n % 4)}dial of service {n}", key=f"k{n}")
    ranked = await found(memory, "quota dial", touch=False)
    assert ranked == await cli.keys("search", "quota dial", "--no-touch")
    async with browsing(coordinator) as browser:
        await browser.shows("1 of 12")
        await browser.press("s", *"quota dial", "enter")  # q, a and d are keys outside the box
        await browser.until(lambda: browser.listed[:10] == ranked)
        await browser.shows("keyword")
        await browser.press("s", *"zz", "enter")
        await browser.shows("Nothing matches")
        await browser.press("escape")
        await browser.lists(*(f"k{n}" for n in reversed(range(12))))
    assert {entry.reads async for entry in memory.entries()} == {0}


@embedded
@pytest.mark.usefixtures("strict_lifecycle")
async def test_a_search_includes_cold_entries_when_asked(coordinator, three):
    await coordinator.run_cycle(60)
    async with browsing(coordinator) as browser:
        await browser.lists("c", "b", "a")
        await browser.press("s", *"text", "enter")
        await browser.shows("Nothing matches")
        await browser.press("c")
        await browser.shows("1 of 3")


@embedded
async def test_delete_asks_first(coordinator, memory, three):
    await memory.remember("Shared under the same key", key="c", scope="shared")
    async with browsing(coordinator) as browser:
        await browser.lists("c", "c", "b", "a")
        for refusal in ("n", "escape", "enter"):
            await browser.press("d")
            assert isinstance(browser.app.screen, ConfirmDelete)
            await browser.press("d", "p", refusal)
            assert not isinstance(browser.app.screen, ConfirmDelete)
        assert [entry.pinned async for entry in memory.entries()] == [False] * 4
        await browser.press("d", "y")
        await browser.lists("c", "b", "a")
    assert (await content(memory, "c"), await content(memory, "c", scope="shared")) == (
        "Text of c",
        None,
    )


@embedded
async def test_delete_spares_an_entry_that_changed_while_it_asked(coordinator, open_memory, three):
    other = await open_memory()
    async with browsing(coordinator) as browser:
        await browser.lists("c", "b", "a")
        await browser.press("d")
        await other.update("c", "Rewritten")
        await browser.press("y")
        await browser.shows("changed meanwhile")
    assert await content(other, "c") == "Rewritten"


async def test_it_follows_another_process(coordinator, open_memory):
    other = await open_memory()
    async with browsing(coordinator) as browser:
        await browser.shows("No entries yet")
        await browser.press("d", "down", "end")
        await other.remember("First", key="a")
        await browser.lists("a")
        await other.view(profile="stranger").remember("Private", key="p")
        await other.put("A draft", key="b", tier="medium")
        await browser.lists("b", "a")
        assert browser.table.selected.key == "a"
        await other.update("a", "Edited")
        await browser.shows("Edited")
        await other.delete("a")
        await browser.lists("b")


@embedded
async def test_pin_and_restore(coordinator, memory, three):
    async with browsing(coordinator) as browser:
        await browser.lists("c", "b", "a")
        await browser.press("p")
        await browser.shows("◆ Text of c")
        await coordinator.prune(0.9)
        await browser.lists("c")
        await browser.press("a")
        await browser.lists("b", "a")
        await browser.press("r")
        await browser.lists("a")
        await browser.press("escape")
        await browser.lists("c", "b")
    assert await keys(memory) == ["b", "c"]


@embedded
async def test_a_long_list_loads_only_what_is_near(coordinator, memory):
    await memory.put_many({"content": f"Note {n}.", "tier": "slow"} for n in range(3000))
    async with browsing(coordinator) as browser:
        await browser.shows("Note 2999.")
        await browser.press("end")
        await browser.shows("Note 1.")
        await browser.shows("3,000 of 3,000")
        await memory.remember("Newest")
        await browser.shows("3,001 of 3,001")
        await browser.shows("Note 1.")
        await browser.press("home", "pagedown", "pagedown", "pagedown")
        await browser.shows(f"Note {3000 - 3 * browser.table.page}.")
        assert len(browser.table.rows.loaded) < 300


@embedded
@pytest.mark.parametrize("size", [(100, 30), (170, 40), (40, 16)])
async def test_stored_text_stays_text(coordinator, memory, size):
    await memory.remember("[/b]\x1b[2J[@click=app.quit]" + "北 " * 200_000, key="[/i]\x07")
    async with browsing(coordinator, size) as browser:
        for key in ("down", "d"):
            await browser.press(key)
            await browser.shows(r"[/b]\x1b[2J")
            assert not {"\x1b", "\x07"} & set(browser.screen)
        await browser.shows(r"[/i]\x07")


@pytest.mark.parametrize("backend", ["postgres"])
async def test_it_outlasts_an_outage(store, memory, three):
    async with (
        Proxy(urlsplit(store.url).port) as proxy,
        replace(store, url=proxy.url(store.url)).open(settings=IMPATIENT) as remote,
        browsing(MemoryCoordinator(remote)) as browser,
    ):
        await browser.lists("c", "b", "a")
        with proxy.cut():
            await browser.shows("not up to date")
            await browser.shows("failing: postgres")
            assert browser.listed == ["c", "b", "a"]
            await memory.delete("b")
        await browser.lists("c", "a")
        await memory.delete("a")
        await browser.lists("c")
        await browser.shows("1 of 1")
