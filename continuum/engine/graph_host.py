"""Gives the graph the writer, the analyzer and the embedder, which lie in layers above it."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from continuum.engine.storage import Storage
from continuum.model.ageing import is_hidden
from continuum.model.entry import Entry, Scope
from continuum.model.record import Record, Viewpoint
from continuum.model.requests import Write
from continuum.stores.sql.store import SqlStore
from continuum.text import terms

if TYPE_CHECKING:
    from continuum.graph import Graph


def graph_of(storage: Storage, viewpoint: Viewpoint) -> "Graph":
    from continuum.graph import Graph  # too slow to import for the processes that never use it

    return Graph(StorageHost(storage), viewpoint)


async def collect_nodes(storage: Storage, namespace: str) -> None:
    """Remove the graph's expired nodes that no live entry links to."""
    if await storage.sql.graph(namespace).any_lapsed(storage.now()):
        await graph_of(storage, Viewpoint(namespace, "", "", None)).collect()


class StorageHost:
    """The engine as the graph sees it: an implementation of its `GraphHost` protocol."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.settings = storage.settings
        self.now = storage.now

    @property
    def sql(self) -> SqlStore:
        self._storage.check_open()
        return self._storage.sql

    def terms(self, text: str) -> list[str]:
        return terms.terms(text)

    def entry(self, record: Record) -> Entry:
        return self._storage.entry(record)

    async def write(self, viewpoint: Viewpoint, writes: Sequence[Write]) -> None:
        await self._storage.write(viewpoint, writes)

    async def find(self, viewpoint: Viewpoint, key: str, scope: Scope | None) -> Record:
        return (await self._storage.find(viewpoint, key, scope))[0]

    async def records(self, viewpoint: Viewpoint, ids: Sequence[str]) -> dict[str, Record]:
        stacks = await self._storage.load(viewpoint.namespace, ids)
        return {
            entry_id: stack[0]
            for entry_id, stack in stacks.items()
            if stack[0].owner in viewpoint.owners
            and not is_hidden(stack[0], self._storage.tiers.settings)
        }

    async def embedder(self) -> str | None:
        model = await self._storage.embedding.ready()
        return None if model is None else model.identity

    async def embed(self, texts: Sequence[str]) -> list[bytes] | None:
        from continuum.search.embedding.runner import EmbedderFault
        from continuum.support import log

        model = await self._storage.embedding.ready()
        try:
            matrix = None if model is None else await model.embed(texts)
        except EmbedderFault as fault:
            self._storage.counters["embedder_failures"] += 1
            log.warning("the embedder failed, so symbols are compared by keyword", fault.__cause__)
            return None
        return None if matrix is None else [row.astype("<f2").tobytes() for row in matrix]

    @asynccontextmanager
    async def alone(self, name: str) -> AsyncIterator[None]:
        self._storage.check_open()
        registry, holder, ttl = self._storage.registry, os.urandom(8).hex(), self.settings.lease_ttl

        async def claim() -> bool:
            return await registry.claim("graph", name, holder, ttl)

        async def renew() -> None:
            while await claim():
                await asyncio.sleep(ttl / 3)

        while not await claim():
            await asyncio.sleep(0.1)
        renewing = asyncio.create_task(renew())
        try:
            yield
        finally:
            renewing.cancel()
            await asyncio.gather(renewing, return_exceptions=True)
            await registry.drop("graph", name, holder)
