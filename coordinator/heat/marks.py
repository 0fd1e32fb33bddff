"""What a caller decides about one entry: pin, unpin, resolve, make hot, restore."""

from collections.abc import Callable

from msgspec.structs import replace

from continuum import Conflict, Heat, InvalidInput, NotFound, Scope, Tier
from continuum.engine import replacing
from continuum.engine.reader import Stack
from continuum.engine.storage import Storage
from continuum.model import requests, retirement
from continuum.model.ageing import IN_USE, is_hidden, traced
from continuum.model.batch import Move, Put
from continuum.model.entry import ADAPTER_KINDS, RESERVED_KINDS
from continuum.model.record import Record, Viewpoint
from continuum.support.retry import retry_on_conflict
from coordinator.heat.rules import MADE_HOT

# From an entry's copies, the time and its cycle, the writes that mark it.
Mark = Callable[[Stack, float, int], list[Move | Put]]


def _revived(record: Record, now: float, cycle: int, heat: Heat) -> dict[str, object]:
    """Idleness starts again, or the next cycle or prune would undo the move."""
    return {"heat": heat, "read_at": max(now, record.state.read_at), "read_cycle": cycle}


def pin(stack: Stack, now: float, cycle: int) -> list[Move | Put]:
    top = stack[0]
    if stack[-1].durable and len(stack) > 1:
        record = traced(requests.in_place(stack, now), now, "pinned", pinned=True)
        return [Put(record, top.version)]
    if top.state.pinned:
        return []
    changes: dict[str, object] = {"pinned": True}
    if top.state.heat not in IN_USE:
        changes |= _revived(top, now, cycle, Heat.WARM)
    if not top.durable and top.scope is not Scope.SESSION:
        changes |= {"tier": Tier.SLOW, "sessions": (), "rounds": ()}
    return [Move(top, changes, "pinned")]


def unpin(stack: Stack, now: float, cycle: int) -> list[Move | Put]:
    return [Move(copy, {"pinned": False}, "unpinned") for copy in stack if copy.state.pinned]


def resolve(stack: Stack, now: float, cycle: int) -> list[Move | Put]:
    return [Move(copy, {"resolved": True}, "resolved") for copy in stack if not copy.state.resolved]


def make_hot(stack: Stack, now: float, cycle: int) -> list[Move | Put]:
    top = stack[0]
    if top.kind in RESERVED_KINDS:
        raise InvalidInput(f"key {top.key!r} is a {top.kind}, which the hot set does not hold.")
    return [Move(top, _revived(top, now, cycle, Heat.HOT), MADE_HOT)]


def restore(stack: Stack, now: float, cycle: int) -> list[Move | Put]:
    lost = (copy for copy in stack if copy.state.heat not in IN_USE)
    return [Move(copy, _revived(copy, now, cycle, Heat.WARM), "restored") for copy in lost]


def _forgotten(stack: Stack) -> bool:
    return bool(stack) and stack[0].state.heat is Heat.FORGOTTEN


async def _target(
    storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope | None, mark: Mark
) -> Stack:
    stack = await storage.find(viewpoint, key, scope)
    if mark is restore:  # `find` prefers a live entry of a wider owner to the archived one
        refs = [(owner, key) for owner in viewpoint.owners_of(scope)]
        return next(filter(_forgotten, await storage.stacks(viewpoint.namespace, refs)), stack)
    if is_hidden(stack[0], storage.settings):
        raise NotFound(f"The entry with the key {key!r} is forgotten: restore it first.")
    if stack[0].kind in ADAPTER_KINDS:
        raise InvalidInput(f"key {key!r} is a {stack[0].kind}, which heat does not apply to.")
    return stack


async def marked(
    storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope | None, mark: Mark
) -> Record:
    """The entry after `mark`, which is worked out again if the entry changes meanwhile."""
    await storage.flush(viewpoint.namespace)

    async def attempt() -> Record:
        stack = await _target(storage, viewpoint, key, scope, mark)
        if mark is restore and retirement.is_retired(stack[0]):
            return await replacing.restore(storage, viewpoint, stack[0])
        counter = stack[0].counter
        cycle = (await storage.cycles_of(viewpoint.namespace, counter))[counter]
        steps = mark(stack, storage.now(), cycle)
        strict = [replace(step, strict=True) if isinstance(step, Move) else step for step in steps]
        results = await storage.write(viewpoint, strict)
        if not all(results):
            raise Conflict(f"{key!r} changed after it was read.")
        changed_top = steps and steps[0].record.version in (0, stack[0].version)
        return (results[0] if changed_top else None) or stack[0]

    return await retry_on_conflict(attempt, message=f"{key!r} keeps changing: try again.")
