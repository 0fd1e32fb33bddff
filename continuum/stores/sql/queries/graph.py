"""One namespace's nodes, edges and links, whoever may see them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from continuum.model.graph_batch import EdgeRecord, NodeRecord
from continuum.stores.sql.program import Driver, Program, Rows
from continuum.stores.sql.queries.base import INLINE, NO_LIMIT, Calls

PAGE = 2000
_INLINE_BODIES = 4


class Link(NamedTuple):
    """A link with the key, scope and writer of its entry."""

    entry: str
    node: str
    owns: int
    profile: str
    session: str | None
    key: str
    scope: str
    writer: str


class GraphCalls(Calls):
    def __init__(self, driver: Driver, namespace: str) -> None:
        super().__init__(driver)
        self._namespace = namespace

    async def _rows(self, name: str, *args: object, bulk: bool = True) -> Rows:
        return await self._driver.fetch(name, self._namespace, *args, bulk=bulk)

    async def _rows_for(self, name: str, ids: Iterable[str], *args: object) -> Rows:
        wanted = list(ids)
        found: list[Sequence[Any]] = []
        for start in range(0, len(wanted), PAGE):
            page = wanted[start : start + PAGE]
            found += await self._rows(name, page, *args, bulk=len(page) > INLINE)
        return found

    # Nodes

    async def nodes(self, ids: Iterable[str]) -> list[NodeRecord]:
        return _nodes(await self._rows_for("nodes", ids))

    async def nodes_named(self, names: list[str]) -> list[NodeRecord]:
        return _nodes(await self._rows("nodes_named", names, bulk=False))

    async def nodes_keyed(self, first: str, last: str) -> list[NodeRecord]:
        return _nodes(await self._rows("nodes_keyed", first, last, bulk=False))

    async def nodes_after(self, node: str) -> list[NodeRecord]:
        """The next page, in the order of ids."""
        return _nodes(await self._rows("node_page", node, PAGE))

    async def plans(self, profile: str) -> list[NodeRecord]:
        return _nodes(await self._rows("plan_nodes", profile))

    async def with_terms(self, profile: str, terms: Sequence[str]) -> list[tuple[str, str, str]]:
        """The id, label and terms of each node that the profile sees and that has any of these."""
        rows = await self._rows("nodes_with_terms", profile, msgspec.json.encode(terms).decode())
        return [(node, label, own) for node, label, own in rows]

    async def with_part(self, profile: str, part: str) -> list[tuple[str, str, str]]:
        """The id, label and name of each node that the profile sees, with this in its name."""
        rows = await self._rows("nodes_with_part", profile, part)
        return [(node, label, name) for node, label, name in rows]

    async def mentioning(self, profile: str, text: str) -> dict[str, str]:
        """By id, the properties as JSON of the lasting nodes that have this text in them."""
        return {row[0]: row[1] for row in await self._rows("nodes_mentioning", profile, text)}

    async def lapsed(self, now: float) -> list[str]:
        """The expired nodes that no live entry links to."""
        return await self._column("lapsed_nodes", self._namespace, now, NO_LIMIT, bulk=True)

    async def any_lapsed(self, now: float) -> bool:
        return bool(await self._rows("lapsed_nodes", now, 1, bulk=False))

    async def held(self, ids: Iterable[str], now: float) -> set[str]:
        """Those of the nodes that a live entry links to."""
        return set(await self._column("held_nodes", self._namespace, now, list(ids), bulk=True))

    async def vectors(self) -> dict[tuple[str, str], bytes]:
        """The stored vectors, by node and by the digest of the text that was embedded."""
        return {(node, text): vector for node, text, vector in await self._rows("node_vectors")}

    def saving_vectors(self, vectors: dict[tuple[str, str], bytes]) -> Program[None]:
        """The step of a commit that stores these, for the nodes that still exist."""
        rows = [(self._namespace, *name, vector) for name, vector in vectors.items()]
        yield {"put_node_vector": rows}

    # Edges and links

    async def edges(
        self, ids: Iterable[str], types: Collection[str] | None, *, forward: bool
    ) -> list[EdgeRecord]:
        """The edges out of these nodes, or into them."""
        if types is None:
            rows = await self._rows_for("edges_from" if forward else "edges_to", ids)
        else:
            name = "typed_edges_from" if forward else "typed_edges_to"
            rows = await self._rows_for(name, ids, list(types))
        return [EdgeRecord(*row) for row in rows]

    async def edges_after(self, edge: EdgeRecord | None) -> list[EdgeRecord]:
        """The next page, or with None the first."""
        place = ("", "", "") if edge is None else (edge.source, edge.type, edge.target)
        return [EdgeRecord(*row) for row in await self._rows("edge_page", *place, PAGE)]

    async def links_of_nodes(self, ids: Iterable[str]) -> list[tuple[str, str, bool]]:
        """Each link's node and entry, and whether the entry owns the node."""
        rows = await self._rows_for("node_links", ids)
        return [(node, entry, bool(owns)) for node, entry, owns in rows]

    async def nodes_linked_to(self, entry: str) -> list[str]:
        return await self._column("entry_links", self._namespace, entry, bulk=True)

    async def links_after(self, link: Link | None) -> list[Link]:
        """The next page, or with None the first."""
        place = ("", "") if link is None else (link.entry, link.node)
        return [Link(*row) for row in await self._rows("link_page", *place, PAGE)]

    # The graph as a whole

    async def stamp(self) -> int:
        """It changes with every write to the graph."""
        return await self._number("graph_stamp", self._namespace)

    async def count_nodes(self, profile: str, now: float) -> dict[str, int]:
        return await self._counts("count_nodes", self._namespace, now, profile, bulk=True)

    async def count_edges(self, profile: str, now: float) -> dict[str, int]:
        return await self._counts("count_edges", self._namespace, now, profile, bulk=True)

    # What ingestion has read from a repository's files

    async def reading_heads(self, repository: str) -> dict[str, str]:
        return {row[0]: row[1] for row in await self._rows("reading_heads", repository)}

    async def reading_bodies(self, repository: str, ids: list[str]) -> dict[str, str]:
        rows = await self._rows("reading_bodies", repository, ids, bulk=len(ids) > _INLINE_BODIES)
        return {row[0]: row[1] for row in rows}


def _nodes(rows: Rows) -> list[NodeRecord]:
    return [NodeRecord(*row) for row in rows]
