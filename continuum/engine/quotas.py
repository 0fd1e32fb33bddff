"""Refuses a write that would take a namespace past its quota of entries or bytes.

Counting a namespace reads all of it, so it is not done for each write. The store keeps two running
totals for all processes instead: the room that writes have *reserved* before they start, and the
room that they have *settled* once they are over. A count sees every settled write. So the
namespace holds at most what was counted, plus all that is reserved beyond what was settled then.
A write whose reservation would take that past the quota has the namespace counted again.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from math import inf

import anyio
from msgspec.structs import replace

from continuum.engine.reader import Stack, Tiers
from continuum.engine.writer import resolve
from continuum.model.ageing import is_archived
from continuum.model.audit import Action
from continuum.model.authorship import said
from continuum.model.batch import Delete, Move, Put, target
from continuum.model.entry import Kind
from continuum.model.errors import OutcomeUnknown, QuotaExceeded, TierUnavailable
from continuum.model.record import Record, Viewpoint
from continuum.model.requests import Update, Write
from continuum.model.tenancy import Quotas, Usage
from continuum.stores import codec
from continuum.stores.sql.queries.reservations import Reservations

_TRUSTED_FOR = 5.0  # seconds; what is never refused reserves nothing, and shows only in a count
_LAPSE = 600.0  # seconds, after which a reservation is taken for a dead process's
_PAUSES = (0.0, 0.01, 0.05, 0.2, 0.5)  # before each count, while others' writes hold the room
# Archiving an entry and restoring it each keep a copy as history. Every entry has room for both.
_ROOM_TO_UNDO = 3
_NOTHING = Usage(0, 0)
_NO_LIMIT = 2**62
_STAMPS = 80  # bytes that a record gains when it is stamped


@dataclass
class _Account:
    """`ceiling` is how high the namespace's reserved total may go, by the last count."""

    quotas: Quotas
    ceiling: Usage = _NOTHING
    counted_at: float = -inf
    counting: asyncio.Lock = field(default_factory=asyncio.Lock)


class QuotaGuard:
    """Admits or refuses each write, by what its namespace holds and has in flight."""

    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._tenants = tiers.shared.sql.tenants
        self._reservations = Reservations(tiers.shared.sql.driver)
        self._accounts: dict[str, _Account] = {}

    async def usage(self, namespace: str) -> Usage:
        """Durable entries with their history, and drafts. Others' fast tiers cannot be seen."""
        # Drafts first: one that is promoted in between is then counted twice, and not missed.
        stacks = (await self._tiers.drafts(namespace)).values()
        durable = await self._tenants.durable_usage(namespace)
        entries = sum(not stack[-1].durable for stack in stacks)
        size = sum(_size(stack[0]) for stack in stacks)
        return Usage(durable.entries + entries, durable.bytes + size)

    @asynccontextmanager
    async def admitting(self, viewpoint: Viewpoint, writes: Sequence[Write]) -> AsyncIterator[None]:
        """Make the writes inside this block. Raises `QuotaExceeded` before it if they don't fit."""
        namespace = viewpoint.namespace
        quotas = self._tenants.policy(namespace).quotas
        if not quotas.limit_size or not any(map(_may_grow, writes)):
            yield
            return
        account = self._accounts.get(namespace)
        if account is None or account.quotas != quotas:
            account = self._accounts[namespace] = _Account(quotas)
        growth = await self._growth(viewpoint, writes)
        if growth == _NOTHING or await self._may_correct(namespace, quotas, writes):
            yield
            return
        await self._reserve(namespace, account, growth)
        try:
            yield
        finally:
            # A write that has landed must not be reported as failed. Its reservation lapses.
            with anyio.CancelScope(shield=True), suppress(TierUnavailable, OutcomeUnknown):
                await self._reservations.settle(namespace, growth)

    async def _may_correct(self, namespace: str, quotas: Quotas, writes: Sequence[Write]) -> bool:
        """A full namespace can restore and supersede, but cannot grow for ever by doing so."""
        if not (_has_deed(writes, Action.RESTORE) or _only_supersedes(writes)):
            return False
        most = quotas.max_bytes
        return most is None or (await self.usage(namespace)).bytes <= _ROOM_TO_UNDO * most

    async def _reserve(self, namespace: str, account: _Account, growth: Usage) -> None:
        async def reserved() -> bool:
            now = self._tiers.clock()
            if not 0 <= now - account.counted_at < _TRUSTED_FOR:
                return False
            # Being past one quota does not stop a write that adds nothing to it.
            limits = zip(account.ceiling, growth, strict=True)
            ceiling = Usage(*(most if added else _NO_LIMIT for most, added in limits))
            return await self._reservations.reserve(namespace, growth, ceiling, now)

        if await reserved():
            return
        async with account.counting:
            if await reserved():  # by a count that was made during the wait
                return
            for pause in _PAUSES:
                await asyncio.sleep(pause)
                await self._count(namespace, account, growth)
                if await reserved():
                    return
        raise QuotaExceeded(
            f"Other writes that are under way have taken the room that the namespace {namespace!r} "
            "had left under its quota. Nothing was written: delete entries, or raise the quota."
        )

    async def _count(self, namespace: str, account: _Account, growth: Usage) -> None:
        # Read before the count, so that a write which lands during it is not missed by both.
        settled = await self._reservations.settled(namespace, self._tiers.clock() - _LAPSE)
        used, quotas = await self.usage(namespace), account.quotas
        entries = _room(quotas.max_entries, used.entries)
        size = _room(quotas.max_bytes, used.bytes)
        account.ceiling = Usage(settled.entries + entries, settled.bytes + size)
        account.counted_at = self._tiers.clock()
        if growth.entries > entries:
            raise _refusal(namespace, "entries", used.entries, quotas.max_entries)
        if growth.bytes > size:
            raise _refusal(namespace, "bytes", used.bytes, quotas.max_bytes)

    async def _growth(self, viewpoint: Viewpoint, writes: Sequence[Write]) -> Usage:
        """What the writes add, less what they delete."""
        groups = await resolve(self._tiers, viewpoint, writes)
        changes = [each for group in groups for each in group if isinstance(each, Put | Delete)]
        refs = list(dict.fromkeys(map(target, changes)))
        stacks, _ = await self._tiers.stacks(viewpoint.namespace, refs)
        held = dict(zip(refs, stacks, strict=True))
        entries = size = 0
        for change in changes:
            stack = held[target(change)]
            if isinstance(change, Delete):
                entries -= bool(stack)
                size -= sum(map(_size, stack))
                held[target(change)] = ()
                continue
            held[target(change)] = (change.record,)
            if _may_grow(change) and not _only_restates(change, stack):
                entries += not stack
                size += sum(map(_size, (change.record, *change.past)))
                if stack and not stack[0].durable:  # a draft leaves no history when it is replaced
                    size -= _size(stack[0])
        return Usage(max(0, entries), max(0, size))


def _may_grow(write: Write) -> bool:
    """Deleting, moving and archiving are never refused, nor is naming a theme."""
    if not isinstance(write, Put):
        return isinstance(write, Update)
    record = write.record
    archiving = is_archived(record) and bool(record.position)
    theme = record.kind is Kind.PATTERN and bool(record.sources)
    return write.restored or not (archiving or theme)


def _has_deed(writes: Sequence[Write], action: Action) -> bool:
    return any(isinstance(w, Put) and w.deed and w.deed.action is action for w in writes)


def _only_supersedes(writes: Sequence[Write]) -> bool:
    """Whether the successor is stored already, and gains only the keys of what it replaces.

    Such a batch guards the successor with a `Move`. One that brings a new text has none.
    """
    held = {write.record.id for write in writes if isinstance(write, Move)}
    growing = filter(_may_grow, writes)
    known = all(isinstance(write, Put) and write.record.id in held for write in growing)
    return known and _has_deed(writes, Action.SUPERSEDE)


def _only_restates(put: Put, stack: Stack) -> bool:
    """A durable entry that is written again as it stands gains no history."""
    both_durable = bool(stack) and stack[0].durable and put.record.durable
    return both_durable and not put.past and said(stack[0]) == said(put.record)


def _size(record: Record) -> int:
    return len(codec.encode_body(replace(record, version=0, position=0))) + _STAMPS


def _room(quota: int | None, used: int) -> int:
    return _NO_LIMIT if quota is None else min(_NO_LIMIT, max(0, quota - used))


def _refusal(namespace: str, unit: str, used: int, quota: int | None) -> QuotaExceeded:
    return QuotaExceeded(
        f"The namespace {namespace!r} holds {used:,} {unit}, and this write would take it past "
        f"its quota of {quota:,}. Nothing was written: delete entries, or raise max_{unit}."
    )
