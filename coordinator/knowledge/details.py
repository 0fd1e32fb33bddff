"""All that one debate holds, read back or deleted: its turns, round notes and critiques."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from continuum import Heat, InvalidInput, Kind, Scope, Tier
from continuum.engine.storage import Storage
from continuum.model import checks, debates
from continuum.model.ageing import is_archived
from continuum.model.debates import VERDICTS, key_of, part_of
from continuum.model.filters import Filters
from continuum.model.record import Life, Record, State, Viewpoint
from continuum.model.requests import Removal
from coordinator.knowledge import consensus
from coordinator.knowledge.consensus import Debate
from coordinator.knowledge.outcome import Critique

RUNNING_FORMAT = 1
LOST_TOPIC = "(The topic was erased with the profile that opened this debate.)"


@dataclass(frozen=True, slots=True)
class Turn:
    """What one agent said in a round of a debate."""

    round: int
    agent: str
    text: str
    at: datetime


@dataclass(frozen=True, slots=True)
class RoundNote:
    """The summary of one round."""

    round: int
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class DebateDetails:
    """A debate with what was said in it. `keys` names each of its entries, archived ones too."""

    debate: Debate
    notes: tuple[RoundNote, ...]
    critiques: tuple[Critique, ...]
    turns: tuple[Turn, ...]
    keys: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The details as plain JSON values."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


def turn_of(record: Record) -> Turn:
    spoken_at = datetime.fromtimestamp(record.created_at, UTC)
    return Turn(record.round or 0, record.author or "", record.content, spoken_at)


async def header(storage: Storage, namespace: str, name: str) -> Record | None:
    """The entry that holds a running debate's topic, round and count of turns."""
    key = key_of(name, "open")
    record = (await consensus.parts(storage, namespace, [key])).get(key)
    if record is None:
        return await _rebuilt(storage, namespace, name)
    if debates.debate_id_of(record) != name:
        return None
    if (record.metadata or {}).get("format") != RUNNING_FORMAT:
        raise InvalidInput(
            f"{key!r} is not a running debate of format {RUNNING_FORMAT}: "
            "if a newer Continuum wrote it, upgrade."
        )
    return record


async def _rebuilt(storage: Storage, namespace: str, name: str) -> Record | None:
    """The header of a debate whose opener was erased, from the turns that others took in it.

    It has version 0, since it is not stored until the debate next changes.
    """
    if await consensus.records(storage, namespace, [name]):
        return None
    owners = [consensus.shared(namespace).id]
    listed = storage.records(namespace, owners, Filters(prefix=key_of(name, "")))
    parts = [part async for part in listed if debates.debate_id_of(part) == name]
    numbered = [each for each in parts if each.key.rpartition(":")[2].isdecimal()]
    turns = [each for each in numbered if part_of(each) == "turn" and not is_archived(each)]
    if not turns:
        return None
    finished = (_number(each) + 1 for each in numbered if part_of(each) == "round")
    round = max(*(turn.round or 1 for turn in turns), *finished, 1)
    facts = {"format": RUNNING_FORMAT, "round": round, "turns": max(map(_number, turns))}
    return replace(
        turns[0],
        key=key_of(name, "open"),
        content=LOST_TOPIC,
        kind=Kind.STATUS,
        metadata={"debate": name, **facts},
        updated_at=max(each.updated_at for each in numbered),
        index=False,
        author=None,
        round=None,
        version=0,
        position=0,
        state=State(Tier.SLOW, Heat.WARM, Life.FOREVER, read_at=storage.now()),
    )


async def numbered(
    storage: Storage, namespace: str, name: str, part: str, count: int
) -> list[Record]:
    """A debate's turns or round notes from 1 to `count`, but for those that were deleted."""
    keys = [key_of(name, f"{part}:{number + 1}") for number in range(count)]
    found = await consensus.parts(storage, namespace, keys)
    return [found[key] for key in keys if key in found]


async def read(storage: Storage, record: Record) -> DebateDetails:
    """`record` is the debate's consensus record."""
    (debate,) = await consensus.described(storage, [record])
    owner = record.owner
    listed = (*VERDICTS, *debates.listed_parts(record.metadata or {}))
    ids = [owner.entry_id(key_of(debate.id, part)) for part in listed]
    stacks = await storage.load(record.namespace, ids)
    tops = (stacks[entry_id][0] for entry_id in ids if entry_id in stacks)
    parts = [top for top in tops if debates.debate_id_of(top) == debate.id]
    notes = (part for part in parts if part_of(part) == "round")
    return DebateDetails(
        debate=debate,
        notes=tuple(RoundNote(_number(note), note.content) for note in notes),
        critiques=_critiques([part for part in parts if part.kind is Kind.CRITIQUE]),
        turns=tuple(turn_of(part) for part in parts if part_of(part) == "turn"),
        keys=tuple(part.key for part in parts),
    )


def _number(part: Record) -> int:
    return int(part.key.rpartition(":")[2])


def _critiques(issues: list[Record]) -> tuple[Critique, ...]:
    """Each issue is an entry, whose key ends with `<critique>.<issue>`."""
    critiques = []
    for _, group in groupby(issues, key=lambda issue: issue.key.rpartition(".")[0]):
        members = list(group)
        facts = members[0].metadata or {}
        names = ("author", "target", "suggestions", "severity", "helped")
        fields = {name: facts[name] for name in names}
        critiques.append(Critique(issues=[member.content for member in members], **fields))
    return tuple(critiques)


async def delete(storage: Storage, viewpoint: Viewpoint, name: str) -> int:
    """Delete every entry of a debate, and count them.

    They are found by their prefix, since the record that lists them may be gone already.
    """
    namespace = viewpoint.namespace
    owners = [consensus.shared(namespace).id]
    listed = storage.records(namespace, owners, Filters(prefix=key_of(name, "")))
    parts = [part async for part in listed if debates.debate_id_of(part) == name]
    # A debate too large for one transaction loses its conclusion last, so a retry can finish.
    parts.sort(key=lambda part: part_of(part) in (*VERDICTS, "open"))
    removals = [Removal(part.key, Scope.SHARED) for part in parts]
    deleted = 0
    for start in range(0, len(removals), checks.WRITES):
        results = await storage.write(viewpoint, removals[start : start + checks.WRITES])
        deleted += sum(result is not None for result in results)
    return deleted
