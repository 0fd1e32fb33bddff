"""Snapshots of namespaces, for an export: each shows one namespace at one point in time.

Entries climb from the fast tier through Redis into SQL, and each is written to its next place
before it leaves the last. So the places are read in that order, and no entry can slip between.
Redis is not read again afterwards: it could by then hold half of a later transaction.
"""

import heapq
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeVar, cast

from continuum.engine.graph_host import StorageHost
from continuum.engine.reader import Stack, Tiers
from continuum.engine.storage import Storage
from continuum.model.errors import TierUnavailable
from continuum.model.record import Record, Viewpoint
from continuum.stores.key_state import Draft, KeyState, erasure_ids, live
from continuum.stores.sql.program import CURSOR_ROWS, Driver, ReadOnly, Snapshot
from continuum.stores.sql.queries.entries import Place, Places, Size
from continuum.stores.sql.store import SqlStore

PAGE_BYTES = 4 * 1024 * 1024
_MARKS = 1000  # in a page
_T = TypeVar("_T")


class Stored(NamedTuple):
    """One key's live copies, and its earlier versions.

    A history that is larger than a page comes ahead of its key, in parts that have no `stack`.
    """

    stack: Stack
    past: tuple[Record, ...] = ()


class EntrySnapshot:
    """A namespace's entries as of `now`. `degraded` says that Redis could not be read."""

    def __init__(self, tiers: Tiers, snapshot: Snapshot, namespace: str) -> None:
        self.namespace = namespace
        self.now = tiers.clock()
        self.degraded = False
        reader = cast(Driver, ReadOnly(snapshot, tiers.shared.sql.driver.dialect))
        self.sql = SqlStore(reader, 0, lambda: self.now, tiers.settings)
        self._places = Places(snapshot, namespace)
        self._fast: dict[str, Record] = {}
        self._redis: dict[str, Draft] = {}
        self._left_fast: set[str] = set()

    @classmethod
    async def take(cls, tiers: Tiers, snapshot: Snapshot, namespace: str) -> Self:
        entries = cls(tiers, snapshot, namespace)
        helds = list(tiers.fast.live(namespace, entries.now))
        entries._fast = {held.record.id: tiers.fast_record(held) for held in helds}
        redis = tiers.shared.redis
        if redis is not None:
            try:
                entries._redis = await redis.get(namespace, await redis.ids(namespace))
            except TierUnavailable:
                entries.degraded = True
        await snapshot.begin()
        # A commit clears the fast drafts that it replaces before it lets go of their keys.
        await tiers.locks.wait([(namespace, held.record.key) for held in helds])
        still_held = tiers.fast.held
        entries._left_fast = {h.record.id for h in helds if still_held.get(h.ref) is not h}
        return entries

    async def pages(
        self, wanted: Callable[[Stack], bool], *, history: bool
    ) -> AsyncIterator[list[Stored]]:
        """The `wanted` keys in write order. A page holds about `PAGE_BYTES`, or one entry."""
        async for places in self._every_place():
            sizes = await self._places.sizes([entry_id for _, entry_id in places])
            if not history:
                for size in sizes.values():
                    size.past.clear()
            weighed = ((place, self._weight(place[1], sizes[place[1]])) for place in places)
            for page in _within_bytes(weighed):
                stacks = {n: s for n, s in (await self._stacks(page)).items() if wanted(s)}
                async for stored in self._with_history(stacks, sizes):
                    yield stored

    async def _every_place(self) -> AsyncIterator[list[Place]]:
        """SQL's places, with those of the drafts outside it merged in."""
        drafts = [*self._fast.values(), *(d.record for d in self._redis.values() if d.record)]
        outside = sorted({(draft.position, draft.id) for draft in drafts})
        taken = 0
        async for page in self._places.pages():
            upto = bisect_right(outside, page[-1])
            merged = list(dict.fromkeys(heapq.merge(page, outside[taken:upto])))
            taken = upto
            for start in range(0, len(merged), CURSOR_ROWS):
                yield merged[start : start + CURSOR_ROWS]
        for start in range(taken, len(outside), CURSOR_ROWS):
            yield outside[start : start + CURSOR_ROWS]

    def _weight(self, entry_id: str, size: Size) -> int:
        drafts = (self._fast.get(entry_id), self._redis.get(entry_id, Draft(0, None)).record)
        outside = sum(draft.size for draft in drafts if draft is not None)
        return outside + size.copies + sum(size.past.values())

    async def _stacks(self, page: list[Place]) -> dict[str, Stack]:
        """The stacks whose top copy has one of these places, so that each key comes once."""
        ids = [entry_id for _, entry_id in page]
        marks = erasure_ids(self._redis[name].record for name in ids if name in self._redis)
        marks += erasure_ids(self._fast.get(name) for name in ids)
        key_states, _ = await self.sql.key_states(self.namespace, ids + marks, [])
        stacks = {}
        for position, entry_id in page:
            stack = self._stack(entry_id, key_states)
            if stack and stack[0].position == position:
                stacks[entry_id] = stack
        return stacks

    def _stack(self, entry_id: str, key_states: dict[str, KeyState]) -> Stack:
        key_state = key_states.get(entry_id, KeyState())
        if entry_id in self._redis:
            key_state = key_state.beside(self._redis[entry_id], key_states)
        below = live(key_state.records, self.now)
        fast = self._fast.get(entry_id)
        if fast is None:
            return below
        superseded = key_state.beside(Draft(fast.version, fast), key_states).draft is not fast
        if superseded and entry_id in self._left_fast:
            return below
        return (fast, *below)

    async def _with_history(
        self, stacks: dict[str, Stack], sizes: dict[str, Size]
    ) -> AsyncIterator[list[Stored]]:
        edited = [name for name, stack in stacks.items() if stack[-1].durable and sizes[name].past]
        past: dict[str, list[Record]] = {}
        # An entry that weighs more than a page is alone on its page.
        if edited and sum(sizes[edited[0]].past.values()) > PAGE_BYTES:
            for numbers in _within_bytes(sorted(sizes[edited[0]].past.items())):
                part = await self._places.versions(edited[0], numbers[0], numbers[-1])
                yield [Stored((), tuple(part))]
        elif edited:
            past = await self.sql.history(self.namespace, edited)
        if stacks:
            yield [Stored(stack, tuple(past.get(name, ()))) for name, stack in stacks.items()]


def _within_bytes(weighed: Iterable[tuple[_T, int]]) -> Iterator[list[_T]]:
    """Runs of items that weigh at most `PAGE_BYTES` together. A heavier item is alone."""
    run: list[_T] = []
    total = 0
    for item, weight in weighed:
        if run and total + weight > PAGE_BYTES:
            yield run
            run, total = [], 0
        run.append(item)
        total += weight
    if run:
        yield run


class _PastHost(StorageHost):
    """Shows the graph's readers a snapshot in place of the present."""

    def __init__(self, storage: Storage, entries: EntrySnapshot) -> None:
        super().__init__(storage)
        self._entries = entries
        self.now = lambda: entries.now

    @property
    def sql(self) -> SqlStore:
        return self._entries.sql


class NamespaceSnapshot:
    """All that a namespace held at one time. It ends when the next one is taken."""

    def __init__(self, storage: Storage, entries: EntrySnapshot) -> None:
        self.namespace = entries.namespace
        self.degraded = entries.degraded
        self.pages = entries.pages
        self._sql = entries.sql
        self._graph_host = _PastHost(storage, entries)

    async def cycles(self) -> dict[str, int]:
        return await self._sql.namespaces.cycles(self.namespace)

    async def moves(self) -> dict[str, int]:
        return await self._sql.namespaces.tallies(self.namespace)

    async def marks(self) -> AsyncIterator[tuple[str, dict[str, str]]]:
        """The marks of `observe`, in pages, each with its profile. That is empty if shared."""
        last = ("", "")
        while page := await self._sql.holdings.observed_after(self.namespace, last, _MARKS):
            for profile, rows in groupby(page, itemgetter(0)):
                yield profile, {mark: value for _, mark, value in rows}
            last = page[-1][:2]

    def graph(self, profile: str | None) -> AsyncIterator[dict[str, Any]]:
        """The whole graph, or as much of it as `profile` sees, as JSON objects."""
        from continuum.graph import transfer
        from continuum.graph.reader import Reader

        viewpoint = Viewpoint(self.namespace, profile or "", "", None)
        reader = Reader(self._graph_host, viewpoint, all_profiles=profile is None)
        return transfer.dump(reader, all_profiles=profile is None)


class Snapshots:
    """Takes one snapshot after another. It holds a connection, outside the pool, until `aclose`."""

    def __init__(self, storage: Storage, snapshot: Snapshot) -> None:
        self._storage = storage
        self._snapshot = snapshot

    @classmethod
    async def open(cls, storage: Storage) -> Self:
        storage.check_open()
        return cls(storage, await storage.sql.driver.snapshot())

    async def take(self, namespace: str) -> NamespaceSnapshot:
        self._storage.check_open()
        entries = await EntrySnapshot.take(self._storage.tiers, self._snapshot, namespace)
        return NamespaceSnapshot(self._storage, entries)

    async def aclose(self) -> None:
        await self._snapshot.close()
