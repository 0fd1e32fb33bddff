"""Which namespaces a job is due in. While nothing changes, none is, and finding out is cheap."""

import asyncio
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from continuum import TierUnavailable
from continuum.engine.storage import Storage
from coordinator.background.jobs import NamespaceJob
from coordinator.background.pieces import Rota, Served

_PERIODIC_POLLS = 8  # how many times more namespaces a round of a periodic job takes
_FEW = 32  # namespaces, which are asked about by name
# Work can be missed, as when a process dies between a write to Redis and its nudge. So a few
# namespaces get a look without cause in each sweep interval, though none more than once an hour.
_SPOT_CHECKS = 4
_HOUR = 3600.0


class _JobState:
    """What the schedule remembers for one job."""

    def __init__(self) -> None:
        self.changed: set[str] = set()  # since its last round
        self.news = False
        self.to_poll: dict[str, None] = {}  # in order of arrival
        self.pull = 0  # the number of the last `_pull` that it has seen
        # Entries can stay flagged, as when the embedder fails. They are tried ever less often.
        self.flagged: set[str] = set()
        self.retry_at = -math.inf
        self.retry_pause = 0.0


class DueNamespaces:
    """The schedule of a job runner: for each job, the namespaces that may have work for it.

    `served` are the namespaces to look after, or None for all.
    `polled` is how many of them a round may ask for work that no flag in SQL shows.
    """

    def __init__(
        self, storage: Storage, jobs: Iterable[NamespaceJob], served: Served | None, polled: int
    ) -> None:
        self._storage = storage
        self._watch = storage.watch()
        self._served = served
        self._polled = polled
        self._states = {job: _JobState() for job in jobs}
        self._pulling = asyncio.Lock()
        self._pulls = 0
        self._lapses: dict[str, float] = {}
        self._spot_checks = Rota(_SPOT_CHECKS, self._every)
        self._checked: dict[str, float] = {}
        self._started = storage.now()

    async def due(self, job: NamespaceJob) -> list[str]:
        """Where to run the job now. Call `again` for any namespace in which that did not work."""
        own = self._states[job]
        await self._catch_up(own)
        due = await self._flagged(job, own)
        if job.periodic:
            due += await self._to_sweep()
        own.changed = set()
        most = self._polled * _PERIODIC_POLLS if job.periodic else self._polled
        for namespace in list(islice(own.to_poll, most)):
            del own.to_poll[namespace]
            due.append(namespace)
        return list(dict.fromkeys(due))

    def again(self, job: NamespaceJob, namespace: str) -> None:
        self._states[job].to_poll[namespace] = None

    @contextmanager
    def attempt(self, job: NamespaceJob, namespace: str) -> Iterator[None]:
        """If the block fails, the job is due in the namespace `again`."""
        try:
            yield
        except BaseException:
            self.again(job, namespace)
            raise

    def has_news(self, job: NamespaceJob) -> bool:
        """Whether any namespace has changed since this was last asked for the job."""
        own = self._states[job]
        news, own.news = own.news, False
        return news

    async def swept(self, job: NamespaceJob, namespace: str) -> None:
        """Come back when one of its drafts in Redis has expired."""
        try:
            lapse = await self._watch.next_lapse(namespace)
        except TierUnavailable:  # so the sweep has left Redis out, and `stats` shows the fault
            self.again(job, namespace)
            return
        if lapse < math.inf:
            self._lapses[namespace] = lapse

    async def flagged(self, job: NamespaceJob) -> list[str]:
        """Every namespace in which SQL shows work for the job. One query finds them all."""
        if job.periodic:
            return self._only_served(await self._watch.to_sweep())
        if job.flag is None:
            return []
        if self._served is not None and len(self._served) == 1:
            return list(self._served)  # asking it costs less than asking about all
        return self._only_served(await self._storage.sql.queues.namespaces_with(job.flag))

    def read_drafts(self) -> set[str]:
        """Where this process's own reads may have earned a draft in Redis its promotion."""
        return self._watch.take_read_drafts(self._served)

    def _only_served(self, namespaces: Iterable[str]) -> list[str]:
        return [name for name in namespaces if self._served is None or name in self._served]

    async def _catch_up(self, own: _JobState) -> None:
        """Ask what has changed, unless another job has asked since this one's last round."""
        async with self._pulling:
            if own.pull == self._pulls:
                await self._pull()
                self._pulls += 1
            own.pull = self._pulls

    async def _pull(self) -> None:
        served = self._served
        few = served is not None and len(served) <= _FEW
        changed = self._only_served(await self._watch.changed(served if few else None))
        if served is not None:  # these may hold work from before they were served
            changed += filter(self._watch.in_use, served.take_new())
        for job, each in self._states.items():
            each.changed.update(changed)
            each.news = each.news or bool(changed)
            # Without Redis, a job's flag shows all of its work.
            if job.polled and (job.flag is None or self._watch.has_redis):
                each.to_poll.update(dict.fromkeys(changed))

    async def _flagged(self, job: NamespaceJob, own: _JobState) -> list[str]:
        now, settings = time.monotonic(), self._storage.settings
        retrying = own.retry_at <= now
        if job.flag is None or not (own.changed or retrying):
            return []
        flagged = await self.flagged(job)
        if not retrying:
            # What has changed may fail too, and should not wait out a long pause.
            own.retry_pause = min(own.retry_pause, settings.sweep_interval)
            own.retry_at = min(own.retry_at, now + own.retry_pause)
            return [name for name in flagged if name in own.changed]
        unchanged = own.flagged >= set(flagged)
        own.retry_pause = min(_HOUR, 2 * own.retry_pause) if unchanged else 0.0
        own.retry_pause = max(own.retry_pause, job.interval(settings))
        own.flagged, own.retry_at = set(flagged), now + own.retry_pause
        return flagged

    async def _to_sweep(self) -> list[str]:
        now = self._storage.now()
        due = self._only_served(await self._watch.to_sweep())
        for namespace in await self._spot_checks.next():
            if now - self._checked.get(namespace, self._started) >= _HOUR:
                self._checked[namespace] = now
                for job in self._states:
                    self.again(job, namespace)
        lapsed = [name for name, lapse in self._lapses.items() if lapse <= now]
        for namespace in lapsed:
            del self._lapses[namespace]
        return due + lapsed

    async def _every(self) -> list[str]:
        return await self._storage.namespaces() if self._served is None else list(self._served)
