"""What time and reads do to a record. Pure, and judged on read, so no result waits for a sweep."""

from typing import Any
from zlib import crc32

from msgspec.structs import asdict

from continuum.model.entry import ADAPTER_KINDS, DURABLE, RESERVED_KINDS, Heat, Kind, Tier
from continuum.model.record import Life, PriorState, Record, State, Todo, Trace, Viewpoint
from continuum.model.settings import Settings

_GUIDING = frozenset({Kind.PREFERENCE, Kind.CORRECTION})
_NEVER_COLD = ADAPTER_KINDS | _GUIDING
_UNTHEMED = RESERVED_KINDS | {Kind.PATTERN}
_FOR_THE_JUDGE = (Todo.JUDGE | Todo.SUMMARY).value
_TRAIL_LENGTH = 12
_EMBED, _THEME = Todo.EMBED.value, Todo.THEME.value  # every put needs them, and `value` is slow
IN_USE = frozenset({Heat.HOT, Heat.WARM})

# A forgotten entry is either *disused*, which reads still find, or *archived* on request. The last
# step of its trail tells which, so this start of a reason is part of the stored format.
UNREAD = "unread for"
OVER_BUDGET = "over the budget of the hot set"
# Indexes go by an entry's *level*: its heat, but for disused entries, which have their own.
DISUSED = "disused"
FINDABLE = (Heat.HOT.value, Heat.WARM.value, Heat.COLD.value, DISUSED)
ARCHIVED = Heat.FORGOTTEN.value


class Reading:
    """Reads of one record that are not flushed yet.

    The first `earlier` of them belong to cycles that have ended since. `cycles` has the last few.
    """

    __slots__ = ("at", "count", "cycles", "earlier", "rounds", "sessions")

    def __init__(self) -> None:
        self.count = self.earlier = 0
        self.cycles: tuple[int, ...] = ()
        self.at = 0.0
        self.sessions: set[int] = set()
        self.rounds: set[int] = set()

    def note(self, reader: Viewpoint) -> None:
        self.sessions.add(crc32(reader.session.encode()))
        if reader.round is not None:
            self.rounds.add(reader.round)

    def recent(self, cycle: int, most: int) -> tuple[int, ...]:
        """The cycles of the last reads, if the present one is `cycle`."""
        return (self.cycles + (cycle,) * min(self.count - self.earlier, most))[-most:]

    def end_cycle(self, cycle: int, most: int) -> None:
        self.cycles, self.earlier = self.recent(cycle, most), self.count


def never_cold(record: Record) -> bool:
    state = record.state
    return state.pinned or state.tier is Tier.MOUND or record.kind in _NEVER_COLD


def never_forgotten(record: Record) -> bool:
    """Facts, and what a user said, turn cold at most."""
    return record.kind is Kind.FACT or record.by_user


def level(state: State) -> str:
    if state.heat is Heat.FORGOTTEN and state.trail and state.trail[-1].reason.startswith(UNREAD):
        return DISUSED
    return str(state.heat)


def is_archived(record: Record) -> bool:
    """Whether it was replaced, retracted or pruned, and not merely forgotten for disuse."""
    return record.state.heat is Heat.FORGOTTEN and level(record.state) != DISUSED


def is_hidden(record: Record, settings: Settings) -> bool:
    """Whether only the archive shows it."""
    if record.state.heat is not Heat.FORGOTTEN:
        return False
    return settings.strict_lifecycle or is_archived(record)


def renewed(record: Record, at: float, settings: Settings) -> Record:
    """Restart the tier's own TTL, if that is what the record lives by."""
    state = record.state
    if state.life is not Life.TIER:
        return record
    ttl = settings.tier_ttl(state.tier)
    exempt = record.durable and (never_cold(record) or state.heat not in IN_USE)
    deadline = None if ttl is None or exempt else at + ttl
    return record if deadline == state.expires_at else record.with_state(expires_at=deadline)


def traced(record: Record, at: float, reason: str, **changes: Any) -> Record:
    """The record with `changes` made to its state, and the reason noted in its trail.

    A change to a disused record is a use of it, and warms it.
    """
    state = record.state
    if level(state) == DISUSED:
        changes.setdefault("heat", Heat.WARM)
    step = Trace(at, changes.get("tier", state.tier), changes.get("heat", state.heat), reason)
    return record.with_state(trail=(*state.trail, step)[-_TRAIL_LENGTH:], **changes)


def prior_state(state: State, heat: Heat) -> PriorState:
    """What a restore gives back. A draft has become durable by then, and a restore is a use."""
    tier = state.tier if state.tier in DURABLE else Tier.SLOW
    heat = Heat.COLD if heat is Heat.FORGOTTEN else heat
    return PriorState(tier, heat, state.pinned, state.validated)


def restored_state(record: Record) -> dict[str, Any]:
    """The changes that take a record out of the archive."""
    if record.state.before is not None:
        return asdict(record.state.before) | {"before": None}
    guides = record.kind in (Kind.PREFERENCE, Kind.CORRECTION)
    return {"heat": Heat.HOT if guides else Heat.WARM}


def settled(record: Record, now: float) -> Record | None:
    """The record as of `now`: unchanged, turned cold, or gone."""
    state = record.state
    if state.expires_at is None or now < state.expires_at:
        return record
    if state.life is not Life.TIER or not record.durable:
        return None
    return traced(
        record,
        state.expires_at,
        f"unread for longer than the {state.tier} tier keeps entries",
        tier=Tier.GLACIAL,
        heat=Heat.COLD,
        expires_at=None,
        review=state.read_cycle,
        todo=state.todo & _EMBED,
    )


def arrival_todo(record: Record) -> int:
    """The background work that a record needs when it arrives where it is."""
    state = record.state
    todo = 0
    if record.index and not is_archived(record):
        todo |= _EMBED
    if record.index and state.heat in IN_USE:
        todo |= state.todo & _FOR_THE_JUDGE
        if state.tier is Tier.SLOW and record.kind not in _UNTHEMED and not record.is_turn:
            todo |= _THEME
    if state.validated and state.tier is Tier.GLACIAL:
        todo |= Todo.PROMOTE.value
    return todo


def may_turn_hot(record: Record, recent: tuple[int, ...], settings: Settings) -> bool:
    """Whether reads in the cycles `recent` are enough for a cycle to look at the record."""
    if record.kind in _GUIDING:
        return True
    enough = len(recent) >= settings.heat_reads and record.kind not in RESERVED_KINDS
    return enough and recent[-1] - recent[-settings.heat_reads] <= settings.heat_window


def after_reads(record: Record, reading: Reading, cycle: int, settings: Settings) -> Record:
    """Count the reads, renew a shared tier's TTL, and warm a cold or disused record."""
    record = settled(record, reading.at) or record
    if record.state.heat not in IN_USE:
        record = traced(record, reading.at, f"read while {record.state.heat}", heat=Heat.WARM)
        # It kept its vectors while it was cold, and its place in their queue if it had none.
        record = record.with_state(todo=arrival_todo(record) & (record.state.todo | ~_EMBED))
    state = record.state
    at = max(reading.at, state.read_at)
    changes: dict[str, Any] = {"todo": state.todo}
    recent = state.recent + reading.recent(cycle, settings.heat_reads)
    if reading.earlier == reading.count:
        cycle = max(state.read_cycle, recent[-1]) if recent else cycle
    if state.heat is Heat.WARM and may_turn_hot(record, recent, settings):
        changes["todo"] |= Todo.HEAT.value
    if not record.durable:
        keep = settings.medium_readers
        changes["todo"] |= Todo.PROMOTE.value
        changes["sessions"] = tuple(sorted(reading.sessions.union(state.sessions))[:keep])
        changes["rounds"] = tuple(sorted(reading.rounds.union(state.rounds))[:keep])
    if state.life is Life.SLIDING and state.ttl is not None:
        changes["expires_at"] = at + state.ttl
    record = record.with_state(
        reads=state.reads + reading.count,
        read_at=at,
        read_cycle=cycle,
        review=cycle,
        recent=recent[-settings.heat_reads :],
        **changes,
    )
    return record if state.tier is Tier.FAST else renewed(record, at, settings)
