"""Each view's hot entries, kept in memory until the change feeds say that they may have changed.

Most commits add turns, or count reads of warm entries. Neither touches the hot set, so a prompt
usually asks the store only what is new.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from cachetools import LRUCache

from continuum.engine.reader import Tiers
from continuum.model.batch import Change
from continuum.model.entry import Heat
from continuum.model.record import Record, Viewpoint
from continuum.stores.feeds import Feeds
from continuum.stores.key_state import KeyState

_VIEWS = 256
_OWNERS = 10_000  # in one namespace
_NEVER = float("inf")


class _Watched:
    """One owner. `edition` goes up with each change that may concern its hot entries."""

    __slots__ = ("edition", "ids", "loading")

    def __init__(self) -> None:
        self.edition = self.loading = 0
        self.ids: set[str] = set()  # all that were hot at a load in this edition

    def note(self, change: Change, own: KeyState | None) -> None:
        """`own` is the key after the change, if this process made it."""
        if change.type == "vector":
            return
        hot = own is None or any(not r.durable or r.state.heat is Heat.HOT for r in own.records)
        if hot or self.loading or change.id in self.ids:
            self.edition += 1
            self.ids = set()


class _Namespace:
    def __init__(self, tiers: Tiers, name: str) -> None:
        self._feeds = Feeds(tiers.shared, name)
        self._own_commits = tiers.shared.sql.own_commits()
        self._pulling = asyncio.Lock()
        self._owners: dict[str, _Watched] = {}

    async def watched(self, viewpoint: Viewpoint) -> list[_Watched]:
        """The view's owners, up to date. After unknown changes they are new objects."""
        async with self._pulling:
            rows = await self._feeds.pull()
            if rows is None or len(self._owners) > _OWNERS:
                self._owners = {}
            for row in rows or ():
                own = self._own_commits.get(row.stamp, {})
                for change in row.changes:
                    if change.type == "reset" and not change.owner:
                        self._owners = {}
                    elif (watched := self._owners.get(change.owner)) is not None:
                        watched.note(change, own.get(change.id))
        return [self._owners.setdefault(owner.id, _Watched()) for owner in viewpoint.owners]


class _Kept(NamedTuple):
    editions: list[tuple[_Watched, int]]
    until: float  # the first deadline among the entries
    records: list[Record]


class HotCache:
    def __init__(self, tiers: Tiers) -> None:
        self._tiers = tiers
        self._namespaces: LRUCache[str, _Namespace] = LRUCache(_VIEWS)
        self._kept: LRUCache[object, _Kept] = LRUCache(_VIEWS)

    async def get(
        self, viewpoint: Viewpoint, load: Callable[[], Awaitable[list[Record]]]
    ) -> list[Record]:
        """What `load` gives: the top copies of the view's hot entries and of all its drafts.

        It is the very same list for as long as nothing has changed, so do not edit it.
        """
        name, tiers = viewpoint.namespace, self._tiers
        if self._has_fast_entries(viewpoint):  # these are in no feed
            return await load()
        if name not in self._namespaces:
            self._namespaces[name] = _Namespace(tiers, name)
        owners = await self._namespaces[name].watched(viewpoint)
        editions = [(owner, owner.edition) for owner in owners]
        kept = self._kept.get(viewpoint.owners)
        if kept is not None and kept.editions == editions and tiers.clock() < kept.until:
            return kept.records
        for owner in owners:
            owner.loading += 1
        try:
            records = await load()
        finally:
            for owner in owners:
                owner.loading -= 1
        ids = {record.id for record in records}
        for owner in owners:
            owner.ids |= ids
        if not self._has_fast_entries(viewpoint):
            until = min((record.state.expires_at or _NEVER for record in records), default=_NEVER)
            self._kept[viewpoint.owners] = _Kept(editions, until, records)
        return records

    def _has_fast_entries(self, viewpoint: Viewpoint) -> bool:
        fast, owners = self._tiers.fast, [owner.id for owner in viewpoint.owners]
        return bool(fast.held and fast.live(viewpoint.namespace, self._tiers.clock(), owners))
