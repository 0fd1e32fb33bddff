"""The shared tiers as one store: SQL, with Redis in front of it where there is one."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from continuum.model import stamps
from continuum.model.ageing import after_reads, arrival_todo
from continuum.model.batch import Batch, Delete, Move, Operation, Put, Touch, lifts, target
from continuum.model.errors import Conflict, OutcomeUnknown, TierUnavailable
from continuum.model.record import Record, Todo
from continuum.model.settings import Settings
from continuum.stores.key_state import Draft, KeyState, erasure_ids, moved
from continuum.stores.sql.commit.insert import Insert
from continuum.stores.sql.store import SqlStore
from continuum.stores.write_queue import Request, WriteQueues

if TYPE_CHECKING:
    from continuum.stores.redis.store import RedisStore, Restate

_NAMESPACES_REMEMBERED = 50_000
_FEW_OWNERS = 16


class Looked(NamedTuple):
    """`degraded` says that Redis was out of reach, so a draft may be missing."""

    key_states: dict[str, KeyState]
    degraded: bool


class Written(NamedTuple):
    results: list[Record | None]
    draft_bytes: int


class Waiting(NamedTuple):
    """A record with background work to do, and the durable copy under it if it is a draft."""

    record: Record
    under: Record | None


class SharedStores:
    """A Redis failure is logged and counted by its link, and SQL alone then gives the answer."""

    def __init__(self, sql: SqlStore, redis: "RedisStore | None", settings: Settings) -> None:
        self.sql = sql
        self.redis = redis
        self._settings = settings
        self._registered: set[str] = set()
        self._embedded = redis is None and sql.driver.dialect == "sqlite"
        self.can_insert = sql.driver.dialect == "postgres"
        self._questions = WriteQueues()
        self._removals: dict[str, bytes] = {}  # the last token of `RedisStore.peek`
        # The namespaces that this process has changed in Redis, and those where it flagged drafts.
        self._unannounced: set[str] = set()
        self.read_in_redis: set[str] = set()
        # It is told the records that this process's commits have changed, for the search indexes.
        self.changed: Callable[[Sequence[Record | None]], None] = lambda records: None
        # The last cycle seen for each namespace and profile.
        self.cycles: dict[str, dict[str, int]] = {}

    def cycle_of(self, record: Record) -> int:
        cycles = self.cycles.get(record.namespace)
        return cycles.get(record.counter, 0) if cycles else 0

    async def load_cycles(self, namespace: str) -> dict[str, int]:
        cycles = await self.sql.namespaces.cycles(namespace)
        if len(self.cycles) > _NAMESPACES_REMEMBERED:
            self.cycles.clear()
        self.cycles[namespace] = cycles
        return cycles

    def _note_cycles(self, namespace: str, cycles: Mapping[str, int]) -> None:
        if cycles:
            if len(self.cycles) > _NAMESPACES_REMEMBERED:
                self.cycles.clear()
            self.cycles.setdefault(namespace, {}).update(cycles)

    async def in_redis(self, namespace: str, ids: Sequence[str]) -> dict[str, Draft] | None:
        """None if Redis is out of reach."""
        if self.redis is None or not ids:
            return {}
        try:
            return await self.redis.get(namespace, ids)
        except TierUnavailable:
            return None

    async def look(self, namespace: str, ids: list[str], profile: str = "") -> Looked:
        """Redis first: a promotion writes SQL before it clears Redis, so no key is missed."""
        drafts = await self.in_redis(namespace, ids) if self.redis else {}
        return await self._look_under(drafts, namespace, ids, profile)

    def look_now(self, namespace: str, ids: list[str], profile: str) -> dict[str, KeyState] | None:
        """`look_at_key` without a wait, where SQLite is the only store and is free. Else None."""
        found = self.sql.states_of_key_now(namespace, ids, profile) if self._embedded else None
        if found is None:
            return None
        key_states, cycles = found
        if cycles:
            self._note_cycles(namespace, cycles)
        for key_state in key_states.values():
            self.sql.stamper.observe(key_state.highest)
        return key_states

    async def look_at_key(self, namespace: str, ids: list[str], profile: str) -> Looked:
        """`look` for the up to three ids of one key. It asks both servers at once where it can.

        A draft could then be promoted after SQL has answered and before Redis does, and be missed.
        So that answer counts only if Redis has removed no draft since the look before this one.
        """
        if self.redis is None:
            return await self._look_under({}, namespace, ids, profile)
        known = self._removals.get(namespace)
        if known is None:
            drafts, _ = await self._peek(self.redis, namespace, ids)
            return await self._look_under(drafts, namespace, ids, profile)
        peeking = asyncio.create_task(self._peek(self.redis, namespace, ids))
        try:
            early = await self._look_under({}, namespace, ids, profile)
            drafts, removal = await peeking
        finally:
            peeking.cancel()
        if drafts is None:
            return Looked(early.key_states, True)
        if not drafts and removal == known:
            return early
        return await self._look_under(drafts, namespace, ids, profile)

    async def _peek(
        self, redis: "RedisStore", namespace: str, ids: list[str]
    ) -> tuple[dict[str, Draft] | None, bytes | None]:
        try:
            drafts, removal = await redis.peek(namespace, ids)
        except TierUnavailable:
            return None, None
        if len(self._removals) > _NAMESPACES_REMEMBERED:
            self._removals.clear()
        if drafts:  # where gets find drafts, asking SQL early would mean asking it twice
            self._removals.pop(namespace, None)
        else:
            self._removals[namespace] = removal
        return drafts, removal

    async def _look_under(
        self, drafts: dict[str, Draft] | None, namespace: str, ids: list[str], profile: str
    ) -> Looked:
        """What SQL holds, with the `drafts` that Redis gave before it laid over that."""
        if drafts:
            ids = ids + erasure_ids(draft.record for draft in drafts.values())
        if 0 < len(ids) <= 3:
            key_states, cycles = await self.sql.states_of_key(namespace, ids, profile)
        else:
            key_states, cycles = await self.sql.key_states(namespace, ids, ["", profile])
        self._note_cycles(namespace, cycles)
        for entry_id, draft in drafts.items() if drafts else ():
            key_states[entry_id] = key_states.get(entry_id, KeyState()).beside(draft, key_states)
        for key_state in key_states.values():
            self.sql.stamper.observe(key_state.highest)
        return Looked(key_states, drafts is None)

    async def draft_ids(self, namespace: str, owners: Collection[str] | None = None) -> list[str]:
        """The ids of at least these owners' drafts, or of all."""
        if owners is not None and len(owners) > _FEW_OWNERS:
            owners = None
        ids: list[str] = []
        if self.redis is not None:
            with suppress(TierUnavailable):
                if owners is None:
                    ids = await self.redis.ids(namespace)
                else:
                    ids = await self.redis.owned_by(namespace, owners)
        if owners is None:
            ids += await self.sql.queues.drafts(namespace)
        else:
            ids += await self.sql.queues.drafts_of(namespace, owners)
        return list(dict.fromkeys(ids))

    async def waiting(self, namespace: str, todo: Todo, limit: int) -> list[Waiting]:
        """Records flagged with `todo`, expired ones too."""
        ids = await self.sql.queues.todo(namespace, todo, limit)
        if self.redis is not None:
            with suppress(TierUnavailable):
                ids = list(dict.fromkeys(ids + await self.redis.todo(namespace, todo, limit)))
        if not ids:
            return []
        key_states, _ = await self.look(namespace, ids)
        found, stale = [], []
        for entry_id in ids:
            key_state = key_states.get(entry_id, KeyState())
            records = [record for record in key_state.records if record.state.todo & todo.value]
            found += [Waiting(r, None if r.durable else key_state.durable) for r in records]
            if not records:
                stale.append(entry_id)
        if stale and self.redis is not None:
            await self._unflag_hidden(namespace, stale, key_states, todo)
        return found

    async def _unflag_hidden(
        self, namespace: str, ids: list[str], seen: Mapping[str, KeyState], todo: Todo
    ) -> None:
        """A draft that the other store hides would otherwise stay at the head of its queue."""
        drafts = await self.in_redis(namespace, ids) or {}
        key_states, _ = await self.sql.key_states(namespace, ids, [])
        copies = [draft.record for draft in drafts.values()] + [
            s.draft for s in key_states.values()
        ]
        moves = [
            Move(record, done=todo)
            for record in filter(None, copies)
            if record.state.todo & todo.value
            and record.version <= seen.get(record.id, KeyState()).highest
        ]
        if moves and drafts:
            await self.commit(Batch(namespace, tuple(moves)), {})

    async def commit(self, batch: Batch, private: Mapping[str, Draft]) -> Written:
        """One SQL commit, then Redis is brought up to date. `private` has this process's drafts."""
        namespace = batch.namespace
        outside = {entry_id: [draft] for entry_id, draft in private.items()}
        if self.redis is None:
            committed = await self.sql.commit(batch, outside)
            self._note_cycles(namespace, committed.cycles)
            self.changed(committed.results)
            return Written(committed.results, committed.draft_bytes)
        asked = [_id(operation) for operation in batch.operations if _asks(operation)]
        drafts = await self.in_redis(namespace, asked)
        for entry_id, draft in (drafts or {}).items():
            outside.setdefault(entry_id, []).insert(0, draft)
        lenient = tuple(self._lenient(operation, drafts) for operation in batch.operations)
        committed = await self.sql.commit(Batch(namespace, lenient), outside)
        self._note_cycles(namespace, committed.cycles)
        results = committed.results
        self.changed(results)
        with suppress(TierUnavailable):
            await self._follow(self.redis, batch, committed.key_states)
            await self._restate(self.redis, batch, results)
        if results and not any(results) and all(map(_insists, batch.operations)):
            raise Conflict(f"{target(batch.operations[0])[1]!r} changed meanwhile: try again.")
        for place, operation in enumerate(batch.operations):
            # The rest has landed, so a move that lost the race since its check came just before.
            if isinstance(operation, Move) and operation.strict and results[place] is None:
                results[place] = self._edited(operation, operation.record)
        return Written(results, committed.draft_bytes)

    def _lenient(self, operation: Operation, drafts: Mapping[str, Draft] | None) -> Operation:
        """SQL cannot insist on a move of a draft that Redis holds, so that is checked first."""
        if isinstance(operation, Move) and _insists(operation):
            held = (drafts or {}).get(operation.record.id, Draft(0, None)).record
            if held is not None and self._edited(operation, held) is not None:
                return replace(operation, strict=False)
        return operation

    async def _follow(
        self, redis: "RedisStore", batch: Batch, key_states: Mapping[str, KeyState]
    ) -> None:
        superseded, copies = {}, {}
        for operation in batch.operations:
            lifted = isinstance(operation, Move) and lifts(operation)
            if lifted or isinstance(operation, Put | Delete):
                key_state = key_states[entry_id := _id(operation)]
                if key_state.draft is not None and not lifted:
                    copies[entry_id] = key_state.draft
                else:
                    durable = key_state.durable.version if key_state.durable else 0
                    superseded[entry_id] = max(key_state.floor, durable)
        await redis.drop(batch.namespace, superseded.items())
        if copies:
            await redis.put(list(copies.values()), "")

    async def _restate(
        self, redis: "RedisStore", batch: Batch, results: list[Record | None]
    ) -> None:
        edits: dict[str, tuple[Restate, str]] = {}
        places = {}
        for place, operation in enumerate(batch.operations):
            if isinstance(operation, Touch | Move) and _restates(operation):
                told = results[place] is not None or isinstance(operation, Touch)
                reason = "" if told else getattr(operation, "reason", "")
                edits[operation.record.id] = (partial(self._edited, operation), reason)
                places[operation.record.id] = place
        for entry_id, record in (await redis.restate(batch.namespace, edits)).items():
            results[places[entry_id]] = results[places[entry_id]] or record
            if record.state.todo & Todo.PROMOTE.value:
                self._note_read(batch.namespace)

    def _note_read(self, namespace: str) -> None:
        if len(self.read_in_redis) > _NAMESPACES_REMEMBERED:  # no coordinator is taking them
            self.read_in_redis.clear()
        self.read_in_redis.add(namespace)
        self._unannounced.add(namespace)  # others may have looked between the commit and now

    async def restate_drafts(self, moves: Sequence[Move]) -> None:
        """Apply moves to Redis's copies alone."""
        if self.redis is not None:
            batch = Batch(moves[0].record.namespace, tuple(moves))
            await self._restate(self.redis, batch, [None] * len(moves))

    def _edited(self, operation: Touch | Move, held: Record) -> Record | None:
        if isinstance(operation, Move):
            return moved(held, operation, self.sql.clock(), self._settings)
        if held.version != operation.record.version:
            return None
        return after_reads(held, operation.reading, self.cycle_of(held), self._settings)

    async def insert(self, record: Record) -> Record | None:
        """Store a durable record in one statement, if its key is new. It needs `can_insert`."""
        insert = Insert(record, self.cycle_of(record), with_redis=self.redis is not None)
        if self.redis is None:
            written = await self.sql.insert(insert)
        else:
            written = await self._insert_over_draft(self.redis, insert)
        if written is not None:
            self.changed((written,))
        return written

    async def _insert_over_draft(self, redis: "RedisStore", insert: Insert) -> Record | None:
        """Redis is asked during the commit whether the key has a draft, which it seldom does.

        One that arrives later, or that cannot be removed, is hidden by the higher stamp until a
        sweep takes it.
        """
        namespace = insert.record.namespace
        question = Request(self._find_drafts, insert.id, (insert.id,))
        asking = asyncio.create_task(self._questions.take(namespace, question))
        try:
            written = await self.sql.insert(insert)
            has_draft = await asking
        finally:
            asking.cancel()
        if written is not None and has_draft:
            with suppress(TierUnavailable):
                await redis.drop(namespace, [(insert.id, written.version)])
        return written

    async def _find_drafts(self, namespace: str, requests: list[Request[str]]) -> None:
        """A crowd's puts ask Redis together."""
        drafts = await self.in_redis(namespace, [request.item for request in requests]) or {}
        for request in requests:
            request.result = request.item in drafts

    async def put_draft(self, record: Record) -> Written:
        """A lone medium write. With Redis it costs SQL only a stamp."""
        if self.redis is None or self.redis.link.breaker.blocking:
            return await self.commit(Batch(record.namespace, (Put(record),)), {})
        stamp, cycle = await self.sql.stamp(record.namespace, record.counter)
        self._note_cycles(record.namespace, {record.counter: cycle} if cycle else {})
        record = replace(record, version=stamp, position=stamp)
        record = record.with_state(read_cycle=cycle, review=cycle, todo=arrival_todo(record))
        written = await self._offer(self.redis, [record], "put")
        return Written([record], written.draft_bytes)  # losing to a higher stamp is success

    async def promote(self, records: list[Record]) -> Written:
        """Take in fast drafts under their own stamps. A result is None if a newer write won."""
        namespace = records[0].namespace
        if self.redis is None:
            return await self.commit(Batch(namespace, tuple(map(Put, records))), {})
        fresh = await self._unsuperseded(namespace, records)
        if not fresh:
            return Written([None] * len(records), 0)
        written = await self._offer(self.redis, fresh, "move")
        # A delete that landed meanwhile has already cleared Redis, so clear it again.
        standing = await self._unsuperseded(namespace, fresh, ties=True)
        kept = {record.id for record in standing}
        with suppress(TierUnavailable):
            await self.redis.drop(namespace, [(r.id, r.version) for r in fresh if r.id not in kept])
        landed = {record.id: record for record in written.results if record and record.id in kept}
        return Written([landed.get(record.id) for record in records], written.draft_bytes)

    async def nudge(self) -> None:
        """Tell background work everywhere of the puts that no commit shows: see `Activity`."""
        namespaces, self._unannounced = self._unannounced, set()
        if not namespaces:
            return
        try:
            await self.sql.activity.nudge(namespaces, stamps.sequence_of(self.sql.stamper.seen))
        except BaseException:
            self._unannounced |= namespaces
            raise

    async def _unsuperseded(
        self, namespace: str, records: Iterable[Record], *, ties: bool = False
    ) -> list[Record]:
        by_id = {record.id: record for record in records}
        key_states, _ = await self.sql.key_states(
            namespace, [*by_id, *erasure_ids(by_id.values())], []
        )
        kept = []
        for entry_id, record in by_id.items():
            top = (
                key_states.get(entry_id, KeyState())
                .beside(Draft(record.version, record), key_states)
                .draft
            )
            if top is record or (ties and top is not None and top.version == record.version):
                kept.append(record)
        return kept

    async def _offer(self, redis: "RedisStore", records: list[Record], change: str) -> Written:
        """Write stamped drafts to Redis, or else to SQL with the same stamps."""
        namespace = records[0].namespace
        if namespace not in self._registered:
            await self.sql.namespaces.register(namespace)
            if len(self._registered) > _NAMESPACES_REMEMBERED:
                self._registered.clear()
            self._registered.add(namespace)
        try:
            taken, size = await redis.put(records, change)
            self._unannounced.add(namespace)
        except TierUnavailable:
            try:
                committed = await self.sql.commit(Batch(namespace, tuple(map(Put, records))), {})
            except TierUnavailable as error:
                raise OutcomeUnknown(
                    "Redis did not answer a write that it may have taken, and Postgres is "
                    "unavailable too: read the entry to see which."
                ) from error
            return Written(committed.results, committed.draft_bytes)
        if change == "move" and any(taken):
            with suppress(TierUnavailable):  # the promotion stands, and stats shows the fault
                now = self.sql.clock()
                await self.sql.namespaces.count_moves(namespace, "fast>medium", sum(taken), now)
        return Written([r if won else None for r, won in zip(records, taken, strict=True)], size)


def _id(operation: Operation) -> str:
    owner, key = target(operation)
    return owner.entry_id(key)


def _asks(operation: Operation) -> bool:
    """Whether the outcome depends on a draft that only Redis may hold."""
    if isinstance(operation, Put):
        return operation.expect is not None
    return isinstance(operation, Delete) or _insists(operation)


def _insists(operation: Operation) -> bool:
    return isinstance(operation, Move) and operation.strict and _restates(operation)


def _restates(operation: Touch | Move) -> bool:
    return not operation.record.durable and not (isinstance(operation, Move) and lifts(operation))
