"""What running processes tell dashboards, since their fast tiers and timings are private."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable

import msgspec

from continuum.engine.reader import Tiers
from continuum.model.record import digest
from continuum.stores.sql.queries.registry import Registry
from continuum.support.meters import Latency

_SECTION = "process"
_REPORTS_MISSED = 4


class Report(msgspec.Struct):
    """One process in one namespace. `fast` counts its fast entries by heat.

    `reads` counts gets by the tier that answered, or as `miss`. `latency` has a histogram over
    `meters.BUCKETS` for `get`, `write` and `search`; fast hits and fast puts are not timed.
    `degraded` names what fails in that process, as in `Stats`.
    """

    process: str
    at: float
    fast: dict[str, int]
    fast_bytes: int
    reads: dict[str, int]
    latency: dict[str, Latency]
    degraded: tuple[str, ...] = ()


class Reporter:
    """Publishes this process's reports in the registry, and reads those of the others."""

    def __init__(
        self, tiers: Tiers, registry: Registry, degraded: Callable[[], tuple[str, ...]]
    ) -> None:
        self._degraded = degraded
        self._tiers = tiers
        self._registry = registry
        self.name = f"{os.getpid()}-{os.urandom(3).hex()}"
        self._published = False
        self._registered: set[str] = set()

    def namespaces(self) -> set[str]:
        """Those that this process has used."""
        return {*self._tiers.meters, *(owner.namespace for owner, _ in self._tiers.fast.held)}

    def current(self) -> dict[str, Report]:
        """By a digest of the namespace, so that erasing one leaves no name behind."""
        now, meters = self._tiers.clock(), self._tiers.meters
        heats: defaultdict[str, Counter[str]] = defaultdict(Counter)
        sizes: Counter[str] = Counter()
        for held in self._tiers.fast.held.values():
            if now < held.deadline:
                heats[held.record.namespace][held.record.state.heat.value] += 1
                sizes[held.record.namespace] += held.size
        degraded = self._degraded()
        found = {}
        for name in {*meters, *heats}:
            reads, latency = dict(meters[name].reads), dict(meters[name].latency)
            found[digest(name)] = Report(
                self.name, now, dict(heats[name]), sizes[name], reads, latency, degraded
            )
        return found

    async def of_all_processes(self) -> list[dict[str, Report]]:
        """This process's `current` reports, and then those that each other one last published."""
        others = await self._of_others()
        return [self.current(), *others]

    async def fast_elsewhere(self, namespace: str) -> int:
        """How many fast entries the other processes last reported in a namespace."""
        name = digest(namespace)
        others = await self._of_others()
        return sum(sum(each[name].fast.values()) for each in others if name in each)

    async def _of_others(self) -> list[dict[str, Report]]:
        published = await self._registry.list(_SECTION)
        published.pop(self.name, None)
        return [msgspec.json.decode(text, type=dict[str, Report]) for text in published.values()]

    async def publish(self) -> None:
        if current := self.current():
            ttl = _REPORTS_MISSED * self._tiers.settings.report_interval
            self._published = True
            await self._registry.put(
                _SECTION, self.name, msgspec.json.encode(current).decode(), ttl
            )
            await self._register()  # last, since it can wait for a namespace's lock

    async def _register(self) -> None:
        """A report has only a digest, so name each namespace that may have fast entries alone."""
        holding = {owner.namespace for owner, _ in self._tiers.fast.held}
        for namespace in holding - self._registered:
            await self._tiers.shared.sql.namespaces.register(namespace)
            self._registered.add(namespace)

    async def withdraw(self) -> None:
        if self._published:
            await self._registry.drop(_SECTION, self.name)
