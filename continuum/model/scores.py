"""Importance and relevance, computed from stored facts, and the `Entry` that shows them."""

from datetime import UTC, datetime
from typing import Any, NoReturn

from continuum.model.ageing import is_archived
from continuum.model.entry import Entry, Kind
from continuum.model.record import Life, Record
from continuum.model.settings import Settings

# JSON containers that refuse change, so a caller cannot edit a cached entry by accident.


def _refuse(*_args: object, **_kwargs: object) -> NoReturn:
    raise TypeError("An entry's metadata is read-only: copy it, and pass the copy to update().")


class FrozenDict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


EMPTY = FrozenDict()


def freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return FrozenDict({name: freeze(item) for name, item in value.items()})
    if isinstance(value, list):
        return FrozenList(freeze(item) for item in value)
    return value


FRESH_CYCLES = 100
_instant = datetime.fromtimestamp


def kind_weight(record: Record, settings: Settings) -> float:
    if record.state.resolved and record.kind is Kind.BLOCKER:
        return settings.resolved_blocker_weight
    return settings.kind_weights[record.kind]


def importance(record: Record, cycle: int, settings: Settings) -> float:
    idle = cycle - record.state.read_cycle
    reads = record.state.reads
    fresh = 1.0 if idle <= 0 else 0.0 if idle >= FRESH_CYCLES else 1 - idle / FRESH_CYCLES
    used = 1.0 if reads >= 10 else reads / 10
    return kind_weight(record, settings) * (0.4 + 0.3 * fresh + 0.3 * used)


def relevance(record: Record, now: float, settings: Settings) -> float:
    base = settings.relevance_base if record.base is None else record.base
    idle = now - record.state.read_at
    if idle <= 0 and not record.state.reads:
        return base
    halvings = max(0.0, idle) / (record.half_life or settings.half_life)
    use = min(0.3, 0.05 * record.state.reads)
    return min(1.0, float(base * 0.5**halvings + use * 0.5 ** (halvings / 4)))


def snapshot(record: Record, now: float, cycle: int, settings: Settings) -> Entry:
    state = record.state
    created = _instant(record.created_at, UTC)
    return Entry(
        record.key,
        record.content,
        state.tier,
        state.heat,
        record.kind,
        record.scope,
        record.namespace,
        record.profile,
        record.session,
        record.round,
        record.author,
        record.tags,
        freeze(record.metadata) if record.metadata else EMPTY,
        state.confidence,
        state.pinned,
        state.resolved,
        state.validated,
        record.version,
        state.reads,
        importance(record, cycle, settings),
        relevance(record, now, settings),
        created,
        created if record.updated_at == record.created_at else _instant(record.updated_at, UTC),
        None if record.occurred_at is None else _instant(record.occurred_at, UTC),
        None if state.expires_at is None else _instant(state.expires_at, UTC),
        state.trail[-1].reason if state.trail else "written here",
        record.profile if record.creator is None else record.creator.profile,
        is_archived(record),
        0 if state.credit is None else len(state.credit.worked),
        0 if state.credit is None else len(state.credit.failed),
        state.expires_at is not None and state.life is Life.TIER and record.durable,
    )
