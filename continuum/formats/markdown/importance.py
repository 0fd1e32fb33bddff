"""Reads the `importance.json` beside a bank: how often and how lately each entry was read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from continuum.formats import values
from continuum.formats.documents import Object, documents, folded
from continuum.formats.files import BadFile, located
from continuum.formats.notes import Note
from continuum.formats.values import words
from continuum.model.entry import Kind

FILE_NAME = "importance.json"


class Use(NamedTuple):
    reads: int
    idle_cycles: int


def read_importance(text: str, name: str) -> dict[str, Use]:
    found = [value for _, value in documents(text, name)] or [Object()]
    if len(found) > 1 or not isinstance(found[0], Object):
        raise BadFile(name, 1, "this must be one JSON object with the field 'entries'.")
    top = found[0].fields()
    listed = top.get("entries", {})
    if not isinstance(listed, dict | list):
        raise BadFile(name, 1, "entries must be an object or a list.")
    seen: dict[str, tuple[int, int]] = {}
    for label, entry in listed.items() if isinstance(listed, dict) else enumerate(listed):
        if not isinstance(entry, Object):
            raise BadFile(name, getattr(listed, "line", 1), "each entry must be an object.")
        fields = entry.fields()
        with located(name, entry.line):
            reads, *cycles = (
                values.count(field, fields.get(field.lower()))
                for field in ("accessCount", "lastAccessCycle", "createdCycle")
            )
        seen[folded(str(fields.get("entryid", label)))] = reads, max(cycles)
    with located(name, 1):
        now = values.count("lastUpdateCycle", top.get("lastupdatecycle"))
    return {label: Use(reads, max(0, now - last)) for label, (reads, last) in seen.items()}


def with_use(notes: Iterable[Note], uses: Mapping[str, Use]) -> Iterator[Note]:
    counts: Counter[Kind] = Counter()
    for note in notes:
        counts[note.kind] += 1
        ids = (folded(f"{note.kind} {name}") for name in _names(note, counts[note.kind]))
        use = next((uses[name] for name in ids if name in uses), None)
        yield replace(note, reads=use.reads, idle_cycles=use.idle_cycles) if use else note


def _names(note: Note, ordinal: int) -> list[str]:
    """The file names an entry by its id, by either half of a role's title, or by its number."""
    halves = re.split(r"[\u2013\u2014(]| - ", note.label or "")
    return [*(words(half).removeprefix("the ") for half in halves if half), str(ordinal)]
