"""The consensus store: one record for each debate, with its votes and its dissent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import msgspec

from continuum import InvalidInput, Kind, Scope
from continuum.engine.storage import Storage
from continuum.model import debates, results, retirement
from continuum.model.ageing import is_archived
from continuum.model.debates import DELETED, PREFIX, VERDICTS, key_of
from continuum.model.filters import Filters
from continuum.model.record import Owner, Record
from continuum.search.query import Found, Query
from coordinator.knowledge.outcome import DebateOutcome, Dissent

_FORMAT = 2  # it adds `rationale`, `confidences` and the entries relied on, and edits keep votes
_READABLE = (1, _FORMAT)
RESULT_FORMAT = 1
_STRONG = 0.75


class Strength(StrEnum):
    """How many of a debate's participants agreed with its conclusion."""

    UNANIMOUS = "unanimous"
    STRONG = "strong"
    MAJORITY = "majority"
    SPLIT = "split"
    UNVOTED = "unvoted"


class Standing(StrEnum):
    """Whether a debate's conclusion still holds, and if not, what became of it."""

    STANDING = "standing"
    SUPERSEDED = "superseded"
    RETRACTED = "retracted"
    DELETED = "deleted"
    ARCHIVED = "archived"


@dataclass(frozen=True, slots=True)
class DebateResult:
    """How a decision turned out.

    Attributes:
        after_edit: It is not about the text that was voted on.
        outdated: The conclusion has been edited since, so it is about an earlier text.
        as_voted: Whether the text that was voted on worked. None if nobody has said.
    """

    worked: bool
    note: str
    at: datetime
    after_edit: bool = False
    outdated: bool = False
    as_voted: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Debate:
    """A committed debate. `support` is the share of its participants who agreed.

    `overrules` has the ids of the debates that it superseded, and `supersedes` the first of them.
    If it no longer stands, `reason` is the reason that was given, `successor` is the key of the
    entry that replaced its conclusion, and `superseded_by` is that entry's debate, if it has one.
    `edited` says that the conclusion was changed after the votes were cast. `relied_on` leaves
    out private entries, since all may read a debate.
    """

    id: str
    topic: str
    conclusion: str
    confidence: float
    validated: bool
    rounds: int
    participants: tuple[str, ...]
    agreed: tuple[str, ...]
    dissents: tuple[Dissent, ...]
    support: float
    strength: Strength
    supersedes: str | None
    superseded_by: str | None
    committed_at: datetime
    standing: Standing = Standing.STANDING
    reason: str = ""
    successor: str | None = None
    overrules: tuple[str, ...] = ()
    edited: bool = False
    rationale: str = ""
    confidences: Mapping[str, float] = field(default_factory=dict, hash=False)
    relied_on: tuple[str, ...] = ()
    result: DebateResult | None = None

    def to_dict(self) -> dict[str, Any]:
        """The debate as plain JSON values."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


def shared(namespace: str) -> Owner:
    return Owner(namespace, Scope.SHARED, "")


def strength(agreed: int, dissented: int, participants: int) -> Strength:
    """An abstention counts against a conclusion, and confidence does not count for it."""
    if not agreed + dissented:
        return Strength.UNVOTED
    if agreed == participants:
        return Strength.UNANIMOUS
    if agreed >= _STRONG * participants:
        return Strength.STRONG
    return Strength.MAJORITY if 2 * agreed > participants else Strength.SPLIT


def statement(outcome: DebateOutcome) -> str:
    """A conclusion with its topic, without which a search could not find it."""
    return f"{outcome.topic}\n{outcome.conclusion}"


def facts(outcome: DebateOutcome, turns: int, relied_on: Sequence[Record]) -> dict[str, Any]:
    """The metadata of a consensus record. These names are part of the stored format."""
    earlier = outcome.overrules
    stored = {
        "format": _FORMAT,
        "topic": outcome.topic,
        "validated": outcome.validated,
        "rounds": outcome.rounds,
        "participants": outcome.participants,
        "agreed": outcome.agreed,
        "dissents": [{"agent": each.agent, "reasons": each.reasons} for each in outcome.dissents],
        "issues": [len(critique.issues) for critique in outcome.critiques],
        "supersedes": key_of(earlier[0], "consensus") if earlier else None,
    }
    if len(earlier) > 1:
        stored["overrules"] = earlier
    if turns:
        stored["turns"] = turns
    if outcome.rationale:
        stored["rationale"] = outcome.rationale
    if outcome.confidences:
        stored["confidences"] = outcome.confidences
    if relied_on:
        stored["relied_on"] = [each.key for each in relied_on if each.scope is Scope.SHARED]
        stored["relied_ids"] = list(dict.fromkeys(i for each in relied_on for i in _ids_of(each)))
    return stored


def _ids_of(record: Record) -> list[str]:
    """To rely on one copy of a debate's conclusion is to rely on them all."""
    name = debates.verdict_of(record)
    keys = [record.key] if name is None else [key_of(name, part) for part in VERDICTS]
    return [record.owner.entry_id(key) for key in keys]


def _id_in(key: object) -> str | None:
    """The debate whose conclusion has this key, if it is such a key."""
    if not isinstance(key, str) or not key.startswith(PREFIX):
        return None
    name, _, part = key.removeprefix(PREFIX).rpartition(":")
    return name if part in VERDICTS else None


def _standing(record: Record) -> Standing:
    stored, trail = record.metadata or {}, record.state.trail
    if not is_archived(record):
        return Standing.STANDING
    if "superseded_by" in stored:
        return Standing.SUPERSEDED
    if "retracted" in stored:
        return Standing.RETRACTED
    return Standing.DELETED if trail and trail[-1].reason == DELETED else Standing.ARCHIVED


def _require_format(record: Record, what: str, known: Sequence[int]) -> None:
    if (record.metadata or {}).get("format") not in known:
        raise InvalidInput(
            f"{record.key!r} is not {what} of format {' or '.join(map(str, known))}: "
            "if a newer Continuum wrote it, upgrade."
        )


def result_of(record: Record | None, debate: Record | None) -> DebateResult | None:
    """What the part `result` says of a debate's record. Its first line only repeats `worked`."""
    if record is None or "format" not in (facts := record.metadata or {}):
        return None
    _require_format(record, "a result", [RESULT_FORMAT])
    if (worked := results.worked(record)) is None:
        return None
    note = record.content.removeprefix(result_line(worked)).strip()
    at = datetime.fromtimestamp(record.said, UTC)
    edits = debates.edits_of(record)
    outdated = debate is not None and debates.edits_of(debate) != edits
    as_voted = facts.get("as_voted") if edits else worked
    return DebateResult(worked, note, at, edits > 0, outdated, as_voted)


def result_line(worked: bool) -> str:
    return f"The decision {'worked' if worked else 'failed'}."


def _debate_of(record: Record, result: Record | None, overrules: tuple[str, ...]) -> Debate:
    stored = record.metadata or {}
    agreed, participants = tuple(stored["agreed"]), tuple(stored["participants"])
    dissents = tuple(Dissent(**each) for each in stored["dissents"])
    standing = _standing(record)
    ending = {} if standing is Standing.STANDING else stored
    return Debate(
        id=stored["debate"],
        topic=stored["topic"],
        conclusion=record.content[len(stored["topic"]) + 1 :],
        confidence=record.state.confidence or 0.0,
        validated=debates.is_validated(record),
        rounds=stored["rounds"],
        participants=participants,
        agreed=agreed,
        dissents=dissents,
        support=len(agreed) / (len(participants) or 1),
        strength=strength(len(agreed), len(dissents), len(participants)),
        supersedes=overrules[0] if overrules else None,
        superseded_by=successor_of(record),
        committed_at=datetime.fromtimestamp(record.created_at, UTC),
        standing=standing,
        reason=ending.get("retracted") or ending.get("replaced_because") or "",
        successor=ending.get("superseded_by"),
        overrules=overrules,
        edited=debates.edits_of(record) > 0,
        rationale=stored.get("rationale", ""),
        confidences=dict(stored.get("confidences", {})),
        relied_on=tuple(stored.get("relied_on", ())),
        result=result_of(result, record),
    )


def successor_of(record: Record) -> str | None:
    """The id of the debate that has superseded this one, if one has."""
    key = (record.metadata or {}).get(retirement.SUPERSEDED_BY)
    return _id_in(key) if is_archived(record) else None


async def described(storage: Storage, found: Sequence[Record]) -> list[Debate]:
    """The debates that these consensus records are of, with their results.

    A debate overrules another only while that one's record says so, since a restore can end it.
    """
    if not found:
        return []
    for record in found:
        _require_format(record, "a consensus record", _READABLE)
    namespace, names = found[0].namespace, [debates.verdict_of(each) or "" for each in found]
    keys = [key_of(name, part) for name in names for part in ("result", "knowledge", "decision")]
    held = await parts(storage, namespace, keys) | {record.key: record for record in found}
    named = {name: _named_as_overruled(name, held) for name in names}
    earlier = await records(storage, namespace, [n for each in named.values() for n in each])
    successors = {debates.verdict_of(record): successor_of(record) for record in earlier}
    return [
        _debate_of(
            record,
            held.get(key_of(name, "result")),
            tuple(other for other in named[name] if successors.get(other) == name),
        )
        for name, record in zip(names, found, strict=True)
    ]


def _named_as_overruled(name: str, held: Mapping[str, Record]) -> list[str]:
    """A commit names them in the record. A later `supersede` does in the verdict that it got."""
    verdicts = [held[key] for part in VERDICTS if (key := key_of(name, part)) in held]
    replaced = (_id_in(key) for each in verdicts for key in retirement.replaced_keys(each))
    committed = (verdicts[-1].metadata or {}).get("overrules", ())
    return [other for other in dict.fromkeys([*committed, *replaced]) if other and other != name]


async def parts(storage: Storage, namespace: str, keys: list[str]) -> dict[str, Record]:
    """The shared durable entries that have these keys, archived ones too, by key."""
    owner = shared(namespace)
    found = await storage.lineage.durable(namespace, [owner.entry_id(key) for key in keys])
    return {record.key: record for record in found.values()}


async def records(storage: Storage, namespace: str, ids: list[str]) -> list[Record]:
    found = await parts(storage, namespace, [key_of(name, "consensus") for name in ids])
    return [record for record in found.values() if record.kind is Kind.CONSENSUS]


async def latest(storage: Storage, namespace: str, limit: int, offset: int) -> list[Debate]:
    filters = Filters(kinds=frozenset({Kind.CONSENSUS}))
    found: list[Record] = []
    async for record in storage.records(namespace, [shared(namespace).id], filters, reverse=True):
        if len(found) == offset + limit:
            break
        found.append(record)
    return await described(storage, found[offset:])


async def similar(
    storage: Storage, namespace: str, topic: str, limit: int, *, archived: bool = False
) -> list[Found]:
    filters = Filters(kinds=frozenset({Kind.CONSENSUS}), archived=archived)
    return await storage.search(namespace, [shared(namespace)], Query(topic, filters, limit))
