"""The medium tier in Redis. Each namespace has eight keys, which `lua/prelude.lua` describes."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from continuum.model.batch import Change
from continuum.model.errors import InvalidInput, TierUnavailable
from continuum.model.record import Owner, Record, Todo, digest
from continuum.stores import codec
from continuum.stores.key_state import Draft
from continuum.stores.sql.queries.base import flagged
from continuum.stores.sql.store import FeedRow

if TYPE_CHECKING:
    from continuum.stores.redis.connection import RedisLink

LAYOUT = 1
_PAGE = 250
_COUNTED = 2500  # namespaces in one script
_STAMP_LIFE = 3600.0
_DIGITS = 19
Restate = Callable[[Record], Record | None]


class Keys(NamedTuple):
    drafts: str
    meta: str
    recency: str
    expiry: str
    todo: str
    vectors: str
    feed: str
    owners: str


class Cursor(NamedTuple):
    """A place in a namespace's feed. The epoch changes when Redis loses the namespace."""

    epoch: bytes = b""
    seq: int = 0
    row: bytes = b""  # the time on row `seq`, which tells an old snapshot from the same feed


@lru_cache(maxsize=4096)
def _keys(store_id: str, namespace: str) -> Keys:
    tag = digest(namespace)[:20]
    return Keys(*(f"continuum:{store_id}:{{{tag}}}:{name}" for name in Keys._fields))


def _head(record: Record) -> bytes:
    return b"%019d%b\n" % (record.version, codec.encode(record.state))


def _draft(value: bytes) -> Draft:
    if len(value) == _DIGITS:
        return Draft(int(value), None)
    state, _, body = value[_DIGITS:].partition(b"\n")
    record = codec.join(body, state)
    return Draft(record.version, record)


def _indexed(record: Record) -> tuple[Any, ...]:
    state = record.state
    return state.read_at, "" if state.expires_at is None else state.expires_at, state.todo


def _score(owner: str) -> int:
    """As much of an owner's id as a sorted set's score holds exactly."""
    return int(owner[:13], 16)


def _change(change: str, entry_id: str, record: Record, reason: str = "") -> bytes:
    if not change:
        return b""
    return codec.encode(Change(change, entry_id, record.owner.id, reason, record.scope))


class RedisStore:
    def __init__(self, link: "RedisLink", store_id: str, clock: Callable[[], float]) -> None:
        self.link = link
        self._store_id = store_id
        self._clock = clock
        self._root = f"continuum:{store_id}"

    async def greet(self, seen: int) -> int:
        """Check the layout, report a sequence number, and return the highest reported."""
        await self.link.check(f"{self._root}:{{a}}", f"{self._root}:{{b}}")
        layout = int(await self.link.call("GET", f"{self._root}:layout") or 0)
        if not layout:
            await self.link.call("SET", f"{self._root}:layout", LAYOUT, "NX")
        if layout > LAYOUT:
            raise InvalidInput(
                f"This Redis has layout version {layout} and this Continuum knows up to {LAYOUT}: "
                "upgrade Continuum to use it."
            )
        top = int(float(await self.link.call("ZSCORE", f"{self._root}:top", "stamp") or 0))
        if seen > top:
            await self.link.call("ZADD", f"{self._root}:top", "GT", seen, "stamp")
        return max(seen, top)

    async def _script(self, name: str, namespace: str, rows: Sequence[Sequence[Any]]) -> list[Any]:
        """Run a script over `rows` a page at a time, and return each page's reply."""
        keys = _keys(self._store_id, namespace)
        replies = []
        for start in range(0, len(rows), _PAGE):
            args = [value for row in rows[start : start + _PAGE] for value in row]
            nonce = os.urandom(6).hex()
            replies.append(
                await self.link.script(name, keys, nonce, f"{self._clock()} {nonce}", *args)
            )
        return replies

    async def _values(self, key: str, ids: Sequence[str]) -> dict[str, bytes]:
        found = {}
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            values = await self.link.call("HMGET", key, *page, weight=len(page))
            found.update({name: value for name, value in zip(page, values, strict=True) if value})
        return found

    async def get(self, namespace: str, ids: Sequence[str]) -> dict[str, Draft]:
        values = await self._values(_keys(self._store_id, namespace).drafts, ids)
        return {entry_id: _draft(value) for entry_id, value in values.items()}

    async def peek(self, namespace: str, ids: Sequence[str]) -> tuple[dict[str, Draft], bytes]:
        """A few drafts, and a token that changes whenever any draft of the namespace is removed."""
        keys = _keys(self._store_id, namespace)
        token, values = await self.link.script("peek", (keys.drafts, keys.meta), *ids)
        found = {name: _draft(value) for name, value in zip(ids, values, strict=True) if value}
        return found, token

    async def put(self, records: Sequence[Record], change: str) -> tuple[list[bool], int]:
        """Whether each record was the newest for its key, and the namespace's bytes."""
        rows = []
        for record in records:
            entry_id, trail = record.id, record.state.trail
            note = _change(change, entry_id, record, trail[-1].reason if change == "move" else "")
            value = _head(record) + codec.encode_body(record)
            rows.append((entry_id, value, *_indexed(record), note, _score(record.owner.id)))
        replies = await self._script("put", records[0].namespace, rows)
        return [bool(taken) for reply in replies for taken in reply[1:]], replies[-1][0]

    async def restate(
        self, namespace: str, edits: dict[str, tuple[Restate, str]]
    ) -> dict[str, Record]:
        """Change drafts' states atomically. An edit is a function and the reason for the move."""
        done: dict[str, Record] = {}
        pending = list(edits)
        while pending:
            rows, made = [], []
            values = await self._values(_keys(self._store_id, namespace).drafts, pending)
            for entry_id, value in values.items():
                edit, reason = edits[entry_id]
                held = _draft(value).record
                if held is not None and (record := edit(held)) is not None:
                    note = _change("move" if reason else "state", entry_id, record, reason)
                    before = value[: value.index(b"\n") + 1]
                    rows.append((entry_id, before, _head(record), *_indexed(record), note))
                    made.append((entry_id, record))
            replies = await self._script("restate", namespace, rows)
            swapped = [taken for reply in replies for taken in reply]
            done.update(pair for pair, taken in zip(made, swapped, strict=True) if taken)
            pending = [entry_id for entry_id, _ in made if entry_id not in done]
        return done

    async def drop(self, namespace: str, stamps: Iterable[tuple[str, int]]) -> None:
        """Remove the drafts that are no newer than these stamps, which SQL has superseded."""
        rows = [(entry_id, b"%019d" % stamp, "", "", "") for entry_id, stamp in stamps]
        await self._script("drop", namespace, rows)

    async def retire(
        self, namespace: str, drafts: dict[str, Draft], deadline: float | None
    ) -> None:
        """Leave only the stamps of these drafts; a stamp that is already alone goes too."""
        rows = []
        for entry_id, (stamp, record) in drafts.items():
            keep_until = self._clock() + _STAMP_LIFE if record else ""
            note = _change("expire", entry_id, record) if record else ""
            rows.append((entry_id, b"%019d" % stamp, keep_until, deadline or "", note))
        await self._script("drop", namespace, rows)

    async def _ranged(
        self, namespace: str, index: str, low: object, high: object, limit: int
    ) -> list[str]:
        """The ids between two scores of an index, which is mended first if Redis evicted a key."""
        keys = _keys(self._store_id, namespace)
        asked = ("", "", Keys._fields.index(index) + 1, low, high, limit)
        whole, ids = await self.link.script("ranged", keys, *asked, weight=_PAGE)
        if not whole:
            with suppress(TierUnavailable):  # a full Redis still answers, and stats shows the fault
                await self._mend(namespace)
                _, ids = await self.link.script("ranged", keys, *asked, weight=_PAGE)
        return [entry_id.decode() for entry_id in ids]

    async def _mend(self, namespace: str) -> None:
        keys, mark = _keys(self._store_id, namespace), os.urandom(6).hex()
        held = await self.link.script("mend_start", keys, mark, "", weight=_PAGE)
        ids = sorted({entry_id.decode() for each in held for entry_id in each})
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            values = await self._values(keys.drafts, page)
            rows = [self._mending(entry_id, values.get(entry_id)) for entry_id in page]
            await self._script("mend", namespace, rows)
        await self.link.script("mend_finish", keys, mark, "", weight=_PAGE)

    def _mending(self, entry_id: str, value: bytes | None) -> tuple[Any, ...]:
        record = None if value is None else _draft(value).record
        if value is None or record is None:
            return entry_id, "", "", self._clock() + _STAMP_LIFE, "", ""
        head = value[: value.index(b"\n") + 1]
        return entry_id, head, *_indexed(record), _score(record.owner.id)

    async def ids(self, namespace: str, limit: int = -1) -> list[str]:
        """The drafts' ids, least recently read first."""
        return await self._ranged(namespace, "recency", "-inf", "+inf", limit)

    async def owned(self, owner: Owner) -> list[str]:
        """The ids of an owner's drafts and, once in 2**52 owners, another's."""
        return await self.owned_by(owner.namespace, [owner.id])

    async def owned_by(self, namespace: str, owners: Iterable[str]) -> list[str]:
        found = []
        for score in map(_score, owners):
            found += await self._ranged(namespace, "owners", score, score, -1)
        return found

    async def next_lapse(self, namespace: str) -> float:
        """When the next draft, or the stamp that one has left, is due to go."""
        expiry = _keys(self._store_id, namespace).expiry
        first = await self.link.call("ZRANGE", expiry, 0, 0, "WITHSCORES")
        if first and isinstance(first[0], list | tuple):  # a Cluster's client pairs them up
            first = first[0]
        return float(first[1]) if first else float("inf")

    async def lapsed(self, namespace: str, now: float, limit: int) -> list[str]:
        return await self._ranged(namespace, "expiry", "-inf", now, limit)

    async def todo(self, namespace: str, todo: Todo, limit: int) -> list[str]:
        found: list[str] = []
        if await self.link.call("EXISTS", _keys(self._store_id, namespace).todo):
            for value in flagged(todo):
                # The judge's flags are the highest, and no draft has them.
                if len(found) < limit and value < Todo.JUDGE:
                    found += await self._ranged(namespace, "todo", value, value, limit - len(found))
        return found

    async def count(self, namespaces: Sequence[str]) -> dict[str, int]:
        """The live drafts of each. On a Cluster a script cannot span them, so each is asked."""
        step = 1 if self.link.clustered else _COUNTED
        counts: list[int] = []
        for start in range(0, len(namespaces), step):
            each = [_keys(self._store_id, name) for name in namespaces[start : start + step]]
            keys = tuple(key for own in each for key in (own.recency, own.expiry))
            counts += await self.link.script("count", keys, self._clock())
        return dict(zip(namespaces, counts, strict=True))

    async def size(self, namespace: str) -> int:
        meta = _keys(self._store_id, namespace).meta
        return int(await self.link.call("HGET", meta, "bytes") or 0)

    async def vectors(self, namespace: str, ids: Sequence[str]) -> dict[str, Any]:
        return await self._values(_keys(self._store_id, namespace).vectors, ids)

    async def save_vectors(self, made: Sequence[tuple[Record, Any]]) -> None:
        rows = [
            (record.id, b"%019d" % record.version, blob, _change("vector", record.id, record))
            for record, blob in made
        ]
        await self._script("save_vectors", made[0][0].namespace, rows)

    async def changes(
        self, namespace: str, after: Cursor | None
    ) -> tuple[Cursor, list[FeedRow] | None]:
        """The changes since `after`, or None if some are unknown, as they are without a cursor."""
        keys = _keys(self._store_id, namespace)
        if after is None:
            start = int(await self.link.call("HGET", keys.meta, "seq") or 0)
        else:
            start = after.seq
        epoch, last, rows = await self.link.script("changes", keys, "", "", f"{start}-0")
        cursor = Cursor(epoch, int(last), rows[-1][1][0] if rows else b"")
        if after is None:
            return cursor, None
        if after.seq:
            if not rows or epoch != after.epoch or rows[0][1][0] != after.row:
                return await self.changes(namespace, None)
            rows = rows[1:]
        if len(rows) != cursor.seq - after.seq:
            return cursor, None
        return cursor, [
            FeedRow(float(at.split()[0]), codec.decode_changes(body)) for _, (at, body) in rows
        ]
