"""The indexed reads behind cycles and the hot set. They cost what is due, not what is stored."""

from continuum.model.ageing import settled
from continuum.model.batch import Batch, Reclaim
from continuum.model.entry import Heat
from continuum.model.record import Owner, Record
from continuum.stores.sql.store import SqlStore

ANY_CYCLE = 2**63 - 1
_HOT_PAGE = 500


class Queues:
    """The durable entries of one namespace that wait for a cycle's judgement."""

    def __init__(self, sql: SqlStore, namespace: str) -> None:
        self._sql = sql
        self._now = sql.clock
        self._namespace = namespace

    async def warm_latest(self, owner: Owner, limit: int) -> list[str]:
        """The ids of the warm entries that have been idle for the fewest cycles."""
        return await self._sql.queues.warm_latest(owner, limit)

    async def take(self, ids: list[str]) -> list[Record]:
        """The records with these ids, but for those whose time has run out.

        These are reclaimed, so that they leave the head of their queue without a sweep.
        """
        if not ids:
            return []
        states, _ = await self._sql.key_states(self._namespace, ids, [])
        records = [states[name].durable for name in ids if name in states]
        now, live, lapsed = self._now(), [], []
        for record in filter(None, records):
            if settled(record, now) is record:
                live.append(record)
            else:
                lapsed.append(Reclaim(record))
        if lapsed:
            await self._sql.commit(Batch(self._namespace, tuple(lapsed)), {})
        return live

    async def hot(self, owner: Owner, lines: int) -> list[str]:
        """An owner's hot ids; of a great many, only those that could reach a bank of `lines`."""
        ids = await self._sql.queues.idle_since(owner, Heat.HOT, ANY_CYCLE, _HOT_PAGE)
        if len(ids) < _HOT_PAGE:
            return ids
        return await self._sql.queues.hot_leaders(owner, self._now(), 2 * lines)
