"""Every background job, declared once. `JobRunner` runs the table `JOBS`.

To add a job, write the function that does one bounded piece of it, and add a row to the table.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from continuum.engine.graph_host import collect_nodes
from continuum.engine.storage import Storage
from continuum.model.record import Todo
from continuum.model.settings import Settings
from coordinator.budget import TokenCounter
from coordinator.heat import cycle
from coordinator.judging.queue import Queue
from coordinator.promotion import tiers
from coordinator.promotion.detection import Detection

_EMBED_SAMPLE = 64
_SWEEPS_A_STORE_JOB = 10


@dataclass
class JobContext:
    """What a job needs of the process that runs it.

    Attributes:
        since: When the process began its background work.
        themes_lock: Held while themes are looked for. A coordinator's `promote()` looks for them
            too, and must report every move that it asked for.
    """

    storage: Storage
    since: float
    count_tokens: TokenCounter
    judging: Queue | None = None
    themes_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def of(self, namespace: str) -> "JobContext":
        """The same, with the settings that hold in this namespace."""
        return replace(self, storage=self.storage.of(namespace))


@dataclass(frozen=True)
class NamespaceJob:
    """Work that is done in one namespace at a time.

    Attributes:
        name: How logs, `stats().degraded` and a worker's status name it.
        piece: Does a bounded piece of the work in a namespace, and counts the entries that it
            handled. It is called again until it gives 0.
        interval: The seconds from one round to the next.
        flag: The mark on entries that wait for this job. One query finds their namespaces.
        polled: Whether it can have work that no flag in SQL shows, so that a namespace must be
            asked after it has changed.
        periodic: Whether one piece an interval is all that a namespace needs, whatever it counts.
        in_coordinator: Whether a coordinator runs it too. A worker runs every job.
        needs_judge: Whether only a process that has a judge runs it.
        feeds: The jobs that it makes work for, though they come before it in the table.
    """

    name: str
    piece: Callable[[JobContext, str], Awaitable[int]]
    interval: Callable[[Settings], float] = lambda settings: settings.promote_interval
    flag: Todo | None = None
    polled: bool = False
    periodic: bool = False
    in_coordinator: bool = True
    needs_judge: bool = False
    feeds: tuple["NamespaceJob", ...] = ()


@dataclass(frozen=True)
class StoreJob:
    """Long work on the whole store, which only workers do, and one of them at a time."""

    name: str
    work: Callable[[JobContext], Awaitable[int]]
    interval: Callable[[Settings], float] = lambda settings: (
        settings.sweep_interval * _SWEEPS_A_STORE_JOB
    )


async def _promote(context: JobContext, namespace: str) -> int:
    return await tiers.promote_page(context.storage, namespace, context.since)


async def _find_themes(context: JobContext, namespace: str) -> int:
    async with context.themes_lock:
        return await Detection(context.storage, namespace).progress()


async def _drain_backlog(context: JobContext, namespace: str) -> int:
    return await cycle.drain(context.storage, namespace, context.count_tokens)


async def _sweep(context: JobContext, namespace: str) -> int:
    storage = context.storage
    # What has earned promotion gets it first, or the sweep could take it.
    await storage.flush(namespace)
    await tiers.promote_shared(storage, namespace, context.since, lapsed_only=True)
    swept = await storage.sweep(namespace, thorough=False)
    await collect_nodes(storage, namespace)
    return swept


async def _embed(context: JobContext, namespace: str) -> int:
    storage = context.storage
    before = await storage.waiting(namespace, Todo.EMBED, _EMBED_SAMPLE)
    count = await storage.embed(namespace)
    if not count:
        return 0
    # Entries that lapsed keep their flag until a sweep, and must not count as progress.
    after = await storage.waiting(namespace, Todo.EMBED, _EMBED_SAMPLE)
    return 0 if after == before else count


async def _judge(context: JobContext, namespace: str) -> int:
    return 0 if context.judging is None else await context.judging.piece(namespace, Todo.JUDGE)


async def _summarise(context: JobContext, namespace: str) -> int:
    return 0 if context.judging is None else await context.judging.piece(namespace, Todo.SUMMARY)


# These rows have names because a coordinator also runs them on request, and on exit.
# Promotion, like embedding, is polled for the drafts that Redis holds.
PROMOTE = NamespaceJob("promote", _promote, flag=Todo.PROMOTE, polled=True)
# A theme makes its members glacial, and those that are validated can then rise again.
THEMES = NamespaceJob("themes", _find_themes, flag=Todo.THEME, feeds=(PROMOTE,))
SWEEP = NamespaceJob(
    "sweep", _sweep, lambda settings: settings.sweep_interval, polled=True, periodic=True
)

# In the order in which `Worker.run_once` does them.
JOBS: tuple[NamespaceJob | StoreJob, ...] = (
    PROMOTE,
    THEMES,
    NamespaceJob("backlog", _drain_backlog, polled=True),
    SWEEP,
    # An open memory embeds what it writes itself, so a coordinator has no need of this one.
    NamespaceJob("embed", _embed, flag=Todo.EMBED, polled=True, in_coordinator=False),
    NamespaceJob("judge", _judge, flag=Todo.JUDGE, needs_judge=True),
    NamespaceJob("summaries", _summarise, flag=Todo.SUMMARY, needs_judge=True),
    StoreJob("renew", lambda context: context.storage.renew_vectors()),
    StoreJob("indexes", lambda context: context.storage.build_indexes()),
)
