"""Background work in bounded pieces, and the turns that namespaces take at it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from continuum.support import log

T = TypeVar("T")
# Does a bounded piece of one job in a namespace, and counts the entries. 0 means none is left.
Piece = Callable[[str], Awaitable[int]]
_MOST_SERVED = 10_000


class Served:
    """The namespaces that a coordinator has worked in. The one unused for longest makes room."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._new: set[str] = set()

    def add(self, namespace: str) -> None:
        if namespace not in self._names:
            self._new.add(namespace)
        self._names.pop(namespace, None)
        self._names[namespace] = None
        if len(self._names) > _MOST_SERVED:
            oldest = next(iter(self._names))
            del self._names[oldest]
            self._new.discard(oldest)

    def take_new(self) -> set[str]:
        """Those that have been added since the last call."""
        new, self._new = self._new, set()
        return new

    def latest(self, count: int) -> list[str]:
        return list(islice(reversed(self._names), count))

    def __contains__(self, namespace: object) -> bool:
        return namespace in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Rota:
    """Hands out a few namespaces at a time, so that polling a thousand costs what a few do."""

    def __init__(self, size: int, names: Callable[[], Awaitable[Collection[str]]]) -> None:
        self._size = size
        self._names = names
        self._left: Iterator[str] = iter(())

    async def next(self) -> list[str]:
        taken = list(islice(self._left, self._size))
        if len(taken) < self._size:
            self._left = iter(list(await self._names()))
            taken += islice(self._left, self._size - len(taken))
        return list(dict.fromkeys(taken))


class RoundRobin:
    """Namespaces that take turns at one job, a piece each, so that a huge one holds up no other."""

    def __init__(self, piece: Piece) -> None:
        self._piece = piece
        self._queue: dict[str, None] = {}

    async def run(self, due: Iterable[str], until: Callable[[], bool]) -> bool:
        """Work until nothing is left or `until`, and say whether anything is.

        Whoever was not reached goes first the next time. A fault in one namespace is raised only
        after the others have had their turns.
        """
        queue, faults = self._queue, _Faults()
        queue.update(dict.fromkeys(due))
        while queue:
            namespace = next(iter(queue))
            del queue[namespace]
            with faults:
                if await self._piece(namespace):
                    queue[namespace] = None
            await asyncio.sleep(0)
            if until():
                break
        faults.raise_first()
        return bool(queue)


async def each(items: Iterable[T], work: Callable[[T], Awaitable[object]]) -> None:
    """A fault in one namespace or job is raised only after the others have had their turn."""
    faults = _Faults()
    for item in items:
        with faults:
            await work(item)
        await asyncio.sleep(0)
    faults.raise_first()


def after(seconds: float) -> Callable[[], bool]:
    """By real time, since it is the event loop that is being shared."""
    end = time.monotonic() + seconds
    return lambda: time.monotonic() >= end


class _Faults:
    """Holds back any `Exception`, since one damaged row can raise anything."""

    def __init__(self) -> None:
        self._first: Exception | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception):
            return False
        if self._first is not None:
            log.warning("another namespace failed in the same pass", error)
        self._first = self._first or error
        return True

    def raise_first(self) -> None:
        if self._first is not None:
            raise self._first
