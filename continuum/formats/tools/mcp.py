"""Reads the MCP memory server's file: a fact for each observation and each relation."""

from collections.abc import Iterator
from typing import Any

from continuum.formats.documents import Object, folded
from continuum.formats.files import BadFile, located
from continuum.formats.notes import Note
from continuum.model import checks
from continuum.model.entry import Kind
from continuum.model.errors import InvalidInput

_KNOWN = frozenset({"type", "name", "entitytype", "observations", "from", "to", "relationtype"})
_LISTS = ("entities", "relations")


def is_mcp(document: object) -> bool:
    if not isinstance(document, Object):
        return False
    fields = document.fields()
    is_marker = fields.get("type") == "_aim"  # the first line of mcp-knowledge-graph's files
    lists_them = any(isinstance(fields.get(name), list) for name in _LISTS)
    return is_marker or lists_them or _sort(fields) is not None


def foreign_type(document: object) -> str | None:
    """The type of a marker, or of a record that one of the server's many forks has added."""
    if not isinstance(document, Object):
        return None
    fields = document.fields()
    if _sort(fields) or any(isinstance(fields.get(name), list) for name in _LISTS):
        return None
    if "type" in fields:
        return str(fields["type"])[:40]
    is_header = fields.keys() & {"version", "schemaversion", "meta", "metadata", "comment"}
    return "marker" if is_header or any(name.startswith("_") for name in document) else None


def _sort(fields: dict[str, Any]) -> str | None:
    declared = str(fields.get("type")).strip().lower()
    if declared in ("entity", "relation"):
        return declared
    if "relationtype" in fields or fields.keys() >= {"from", "to", "type"}:
        return "relation"
    return "entity" if fields.keys() & {"entitytype", "observations"} else None


def read_mcp(document: Object, name: str) -> Iterator[Note]:
    fields = document.fields()
    parts = [(_sort(fields), document)]
    if parts[0][0] is None:  # the whole graph as one object, as the server's read_graph gives it
        sorts = zip(("entity", "relation"), _LISTS, strict=True)
        with located(name, document.line):
            parts = [(s, x) for s, n in sorts for x in checks.several(n, fields.get(n, []))]
    for sort, part in parts:
        if not isinstance(part, Object):
            raise BadFile(name, document.line, "entities and relations must be objects.")
        extra = {label: value for label, value in part.items() if folded(label) not in _KNOWN}
        with located(name, part.line):
            yield from (_entity if sort == "entity" else _relation)(part.fields(), part.line, extra)


def _required(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name.lower())
    if not isinstance(value, str | int) or not str(value).strip():
        raise InvalidInput(f"{name!r} is missing, or is not text.")
    return str(value).strip()


def _entity(fields: dict[str, Any], line: int, extra: dict[str, Any]) -> Iterator[Note]:
    name, sort = _required(fields, "name"), str(fields.get("entitytype", "")).strip()
    metadata = extra | {"entity": name} | ({"entity_type": sort} if sort else {})
    seen = map(_observation, checks.several("observations", fields.get("observations", [])))
    texts = [f"{name}: {text}" for text in seen if text] or [f"{name} ({sort})" if sort else name]
    for text in texts:
        yield Note(text, Kind.FACT, line, tags=(sort,) if sort else (), metadata=metadata)


def _observation(value: object) -> str:
    if isinstance(value, Object):
        value = value.fields().get("content", value.fields().get("text"))
    if not isinstance(value, str | int | float):
        raise InvalidInput("an observation must be text.")
    return str(value).strip()


def _relation(fields: dict[str, Any], line: int, extra: dict[str, Any]) -> Iterator[Note]:
    if str(fields.get("type")).strip().lower() != "relation":
        fields = {"relationtype": fields.get("type")} | fields
    source, verb, target = (_required(fields, name) for name in ("from", "relationType", "to"))
    metadata = extra | {"from": source, "relation": verb, "to": target}
    yield Note(f"{source} {verb.replace('_', ' ')} {target}", Kind.FACT, line, metadata=metadata)
