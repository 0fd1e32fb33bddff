"""Reads the records of the best-scoring rows, where a segment started from a saved index."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from continuum.model.record import Owner
from continuum.search.index.segment import Segment, Unread
from continuum.search.loading.follower import Follower
from continuum.search.query import Query
from continuum.search.ranking.rows import Array, Rows
from continuum.stores.sql.queries.large import LargeOwner

T = TypeVar("T")
_FEWEST = 32
_GROWTH = 4
# Once a filter has turned down about this many records, SQL is asked which ones it may keep.
_NARROW_AT = 1000
_MOST_NARROWED = 50_000


class Outdated(Exception):
    """An entry changed between the scoring of its row and the reading of its record."""


class LazyRecords:
    """One scoring of one search. `source` gives the SQL that searches an owner."""

    def __init__(
        self,
        follower: Follower,
        segments: Mapping[Owner, Segment],
        query: Query,
        source: Callable[[Owner], LargeOwner],
    ) -> None:
        self._follower = follower
        self._owners = {segment: owner for owner, segment in segments.items()}
        self._query = query
        self._source = source

    async def choose(self, rows: Rows, scores: Array, choose: Callable[[], T]) -> T:
        """Call `choose`, reading more records each time that it meets a row without one.

        Raises `Outdated` if the rows must be scored again.
        """
        unread = [(s, scores[span][: len(s.unread)]) for s, span in rows.each() if s.unread.any()]
        end = self._query.offset + self._query.limit
        count = end + _FEWEST if self._query.pool else max(_FEWEST, 3 * end)
        narrowed = not self._query.filtered
        for segment, own in unread:
            await self._read(segment, _best(own * segment.unread, count))
        while True:
            try:
                return choose()
            except Unread as met:
                await self._read(met.segment, met.rows)
            count *= _GROWTH
            for segment, own in unread:
                if not narrowed and count > _NARROW_AT:
                    await self._narrow(segment, own)
                await self._read(segment, _best(own * segment.unread, count))
            narrowed = narrowed or count > _NARROW_AT

    async def _read(self, segment: Segment, unread: Array) -> None:
        edits = segment.edits
        await self._follower.add(self._owners[segment], segment.ids_of(unread))
        if segment.edits != edits:
            raise Outdated

    async def _narrow(self, segment: Segment, scores: Array) -> None:
        """Take the scores from the unread rows that the filters cannot keep."""
        source = self._source(self._owners[segment])
        ids = await source.narrowed(self._query.filters, _MOST_NARROWED)
        if ids is not None:
            ruled_out = segment.unread.copy()
            kept = (segment.rows[name] for name in ids if segment.is_unread(name))
            ruled_out[list(kept)] = False
            scores[ruled_out] = 0


def _best(scores: Array, count: int) -> Array:
    rows = np.flatnonzero(scores > 0)
    if len(rows) <= count:
        return rows
    best: Array = rows[np.argpartition(scores[rows], -count)[-count:]]
    return best
