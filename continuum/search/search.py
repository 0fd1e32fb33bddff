"""One search, from current segments to ranked records."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from continuum.model import retirement
from continuum.model.entry import Scope
from continuum.model.record import Owner, Record
from continuum.model.settings import Settings
from continuum.model.speech import TIME_ZONE
from continuum.search import traits
from continuum.search.embedding.service import Embedding
from continuum.search.index.segment import HEAT_BITS, Segment
from continuum.search.large.candidates import Candidates
from continuum.search.lazy_records import LazyRecords, Outdated
from continuum.search.loading.follower import Follower
from continuum.search.loading.loader import Loader
from continuum.search.loading.vector_backfill import Reader, VectorBackfill
from continuum.search.query import Found, Query
from continuum.search.ranking import pool, prompt, ranker, reversals, shortlist, signals
from continuum.search.ranking.rows import Beyond, Part, Rows
from continuum.search.vectors.exact import Floats
from continuum.stores.key_state import live
from continuum.stores.sql.store import SqlStore
from continuum.support import log
from continuum.text import dates

# While a large owner's candidates leave the page short, this many times more are taken.
_WIDENINGS = (1, 10, 100, 1000, 1_000_000)
STOOD_IN = "keywords_stood_in"


async def _nothing_to_read(ids: list[str]) -> None:
    """The segment of past versions is made from records, and so has no unread rows."""


class Search:
    def __init__(
        self,
        sql: SqlStore,
        loader: Loader,
        embedding: Embedding,
        owners: Sequence[Owner],
        query: Query,
        settings: Settings,
        counters: Counter[str],
    ) -> None:
        self._settings = settings
        self._counters = counters
        self._sql = sql
        self._loader = loader
        self._embedding = embedding
        self._owners = owners
        self._query = query
        self._model = embedding.model
        self._named: list[str] = []
        self._topic: str | None = None
        self._caught_up: Follower | None = None
        self._vector: Floats | None = query.vector
        self._deadline: float | None = None  # for the vectors that it has to wait for
        self._related = False  # whether the last ranking found any entry related to the query

    async def embed_query(self, segments: Iterable[Segment]) -> None:
        """The text that is embedded depends on the authors that the segments know."""
        text = self._query.text
        self._named = sorted({name for each in segments for name in self._named_in(each)})
        topic = traits.without_authors(text, self._named) if self._named else text
        if self._query.vector is None and topic != self._topic:
            self._topic, self._vector = topic, await self._embedding.query(topic)

    def _named_in(self, segment: Segment) -> list[str]:
        """The authors that the query names, unless the search can see nothing of theirs."""
        query = self._query
        authors = segment.authors.copy()  # another search may be loading it, in a thread
        named = traits.named_authors(query.text, authors) if authors else []
        if not named or segment.entries or query.as_of is not None:
            return named
        heats, seen = sum(HEAT_BITS[level] for level in query.levels), []
        for name in named:
            rows = (segment.column("author") == authors[name]).nonzero()
            if (segment.column("heat")[rows] & heats).any():
                seen.append(name)
        return seen

    async def _localise(self) -> None:
        """A query that names a day means it in the profile's time zone."""
        text = self._query.text
        if dates.may_be_relative(text) or dates.may_name(text):
            for owner in (each for each in self._owners if each.scope is Scope.PERSISTENT):
                marks = await self._sql.holdings.observed(owner, [TIME_ZONE])
                self._query = self._query._replace(zone=marks.get(TIME_ZONE) or None)

    async def run(self, follower: Follower) -> list[Found]:
        """Call it with the follower's lock held."""
        await self._localise()
        model = await self._embedding.ready()
        if follower.model is not model:
            follower.clear()
            follower.model = model
        if self._model is not model:  # a reindex has replaced the model that made the vector
            self._model, self._topic, self._vector = model, None, None
        segments = await self._current(follower)
        large = {
            owner: self._loader.candidates(owner, segment.entries, self._query, model)
            for owner, segment in segments.items()
            if segment.entries
        }
        found: list[Found] = []
        for widening in _WIDENINGS:
            await self._gather(follower, segments, large, widening)
            found = await self._ranked(follower, segments, large)
            if len(found) >= self._query.limit or all(map(self._exhausted, large.values())):
                break
        return self._with_stand_ins(found, segments)

    def _exhausted(self, candidates: Candidates) -> bool:
        # If the nearest entries are not related to the query, then no further ones are.
        return candidates.all_keywords and (candidates.all_near or not self._related)

    async def catch_up(self, follower: Follower) -> None:
        """Do ahead of `run` what needs no vector. Call it with the follower's lock held."""
        follower.take_fast(self._owners)
        await follower.pull()
        for owner in filter(follower.segments.__contains__, self._owners):
            try:
                await follower.refresh(owner)
            except BaseException:
                follower.drop(owner)
                raise
        # An owner that is loaded later takes its fast entries then, and must pull afterwards.
        if all(owner in follower.segments for owner in self._owners):
            self._caught_up = follower

    async def _current(self, follower: Follower) -> dict[Owner, Segment]:
        if self._caught_up is not follower:
            follower.take_fast(self._owners)
            await follower.pull()
        segments = {}
        for owner in self._owners:
            try:
                segments[owner] = await self._loader.update(
                    follower, owner, self._query, self._model
                )
            except BaseException:
                follower.drop(owner)  # half applied, and a thread may still be at work on it
                raise
        now = self._sql.clock()
        for segment in segments.values():
            segment.settle(now)
            segment.searches += 1
        return segments

    async def _gather(
        self,
        follower: Follower,
        segments: dict[Owner, Segment],
        large: dict[Owner, Candidates],
        widening: int,
    ) -> None:
        """Embed the query, and take the candidates of each partial segment into it."""
        for owner, candidates in large.items():
            await self._loader.add(follower, owner, await candidates.by_keyword(widening))
        if large or any(segments.values()):
            await self.embed_query(segments.values())
        for owner, candidates in large.items():
            if self._vector is not None and self._model is not None:
                nearest = await candidates.by_meaning(self._vector, widening)
                await self._loader.add(follower, owner, nearest)

    async def _ranked(
        self, follower: Follower, segments: dict[Owner, Segment], large: dict[Owner, Candidates]
    ) -> list[Found]:
        # Each time round, more rows have their records, and a row that has one cannot go stale.
        while True:
            parts = []
            for owner, segment in segments.items():
                if segment:
                    await self._fill(segment, partial(follower.add, owner))
                    parts.append(await self._part(segment, large.get(owner)))
            with suppress(Outdated):
                return await self._rank(follower, parts, segments)

    async def _fill(self, segment: Segment, read: Reader) -> None:
        if self._vector is None or not (segment.unchecked or segment.unembedded):
            return
        if self._deadline is None:
            self._deadline = time.monotonic() + self._settings.vector_wait
        backfill = VectorBackfill(self._embedding, self._model, segment, read)
        behind = segment.behind
        await backfill.find()
        await backfill.make(self._deadline)
        if segment.behind and segment.unembedded and not behind:
            event = "keywords stood in for vectors that are not made yet: `reindex` makes them all"
            log.warning(event, entries=len(segment.unembedded))

    async def _part(self, segment: Segment, candidates: Candidates | None = None) -> Part:
        query, cosines = self._query, None
        visible = segment.column("heat") & sum(HEAT_BITS[level] for level in query.levels) != 0
        if query.as_of is not None:
            visible &= segment.column("updated") <= query.as_of
        if self._vector is not None and segment.vectors is not None:
            cosines = await segment.vectors.similarities(self._vector, len(segment))
        beyond = candidates.beyond(segment) if candidates else Beyond()
        return Part(segment, visible, cosines, beyond, self._vector)

    async def _rank(
        self, follower: Follower, parts: list[Part], segments: dict[Owner, Segment]
    ) -> list[Found]:
        query = self._query
        if query.as_of is not None and (past := await self._past(segments, query.as_of)):
            try:
                await self._fill(past, _nothing_to_read)
                parts = [*parts, await self._part(past)]
            finally:
                past.close()
        self._related = False
        if not parts:
            return []
        rows, floor = Rows(parts), self._model.floor if self._model else None
        now = self._sql.clock()
        leading = LazyRecords(follower, segments, query, partial(self._loader.source, model=None))
        if not query.pool:
            if (scored := self._scored(rows, now)) is None:
                return []
            choose = partial(ranker.choose, rows, scored, query, now, self._settings)
            return await leading.choose(rows, scored.scores, choose)

        async def hits(among: Rows) -> list[Found]:
            if query.prompt and prompt.is_with_an_assistant(among):
                among.dialogue = None
            if (scored := self._scored(among, now)) is None:
                return []
            scores = order = scored.scores

            def choose() -> list[Found]:
                return pool.of(among, scored, order, query).hits

            ranking = prompt.Ranking(among, scored, query) if query.prompt else None
            if ranking is not None:
                scores = order = ranking.fit
            if isinstance(among, shortlist.Shortlist):
                scores, hit = np.zeros(rows.size, np.float32), scores > 0
                scores[among.places[hit]] = order[hit]
            return await leading.choose(rows, scores, choose if ranking is None else ranking.hits)

        few = shortlist.of(rows, query, now)
        found = [] if few is None else await hits(few)
        if few is None or (len(found) < query.limit and not few.complete):
            found = await hits(rows)
        unranked = np.zeros(rows.size, np.float32)
        return found + await leading.choose(
            rows, unranked, partial(reversals.find, rows, query, floor)
        )

    def _scored(self, rows: Rows, now: float) -> ranker.Scored | None:
        """None if nothing is related to the query."""
        query, model, measured = self._query, self._model, None
        if model is not None and getattr(model.embedder, "lexical", False):
            keywords = Rows([part._replace(cosines=None) for part in rows.parts])
            measured = signals.measure(keywords, query, self._named, None, now)
        floor = model.floor if model else None
        measured = measured or signals.measure(rows, query, self._named, floor, now)
        self._related = measured is not None
        return None if measured is None else ranker.score(rows, measured, query)

    def _with_stand_ins(self, found: list[Found], segments: dict[Owner, Segment]) -> list[Found]:
        """Say so, in the counters and in `why`, where an embedder's part fell to keywords."""
        unembedded = [segment.unembedded for segment in segments.values() if segment.unembedded]
        no_vector = self._vector is None and self._embedding.model is not None
        if not (unembedded or (no_vector and any(segments.values()))):
            return found
        self._counters[STOOD_IN] += 1
        for hit in found:
            if no_vector or any(hit.record.id in ids for ids in unembedded):
                hit.why[STOOD_IN] = hit.why.pop("meaning", 0.0)
        return found

    async def _past(self, segments: dict[Owner, Segment], at: float) -> Segment | None:
        """The versions that held at a past time, of entries that have changed since."""
        namespace = self._owners[0].namespace
        replaced = await self._sql.history_at(namespace, [owner.id for owner in segments], at)
        stacks = {name: s for each in segments.values() for name, s in each.stacks.items()}
        key_states, _ = await self._sql.key_states(
            namespace, list({r.id for r in replaced} - stacks.keys()), []
        )
        stacks |= {
            name: live(key_state.records, self._sql.clock())
            for name, key_state in key_states.items()
        }
        then: dict[str, Record] = {}
        for record in [*replaced, *(r for stack in stacks.values() for r in stack[:0:-1])]:
            stack = stacks.get(entry_id := record.id)
            kept = stack and (stack[-1].durable or not record.durable)  # history goes with its copy
            if stack and kept and record.updated_at <= at < stack[0].updated_at:
                heat = retirement.heat_then(record, stack[-1])
                then[entry_id] = record.with_state(expires_at=None, heat=heat)
        if not then:
            return None
        segment = self._loader.segment(self._model, whole=True)

        def fill() -> None:
            for entry_id, record in then.items():
                segment.set_shared(entry_id, [record], at)

        await asyncio.to_thread(fill)
        return segment
