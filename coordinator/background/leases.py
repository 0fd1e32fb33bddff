"""Leases, which keep two workers from doing the same job at the same time.

They only save work. Safety does not rest on them: each move is conditional, and clears its entry's
flag in the same commit.
"""

import asyncio
import itertools
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from continuum.engine.storage import Storage
from coordinator.background.jobs import NamespaceJob

RENEWALS_A_LEASE = 6


class Leases:
    """One worker's leases, kept in the store's registry."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._registry = storage.registry
        self._holder = os.urandom(6).hex()
        self._attempts = itertools.count()

    @asynccontextmanager
    async def on_piece(self, job: NamespaceJob, namespace: str) -> AsyncIterator[bool]:
        """Try for the lease on one piece of a job, and yield whether this worker has it."""
        section, settings = f"lease:{job.name}", self._storage.settings
        if job.periodic:
            # It is left to expire, so that all workers together do the job once an interval.
            # The holder is new each time, or this worker could renew its own lease early.
            holder = f"{self._holder}-{next(self._attempts)}"
            yield await self._registry.claim(section, namespace, holder, job.interval(settings))
        elif await self._registry.claim(section, namespace, self._holder, settings.lease_ttl):
            try:
                yield True
            finally:
                await self._registry.drop(section, namespace, self._holder)
        else:
            yield False

    async def run_alone(
        self, name: str, start: Callable[[], Awaitable[int]], stopping: asyncio.Event
    ) -> int:
        """Do long work unless another worker is doing it, and return its count.

        The lease is renewed meanwhile. If it is lost, or `stopping` is set, the work is cancelled.
        """
        ttl, lease = self._storage.settings.lease_ttl, ("lease", name, self._holder)
        if not await self._registry.claim(*lease, ttl):
            return 0
        work = asyncio.ensure_future(start())
        stopped = asyncio.create_task(stopping.wait())
        try:
            while not (work.done() or stopped.done()) and await self._registry.claim(*lease, ttl):
                await asyncio.wait(
                    [work, stopped],
                    timeout=ttl / RENEWALS_A_LEASE,
                    return_when=asyncio.FIRST_COMPLETED,
                )
            return work.result() if work.done() else 0
        finally:
            stopped.cancel()
            work.cancel()
            # The lease goes only once the work has really ended.
            await asyncio.wait([work, stopped])
            await self._registry.drop(*lease)
