"""The loaded segments of one process, within a budget of bytes."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Sequence
from functools import partial

from continuum.model.record import Owner
from continuum.model.settings import Settings
from continuum.search.embedding.service import Embedding
from continuum.search.loading.follower import Follower
from continuum.search.loading.loader import Loader
from continuum.search.loading.vector_backfill import VectorBackfill
from continuum.search.query import Found, Query
from continuum.search.saved.schedule import Schedule
from continuum.search.search import Search
from continuum.stores.fast import FastStore
from continuum.stores.shared import SharedStores

_MOST_SEGMENTS = 5000
_LULL = 0.2  # seconds without a write, after which a namespace's segments are caught up
# A process that searches an owner this often is no one-shot command, and reads all its records.
_REGULAR = 3
_WARMING_PAGE = 250


def _regular(follower: Follower) -> list[Owner]:
    return [owner for owner, segment in follower.segments.items() if segment.searches >= _REGULAR]


class SearchIndex:
    def __init__(
        self,
        shared: SharedStores,
        fast: FastStore,
        embedding: Embedding,
        schedule: Schedule,
        settings: Settings,
        counters: Counter[str],
    ) -> None:
        self._counters = counters
        self._stopping = False
        self._stirred: dict[str, float] = {}  # namespaces, and when each is to be caught up
        self._shared = shared
        self._fast = fast
        self._embedding = embedding
        self._settings = settings
        self._loader = Loader(shared.sql, schedule, settings)
        self._followers: dict[str, Follower] = {}
        self._sizes: OrderedDict[Owner, int] = OrderedDict()  # least recently searched first
        self._bytes = 0

    async def search(self, namespace: str, owners: Sequence[Owner], query: Query) -> list[Found]:
        if not query.limit or not query.text.strip():
            return []
        sql, settings = self._shared.sql, self._settings
        search = Search(sql, self._loader, self._embedding, owners, query, settings, self._counters)
        known = self._followers.get(namespace)
        if known and (loaded := [known.segments[o] for o in owners if known.segments.get(o)]):
            if query.pool:  # its caller has set the query's vector going, so there is time to use
                async with known.lock:
                    if self._followers.get(namespace) is known:
                        await search.catch_up(known)
            await search.embed_query(loaded)  # before the lock, so as to hold up no other search
        follower = await self._lock(namespace)
        try:
            return await search.run(follower)
        finally:
            follower.lock.release()
            self._fit(follower, owners)
            searched = filter(None, map(follower.segments.get, owners))
            if any(each.searches >= _REGULAR and each.unread.any() for each in searched):
                self._stirred.setdefault(namespace, time.monotonic() + _LULL)

    def stir(self, namespace: str) -> None:
        """Note that this process has changed entries of the namespace."""
        if namespace in self._followers:
            self._stirred[namespace] = time.monotonic() + _LULL

    async def tend(self, *, now: bool = False) -> None:
        """Do in a lull, or `now`, what the next search would otherwise wait for."""
        for namespace, due in list(self._stirred.items()):
            if now or due <= time.monotonic():
                self._stirred.pop(namespace, None)
                while not self._stopping and await self._tend_once(namespace):
                    await asyncio.sleep(0)

    async def _tend_once(self, namespace: str) -> bool:
        """Catch up the segments in regular use, and read one page of records. Is there more?"""
        follower = self._followers.get(namespace)
        if follower is None or not _regular(follower):
            return False
        async with follower.lock:
            await follower.pull()
            more = False
            for owner in _regular(follower):
                try:
                    more = await self._tend_segment(follower, owner) or more
                except BaseException:
                    follower.drop(owner)  # half applied, and a thread may still be at work on it
                    raise
        return more

    async def _tend_segment(self, follower: Follower, owner: Owner) -> bool:
        segment = follower.segments[owner]
        await follower.refresh(owner)
        if segment.unchecked and follower.model is self._embedding.model:
            read = partial(follower.add, owner)
            await VectorBackfill(self._embedding, follower.model, segment, read).find()
        if not segment.postings.merged:
            await asyncio.to_thread(segment.postings.merge)
        room = self._bytes < 0.8 * self._settings.index_bytes
        unread = segment.unread.nonzero()[0][: _WARMING_PAGE if room else 0]
        await follower.add(owner, segment.ids_of(unread))
        if owner in self._sizes:
            self._bytes += segment.bytes - self._sizes[owner]
            self._sizes[owner] = segment.bytes
        return len(unread) == _WARMING_PAGE

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        for follower in self._followers.values():
            follower.clear()

    async def _lock(self, namespace: str) -> Follower:
        while True:
            follower = self._followers.get(namespace)
            if follower is None:
                follower = self._followers[namespace] = Follower(
                    self._shared, self._fast, namespace
                )
            await follower.lock.acquire()
            if self._followers.get(namespace) is follower:
                return follower
            follower.lock.release()

    def _fit(self, follower: Follower, searched: Sequence[Owner]) -> None:
        """Unload the segments that were searched longest ago, down to the budget."""
        for owner in searched:
            size = segment.bytes if (segment := follower.segments.get(owner)) is not None else 0
            self._bytes += size - self._sizes.pop(owner, 0)
            self._sizes[owner] = size
        if self._within_budget():
            return
        for owner in list(self._sizes)[: -len(searched)]:
            holder = self._followers.get(owner.namespace)
            if holder is not None and holder.lock.locked():
                continue
            self._bytes -= self._sizes.pop(owner)
            if holder is not None:
                holder.drop(owner)
                if not holder.segments:
                    del self._followers[owner.namespace]
            if self._within_budget():
                return

    def _within_budget(self) -> bool:
        return self._bytes <= self._settings.index_bytes and len(self._sizes) <= _MOST_SEGMENTS
