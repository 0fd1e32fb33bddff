"""The hot entries that a prompt leaves out, each with the cause. It counts no reads."""

from collections.abc import Collection
from typing import Literal

import msgspec

from continuum import Entry, Heat
from continuum.memory import inside
from continuum.model import debates, speech, turns
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.filters import Filters
from continuum.model.record import Record, Viewpoint
from coordinator.coordinator import MemoryCoordinator, token_counter
from coordinator.prompts import hot_set

Cause = Literal["no room", "repeated", "on demand", "never shown"]
_PREVIEW = 300


class Omission(msgspec.Struct):
    """`entry` has only the start of its content, and no metadata. `detail` is a sentence."""

    entry: Entry
    cause: Cause
    detail: str


class Omissions(msgspec.Struct):
    """A page of the `total` hot entries that have no line, newest first."""

    total: int
    entries: list[Omission]


_Why = tuple[Cause, str]
_NO_ROOM: _Why = "no room", "Pinned, standing and newer entries used up the hot set's budget."
_NO_ROOM_FOR_FINDINGS: _Why = "no room", "Newer lines used up the share of the budget for findings."
_TALK: _Why = (
    "on demand",
    "It is talk, or another profile said it, so it waits for a task to match.",
)


async def of_bank(coordinator: MemoryCoordinator, offset: int, limit: int) -> Omissions:
    storage, viewpoint = inside(coordinator.memory)
    lines = await hot_set.bank_lines(storage, viewpoint, token_counter(coordinator))
    shown = {(line.record.scope, line.record.key) for line in lines}
    total, page = await _hot_without(coordinator, shown, offset, limit)
    causes = (_barred(record, viewpoint) or _NO_ROOM for record in page)
    return Omissions(
        total, [_omission(coordinator, *each) for each in zip(page, causes, strict=True)]
    )


async def of_context(
    coordinator: MemoryCoordinator, task: str, budget: int | None, offset: int, limit: int
) -> Omissions:
    viewpoint = inside(coordinator.memory)[1]
    entries = (await coordinator.context(task, budget=budget, touch=False)).entries
    shown = {(entry.scope, entry.key) for entry in entries if entry.heat is Heat.HOT}
    debated = [e.metadata.get("debate") for e in entries if e.key.startswith(debates.PREFIX)]

    async def why(record: Record) -> _Why:
        if barred := _barred(record, viewpoint):
            return barred
        if (debate := debates.debate_id_of(record)) and debate in debated:
            return "repeated", "Another line gives its debate's conclusion."
        explained = await coordinator.explain(task, record.key, scope=record.scope, budget=budget)
        if explained.cause == "repeated" and explained.line is not None:
            return "repeated", f"Another line says the same: {explained.line.words}"
        if not hot_set.stands(record, viewpoint):
            return _TALK
        return _NO_ROOM_FOR_FINDINGS if turns.EXTRACTED in record.tags else _NO_ROOM

    total, page = await _hot_without(coordinator, shown, offset, limit)
    return Omissions(total, [_omission(coordinator, record, await why(record)) for record in page])


def _barred(record: Record, viewpoint: Viewpoint) -> _Why | None:
    """Why no budget would bring it into the hot set's text, if that is so."""
    if record.kind in ADAPTER_KINDS:
        return "never shown", "It is an adapter's item, which only that adapter reads."
    if not speech.holds_in(record, viewpoint):
        return "on demand", "It holds only in the conversation in which it was said."
    if debates.part_of(record) == "context":
        return "never shown", "It only repeats its debate's last note."
    return None


async def _hot_without(
    coordinator: MemoryCoordinator, shown: Collection[tuple[str, str]], offset: int, limit: int
) -> tuple[int, list[Record]]:
    """How many hot entries are not among those `shown`, and a page of them."""
    storage, viewpoint = inside(coordinator.memory)
    owners, hot = [owner.id for owner in viewpoint.owners], Filters(heat=frozenset({Heat.HOT}))
    found: list[Record] = []
    async for record in storage.records(viewpoint.namespace, owners, hot, reverse=True):
        if (record.scope, record.key) not in shown:
            found.append(record)
        if len(found) > offset + limit:
            total = (await coordinator.memory.stats()).heat["hot"] - len(shown)
            return total, found[offset:-1]
    return len(found), found[offset:]


def _omission(coordinator: MemoryCoordinator, record: Record, why: _Why) -> Omission:
    entry = inside(coordinator.memory)[0].entry(record)
    brief = msgspec.structs.replace(entry, content=entry.content[:_PREVIEW], metadata={})
    return Omission(brief, *why)
