"""A coordinator's upkeep: its job runner, its promotion passes, and its last pass on exit."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from functools import partial

from continuum.engine.storage import Storage
from continuum.support.jobs import Background
from coordinator.background.jobs import PROMOTE, SWEEP, THEMES, JobContext
from coordinator.background.pieces import RoundRobin, Served, after, each
from coordinator.background.runner import JobRunner
from coordinator.budget import TokenCounter
from coordinator.judging.queue import Queue
from coordinator.promotion import tiers
from coordinator.promotion.detection import Detection, can_wait
from coordinator.promotion.report import Moved

_GRACE = 10.0
_CLOSING = 2.0  # seconds for themes on exit, and for sweeps; the rest waits in the store
_CLOSED_IN_FULL = 8  # the namespaces, last served, that an exit looks at without any cause


class Keeper:
    """The upkeep that a coordinator and its views share.

    Its `JobRunner` runs the jobs. Only promotion differs from a worker's, because no other process
    can reach this one's fast tier. `served` are the namespaces that it looks after, unless
    `all_namespaces` is set.
    """

    def __init__(
        self,
        storage: Storage,
        *,
        background: bool,
        all_namespaces: bool,
        count_tokens: TokenCounter,
        judging: Queue | None = None,
    ) -> None:
        self._storage = storage
        self._in_background = background
        self.all_namespaces = all_namespaces
        self.served = Served()
        self.runner = JobRunner(
            JobContext(storage, storage.now(), count_tokens, judging),
            in_worker=False,
            served=None if all_namespaces else self.served,
            own_rounds={PROMOTE: self._promotion_round},
        )
        self._schedule = self.runner.schedule
        self._background = Background(storage.counters, storage.failing)
        self._pass_lock = asyncio.Lock()
        self._attached: ExitStack | None = None  # from `start` to `stop`

    def start(self) -> None:
        if self._attached is not None:
            return
        self.runner.context.since = self._storage.now()
        self._attached = ExitStack()
        self._attached.enter_context(self._storage.promoted_by(self._promote_by_reads))
        if self._in_background:
            self._background.start(*self.runner.repeating())

    async def stop(self) -> None:
        attached, self._attached = self._attached, None
        if attached is None:
            return
        with attached:
            await self._background.stop(_GRACE)
            if not self._storage.closed:
                await self._last_pass()

    async def namespaces(self, own: Iterable[str]) -> list[str]:
        """The namespaces that a call such as `promote()` works in."""
        if not self.all_namespaces:
            return sorted(own)
        return sorted({*own, *self._with_earned_entries(), *await self._storage.namespaces()})

    async def promote(self, namespace: str) -> list[Moved]:
        """One pass of every tier rule, in which nothing climbs twice."""
        detection = Detection(self._storage.of(namespace), namespace)
        async with self.runner.context.themes_lock:
            await self._storage.flush(namespace)
            while await detection.step():
                pass
        return detection.moves + await self._promote_by_reads(namespace, detection.risen)

    async def sweep(self, namespace: str, *, thorough: bool) -> int:
        swept = await self.runner.piece(SWEEP, namespace)
        if thorough:
            swept += await self._storage.sweep(namespace, thorough=True)
        return swept

    # Promotion

    async def _promote_by_reads(self, namespace: str, spared: Collection[str] = ()) -> list[Moved]:
        """Every rule but themes, which need searches. The slower tiers go first."""
        storage, since = self._storage.of(namespace), self.runner.context.since
        async with self._pass_lock:
            with storage.hooks.promoting(), ExitStack() as stack:
                if self._attached is None:  # not started, so nothing marks what was read enough
                    stack.enter_context(storage.promoted_by(self._promote_by_reads))
                await storage.flush(namespace)
                moves = await tiers.promote_shared(storage, namespace, since, spared)
                return moves + await tiers.promote_fast(storage, namespace)

    async def _promotion_round(self) -> None:
        """Promote where the store shows work, and where this process's own reads have made some."""
        schedule = self._schedule

        async def promote(namespace: str) -> None:
            with schedule.attempt(PROMOTE, namespace):
                await self._promote_by_reads(namespace)

        # Reads flag what they have earned only once they are written.
        await self._storage.try_flush()
        due = {*await schedule.due(PROMOTE), *schedule.read_drafts(), *self._with_earned_entries()}
        try:
            if schedule.has_news(PROMOTE):
                await self._storage.refresh_stamp()
        finally:  # these are off the schedule now, and go back on it only if they fail
            await each(sorted(due), promote)

    def _with_earned_entries(self) -> set[str]:
        """The namespaces in which a fast entry has been read enough to climb."""
        return {record.namespace for record in self._storage.earned()}

    # Exit

    async def _last_pass(self) -> None:
        """Beyond the latest few namespaces, it goes only where there is known to be work."""
        schedule = self._schedule
        await self._storage.refresh_stamp()
        await self._storage.flush()  # first, since reads flag what they have earned
        latest = self.served.latest(_CLOSED_IN_FULL)
        others = self.all_namespaces or len(self.served) > len(latest)
        to_promote = {*latest, *self._with_earned_entries(), *schedule.read_drafts()}
        if others:
            to_promote.update(await schedule.flagged(PROMOTE))
        await each(sorted(to_promote), self._promote_by_reads)
        await RoundRobin(self._last_themes).run(await schedule.flagged(THEMES), after(_CLOSING))
        await each(latest, partial(self.sweep, thorough=True))
        if others:
            await RoundRobin(self._last_sweep).run(await schedule.flagged(SWEEP), after(_CLOSING))

    async def _last_themes(self, namespace: str) -> int:
        """Loading a model takes longer than a whole short process, so it is done only for cause."""
        storage = self._storage.of(namespace)
        if storage.inspection.model_unloaded() and await can_wait(storage, namespace):
            return 0
        return await self.runner.piece(THEMES, namespace)

    async def _last_sweep(self, namespace: str) -> int:
        await self.sweep(namespace, thorough=True)
        return 0  # so that it gets no second turn
