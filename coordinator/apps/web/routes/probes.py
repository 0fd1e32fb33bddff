"""What monitors ask: whether the server runs, whether it can work, and its metrics."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, product

import msgspec
from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from continuum import ContinuumError, Tier, TierUnavailable
from continuum.support.meters import BUCKETS
from coordinator import MemoryCoordinator
from coordinator.admin.fleet import Fleet, Reading
from coordinator.admin.health import Verdict, probes_of
from coordinator.apps.web.callers import Caller, View
from coordinator.apps.web.replies import Json, Problem, returns
from coordinator.background.heartbeat import WorkerStatus

# Readings in Prometheus's terms. Each process keeps its own series, so that counters only rise.

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BOUNDS = (*map(str, BUCKETS), "+Inf")
_RESULTS = (*Tier, "miss")
_Samples = Iterable[tuple[Sequence[str], float]]


class Exposition(Collector):
    def __init__(
        self,
        namespaces: Mapping[str, Reading],
        workers: Sequence[WorkerStatus],
        components: Mapping[str, bool],
    ) -> None:
        self._each = namespaces.items()
        self._workers = workers
        self._components = components

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        up = (([name], float(works)) for name, works in self._components.items())
        yield _family(Gauge, "component_up", "Whether a part works.", ["component"], up)
        yield Gauge("continuum_workers", "Running workers.", len(self._workers))
        failing = sum(bool(worker.failing) for worker in self._workers)
        yield Gauge("continuum_workers_failing", "Workers with a failing job.", failing)
        yield from self._contents()
        yield from self._traffic()

    def _contents(self) -> Iterator[Metric]:
        each = self._each
        cells = (
            ([name, tier, heat], count)
            for name, read in each
            for tier, row in read.stats.cells.items()
            for heat, count in row.items()
        )
        yield _family(Gauge, "entries", "Entries.", ["namespace", "tier", "heat"], cells)
        moves = (
            ([name, *move.split(">")], count)
            for name, read in each
            for move, count in read.stats.moves.items()
            if ">" in move
        )
        labels = ["namespace", "source", "target"]
        yield _family(Counter, "moves", "Moves between tiers or heats.", labels, moves)
        waiting = (([name], read.stats.unembedded) for name, read in each)
        yield _family(
            Gauge, "unembedded", "Entries that wait for a vector.", ["namespace"], waiting
        )
        sizes = (([name], read.bytes) for name, read in each)
        yield _family(Gauge, "stored_bytes", "Bytes of entries and history.", ["namespace"], sizes)
        quotas = (
            ([name, quota], limit)
            for name, read in each
            for quota, limit in read.quotas.items()
            if limit is not None
        )
        yield _family(Gauge, "quota", "A namespace's limits.", ["namespace", "quota"], quotas)
        verdicts = (
            ([name, verdict], float(read.verdict is verdict))
            for (name, read), verdict in product(each, Verdict)
        )
        yield _family(Gauge, "health", "1 for the verdict.", ["namespace", "verdict"], verdicts)

    def _traffic(self) -> Iterator[Metric]:
        reports = [([name, r.process], r) for name, read in self._each for r in read.processes]
        labels = ["namespace", "process"]
        sizes = ((names, report.fast_bytes) for names, report in reports)
        yield _family(Gauge, "fast_bytes", "Bytes in a process's fast tier.", labels, sizes)
        reads = (
            ([*names, result], report.reads.get(result, 0))
            for (names, report), result in product(reports, _RESULTS)
        )
        yield _family(
            Counter, "reads", "Gets, by the tier that answered.", [*labels, "result"], reads
        )
        calls = Histogram("continuum_call_seconds", "Time of calls.", labels=[*labels, "call"])
        for names, report in reports:
            for call, latency in report.latency.items():
                buckets = list(zip(_BOUNDS, accumulate(latency.counts), strict=True))
                calls.add_metric([*names, call], buckets, latency.seconds)
        yield calls


def _family(
    kind: type[Gauge | Counter], name: str, meaning: str, labels: list[str], samples: _Samples
) -> Metric:
    family = kind(f"continuum_{name}", meaning, labels=labels)
    for values, value in samples:
        family.add_metric([str(each) for each in values], value)
    return family


router = APIRouter(tags=["monitoring"])
_OPEN: dict[str, object] = {"security": []}


class Status(msgspec.Struct):
    status: str


@router.get("/healthz", responses=returns(Status), openapi_extra=_OPEN)
async def healthz() -> Json:
    """The process answers."""
    return Json(Status("ok"))


@router.get("/readyz", responses=returns(Status) | returns(Problem, 503), openapi_extra=_OPEN)
async def readyz(request: Request) -> Json:
    """The SQL store answers. Redis and the embedder are not needed to read and write."""
    coordinator: MemoryCoordinator = request.app.state.coordinator
    try:
        async with asyncio.timeout(coordinator.memory.settings.connect_timeout):
            await probes_of(coordinator).reads()
    except (ContinuumError, TimeoutError):
        # The cause may name a host, and this route needs no token.
        raise TierUnavailable("The store cannot be reached.") from None
    return Json(Status("ready"))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def prometheus(
    request: Request, view: View, caller: Caller, namespace: str | None = None
) -> Response:
    """Metrics for Prometheus: of the token's namespace, or for an operator of every namespace."""
    caller.require_every_profile()
    fleet: Fleet = request.app.state.fleet
    whole_store = caller.operator and namespace is None
    found = await fleet.readings(None if whole_store else view.memory.namespace)
    stats = found[view.memory.namespace].stats
    parts = [*stats.backend.split("+"), *(["embedder"] if stats.embedder else []), *stats.degraded]
    components = {part: part not in stats.degraded for part in parts}
    exposition = Exposition(found, await view.workers(), components)
    return Response(await asyncio.to_thread(exposition.text), media_type=CONTENT_TYPE)
