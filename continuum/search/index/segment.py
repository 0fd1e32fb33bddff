"""One owner's entries, laid out for ranking: postings, vectors, turn order and columns."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

from continuum.model.ageing import ARCHIVED, FINDABLE, is_archived, level
from continuum.model.entry import Kind, Tier
from continuum.model.record import Record
from continuum.search.index import features
from continuum.search.index.postings import Postings, Renumbered, SavedPostings
from continuum.search.vectors.exact import Floats, VectorIndex
from continuum.stores.key_state import live

NO_ROW = -1
HEAT_BITS = {name: 1 << place for place, name in enumerate((*FINDABLE, ARCHIVED))}
SORTS = {sort: number for number, sort in enumerate(product(Kind, Tier))}
NEVER = float("inf")
_EMPTY_BYTES = 5000
_ROW_BYTES = 900
_UNREAD_ROW_BYTES = 250
_MOST_PARTIAL = 20_000
_SPARE_ROWS = 1024
_COLUMNS = {
    "heat": np.uint8,  # 0 for a dead row
    "sort": np.uint8,  # its kind and tier
    "embedded": np.bool_,
    "version": np.int64,
    "position": np.int64,
    "updated": np.float64,
    "deadline": np.float64,
    "author": np.int32,  # 0 without one
    "talk": np.int32,  # the conversation that a turn belongs to; 0 for an entry that is no turn
    "before": np.int32,
    "after": np.int32,
    **features.COLUMNS,
}


def capacity(budget: int, dimensions: int) -> int:
    """About how many short entries fit in a budget of bytes."""
    return budget // (_ROW_BYTES + 300 + dimensions)


class Unread(Exception):
    """Rows came from a saved index, and their records have not been read from the store yet."""

    def __init__(self, segment: "Segment", rows: Any) -> None:
        self.segment = segment
        self.rows = rows


class Segment:
    """Each key has one row, for the copy that readers see. A changed text takes a new row.

    Unless it is `whole`, a segment leaves out archived entries. One with `entries`
    is partial: its owner has that many, and it holds only drafts, new writes and candidates.
    One that starts from a saved index has rows that are unread: they can be scored, but have no
    record and no stack until `set_shared` is given them.
    """

    def __init__(self, vectors: VectorIndex | None, *, whole: bool, entries: int = 0) -> None:
        self.entries = entries
        self.vectors = vectors
        self.whole = whole
        self.stacks: dict[str, tuple[Record, ...]] = {}
        self.rows: dict[str, int] = {}
        self.records: list[Record | None] = []
        self.postings = Postings()
        self.authors: dict[str, int] = {}
        self.talks: dict[int, int] = {}
        self.dialogues: set[int] = set()  # the conversations that have more than one author
        self._voices: dict[int, dict[int, int]] = {}
        self.unchecked: set[str] = set()  # rows whose stored vectors have not been looked for
        self.unembedded: set[str] = set()  # rows that had none
        self.behind = False  # a search has run out of time waiting for its vectors
        self.searches = 0
        self.edits = 0  # how many rows have been added or removed
        self._saved_ids: list[str] = []
        self._unread = np.zeros(0, np.bool_)  # for each of those rows
        self._dead_at_start = 0
        self._columns: dict[str, Any] = {n: np.zeros(0, kind) for n, kind in _COLUMNS.items()}
        self._last_turn: dict[int, int] = {}
        self._next_deadline = NEVER
        self._text_bytes = 0

    def __len__(self) -> int:
        return len(self.records)

    def column(self, name: str) -> Any:
        return self._columns[name][: len(self.records)]

    @property
    def bytes(self) -> int:
        vectors = self.vectors.bytes if self.vectors else 0
        return _EMPTY_BYTES + self._text_bytes + self.postings.bytes + vectors

    @property
    def wasteful(self) -> bool:
        if self.entries:
            return len(self.records) > _MOST_PARTIAL
        return len(self.records) - self._dead_at_start > 2 * len(self.rows) + 1000

    def close(self) -> None:
        if self.vectors is not None:
            self.vectors.close()

    def start_from(
        self,
        ids: list[str],
        rows: dict[str, int],
        columns: Mapping[str, Any],
        conversations: Any,
        postings: SavedPostings,
    ) -> None:
        """Take the rows of a saved index. `rows` has the live ones among `ids`."""
        size = len(ids)
        self._saved_ids, self.rows, self.postings = ids, rows, Postings(postings)
        self.records = [None] * size
        self._dead_at_start = size - len(rows)
        self._text_bytes = _UNREAD_ROW_BYTES * size
        for name, kind in _COLUMNS.items():
            self._columns[name] = np.zeros(size + _SPARE_ROWS, kind)
            self._columns[name][:size] = columns.get(name, 0)
        self._unread = self.column("heat") != 0
        self._next_deadline = self.column("deadline").min(initial=NEVER)
        self._link_all(conversations)
        if self.vectors is not None:
            lacking = np.flatnonzero(self._unread & ~self.column("embedded"))
            self.unembedded = set(self.ids_of(lacking))

    def excerpt(self, rows: Any) -> tuple["Segment", Any]:
        """A segment of these rows that can only be scored, and the rows that it was made from.

        It ends with one dead row more, which stands for every neighbour that was left out.
        Without it, a turn whose predecessor is missing would seem to open its conversation.
        """
        count, part = len(rows), Segment(None, whole=self.whole)
        numbers = np.full(len(self) + 1, NO_ROW, np.int32)
        numbers[rows] = np.arange(count)
        rows = np.append(rows, rows[0])
        part.records, part.authors = [None] * len(rows), self.authors
        part.postings = Renumbered(self.postings, numbers)
        columns = part._columns = {name: each.take(rows) for name, each in self._columns.items()}
        for name in ("before", "after"):
            links = numbers[columns[name]]
            columns[name] = np.where((links == NO_ROW) & (columns[name] != NO_ROW), count, links)
        columns["heat"][count] = columns["talk"][count] = 0
        talks, columns["talk"] = np.unique(columns["talk"], return_inverse=True)
        part.talks = {talk: number for number, talk in enumerate(talks.tolist()) if talk}
        part.dialogues = {part.talks[talk] for talk in part.talks.keys() & self.dialogues}
        return part, rows

    def record(self, row: int) -> Record:
        """The record of a live row. Raises `Unread` if it has yet to be read."""
        record = self.records[row]
        if record is None:
            raise Unread(self, np.array([row]))
        return record

    @property
    def unread(self) -> Any:
        """Which of the first rows are unread. No later row is."""
        return self._unread

    def is_unread(self, entry_id: str) -> bool:
        row = self.rows.get(entry_id)
        return row is not None and self.records[row] is None

    def ids_of(self, unread: Any) -> list[str]:
        return [self._saved_ids[row] for row in unread.tolist()]

    def lapsed_unread(self, now: float) -> list[str]:
        """Only their records can say whether these have turned cold or are gone."""
        if now < self._next_deadline:
            return []
        deadlines = self.column("deadline")[: len(self._unread)]
        return self.ids_of(np.flatnonzero(self._unread & (deadlines <= now)))

    def discard(self, entry_id: str) -> None:
        """Give up an entry's row, so that it gets a new one when it is next set."""
        if entry_id in self.rows:
            self._remove(entry_id, self.rows[entry_id])

    def set_shared(self, entry_id: str, records: Iterable[Record], now: float) -> None:
        top = self.stacks.get(entry_id, ())[:1]
        fast = top if top and top[0].state.tier is Tier.FAST else ()
        self._set(entry_id, (*fast, *records), now)

    def set_fast(self, entry_id: str, record: Record | None, now: float) -> None:
        shared = tuple(r for r in self.stacks.get(entry_id, ()) if r.state.tier is not Tier.FAST)
        self._set(entry_id, shared if record is None else (record, *shared), now)

    def settle(self, now: float) -> None:
        """Apply the deadlines that have passed."""
        if now < self._next_deadline:
            return
        self._next_deadline = NEVER
        shadows = [name for name, stack in self.stacks.items() if len(stack) > 1]
        lapsed = (self.records[row] for row in np.flatnonzero(self.column("deadline") <= now))
        for entry_id in {*shadows, *(record.id for record in lapsed if record)}:
            self._set(entry_id, self.stacks[entry_id], now)
        self._next_deadline = min(self._next_deadline, self.column("deadline").min(initial=NEVER))

    def embed(self, entry_id: str, vectors: Floats) -> None:
        row = self.rows[entry_id]
        self.unembedded.discard(entry_id)
        if self.vectors is not None and not self._columns["embedded"][row]:
            self.vectors.put(row, vectors)
            self._columns["embedded"][row] = True

    def _set(self, entry_id: str, records: tuple[Record, ...], now: float) -> None:
        stack = live(records, now)
        shown = [r for r in stack if r.index and (self.whole or not is_archived(r))]
        top = stack[0] if shown and shown[0] is stack[0] else None
        if shown or (stack and not stack[0].durable):
            self.stacks[entry_id] = stack
            if top is None and len(stack) == 1 and stack[0].state.tier is not Tier.FAST:
                del self.stacks[entry_id]
            self._next_deadline = min(self._next_deadline, stack[0].state.expires_at or NEVER)
        else:
            self.stacks.pop(entry_id, None)
        row = self.rows.get(entry_id, NO_ROW)
        if row != NO_ROW and (top is None or not self._made_from(row, top)):
            place = self._remove(entry_id, row)
            row = NO_ROW if top is None else self._append(entry_id, top, place)
        elif row == NO_ROW and top is not None:
            row = self._append(entry_id, top, NO_ROW)
        if top is not None:
            columns = self._columns
            if self.records[row] is None:
                self._unread[row] = False
                self._text_bytes += _ROW_BYTES - _UNREAD_ROW_BYTES + len(top.text)
            self.records[row] = top
            columns["version"][row] = top.version
            columns["heat"][row] = HEAT_BITS[level(top.state)]
            columns["sort"][row] = SORTS[top.kind, top.state.tier]
            columns["deadline"][row] = top.state.expires_at or NEVER
            columns["updated"][row] = top.updated_at

    def _made_from(self, row: int, record: Record) -> bool:
        old = self.records[row]
        if old is None:
            return record.durable and record.version == int(self._columns["version"][row])
        same_version = old.version == record.version and old.durable and record.durable
        return same_version or features.sources(old) == features.sources(record)

    def _append(self, entry_id: str, record: Record, near: int) -> int:
        row, columns = len(self.records), self._columns
        if row == len(columns["heat"]):
            for name, values in columns.items():
                columns[name] = np.concatenate([values, np.zeros(row // 2 + 16, values.dtype)])
        self.records.append(record)
        self.rows[entry_id] = row
        self.edits += 1
        counts, values = features.describe(record)
        self.postings.add(row, counts)
        self._text_bytes += _ROW_BYTES + len(record.text)
        columns["position"][row] = record.position
        for name, value in values.items():
            columns[name][row] = value
        columns["before"][row] = columns["after"][row] = NO_ROW
        if record.author is not None:
            columns["author"][row] = self.authors.setdefault(record.author, len(self.authors) + 1)
            self._link(row, record, near)
            self._count_voice(row, 1)
        if self.vectors is not None:
            self.unchecked.add(entry_id)
        return row

    def _link(self, row: int, record: Record, near: int) -> None:
        """Put a turn in its conversation's order, looking from the row `near` if that is in it."""
        talk = self.talks.setdefault(features.conversation(record), len(self.talks) + 1)
        talks, before, after = (self._columns[name] for name in ("talk", "before", "after"))
        talks[row] = talk
        known = near != NO_ROW and talks[near] == talk
        previous = near if known else self._last_turn.get(talk, NO_ROW)
        following = after[previous] if known else NO_ROW
        while following != NO_ROW and self._position(following) < record.position:
            previous, following = following, after[following]
        while previous != NO_ROW and self._position(previous) > record.position:
            previous, following = before[previous], previous
        before[row], after[row] = previous, following
        if previous != NO_ROW:
            after[previous] = row
        if following != NO_ROW:
            before[following] = row
        else:
            self._last_turn[talk] = row

    def _link_all(self, conversations: Any) -> None:
        """What `_link` and `_count_voice` do for one row, for all the rows of a saved index."""
        talks, before, after = (self.column(name) for name in ("talk", "before", "after"))
        before[:] = after[:] = NO_ROW
        turns = np.flatnonzero(conversations)
        if not len(turns):
            return
        names, numbers = np.unique(conversations[turns], return_inverse=True)
        self.talks = {name: number for number, name in enumerate(names.tolist(), 1)}
        talks[turns] = numbers + 1
        ordered = turns[np.lexsort((self.column("position")[turns], talks[turns]))]
        continued = talks[ordered[1:]] == talks[ordered[:-1]]
        earlier, later = ordered[:-1][continued], ordered[1:][continued]
        before[later], after[earlier] = earlier, later
        last = turns[after[turns] == NO_ROW]
        self._last_turn = dict(zip(talks[last].tolist(), last.tolist(), strict=True))
        width = len(self.authors) + 1
        pairs = talks[turns].astype(np.int64) * width + self.column("author")[turns]
        voices, counts = np.unique(pairs, return_counts=True)
        for voice, count in zip(voices.tolist(), counts.tolist(), strict=True):
            talk, author = divmod(voice, width)
            self._voices.setdefault(talk, {})[author] = count
        self.dialogues = {talk for talk, authors in self._voices.items() if len(authors) > 1}

    def _count_voice(self, row: int, change: int) -> None:
        talk, author = int(self._columns["talk"][row]), int(self._columns["author"][row])
        if talk:
            voices = self._voices.setdefault(talk, {})
            voices[author] = voices.get(author, 0) + change
            if not voices[author]:
                del voices[author]
            (self.dialogues.add if len(voices) > 1 else self.dialogues.discard)(talk)

    def _position(self, row: int) -> int:
        return int(self._columns["position"][row])

    def _remove(self, entry_id: str, row: int) -> int:
        """Returns a row that was next to it in its conversation, if any was."""
        columns = self._columns
        del self.rows[entry_id]
        self.edits += 1
        self.records[row] = None
        if row < len(self._unread):
            self._unread[row] = False
        self.unchecked.discard(entry_id)
        self.unembedded.discard(entry_id)
        if self.vectors is not None and columns["embedded"][row]:
            self.vectors.remove(row)
        self._count_voice(row, -1)
        columns["heat"][row], columns["deadline"][row] = 0, NEVER
        previous, following = int(columns["before"][row]), int(columns["after"][row])
        if previous != NO_ROW:
            columns["after"][previous] = following
        if following != NO_ROW:
            columns["before"][following] = previous
        elif talk := int(columns["talk"][row]):
            self._last_turn[talk] = previous
        columns["talk"][row] = 0
        return following if previous == NO_ROW else previous
