"""Reads `memories.json` of Claude's data export: what it noted of the user and of each project."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from continuum.formats.documents import Object
from continuum.formats.files import BadFile
from continuum.formats.markdown.reader import read_markdown
from continuum.formats.notes import Note
from continuum.formats.tools.chats import objects
from continuum.model.entry import Heat, Kind

_FIELDS = frozenset({"conversations_memory", "project_memories", "memory_files"})
# Its headings are lines in bold, with subheadings in italics.
_HEADING = re.compile(r"^ {0,3}(\*\*|\*)([^*\n]{1,80})(?<![.!?])\1 *$", re.M)


def is_memory(record: object) -> bool:
    return isinstance(record, Object) and not _FIELDS.isdisjoint(record)


def read_memory(record: Object, name: str) -> Iterator[Note]:
    """What concerns one project starts warm, so that it shows only where it matches the task."""
    yield from _notes(record.get("conversations_memory"), name, record.line, Heat.HOT, {})
    projects = record.get("project_memories") or {}
    if not isinstance(projects, dict):
        raise BadFile(name, record.line, "project_memories must have a text for each project.")
    for project, text in projects.items():
        yield from _notes(text, name, record.line, Heat.WARM, {"project": project})
    for file in objects(name, record, "memory_files"):
        origin = {"path": str(file.get("path", ""))}
        yield from _notes(file.get("content"), name, file.line, Heat.WARM, origin)


def _notes(
    text: object, name: str, line: int, heat: Heat, origin: dict[str, str]
) -> Iterator[Note]:
    if not isinstance(text, str | None):
        raise BadFile(name, line, "a memory must be text.")
    markdown = _HEADING.sub(lambda m: f"{'##' if m[1] == '**' else '###'} {m[2]}", text or "")
    for note in read_markdown(markdown, name):
        kind = Kind.FACT if note.kind is Kind.OBSERVATION else note.kind
        yield replace(note, kind=kind, heat=heat, line=line, metadata=note.metadata | origin)
