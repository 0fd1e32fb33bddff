"""The worker: background work for all namespaces, shared with other workers through the store."""

import os
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from continuum import ContinuumMemory, InvalidInput, TierUnavailable
from continuum.memory import inside
from continuum.model import checks
from continuum.support.jobs import Background, Job
from coordinator.background import heartbeat
from coordinator.background.heartbeat import WorkerStatus
from coordinator.background.jobs import JobContext
from coordinator.background.leases import RENEWALS_A_LEASE
from coordinator.background.runner import JobRunner
from coordinator.budget import TokenCounter, estimate_tokens
from coordinator.judging.queue import queue_for
from coordinator.judging.verdicts import Judge

_GRACE = 8.0  # under the ten seconds that container runtimes allow after SIGTERM


class Worker:
    """Promotes, finds patterns, embeds, drains backlogs and sweeps, in every namespace.

    Any number of workers can share a store.

    Args:
        memory: An open memory, with the same embedder and settings as the applications'.
        name: Its name in `coordinator.workers()`. By default, the host and the process id.
        count_tokens: Counts the tokens in a text, for the budget of the hot set.
        judge: As for `MemoryCoordinator`. The default is the setting `judge`.

    Raises:
        InvalidInput: `memory` is not an open `ContinuumMemory`, or `name` is not a valid name.
    """

    def __init__(
        self,
        memory: ContinuumMemory,
        *,
        name: str | None = None,
        count_tokens: TokenCounter = estimate_tokens,
        judge: Judge | str | None = None,
    ) -> None:
        if not isinstance(memory, ContinuumMemory):
            raise InvalidInput("memory must be an open ContinuumMemory.")
        self._storage = inside(memory)[0]
        judging = queue_for(self._storage, judge)
        self._context = JobContext(self._storage, self._storage.now(), count_tokens, judging)
        default = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
        self.name = default if name is None else checks.name("name", name)
        self._done: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._failing: set[str] = set()
        self._runners: set[JobRunner] = set()
        self._stopped_early = False

    @property
    def status(self) -> WorkerStatus:
        """What this worker has done so far, and which of its jobs are failing."""
        return WorkerStatus(
            self.name,
            datetime.fromtimestamp(self._context.since, UTC),
            datetime.fromtimestamp(self._storage.now(), UTC),
            dict(+self._done),
            self._failures.total(),
            tuple(sorted({*self._failing, *self._storage.inspection.degraded})),
        )

    async def run(self) -> None:
        """Work until `stop`. A job that fails is logged, shown in `status`, and tried again.

        Raises:
            TierUnavailable: The store could not be reached at the start.
        """
        if self._stopped_early:
            self._stopped_early = False
            return
        settings = self._storage.settings
        background = Background(self._failures, self._failing)
        with self._new_runner() as runner:
            await self._beat()
            beat = Job("heartbeat", self._beat, settings.lease_ttl / RENEWALS_A_LEASE)
            jobs = [*runner.repeating(), beat]
            background.start(*jobs)
            for job in jobs:
                job.wake()
            try:
                await runner.stopping.wait()
            finally:
                runner.stopping.set()  # this task may have been cancelled instead
                await background.stop(_GRACE)
                with suppress(TierUnavailable):  # the heartbeat then expires by itself
                    await heartbeat.leave(self._storage, self.status)

    async def run_once(self) -> None:
        """Do all the work that is waiting now. A `stop` from before the call does not end it.

        Raises:
            ContinuumError: The first fault of any job, after the rest of the work has been done.
        """
        with self._new_runner() as runner:
            await runner.finish_all()

    def stop(self) -> None:
        """Make `run` or `run_once` finish the pieces in hand, and return.

        If neither is under way, the next `run` returns at once, since its task may have been
        created and not yet begun.
        """
        self._stopped_early = not self._runners
        for runner in self._runners:
            runner.stopping.set()

    @contextmanager
    def _new_runner(self) -> Iterator[JobRunner]:
        runner = JobRunner(self._context, in_worker=True, done=self._done)
        self._runners.add(runner)
        try:
            yield runner
        finally:
            self._runners.discard(runner)

    async def _beat(self) -> None:
        await heartbeat.beat(self._storage, self.status)
