"""Searches: brings the owners' segments up to date, within a budget of bytes, and ranks them."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from itertools import islice

from continuum.record import Owner, Record
from continuum.search import signals, turns
from continuum.search.embedding import Embedding
from continuum.search.follower import Follower
from continuum.search.model import Model
from continuum.search.query import Found, Query
from continuum.search.ranker import rank
from continuum.search.rows import Part, Rows
from continuum.search.segment import HEAT_BITS, Segment
from continuum.search.vectors import factory
from continuum.settings import Settings
from continuum.stores.fast import FastStore
from continuum.stores.shared import SharedStores

_PAGE = 1000
_MOST_SEGMENTS = 5000
# A search embeds all of its own process's writes, and at most this many that others left.
_BORROWED = 2048


def _topic(text: str, segments: Sequence[Segment]) -> tuple[str, list[str]]:
    """The text to embed for a query, and the authors that the query names."""
    authors = [author for segment in segments for author in segment.authors]
    named = turns.named_authors(text, authors) if authors else []
    return turns.without_authors(text, named) if named else text, named


class SearchIndex:
    def __init__(
        self, shared: SharedStores, fast: FastStore, embedding: Embedding, settings: Settings
    ) -> None:
        self._shared = shared
        self._fast = fast
        self._embedding = embedding
        self._settings = settings
        self._followers: dict[str, Follower] = {}
        self._models: dict[str, Model | None] = {}
        self._sizes: OrderedDict[Owner, int] = OrderedDict()  # least recently searched first
        self._bytes = 0
        self.vector_index = factory(settings.vector_index)

    async def search(self, namespace: str, owners: Sequence[Owner], query: Query) -> list[Found]:
        if not query.limit or not query.text.strip():
            return []
        # Embedding before the lock keeps a slow model from holding up other searches.
        known = self._followers.get(namespace)
        loaded = [known.segments[o] for o in owners if o in known.segments] if known else []
        topic = _topic(query.text, loaded)[0] if loaded else None
        vector = query.vector
        if vector is None and topic is not None:
            vector = await self._embedding.query(topic)
        model = await self._embedding.ready()
        follower = await self._lock(namespace)
        try:
            if self._models.setdefault(namespace, model) is not model:
                self._models[namespace] = model
                follower.clear()
            segments = await self._current(follower, owners, query, model)
            if query.as_of is not None:
                segments.append(await self._past(namespace, owners, segments, query.as_of, model))
            wanted, named = _topic(query.text, segments)
            if query.vector is None and wanted != topic and any(segments):
                vector = await self._embedding.query(wanted)
            bits, parts = sum(HEAT_BITS[heat] for heat in query.heats), []
            for segment in filter(None, segments):
                visible = segment.column("heat") & bits != 0
                if query.as_of is not None:
                    visible &= segment.column("updated") <= query.as_of
                cosines = None
                if vector is not None and segment.vectors is not None:
                    await self._embed(segment, model)
                    cosines = await segment.vectors.similarities(vector, len(segment))
                parts.append(Part(segment, visible, cosines))
            if query.as_of is not None:
                segments[-1].close()
            if not parts:
                return []
            rows = Rows(parts)
            measured = signals.measure(rows, query.text, named, model.floor if model else None)
            now = self._shared.sql.clock()
            return [] if measured is None else rank(rows, measured, query, now, self._settings)
        finally:
            follower.lock.release()
            self._fit(follower, owners)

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

    def _segment(self, model: Model | None, *, whole: bool) -> Segment:
        return Segment(None if model is None else self.vector_index(model.dimensions), whole=whole)

    async def _current(
        self, follower: Follower, owners: Sequence[Owner], query: Query, model: Model | None
    ) -> list[Segment]:
        whole = query.as_of is not None or len(query.heats) > 2
        follower.take_fast(owners)
        await follower.pull()
        for owner in owners:
            segment = follower.segments.get(owner)
            try:
                if segment is None or segment.wasteful or (whole and not segment.whole):
                    await follower.load(owner, self._segment(model, whole=whole))
                else:
                    await follower.refresh(owner)
            except BaseException:
                follower.drop(owner)  # half applied, and a thread may still be at work on it
                raise
        segments, now = [follower.segments[owner] for owner in owners], self._shared.sql.clock()
        for segment in segments:
            segment.settle(now)
        return segments

    async def _past(
        self,
        namespace: str,
        owners: Sequence[Owner],
        segments: list[Segment],
        at: float,
        model: Model | None,
    ) -> Segment:
        """The versions that held at a past time, of entries that have changed since."""
        stacks = {name: s for each in segments for name, s in each.stacks.items()}
        then: dict[str, Record] = {}
        replaced = await self._shared.sql.history_at(namespace, [o.id for o in owners], at)
        for record in [*replaced, *(r for stack in stacks.values() for r in stack[:0:-1])]:
            stack = stacks.get(entry_id := record.id)
            if stack and record.updated_at <= at < stack[0].updated_at:
                then[entry_id] = record.with_state(expires_at=None, heat=stack[-1].state.heat)
        segment = self._segment(model, whole=True)

        def fill() -> None:
            for entry_id, record in then.items():
                segment.set_shared(entry_id, [record], at)

        await asyncio.to_thread(fill)
        return segment

    async def _embed(self, segment: Segment, model: Model | None) -> None:
        """Give rows their vectors: the stored ones, then newly made ones."""
        while segment.unchecked:
            page = list(islice(segment.unchecked, _PAGE))
            await self._attach(segment, model, page, make=False)
            segment.unchecked.difference_update(page)
        if segment.unembedded:
            made, own, others = self._shared.sql.stamper.made, list[str](), list[str]()
            for entry_id in segment.unembedded:
                (own if made(segment.stacks[entry_id][0].version) else others).append(entry_id)
            await self._attach(segment, model, own + others[:_BORROWED], make=True)

    async def _attach(
        self, segment: Segment, model: Model | None, ids: list[str], *, make: bool
    ) -> None:
        records = [segment.stacks[entry_id][0] for entry_id in ids]
        found = await self._embedding.vectors(records, make=make, only=model)
        for entry_id, vectors in zip(ids, found, strict=True):
            if vectors is None:
                segment.unembedded.add(entry_id)
            else:
                segment.embed(entry_id, vectors)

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
                    self._models.pop(owner.namespace, None)
            if self._within_budget():
                return

    def _within_budget(self) -> bool:
        return self._bytes <= self._settings.index_bytes and len(self._sizes) <= _MOST_SEGMENTS
