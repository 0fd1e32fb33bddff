"""What operators look at: samples and sizes of a store, its moves, and its running processes."""

import heapq
import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from continuum.engine.process_reports import Report
from continuum.engine.reader import Stack
from continuum.engine.runtime import Runtime
from continuum.model.ageing import ARCHIVED, DISUSED
from continuum.model.entry import Heat, Scope
from continuum.model.record import Life, Record, Viewpoint, digest
from continuum.stores.sql.queries import activity

_LONGEST_LINE = 1200  # about the characters of an entry that a prompt shows
_QUALIFIERS = re.compile(r".*(?:\.|::)")


class Flow(NamedTuple):
    """The moves, such as `slow>glacial`, in the minute that starts at `at`."""

    at: datetime
    moves: dict[str, int]


class HotLoad(NamedTuple):
    """An owner's hot entries. `size` is rough, and only compares one owner with another."""

    profile: str | None  # None for the shared owner, and for a session
    entries: int
    size: int


def _will_go(stack: Stack) -> bool:
    """Whether its text is lost at a deadline. A draft's may live on in the durable entry below."""
    top, bottom = stack[0], stack[-1]
    lasts = bottom.state.expires_at is None or bottom.state.life is Life.TIER
    kept = bottom.durable and lasts and bottom.content == top.content
    return top.state.expires_at is not None and not kept


class Inspection:
    """An operator's reads of one namespace at a time.

    Nothing here counts a read, or loads a whole namespace.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tiers = runtime.tiers
        self._sql = runtime.shared.sql
        self._now = runtime.clock

    # Entries

    async def sample(
        self, namespace: str, owners: Collection[str] | None, heats: Collection[Heat], size: int
    ) -> list[Record]:
        """Up to `size` of the owners' entries at these heats, evenly picked. Fewer means all."""
        await self._tiers.usage.catch_up(namespace)
        drafts = await self._tiers.drafts(namespace, owners)
        whose = None if owners is None else list(owners)
        # Twice as many, since some will have expired or lie under a draft.
        ids = await self._sql.inspection.lowest_ids(
            namespace, [heat.value for heat in heats], whose, 2 * size
        )
        if len(ids) == 2 * size:
            drafts = {name: stack for name, stack in drafts.items() if name <= ids[-1]}
        stacks = await self._tiers.shared_stacks(namespace, ids) | drafts
        tops = (stacks[name][0] for name in sorted(stacks))
        return [
            top
            for top in tops
            if top.state.heat in heats and (owners is None or top.owner.id in owners)
        ][:size]

    async def hot_loads(self, namespace: str) -> dict[str, HotLoad]:
        """By the id of each owner that has hot entries."""
        rows = await self._sql.inspection.hot_loads(namespace, _LONGEST_LINE)
        loads = {owner: HotLoad(profile, count, size) for owner, profile, count, size in rows}
        for top, *_ in (await self._tiers.drafts(namespace)).values():
            if top.state.heat is Heat.HOT:
                profile = top.profile if top.scope is Scope.PERSISTENT else None
                load = loads.get(top.owner.id, HotLoad(profile, 0, 0))
                size = load.size + min(len(top.content), _LONGEST_LINE)
                loads[top.owner.id] = HotLoad(profile, load.entries + 1, size)
        return loads

    async def newest_first(
        self, namespace: str, owners: Collection[str], *, archived: bool
    ) -> list[str]:
        """The ids of the owners' entries, or of their forgotten ones, to load a page at a time."""
        ids = await self._sql.inspection.newest_ids(namespace, list(owners))
        forgotten: set[str] = set()
        for owner in owners:
            forgotten.update(
                await self._sql.holdings.at_heats(namespace, owner, [ARCHIVED, DISUSED])
            )
        gone = set(await self._sql.inspection.gone_ids(namespace, self._now()))
        stacks = await self._tiers.drafts(namespace, owners)
        drafts = {name: stack[0] for name, stack in stacks.items()}
        if archived:
            return [name for name in dict.fromkeys(ids) if name in forgotten and name not in drafts]
        # Drafts are recent by nature, and those in Redis have no place in SQL's order.
        first = sorted(drafts, key=lambda name: drafts[name].position, reverse=True)
        left_out = forgotten | gone | drafts.keys()
        return first + [name for name in dict.fromkeys(ids) if name not in left_out]

    async def expiring(self, namespace: str, limit: int) -> list[Record]:
        """What the clock will delete, soonest first, of every profile.

        Other processes' fast tiers cannot be seen.
        """
        ids = await self._sql.queues.expiring(namespace, self._now(), limit)
        stacks = await self._tiers.shared_stacks(namespace, ids)
        stacks |= await self._tiers.drafts(namespace)
        timed = [stack[0] for stack in stacks.values() if stack and _will_go(stack)]
        return heapq.nsmallest(limit, timed, key=lambda each: (each.state.expires_at, each.key))

    async def unresolved_callers(self, viewpoint: Viewpoint, name: str) -> list[str]:
        """The ids of the nodes with a call that ends in this name, and that was not resolved."""
        wanted = _QUALIFIERS.sub("", name)
        graph = self._sql.graph(viewpoint.namespace)
        callers = []
        for node, properties in (await graph.mentioning(viewpoint.profile, f'{wanted}"')).items():
            calls = msgspec.json.decode(properties).get("unresolved")
            if isinstance(calls, list) and wanted in (_QUALIFIERS.sub("", str(c)) for c in calls):
                callers.append(node)
        return callers

    # Moves and processes

    async def raise_tallies(self, namespace: str, totals: Mapping[str, int]) -> None:
        """For a restore. No count is lowered, and none is added to, so this is safe to repeat."""
        for move, total in totals.items():
            await self._sql.namespaces.raise_tally(namespace, move, total)

    async def flows(self, namespace: str) -> list[Flow]:
        """The last day's moves, oldest first."""
        stored = await self._runtime.registry.list(activity.section(namespace))
        minutes = activity.by_minute(stored).items()
        return [Flow(datetime.fromtimestamp(at, UTC), moves) for at, moves in minutes]

    async def reports(self, namespace: str) -> list[Report]:
        """One for each running process that has used the namespace, this one included."""
        processes = await self._runtime.reporter.of_all_processes()
        name = digest(namespace)
        return [each[name] for each in processes if name in each]

    async def fast_elsewhere(self, namespace: str) -> int:
        """`Stats.fast_elsewhere`, without counting the entries."""
        return await self._runtime.reporter.fast_elsewhere(namespace)

    # The store and its embedder

    @property
    def degraded(self) -> tuple[str, ...]:
        """`Stats.degraded`, without counting the entries."""
        return self._runtime.degraded

    def unrelated(self) -> float | None:
        """The cosine below which the store's embedder holds two texts to be unrelated."""
        model = self._runtime.embedding.model
        return None if model is None else model.floor

    def model_unloaded(self) -> bool:
        """Whether the embedder has files to load, and this process has had no need of them."""
        model = self._runtime.embedding.model
        if model is None or not hasattr(model.embedder, "fetch"):
            return False
        searched = any("search" in meter.latency for meter in self._tiers.meters.values())
        return not (searched or self._runtime.counters["embedded"])
