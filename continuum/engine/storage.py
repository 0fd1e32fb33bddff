"""`Storage`: the engine's API in records and moves, for the coordinator and the adapters."""

import asyncio
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Sequence,
)
from contextlib import contextmanager
from copy import copy
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from continuum.engine import listing
from continuum.engine.fleet import FleetCounts
from continuum.engine.hooks import Promoter
from continuum.engine.hot_cache import HotCache
from continuum.engine.inspection import Inspection
from continuum.engine.judge_queue import JudgeQueue, flagged
from continuum.engine.lineage import Lineage
from continuum.engine.queues import Queues
from continuum.engine.reader import Stack, chosen, unreachable
from continuum.engine.runtime import Runtime
from continuum.engine.watch import Watch
from continuum.model import turns
from continuum.model.ageing import IN_USE
from continuum.model.audit import Action, deed
from continuum.model.batch import Move, Put
from continuum.model.entry import Entry, Scope
from continuum.model.errors import NotFound, OutcomeUnknown, TierUnavailable
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record, Todo, Viewpoint
from continuum.model.requests import Write
from continuum.model.settings import Settings
from continuum.search.query import Found, Query
from continuum.stores.shared import Waiting
from continuum.support import log
from continuum.support.retry import retry_on_conflict

if TYPE_CHECKING:
    import numpy as np


class Storage:
    """Reads, writes and searches across all the tiers of one open memory.

    A query that needs only SQL has no method here: call it on `sql`, the typed queries. Owners are
    named by `Owner.id` and entries by `Record.id`. No read here counts towards promotion.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.tiers = runtime.tiers
        self.sql = runtime.shared.sql
        self._namespace: str | None = None
        self.now = runtime.clock
        self.hooks = runtime.tiers.hooks
        self.registry = runtime.registry
        self.counters: Counter[str] = runtime.counters
        self.failing = runtime.failing
        self.judge_queue = JudgeQueue(runtime.settings, runtime.tiers.private_session)
        self.hot_cache = HotCache(runtime.tiers)
        self.lineage = Lineage(runtime.tiers)
        self.inspection = Inspection(runtime)
        self.fleet = FleetCounts(runtime)
        self.quotas = runtime.quotas
        self.embedding = runtime.embedding
        self._turn_locks: WeakValueDictionary[tuple[Owner, str], asyncio.Lock] = (
            WeakValueDictionary()
        )

    def of(self, namespace: str) -> "Storage":
        """A copy with the `settings` that hold in this namespace."""
        if namespace == self._namespace:
            return self
        scoped = copy(self)
        scoped._namespace = namespace
        return scoped

    @property
    def settings(self) -> Settings:
        """The process's own, under any that are stored for the namespace that `of` named."""
        return self.sql.tenants.policy(self._namespace).settings

    @property
    def closed(self) -> bool:
        return self._runtime.closed

    def entry(self, record: Record) -> Entry:
        return self.tiers.entry(record)

    def check_open(self) -> None:
        """Raises `ContinuumError` once the memory is closed."""
        self._runtime.check()

    def turn_lock(self, owner: Owner, conversation: str) -> asyncio.Lock:
        """Held in this process while turns are added to a conversation."""
        return self._turn_locks.setdefault((owner, conversation), asyncio.Lock())

    def watch(self) -> Watch:
        """A new follower of which namespaces change."""
        return Watch(self._runtime)

    def queues(self, namespace: str) -> Queues:
        return Queues(self.sql, namespace)

    # Changing

    async def write(self, viewpoint: Viewpoint, writes: Sequence[Write]) -> list[Record | None]:
        """All or nothing, in the viewpoint's namespace."""
        await self._runtime.ready_to_write()
        started = perf_counter()
        if self.judge_queue.judged:
            writes = [self.judge_queue.marked(write) for write in writes]
        async with self.quotas.admitting(viewpoint, writes):
            results = await self._runtime.writer.write(viewpoint, writes) if writes else []
        self.tiers.meters[viewpoint.namespace].took("write", started)
        return results

    async def move(self, namespace: str, moves: Sequence[Move]) -> list[Record | None]:
        """Each result is the moved record, or None if it had changed since it was read."""
        return await self._runtime.writer.move(namespace, moves) if moves else []

    async def audit(
        self, namespace: str | None, action: Action, viewpoint: Viewpoint, detail: str = ""
    ) -> None:
        """Add an action that is not on one entry to the trail. `detail` must hold no memory."""
        await self.sql.audit.add(namespace, self.now(), deed(action, viewpoint), detail)

    async def ask_for_summary(self, viewpoint: Viewpoint) -> None:
        """Flag the session's last turn for the judge, so that erasing it erases the request too."""
        owners = [owner.id for owner in viewpoint.owners]
        said = Filters(heat=IN_USE, tags=(turns.TURN,), session=viewpoint.session)

        async def attempt() -> None:
            async for record in self.records(viewpoint.namespace, owners, said, reverse=True):
                if record.is_turn and record.durable:
                    marked = replace(flagged(record, Todo.SUMMARY), version=0)
                    await self.write(viewpoint, [Put(marked, record.version)])
                    return

        await retry_on_conflict(attempt)

    async def ask_for_summary_on_close(self, viewpoint: Viewpoint) -> None:
        """A session whose name was made up ends with its process, so its summary is due now."""
        queue = self.judge_queue
        if not (queue.judged and queue.observed and queue.made_up(viewpoint.session)):
            return
        try:
            await self.ask_for_summary(viewpoint)
        except (TierUnavailable, OutcomeUnknown) as error:
            # No acknowledged write is at stake, and raising would hide the caller's own error.
            log.warning("closed without asking for the session's summary", error)

    async def count_reads(self, viewpoint: Viewpoint, records: Sequence[Record]) -> None:
        await self.tiers.count_reads(viewpoint, records)

    async def flush(self, namespace: str | None = None) -> None:
        """Write the reads counted so far, in one namespace or all. It waits for their locks."""
        await self.tiers.usage.flush(namespace)

    async def keep_up(self, namespace: str, *, heat: bool) -> None:
        """Set overdue reads and ageing going. With `heat`, wait until every heat is current."""
        await self.tiers.usage.keep_up(namespace, heat=heat)

    async def try_flush(self) -> None:
        """Like `flush`, but it passes over a namespace that is locked or out of reach."""
        await self.tiers.usage.catch_up_all()

    async def refresh_stamp(self) -> None:
        """Order later fast writes after all that has been written so far."""
        await self.sql.stamp()

    async def sweep(self, namespace: str, *, thorough: bool) -> int:
        swept = await self._runtime.upkeep.sweep(namespace, thorough=thorough)
        await self.registry.trim()
        await self.sql.audit.trim(self.now() - self.settings.audit_retention)
        return swept

    async def advance_cycle(
        self, namespace: str, profile: str, cycle: int | None, *, ages_shared: bool = True
    ) -> int | None:
        """The profile's new cycle, or None if it had already reached `cycle`."""
        reached = await self.sql.advance_cycle(namespace, profile, cycle, ages_shared)
        await self.cycles_of(namespace, profile)
        return reached

    async def end_turn(
        self,
        viewpoint: Viewpoint,
        writes: Sequence[Put],
        ageing: Callable[[dict[str, int]], Awaitable[object]],
    ) -> list[Record | None]:
        """`write`, and count a cycle in the same commit.

        `ageing` gets the new counters, later: see `read_counts`. It must not flush.
        """
        profile, known = viewpoint.profile, self._runtime.shared.cycles
        shared_before = known.get(viewpoint.namespace, {}).get("", 0)
        results = await self.write(viewpoint, [replace(writes[0], ends_turn=profile), *writes[1:]])
        counters = known.get(viewpoint.namespace, {})
        if profile not in counters:
            counters = await self.cycles_of(viewpoint.namespace, profile)
        reached = {name: counters.get(name, 0) for name in ("", profile)}
        ended = {profile: reached[profile] - 1}
        if reached[""] > shared_before:
            ended[""] = reached[""] - 1
        self.tiers.usage.end_cycle(viewpoint, ended, partial(ageing, reached))
        return results

    @contextmanager
    def promoted_by(self, promoter: Promoter) -> Iterator[None]:
        """Inside the block, entries that earn promotion are kept until `promoter` has run."""
        fast = self.tiers.fast
        self.hooks.promoters.append(promoter)
        fast.keep(self.now())
        try:
            yield
        finally:
            self.hooks.promoters.remove(promoter)
            fast.keepers -= 1

    # Finding

    async def find(self, viewpoint: Viewpoint, key: str, scope: Scope | None) -> Stack:
        """The stack that `get` finds, or else an archived one. Raises `NotFound`."""
        refs = [(owner, key) for owner in viewpoint.owners_of(scope)]
        self._runtime.check()
        await self.keep_up(viewpoint.namespace, heat=True)
        stacks, degraded = await self.tiers.stacks(viewpoint.namespace, refs)
        if stack := chosen(stacks, self.settings):
            return stack
        raise unreachable(key) if degraded else NotFound(f"There is no entry with the key {key!r}.")

    async def stacks(self, namespace: str, refs: Sequence[tuple[Owner, str]]) -> list[Stack]:
        return (await self.tiers.stacks(namespace, refs))[0] if refs else []

    async def load(self, namespace: str, ids: Iterable[str]) -> dict[str, Stack]:
        """The stacks that have these ids, without the fast tier."""
        return await self.tiers.shared_stacks(namespace, list(ids))

    async def drafts(
        self, namespace: str, owners: Collection[str] | None = None
    ) -> dict[str, Stack]:
        return await self.tiers.drafts(namespace, owners)

    def earned(self) -> list[Record]:
        """The fast entries, of any namespace, that have been read enough to move on."""
        fast, now = self.tiers.fast, self.now()
        return [self.tiers.fast_record(h) for h in fast.earned.values() if now < h.deadline]

    async def waiting(self, namespace: str, todo: Todo, limit: int) -> list[Waiting]:
        return await self._runtime.shared.waiting(namespace, todo, limit)

    async def item_keys(self, owner: Owner, prefix: str) -> list[str]:
        """The keys of an adapter's live items under a prefix that ends in a slash, oldest first."""
        self._runtime.check()
        await self.tiers.usage.catch_up(owner.namespace)  # reads may have moved deadlines
        past = prefix[:-1] + "0"  # the character after a slash
        return await self.sql.holdings.item_keys(owner, prefix, past, self.now())

    def records(
        self,
        namespace: str,
        owners: Collection[str] | None,
        filters: Filters,
        *,
        reverse: bool = False,
    ) -> AsyncIterator[Record]:
        return listing.records(self.tiers, namespace, owners, filters, reverse=reverse)

    async def search(self, namespace: str, owners: Sequence[Owner], query: Query) -> list[Found]:
        self._runtime.check()
        # A pool takes entries of any heat alike, unless the lifecycle is strict.
        await self.keep_up(namespace, heat=not query.pool or self.settings.strict_lifecycle)
        started = perf_counter()
        if self.settings.strict_lifecycle:
            query = query.strictly()
        await self.embedding.warm_up()
        found = await self._runtime.index.search(namespace, owners, query)
        self.tiers.meters[namespace].took("search", started)
        return found

    async def vectors(
        self, records: Sequence[Record], wait: float | None = None
    ) -> "list[np.ndarray[Any, Any] | None]":
        """Each record's unit vectors: the whole text's, then each piece's if it has several.

        They are made if need be. None if that fails, or the model cannot read the text's script.
        With `wait`, those that take longer than so many seconds are None too, and are made later.
        """
        return await self.embedding.comparable(records, wait)

    async def embed(self, namespace: str) -> int:
        """Make one batch of the vectors that the namespace lacks, and return how many."""
        return await self.embedding.embed_waiting(namespace)

    async def settle_search(self) -> None:
        """Catch up and save the search indexes now, which otherwise happens in a lull."""
        await self._runtime.settle_indexes()

    async def build_indexes(self) -> int:
        """On Postgres, index the owners that are too large to load. It can take many minutes."""
        from continuum.search.large import indexes

        url = self._runtime.location.postgres
        return 0 if url is None else await indexes.build(self.sql, url, self._runtime.settings)

    async def renew_vectors(self) -> int:
        """Make the first release's vectors again, if that costs nothing, and count the entries."""
        from continuum.search.embedding.renewal import Renewal

        return await Renewal(self._runtime.shared, self.embedding).run_if_free()

    async def cycles(self, namespace: str) -> dict[str, int]:
        """Each profile's cycle. The empty name has that of the shared entries."""
        return await self._runtime.shared.load_cycles(namespace)

    async def cycles_of(self, namespace: str, profile: str) -> dict[str, int]:
        """Of `cycles`, the two that age a view's entries: the profile's and the shared one."""
        _, stored = await self.sql.key_states(namespace, [], ["", profile])
        cycles = {"": 0, profile: 0} | stored
        self._runtime.shared.cycles.setdefault(namespace, {}).update(cycles)
        return cycles

    def known_cycle(self, record: Record) -> int:
        """The cycle that ages the record, as this process last saw it."""
        return self._runtime.shared.cycle_of(record)

    async def namespaces(self) -> list[str]:
        """Every namespace that has been written to, emptied ones too."""
        return await self.sql.namespaces.all()
