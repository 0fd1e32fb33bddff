"""A `VectorIndex` whose vectors another engine holds. It gets vectors and numbers, never text."""

import asyncio
from concurrent.futures import Executor, Future
from typing import Protocol

import numpy as np

from continuum.model.errors import TierUnavailable
from continuum.search.vectors.exact import Floats
from continuum.support import log

_NEAREST = 1000
_WIDENING = 8
_RELATED = 0.2  # no point this near is cut, since a filter may rule out all that are nearer
_SENT_AT_ONCE = 300  # the most that Chroma Cloud takes
_POINT_BYTES = 150


class Points(Protocol):
    """One index's numbered vectors in an engine. Each call may block, and is safe to repeat."""

    @property
    def engine(self) -> str:
        """Its name, for errors."""

    @property
    def faults(self) -> tuple[type[Exception], ...]:
        """What the engine raises when it is down or refuses."""

    @property
    def point_bytes(self) -> int:
        """The memory that the engine takes in this process for one vector."""

    def add(self, numbers: list[int], vectors: Floats) -> None: ...

    def remove(self, numbers: list[int]) -> None: ...

    def nearest(self, query: Floats, limit: int) -> list[tuple[int, float]]:
        """Numbers and cosines, nearest first."""

    def drop(self) -> None:
        """Remove all of them, if any were ever added."""


class ExternalIndex:
    """Changes are queued, and sent before the next query.

    `thread` makes every call, which keeps them in order and off the event loop.
    """

    def __init__(self, points: Points, thread: Executor) -> None:
        self._points = points
        self._thread = thread
        self._rows: list[int] = []  # the row of each point that there has ever been
        self._numbers: dict[int, range] = {}  # the points of each row
        self._queued: dict[int, Floats | None] = {}  # None removes the point
        self._queued_bytes = 0
        self._count = 0

    @property
    def bytes(self) -> int:
        return self._count * (_POINT_BYTES + self._points.point_bytes) + self._queued_bytes

    def put(self, row: int, vectors: Floats) -> None:
        vectors = vectors[vectors.any(axis=1)]  # a vector of zeros has no cosine
        # Many equal points link only to one another in an HNSW graph, and cut the others off.
        vectors = np.unique(vectors, axis=0) if len(vectors) > 1 else vectors
        first = len(self._rows)
        self._rows += [row] * len(vectors)
        self._numbers[row] = range(first, len(self._rows))
        self._queued.update(enumerate(vectors, first))
        self._queued_bytes += vectors.nbytes
        self._count += len(vectors)

    def remove(self, row: int) -> None:
        numbers = self._numbers.pop(row, ())
        self._queued.update(dict.fromkeys(numbers))
        self._count -= len(numbers)

    async def similarities(self, query: Floats, rows: int) -> Floats:
        changes, self._queued = self._queued, {}
        try:
            asking = self._thread.submit(self._ask, changes, query, self._count)
            nearest = await asyncio.wrap_future(asking)
        except BaseException as error:
            self._queued = changes | self._queued  # sending a change twice does no harm
            if isinstance(error, self._points.faults):
                name = type(error).__name__
                raise TierUnavailable(f"{self._points.engine} failed with {name}.") from None
            raise
        self._queued_bytes = 0
        scores = np.zeros(rows, np.float32)
        for number, cosine in reversed(nearest):  # a row's best chunk comes last
            scores[self._rows[number]] = cosine
        return scores

    def _send(self, changes: dict[int, Floats | None]) -> None:
        added = [(number, vector) for number, vector in changes.items() if vector is not None]
        for start in range(0, len(added), _SENT_AT_ONCE):
            numbers, vectors = zip(*added[start : start + _SENT_AT_ONCE], strict=True)
            self._points.add(list(numbers), np.stack(vectors))
        gone = [number for number, vector in changes.items() if vector is None]
        for start in range(0, len(gone), _SENT_AT_ONCE):
            self._points.remove(gone[start : start + _SENT_AT_ONCE])

    def _ask(
        self, changes: dict[int, Floats | None], query: Floats, count: int
    ) -> list[tuple[int, float]]:
        self._send(changes)
        if not count or not query.any():
            return []
        limit = min(count, _NEAREST)
        while True:
            nearest = self._points.nearest(query, limit)
            if limit == count or len(nearest) < limit or nearest[-1][1] < _RELATED:
                return nearest
            limit = min(count, limit * _WIDENING)

    def close(self) -> None:
        self._thread.submit(self._points.drop).add_done_callback(self._report)

    def _report(self, dropping: Future[None]) -> None:
        if (error := dropping.exception()) is not None:
            event = "vectors that are no longer used could not be removed"
            log.warning(event, error, engine=self._points.engine)
