"""The tier rules, and the pass that applies them. An entry climbs one tier a pass."""

from collections.abc import Collection

from continuum import Heat, Scope, Settings, Tier
from continuum.engine.storage import Storage
from continuum.model.ageing import settled
from continuum.model.batch import Move
from continuum.model.record import Life, Record, Todo
from coordinator.promotion.report import Moved, between

_PAGE = 500


def from_fast(record: Record) -> Move:
    return Move(record, {"tier": Tier.MEDIUM}, f"read {record.state.reads} times in the fast tier")


def from_medium(record: Record, under: Record | None, settings: Settings) -> Move | None:
    """`under` is the live durable copy that the draft shadows."""
    state = record.state
    if record.scope is Scope.SESSION:
        return None
    if under is not None and (under.state.tier is Tier.MOUND or state.ttl is not None):
        return None
    for readers, name in ((state.sessions, "sessions"), (state.rounds, "rounds")):
        if len(readers) >= settings.medium_readers:
            changes = {"tier": Tier.SLOW, "heat": Heat.WARM, "sessions": (), "rounds": ()}
            return Move(record, changes, f"read in {len(readers)} or more {name}", Todo.PROMOTE)
    return None


def from_glacial(record: Record, settings: Settings) -> Move | None:
    state = record.state
    confidence = state.confidence or 0.0
    if state.tier is Tier.GLACIAL and state.validated and confidence >= settings.mound_confidence:
        reason = f"validated with confidence {confidence:g}"
        heat = Heat.WARM if state.heat is Heat.COLD else state.heat  # the mound is never cold
        return Move(record, {"tier": Tier.MOUND, "heat": heat}, reason, Todo.PROMOTE)
    return None


def judged(
    record: Record, under: Record | None, since: float, now: float, settings: Settings
) -> Move:
    """The move that a shared record has earned, or else one that only clears its flag.

    A draft that its tier's TTL ended after `since`, while a coordinator was open, still counts.
    """
    move = None
    if record.durable:
        record = settled(record, now) or record
        move = from_glacial(record, settings)
    elif settled(record, since if record.state.life is Life.TIER else now) is not None:
        move = from_medium(record, under and settled(under, now), settings)
    return move or Move(record, done=Todo.PROMOTE)


async def apply(storage: Storage, namespace: str, moves: list[Move]) -> list[Moved]:
    """Make the moves, and report those that took effect."""
    done = []
    for start in range(0, len(moves), _PAGE):
        page = moves[start : start + _PAGE]
        results = await storage.move(namespace, page)
        pairs = zip(page, results, strict=True)
        done += [between(move.record, after) for move, after in pairs if after and move.reason]
    return done


async def promote_shared(
    storage: Storage,
    namespace: str,
    since: float,
    spared: Collection[str] = (),
    *,
    lapsed_only: bool = False,
) -> list[Moved]:
    """`spared` are the ids of entries that have already climbed in this pass."""
    done: list[Moved] = []
    seen: set[tuple[str, int]] = set()
    limit = _PAGE + len(spared)
    while waiting := await storage.waiting(namespace, Todo.PROMOTE, limit):
        fresh = [each for each in waiting if (each.record.id, each.record.version) not in seen]
        seen.update((record.id, record.version) for record, _ in fresh)
        now = storage.now()
        fresh = [each for each in fresh if each.record.id not in spared]
        if lapsed_only:
            fresh = [each for each in fresh if settled(each.record, now) is None]
        moves = [judged(*each, since, now, storage.settings) for each in fresh]
        done += await apply(storage, namespace, moves)
        if not fresh or len(waiting) < limit:
            break
    return done


async def promote_page(storage: Storage, namespace: str, since: float) -> int:
    """Judge a bounded number of shared entries, and count those that left the queue."""
    waiting, now = await storage.waiting(namespace, Todo.PROMOTE, _PAGE), storage.now()
    moves = [judged(*each, since, now, storage.settings) for each in waiting]
    return sum(result is not None for result in await storage.move(namespace, moves))


async def promote_fast(storage: Storage, namespace: str) -> list[Moved]:
    earned = [record for record in storage.earned() if record.namespace == namespace]
    return await apply(storage, namespace, [from_fast(record) for record in earned])
