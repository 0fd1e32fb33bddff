"""A graph as plain values, for JSON Lines. The field names here are part of that format."""

import math
from collections.abc import AsyncIterator, Mapping
from typing import Any

import msgspec

from continuum.graph import edits
from continuum.graph.reader import Reader
from continuum.model import checks
from continuum.model.entry import Scope
from continuum.model.errors import InvalidInput
from continuum.model.graph_batch import (
    EdgeRecord,
    GraphOperation,
    NodeRecord,
    PutEdge,
    PutLink,
    PutNode,
    node_id,
)
from continuum.model.record import Owner
from continuum.stores.key_state import first_live

_TIMES = (-62135424000.0, 253402041600.0)  # the years 1 to 9999


class _Item(msgspec.Struct, tag_field="type", kw_only=True):
    profile: str
    session: str | None = None


class _Node(_Item, tag="node", kw_only=True):
    id: str
    label: str
    key: str
    name: str
    scope: Scope
    at: float
    expires_at: float | None = None
    bound: bool = False
    properties: dict[str, Any] = {}


class _Edge(_Item, tag="edge", kw_only=True):
    source: str
    label: str
    target: str
    properties: dict[str, Any] = {}


class _Link(_Item, tag="link", kw_only=True):
    """`owner` is the entry's profile, and empty for a shared entry."""

    key: str
    owner: str
    node: str
    owns: bool = False


async def dump(reader: Reader, *, all_profiles: bool) -> AsyncIterator[dict[str, Any]]:
    """Nodes, then edges, then links."""
    ids = set()
    async for n in reader.all_nodes():
        ids.add(n.id)
        node = _Node(
            profile=n.profile,
            session=n.session,
            id=n.id,
            label=n.label,
            key=n.key,
            name=n.name,
            scope=Scope.PERSISTENT if n.viewer else Scope.SHARED,
            at=n.at,
            expires_at=n.expires_at,
            bound=bool(n.bound),
            properties=msgspec.json.decode(n.properties),
        )
        yield msgspec.to_builtins(node)
    async for e in reader.all_edges(ids):
        edge = _Edge(
            profile=e.profile,
            session=e.session,
            source=e.source,
            label=e.type,
            target=e.target,
            properties=msgspec.json.decode(e.properties),
        )
        yield msgspec.to_builtins(edge)
    after = None
    while rows := await reader.stored.links_after(after):
        live = await _live(reader, [row.entry for row in rows])
        for entry, end, owns, profile, session, key, scope, writer in rows:
            owner = "" if scope == Scope.SHARED else writer
            seen = all_profiles or owner in ("", reader.viewpoint.profile)
            if seen and end in ids and entry in live:
                link = _Link(
                    profile=profile,
                    session=session,
                    key=key,
                    owner=owner,
                    node=end,
                    owns=bool(owns),
                )
                yield msgspec.to_builtins(link)
        after = rows[-1]


async def _live(reader: Reader, ids: list[str]) -> set[str]:
    key_states, _ = await reader.host.sql.key_states(reader.viewpoint.namespace, ids, [])
    now = reader.host.now()
    return {name for name, s in key_states.items() if s.durable and first_live([s.durable], now)}


def operation(reader: Reader, plain: Mapping[str, Any]) -> GraphOperation:
    """The write that puts one item of a dump back. Edges and links that lack an end are skipped."""
    try:
        item: _Node | _Edge | _Link = msgspec.convert(plain, _Node | _Edge | _Link)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"This is not a node, edge or link: {error}.") from None
    profile = checks.name("profile", item.profile)
    session = None if item.session is None else checks.name("session", item.session)
    if isinstance(item, _Node):
        return _node(reader, item, profile, session)
    if isinstance(item, _Edge):
        source, target = checks.name("source", item.source), checks.name("target", item.target)
        label, properties = edits.identifier("label", item.label), edits.encoded(item.properties)
        return PutEdge(EdgeRecord(source, label, target, profile, session, properties), False)
    scope = Scope.PERSISTENT if item.owner else Scope.SHARED
    owner = Owner(
        reader.viewpoint.namespace, scope, item.owner and checks.name("owner", item.owner)
    )
    key, node = checks.key(item.key), checks.name("node", item.node)
    return PutLink((owner.entry_id(key),), key, node, profile, session, item.owns, strict=False)


def _node(reader: Reader, item: _Node, profile: str, session: str | None) -> PutNode:
    label = edits.identifier("label", item.label)
    key = checks.name("key", item.key, edits.KEY_CHARACTERS)
    name = checks.name("name", item.name, edits.KEY_CHARACTERS)
    viewer = "" if item.scope is Scope.SHARED else profile
    if item.id != node_id(label, key, viewer):
        raise InvalidInput("A node's id does not fit its label, key and owner.")
    if not _TIMES[0] <= item.at <= _TIMES[1] or not math.isfinite(item.expires_at or 0):
        raise InvalidInput("A node's times must fall in the years 1 to 9999.")
    when = (item.at, item.expires_at, int(item.bound))
    properties = edits.encoded(item.properties)
    record = NodeRecord(item.id, label, key, name, viewer, profile, session, *when, properties)
    return PutNode(record, edits.indexed(reader.host.terms, name, item.properties))
