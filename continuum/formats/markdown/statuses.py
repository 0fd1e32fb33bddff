"""A decision's status, wherever a file states it: in an ADR, a column or a field."""

import re

from msgspec.structs import replace

from continuum.formats.notes import Note
from continuum.formats.values import words
from continuum.model.entry import Kind

FIELDS = ("status", "state", "decision status")
_OVER = re.compile(r"(?:rejected|superseded|deprecated|withdrawn|obsolete)\b")


def is_overruled(kind: Kind, status: str) -> bool:
    """Only a decision can be: a fact about a rejected visa still holds."""
    return kind is Kind.DECISION and bool(_OVER.match(words(status)))


def with_status(note: Note, status: str) -> Note:
    """The text says the status too, since a prompt shows no metadata."""
    content = f"{note.content}\nStatus: {status}" if status else note.content
    return replace(note, content=content, resolved=note.resolved or is_overruled(note.kind, status))


def heeding_status(note: Note) -> Note:
    """For a row, whose status is in its metadata. One that still holds keeps its text."""
    stated = (str(value) for name, value in note.metadata.items() if words(name) in FIELDS)
    status = next((each for each in stated if is_overruled(note.kind, each)), None)
    # An export of such a row has the status in its text already.
    if status is None or note.content.endswith(f"\nStatus: {status}"):
        return note
    return with_status(note, status)
