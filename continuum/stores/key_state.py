"""Everything that the shared tiers hold for one key, what a reader sees of it, and how it moves."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from continuum.model.ageing import IN_USE, arrival_todo, is_archived, renewed, settled, traced
from continuum.model.batch import Move, erasures_over
from continuum.model.entry import Heat
from continuum.model.record import Record, State, Todo
from continuum.model.settings import Settings

_SET_BY_READS = Todo.PROMOTE | Todo.HEAT


class Draft(NamedTuple):
    """A draft held outside SQL. One that has expired leaves its stamp and no record."""

    stamp: int
    record: Record | None


class KeyState(msgspec.Struct, gc=False):
    """What the shared tiers hold for one key.

    `floor` is the stamp of the last delete, and `draft_floor` that of the last lapsed draft.
    """

    durable: Record | None = None
    draft: Record | None = None
    floor: int = 0
    draft_floor: int = 0

    @property
    def highest(self) -> int:
        return max(
            self.floor,
            self.draft_floor,
            self.durable.version if self.durable else 0,
            self.draft.version if self.draft else 0,
        )

    @property
    def records(self) -> tuple[Record, ...]:
        """The draft, then the copy that it shadows."""
        if self.draft is None:
            return () if self.durable is None else (self.durable,)
        return (self.draft,) if self.durable is None else (self.draft, self.durable)

    def beside(self, outside: Draft, key_states: Mapping[str, "KeyState"]) -> "KeyState":
        """This state with an outside draft laid over it. The higher stamp wins; SQL wins a tie."""
        if outside.stamp <= self.highest:
            return self
        if outside.record is None:
            return KeyState(self.durable, None, self.floor, outside.stamp)
        if erased(outside.record, key_states):
            return self
        return KeyState(self.durable, outside.record, self.floor, self.draft_floor)


def erased(record: Record, key_states: Mapping[str, KeyState]) -> bool:
    """An erasure is stored as the floor of an id of its own."""
    marks = (key_states.get(erasure.id) for erasure in erasures_over(record))
    return any(mark is not None and mark.floor >= record.version for mark in marks)


def erasure_ids(records: Iterable[Record | None]) -> list[str]:
    marks = {mark for record in records if record is not None for mark in erasures_over(record)}
    return [mark.id for mark in marks]


def live(records: Iterable[Record], now: float) -> tuple[Record, ...]:
    return tuple(kept for record in records if (kept := settled(record, now)) is not None)


def first_live(records: Iterable[Record], now: float) -> Record | None:
    for record in records:
        if (kept := settled(record, now)) is not None:
            return kept
    return None


def moved(held: Record, move: Move, at: float, settings: Settings) -> Record | None:
    """The record after the move, or None if it is no longer as the mover saw it."""
    before, seen = held.state, move.record.state
    if held.version != move.record.version or (before.tier, before.heat) != (seen.tier, seen.heat):
        return None
    if not move.reason and move.done & _SET_BY_READS and before.reads != seen.reads:
        return None  # it was read again, so it must be judged again
    if _retires(move) and _standing(before) != _standing(seen):
        return None  # a pin or a read came between the judgement and the move
    changes = dict(move.changes, todo=before.todo & ~int(move.done))
    if not move.reason:
        return held.with_state(**changes)
    changes.setdefault("review", changes.get("read_cycle", before.read_cycle))
    record = traced(held, at, move.reason, **changes)
    after = record.state
    climbed = after.tier is not before.tier
    if after.heat not in IN_USE:
        record = record.with_state(todo=0 if is_archived(record) else after.todo & Todo.EMBED.value)
    elif climbed or before.heat not in IN_USE:
        record = record.with_state(todo=after.todo | arrival_todo(record))
    exempt = after.heat not in IN_USE or after.expires_at is None
    if climbed or exempt or after.pinned != before.pinned or "read_at" in changes:
        record = renewed(record, at, settings)
    return record


def _retires(move: Move) -> bool:
    """Whether the move takes the record out of use, or out of the sight of later cycles."""
    changes = move.changes
    return changes.get("heat") in (Heat.COLD, Heat.FORGOTTEN) or changes.get("review", 0) is None


def _standing(state: State) -> tuple[object, ...]:
    return state.pinned, state.resolved, state.reads, state.read_cycle


def crossings(before: Record, after: Record) -> list[str]:
    """Names such as `slow>glacial` and `warm>hot`, under which moves are counted."""
    old, new = before.state, after.state
    pairs = ((old.tier, new.tier), (old.heat, new.heat))
    return [f"{left}>{reached}" for left, reached in pairs if left != reached]
