"""Repeating jobs in one owned task, so that no cancel scope spans the caller's code."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from continuum.support import log


class Job:
    """Runs `work` every `interval` seconds, and sooner when woken."""

    def __init__(self, name: str, work: Callable[[], Awaitable[object]], interval: float) -> None:
        self.name = name
        self.work = work
        self.interval = interval
        self.woken = asyncio.Event()

    def wake(self) -> None:
        self.woken.set()


class Background:
    """Repeats jobs. One that fails is counted, named in `failing`, and tried again."""

    def __init__(self, counters: Counter[str], failing: set[str]) -> None:
        self._counters = counters
        self._failing = failing
        self._task: asyncio.Task[None] | None = None
        self._jobs: tuple[Job, ...] = ()
        self._stopping = False

    def start(self, *jobs: Job) -> None:
        self._jobs = jobs
        self._stopping = False
        self._task = asyncio.get_running_loop().create_task(self._run(), name="continuum")

    async def stop(self, grace: float) -> None:
        """Give running jobs `grace` seconds to finish, then cancel them."""
        task, self._task = self._task, None
        if task is None:
            return
        self._stopping = True
        for job in self._jobs:
            job.wake()
        try:
            await asyncio.wait([task], timeout=grace)
        finally:
            task.cancel()
        await asyncio.wait([task])

    async def _run(self) -> None:
        if self._stopping:  # closed before the loop had a turn, as a one-shot command is
            return
        async with asyncio.TaskGroup() as group:
            for job in self._jobs:
                group.create_task(self._repeat(job))

    async def _repeat(self, job: Job) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(job.interval):
                    await job.woken.wait()
            if self._stopping:
                return
            job.woken.clear()
            try:
                await job.work()
            except Exception as error:  # a job's fault must not end the others
                self._counters[f"{job.name}_failures"] += 1
                if job.name not in self._failing:
                    log.warning("a background job failed and will be retried", error, job=job.name)
                self._failing.add(job.name)
            else:
                self._failing.discard(job.name)
