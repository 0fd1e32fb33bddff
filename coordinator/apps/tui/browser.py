"""The terminal browser: its list, its detail pane and its keys."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Footer, Input, Static

from continuum import Conflict, ContinuumError, Entry, Hit, TierUnavailable
from coordinator import MemoryCoordinator
from coordinator.apps import facts
from coordinator.apps.display import count, line, safe
from coordinator.apps.tui.source import MOST_HITS, Rows, Source, View
from coordinator.apps.tui.table import EntryTable

# The detail pane, and the question before a delete. Text goes in as `Text`, never as markup.

_MOST_SHOWN = 20_000  # characters: laying out a megabyte would freeze the cursor


class Detail(VerticalScroll):
    BORDER_TITLE = "Detail"

    def __init__(self) -> None:
        self.text = Static(markup=False)
        self.shown: tuple[Entry | None, Hit | None] = (None, None)
        super().__init__(self.text)

    def show(self, entry: Entry | None, hit: Hit | None) -> None:
        if (entry, hit) == self.shown:
            return
        before, self.shown = self.shown[0], (entry, hit)
        self.text.update("" if entry is None else _page(entry, hit))
        if entry is None or before is None or before.key != entry.key:
            self.scroll_home(animate=False)


def _page(entry: Entry, hit: Hit | None) -> Group:
    content = Text(safe(entry.content[:_MOST_SHOWN]))
    if (rest := len(entry.content) - _MOST_SHOWN) > 0:
        content.append(f"\n… and {count(rest, 'character')} that `continuum get` shows", "dim")
    grid = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    match = [] if hit is None else [("match", f"{hit.score:.2f} = {facts.shares(hit.why)}")]
    for label, value in (*match, *facts.details(entry, time.time())):
        grid.add_row(Text(label), Text(value))
    if hit is not None and len(hit.passage) < len(entry.content.strip()):
        return Group(Text(safe(hit.passage), "bold"), Text(), content, Text(), grid)
    return Group(content, Text(), grid)


class ConfirmDelete(ModalScreen[bool]):
    AUTO_FOCUS = "#keep"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Delete"),
        Binding("n,escape", "dismiss(False)", "Keep"),
        Binding("left,right", "app.focus_next", show=False),
    ]

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._entry = entry

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static("Delete this entry and its history for good?", id="question")
            yield Static(Text(line(self._entry.content, 200)))
            yield Static(Text(f"key {line(self._entry.key, 100)}"), id="key")
            with Horizontal():
                yield Button("Keep (n)", id="keep")
                yield Button("Delete (y)", variant="error", id="delete")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "delete")


# The browser's keys, and the loops that keep it current.

_QUIET_REFRESH = 15.0  # entries expire and scores fade without any event
_RETRY = 1.0
_LONGEST_REST = 1.5


class Browser(App[None]):
    TITLE = "Continuum"
    CSS_PATH = "browser.tcss"
    AUTO_FOCUS = "EntryTable"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s,slash", "search", "Search", key_display="s"),
        Binding("escape", "leave", "Back"),
        Binding("c", "cold", "All tiers"),
        Binding("d,delete", "delete", "Delete", key_display="d"),
        Binding("p", "pin", "Pin/unpin"),
        Binding("r", "restore", "Restore"),
        Binding("a", "archive", "Archive"),
        Binding("q,ctrl+c", "quit", "Quit", key_display="q"),
    ]

    def __init__(self, coordinator: MemoryCoordinator) -> None:
        super().__init__()
        self._coordinator = coordinator
        self._memory = coordinator.memory
        self._source = Source(self._memory)
        self._view = View()
        self._shown: View | None = None
        self._fault = ""
        self._offered: dict[str, bool] = {}
        self._changed = asyncio.Event()
        self._scrolled = asyncio.Event()
        self.table = EntryTable()
        self.detail = Detail()
        self._query = Input(
            placeholder="Search by keyword or meaning, then press Enter", id="query"
        )
        self._heading = Static(id="title")
        self._status = Static(id="status", markup=False)

    def compose(self) -> ComposeResult:
        yield Horizontal(self._heading, self._status, id="bar")
        yield self._query
        yield Container(self.table, self.detail, id="panes")
        yield Footer()

    def on_mount(self) -> None:
        self.run_worker(self._listen())
        self.run_worker(self._page())
        self._look(self._view)

    # Keeping current

    def _look(self, view: View) -> None:
        self._view = view
        self._describe()
        # A coroutine that is cancelled before it starts would warn, so pass the function.
        self.run_worker(self._follow, group="rows", exclusive=True)  # type: ignore[arg-type]

    async def _listen(self) -> None:
        while True:
            try:
                async with self._memory.events() as events:
                    self._changed.set()  # for what happened while nobody was listening
                    async for _ in events:
                        self._changed.set()
            except TierUnavailable:
                self._changed.set()  # the refresh then meets the same fault, and shows it
            await asyncio.sleep(_RETRY)

    async def _follow(self) -> None:
        """Any number of changes costs one refresh, and a slow one earns a longer rest."""
        while True:
            self._changed.clear()
            started = time.monotonic()
            await self._attempt(self._reload(self._view))
            await asyncio.sleep(min(_LONGEST_REST, 0.05 + 3 * (time.monotonic() - started)))
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY if self._fault else _QUIET_REFRESH):
                    await self._changed.wait()

    async def _reload(self, view: View) -> None:
        rows = await self._source.rows(view)
        await self._source.load(rows, self.table.around(self._cursor_in(rows, view)))
        self.table.show(rows, self._cursor_in(rows, view), _when_empty(view))
        self._shown = view

    def _cursor_in(self, rows: Rows, view: View) -> int:
        """On the entry that it is on now, so that a new row cannot slip under a key press."""
        table = self.table
        return rows.place_of(table.selected_id, table.cursor) if view == self._shown else 0

    async def _page(self) -> None:
        while True:
            await self._scrolled.wait()
            self._scrolled.clear()
            rows, sight = self.table.rows, self.table.sight
            if any(name not in rows.loaded for name in rows.ids[max(0, sight.start) : sight.stop]):
                await self._attempt(self._source.load(rows, sight))
                self.table.refresh()

    async def _attempt(self, work: Awaitable[None]) -> None:
        try:
            await work
            self._fault = ""
        except ContinuumError as error:
            if line(str(error)) != self._fault:
                self.notify(line(str(error)), severity="error", markup=False)
            self._fault = line(str(error))
        self._describe()

    def on_entry_table_moved(self) -> None:
        self._scrolled.set()
        self._describe()

    def _describe(self) -> None:
        if not self.screen_stack:  # a last move or refresh can arrive while the app is closing
            return
        table, memory = self.table, self._memory
        where = f"  {line(memory.namespace, 40)} / {line(memory.profile, 40)}"
        heading = Text.assemble(("Continuum", "bold"), where)
        heading.append(f"  {_mode(self._view)}", "bold yellow")
        if degraded := self._source.degraded:
            heading.append(f"  failing: {', '.join(degraded)}", "bold red")
        self._heading.update(heading)
        self._status.update(self._position())
        self._status.set_class(bool(self._fault), "fault")
        self.detail.display = bool(table.rows.ids)
        self.detail.show(table.selected, table.rows.hits.get(table.selected_id or ""))
        if (usable := self._usable()) != self._offered:  # redrawing the footer is slow
            self._offered = usable
            self.refresh_bindings()

    def _position(self) -> str:
        total = len(self.table.rows.ids)
        if self._fault:
            return "not up to date: retrying"
        if self._view != self._shown:
            return "searching…" if self._view.query else "loading…"
        best = "the best " if self._view.query and total == MOST_HITS else ""
        return f"{self.table.cursor + 1:,} of {best}{total:,}" if total else ""

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self._usable().get(action, True)

    def _usable(self) -> dict[str, bool]:
        entry = self.table.selected
        return {
            "leave": self._query.display or self._view.archive,
            "cold": bool(self._view.query) and not self._view.archive,
            "delete": entry is not None,
            "pin": entry is not None and not self._view.archive,
            "restore": entry is not None and self._view.archive,
        }

    def action_search(self) -> None:
        self._query.display = True
        self._query.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._query.display = bool(event.value.strip())
        self.table.focus()
        self._look(replace(self._view, query=event.value.strip()))

    def action_leave(self) -> None:
        view = View(archive=self._view.archive) if self._query.display else View()
        self._query.value, self._query.display = "", False
        self.table.focus()
        self._look(view)

    def action_cold(self) -> None:
        self._look(replace(self._view, cold=not self._view.cold))

    def action_archive(self) -> None:
        self._look(replace(self._view, archive=not self._view.archive))

    def action_delete(self) -> None:
        def answered(agreed: bool | None) -> None:
            if agreed and entry is not None:
                self.run_worker(self._change(self._delete(entry), "Deleted."))

        if (entry := self.table.selected) is not None:
            self.push_screen(ConfirmDelete(entry), answered)

    async def _delete(self, entry: Entry) -> None:
        try:
            await self._memory.delete(entry.key, scope=entry.scope, if_version=entry.version)
        except Conflict:
            raise Conflict("The entry changed meanwhile, so nothing was deleted.") from None

    def action_pin(self) -> None:
        if (entry := self.table.selected) is not None:
            change = self._coordinator.unpin if entry.pinned else self._coordinator.pin
            done = "Unpinned." if entry.pinned else "Pinned."
            self.run_worker(self._change(change(entry.key, scope=entry.scope), done))

    def action_restore(self) -> None:
        if (entry := self.table.selected) is not None:
            restoring = self._coordinator.restore(entry.key, scope=entry.scope)
            self.run_worker(self._change(restoring, "Restored."))

    async def _change(self, work: Awaitable[object], done: str) -> None:
        try:
            await work
            self.notify(done, timeout=2)
        except ContinuumError as error:
            self.notify(line(str(error)), severity="error", markup=False)
        self._look(self._view)


def _mode(view: View) -> str:
    return "archive" if view.archive else "in all tiers" if view.cold and view.query else ""


def _when_empty(view: View) -> str:
    if view.query:
        return "Nothing matches. Escape goes back."
    if view.archive:
        return "Nothing has been forgotten."
    return "No entries yet. New ones appear here as they are written."
