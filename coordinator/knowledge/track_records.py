"""Each agent's track record: how its votes and critiques compare with how decisions turned out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import msgspec

from continuum import Kind
from continuum.engine.storage import Storage
from continuum.model import debates
from continuum.model.filters import Filters
from continuum.model.record import Record
from coordinator.knowledge import consensus, questions
from coordinator.knowledge.consensus import Debate


@dataclass(frozen=True, slots=True)
class HitRate:
    """An agent was `right` so many times, `of` the times that it can be told."""

    right: int
    of: int

    def __str__(self) -> str:
        return f"{self.right} of {self.of}"


@dataclass(frozen=True, slots=True)
class Calibration:
    """Of `count` votes with a stated confidence, `right` were right.

    `confidence` is the mean of what was stated. `brier` is the mean squared error of those
    confidences: 0 is perfect, and always saying 0.5 gives 0.25.
    """

    count: int
    right: int
    confidence: float
    brier: float

    def __str__(self) -> str:
        right = HitRate(self.right, self.count)
        return f"{self.confidence:.0%} sure, right in {right}, Brier {self.brier:.2f}"


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackRecord:
    """`debates` counts all that the agent took part in. `dissents` are among its `votes`."""

    agent: str
    debates: int
    votes: HitRate
    dissents: HitRate
    critiques: HitRate
    calibration: Calibration | None

    def to_dict(self) -> dict[str, Any]:
        """The record as plain JSON values."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


@dataclass(slots=True)
class _Calls:
    """One agent's calls so far, each as whether it was right."""

    debates: set[str] = field(default_factory=set)
    votes: list[bool] = field(default_factory=list)
    dissents: list[bool] = field(default_factory=list)
    critiques: list[bool] = field(default_factory=list)
    stated: list[tuple[float, bool]] = field(default_factory=list)

    def summed(self, agent: str) -> TrackRecord:
        stated, calibration = self.stated, None
        if stated:
            calibration = Calibration(
                count=len(stated),
                right=sum(right for _, right in stated),
                confidence=round(fmean(confidence for confidence, _ in stated), 4),
                brier=round(fmean((confidence - right) ** 2 for confidence, right in stated), 4),
            )
        return TrackRecord(
            agent=agent,
            debates=len(self.debates),
            votes=_hit_rate(self.votes),
            dissents=_hit_rate(self.dissents),
            critiques=_hit_rate(self.critiques),
            calibration=calibration,
        )


def _hit_rate(calls: Sequence[bool]) -> HitRate:
    return HitRate(sum(calls), len(calls))


def _worked(debate: Debate) -> bool | None:
    """How the text that was voted on turned out."""
    return None if debate.result is None else debate.result.as_voted


def summed(held: Iterable[Debate], critiques: Iterable[Record]) -> list[TrackRecord]:
    """Those with most votes to be judged by come first. `critiques` has one entry for each."""
    calls: dict[str, _Calls] = defaultdict(_Calls)
    results = {}
    for debate in held:
        results[debate.id] = worked = _worked(debate)
        for agent in debate.participants:
            calls[agent].debates.add(debate.id)
        if worked is None:
            continue
        votes = dict.fromkeys(debate.agreed, worked)
        for dissent in debate.dissents:
            votes[dissent.agent] = not worked
            calls[dissent.agent].dissents.append(not worked)
        for agent, right in votes.items():
            calls[agent].votes.append(right)
            if agent in debate.confidences:
                calls[agent].stated.append((debate.confidences[agent], right))
    for critique in critiques:
        facts = critique.metadata or {}
        own, worked = calls[facts["author"]], results[facts["debate"]]
        own.debates.add(facts["debate"])
        if facts["helped"] is not None:
            own.critiques.append(facts["helped"])
        elif worked is not None:  # nobody acted on it, so the result tells
            own.critiques.append(not worked)
    records = (own.summed(agent) for agent, own in calls.items())
    return sorted(records, key=lambda each: (-each.votes.of, -each.votes.right, each.agent))


async def read(storage: Storage, namespace: str, topic: str | None) -> list[TrackRecord]:
    """Over all of the namespace's debates, or those that bear on a topic."""
    if topic is None:
        filters = Filters(kinds=frozenset({Kind.CONSENSUS}))
        listed = storage.records(namespace, [consensus.shared(namespace).id], filters)
        records = [record async for record in listed]
    else:
        asked = await questions.Topic.of(storage, topic)
        records = await questions.related(storage, namespace, asked)
        # A question that was debated again counts each time, however it was worded.
        again = {name for names in await questions.rivals(storage, records) for name in names}
        again -= {debates.verdict_of(record) for record in records}
        records += await consensus.records(storage, namespace, sorted(again))
    keys = [
        debates.key_of(facts["debate"], debates.critique_part(number, 0))
        for facts in (record.metadata or {} for record in records)
        for number in range(len(facts["issues"]))
    ]
    parts = (await consensus.parts(storage, namespace, keys)).values()
    critiques = [part for part in parts if part.kind is Kind.CRITIQUE]
    return summed(await consensus.described(storage, records), critiques)
