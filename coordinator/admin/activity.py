"""What is going on in a namespace: its processes, its recent moves, and what expires next."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from continuum import ContinuumMemory, Entry, Stats, Tier
from continuum.engine.inspection import Flow
from continuum.engine.process_reports import Report
from continuum.memory import inside
from continuum.model.record import Todo
from coordinator.background import heartbeat
from coordinator.background.heartbeat import WorkerStatus
from coordinator.coordinator import MemoryCoordinator, token_counter
from coordinator.heat import cycle
from coordinator.heat.cycle import CycleReport


class Activity:
    """The processes, workers and recent moves of one view's namespace."""

    def __init__(self, memory: ContinuumMemory) -> None:
        self._memory = memory
        self._storage = inside(memory)[0]
        self._namespace = memory.namespace

    def now(self) -> datetime:
        """By the store's clock."""
        return datetime.fromtimestamp(self._storage.now(), UTC)

    async def processes(self) -> list[Report]:
        return await self._storage.inspection.reports(self._namespace)

    async def begun(self) -> bool:
        """Whether a namespace that has no shared entries shows any other sign of use."""
        sql = self._storage.sql
        return bool(
            any(report.fast for report in await self.processes())
            or sql.tenants.stored.get(self._namespace)
            or await sql.audit.shows_use(self._namespace)
            or (await self._memory.graph.stats()).nodes
        )

    async def lost_workers(self) -> list[WorkerStatus]:
        """Those that fell silent in the last day, and that no new worker has replaced."""
        return await heartbeat.lost(self._storage)

    async def troubles(self) -> list[str]:
        """A sentence on each worker, or process in this namespace, that is lost or failing."""
        return await self.worker_troubles() + process_troubles(await self.processes())

    async def worker_troubles(self) -> list[str]:
        sentences = [
            f"The worker {worker.name} has stopped reporting: start another."
            for worker in await self.lost_workers()
        ]
        for worker in await heartbeat.running(self._storage):
            if failing := ", ".join(worker.failing):
                sentences.append(f"Failing in the worker {worker.name}: {failing}.")
        return sentences

    async def flows(self) -> list[Flow]:
        """The last day's moves, a minute at a time, oldest first."""
        return await self._storage.inspection.flows(self._namespace)

    async def expiring(self, limit: int) -> list[Entry]:
        """What the clock will delete, soonest first, of every profile."""
        records = await self._storage.inspection.expiring(self._namespace, limit)
        return [self._storage.entry(record) for record in records]


def with_fast_tiers(stats: Stats, processes: Iterable[Report]) -> Stats:
    """The counts of a whole namespace, with the fast entries of every process in them."""
    fast = sum((Counter(each.fast) for each in processes), Counter[str]())
    cells = stats.cells | {Tier.FAST.value: {heat: fast[heat] for heat in stats.heat}}
    tiers = {tier: sum(row.values()) for tier, row in cells.items()}
    heat = {name: sum(row[name] for row in cells.values()) for name in stats.heat}
    entries = sum(tiers.values())
    return replace(stats, cells=cells, tiers=tiers, heat=heat, entries=entries, fast_elsewhere=0)


def process_troubles(reports: Iterable[Report]) -> list[str]:
    return [
        f"Failing in process {report.process}: {', '.join(report.degraded)}."
        for report in reports
        if report.degraded
    ]


async def finish_cycle(
    coordinator: MemoryCoordinator,
    begun: CycleReport,
    progress: Callable[[int, int], object] | None = None,
) -> CycleReport:
    """Work off the backlog that `run_cycle` reported, and return a report of the whole cycle.

    It is for a process that has no background work, such as a command.
    """
    storage, viewpoint = inside(coordinator.memory)
    return await cycle.finish(storage, viewpoint, token_counter(coordinator), begun, progress)


async def unembedded(memory: ContinuumMemory, namespaces: Iterable[str]) -> int:
    """How many entries wait for their vectors, whether or not this process has a model."""
    queues = inside(memory)[0].sql.queues
    return sum([await queues.count_todo(namespace, Todo.EMBED) for namespace in namespaces])
