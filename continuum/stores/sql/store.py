"""The SQL store: the truth for durable entries, and the source of stamps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from cachetools import FIFOCache
from msgspec.structs import replace

from continuum.model import stamps
from continuum.model.audit import Deed
from continuum.model.batch import Batch, Change, Erasure
from continuum.model.errors import TierUnavailable
from continuum.model.record import Record
from continuum.model.settings import Settings
from continuum.stores import codec
from continuum.stores.key_state import KeyState
from continuum.stores.sql.commit import cycles, transaction
from continuum.stores.sql.commit import erasure as erasing
from continuum.stores.sql.commit.committer import Committer, Outside
from continuum.stores.sql.commit.rows import read_key_states
from continuum.stores.sql.commit.transaction import Commit, Committed
from continuum.stores.sql.migrations import spans
from continuum.stores.sql.program import Driver, Program
from continuum.stores.sql.queries.activity import Activity
from continuum.stores.sql.queries.audit import AuditTrail
from continuum.stores.sql.queries.base import INLINE
from continuum.stores.sql.queries.entries import Holdings, Listing, Retention, Sizes
from continuum.stores.sql.queries.fleet import FleetCalls
from continuum.stores.sql.queries.graph import GraphCalls
from continuum.stores.sql.queries.inspection import Inspection
from continuum.stores.sql.queries.namespaces import Meta, Namespaces, Tenants
from continuum.stores.sql.queries.queues import Queues

_PAGE = 2000
_STATES_OF = {count: f"key_states_of_{count}" for count in (1, 2, 3)}
_FEED_PAGE = 500
_OWN_BYTES = 4 * 1024 * 1024
_DRAFT_FLOOR_LIFE = 86400.0


KeyStates = tuple[dict[str, KeyState], dict[str, int]]


class Position(NamedTuple):
    """A place in a namespace's feed. The stamp tells a restored database from the same one."""

    seq: int = 0
    stamp: int = 0


class FeedRow(NamedTuple):
    at: float
    changes: list[Change]
    stamp: int = 0  # of its commit, if it is a row of SQL's feed


def _weight(key_states: Mapping[str, KeyState]) -> int:
    stored = (record for each in key_states.values() for record in each.records)
    return 1000 + sum(1000 + len(record.content) for record in stored)


class SqlStore:
    def __init__(
        self, driver: Driver, sequence: int, clock: Callable[[], float], settings: Settings
    ) -> None:
        self.driver = driver
        self.stamper = stamps.Stamper(sequence)
        self.clock = clock
        self.meta = Meta(driver)
        self.namespaces = Namespaces(driver)
        self.holdings = Holdings(driver)
        self.activity = Activity(driver)
        self.listing = Listing(driver)
        self.queues = Queues(driver)
        self.sizes = Sizes(driver)
        self.inspection = Inspection(driver)
        self.fleet = FleetCalls(driver)
        self.audit = AuditTrail(driver)
        self.tenants = Tenants(driver, settings, clock)
        self.retention = Retention(driver)
        self._settings = settings
        self._committer = Committer(driver, self.stamper, clock, settings)
        self._own_commits: FIFOCache[int, Mapping[str, KeyState]] | None = None
        self.insert = self._committer.insert
        self.run = self._committer.run

    @classmethod
    async def open(cls, driver: Driver, clock: Callable[[], float], settings: Settings) -> Self:
        """Takes a number from the sequence, which tells this process's stamps from others'."""
        try:
            ((sequence,),) = await driver.execute("next_stamp")
            store = cls(driver, sequence, clock, settings)
        except TierUnavailable:
            if driver.dialect != "sqlite":
                raise
            # Its disk may be full, and reads must still work. `stats` shows the fault.
            ((sequence,),) = await driver.fetch("last_stamp")
            store = cls(driver, sequence, clock, settings)
            store.stamper.writer = stamps.any_writer()
        await store.tenants.follow()
        return store

    def graph(self, namespace: str) -> GraphCalls:
        return GraphCalls(self.driver, namespace)

    async def states_of_key(self, namespace: str, ids: list[str], profile: str) -> KeyStates:
        """`key_states` for up to three ids, by a statement that needs no new query plan."""
        rows = await self.driver.fetch(_STATES_OF[len(ids)], namespace, profile, *ids)
        key_states: dict[str, KeyState] = {}
        cycles: dict[str, int] = {}
        read_key_states(rows, key_states, cycles)
        return key_states, cycles

    def states_of_key_now(self, namespace: str, ids: list[str], profile: str) -> KeyStates | None:
        """The same, or None if the answer would have to be waited for."""
        rows = self.driver.fetch_now(_STATES_OF[len(ids)], (namespace, profile, *ids))
        if rows is None:
            return None
        found: KeyStates = ({}, {})
        read_key_states(rows, *found)
        return found

    async def commit(self, batch: Batch, outside: Outside) -> Committed:
        committed = await self._committer.batch(batch, outside)
        if self._own_commits is not None and committed.stamp not in self._own_commits:
            with suppress(ValueError):  # it is larger than the whole cache
                self._own_commits[committed.stamp] = committed.key_states
        return committed

    def own_commits(self) -> Mapping[int, Mapping[str, KeyState]]:
        """By stamp, the keys as this process's latest commits left them, from the first call on.

        A search index takes them from here, and need not read back what has just been written.
        """
        if self._own_commits is None:
            self._own_commits = FIFOCache(_OWN_BYTES, _weight)
        return self._own_commits

    async def erase(self, erasure: Erasure, deed: Deed | None) -> erasing.Outcome:
        return await self.run(
            erasure.namespace, lambda c: erasing.erase(c, erasure, deed), bulk=True
        )

    async def fold_tombstones(self, namespace: str, floor: int) -> None:
        await self.run(namespace, lambda c: transaction.fold_tombstones(c, floor), bulk=True)

    async def adopt_drafts(self, namespace: str, drafts: Sequence[Record]) -> None:
        await self.run(namespace, lambda c: transaction.adopt_drafts(c, drafts), bulk=True)

    async def trim_histories(self, namespace: str) -> None:
        """Apply `history_versions` to the entries that were edited before it was set."""
        keep = self._settings.history_versions
        if keep is None:
            return
        ids = await self.retention.long_histories(namespace, keep)
        for start in range(0, len(ids), INLINE):
            trim = partial(transaction.trim_histories, ids=ids[start : start + INLINE], keep=keep)
            await self.run(namespace, trim, bulk=True)

    async def stamp(self, namespace: str = "", counter: str = "", past: int = 0) -> tuple[int, int]:
        """A fresh stamp above `past` and all that this process has seen, and a profile's cycle."""
        seen = stamps.sequence_of(max(past, self.stamper.seen))
        if namespace:
            sequence, cycle = (await self.driver.execute("stamp_and_cycle", namespace, counter))[0]
        else:
            sequence, cycle = (await self.driver.execute("next_stamp"))[0][0], 0
        if sequence <= seen:
            sequence = (await self.driver.execute("skip_stamps", seen))[0][0]
        stamp = self.stamper.fresh(sequence)
        self.stamper.observe(stamp)
        return stamp, cycle or 0

    async def key_states(self, namespace: str, ids: list[str], counters: list[str]) -> KeyStates:
        """What SQL holds for `ids`, and the cycles of the profiles in `counters`."""
        key_states: dict[str, KeyState] = {}
        cycles: dict[str, int] = {}
        bulk = len(ids) > 4 * INLINE
        for start in range(0, len(ids) or 1, _PAGE):
            page = ids[start : start + _PAGE]
            rows = await self.driver.fetch(
                "key_states", namespace, page, counters or [""], bulk=bulk
            )
            read_key_states(rows, key_states, cycles)
        return key_states, cycles

    async def history(self, namespace: str, ids: list[str]) -> dict[str, list[Record]]:
        found: dict[str, list[Record]] = {}
        for entry_id, body in await self.driver.fetch("history", namespace, ids, bulk=True):
            found.setdefault(entry_id, []).append(codec.decode_record(body))
        return found

    async def history_at(self, namespace: str, owners: list[str], at: float) -> list[Record]:
        rows = await self.driver.fetch("history_at", namespace, owners, at, bulk=True)
        return [codec.decode_record(body) for (body,) in rows]

    async def vectors(
        self, namespace: str, model: str, digests: Iterable[str]
    ) -> dict[str, list[bytes]]:
        wanted = list(digests)
        chunks: dict[str, dict[int, bytes]] = {}
        for start in range(0, len(wanted), _PAGE):
            page = wanted[start : start + _PAGE]
            rows = await self.driver.fetch(
                "vectors", namespace, model, page, bulk=len(page) > INLINE
            )
            for text_digest, number, vector in rows:
                chunks.setdefault(text_digest, {})[number] = vector
        return {name: [found[n] for n in sorted(found)] for name, found in chunks.items()}

    async def save_vectors(
        self,
        model: str,
        made: Sequence[tuple[Record, Sequence[bytes]]],
        *,
        live: bool = True,
        remade: bool = False,
    ) -> None:
        await self.run(
            made[0][0].namespace,
            lambda commit: transaction.save_vectors(commit, model, made, live=live, remade=remade),
            bulk=len(made) > 8,
            sync=False,
        )

    async def head(self, namespace: str) -> Position:
        rows = await self.driver.fetch("last_changes", namespace, 1)
        return Position(rows[0][0], rows[0][1]) if rows else Position()

    async def changes(
        self, namespace: str, after: Position
    ) -> tuple[Position, list[FeedRow] | None]:
        """The commits since `after`, or None if some of them are no longer in the feed."""
        found: list[FeedRow] = []
        while True:
            rows = await self.driver.fetch("changes", namespace, after.seq, _FEED_PAGE)
            if not rows:
                return Position(), None if after.seq else found
            if (rows[0][0], rows[0][1]) != after and rows[0][0] != after.seq + 1:
                return await self.head(namespace), None
            later = (row for row in rows if row[0] > after.seq)
            found += [FeedRow(r[2], codec.decode_changes(r[3]), r[1]) for r in later]
            after = Position(rows[-1][0], rows[-1][1])
            if len(rows) < _FEED_PAGE:
                return after, found
            if len(found) > 40 * _FEED_PAGE:
                return await self.head(namespace), None

    async def advance_cycle(
        self, namespace: str, profile: str, cycle: int | None, ages_shared: bool
    ) -> int | None:
        """The profile's new cycle, or None if it had already reached `cycle`."""

        def body(commit: Commit[int | None]) -> Program[int | None]:
            return cycles.advance(namespace, commit.plan, [profile], cycle, ages_shared=ages_shared)

        return await self.run(namespace, body, sync=False)

    async def link_turns(self, namespace: str) -> None:
        """Run the data upgrade of schema 8 on entries that came from an export in format 1."""

        def body(commit: Commit[None]) -> Program[None]:
            if (yield from spans.upgrade(namespace)):
                commit.plan.changes.append(Change("reset", "", ""))

        await self.run(namespace, body, bulk=True)

    async def trim(self, namespace: str, now: float, *, keys_before: float) -> None:
        """Drop old feed rows and draft stamps, and the keys that removals named for listeners."""

        def program() -> Program[None]:
            kept = self._settings.feed_retention
            yield "trim_changes", (namespace, now - kept, now + kept)
            yield "trim_floors", (namespace, now - _DRAFT_FLOOR_LIFE)
            for seq, body in (yield "named_changes", (namespace, keys_before, now + kept)):
                blank = [replace(change, key=None) for change in codec.decode_changes(body)]
                yield "unname_change", (namespace, seq, codec.encode(blank).decode())

        await self.driver.transact(program, bulk=True, sync=False)
