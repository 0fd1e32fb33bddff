"""What each operation does to its key: the rules of stamps and overwrites, with no I/O."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy

from msgspec.structs import replace

from continuum.model import authorship, links, restating, retirement, stamps
from continuum.model.ageing import (
    after_reads,
    arrival_todo,
    is_archived,
    is_hidden,
    renewed,
    settled,
)
from continuum.model.audit import Deed
from continuum.model.authorship import said
from continuum.model.batch import (
    Change,
    Delete,
    EntryOperation,
    Move,
    Put,
    Reclaim,
    Touch,
    lifts,
)
from continuum.model.entry import Tier
from continuum.model.errors import Conflict
from continuum.model.record import Life, Owner, Record, Todo
from continuum.model.settings import Settings
from continuum.stores.key_state import Draft, KeyState, crossings, erased, first_live, moved
from continuum.stores.sql.program import Writes
from continuum.stores.sql.queries.activity import minute_of

_SET_BY_READS = (Todo.PROMOTE | Todo.HEAT).value
_ABSENT = KeyState()


def _is_new_version(old: Record, new: Record) -> bool:
    return said(old) != said(new) or links.gains_a_source(old, new)


class Plan:
    """The changes of one commit, worked out in memory. To the rules of links it is `Pending`.

    `before` is what SQL holds, by id. `after` has the keys that the plan has looked at or changed.
    """

    def __init__(
        self,
        before: dict[str, KeyState],
        cycles: dict[str, int],
        outside: Mapping[str, Sequence[Draft]],
        stamper: stamps.Stamper,
        stamp: int,
        now: float,
        settings: Settings,
    ) -> None:
        self.before = before
        self.cycles = cycles
        self.stamp = self.top = stamp
        self.now = now
        self.after: dict[str, KeyState] = {}
        self.owners: dict[str, Owner] = {}
        self.changes: list[Change] = []
        self.history: list[tuple[Record, float]] = []
        self.purged: set[str] = set()
        self.removed: dict[str, bool] = {}  # durable entries that went; False if they expired
        self.reworded: set[str] = set()  # entries whose old text must leave what quotes it
        self.audited: list[tuple[Deed, Record]] = []
        self.linking: list[Record] = []  # the records that callers have put with links
        self.writes: Writes = {}  # rows of other tables, which go with those of the entries
        self.observed: list[tuple[Owner, str]] = []
        self.tallies: Counter[str] = Counter()
        self.flows: Counter[tuple[int, str]] = Counter()  # the same, by the minute
        self._outside = outside
        self._stamper = stamper
        self.settings = settings
        self._puts = 0

    def stored(self, entry_id: str) -> Record | None:
        return self.before.get(entry_id, _ABSENT).durable

    def durable(self, entry_id: str) -> Record | None:
        return (self.after.get(entry_id) or self.before.get(entry_id, _ABSENT)).durable

    def draft(self, entry_id: str) -> Record | None:
        return (self.after.get(entry_id) or self.before.get(entry_id, _ABSENT)).draft

    def changed(self) -> list[tuple[Record, Record | None]]:
        return [
            (old, key_state.durable)
            for entry_id, key_state in self.after.items()
            if (old := self.stored(entry_id)) is not None and old is not key_state.durable
        ]

    def created(self) -> list[Record]:
        return [
            key_state.durable
            for entry_id, key_state in self.after.items()
            if key_state.durable is not None and self.stored(entry_id) is None
        ]

    def apply(self, entry_id: str, operation: EntryOperation) -> Record | None:
        """The record as written, moved or deleted; None if the operation changed nothing."""
        match operation:
            case Put():
                return self._put(entry_id, operation)
            case Delete():
                return self._delete(entry_id, operation)
            case Move():
                result = self._move(entry_id, operation)
                if result is None and operation.strict:
                    raise Conflict(f"{operation.record.key!r} changed meanwhile: try again.")
                return result
            case Touch():
                return self._touch(entry_id, operation)
            case Reclaim():
                return self._reclaim(entry_id, operation)

    def _key_state(self, entry_id: str, owner: Owner) -> KeyState:
        key_state = self.after.get(entry_id)
        if key_state is None:
            stored = self.before.get(entry_id)
            key_state = self.after[entry_id] = KeyState() if stored is None else copy(stored)
            self.owners[entry_id] = owner
        return key_state

    def _seen(self, entry_id: str, key_state: KeyState, expect: int | None, key: str) -> KeyState:
        """The key with the drafts outside SQL laid over it, if it meets the precondition."""
        for draft in self._outside.get(entry_id, ()):
            key_state = key_state.beside(draft, self.before)
        if expect is not None:
            current = first_live(key_state.records, self.now)
            found = current.version if current else 0
            if found != expect:
                state = f"is at version {found}" if found else "does not exist"
                raise Conflict(f"{key!r} {state}, and if_version was {expect}.")
        return key_state

    def _version(self, seen: KeyState, *, adjacent: bool = False) -> int:
        highest = seen.highest
        if highest >= self.stamp or (adjacent and not stamps.crowded(highest)):
            version = self._stamper.above(highest)
            self.top = max(self.top, version)
            return version
        return self.stamp

    def _note(self, change: str, entry_id: str, reason: str = "", key: str | None = None) -> None:
        owner = self.owners[entry_id]
        self.changes.append(Change(change, entry_id, owner.id, reason, owner.scope, key))

    def _put(self, entry_id: str, put: Put) -> Record | None:
        record = put.record
        key_state = self._key_state(entry_id, record.owner)
        seen = self._seen(entry_id, key_state, put.expect, record.key)
        if put.merge:
            restating.require_unedited(first_live(seen.records, self.now), record)
        promoted = record.version != 0
        if promoted and (record.version <= seen.highest or erased(record, self.before)):
            return None
        if not promoted:
            version = self._version(seen, adjacent=put.adjacent and bool(put.expect))
            position = record.position or self.stamp + self._puts * stamps.SUB
            self._puts += 1
            self.top = max(self.top, position)
            record = replace(record, version=version, position=position)
        if put.restored:
            record = record.with_state(todo=arrival_todo(record))
            self._restore_history(entry_id, put.past, record)
        else:
            old = (
                first_live([key_state.durable], self.now)
                if key_state.durable and record.durable
                else None
            )
            if old is not None:
                if put.record.position:  # an edit of the stored entry, and not a new statement
                    record = restating.dated_like(old, record)
                record = self._succeed(old, record, merge=put.merge, follows=put.follows)
                self._note_retirement(entry_id, old, record)
            cycle = self.cycles.get(record.counter, 0)
            todo = record.state.todo & _SET_BY_READS | arrival_todo(record)
            record = record.with_state(read_cycle=cycle, review=cycle, todo=todo)
        record = self._place(entry_id, key_state, record)
        if put.purge:
            self._purge(entry_id)
        if not (put.restored or put.follows) and links.links_of(record):
            self.linking.append(record)
        if put.marks:
            self.observed += [(record.owner, mark) for mark in put.marks]
        if put.deed is not None:
            self.audited.append((put.deed, record))
        if promoted and record.state.trail:
            self._count(["fast>medium"], self.now)
            self._note("move", entry_id, record.state.trail[-1].reason)
        else:
            self._note("put", entry_id)
        return record

    def _succeed(
        self, old: Record, record: Record, *, merge: bool, follows: bool = False
    ) -> Record:
        """A key's creator, age, pin and use carry over to its next durable version."""
        was = old.state
        if not old.sources:  # what is derived from other entries is erased with them
            record = authorship.succeeding(old, record)
        pinned = (was.pinned or record.state.pinned) and not retirement.is_retired(record)
        record = replace(record, created_at=old.created_at).with_state(
            pinned=pinned, reads=max(was.reads, record.state.reads)
        )
        if not follows:
            record = links.carried_over(old, record)
        if merge and restating.same_text(old, record):
            record = restating.restated(old, record)
        return renewed(record, self.now, self.settings)

    def _note_retirement(self, entry_id: str, old: Record, record: Record) -> None:
        """A put that takes an entry into the archive, or out of it, counts as a move too."""
        if retirement.is_retired(old) != retirement.is_retired(record) and record.state.trail:
            self.tallies.update(crossings(old, record))
            self._note("move", entry_id, record.state.trail[-1].reason)

    def _restore_history(self, entry_id: str, past: Sequence[Record], record: Record) -> None:
        # Old versions get numbers below any stamp, which keeps their order in any store.
        if past:
            self.purged.add(entry_id)
        for number, (old, new) in enumerate(zip(past, [*past[1:], record], strict=False), 1):
            self.history.append((replace(old, version=number), new.updated_at))

    def _place(self, entry_id: str, key_state: KeyState, record: Record) -> Record:
        """Returns the record as it is stored."""
        if not record.durable:
            key_state.draft = record
            return record
        old = key_state.durable
        # Sources are as a rule past the slow tier, so an ordinary overwrite asks nothing more.
        quoted = old is not None and old.state.tier is not Tier.SLOW
        if old and quoted and (old.content != record.content or is_archived(record)):
            self.reworded.add(entry_id)
        if old is not None and settled(old, self.now) is None:
            self._purge(entry_id)  # past an explicit ttl, as if a sweep had come first
            self.removed[entry_id] = False
        elif old is not None and not old.sources and _is_new_version(old, record):
            self.history.append((old, record.updated_at))
        elif old is not None and not old.sources:
            record = replace(authorship.restating(old, record), updated_at=old.updated_at)
        key_state.durable = record
        if key_state.draft is not None and key_state.draft.version <= record.version:
            key_state.draft = None
        return record

    def _purge(self, entry_id: str) -> None:
        self.purged.add(entry_id)
        if self.history:
            self.history = [item for item in self.history if item[0].id != entry_id]

    def drop_past(self, entry_id: str) -> None:
        """Remove a durable entry's history, and its vectors, which are then made again."""
        self._purge(entry_id)
        self.flag(entry_id, Todo.EMBED)

    def _delete(self, entry_id: str, delete: Delete) -> Record | None:
        key_state = self._key_state(entry_id, delete.owner)
        seen = self._seen(entry_id, key_state, delete.expect, delete.key)
        current = first_live(seen.records, self.now)
        key_state.floor = self._version(seen)
        if key_state.durable is not None:
            self.removed[entry_id] = True
        key_state.durable = key_state.draft = None
        self._purge(entry_id)
        self._note("delete" if current else "state", entry_id, key=delete.key if current else None)
        if current is not None and delete.deed is not None:
            self.audited.append((delete.deed, current))
        return current

    def _move(self, entry_id: str, move: Move) -> Record | None:
        record = move.record
        key_state = self._key_state(entry_id, record.owner)
        lifting = lifts(move)
        held = key_state.durable if record.durable else key_state.draft
        if held is not None and record.durable:
            held = settled(held, self.now)
        if lifting:
            held = key_state.beside(Draft(record.version, record), self.before).draft
        result = None if held is None else moved(held, move, self.now, self.settings)
        if held is None or result is None:
            return None
        if lifting:
            result = self._lifted(result, first_live(filter(None, [key_state.durable]), self.now))
            if result is None:
                return None
            result = self._place(entry_id, key_state, result)
        elif result.durable:
            key_state.durable = result
        else:
            key_state.draft = result
        self._count(crossings(held, result), self.now)
        if move.deed is not None:
            self.audited.append((move.deed, result))
        if move.reason:
            self._note("move", entry_id, move.reason)
        elif result.state.credit != held.state.credit:  # search ranks by it
            self._note("state", entry_id)
        return result

    def _lifted(self, record: Record, shadowed: Record | None) -> Record | None:
        """A draft that becomes durable, taking over from the copy that it shadows."""
        if shadowed is None:
            return record
        was = shadowed.state
        if was.tier is Tier.MOUND or record.state.life in (Life.FIXED, Life.SLIDING):
            return None
        record = record.with_state(tier=was.tier)
        if was.life is Life.FOREVER:
            record = record.with_state(life=Life.FOREVER, expires_at=None)
        return self._succeed(shadowed, record, merge=False)

    def _count(self, moves: Iterable[str], at: float) -> None:
        for move in moves:
            self.tallies[move] += 1
            self.flows[minute_of(at), move] += 1

    def _touch(self, entry_id: str, touch: Touch) -> Record | None:
        key_state = self._key_state(entry_id, touch.record.owner)
        held = next((r for r in key_state.records if r.version == touch.record.version), None)
        if held is None or is_hidden(held, self.settings):
            return None
        held = settled(held, touch.reading.at) or held
        result = after_reads(held, touch.reading, self.cycles.get(held.counter, 0), self.settings)
        setattr(key_state, "durable" if result.durable else "draft", result)
        crossed = crossings(held, result)
        self._count(crossed, touch.reading.at)
        reason = result.state.trail[-1].reason if crossed else ""
        self._note("move" if crossed else "state", entry_id, reason)
        return result

    def _reclaim(self, entry_id: str, reclaim: Reclaim) -> Record | None:
        record = reclaim.record
        key_state = self._key_state(entry_id, record.owner)
        held = key_state.durable if record.durable else key_state.draft
        if held is None or held.version > record.version:
            return None
        superseded = held.version < record.version and not held.durable
        result = None if reclaim.evict or superseded else settled(held, self.now)
        if result is held:
            return None
        if result is not None:
            key_state.durable = result
            # It turned cold when its time ran out, however much later a sweep notices.
            self._count(crossings(held, result), result.state.trail[-1].at)
            self._note("move", entry_id, result.state.trail[-1].reason)
            return result
        self._remove(entry_id, key_state, held, deleted=False)
        reason = "evicted from the full medium tier" if reclaim.evict else ""
        self._note("expire", entry_id, reason, held.key)
        return held

    def _remove(
        self, entry_id: str, key_state: KeyState, record: Record, *, deleted: bool = True
    ) -> None:
        if record.durable:
            self.removed[entry_id] = deleted
            key_state.durable, key_state.floor = None, max(key_state.floor, record.version)
        else:
            key_state.draft, key_state.draft_floor = (
                None,
                max(key_state.draft_floor, record.version),
            )
        if record.durable or key_state.durable is None:
            self._purge(entry_id)

    def adopt(self, draft: Record) -> None:
        """Store a copy of an outside draft, unless something has superseded it."""
        key_state = self._key_state(draft.id, draft.owner)
        key_state.draft = key_state.beside(Draft(draft.version, draft), self.before).draft

    def erase(self, entry_id: str) -> None:
        """Remove every copy. Its tombstone also hides any draft that lies over it outside SQL."""
        records = self.before[entry_id].records
        for record in records:
            key_state = self._key_state(entry_id, record.owner)
            self._remove(entry_id, key_state, record)
            if record.durable:
                key_state.floor = self._version(key_state)

    def erase_draft(self, entry_id: str) -> None:
        """Remove the draft, so that the durable copy under it shows again."""
        draft = self.before[entry_id].draft
        if draft is not None:
            self._remove(entry_id, self._key_state(entry_id, draft.owner), draft)

    def revert(self, entry_id: str, earlier: Record) -> None:
        """Make an earlier version current, under a stamp above every draft of the later ones."""
        key_state = self._key_state(entry_id, earlier.owner)
        assert key_state.durable is not None
        present = key_state.durable.state
        cycle = self.cycles.get(earlier.counter, present.read_cycle)
        record = replace(
            earlier, version=self._version(key_state), position=key_state.durable.position
        )
        record = record.with_state(
            pinned=present.pinned or earlier.state.pinned,
            reads=max(present.reads, earlier.state.reads),
            read_at=present.read_at,
            read_cycle=cycle,
            review=None if earlier.state.review is None else cycle,
            todo=arrival_todo(record),
        )
        record = links.carried_back(key_state.durable, record, self.settings)
        key_state.durable, key_state.draft = renewed(record, self.now, self.settings), None
        self.reworded.add(entry_id)

    def discard(self, record: Record) -> None:
        self._remove(record.id, self._key_state(record.id, record.owner), record)
        self._note("delete", record.id, key=record.key)

    def redact(self, record: Record) -> None:
        entry_id = record.id
        key_state = self._key_state(entry_id, record.owner)
        record = replace(record, version=self._version(key_state))
        key_state.durable = record.with_state(todo=arrival_todo(record))
        self._purge(entry_id)
        self._note("put", entry_id)

    def flag(self, entry_id: str, todo: Todo) -> None:
        if (record := self.durable(entry_id)) is not None:
            flagged = record.with_state(todo=record.state.todo | todo.value)
            self._key_state(entry_id, record.owner).durable = flagged
