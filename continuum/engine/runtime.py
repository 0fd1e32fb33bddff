"""What the views of one open memory share: connections, buffers and background jobs."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from continuum.engine.events import Streams
from continuum.engine.hooks import Hooks
from continuum.engine.process_reports import Reporter
from continuum.engine.quotas import QuotaGuard
from continuum.engine.reader import Tiers
from continuum.engine.sweeping import Upkeep
from continuum.engine.writer import Writer
from continuum.model import stamps
from continuum.model.audit import Deed
from continuum.model.batch import Erasure
from continuum.model.entry import Erased
from continuum.model.errors import ContinuumError, OutcomeUnknown, TierUnavailable
from continuum.model.record import Record
from continuum.model.settings import Settings
from continuum.search.embedding.embedders import EmbedderChoice
from continuum.search.embedding.service import Embedding
from continuum.search.saved.schedule import Schedule
from continuum.stores.redis.store import RedisStore
from continuum.stores.shared import SharedStores
from continuum.stores.sql.migrate import migrate
from continuum.stores.sql.program import Driver
from continuum.stores.sql.queries.registry import Registry
from continuum.stores.sql.store import SqlStore
from continuum.support import log
from continuum.support.jobs import Background, Job
from continuum.support.location import Location

if TYPE_CHECKING:
    from continuum.search.indexes import SearchIndex

_EMBED_INTERVAL = 0.25
_GRACE = 2.0
_IDLE_GREETING = 3600.0


async def _connect(location: Location, settings: Settings, counters: Counter[str]) -> Driver:
    if location.postgres is not None:
        from continuum.stores.sql.postgres.driver import PostgresDriver

        postgres = PostgresDriver(location.postgres, settings, counters)
        await postgres.connect()
        return postgres
    from continuum.stores.sql.sqlite.driver import SqliteDriver

    sqlite = SqliteDriver(location.path, settings)
    try:
        await sqlite.connect()
    except BaseException:
        await sqlite.close()
        raise
    return sqlite


class Runtime:
    """Opens, owns and closes the parts of one open memory. `Storage` has the calls that use them.

    Its jobs keep this process's own buffers in order. The jobs that work on stored entries are in
    `coordinator.background.jobs`.
    """

    def __init__(
        self,
        shared: SharedStores,
        embedding: Embedding,
        settings: Settings,
        counters: Counter[str],
        own_session: str | None,
        location: Location,
        connections: AsyncExitStack,
    ) -> None:
        hooks = Hooks(after_change=self._after_change, after_write=self._after_write)
        shared.changed = hooks.after_change
        self.tiers = tiers = Tiers(shared, settings, counters, own_session, hooks)
        self.location = location
        self.shared = shared
        self.settings = settings
        self.clock = tiers.clock
        self.counters = counters
        self.embedding = embedding
        self.registry = Registry(tiers.shared.sql.driver, tiers.clock)
        self.reporter = Reporter(tiers, self.registry, lambda: self.degraded)
        self.upkeep = Upkeep(tiers)
        self.writer = Writer(tiers)
        self.quotas = QuotaGuard(tiers)
        self.streams = Streams(tiers)
        self.failing: set[str] = set()
        self.closed = False
        self._own_session = tiers.private_session
        self._session_namespaces: set[str] = set()
        self._written: set[str] = set()
        self._greeted_with, self._greeted_at = 0, 0.0
        self._connections = connections
        self._index: SearchIndex | None = None
        lasting = location.postgres is not None or location.path is not None
        self._saving = Schedule(tiers.shared.sql, self.settings, enabled=lasting)
        self._background = Background(self.counters, self.failing)
        self._background.start(
            Job("flush", tiers.usage.flush_in_background, self.settings.flush_interval),
            Job("nudge", self.shared.nudge, self.settings.flush_interval),
            Job("embed", embedding.catch_up, _EMBED_INTERVAL),
            Job("index", self._tend_indexes, _EMBED_INTERVAL),
            Job("report", self.reporter.publish, self.settings.report_interval),
            Job("upkeep", self._tend, self.settings.sweep_interval),
        )

    @classmethod
    async def open(
        cls,
        location: Location,
        embedder: EmbedderChoice,
        clock: Callable[[], float],
        settings: Settings,
        own_session: str | None,
    ) -> "Runtime":
        if settings.vector_index != "exact":
            from continuum.search.vectors.choice import factory

            factory(settings.vector_index)  # a wrong setting is refused now, not at a search
        counters: Counter[str] = Counter()
        async with AsyncExitStack() as connections:
            link = None
            if location.redis is not None:
                from continuum.stores.redis.connection import RedisLink

                link = RedisLink(location.redis, settings, counters)
                connections.push_async_callback(link.close)
            driver = await _connect(location, settings, counters)
            connections.push_async_callback(driver.close)
            store_id = await migrate(driver)
            sql = await SqlStore.open(driver, clock, settings)
            redis = None if link is None else RedisStore(link, store_id, clock)
            shared = SharedStores(sql, redis, settings)
            await _greet(shared)
            embedding = Embedding(shared, settings, counters)
            connections.callback(embedding.close)
            await embedding.open(embedder)
            opened = connections.pop_all()
            return cls(shared, embedding, settings, counters, own_session, location, opened)

    @property
    def index(self) -> "SearchIndex":
        if self._index is None:
            from continuum.search.indexes import SearchIndex  # numpy is slow to import

            self._index = SearchIndex(
                self.shared,
                self.tiers.fast,
                self.embedding,
                self._saving,
                self.settings,
                self.counters,
            )
        return self._index

    def _after_change(self, records: Sequence[Record | None]) -> None:
        self._saving.note(records)
        if self._index is not None and (record := next(filter(None, records), None)):
            self._index.stir(record.namespace)

    async def _tend_indexes(self) -> None:
        if self._index is not None:
            await self._index.tend()
        await self._saving.save_in_a_pause()

    async def settle_indexes(self) -> None:
        """Do now what the search indexes would wait for a lull to do."""
        if self._index is not None:
            await self._index.tend(now=True)
        await self._saving.save()

    @property
    def backend(self) -> str:
        dialect = self.shared.sql.driver.dialect
        return dialect if self.shared.redis is None else f"{dialect}+redis"

    @property
    def degraded(self) -> tuple[str, ...]:
        driver, redis = self.shared.sql.driver, self.shared.redis
        parts = {
            driver.dialect: driver.down,
            "redis": redis is not None and redis.link.breaker.down,
            "embedder": self.embedding.failing,
        }
        return (*(name for name, down in parts.items() if down), *sorted(self.failing))

    def check(self) -> None:
        if self.closed:
            raise ContinuumError("This memory is closed.")

    async def ready_to_write(self) -> None:
        self.check()
        if self.streams.starting:
            await self.streams.started()

    async def _after_write(self, namespace: str, draft_bytes: int) -> None:
        self._written.add(namespace)
        self.embedding.pending.add(namespace)
        if self._own_session is not None and self.tiers.private_session is None:
            self._session_namespaces.add(namespace)
        if self.streams.open:
            self.streams.wake()
        if draft_bytes > self.settings.medium_bytes:
            try:
                await self.upkeep.evict(namespace)
            except (TierUnavailable, OutcomeUnknown) as error:
                # The write itself has landed, and the next one evicts again.
                self.counters["eviction_failures"] += 1
                log.warning("the full medium tier could not be trimmed", error)

    async def erase(self, erasure: Erasure, deed: Deed | None = None) -> Erased:
        private = erasure.field == "scope" and erasure.name == self.tiers.private_session
        erased = await self.upkeep.erase(erasure, deed, shared=not private)
        self.embedding.forget(erasure.namespace)
        if erasure.field == "namespace":
            self.shared.sql.tenants.forget(erasure.namespace)
        self.streams.wake()
        return erased

    async def _tend(self) -> None:
        """Keep this process's own buffers and feeds bounded, with or without a coordinator."""
        self.tiers.fast.expire(self.clock())
        await self.upkeep.tombstones.announce_old_drafts()
        await self._greet_again()
        await self.embedding.follow()
        await self.shared.sql.tenants.follow()
        for namespace in list(self._written):
            self._written.discard(namespace)
            await self.upkeep.trim(namespace)

    async def _greet_again(self) -> None:
        """With no new stamp to report, only now and then, in case Redis has lost the last."""
        now, seen = self.clock(), self.shared.sql.stamper.seen
        if seen != self._greeted_with or now - self._greeted_at > _IDLE_GREETING:
            await _greet(self.shared)
            self._greeted_with, self._greeted_at = seen, now

    async def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        async with self._connections:
            try:
                await self.streams.close()
                self.embedding.stop()
                self._saving.stop()
                if self._index is not None:
                    self._index.stop()
                await self._background.stop(_GRACE)
                await self.embedding.wind_up()
                await self._finish()
            finally:
                await self.tiers.usage.close()
                self.tiers.fast.close()
                if self._index is not None:
                    self._index.close()

    async def _finish(self) -> None:
        if self.writer.running:
            await asyncio.wait(self.writer.running)
        try:
            for namespace in {owner.namespace for owner, _ in self.tiers.fast.earned}:
                await self.tiers.hooks.before_drop(namespace)
            await self.tiers.usage.flush()
            await self.shared.nudge()
            await self.reporter.withdraw()
            for namespace in self._session_namespaces:
                await self.upkeep.erase(Erasure(namespace, "scope", self._own_session or ""))
        except (TierUnavailable, OutcomeUnknown) as error:
            # No acknowledged write is at stake, and raising would hide the caller's own error.
            log.warning("closed without saving read counts or ending the session", error)
            return
        try:
            await self._saving.save_before_closing()
        except (TierUnavailable, OutcomeUnknown) as error:
            log.warning("closed without saving a search index; a later process will", error)


async def _greet(shared: SharedStores) -> None:
    """After a restore, move the sequence past the stamps that Redis has seen."""
    if shared.redis is not None:
        with suppress(TierUnavailable):
            seen = stamps.sequence_of(shared.sql.stamper.seen)
            if (top := await shared.redis.greet(seen)) > seen:
                await shared.sql.stamp(past=shared.sql.stamper.fresh(top))
