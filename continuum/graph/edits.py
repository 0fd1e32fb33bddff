"""From a caller's arguments to checked operations on the graph. Nothing here touches a store."""

import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import msgspec

from continuum.graph.reader import GraphHost
from continuum.graph.values import Node, node_of
from continuum.model import checks, requests
from continuum.model.entry import Scope
from continuum.model.errors import InvalidInput
from continuum.model.graph_batch import (
    DeleteEdge,
    DeleteNode,
    EdgeRecord,
    NodeRecord,
    PutEdge,
    PutLink,
    PutNode,
    node_id,
)
from continuum.model.record import Viewpoint

KEY_CHARACTERS = 4096
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_TERMS = 64
# The properties that say what a node is about, and so are searched.
_DESCRIPTIVE = ("qualname", "path", "doc", "description")
NAME_ENDS = "|"  # in a node's terms, parts those of its name from the rest


def identifier(field: str, value: object) -> str:
    """Labels and types are also names in Cypher."""
    if not isinstance(value, str) or not _IDENTIFIER.fullmatch(value):
        raise InvalidInput(f"{field} must be a letter and then up to 63 letters, digits or '_'.")
    return str(value)


def encoded(properties: Mapping[str, Any] | None) -> str:
    return msgspec.json.encode(checks.metadata(properties, "properties") or {}).decode()


def indexed(terms: Callable[[str], list[str]], name: str, properties: Mapping[str, Any]) -> str:
    about = " ".join(text for each in _DESCRIPTIVE if isinstance(text := properties.get(each), str))
    own = dict.fromkeys(terms(name)[:_TERMS])
    rest = [term for term in dict.fromkeys(terms(about.replace("_", " "))) if term not in own]
    return " ".join(["", *own, NAME_ENDS, *rest[:_TERMS], ""])


def id_of(field: str, node: object) -> str:
    return node.id if isinstance(node, Node) else checks.name(field, node)


class Editor:
    def __init__(self, host: GraphHost, viewpoint: Viewpoint) -> None:
        self._host = host
        self._viewpoint = viewpoint
        self._writer = viewpoint.profile, viewpoint.session

    def viewer(self, scope: object) -> str:
        reach = checks.member("scope", scope, Scope)
        if reach is Scope.SESSION:
            raise InvalidInput("The graph is durable, so scope must be persistent or shared.")
        return "" if reach is Scope.SHARED else self._viewpoint.profile

    def node(
        self,
        label: str,
        key: str,
        name: str,
        properties: Mapping[str, Any],
        *,
        viewer: str = "",
        at: float | None = None,
        expires_at: float | None = None,
        bound: bool = False,
        keep: bool = False,
    ) -> PutNode:
        """For values that are already clean."""
        record = NodeRecord(
            node_id(label, key, viewer),
            label,
            key,
            name,
            viewer,
            *self._writer,
            self._host.now() if at is None else at,
            expires_at,
            int(bound),
            msgspec.json.encode(properties).decode(),
        )
        return PutNode(record, indexed(self._host.terms, name, properties), keep)

    def edge(
        self, source: str, type: str, target: str, properties: str = "{}", *, strict: bool = True
    ) -> PutEdge:
        return PutEdge(EdgeRecord(source, type, target, *self._writer, properties), strict)

    def shown(self, put: PutNode) -> Node:
        return node_of(put.record, self._host.now())

    def add_node(
        self,
        label: str,
        key: str,
        name: str | None,
        properties: Mapping[str, Any] | None,
        scope: str,
        ttl: float | timedelta | None,
    ) -> PutNode:
        key = checks.name("key", key, KEY_CHARACTERS)
        return self.node(
            identifier("label", label),
            key,
            key if name is None else checks.name("name", name, KEY_CHARACTERS),
            checks.metadata(properties, "properties") or {},
            viewer=self.viewer(scope),
            expires_at=None if ttl is None else self._host.now() + checks.ttl(ttl),
        )

    def add_edge(
        self,
        source: Node | str,
        type: str,
        target: Node | str,
        properties: Mapping[str, Any] | None,
    ) -> PutEdge:
        ends = id_of("source", source), identifier("type", type), id_of("target", target)
        return self.edge(*ends, encoded(properties))

    def link(self, key: str, node: Node | str, scope: str | None, *, owns: bool = False) -> PutLink:
        key = checks.key(key)
        owners = self._viewpoint.owners_of(requests.scope_of(scope))
        entries = tuple(owner.entry_id(key) for owner in owners)
        return PutLink(entries, key, id_of("node", node), *self._writer, owns)

    def delete_node(self, node: Node | str) -> DeleteNode:
        return DeleteNode(id_of("node", node), self._viewpoint.profile)

    def delete_edge(self, source: Node | str, type: str, target: Node | str) -> DeleteEdge:
        ends = id_of("source", source), identifier("type", type), id_of("target", target)
        return DeleteEdge(*ends, self._viewpoint.profile)
