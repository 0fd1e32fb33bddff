"""Replacing, retracting and restoring entries, each in one transaction.

Each call reads its entries, and writes on the condition that they are unchanged. If another writer
came between, it starts again. The rules are in `model.retirement`.
"""

import itertools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from continuum.engine.reader import Stack
from continuum.engine.storage import Storage
from continuum.model import (
    authorship,
    checks,
    debates,
    requests,
    restating,
    retirement,
    speech,
    turns,
)
from continuum.model.ageing import is_archived, is_hidden, prior_state
from continuum.model.audit import Action, deed
from continuum.model.batch import Move, Put
from continuum.model.entry import ADAPTER_KINDS, RESERVED_KINDS, Scope, Tier
from continuum.model.errors import Conflict, InvalidInput, NotFound
from continuum.model.filters import Filters
from continuum.model.record import Life, Record, Viewpoint, Writer
from continuum.model.requests import Write
from continuum.model.settings import Settings
from continuum.support.retry import retry_on_conflict

_MOST_REPLACED = 100
_SUPERSEDED = "superseded by a later item"


class Target(NamedTuple):
    """The entry that a call names. `version` is the one that the caller has seen, if it says."""

    key: str
    scope: Scope | None
    version: int | None = None

    @classmethod
    def checked(cls, key: object, scope: object, if_version: object = None) -> "Target":
        version = None if if_version is None else checks.whole("if_version", if_version)
        return cls(checks.key(key), requests.scope_of(scope), version)


def keys_of(replaces: object) -> list[str]:
    """The checked keys of a `replaces` argument: none, one or several."""
    if replaces is None:
        return []
    given = checks.several("replaces", replaces)
    keys = [checks.name("replaces", key, checks.KEY_CHARACTERS) for key in given]
    if len(keys) > _MOST_REPLACED:
        raise InvalidInput(f"replaces is limited to {_MOST_REPLACED} keys.")
    return list(dict.fromkeys(keys))


async def live(storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope | None) -> Stack:
    """The entry that `get` finds. Raises `NotFound`, which says so if it is in the archive."""
    stack = await storage.find(viewpoint, key, scope)
    _require_live(stack[0], storage.settings)
    return stack


async def _changing(
    storage: Storage,
    viewpoint: Viewpoint,
    target: Target,
    change: Callable[[Stack], Awaitable[Record]],
) -> Record:
    """Read the target and `change` it, again if need be, unless it is no longer as it was seen."""

    async def attempt() -> Record | None:
        stack = await live(storage, viewpoint, target.key, target.scope)
        return await change(stack) if target.version in (None, stack[0].version) else None

    if (record := await retry_on_conflict(attempt)) is None:
        raise Conflict(f"{target.key!r} has changed since if_version, {target.version}.")
    return record


def _require_live(record: Record, settings: Settings) -> None:
    if not is_hidden(record, settings):
        return
    successor = (record.metadata or {}).get(retirement.SUPERSEDED_BY)
    replaced = f", replaced by {successor!r}" if isinstance(successor, str) else ""
    raise NotFound(f"The entry {record.key!r} is in the archive{replaced}: restore it first.")


def _require_archivable(record: Record) -> None:
    if record.kind in ADAPTER_KINDS:
        raise InvalidInput(f"The entry {record.key!r} is a {record.kind}, which has no archive.")
    if record.scope is Scope.SESSION:
        raise InvalidInput(
            f"The entry {record.key!r} has scope 'session', which has no archive: delete it."
        )


async def _twins(storage: Storage, record: Record, *, retired: bool = False) -> list[Stack]:
    """Of a turn, the findings that have its very words. Whoever names the one means both."""
    keys = turns.finding_keys_of(record) if record.is_turn else ()
    stacks = await storage.stacks(record.namespace, [(record.owner, key) for key in keys])
    twins = [stack for stack in stacks if stack and restating.same_text(stack[0], record)]
    if retired:
        return [stack for stack in twins if retirement.is_retired(stack[0])]
    return [stack for stack in twins if not is_archived(stack[0])]


def retiring_for(
    storage: Storage,
    viewpoint: Viewpoint,
    successor: Record,
    old: Stack,
    reason: str,
    marks: Mapping[str, Any],
) -> Put:
    """The write that retires an entry in favour of `successor`."""
    _require_archivable(old[0])
    if (name := debates.verdict_of(old[0])) and name == debates.debate_id_of(successor):
        raise InvalidInput(
            f"Both entries belong to the debate {name!r}, which cannot replace itself."
        )
    # Otherwise both would be gone: at the draft's expiry, or for the other profiles.
    if not successor.durable:
        raise InvalidInput("A draft cannot replace an entry: use the slow tier or a slower one.")
    if old[0].scope is Scope.SHARED and successor.scope is not Scope.SHARED:
        raise InvalidInput(
            f"The entry {old[0].key!r} is shared, so what replaces it needs scope 'shared' too."
        )
    marks = {retirement.SUPERSEDED_BY: successor.key, **marks}
    put = retirement.archiving(old, reason, marks, storage.now(), storage.settings)
    return _signed(put, old[0], viewpoint, Action.SUPERSEDE)


def _signed(put: Put, stored: Record, viewpoint: Viewpoint, action: Action | None = None) -> Put:
    """Name who made the change, for the audit trail, and so that erasing them takes it back."""
    checks.metadata(put.record.metadata)  # an export with more could not be imported
    record = authorship.edited(stored, put.record, viewpoint)
    return replace(put, record=record, deed=None if action is None else deed(action, viewpoint))


async def _last_of(storage: Storage, viewpoint: Viewpoint, writes: Sequence[Write]) -> Record:
    record = (await storage.write(viewpoint, writes))[-1]
    assert record is not None  # a put and a strict move give a record, or else raise
    return record


async def placed(storage: Storage, put: Put) -> tuple[Put, Stack]:
    """A put without a key of its own, moved past the entries that were edited away from its text.

    Returns:
        The put, and the entry that already has its text, if there is one.
    """
    record = put.record
    for number in itertools.count(2):
        (stack,) = await storage.stacks(record.namespace, [(record.owner, record.key)])
        if not stack or restating.same_text(stack[0], record):
            break
        record = replace(record, key=f"{put.record.key}-{number}")
    if stack and not record.durable:
        if stack[-1].durable:  # a draft would hide the durable entry, with its tags and metadata
            record = record.with_state(tier=Tier.SLOW)
        else:
            record = restating.restated(stack[0], record)
    return replace(put, record=record), stack


async def remember(
    storage: Storage, viewpoint: Viewpoint, put: Put, replaces: Sequence[str], *, inherit: bool
) -> Record:
    """Write an entry and retire those that it replaces. With `inherit`, it may take their kind."""

    async def attempt() -> Record:
        named = [await _named(storage, viewpoint, key, put.record.scope) for key in replaces]
        return await _succeed(storage, viewpoint, put, named, inherit=inherit)

    return await retry_on_conflict(attempt)


async def _named(storage: Storage, viewpoint: Viewpoint, key: str, scope: Scope) -> Stack:
    """Where several owners have the key, it means the entry in the successor's own `scope`."""
    try:
        return await storage.find(viewpoint, key, scope)
    except NotFound:
        return await storage.find(viewpoint, key, None)


async def _succeed(
    storage: Storage, viewpoint: Viewpoint, put: Put, named: Sequence[Stack], *, inherit: bool
) -> Record:
    """One commit, which writes `put` and retires the `named` entries and their twins."""
    write, known = await placed(storage, put) if put.merge else (put, ())
    new = write.record
    if known and named:
        new = retirement.naming(new, retirement.replaced_keys(known[0]))
    stacks: dict[str, Stack] = {}
    for stack in named:
        stacks |= {each[0].id: each for each in (stack, *await _twins(storage, stack[0]))}
    stacks.pop(new.id, None)  # the put itself replaces that one, and its history keeps it
    writes: list[Write] = []
    for stack in stacks.values():
        if not _replaced_by(stack[0], new):  # or else this call is a retry
            _require_live(stack[0], storage.settings)
            writes.append(retiring_for(storage, viewpoint, new, stack, _SUPERSEDED, {}))
        if stack[0].scope is new.scope and any(copy.state.pinned for copy in stack):
            new = new.with_state(pinned=True)
    if olds := [stack[0] for stack in stacks.values()]:
        new = retirement.succeeding(new, olds)
        new = retirement.inheriting(new, olds) if inherit else new
        checks.metadata(new.metadata)
    return await _last_of(storage, viewpoint, [*writes, replace(write, record=new)])


async def correct(storage: Storage, viewpoint: Viewpoint, target: Target, content: str) -> Record:
    """Retire an entry in favour of a new one, which differs from it only in its text."""

    async def change(stack: Stack) -> Record:
        old, now = stack[0], storage.now()
        _require_archivable(old)
        if old.kind in RESERVED_KINDS or debates.verdict_of(old):
            raise InvalidInput(f"The entry {old.key!r} belongs to a debate: supersede that.")
        put = requests.remember(viewpoint, storage.settings, now, content, {"scope": old.scope})
        if restating.same_text(old, put.record):
            raise InvalidInput("The entry already has this text, so nothing was replaced.")
        put = replace(put, record=_with_details_of(old, put.record))
        return await _succeed(storage, viewpoint, put, [stack], inherit=False)

    return await _changing(storage, viewpoint, target, change)


def _with_details_of(old: Record, new: Record) -> Record:
    """A date, a confidence and a validation speak of the old text, and so they stay with it."""
    new = replace(
        new,
        kind=new.kind if old.is_turn else old.kind,
        tags=tuple(tag for tag in old.tags if not (old.is_turn and tag == turns.TURN)),
        metadata=retirement.naming(old, ()).metadata,
        author=authorship.next_author(old, new.profile),
        role=old.role,
        zone=old.zone,
        index=old.index,
    )
    was = old.state
    if was.life in (Life.FIXED, Life.SLIDING):
        return new.with_state(life=was.life, ttl=was.ttl, expires_at=was.expires_at)
    return new


def _replaced_by(old: Record, successor: Record) -> bool:
    named = (old.metadata or {}).get(retirement.SUPERSEDED_BY)
    return retirement.is_retired(old) and named == successor.key


def rewriting(
    storage: Storage, viewpoint: Viewpoint, stored: Record, changed: Record
) -> list[Move | Put]:
    """The writes that change an entry's details, and fail if it has changed or moved meanwhile."""
    unchanged = Move(stored, strict=True)
    if changed == stored:
        return [unchanged]
    put = Put(replace(changed, version=0, updated_at=storage.now()), stored.version)
    return [unchanged, _signed(put, stored, viewpoint)]


async def supersede(
    storage: Storage, viewpoint: Viewpoint, target: Target, by: Target, reason: str
) -> Record:
    """Retire an entry in favour of another, and return that one."""

    async def change(old: Stack) -> Record:
        # The successor must be seen by all who saw the old entry.
        default = Scope.SHARED if old[0].scope is Scope.SHARED else None
        new = await live(storage, viewpoint, by.key, by.scope or default)
        if old[0].id == new[0].id:
            raise InvalidInput("An entry cannot supersede itself.")
        _require_archivable(new[0])
        successor = new[0]
        if len(new) > 1 and new[-1].durable:  # its draft takes the durable copy's place first
            in_place = Put(requests.in_place(new, storage.now()), successor.version)
            successor = await _last_of(storage, viewpoint, [in_place])
        marks = {retirement.BECAUSE: reason} if reason else {}
        olds = [old, *(each for each in await _twins(storage, old[0]) if each[0].id != new[0].id)]
        retiring = [
            retiring_for(storage, viewpoint, successor, each, _SUPERSEDED, marks) for each in olds
        ]
        named = retirement.succeeding(successor, [each[0] for each in olds])
        naming = rewriting(storage, viewpoint, successor, named)
        return await _last_of(storage, viewpoint, [*retiring, *naming])

    return await _changing(storage, viewpoint, target, change)


def _retraction(storage: Storage, viewpoint: Viewpoint, stack: Stack, reason: str) -> Put:
    """The write that retires an entry without a successor."""
    marks = {retirement.RETRACTED: reason}
    put = retirement.archiving(stack, "retracted", marks, storage.now(), storage.settings)
    return _signed(put, stack[0], viewpoint, Action.RETRACT)


def forgetting(storage: Storage, viewpoint: Viewpoint, stack: Stack) -> Put:
    """A retraction that holds no words of its conversation, so erasing that does not undo it."""
    put = _retraction(storage, viewpoint, stack, "asked to forget")
    asker = Writer(viewpoint.profile, viewpoint.session)
    editors = (Writer(e.profile, None) if e == asker else e for e in put.record.editors)
    return replace(put, record=replace(put.record, editors=tuple(editors)))


async def retract(storage: Storage, viewpoint: Viewpoint, target: Target, reason: str) -> Record:
    """Retire an entry that has no successor, and return it."""

    async def change(stack: Stack) -> Record:
        _require_archivable(stack[0])
        stacks = (*await _twins(storage, stack[0]), stack)
        writes = [_retraction(storage, viewpoint, each, reason) for each in stacks]
        return await _last_of(storage, viewpoint, writes)

    return await _changing(storage, viewpoint, target, change)


async def end_rules(storage: Storage, viewpoint: Viewpoint) -> None:
    """Let the findings run out that were meant for this conversation only."""
    owners = [owner.id for owner in viewpoint.owners if owner.scope is not Scope.SESSION]
    bound = Filters(tags=(turns.EXTRACTED, speech.CONVERSATION), session=viewpoint.session)
    ended = {"expires_at": storage.now()}  # deleting them would cut their words from the turns
    # Findings are durable, and a full listing would read every draft of these owners too.
    places = await storage.sql.listing.page(viewpoint.namespace, owners, None, checks.WRITES, bound)
    found = await storage.lineage.durable(viewpoint.namespace, [name for _, name in places])
    rules = filter(bound.matches, found.values())
    await storage.move(viewpoint.namespace, [Move(rule, ended) for rule in rules])


async def _with_standing(storage: Storage, retired: Record) -> Record:
    """Of an entry that was retired under schema 7, only the history says how it stood."""
    if retired.state.before is not None:
        return retired
    past = (await storage.sql.history(retired.namespace, [retired.id])).get(retired.id, [])
    states = [each.state for each in past if not is_archived(each)]
    return (
        retired.with_state(before=prior_state(states[-1], states[-1].heat)) if states else retired
    )


async def restore(storage: Storage, viewpoint: Viewpoint, retired: Record) -> Record:
    """Bring a retired entry back, beside its successor. Raises `Conflict` if either has changed."""
    writes: list[Write] = []
    twins = await _twins(storage, retired, retired=True)
    returning = [*(twin[0] for twin in twins), retired]
    keys = {record.key for record in returning}
    successors = ((record.metadata or {}).get(retirement.SUPERSEDED_BY) for record in returning)
    refs = {(retired.owner, by) for by in successors if isinstance(by, str)}
    for stack in await storage.stacks(retired.namespace, list(refs)):
        named = retirement.replaced_keys(stack[0]) if stack else ()
        if not keys.isdisjoint(named) and stack[0].durable and stack[0].key not in keys:
            others = [key for key in named if key not in keys]
            writes += rewriting(storage, viewpoint, stack[0], retirement.naming(stack[0], others))
    for record in returning:
        put = retirement.restoring(
            await _with_standing(storage, record), storage.now(), storage.settings
        )
        writes.append(_signed(put, record, viewpoint, Action.RESTORE))
    return await _last_of(storage, viewpoint, writes)
