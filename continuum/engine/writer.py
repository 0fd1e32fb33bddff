"""Carries out writes across the tiers: one SQL commit, then the fast tier, under key locks."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from time import perf_counter

from msgspec.structs import replace

from continuum.engine.reader import Name, Stack, Tiers, chosen, unreachable
from continuum.model import checks, requests, stamps
from continuum.model.ageing import is_archived, is_hidden
from continuum.model.audit import Action, deed
from continuum.model.batch import Batch, Delete, Move, Operation, Put, lifts, target
from continuum.model.entry import Entry, Tier
from continuum.model.errors import Conflict, InvalidInput, NotFound, TierUnavailable
from continuum.model.graph_batch import GraphOperation
from continuum.model.record import Owner, Record, Viewpoint
from continuum.model.requests import Removal, Update, Write
from continuum.model.scores import snapshot
from continuum.stores.fast import Held, Ref
from continuum.stores.key_state import Draft, moved
from continuum.stores.shared import Written
from continuum.support.retry import retry_on_conflict


def key_of(intent: Put | Move | Update | Removal) -> str:
    return intent.record.key if isinstance(intent, Put | Move) else intent.key


async def resolve(
    tiers: Tiers, viewpoint: Viewpoint, intents: Sequence[Write]
) -> list[list[Operation]]:
    """Turn what a caller asked for into operations, by finding the entry that each write means.

    Each write sees the ones before it.
    """
    refs = {
        (owner, key_of(each)): None
        for each in intents
        if not isinstance(each, GraphOperation)
        for owner in _owners(viewpoint, each)
    }
    if not refs:
        return [[each] for each in intents if not isinstance(each, Update | Removal)]
    found, degraded = await tiers.stacks(viewpoint.namespace, list(refs))
    stacks = dict(zip(refs, found, strict=True))
    groups, changed = [], set[Ref]()
    for intent in intents:
        group = _operations(tiers, viewpoint, intent, stacks, degraded)
        for place, operation in enumerate(group):
            if isinstance(operation, Put | Delete):
                ref = target(operation)
                if ref in changed:  # its precondition was met by a write of this transaction
                    group[place] = replace(operation, expect=None)
                stacks[ref] = _after(stacks.get(ref, ()), operation)
                changed.add(ref)
        groups.append(group)
    return groups


def _owners(viewpoint: Viewpoint, intent: Write) -> tuple[Owner, ...]:
    """The owners whose entries decide what the write does."""
    if isinstance(intent, Update | Removal):
        return viewpoint.owners_of(intent.scope)
    if isinstance(intent, Put) and intent.expect is not None:
        return (intent.record.owner,)
    return ()


def _operations(
    tiers: Tiers, viewpoint: Viewpoint, intent: Write, stacks: dict[Ref, Stack], degraded: bool
) -> list[Operation]:
    if isinstance(intent, Put) and intent.expect is not None:
        _require(intent.record.key, stacks[target(intent)], intent.expect)
    if not isinstance(intent, Update | Removal):
        return [intent]
    owners = viewpoint.owners_of(intent.scope)
    stack = chosen([stacks[owner, intent.key] for owner in owners], tiers.settings)
    if (
        isinstance(intent, Update)
        and not intent.expect
        and (not stack or is_hidden(stack[0], tiers.settings))
    ):
        if degraded:
            raise unreachable(intent.key)
        raise NotFound(f"There is no entry with the key {intent.key!r}.")
    _require(intent.key, stack, intent.expect)
    if isinstance(intent, Update):
        # A flush counts reads only for the version that was read, so the edit takes them along.
        stack = tuple(map(tiers.with_reads, stack))
        record = requests.edited(stack, intent, viewpoint, tiers.settings, tiers.clock())
        return [Put(record, stack[0].version, adjacent=intent.expect is not None)]
    done = deed(Action.DELETE, viewpoint)
    if stack:
        return [Delete(stack[0].owner, intent.key, intent.expect, done)]
    # A draft that this process cannot see may still be on its way up.
    return [Delete(owner, intent.key, deed=done) for owner in owners if not tiers.is_private(owner)]


def _require(key: str, stack: Stack, expect: int | None) -> None:
    found = stack[0].version if stack else 0
    if expect is not None and found != expect:
        where = "in the archive at" if stack and is_archived(stack[0]) else "at"
        state = f"is {where} version {found}" if found else "does not exist"
        raise Conflict(f"{key!r} {state}, and if_version was {expect}.")


def _after(stack: Stack, operation: Put | Delete) -> Stack:
    if isinstance(operation, Delete):
        return ()
    record = replace(operation.record, version=-1)  # exists, but has no stamp yet
    return (record,) if record.durable else (record, *(copy for copy in stack if copy.durable))


def _is_fast(operation: Operation) -> bool:
    if isinstance(operation, Move):
        return operation.record.state.tier is Tier.FAST and not lifts(operation)
    return isinstance(operation, Put) and operation.record.state.tier is Tier.FAST


def _is_plain_draft(put: Put) -> bool:
    return put.expect is None and not put.record.durable


def _result_of_each(
    groups: list[list[Operation]], results: list[Record | None]
) -> list[Record | None]:
    """One result for each write: the first record among the results of its operations.

    A write can be several operations, as when a delete finds nothing and so marks every scope.
    """
    remaining = iter(results)
    chosen = []
    for group in groups:
        records = [result for result in islice(remaining, len(group)) if result is not None]
        chosen.append(records[0] if records else None)
    return chosen


class Writer:
    """Every write of one open memory. `running` are the commits that are still in flight."""

    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._shared = tiers.shared
        self._fast = tiers.fast
        self._locks = tiers.locks
        self._stamper = tiers.shared.sql.stamper
        self._hooks = tiers.hooks
        self._stamp_life = tiers.settings.tombstone_retention / 4
        self._stamp_good_until = tiers.clock() + self._stamp_life
        self.running: set[asyncio.Task[list[Record | None]]] = set()

    async def put(self, viewpoint: Viewpoint, write: Put) -> Entry:
        record = write.record
        if record.state.tier is not Tier.FAST or write.expect is not None:
            started = perf_counter()
            written = await self._put_alone(viewpoint, write)
            self._tiers.meters[record.namespace].took("write", started)
            return self._tiers.entry(written or record)
        stale = record.updated_at > self._stamp_good_until or stamps.crowded(self._stamper.seen)
        if stale or record.namespace not in self._shared.cycles:
            await self._prepare_fast(record.namespace)
        # A shared write of this key that is in flight would clear the new draft when it lands.
        # So wait for it, and await nothing between that wait and the put.
        if self._locks.held:
            await self._locks.wait([(record.namespace, record.key)])
        self._check_room(record)
        held = self._put_fast(record)
        if self._fast.overflowing:
            await self._relieve()
        return held.entry

    async def _put_alone(self, viewpoint: Viewpoint, write: Put) -> Record | None:
        """Without a precondition or a fast draft to clear, a draft or a new key needs no batch."""
        record = write.record
        name = (record.namespace, record.key)
        held = self._fast.held
        has_fast_draft = bool(held) and (record.owner, record.key) in held
        if write.expect is None and not has_fast_draft and name not in self._locks.held:
            written = await self._put_plain(write, name)
            if written is not None:
                return written
        results = await self.write(viewpoint, [write], alone=True)
        return results[0]

    async def _put_plain(self, write: Put, name: Name) -> Record | None:
        """None if nothing was written. The caller has just seen that the key's lock is free."""
        record = write.record
        if not record.durable:  # no session has a durable entry
            self._note_shared(record.owner)
        elif not self._shared.can_insert:
            return None
        self._locks.held[name] = []
        draft_bytes = 0
        try:
            if record.durable:
                written = await self._shared.insert(record)
            else:
                (written,), draft_bytes = await self._shared.put_draft(record)
        finally:
            # Even a write that failed may have landed, and may hide a wider owner's fast entry.
            self._fast.doubt(*name)
            self._locks.release((name,))
        if written is not None:
            await self._hooks.after_write(record.namespace, draft_bytes)
        return written

    def _note_shared(self, owner: Owner) -> None:
        """Call it before the write, so that no read skips a session that has shared entries."""
        if self._tiers.is_private(owner):
            self._tiers.private_session = None

    async def _prepare_fast(self, namespace: str) -> None:
        if namespace not in self._shared.cycles:
            with suppress(TierUnavailable):  # the cycle only ages the entry; stats shows the fault
                await self._shared.load_cycles(namespace)
        if stamps.crowded(self._stamper.seen):
            await self._shared.sql.stamp()
        elif self._tiers.clock() > self._stamp_good_until:
            # An idle process's stamps may have fallen under the floor that sweeps raise, and a
            # draft under it is never promoted.
            self._stamp_good_until = self._tiers.clock() + self._stamp_life
            with suppress(TierUnavailable):  # the fast tier works without SQL
                await self._shared.sql.stamp()

    def _check_room(self, record: Record) -> None:
        if record.size > self._tiers.settings.fast_bytes:
            raise InvalidInput("content is larger than the fast tier: use another tier.")

    def _put_fast(self, record: Record) -> Held:
        stamp = self._stamper.local()
        record = replace(record, version=stamp, position=record.position or stamp)
        if cycle := self._shared.cycle_of(record):
            record = record.with_state(read_cycle=cycle, review=cycle)
        entry = snapshot(record, record.updated_at, cycle, self._tiers.settings)
        held = Held((record.owner, record.key), record, entry)
        self._fast.put(held)
        return held

    async def _relieve(self) -> None:
        """Entries that earned promotion are kept past eviction, so promote them now."""
        self._fast.overflowing = False
        for namespace in {owner.namespace for owner, _ in self._fast.earned}:
            with suppress(TierUnavailable):  # they stay kept, and the next pass tries again
                await self._tiers.hooks.before_drop(namespace)

    async def write(
        self, viewpoint: Viewpoint, intents: Sequence[Write], *, alone: bool = False
    ) -> list[Record | None]:
        """All or nothing. Each result is the record as written, moved or deleted, or None.

        `alone` marks a single put outside a transaction, which may go straight to Redis.
        """
        if len(intents) > checks.WRITES:
            raise InvalidInput(f"A transaction is limited to {checks.WRITES:,} writes.")
        keys = {key_of(intent) for intent in intents if not isinstance(intent, GraphOperation)}
        names = {(viewpoint.namespace, key) for key in keys}
        if any(isinstance(intent, Update) for intent in intents):  # an edit keeps its entry's heat
            await self._tiers.usage.keep_up(viewpoint.namespace, heat=True)
        # Reads of these keys wait too, so none sees the commit without its fast writes.
        await self._locks.acquire(names)
        work = self._locked(viewpoint, intents, alone, names)
        if not self._touches_fast(viewpoint, intents, keys):
            return await work
        # The fast tier must follow the commit, so a cancelled caller leaves the write running.
        task = asyncio.get_running_loop().create_task(work)
        self.running.add(task)
        task.add_done_callback(self._finished)
        return await asyncio.shield(task)

    def _touches_fast(self, viewpoint: Viewpoint, intents: Sequence[Write], keys: set[str]) -> bool:
        """Whether the writes add to the fast tier, or may replace a draft in it."""
        if any(isinstance(intent, Put | Move) and _is_fast(intent) for intent in intents):
            return True
        held = self._fast.held
        return any((owner, key) in held for key in keys for owner in viewpoint.owners)

    def _finished(self, task: asyncio.Task[list[Record | None]]) -> None:
        self.running.discard(task)
        if not task.cancelled():
            task.exception()  # a caller that still waits gets it through the shield

    async def _locked(
        self, viewpoint: Viewpoint, intents: Sequence[Write], alone: bool, names: set[Name]
    ) -> list[Record | None]:
        try:
            written = await self._resolve_and_commit(viewpoint, intents, alone)
        finally:
            self._locks.release(names)
        # Only after the release: both of these can promote, which writes.
        await self._hooks.after_write(viewpoint.namespace, written.draft_bytes)
        if self._fast.overflowing:
            await self._relieve()
        return written.results

    async def _resolve_and_commit(
        self, viewpoint: Viewpoint, intents: Sequence[Write], alone: bool
    ) -> Written:
        """An update that lost a race is worked out again from the entry that won."""

        async def attempt() -> Written:
            groups = await resolve(self._tiers, viewpoint, intents)
            operations = [operation for group in groups for operation in group]
            try:
                written = await self._commit(viewpoint.namespace, operations, alone)
            except Conflict:
                await self._drop_superseded(viewpoint.namespace, operations)
                raise
            return Written(_result_of_each(groups, written.results), written.draft_bytes)

        has_update = any(isinstance(intent, Update) for intent in intents)
        return await (retry_on_conflict(attempt) if has_update else attempt())

    async def _commit(self, namespace: str, operations: list[Operation], alone: bool) -> Written:
        shared = [operation for operation in operations if not _is_fast(operation)]
        fast = [operation for operation in operations if _is_fast(operation)]
        # Whatever could fail a fast write comes before the commit, which cannot be undone.
        for operation in fast:
            if isinstance(operation, Put):
                self._check_room(operation.record)
        if fast:
            await self._prepare_fast(namespace)
        written = Written([], 0)
        if shared:
            written = await self._commit_shared(namespace, shared, alone)
        # Nothing is awaited from here on, so the fast tier follows the commit in one step.
        shared_results = iter(written.results)
        results = []
        for operation in operations:
            if _is_fast(operation):
                results.append(self._apply_fast(operation))
            else:
                results.append(self._clear(operation, next(shared_results)))
        return Written(results, written.draft_bytes)

    async def _commit_shared(
        self, namespace: str, operations: list[Operation], alone: bool
    ) -> Written:
        for operation in operations:
            if isinstance(operation, Put):
                self._note_shared(operation.record.owner)
        first = operations[0]
        try:
            if alone and isinstance(first, Put) and _is_plain_draft(first):
                return await self._shared.put_draft(first.record)
            batch = Batch(namespace, tuple(operations))
            return await self._shared.commit(batch, self._fast_drafts(operations))
        except (Conflict, TierUnavailable, InvalidInput):
            raise  # nothing was written
        except BaseException:
            # The commit may have landed, and an older fast draft must not hide it.
            for operation in operations:
                if isinstance(operation, Put | Delete):
                    owner, key = target(operation)
                    self._fast.drop((owner, key))
                    self._fast.doubt(namespace, key)
            raise

    def _fast_drafts(self, operations: list[Operation]) -> dict[str, Draft]:
        """This process's drafts of the keys, by id. The commit must stamp its writes above them."""
        now = self._tiers.clock()
        drafts = {}
        for operation in operations:
            if isinstance(operation, GraphOperation):
                continue
            held = self._fast.peek(target(operation), now)
            if held is not None:
                drafts[held.record.id] = Draft(held.record.version, held.record)
        return drafts

    def _clear(self, operation: Operation, result: Record | None) -> Record | None:
        """Remove the fast draft that a shared write has replaced, and give that write's result."""
        if isinstance(operation, GraphOperation):
            return result
        ref = target(operation)
        owner, key = ref
        if isinstance(operation, Move):
            if result is not None and lifts(operation):
                # A move takes no key lock, so a newer draft may be there by now, and must stay.
                self._fast.drop(ref, operation.record.version)
                self._fast.doubt(owner.namespace, key)
        elif isinstance(operation, Put | Delete):
            held = self._fast.peek(ref, self._tiers.clock()) if result is None else None
            if held is not None:  # the shared tiers had nothing, so the draft is what was deleted
                self._fast.drop(ref, change="delete")
                return held.record
            self._fast.drop(ref)
            self._fast.doubt(owner.namespace, key)
        return result

    def _apply_fast(self, operation: Operation) -> Record | None:
        if isinstance(operation, Put):
            held = self._put_fast(operation.record)
            self._fast.judge(held)  # an edit keeps its reads, and what they have earned
            return held.record
        assert isinstance(operation, Move)
        record = self._moved_fast(operation)
        if record is not None:
            held = self._fast.held[target(operation)]
            self._fast.replace(held, record, self._tiers.entry(record), operation.reason)
        return record

    def _moved_fast(self, move: Move) -> Record | None:
        now = self._tiers.clock()
        held = self._fast.peek(target(move), now)
        if held is None:
            return None
        return moved(self._tiers.fast_record(held), move, now, self._tiers.settings)

    async def _drop_superseded(self, namespace: str, operations: list[Operation]) -> None:
        """After a conflict, let go of the fast drafts that another process has written over."""
        refs = [target(each) for each in operations if not isinstance(each, GraphOperation)]
        drafted = {
            owner.entry_id(key): (owner, key)
            for owner, key in refs
            if (owner, key) in self._fast.held
        }
        if not drafted:
            return
        states, _ = await self._shared.look(namespace, list(drafted))
        for entry_id, ref in drafted.items():
            if entry_id in states:
                self._fast.drop(ref, states[entry_id].highest)

    async def move(self, namespace: str, moves: Sequence[Move]) -> list[Record | None]:
        """Moves that stand alone. Each takes effect once, or not at all if its entry changed."""
        # Both are keyed by the move's place in `moves`.
        rising: dict[int, Record] = {}  # from the fast tier to the medium one
        others: dict[int, Move] = {}
        for place, move in enumerate(moves):
            if _is_fast(move) and move.changes.get("tier") is Tier.MEDIUM:
                record = self._moved_fast(move)
                if record is not None:
                    rising[place] = record
            else:
                others[place] = move
        results: dict[int, Record | None] = {}
        draft_bytes = 0
        if others:
            written = await self._commit(namespace, list(others.values()), alone=False)
            results.update(zip(others, written.results, strict=True))
        if rising:
            written = await self._promote(list(rising.values()))
            results.update(zip(rising, written.results, strict=True))
            draft_bytes = written.draft_bytes
        await self._hooks.after_write(namespace, draft_bytes)
        return [results.get(place) for place in range(len(moves))]

    async def _promote(self, records: list[Record]) -> Written:
        for record in records:
            self._note_shared(record.owner)
        # The medium copy is written before the fast one goes, so that no `get` misses the key.
        written = await self._shared.promote(records)
        for record in records:
            self._fast.drop((record.owner, record.key), record.version)
            self._fast.doubt(record.namespace, record.key)
        return written
