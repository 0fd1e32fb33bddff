"""Which entries of a large owner are worth ranking: the best by keyword and the nearest."""

import asyncio
import heapq
import math
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import simsimd

from continuum.search import analyzer, signals
from continuum.search.query import Query
from continuum.search.rows import Beyond
from continuum.search.segment import COUNT_BITS, Segment
from continuum.search.vectors import Floats
from continuum.stores.sql.large import LargeOwner

_FEWEST = 100
_MOST_TERMS = 24
_MOST_HOLDERS = 5000  # a term with more is too common to choose candidates by
_MOST_NARROWED = 50_000  # up to here, exact distances beat an index that ignores the filter
_SAMPLE = 300
_PAGE = 20_000


def _needle(term: str) -> str:
    """What every word with this stem contains: `happy` has the stem `happi`, `hoping` `hope`."""
    return term[:-1] if len(term) > 3 and term[-1] in "ie" else term


def _needles(term: str, typed: Collection[str]) -> list[str]:
    """SQL folds neither accents nor, beyond ASCII, letter case, so look for each usual form."""
    needle = _needle(term)
    found = {needle}
    for word in sorted(typed)[:2]:
        if not word.isascii():
            start = word[: len(needle)]
            found |= {start, start.lower(), start.capitalize(), start.upper()}
        elif needle not in word.lower():  # `dying` has the stem `die`
            found.add(word)
    return sorted(found)


def _cosines(blobs: list[bytes], vector: Floats) -> Floats:
    matrix = np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1)
    found = simsimd.cdist(vector.astype("<f2")[None], matrix, metric="dot", out_dtype="float32")
    return np.asarray(found, np.float32).reshape(-1)


class Candidates:
    """One search of one owner. `complete` says that asking for more would find no more."""

    def __init__(self, source: LargeOwner, query: Query, entries: int, widening: int) -> None:
        self._source = source
        self._query = query
        self._entries = entries
        self._limit = widening * max(_FEWEST, 4 * (query.offset + query.limit))
        self._typed = analyzer.spellings(query.text)
        self._holders: dict[str, list[str]] = {}
        self._common: set[str] = set()
        self._among: list[str] | None = None
        self._low: float | None = None
        self.complete = True

    async def by_keyword(self) -> list[str]:
        self._among = await self._source.narrowed(self._query.filters, _MOST_NARROWED)
        terms = list(dict.fromkeys(analyzer.terms(self._query.text, query=True)))[:_MOST_TERMS]
        plain = (term for term in terms if all(map(str.isascii, self._typed.get(term, ()))))
        indexed = [term for term in plain if term.isascii() and term.isalnum()]
        if not (indexed and await self._source.has_word_index()):
            indexed = []
        extra = await self._from_index(indexed)
        await self._from_scan([term for term in terms if term not in indexed])
        weights: defaultdict[str, float] = defaultdict(float)
        allowed = None if self._among is None else set(self._among)
        for ids in (*self._holders.values(), extra):
            rarity = math.log(1 + self._entries / (len(ids) + 0.5))
            for entry_id in ids if allowed is None else allowed.intersection(ids):
                weights[entry_id] += rarity
        self.complete = len(weights) <= self._limit and not self._common
        return heapq.nlargest(self._limit, weights, key=lambda name: (weights[name], name))

    async def _from_index(self, terms: list[str]) -> list[str]:
        """Notes each term's holders. If all the terms are common, returns who has them all."""
        for term in terms:
            self._holders[term] = await self._source.with_stems([term], None, _MOST_HOLDERS)
            if len(self._holders[term]) == _MOST_HOLDERS:
                self._common.add(term)
        if not terms or len(self._common) < len(terms):
            return []
        return await self._source.with_stems(terms, self._query.filters, self._limit)

    async def _from_scan(self, terms: list[str]) -> None:
        needles = [_needles(term, self._typed.get(term, ())) for term in terms]
        rows = await self._source.scan(needles) if terms else ()
        for bit, term in enumerate(terms):
            self._holders[term] = [entry_id for entry_id, bits in rows if bits >> bit & 1]

    async def by_meaning(self, vector: Floats) -> list[str]:
        page = await self._source.vectors_after("", _SAMPLE if self._source.postgres else _PAGE)
        if not page:
            return []
        cosines = _cosines([row[1] for row in page], vector)
        self._low = signals.lowest_usual(cosines)
        if self._source.postgres:
            blob = vector.astype("<f2").tobytes()
            found = await self._source.nearest(blob, self._among, self._limit)
        else:
            best: list[tuple[float, str]] = []
            while page:
                cosines = await asyncio.to_thread(_cosines, [row[1] for row in page], vector)
                leading = np.argsort(-cosines)[: self._limit].tolist()
                best = heapq.nlargest(
                    self._limit, best + [(cosines[n], page[n][0]) for n in leading]
                )
                page = await self._source.vectors_after(page[-1][0], _PAGE)
            found = [entry_id for _, entry_id in best]
        self.complete = self.complete and len(found) < self._limit
        return found

    def beyond(self, segment: Segment) -> Beyond:
        """The statistics of the entries that the segment lacks, estimated from those it has."""
        holders = {}
        for term, ids in self._holders.items():
            loaded = [segment.rows[entry_id] for entry_id in ids if entry_id in segment.rows]
            true: Collection[int] = {each >> COUNT_BITS for each in segment.postings.get(term, ())}
            # A scan also finds the needle inside other words.
            share = (1 + sum(row in true for row in loaded)) / (1 + len(loaded))
            count = len(ids) * (3 if term in self._common else 1)
            holders[term] = round((count - len(loaded)) * share)
        return Beyond(max(0, self._entries - len(segment.rows)), holders, self._low)
