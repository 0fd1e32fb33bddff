"""The job runner: it runs the table in `jobs.py`, for a coordinator and for a worker alike."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from functools import partial

from continuum.support.jobs import Job
from coordinator.background.due import DueNamespaces
from coordinator.background.jobs import JOBS, JobContext, NamespaceJob, StoreJob
from coordinator.background.leases import Leases
from coordinator.background.pieces import RoundRobin, Served, after, each

# How many namespaces a round asks for work, beside those that are known to have some.
_POLLED_BY_WORKER = 64
_POLLED_BY_COORDINATOR = 16
_WORKER_ROUND = 1.0  # seconds after which a busy job looks for namespaces that are new to it
_COORDINATOR_SHARE = 0.25  # of a job's interval


class JobRunner:
    """Finds the namespaces in which each job is due, and gives them turns at it.

    A worker takes a lease on each piece, and goes on until nothing is left. A coordinator shares
    its event loop with the application, so it works for only a part of each interval.

    Args:
        in_worker: Whether the process is a worker.
        served: The namespaces to look after, or None for all.
        done: Where the entries that each job handles are counted.
        own_rounds: What to call in place of a job's usual round.
    """

    def __init__(
        self,
        context: JobContext,
        *,
        in_worker: bool,
        served: Served | None = None,
        done: Counter[str] | None = None,
        own_rounds: Mapping[NamespaceJob, Callable[[], Awaitable[None]]] | None = None,
    ) -> None:
        self.context = context
        self.stopping = asyncio.Event()
        self._storage = context.storage
        self._in_worker = in_worker
        self._done = Counter[str]() if done is None else done
        self._own_rounds = own_rounds or {}
        self._leases = Leases(context.storage)
        self._jobs = [job for job in JOBS if self._can_run(job)]
        in_namespaces = [job for job in self._jobs if isinstance(job, NamespaceJob)]
        self._turns = {job: RoundRobin(partial(self._turn, job)) for job in in_namespaces}
        polled = _POLLED_BY_WORKER if in_worker else _POLLED_BY_COORDINATOR
        self.schedule = DueNamespaces(context.storage, in_namespaces, served, polled)

    def _can_run(self, job: NamespaceJob | StoreJob) -> bool:
        if isinstance(job, StoreJob):
            return self._in_worker
        if job.needs_judge and self.context.judging is None:
            return False
        return self._in_worker or job.in_coordinator

    def repeating(self) -> list[Job]:
        """Each job at its interval, for a `Background` to repeat."""
        settings = self._storage.settings
        return [Job(job.name, partial(self.run, job), job.interval(settings)) for job in self._jobs]

    async def run(self, job: NamespaceJob | StoreJob) -> None:
        """Do what is due of one job."""
        if self._storage.closed and not self._in_worker:
            return  # the application closed the memory before its coordinator
        if isinstance(job, StoreJob):
            await self._run_alone(job)
        elif job in self._own_rounds:
            await self._own_rounds[job]()
        elif job.periodic:
            await each(await self.schedule.due(job), partial(self._turn, job))
        elif self._in_worker:
            while not self.stopping.is_set() and await self._round(job, _WORKER_ROUND):
                pass
        else:
            await self._round(job, _COORDINATOR_SHARE * job.interval(self._storage.settings))

    async def finish_all(self) -> None:
        """Do every job in every namespace. A fault is raised after the rest has been done."""
        namespaces = await self._storage.namespaces()
        await self._storage.flush()
        order: list[NamespaceJob | StoreJob] = []
        for job in self._jobs:
            order.append(job)
            if isinstance(job, NamespaceJob):
                order += job.feeds
        await each(order, partial(self._finish, namespaces))

    async def piece(self, job: NamespaceJob, namespace: str) -> int:
        """Do one piece of a job now, whether or not it is due, and with no lease."""
        if self.stopping.is_set():
            return 0
        count = await job.piece(self.context.of(namespace), namespace)
        self._done[job.name] += count
        return count

    async def _finish(self, namespaces: list[str], job: NamespaceJob | StoreJob) -> None:
        if isinstance(job, StoreJob):
            await self._run_alone(job)
        elif job.periodic:
            await each(namespaces, partial(self.piece, job))
        else:
            await self._turns[job].run(namespaces, self.stopping.is_set)

    async def _round(self, job: NamespaceJob, seconds: float) -> bool:
        """Give the namespaces that are due their turns for this long. True if work is left."""
        due = await self.schedule.due(job)
        time_is_up = after(seconds)
        return await self._turns[job].run(due, lambda: self.stopping.is_set() or time_is_up())

    async def _turn(self, job: NamespaceJob, namespace: str) -> int:
        """One namespace's turn at a job. If it fails, the namespace is due again."""
        if self.stopping.is_set():
            return 0
        with self.schedule.attempt(job, namespace):
            # A look is a read and a lease is two writes, so a worker looks first.
            flag = job.flag if self._in_worker else None
            if flag is not None and not await self._storage.waiting(namespace, flag, 1):
                return 0
            lease = self._leases.on_piece(job, namespace) if self._in_worker else nullcontext(True)
            async with lease as held:
                if not held:  # its holder may die, or may have looked before the latest change
                    self.schedule.again(job, namespace)
                    return 0
                count = await self.piece(job, namespace)
            if job.periodic:
                await self.schedule.swept(job, namespace)
            return count

    async def _run_alone(self, job: StoreJob) -> None:
        if not self.stopping.is_set():
            work = partial(job.work, self.context)
            count = await self._leases.run_alone(job.name, work, self.stopping)
            self._done[job.name] += count
