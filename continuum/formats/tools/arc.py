"""Reads ARC's memory files, and other JSON that lists objects with a text each."""

from collections.abc import Iterator
from typing import Any

from continuum.formats import values
from continuum.formats.documents import Object, folded
from continuum.formats.files import BadFile, located
from continuum.formats.markdown import statuses
from continuum.formats.markdown.headings import kind_named
from continuum.formats.notes import Note
from continuum.model import checks
from continuum.model.entry import Heat, Kind, Scope
from continuum.model.errors import InvalidInput

_LISTS = {"entries": Heat.WARM, "memories": Heat.WARM, "archived": Heat.FORGOTTEN}
_TEXTS = ("content", "text", "memory")
_KNOWN = frozenset(
    {"id", "type", "kind", "scope", "tags", "ttl", "createdat", "lastaccessed", "accesscount"}
    | {"relevancescore", "sourcesession", "sourceagent"}
)
_SCOPES = dict.fromkeys(("session", "persistent", "private", "personal"), Scope.PERSISTENT)
_SCOPES |= dict.fromkeys(("team", "shared"), Scope.SHARED)


def is_arc(document: object) -> bool:
    if not isinstance(document, Object):
        return False
    fields = document.fields()
    return _holds_lists(fields) or any(isinstance(fields.get(name), str) for name in _TEXTS)


def _holds_lists(fields: dict[str, Any]) -> bool:
    return any(isinstance(fields.get(name), list) for name in _LISTS)


def read_arc(document: Object, name: str) -> Iterator[Note]:
    fields = document.fields()
    if not _holds_lists(fields):
        fields = {"entries": [document]}
    for title, heat in _LISTS.items():
        listed = fields.get(title, [])
        if not isinstance(listed, list) or not all(isinstance(each, Object) for each in listed):
            raise BadFile(name, document.line, f"{title} must be a list of objects.")
        for entry in listed:
            with located(name, entry.line):
                yield statuses.heeding_status(_note(entry, heat))


def scope_named(value: object) -> Scope | None:
    """Another tool's session is over, so what it held becomes persistent."""
    if values.absent(value):
        return None
    if scope := _SCOPES.get(folded(str(value))):
        return scope
    raise InvalidInput(f"scope {values.shown(value)} is not one of: {', '.join(_SCOPES)}.")


def _note(entry: Object, heat: Heat) -> Note:
    fields = entry.fields()
    holder = next((name for name in _TEXTS if name in fields), None)
    if holder is None:
        raise InvalidInput("the entry has no content.")
    declared = str(fields.get("type", fields.get("kind", "")))
    kind = kind_named(declared)
    extra = {name: value for name, value in entry.items() if folded(name) not in _KNOWN | {holder}}
    half_life = values.number("ttl", fields.get("ttl"))
    base = values.number("relevanceScore", fields.get("relevancescore"))
    return Note(
        checks.content(fields[holder]),
        kind or Kind.OBSERVATION,
        entry.line,
        heat,
        key=_name(fields.get("id")),
        user=_name(fields.get("userid")),
        scope=scope_named(fields.get("scope")),
        session=_name(fields.get("sourcesession")),
        author=_name(fields.get("sourceagent")),
        tags=values.tags(fields.get("tags")),
        metadata=extra | ({"type": declared} if declared and not kind else {}),
        created_at=values.instant("createdAt", fields.get("createdat")),
        read_at=values.instant("lastAccessed", fields.get("lastaccessed")),
        reads=values.count("accessCount", fields.get("accesscount")),
        base=None if base is None else min(1.0, max(0.0, base)),
        half_life=checks.ttl(half_life) if half_life else None,
    )


def _name(value: object) -> str | None:
    return None if value is None else str(value).strip() or None
