"""Reads an owner's saved index, works out what it lacks by now, and starts a segment from it."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from continuum.model.ageing import FINDABLE
from continuum.model.batch import Change
from continuum.model.entry import Tier
from continuum.model.record import Owner, Todo
from continuum.search.index import features
from continuum.search.index.postings import SavedPostings
from continuum.search.index.segment import HEAT_BITS, NEVER, Segment
from continuum.search.saved import format as heads
from continuum.search.saved import format as pieces
from continuum.search.saved.format import STATE, Damaged, Head, Piece
from continuum.search.vectors.exact import ExactIndex, VectorIndex
from continuum.stores.sql.saved_index import SavedIndex, Standing, StoredPiece
from continuum.stores.sql.store import Position, SqlStore
from continuum.support import log

TIERS: dict[str, int] = {tier.value: number for number, tier in enumerate(Tier)}
_HEATS: dict[str, int] = {level: HEAT_BITS[level] for level in FINDABLE}
_PIECES_A_STATEMENT = 40
_ID_BYTES = 16
_OTHER, _EMBEDDED, _REMADE = range(3)
# Reading a commit from the feed takes about as long as comparing this many rows with the tables.
_ROWS_A_COMMIT = 3

_AS_SAVED = ("version", "position", "updated", *features.COLUMNS)


class SavedIndexReader:
    """Call `open`, then `read`. The rows of all the pieces are numbered end to end."""

    def __init__(self, sql: SqlStore, owner: Owner) -> None:
        self._sql = sql
        self._owner = owner
        self._head: Head | None = None
        self.tables = SavedIndex(sql, owner)
        self.name: int | None = None  # of the head that is stored, usable or not
        self.position = Position()  # every change up to here has been taken into account
        self.pieces: list[Piece] = []
        self.sizes: list[int] = []
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}  # each entry's latest row, which may no longer hold
        self.states = np.zeros(0, STATE)
        self.lacking: list[str] = []  # the findable entries that have no row, oldest first
        self.listed: list[int] = []  # the pieces that the stored head names
        self.effort = 0  # what catching up took, counted in changes that are read from the feed

    async def open(self, model: str | None) -> int | None:
        """About how many entries the saved index has, or None if there is none to use.

        With `model`, its vectors must be that embedder's.
        """
        stored = await self.tables.head()
        if stored is None:
            return None
        self.name = stored.name
        try:
            head = heads.unpack_head(stored)
        except Damaged:
            _report_damage()
            return None
        self.listed = [name for name, _ in head.pieces]
        if head.recipe != heads.recipe() or model not in (None, head.model):
            return None
        self._head = head
        return int(np.count_nonzero(np.frombuffer(head.states, STATE)["heat"]))

    async def read(self, *, terms: bool = False, vectors: bool = False) -> None:
        # The feed comes first and the tables last, so what is read is no older than `position`.
        changed = await self._changed()
        if self._head is not None and not await self._read_pieces(self._head, terms, vectors):
            changed = None
        if changed is None:
            standings = await self.tables.standings(list(_HEATS))
            self.effort += len(standings) // _ROWS_A_COMMIT
            self.states["heat"] = 0
            await asyncio.to_thread(self._apply, standings, {})
        elif changed:
            self.effort += len(changed)
            standings = await self.tables.standings_of(list(changed))
            self.states["heat"][[self.rows[name] for name in changed if name in self.rows]] = 0
            self._apply(standings, changed)

    @property
    def held(self) -> int:
        """How many rows still hold."""
        return int(np.count_nonzero(self.states["heat"]))

    @property
    def lost(self) -> set[int]:
        """The pieces that a delete has dropped, or that are damaged."""
        return set(self.listed).difference(piece.name for piece in self.pieces)

    def column(self, name: str) -> Any:
        joined = b"".join(piece.roster.columns[name] for piece in self.pieces)
        return np.frombuffer(joined, pieces.COLUMNS[name])

    async def _changed(self) -> dict[str, int] | None:
        """The entries changed since the head, each with what happened. None if they are unknown."""
        namespace, owner, head = self._owner.namespace, self._owner.id, self._head
        self.position = await self._sql.head(namespace)
        if head is None or head.position is None:
            return None
        saved = Position(*head.position)
        commits = self.position.seq - saved.seq
        if commits * _ROWS_A_COMMIT > sum(size for _, size in head.pieces):
            return None
        self.effort += max(0, commits - len(head.pieces)) // 4  # saving a piece is a commit too
        self.position, feed = await self._sql.changes(namespace, saved)
        if feed is None:
            return None
        changed: dict[str, int] = {}
        for row in feed:
            for change in row.changes:
                if change.type == "reset" and change.owner in ("", owner):
                    return None
                if change.owner == owner:
                    changed[change.id] = max(_happened(change), changed.get(change.id, _OTHER))
        return changed

    async def _read_pieces(self, head: Head, terms: bool, vectors: bool) -> bool:
        """Whether all were there and sound. A delete drops the pieces that had its entry."""
        names = self.listed
        unpacking = []
        for start in range(0, len(names), _PIECES_A_STATEMENT):
            page = names[start : start + _PIECES_A_STATEMENT]
            stored = await self.tables.pieces(page, terms=terms, vectors=vectors)
            # A thread checks each page while the next is on its way.
            unpacking.append(asyncio.get_running_loop().run_in_executor(None, _sound, stored))
        found = {piece.name: piece for page in unpacking for piece in await page}
        present = np.repeat([name in found for name in names], [size for _, size in head.pieces])
        self.states = np.frombuffer(head.states, STATE)[present.astype(bool)]
        self.pieces = [found[name] for name in names if name in found]
        self.sizes = [size for name, size in head.pieces if name in found]
        joined = b"".join(piece.roster.ids for piece in self.pieces)
        self.ids = joined.hex(" ", _ID_BYTES).split()
        self.rows = dict(zip(self.ids, range(len(self.ids)), strict=True))
        return len(found) == len(names)

    def _apply(self, standings: Sequence[Standing], changed: Mapping[str, int]) -> None:
        """Let the rows hold again that these entries still have, and note those that have none."""
        versions = self.column("version").tolist()
        waiting = self.column("waiting").tolist()
        chunks = self.column("chunks").tolist()
        lacking, rows, states = [], [], []
        for entry_id, version, heat, tier, expires_at, todo in standings:
            if heat not in _HEATS:
                continue
            row = self.rows.get(entry_id)
            happened = changed.get(entry_id, _OTHER)
            if row is None or versions[row] != version or happened == _REMADE:
                lacking.append((version, entry_id))
                continue
            left_the_queue = waiting[row] and not todo & Todo.EMBED.value
            if left_the_queue or (happened == _EMBEDDED and not chunks[row]):
                lacking.append((version, entry_id))
            else:
                rows.append(row)
                states.append((_HEATS[heat], TIERS[tier], expires_at or NEVER))
        self.states[rows] = np.array(states, STATE)
        self.lacking = [entry_id for _, entry_id in sorted(lacking)]


def _happened(change: Change) -> int:
    if change.type != "vector":
        return _OTHER
    return _REMADE if change.reason == "remade" else _EMBEDDED


def _sound(stored: list[StoredPiece]) -> list[Piece]:
    found = []
    for each in stored:
        with suppress(Damaged):
            found.append(pieces.unpack_piece(each))
    if len(found) < len(stored):
        _report_damage()
    return found


def _report_damage() -> None:
    log.warning("the saved search index is damaged, and is being rebuilt from the entries")


def mount(reader: SavedIndexReader, segment: Segment) -> None:
    """Fill an empty segment. The reader must have read the terms, and any vectors it needs."""
    states = reader.states
    held = (states["heat"] != 0) & reader.column("searchable")
    columns = {name: reader.column(name) for name in _AS_SAVED}
    columns["heat"] = states["heat"] * held
    columns["deadline"] = np.where(held, states["deadline"], NEVER)
    columns["sort"] = reader.column("kind") * len(Tier) + states["tier"]
    columns["author"] = _authors(reader, segment.authors)
    columns["embedded"] = held & (reader.column("chunks") > 0) & (segment.vectors is not None)
    rows = reader.rows
    for row in np.flatnonzero(~held).tolist():
        if rows.get(reader.ids[row]) == row:
            del rows[reader.ids[row]]
    if segment.vectors is not None:
        _add_vectors(reader, held, segment.vectors)
    conversations = reader.column("conversation") * held
    segment.start_from(reader.ids, rows, columns, conversations, _postings(reader))


def _authors(reader: SavedIndexReader, numbers: dict[str, int]) -> Any:
    """Each piece numbers its own authors. This numbers them across the pieces, in `numbers`."""
    column = reader.column("author").copy()
    start = 0
    for piece, size in zip(reader.pieces, reader.sizes, strict=True):
        if piece.roster.authors:
            across = [numbers.setdefault(name, len(numbers) + 1) for name in piece.roster.authors]
            span = slice(start, start + size)
            column[span] = np.array([0, *across])[column[span]]
        start += size
    return column


def _postings(reader: SavedIndexReader) -> SavedPostings:
    parts = [piece.terms for piece in reader.pieces if piece.terms is not None]
    return SavedPostings(
        [np.frombuffer(part.keys, np.uint64) for part in parts],
        [np.frombuffer(part.counts, np.uint16) for part in parts],
        [np.frombuffer(part.postings, np.uint32) for part in parts],
        reader.sizes,
    )


def _add_vectors(reader: SavedIndexReader, held: Any, index: VectorIndex) -> None:
    chunks = reader.column("chunks")
    parts = [piece.vectors for piece in reader.pieces if piece.vectors is not None]
    scales = np.frombuffer(b"".join(part.scales for part in parts), np.float32)
    if not len(scales):
        return
    codes = [np.frombuffer(part.codes, np.int8) for part in parts]
    if isinstance(index, ExactIndex):
        index.start_from(codes, scales, chunks)
        return
    matrix = np.concatenate(codes).reshape(len(scales), -1)
    ends = np.cumsum(chunks, dtype=np.intp)
    for row in np.flatnonzero(held & (chunks > 0)).tolist():
        span = slice(ends[row] - chunks[row], ends[row])
        index.put(row, matrix[span] * scales[span, None])
