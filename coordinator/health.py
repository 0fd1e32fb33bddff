"""How a memory is doing: what its hot set costs, how its scores spread, and a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from continuum import Heat, Settings, Stats
from continuum.inspection import sample
from continuum.memory import inside
from coordinator.coordinator import MemoryCoordinator
from coordinator.prompt import one_line

BINS = 10
_SAMPLE = 1000
_LISTED = (Heat.HOT, Heat.WARM, Heat.COLD)
_LONGEST_COUNTED = 16_384  # characters; a longer text is judged by its start
_MOST_UNEMBEDDED = 2000  # about what one search embeds by itself
_MOST_RESTORED = 0.05
_FEWEST_RESTORED = 5


class Verdict(StrEnum):
    HEALTHY = "healthy"
    ATTENTION = "attention"
    DEGRADED = "degraded"


@dataclass(frozen=True, slots=True)
class Health:
    """`importance` and `relevance` count entries in ten even steps from 0 to 1.

    They cover `sampled` entries: all but the forgotten, or an even sample in a large store.
    `forgotten` and `restored` count past moves in the namespace.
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


async def health(
    coordinator: MemoryCoordinator, stats: Stats, *, all_profiles: bool = False
) -> Health:
    """`stats` is the memory's, with the same `all_profiles`. The hot set is always one view's."""
    storage, viewpoint = inside(coordinator.memory)
    own = {owner.id for owner in viewpoint.owners}
    owners = None if all_profiles else own
    records = await sample(storage, viewpoint.namespace, owners, _LISTED, _SAMPLE)
    entries = [storage.entry(record) for record in records]
    hot = await sample(storage, viewpoint.namespace, own, [Heat.HOT], _SAMPLE)
    tokens = sum(_tokens(coordinator, record.content) for record in hot)
    if len(hot) == _SAMPLE:
        seen = await coordinator.memory.stats() if all_profiles else stats
        tokens = tokens * seen.heat[Heat.HOT] // _SAMPLE
    return Health(
        *judge(stats, tokens, storage.settings),
        hot_tokens=tokens,
        hot_budget=storage.settings.hot_tokens,
        importance=histogram(entry.importance for entry in entries),
        relevance=histogram(entry.relevance for entry in entries),
        sampled=len(entries),
        forgotten=_forgotten(stats),
        restored=_restored(stats),
    )


def _tokens(coordinator: MemoryCoordinator, content: str) -> int:
    start = content[:_LONGEST_COUNTED]
    return coordinator._count_tokens(f"- {one_line(start)}\n") * len(content) // len(start)


def histogram(scores: Iterable[float]) -> tuple[int, ...]:
    counts = [0] * BINS
    for score in scores:
        # By the score as it is shown, so that 0.8 a moment after its write is still 0.8.
        counts[min(BINS - 1, round(score * 100) * BINS // 100)] += 1
    return tuple(counts)


def judge(stats: Stats, hot_tokens: int, settings: Settings) -> tuple[Verdict, str]:
    """The gravest thing that holds, and what to do about it."""
    forgotten, restored = _forgotten(stats), _restored(stats)
    if stats.degraded:
        return Verdict.DEGRADED, f"Failing or out of reach: {', '.join(stats.degraded)}."
    if hot_tokens > settings.hot_tokens:
        return Verdict.ATTENTION, (
            f"The hot set takes {hot_tokens:,} tokens of {settings.hot_tokens:,}, so prompts "
            "leave some of it out. A cycle cools the rest: run `continuum gc`."
        )
    if stats.unembedded > _MOST_UNEMBEDDED:
        return Verdict.ATTENTION, (
            f"{stats.unembedded:,} entries have no vector yet, and are found by keyword only: "
            "run `continuum reindex` or a worker."
        )
    if restored >= _FEWEST_RESTORED and restored > _MOST_RESTORED * forgotten:
        return Verdict.ATTENTION, (
            f"{restored:,} of {forgotten:,} forgotten entries had to be restored: "
            "raise cold_idle_cycles or lower forget_importance."
        )
    if not stats.entries:
        return Verdict.HEALTHY, "Nothing is stored yet."
    return Verdict.HEALTHY, "Every tier is in reach, and the hot set fits its budget."


def _forgotten(stats: Stats) -> int:
    return sum(n for move, n in stats.moves.items() if move.endswith(">forgotten"))


def _restored(stats: Stats) -> int:
    return sum(n for move, n in stats.moves.items() if move.startswith("forgotten>"))
