"""The fast tier: drafts in this process, within a budget of bytes that namespaces share."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterator
from math import log2
from typing import Generic, TypeVar

from continuum.model.ageing import Reading, after_reads
from continuum.model.entry import Entry
from continuum.model.record import Life, Owner, Record, Viewpoint
from continuum.model.settings import Settings

T = TypeVar("T", bound=Hashable)
_RANKS_A_DOUBLING = 8  # namespaces within a tenth of each other count as holding the same
Ref = tuple[Owner, str]
_NEVER = float("inf")


class Share(Generic[T]):
    """One namespace's items and their sizes, the least recently used first."""

    __slots__ = ("bytes", "items", "namespace", "rank")

    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self.items: OrderedDict[T, int] = OrderedDict()
        self.bytes = 0
        self.rank = -1


class Room(Generic[T]):
    """The fast tier's bytes, shared among namespaces. Whoever holds the most gives way first.

    A lone namespace may fill it. One with less than an equal share loses nothing to others.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self.bytes = 0
        self._shares: dict[str, Share[T]] = {}
        # Shares by their size, so that finding the largest does not take a look at each.
        self._ranks: dict[int, dict[Share[T], None]] = {}

    def add(self, namespace: str, item: T, size: int) -> Share[T]:
        share = self._shares.get(namespace)
        if share is None:
            share = self._shares[namespace] = Share(namespace)
        share.items[item] = size
        self._resize(share, size)
        return share

    def remove(self, share: Share[T], item: T) -> None:
        size = share.items.pop(item, None)
        if size is not None:
            self._resize(share, -size)

    def evict(self, writer: Share[T]) -> T:
        """Remove an item, and give it. What `writer` has just added is never the one."""
        share = self._largest(writer)
        item = next(iter(share.items))
        self.remove(share, item)
        return item

    def _largest(self, writer: Share[T]) -> Share[T]:
        for rank in sorted(self._ranks, reverse=True):
            if rank == writer.rank and len(writer.items) > 1:
                return writer  # among equals, the one that needs the room makes it
            for share in self._ranks[rank]:
                if share is not writer:
                    return share
        return writer

    def _resize(self, share: Share[T], growth: int) -> None:
        self.bytes += growth
        share.bytes += growth
        rank = int(log2(share.bytes) * _RANKS_A_DOUBLING) if share.items else -1
        if rank == share.rank:
            return
        if share.rank >= 0:
            del self._ranks[share.rank][share]
            if not self._ranks[share.rank]:
                del self._ranks[share.rank]
        share.rank = rank
        if share.items:
            self._ranks.setdefault(rank, {})[share] = None
        else:
            del self._shares[share.namespace]


class Held:
    """A fast record, the `Entry` built for it once, and its reads."""

    __slots__ = (
        "clear", "deadline", "entry", "read_at", "reader", "reading", "reads", "record", "ref",
        "share", "size", "slides",
    )  # fmt: skip
    share: "Share[Held]"  # set as it is put

    def __init__(self, ref: Ref, record: Record, entry: Entry) -> None:
        state = record.state
        self.ref = ref
        self.record = record
        self.entry = entry
        self.size = record.size
        self.deadline = state.expires_at or _NEVER
        self.slides = state.ttl if state.ttl and state.life is Life.SLIDING else 0.0
        # The reads that the record does not count yet, their last reader, and the earlier ones.
        self.reads = 0
        self.read_at = state.read_at
        self.reader: Viewpoint | None = None
        self.reading: Reading | None = None
        # The narrower owners that are known not to hide this key from their viewpoint.
        self.clear: Collection[Owner] = ()

    def note(self, reader: Viewpoint) -> Reading:
        reading = self.reading = self.reading or Reading()
        reading.note(reader)
        return reading


class FastStore:
    """The fast tier: a byte-bounded cache private to one process.

    `held` finds records without reordering them; the room only tracks size and recency.

    While `keepers` is above 0, a record that has been read enough is kept in `earned`, safe from
    eviction and from its tier's TTL, until a coordinator has promoted it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._room: Room[Held] = Room(settings.fast_bytes)
        self.held: dict[Ref, Held] = {}
        # The same records, by namespace, owner and key.
        self._owned: dict[str, dict[Owner, dict[str, Held]]] = {}
        self.earned: dict[Ref, Held] = {}
        self.keepers = 0
        self.overflowing = False
        # For each owner with a loaded search index, the keys that changed since it last looked.
        self.dirty: dict[Owner, set[str]] = {}
        self._cleared: dict[tuple[str, str], set[Held]] = {}
        self.listeners: list[Callable[[str, Record, str], None]] = []

    @property
    def bytes(self) -> int:
        return self._room.bytes

    def put(self, held: Held) -> None:
        ref, room = held.ref, self._room
        owner, key = ref
        old = self.held.get(ref)
        if old is not None:
            room.remove(old.share, old)
        self.held[ref] = held
        try:
            self._owned[owner.namespace][owner][key] = held
        except KeyError:
            self._owned.setdefault(owner.namespace, {})[owner] = {key: held}
        held.share = room.add(owner.namespace, held, held.size)
        while room.bytes > room.most:
            self._evicted(room.evict(held.share))
        if self.earned:
            self.earned.pop(ref, None)
        if self.dirty or self.listeners:
            self._changed("put", held)

    def peek(self, ref: Ref, now: float) -> Held | None:
        held = self.held.get(ref)
        return held if held is not None and now < held.deadline else None

    def read(self, held: Held, reader: Viewpoint, now: float) -> None:
        held.reads += 1
        held.read_at = now
        if held.reader is not reader:
            if held.reader is not None:
                held.note(held.reader)
            held.reader = reader
        try:
            held.share.items.move_to_end(held)
        except KeyError:  # evicted, and kept only until its promotion
            self.overflowing = True
        if held.slides:
            held.deadline = now + held.slides
            self._changed("state", held)
        if self.keepers and held.ref not in self.earned:
            self._keep_if_earned(held)

    def clear(self, held: Held, narrower: Collection[Owner]) -> None:
        """Note that these owners have no entry that would hide this one."""
        held.clear = {*(held.clear if len(held.clear) < 64 else ()), *narrower}
        self._cleared.setdefault((held.record.namespace, held.record.key), set()).add(held)

    def doubt(self, namespace: str, key: str) -> None:
        """Forget what `clear` noted about a key, which some owner has just written."""
        for held in self._cleared.pop((namespace, key), ()):
            held.clear = ()

    def keep(self, now: float) -> None:
        self.keepers += 1
        for held in self.held.values():
            if now < held.deadline:
                self._keep_if_earned(held)

    def judge(self, held: Held) -> None:
        if self.keepers:
            self._keep_if_earned(held)

    def record(self, held: Held, cycle: int) -> Record:
        """The record with its reads counted in."""
        if held.reader is not None:
            reading = held.note(held.reader)
            reading.count, reading.at = held.reads, held.read_at
            held.record = after_reads(held.record, reading, cycle, self._settings)
            held.reading, held.reader, held.reads = None, None, 0
        if held.deadline not in (_NEVER, held.record.state.expires_at):
            held.record = held.record.with_state(expires_at=held.deadline)
        return held.record

    def replace(self, held: Held, record: Record, entry: Entry, reason: str) -> None:
        held.record, held.entry = record, entry
        self._changed("move" if reason else "state", held, reason)

    def drop(self, ref: Ref, up_to: float = _NEVER, change: str = "state") -> None:
        """Remove the record, unless it is newer than `up_to`."""
        held = self.held.get(ref)
        if held is not None and held.record.version <= up_to:
            self._forget(ref)
            self._room.remove(held.share, held)
            self.earned.pop(ref, None)
            self._changed(change, held)

    def _forget(self, ref: Ref) -> None:
        owner, key = ref
        del self.held[ref]
        owners = self._owned[owner.namespace]
        del owners[owner][key]
        if not owners[owner]:
            del owners[owner]
        if not owners:
            del self._owned[owner.namespace]

    def close(self) -> None:
        self.held.clear()
        self._owned.clear()

    def live(
        self, namespace: str, now: float, owners: Collection[str] | None = None
    ) -> Iterator[Held]:
        """The namespace's records, or only those of the owners with these ids."""
        for owner, by_key in list(self._owned.get(namespace, {}).items()):
            if owners is None or owner.id in owners:
                yield from [held for held in by_key.values() if now < held.deadline]

    def expire(self, now: float) -> None:
        for ref in [ref for ref, held in self.held.items() if now >= held.deadline]:
            self.drop(ref, change="expire")
        for name, cleared in list(self._cleared.items()):
            if any(self.held.get(held.ref) is not held for held in cleared):
                self.doubt(*name)

    def _keep_if_earned(self, held: Held) -> None:
        state = held.record.state
        if state.reads + held.reads >= self._settings.fast_reads:
            self.earned[held.ref] = held
            if state.life is Life.TIER:
                held.deadline = held.read_at + self._settings.medium_ttl
                self._changed("state", held)

    def _evicted(self, held: Held) -> None:
        if self.held.get(held.ref) is not held:
            return
        if held.ref in self.earned:
            self.overflowing = True
        else:
            self._forget(held.ref)
            self._changed("expire", held, "evicted from the full fast tier")

    def _changed(self, change: str, held: Held, reason: str = "") -> None:
        owner, key = held.ref
        if (keys := self.dirty.get(owner)) is not None:
            keys.add(key)
            if len(keys) > 2 * len(self.held) + 10_000:
                del self.dirty[owner]  # tells the index to look at every fast record again
        if change != "state":
            for listener in self.listeners:
                listener(change, held.record, reason)
