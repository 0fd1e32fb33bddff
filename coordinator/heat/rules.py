"""The rules of heat: pure functions from a record and a cycle to the move that it has earned."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest

from continuum import Heat, Kind, Scope, Settings, Tier
from continuum.model.ageing import OVER_BUDGET, UNREAD, never_cold, never_forgotten
from continuum.model.batch import Move
from continuum.model.entry import ADAPTER_KINDS
from continuum.model.record import Record, Todo
from continuum.model.scores import FRESH_CYCLES, importance, kind_weight, relevance
from continuum.model.turns import EXTRACTED
from coordinator.budget import TokenCounter
from coordinator.heat.bank_text import cost_in_context, line_of
from coordinator.promotion.chatter import is_chatter

MADE_HOT = "made hot on request"
_OPEN_UNTIL_RESOLVED = frozenset({Kind.BLOCKER, Kind.THREAD})
_GUIDING = frozenset({Kind.CORRECTION, Kind.PREFERENCE})
_RULE = "rule"  # the tag of what is imported from a file of rules
# Shares of the hot set that new notes cannot take: for preferences and corrections, and for
# decisions, blockers and threads. Together they take no more than the last.
_GUIDING_SHARE = 1 / 3
_WORKING_SHARE = 1 / 3
_RESERVED_SHARE = 1 / 2


def idle(record: Record, cycle: int) -> int:
    return cycle - record.state.read_cycle


def is_rule(record: Record) -> bool:
    """A file can hold hundreds of rules, so they reach a prompt by matching its task."""
    return _RULE in record.tags and "source" in (record.metadata or {})


def _guides(record: Record) -> bool:
    return record.kind in _GUIDING and not is_rule(record)


def is_stated_preference(record: Record) -> bool:
    return record.kind is Kind.PREFERENCE and not is_rule(record)


def stays_hot(record: Record) -> bool:
    """Whether only the budget can cool it."""
    is_open = record.kind in _OPEN_UNTIL_RESOLVED and not record.state.resolved
    return is_open or record.kind is Kind.DECISION or _guides(record)


def idled(record: Record, cycle: int, settings: Settings) -> bool:
    return idle(record, cycle) >= settings.hot_idle_cycles and not stays_hot(record)


def in_demand(record: Record, cycle: int, settings: Settings) -> bool:
    """Judged as at the cycle after its last read, so that a late pass ends where steps would."""
    then = min(cycle, record.state.read_cycle + 1)
    recent = [read for read in record.state.recent if then - read <= settings.heat_window]
    enough = 1 if _returns_at_once(record) else settings.heat_reads
    return not idled(record, cycle, settings) and len(recent) >= enough


def _returns_at_once(record: Record) -> bool:
    """Findings pile up. If each took another's place after one read, the hot set would never be
    the same for long, and a prompt cache would miss."""
    trail = record.state.trail
    crowded_out = bool(trail) and trail[-1].reason == OVER_BUDGET and EXTRACTED in record.tags
    return _guides(record) and not crowded_out


def _favoured(record: Record) -> tuple[bool, bool]:
    state = record.state
    return state.pinned, bool(state.trail) and state.trail[-1].reason == MADE_HOT


def is_asked_for(record: Record) -> bool:
    return any(_favoured(record))


def by_claim(
    records: Iterable[Record], cycles: Mapping[str, int], settings: Settings, count: TokenCounter
) -> list[Record]:
    """The order in which a cycle keeps entries hot: those in use first, and by importance."""

    def claim(record: Record) -> tuple[object, ...]:
        cycle = cycles.get(record.counter, 0)
        in_use = idle(record, cycle) < settings.hot_idle_cycles
        return in_use, importance(record, cycle, settings), *_age(record)

    return _reserving(sorted(records, key=claim, reverse=True), settings.hot_tokens, count)


def by_arrival(records: Iterable[Record], tokens: int, count: TokenCounter) -> list[Record]:
    """The order in which hot entries are shown when not all fit: the latest to arrive first.

    Reads play no part, or reading an entry would change the bytes of the prompt.
    """

    def arrival(record: Record) -> tuple[object, ...]:
        trail = record.state.trail
        return max(record.updated_at, trail[-1].at if trail else 0), *_age(record)

    return _reserving(sorted(records, key=arrival, reverse=True), tokens, count)


def _age(record: Record) -> tuple[int, int, str]:
    return record.version, record.position, record.key


def _reserving(ranked: list[Record], tokens: int, count: TokenCounter) -> list[Record]:
    """Put first what was asked for, then shares of the budget for standing entries.

    So a flood of notes cannot push out the preferences and decisions, nor one of those the other,
    nor both keep out every new note. Imported rules and a debate's chatter come last.
    """
    asked = sorted(filter(is_asked_for, ranked), key=_favoured, reverse=True)
    others = [record for record in ranked if not is_asked_for(record)]
    preferences = [record for record in others if is_stated_preference(record)]
    corrections = [r for r in others if _guides(r) and r.kind is Kind.CORRECTION]
    by_turns = (r for pair in zip_longest(preferences, corrections) for r in pair if r is not None)
    guiding, spent = _within(by_turns, tokens * _GUIDING_SHARE, count)
    room = min(tokens * _WORKING_SHARE, tokens * _RESERVED_SHARE - spent)
    working, _ = _within((r for r in others if stays_hot(r) and not _guides(r)), room, count)

    reserved = {id(record) for record in (*guiding, *working)}
    rest = [record for record in others if id(record) not in reserved]
    rest.sort(key=lambda record: is_rule(record) or is_chatter(record))
    return [*asked, *guiding, *working, *rest]


def _within(
    records: Iterable[Record], tokens: float, count: TokenCounter
) -> tuple[list[Record], int]:
    """The first records, until they have used up the tokens, and what they cost."""
    taken, spent = [], 0
    for record in records:
        if spent >= tokens:
            break
        spent += cost_in_context(line_of(record, count), count)
        taken.append(record)
    return taken, spent


def heating(record: Record, settings: Settings) -> Move:
    reason = f"read {settings.heat_reads} or more times in {settings.heat_window} cycles"
    if _returns_at_once(record):
        reason = f"read, and a {record.kind} is hot while the budget allows"
    return Move(record, {"heat": Heat.HOT}, reason, Todo.HEAT)


def cooling(record: Record, reason: str, *, shadows: bool) -> Move:
    """Hot to warm. A medium entry becomes durable, unless that would replace a copy."""
    if record.state.tier is Tier.MEDIUM and record.scope is not Scope.SESSION and not shadows:
        changes = {"tier": Tier.SLOW, "heat": Heat.WARM, "sessions": (), "rounds": ()}
        return Move(record, changes, reason, Todo.PROMOTE)
    return Move(record, {"heat": Heat.WARM}, reason)


def unread(record: Record, cycle: int) -> str:
    return f"{UNREAD} {idle(record, cycle)} cycles"


def never_due(record: Record) -> Move:
    """Keeps the record out of every cycle until it is next read, written or moved."""
    return Move(record, {"review": None})


def from_warm(record: Record, cycle: int, settings: Settings) -> Move:
    if never_cold(record):
        return never_due(record)
    if idle(record, cycle) < settings.warm_idle_cycles:
        return Move(record, {"review": record.state.read_cycle})
    changes: dict[str, object] = {"tier": Tier.GLACIAL, "heat": Heat.COLD}
    if never_forgotten(record) and not settings.strict_lifecycle:
        changes["review"] = None  # no later cycle has anything to decide
    return Move(record, changes, unread(record, cycle))


def from_cold(record: Record, cycle: int, settings: Settings) -> Move:
    wait, floor = settings.cold_idle_cycles, settings.forget_importance
    if never_cold(record) or (never_forgotten(record) and not settings.strict_lifecycle):
        return never_due(record)
    read = record.state.read_cycle
    # Importance stops falling once an entry is no longer fresh at all.
    for then in range(max(cycle, read + wait), max(cycle, read + max(wait, FRESH_CYCLES)) + 1):
        if (score := importance(record, then, settings)) >= floor:
            continue
        if then > cycle:
            return Move(record, {"review": then - wait})
        reason = f"{unread(record, cycle)}, with importance {score:.2f}"
        return Move(record, {"heat": Heat.FORGOTTEN}, reason)
    return never_due(record)


def pruning(record: Record, now: float, threshold: float, settings: Settings) -> Move | None:
    state = record.state
    spared = (
        not record.durable
        or state.pinned
        or state.tier is Tier.MOUND
        or record.kind in ADAPTER_KINDS
        or (record.kind is Kind.THREAD and not state.resolved)
        or kind_weight(record, settings) >= settings.prune_spares_weight
    )
    if spared or (score := relevance(record, now, settings)) >= threshold:
        return None
    reason = f"pruned at relevance {score:.3f}, below {threshold:g}"
    return Move(record, {"tier": Tier.GLACIAL, "heat": Heat.FORGOTTEN}, reason)
