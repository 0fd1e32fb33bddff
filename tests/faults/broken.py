"""Protocols that are broken on purpose, one for each promise, which the checker must catch."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from continuum.engine.snapshots import EntrySnapshot
from continuum.model.batch import Batch, Put
from continuum.model.record import Owner, digest
from continuum.stores.key_state import KeyState
from continuum.stores.redis import store as redis
from continuum.stores.shared import SharedStores, Written
from continuum.stores.sql.commit import erasure
from continuum.stores.sql.commit.insert import Insert
from continuum.stores.sql.postgres.driver import PostgresSnapshot
from coordinator import forgetting
from coordinator.extraction.observing import Observer

_commit, _beside, _keys = SharedStores.commit, KeyState.beside, redis._keys


class Flaw(NamedTuple):
    """`faults` are those that bring it out, if it needs any. `calls` are made more often."""

    promise: str
    install: Callable[[], None]
    faults: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()


def _early_acknowledgement():
    """A lone durable put returns before its commit."""
    later = set()

    async def commit(self, batch, private):
        first, *rest = batch.operations
        if rest or not isinstance(first, Put) or first.expect is not None:
            return await _commit(self, batch, private)
        later.add(asyncio.ensure_future(_commit(self, batch, private)))
        return Written([first.record], 0)

    async def no_short_way(self, put):
        return None

    SharedStores.insert = no_short_way
    SharedStores.commit = commit


def _split_transactions():
    """Each write of a transaction is a commit of its own."""

    async def commit(self, batch, private):
        parts = [Batch(batch.namespace, (operation,)) for operation in batch.operations]
        return Written([(await _commit(self, part, private)).results[0] for part in parts], 0)

    SharedStores.commit = commit


def _no_tombstones():
    """A draft is not compared with the stamp of the last delete."""
    KeyState.beside = lambda self, draft, slots: _beside(replace(self, floor=0), draft, slots)


def _restamped_promotions():
    """A fast draft takes a fresh stamp as it is promoted."""

    async def promote(self, records):
        await asyncio.sleep(0.1)  # time for a newer write to land, which the true protocol allows
        return Written([(await self.put_draft(record)).results[0] for record in records], 0)

    SharedStores.promote = promote


def _shared_keys():
    """All namespaces use the same Redis keys and entry ids."""
    redis._keys = lambda store_id, _: _keys(store_id, "")
    Owner.entry_id = lambda self, key: digest(*self[1:], key)


def _no_fallback():
    """A medium put fails when Redis does."""

    async def offer(self, store, records, change):
        return Written(records, (await store.put(records, change))[1])

    SharedStores._offer = offer


def _running_export():
    """An export reads each entry as it is when its turn comes."""
    stacks = EntrySnapshot._stacks

    async def begin(self):
        if self._transaction is None:
            self._transaction = self._connection.transaction(isolation="read_committed")
            await self._transaction.start()

    async def one_by_one(self, page):
        found = {}
        for place in page:
            await asyncio.sleep(0.02)  # time for a write to land, which a true snapshot allows
            found |= await stacks(self, [place])
        return found

    PostgresSnapshot.begin, EntrySnapshot._stacks = begin, one_by_one


def _erasure_by_last_editor():
    """An entry belongs to whoever wrote it last."""
    erasure._last_untouched = lambda versions, erased: (
        None if erased.names(versions[-1].writer) else versions[-1]
    )


def _stamp_on_arrival():
    """A new key's statement takes its stamp whenever it reaches the server."""
    init = Insert.__init__
    Insert.__init__ = lambda self, *args, **_: init(self, *args, with_redis=False)


def _split_exchanges():
    """The user's turn and its finding are one commit, and the reply is another."""
    write = Observer._write

    async def in_two(self, writes, ending=None, retractions=()):
        first = await write(self, writes[:-1])
        await asyncio.sleep(0.1 * bool(writes))  # time for an export, as a crash would give
        return first + await write(self, writes[-1:], ending, retractions)

    Observer._write = in_two


def _forgetting_by_archive():
    """`forget` only retracts what it is told to delete."""
    forget = forgetting.forget

    def retract(storage, viewpoint, topic, mode, *rest):
        return forget(storage, viewpoint, topic, forgetting.Mode.RETRACT, *rest)

    forgetting.forget = retract


FLAWS = {
    "stamp-on-arrival": Flaw("late", _stamp_on_arrival, ("abandoned put arrives late",)),
    "split-exchanges": Flaw("observe", _split_exchanges, calls=("observe", "export")),
    "forgetting-by-archive": Flaw("forget", _forgetting_by_archive, calls=("observe", "forget")),
    "early-acknowledgement": Flaw("1", _early_acknowledgement),
    "split-transactions": Flaw("2", _split_transactions),
    "no-tombstones": Flaw("3", _no_tombstones, ("cut off from Redis", "Redis frozen")),
    "restamped-promotions": Flaw("4", _restamped_promotions),
    "shared-keys": Flaw("5", _shared_keys),
    "no-fallback": Flaw("6", _no_fallback, ("Redis out of memory",)),
    "running-export": Flaw("7", _running_export, calls=("export",)),
    "erasure-by-last-editor": Flaw(
        "8", _erasure_by_last_editor, calls=("create", "edit", "erase_guest", "get_edited")
    ),
}
