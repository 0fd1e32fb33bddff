"""Why an entry is where it is: its own moves, and the themes and debates behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from continuum import Entry
from continuum.engine.storage import Storage
from continuum.model import retirement
from continuum.model.ageing import is_archived
from continuum.model.debates import debate_id_of
from continuum.model.entry import Step
from continuum.model.record import Record
from coordinator.knowledge import consensus
from coordinator.knowledge.consensus import Debate


@dataclass(frozen=True, slots=True, kw_only=True)
class Provenance:
    """`patterns` name the entry as a member, and `sources` are the other members of its theme.

    `replaces` has the keys of the entries that it replaced, and `supersedes` the last of them. Of
    an entry that was retired, `superseded_by` is the successor's key, `reason` is the reason that
    was given (also in `retracted`, if it has no successor), and `judge` names the judge, if one
    decided it. `turns` hold the words of a finding. `published_from` is a namespace.
    """

    entry: Entry
    steps: tuple[Step, ...]
    debates: tuple[Debate, ...]
    patterns: tuple[Entry, ...]
    sources: tuple[Entry, ...]
    supersedes: str | None
    superseded_by: str | None
    retracted: str | None
    published_from: str | None
    replaces: tuple[str, ...] = ()
    reason: str | None = None
    judge: str | None = None
    turns: tuple[Entry, ...] = ()


def steps(record: Record, entry: Entry) -> tuple[Step, ...]:
    """An entry that has never moved has one step: the write."""
    moves = tuple(
        Step(datetime.fromtimestamp(each.at, UTC), each.tier, each.heat, each.reason)
        for each in record.state.trail
    )
    return moves or (Step(entry.updated_at, entry.tier, entry.heat, entry.reason),)


def _text(facts: object, name: str) -> str | None:
    """Metadata is the user's too, so any name may hold anything."""
    value = facts.get(name) if isinstance(facts, Mapping) else None
    return value if isinstance(value, str) else None


async def trace(storage: Storage, record: Record) -> Provenance:
    namespace, entry = record.namespace, storage.entry(record)
    quoting = await storage.sql.holdings.derived_from(namespace, [record.id])
    patterns = list((await storage.lineage.durable(namespace, sorted(quoting))).values())
    ids = [s.id for each in (record, *patterns) for s in each.sources if s.id != record.id]
    sources = list((await storage.lineage.durable(namespace, ids)).values())
    names = dict.fromkeys(filter(None, map(debate_id_of, (record, *sources))))
    debates = await consensus.records(storage, namespace, list(names))
    facts: Mapping[str, Any] = record.metadata or {}
    ending = facts if is_archived(record) else None
    replaced = retirement.replaced_keys(record)
    return Provenance(
        entry=entry,
        steps=steps(record, entry),
        debates=tuple(await consensus.described(storage, debates)),
        patterns=tuple(map(storage.entry, patterns)),
        sources=tuple(map(storage.entry, sources)),
        supersedes=replaced[-1] if replaced else None,
        superseded_by=_text(ending, "superseded_by"),
        retracted=_text(ending, "retracted"),
        published_from=_text(facts.get("published_from"), "namespace"),
        replaces=replaced,
        reason=_text(ending, retirement.BECAUSE) or _text(ending, retirement.RETRACTED) or None,
        judge=_text(ending, retirement.JUDGE),
        turns=tuple(map(storage.entry, await storage.lineage.turns_of(record))),
    )
