"""Every namespace at once, in a number of statements that does not grow with them."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from continuum.engine.process_reports import Report
from continuum.engine.runtime import Runtime
from continuum.model.entry import Heat, Stats, Tier
from continuum.model.errors import TierUnavailable
from continuum.model.record import Record, Todo, digest
from continuum.stores.sql.queries.fleet import OwnerLoad

__all__ = ["Count", "FleetCounts", "OwnerLoad"]

_LONGEST_LINE = 3200  # characters; no line of a prompt shows more of an entry


@dataclass
class Count:
    """One namespace. A draft that SQL does not hold counts beside the entry that it shadows.

    `commits` changes whenever its durable entries do. `waiting` counts the entries that wait to be
    promoted or searched for themes.
    """

    commits: int = 0
    cells: Counter[tuple[str, str]] = field(default_factory=Counter)
    moves: dict[str, int] = field(default_factory=dict)
    unembedded: int = 0
    waiting: int = 0
    processes: list[Report] = field(default_factory=list)


class FleetCounts:
    """Counts of entries, moves and processes, by namespace.

    Where a call takes `only`, that is one namespace, and None means all.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._fleet = runtime.shared.sql.fleet
        self._now = runtime.clock

    async def counts(self, only: str | None) -> dict[str, Count]:
        runtime = self._runtime
        runtime.check()
        await runtime.shared.sql.tenants.follow()
        counts: dict[str, Count] = defaultdict(Count)
        for namespace, commits in (await self._fleet.commits(only)).items():
            counts[namespace].commits = commits
        # A namespace that has only been read, or has only new fast entries, is not in SQL.
        for namespace in [only] if only else runtime.reporter.namespaces():
            counts.setdefault(namespace, Count())
        for cell in await self._fleet.census(only, self._now()):
            count = counts[cell.namespace]
            count.cells[cell.tier, cell.heat] += cell.entries
            if cell.todo & Todo.EMBED and runtime.embedding.name:
                count.unembedded += cell.entries
            if cell.todo & (Todo.PROMOTE | Todo.THEME):
                count.waiting += cell.entries
        for namespace, moves in (await self._fleet.tallies(only)).items():
            counts[namespace].moves = moves
        await self._add_redis(counts)
        await self._add_processes(counts)
        return dict(counts)

    async def _add_redis(self, counts: dict[str, Count]) -> None:
        redis = self._runtime.shared.redis
        if redis is None:
            return
        with suppress(TierUnavailable):  # `degraded` then names Redis
            for namespace, drafts in (await redis.count(list(counts))).items():
                # Redis has copies of the drafts that SQL holds. A draft is hot until it idles.
                cells = counts[namespace].cells
                in_sql = sum(cells[Tier.MEDIUM, heat] for heat in Heat)
                cells[Tier.MEDIUM, Heat.HOT] += max(0, drafts - in_sql)

    async def _add_processes(self, counts: dict[str, Count]) -> None:
        processes = await self._runtime.reporter.of_all_processes()
        by_digest = {digest(namespace): count for namespace, count in counts.items()}
        for reports in processes:
            for name in reports.keys() & by_digest.keys():
                count, report = by_digest[name], reports[name]
                count.processes.append(report)
                count.cells.update({(Tier.FAST, heat): n for heat, n in report.fast.items()})

    def stats(self, count: Count) -> Stats:
        """The count in the shape of `memory.stats()`, without the process's counters or a cycle."""
        cells = {str(t): {str(heat): count.cells[t, heat] for heat in Heat} for t in Tier}
        return Stats(
            entries=count.cells.total(),
            tiers={tier: sum(row.values()) for tier, row in cells.items()},
            heat={str(heat): sum(row[heat] for row in cells.values()) for heat in Heat},
            cells=cells,
            moves=count.moves,
            counters={},
            cycle=0,
            unembedded=count.unembedded,
            backend=self._runtime.backend,
            embedder=self._runtime.embedding.name,
            degraded=self._runtime.degraded,
        )

    async def growth(self, only: str | None, seconds: float) -> dict[str, int]:
        """How many of the durable entries were created in the last `seconds`."""
        return await self._fleet.growth(only, self._now() - seconds)

    async def hot_loads(self, namespaces: list[str]) -> list[OwnerLoad]:
        return await self._fleet.hot_loads(namespaces, self._now(), _LONGEST_LINE)

    async def hot(self, loads: list[OwnerLoad], each: int) -> list[Record]:
        """Up to `each` hot entries of these owners, with as much text as a prompt's line shows."""
        return await self._fleet.hot(loads, self._now(), _LONGEST_LINE + 1, each)
