"""The rules of heat: pure functions from a record and a cycle to the move that it has earned."""

from continuum import Heat, Kind, Scope, Settings, Tier
from continuum.ageing import never_cold
from continuum.batch import Move
from continuum.entry import ADAPTER_KINDS
from continuum.record import Record, Todo
from continuum.scores import FRESH_CYCLES, importance, kind_weight, relevance

MADE_HOT = "made hot on request"
OVER_BUDGET = "over the budget of the hot set"
_OPEN_UNTIL_RESOLVED = frozenset({Kind.BLOCKER, Kind.THREAD})


def idle(record: Record, cycle: int) -> int:
    return cycle - record.state.read_cycle


def stays_hot(record: Record) -> bool:
    """Whether only the budget can cool it."""
    is_open = record.kind in _OPEN_UNTIL_RESOLVED and not record.state.resolved
    return is_open or record.kind is Kind.DECISION


def idled(record: Record, cycle: int, settings: Settings) -> bool:
    return idle(record, cycle) >= settings.hot_idle_cycles and not stays_hot(record)


def in_demand(record: Record, cycle: int, settings: Settings) -> bool:
    recent = [read for read in record.state.recent if cycle - read <= settings.heat_window]
    return len(recent) >= settings.heat_reads


def _favoured(record: Record) -> tuple[bool, bool]:
    state = record.state
    return state.pinned, bool(state.trail) and state.trail[-1].reason == MADE_HOT


def claim(record: Record, cycle: int, settings: Settings) -> tuple[object, ...]:
    """Orders entries for a cycle, which keeps the highest hot."""
    score = importance(record, cycle, settings)
    return _favoured(record), score, record.version, record.position, record.key


def precedence(record: Record, settings: Settings) -> tuple[object, ...]:
    """Orders hot entries that have outgrown the budget since the last cycle.

    Reads play no part, or reading an entry would change the bytes of the prompt.
    """
    weight, moved_here = kind_weight(record, settings), bool(record.state.trail)
    return _favoured(record), weight, moved_here, record.version, record.position, record.key


def heating(record: Record, settings: Settings) -> Move:
    reason = f"read {settings.heat_reads} or more times in {settings.heat_window} cycles"
    return Move(record, {"heat": Heat.HOT}, reason, Todo.HEAT)


def cooling(record: Record, reason: str, *, shadows: bool) -> Move:
    """Hot to warm. A medium entry becomes durable, unless that would replace a copy."""
    if record.state.tier is Tier.MEDIUM and record.scope is not Scope.SESSION and not shadows:
        changes = {"tier": Tier.SLOW, "heat": Heat.WARM, "sessions": (), "rounds": ()}
        return Move(record, changes, reason, Todo.PROMOTE)
    return Move(record, {"heat": Heat.WARM}, reason)


def unread(record: Record, cycle: int) -> str:
    return f"unread for {idle(record, cycle)} cycles"


def never_due(record: Record) -> Move:
    """Keeps the record out of every cycle until it is next read, written or moved."""
    return Move(record, {"review": None})


def from_warm(record: Record, cycle: int, settings: Settings) -> Move:
    if never_cold(record):
        return never_due(record)
    if idle(record, cycle) < settings.warm_idle_cycles:
        return Move(record, {"review": record.state.read_cycle})
    return Move(record, {"tier": Tier.GLACIAL, "heat": Heat.COLD}, unread(record, cycle))


def from_cold(record: Record, cycle: int, settings: Settings) -> Move:
    wait, floor = settings.cold_idle_cycles, settings.forget_importance
    if never_cold(record):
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
