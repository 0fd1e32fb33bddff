"""The part of a commit that changes the graph. No edge or link outlives either of its ends."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import astuple

from continuum.model.batch import Erasure
from continuum.model.errors import InvalidInput, NotFound
from continuum.model.graph_batch import (
    INGESTED,
    DeleteEdge,
    DeleteLink,
    DeleteNode,
    DeleteReading,
    GraphOperation,
    MoveNode,
    NodeRecord,
    PutEdge,
    PutLink,
    PutNode,
    PutReading,
    RetireNode,
)
from continuum.stores.key_state import first_live
from continuum.stores.sql.commit.plan import Plan
from continuum.stores.sql.program import Program

_Statement = tuple[str, tuple[Any, ...]]


def linked_entries(operations: Iterable[GraphOperation]) -> list[str]:
    """The entries that `apply` needs the plan to have loaded."""
    return [entry for each in operations if isinstance(each, PutLink) for entry in each.entries]


def apply(namespace: str, plan: Plan, operations: Sequence[GraphOperation]) -> Program[None]:
    for kind, group in groupby(operations, type):
        run: list[Any] = list(group)
        if kind is PutEdge:
            yield from _put_edges(namespace, run)
        elif kind is PutLink:
            yield from _put_links(namespace, plan, run)
        elif kind is DeleteNode:
            yield from _delete_nodes(namespace, run)
        elif kind is DeleteEdge:
            yield from _delete_edges(namespace, run)
        elif kind is MoveNode:
            for name in ("copy_edges_from", "copy_edges_to", "copy_links"):
                yield {name: [(namespace, each.id, each.to) for each in run]}
            yield from _drop(namespace, [each.id for each in run])
        else:
            for name, rows in groupby(map(_statement, run), lambda statement: statement[0]):
                yield {name: [(namespace, *row) for _, row in rows]}
    if not all(isinstance(each, PutReading | DeleteReading) for each in operations):
        yield "mark_graph", (namespace, plan.stamp)


def _statement(operation: GraphOperation) -> _Statement:
    match operation:
        case PutNode(record, terms, keep):
            return "ensure_node" if keep else "put_node", (*astuple(record), terms)
        case DeleteReading(repository, None):
            return "drop_readings", (repository,)
    names: dict[type, str] = {
        RetireNode: "retire_node",
        DeleteLink: "drop_link",
        PutReading: "put_reading",
        DeleteReading: "drop_reading",
    }
    return names[type(operation)], astuple(operation)


def _viewers(namespace: str, ids: Collection[str]) -> Program[dict[str, str]]:
    return {row[0]: row[1] for row in (yield "node_viewers", (namespace, list(ids)))}


def _missing(node: str) -> NotFound:
    return NotFound(f"There is no node with the id {node!r}.")


def _put_edges(namespace: str, puts: Sequence[PutEdge]) -> Program[None]:
    ends = {end for put in puts for end in (put.record.source, put.record.target)}
    viewers = yield from _viewers(namespace, ends)
    rows = []
    for put in puts:
        edge = put.record
        if put.strict:
            for end in (edge.source, edge.target):
                if viewers.get(end) not in ("", edge.profile):
                    raise _missing(end)
        if edge.source in viewers and edge.target in viewers:
            rows.append((namespace, *astuple(edge)))
    yield {"put_edge": rows}


def _delete_edges(namespace: str, deletes: Sequence[DeleteEdge]) -> Program[None]:
    ends = {end for each in deletes for end in (each.source, each.target)}
    viewers = yield from _viewers(namespace, ends)
    yield {
        "drop_edge": [
            (namespace, each.source, each.type, each.target)
            for each in deletes
            if {viewers.get(each.source), viewers.get(each.target)} <= {"", each.profile}
        ]
    }


def _delete_nodes(namespace: str, deletes: Sequence[DeleteNode]) -> Program[None]:
    rows = yield "nodes", (namespace, [each.id for each in deletes])
    found = {row[0]: NodeRecord(*row) for row in rows}
    gone = [n for d in deletes if (n := found.get(d.id)) and n.viewer in ("", d.profile)]
    yield from _drop(namespace, [node.id for node in gone])
    if any(node.label in INGESTED for node in gone):  # the cache has their text too
        yield "drop_readings", (namespace, None)


def _put_links(namespace: str, plan: Plan, links: Sequence[PutLink]) -> Program[None]:
    viewers = yield from _viewers(namespace, {link.node for link in links})
    rows = []
    for link in links:
        entry = next((each for each in link.entries if _durable(plan, each)), None)
        if link.strict and entry is None:
            raise InvalidInput(
                f"Only a durable entry can be linked, and none has the key {link.key!r}: "
                "write it with remember(), or to the slow tier."
            )
        if link.strict and viewers.get(link.node) not in ("", link.profile):
            raise _missing(link.node)
        if entry is not None and link.node in viewers:
            rows.append((namespace, entry, link.node, int(link.owns), link.profile, link.session))
    yield {"put_link": rows}


def _durable(plan: Plan, entry_id: str) -> bool:
    key_state = plan.after.get(entry_id) or plan.before.get(entry_id)
    return bool(key_state and key_state.durable and first_live([key_state.durable], plan.now))


def _drop(namespace: str, ids: Collection[str]) -> Program[None]:
    rows: list[tuple[Any, ...]] = [(namespace, each) for each in ids]
    yield {"drop_edges_from": rows}
    yield dict.fromkeys(("drop_edges_to", "drop_node_links", "drop_node_vector", "drop_node"), rows)


def unlink(namespace: str, plan: Plan) -> Program[None]:
    """Remove the links of entries that have gone, and the nodes that only they owned."""
    links = yield "drop_entry_links", (namespace, list(plan.removed))
    if not links:
        return
    if owned := {node for _, node, owns in links if owns}:
        owned -= {row[0] for row in (yield "owned_nodes", (namespace, list(owned)))}
        deleted = {node for entry, node, owns in links if owns and plan.removed[entry]}
        yield from _drop(namespace, owned & deleted)
        yield {"retire_node": [(namespace, node) for node in owned - deleted]}
    yield "mark_graph", (namespace, plan.stamp)


def erase(plan: Plan, erasure: Erasure) -> Program[None]:
    """Remove what one profile or session wrote."""
    namespace = erasure.namespace
    narrowed = (erasure.of_profile,) if erasure.field == "session" else ()
    writer = (namespace, erasure.name, *narrowed)
    nodes = [row[0] for row in (yield f"nodes_by_{erasure.field}", writer)]
    edges = yield f"drop_{erasure.field}_edges", writer
    yield f"drop_{erasure.field}_links", writer
    yield from _drop(namespace, nodes)
    if nodes or edges:
        yield "drop_readings", (namespace, None)
        yield "mark_graph", (namespace, plan.stamp)


def collect(namespace: str, plan: Plan, limit: int) -> Program[int]:
    """Remove expired nodes that no live entry links to."""
    ids = [row[0] for row in (yield "lapsed_nodes", (namespace, plan.now, limit))]
    yield from _drop(namespace, ids)
    yield "mark_graph", (namespace, plan.stamp)
    return len(ids)
