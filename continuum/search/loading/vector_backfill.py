"""Gives a segment's rows their vectors: the stored ones, then as many new ones as time allows."""

import time
from collections.abc import Awaitable, Callable

from continuum.search.embedding.runner import Model
from continuum.search.embedding.service import BATCH, Embedding
from continuum.search.index.segment import Segment

_STORED_PAGE = 1000
# A page is saved only when all of it is made. So pages start small, and grow while they are quick.
_FIRST_PAGE = 2000  # characters
_QUICK = 0.2

Reader = Callable[[list[str]], Awaitable[None]]


class VectorBackfill:
    """`read` brings the records of unread rows into the segment."""

    def __init__(
        self, embedding: Embedding, model: Model | None, segment: Segment, read: Reader
    ) -> None:
        self._embedding = embedding
        self._model = model
        self._segment = segment
        self._read = read

    async def find(self) -> None:
        """Attach the vectors that the store has."""
        segment = self._segment
        while segment.unchecked:
            unchecked = list(segment.unchecked)
            for start in range(0, len(unchecked), _STORED_PAGE):
                page = unchecked[start : start + _STORED_PAGE]
                await self._attach(page, make=False)
                segment.unchecked.difference_update(page)

    async def make(self, deadline: float) -> None:
        """Make the others, newest first, until a time on `time.monotonic`'s clock.

        Once a search has waited in vain, later ones do not wait for the same long queue again.
        Each only sets the next page going.
        """
        segment = self._segment
        versions = segment.column("version")
        waiting = sorted(segment.unembedded, key=lambda name: -versions[segment.rows[name]])
        if segment.behind and len(waiting) > BATCH:
            await self._attach(waiting[:BATCH], make=True, wait=0)
            return
        segment.behind = False
        start, size = 0, _FIRST_PAGE
        while start < len(waiting) and not segment.behind:
            ahead = waiting[start : start + BATCH]
            await self._read_unread(ahead)
            page = ahead[: self._how_many(ahead, size)]
            started = time.monotonic()
            await self._attach(page, make=True, wait=max(0, deadline - started))
            start += len(page)
            if time.monotonic() - started < _QUICK:
                size *= 2
            segment.behind = self._embedding.overdue or time.monotonic() >= deadline

    def _how_many(self, ids: list[str], characters: int) -> int:
        """How many of these entries it takes to reach so many characters."""
        for count, entry_id in enumerate(ids, 1):
            stack = self._segment.stacks.get(entry_id)
            characters -= len(stack[0].text) if stack else 0
            if characters <= 0:
                return count
        return len(ids)

    async def _read_unread(self, ids: list[str]) -> None:
        if unread := [entry_id for entry_id in ids if self._segment.is_unread(entry_id)]:
            await self._read(unread)

    async def _attach(self, ids: list[str], *, make: bool, wait: float | None = None) -> None:
        segment = self._segment
        await self._read_unread(ids)
        ids = [entry_id for entry_id in ids if entry_id in segment.rows]
        records = [segment.stacks[entry_id][0] for entry_id in ids]
        found = await self._embedding.vectors(records, make=make, only=self._model, wait=wait)
        for entry_id, vectors in zip(ids, found, strict=True):
            if vectors is None:
                segment.unembedded.add(entry_id)
            else:
                segment.embed(entry_id, vectors)
