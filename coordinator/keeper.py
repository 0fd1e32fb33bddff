"""The work that a coordinator and its views share: passes and sweeps, asked for or in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar

from continuum import ContinuumError, log
from continuum.background import Background, Job
from continuum.storage import Storage
from coordinator import promotion
from coordinator.prompt import TokenCounter
from coordinator.report import Moved

_GRACE = 10.0
# A promotion can fill the medium tier, whose eviction asks for a promotion first.
_in_pass: ContextVar[bool] = ContextVar("in_pass", default=False)


class Keeper:
    """`served` are the namespaces that are looked after, unless all of them are."""

    def __init__(
        self,
        storage: Storage,
        *,
        background: bool,
        all_namespaces: bool,
        count_tokens: TokenCounter,
    ) -> None:
        self._count_tokens = count_tokens
        self._storage = storage
        self._in_background = background
        self.all_namespaces = all_namespaces
        self.served: set[str] = set()
        self._since = storage.now()
        self._background = Background(storage.counters, storage.failing)
        self._passing = asyncio.Lock()
        self._release: Callable[[], None] | None = None

    def start(self) -> None:
        if self._release is not None:
            return
        settings = self._storage.settings
        self._since = self._storage.now()
        self._release = self._storage.keep(self._rescue)
        if self._in_background:
            self._background.start(
                Job("promote", self._promote_all, settings.promote_interval),
                Job("sweep", self._sweep_all, settings.sweep_interval),
            )

    async def stop(self) -> None:
        release, self._release = self._release, None
        if release is None:
            return
        try:
            await self._background.stop(_GRACE)
            await self._promote_all()
            await self._sweep_all(thorough=True)
        finally:
            release()

    async def namespaces(self, own: Iterable[str]) -> list[str]:
        if not self.all_namespaces:
            return sorted(own)
        earned = (record.namespace for record in self._storage.earned())
        return sorted({*own, *earned, *await self._storage.namespaces()})

    async def promote(self, namespace: str) -> list[Moved]:
        """One pass of every tier rule. The slower tiers go first, so nothing climbs twice."""
        async with self._passing:
            token, release = _in_pass.set(True), None
            if self._release is None:  # not entered, so nothing has marked what was read enough
                release = self._storage.keep(self._rescue)
            try:
                await self._storage.flush()
                moves = await promotion.promote_shared(self._storage, namespace, self._since)
                return moves + await promotion.promote_fast(self._storage, namespace)
            finally:
                _in_pass.reset(token)
                if release is not None:
                    release()

    async def _rescue(self, namespace: str) -> None:
        if not _in_pass.get():
            await self.promote(namespace)

    async def _promote_all(self) -> None:
        if not self._storage.closed:
            await self._storage.refresh_stamp()
            earned = {record.namespace for record in self._storage.earned()}
            await self._each(await self.namespaces(self.served | earned), self.promote)

    async def sweep(self, namespace: str, *, thorough: bool) -> int:
        """What has earned promotion gets it first, or the sweep could take it."""
        await self._storage.flush()
        await promotion.promote_shared(self._storage, namespace, self._since, lapsed_only=True)
        return await self._storage.sweep(namespace, thorough=thorough)

    async def _sweep_all(self, *, thorough: bool = False) -> None:
        if not self._storage.closed:
            namespaces = await self.namespaces(self.served)
            await self._each(namespaces, lambda name: self.sweep(name, thorough=thorough))

    async def _each(self, namespaces: list[str], work: Callable[[str], Awaitable[object]]) -> None:
        """A fault in one namespace is raised only after the others have had their turn."""
        first: ContinuumError | None = None
        for namespace in namespaces:
            try:
                await work(namespace)
            except ContinuumError as error:
                if first is not None:
                    log.warning("another namespace failed in the same pass", error)
                first = first or error
            await asyncio.sleep(0)
        if first is not None:
            raise first
