"""How a memory is doing: what its hot set costs, how its scores spread, and a verdict."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import StrEnum

from continuum import Heat, Stats
from continuum.engine.probes import Probes
from continuum.memory import inside
from continuum.model.tenancy import Quotas, Usage
from coordinator.admin import hot_sets
from coordinator.admin.activity import Activity
from coordinator.coordinator import MemoryCoordinator

BINS = 10
_SAMPLE = 1000
_LISTED = (Heat.HOT, Heat.WARM, Heat.COLD)
_MOST_UNEMBEDDED = 2000  # about what one search embeds by itself
_MOST_RESTORED = 0.05
_FEWEST_RESTORED = 5
_TROUBLES_TOLD = 2
_NEARLY_FULL = 0.9


class Verdict(StrEnum):
    HEALTHY = "healthy"
    ATTENTION = "attention"
    DEGRADED = "degraded"


@dataclass(frozen=True, slots=True)
class Health:
    """`importance` and `relevance` count entries in ten even steps from 0 to 1.

    They cover `sampled` entries: all but the forgotten, or an even sample in a large store.
    `forgotten` and `restored` count past moves in the namespace. `hot_tokens` are those of
    `hot_profile`, which of all profiles is the one with the fullest hot set. `crowded` names the
    profiles whose hot set is over its budget. `reason` is all of `reasons` as one text.
    """

    verdict: Verdict
    reason: str
    hot_tokens: int
    hot_budget: int
    importance: tuple[int, ...]
    relevance: tuple[int, ...]
    sampled: int
    forgotten: int
    restored: int
    hot_profile: str
    reasons: tuple[str, ...]
    crowded: tuple[str, ...]

    def saying(self, reason: str, verdict: Verdict = Verdict.HEALTHY) -> "Health":
        """With a further reason. That takes the place of one which says that all is well."""
        reasons: tuple[str, ...] = (reason,)
        if self.verdict is not Verdict.HEALTHY:
            verdict, reasons = self.verdict, (*self.reasons, reason)
        return replace(self, verdict=verdict, reason=" ".join(reasons), reasons=reasons)

    def of_unknown(self, namespace: str, others: Sequence[str] = ()) -> "Health":
        """A mistyped name must not pass for a healthy namespace. It may be one of `others`."""
        near = "".join(f" Did you mean {name}?" for name in get_close_matches(namespace, others, 1))
        return self.saying(f"No such namespace: {namespace}.{near}", Verdict.ATTENTION)


async def health(
    coordinator: MemoryCoordinator, stats: Stats, *, all_profiles: bool = False
) -> Health:
    """`stats` is the memory's, with the same `all_profiles`."""
    storage, viewpoint = inside(coordinator.memory)
    owners = None if all_profiles else {owner.id for owner in viewpoint.owners}
    records = await storage.inspection.sample(viewpoint.namespace, owners, _LISTED, _SAMPLE)
    entries = [storage.entry(record) for record in records]
    sets = await hot_sets.measure(coordinator, all_profiles=all_profiles)
    crowded = {each.profile: each.left_out for each in sets if each.left_out > 0}
    troubles = await Activity(coordinator.memory).troubles()
    quotas, full = storage.sql.tenants.policy(viewpoint.namespace).quotas, ""
    if quotas.limit_size:
        full = fullness(quotas, await storage.quotas.usage(viewpoint.namespace))
    strict = storage.settings.strict_lifecycle
    verdict, reasons = judge(viewpoint.namespace, stats, crowded, troubles, full, strict=strict)
    return Health(
        verdict,
        " ".join(reasons),
        hot_tokens=sets[0].tokens,
        hot_budget=storage.settings.hot_tokens,
        importance=histogram(entry.importance for entry in entries),
        relevance=histogram(entry.relevance for entry in entries),
        sampled=len(entries),
        forgotten=_forgotten(stats),
        restored=_restored(stats),
        hot_profile=sets[0].profile,
        reasons=reasons,
        crowded=tuple(crowded),
    )


def histogram(scores: Iterable[float]) -> tuple[int, ...]:
    counts = [0] * BINS
    for score in scores:
        # By the score as it is shown, so that 0.8 a moment after its write is still 0.8.
        counts[min(BINS - 1, round(score * 100) * BINS // 100)] += 1
    return tuple(counts)


def judge(
    namespace: str,
    stats: Stats,
    crowded: Mapping[str, int],
    troubles: Sequence[str] = (),
    full: str = "",
    *,
    strict: bool = False,
) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict, and all that is wrong with what to do about it, the gravest first.

    `crowded` counts the hot entries that prompts leave out, by profile and the worst first.
    `troubles` are sentences on other processes, and `full` is one on a quota that is nearly used
    up. Forgetting hides entries only if `strict`.
    """
    faults = tuple(_faults(stats, troubles))
    warnings = tuple(_warnings(namespace, stats, crowded, full, strict))
    if faults or warnings:
        return Verdict.DEGRADED if faults else Verdict.ATTENTION, faults + warnings
    if not stats.entries and not stats.fast_elsewhere:
        return Verdict.HEALTHY, ("Nothing is stored yet.",)
    return Verdict.HEALTHY, ("Every tier is in reach, and the hot set fits its budget.",)


def _faults(stats: Stats, troubles: Sequence[str]) -> Iterator[str]:
    if stats.degraded:
        yield f"Failing or out of reach: {', '.join(stats.degraded)}."
    yield from troubles[:_TROUBLES_TOLD]
    if untold := troubles[_TROUBLES_TOLD:]:
        yield f"More such faults: {len(untold):,}."


def _warnings(
    namespace: str, stats: Stats, crowded: Mapping[str, int], full: str, strict: bool
) -> Iterator[str]:
    if full:
        yield full
    if crowded:
        yield _over_budget(namespace, crowded)
    if stats.unembedded > _MOST_UNEMBEDDED:
        yield (
            f"{stats.unembedded:,} entries have no vector yet, and are found by keyword only: "
            "run `continuum reindex` or a worker."
        )
    forgotten, restored = _forgotten(stats), _restored(stats)
    if strict and restored >= _FEWEST_RESTORED and restored > _MOST_RESTORED * forgotten:
        yield (
            f"{restored:,} of {forgotten:,} forgotten entries had to be restored: "
            "raise cold_idle_cycles or lower forget_importance."
        )


def fullness(quotas: Quotas, usage: Usage) -> str:
    """A sentence on the first quota that is nearly used up, if one is."""
    for unit, quota, used in (
        ("entries", quotas.max_entries, usage.entries),
        ("bytes", quotas.max_bytes, usage.bytes),
    ):
        if quota is not None and used >= _NEARLY_FULL * quota:
            return (
                f"It holds {used:,} {unit} of its quota of {quota:,}, past which writes are "
                f"refused: delete entries, or raise max_{unit}."
            )
    return ""


def _over_budget(namespace: str, crowded: Mapping[str, int]) -> str:
    worst, *others = crowded
    # Both are named, since the reader's shell may have other defaults than this process.
    command = shlex.join(["continuum", "gc", "--namespace", namespace, "--profile", worst])
    also = f" Also over: {', '.join(others)}." if others else ""
    return (
        f"The hot set is over its budget in the profile {worst}, so prompts leave out about "
        f"{crowded[worst]:,} of its entries. A cycle cools the weakest: run `{command}`.{also}"
    )


def _forgotten(stats: Stats) -> int:
    return sum(n for move, n in stats.moves.items() if move.endswith(">forgotten"))


def _restored(stats: Stats) -> int:
    return sum(n for move, n in stats.moves.items() if move.startswith("forgotten>"))


def probes_of(coordinator: MemoryCoordinator) -> Probes:
    """The checks of the coordinator's store."""
    return Probes(inside(coordinator.memory)[0])
