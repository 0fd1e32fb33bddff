"""Reading by key: fall-through from fast to durable, and which copy shadows which."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from time import perf_counter

from continuum.engine.hooks import Hooks
from continuum.engine.read_counts import Usage
from continuum.model.ageing import after_reads, is_hidden, settled
from continuum.model.entry import Entry, Scope
from continuum.model.errors import TierUnavailable
from continuum.model.record import Owner, Record, Todo, Viewpoint
from continuum.model.scores import snapshot
from continuum.model.settings import Settings
from continuum.stores.fast import FastStore, Held, Ref
from continuum.stores.key_state import KeyState, first_live, live
from continuum.stores.shared import SharedStores
from continuum.support.meters import Meters

# The live copies of one key: the one that readers see, then those that it shadows.
Stack = tuple[Record, ...]
Name = tuple[str, str]  # a namespace and a key


class KeyLocks:
    """Locks on keys within one process, held while a shared write is in flight.

    A writer takes all its keys at once or none, so two writers cannot deadlock.
    """

    def __init__(self) -> None:
        self.held: dict[Name, list[asyncio.Future[None]]] = {}

    async def wait(self, names: Collection[Name]) -> None:
        while (busy := next((name for name in names if name in self.held), None)) is not None:
            released = asyncio.get_running_loop().create_future()
            self.held[busy].append(released)
            await released

    async def acquire(self, names: Collection[Name]) -> None:
        if self.held:
            await self.wait(names)
        self.held.update(dict.fromkeys(names, []))  # noqa: RUF024  the keys share their waiters

    def release(self, names: Collection[Name]) -> None:
        waiters: list[asyncio.Future[None]] = []
        for name in names:
            waiters = self.held.pop(name)
        for released in waiters:
            if not released.done():
                released.set_result(None)


def unreachable(key: str) -> TierUnavailable:
    return TierUnavailable(f"Redis is unavailable, and {key!r} is in no other tier: try again.")


def chosen(stacks: Sequence[Stack], settings: Settings) -> Stack:
    """Of one key's stacks, narrowest owner first: the one that `get` finds, or an archived one."""
    held = [stack for stack in stacks if stack]
    return min(held, key=lambda stack: is_hidden(stack[0], settings), default=())


class Tiers:
    """The fast tier and the shared stores of one open memory, and the reads that span them."""

    def __init__(
        self,
        shared: SharedStores,
        settings: Settings,
        counters: Counter[str],
        private_session: str | None,
        hooks: Hooks,
    ) -> None:
        self.shared = shared
        self.settings = settings
        self.clock = shared.sql.clock
        self.counters = counters
        self.fast = FastStore(settings)
        self.meters = Meters()
        self.usage = Usage(shared, settings)
        self.locks = KeyLocks()
        self.hooks = hooks
        # The session that `open` made up, for as long as it has nothing in a shared tier.
        self.private_session = private_session

    def entry(self, record: Record) -> Entry:
        return snapshot(record, self.clock(), self.shared.cycle_of(record), self.settings)

    def fast_record(self, held: Held) -> Record:
        return self.fast.record(held, self.shared.cycle_of(held.record))

    def with_reads(self, record: Record) -> Record:
        """The record with this process's unflushed reads counted in."""
        reading = self.usage.unflushed(record)
        if reading is None:
            return record
        return after_reads(record, reading, self.shared.cycle_of(record), self.settings)

    def is_private(self, owner: Owner) -> bool:
        return owner.scope is Scope.SESSION and owner.name == self.private_session

    def hit(self, viewpoint: Viewpoint, key: str) -> Entry | None:
        """A counted read of a fast entry that no narrower owner can hide, without any I/O."""
        session, profile, shared = viewpoint.owners
        find = self.fast.held.get
        held = find((session, key))
        if held is None:
            held = find((profile, key))
            if held is None:
                held = find((shared, key))
                if held is None or profile not in held.clear:
                    return None
            if viewpoint.session is not self.private_session and session not in held.clear:
                return None
        now = self.clock()
        if now >= held.deadline or (self.locks.held and (session[0], key) in self.locks.held):
            return None
        self.fast.read(held, viewpoint, now)
        self.meters[viewpoint.namespace].reads["fast"] += 1
        return held.entry

    async def get(
        self, viewpoint: Viewpoint, key: str, scope: Scope | None, *, touch: bool, quick: bool
    ) -> Entry | None:
        meter, started = self.meters[viewpoint.namespace], perf_counter()
        reads = self.usage.unwritten.get(viewpoint.namespace)
        if reads is not None and (reads.heat_behind or reads.due <= self.clock()):
            await self.usage.keep_up(viewpoint.namespace, heat=True)
        if self.locks.held:
            await self.locks.wait([(viewpoint.namespace, key)])
        owners = viewpoint.owners_of(scope)
        held = None
        if self.fast.held:
            held, owners = self._nearest_fast(viewpoint, owners, key)
        found, degraded = None, False
        if held is None:
            found, degraded = await self._shared(viewpoint, owners, key, quick)
        elif owners:
            with suppress(TierUnavailable):  # the fast copy is an answer, and stats shows the fault
                found, degraded = await self._shared(viewpoint, owners, key, quick)
                if found is None and not degraded:
                    self.fast.clear(held, owners)
        meter.took("get", started)
        if found is not None:
            entry_id, record = found
            now, urgent = self.clock(), False
            if touch:
                meter.reads[record.state.tier] += 1
                urgent = self.usage.note(entry_id, record, viewpoint, now)
            if urgent or not touch:
                record = self.with_reads(record)
            if urgent:
                await self.usage.catch_up(viewpoint.namespace)
            return snapshot(record, now, self.shared.cycle_of(record), self.settings)
        if held is not None:
            return self._read_fast(viewpoint, held, touch=touch)
        if degraded:
            raise unreachable(key)
        meter.reads["miss"] += 1
        return None

    def _nearest_fast(
        self, viewpoint: Viewpoint, owners: tuple[Owner, ...], key: str
    ) -> tuple[Held | None, tuple[Owner, ...]]:
        """The narrowest fast copy, and the owners whose shared tiers must be asked before it."""
        now = self.clock()
        for place, owner in enumerate(owners):
            if (held := self.fast.peek((owner, key), now)) is not None:
                known = viewpoint.owners[0] if viewpoint.session == self.private_session else None
                unsure = (o for o in owners[:place] if o not in held.clear and o != known)
                return held, tuple(unsure)
        return None, owners

    async def _shared(
        self, viewpoint: Viewpoint, owners: tuple[Owner, ...], key: str, quick: bool
    ) -> tuple[tuple[str, Record] | None, bool]:
        namespace = viewpoint.namespace
        ids = [owner.entry_id(key) for owner in owners]
        if quick and (drafts := await self.shared.in_redis(namespace, ids)):
            for entry_id, (_, draft) in drafts.items():
                if draft is not None and settled(draft, self.clock()) is not None:
                    return (entry_id, draft), False
        states, degraded = self.shared.look_now(namespace, ids, viewpoint.profile), False
        if states is None:
            states, degraded = await self.shared.look_at_key(namespace, ids, viewpoint.profile)
        if self.hooks.promoters and any(map(self._lapsed_unjudged, states.values())):
            await self.hooks.before_drop(namespace)
            states, degraded = await self.shared.look(namespace, ids, viewpoint.profile)
        now = self.clock()
        for entry_id in ids:
            if (key_state := states.get(entry_id)) is not None:
                record = first_live(key_state.records, now)
                if record is not None and not is_hidden(record, self.settings):
                    return (entry_id, record), degraded
        return None, degraded

    def _lapsed_unjudged(self, key_state: KeyState) -> bool:
        draft = key_state.draft
        if draft is None or not draft.state.todo & Todo.PROMOTE.value:
            return False
        return settled(draft, self.clock()) is None

    def _read_fast(self, viewpoint: Viewpoint, held: Held, *, touch: bool) -> Entry:
        if not touch:
            return self.entry(self.fast_record(held))
        if self.fast.held.get(held.ref) is held:
            self.fast.read(held, viewpoint, self.clock())
        self.meters[viewpoint.namespace].reads["fast"] += 1
        return held.entry

    async def count_reads(self, viewpoint: Viewpoint, records: Sequence[Record]) -> None:
        """Count one read of each record, as for the hits of a search."""
        now = self.clock()
        for record in records:
            held = self.fast.peek((record.owner, record.key), now) if self.fast.held else None
            if held is not None and held.record.version == record.version:
                self.fast.read(held, viewpoint, now)
            elif not is_hidden(record, self.settings):
                self.usage.note(record.id, record, viewpoint, now)
        for namespace in {record.namespace for record in records}:
            await self.usage.keep_up(namespace, heat=False)

    async def stacks(self, namespace: str, refs: Sequence[Ref]) -> tuple[list[Stack], bool]:
        """The stack of each key, and whether Redis was out of reach."""
        await self.usage.keep_up(namespace, heat=False)
        now = self.clock()
        helds = [self.fast.peek(ref, now) for ref in refs]
        tops = [() if held is None else (self.fast_record(held),) for held in helds]
        ids = [owner.entry_id(key) for owner, key in refs]
        states, degraded = await self.shared.look(namespace, ids)
        now = self.clock()
        below = (
            live(states[entry_id].records, now) if entry_id in states else () for entry_id in ids
        )
        return [top + rest for top, rest in zip(tops, below, strict=True)], degraded

    async def shared_stacks(self, namespace: str, ids: list[str]) -> dict[str, Stack]:
        """The stacks that have these ids, without the fast tier."""
        if not ids:
            return {}
        states, _ = await self.shared.look(namespace, ids)
        now = self.clock()
        stacks = ((name, live(states[name].records, now)) for name in ids if name in states)
        return {entry_id: stack for entry_id, stack in stacks if stack}

    async def drafts(
        self, namespace: str, owners: Collection[str] | None = None
    ) -> dict[str, Stack]:
        """Every stack that has a fast or medium entry on top, of these owners (ids) or of all."""
        helds = self.fast.live(namespace, self.clock(), owners)
        fast = {held.record.id: self.fast_record(held) for held in helds}
        ids = list(dict.fromkeys([*fast, *await self.shared.draft_ids(namespace, owners)]))
        stacks = await self.shared_stacks(namespace, ids)
        for entry_id, record in fast.items():
            stacks[entry_id] = (record, *stacks.get(entry_id, ()))
        return {
            entry_id: stack
            for entry_id, stack in stacks.items()
            if not stack[0].durable and (owners is None or stack[0].owner.id in owners)
        }
