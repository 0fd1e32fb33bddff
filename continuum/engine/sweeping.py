"""Frees what has expired, was evicted or is erased, and folds old tombstones together."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from continuum.engine.reader import Stack, Tiers
from continuum.model.ageing import settled
from continuum.model.audit import Deed
from continuum.model.batch import Batch, Erasure, Reclaim
from continuum.model.entry import Erased, Scope
from continuum.model.errors import TierUnavailable
from continuum.model.record import Owner, Record, digest
from continuum.stores.key_state import Draft, KeyState, erasure_ids, first_live
from continuum.stores.sql.commit.erasure import Outcome
from continuum.stores.sql.queries.registry import Registry

if TYPE_CHECKING:
    from continuum.stores.redis.store import RedisStore


_PAGE = 500
_NO_LIMIT = 2**63 - 1
_EVICT_DOWN_TO = 0.9
# Listeners poll the feed well within this time, after which it need not name removed keys.
_KEYS_KEPT = 10.0


def _section(namespace: str) -> str:
    return f"old-drafts:{digest(namespace)}"


class Tombstones:
    """Folds old tombstones into one floor for their namespace, so that they do not pile up.

    A tombstone hides the older drafts of its key that lie outside SQL. The floor hides every older
    draft outside SQL, so no deleted entry can come back. What needs care is the opposite: that the
    floor hides no draft that is still alive.
    """

    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._sql = tiers.shared.sql
        self._registry = Registry(self._sql.driver, tiers.clock)
        self._retention = tiers.settings.tombstone_retention
        self._process = os.urandom(8).hex()

    async def fold(self, namespace: str) -> None:
        before = self._tiers.clock() - self._retention
        if not await self._sql.retention.old_tombstones(namespace, before, _NO_LIMIT):
            return
        below = await self._oldest_fast(namespace)
        floor = await self._sql.retention.old_tombstones(namespace, before, below)
        if floor:
            with suppress(TierUnavailable):  # the tombstones stay, and stats shows the fault
                await self._save_redis_drafts(namespace, floor)
                await self._sql.fold_tombstones(namespace, floor)

    async def announce_old_drafts(self) -> None:
        """Ask every process to keep the floor under this one's long-lived fast drafts."""
        now = self._tiers.clock()
        oldest: dict[str, int] = {}
        for held in self._tiers.fast.held.values():
            record = held.record
            if now - record.updated_at > self._retention / 2:
                known = oldest.get(record.namespace, _NO_LIMIT)
                oldest[record.namespace] = min(known, record.version)
        for namespace, stamp in oldest.items():
            await self._registry.put(
                _section(namespace), self._process, str(stamp), self._retention
            )

    async def _oldest_fast(self, namespace: str) -> int:
        """The lowest stamp of a fast draft that may yet be promoted."""
        announced = await self._registry.list(_section(namespace))
        own = self._tiers.fast.live(namespace, self._tiers.clock())
        stamps = [*map(int, announced.values()), *(held.record.version for held in own)]
        return min(stamps, default=_NO_LIMIT)

    async def _save_redis_drafts(self, namespace: str, floor: int) -> None:
        """Copy the live drafts under the floor into SQL, where no floor applies."""
        redis = self._tiers.shared.redis
        if redis is None:
            return
        ids = await redis.ids(namespace)
        for start in range(0, len(ids), _PAGE):
            drafts = await redis.get(namespace, ids[start : start + _PAGE])
            old = [record for stamp, record in drafts.values() if record and stamp <= floor]
            alive: list[Record] = [r for r in old if first_live([r], self._tiers.clock())]
            if alive:
                await self._sql.adopt_drafts(namespace, alive)


class Upkeep:
    """Reclaims space: sweeps, eviction from a full medium tier, and erasure."""

    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._shared = tiers.shared
        self._sql = tiers.shared.sql
        self._evicting: set[str] = set()
        self.tombstones = Tombstones(tiers)

    async def sweep(self, namespace: str, *, thorough: bool) -> int:
        """Store what the clock has decided, and return how many entries that was.

        A `thorough` sweep also leaves no trace of deleted keys in the feed or the engine's log.
        """
        await self._tiers.usage.flush(namespace)
        now = self._tiers.clock()
        self._tiers.fast.expire(now)
        swept = 0
        while ids := await self._sql.queues.lapsed(namespace, now, _PAGE):
            for page in await self._sql.sizes.pages(namespace, ids):
                states, _ = await self._sql.key_states(namespace, page, [])
                lapsed = [r for s in states.values() for r in s.records if settled(r, now) is not r]
                swept += await self._reclaim(namespace, lapsed)
            if len(ids) < _PAGE:
                break
        if self._shared.redis is not None:
            with suppress(TierUnavailable):  # what stays in Redis is unreadable until next time
                swept += await self._expire_redis(self._shared.redis, namespace, now)
                every = await self._shared.draft_ids(namespace)
                await self._reconcile(self._shared.redis, namespace, every)
        await self.trim(namespace, thorough=thorough)
        await self.tombstones.fold(namespace)
        if thorough:
            await self._sql.trim_histories(namespace)
            await self._sql.driver.compact()
        return swept

    async def trim(self, namespace: str, *, thorough: bool = False) -> None:
        now = self._tiers.clock()
        await self._sql.trim(namespace, now, keys_before=now if thorough else now - _KEYS_KEPT)

    async def _reclaim(self, namespace: str, records: list[Record], *, evict: bool = False) -> int:
        if not records:
            return 0
        batch = Batch(namespace, tuple(Reclaim(record, evict) for record in records))
        return sum(result is not None for result in (await self._sql.commit(batch, {})).results)

    async def _expire_redis(self, redis: "RedisStore", namespace: str, now: float) -> int:
        swept = 0
        while ids := await redis.lapsed(namespace, now, _PAGE):
            drafts = dict.fromkeys(ids, Draft(0, None)) | await redis.get(namespace, ids)
            lapsed = [r for _, r in drafts.values() if r and settled(r, now) is None]
            # An older SQL draft goes first, or it would show again once the stamp has gone.
            await self._reclaim(namespace, lapsed)
            await redis.retire(namespace, drafts, now)
            swept += len(lapsed)
            if len(ids) < _PAGE:
                break
        return swept

    async def _reconcile(self, redis: "RedisStore", namespace: str, every: list[str]) -> None:
        """Finish what commits could not: drop what SQL has superseded, and copy its drafts."""
        for start in range(0, len(every), _PAGE):
            ids = every[start : start + _PAGE]
            drafts = await redis.get(namespace, ids)
            marks = erasure_ids(draft.record for draft in drafts.values())
            states, _ = await self._sql.key_states(namespace, ids + marks, [])
            superseded, missing = [], []
            for entry_id in ids:
                key_state, draft = (
                    states.get(entry_id, KeyState()),
                    drafts.get(entry_id, Draft(0, None)),
                )
                if key_state.draft is not None and key_state.draft.version > draft.stamp:
                    missing.append(key_state.draft)
                elif draft.record is not None:
                    top = key_state.beside(draft, states).draft
                    if top is None or top.version != draft.stamp:
                        superseded.append((entry_id, draft.stamp))
            await redis.drop(namespace, superseded)
            if missing:
                await redis.put(missing, "")

    async def evict(self, namespace: str) -> None:
        """Drop the least recently read drafts, after promoting those that have earned it."""
        if namespace in self._evicting:
            return
        self._evicting.add(namespace)
        try:
            await self._tiers.usage.flush(namespace)
            await self._tiers.hooks.before_drop(namespace)
            await self._evict_sql(namespace)
            if self._shared.redis is not None:
                await self._evict_redis(self._shared.redis, namespace)
        finally:
            self._evicting.discard(namespace)

    def _victims(self, drafts: list[Record], size: int) -> list[Record]:
        excess = size - self._tiers.settings.medium_bytes * _EVICT_DOWN_TO
        victims = []
        for record in sorted(drafts, key=lambda r: (r.state.read_at, r.state.reads, r.version)):
            if excess <= 0:
                break
            victims.append(record)
            excess -= record.size
        self._tiers.counters["evictions"] += len(victims)
        return victims

    async def _evict_sql(self, namespace: str) -> None:
        most = self._tiers.settings.medium_bytes
        while (size := await self._sql.namespaces.draft_bytes(namespace)) > most:
            ids = await self._sql.queues.drafts(namespace, 4 * _PAGE)
            states, _ = await self._sql.key_states(namespace, ids, [])
            drafts = [key_state.draft for key_state in states.values() if key_state.draft]
            if not await self._reclaim(
                namespace, victims := self._victims(drafts, size), evict=True
            ):
                return
            if self._shared.redis is not None:
                await self._shared.redis.drop(namespace, [(r.id, r.version) for r in victims])

    async def _evict_redis(self, redis: "RedisStore", namespace: str) -> None:
        while (size := await redis.size(namespace)) > self._tiers.settings.medium_bytes:
            drafts = await redis.get(namespace, await redis.ids(namespace, 4 * _PAGE))
            victims = self._victims([r for _, r in drafts.values() if r], size)
            if not victims:
                return
            await self._reclaim(namespace, victims, evict=True)
            await redis.retire(namespace, {r.id: Draft(r.version, r) for r in victims}, None)

    async def erase(
        self, erasure: Erasure, deed: Deed | None = None, *, shared: bool = True
    ) -> Erased:
        """Without `shared`, this process wrote only fast entries of what is erased."""
        namespace, fast = erasure.namespace, self._tiers.fast
        shared = shared or await self._joined(erasure)
        helds = fast.live(namespace, self._tiers.clock())
        covered = [held for held in helds if erasure.covers(held.record)]
        drafts: dict[str, Stack] = {held.record.id: (held.record,) for held in covered}
        outcome = Outcome(set(), {}, self._sql.stamper.seen, set())
        if shared:
            # Before the commit, which hides them: what lies under each decides how it is counted.
            under = await self._tiers.shared_stacks(namespace, list(drafts))
            drafts = {name: top + under.get(name, ()) for name, top in drafts.items()}
            drafts = await self._covered_drafts(erasure) | drafts
            outcome = await self._sql.erase(erasure, deed)
            self._shared.cycles.pop(namespace, None)
        for ref, held in list(fast.held.items()):
            record = held.record
            if record.namespace != namespace:
                continue
            # A draft of an entry that went, or went back, is one of its later edits.
            if erasure.covers(record) or record.id in outcome.gone or record.id in outcome.reverted:
                fast.drop(ref, outcome.stamp, "state" if shared else "delete")
        if shared and self._shared.redis is not None:
            with suppress(TierUnavailable):  # the erasure's stamp hides them until a sweep
                await self._reconcile(self._shared.redis, namespace, await self._exposed(erasure))
        return _result(erasure, outcome, drafts)

    async def _joined(self, erasure: Erasure) -> bool:
        """Whether another process has written in a session that this one made up."""
        owner = Owner(erasure.namespace, Scope.SESSION, erasure.name)
        stored = await self._sql.holdings.everything(owner)
        return bool(stored or await self._covered_drafts(erasure))

    async def _exposed(self, erasure: Erasure) -> list[str]:
        """The ids in Redis that an erasure may cover. Ending a session looks only at its own."""
        redis = self._shared.redis
        if redis is None:
            return []
        if erasure.field == "scope":
            return await redis.owned(Owner(erasure.namespace, Scope.SESSION, erasure.name))
        return await redis.ids(erasure.namespace)

    async def _covered_drafts(self, erasure: Erasure) -> dict[str, Stack]:
        ids: list[str] = []
        with suppress(TierUnavailable):  # they are erased all the same, only not counted
            ids = await self._exposed(erasure)
        covered: dict[str, Stack] = {}
        for start in range(0, len(ids), _PAGE):
            stacks = await self._tiers.shared_stacks(erasure.namespace, ids[start : start + _PAGE])
            covered |= {name: s for name, s in stacks.items() if any(map(erasure.covers, s))}
        return covered


def _result(erasure: Erasure, outcome: Outcome, drafts: dict[str, Stack]) -> Erased:
    """What the commit did, together with what it did to the `drafts` outside SQL."""
    gone, reverted = set(outcome.gone), dict(outcome.reverted)
    for entry_id, stack in drafts.items():
        if entry_id in gone or entry_id in reverted:
            continue
        if all(map(erasure.covers, stack)):
            gone.add(entry_id)
        else:
            reverted[entry_id] = stack[0].key
    return Erased(len(gone), sorted(set(reverted.values())), sorted(outcome.others))
