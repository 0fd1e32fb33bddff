"""Reads nodes and edges as one viewpoint sees them. Expiry is judged on read."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from continuum.graph.values import Node, node_of
from continuum.model.entry import Entry, Scope
from continuum.model.graph_batch import EdgeRecord, NodeRecord
from continuum.model.record import Record, Viewpoint
from continuum.model.requests import Write
from continuum.model.settings import Settings
from continuum.stores.sql.queries.graph import GraphCalls
from continuum.stores.sql.store import SqlStore

# What the graph needs from the layers above it.


class GraphHost(Protocol):
    settings: Settings
    now: Callable[[], float]

    @property
    def sql(self) -> SqlStore:
        """Raises if the memory is closed."""

    def terms(self, text: str) -> list[str]: ...

    def entry(self, record: Record) -> Entry: ...

    async def write(self, viewpoint: Viewpoint, writes: Sequence[Write]) -> None: ...

    async def find(self, viewpoint: Viewpoint, key: str, scope: Scope | None) -> Record:
        """The entry that `get` finds. Raises `NotFound`."""

    async def records(self, viewpoint: Viewpoint, ids: Sequence[str]) -> dict[str, Record]:
        """Those of the entries that are live, and that the viewpoint sees."""

    async def embedder(self) -> str | None:
        """What identifies the embedder, if there is one."""

    async def embed(self, texts: Sequence[str]) -> list[bytes] | None:
        """A float16 unit vector for each text, or None if the embedder fails."""

    def alone(self, name: str) -> AbstractAsyncContextManager[None]:
        """Wait until no other task or process holds `name`, and hold it."""


# Reads nodes and edges as one viewpoint sees them. Expiry is judged here, on read.

INDEXED = 120  # characters of a name or key that its index holds


class Reader:
    """With `all_profiles`, it sees the private nodes of the whole namespace."""

    def __init__(
        self, host: GraphHost, viewpoint: Viewpoint, *, all_profiles: bool = False
    ) -> None:
        self.host = host
        self.viewpoint = viewpoint
        self._all_profiles = all_profiles

    @property
    def stored(self) -> GraphCalls:
        """The namespace's rows, whoever may see them."""
        return self.host.sql.graph(self.viewpoint.namespace)

    async def visible(self, stored: Iterable[NodeRecord]) -> list[NodeRecord]:
        now, mine = self.host.now(), ("", self.viewpoint.profile)
        records = [record for record in stored if self._all_profiles or record.viewer in mine]
        lapsed = {r.id for r in records if r.expires_at is not None and r.expires_at <= now}
        if lapsed:
            lapsed -= await self.stored.held(lapsed, now)
        return [record for record in records if record.id not in lapsed]

    def shown(self, records: Iterable[NodeRecord]) -> list[Node]:
        now = self.host.now()
        return [node_of(record, now) for record in records]

    async def records(self, ids: Iterable[str]) -> list[NodeRecord]:
        return await self.visible(await self.stored.nodes(ids))

    async def nodes(self, ids: Iterable[str]) -> dict[str, Node]:
        return {node.id: node for node in self.shown(await self.records(ids))}

    async def edges(
        self, ids: Iterable[str], types: Collection[str] | None, *, forward: bool
    ) -> list[EdgeRecord]:
        """The edges out of these nodes, or into them. Their far ends may not be visible."""
        return await self.stored.edges(ids, types, forward=forward)

    async def adjacent(
        self, ids: Iterable[str], type: str, *, forward: bool
    ) -> dict[str, list[Node]]:
        """For each node, those at the far end of its edges of one type, ordered by key."""
        edges = await self.edges(ids, [type], forward=forward)
        pairs = [(e.source, e.target) if forward else (e.target, e.source) for e in edges]
        nodes = await self.nodes({far for _, far in pairs})
        found: dict[str, list[Node]] = {}
        for near, far in pairs:
            if far in nodes:
                found.setdefault(near, []).append(nodes[far])
        return {near: sorted(each, key=lambda node: node.key) for near, each in found.items()}

    async def linked(self, ids: Iterable[str], *, owning: bool = False) -> dict[str, list[Record]]:
        """The entries of each node that the viewpoint sees, newest first."""
        every = await self.stored.links_of_nodes(ids)
        links = [(node, entry) for node, entry, owns in every if owns or not owning]
        records = await self.host.records(self.viewpoint, list({entry for _, entry in links}))
        found: dict[str, list[Record]] = {}
        for node, entry in links:
            if entry in records:
                found.setdefault(node, []).append(records[entry])
        return {node: sorted(each, key=lambda r: -r.position) for node, each in found.items()}

    async def all_nodes(self) -> AsyncIterator[NodeRecord]:
        after = ""
        while page := await self.stored.nodes_after(after):
            for record in await self.visible(page):
                yield record
            after = page[-1].id

    async def all_edges(self, among: Collection[str]) -> AsyncIterator[EdgeRecord]:
        after = None
        while page := await self.stored.edges_after(after):
            for edge in page:
                if edge.source in among and edge.target in among:
                    yield edge
            after = page[-1]

    async def everything(self) -> tuple[list[NodeRecord], list[EdgeRecord]]:
        nodes = [record async for record in self.all_nodes()]
        return nodes, [edge async for edge in self.all_edges({node.id for node in nodes})]

    async def state(self) -> tuple[object, ...]:
        """Differs whenever `everything` does."""
        stamp = await self.stored.stamp()
        return (stamp, *sorted(await self.stored.lapsed(self.host.now())))
