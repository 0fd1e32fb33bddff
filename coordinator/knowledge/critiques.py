"""The critique store: one entry for each issue raised, grouped when they are fetched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from continuum import Kind
from continuum.engine.storage import Storage
from continuum.model.ageing import is_hidden
from continuum.model.debates import critique_part, key_of
from continuum.model.filters import Filters
from continuum.model.record import Record
from continuum.search.query import Query
from coordinator.knowledge import consensus
from coordinator.knowledge.outcome import DebateOutcome

_CANDIDATES = 50
_MOST_ALIKE = 500
_SUGGESTIONS = 5
# Two issues are one complaint when they are this much closer than the entries of a theme.
_SAME = 1.75


@dataclass(frozen=True, slots=True, kw_only=True)
class CritiqueGroup:
    """One complaint, raised `count` times, acted on `acted` times, to good effect `helped` times.

    `severity` is the mean. `suggestions` start with those that helped most.
    """

    issue: str
    count: int
    acted: int
    helped: int
    severity: float
    suggestions: tuple[str, ...]
    debates: tuple[str, ...]
    keys: tuple[str, ...]

    @property
    def success_rate(self) -> float | None:
        """How often acting on it helped, or None if nobody has."""
        return self.helped / self.acted if self.acted else None


def entries(outcome: DebateOutcome) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each issue's part of the key, its text, and its metadata, whose names are stored."""
    for number, critique in enumerate(outcome.critiques):
        names = ("author", "target", "suggestions", "severity", "helped")
        facts = {name: getattr(critique, name) for name in names}
        for place, issue in enumerate(critique.issues):
            yield critique_part(number, place), issue, facts


def _keys_of(debate: Record) -> list[str]:
    stored = debate.metadata or {}
    name = stored["debate"]
    counts = enumerate(stored["issues"])
    return [key_of(name, critique_part(n, m)) for n, count in counts for m in range(count)]


def summed(members: Sequence[Record]) -> CritiqueGroup:
    """The first member gives the group its wording."""
    facts = [member.metadata or {} for member in members]
    merit: Counter[str] = Counter()
    for each in facts:
        for suggestion in each["suggestions"]:
            merit[suggestion] += {True: 2, None: 1, False: -1}[each["helped"]]
    return CritiqueGroup(
        issue=members[0].content,
        count=len(members),
        acted=sum(each["helped"] is not None for each in facts),
        helped=sum(each["helped"] is True for each in facts),
        severity=fmean(each["severity"] for each in facts),
        suggestions=tuple(text for text, _ in merit.most_common(_SUGGESTIONS)),
        debates=tuple(dict.fromkeys(each["debate"] for each in facts)),
        keys=tuple(member.key for member in members),
    )


async def _search(
    storage: Storage, namespace: str, text: str, kinds: set[Kind], limit: int
) -> list[Record]:
    filters = Filters(kinds=frozenset(kinds), archived=False)
    owners = [consensus.shared(namespace)]
    return [f.record for f in await storage.search(namespace, owners, Query(text, filters, limit))]


async def _raised(storage: Storage, namespace: str, task: str) -> list[Record]:
    """The issues that match the task, and those of the debates that do, best match first."""
    hits = await _search(storage, namespace, task, {Kind.CRITIQUE, Kind.CONSENSUS}, _CANDIDATES)
    keys = [k for r in hits for k in ([r.key] if r.kind is Kind.CRITIQUE else _keys_of(r))]
    found = await consensus.parts(storage, namespace, list(dict.fromkeys(keys))[:_MOST_ALIKE])
    return [
        record
        for record in found.values()
        if record.kind is Kind.CRITIQUE and not is_hidden(record, storage.settings)
    ]


async def for_task(
    storage: Storage, namespace: str, task: str, limit: int
) -> list[tuple[CritiqueGroup, Record]]:
    """Groups, each with the entry that words it. They count every debate, whatever its topic."""
    from coordinator.promotion import likeness  # numpy is slow to import

    groups: list[tuple[CritiqueGroup, Record]] = []
    taken: set[str] = set()
    for leader in await _raised(storage, namespace, task):
        if len(groups) == 2 * limit:
            break
        if leader.key in taken:
            continue
        text = leader.content[: likeness.READ]
        alike = await _search(storage, namespace, text, {Kind.CRITIQUE}, _MOST_ALIKE)
        others = [record for record in alike if record.key not in taken | {leader.key}]
        closeness = (await likeness.measure(storage, [leader, *others])).row(0)[1:]
        members = [leader, *(r for r, c in zip(others, closeness, strict=True) if c >= _SAME)]
        taken.update(member.key for member in members)
        groups.append((summed(members), leader))
    # The sort is stable, so the match with the task decides between equals.
    return sorted(groups, key=lambda each: (-each[0].helped, -each[0].count))[:limit]
