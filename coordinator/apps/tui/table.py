"""The list of entries. It draws only the lines in sight, so its length costs nothing."""

from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from continuum import Entry
from coordinator.apps.display import line
from coordinator.apps.facts import COLOURS
from coordinator.apps.tui.source import Rows

_WIDTHS = {"score": 5, "scope": 10, "kind": 12, "tier": 7, "heat": 9, "preview": 0, "relevance": 9}
_NUMBERS = ("score", "relevance")
_LEAST_PREVIEW = 24


class EntryTable(ScrollView, can_focus=True):
    """Its first line holds the headings, and stays in place."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--heading", "table--cursor", "table--quiet"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("home,g", "jump(0)", show=False),
        Binding("end,G", "jump(-1)", show=False),
    ]

    class Moved(Message):
        """The cursor, or what is in sight, has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows()
        self.cursor = 0
        self.when_empty = ""

    @property
    def selected_id(self) -> str | None:
        return self.rows.ids[self.cursor] if self.rows.ids else None

    @property
    def selected(self) -> Entry | None:
        return self.rows.loaded.get(self.selected_id or "")

    @property
    def page(self) -> int:
        return max(1, self.size.height - 1)

    def around(self, place: int) -> range:
        """The rows that are in sight, or a page away, while `place` is."""
        return range(place - 2 * self.page, place + 2 * self.page)

    @property
    def sight(self) -> range:
        return self.around(self.scroll_offset.y + self.page // 2)

    def show(self, rows: Rows, cursor: int, when_empty: str) -> None:
        """The cursor keeps its line on the screen, unless the list is at its top."""
        top = self.scroll_offset.y
        followed = 0 <= self.cursor - top < self.page
        top = top and top + cursor - self.cursor
        self.rows, self.when_empty = rows, when_empty
        self.virtual_size = Size(0, len(rows.ids) + 1)
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)
        self.move_to(cursor, follow=followed or not cursor)

    def move_to(self, place: int, *, follow: bool = True) -> None:
        self.cursor = max(0, min(place, len(self.rows.ids) - 1))
        if follow:
            top = max(self.cursor - self.page + 1, min(self.scroll_offset.y, self.cursor))
            self.scroll_to(y=top, animate=False, immediate=True, force=True)
        self.refresh()
        self.post_message(self.Moved())

    def action_step(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self.cursor + by * self.page)

    def action_jump(self, to: int) -> None:
        self.move_to(to % max(1, len(self.rows.ids)))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and 0 < offset.y <= len(self.rows.ids) - self.scroll_offset.y:
            self.move_to(self.scroll_offset.y + offset.y - 1)

    def on_resize(self) -> None:
        self.move_to(self.cursor)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        width, place = self.scrollable_content_region.width, self.scroll_offset.y + y - 1
        style, segments = self.rich_style, []
        if y == 0:
            style = self.get_component_rich_style("table--heading")
            segments = self._segments({name: name for name in _WIDTHS}, width, coloured=False)
        elif place < len(self.rows.ids):
            if place == self.cursor:
                style = self.get_component_rich_style("table--cursor")
            cells = self._cells(self.rows.ids[place], width)
            segments = self._segments(cells, width, coloured=place != self.cursor)
        elif not self.rows.ids and y == self.size.height // 2:
            style = self.get_component_rich_style("table--quiet")
            segments = [Segment(self.when_empty.center(width))]
        return Strip(segments).apply_style(style).adjust_cell_length(width, style)

    def _cells(self, entry_id: str, width: int) -> dict[str, str]:
        entry, hit = self.rows.loaded.get(entry_id), self.rows.hits.get(entry_id)
        if entry is None:
            return {"preview": "…"}
        return {
            "score": "" if hit is None else f"{hit.score:.2f}",
            "scope": entry.scope,
            "kind": entry.kind,
            "tier": entry.tier,
            "heat": entry.heat,
            "preview": "◆ " * entry.pinned + line(entry.content, max(2, width)),
            "relevance": f"{entry.relevance:.2f}",
        }

    def _segments(self, cells: dict[str, str], width: int, *, coloured: bool) -> list[Segment]:
        segments = []
        for name, room in _layout(width, scored=bool(self.rows.hits)).items():
            text = cells.get(name, "")
            if cell_len(text) > room:
                text = f"{set_cell_size(text, room - 1)}…"
            text = text.rjust(room) if name in _NUMBERS else set_cell_size(text, room)
            colour = COLOURS.get(cells.get(name, "")) if name in ("tier", "heat") else None
            segments.append(
                Segment(f" {text} ", Style.parse(colour) if coloured and colour else None)
            )
        return segments


def _layout(width: int, *, scored: bool) -> dict[str, int]:
    """The preview takes what is left. A narrow terminal gives up other columns for it."""
    widths = {name: room for name, room in _WIDTHS.items() if scored or name != "score"}
    for spare in ("heat", "score", "scope", "tier", "relevance", None):
        left = width - sum(room + 2 for room in widths.values())
        if left >= _LEAST_PREVIEW or spare is None:
            break
        widths.pop(spare, None)
    return widths | {"preview": max(2, left)}
