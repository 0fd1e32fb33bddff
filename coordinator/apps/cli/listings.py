"""Entries on stdout: a page for one, and rows for many, printed as they arrive."""

import sys
import time
from collections.abc import AsyncIterator, Sequence

from continuum import Entry, Hit
from continuum.formats.markdown.headings import heading_in
from coordinator.apps import facts
from coordinator.apps.cli import output
from coordinator.apps.display import line

_PAGE = 200
_WIDEST_KEY = 32
_LEAST_CONTENT = 32
_Cells = dict[str, str]


def show(entry: Entry) -> None:
    """The content, then what is known about it."""
    output.say(entry.content, "bold")
    output.say()
    output.pairs(facts.details(entry, time.time()))


def report(entry: Entry, done: str, as_json: bool) -> None:
    """What a command that changes one entry prints."""
    if as_json:
        output.json(entry)
    else:
        output.say(f"{done} {line(entry.key)}: {entry.tier}, {entry.heat}.")


async def print_json(entries: AsyncIterator[Entry]) -> int:
    """One array, with an entry on each line."""
    printed = 0
    async for entry in entries:
        sys.stdout.write(f"{',' if printed else '['}\n{output.json_text(entry)}")
        printed += 1
    print("\n]" if printed else "[]")
    return printed


async def print_entries(entries: AsyncIterator[Entry], *, profiles: bool) -> int:
    rows, page, printed = _Rows(), [], 0
    async for entry in entries:
        page.append(_cells(entry, {"profile": line(entry.profile)} if profiles else {}))
        printed += 1
        if len(page) == _PAGE:
            rows.print(page)
            page.clear()
    rows.print(page)
    return printed


def print_hits(hits: Sequence[Hit], *, explain: bool) -> None:
    page = [
        _cells(hit.entry, {"score": f"{hit.score:.2f}"}) | {"content": _match(hit)} for hit in hits
    ]
    _Rows().print(page, [facts.shares(hit.why) for hit in hits] if explain else None)


def _match(hit: Hit) -> str:
    """The passage that matched, with a mark on each side where the entry goes on."""
    whole = hit.entry.content.strip()
    passage = hit.passage.strip()
    before = "" if whole.startswith(passage) else "… "
    after = "" if whole.endswith(passage) else " …"
    heading = heading_in(hit.entry.metadata, whole)
    shown = f"{before}{passage}{after}"
    return line(f"{heading}: {shown}" if heading else shown)


def _cells(entry: Entry, first: _Cells) -> _Cells:
    return first | {
        "key": line(entry.key),
        "scope": entry.scope,
        "kind": entry.kind,
        "tier": entry.tier,
        "heat": entry.heat,
        "content": line(entry.content, 500 if sys.stdout.isatty() else None),
    }


class _Rows:
    """Rich's tables measure every cell first, which a listing of a whole store cannot wait for."""

    def __init__(self) -> None:
        self._started = False
        self._widths: dict[str, int] = {}

    def print(self, page: Sequence[_Cells], reasons: Sequence[str] | None = None) -> None:
        if page:
            (self._aligned if sys.stdout.isatty() else self._separated)(page, reasons)
            self._started = True

    def _separated(self, page: Sequence[_Cells], reasons: Sequence[str] | None) -> None:
        if reasons:
            page = [cells | {"why": why} for cells, why in zip(page, reasons, strict=True)]
        rows = [list(cells.values()) for cells in page]
        for row in rows if self._started else [list(page[0]), *rows]:
            print("\t".join(row))

    def _aligned(self, page: Sequence[_Cells], reasons: Sequence[str] | None) -> None:
        from rich.segment import Segment, Segments
        from rich.style import Style

        console, segments = output.console(), []
        if not self._started:
            self._widths = _widths(page, console.width)
            headings = "  ".join(name.ljust(width) for name, width in self._widths.items())
            segments += [Segment(headings.rstrip(), Style(bold=True)), Segment.line()]
        for number, cells in enumerate(page):
            for name, width in self._widths.items():
                colour = facts.COLOURS[cells[name]] if name in ("tier", "heat") else "none"
                segments.append(Segment(_cell(name, cells[name], width), Style.parse(colour)))
            if reasons:
                segments.append(Segment(f"\n     = {reasons[number]}", Style(dim=True)))
            segments.append(Segment.line())
        console.print(Segments(segments), end="", crop=False)


def _cell(name: str, text: str, width: int) -> str:
    """Only content is cut: a key must be whole to be of use in the next command."""
    from rich.cells import cell_len, set_cell_size

    if name != "content":
        return text + " " * (2 + max(0, width - cell_len(text)))
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1)}…"


def _widths(page: Sequence[_Cells], room: int) -> dict[str, int]:
    """A narrow terminal gives up the columns that say least."""
    from rich.cells import cell_len

    widths = {
        name: min(_WIDEST_KEY, max(len(name), *(cell_len(cells[name]) for cells in page)))
        for name in page[0]
        if name != "content"
    }
    for spare in ("scope", "tier", "heat", None):
        left = room - sum(width + 2 for width in widths.values())
        if left >= _LEAST_CONTENT or spare is None:
            break
        del widths[spare]
    return widths | {"content": max(left, 12)}
