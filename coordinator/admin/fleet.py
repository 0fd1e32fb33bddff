"""All namespaces side by side: each one's size, growth, backlog and health."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from continuum import Heat, Settings, Stats, Tier
from continuum.engine.fleet import Count, OwnerLoad
from continuum.engine.process_reports import Report
from continuum.memory import inside
from continuum.model.record import Record
from continuum.model.tenancy import Usage
from coordinator.admin import hot_sets
from coordinator.admin.activity import Activity, process_troubles
from coordinator.admin.health import Verdict, fullness, judge
from coordinator.coordinator import MemoryCoordinator, token_counter
from coordinator.heat.bank_text import LINE_TOKENS

_DAY = 86400.0
_GRAVITY = {Verdict.HEALTHY: 0, Verdict.ATTENTION: 1, Verdict.DEGRADED: 2}
_SURELY_FITS = 3  # tokens that a stored character can cost at the very most
_LINES_AN_ENTRY = 4  # at the very most: its own, and a heading's three
_FRAME_LINES = 5
_TOKENS_AN_ENTRY = LINE_TOKENS + 20  # at the very most, with its bullet and a heading
_DRAFTS_SECONDS = 30  # a draft can be rewritten unseen, so what was found of drafts holds so long


class Order(StrEnum):
    """Each but `name` puts the worst or the largest first."""

    HEALTH = "health"
    NAME = "name"
    ENTRIES = "entries"
    BYTES = "bytes"
    GROWTH = "growth"
    BACKLOG = "backlog"


class FleetRow(msgspec.Struct, frozen=True):
    """`growth` counts the durable entries that were added in the last day.

    `backlog` counts the entries that wait for a vector, and those that wait for promotion.
    `reason` is all of `reasons` as one text.
    """

    namespace: str
    entries: int
    bytes: int
    growth: int
    backlog: int
    verdict: Verdict
    reason: str
    quotas: dict[str, int | None]
    reasons: tuple[str, ...]


class Reading(NamedTuple):
    """All that is known of one namespace without loading it."""

    stats: Stats
    bytes: int
    backlog: int
    verdict: Verdict
    reasons: tuple[str, ...]
    quotas: dict[str, int | None]
    processes: list[Report]


class _Weighed(NamedTuple):
    """What takes reading a namespace's rows. It holds for as long as `state` stays the same."""

    state: tuple[object, ...]
    bytes: int
    left_out: dict[str, int]  # by profile, the worst first: hot entries that prompts leave out


_KEYS: dict[Order, Callable[[FleetRow], Any]] = {
    # A lost worker degrades them all. Those with troubles of their own then have more reasons.
    Order.HEALTH: lambda row: (
        -_GRAVITY[row.verdict],
        -len(row.reasons),
        -row.backlog,
        -row.entries,
    ),
    Order.NAME: lambda row: row.namespace.casefold(),
    Order.ENTRIES: lambda row: -row.entries,
    Order.BYTES: lambda row: -row.bytes,
    Order.GROWTH: lambda row: -row.growth,
    Order.BACKLOG: lambda row: -row.backlog,
}


def _drafts_in(count: Count) -> int:
    return sum(n for (tier, _), n in count.cells.items() if tier in (Tier.FAST, Tier.MEDIUM))


def _fullest_sets(loads: list[OwnerLoad]) -> list[list[OwnerLoad]]:
    """Of one namespace. Each is a profile's load and the shared."""
    shared = [load for load in loads if load.profile is None]
    return [[load, *shared] for load in hot_sets.fullest(loads)] or [shared]


def _may_overflow(hot_set: list[OwnerLoad], settings: Settings, drafts: int = 0) -> bool:
    """False if the durable entries surely fit a prompt, with so many drafts of any length."""
    entries = sum(load.entries for load in hot_set)
    durable = min(_SURELY_FITS * sum(load.size for load in hot_set), _TOKENS_AN_ENTRY * entries)
    tokens = durable + _TOKENS_AN_ENTRY * (drafts + 1)  # one more, for the title and the footer
    lines = _FRAME_LINES + _LINES_AN_ENTRY * (entries + drafts)
    return tokens > settings.hot_tokens or lines > settings.bank_lines


class Fleet:
    """The overview of all namespaces.

    Keep one for as long as a server runs: it reads again only the namespaces that changed.
    """

    def __init__(self, coordinator: MemoryCoordinator) -> None:
        self._coordinator = coordinator
        self._memory = coordinator.memory
        self._count_tokens = token_counter(coordinator)
        storage = inside(coordinator.memory)[0]
        self._now = storage.now
        self._counts = storage.fleet
        self._tenants = storage.sql.tenants
        self._sizes = storage.sql.fleet.sizes
        self._weighed: dict[str, _Weighed] = {}

    async def rows(self, only: str | None = None, order: Order = Order.HEALTH) -> list[FleetRow]:
        """A row for each namespace that holds entries or has stored settings, or for `only`."""
        readings = await self.readings(only)
        growth = await self._counts.growth(only, _DAY)
        rows = [
            FleetRow(
                namespace=namespace,
                entries=reading.stats.entries,
                bytes=reading.bytes,
                growth=growth.get(namespace, 0),
                backlog=reading.backlog,
                verdict=reading.verdict,
                reason=" ".join(reading.reasons),
                quotas=reading.quotas,
                reasons=reading.reasons,
            )
            for namespace, reading in readings.items()
            if only or reading.stats.entries or self._tenants.stored.get(namespace)
        ]
        return sorted(rows, key=_KEYS[order])

    async def readings(self, only: str | None = None) -> dict[str, Reading]:
        """By namespace, in the order of their names. Unused ones are left out, but for `only`."""
        counts = await self._counts.counts(only)
        if only is None:
            counts.setdefault(self._memory.namespace, Count())
        counts = {name: counts[name] for name in sorted(counts) if only or self._used(name, counts)}
        weighed = await self._weigh(counts)
        self._weighed = self._weighed | weighed if only else weighed
        workers = await Activity(self._memory).worker_troubles()
        return {
            namespace: self._reading(namespace, count, weighed[namespace], workers)
            for namespace, count in counts.items()
        }

    def _used(self, namespace: str, counts: dict[str, Count]) -> bool:
        is_own = namespace == self._memory.namespace
        return is_own or bool(
            counts[namespace].cells.total() or self._tenants.stored.get(namespace)
        )

    def _reading(self, name: str, count: Count, weighed: _Weighed, workers: list[str]) -> Reading:
        stats, quotas = self._counts.stats(count), self._tenants.policy(name).quotas
        verdict, reasons = judge(
            name,
            stats,
            weighed.left_out,
            workers + process_troubles(count.processes),
            fullness(quotas, Usage(stats.entries, weighed.bytes)),
            strict=self._memory.settings.strict_lifecycle,
        )
        backlog = count.unembedded + count.waiting
        return Reading(
            stats, weighed.bytes, backlog, verdict, reasons, quotas._asdict(), count.processes
        )

    async def _weigh(self, counts: dict[str, Count]) -> dict[str, _Weighed]:
        weighed, changed = {}, {}
        for namespace, count in counts.items():
            settings = self._settings(namespace)
            # The count of hot entries shows an expiry, which takes no commit.
            hot = sum(n for (_, heat), n in count.cells.items() if heat == Heat.HOT)
            drafts = _drafts_in(count)
            period = self._now() // _DRAFTS_SECONDS if drafts else None
            state = (count.commits, hot, drafts, period, settings.hot_tokens, settings.bank_lines)
            known = self._weighed.get(namespace)
            if known is not None and known.state == state:
                weighed[namespace] = known
            else:
                changed[namespace] = state
        if changed:
            sizes = await self._sizes(list(changed))
            left_out = await self._left_out({name: counts[name] for name in changed})
            for namespace, state in changed.items():
                weighed[namespace] = _Weighed(state, sizes[namespace], left_out.get(namespace, {}))
        return weighed

    async def _left_out(self, counts: dict[str, Count]) -> dict[str, dict[str, int]]:
        """Durable entries are read for all namespaces at once. Drafts cannot be, so a namespace
        that they may crowd is measured alone, as its overview does."""
        by_namespace: dict[str, list[OwnerLoad]] = defaultdict(list)
        for load in await self._counts.hot_loads(list(counts)):
            by_namespace[load.namespace].append(load)
        left_out: dict[str, dict[str, int]] = {}
        doubtful: list[list[OwnerLoad]] = []
        for namespace, count in counts.items():
            settings, drafts = self._settings(namespace), _drafts_in(count)
            fullest = _fullest_sets(by_namespace[namespace])
            full = [each for each in fullest if _may_overflow(each, settings, drafts)]
            if full and drafts:
                view = self._coordinator.view(namespace=namespace)
                sets = await hot_sets.measure(view, all_profiles=True)
                left_out[namespace] = {s.profile: s.left_out for s in sets if s.left_out > 0}
            else:
                doubtful += filter(None, full)
        if not doubtful:
            return left_out
        owners = list({load for hot_set in doubtful for load in hot_set})
        most_lines = max(self._settings(load.namespace).bank_lines for load in owners)
        hot = await self._counts.hot(owners, most_lines)
        return left_out | await asyncio.to_thread(self._fit, doubtful, hot)

    def _fit(self, doubtful: list[list[OwnerLoad]], hot: list[Record]) -> dict[str, dict[str, int]]:
        by_owner: dict[str, list[Record]] = defaultdict(list)
        for record in hot:
            by_owner[record.owner.id].append(record)
        found = []
        for hot_set in doubtful:
            namespace, profile = hot_set[0].namespace, hot_set[0].profile or self._memory.profile
            records = [record for load in hot_set for record in by_owner[load.owner]]
            shown = hot_sets.room_for(records, self._settings(namespace), self._count_tokens)
            found.append((sum(load.entries for load in hot_set) - shown, namespace, profile))
        left_out: dict[str, dict[str, int]] = defaultdict(dict)
        for entries, namespace, profile in sorted(found, reverse=True):
            if entries > 0:
                left_out[namespace][profile] = entries
        return left_out

    def _settings(self, namespace: str) -> Settings:
        return self._tenants.policy(namespace).settings
