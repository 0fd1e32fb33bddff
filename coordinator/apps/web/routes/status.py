"""What a namespace holds and how it is doing."""

from datetime import datetime

import msgspec
from fastapi import APIRouter, Request
from msgspec.structs import asdict, replace

from continuum import ContinuumMemory, Entry, Stats, Tier
from continuum.engine.process_reports import Report
from continuum.support.meters import BUCKETS
from coordinator import MemoryCoordinator
from coordinator.admin.access_tokens import Access
from coordinator.admin.activity import Activity, with_fast_tiers
from coordinator.admin.health import Health, health
from coordinator.apps.web.callers import Caller, Rights, View
from coordinator.apps.web.replies import Json, returns
from coordinator.background.heartbeat import WorkerStatus

# The state of one namespace, gathered once for the dashboard and for Prometheus.


class Readings(msgspec.Struct):
    """`stats` covers every profile, and the fast tiers of all running processes."""

    stats: Stats
    health: Health
    processes: list[Report]


async def stats_of(view: MemoryCoordinator, *, all_profiles: bool, tenant: bool) -> Stats:
    """A tenant, which is the holder of a token, gets no figure that mixes namespaces."""
    stats = await view.memory.stats(all_profiles=all_profiles)
    return replace(stats, counters={}) if tenant else stats


async def workers_of(view: MemoryCoordinator, *, tenant: bool) -> list[WorkerStatus]:
    return as_told(await view.workers(), tenant=tenant)


def as_told(workers: list[WorkerStatus], *, tenant: bool) -> list[WorkerStatus]:
    return [replace(each, done={}, failures=0) for each in workers] if tenant else workers


async def readings(view: MemoryCoordinator, *, tenant: bool) -> Readings:
    stats = await stats_of(view, all_profiles=True, tenant=tenant)
    processes = await Activity(view.memory).processes()
    stats = with_fast_tiers(stats, processes)
    return Readings(stats, await health(view, stats, all_profiles=True), processes)


router = APIRouter(tags=["status"])
_EXPIRING = 6
_PREVIEW = 300


class Viewer(msgspec.Struct):
    """Whom a request speaks for, and whom else it could.

    An `operator` may use every namespace. `only_profile` is the one that a token is confined to.
    `exists` and `profile_exists` are false for a name that was asked for and that holds nothing.
    """

    namespace: str
    profile: str
    access: Access
    namespaces: list[str]
    profiles: list[str]
    operator: bool
    only_profile: str | None
    may_erase: bool
    exists: bool
    profile_exists: bool


class Flow(msgspec.Struct):
    """The moves, such as `slow>glacial`, in the minute that starts at `at`."""

    at: datetime
    moves: dict[str, int]


class Overview(Readings):
    """`buckets` are the upper bounds of the latency histograms, and `ttls` the tiers', in seconds.

    `expiring` is what the clock will delete next, with only the start of each text and no metadata.
    `lost_workers` fell silent in the last day, and no new worker has taken their place.
    """

    at: datetime
    workers: list[WorkerStatus]
    flows: list[Flow]
    expiring: list[Entry]
    buckets: tuple[float, ...]
    ttls: dict[str, float | None]
    lost_workers: list[WorkerStatus]


async def _exists(memory: ContinuumMemory, caller: Rights, request: Request) -> bool:
    """For a namespace that holds no entries. A token's own, and the server's, are always meant."""
    own = request.app.state.coordinator.memory
    return caller.tenant or memory.namespace == own.namespace or await Activity(memory).begun()


@router.get("/access", responses=returns(Viewer))
async def access(view: View, caller: Caller, request: Request) -> Json:
    memory, own = view.memory, request.app.state.coordinator.memory
    # A token's own names, and the server's, are meant even while they hold nothing.
    namespaces = {memory.namespace} if caller.tenant else {*await memory.namespaces()}
    profiles = {memory.profile} if caller.profile else {*await memory.profiles()}
    exists = memory.namespace in namespaces or await _exists(memory, caller, request)
    return Json(
        Viewer(
            memory.namespace,
            memory.profile,
            Access.WRITE if caller.writes else Access.READ,
            sorted({*namespaces, memory.namespace}),
            sorted({*profiles, memory.profile}),
            caller.operator,
            caller.profile,
            caller.erases,
            exists,
            memory.profile in {*profiles, own.profile},
        )
    )


@router.get("/stats", responses=returns(Stats))
async def stats(view: View, caller: Caller, all_profiles: bool = False) -> Json:
    """`counters` are the whole process's, so they are empty for a token."""
    return Json(await stats_of(view, all_profiles=all_profiles, tenant=caller.tenant))


@router.get("/overview", responses=returns(Overview))
async def namespace_overview(view: View, caller: Caller, request: Request) -> Json:
    """All that the dashboard's first page shows, for the whole namespace."""
    caller.require_every_profile()
    activity, tenant = Activity(view.memory), caller.tenant
    soonest = await activity.expiring(_EXPIRING)
    flows = await activity.flows()
    found = await readings(view, tenant=tenant)
    if not found.stats.entries and not await _exists(view.memory, caller, request):
        found.health = found.health.of_unknown(view.memory.namespace)
    return Json(
        Overview(
            **asdict(found),
            at=activity.now(),
            workers=await workers_of(view, tenant=tenant),
            flows=[Flow(flow.at, flow.moves) for flow in flows if flow.moves],
            expiring=[replace(e, content=e.content[:_PREVIEW], metadata={}) for e in soonest],
            buckets=BUCKETS,
            ttls={tier.value: view.memory.settings.tier_ttl(tier) for tier in Tier},
            lost_workers=as_told(await activity.lost_workers(), tenant=tenant),
        )
    )
