"""Properties as the flat, typed columns that Cypher engines and GraphML need."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from continuum.graph.values import Node

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
CORE = ("id", "label", "key", "name", "scope", "profile", "at", "gone")
_MOST = 200


def of_node(node: Node) -> dict[str, Any]:
    """A property cannot hide a field of the node."""
    at = node.at.isoformat().replace("+00:00", "Z")
    core = node.id, node.label, node.key, node.name, node.scope.value, node.profile, at, node.gone
    return dict(zip(CORE, core, strict=True)) | plain(node.properties, CORE)


def plain(properties: Mapping[str, Any], taken: Iterable[str] = ()) -> dict[str, Any]:
    """Those with simple names. A value that is no scalar or list of texts becomes JSON text."""
    return {
        name: value if kind_of(value) else as_text(value)
        for name, value in properties.items()
        if value is not None and _NAME.fullmatch(name) and name.lower() not in taken
    }


def kind_of(value: object) -> str:
    """GraphML's name for the value's type, or `list`."""
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int):
        return "long" if -(2**63) <= value < 2**63 else ""
    if isinstance(value, list):
        return "list" if all(isinstance(item, str) for item in value) else ""
    return "double" if isinstance(value, float) else "string" if isinstance(value, str) else ""


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def kinds(rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """One type for each of the first few hundred names: text, where its values differ in type."""
    seen: dict[str, set[str]] = {}
    for row in rows:
        for name, value in row.items():
            if name in seen or len(seen) < _MOST:
                seen.setdefault(name, set()).add(kind_of(value))
    return {
        name: each.pop() if len(each) == 1 else "double" if each == {"long", "double"} else "string"
        for name, each in seen.items()
    }
