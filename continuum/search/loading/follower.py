"""One namespace's loaded segments, kept current from its change feeds and the fast tier."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter

from continuum.model.ageing import ARCHIVED, FINDABLE
from continuum.model.batch import Change
from continuum.model.entry import Tier
from continuum.model.errors import TierUnavailable
from continuum.model.record import Owner, Record
from continuum.search.embedding.runner import Model
from continuum.search.index.segment import Segment
from continuum.stores.fast import FastStore
from continuum.stores.feeds import Feeds
from continuum.stores.key_state import KeyState
from continuum.stores.shared import SharedStores

_PAGE = 1000
_INLINE = 64


def heats(whole: bool) -> list[str]:
    return [*FINDABLE, ARCHIVED] if whole else [*FINDABLE]


class Follower:
    """Use it under `lock`. If a load or a refresh is cut short, `drop` that owner."""

    def __init__(self, shared: SharedStores, fast: FastStore, namespace: str) -> None:
        self._shared = shared
        self._fast = fast
        self._namespace = namespace
        self._feeds = Feeds(shared, namespace)
        self._owners: dict[str, Owner] = {}
        self._stale: dict[Owner, set[str]] = {}
        self._own_commits = shared.sql.own_commits()
        # Entries that this process has changed. They need no reading, unless they are also stale.
        self._written: dict[Owner, dict[str, KeyState]] = {}
        self.segments: dict[Owner, Segment] = {}
        self.model: Model | None = None  # the one that made the segments' vectors
        self.lock = asyncio.Lock()

    def drop(self, owner: Owner) -> None:
        if (segment := self.segments.pop(owner, None)) is not None:
            segment.close()
        self._owners.pop(owner.id, None)
        self._stale.pop(owner, None)
        self._written.pop(owner, None)
        self._fast.dirty.pop(owner, None)

    def clear(self) -> None:
        for owner in list(self.segments):
            self.drop(owner)

    def take_fast(self, owners: Iterable[Owner]) -> None:
        """Apply the fast tier's changes. Do it before `pull`, so that no promotion is missed."""
        now = self._shared.sql.clock()
        for owner in owners:
            if (segment := self.segments.get(owner)) is None:
                continue
            keys = self._fast.dirty.get(owner)
            if keys is None:
                keys = {key for holder, key in self._fast.held if holder == owner}
                tops = (stack[0] for stack in segment.stacks.values())
                keys |= {top.key for top in tops if top.state.tier is Tier.FAST}
            self._fast.dirty[owner] = set()
            for key in keys:
                held = self._fast.peek((owner, key), now)
                cycle = 0 if held is None else self._shared.cycle_of(held.record)
                record = None if held is None else self._fast.record(held, cycle)
                entry_id = owner.entry_id(key)
                if segment.is_unread(entry_id):  # the shared copy must lie under the draft
                    self._stale[owner].add(entry_id)
                segment.set_fast(entry_id, record, now)

    async def pull(self) -> None:
        """Note which entries have changed. They are read when their owner is next searched."""
        rows = await self._feeds.pull()
        if rows is None:
            self.clear()
        for row in rows or ():
            own = self._own_commits.get(row.stamp, {})
            for change in row.changes:
                self._note(change, own.get(change.id))

    def _note(self, change: Change, own: KeyState | None) -> None:
        owner = self._owners.get(change.owner)
        if change.type == "reset" and not change.owner:
            self.clear()
        if owner is None or owner not in self.segments:
            return
        segment, stale, written = self.segments[owner], self._stale[owner], self._written[owner]
        if change.type == "reset" or max(len(stale), len(written)) > len(segment) + _PAGE:
            self.drop(owner)
        elif change.type != "vector":
            if own is None:
                stale.add(change.id)
            else:
                written[change.id] = own
        elif change.reason == "remade" and change.id in segment.rows:
            segment.discard(change.id)
            stale.add(change.id)
        elif change.id in segment.unembedded:
            segment.unchecked.add(change.id)

    async def refresh(self, owner: Owner) -> None:
        segment, stale, written = self.segments[owner], self._stale[owner], self._written[owner]
        stale.update(segment.lapsed_unread(self._shared.sql.clock()))
        # A commit does not know of a draft in Redis, so a key that has any draft is read again.
        stacks = segment.stacks
        stale.update(name for name in written if name in stacks and not stacks[name][0].durable)
        known = {name: each.records for name, each in written.items() if name not in stale}
        if stale or known:
            await self._read(segment, sorted(stale), known)  # the order of the tables' keys
            stale.clear()
            written.clear()

    async def load(self, owner: Owner, segment: Segment, ids: Iterable[str]) -> None:
        """Follow the owner in this segment, adding these entries and its drafts outside SQL."""
        self.drop(owner)
        self.segments[owner], self._owners[owner.id] = segment, owner
        self._stale[owner] = {*ids, *await self._redis_drafts(owner)}
        self._written[owner] = {}
        self.take_fast([owner])
        await self.refresh(owner)

    async def add(self, owner: Owner, ids: Iterable[str]) -> None:
        """Read the entries that a segment has no record of: candidates, or unread rows.

        From then on the feeds keep them current.
        """
        segment = self.segments[owner]
        try:
            await self._read(segment, list(set(ids).difference(segment.stacks)), {})
        except BaseException:
            self.drop(owner)  # half applied, and a thread may still be at work on it
            raise

    async def _redis_drafts(self, owner: Owner) -> list[str]:
        if self._shared.redis is not None:
            with suppress(TierUnavailable):  # the feeds report its return, which reloads all
                return list(await self._shared.redis.owned(owner))
        return []

    async def _read(
        self, segment: Segment, ids: list[str], known: Mapping[str, Sequence[Record]]
    ) -> None:
        stacks = [(each[0].position if each else 0, name, each) for name, each in known.items()]
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            slots, _ = await self._shared.look(self._namespace, page)
            for entry_id in page:
                records = slots[entry_id].records if entry_id in slots else ()
                stacks.append((records[0].position if records else 0, entry_id, records))
        now = self._shared.sql.clock()

        def apply() -> None:
            for _, entry_id, records in sorted(stacks, key=itemgetter(0)):
                segment.set_shared(entry_id, records, now)

        # Only an entry that has no row yet needs analysing.
        if len(stacks) <= _PAGE and sum(each[1] not in segment.rows for each in stacks) <= _INLINE:
            apply()
        else:
            await asyncio.to_thread(apply)
