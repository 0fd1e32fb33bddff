"""Which entries of a large owner are worth ranking: the best by keyword and the nearest.

The first round is quick, and may miss a match. If it leaves the page short, the later rounds read
every entry that could match, so that a short page is the same as a loaded index would give.
"""

import asyncio
import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import simsimd

from continuum.model.record import Record
from continuum.search.index import features
from continuum.search.index.postings import COUNT_BITS
from continuum.search.index.segment import Segment
from continuum.search.large import substring_prefilter
from continuum.search.query import Query
from continuum.search.ranking import keywords, signals
from continuum.search.ranking.rows import Beyond
from continuum.search.vectors.exact import Floats
from continuum.stores.sql.queries.large import LargeOwner
from continuum.text import dates, languages
from continuum.text import terms as analyzer

_FEWEST = 100
_MOST_QUICK_TERMS = 24
_MOST_HOLDERS = 5000  # a term with more is too common to choose candidates by
_MOST_NARROWED = 50_000  # up to here, exact distances beat an index that ignores the filter
_ALL_NARROWED = 500  # when the filters keep no more than this, all of them are candidates
# Whether anything is related to a query is judged before the filters, so this many of the best
# entries are candidates whatever the filters say.
_UNFILTERED = 20
_SAMPLE = 300
_PAGE = 20_000
_WEEK = 7 * 86400
_YEAR = 366 * 86400

Near = list[tuple[float, str]]  # cosines and ids, nearest first


def _cosines(blobs: list[bytes], vector: Floats) -> Floats:
    matrix = np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1)
    found = simsimd.cdist(vector.astype("<f2")[None], matrix, metric="dot", out_dtype="float32")
    return np.asarray(found, np.float32).reshape(-1)


def _best(weights: dict[str, float], among: Iterable[str], count: int) -> list[str]:
    return heapq.nlargest(count, among, key=lambda name: (weights[name], name))


class Candidates:
    """One search of one owner. After a round, the flags say whether a wider one could find more."""

    def __init__(
        self, source: LargeOwner, query: Query, entries: int, floor: float | None, now: float
    ) -> None:
        self._now = now if query.as_of is None else query.as_of
        self._source = source
        self._query = query
        self._entries = entries
        self._least_cosine = signals.least_eligible(floor) if query.floor else -1
        self._heats = query.levels
        self._terms = {forms[0]: forms for forms in keywords.forms(query.text)}
        self._typed = analyzer.spellings(query.text)
        self._holders: dict[str, list[str]] = {}  # as the quick round found them
        self._common: set[str] = set()
        self._weights: dict[str, float] = {}
        self._among: set[str] | None = None
        self._thorough = False
        self._low: float | None = None
        self.all_keywords = False
        self.all_near = True

    def _limit(self, widening: int) -> int:
        return widening * max(_FEWEST, 4 * (self._query.offset + self._query.limit))

    async def by_keyword(self, widening: int) -> list[str]:
        """A `widening` of 1 is the quick round, which must come first."""
        if widening == 1:
            narrowed = await self._source.narrowed(self._query.filters, _MOST_NARROWED)
            self._among = None if narrowed is None else set(narrowed)
            self._weigh(await self._quick_holders())
        elif not self._thorough and not self.all_keywords:
            self._thorough = True
            self._weigh([*await self._true_holders(), await self._on_named_days()])
        weights, among, limit = self._weights, self._among, self._limit(widening)
        if among is not None and len(among) <= _ALL_NARROWED:
            self.all_keywords = True
            return [*among, *_best(weights, weights, _UNFILTERED)]
        allowed = weights.keys() if among is None else among.intersection(weights)
        self.all_keywords = self._thorough and len(allowed) <= limit
        return _best(weights, allowed, limit) + _best(weights, weights, _UNFILTERED)

    def _weigh(self, holders: Iterable[Collection[str]]) -> None:
        weights: defaultdict[str, float] = defaultdict(float)
        for ids in holders:
            rarity = math.log(1 + self._entries / (len(ids) + 0.5))
            for entry_id in ids:
                weights[entry_id] += rarity
        self._weights = dict(weights)

    async def _quick_holders(self) -> list[list[str]]:
        terms = list(self._terms)[:_MOST_QUICK_TERMS]
        plain = (term for term in terms if all(map(str.isascii, self._typed.get(term, ()))))
        indexed = [term for term in plain if term.isascii() and term.isalnum()]
        if not (indexed and await self._source.has_word_index()):
            indexed = []
        extra = await self._from_index(indexed)
        await self._from_scan([term for term in terms if term not in indexed])
        return [*self._holders.values(), extra]

    async def _from_index(self, terms: list[str]) -> list[str]:
        """Notes each term's holders. If all the terms are common, returns who has them all."""
        for term in terms:
            self._holders[term] = await self._source.with_stems([term], None, _MOST_HOLDERS)
            if len(self._holders[term]) == _MOST_HOLDERS:
                self._common.add(term)
        if not terms or len(self._common) < len(terms):
            return []
        return await self._source.with_stems(terms, self._query.filters, self._limit(1))

    async def _from_scan(self, terms: list[str]) -> None:
        groups = [
            substring_prefilter.usual(self._terms[term], self._typed.get(term, ()))
            for term in terms
        ]
        rows = await self._source.scan(groups) if terms else ()
        for bit, term in enumerate(terms):
            self._holders[term] = [entry_id for entry_id, bits in rows if bits >> bit & 1]

    async def _true_holders(self) -> list[list[str]]:
        """For each term, the entries that the analyzer finds it in, among those the filters keep.

        SQL rules out the plain ASCII entries that cannot have a term. It cannot fold the others.
        """
        terms = keywords.forms(self._query.text, languages.ALL)
        holders: dict[str, list[str]] = {form: [] for forms in terms for form in forms}
        sure = sorted(
            {substring for form in holders for substring in substring_prefilter.sure(form)}
        )
        pages = self._source.possible_holders(sure, self._query.filters, self._heats)

        def sift(records: Sequence[Record]) -> None:
            for record in records:
                if record.index and substring_prefilter.may_hold(record, sure):
                    named = analyzer.name_terms(record.author or "")
                    for term in holders.keys() & {*features.describe(record).terms, *named}:
                        holders[term].append(record.id)

        async for page in pages:
            await asyncio.to_thread(sift, page)
        return list(holders.values())

    async def _on_named_days(self) -> list[str]:
        """The entries that may be hits by their time alone."""
        text = self._query.text
        named = dates.named(text, 0, self._now + _YEAR) if dates.may_name(text) else []
        spans = [(start, end) for start, end in named if end - start < _WEEK]
        relative = dates.relative(text, self._now)
        if relative is not None and relative.over:
            spans += relative.spans
        return await self._source.during(spans, self._query.filters) if spans else []

    async def by_meaning(self, vector: Floats, widening: int) -> list[str]:
        if widening > 1 and self.all_near:
            return []
        limit = self._limit(widening)
        everything = self._among is not None and len(self._among) <= _ALL_NARROWED
        if self._source.postgres:
            near, unfiltered = await self._near_in_postgres(vector, limit)
        else:
            near, unfiltered = await self._near_in_pages(vector, limit)
        self.all_near = everything or len(near) < limit or near[-1][0] < self._least_cosine
        return [entry_id for _, entry_id in near + unfiltered]

    async def _near_in_postgres(self, vector: Floats, limit: int) -> tuple[Near, Near]:
        """The nearest that the filters may keep, and the nearest of all."""
        sample = await self._source.vectors_after("", _SAMPLE)
        if not sample:
            return [], []
        self._low = signals.lowest_usual(_cosines([row[1] for row in sample], vector))
        blob = vector.astype("<f2").tobytes()
        if self._among is None:
            return await self._source.nearest(blob, None, limit), []
        near = await self._source.nearest(blob, list(self._among), limit)
        return near, await self._source.nearest(blob, None, _UNFILTERED)

    async def _near_in_pages(self, vector: Floats, limit: int) -> tuple[Near, Near]:
        near: Near = []
        unfiltered: Near = []
        after = ""
        while page := await self._source.vectors_after(after, _PAGE):
            after = page[-1][0]
            cosines = await asyncio.to_thread(_cosines, [row[1] for row in page], vector)
            if not unfiltered:
                self._low = signals.lowest_usual(cosines)
            pairs = list(zip(cosines.tolist(), (row[0] for row in page), strict=True))
            unfiltered = heapq.nlargest(_UNFILTERED, unfiltered + pairs)
            if self._among is not None:
                pairs = [pair for pair in pairs if pair[1] in self._among]
            near = heapq.nlargest(limit, near + pairs)
        return near, unfiltered

    def beyond(self, segment: Segment) -> Beyond:
        """The statistics of the entries that the segment lacks, estimated from those it has."""
        holders = {}
        for term, ids in self._holders.items():
            loaded = [segment.rows[entry_id] for entry_id in ids if entry_id in segment.rows]
            postings = segment.postings.get(term)
            true = set() if postings is None else set((postings >> COUNT_BITS).tolist())
            # A scan also finds the substring inside other words.
            share = (1 + sum(row in true for row in loaded)) / (1 + len(loaded))
            count = len(ids) * (3 if term in self._common else 1)
            holders[term] = round((count - len(loaded)) * share)
        return Beyond(max(0, self._entries - len(segment.rows)), holders, self._low)
