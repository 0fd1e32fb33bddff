"""Reads CSV as spreadsheets save it, and writes CSV that is safe to open in one."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from continuum.formats import values
from continuum.formats.documents import folded
from continuum.formats.files import FILE_BYTES, BadFile, NeedsOption, located
from continuum.formats.markdown import statuses
from continuum.formats.markdown.headings import kind_named
from continuum.formats.notes import Note
from continuum.formats.tools.arc import scope_named
from continuum.model import checks, turns
from continuum.model.ageing import DISUSED, level
from continuum.model.entry import Entry, Heat, Kind
from continuum.model.errors import InvalidInput
from continuum.model.record import Life, Record

_ENTRY_COLUMNS = (
    *("namespace", "profile", "scope", "key", "kind", "content", "tags", "author", "tier", "heat"),
    *("pinned", "resolved", "confidence", "reads", "created_at", "occurred_at", "metadata"),
)
# These decide which prompts show an entry, and how. An export may lack them.
_PROMPT_COLUMNS = (
    *("session", "expires_at", "unindexed", "role", "zone", "frame", "findings"),
    "disused",
)
COLUMNS = (*_ENTRY_COLUMNS, *_PROMPT_COLUMNS)
_DATE_COLUMNS = frozenset({"created_at", "occurred_at", "expires_at"})
_KIND_COLUMNS = ("decision", "lesson", "fact", "observation", "preference", "question", "blocker")
# For each field, the headers that can hold it, best first.
_HEADERS = {
    "content": (
        *("content", "text", "memory", *_KIND_COLUMNS, "note", "entry", "body", "message"),
        *("contents", "memories", "memorytext", "description", "summary", "notes", "value"),
        *("inhalt", "contenu", "contenido", "texte", "texto", "内容"),
    ),
    "key": ("key", "id"),
    "kind": ("kind", "type", "category"),
    "scope": ("scope",),
    "tags": ("tags", "tag", "labels", "keywords"),
    "author": ("author", "by", "createdby", "speaker", "agent"),
    "pinned": ("pinned",),
    "resolved": ("resolved", "done"),
    "confidence": ("confidence",),
    "reads": ("reads", "accesscount"),
    "created_at": ("createdat", "created"),
    "occurred_at": ("occurredat", "date", "timestamp", "datetime", "when", "datum"),
    "metadata": ("metadata",),
}
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_NO_HEADER = "no column has the header 'content', 'text', 'memory' or 'note'."
_FORMULA = re.compile(r"'*(?:\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


class _Layout(NamedTuple):
    separator: str
    line: int
    header: list[str]
    columns: dict[str, int]


def csv_row(cells: Iterable[str]) -> str:
    """An apostrophe goes before whatever a spreadsheet would run as a formula."""
    out = io.StringIO()
    # All are quoted, or a spreadsheet that splits on semicolons would start a cell mid-text.
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return out.getvalue()


def entry_row(entry: Entry, record: Record) -> str:
    plain = entry.to_dict()
    plain |= {"role": record.role, "zone": record.zone, "frame": record.frame}
    plain |= {"unindexed": not record.index, "findings": _findings_in(record)}
    plain["disused"] = level(record.state) == DISUSED
    if record.state.life is not Life.FIXED:  # any other time moves with use
        plain["expires_at"] = None
    return csv_row(_cell(plain[name]) for name in COLUMNS)


def _findings_in(turn: Record) -> list[str]:
    """The keys of the findings whose words its content still has."""
    text = turns.whole_text(turn)
    quotes = ((span.finding, text[span.start : span.end].strip()) for span in turn.spans)
    return sorted({key for key, words in quotes if words and words in turn.content})


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value in (None, [], {}) else msgspec.json.encode(value).decode()


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def is_csv(text: str) -> bool:
    layout = _layout(text)
    return layout is not None and len(layout.columns) > 1 and layout.line <= 2


def read_csv(text: str, name: str, order: values.DateOrder | None = None) -> list[Note]:
    layout = _layout(text)
    if layout is None:
        raise BadFile(name, 1, _NO_HEADER)
    rows = [
        (line, row)
        for line, row in _rows(text, layout.separator, name)
        if line > layout.line and any(map(str.strip, row)) and row != layout.header
    ]
    if _is_data(layout, rows):
        raise BadFile(name, layout.line, _NO_HEADER)
    dated = [layout.columns[each] for each in layout.columns.keys() & _DATE_COLUMNS]
    order = order or values.date_order(r[n].strip() for _, r in rows for n in dated if n < len(r))
    notes = []
    for line, row in rows:
        with located(name, line):
            try:
                if not _is_footer(row, layout):
                    notes.append(statuses.heeding_status(_note(row, line, layout, order)))
            except values.AmbiguousDate as error:
                cause = f"{error} Or give the date order: dmy or mdy."
                raise NeedsOption(name, line, cause, "date_order") from None
    return notes


def _rows(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    if csv.field_size_limit() < FILE_BYTES:
        csv.field_size_limit(FILE_BYTES)
    # Strict mode is what notices an unclosed quote, but it refuses a space after a closed one.
    text = re.sub(rf'(?m)(?:^|(?<={re.escape(separator)})) *("(?:[^"]|"")*+") *', r"\1", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        cause = "a quoted cell does not end where it should. Double each quote inside a cell."
        raise BadFile(name, line, cause) from None


def _layout(text: str) -> _Layout | None:
    """The row and separator that give the most known headers, if the content's is among them."""
    head = text[:65536].split("\n")[:_TITLE_ROWS]
    stated = re.fullmatch(r'"?sep=(.)"?\W*', head[0], re.I)
    found = []
    for separator in stated[1] if stated else _SEPARATORS:
        widest = 0
        for line, row in enumerate(head, 1):
            with suppress(BadFile):
                for _, header in islice(_rows(row, separator, ""), 1):
                    columns, width = _columns(header), sum(bool(x.strip()) for x in header)
                    # Titles are narrower than the table, so a later row that is not is data.
                    if width > widest or len(columns) > 1:
                        found.append(_Layout(separator, line, header, columns))
                    widest = max(widest, width)
    best = max(found, key=_fitness, default=None)
    return best if best and "content" in best.columns else None


def _fitness(layout: _Layout) -> tuple[int, ...]:
    width = sum(bool(cell.strip()) for cell in layout.header)
    return len(layout.columns), "content" in layout.columns, width, -layout.line


def _is_data(layout: _Layout, rows: list[tuple[int, list[str]]]) -> bool:
    """A file without a header, whose first row has a cell such as "fact" in its column of kinds."""
    place = layout.columns["content"]
    below = [row[place] for _, row in rows[:50] if place < len(row)]
    kinds = sum(len(cell.split()) == 1 and kind_named(cell) is not None for cell in below)
    return folded(layout.header[place]) in _KIND_COLUMNS and 2 * kinds >= len(below) > 0


def _columns(header: list[str]) -> dict[str, int]:
    names = [folded(re.sub(r"\(.*\)", "", cell[:200])) for cell in header]
    columns = {}
    for field, options in _HEADERS.items():
        if best := next((option for option in options if option in names), None):
            columns[field] = names.index(best)
    # Continuum's own export names owners, which must hold even if some columns were deleted.
    kept = sum(folded(name) in names for name in _ENTRY_COLUMNS)
    if "namespace" in names and 2 * kept > len(_ENTRY_COLUMNS):
        own = ("namespace", "profile", "tier", "heat", *_PROMPT_COLUMNS)
        columns |= {field: names.index(folded(field)) for field in own if folded(field) in names}
    return columns


def _is_footer(row: list[str], layout: _Layout) -> bool:
    """A sum or a comment, in a row that has no content."""
    place = layout.columns["content"]
    empty = place >= len(row) or not row[place].strip()
    return empty and bool(re.match(r"\s*(?:#|(?:grand )?total\b|sum\b)", row[0], re.I))


def _note(row: list[str], line: int, layout: _Layout, order: values.DateOrder | None) -> Note:
    header, columns = layout.header, layout.columns
    if len(header) == 1:
        row = [layout.separator.join(row)]
    if any(map(str.strip, row[len(header) :])):
        raise InvalidInput(
            f"the row has {len(row)} cells and the header {len(header)}. "
            f"Put quotes around a cell that holds {layout.separator!r}."
        )
    row = [_unguarded(cell) for cell in row] + [""] * len(header)
    own = "namespace" in columns
    cell = {field: row[n] if own else row[n].strip() for field, n in columns.items()}.get
    extra: dict[str, Any] = {
        title.strip() or f"column {n + 1}": row[n].strip()
        for n, title in enumerate(header)
        if n not in columns.values() and row[n].strip()
    }
    declared, titled = cell("kind", ""), folded(header[columns["content"]])
    kind = kind_named(declared or (titled if titled in _KIND_COLUMNS else ""))
    if declared and not kind:
        extra[header[columns["kind"]].strip()] = declared
    if not declared and titled == "question" and _beside(extra, "answer"):
        kind = Kind.FACT
    if subject := _beside(extra, "name", "subject", "person", "customer", "project"):
        extra.setdefault("section", subject)  # searched and shown, as a heading above it would be
    return Note(
        checks.content(_content(cell("content", ""), titled, extra)),
        kind or Kind.OBSERVATION,
        line,
        checks.member("heat", cell("heat", "").strip().lower() or "warm", Heat),
        key=cell("key") or None,
        namespace=cell("namespace") or None,
        profile=cell("profile") or None,
        user=_beside(extra, "userid") or None,
        scope=scope_named(cell("scope")),
        author=cell("author") or None,
        tags=values.tags(cell("tags")),
        metadata=extra | _metadata(cell("metadata", "")),
        confidence=values.fraction("confidence", cell("confidence")),
        pinned=values.flag("pinned", cell("pinned")),
        resolved=values.flag("resolved", cell("resolved")),
        reads=values.count("reads", cell("reads")),
        created_at=values.instant("the date", cell("created_at"), order),
        occurred_at=values.instant("the date", cell("occurred_at"), order),
        session=cell("session") or None,
        expires_at=values.instant("the date", cell("expires_at"), order),
        index=not values.flag("unindexed", cell("unindexed")),
        disused=values.flag("disused", cell("disused")),
        role=cell("role") or None,
        zone=cell("zone") or None,
        frame=cell("frame") or None,
        findings=tuple(re.findall(r'[^][",\s]+', cell("findings", ""))),
    )


def _beside(extra: dict[str, Any], *headers: str) -> str:
    return next((str(cell) for header, cell in extra.items() if folded(header) in headers), "")


def _content(text: str, header: str, extra: dict[str, Any]) -> str:
    """Metadata is not searched, so an answer joins its question, and a title fills a gap."""
    if header == "question":
        return "\n".join(filter(None, [text, _beside(extra, "answer")]))
    return text if text.strip() else _beside(extra, "title", "name", "subject")


def _metadata(cell: str) -> dict[str, Any]:
    try:
        return {} if values.absent(cell) else msgspec.json.decode(cell, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {"metadata": cell}
